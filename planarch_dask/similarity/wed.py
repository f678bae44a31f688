"""The weighted energy distance (WED) between two systems, and between all the systems of two catalogues."""

import numpy as np
import xarray as xr
from dask.delayed import Delayed
from dask.task_spec import TaskRef
from numpy.typing import ArrayLike, DTypeLike

from planarch_dask.blocks import Calls, block_sizes, lazy_array, lazy_value
from planarch_dask.catalogue.catalogue import Catalogue, require_catalogue
from planarch_dask.errors import InputError, notify, whole_number
from planarch_dask.fingerprint import layer_name
from planarch_dask.similarity.kernel import (
    Points,
    checked_dtype,
    fill_block,
    make_points,
    make_tile,
    tile_slices,
    wed_block,
)
from planarch_dask.similarity.metric import LARGEST_COORDINATE, Metric

SMALLEST_BLOCK, USUAL_BLOCK, LARGEST_BLOCK = 512, 2048, 8192  # systems a side
MOST_BLOCKS = 250_000  # a graph beyond this takes minutes and gigabytes to plan


def wed(x: ArrayLike, y: ArrayLike, *, dtype: DTypeLike = np.float64) -> float:
    """The WED (not its square) between two systems. Each row is a planet: its coordinates, then its weight.

    >>> round(wed([(1, 2, 3), (1.1, 2.1, 3.1)], [(1, 2, 3), (1.2, 2.2, 3.2)]), 4)
    0.2745
    """
    first, second = _system(x, "x"), _system(y, "y")
    widths = first.coordinates.shape[1], second.coordinates.shape[1]
    if widths[0] != widths[1]:
        raise InputError(f"x has {widths[0]} coordinates and y has {widths[1]}. Give both the same columns.")
    return float(wed_block(first, second, checked_dtype(dtype))[0, 0])


def _system(rows: ArrayLike, name: str) -> Points:
    layout = "Give a row of numbers for each planet: its coordinates, then its weight."
    try:
        table = np.asarray(rows, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a table of numbers. {layout}") from error
    if table.ndim != 2 or table.shape[0] < 1 or table.shape[1] < 2:
        raise InputError(f"{name} has shape {table.shape}. {layout}")
    coordinates, weights = table[:, :-1], table[:, -1]
    invalid = ~(
        (np.abs(coordinates) < LARGEST_COORDINATE).all(axis=1) & np.isfinite(weights) & (weights >= 0)
    )
    if invalid.any():
        raise InputError(
            f"Row {invalid.argmax()} of {name} is {table[invalid.argmax()].tolist()}. "
            f"Give coordinates within ±{LARGEST_COORDINATE:g}, and a finite weight that is not negative."
        )
    if not weights.any():
        raise InputError(f"The total weight of {name} is zero. Give at least one planet a weight above zero.")
    return make_points(coordinates, weights, np.array([0, len(table)]))


def wed_matrix(
    a: Catalogue,
    b: Catalogue | None = None,
    *,
    metric: Metric | None = None,
    dtype: DTypeLike = np.float64,
    chunks: int | None = None,
) -> xr.DataArray:
    """The WED between every system of `a` and every system of `b`, lazily, along (system_a, system_b).

    Without `b` the matrix is symmetric, and only its upper blocks are computed. `chunks` is the side of
    a block, in systems. Planets that lack a value that `metric` needs are left out, with a notice.
    """
    for given in (a,) if b is None else (a, b):
        require_catalogue(given)
    metric, dtype, symmetric = metric or Metric(), checked_dtype(dtype), b is None or b is a
    rows = metric.usable(a)
    columns = rows if b is None or symmetric else metric.usable(b)
    notices = list(dict.fromkeys([*rows.notices, *columns.notices]))
    notify(notices)

    side = _block_side(rows.n_systems, columns.n_systems, chunks)
    name = layer_name("wed", rows.checksum, None if symmetric else columns.checksum, metric, dtype, side)
    row_points = _lazy_points(rows, metric, side)
    column_points = row_points if symmetric else _lazy_points(columns, metric, side)
    calls: Calls = {}
    for i, row in enumerate(row_points):
        for j, column in enumerate(column_points):
            if not symmetric or i < j:
                calls[i, j] = (wed_block, row, column, dtype)
            elif i == j:
                calls[i, j] = (symmetric_block, row, dtype)
            else:
                calls[i, j] = (_mirrored, TaskRef((name, j, i)))
    grid = block_sizes(rows.n_systems, side), block_sizes(columns.n_systems, side)
    attrs = {
        "long_name": "weighted energy distance",
        "kind": "wed",
        "metric": str(metric),
        "catalogues": [rows.name, columns.name],
        "input_checksums": [rows.checksum, columns.checksum],
        "notices": notices,
    }
    labels = {"system_a": rows.systems, "system_b": columns.systems}
    return xr.DataArray(lazy_array(name, calls, grid, dtype), labels, tuple(labels), "wed", attrs)


def _block_side(n_rows: int, n_columns: int, chosen: int | None) -> int:
    """Small for a small matrix, to occupy every core; large for a huge one, to keep the graph small."""
    side = SMALLEST_BLOCK if chosen is None else whole_number("chunks", chosen, 1)
    while not chosen and side < LARGEST_BLOCK:
        if n_rows * n_columns <= side**2 * (8 if side < USUAL_BLOCK else 10_000):
            break
        side *= 2
    blocks = -(-n_rows // side) * -(-n_columns // side)
    if blocks > MOST_BLOCKS:
        raise InputError(
            f"A {n_rows:,} × {n_columns:,} matrix in blocks of {side:,} has {blocks:,} blocks; the limit is "
            f"{MOST_BLOCKS:,}. Use larger chunks, or `iced` or `neighbours`, which need no matrix."
        )
    return side


def _lazy_points(catalogue: Catalogue, metric: Metric, side: int) -> list[Delayed]:
    name = layer_name("points", catalogue.checksum, metric, side)
    return [lazy_value(f"{name}-{i}", metric.points, block) for i, block in enumerate(catalogue.blocks(side))]


def symmetric_block(points: Points, dtype: DTypeLike = np.float64) -> np.ndarray:
    """The WEDs among one set of systems. The upper triangle is mirrored, so that symmetry is exact."""
    block = np.empty((points.n_systems,) * 2, dtype)
    for tile in tile_slices(points.n_systems, 256):
        columns, above = points.part(tile), slice(tile.start)
        fill_block(points.part(slice(tile.stop)), columns, make_tile(columns, dtype), block, tile.start)
        block[tile, above] = _mirrored(block[above, tile])
        upper = np.triu(block[tile, tile])
        block[tile, tile] = upper + upper.T
    return block


def _mirrored(block: np.ndarray) -> np.ndarray:
    """A transposed copy. In strips that fit the cache it is several times faster than in one piece."""
    mirror = np.empty(block.shape[::-1], block.dtype)
    for start in range(0, len(block), 16):
        mirror[:, start : start + 16] = block[start : start + 16].T
    return mirror
