"""The `[model]` and `[workload]` sections of a `boat` design (thesis 4.2.6)."""

from typing import Annotated

from pydantic import Field

from ...design.section import Integer, Pair, Positive
from ...design.sections import Cells, ModelSection, Workload


class BoatWorkload(Workload):
    """Simulated boat positions."""

    position: Pair[float] | None = None  # in cells; random for each case unless given


class BoatConfig(ModelSection):
    """A grid with a line per cell, and a column per distance or bearing sensor."""

    WORKLOAD = BoatWorkload

    cells: Cells = (16, 16)
    distance_sigma: Positive = 1.5  # cells
    bearing_sigma_deg: Positive = 14.0
    sensor_bits: Annotated[Integer, Field(ge=1, le=10)] = 5
