"""Write a run's waveforms, with the same signal names at every level."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from .. import tlm
from ..algorithms.blueprints.base import State
from ..algorithms.job import Job
from ..algorithms.trace import PORT_PREFIX, Trace
from ..design import Design
from ..rtl.tracing import convert_trace, get_signal_widths
from ..support.files import PathLike
from ..tlm.tracing import collect_probe_waves, compute_power_waves
from ..waves.clocked import ClockedWaves
from ..waves.wave import Wave
from .results import RunResult

__all__ = ["trace_tlm", "write_dump", "write_level_dump"]

STATE_NAMES = {"core.control.state": {state.value: state.name for state in State}}


def write_dump(result: RunResult, path: PathLike, trace: Trace) -> None:
    """Write the `trace` of `result` to the waveform file `path`.

    The TLM records no trace during a run, so a TLM result is simulated again.
    """
    cycle_count, widths = result.cycles, get_signal_widths(result.job.blueprint)
    if result.level == "tlm":
        waves = trace_tlm(result.design, result.job, widths)
    else:
        if cycle_count > trace.horizon:
            message = f"holds only the first {trace.horizon:,} of {cycle_count:,} clocks"
            logging.getLogger(__name__).warning("bitbayes: %s %s", path, message)
            cycle_count = trace.horizon
        waves = convert_trace(trace, widths, cycle_count + 1)  # includes the last edge's changes
    view = 0, min(int(result.outcome.finished[0]), cycle_count)
    write_level_dump(path, result.design, result.level, ClockedWaves(waves, cycle_count), view)


def trace_tlm(design: Design, job: Job, widths: Mapping[str, int]) -> list[Wave]:
    """Simulate `job` of `design` in the TLM, and return its probe and power waveforms.

    The probes are extended to the bit widths in `widths`.
    """
    costing = tlm.Costing.of(design)
    simulation = tlm.simulate(job.blueprint, job.evidence, tracing=True)
    probes = collect_probe_waves(simulation.machine)
    return [
        *(replace(wave, width=max(wave.width, widths.get(wave.name, 0))) for wave in probes),
        *compute_power_waves(simulation.machine, costing, simulation.outcome.total_cycles),
    ]


def write_level_dump(
    path: PathLike,
    design: Design,
    level: str,
    run: ClockedWaves,
    view: tuple[int, int],
    marker: int | None = None,
) -> None:
    """Write the `run` of `level` to `path`, at the clock frequency of `design`.

    `view` and `marker` are in clock cycles.
    """
    run.write_dump(
        path,
        period_ps=max(round(1e6 / design.technology.clock_mhz), 2),
        clock_name=None if level == "tlm" else f"{PORT_PREFIX}clk",
        comment=f"{design.model.kind} at the {level} level, {run.cycle_count} clocks",
        state_names=STATE_NAMES,
        view=view,
        marker=marker,
    )
