"""The one WED kernel: any systems against a tile of other systems.

With E(X, Y) = Σ Σ w v ‖x − y‖, WED² = 2 E(X, Y) − E(X, X) − E(Y, Y). The cost is one square root for
each pair of planets, so everything here serves to keep the core's vector square-root unit busy.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from planarch_dask.compiled import helper, jit
from planarch_dask.errors import InputError

TILE = 512  # systems: enough to fill the vector loops, few enough to stay in the nearest caches
# Below this share of its terms' size, WED² has lost too many digits, and is worked out again with care.
NEAR_ZERO: dict[np.dtype, float] = {np.dtype("float64"): 1e-9, np.dtype("float32"): 1e-3}
EPSILON = np.finfo(np.float64).eps


class Points(NamedTuple):
    """Systems as weighted points. System `i` is rows `offsets[i]` to `offsets[i + 1]`. Weights sum to 1."""

    coordinates: np.ndarray  # (planet, axis)
    weights: np.ndarray
    offsets: np.ndarray
    energy: np.ndarray  # E(X, X) of each system

    @property
    def n_systems(self) -> int:
        return len(self.energy)

    def part(self, systems: slice) -> Points:
        """A run of consecutive systems. Nothing is copied."""
        start, stop, _ = systems.indices(self.n_systems)
        return Points(self.coordinates, self.weights, self.offsets[start : stop + 1], self.energy[start:stop])

    def take(self, systems: np.ndarray) -> Points:
        """A copy of the systems at these positions."""
        multiplicity = np.diff(self.offsets)[systems]
        offsets = np.concatenate([[0], np.cumsum(multiplicity)])
        planets = np.repeat(self.offsets[systems] - offsets[:-1], multiplicity) + np.arange(offsets[-1])
        return Points(self.coordinates[planets], self.weights[planets], offsets, self.energy[systems])

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, tuple(self)


def _received(*arrays: np.ndarray) -> Points:
    """Arrays reach a worker read-only, which to Numba is another type, to be compiled for again."""
    return Points(*(np.require(array, requirements=["A", "W", "C"]) for array in arrays))


class Tile(NamedTuple):
    """Systems laid out for the vector unit: by falling multiplicity, then every first planet, every second...

    So the planets form one run with no padding, and each slot's part of it lines up with the first systems.
    """

    places: np.ndarray  # where the sorting put each system
    slot_starts: np.ndarray
    coordinates: np.ndarray  # (axis, planet)
    weights: np.ndarray  # doubled, for the 2 in 2 E(X, Y)
    energy: np.ndarray


def checked_dtype(dtype: DTypeLike) -> np.dtype:
    if dtype not in (*NEAR_ZERO, *(known.name for known in NEAR_ZERO)):
        raise InputError(f"dtype is {dtype}. Choose float64 or float32.")
    return np.dtype(dtype)


def make_points(coordinates: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> Points:
    """From weights on any scale. Each system needs a planet, and a total weight above zero."""
    totals = np.add.reduceat(weights, offsets[:-1], dtype=np.float64)
    shares = weights / np.repeat(totals, np.diff(offsets))
    points = Points(
        np.array(coordinates, np.float64, order="C"), shares, offsets.copy(), np.empty(len(totals))
    )
    _fill_energy(points)
    return points


def join_points(parts: list[Points]) -> Points:
    """The systems of all the parts, in turn."""
    planets = [slice(part.offsets[0], part.offsets[-1]) for part in parts]
    return Points(
        np.concatenate([part.coordinates[rows] for part, rows in zip(parts, planets, strict=True)]),
        np.concatenate([part.weights[rows] for part, rows in zip(parts, planets, strict=True)]),
        np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])),
        np.concatenate([part.energy for part in parts]),
    )


def make_tile(points: Points, dtype: DTypeLike) -> Tile:
    # Array methods throughout: for a small tile, the cost is that of calling NumPy.
    starts = points.offsets[:-1]
    multiplicity = points.offsets[1:] - starts
    order = (-multiplicity).argsort(kind="stable")
    slots = np.arange(multiplicity[order[0]] + 1)
    slot, system = (slots[:-1, None] < multiplicity[order]).nonzero()
    planets = starts[order][system] + slot
    places = np.empty(len(order), np.uint32)
    places[order] = np.arange(len(order))
    return Tile(
        places,
        slot.searchsorted(slots),
        points.coordinates.take(planets, axis=0).T.astype(dtype, order="C"),
        (2 * points.weights[planets]).astype(dtype, copy=False),
        points.energy[order].astype(dtype, copy=False),
    )


def tile_slices(n_systems: int, size: int = TILE) -> list[slice]:
    """Tiles of nearly equal length, so that none is too short to run well."""
    count = -(-n_systems // size)
    return [slice(n_systems * i // count, n_systems * (i + 1) // count) for i in range(count)]


def wed_block(rows: Points, columns: Points, dtype: DTypeLike = np.float64) -> np.ndarray:
    """The WED of every pair, as a (rows, columns) array."""
    block = np.empty((rows.n_systems, columns.n_systems), dtype)
    for systems in tile_slices(columns.n_systems):
        part = columns.part(systems)
        fill_block(rows, part, make_tile(part, dtype), block, systems.start)
    return block


def fill_block(rows: Points, columns: Points, tile: Tile, block: np.ndarray, first_column: int) -> None:
    """Write the WEDs to `tile`, which was made of `columns`, into `block` from `first_column` on."""
    unused = np.empty(0)
    _run(rows, columns, tile, block, first_column, unused, unused)


def add_sums(rows: Points, columns: Points, tile: Tile, row_sums: np.ndarray) -> np.ndarray:
    """Add each row's summed WED to `row_sums`, and return each column's. Both are float64."""
    sorted_sums = np.zeros(columns.n_systems)
    _run(rows, columns, tile, np.empty((0, 0), tile.energy.dtype), 0, row_sums, sorted_sums)
    return sorted_sums[tile.places]


def compile_kernel(n_coordinates: int, dtype: DTypeLike) -> None:
    """Now, and not in the first task that needs it."""
    planet = make_points(np.zeros((1, n_coordinates)), np.ones(1), np.arange(2))
    wed_block(planet, planet, dtype)


def _run(rows: Points, columns: Points, tile: Tile, *outputs: Any) -> None:
    # The length of a tuple is part of its type, so the loop over axes unrolls, whatever their number.
    axes = (0,) * rows.coordinates.shape[1]
    dtype = tile.energy.dtype
    scratch = np.empty(len(axes), dtype), np.zeros_like(tile.weights), np.empty_like(tile.energy)
    _kernel(axes, NEAR_ZERO[dtype], rows, columns, tile, *scratch, *outputs)


@jit(fastmath={"contract", "reassoc", "nsz"})
def _kernel(
    axes: tuple[int, ...],
    near_zero: float,
    rows: Points,
    columns: Points,
    tile: Tile,
    planet: np.ndarray,
    potential: np.ndarray,
    wed: np.ndarray,
    block: np.ndarray,
    first_column: int,
    row_sums: np.ndarray,
    column_sums: np.ndarray,
) -> None:
    """Fills `block` if it has rows, and otherwise adds to the sums."""
    # Unsigned indices spare the check for negative ones, which would stop the loops from vectorising.
    real, index = wed.dtype.type, np.uint64
    places, slot_starts, coordinates, weights, energy = tile
    for row in range(len(rows.energy)):
        # The potential at each planet of the tile: Σ w ‖x − y‖ over this row's planets.
        size = rows.energy[row]
        for own in range(rows.offsets[row], rows.offsets[row + 1]):
            weight = real(rows.weights[own])
            kept = real(own > rows.offsets[row])  # cheaper than a pass that clears the last row's potential
            for axis in range(len(axes)):
                planet[axis] = rows.coordinates[own, axis]
                size = max(size, abs(rows.coordinates[own, axis]))
            for other in range(len(potential)):
                square = real(0)
                for axis in range(len(axes)):
                    step = planet[axis] - coordinates[axis, other]
                    square += step * step
                potential[other] = kept * potential[other] + weight * np.sqrt(square)

        own_energy = real(rows.energy[row])
        for system in range(len(wed)):
            wed[system] = weights[system] * potential[system] - (own_energy + energy[system])
        for slot in range(1, len(slot_starts) - 1):
            start = slot_starts[slot]
            for system in range(slot_starts[slot + 1] - start):
                wed[system] += weights[index(start + system)] * potential[index(start + system)]

        doubtful, any_doubtful = real(np.sqrt(near_zero * size)), False
        for system in range(len(wed)):
            wed[system] = np.sqrt(abs(wed[system]))
            any_doubtful |= wed[system] <= doubtful
        if any_doubtful:
            for system in range(len(wed)):
                if wed[places[system]] <= doubtful:
                    wed[places[system]] = _careful_wed(rows, row, columns, system)

        if len(block):
            for system in range(len(wed)):
                block[row, index(first_column + system)] = wed[places[system]]
        else:
            total = 0.0
            for system in range(len(wed)):
                total += wed[system]
                column_sums[system] += wed[system]
            row_sums[row] += total


@helper
def _careful_wed(a: Points, i: int, b: Points, j: int) -> float:
    """In float64, and exactly 0 where rounding alone could explain it: for equal systems in any order."""
    own = a.energy[i] + b.energy[j]
    square = 2 * _energy(a, i, b, j) - own
    additions = a.offsets[i + 1] - a.offsets[i] + b.offsets[j + 1] - b.offsets[j] + a.coordinates.shape[1]
    return np.sqrt(square) if square > 2 * additions * EPSILON * own else 0.0


@helper
def _energy(a: Points, i: int, b: Points, j: int) -> float:
    total = 0.0
    for own in range(a.offsets[i], a.offsets[i + 1]):
        potential = 0.0
        for other in range(b.offsets[j], b.offsets[j + 1]):
            square = 0.0
            for axis in range(a.coordinates.shape[1]):
                step = a.coordinates[own, axis] - b.coordinates[other, axis]
                square += step * step
            potential += b.weights[other] * np.sqrt(square)
        total += a.weights[own] * potential
    return total


@jit
def _fill_energy(points: Points) -> None:
    for system in range(len(points.energy)):
        points.energy[system] = _energy(points, system, points, system)
