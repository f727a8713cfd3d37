"""The sign correlator's blocks that accumulate the correlations and convert them to scores."""

from myhdl import always, always_comb, concat, intbv, modbv

from ....algorithms.blueprints.sources.sign_correlator import (
    INACTIVE_DEFICIT,
    LEVEL_BITS,
    SignCorrelatorSource,
)
from ...circuit import In, Leaf, Out, Processes, Wire, leaf, wire

__all__ = [
    "build_activity_detector",
    "build_correlation_adder",
    "build_max_filter",
    "build_peak_detector",
]


def build_correlation_adder(blueprint: SignCorrelatorSource) -> Leaf:
    """Build the adder of `blueprint` that updates one pair's correlation, one lag per cycle."""
    total_bits, lag_bits = blueprint.correlation_bits, blueprint.lag_bits
    lags_before, lags_after = (
        blueprint.clear_radius + blueprint.filter_radius,
        blueprint.clear_radius - blueprint.filter_radius,
    )
    compare_bits, bound = max(lag_bits, lags_before.bit_length()) + 1, 1 << (total_bits - 1)

    @leaf("total")
    def correlation_adder(
        clk: Wire = In(),
        rst: Wire = In(),
        accumulate: Wire = In(),
        adding: Wire = In(),
        clearing: Wire = In(),
        summed_lag: Wire = In(lag_bits),
        cleared_lag: Wire = In(lag_bits),
        stored: Wire = In(total_bits),
        agreement: Wire = In(blueprint.agreement_bits),
        total: Wire = Out(total_bits),
    ) -> Processes:
        """Add `agreement` to the correlation `stored`, and register the result in `total`.

        Ports:
            accumulate: Register `total`.
            adding, agreement: Add the block's agreement to `stored`.
            clearing, summed_lag, cleared_lag: Output zero if `summed_lag` is near `cleared_lag`.
            stored, total: The old and the new correlation, in two's complement.
        """

        @always(clk.posedge)
        def update_total() -> None:
            lag = modbv(0)[compare_bits:]
            cleared = modbv(0)[compare_bits:]
            addend = intbv(0, min=-bound, max=bound)  # signed, for sign extension
            summed = modbv(0)[total_bits:]
            lag[:] = summed_lag
            cleared[:] = cleared_lag
            if rst:
                total.next = 0
            elif accumulate:
                if adding:
                    addend[:] = agreement.signed()
                    summed[:] = stored + addend[total_bits:]
                    total.next = summed
                elif clearing and lag + lags_before >= cleared and lag <= cleared + lags_after:
                    total.next = 0
                else:
                    total.next = stored

        return update_total

    return correlation_adder


def build_peak_detector(blueprint: SignCorrelatorSource) -> Leaf:
    """Build the block of `blueprint` that finds one pair's peak correlation and magnitude sum."""
    total_bits, sign_bit = blueprint.correlation_bits, blueprint.correlation_bits - 1

    @leaf("peak")
    def peak_detector(
        clk: Wire = In(),
        rst: Wire = In(),
        clear_peaks: Wire = In(),
        track_peaks: Wire = In(),
        total: Wire = In(total_bits),
        peak: Wire = Out(sign_bit),
        magnitude_sum: Wire = Out(blueprint.magnitude_sum_bits),
    ) -> Processes:
        """Track the maximum of `total` in `peak`, and its summed magnitude in `magnitude_sum`.

        Ports:
            clear_peaks: Reset both outputs to zero.
            track_peaks, total: Include the correlation `total`.
            peak, magnitude_sum: The maximum, which is at least 0, and the sum.
        """

        @always(clk.posedge)
        def update_statistics() -> None:
            negated = modbv(0)[total_bits:]
            if rst or clear_peaks:
                peak.next = 0
                magnitude_sum.next = 0
            elif track_peaks:
                if total[sign_bit]:
                    negated[:] = ~total + 1
                    magnitude_sum.next = magnitude_sum + negated
                else:
                    magnitude_sum.next = magnitude_sum + total
                    if total[sign_bit:] > peak:
                        peak.next = total[sign_bit:]

        return update_statistics

    return peak_detector


def build_activity_detector(blueprint: SignCorrelatorSource) -> Leaf:
    """Build the block of `blueprint` that detects a sound source from the correlations."""
    column_count, peak_bits, magnitude_bits = (
        blueprint.column_count,
        blueprint.correlation_bits - 1,
        blueprint.magnitude_sum_bits,
    )
    peak_weight, noise_floor, sum_bits = (
        blueprint.peak_weight,
        blueprint.noise_floor,
        magnitude_bits + column_count.bit_length() + 1,
    )

    @leaf()
    def activity_detector(
        clk: Wire = In(),
        rst: Wire = In(),
        detect: Wire = In(),
        clearing: Wire = In(),
        peaks: Wire = In(column_count * peak_bits),
        magnitude_sums: Wire = In(column_count * magnitude_bits),
        detected: Wire = Out(),
        level_shift: Wire = Out(blueprint.shift_bits),
    ) -> Processes:
        """Compute `detected` and `level_shift` from `peaks` and `magnitude_sums`.

        `level_shift` scales the highest peak to the range of a level.

        Ports:
            detect: Register both outputs.
            clearing: A source's lags were cleared; `detected` then stays high if it was high.
            peaks, magnitude_sums: Each pair's statistics.
            detected: The weighted sum of the peaks exceeds the sum of the magnitudes.
            level_shift: The right shift from a correlation to a level.
        """

        @always(clk.posedge)
        def encode() -> None:
            signal_sum = modbv(0)[sum_bits:]
            noise_sum = modbv(0)[sum_bits:]
            peak_union = modbv(0)[peak_bits:]
            if rst:
                detected.next = False
                level_shift.next = 0
            elif detect:
                signal_sum[:] = 0
                noise_sum[:] = noise_floor
                peak_union[:] = 0
                for i in range(column_count):
                    signal_sum[:] = signal_sum + peaks[peak_bits * i + peak_bits : peak_bits * i]
                    noise_sum[:] = (
                        noise_sum
                        + magnitude_sums[magnitude_bits * i + magnitude_bits : magnitude_bits * i]
                    )
                    peak_union[:] = peak_union | peaks[peak_bits * i + peak_bits : peak_bits * i]
                signal_sum[:] = signal_sum * peak_weight
                detected.next = signal_sum > noise_sum or (detected and clearing)
                level_shift.next = 0
                for bit_index in range(LEVEL_BITS, peak_bits):
                    if peak_union[bit_index]:
                        level_shift.next = bit_index + 1 - LEVEL_BITS

        return encode

    return activity_detector


def build_max_filter(blueprint: SignCorrelatorSource) -> Leaf:
    """Build the sliding-window maximum filter of one microphone pair of `blueprint`."""
    sign_bit, stage_count, width = (
        blueprint.correlation_bits - 1,
        2 * blueprint.filter_radius + 1,
        LEVEL_BITS,
    )
    chain_bits, max_deficit = stage_count * width, INACTIVE_DEFICIT - 1

    @leaf("maxima")
    def max_filter(
        clk: Wire = In(),
        rst: Wire = In(),
        filter_levels: Wire = In(),
        total: Wire = In(blueprint.correlation_bits),
        peak: Wire = In(sign_bit),
        level_shift: Wire = In(blueprint.shift_bits),
        detected: Wire = In(),
        deficit: Wire = Out(width),
    ) -> Processes:
        """Output `deficit`, the level of `peak` minus the sliding-window maximum level.

        Stage i of `maxima` holds the maximum of the latest i + 1 levels, so no path has more than
        one comparator.

        Ports:
            filter_levels, total: Shift in the correlation `total`.
            peak, level_shift: The pair's peak, and the right shift from a correlation to a level.
            detected: If low, `deficit` is all ones, a value that it never has otherwise.
            deficit: The difference, saturated.
        """
        maxima = wire(chain_bits)

        @always(clk.posedge)
        def shift_window() -> None:
            scaled = modbv(0)[sign_bit:]
            level = modbv(0)[width:]
            shifted = modbv(0)[chain_bits + width :]
            if rst:
                maxima.next = 0
            elif filter_levels:
                scaled[:] = total[sign_bit:] >> level_shift
                if total[sign_bit]:
                    level[:] = 0
                else:
                    level[:] = scaled[width:]
                shifted[:] = concat(maxima, level)
                for i in range(stage_count):
                    if shifted[width * i + width : width * i] < level:
                        shifted[width * i + width : width * i] = level
                maxima.next = shifted[chain_bits:]

        @always_comb
        def compute_deficit() -> None:
            scaled = modbv(0)[sign_bit:]
            difference = modbv(0)[width:]
            scaled[:] = peak >> level_shift
            difference[:] = scaled[width:] - maxima[chain_bits : chain_bits - width]
            if not detected:
                deficit.next = INACTIVE_DEFICIT
            elif difference == INACTIVE_DEFICIT:
                deficit.next = max_deficit
            else:
                deficit.next = difference

        return shift_window, compute_deficit

    return max_filter
