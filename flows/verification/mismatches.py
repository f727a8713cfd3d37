"""Write the files of a failed `verify`: a plot of the first difference, and each level's dump."""

import tempfile
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path

from ...algorithms.differences import Difference
from ...algorithms.job import Job
from ...algorithms.trace import PORT_PREFIX, Trace
from ...design import Design
from ...rtl.tracing import convert_trace, get_signal_widths
from ...support.files import PathLike
from ...waves.clocked import ClockedWaves
from ...waves.diagram import Diagram
from ...waves.plot import save_diagram
from ...waves.wave import Wave
from ..dumps import trace_tlm, write_level_dump

CYCLES_BEFORE, CYCLES_AFTER = 8, 5  # plotted around the difference


def write_mismatch_files(
    output: PathLike | None,
    design: Design,
    job: Job,
    difference: Difference,
    traces: Mapping[str, tuple[Trace, int]],
    include_tlm: bool,
) -> list[Path]:
    """Write a plot of `difference`, and a waveform dump of each of `traces`, to `output`.

    Args:
        output: The output directory, or None for a new temporary directory.
        design: The design that was verified.
        job: The job that the levels ran.
        difference: The first difference between the levels.
        traces: Each level's trace and cycle count.
        include_tlm: Whether to write the TLM's dump too.
    """
    directory = Path(tempfile.mkdtemp(prefix="bitbayes-verify-") if output is None else output)
    widths, cycle = get_signal_widths(job.blueprint), difference.cycle
    runs = {
        level: ClockedWaves(convert_trace(trace, widths, cycle_count), cycle_count)
        for level, (trace, cycle_count) in traces.items()
    }
    if include_tlm:
        waves = trace_tlm(design, job, widths)
        runs["tlm"] = ClockedWaves(waves, max(wave.times[-1] for wave in waves) + 1)
    view = max(cycle - CYCLES_BEFORE, 0), cycle + CYCLES_AFTER

    files = []
    visible_runs = {level: run for level, run in runs.items() if run.cycle_count > view[0]}
    if rows := list(_select_rows(difference, visible_runs)):
        title = f"{difference.signal} first differs in clock {cycle:,}"
        diagram = Diagram(rows, *view, Fraction(1), title, "clock", (cycle, cycle + 1))
        files.append(directory / "difference.svg")
        save_diagram(diagram, files[-1])
    for level, run in runs.items():
        files.append(directory / f"{level}.vcd")
        write_level_dump(files[-1], design, level, run, view, cycle)
    return files


def _select_rows(difference: Difference, runs: Mapping[str, ClockedWaves]) -> Iterator[Wave]:
    """Yield the plot rows for `difference`, from the per-level `runs`.

    The differing signal at each level precedes the other signals of the failing level.
    """
    for level, run in runs.items():
        for wave in run.waves:
            if wave.name == difference.signal and level in difference.values:
                yield run.make_plot_row(wave, level, difference.lowest_differing_bit)
    expected = difference.values.get("reference")
    failing_levels = [level for level, value in difference.values.items() if value != expected]
    for level in [level for level in (*failing_levels, "reference") if level in runs][:1]:
        for wave in sorted(runs[level].waves, key=lambda wave: wave.name.startswith(PORT_PREFIX)):
            if wave.name != difference.signal and wave.width:
                yield runs[level].make_plot_row(wave, level)
