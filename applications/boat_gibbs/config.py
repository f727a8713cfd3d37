"""The sections of a `boat-gibbs` design, whose grid is too large for a line per cell."""

from typing import Annotated

from pydantic import Field

from ...design.sampler import SamplerSection
from ...design.section import Integer, Pair
from ...design.sections import MAX_CASES, ModelSection
from ..boat.config import BoatWorkload

MAX_SIDE = 4096


class ChainWorkload(BoatWorkload):
    """A Markov chain per case, each from a new initial state."""

    count: Annotated[Integer, Field(ge=1, le=MAX_CASES)] = 1
    sweeps: Annotated[Integer, Field(ge=1, le=MAX_CASES)] = 20
    noisy: bool = True  # whether Gaussian noise of each sensor's sigma is added


class BoatGibbsConfig(ModelSection):
    """A model with two variables, x and y, and a column per distance or bearing sensor."""

    MACHINE = SamplerSection
    WORKLOAD = ChainWorkload

    cells: Pair[Annotated[Integer, Field(ge=2, le=MAX_SIDE)]] = (1024, 1024)
    distance_sigma: Annotated[float, Field(ge=0.25, le=MAX_SIDE)] = 10.0  # cells
    bearing_sigma_deg: Annotated[float, Field(ge=0.1, le=180)] = 1.0
