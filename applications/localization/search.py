"""The argument and the result of `Application.locate_sources`."""

from dataclasses import dataclass, replace

import numpy as np

from ... import tlm
from ...algorithms.geometry import MIN_SEPARATION_M, to_xyz
from ...algorithms.ports import Status
from ...design import Design, Settings
from ...design.acoustics import MAX_COORDINATE_M, LocalizerSection
from ...inputs.audio.recordings import Recording
from ...support.arrays import Floats
from ...support.errors import InputError

__all__ = ["MAX_SOURCES", "Localization", "RunCost", "SearchRequest"]

MAX_SOURCES = 16
MAX_SIDE_M = 1000.0  # of the area, unless 100 times the array's width is larger


@dataclass(frozen=True, eq=False)
class SearchRequest:
    """A recording, and the region in which to search for its sources.

    Attributes:
        recording: The samples and the microphone positions. It is never silent.
        area: (x0, y0, x1, y1) in metres, or None to search azimuths.
        cell_count: Cells along the area's longer side, or azimuths; None for the method's default.
        height: The z of the search plane, in metres.
        source_count: The number of sources to find. With None, a method that can estimate the
            number does so, and any other finds one.
        speed_of_sound: In m/s.
        band_hz: (low, high), or None for the method's default.
        settings: The user's overrides of the design that the method builds for this array.
    """

    recording: Recording
    area: tuple[float, float, float, float] | None
    cell_count: int | None
    height: float
    source_count: int | None
    speed_of_sound: float
    band_hz: tuple[float, float] | None
    settings: Settings

    def __post_init__(self) -> None:
        extent = np.ptp(self.recording.microphones, axis=0)
        if extent[:2].max() < MIN_SEPARATION_M:
            raise InputError("--mics: all microphones have the same x and y; two must differ")
        coordinates = [*(self.area or ()), self.height]
        if not all(abs(value) <= MAX_COORDINATE_M for value in coordinates):
            raise InputError(
                f"--area and --height must lie within {MAX_COORDINATE_M:,.0f} m of 0; "
                f"got {coordinates}"
            )
        if self.side_m > max(MAX_SIDE_M, 100 * float(extent.max())):
            raise InputError(f"--area is {self.side_m:,g} m across; is it in millimetres?")

    @property
    def side_m(self) -> float:
        """The length of the area's longer side; 0 without an area."""
        x0, y0, x1, y1 = self.area or (0, 0, 0, 0)
        return max(x1 - x0, y1 - y0)

    def check_model(self, section: LocalizerSection) -> None:
        """Raise `InputError` unless `section` has this request's area and microphones."""
        if self.area != (None if section.azimuths else section.area):
            raise InputError(
                "--set cannot change model.area or model.azimuths; give the area with --area, or "
                "omit it for azimuths"
            )
        expected, actual = to_xyz(section.microphones), self.recording.microphones
        if len(expected) != len(actual):
            raise InputError(
                f"the design has {len(expected)} microphones, but {len(actual)} channels are "
                "selected and not silent"
            )
        if (differs := np.abs(expected - actual).max(axis=1) > MIN_SEPARATION_M).any():
            index = differs.argmax()
            raise InputError(
                f"the design has microphone {index} at {expected[index].round(4).tolist()}, but "
                f"--mics has it at {actual[index].round(4).tolist()}"
            )

    def compute_grid_shape(self, default_cell_count: int) -> list[int]:
        """Return the cell counts along x and y.

        `default_cell_count` is used if `cell_count` is None.
        """
        assert self.area
        sides = np.subtract(self.area[2:], self.area[:2])
        counts = (self.cell_count or default_cell_count) * sides / self.side_m
        return [max(round(count), 1) for count in counts]


@dataclass
class RunCost:
    """The stalled inferences, cycles and energy of all simulations of one design."""

    design: Design  # `hdl` accepts it
    stalled: int = 0
    cycles: int = 0
    energy_pj: float = 0.0

    def add_simulation(self, simulation: tlm.Simulation) -> None:
        """Add the stalled inferences, cycles and energy of `simulation` to the totals."""
        costing = tlm.Costing.of(self.design)
        self.stalled += int((simulation.outcome.status != Status.OK).sum())
        self.cycles += simulation.outcome.total_cycles
        self.energy_pj += simulation.energy(costing).total_pj


@dataclass(frozen=True, eq=False)
class Localization:
    """The sources that a method found, and the cost of finding them.

    Attributes:
        sources: Rows of (x, y) or of (azimuth_deg,), strongest first; empty if there is no source.
        map: The support, indexed [x][y] or by azimuth from 0, with a maximum of 1.
        host_steps: The data-dependent steps that ran on the host, and so are not in `cost`.
        cost: The design that ran, and its totals.
        ambiguity_threshold: Another peak of `map` above this value produces a warning.
    """

    sources: Floats
    map: Floats
    host_steps: tuple[str, ...]
    cost: RunCost
    ambiguity_threshold: float = 1.0

    def merge_retry(self, retry: Localization) -> Localization:
        """Return `retry` if it has sources, else `self`, with the summed cost of both."""
        selected = retry if len(retry.sources) else self
        total = RunCost(
            selected.cost.design,
            self.cost.stalled + retry.cost.stalled,
            self.cost.cycles + retry.cost.cycles,
            self.cost.energy_pj + retry.cost.energy_pj,
        )
        return replace(selected, cost=total)
