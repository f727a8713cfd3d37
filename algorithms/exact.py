"""Exact inference in floating point, and error metrics for a machine's posteriors."""

import numpy as np

from ..support.arrays import Floats, Ints

__all__ = [
    "apply_prior",
    "compute_kl_divergence",
    "compute_posterior",
    "compute_total_variation",
    "safe_log",
    "subtract_max",
]


def safe_log(probabilities: Floats) -> Floats:
    """Return the natural logarithm of `probabilities`, with log 0 = −∞ and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(probabilities, dtype=np.float64))


def subtract_max(log_values: Floats) -> Floats:
    """Shift `log_values` so that the maximum along the last axis is 0 (thesis 4.2.5).

    Rows without a finite maximum are returned unchanged.
    """
    peak = log_values.max(axis=-1, keepdims=True)
    return np.asarray(log_values - np.where(np.isfinite(peak), peak, 0.0))


def compute_posterior(log_joint: Floats) -> Floats:
    """Return the softmax of `log_joint` along the last axis, or zeros where a row is all −∞."""
    weights = np.exp(subtract_max(log_joint))
    return np.asarray(weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1.0))


def apply_prior(log_likelihoods: Floats, log_prior: Floats, log_floor: Floats | None) -> Floats:
    """Add `log_prior` to `log_likelihoods`, and return the log joints, of shape (cases, lines).

    Args:
        log_likelihoods: Log-likelihoods summed over the columns, of shape (cases, lines).
        log_prior: The log prior of each line.
        log_floor: If not None, the cases are filtered (thesis 6.7.4): each max-normalised log
            posterior, clamped from below to this value, is the prior of the next case. After a case
            in which every line is impossible, the prior is reset to `log_prior`.
    """
    if log_floor is None:
        return log_likelihoods + log_prior
    log_joints, current_prior = np.empty_like(log_likelihoods), log_prior
    for case, values in enumerate(log_likelihoods):
        log_joint = log_joints[case] = values + current_prior
        peak = log_joint.max()
        current_prior = np.maximum(log_joint - peak, log_floor) if peak > -np.inf else log_prior
    return log_joints


def compute_total_variation(exact: Floats, estimate: Floats) -> Floats:
    """Return half the L1 distance between `exact` and `estimate` along the last axis."""
    return np.asarray(0.5 * np.abs(exact - estimate).sum(axis=-1))


def compute_kl_divergence(exact: Floats, counters: Ints) -> Floats:
    """Return KL(`exact` ‖ normalised `counters`) in nats, along the last axis.

    Each counter is smoothed by adding 1 / lines, so that a zero count gives a finite result.
    """
    smoothed = counters + 1 / counters.shape[-1]
    estimate = smoothed / smoothed.sum(axis=-1, keepdims=True)
    return np.asarray((exact * np.log(np.where(exact > 0, exact / estimate, 1.0))).sum(axis=-1))
