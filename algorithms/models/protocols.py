"""The interfaces of a likelihood model."""

from typing import Any, Protocol, runtime_checkable

from ...design.machine import MachineSection
from ...support.arrays import Floats, Ints
from ..blueprints.sources.paged import PagedSource
from ..randomness import RandomSource

__all__ = ["LikelihoodModel", "OnChipModel"]


class LikelihoodModel(Protocol):
    """A model whose likelihoods the host computes and streams to the machine."""

    @property
    def prior(self) -> Floats:
        """The prior weight of each line."""

    def log_likelihoods(self, observations: Any) -> Floats:
        """Return the log-likelihoods of `observations`, of shape (cases, columns, lines).

        `observations` has one row per case. A value of −∞ marks its line as impossible.
        """


@runtime_checkable
class OnChipModel(LikelihoodModel, Protocol):
    """A model that also fits in ROMs, so that the host sends only the sensors' readings."""

    def resolve_widths(
        self, machine: MachineSection, random: RandomSource | None = None
    ) -> MachineSection:
        """Return `machine` with its unset widths derived from this model."""

    def build_source(self, machine: MachineSection) -> PagedSource:
        """Return the ROM source's blueprint for `machine`, whose widths must be resolved."""

    def encode_readings(self, observations: Any) -> Ints:
        """Return the quantised sensor readings of `observations`.

        The result has the shape (cases, frames, columns). A missing reading is `BYPASS`.
        """
