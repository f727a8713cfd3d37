"""The design sections for separating sources at known positions (thesis chapter 9)."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field, model_validator

from ...design.mixture import MixtureSection
from ...design.sampler import MAX_BURN_IN, SamplerSection


class SeparatorSection(SamplerSection):
    """A sampler that searches for the mode. `sigma` tunes the search; it is not sensor noise."""

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "tuned": {
            **SamplerSection.PRESETS["tuned"],
            "gate": "midpoint",
            "start": "middle",
            "sigma": 0.5,
            "patience": 3,
            "widenings": 12,
            "burn_in": MAX_BURN_IN,
        },
        "thesis": {**SamplerSection.PRESETS["thesis"], "gate": "midpoint", "intervals": False},
    }

    sigma: Annotated[float, Field(ge=0.25, le=1024)] = 16.0  # in LSBs of the recording

    @model_validator(mode="before")
    @classmethod
    def _set_default_intervals(cls, table: Any) -> Any:
        """Enable `intervals` by default for the tuned preset with the midpoint gate."""
        if isinstance(table, Mapping) and table.get("preset", "tuned") == "tuned":
            return {"intervals": table.get("gate", "midpoint") == "midpoint", **table}
        return table


class SeparationConfig(MixtureSection):
    """The separation model: one variable per source and sample, and one column per microphone."""

    MACHINE = SeparatorSection
