from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from slopecast.optimize import _cube, genetic_search, particle_swarm


def trace(module, minimise, start, draws, monkeypatch, **options):
    """Return the positions tried on the cost x, from a given start and with given draws."""
    seen = []
    monkeypatch.setattr(module, "spread_out", lambda *_: np.array(start)[:, None])

    def objective(positions):
        seen.append(positions[:, 0].copy())
        return seen[-1].copy()

    list(minimise(objective, 1, rng=SimpleNamespace(**draws), **options))
    return seen


def test_swarm_by_hand(monkeypatch):
    draws = {"random": lambda shape: np.full(shape, 0.5)}
    options = {"n_particles": 2, "n_generations": 3}
    seen = trace(_cube, particle_swarm, [0.4, 0.8], draws, monkeypatch, **options)
    # v = 0.75 (0.4 - 0.8); then v = 0.5 (-0.3) + 0.75 (0.4 - 0.5); then the leader changes.
    assert_allclose(seen[1:], [[0.4, 0.5], [0.4, 0.275], [0.30625, 0.1625]])


def test_genetic_by_hand(monkeypatch):
    draws = {
        "integers": lambda n, size: np.array([[[0, 1], [1, 1]], [[1, 1], [1, 0]]]),
        "random": lambda shape: np.array([[0.5], [0.05]]),
        "uniform": lambda low, high, shape: np.full(shape, 0.25),
        "standard_normal": np.ones,
    }
    options = {"population_size": 2, "n_generations": 2}
    seen = trace(_cube, genetic_search, [0.6, 0.2], draws, monkeypatch, **options)
    # A quarter of the way from mother to father; the second child mutates. 0.2 and 0.3 survive.
    assert_allclose(seen[1:], [[0.3, 0.5 + 0.15], [0.225, 0.275 + 0.15]])


@pytest.mark.parametrize("minimise", [particle_swarm, genetic_search])
def test_beats_random_search_on_shifted_bowls(minimise):
    ours, chance = [], []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        centre = rng.uniform(0.1, 0.9, 4)

        def bowl(positions, centre=centre):
            assert ((positions >= 0) & (positions <= 1)).all()
            return ((positions - centre) ** 2).sum(axis=1)

        history = list(minimise(bowl, 4, rng=rng))
        assert history == sorted(history, reverse=True)
        ours.append(history[-1])
        chance.append(bowl(rng.random((100, 4))).min())
    assert 3 * np.median(ours) < np.median(chance)
