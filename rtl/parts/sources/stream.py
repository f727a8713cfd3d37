"""The source for likelihoods that the host streams."""

from myhdl import always, always_comb

from ....algorithms.blueprints.sources.stream import StreamSource
from ....algorithms.ports import get_index_width
from ...bundles import AxiStream, RowStream
from ...circuit import Bundle, In, Leaf, Out, Processes, Wire, leaf, wire
from .. import register_part


@register_part(StreamSource)
def build_source(blueprint: StreamSource) -> Leaf:
    """Build the source `blueprint`, which is a single register stage."""
    row_bits, final_line = (
        blueprint.column_count * blueprint.code.bit_width,
        blueprint.line_count - 1,
    )

    @leaf("row")
    def source(
        clk: Wire = In(),
        rst: Wire = In(),
        evidence: Bundle = In(AxiStream(blueprint.evidence.bits)),
        rows: Bundle = Out(RowStream(blueprint.column_count, blueprint.code.bit_width)),
    ) -> Processes:
        """Forward each beat of `evidence` to `rows` one cycle later, counting a slice's lines."""
        line = wire(get_index_width(blueprint.line_count))
        row, accept = wire(row_bits), wire()

        @always_comb
        def drive_ready() -> None:
            evidence.tready.next = (rows.slice_ready or line != 0) and not rst

        @always_comb
        def drive_outputs() -> None:
            accept.next = evidence.tvalid and evidence.tready
            rows.slice_end.next = evidence.tvalid and evidence.tready and line == final_line
            rows.slice_last.next = evidence.tlast
            rows.data.next = row

        @always(clk.posedge)
        def load_row() -> None:
            if rst:
                line.next = 0
                row.next = 0
                rows.valid.next = False
                rows.last.next = False
            else:
                if accept:
                    row.next = evidence.tdata[row_bits:]
                    if rows.slice_end:
                        line.next = 0
                    else:
                        line.next = line + 1
                rows.valid.next = accept
                rows.last.next = rows.slice_end and evidence.tlast

        return drive_ready, drive_outputs, load_row

    return source
