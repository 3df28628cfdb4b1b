"""Rebuild the weights that come with the package. `nox -s pretrain` runs this module."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from numpy.random import Generator

from slopecast.datasets import log_uniform
from slopecast.decomposition import MovingAverageDecomposer, VMDDecomposer
from slopecast.neural import branch_course, forecaster_course, write_pretrained

_WHOLE_SHARE = 0.12
_SMOOTHED_SHARE = 0.06


def draw_decomposer(rng: Generator) -> Any:
    """Return VMD at any setting that a search may try, or at times a smoother or nothing."""
    kind = rng.random()
    if kind < _WHOLE_SHARE:
        return None
    if kind < _WHOLE_SHARE + _SMOOTHED_SHARE:
        return MovingAverageDecomposer()
    return VMDDecomposer(int(rng.integers(3, 8)), alpha=log_uniform(rng, 100, 10_000))


# Each network's course, its rounds of training, and its file.
NETWORKS: dict[str, tuple[Callable[[int], Any], int, str]] = {
    "forecaster": (forecaster_course, 3, "weights.npz"),
    "branch": (partial(branch_course, draw_decomposer), 3, "branch_weights.npz"),
}


def main() -> None:
    """Pretrain the networks that the command line names, or else both."""
    parser = argparse.ArgumentParser(description="Pretrain the networks on simulated slopes.")
    parser.add_argument("--network", choices=NETWORKS, help="by default, both")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "neural/pretrained")
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in [options.network] if options.network else NETWORKS:
        course, n_rounds, file = NETWORKS[name]
        write_pretrained(
            course(options.seed),
            options.out / file,
            n_rounds=options.rounds or n_rounds,
            seed=options.seed,
        )


if __name__ == "__main__":
    main()
