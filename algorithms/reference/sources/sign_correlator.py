"""Reference model of the sign-correlation source: correlate onsets, then score each line."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....support.arrays import Ints
from ...blueprints.sources.sign_correlator import INACTIVE_DEFICIT, LEVEL_BITS, SignCorrelatorSource
from ...blueprints.sources.tdoa import to_signed
from ...ports import Evidence
from ...trace import Trace
from .. import register_part
from ..base import Core, Rows
from .onset_detector import OnsetDetector


@register_part(SignCorrelatorSource)
class Source:
    def __init__(self, blueprint: SignCorrelatorSource, trace: Trace) -> None:
        self.blueprint, self.trace = blueprint, trace
        self.ready_cycle = 0  # the first cycle in which another block can start
        self.detector = OnsetDetector(blueprint)
        # `history` and `levels` are ordered from oldest to newest.
        self.history = np.zeros((blueprint.history_length, blueprint.microphone_count), np.int64)
        self.windows = dict.fromkeys(
            ("reference_windows", "windows"), self.history[: blueprint.block_size]
        )
        self.correlations: Ints = np.zeros((blueprint.lag_count, blueprint.column_count), np.int64)
        self.levels = np.zeros((2 * blueprint.filter_radius, blueprint.column_count), np.int64)
        self.is_new_recording, self.is_source_detected = True, False

    def generate_rows(self, transaction: Evidence, clock: int, _core: Core) -> Iterator[Rows]:
        """Process `transaction` from cycle `clock`, and yield a slice if it ends the inference.

        `transaction` is a block of samples or a clear command.
        """
        blueprint, beats = self.blueprint, transaction.values[0].astype(np.int64)
        line, clear = beats[-1, -2:]
        clock = max(clock, self.ready_cycle)
        self.ready_cycle = clock + blueprint.block_size
        if clear:
            self.trace.record(
                "source.lags.data",
                self.ready_cycle,
                [blueprint.addresses[:, line]],
                blueprint.lag_bits,
            )
        else:
            samples = to_signed(beats[:, :-2], blueprint.sample_bits)
            self.accumulate_block(self.correlate_block(samples, clock))
        if transaction.last[0]:
            peaks = self.find_peaks(int(line) if clear else None)
            yield self.issue_rows(self.compute_deficits(peaks))

    def correlate_block(self, samples: Ints, clock: int) -> Ints:
        """Return the sign correlation of the block `samples`, of shape (lags, columns).

        The block starts in cycle `clock`.
        """
        blueprint, record = self.blueprint, self.trace.record
        residuals, envelopes, signs = self.detector.process_batch(samples)
        self.history = np.vstack([self.history[blueprint.block_size :], signs])
        reference_signs = self.history[blueprint.lag_count // 2 :][: blueprint.block_size]
        first, second = blueprint.pairs.T
        shifted = sliding_window_view(self.history[:, second], blueprint.block_size, axis=0)
        agreements: Ints = np.einsum("lct,tc->lc", shifted, reference_signs[:, first])

        record("source.whiteners.residual", clock + 1, residuals, blueprint.residual_bits)
        record("source.onset_detectors.envelope", clock + 2, envelopes, blueprint.envelope_bits)
        self.record_window("reference_windows", reference_signs, clock + 2)
        self.record_window("windows", self.history, self.ready_cycle + 2)
        self.ready_cycle += blueprint.fill_cycles
        record(
            "source.correlators.agreement",
            self.ready_cycle + 1,
            agreements,
            blueprint.agreement_bits,
        )
        return agreements

    def record_window(self, name: str, signs: Ints, clock: int) -> None:
        """Trace the shift register `name` as it receives `signs`, starting in cycle `clock`."""
        if self.trace.covers_clock(clock):
            sequence = np.vstack([self.windows[name], signs])
            self.windows[name] = sequence[-self.blueprint.block_size :]
            contents = sliding_window_view(sequence[1:], self.blueprint.block_size, axis=0)[
                ..., ::-1
            ]
            planes = np.stack([contents != 0, contents < 0], axis=2)
            self.trace.record("source.delay_lines.data", clock, signs, 2)
            self.trace.record(f"source.{name}.window", clock + 1, planes, 1)

    def accumulate_block(self, agreements: Ints) -> None:
        """Add a block's `agreements` to the correlations, which restart with each recording."""
        if self.is_new_recording:
            self.correlations, self.is_new_recording = np.zeros_like(self.correlations), False
        self.store_correlations(
            to_signed(self.correlations + agreements, self.blueprint.correlation_bits)
        )

    def store_correlations(self, correlations: Ints) -> int:
        """Store `correlations` in one pass over the RAM, and return the pass's first cycle."""
        blueprint, clock = self.blueprint, self.ready_cycle
        self.trace.record(
            "source.correlations.data", clock + 1, self.correlations, blueprint.correlation_bits
        )
        self.trace.record(
            "source.accumulators.total", clock + 2, correlations, blueprint.correlation_bits
        )
        self.correlations, self.ready_cycle = correlations, clock + blueprint.pass_cycles
        return clock

    def find_peaks(self, cleared_line: int | None) -> Ints:
        """Return each pair's peak correlation, and update `is_source_detected`.

        If `cleared_line` is not None, the correlations around that line's lags are zeroed first.
        """
        blueprint, correlations = self.blueprint, self.correlations
        if cleared_line is not None:
            lag_offsets = np.arange(blueprint.lag_count)[:, np.newaxis] - (
                blueprint.addresses[:, cleared_line] - blueprint.filter_radius
            )
            correlations = np.where(np.abs(lag_offsets) <= blueprint.clear_radius, 0, correlations)
        clock = self.store_correlations(correlations)
        peaks = np.maximum.accumulate(np.pad(correlations, [(2, 0), (0, 0)]))
        self.trace.record(
            "source.peak_detectors.peak", clock + 1, peaks, blueprint.correlation_bits - 1
        )
        exceeds_threshold = (
            blueprint.peak_weight * peaks[-1].sum()
            > np.abs(correlations).sum() + blueprint.noise_floor
        )
        self.is_source_detected = bool(exceeds_threshold) or (
            self.is_source_detected and cleared_line is not None
        )
        return np.asarray(peaks[-1])

    def compute_deficits(self, peaks: Ints) -> Ints:
        """Return, for each lag, the scaled `peaks` minus the max-filtered correlation level."""
        blueprint, clock = self.blueprint, self.store_correlations(self.correlations)
        shift = max(int(peaks.max()).bit_length() - LEVEL_BITS, 0)
        levels = np.vstack([self.levels, np.maximum(self.correlations, 0) >> shift])
        self.levels = levels[blueprint.lag_count :]
        windows = sliding_window_view(levels, 2 * blueprint.filter_radius + 1, axis=0)[..., ::-1]
        maxima = np.maximum.accumulate(windows, axis=2)
        self.trace.record("source.max_filters.maxima", clock + 3, maxima, LEVEL_BITS)
        deficits = np.minimum((peaks >> shift) - maxima[..., -1], INACTIVE_DEFICIT - 1)
        return np.where(self.is_source_detected, deficits, INACTIVE_DEFICIT)

    def issue_rows(self, deficits: Ints) -> Rows:
        """Return the slice of codes, looking up each line's lags in `deficits`."""
        blueprint, record, clock = self.blueprint, self.trace.record, self.ready_cycle
        line_deficits = np.take_along_axis(deficits, blueprint.addresses.T, axis=0)
        codes = blueprint.likelihood_lut[line_deficits]
        record("source.lags.data", clock + 1, blueprint.addresses.T, blueprint.lag_bits)
        record("source.scores.data", clock + 2, line_deficits, LEVEL_BITS)
        record("source.likelihood_luts.data", clock + 3, codes, blueprint.code.bit_width)
        self.is_new_recording = True
        return Rows(codes, clock + 3, clock + blueprint.line_count, True)
