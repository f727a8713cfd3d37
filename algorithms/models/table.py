"""Naive Bayesian fusion of discrete sensors (thesis 4.2.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...design.machine import MachineSection
from ...support.arrays import Floats, Ints
from ..blueprints.machine import get_slice_width
from ..blueprints.sources.paged import BYPASS
from ..blueprints.sources.table import TableSource
from ..exact import compute_posterior
from ..precision.sampling import sample_tables
from ..precision.widths import derive_widths
from ..randomness import RandomSource

__all__ = ["TableModel"]


@dataclass(frozen=True, eq=False)
class TableModel:
    """A model with one likelihood table per sensor.

    An observation holds one value or `BYPASS` per sensor.

    Attributes:
        prior: The prior weight of each line.
        log_tables: For each sensor, log P(value | line) of shape (values, lines).
    """

    prior: Floats
    log_tables: Sequence[Floats]

    def log_likelihoods(self, observations: Ints) -> Floats:
        """Return the log-likelihoods of `observations`, of shape (cases, sensors, lines).

        `observations` has the shape (cases, sensors).
        """
        pairs = zip(self.log_tables, observations.T, strict=True)
        entries = np.stack([table[values] for table, values in pairs], axis=1)
        return np.where(observations[..., np.newaxis] == BYPASS, 0.0, entries)

    def resolve_widths(
        self, machine: MachineSection, random: RandomSource | None = None
    ) -> MachineSection:
        """Return `machine` with its unset widths derived from the tables."""
        draw_sample = partial(
            sample_tables,
            self.log_tables,
            self.prior,
            self.draw_observations,
            filtering=machine.filter,
        )
        return derive_widths(
            machine, draw_sample, get_slice_width(machine, len(self.log_tables)), random
        )

    def build_source(self, machine: MachineSection) -> TableSource:
        """Return the ROM blueprint for `machine`, whose widths must be resolved."""
        column_count = get_slice_width(machine, len(self.log_tables))
        return TableSource.from_log_tables(self.log_tables, machine, column_count)

    def encode_readings(self, observations: Ints) -> Ints:
        """Return `observations` as one frame per case, of shape (cases, 1, sensors)."""
        return observations[:, np.newaxis]

    def draw_observations(self, lines: Ints, generator: np.random.Generator) -> Ints:
        """Return one row of sensor values, drawn with `generator`, per true line in `lines`."""
        draws = generator.random((len(lines), len(self.log_tables)))
        values = [
            (compute_posterior(table.T).cumsum(axis=1)[lines, :-1] <= draw[:, np.newaxis]).sum(
                axis=1
            )
            for table, draw in zip(self.log_tables, draws.T, strict=True)
        ]
        return np.stack(values, axis=1)
