"""The minimum spanning tree of a distance matrix that is never held.

An edge that is left out of the tree of its own block is in no minimum tree of the whole. So each block is
reduced to its tree in a task of its own, and the trees are merged. Edges are ranked by length, then by
their ends, so the tree is the same for any blocks, ties included. A length of 0 is an edge like any other.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from planarch_dask.blocks import Call, lazy_reduction
from planarch_dask.compiled import jit

MERGED_AT_ONCE = 32
NO_EDGE = np.iinfo(np.int64).max


class Edges(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    length: np.ndarray


def lazy_tree(name: str, blocks: list[slice], call_for: Callable[[int, int], Call]) -> Delayed:
    """`call_for(i, j)` gives the call that returns that upper block of the matrix."""
    upper = combinations_with_replacement(range(len(blocks)), 2)
    parts = [(_block_tree, blocks[i].start, blocks[j].start, *call_for(i, j)) for i, j in upper]
    return lazy_reduction(name, parts, _merged, MERGED_AT_ONCE)


def _merged(*trees: Edges) -> Edges:
    low, high, length = map(np.concatenate, zip(*trees, strict=True))
    size = high.max() + 1
    ranking = np.lexsort((low * size + high, length))
    # SciPy takes a weight of 0 for no edge, and breaks ties as it likes. Ranks from 1 have neither fault.
    ranks = csr_array((np.arange(1.0, len(ranking) + 1), (low[ranking], high[ranking])), (size, size))
    kept = ranking[minimum_spanning_tree(ranks).data.astype(np.int64) - 1]
    return Edges(low[kept], high[kept], length[kept])


def _block_tree(first_row: int, first_column: int, make: Callable[..., np.ndarray], *arguments: Any) -> Edges:
    """Borůvka's method: join every group of systems along its shortest edge to another, until one is left."""
    block = np.require(make(*arguments), np.float64, ["C", "W"])
    n_rows, n_columns = block.shape
    shift = 0 if first_row == first_column else n_rows  # on the diagonal, rows and columns are the same nodes
    group = np.arange(shift + n_columns)
    # For each group, the length, row and column of its shortest edge. For each column, the length and row.
    shortest, nearest = np.empty((len(group), 3), np.int64), np.empty((2, n_columns), np.int64)
    ends, found = np.empty((2, len(group) - 1), np.int64), 0
    while found < len(group) - 1:
        shortest.fill(NO_EDGE)
        nearest.fill(NO_EDGE)
        # Floats that are not negative rank as their bits do, and minima of integers vectorise.
        _find_shortest(block.view(np.int64), shift, group, shortest, nearest[0], nearest[1])
        found = _join(shift, group, shortest, ends, found)
    return Edges(ends[0] + first_row, ends[1] + first_column, block[ends[0], ends[1]])


@jit
def _find_shortest(
    bits: np.ndarray,
    shift: int,
    group: np.ndarray,
    shortest: np.ndarray,
    column_length: np.ndarray,
    column_row: np.ndarray,
) -> None:
    index = np.uint64
    for row in range(len(bits)):
        own, least = group[row], NO_EDGE
        first = index(0 if shift else row + 1)
        for column in range(first, index(bits.shape[1])):
            # The mask also clears the sign of −0.
            length = (bits[row, column] | -np.int64(group[index(shift) + column] == own)) & NO_EDGE
            least = min(least, length)
            nearer = -np.int64(length < column_length[column])
            column_row[column] ^= (column_row[column] ^ row) & nearer
            column_length[column] = min(column_length[column], length)
        if least < shortest[own, 0]:
            at = 0 if shift else row + 1
            while bits[row, at] & NO_EDGE != least or group[shift + at] == own:
                at += 1
            shortest[own, 0], shortest[own, 1], shortest[own, 2] = least, row, at
    for at in range(len(column_length)):
        own, edge = group[shift + at], (column_length[at], column_row[at], at)
        if edge[0] < NO_EDGE and edge < (shortest[own, 0], shortest[own, 1], shortest[own, 2]):
            shortest[own, 0], shortest[own, 1], shortest[own, 2] = edge


@jit
def _join(shift: int, group: np.ndarray, shortest: np.ndarray, ends: np.ndarray, found: int) -> int:
    """Add the groups' shortest edges to `ends`, and name each node's group after its lowest node."""
    for node in range(len(group)):
        if shortest[node, 0] < NO_EDGE:
            row, column = shortest[node, 1], shortest[node, 2]
            a, b = row, shift + column
            while group[a] != a or group[b] != b:
                group[a], group[b] = group[group[a]], group[group[b]]
                a, b = group[a], group[b]
            if a != b:
                group[max(a, b)] = min(a, b)
                ends[0, found], ends[1, found] = row, column
                found += 1
    for node in range(len(group)):
        group[node] = group[group[node]]
    return found
