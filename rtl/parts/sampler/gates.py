"""The draw gates, which select one of the lines that fire.

Each raises `hit` in a cycle in which `test` finds a line, and outputs it on `sample` from the next.
"""

from myhdl import always, always_comb, block, downrange, intbv

from ....algorithms.blueprints.sampler.machine import SamplingMachine
from ...circuit import In, Leaf, Out, Processes, Wire, leaf, wire


def build_gate(blueprint: SamplingMachine) -> Leaf:
    """Build the draw gate that matches the core and the settings of `blueprint`."""
    if blueprint.core == "line":
        return build_scan_gate(blueprint.line_bits)
    if blueprint.core == "interval":
        return build_interval_gate(blueprint.line_bits)
    return build_array_gate(
        blueprint.line_count, blueprint.line_bits, cyclic=blueprint.settings.gate == "cyclic"
    )


@block
def sample_register(
    clk: Wire, rst: Wire, test: Wire, any_fire: Wire, selected: Wire, hit: Wire, sample: Wire
) -> Processes:
    """Assert `hit` and load `selected` into `sample` if `test` and `any_fire` are high."""

    @always_comb
    def detect_hit() -> None:
        hit.next = test and any_fire

    @always(clk.posedge)
    def load_sample() -> None:
        if rst:
            sample.next = 0
        elif hit:
            sample.next = selected

    return detect_hit, load_sample


@block
def midpoint(first: Wire, last: Wire, middle: Wire) -> Processes:
    """Output `middle`, the mean of `first` and `last`, rounded half to even."""
    sum_bits = len(middle) + 1

    @always_comb
    def compute_mean() -> None:
        total = intbv(0)[sum_bits:]
        total[:] = first
        total[:] = total + last
        if total[1] and total[0]:  # round half to even
            total[:] = total + 1
        middle.next = total[sum_bits:1]

    return compute_mean


def build_scan_gate(line_bits: int) -> Leaf:
    """Build the draw gate of the line core, for line indices of `line_bits` bits."""

    @leaf("sample")
    def scan_gate(
        clk: Wire = In(),
        rst: Wire = In(),
        test: Wire = In(),
        fire: Wire = In(),
        test_line: Wire = In(line_bits),
        hit: Wire = Out(),
        sample: Wire = Out(line_bits),
    ) -> Processes:
        """Register `test_line` in `sample` when `test` and `fire` are both high.

        Ports:
            test, fire, test_line: The line being tested, and its product bit.
            hit, sample: A line is selected, and from the next cycle its index.
        """
        return sample_register(clk, rst, test, fire, test_line, hit, sample)

    return scan_gate


def build_interval_gate(line_bits: int) -> Leaf:
    """Build the draw gate of the interval core, for line indices of `line_bits` bits."""

    @leaf("sample")
    def midpoint_gate(
        clk: Wire = In(),
        rst: Wire = In(),
        test: Wire = In(),
        overlap: Wire = In(),
        first: Wire = In(line_bits),
        last: Wire = In(line_bits),
        hit: Wire = Out(),
        sample: Wire = Out(line_bits),
    ) -> Processes:
        """Register the midpoint of the lines `first` and `last` in `sample` (thesis 9.5).

        Ports:
            test, overlap, first, last: The range of lines that fire, if `overlap` is high.
            hit, sample: A line is selected, and from the next cycle its index.
        """
        middle = wire(line_bits)
        return midpoint(first, last, middle), sample_register(
            clk, rst, test, overlap, middle, hit, sample
        )

    return midpoint_gate


def build_array_gate(line_count: int, line_bits: int, *, cyclic: bool) -> Leaf:
    """Build the draw gate of an array of `line_count` lines with `line_bits`-bit indices.

    The gate is cyclic if `cyclic` is true, and otherwise selects the midpoint.
    """

    @leaf("sample", name="cyclic_gate" if cyclic else "midpoint_gate")
    def array_gate(
        clk: Wire = In(),
        rst: Wire = In(),
        test: Wire = In(),
        fires: Wire = In(line_count),
        hit: Wire = Out(),
        sample: Wire = Out(line_bits),
    ) -> Processes:
        """Select a line whose bit in `fires` is high, and register its index in `sample`.

        The cyclic gate selects the next after its previous output (thesis 4.3.1), and the midpoint
        gate the middle one (thesis 9.5).

        Ports:
            test, fires: Each line's product bit.
            hit, sample: A line is selected, and from the next cycle its index.
        """
        any_fire, first, last, selected = wire(), wire(line_bits), wire(line_bits), wire(line_bits)

        @always_comb
        def find_first() -> None:
            any_fire.next = fires != 0
            first.next = 0
            for index in downrange(line_count):
                if fires[index]:
                    first.next = index

        output_register = sample_register(clk, rst, test, any_fire, selected, hit, sample)
        if cyclic:

            @always_comb
            def find_next() -> None:
                selected.next = first
                for index in downrange(line_count, 1):
                    if fires[index] and sample < index:
                        selected.next = index

            return find_first, find_next, output_register

        @always_comb
        def find_last() -> None:
            last.next = 0
            for index in range(line_count):
                if fires[index]:
                    last.next = index

        return find_first, find_last, midpoint(first, last, selected), output_register

    return array_gate
