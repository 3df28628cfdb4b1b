"""Deng's gray coefficient and the maximal information coefficient, compiled.

For the second, one series is cut into rows of equal size, and the best cuts of the other into
columns are found by dynamic programming. A division of sorted points into runs is given by the
runs' `ends`.
"""

import numpy as np

from slopecast._utils import Floats, Integers, compiled

# So many readings of every series fit in the processor's cache together.
_BLOCK = 512

# A series' sorting order, the ends of its runs of ties, and its points' rows in each grid.
Axis = tuple[Integers, Integers, Integers]


@compiled
def mean_coefficients(references: Floats, candidates: Floats, top: float, margin: float) -> Floats:
    """Return the mean of top / (distance + margin), as (reference, candidate)."""
    totals = np.zeros((len(references), len(candidates)))
    for start in range(0, references.shape[1], _BLOCK):
        for r in range(len(references)):
            for c in range(len(candidates)):
                a = references[r][start : start + _BLOCK]
                b = candidates[c][start : start + _BLOCK]
                total = 0.0
                for j in range(len(a)):
                    total += top / (abs(a[j] - b[j]) + margin)
                totals[r, c] += total
    return totals / references.shape[1]


@compiled
def _merge_evenly(ends: Integers, n_bins: int) -> Integers:
    """Merge neighbouring runs into at most `n_bins` bins, as equal as the runs allow."""
    n = ends[-1]
    merged = np.empty(n_bins, dtype=np.int64)
    n_closed = bin_start = run_start = 0
    wanted = n / n_bins
    for run_end in ends:
        held = run_start - bin_start
        if held and abs(run_end - bin_start - wanted) >= abs(held - wanted):
            merged[n_closed] = bin_start = run_start
            n_closed += 1
            wanted = (n - bin_start) / (n_bins - n_closed)
        run_start = run_end
    merged[n_closed] = n
    return merged[: n_closed + 1]


@compiled
def _axis(values: Floats, cells: int) -> Axis:
    """Sort a series, and divide it into 2, 3, ... rows, once for all that it is paired with."""
    order = np.argsort(values)
    ties = np.append(np.flatnonzero(np.diff(values[order])) + 1, len(values))
    rows = np.empty((cells // 2 - 1, len(values)), dtype=np.int16)
    for grid in range(len(rows)):
        start = 0
        for row, end in enumerate(_merge_evenly(ties, grid + 2)):
            for point in order[start:end]:
                rows[grid, point] = row
            start = end
    return order, ties, rows


@compiled
def _clumps(rows: Integers, ties: Integers, most: int) -> Integers:
    """Return the runs that no best grid would cut: ties, and neighbours that share a row."""
    ends = np.empty(len(ties) + 1, dtype=np.int64)
    n_clumps = start = 0
    last_kind = -1
    for end in ties:
        kind = np.int64(rows[start])
        for point in range(start + 1, end):
            if rows[point] != rows[start]:
                # Ties that span rows are a kind of their own.
                kind = np.int64(-2 - start)
                break
        ends[n_clumps] = start
        n_clumps += kind != last_kind
        last_kind = int(kind)
        start = end
    ends[n_clumps] = start
    ends = ends[1 : n_clumps + 1]
    return _merge_evenly(ends, most) if n_clumps > most else ends


@compiled
def _column_entropies(rows: Integers, n_rows: int, ends: Integers, n_log_n: Floats) -> Floats:
    """Return, for a column from cut s to cut t, its rows' entropy times its points, as (s, t)."""
    n_cuts = len(ends) + 1
    # The points of each row that lie before each cut; the last line counts all rows.
    counts = np.zeros((n_rows + 1, n_cuts), dtype=np.uint32)
    start = 0
    for clump, end in enumerate(ends):
        for row in range(n_rows):
            counts[row, clump + 1] = counts[row, clump]
        for point in range(start, end):
            counts[rows[point], clump + 1] += 1
        counts[n_rows, clump + 1] = start = end
    entropy = np.zeros((n_cuts, n_cuts))
    for s in range(n_cuts - 1):
        line = entropy[s, s + 1 :]
        for row in range(n_rows + 1):
            sign = 1.0 if row == n_rows else -1.0
            before = counts[row, s]
            later = counts[row, s + 1 :]
            for t in range(len(line)):
                line[t] += sign * n_log_n[np.uint32(later[t] - before)]
    return entropy


@compiled
def _best_information(entropy: Floats, n_rows: int, most_columns: int) -> float:
    """Return the most information, times the points, as a share of a grid's greatest."""
    last = len(entropy) - 1
    # The least entropy of the points before each cut, with the columns allowed so far.
    least = entropy[0].copy()
    best = 0.0
    for n_columns in range(2, min(most_columns, last) + 1):
        # From right to left, so that `least[s]` still has one column fewer.
        for s in range(last - 1, n_columns - 2, -1):
            up_to_cut = least[s]
            line = entropy[s, s + 1 :]
            later = least[s + 1 :]
            for t in range(len(line)):
                with_cut = up_to_cut + line[t]
                later[t] = with_cut if with_cut < later[t] else later[t]
        best = max(best, (entropy[0, last] - least[last]) / np.log(min(n_columns, n_rows)))
    return best


@compiled
def _one_way(across: Axis, up: Axis, cells: int, clumps: int, n_log_n: Floats) -> float:
    """Return the best over grids whose rows divide `up` evenly."""
    order, ties, _ = across
    rows = np.empty(len(order), dtype=np.int16)
    best = 0.0
    for grid, row_of_point in enumerate(up[2]):
        n_rows = row_of_point[up[0][-1]] + 1
        if n_rows > 1:
            for rank in range(len(order)):
                rows[rank] = row_of_point[np.uint64(order[rank])]
            most_columns = cells // (grid + 2)
            ends = _clumps(rows, ties, clumps * most_columns)
            entropy = _column_entropies(rows, n_rows, ends, n_log_n)
            best = max(best, _best_information(entropy, n_rows, most_columns))
    return best / len(order)


@compiled
def mic(references: Floats, candidates: Floats, cells: int, clumps: int) -> Floats:
    """Return (reference, candidate), over grids of up to `cells`, with `clumps` cuts a column."""
    counts = np.arange(references.shape[1] + 1)
    n_log_n = counts * np.log(np.maximum(counts, 1))
    axes = [_axis(reference, cells) for reference in references]
    found = np.empty((len(references), len(candidates)))
    for c, candidate in enumerate(candidates):
        own = _axis(candidate, cells)
        for r, other in enumerate(axes):
            found[r, c] = max(
                _one_way(own, other, cells, clumps, n_log_n),
                _one_way(other, own, cells, clumps, n_log_n),
            )
    return found
