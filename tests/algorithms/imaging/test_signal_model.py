"""Grids, steering vectors and the α-stable sampler."""

import numpy as np
import pytest
from scipy import stats

from bitbayes.algorithms.imaging import Grid, Measured, NearField, draw_stable
from bitbayes.algorithms.imaging.grid import select_round_step
from bitbayes.support.errors import InputError


def test_default_step_gives_paper_grid():
    assert Grid.over((0, 0, 5, 4), 0.1, 1.5).shape == (51, 41)
    assert select_round_step((0, 0, 5, 4), 2700) == 0.1


def test_step_shrinks_to_include_both_edges():
    grid = Grid.over((-0.5, 0.1, 0.5, 0.4), 0.3, 2.0)
    assert grid.x.tolist() == [-0.5, -0.25, 0, 0.25, 0.5]
    assert grid.y.tolist() == [0.1, 0.4]
    assert grid.points[3].tolist() == [-0.25, 0.4, 2.0]


def test_near_field_matches_equation_2_up_to_common_phase(grid, microphones, field):
    distances = np.linalg.norm(grid.points[17] - microphones, axis=1)
    expected = np.exp(-2j * np.pi * 1500 * distances / 340) / distances
    assert abs(np.vdot(expected, field.compute_vectors(1500)[17])) == pytest.approx(
        np.linalg.norm(expected)
    )


def test_vectors_are_finite_when_microphone_coincides_with_cell(grid):
    vectors = NearField(grid.points, grid.points[:3]).compute_vectors(1000)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-6)


def test_measured_vectors_match_response_spectra():
    responses = np.random.default_rng(0).standard_normal((5, 3, 16))
    spectra = np.fft.rfft(responses)[..., 3]
    expected = spectra / np.linalg.norm(spectra, axis=1, keepdims=True)
    assert Measured(responses, 1600).compute_vectors(300) == pytest.approx(expected, abs=1e-5)


def test_all_zero_responses_are_rejected():
    with pytest.raises(InputError, match="cell 1 are all zero"):
        Measured(np.array([[[1.0]], [[0.0]]]), 8000)


@pytest.mark.parametrize("alpha", [0.5, 1, 1.5, 2])
@pytest.mark.parametrize("theta", [0.5, 1j, 1 - 1j])
def test_draws_match_stable_characteristic_function(alpha, theta):
    values = draw_stable(alpha, (50_000,), np.random.default_rng(0))
    measured = np.exp(1j * (np.conj(theta) * values).real).mean()
    assert measured == pytest.approx(np.exp(-(abs(theta) ** alpha)), abs=0.012)


def test_alpha_1_is_cauchy():
    values = draw_stable(1, (20_000,), np.random.default_rng(1))
    assert stats.kstest(values.imag, "cauchy").pvalue > 0.01
