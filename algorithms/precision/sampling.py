"""Seeded test cases on which the rounding errors of an on-chip model are evaluated.

The cases depend only on the model, never on a workload, and include evidence that is improbable
under the model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...support.arrays import Floats, Ints
from ..exact import compute_posterior, safe_log, subtract_max

__all__ = [
    "ErrorSample",
    "sample_curve",
    "sample_identical_columns",
    "sample_tables",
    "zero_impossible_pairs",
]

CASE_COUNT = 512  # the maximum of this many Gaussian errors is near their 99.9th percentile
MIN_CASE_COUNT = 32
MAX_PAIR_CELLS = 1 << 20  # cases × columns
MAX_JOINT_CELLS = 1 << 18  # cases × lines
MAX_CURVE_COLUMNS = 128
FILTER_STEP_COUNT = 8


@dataclass(frozen=True, eq=False)
class ErrorSample:
    """Evidence for pairs of competing lines, and whole posteriors.

    Attributes:
        pair_likelihoods: Finite, max-normalised log-likelihoods of shape
            (sequences, steps, columns, 2). Without a filter, a sequence has one step.
        pair_priors: The pairs' finite, max-normalised log priors, of shape (sequences, 2).
        line_count: The number of lines in the model.
        log_joints: Shape (cases, lines); None if the posterior may have any shape.
        error_scale: The ratio of the model's errors to the sample's, which may have fewer columns.
    """

    pair_likelihoods: Floats
    pair_priors: Floats
    line_count: int
    log_joints: Floats | None = None
    error_scale: float = 1.0


def sample_curve(
    log_curve: Floats, column_count: int, line_count: int, *, filtering: bool
) -> ErrorSample:
    """Draw test cases for a model that reads all its likelihoods from the ROM `log_curve`.

    Half of the sequences draw ROM entries in proportion to their likelihood, and half uniformly.

    Args:
        log_curve: The ROM's log-likelihoods.
        column_count: The number of likelihoods per line.
        line_count: The number of lines.
        filtering: Whether each posterior is the prior of the next inference.
    """
    generator = np.random.default_rng(0)
    sampled_columns = min(column_count, MAX_CURVE_COLUMNS)
    sequence_count, step_count = _get_sample_shape(sampled_columns, filtering=filtering)
    entries = log_curve[np.isfinite(log_curve)]
    shape = (sequence_count // 2, step_count, sampled_columns, 2)
    # Indexing a pool is several times faster than a weighted draw per cell.
    likely_entries = generator.choice(entries, 1 << 12, p=compute_posterior(entries))
    pairs = np.concatenate([generator.choice(pool, shape) for pool in (likely_entries, entries)])
    error_scale = (column_count / sampled_columns) ** 0.5  # the draws are independent
    return ErrorSample(pairs, np.zeros((len(pairs), 2)), line_count, error_scale=error_scale)


def sample_identical_columns(column_count: int, line_count: int, *, filtering: bool) -> ErrorSample:
    """Draw worst-case evidence with `column_count` identical columns and `line_count` lines.

    The rounding errors of identical columns accumulate. `filtering` indicates whether each
    posterior is the prior of the next inference.
    """
    generator = np.random.default_rng(0)
    sampled_columns = min(column_count, MAX_CURVE_COLUMNS)
    sequence_count, step_count = _get_sample_shape(sampled_columns, filtering=filtering)
    pairs, priors = -generator.random((2, sequence_count, 2))
    columns = np.tile(pairs[:, np.newaxis, np.newaxis], (1, step_count, sampled_columns, 1))
    return ErrorSample(columns, priors, line_count, error_scale=column_count / sampled_columns)


def sample_tables(
    log_tables: Sequence[Floats],
    prior: Floats,
    draw_readings: Callable[[Ints, np.random.Generator], Ints],
    *,
    filtering: bool,
) -> ErrorSample:
    """Draw test cases for a model with `prior` and one of `log_tables` per column.

    Each sequence mixes the readings of two lines. Some sequences also have uniformly random
    readings or bypassed columns.

    Args:
        log_tables: For each column, log P(value | line) of shape (values, lines).
        prior: The prior weight of each line.
        draw_readings: A function of (lines, generator) that draws one row of readings per line.
        filtering: Whether each posterior is the prior of the next inference.
    """
    generator = np.random.default_rng(0)
    column_count, line_count = len(log_tables), len(prior)
    sequence_count, step_count = _get_sample_shape(column_count, filtering=filtering)
    shape = (sequence_count, step_count, column_count)
    depths = np.array([len(table) for table in log_tables])
    # All tables' rows in one array; the last row represents a bypassed column.
    rows = subtract_max(np.concatenate([*log_tables, np.zeros((1, line_count))]))
    log_prior = subtract_max(safe_log(prior))

    def draw_mask(probability: float) -> Ints:
        """Return a mask that, with `probability` per sequence, selects a random subset of it."""
        fractions, selection = generator.random((2, sequence_count, 1, 1))
        return np.asarray(generator.random(shape) < fractions * (selection < probability))

    candidates = np.arange(line_count) if filtering else np.flatnonzero(prior)
    first = generator.integers(len(candidates), size=sequence_count)
    offsets = generator.integers(1, max(len(candidates), 2), sequence_count)
    pairs = candidates[np.column_stack([first, (first + offsets) % len(candidates)])]
    first_readings, second_readings = draw_readings(pairs.T.repeat(step_count), generator).reshape(
        2, *shape
    )
    readings = np.where(draw_mask(1 / 2), second_readings, first_readings)
    readings = np.where(draw_mask(1 / 4), generator.integers(depths, size=shape), readings)
    indices = np.where(draw_mask(1 / 4), -1, readings + depths.cumsum() - depths)

    log_joints = None
    if filtering:
        indices[::4] = indices[::4, :1]  # constant readings
        # Errors persist longest between the lines that the evidence separates least.
        totals = np.array([rows[sequence.ravel()].sum(axis=0) for sequence in indices])
        pairs = totals.argsort(axis=1)[:, [-1, -min(2, line_count)]]
    else:
        case_count = max(MAX_JOINT_CELLS // line_count, MIN_CASE_COUNT)
        log_joints = log_prior + _sum_column_subsets(rows, indices[:case_count, 0], generator)
    values = rows[indices[..., np.newaxis], pairs[:, np.newaxis, np.newaxis]]
    return ErrorSample(
        zero_impossible_pairs(values),
        zero_impossible_pairs(log_prior[pairs]),
        line_count,
        log_joints,
    )


def zero_impossible_pairs(pairs: Floats) -> Floats:
    """Zero each of `pairs`, of shape (..., 2), that contains −∞ and so has no rounding error."""
    return np.where(np.isfinite(pairs[..., :1] + pairs[..., 1:]), pairs, 0.0)


def _get_sample_shape(column_count: int, *, filtering: bool) -> tuple[int, int]:
    """Return the sample's sequence count and step count for `column_count` and `filtering`."""
    case_count = min(max(MAX_PAIR_CELLS // column_count, MIN_CASE_COUNT), CASE_COUNT)
    step_count = FILTER_STEP_COUNT if filtering else 1
    return case_count // step_count, step_count


def _sum_column_subsets(rows: Floats, indices: Ints, generator: np.random.Generator) -> Floats:
    """Sum `rows` over a random column subset, drawn with `generator`, per case in `indices`.

    The subset sizes are log-uniform, because few columns give the broad posteriors that need the
    widest counts.
    """
    sizes = np.rint(np.geomspace(0.4, indices.shape[1], len(indices))).astype(np.int64)
    shuffled = generator.permuted(indices, axis=1)
    return np.array(
        [rows[case[:size]].sum(axis=0) for case, size in zip(shuffled, sizes, strict=True)]
    )
