"""Thesis chapter 9: the convergence of Gibbs sampling on a mixture of two sources."""

from collections.abc import Mapping
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from pandas import DataFrame

from ... import tlm
from ...algorithms.blueprints.sampler.machine import assemble_sampler
from ...algorithms.mixing import gibbs_sweeps, si_sdr
from ...algorithms.models.separation import whole_paths
from ...applications.separation.config import SeparationConfig, SeparatorSection
from ...applications.separation.job import build_mixture_unit
from ...design import Design, load_design
from ...reports.paper_figures import draw_separation_error
from ...support.arrays import Floats
from ..scene_export import scene
from .experiment import Claim, Exhibit, Study

__all__ = [
    "separate_on_machine",
    "separate_with_noise",
    "separate_with_two_microphones",
    "separate_without_noise",
]

SAMPLE_RATE_HZ = 8000
SAMPLE_COUNTS = (10 * SAMPLE_RATE_HZ, SAMPLE_RATE_HZ)  # of a full and of a quick run
FULL_SCALE = 127  # LSBs
FLOAT_SIGMA = 0.1  # LSBs
NOISE_STEPS = 2
SETTLING_TOLERANCE = 0.01  # of the first sweep's error: invisible on a linear plot
SETUP = "The set-up of 9.4.2 on synthesised speech, with delays of whole samples"


class Mixture(NamedTuple):
    """Signals in LSBs of an 8-bit sample. Each source has its level at the nearest microphone."""

    design: Design
    recording: Floats  # a row per microphone
    sources: Floats


def _create_mixture(samples: int, settings: Mapping[str, Any], noise: float = 0.0) -> Mixture:
    workload = {"workload.duration_s": samples / SAMPLE_RATE_HZ, "workload.whole_samples": True}
    design = load_design("separation", {**workload, **settings})
    delays, gains = whole_paths(design.get_section(SeparationConfig))
    # The delays are circular, as the samplers assume.
    sources = scene(design).scene.signals
    sound = sum(
        weights[:, np.newaxis] * np.array([np.roll(source, lag) for lag in lags])
        for source, lags, weights in zip(sources, delays, gains, strict=True)
    )
    scale = FULL_SCALE / np.abs(sound).max()
    recording = np.rint(np.random.default_rng(0).normal(sound * scale, noise))
    return Mixture(design, recording, sources * scale)


def _build_error_exhibit(
    title: str, setup: str, mixture: Mixture, estimates: Mapping[str, Floats], published_sweeps: int
) -> Exhibit:
    """Return the exhibit `title`, with the error of `estimates` against `mixture` per sweep.

    Each estimate has shape (sweeps, sources, samples), and the first uses the thesis's method.
    `setup` describes the experiment, and `published_sweeps` is the thesis's sweep count.
    """
    frame = DataFrame(
        {
            "sampler": name,
            "sweep": sweep,
            "mse": ((estimate - mixture.sources) ** 2).mean(),
            "si_sdr_db": si_sdr(estimate, mixture.sources).mean(),
        }
        for name, history in estimates.items()
        for sweep, estimate in enumerate(history, 1)
    )

    baseline = frame[frame.sampler == frame.sampler[0]]
    excess = baseline.mse - baseline.mse.iloc[-1]
    settled = baseline.sweep[excess <= SETTLING_TOLERANCE * excess.iloc[0]].min()
    measured = f"after {settled}; SI-SDR {baseline.si_sdr_db.iloc[-1]:.1f} dB after {len(baseline)}"
    description = "the error has made 99% of its fall"
    claim = Claim(
        description,
        f"flat after {published_sweeps} sweeps",
        measured,
        settled <= published_sweeps + 2,
    )
    return Exhibit(title, setup, frame, [claim], partial(draw_separation_error, frame))


def _separate_in_floating_point(
    title: str, setup_suffix: str, mixture: Mixture, published_sweeps: int
) -> Exhibit:
    paths = whole_paths(mixture.design.get_section(SeparationConfig))
    sweeps = gibbs_sweeps(mixture.recording, *paths, FLOAT_SIGMA, np.random.default_rng(0))
    estimates = {"floating point": np.array(list(islice(sweeps, 15)))}
    setup = f"{SETUP}, from silence, at sigma {FLOAT_SIGMA}.{setup_suffix}"
    return _build_error_exhibit(title, setup, mixture, estimates, published_sweeps)


def separate_without_noise(study: Study) -> Exhibit:
    """Reproduce figure 9.5: the error after each sweep."""
    mixture = _create_mixture(study.select_size(*SAMPLE_COUNTS), {})
    return _separate_in_floating_point("Separation, sweep by sweep", "", mixture, 6)


def separate_with_noise(study: Study) -> Exhibit:
    """Reproduce figure 9.11: the error after each sweep, with sensor noise."""
    mixture = _create_mixture(study.select_size(*SAMPLE_COUNTS), {}, NOISE_STEPS)
    setup_suffix = f" The noise is {NOISE_STEPS} steps rms; the thesis does not give its own."
    return _separate_in_floating_point("Separation with noise", setup_suffix, mixture, 5)


def separate_with_two_microphones(study: Study) -> Exhibit:
    """Reproduce figure 9.16: the error after each sweep, with two microphones."""
    settings = {"model.microphones": [[0, 3.2], [3.2, 0]]}
    mixture = _create_mixture(study.select_size(*SAMPLE_COUNTS), settings)
    setup_suffix = " The microphones stand in the middle of two walls."
    return _separate_in_floating_point("Separation with two microphones", setup_suffix, mixture, 6)


def separate_on_machine(study: Study) -> Exhibit:
    """Reproduce figure 9.20: the error after each sweep of the simulated sampling machine."""
    block, sweeps = study.select_size(1 << 14, 1 << 9), study.select_size(20, 3)
    mixture, estimates = _create_mixture(block, {"model.block": block}), {}
    for preset in ("thesis", "tuned"):
        machine = load_design(mixture.design, {"machine.preset": preset}).get_section(
            SeparatorSection
        )
        unit = build_mixture_unit(mixture.design.get_section(SeparationConfig), machine)
        sampler = assemble_sampler(unit, machine, None)
        evidence = sampler.encode_chains(
            unit.encode_beats(mixture.recording[np.newaxis] / unit.zero_code), sweeps
        )
        samples = tlm.simulate(sampler, evidence).outcome.values
        estimates[f"{preset} machine"] = unit.signals(samples) * unit.zero_code
    setup = f"{SETUP}, for {block / SAMPLE_RATE_HZ:.2g} s. The thesis machine's sigma is 16 steps."
    return _build_error_exhibit("Separation on the sampling machine", setup, mixture, estimates, 9)
