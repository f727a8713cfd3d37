"""The output register that drives the result port."""

from myhdl import always, always_comb, concat

from ....algorithms.blueprints.sinks.readout import Readout
from ...bundles import AxiStream, CountStream
from ...circuit import Bundle, In, Leaf, Out, Processes, Wire, leaf, wire
from .. import register_part


@register_part(Readout)
def build_readout(blueprint: Readout) -> Leaf:
    """Build the sink `blueprint`, which forwards each count and status as one result beat."""

    @leaf("beat")
    def sink(
        clk: Wire = In(),
        rst: Wire = In(),
        counts: Bundle = In(CountStream(blueprint.count_bits)),
        result: Bundle = Out(AxiStream(blueprint.results.bits)),
    ) -> Processes:
        """Register each count from `counts`, and hold it on `result` until it is accepted.

        The next count is loaded in the cycle in which the host accepts the current one.
        """
        beat = wire(blueprint.count_bits + 2)

        @always_comb
        def drive_outputs() -> None:
            counts.ready.next = result.tready or not result.tvalid
            result.tdata.next = beat

        @always(clk.posedge)
        def load_beat() -> None:
            if rst:
                beat.next = 0
                result.tlast.next = False
                result.tvalid.next = False
            elif counts.ready:
                result.tvalid.next = counts.valid
                if counts.valid:
                    beat.next = concat(counts.status, counts.data)
                    result.tlast.next = counts.last

        return drive_outputs, load_beat

    return sink
