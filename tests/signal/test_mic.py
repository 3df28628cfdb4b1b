from itertools import combinations

import numpy as np
import pytest

from slopecast.signal import maximal_information_coefficient as mic


def _entropy(labels):
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return -shares @ np.log(shares)


def by_every_cut(x, y, cells):
    """Halve or third one axis, and try every way to cut the other."""
    n, best = len(x), 0
    for across, up in ((x, y), (y, x)):
        for n_rows in range(2, cells // 2 + 1):
            rows = up.argsort().argsort() * n_rows // n
            for n_columns in range(2, cells // n_rows + 1):
                for cuts in combinations(range(1, n), n_columns - 1):
                    columns = np.searchsorted(cuts, across.argsort().argsort(), "right")
                    cell = rows * n_columns + columns
                    information = _entropy(rows) + _entropy(columns) - _entropy(cell)
                    best = max(best, information / np.log(min(n_rows, n_columns)))
    return best


@pytest.mark.parametrize("seed", range(3))
def test_matches_an_exhaustive_search(seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, 24))
    y = x**2 + noise
    assert mic(x, y, clumps=24) == pytest.approx(by_every_cut(x, y, int(24**0.6)))


def test_known_values():
    x, noise = np.random.default_rng(0).uniform(-1, 1, (2, 500))
    assert mic(x, x**2) == pytest.approx(1)
    assert mic(x, noise) == mic(noise, x) < 0.2
    assert mic(x, np.zeros(500)) == 0
    # A quarter of the points on one side: the entropy of that split, in bits.
    assert mic(x, x > np.quantile(x, 0.75)) == pytest.approx(0.811278, abs=1e-6)


def test_bad_input():
    with pytest.raises(ValueError, match="one length"):
        mic([1, 2], [1, 2, 3])
    with pytest.raises(ValueError, match="NaN"):
        mic([1, np.nan], [1, 2])
