"""The best one-to-one matching of a large, sparse graph."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from skycount_core.geometry import Floats
from skycount_ground.geometry.plane import Indices

STEPS_PER_UNIT = 64  # gains are rounded, since the solver may circle for long between near ties
ROWS_PER_BATCH = 1000
RIVAL_RINGS = 2


def best_matching(rows: Indices, columns: Indices, gains: Floats) -> Indices:
    """The edges, no two in one row or column, whose gains have the greatest sum. No edge is listed twice.

    It is exact unless a chain of rivals reaches far across the edge of a batch.
    """
    gains = np.round(gains * STEPS_PER_UNIT)
    edges, chosen = np.flatnonzero(gains > 0).astype(np.int32), []
    size = int(max(rows.max(initial=0), columns.max(initial=0))) + 1
    # An edge worth more than the best others of its row and its column together is in every best matching.
    for _ in range(3):
        row, column, gain = rows[edges], columns[edges], gains[edges]
        sure = gain > _best_other(row, gain, size) + _best_other(column, gain, size)
        chosen.append(edges[sure])
        row_taken, column_taken = np.zeros((2, size), bool)
        row_taken[row[sure]] = column_taken[column[sure]] = True
        edges = edges[~(row_taken[row] | column_taken[column])]
    chosen += [edges[part] for part in _piecewise(rows[edges], columns[edges], gains[edges], size)]
    return np.sort(np.concatenate(chosen))


def _best_other(groups: Indices, gains: Floats, size: int) -> Floats:
    best, second = np.zeros((2, size), gains.dtype)
    np.maximum.at(best, groups, gains)
    leads = gains == best[groups]
    leads &= np.bincount(groups[leads], minlength=size)[groups] == 1
    np.maximum.at(second, groups[~leads], gains[~leads])
    return np.where(leads, second[groups], best[groups])


def _piecewise(rows: Indices, columns: Indices, gains: Floats, size: int) -> Iterator[Indices]:
    """The solver's time grows faster than its input, so it gets a batch of neighbouring rows at a time.

    It also gets their rivals, and the rivals' rivals, whose own matches are left to their batch.
    """
    by_row = sparse.csr_matrix((np.arange(1, len(rows) + 1, dtype=np.int32), (rows, columns)), (size, size))
    by_column = by_row.T.tocsr()
    order = csgraph.reverse_cuthill_mckee(sparse.bmat([[None, by_row], [by_column, None]], "csr"), True)
    order = order[np.isin(order, rows)]
    row_done, column_taken = np.zeros((2, size), bool)
    for start in range(0, len(order), ROWS_PER_BATCH):
        around = batch = order[start : start + ROWS_PER_BATCH]
        for _ in range(RIVAL_RINGS):
            wanted = np.unique(by_row[around].indices)
            around = np.unique(by_column[wanted[~column_taken[wanted]]].indices)
            around = around[~row_done[around]]
        edges = by_row[around].data - 1
        edges = edges[~column_taken[columns[edges]]]
        row_done[batch] = True
        if len(edges):
            matched = edges[_solve(rows[edges], columns[edges], gains[edges])]
            matched = matched[row_done[rows[matched]]]
            column_taken[columns[matched]] = True
            yield matched


def _solve(rows: Indices, columns: Indices, gains: Floats) -> Indices:
    rows, columns = (np.unique(ends, return_inverse=True)[1] for ends in (rows, columns))
    height, width, top = rows.max() + 1, columns.max() + 1, gains.max() + 1
    # Each row has one more column of its own, which stands for staying unmatched.
    alone = np.arange(height)
    costs = np.append(top - gains, np.full(height, top))
    graph = sparse.csr_matrix((costs, (np.append(rows, alone), np.append(columns, width + alone))))
    partner = csgraph.min_weight_full_bipartite_matching(graph)[1]
    return np.flatnonzero(partner[rows] == columns)
