"""The results of a sweep's cells, and the one Dataset that they make together."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from planarch_dask.errors import InputError, counted, first_notices
from planarch_dask.jobs.axes import label
from planarch_dask.storage.template import PROVENANCE

SMALL = 2**20  # bytes: what is held in memory for each cell
MOST_NOTICES = 20


class Variable(NamedTuple):
    dims: tuple[str, ...]
    values: Any
    attrs: dict[str, Any]


class Cell(NamedTuple):
    """A Dataset without xarray's bookkeeping, which 100,000 cells could not afford. Or why there is none."""

    variables: dict[str, Variable]
    coords: list[str]
    attrs: dict[str, Any]
    failure: str = ""

    @classmethod
    def of(cls, result: xr.Dataset) -> Cell:
        variables = {}
        for name, variable in result.variables.items():
            is_text = variable.dtype.kind in "OUT"
            values = variable.values if is_text or variable.nbytes <= SMALL else variable.data
            held = np.asarray(values, object) if is_text else values
            variables[str(name)] = Variable(tuple(map(str, variable.dims)), held, dict(variable.attrs))
        attrs = {key: value for key, value in result.attrs.items() if not key.startswith(PROVENANCE)}
        return cls(variables, list(map(str, result.coords)), attrs)

    @classmethod
    def failed(cls, reason: str) -> Cell:
        return cls({}, [], {}, reason)

    def to_dataset(self) -> xr.Dataset | None:
        variables = {name: xr.Variable(*variable) for name, variable in self.variables.items()}
        return None if self.failure else xr.Dataset(variables, attrs=self.attrs).set_coords(self.coords)

    def to_text(self) -> str:
        variables = {
            name: [dims, values.dtype.str, values.shape, np.asarray(values).ravel().tolist(), attrs]
            for name, (dims, values, attrs) in self.variables.items()
        }
        return json.dumps([variables, *self[1:]], default=lambda value: value.tolist())

    @classmethod
    def from_text(cls, text: str, shared: dict[str, Variable] | None = None) -> Cell:
        """`shared` lends the dimensions and attributes that every cell repeats, which saves their memory."""
        encoded, *rest = json.loads(text)
        shared = {} if shared is None else shared
        variables = {}
        for name, (dims, dtype, shape, values, attrs) in encoded.items():
            variable = Variable(tuple(dims), np.array(values, dtype).reshape(shape), attrs)
            first = shared.setdefault(name, variable)
            alike = (first.dims, first.attrs) == (variable.dims, attrs)
            variables[name] = first._replace(values=variable.values) if alike else variable
        return cls(variables, *rest)


def assemble(cells: Sequence[Cell], axes: dict[str, list[Any]]) -> xr.Dataset:
    """A dimension for each axis. Labels are joined, and what a cell lacks is NaN or empty text."""
    good = [cell for cell in cells if not cell.failure]
    names = list(dict.fromkeys(name for cell in good for name in cell.variables))
    indexes = _joined_indexes(good)
    dims = _dimension_names(list(axes), {*names, *indexes, "cell_failure"})
    shape = tuple(map(len, axes.values()))
    coords = {
        dim: xr.Variable(dim, _labels(values), {"long_name": key})
        for dim, (key, values) in zip(dims, axes.items(), strict=True)
    }
    variables: dict[str, xr.Variable] = {}
    for name in names:
        holder = next(cell for cell in good if name in cell.variables)
        first = holder.variables[name]
        if name in indexes:
            coords[name] = xr.Variable(name, indexes[name].to_numpy(), first.attrs)
            continue
        parts = [_aligned(cell, name, first.dims, indexes) for cell in cells]
        present = [part for part in parts if part is not None]
        is_label = name in holder.coords
        if is_label and all(_same(part, present[0]) for part in present):
            coords[name] = xr.Variable(first.dims, present[0], first.attrs)
        else:
            stacked = _stacked(parts, present[0]).reshape(shape + present[0].shape)
            home = coords if is_label else variables
            home[name] = xr.Variable((*dims, *first.dims), stacked, first.attrs)

    attrs = {}
    for key in dict.fromkeys(key for cell in good for key in cell.attrs if key != "notices"):
        values = [cell.attrs.get(key) for cell in cells]
        if all(cell.attrs.get(key) == good[0].attrs.get(key) for cell in good):
            attrs[key] = good[0].attrs[key]
        elif key not in variables | coords:
            variables[key] = xr.Variable(dims, _labels(values).reshape(shape))
    failures = np.array([cell.failure for cell in cells], object).reshape(shape)
    variables["cell_failure"] = xr.Variable(
        dims, failures, {"long_name": "why the cell could not be computed"}
    )
    attrs |= {
        "kind": "sweep",
        "swept_kind": attrs.get("kind", ""),
        "sweep_dims": dims,
        "notices": _notices(cells),
    }
    return xr.Dataset(variables, coords, attrs)


def _dimension_names(keys: list[str], taken: set[str]) -> list[str]:
    """A key's last part, unless another key or the result itself has that name."""
    short = [key.rpartition(".")[2] for key in keys]
    return [
        name if short.count(name) == 1 and name not in taken else "swept_" + key.replace(".", "_")
        for key, name in zip(keys, short, strict=True)
    ]


def _labels(values: list[Any]) -> np.ndarray:
    if all(isinstance(value, int | float | None) for value in values):
        return np.array([np.nan if value is None else value for value in values])
    return np.array(["" if value is None else str(label(value)) for value in values], object)


def _same(a: Any, b: Any) -> bool:
    in_memory = isinstance(a, np.ndarray) and isinstance(b, np.ndarray)
    return in_memory and np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f")


def _joined_indexes(cells: list[Cell]) -> dict[str, pd.Index]:
    """Every label of each dimension, in order of appearance or of size. One without labels has positions."""
    sizes: dict[str, int] = {}
    labels: dict[str, list[np.ndarray]] = {}
    for cell in cells:
        for name, (dims, values, _) in cell.variables.items():
            sizes |= {dim: max(size, sizes.get(dim, 0)) for dim, size in zip(dims, values.shape, strict=True)}
            if dims == (name,) and not (name in labels and _same(labels[name][-1], values)):
                labels.setdefault(name, []).append(values)
    indexes = {dim: pd.Index(np.arange(size)) for dim, size in sizes.items()}
    for dim, found in labels.items():
        if len(found) > 1 and not all(pd.Index(values).is_unique for values in found):
            raise InputError(f"The cells cannot be joined: their labels along '{dim}' differ, and repeat.")
        joined = found[0] if len(found) == 1 else pd.unique(np.concatenate(found))
        indexes[dim] = pd.Index(
            np.sort(joined) if len(found) > 1 and joined.dtype != object else joined, joined.dtype
        )
    return indexes


def _aligned(cell: Cell, name: str, dims: tuple[str, ...], indexes: dict[str, pd.Index]) -> Any:
    if name not in cell.variables:
        return None
    if cell.variables[name].dims != dims:
        raise InputError(
            f"The cells cannot be joined: '{name}' has other dimensions in some. Sweep them apart."
        )
    values = cell.variables[name].values
    for axis, dim in enumerate(dims):
        own = cell.variables[dim].values if dim in cell.variables else np.arange(values.shape[axis])
        if not _same(own, indexes[dim].to_numpy()):
            blank = _blank_like(values, (*values.shape[:axis], 1, *values.shape[axis + 1 :]))
            # Where the cell has no such label the place is -1, which is the blank.
            places = pd.Index(own).get_indexer(indexes[dim])
            padded = np.concatenate([values, blank], axis) if (places < 0).any() else values
            values = padded[(slice(None),) * axis + (places,)]
    return values


def _blank_like(values: Any, shape: tuple[int, ...]) -> Any:
    if values.dtype == object:
        return np.full(shape, "", object)
    full = da.full if isinstance(values, da.Array) else np.full
    return full(shape, np.nan, dtype=values.dtype if values.dtype.kind == "f" else np.float64)


def _stacked(parts: list[Any], model: Any) -> Any:
    blank: Any = _blank_like(model, model.shape) if any(part is None for part in parts) else None
    return np.stack([blank if part is None else part for part in parts])


def _notices(cells: Sequence[Cell]) -> list[str]:
    given = (notice for cell in cells for notice in cell.attrs.get("notices", []))
    notices = first_notices(given, MOST_NOTICES, "The cells gave {}.")
    if failures := [cell.failure for cell in cells if cell.failure]:
        notices.insert(
            0,
            f"{len(failures):,} of {counted(len(cells), 'cell')} could not be computed; `cell_failure` "
            f"holds each one's reason. The first: {failures[0]}",
        )
    return notices
