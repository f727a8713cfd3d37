"""Both forms of the DSM, the baselines, and peak picking."""

import numpy as np
import pytest

from bitbayes.algorithms.imaging import (
    Grid,
    NearField,
    PooledDsm,
    Sketch,
    StackedDsm,
    draw_mixture,
)
from bitbayes.algorithms.imaging.beamforming import (
    compute_cross_spectra,
    compute_srp,
    compute_srp_phat,
)
from bitbayes.algorithms.imaging.greedy import run_clean, run_relax
from bitbayes.algorithms.imaging.peaks import find_local_maxima, merge_spikes

SCALES = np.zeros(63)
SCALES[[10, 30, 52]] = 1.0, 0.6, 0.3


def draw_spectra(field, stft, alpha, frame_count):
    return draw_mixture(
        field, stft.frequencies, SCALES, alpha, frame_count, np.random.default_rng(2)
    )


def test_psi_matches_equation_6_across_tiles(microphones, stft):
    field = NearField(Grid.over((0, 0, 2, 2), 0.08, 1).points, microphones)
    frequencies = stft.frequencies[[0, -1]]
    expected = np.array(
        [
            abs(field.compute_vectors(f).conj() @ field.compute_vectors(f).T) ** 1.5
            for f in frequencies
        ]
    )
    assert np.allclose(StackedDsm(field, frequencies, 1.5).psi, expected, atol=1e-5)
    pooled = (2 * expected[0] + expected[1]) / 3  # a bin's weight is proportional to 1 / frequency
    assert np.allclose(PooledDsm(field, frequencies, 1.5).psi, pooled, atol=1e-5)


@pytest.mark.parametrize(("beta", "sparsity"), [(0, 1), (1, 30), (2, 0), (0.5, 200)])
def test_algorithm_1_converges_to_cost_minimum(field, stft, beta, sparsity):
    dsm = StackedDsm(field, stft.frequencies)
    psi = dsm.psi.reshape(-1, 63).astype(float)
    observed = 5 * psi @ SCALES * np.random.default_rng(0).uniform(0.9, 1.1, len(psi))
    scales = dsm.solve(observed.reshape(-1, 63), beta=beta, sparsity=sparsity, iterations=3000)
    fitted = psi @ scales
    positive_term, negative_term = (
        fitted ** (beta - 1) @ psi + sparsity,
        (fitted ** (beta - 2) * observed) @ psi,
    )
    gradients = 1 - negative_term / positive_term
    assert gradients.min() > -2e-3
    assert np.abs(gradients[scales > 0.01 * scales.max()]).max() < 2e-3


@pytest.mark.parametrize("alpha", [0.8, 1, 1.5, 2])
@pytest.mark.parametrize("dsm_class", [PooledDsm, StackedDsm])
def test_scales_converge_to_true_scales(field, stft, dsm_class, alpha):
    dsm, errors = dsm_class(field, stft.frequencies, alpha), []
    for frame_count in (100, 20_000):
        spectra = draw_spectra(field, stft, alpha, frame_count)
        sketch = Sketch(field, stft, 6.0, alpha)
        sketch.add_spectra(spectra)
        scales = dsm.solve(sketch.exponents(), iterations=2000) / sketch.gains[0] ** alpha
        errors.append(np.abs(scales - SCALES).sum() / SCALES.sum())
    assert errors[1] < min(errors[0] / 3, 0.05)


def test_srp_matches_paper_formula(field, stft):
    spectra = draw_spectra(field, stft, 2, 30)
    vectors = np.array([field.compute_vectors(frequency_hz) for frequency_hz in stft.frequencies])
    expected = np.abs(np.einsum("flk,ftk->lft", vectors.conj(), spectra)).sum(axis=(1, 2))
    assert compute_srp(field, stft.frequencies, [spectra[:, :7], spectra[:, 7:]]) == pytest.approx(
        expected
    )


def test_srp_phat_sums_all_pairs_and_frames_of_single_source(field, stft):
    spectra = draw_mixture(field, stft.frequencies, np.eye(63)[20], 1, 30, np.random.default_rng(0))
    values = compute_srp_phat(field, stft.frequencies, [spectra])
    assert (values.argmax(), values.max()) == (20, pytest.approx(9 * 30 * 12 * 11, rel=1e-4))


def test_relax_reduces_amplitude_bias_of_clean(field, stft):
    cross_spectra = compute_cross_spectra(draw_spectra(field, stft, 2, 4000))
    errors = []
    for search in (run_clean, run_relax):
        values = search(field, stft.frequencies, cross_spectra, 3)
        assert np.flatnonzero(values).tolist() == [10, 30, 52]
        errors.append(np.abs(values**2 / (4 * 9 * 4000) - SCALES).max())  # E|s|² is 4 scales
    assert errors[1] < min(errors[0] / 2, 0.02)


def test_merged_spikes_outrank_higher_isolated_spike(grid, field, stft):
    values = np.zeros(grid.shape)
    values[1, 1], values[2, 1], values[7, 5] = 0.9, 0.3, 1.0
    peaks = merge_spikes(values.ravel(), grid, field, stft.frequencies)
    assert np.allclose(
        [(p.x, p.y, p.strength) for p in peaks], [(0.3125, 0.25, 1.2), (1.75, 1.25, 1)]
    )


def test_plateau_is_one_local_maximum(grid):
    values = np.zeros(grid.shape)
    values[0, 0], values[4:6, 3] = 0.5, 1.0
    assert [(peak.x, peak.y) for peak in find_local_maxima(values.ravel(), grid)] == [
        (1, 0.75),
        (0, 0),
    ]
