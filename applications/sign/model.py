"""The likelihood of onsets that agree in sign between two microphones, at each line's lags."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, ndimage

from ...algorithms import exact
from ...algorithms.blueprints.machine import BayesianMachine, assemble_machine
from ...algorithms.blueprints.sources.sign_correlator import (
    INACTIVE_DEFICIT,
    LEVEL_BITS,
    SignCorrelatorSource,
)
from ...algorithms.codes import select_code
from ...algorithms.models.search_grid import SearchGrid
from ...algorithms.precision.widths import derive_curve_widths
from ...algorithms.randomness import RandomSource
from ...design.machine import MachineSection
from ...support.arrays import Floats, Ints
from ...support.errors import InputError
from .config import SignConfig

__all__ = ["SignModel"]

LAG_RADIUS_FRACTION = 0.42  # of the largest lag step between lines; most cells' half-width
CLEAR_MARGIN_M = 0.08  # path difference on each side of a peak that is cleared with it
MAX_LAG_RADIUS = 512
THRESHOLD_SIGMAS = 4.0  # standard deviations by which a source's contrast must exceed noise's


@dataclass(frozen=True, eq=False)
class SignModel:
    """The sign-correlation model. `samples` has shape (samples, microphones) and lies within ±1."""

    config: SignConfig

    @cached_property
    def grid(self) -> SearchGrid:
        return SearchGrid(self.config)

    @property
    def lags_per_m(self) -> float:
        return self.config.sample_rate_hz / self.config.speed_of_sound

    @cached_property
    def lag_radius(self) -> int:
        """The number of lags on each side of a line's own lag that contribute to its score."""
        half_width = round(LAG_RADIUS_FRACTION * self.grid.step_m * self.lags_per_m)
        if (radius := min(half_width, int(np.abs(self.grid.lags).max()))) > MAX_LAG_RADIUS:
            raise InputError(
                f"a cell spans {2 * radius:,} lags, and the limit is {2 * MAX_LAG_RADIUS:,}; "
                "use more cells, or a smaller area"
            )
        return radius

    @cached_property
    def lag_count(self) -> int:
        """The number of lags in each pair's correlation; odd, and centred on lag 0."""
        max_lag = int(np.abs(self.grid.lags).max()) + self.lag_radius
        return 2 * max(max_lag, self.config.fewest_lags // 2) + 1

    @property
    def contrast(self) -> float:
        """The detection threshold on the ratio of the correlations' peaks to their mean magnitudes.

        For uncorrelated noise the correlations are Gaussian, and each pair's peak has a Gumbel
        distribution.
        """
        root = np.sqrt(2 * np.log(self.lag_count))
        mode = root - np.log(4 * np.pi * np.log(self.lag_count)) / (2 * root)
        deviation = np.pi / np.sqrt(6 * len(self.grid.pairs)) / root
        peak = mode + np.euler_gamma / root + THRESHOLD_SIGMAS * deviation
        return self.config.contrast or float(peak / np.sqrt(2 / np.pi))

    @cached_property
    def log_curve(self) -> Floats:
        """The log-likelihood of each level."""
        log_curve = -self.config.sharpness * np.arange(1 << LEVEL_BITS) / (1 << LEVEL_BITS)
        log_curve[INACTIVE_DEFICIT] = -np.inf
        return log_curve

    def build_source(self, machine: MachineSection) -> SignCorrelatorSource:
        """Return the blueprint of the correlator for `machine`, whose widths are resolved."""
        config, log_curve = self.config, self.log_curve
        code = select_code(machine, log_curve)
        # With close microphones, a wide margin would also clear every other source.
        margin = min(round(CLEAR_MARGIN_M * self.lags_per_m), int(np.ptp(self.grid.lags)) // 8)
        return SignCorrelatorSource(
            microphone_count=len(config.microphones),
            sample_bits=config.sample_bits,
            tap_count=config.taps,
            block_size=config.block,
            max_sample_count=config.samples,
            pairs=self.grid.pairs,
            lag_count=self.lag_count,
            filter_radius=self.lag_radius,
            clear_radius=self.lag_radius + margin,
            peak_weight=max(round(self.lag_count / self.contrast), 1),
            addresses=self.grid.lags + self.lag_count // 2 + self.lag_radius,
            code=code,
            likelihood_lut=code.encode(log_curve),
        )

    def build_blueprint(
        self, machine: MachineSection, random: RandomSource | None = None
    ) -> BayesianMachine:
        """Return the blueprint for `machine`. `random` replaces the design's random source."""
        prior, column_count = np.ones(len(self.grid)), len(self.grid.pairs)
        machine = derive_curve_widths(
            machine,
            self.log_curve,
            line_count=len(prior),
            column_count=column_count,
            slice_width=column_count,
            random=random,
        )
        return assemble_machine(
            self.build_source(machine), prior, machine, max_slice_count=1, random=random
        )

    def quantize_samples(self, samples: Floats) -> Ints:
        """Convert `samples` to signed integers of `sample_bits` bits."""
        return np.rint(samples * ((1 << (self.config.sample_bits - 1)) - 1)).astype(np.int32)

    def compute_correlations(self, onsets: Ints) -> Floats:
        """Cross-correlate `onsets` (samples, microphones) of −1, 0 and 1; shape (columns, lags).

        The first and last `lag_count // 2` samples are context: they have no complete range of
        lags, so the first microphone of each pair omits them.
        """
        references = np.zeros_like(onsets)
        window = slice(self.lag_count // 2, -(self.lag_count // 2))
        references[window] = onsets[window]
        fft_length = fft.next_fast_len(len(onsets) + self.lag_count, real=True)
        first = fft.rfft(references.T, fft_length)[self.grid.pairs[:, 0]]
        second = fft.rfft(onsets.T, fft_length)[self.grid.pairs[:, 1]]
        circular = fft.irfft(first.conj() * second, fft_length)
        return np.asarray(
            np.roll(circular, self.lag_count // 2, axis=1)[:, : self.lag_count].round()
        )

    def compute_posteriors(
        self, source: SignCorrelatorSource, onsets: Ints, source_count: int
    ) -> tuple[Floats, list[int]]:
        """Return the unquantised posteriors of `source_count` sources, and their winning lines.

        Each winner's lags are cleared from the correlations of `onsets` before the next posterior,
        as the hardware `source` does.
        """
        correlations = self.compute_correlations(onsets).clip(min=0)
        lags = source.addresses - source.filter_radius
        columns = np.arange(source.column_count)[:, np.newaxis]
        posteriors, winners, is_candidate = [], [], np.ones(source.line_count, bool)
        for _ in range(source_count):
            scores = ndimage.maximum_filter1d(correlations, 2 * source.filter_radius + 1)[
                columns, lags
            ]
            scale = 1 << max(int(correlations.max()).bit_length(), LEVEL_BITS)
            posteriors.append(
                exact.compute_posterior(self.config.sharpness * scores.sum(axis=0) / scale)
            )
            winners.append(int((posteriors[-1] * is_candidate).argmax()))
            is_candidate &= ~self.grid.get_neighbour_mask(winners[-1])
            lag_distances = np.abs(np.arange(self.lag_count) - lags[:, [winners[-1]]])
            correlations[lag_distances <= source.clear_radius] = 0
        return np.array(posteriors), winners
