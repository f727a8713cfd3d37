"""Samples compared with a reference microphone's, delayed and scaled (thesis chapters 7 and 8)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...algorithms import exact
from ...algorithms.blueprints.machine import BayesianMachine, assemble_machine
from ...algorithms.blueprints.sinks.vote_accumulator import VoteAccumulator
from ...algorithms.blueprints.sources.tdoa import TdoaSource, to_unsigned
from ...algorithms.codes import select_code
from ...algorithms.mixing import MIN_DISTANCE_M
from ...algorithms.models.search_grid import SearchGrid
from ...algorithms.ports import Evidence
from ...algorithms.precision.widths import derive_curve_widths
from ...algorithms.randomness import RandomSource
from ...design.machine import MachineSection
from ...support.arrays import Floats, Ints
from .config import TdoaConfig

__all__ = ["TdoaModel"]


@dataclass(frozen=True, eq=False)
class TdoaModel:
    """A Gaussian likelihood of the residual (d_i / d_0) m_i[t] − m_0[t − τ].

    d_i is the distance to microphone i, m_i its signal, and τ = (d_i − d_0) Fs / c. `samples` has
    shape (samples, microphones) and lies within ±1.
    """

    config: TdoaConfig

    @cached_property
    def grid(self) -> SearchGrid:
        return SearchGrid(self.config)

    @cached_property
    def gains(self) -> Floats:
        """The ratio d_i / d_0, or 1 without attenuation; shape (columns, lines)."""
        to_reference, to_other = np.maximum(self.grid.ranges, MIN_DISTANCE_M)
        return np.where(self.config.attenuation, to_other / to_reference, 1.0)

    @cached_property
    def first_frame(self) -> int:
        """The index of the first sample for which every reference has enough history."""
        return max(int(self.grid.lags.max()), 0)

    @property
    def full_scale(self) -> int:
        return (1 << (self.config.sample_bits - 1)) - 1

    def count_samples(self, frame_count: int) -> int:
        """Return the number of samples that `frame_count` frames need."""
        lookahead = max(-int(self.grid.lags.min()), 0)
        last_frame = self.first_frame + (frame_count - 1) * self.config.hop
        return last_frame + self.config.samples + lookahead

    def compute_log_gaussian(self, residuals: Floats | Ints) -> Floats:
        """Return the log-likelihood of `residuals`, in least significant bits of a sample."""
        return np.asarray(-0.5 * (residuals / self.config.sigma) ** 2)

    def compute_log_joint(self, samples: Floats, frame: int) -> Floats:
        """Return each line's log-likelihood for frame `frame` of the ADC-quantised `samples`."""
        config, scaled = self.config, np.rint(samples * self.full_scale)
        times = self.first_frame + frame * config.hop + np.arange(config.samples)[:, np.newaxis]
        columns = zip(self.grid.pairs, self.gains, self.grid.lags, strict=True)
        residuals = (
            gains * scaled[times, other] - scaled[times - lags, reference]
            for (reference, other), gains, lags in columns
        )
        return np.asarray(
            sum(self.compute_log_gaussian(column).sum(axis=0) for column in residuals)
        )

    def compute_posterior(self, samples: Floats) -> Floats:
        """Return the posterior over the lines, given `samples`.

        With several frames, the result is each line's fraction of the votes.
        """
        if self.config.frames == 1:
            return exact.compute_posterior(self.compute_log_joint(samples, 0))
        votes = np.zeros(len(self.grid))
        for frame in range(self.config.frames):
            winners = exact.subtract_max(self.compute_log_joint(samples, frame)) == 0
            votes += winners * (winners.sum() <= self.config.ties)
        return np.asarray(votes / max(votes.sum(), 1))

    def build_blueprint(
        self, machine: MachineSection, random: RandomSource | None = None
    ) -> BayesianMachine:
        """Return the blueprint for `machine`. `random` replaces the design's random source."""
        config, lags = self.config, self.grid.lags
        log_gaussian = self.compute_log_gaussian(np.arange(1 << config.sample_bits))
        machine = derive_curve_widths(
            machine,
            log_gaussian,
            line_count=len(self.grid),
            column_count=len(lags) * config.samples,
            slice_width=len(lags),
            random=random,
        )
        code = select_code(machine, log_gaussian)
        gains = np.rint(self.gains * (1 << config.gain_bits // 2)).astype(np.int64)
        source = TdoaSource(
            sample_bits=config.sample_bits,
            code=code,
            pairs=self.grid.pairs,
            reference_leads=-lags.min(axis=1),
            delays=lags - lags.min(axis=1, keepdims=True),
            gains=np.minimum(gains, (1 << config.gain_bits) - 1) if config.attenuation else None,
            gain_bits=config.gain_bits,
            gaussian_lut=code.encode(log_gaussian),
        )
        line_count = source.line_count
        single_frame = assemble_machine(
            source, np.ones(line_count), machine, max_slice_count=config.samples, random=random
        )
        if config.frames == 1:
            return single_frame
        accumulator = VoteAccumulator(
            line_count,
            single_frame.core.count_bits,
            config.frames,
            min(config.ties, line_count),
            type(single_frame.sink),
        )
        return replace(single_frame, sink=accumulator)

    def encode_evidence(self, samples: Floats) -> Evidence:
        """Encode `samples` as one inference per frame, each preceded by any unsent history."""
        config, lags = self.config, self.grid.lags
        history_length = int(np.ptp(lags, axis=1).max())
        gap_length = min(history_length, max(config.hop - config.samples, 0))
        frame_offsets = np.tile(np.arange(-gap_length, config.samples), config.frames)
        frame_offsets = np.concatenate([np.arange(-history_length, -gap_length), frame_offsets])
        frame = np.arange(config.frames).repeat(gap_length + config.samples)
        frame = np.pad(frame, (history_length - gap_length, 0))
        times = (self.first_frame + frame * config.hop + frame_offsets)[:, np.newaxis]

        words = to_unsigned(np.rint(samples * self.full_scale).astype(np.int32), config.sample_bits)
        references, others = self.grid.pairs.T
        # Times before the first sample are sent as padding, and never compared.
        current = words[np.maximum(times, 0), others]
        advanced = words[np.maximum(times - lags.min(axis=1), 0), references]
        beats = np.column_stack([current, advanced, (frame_offsets >= 0).astype(words.dtype)])
        return Evidence(beats[:, np.newaxis], frame_offsets == config.samples - 1)
