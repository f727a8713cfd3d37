"""Reference model of the stream source, which registers the codes that the host sends."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...blueprints.sources.stream import StreamSource
from ...ports import Evidence
from ...trace import Trace
from .. import register_part
from ..base import Core, Rows


@register_part(StreamSource)
@dataclass
class Source:
    blueprint: StreamSource
    trace: Trace

    def generate_rows(self, transaction: Evidence, clock: int, _core: Core) -> Iterator[Rows]:
        """Yield the slice for `transaction` one cycle after its acceptance in cycle `clock`."""
        codes = transaction.values[0]
        self.trace.record("source.row", clock + 1, codes, self.blueprint.code.bit_width)
        yield Rows(codes, clock + 1, clock + self.blueprint.line_count, bool(transaction.last[0]))
