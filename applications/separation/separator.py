"""A sampling machine configured for one recording, and its simulation block by block."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ... import tlm
from ...algorithms.blueprints.sampler.machine import assemble_sampler
from ...algorithms.ports import Evidence
from ...algorithms.separation.framing import Framing, predict_sweep_errors
from ...algorithms.separation.path_fitting import Bands, PathFit
from ...design import Design, load_design
from ...design.mixture import MAX_BLOCK, MixtureWorkload
from ...inputs.audio.recordings import Recording
from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.progress import track_progress
from .config import SeparationConfig, SeparatorSection
from .job import build_mixture_unit

__all__ = ["SeparationCost", "Separator", "load_base_design"]

SAMPLE_BITS = 12  # used with intervals, where more bits need no more lines
CONVERGED_DB = -25.0
SWEEP_RANGE = range(20, 201)
SWEEPS_PER_EXACT = 2  # the midpoint gate converges about half as fast as an exact draw
OVERRIDABLE_KEYS = ("model.sample_bits", "workload.sweeps")
MAX_ERROR_DB = -12.0  # a larger expected error gets a warning
FULL_SCALE = 1.25  # times a block's peak, because one source can exceed the mixture


class SeparationCost(NamedTuple):
    """The simulated machine's work for one recording."""

    draw_count: int
    cycle_count: int
    energy_pj: float


def load_base_design(settings: Mapping[str, Any]) -> Design:
    """Load the built-in design with `settings`, which must not override the geometry."""
    design = load_design("separation", settings)
    for key in settings:
        if key.startswith(("model.", "workload.")) and key not in OVERRIDABLE_KEYS:
            raise InputError(
                f"{key} comes from the recording; set only {', '.join(OVERRIDABLE_KEYS)}, and "
                "the keys of machine and technology"
            )
    return design


@dataclass(frozen=True, eq=False)
class Separator:
    """The machine design and the block framing that separate one recording."""

    design: Design
    framing: Framing
    expected_error_db: float  # after `sweep_count` sweeps

    @classmethod
    def from_fit(
        cls,
        recording: Recording,
        fit: PathFit,
        bands: Bands,
        speed_of_sound: float,
        settings: Mapping[str, Any],
    ) -> Self:
        """Return a `Separator` for `recording`, configured for the acoustic paths in `fit`.

        Args:
            recording: The recording to separate.
            fit: The source positions, paths and noise level fitted to it.
            bands: Its long-term spectrum, which determines the oversampling and the sweep count.
            speed_of_sound: In m/s.
            settings: The user's overrides, which take precedence over the derived values.

        Raises:
            InputError: The delays need a block longer than `MAX_BLOCK`.
        """
        framing = Framing.from_paths(fit.paths, recording.rate, bands)
        if framing.block_size > MAX_BLOCK:
            raise InputError(
                f"the path lengths differ by {np.ptp(fit.paths.delays_s) * speed_of_sound:.3g} m, "
                f"which at {recording.rate:g} Hz needs a block of more than {MAX_BLOCK:,} samples; "
                "are the positions in metres?"
            )
        errors = predict_sweep_errors(fit.paths, bands, SWEEP_RANGE[-1] // SWEEPS_PER_EXACT)
        required_sweeps = SWEEPS_PER_EXACT * (1 + int((errors > CONVERGED_DB).sum()))
        derived: dict[str, Any] = {
            "model.microphones": recording.microphones.tolist(),
            "model.sources": fit.positions.tolist(),
            "model.sample_rate_hz": round(framing.machine_rate),
            "model.speed_of_sound": speed_of_sound,
            "model.block": framing.block_size,
            "model.delays": framing.delays.tolist(),
            "model.gains": fit.paths.relative_gains.tolist(),
            "workload.sweeps": int(np.clip(required_sweeps, SWEEP_RANGE[0], SWEEP_RANGE[-1])),
        }
        if load_base_design(settings).get_section(SeparatorSection).intervals:
            # A sigma below the noise level would have to be widened in every draw.
            sized_design = load_design("separation", {"model.sample_bits": SAMPLE_BITS, **settings})
            full_scale_lsb = 1 << (sized_design.get_section(SeparationConfig).sample_bits - 1)
            noise = fit.relative_noise * float(recording.levels.mean()) / recording.peak
            sigma = np.clip(noise * full_scale_lsb / 2, max(full_scale_lsb / 1024, 0.5), 256)
            derived["model.sample_bits"] = SAMPLE_BITS
            derived["machine.sigma"] = round(float(sigma), 2)
        design = load_design("separation", {**derived, **settings})
        exact_sweeps = design.get_section(MixtureWorkload).sweeps // SWEEPS_PER_EXACT
        return cls(design, framing, float(errors[np.clip(exact_sweeps - 1, 0, len(errors) - 1)]))

    @property
    def sweep_count(self) -> int:
        return self.design.get_section(MixtureWorkload).sweeps

    def iter_warnings(self) -> Iterator[str]:
        """Yield a warning if the sampler is not expected to converge in `sweep_count` sweeps."""
        if self.expected_error_db > MAX_ERROR_DB:
            yield (
                f"the sources' paths are too similar: after {self.sweep_count} sweeps, expect "
                f"each source to be only {max(-self.expected_error_db, 0):.0f} dB above the others"
            )

    def process_recording(
        self, recording: Recording, write_block: Callable[[Floats], None]
    ) -> SeparationCost:
        """Simulate the machine on `recording`, and return the cost.

        `write_block` receives consecutive blocks of shape (sources, samples), scaled so that the
        recording's peak is 1 / `FULL_SCALE`. No block is retained after that call.
        """
        framing, settings = self.framing, self.design.get_section(SeparatorSection)
        unit = build_mixture_unit(self.design.get_section(SeparationConfig), settings)
        blueprint = assemble_sampler(unit, settings)
        starts = range(0, len(recording), framing.hop)
        peaks: deque[float] = deque()

        def iter_packets() -> Iterator[Evidence]:
            for start in starts:
                first = start + framing.min_arrival - framing.margin
                audio = framing.to_machine_block(_read_padded(recording, first, framing.window))
                peaks.append(np.abs(audio).max() or recording.peak)
                beats = unit.encode_beats(audio[np.newaxis] / (FULL_SCALE * peaks[-1]))
                yield blueprint.encode_packets(beats, self.sweep_count, restart=True)

        host, machine = tlm.connect(blueprint, iter_packets())
        for start in track_progress(starts, "separating"):
            samples = host.run_until_result()
            signals = framing.from_machine_block(unit.signals(samples[np.newaxis])[0])
            emission_times = start + np.arange(framing.hop)
            # Zero the samples that reach no microphone before the recording ends.
            signals[emission_times + framing.first_arrivals[:, np.newaxis] >= len(recording)] = 0
            write_block(signals[:, : len(recording) - start] * (peaks.popleft() / recording.peak))

        finish_cycles = np.array(host.results.finished)
        costing = tlm.Costing.of(self.design)
        draw_count = len(starts) * self.sweep_count * blueprint.variable_count
        return SeparationCost(
            draw_count,
            int(finish_cycles[-1]),
            tlm.account(machine, costing, finish_cycles).total_pj,
        )


def _read_padded(recording: Recording, start: int, sample_count: int) -> Floats:
    """Read `sample_count` samples from `start`, with zeros outside `recording`."""
    audio = np.zeros((sample_count, len(recording.microphones)))
    first, end = max(start, 0), min(start + sample_count, len(recording))
    if first < end:
        audio[first - start : end - start] = recording.read(first, end)
    return audio
