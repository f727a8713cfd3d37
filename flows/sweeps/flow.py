"""The `sweep` flow: list the runs, simulate those that are not stored, and write the results."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any, Unpack, cast

import cloudpickle

from ...design import Design, DesignLike, Settings, load_design
from ...design.files import format_relative_path, parse_settings
from ...design.variations import SweepPoint, Variations, expand_variations
from ...support.digests import compute_code_digest, compute_objects_digest
from ...support.errors import InputError
from ...support.files import PathLike, check_outputs
from ...support.plugins import find_external_plugins
from ...support.progress import track_progress
from ...support.workers import (
    Failure,
    call_catching_errors,
    map_parallel,
    pickle_unimportable_by_value,
)
from ..jobs import Inputs, list_input_files, resolve_design
from .directory import SweepDirectory
from .result import FILE_NAMES, SweepResult
from .runs import Measurement, Run, compute_run_digest, measure_run

__all__ = ["sweep"]


def sweep(
    design: DesignLike | None = None,
    settings: Settings = (),
    *,
    vary: Variations,
    output: PathLike | None = None,
    seeds: int = 1,
    jobs: int | None = None,
    scheduler: Any = None,
    **inputs: Unpack[Inputs],
) -> SweepResult:
    """Run `design` at every combination of the values in `vary`.

    Args:
        design: A design, a file, a built-in name or a mapping.
        settings: Overrides of the design's keys; `vary` takes precedence.
        vary: The values of each key to vary.
        output: The directory for the tables, the report and each finished run. Repeating a call
            resumes from the runs stored there.
        seeds: The number of runs of each point. All points use the same seeds.
        jobs: The number of worker processes; by default one per core.
        scheduler: The address or client of a Dask cluster to use instead.
        **inputs: Evidence or a model in place of the workload, as for `prepare`.
    """
    for name, count in (("seeds", seeds), ("jobs", jobs)):
        if count is not None and count < 1:
            raise InputError(f"{name} must be at least 1, not {count}")
    points, inputs = expand_variations(vary, seeds), _resolve_input_paths(inputs)
    settings, code_digest = parse_settings(settings), compute_code_digest()

    def create_runs(point: SweepPoint) -> list[Run]:
        first = resolve_design(design, {**settings, **point}, inputs)
        seeded = [first, *(_offset_seeds(first, seed) for seed in range(1, seeds))]
        return [Run(each, inputs, compute_run_digest(each, inputs), code_digest) for each in seeded]

    by_point = [call_catching_errors(create_runs, p) for p in track_progress(points, "preparing")]
    by_seed = zip(*(runs for runs in by_point if not isinstance(runs, Failure)), strict=True)
    # In seed order, so that consecutive points hit a worker's scene cache.
    unique_runs = list({run.digest: run for runs in by_seed for run in runs}.values())
    directory = None
    if output is not None:
        input_paths = {path for run in unique_runs for path in list_input_files(run.design, inputs)}
        check_outputs([Path(output, name) for name in FILE_NAMES], input_paths)
        directory = SweepDirectory(Path(output), code_digest, compute_objects_digest(inputs))
        directory.report_stale_runs()
    with pickle_unimportable_by_value(inputs.values()):
        results, reused_count = _measure_runs(unique_runs, directory, jobs, scheduler)

    outcomes = [
        runs if isinstance(runs, Failure) else _combine_seeds([results[run.digest] for run in runs])
        for runs in by_point
    ]
    if all(isinstance(outcome, Failure) for outcome in outcomes):
        raise InputError(f"no point of the sweep can run: {cast('Failure', outcomes[0]).reason}")
    result = SweepResult(points, outcomes, seeds, reused_count, len(unique_runs) - reused_count)
    if directory:
        directory.save_result(result)
    return result


def _resolve_input_paths(inputs: Inputs) -> Inputs:
    """Return `inputs` with absolute paths, for workers with another working directory."""
    resolved = {
        name: Path(value).absolute() if isinstance(value, str | os.PathLike) else value
        for name, value in inputs.items()
        if value is not None
    }
    for path in resolved.values():
        if isinstance(path, Path) and not path.is_file():
            raise InputError(f"cannot read {path}: no such file")
    return cast(Inputs, resolved)


def _offset_seeds(design: Design, offset: int) -> Design:
    seeds = {"machine.seed": design.machine.seed, "workload.seed": design.workload.seed}
    return load_design(design, {key: seed + offset for key, seed in seeds.items()})


def _measure_runs(
    runs: list[Run], directory: SweepDirectory | None, jobs: int | None, scheduler: Any
) -> tuple[dict[str, Measurement | Failure], int]:
    """Return the outcomes of `runs` by digest, and the number loaded from `directory`.

    The remaining runs execute on `jobs` worker processes, or on the Dask `scheduler`.
    """
    results: dict[str, Measurement | Failure] = {}
    for run in track_progress(runs, "resuming"):
        if directory and (stored := Measurement.load(directory.get_run_path(run))):
            results[run.digest] = stored
    reused_count, pending = len(results), [run for run in runs if run.digest not in results]
    isolate = any(map(_calls_user_code, pending)) and _is_picklable(pending[0].inputs)
    with closing(map_parallel(measure_run, pending, jobs, scheduler, isolate=isolate)) as finished:
        for run, outcome in track_progress(finished, "runs", len(pending)):
            if isinstance(outcome, Failure):
                outcome = _relativize_paths(outcome, run)
            results[run.digest] = outcome
            if directory and isinstance(outcome, Measurement):  # a resumed sweep retries failures
                outcome.save(directory.get_run_path(run))
    return results, reused_count


def _calls_user_code(run: Run) -> bool:
    """Return whether `run` may call a user's object or plug-in, which could exit its process."""
    has_objects = not run.inputs.keys().isdisjoint(("model", "random_source", "job"))
    return has_objects or bool(find_external_plugins())


def _is_picklable(inputs: Inputs) -> bool:
    return not isinstance(call_catching_errors(cloudpickle.dumps, inputs), Failure)


def _relativize_paths(failure: Failure, run: Run) -> Failure:
    """Return `failure` with the paths of `run`'s files relative to its design's directory."""
    input_paths = [value for value in run.inputs.values() if isinstance(value, Path)]
    reason = failure.reason
    for path in (*run.design.list_named_paths(), *input_paths):
        reason = reason.replace(str(path), format_relative_path(path, run.design.origin.directory))
    return Failure(reason)


def _combine_seeds(outcomes: list[Measurement | Failure]) -> list[Measurement] | Failure:
    """Combine the per-seed `outcomes` of one point, or return the first failure among them.

    A mean over only the successful seeds would not be paired with the other points.
    """
    failures = (outcome for outcome in outcomes if isinstance(outcome, Failure))
    return next(failures, None) or cast(list[Measurement], outcomes)
