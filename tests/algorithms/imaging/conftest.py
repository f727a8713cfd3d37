import numpy as np
import pytest

from bitbayes.algorithms.imaging import Grid, NearField, Stft


@pytest.fixture(scope="package")
def grid():
    return Grid.over((0, 0, 2, 1.5), 0.25, height=1.0)


@pytest.fixture(scope="package")
def microphones():
    return np.random.default_rng(1).uniform(0, 2, (12, 3))


@pytest.fixture(scope="package")
def field(grid, microphones):
    return NearField(grid.points, microphones)


@pytest.fixture(scope="package")
def stft():
    return Stft.of_band(8000, 64, (1000, 2000))
