"""Run a job at one of the five simulation levels."""

from typing import Literal, get_args

from ..algorithms import reference
from ..algorithms.job import Job
from ..algorithms.ports import Handshake, Outcome
from ..algorithms.trace import Trace
from ..support.errors import InputError, suggest_choice
from ..support.tools import GHDL, VERILATOR

type Level = Literal["reference", "tlm", "rtl", "ghdl", "verilator"]
LEVELS: tuple[Level, ...] = get_args(Level.__value__)
TOOLS = {"ghdl": GHDL, "verilator": VERILATOR}
MAX_TRACED_CYCLES = 200_000  # a trace is held in memory


def check_level(level: str) -> None:
    """Raise an error if `level` is unknown or its external simulator is not installed."""
    if level not in LEVELS:
        raise InputError(f"unknown level {level!r}; {suggest_choice(level, LEVELS)}")
    if level in TOOLS:
        TOOLS[level].require()


def simulate_hardware(
    level: str,
    job: Job,
    timeout_cycles: int,
    handshake: Handshake = Handshake(),
    trace: Trace | None = None,
    trace_ports: bool = False,
) -> Outcome:
    """Simulate `job` in the RTL simulator of `level`, and return the outcome.

    `Testbench` documents `timeout_cycles`, `handshake`, `trace` and `trace_ports`.
    """
    from ..rtl.simulators import SIMULATORS, Testbench  # deferred: it imports MyHDL

    bench = Testbench(job.blueprint, job.evidence, timeout_cycles, handshake, trace, trace_ports)
    return SIMULATORS[level].simulate(bench)


def simulate_level(
    level: str, job: Job, timeout_cycles: int, trace: Trace | None = None
) -> Outcome:
    """Simulate `job` for at most `timeout_cycles` at `level`, which must not be the TLM.

    `trace` receives the probes and, at an RTL level, the ports.
    """
    if level == "reference":
        return reference.simulate(job.blueprint, job.evidence, trace)
    return simulate_hardware(level, job, timeout_cycles, trace=trace, trace_ports=trace is not None)
