"""The rounding errors of a log-domain core, as functions of its bit widths."""

from dataclasses import dataclass

import numpy as np

from ...support.arrays import Floats
from ..blueprints.cores.log_domain import build_exponential_table
from ..blueprints.cores.mantissa_multiplier import MantissaMultiplier
from ..exact import subtract_max

__all__ = ["Quantizer", "compute_count_posteriors", "truncate_posteriors"]

LN2 = float(np.log(2))


@dataclass(frozen=True)
class Quantizer:
    """The arithmetic of a core with `fraction_bits`. `multiplier` is None for the `log` preset."""

    fraction_bits: int
    multiplier: MantissaMultiplier | None

    @property
    def step(self) -> float:
        """The weight of a cost's least significant bit, in nats."""
        return LN2 / (1 << self.fraction_bits)

    def round_values(self, log_values: Floats) -> Floats:
        """Return `log_values` rounded to multiples of `step`."""
        return np.asarray(np.rint(log_values / self.step) * self.step)

    def sum_columns(self, log_likelihoods: Floats) -> Floats:
        """Return the core's sum over the columns of `log_likelihoods`, in nats.

        `log_likelihoods` are max-normalised, of shape (..., columns, lines).
        """
        costs = log_likelihoods * (-1 / self.step)
        np.rint(costs, out=costs)
        totals = costs.sum(axis=-2)
        if self.multiplier is not None:
            totals += self._compute_product_errors(costs, self.multiplier)
        return np.asarray(totals * -self.step)

    @staticmethod
    def _compute_product_errors(costs: Floats, multiplier: MantissaMultiplier) -> Floats:
        """Return the error that `multiplier` adds to the sum of the low bits of `costs`."""
        mask = (1 << multiplier.mantissa_bits) - 1
        low_bits = np.minimum(costs, 2.0**62).astype(np.int64) & mask
        columns = np.arange(costs.shape[-2])
        group_indices = columns % multiplier.column_count % multiplier.group_size
        streams = multiplier.streams[group_indices[:, np.newaxis], low_bits]
        products = np.bitwise_and.reduceat(streams, np.flatnonzero(group_indices == 0), axis=-2)
        product_costs = multiplier.logarithms[np.bitwise_count(products)]
        return np.asarray(product_costs.sum(axis=-2) - low_bits.sum(axis=-2), np.float64)


def truncate_posteriors(posteriors: Floats, count_bits: int) -> Floats:
    """Return `posteriors` of shape (cases, lines) after quantisation to `count_bits` only."""
    peaks = posteriors.max(axis=1, keepdims=True)
    scaled = posteriors * (((1 << count_bits) - 1) / np.where(peaks > 0, peaks, 1))
    counts = np.where(scaled >= 1 << (count_bits - 1), np.rint(scaled), np.floor(scaled))
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))


def compute_count_posteriors(log_joints: Floats, count_bits: int, index_bits: int) -> Floats:
    """Return the core's normalised counts for `log_joints`, or zeros for a dead case.

    Args:
        log_joints: Quantised log joint probabilities, of shape (cases, lines).
        count_bits: The width of a count.
        index_bits: The address width of the exponential table.
    """
    excess = np.minimum(subtract_max(log_joints) / -LN2, count_bits + 1)
    # The offset is below any cost's step, and above the floating-point error of `excess`.
    indices = ((excess + 2.0**-24) * (1 << index_bits)).astype(np.int64)
    table = build_exponential_table(index_bits, count_bits)
    counts = table[indices & (len(table) - 1)] >> (indices >> index_bits)
    return np.asarray(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1))
