"""The datapath that finds the winning line and its confidence."""

from myhdl import always, always_comb, concat, intbv, modbv

from ....algorithms.blueprints.sinks.argmax import Argmax
from ...circuit import In, Out, Processes, Structure, Wire, leaf, wire
from .. import register_part
from .sequential import build_sequential_sink


@register_part(Argmax)
def build_argmax(blueprint: Argmax) -> Structure:
    """Build the argmax sink `blueprint`.

    The sink sends the index of the line with the highest count, and that count divided by the sum
    of all counts.
    """
    line_bits, total_bits = blueprint.line_bits, blueprint.total_bits
    remainder_bits, fraction_bits = blueprint.remainder_bits, blueprint.fraction_bits

    @leaf("total", "remainder")
    def argmax(
        clk: Wire = In(),
        rst: Wire = In(),
        count: Wire = In(blueprint.count_bits, "the count of line `index`"),
        count_enable: Wire = In(doc="accepts `count`"),
        step_enable: Wire = In(doc="shifts the next bit into `confidence`"),
        index: Wire = In(blueprint.index_bits, "with count_enable: the line"),
        winner: Wire = Out(line_bits, "the first line with the highest count"),
        confidence: Wire = Out(blueprint.confidence_bits, "that count over the sum, in Q1"),
    ) -> Processes:
        """Output the `index` of the maximum `count` as `winner`, with its `confidence`.

        `confidence` is the maximum divided by the sum of the counts, by restoring division.
        `remainder` holds the maximum until the division starts.
        """
        total, remainder = wire(total_bits), wire(remainder_bits)
        is_maximum = wire()

        @always_comb
        def compare_count() -> None:
            widened = intbv(0)[remainder_bits:]
            widened[:] = count
            is_maximum.next = index == 0 or widened > remainder

        @always(clk.posedge)
        def add_count() -> None:
            addend = modbv(0)[total_bits:]
            if rst:
                total.next = 0
            elif count_enable:
                addend[:] = count
                if index == 0:
                    total.next = addend
                else:
                    total.next = total + addend

        @always(clk.posedge)
        def track_and_divide() -> None:
            divisor = modbv(0)[remainder_bits:]
            difference = modbv(0)[remainder_bits:]
            if rst:
                remainder.next = 0
                winner.next = 0
                confidence.next = 0
            elif step_enable:
                divisor[:] = total
                difference[:] = remainder
                quotient_bit = bool(remainder >= divisor)
                if quotient_bit:
                    difference[:] = remainder - divisor
                remainder.next = concat(difference[total_bits:], False)
                confidence.next = concat(confidence[fraction_bits:], quotient_bit)
            elif count_enable and is_maximum:
                remainder.next = count
                winner.next = index[line_bits:]

        return compare_count, add_count, track_and_divide

    return build_sequential_sink(blueprint, argmax)
