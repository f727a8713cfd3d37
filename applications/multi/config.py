"""The `[model]` section for locating several sources by frame votes (thesis chapter 8)."""

from typing import Annotated

from pydantic import Field

from ...design.section import Integer
from ...design.sections import Cells
from ..tdoa import config


class MultiConfig(config.TdoaConfig):
    """A `tdoa` model with a vote accumulator."""

    cells: Cells = (32, 32)
    frames: Annotated[Integer, Field(ge=1, le=1 << 24)] = 50
