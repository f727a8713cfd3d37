"""The `[model]` section of a `stream` design, whose likelihoods the host computes."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from ...design.machine import MAX_COLUMNS, MAX_LINES
from ...design.section import Integer, NonEmptyTuple
from ...design.sections import ModelSection


class StreamConfig(ModelSection):
    """The machine's size. `plugin` names a likelihood model registered by entry point."""

    lines: Annotated[Integer, Field(ge=1, le=MAX_LINES)] = 64
    columns: Annotated[Integer, Field(ge=1, le=MAX_COLUMNS)] = 10
    prior: NonEmptyTuple[Annotated[float, Field(ge=0)]] | None = None
    plugin: str | None = None

    @model_validator(mode="after")
    def _validate_prior(self) -> Self:
        if self.prior is not None and (len(self.prior) != self.lines or not any(self.prior)):
            raise ValueError(
                f"prior needs {self.lines} values, not all zero; got {self.prior!r:.100}"
            )
        return self
