"""The interface of the RTL simulators."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from ...algorithms.blueprints.base import Blueprint
from ...algorithms.ports import Evidence, Handshake, Outcome
from ...algorithms.trace import Trace
from ...support.errors import ToolError
from ..circuit import Structure
from ..parts import build_part

__all__ = ["NAME_PREFIX", "HardwareError", "Simulator", "Testbench"]

NAME_PREFIX = "bb"  # name prefix of the entities and files generated for a simulation


@dataclass(frozen=True)
class Testbench:
    """The hardware, stimulus and tracing options of one simulation.

    Attributes:
        blueprint: The hardware under test.
        evidence: The packets that the host sends.
        timeout_cycles: The simulation stops after this many cycles, or after the last result.
        handshake: The host's delays on both streams.
        trace: Receives the probes' values up to its horizon, if given.
        trace_ports: Whether `trace` also receives the top-level ports.
    """

    __test__ = False  # pytest would collect the class by its name

    blueprint: Blueprint
    evidence: Evidence
    timeout_cycles: int
    handshake: Handshake = Handshake()
    trace: Trace | None = None
    trace_ports: bool = False

    @cached_property
    def top(self) -> Structure:
        """The top-level circuit."""
        return build_part(self.blueprint)


class Simulator(Protocol):
    """The protocol of an RTL simulator: a module that defines `simulate`."""

    def simulate(self, bench: Testbench) -> Outcome:
        """Run `bench`, fill its trace, and return the results that finish before its timeout.

        Raises:
            HardwareError: A run-time check in the hardware stopped the simulation.
            ToolError: An external program is missing or failed.
        """


class HardwareError(ToolError):
    """A run-time error in the simulated hardware, such as an overflow or an index out of range.

    Attributes:
        module: The dotted path of the module that failed; empty for the top level.
        cycle: The cycle in which it failed.
        cause: The simulator's error message.
        outcome: The results that finished before the error.
    """

    def __init__(self, module: str, cycle: int, cause: str, outcome: Outcome) -> None:
        super().__init__(f"{module or 'the hardware'} failed in cycle {cycle:,}: {cause}")
        self.module, self.cycle, self.cause, self.outcome = module, cycle, cause, outcome
