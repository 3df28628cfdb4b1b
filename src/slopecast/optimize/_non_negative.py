"""Least squares with no coefficient below zero."""

import numpy as np

from slopecast._utils import Floats, compiled_exactly

# Enough for a forecast to settle. A fixed count makes the answer a smooth function of the readings.
_SWEEPS = 30


@compiled_exactly
def solve_non_negative(matrices: Floats, targets: Floats) -> Floats:
    """Minimise x'Ax / 2 - b'x over x >= 0, for each A and b, by coordinate descent."""
    solutions = np.zeros(targets.shape)
    for problem in range(len(targets)):
        matrix = matrices[problem]
        solution = solutions[problem]
        residual = targets[problem].copy()
        for _ in range(_SWEEPS):
            for i in range(len(solution)):
                move = max(residual[i] / matrix[i, i], -solution[i]) if matrix[i, i] else 0.0
                if move != 0.0:
                    solution[i] += move
                    for j in range(len(solution)):
                        residual[j] -= move * matrix[i, j]
    return solutions
