from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from slopecast.optimize import sparrow_search
from slopecast.optimize._sparrow import Flock, PublishedMoves, RelativeMoves


@pytest.fixture
def flock():
    positions = np.array([[0.5, 0.4], [0.7, 0.8], [0.2, 0.3], [0.9, 0.1]])
    return Flock(positions, np.array([1.0, 2, 3, 5]), n_producers=1, n_generations=10)


def test_published_moves_by_hand(flock):
    draws = SimpleNamespace(
        random=lambda: 0.5,
        standard_normal=lambda: 0.2,
        choice=lambda options, size: np.array([1, -1]),
        uniform=lambda low, high: 0.5,
    )
    moves = PublishedMoves(flock, draws)
    # x exp(-i / (a T)), with i = 1, a = 0.5 and T = 10; then x + Q.
    assert_allclose(moves.produce(0, alarmed=False), [0.409365, 0.327492], atol=1e-6)
    assert_allclose(moves.produce(0, alarmed=True), [0.7, 0.6])
    # The producer plus (0.2 - 0.4) / 2 in each coordinate.
    assert_allclose(moves.follow(1), [0.4, 0.3])
    # Q exp((worst - x) / i^2), with i = 3.
    assert_allclose(moves.follow(2), [0.216177, 0.195605], atol=1e-6)
    # The best plus beta |x - best|; for the best itself, x + K |x - worst| / (1 - 5).
    assert_allclose(moves.scout(2), [0.56, 0.42])
    assert_allclose(moves.scout(0), [0.45, 0.3625])
    assert_allclose(moves.confine(np.array([-0.2, 1.3])), [0, 1])


def test_relative_moves_have_no_favourite_corner(flock):
    def every_move(offset):
        shifted = Flock(flock.positions + offset, flock.costs, 1, 10)
        moves = RelativeMoves(shifted, np.random.default_rng(0))
        produced = [moves.produce(0, False), moves.produce(0, True)]
        return np.array([*produced, moves.follow(1), moves.follow(3), moves.scout(2)]) - offset

    assert_allclose(every_move(0.0), every_move(5.0))
    assert_allclose(RelativeMoves(flock, None).confine(np.array([-0.2, 1.3])), [0.2, 0.7])


@pytest.mark.parametrize("moves", ["relative", "published"])
def test_budget_bounds_and_history(moves):
    seen = []

    def objective(positions):
        seen.extend(positions.copy())
        return objective_of(positions)

    rng = np.random.default_rng(0)
    history = list(
        sparrow_search(objective, 3, rng=rng, n_sparrows=7, n_generations=4, moves=moves)
    )
    seen = np.array(seen)
    assert seen.shape == (35, 3)
    assert ((seen >= 0) & (seen <= 1)).all()
    assert history == list(np.minimum.accumulate(objective_of(seen))[6::7])


def objective_of(positions):
    return np.where(positions[:, 0] > 0.7, np.inf, positions.sum(axis=1))


def test_ten_times_better_than_random_search_on_shifted_bowls():
    sparrow, chance = [], []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        centre = rng.uniform(0.1, 0.9, 4)

        def bowl(positions, centre=centre):
            return ((positions - centre) ** 2).sum(axis=1)

        sparrow.append(min(sparrow_search(bowl, 4, rng=rng)))
        chance.append(bowl(rng.random((100, 4))).min())
    assert 10 * np.median(sparrow) < np.median(chance)
