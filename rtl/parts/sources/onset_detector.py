"""The sign correlator's whiteners, onset detectors, windows and correlators.

In a 2-bit sign, bit 0 marks an onset and bit 1 a negative residual.
"""

from myhdl import Signal, always, always_comb, concat, intbv, modbv

from ....algorithms.blueprints.sources.sign_correlator import (
    DECAY_BITS,
    WEIGHT_BITS,
    WEIGHT_FRACTION_BITS,
    SignCorrelatorSource,
)
from ...circuit import In, Leaf, Out, Processes, Wire, leaf, wire

__all__ = ["build_correlator", "build_onset_detector", "build_sign_window", "build_whitener"]

MAX_WEIGHT = (1 << (WEIGHT_BITS - 1)) - 1
MIN_WEIGHT = -MAX_WEIGHT


def create_signed_wire(bit_width: int) -> Wire:
    """Return a new two's complement signal of `bit_width` bits."""
    return Signal(intbv(0)[bit_width:].signed())


def build_whitener(blueprint: SignCorrelatorSource) -> Leaf:
    """Build the whitening filter of one microphone of `blueprint`."""
    tap_count, sample_bits, residual_bits = (
        blueprint.tap_count,
        blueprint.sample_bits,
        blueprint.residual_bits,
    )
    sum_bits, sign_bit = residual_bits + WEIGHT_FRACTION_BITS, residual_bits - 1
    bound = 1 << sign_bit

    @leaf("residual")
    def sign_whitener(
        clk: Wire = In(),
        rst: Wire = In(),
        whiten: Wire = In(),
        sample: Wire = In(sample_bits),
        residual: Wire = Out(residual_bits),
    ) -> Processes:
        """Whiten the first difference of `sample` with a sign-sign LMS predictor.

        Ports:
            whiten, sample: Process a two's complement sample.
            residual: The prediction error, from the next cycle.
        """
        previous, difference = create_signed_wire(sample_bits), create_signed_wire(sample_bits + 1)
        history = [create_signed_wire(sample_bits + 1) for _ in range(tap_count)]
        weights = [create_signed_wire(WEIGHT_BITS) for _ in range(tap_count)]

        @always_comb
        def compute_difference() -> None:
            difference.next = sample.signed() - previous

        @always(clk.posedge)
        def update_predictor() -> None:
            predicted = modbv(0)[sum_bits:]
            product = modbv(0)[sum_bits:]
            prediction_error = modbv(0)[residual_bits:]
            extended = intbv(0, min=-bound, max=bound)  # signed, for sign extension
            if rst:
                previous.next = 0
                residual.next = 0
                for tap in range(tap_count):
                    history[tap].next = 0
                    weights[tap].next = 0
            elif whiten:
                predicted[:] = 0
                for tap in range(tap_count):
                    product[:] = weights[tap] * history[tap]
                    predicted[:] = predicted + product
                extended[:] = difference
                prediction_error[:] = (
                    extended[residual_bits:] - predicted[sum_bits:WEIGHT_FRACTION_BITS]
                )
                for tap in range(tap_count):
                    if prediction_error != 0 and history[tap] != 0:
                        if prediction_error[sign_bit] == history[tap][sample_bits]:
                            if weights[tap] != MAX_WEIGHT:
                                weights[tap].next = weights[tap] + 1
                        elif weights[tap] != MIN_WEIGHT:
                            weights[tap].next = weights[tap] - 1
                for tap in range(1, tap_count):
                    history[tap].next = history[tap - 1]
                history[0].next = difference
                previous.next = sample.signed()
                residual.next = prediction_error

        return compute_difference, update_predictor

    return sign_whitener


def build_onset_detector(blueprint: SignCorrelatorSource) -> Leaf:
    """Build the onset detector of one microphone of `blueprint`."""
    residual_bits, envelope_bits, sign_bit = (
        blueprint.residual_bits,
        blueprint.envelope_bits,
        blueprint.residual_bits - 1,
    )

    @leaf("envelope")
    def onset_detector(
        clk: Wire = In(),
        rst: Wire = In(),
        whitened: Wire = In(),
        residual: Wire = In(residual_bits),
        polarity: Wire = Out(2),
    ) -> Processes:
        """Output the sign of `residual` as `polarity` at each onset.

        An onset occurs when the magnitude of `residual` exceeds 3/4 of its decaying peak envelope.

        Ports:
            whitened, residual: Update the envelope with a residual.
            polarity: The residual's sign at an onset, and otherwise 0; combinational.
        """
        envelope, magnitude = wire(envelope_bits), wire(residual_bits)

        @always_comb
        def compute_magnitude() -> None:
            negated = modbv(0)[residual_bits:]
            negated[:] = ~residual + 1
            if residual[sign_bit]:
                magnitude.next = negated
            else:
                magnitude.next = residual

        @always_comb
        def detect_onset() -> None:
            threshold = modbv(0)[residual_bits + 2 :]
            threshold[:] = envelope[envelope_bits:DECAY_BITS]
            threshold[:] = threshold + (threshold << 1)
            if concat(magnitude, "00") > threshold:
                polarity.next = concat(residual[sign_bit], "1")
            else:
                polarity.next = 0

        @always(clk.posedge)
        def update_envelope() -> None:
            decayed = modbv(0)[envelope_bits:]
            peak = modbv(0)[envelope_bits:]
            if rst:
                envelope.next = 0
            elif whitened:
                decayed[:] = envelope - envelope[envelope_bits:DECAY_BITS]
                peak[:] = magnitude
                peak[:] = peak << DECAY_BITS
                if peak > decayed:
                    envelope.next = peak
                else:
                    envelope.next = decayed

        return compute_magnitude, detect_onset, update_envelope

    return onset_detector


def build_sign_window(blueprint: SignCorrelatorSource) -> Leaf:
    """Build the shift register that holds one block of signs for `blueprint`."""
    block_size = blueprint.block_size

    @leaf("window")
    def sign_window(
        clk: Wire = In(),
        rst: Wire = In(),
        shift: Wire = In(),
        polarity: Wire = In(2),
        window: Wire = Out(2 * block_size),
    ) -> Processes:
        """Shift `polarity` into `window`, which holds the latest block of signs, on `shift`.

        Ports:
            shift, polarity: Shift in a sign.
            window: The onset bits, and above them the negative bits; the newest sign is lowest in
                each.
        """

        @always(clk.posedge)
        def shift_window() -> None:
            if rst:
                window.next = 0
            elif shift:
                window.next = concat(
                    window[2 * block_size - 1 : block_size],
                    polarity[1],
                    window[block_size - 1 :],
                    polarity[0],
                )

        return shift_window

    return sign_window


def build_correlator(blueprint: SignCorrelatorSource, first: int, second: int) -> Leaf:
    """Build the correlator of the microphones `first` and `second` of `blueprint`."""
    block_size, agreement_bits, bus_bits = (
        blueprint.block_size,
        blueprint.agreement_bits,
        2 * blueprint.block_size * blueprint.microphone_count,
    )
    reference_low, window_low = 2 * block_size * first, 2 * block_size * second

    @leaf("agreement")
    def sign_correlator(
        clk: Wire = In(),
        rst: Wire = In(),
        correlate: Wire = In(),
        reference_signs: Wire = In(bus_bits),
        window_signs: Wire = In(bus_bits),
        agreement: Wire = Out(agreement_bits),
    ) -> Processes:
        """Correlate one pair's `reference_signs` and `window_signs` into `agreement`.

        Ports:
            correlate: Register `agreement`.
            reference_signs, window_signs: Every microphone's two windows.
            agreement: Among coincident onsets, those of equal sign minus those of opposite sign.
        """

        @always(clk.posedge)
        def count_agreements() -> None:
            coincident = modbv(0)[block_size:]
            opposite = modbv(0)[block_size:]
            total = modbv(0)[agreement_bits:]
            opposite_count = modbv(0)[agreement_bits:]
            addend = modbv(0)[agreement_bits:]
            if rst:
                agreement.next = 0
            elif correlate:
                coincident[:] = reference_signs[reference_low + block_size : reference_low]
                coincident[:] = coincident & window_signs[window_low + block_size : window_low]
                opposite[:] = reference_signs[
                    reference_low + 2 * block_size : reference_low + block_size
                ]
                opposite[:] = (
                    opposite ^ window_signs[window_low + 2 * block_size : window_low + block_size]
                ) & coincident
                total[:] = 0
                opposite_count[:] = 0
                addend[:] = 0
                for bit_index in range(block_size):
                    addend[0] = coincident[bit_index]
                    total[:] = total + addend
                    addend[0] = opposite[bit_index]
                    opposite_count[:] = opposite_count + addend
                total[:] = total - (opposite_count << 1)
                agreement.next = total

        return count_agreements

    return sign_correlator
