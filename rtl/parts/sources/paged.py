"""The controller of the sources that read a ROM page per evidence beat."""

from myhdl import always, always_comb, concat

from ....algorithms.blueprints.sources.paged import PagedSource
from ....algorithms.ports import get_index_width
from ...bundles import AxiStream, RowStream
from ...circuit import Bundle, In, Leaf, Out, Processes, Wire, leaf, wire

__all__ = ["build_sequencer"]


def build_sequencer(blueprint: PagedSource) -> Leaf:
    """Build the controller of the source `blueprint`."""
    line_bits, final_line = get_index_width(blueprint.line_count), blueprint.line_count - 1
    used_bits, page_low = blueprint.evidence.get_bit_range("page")

    @leaf("input_register")
    def source_control(
        clk: Wire = In(),
        rst: Wire = In(),
        evidence: Bundle = In(AxiStream(blueprint.evidence.bits)),
        rows: Bundle = Out(
            RowStream(blueprint.column_count, blueprint.code.bit_width).omit("data")
        ),
        issue: Wire = Out(),
        issue_address: Wire = Out(used_bits - page_low + line_bits),
        lookup: Wire = Out(),
        lookup_line: Wire = Out(line_bits),
        input_register: Wire = Out(used_bits),
    ) -> Processes:
        """Accept a beat from `evidence`, and issue one line of its page per cycle.

        The lines pass through a 3-stage pipeline to `rows`.

        Ports:
            issue, issue_address: Stage 1: the page and line. Line 0 issues as the beat is accepted.
            lookup, lookup_line, input_register: Stage 2: the line, and the accepted beat.
            rows_valid, rows_last: Stage 3.
        """
        line = wire(line_bits)
        input_last, lookup_last = wire(), wire()

        @always_comb
        def issue_line() -> None:
            evidence.tready.next = line == 0 and rows.slice_ready and not rst
            if line == 0:
                issue.next = evidence.tvalid and rows.slice_ready
                issue_address.next = concat(evidence.tdata[used_bits:page_low], line)
                rows.slice_last.next = evidence.tlast
            else:
                issue.next = True
                issue_address.next = concat(input_register[used_bits:page_low], line)
                rows.slice_last.next = input_last

        @always_comb
        def detect_slice_end() -> None:
            rows.slice_end.next = issue and line == final_line

        @always(clk.posedge)
        def advance_pipeline() -> None:
            if rst:
                input_register.next = 0
                input_last.next = False
                line.next = 0
                lookup_line.next = 0
                lookup.next = False
                lookup_last.next = False
                rows.valid.next = False
                rows.last.next = False
            else:
                if issue:
                    if line == 0:
                        input_register.next = evidence.tdata[used_bits:]
                        input_last.next = evidence.tlast
                    if rows.slice_end:
                        line.next = 0
                    else:
                        line.next = line + 1
                    lookup_line.next = line
                lookup.next = issue
                lookup_last.next = rows.slice_end and rows.slice_last
                rows.valid.next = lookup
                rows.last.next = lookup_last

        return issue_line, detect_slice_end, advance_pipeline

    return source_control
