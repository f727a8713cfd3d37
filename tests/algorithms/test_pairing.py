import numpy as np

from bitbayes.algorithms.localization.pairing import select_pairs

LINE = np.outer(np.arange(32), (0.03, 0, 0))


def select_pair_positions(microphones, max_baseline_m):
    return microphones[select_pairs(microphones, max_baseline_m)]


def test_wall_pairs_are_not_joined_across_room():
    walls = np.array([(0, 3.175, 0), (3.175, 0, 0), (0, 3.225, 0), (3.225, 0, 0)])
    assert sorted(select_pairs(walls, 0.3).tolist()) == [[0, 2], [1, 3]]


def test_sparse_square_uses_sides_and_diagonals():
    assert len(select_pairs(np.array([(0, 0, 0), (0, 1, 0), (1, 0, 0), (1, 1, 0.0)]), 0.1)) == 6


def test_linear_array_gets_short_pairs_along_its_length():
    selected = select_pair_positions(LINE, 0.2)[..., 0]
    assert np.ptp(selected, axis=1).max() <= 0.2
    assert np.diff(np.sort([0, *selected.mean(axis=1), 0.93])).max() < 0.15


def test_selection_is_invariant_to_channel_order():
    shuffled = np.random.default_rng(0).permutation(LINE)
    np.testing.assert_array_equal(
        select_pair_positions(shuffled, 0.2), select_pair_positions(LINE, 0.2)
    )
