"""The job of a `boat` design, from simulated or user-supplied distances and bearings."""

from dataclasses import replace

import numpy as np

from ...algorithms.job import Job
from ...algorithms.models.fusion import build_fusion_job
from ...design import Design
from ...design.machine import MachineSection
from ...inputs.tables import read_table
from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.files import PathLike
from ..base import JobRequest
from .config import BoatConfig, BoatWorkload
from .model import Boat

SENSOR_NAMES = [
    f"{kind}{lighthouse}" for kind in ("distance", "bearing") for lighthouse in (1, 2, 3)
]


def build_job(design: Design, request: JobRequest) -> Job:
    """Return the job of `design` for `request.data`, or for simulated readings if it is None."""
    boat, workload = Boat(design.get_section(BoatConfig)), design.get_section(BoatWorkload)
    cells, truth = boat.config.cells, None
    if request.data is None:
        generator = np.random.default_rng(workload.seed)
        positions = generate_positions(workload, cells, generator)
        readings = boat.simulate_readings(positions, generator)
        truth = np.ravel_multi_index(tuple(positions.T.astype(int)), cells, mode="clip")
    else:
        readings = boat.quantize_readings(
            read_ranges_and_bearings(request.data, cells, allow_missing=True)
        )
    job = build_fusion_job(
        boat.build_model(), readings, design.get_section(MachineSection), request.random_source
    )
    return replace(job, truth=truth, grid=cells)


def generate_positions(
    workload: BoatWorkload, cells: tuple[int, int], generator: np.random.Generator
) -> Floats:
    """Return an (x, y) row for each case of `workload`.

    Each row is `workload.position` if set, and otherwise is drawn from `generator`, uniformly over
    the grid `cells`.
    """
    positions = generator.uniform(0, cells, (workload.count, 2))
    if workload.position is not None:
        positions[:] = workload.position
        if not ((positions >= 0) & (positions <= cells)).all():
            raise InputError(f"workload.position {list(workload.position)} is off the {cells} grid")
    return positions


def read_ranges_and_bearings(
    path: PathLike, cells: tuple[int, int], *, allow_missing: bool
) -> Floats:
    """Read a row per case from `path`: three distances in cells, three bearings in degrees.

    Raises:
        InputError: A distance exceeds twice the longer side of the grid `cells`, or a reading is
            missing and `allow_missing` is false. If it is true, a missing reading is NaN.
    """
    table = read_table(path, SENSOR_NAMES, keep_empty_rows=allow_missing)
    columns, max_distance = table.select_columns(SENSOR_NAMES), 2 * max(cells)
    values = np.column_stack([table.get_numbers(c, allow_missing=allow_missing) for c in columns])
    table.report_unused_columns(columns)
    if (is_too_far := np.abs(values[:, :3]) > max_distance).any():
        row, sensor = np.argwhere(is_too_far)[0]
        raise table.create_error(
            row, columns[sensor], f"is over {max_distance} cells, which is off the grid"
        )
    return values
