"""What the three levels share about a machine: its sizes, ROM contents, seeds and ports.

A blueprint has no behaviour. Each level dispatches on its type (see `registry.py`). A built-in part
has the same relative path here and in `algorithms/reference/`, `tlm/parts/` and `rtl/parts/`.
The names below are those that a part from another package needs.
"""

from ..answers import Answers
from ..ports import Evidence, Field, Packing, Status, get_index_width
from ..randomness import HardwareRandomSource
from .base import Blueprint, Core, Source
from .cores.log_domain import LogDomainCore
from .cores.stochastic_array import StochasticArrayCore
from .generators import Generators
from .sinks.argmax import Argmax
from .sinks.base import Sink
from .sinks.readout import Readout
from .sinks.sequential import SequentialSink
from .sources.stream import StreamSource

__all__ = [
    "Answers",
    "Argmax",
    "Blueprint",
    "Core",
    "Evidence",
    "Field",
    "Generators",
    "HardwareRandomSource",
    "LogDomainCore",
    "Packing",
    "Readout",
    "SequentialSink",
    "Sink",
    "Source",
    "Status",
    "StochasticArrayCore",
    "StreamSource",
    "get_index_width",
]
