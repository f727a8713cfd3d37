"""The model for likelihoods that the user has already computed."""

from dataclasses import dataclass

from ...support.arrays import Floats
from ..exact import safe_log

__all__ = ["PrecomputedLikelihoods"]


@dataclass(frozen=True, eq=False)
class PrecomputedLikelihoods:
    """A model whose observations are likelihoods, of shape (cases, columns, lines)."""

    prior: Floats

    def log_likelihoods(self, observations: Floats) -> Floats:
        return safe_log(observations)
