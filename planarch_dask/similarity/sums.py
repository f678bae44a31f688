"""ICED from the row sums of WED matrices that are never held."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed
from numpy.typing import DTypeLike

from planarch_dask.blocks import lazy_reduction
from planarch_dask.similarity.kernel import TILE, Points, Tile, add_sums, make_tile, tile_slices

PAIRS_PER_TASK = 3e7  # of Kepler-like systems: about 0.3 s
OWN_TILE = 256  # a tile on the diagonal is computed in full, so smaller ones waste less
# Witness values that are all below this share of the mean WED are rounding: the catalogues are the same.
ROUNDING = {np.dtype("float64"): 1e-12, np.dtype("float32"): 1e-5}


class Sums(NamedTuple):
    """For each system of a catalogue, its summed WED to its own catalogue and to the other."""

    own: np.ndarray
    cross: np.ndarray

    def witness(self, n_other: int) -> np.ndarray:
        """How much farther each system is from the other catalogue than from its own."""
        return self.cross / n_other - self.own / len(self.own)


def own_sums(points: Points, dtype: DTypeLike = np.float64, share: slice = slice(None)) -> np.ndarray:
    """Each system's summed WED within its catalogue, from the upper triangle. `share` picks some tiles."""
    sums = np.zeros(points.n_systems)
    for systems in tile_slices(points.n_systems, OWN_TILE)[share]:
        add_own_sums(points, systems, make_tile(points.part(systems), dtype), sums)
    return sums


def add_own_sums(points: Points, systems: slice, tile: Tile, sums: np.ndarray) -> None:
    """Add the WEDs of `systems`, of which `tile` was made, to each other and to the systems before them."""
    columns = points.part(systems)
    add_sums(columns, columns, tile, sums[systems])
    if systems.start:
        sums[systems] += add_sums(points.part(slice(systems.start)), columns, tile, sums)


def cross_sums(a: Points, b: Points, dtype: DTypeLike = np.float64, share: slice = slice(None)) -> np.ndarray:
    """Each system's summed WED to the other catalogue: those of `a`, then those of `b`."""
    sums = np.zeros(a.n_systems + b.n_systems)
    sides = [(a, sums[: a.n_systems]), (b, sums[a.n_systems :])]
    # The larger catalogue is tiled: that fills the vector loops, and gives more tiles to share out.
    (rows, row_sums), (tiled, tiled_sums) = sorted(sides, key=lambda side: side[0].n_systems)
    for systems in tile_slices(tiled.n_systems)[share]:
        columns = tiled.part(systems)
        tiled_sums[systems] = add_sums(rows, columns, make_tile(columns, dtype), row_sums)
    return sums


def split_sums(own_a: np.ndarray, own_b: np.ndarray, cross: np.ndarray) -> tuple[Sums, Sums]:
    return Sums(own_a, cross[: len(own_a)]), Sums(own_b, cross[len(own_a) :])


def iced_from_sums(a: Sums, b: Sums, dtype: DTypeLike = np.float64) -> tuple[float, float]:
    """`iced`, and `iced2_unbiased`, which is NaN where a catalogue has one system."""
    n, m = len(a.own), len(b.own)
    across, within_a, within_b = a.cross.sum() / (n * m), a.own.sum() / n**2, b.own.sum() / m**2
    largest_witness = max(np.abs(a.witness(m)).max(), np.abs(b.witness(n)).max())
    same = largest_witness <= ROUNDING[np.dtype(dtype)] * across
    square = 0.0 if same else max(2 * across - within_a - within_b, 0.0)
    unbiased = square - within_a / (n - 1) - within_b / (m - 1) if min(n, m) > 1 else np.nan
    return float(np.sqrt(square)), float(unbiased)


def exact_iced(a: Points, b: Points, dtype: DTypeLike = np.float64) -> tuple[float, float]:
    """`iced` and `iced2_unbiased`, in this thread."""
    sums = split_sums(own_sums(a, dtype), own_sums(b, dtype), cross_sums(a, b, dtype))
    return iced_from_sums(*sums, dtype)


def lazy_own_sums(name: str, points: Delayed, size: int, dtype: DTypeLike) -> Delayed:
    """`own_sums` in as many tasks as about `size` systems deserve."""
    return _shared_out(name, own_sums, (points, dtype), size**2 / 2, size // OWN_TILE)


def lazy_cross_sums(name: str, a: Delayed, b: Delayed, sizes: tuple[int, int], dtype: DTypeLike) -> Delayed:
    return _shared_out(name, cross_sums, (a, b, dtype), sizes[0] * sizes[1], max(sizes) // TILE)


def _shared_out(
    name: str, sums: Callable[..., np.ndarray], arguments: tuple[Any, ...], pairs: float, tiles: int
) -> Delayed:
    """The sum of tasks that each take every n-th tile.

    The split depends on the sizes alone, so every scheduler adds the same numbers in the same order.
    """
    wanted = max(pairs / PAIRS_PER_TASK, min(8, 30 * pairs / PAIRS_PER_TASK))  # mid-sized jobs use cores too
    count = max(1, min(round(wanted), tiles))
    parts = [(sums, *arguments, slice(part, None, count)) for part in range(count)]
    return lazy_reduction(name, parts, _added, 8)


def _added(*parts: np.ndarray) -> np.ndarray:
    return np.sum(parts, axis=0)
