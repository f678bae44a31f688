"""The likelihood on a grid of F_1 … F_kmax: for contours, and to check the exact intervals."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import combinations, product
from typing import NamedTuple

import dask.array as da
import numpy as np
import xarray as xr

from planarch_dask.blocks import (
    Calls,
    Field,
    block_sizes,
    block_slices,
    lazy_array,
    lazy_dataset,
    lazy_reduction,
)
from planarch_dask.errors import InputError, notify, some_of, suggestion, whole_number
from planarch_dask.fingerprint import layer_name
from planarch_dask.multiplicity.fit import (
    FRACTION,
    SUMMARIES,
    checked_sigma,
    estimates,
    interval_coords,
    interval_field,
)
from planarch_dask.multiplicity.grid_kernels import Surface, fill_rows, reduce_rows
from planarch_dask.multiplicity.likelihood import Likelihood

DEFAULT_POINTS = 4_000_000
MAX_AXIS_POINTS = 2_500
MAX_POINTS = {False: 10**11, True: 10**13}  # by profiles_only
BLOCK_POINTS = 2**24
SCAN_POINTS = 2**26  # in one task that reduces the grid
TILE_POINTS = 2**16  # stays in the processor's cache between being filled and being reduced
MAX_SCANS = 4_000
MERGED_AT_ONCE = 4
MARGIN = 0.05
LOG_LIKELIHOOD = "ln L less its maximum"


class Profiles(NamedTuple):
    """What is kept of a part of the grid. Parts merge by their elementwise maximum."""

    first: np.ndarray
    pairs: np.ndarray
    extremes: np.ndarray


def likelihood_grid(
    fit: xr.Dataset,
    planet_class: str | None = None,
    *,
    points: int | None = None,
    box: Sequence[tuple[float, float]] | None = None,
    sigma: float | Sequence[float] = (1, 2, 3),
    profiles_only: bool = False,
) -> xr.Dataset:
    """ln L at `points` values of each of F_1 … F_kmax, with its profiles and intervals. All are lazy.

    `fit` comes from `fit_multiplicity`, or from `survey_multiplicity`, with `planet_class` to choose a class.
    `box` gives (low, high) for each fraction, and is widened wherever it would cut an interval. With
    `profiles_only` the grid itself is left out, so that one of any size needs little memory and no disk.
    """
    fit = _one_class(fit, planet_class)
    k_max, levels = int(fit.k_max), checked_sigma(sigma)
    own = fit.sel(j=slice(k_max), k=slice(k_max))
    likelihood = Likelihood(
        np.array(own.sensitivity.transpose("j", "k"), order="C"), np.array(own.counts, float)
    )
    best = own.fraction.values
    exact = estimates(likelihood, best, levels)
    points = _checked_points(points, k_max, profiles_only)
    limits, notices = _covering_box(box, exact.fraction_interval.values[1:, -1], levels[-1])
    axes = np.ascontiguousarray(np.linspace(limits[:, 0], limits[:, 1], points).T)
    surface = Surface(likelihood.matrix, likelihood.counts, axes, float(likelihood(best)))

    names = [f"F_{k}" for k in range(1, k_max + 1)]
    grid = _lazy_profiles(surface, names, levels)
    if not profiles_only:
        # F_1 is the last dimension, since the kernel's rows run along it.
        grid["delta_log_likelihood"] = (names[::-1], _lazy_grid(surface), {"long_name": LOG_LIKELIHOOD})
    exact = exact.sel(k=slice(1, None)).rename({name: f"exact_{name}" for name in exact.data_vars})
    coords = {
        name: (
            name,
            values,
            {"long_name": FRACTION.replace("k planets", "1 planet" if k == 1 else f"{k} planets")},
        )
        for k, (name, values) in enumerate(zip(names, axes, strict=True), 1)
    }
    grid = grid.assign(exact.data_vars).assign_coords(coords | interval_coords(levels))
    about = {"planet_class": str(fit.planet_class.item())} if "planet_class" in fit.coords else {}
    notify(notices)
    return grid.assign_attrs(about, kind="likelihood-grid", notices=notices)


def _one_class(fit: xr.Dataset, planet_class: str | None) -> xr.Dataset:
    needed = ["sensitivity", "counts", "fraction", "k_max"]
    if not isinstance(fit, xr.Dataset) or not set(needed) <= set(fit):
        raise InputError("likelihood_grid takes the result of fit_multiplicity or of survey_multiplicity.")
    if "planet_class" in fit.dims:
        names = fit.planet_class.values.tolist()
        chosen = names[0] if planet_class is None and len(names) == 1 else planet_class
        if chosen not in names:
            raise InputError(f"planet_class is {planet_class!r}. {suggestion(planet_class or '', names)}")
        fit = fit.isel(planet_class=names.index(chosen))
    if extra := set(fit.fraction.dims) - {"k"}:
        raise InputError(f"The fit is a sweep. Select one value of {some_of(sorted(map(str, extra)))}.")
    return fit[needed].compute()


def _checked_points(points: int | None, k_max: int, profiles_only: bool) -> int:
    if points is None:
        points = int(np.clip(DEFAULT_POINTS ** (1 / k_max), 5, 201))
    points = whole_number("points", points, 2, MAX_AXIS_POINTS)
    if points**k_max > MAX_POINTS[profiles_only]:
        raise InputError(
            f"{points} points on each of {k_max} axes make {float(points) ** k_max:.1e}. The limit is "
            f"{MAX_POINTS[False]:.0e}, or {MAX_POINTS[True]:.0e} with profiles_only. Lower points or k_max."
        )
    return points


def _covering_box(
    box: Sequence[tuple[float, float]] | None, needed: np.ndarray, sigma: float
) -> tuple[np.ndarray, list[str]]:
    """The exact intervals tell beforehand whether a box cuts one, so no grid is ever computed twice."""
    roomy = np.clip(needed + MARGIN * np.diff(needed) * [-1, 1], 0, 1)
    if box is None:
        return roomy, []
    if len(box) != len(needed) or not all(
        np.shape(pair) == (2,) and 0 <= pair[0] < pair[1] <= 1 for pair in box
    ):
        raise InputError(
            f"box is {box}. Give (low, high), within 0 to 1, for each of F_1 to F_{len(needed)}."
        )
    cut = (np.array(box) - needed) * [1, -1] > 0
    limits = np.where(cut, roomy, box)
    widened = [f"F_{k + 1} to {limits[k, 0]:.3g}–{limits[k, 1]:.3g}" for k in np.flatnonzero(cut.any(1))]
    notice = f"The box cut the {sigma:g}σ intervals, and was widened: {', '.join(widened)}."
    return limits, [notice] if widened else []


def _lazy_grid(surface: Surface) -> da.Array:
    """Blocks are whole along the fastest axes, so that each is one run of rows."""
    k_max, points = surface.axes.shape
    steps = [min(max(BLOCK_POINTS // points**axis, 1), points) for axis in reversed(range(k_max))]
    chunks = [block_sizes(points, step) for step in steps]
    calls: Calls = {}
    for index in product(*(range(len(sizes)) for sizes in chunks)):
        corner = np.ravel_multi_index(tuple(np.multiply(index, steps)), (points,) * k_max)
        shape = tuple(sizes[at] for sizes, at in zip(chunks, index, strict=True))
        calls[index] = (_block, surface, int(corner) // points, shape)
    return lazy_array(layer_name("likelihood-grid", surface, steps), calls, chunks, np.float32)


def _block(surface: Surface, start: int, shape: tuple[int, ...]) -> np.ndarray:
    block = np.empty(shape, np.float32)
    rows = block.reshape(-1, shape[-1])
    fill_rows(surface, start, rows, np.empty((len(rows), len(shape)), np.int16))
    return block


def _lazy_profiles(surface: Surface, names: list[str], sigma: np.ndarray) -> xr.Dataset:
    """These tasks evaluate the grid afresh, in the cache, which is quicker than reading it back."""
    k_max, points = surface.axes.shape
    name, n_rows = layer_name("likelihood-profiles", surface, sigma), points ** (k_max - 1)
    scans = min(math.ceil(n_rows * points / SCAN_POINTS), MAX_SCANS)
    shares = block_slices(block_sizes(n_rows, math.ceil(n_rows / scans)))
    parts = [(_scan, surface, rows, sigma) for rows in shares]
    whole = lazy_reduction(f"{name}-scan", parts, _merged, MERGED_AT_ONCE)
    fields = {"fraction_interval": interval_field(FRACTION, "k")}
    fields |= {f"{key}_interval": interval_field(long_name) for key, long_name in SUMMARIES.items()}
    for dims in [*combinations(names, 1), *combinations(names, 2)]:
        fields[_profile_name(*dims)] = Field(
            dims, np.float32, f"{LOG_LIKELIHOOD}, at best over other fractions"
        )
    sizes = {"k": k_max, "sigma": len(sigma), "bound": 2, **dict.fromkeys(names, int(points))}
    return lazy_dataset(name, {(): (_unpacked, whole, surface.axes, names, sigma)}, {}, fields, sizes)


def _profile_name(*dims: str) -> str:
    return "_".join(("profile", *dims))


def _floors(sigma: np.ndarray) -> np.ndarray:
    return (-(sigma**2) / 2).astype(np.float32)


def _scan(surface: Surface, rows: slice, sigma: np.ndarray) -> Profiles:
    k_max, points = surface.axes.shape
    pairs = np.full((math.comb(k_max, 2), points, points), -np.inf, np.float32)
    extremes = np.full((len(SUMMARIES), len(sigma), 2), -np.inf)
    height, floors = TILE_POINTS // points, _floors(sigma)
    buffer, places = np.empty((height, points), np.float32), np.empty((height, k_max), np.int16)
    ends = np.zeros((2, len(sigma)), np.int64)
    for start in range(rows.start, rows.stop, height):
        tile = buffer[: rows.stop - start]
        fill_rows(surface, start, tile, places)
        reduce_rows(surface.axes, tile, places, tile.argmax(1), floors, *ends, pairs, extremes)
    return Profiles(pairs[0].max(0) if k_max > 1 else tile[0].copy(), pairs, extremes)


def _merged(*parts: Profiles) -> Profiles:
    return Profiles(*(reduce(np.maximum, arrays) for arrays in zip(*parts, strict=True)))


def _unpacked(
    whole: Profiles, axes: np.ndarray, names: list[str], sigma: np.ndarray
) -> Mapping[str, np.ndarray]:
    """The variables. An interval in which no grid point lies is NaN."""
    values = {_profile_name(names[0]): whole.first}
    for a, b in combinations(range(len(names)), 2):
        pair = whole.pairs[math.comb(b, 2) + a]
        values[_profile_name(names[a], names[b])] = pair.T
        values[_profile_name(names[b])] = pair.max(1)
    singles = np.array([values[_profile_name(name)] for name in names])
    inside = np.where(singles[:, None] >= _floors(sigma)[:, None], axes[:, None], np.nan)
    values["fraction_interval"] = np.stack([np.fmin.reduce(inside, -1), np.fmax.reduce(inside, -1)], -1)
    ranges = np.where(np.isfinite(whole.extremes), whole.extremes * [-1, 1], np.nan)
    return values | {f"{key}_interval": limits for key, limits in zip(SUMMARIES, ranges, strict=True)}
