"""Transaction-level model of the sign correlator source."""

from collections import defaultdict

import numpy as np

from ....algorithms.blueprints.sources.sign_correlator import (
    INACTIVE_DEFICIT,
    LEVEL_BITS,
    SignCorrelatorSource,
)
from ....algorithms.blueprints.sources.tdoa import to_signed, to_unsigned
from ....algorithms.ports import Evidence
from ....support.arrays import Ints
from ...module import Module
from ...transactions import Batch
from .. import register_part
from ..toggles import count_row_toggles
from . import sign_correlator_kernel as kernel
from .sample_source import SampleSource, SourceOutput
from .sign_correlator_meters import SignCorrelatorMeters


@register_part(SignCorrelatorSource)
class SignCorrelatorModule(SampleSource):
    """Accumulates sample blocks in a kernel, and derives each slice with NumPy operations.

    Correlation arrays have shape (columns, lags).
    """

    def __init__(self, name: str, parent: Module, blueprint: SignCorrelatorSource) -> None:
        super().__init__(name, parent, blueprint.line_count)
        self.blueprint = blueprint
        self.activity_meters = SignCorrelatorMeters(self, blueprint)
        self.settings, self.registers = kernel.create_reset_state(blueprint)
        self.starts_recording, self.source_detected = True, False
        # The max filter's shift register.
        self.levels = np.zeros((blueprint.column_count, 2 * blueprint.filter_radius), np.int64)
        self.previous_values = {"stored": self.registers.stored, "total": self.registers.total}
        self.events: dict[str, Ints] = {}  # counts per transaction of the current batch

    def process_batch(self, batch: Batch[Evidence]) -> SourceOutput:
        blueprint, beats = self.blueprint, np.ascontiguousarray(batch.data.values, np.int32)
        lines_to_clear, clears = beats[:, -1, -2], beats[:, -1, -1] > 0
        self.events = defaultdict(lambda: np.zeros(len(beats), np.int64))
        slices = []
        for packet in np.split(np.arange(len(beats)), np.flatnonzero(batch.last[:-1]) + 1):
            self._accumulate_blocks(beats, packet[~clears[packet]])
            if batch.last[end := packet[-1]]:
                peaks = self._detect_peaks(end, int(lines_to_clear[end]) if clears[end] else None)
                slices.append(self._lookup_codes(end, self._compute_deficits(end, peaks)))
        self.activity_meters.count_activity(batch.result, ~clears, batch.last, self.events)

        block_cycles = blueprint.fill_cycles + blueprint.pass_cycles
        final_cycles = 2 * blueprint.pass_cycles + blueprint.line_count
        cycles = batch.cycle_counts + ~clears * block_cycles + batch.last * final_cycles
        return SourceOutput(batch.last, cycles, np.array(slices))

    def _accumulate_blocks(self, beats: Ints, blocks: Ints) -> None:
        """Add the transactions `beats[blocks]` to the correlations, and record their events."""
        if len(blocks):
            if self.starts_recording:
                self.registers.correlations[:], self.starts_recording = 0, False
            log = kernel.accumulate_blocks(beats[blocks], self.settings, self.registers)
            for event, counts in zip(kernel.EVENTS, log.T, strict=True):
                self.events[event][blocks] = counts

    def _count_toggles(self, event: str, transaction: int, words: Ints) -> None:
        """Add the toggle count of `words` to the counter `event` of `transaction`.

        Each row of `words` holds the successive values of one bus.
        """
        previous = self.previous_values.setdefault(event, np.zeros(len(words), np.int64))
        self.events[event][transaction] += count_row_toggles(
            np.array([words], np.int64, order="C"), previous
        )[0]

    def _detect_peaks(self, transaction: int, cleared_line: int | None) -> Ints:
        """Return each column's peak correlation at `transaction`, and update `source_detected`.

        If `cleared_line` is not None, the lags around that line are set to zero first.
        """
        blueprint, words = self.blueprint, self.registers.correlations
        self._count_toggles("stored", transaction, words)
        if cleared_line is not None:
            self._count_toggles("address", transaction, blueprint.addresses[:, [cleared_line]])
            for row, lag in zip(
                words, blueprint.addresses[:, cleared_line] - blueprint.filter_radius, strict=True
            ):
                row[max(lag - blueprint.clear_radius, 0) : lag + blueprint.clear_radius + 1] = 0
        self._count_toggles("total", transaction, words)

        correlations = to_signed(words, blueprint.correlation_bits)
        peaks = np.maximum.accumulate(np.pad(correlations, [(0, 0), (1, 0)]), axis=1)
        self._count_toggles("peak", transaction, peaks)
        self.events["peak_updates"][transaction] = np.count_nonzero(np.diff(peaks))
        if cleared_line is None or not self.source_detected:
            self.source_detected = (
                blueprint.peak_weight * peaks[:, -1].sum()
                > np.abs(correlations).sum() + blueprint.noise_floor
            )
        return peaks[:, -1:]

    def _compute_deficits(self, transaction: int, peaks: Ints) -> Ints:
        """Return the scaled `peaks` minus the max-filtered level at each lag.

        The activity is attributed to `transaction`.
        """
        blueprint, words = self.blueprint, self.registers.correlations
        self._count_toggles("stored", transaction, words)
        self._count_toggles("total", transaction, words)
        shift = (int(peaks.max()) >> LEVEL_BITS).bit_length()
        levels = np.hstack(
            [self.levels, to_signed(words, blueprint.correlation_bits).clip(min=0) >> shift]
        )
        self.levels = levels[:, blueprint.lag_count :]
        maxima = np.zeros_like(words)
        for stage in range(2 * blueprint.filter_radius + 1):
            maxima = np.maximum(
                maxima, levels[:, 2 * blueprint.filter_radius - stage :][:, : blueprint.lag_count]
            )
            self._count_toggles(f"stage {stage}", transaction, maxima)
            self.events["maxima"][transaction] += self.events.pop(f"stage {stage}")[transaction]
        deficits = to_unsigned((peaks >> shift) - maxima, LEVEL_BITS).clip(max=INACTIVE_DEFICIT - 1)
        deficits = deficits if self.source_detected else np.full_like(deficits, INACTIVE_DEFICIT)
        self._count_toggles("deficit", transaction, deficits)
        return deficits

    def _lookup_codes(self, transaction: int, deficits: Ints) -> Ints:
        """Return the codes for `deficits` in shape (columns, lines), and end the recording.

        The activity is attributed to `transaction`.
        """
        blueprint = self.blueprint
        scores = np.take_along_axis(deficits, blueprint.addresses, axis=1)
        codes = blueprint.likelihood_lut[scores]
        for event, words in (("address", blueprint.addresses), ("score", scores), ("code", codes)):
            self._count_toggles(event, transaction, words)
        self.starts_recording = True
        return np.ascontiguousarray(codes)
