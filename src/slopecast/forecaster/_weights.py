"""Weigh the experts at each origin by the errors that were known then.

After n independent forecasts with normal errors of unknown size, Bayes' rule gives an expert

    weight = prior * loss ** (-n / 2)

where its loss is the sum of its squared misses. The *evidence* has each expert's loss, in a unit
that makes the first expert's equal to n. So pieces of evidence can be added, and a long, even
record outweighs the prior, while one with a single surge does not.
"""

import numpy as np
from scipy.special import softmax

from slopecast._utils import Floats, Integers, compiled_exactly, ratio

# A loss under this share of the first expert's is rounding.
_LEAST_LOSS = 1e-9


@compiled_exactly
def gather_evidence(losses: Floats, station: Integers, position: Integers, memory: float) -> Floats:
    """Return the (row, expert) evidence, from the losses of each row's station's earlier rows.

    `losses` is (row, step ahead, expert), with NaN for none, in order of station and position.
    A loss counts from the step at which its reading is made, and then fades over `memory` steps.
    """
    n_rows, horizon, n_experts = losses.shape
    kept = np.exp(-1 / memory)
    evidence = np.zeros((n_rows, n_experts))
    totals = np.zeros(n_experts)
    first_squared = 0.0
    now = oldest = 0
    for row in range(n_rows):
        if row == 0 or station[row] != station[row - 1]:
            totals[:] = 0.0
            first_squared = 0.0
            now = position[row]
            oldest = row
        while now < position[row]:
            now += 1
            while position[oldest] < now - horizon:
                oldest += 1
            totals *= kept
            first_new = 0.0
            for earlier in range(oldest, row):
                loss = losses[earlier, now - position[earlier] - 1]
                if np.isnan(loss[0]):
                    continue
                first_new += loss[0]
                for expert in range(n_experts):
                    totals[expert] += loss[expert]
            first_squared = kept**2 * first_squared + first_new**2
        if first_squared > 0:
            # Kish's effective sample size; forecasts within one horizon share their surprises.
            n_independent = totals[0] ** 2 / first_squared / horizon
            for expert in range(n_experts):
                evidence[row, expert] = n_independent * totals[expert] / totals[0]
    return evidence


def weigh(evidence: Floats, prior: Floats) -> Floats:
    """Return the (row, expert) weights, which add up to 1. With no evidence they are the prior."""
    n_independent = evidence[:, :1]
    loss = np.maximum(ratio(evidence, n_independent), _LEAST_LOSS)
    return np.asarray(softmax(np.log(prior) - n_independent / 2 * np.log(loss), axis=1))
