"""The Fourier stage: each sample is accumulated into every bin's sum, one bin per cycle."""

import numpy as np
from myhdl import always, always_comb, concat, intbv

from ....algorithms.blueprints.front_end.system import TAPER_BITS, TWIDDLE_BITS, FrontEnd
from ....algorithms.ports import get_index_width
from ...bundles import AxiStream
from ...circuit import Bundle, Each, In, Leaf, Out, Processes, Structure, Wire, leaf, wire
from ..memories import build_async_ram, build_rom
from .bundles import SampleStream, SpectrumPort
from .sample_buffer import build_sample_buffer

__all__ = ["build_fourier_stage"]


def build_fourier_stage(blueprint: FrontEnd) -> Structure:
    """Build the structure of the Fourier stage of `blueprint`."""
    stage = Structure(
        "fourier",
        "The discrete Fourier transform at the model's bins, accumulated as the samples arrive.",
        {
            "evidence": In(AxiStream(blueprint.evidence.bits)),
            "spectrum": Out(SpectrumPort(blueprint)),
        },
    )
    stage.add("buffer", build_sample_buffer(blueprint))
    stage.add("control", build_controller(blueprint))
    stage.add(
        "taper",  # read one sample ahead; the reset value 0 is the first sample's weight
        build_rom("taper_rom", np.roll(blueprint.taper, -1), TAPER_BITS),
        enable="samples_read",
        address="sample_index",
        data="weight",
    )
    stage.add(
        "tapers",
        [build_taper(blueprint.sample_bits)] * blueprint.channel_count,
        sample=Each("samples_data"),
        tapered=Each("tapered_samples"),
    )
    stage.add(
        "twiddles",
        build_rom("twiddle_rom", blueprint.twiddle_words, 2 * TWIDDLE_BITS),
        enable="issue",
        address="twiddle_index",
        data="twiddle",
    )
    stage.add(
        "sums",
        [build_accumulator(blueprint)] * blueprint.channel_count,
        tapered=Each("tapered_samples"),
        stored=Each("spectrum_data"),
        sums=Each("new_sums"),
    )
    stage.add(
        "memory",
        [build_async_ram("spectrum_ram", blueprint.bin_count, 2 * blueprint.sum_bits)]
        * blueprint.channel_count,
        write="store",
        write_address="store_bin",
        write_data=Each("new_sums"),
        address="read_bin",
        data=Each("spectrum_data"),
    )
    return stage


def build_controller(blueprint: FrontEnd) -> Leaf:
    """Build the controller of the Fourier stage of `blueprint`."""
    window_length, first_bin, final_bin = (
        blueprint.frame_length,
        blueprint.first_bin,
        blueprint.bin_count - 1,
    )
    index_bits, bin_bits = get_index_width(window_length), get_index_width(blueprint.bin_count)

    @leaf()
    def fourier_control(
        clk: Wire = In(),
        rst: Wire = In(),
        samples: Bundle = In(SampleStream(blueprint).omit("data")),
        sample_index: Wire = Out(index_bits),
        issue: Wire = Out(),
        twiddle_index: Wire = Out(index_bits),
        add: Wire = Out(),
        first_sample: Wire = Out(),
        read_bin: Wire = Out(bin_bits),
        store: Wire = Out(),
        store_bin: Wire = Out(bin_bits),
        spectrum: Bundle = Out(SpectrumPort(blueprint).omit("data")),
    ) -> Processes:
        """Read a sample from `samples`, and issue every bin into a 3-stage pipeline.

        The controller stalls while a complete spectrum is pending on `spectrum`.

        Ports:
            sample_index: The sample's index in its frame.
            issue, twiddle_index: Stage 1: the bin times `sample_index`, modulo the window length.
            add, first_sample, read_bin: Stage 2. `first_sample` marks the start of a frame.
            store, store_bin: Stage 3.
        """
        issue_bin, add_bin = wire(bin_bits), wire(bin_bits)
        first_twiddle_index = wire(index_bits)
        frame_complete = wire()

        @always_comb
        def drive_outputs() -> None:
            samples.read.next = issue_bin == 0 and samples.valid and not frame_complete
            issue.next = issue_bin != 0 or (samples.valid and not frame_complete)
            spectrum.full.next = frame_complete and not add
            if add:
                read_bin.next = add_bin
            else:
                read_bin.next = spectrum.bin

        @always(clk.posedge)
        def advance_pipeline() -> None:
            next_index = intbv(0)[index_bits + 1 :]
            if issue_bin == final_bin:
                next_index[:] = concat(False, first_twiddle_index) + first_bin
            else:
                next_index[:] = concat(False, twiddle_index) + concat(False, sample_index)
            if next_index >= window_length:
                next_index[:] = next_index - window_length
            if rst:
                issue_bin.next = 0
                add_bin.next = 0
                store_bin.next = 0
                sample_index.next = 0
                twiddle_index.next = 0
                first_twiddle_index.next = 0
                add.next = False
                first_sample.next = False
                store.next = False
                frame_complete.next = False
                spectrum.last.next = False
            else:
                add.next = issue
                store.next = add
                if add:
                    store_bin.next = add_bin
                if samples.read:
                    first_sample.next = sample_index == 0
                    spectrum.last.next = samples.last
                if spectrum.read:
                    frame_complete.next = False
                if issue:
                    add_bin.next = issue_bin
                    twiddle_index.next = next_index[index_bits:]
                    if issue_bin != final_bin:
                        issue_bin.next = issue_bin + 1
                    else:
                        issue_bin.next = 0
                        first_twiddle_index.next = next_index[index_bits:]
                        if sample_index == window_length - 1:
                            sample_index.next = 0
                            frame_complete.next = True
                        else:
                            sample_index.next = sample_index + 1

        return drive_outputs, advance_pipeline

    return fourier_control


def build_taper(sample_bits: int) -> Leaf:
    """Build the multiplier that applies the window function to a sample of `sample_bits`."""
    limit, rounding = 1 << (sample_bits + TAPER_BITS), 1 << (TAPER_BITS - 1)

    @leaf("tapered")
    def taper(
        clk: Wire = In(),
        rst: Wire = In(),
        samples_read: Wire = In(),
        sample: Wire = In(sample_bits),
        weight: Wire = In(TAPER_BITS),
        tapered: Wire = Out(sample_bits),
    ) -> Processes:
        """Register the rounded product of `sample` and `weight` in `tapered` on `samples_read`."""

        @always(clk.posedge)
        def multiply_sample() -> None:
            product = intbv(0, min=-limit, max=limit)
            if rst:
                tapered.next = 0
            elif samples_read:
                product[:] = sample.signed() * concat(False, weight).signed() + rounding
                tapered.next = product[sample_bits + TAPER_BITS : TAPER_BITS]

        return multiply_sample

    return taper


def build_accumulator(blueprint: FrontEnd) -> Leaf:
    """Build the complex multiply-accumulator of one channel of `blueprint`."""
    sum_bits, twiddle_bits, product_shift = blueprint.sum_bits, TWIDDLE_BITS, TWIDDLE_BITS - 1
    limit, rounding = 1 << (blueprint.sample_bits + product_shift), 1 << (product_shift - 1)
    sum_limit = 1 << (sum_bits - 1)

    @leaf("sums")
    def fourier_sum(
        clk: Wire = In(),
        rst: Wire = In(),
        add: Wire = In(),
        first_sample: Wire = In(),
        tapered: Wire = In(blueprint.sample_bits),
        twiddle: Wire = In(2 * twiddle_bits),
        stored: Wire = In(2 * sum_bits),
        sums: Wire = Out(2 * sum_bits),
    ) -> Processes:
        """Add `tapered` times `twiddle` to `stored`, and register the result in `sums`.

        A complex value has its real part in the low half and its imaginary part in the high half.

        Ports:
            add: Register `sums`.
            first_sample: Treat `stored` as zero.
            tapered, twiddle: The real sample, and the complex twiddle factor.
            stored, sums: The bin's old and new complex sum.
        """

        @always(clk.posedge)
        def accumulate_product() -> None:
            factor = intbv(0)[twiddle_bits:]
            old_sum = intbv(0)[sum_bits:]
            new_sums = intbv(0)[2 * sum_bits :]
            product = intbv(0, min=-limit, max=limit)
            total = intbv(0, min=-sum_limit, max=sum_limit)
            if rst:
                sums.next = 0
            elif add:
                for part in range(2):
                    factor[:] = twiddle[twiddle_bits * part + twiddle_bits : twiddle_bits * part]
                    product[:] = tapered.signed() * factor.signed() + rounding
                    total[:] = product >> product_shift
                    if first_sample:
                        old_sum[:] = 0
                    else:
                        old_sum[:] = stored[sum_bits * part + sum_bits : sum_bits * part]
                    total[:] = total + old_sum.signed()
                    new_sums[sum_bits * part + sum_bits : sum_bits * part] = total[sum_bits:]
                sums.next = new_sums

        return accumulate_product

    return fourier_sum
