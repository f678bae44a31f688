"""Distance correlation (Székely, Rizzo & Bakirov 2007) of architectures with properties of their systems."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed

from planarch_dask.blocks import Calls, Field, block_sizes, block_slices, lazy_dataset, lazy_value
from planarch_dask.catalogue.catalogue import Catalogue
from planarch_dask.compiled import jit
from planarch_dask.errors import InputError, notify, some_of, whole_number
from planarch_dask.fingerprint import digest, layer_name
from planarch_dask.similarity.distances import check_size, in_memory, lazy_points, square_matrix, usable
from planarch_dask.similarity.measures import FIELDS as MEASURES
from planarch_dask.similarity.measures import quiet_measures, system_property
from planarch_dask.similarity.metric import Metric
from planarch_dask.similarity.wed import symmetric_block

FIELDS = {
    "dcor": Field(("property",), np.float64, "distance correlation (not its square)"),
    "p_value": Field(("property",), np.float64, "share of shuffles with a distance correlation as large"),
    "n_systems": Field(("property",), np.int64, "systems that have the property"),
    "null": Field(("property", "permutation"), np.float64, "distance correlation of each shuffle"),
}
FEWEST_TESTED = 3
BATCH = 128  # shuffles that share a random stream, and a pass over the matrix
TERMS_PER_TASK = 2e9  # about 0.2 s
TIE = 1e-10  # in dCor²: shuffles that equal the observed value must count, however their sums were rounded
MOST_PERMUTATIONS = 10_000_000
TAKE_A_SAMPLE = "Test a random sample of the systems, as explore does."


class Centred(NamedTuple):
    """A double-centred matrix's lower triangle and half its diagonal, padded to a multiple of 4 rows."""

    lower: np.ndarray
    norm: float


def dcor(
    distances: Any, values: Any, permutations: int = 10_000, seed: int = 0, *, metric: Metric | None = None
) -> xr.Dataset:
    """How much architecture depends on a property: `dcor` (not its square), from 0 to 1, and its `p_value`.

    distances: a square array or DataArray, or a Catalogue.
    values: a number for each system; or several such properties, as a Dataset, DataFrame or dict, which
        gives a result along `property`. With a Catalogue, also names of measures and stellar columns, where
        `log_` before a name takes its log10. Values labelled with systems' names are matched by name.

    Systems whose value is NaN are left out of that property's test. It is computed now.

    >>> x = np.arange(5.0)
    >>> round(float(dcor(abs(x[:, None] - x), [4, 1, 0, 1, 4]).dcor), 6)
    0.515923
    """
    several = isinstance(values, Mapping | pd.DataFrame)
    if isinstance(distances, Catalogue):
        catalogue, metric = usable(distances, metric)
        matrix, size, notices = lazy_matrix(catalogue, metric), catalogue.n_systems, list(catalogue.notices)
        names: np.ndarray | None = catalogue.systems
        if isinstance(values, str | list | tuple) and all(isinstance(name, str) for name in values):
            several = not isinstance(values, str)
            values = _by_name(catalogue, values if several else [values], notices)
    else:
        given = square_matrix(distances, metric)
        matrix = lazy_value(f"matrix-{uuid4().hex}", np.asarray, in_memory(given, TAKE_A_SAMPLE))
        size, names, notices = len(given.values), given.names, given.notices
    if not isinstance(values, Mapping | pd.DataFrame):
        values = {getattr(values, "name", None) or "values": values}
    properties = {str(key): _aligned(str(key), values[key], names, size) for key in values}
    result = lazy_dcor(matrix, properties, permutations, seed)
    result.attrs["notices"] = [*notices, *result.attrs["notices"]]
    notify(result.attrs["notices"])
    return result.compute() if several else result.compute().isel(property=0)


def lazy_matrix(catalogue: Catalogue, metric: Metric) -> Delayed:
    check_size(catalogue.n_systems, TAKE_A_SAMPLE)
    name = layer_name("whole-matrix", catalogue.checksum, metric)
    return lazy_value(name, symmetric_block, lazy_points(catalogue, metric))


def _by_name(catalogue: Catalogue, names: Any, notices: list[str]) -> dict[str, np.ndarray]:
    measured = quiet_measures(catalogue, None, None)
    if any(name.removeprefix("log_") in MEASURES for name in names):
        notices[:] = measured.attrs["notices"]
    return {name: system_property(catalogue, measured, name) for name in names}


def _aligned(name: str, values: Any, systems: np.ndarray | None, size: int) -> np.ndarray:
    """One property in the matrix's order."""
    if isinstance(values, xr.DataArray) and values.ndim == 1 and values.dims[0] in values.coords:
        values = values.to_series()
    if isinstance(values, pd.Series) and systems is not None:
        values = _matched(name, values, pd.Index(systems).astype(str))
    try:
        numbers = np.ma.filled(np.ma.asarray(values).astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} is not numbers. Give numbers, or names together with a Catalogue."
        ) from error
    if numbers.shape != (size,):
        raise InputError(
            f"{name} has shape {numbers.shape}. Give one number for each of the {size:,} systems, "
            "or several properties in a dict."
        )
    return numbers


def _matched(name: str, values: pd.Series, systems: pd.Index) -> pd.Series:
    """By name, unless the labels are only row numbers. Names may be numbers too, as Kepler's are."""
    labels = values.index.astype(str)
    matches = systems.isin(labels).any()
    numbered = values.index.name is None and pd.api.types.is_integer_dtype(values.index)
    if numbered and (not matches or values.index.equals(pd.RangeIndex(len(values)))):
        return values
    if not matches:
        raise InputError(f"{name} names none of the systems, such as {systems[0]}. Use their names.")
    if labels.has_duplicates:
        repeated = some_of(labels[labels.duplicated()].unique())
        raise InputError(f"{name} has several values for {repeated}. Give one for each system.")
    return values.set_axis(labels).reindex(systems)


def lazy_dcor(
    matrix: Delayed, properties: Mapping[str, np.ndarray], permutations: int, seed: int
) -> xr.Dataset:
    permutations = whole_number("permutations", permutations, most=MOST_PERMUTATIONS)
    seed = whole_number("seed", seed)
    if not properties:
        raise InputError("There is no property to test. Give at least one.")
    name = layer_name("dcor", matrix.key, list(properties.values()), permutations, seed)
    calls: Calls = {}
    partial = []
    for position, (key, values) in enumerate(properties.items()):
        known = _known(key, values)
        if not known.all():
            partial.append(f"{key} ({known.sum():,})")
        centred = lazy_value(f"{name}-centred-{digest(known)}", _centred, matrix, known)
        scaled = _scaled(values[known])
        shuffles = [
            lazy_value(f"{name}-{position}-{part.start}", _shuffled, centred, scaled, seed, part)
            for part in _shares(permutations, len(scaled))
        ]
        calls[position,] = (_test, centred, scaled, *shuffles)
    result = lazy_dataset(name, calls, {"property": (1,) * len(calls)}, FIELDS, {"permutation": permutations})
    notice = f"dCor uses only those of the {len(known):,} systems that have a value: {', '.join(partial)}."
    result.attrs = {"kind": "dcor", "seed": seed, "notices": [notice] if partial else []}
    return result.assign_coords(
        property=np.array(list(properties), object), permutation=np.arange(permutations)
    )


def _known(name: str, values: np.ndarray) -> np.ndarray:
    if np.isinf(values).any():
        raise InputError(f"{name} is infinite at index {np.isinf(values).argmax()}. Use NaN to leave it out.")
    known = ~np.isnan(values)
    if known.sum() < FEWEST_TESTED:
        raise InputError(f"Only {known.sum()} systems have a value of {name}; a test needs {FEWEST_TESTED}.")
    return known


def _shares(permutations: int, n_systems: int) -> list[slice]:
    """The shuffles of each task, in whole batches. A short test is still split, to use a few cores."""
    wanted = max(min(TERMS_PER_TASK / (n_systems**2 / 2), permutations / 4), permutations / 1000, 1)
    return block_slices(block_sizes(permutations, BATCH * int(np.ceil(wanted / BATCH))))


def _centred(matrix: np.ndarray, known: np.ndarray) -> Centred:
    size = int(known.sum())
    lower = np.zeros((size + -size % 4,) * 2)
    centred = lower[:size, :size]
    for row, system in enumerate(np.flatnonzero(known)):
        centred[row] = matrix[system][known]
    centred /= centred.max() or 1  # so that no square overflows
    means = centred.mean(axis=1)
    centred -= means
    centred -= (means - means.mean())[:, None]
    norm = np.sqrt(np.einsum("ij,ij->", lower, lower))
    for row in range(size):
        centred[row, row] /= 2
        centred[row, row + 1 :] = 0
    return Centred(lower, float(norm))


def _scaled(values: np.ndarray) -> np.ndarray:
    """Shifted and scaled so that the double-centred matrix of |y − y'| has norm 1; all 0 if they are equal.

    The shift comes first: without it, values far from zero lose their differences to rounding.
    """
    size = len(values)
    y = values / 2 - np.sort(values)[size // 2] / 2
    if not y.any():
        return y
    y /= np.abs(y).max()
    rising = np.sort(y)
    row_sums = rising * (2 * np.arange(1, size + 1) - size) + rising.sum() - 2 * np.cumsum(rising)
    square = 2 * size**2 * y.var() - 2 * (row_sums**2).sum() / size + (row_sums.sum() / size) ** 2
    return y / np.sqrt(square)


def _squares(centred: Centred, arrangements: np.ndarray) -> np.ndarray:
    """dCor² for each row of scaled values.

    The rows of A sum to zero, so Σ A B = Σ A |y − y'| = 2 Σ A max(y, y'), and B is never made.
    """
    shape = len(centred.lower) + 1, len(arrangements)
    # Vector loads that straddle cache lines cost a third more, so the rows start on one.
    spare = np.zeros(shape[0] * shape[1] + 8)
    rows = spare[-spare.ctypes.data % 64 // 8 :][: len(spare) - 8].reshape(shape)
    y, sums = rows[:-1], rows[-1]
    y[: arrangements.shape[1]] = arrangements.T
    _add_products(centred.lower, y, sums)
    return np.clip(4 * sums / (centred.norm or 1), 0, 1)


def _shuffled(centred: Centred, values: np.ndarray, seed: int, shuffles: slice) -> np.ndarray:
    squares = np.empty(shuffles.stop - shuffles.start)
    for start in range(0, len(squares), BATCH):
        # Always a whole batch, so that a longer test begins with the very values of a shorter one.
        batch = np.tile(values, (BATCH, 1))
        np.random.default_rng([seed, shuffles.start + start]).permuted(batch, axis=1, out=batch)
        squares[start : start + BATCH] = _squares(centred, batch)[: len(squares) - start]
    return squares


def _test(centred: Centred, values: np.ndarray, *shuffles: np.ndarray) -> dict[str, Any]:
    observed, null = _squares(centred, values[None]), np.concatenate(shuffles)
    as_large = np.count_nonzero(null >= observed - TIE)
    return {
        "dcor": np.sqrt(observed),
        "p_value": [(1 + as_large) / (1 + len(null)) if len(null) else np.nan],
        "n_systems": [len(values)],
        "null": np.sqrt(null)[None],
    }


@jit(fastmath={"contract", "nnan", "nsz"})
def _add_products(lower: np.ndarray, y: np.ndarray, sums: np.ndarray) -> None:
    """Σ A_ij max(y_i, y_j) for every column of `y`. The vector loop runs across them, four rows at a time."""
    for quarter in range(len(lower) // 4):
        i = 4 * quarter
        for j in range(i + 4):
            a, b, c, d = lower[i, j], lower[i + 1, j], lower[i + 2, j], lower[i + 3, j]
            for shuffle in range(len(sums)):
                other = y[j, shuffle]
                first = a * max(y[i, shuffle], other) + b * max(y[i + 1, shuffle], other)
                sums[shuffle] += first + c * max(y[i + 2, shuffle], other) + d * max(y[i + 3, shuffle], other)
