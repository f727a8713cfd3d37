"""Random fusion problems, with exact posteriors that are computed without the package."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bitbayes.algorithms.blueprints.sources.paged import BYPASS
from bitbayes.algorithms.exact import safe_log
from bitbayes.algorithms.models.fusion import build_fusion_job
from bitbayes.algorithms.models.precomputed import PrecomputedLikelihoods
from bitbayes.algorithms.models.table import TableModel
from bitbayes.design.machine import MachineSection
from bitbayes.tlm import simulate


@dataclass(frozen=True)
class Problem:
    """A fusion problem. `tables` is (columns, values, lines); `readings` is (cases, columns)."""

    description: str
    is_streamed: bool
    prior: np.ndarray
    tables: np.ndarray
    readings: np.ndarray
    truth: np.ndarray

    @property
    def likelihoods(self):
        values = self.tables[np.arange(len(self.tables)), self.readings]
        return np.where(self.readings[..., np.newaxis] == BYPASS, 1.0, values)

    def compute_exact_posteriors(self):
        log_joints = np.tile(np.log(self.prior), (len(self.readings), 1))
        for table, values in zip(self.tables, self.readings.T, strict=True):
            log_joints += np.log(table[values]) * (values != BYPASS)[:, np.newaxis]
        return softmax(log_joints, axis=1)

    def run_machine(self, **machine_keys):
        """Simulate the TLM with `machine_keys`, and return the core blueprint and posteriors."""
        machine = MachineSection.parse(machine_keys, "machine")
        if self.is_streamed:
            job = build_fusion_job(PrecomputedLikelihoods(self.prior), self.likelihoods, machine)
        else:
            job = build_fusion_job(
                TableModel(self.prior, list(safe_log(self.tables))), self.readings, machine
            )
        counts = simulate(job.blueprint, job.evidence).outcome.values
        return job.blueprint.core, counts / counts.sum(axis=1, keepdims=True)


def compute_tv(expected, actual):
    return np.abs(expected - actual).sum(axis=1) / 2


def draw_problem(seed, max_cells, max_cases=1000, shape=None):
    """Return a random problem from `seed`, with at most `max_cases` cases.

    The product of the case, column and line counts is at most `max_cells`.

    `shape` is (lines, columns). By default these are log-uniform up to 10,000 and 2,000. One third
    of the cases mix the readings of two lines, which the model does not generate, and one tenth
    have many missing readings.
    """
    generator = np.random.default_rng(seed)
    while shape is None or shape[0] * shape[1] * 8 > max_cells:
        shape = np.rint(np.exp(generator.uniform(np.log([2, 1]), np.log([10_000, 2000])))).astype(
            int
        )
    line_count, column_count = shape
    is_identical, is_sparse, is_skewed, is_streamed = generator.random(4) < 0.5

    # Contrast that shrinks with the columns keeps posteriors uncertain, which is the hard case.
    table_count = 1 if is_identical else column_count
    contrast = generator.uniform(1, 8) / np.sqrt(column_count * (0.02 if is_sparse else 1))
    if is_sparse:
        base_rates = np.array([0.99, 0.01])[:, np.newaxis]
    else:
        base_rates = np.ones((generator.integers(2, 7), 1))
    noise = generator.normal(0, min(contrast, 1.5), (table_count, len(base_rates), line_count))
    tables = base_rates * np.exp(noise)
    tables = (tables / tables.sum(axis=1, keepdims=True)).repeat(column_count // table_count, 0)
    prior = softmax(generator.normal(0, 3 * is_skewed, line_count))

    case_count = min(max_cells // (line_count * column_count), max_cases)
    truth, second_lines = generator.choice(line_count, (2, case_count, 1), p=prior)
    is_mixed = (np.arange(case_count) % 3 == 2)[:, np.newaxis]
    lines = np.where(
        is_mixed & (generator.random((case_count, column_count)) < 0.5), second_lines, truth
    )
    cumulative = tables.cumsum(axis=1)[np.arange(column_count), :-1, lines]
    readings = (cumulative < generator.random((*lines.shape, 1))).sum(axis=2)
    readings[::10][
        generator.random(column_count) > generator.random((len(readings[::10]), 1)) ** 3
    ] = BYPASS

    description = (
        f"{line_count} lines, {column_count} {'identical' if is_identical else 'distinct'} "
        f"{'sparse' if is_sparse else 'dense'} columns, {'skewed' if is_skewed else 'flat'} prior, "
        f"{'streamed' if is_streamed else 'tables'}"
    )
    return Problem(description, is_streamed, prior, tables, readings, truth[:, 0])


def count_excess_bits(problem, core, preset, max_error):
    """Return the bits by which `core`'s fraction and count widths exceed the minimum for `preset`.

    Each width is reduced separately, by up to 4 bits. A width is sufficient if 99.9% of the cases
    of `problem` meet `max_error`.
    """
    expected = problem.compute_exact_posteriors()
    widths = {"fraction_bits": core.code.fraction_bits, "count_bits": core.count_bits}
    if core.multiplier is not None:
        widths["stream_bits"] = core.multiplier.stream_bits

    def is_sufficient(key, bits):
        _, actual = problem.run_machine(preset=preset, **widths | {key: bits})
        return np.mean(compute_tv(expected, actual) <= max_error) >= 0.999

    return [
        next(
            (
                widths[key] - bits
                for bits in range(max(min_bits, widths[key] - 4), widths[key])
                if is_sufficient(key, bits)
            ),
            0,
        )
        for key, min_bits in (("fraction_bits", 3), ("count_bits", 4))
    ]
