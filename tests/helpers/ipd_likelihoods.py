"""Realistic likelihood arrays, simulated with the `ipd` model."""

import numpy as np

from bitbayes.algorithms.geometry import to_xyz
from bitbayes.applications.ipd.learned_phases import load_phase_model
from bitbayes.design import load_design
from bitbayes.inputs.scenes import Room


def generate_noise_likelihoods(case_count, seed):
    """Return unnormalised likelihoods with shape (`case_count`, 100 columns, 64 lines).

    The set-up is that of thesis 6.5.4, at sigma 0.7. Each case is one frame of white noise from a
    random position, with an RT60 of 0.15 s and an SNR of 40 dB.
    """
    config = load_design("ipd", {"model.sigma": 0.7}).model
    model, generator = load_phase_model(config), np.random.default_rng(seed)
    room = Room.from_area(config.area, model.microphones, 0.15)
    residuals = []
    for point in generator.uniform(config.area[:2], config.area[2:], (case_count, 2)):
        scene = room.record(
            generator.standard_normal((1, 4 * config.window)),
            to_xyz([point.tolist()], model.microphones[0, 2]),
            model.microphones,
            config.sample_rate_hz,
            snr_db=40,
            generator=generator,
        )
        frame = scene.samples[np.newaxis, 3 * config.window : 4 * config.window]
        phases = np.angle(model.compute_cross_spectra(frame)).reshape(-1, 1)
        residuals.append(np.angle(np.exp(1j * (phases - model.means))))
    return np.exp(-0.5 * (np.array(residuals) / config.sigma) ** 2)
