"""The likelihood unit of `separation`: a recording RAM, a multiplier and accumulators."""

import numpy as np
from myhdl import always, always_comb, concat, intbv, modbv

from ....algorithms.blueprints.sampler.machine import LINE_FRACTION_BITS
from ....algorithms.blueprints.sampler.mixture import MixtureUnit
from ....algorithms.ports import get_index_width, pack_rows
from ....support.arrays import Ints
from ...circuit import Bundle, Each, In, Leaf, Out, Processes, Structure, Wire, leaf, wire
from .. import register_part
from ..memories import build_single_port_ram
from .bundles import SampleRead, UnitCommand, declare_unit_ports
from .gaussian_lut import add_gaussian_columns


@register_part(MixtureUnit)
def build_unit(blueprint: MixtureUnit) -> Structure:
    """Build the structure of the likelihood unit `blueprint`."""
    source = Structure(
        "source",
        "Estimates a source's sample from each microphone, by subtracting the other sources.",
        declare_unit_ports(blueprint, beat_bits=blueprint.sample_bits),
    )
    source.add(
        "control",
        build_controller(blueprint),
        sigma_parameters="intervals_sigmas" if blueprint.intervals else "slopes",
    )
    source.add(
        "recording",
        build_single_port_ram(
            "recording_ram", blueprint.column_count * blueprint.block_size, blueprint.sample_bits
        ),
        read="recording_read",
        write="command_accept",
        address="recording_address",
        write_data="beat",
        data="recording_data",
    )
    centres = Each("intervals_centres" if blueprint.intervals else "centres")
    source.add("multiplier", build_weight_multiplier(blueprint))
    source.add(
        "accumulators",
        [build_accumulator(blueprint)] * blueprint.column_count,
        add=Each("add_enables"),
        centre=centres,
    )
    if not blueprint.intervals:
        source.add("means", build_line_mean(blueprint))
        add_gaussian_columns(source, blueprint.gaussian_lut, mean="mean", reading=centres)
    return source


def _flatten_term_table(blueprint: MixtureUnit, table: Ints) -> tuple[int, ...]:
    """Return `table`, flattened so that `blueprint` can index it by `concat(source, phase)`.

    `table` has shape (sources, microphones, terms).
    """
    words = np.zeros(
        (1 << get_index_width(blueprint.source_count), 1 << blueprint.read_count.bit_length()),
        np.int64,
    )
    words[: blueprint.source_count, : blueprint.read_count] = np.broadcast_to(
        table, blueprint.taps.lag.shape
    ).reshape(blueprint.source_count, -1)
    return tuple(words.ravel().tolist())


def build_controller(blueprint: MixtureUnit) -> Leaf:
    """Build the address generator and the coefficient tables of the unit `blueprint`."""
    sample_bits, centre_bits = blueprint.sample_bits, blueprint.centre_bits
    column_count, block_bits = blueprint.column_count, blueprint.block_bits
    source_bits, phase_bits = (
        get_index_width(blueprint.source_count),
        blueprint.read_count.bit_length(),
    )
    variable_bits = get_index_width(blueprint.source_count * blueprint.block_size)
    recording_bits = get_index_width(column_count * blueprint.block_size)
    signal_bits = get_index_width(max(blueprint.source_count, column_count))
    final_address, max_line = column_count * blueprint.block_size - 1, (1 << sample_bits) - 1

    signals, lags, weights = (_flatten_term_table(blueprint, table) for table in blueprint.taps)
    bases = _flatten_term_table(blueprint, blueprint.centre_offsets[..., np.newaxis])
    first_term_flags = _flatten_term_table(
        blueprint, (np.arange(blueprint.source_count) == 0).astype(np.int64)
    )
    column_masks = _flatten_term_table(blueprint, 1 << np.arange(column_count)[:, np.newaxis])
    parameter_bits = (
        blueprint.sigma_bits if blueprint.intervals else blueprint.gaussian_lut.slope_bits
    )
    source_rows = pack_rows(
        blueprint.sigmas if blueprint.intervals else blueprint.gaussian_lut.slopes, parameter_bits
    )
    parameter_rows = (*source_rows, *[0] * ((1 << source_bits) - blueprint.source_count))

    @leaf()
    def mixture_control(
        clk: Wire = In(),
        rst: Wire = In(),
        command: Bundle = In(UnitCommand(blueprint)),
        final_line: Wire = Out(sample_bits),
        samples: Bundle = Out(SampleRead(blueprint).omit("data")),
        recording_read: Wire = Out(),
        recording_address: Wire = Out(recording_bits),
        first_term: Wire = Out(),
        weight: Wire = Out(blueprint.weight_bits),
        base: Wire = Out(centre_bits),
        add_enables: Wire = Out(column_count),
        sigma_parameters: Wire = Out(column_count * parameter_bits),
    ) -> Processes:
        """Store a packet in the recording RAM, and fetch the mixture terms on `command`.

        Each phase of a fetch reads the sample of one term.

        Ports:
            final_line: The largest sample value.
            recording_read, recording_address: The recording RAM's port.
            first_term, weight, base, add_enables: One cycle after a read: whether the term is a
                microphone's, its weight, its column's offset, and its column, one-hot.
            sigma_parameters: Per column, its sigma for the interval core, and otherwise its slope.
        """
        write_address, source, tap = (
            wire(recording_bits),
            wire(source_bits),
            wire(source_bits + phase_bits),
        )
        signal_index, lag, is_first_term = wire(signal_bits), wire(block_bits), wire(1)
        term_address = wire(signal_bits + block_bits)

        @always_comb
        def decode_variable() -> None:
            padded = intbv(0)[source_bits + block_bits :]
            padded[:] = command.variable
            source.next = padded[source_bits + block_bits : block_bits]
            tap.next = concat(padded[source_bits + block_bits : block_bits], command.phase)
            final_line.next = max_line

        @always_comb
        def read_tables() -> None:
            signal_index.next = signals[int(tap)]
            lag.next = lags[int(tap)]
            is_first_term.next = first_term_flags[int(tap)]
            sigma_parameters.next = parameter_rows[int(source)]

        @always_comb
        def compute_term_address() -> None:
            time_index = modbv(0)[block_bits:]
            time_index[:] = command.variable[block_bits:] + lag
            term_address.next = concat(signal_index, time_index)

        @always_comb
        def drive_read_ports() -> None:
            recording_read.next = command.fetch and is_first_term == 1
            samples.read.next = command.fetch and is_first_term == 0
            samples.address.next = term_address[variable_bits:]
            if command.fetch:
                recording_address.next = term_address[recording_bits:]
            else:
                recording_address.next = write_address

        @always(clk.posedge)
        def update_registers() -> None:
            if rst or (command.accept and write_address == final_address):
                write_address.next = 0
            elif command.accept:
                write_address.next = write_address + 1
            if rst or not command.fetch:
                add_enables.next = 0
            else:
                add_enables.next = column_masks[int(tap)]
            if rst:
                first_term.next = False
                weight.next = 0
                base.next = 0
            elif command.fetch:
                first_term.next = recording_read
                weight.next = weights[int(tap)]
                base.next = bases[int(tap)]

        return (
            decode_variable,
            read_tables,
            compute_term_address,
            drive_read_ports,
            update_registers,
        )

    return mixture_control


def build_weight_multiplier(blueprint: MixtureUnit) -> Leaf:
    """Build the multiplier that all the mixture terms of `blueprint` share."""
    sample_bits, shift, centre_bits = (
        blueprint.sample_bits,
        blueprint.product_shift,
        blueprint.centre_bits,
    )
    wide_bits = max(sample_bits + blueprint.weight_bits, shift + centre_bits)

    @leaf()
    def weight_multiplier(
        first_term: Wire = In(),
        recording_data: Wire = In(sample_bits),
        samples_data: Wire = In(sample_bits),
        weight: Wire = In(blueprint.weight_bits),
        product: Wire = Out(centre_bits),
    ) -> Processes:
        """Output `weight` times the selected sample as `product`.

        The sample is `recording_data` if `first_term` is high, and otherwise `samples_data`.
        """

        @always_comb
        def multiply_sample() -> None:
            operand = intbv(0)[sample_bits:]
            full_product = intbv(0)[wide_bits:]
            if first_term:
                operand[:] = recording_data
            else:
                operand[:] = samples_data
            full_product[:] = operand * weight
            product.next = full_product[shift + centre_bits : shift]

        return multiply_sample

    return weight_multiplier


def build_accumulator(blueprint: MixtureUnit) -> Leaf:
    """Build the accumulator of one column's centre for the unit `blueprint`."""
    centre_bits = blueprint.centre_bits

    @leaf("centre")
    def accumulator(
        clk: Wire = In(),
        rst: Wire = In(),
        add: Wire = In(),
        first_term: Wire = In(),
        base: Wire = In(centre_bits),
        product: Wire = In(centre_bits),
        centre: Wire = Out(centre_bits),
    ) -> Processes:
        """Accumulate each term's `product` into one column's `centre`.

        The centre is the microphone's term minus the term of every other source.

        Ports:
            add, product: Include a term.
            first_term, base: Start again from `base` + `product`.
            centre: The result, from the next cycle.
        """

        @always(clk.posedge)
        def add_term() -> None:
            total = modbv(0)[centre_bits:]
            if rst:
                centre.next = 0
            elif add:
                if first_term:
                    total[:] = base + product
                else:
                    total[:] = centre - product
                centre.next = total

        return add_term

    return accumulator


def build_line_mean(blueprint: MixtureUnit) -> Leaf:
    """Build the wiring that converts a line index to the centre format of `blueprint`."""
    line_high, origin_bit = blueprint.sample_bits + LINE_FRACTION_BITS, blueprint.centre_bits - 1

    @leaf()
    def line_mean(
        rows_line: Wire = In(blueprint.sample_bits), mean: Wire = Out(blueprint.centre_bits)
    ) -> Processes:
        """Output `rows_line` as `mean`, in the centres' fixed-point format."""

        @always_comb
        def extend_line() -> None:
            fixed_point = intbv(0)[origin_bit + 1 :]
            fixed_point[:] = 0
            fixed_point[origin_bit] = 1
            fixed_point[line_high:LINE_FRACTION_BITS] = rows_line
            mean.next = fixed_point

        return extend_line

    return line_mean
