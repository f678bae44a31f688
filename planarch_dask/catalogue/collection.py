"""Many catalogues packed end to end into one Dataset, for the writer to store. `stored` reads it back."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from planarch_dask.blocks import TEXT, Calls, Field, block_sizes, block_slices, lazy_array, lazy_value
from planarch_dask.catalogue.catalogue import Catalogue
from planarch_dask.catalogue.columns import column_attrs
from planarch_dask.catalogue.source import Source, parameter_coordinates
from planarch_dask.catalogue.sources import as_sources
from planarch_dask.errors import first_notices, notify
from planarch_dask.fingerprint import digest, layer_name
from planarch_dask.version import __version__

ROWS_PER_CHUNK = 2**17
SYSTEMS_PER_TASK = 100_000
TASK_SYSTEMS_PER_FILE = 1_000  # opening a file costs as much as parsing this many systems
SYSTEMS_HELD = 5_000_000

SYSTEM_FIELDS = {
    "system_name": Field(("system",), TEXT, "system"),
    "multiplicity": Field(("system",), np.int64, "number of planets"),
}
CATALOGUE_FIELDS = {
    "n_systems": Field(("catalogue",), np.int64, "number of systems"),
    "n_planets": Field(("catalogue",), np.int64, "number of planets"),
    "first_system": Field(("catalogue",), np.int64, "position of the first system"),
    "first_planet": Field(("catalogue",), np.int64, "position of the first planet"),
    "about": Field(("catalogue",), object, "format, population, columns, dropped rows and notices, as JSON"),
}
OWN_NAMES = {"catalogue", "system", "planet", *SYSTEM_FIELDS, *CATALOGUE_FIELDS}
MOST_NOTICES = 20

Part = dict[str, np.ndarray]


class Batch(NamedTuple):
    """Consecutive catalogues, joined."""

    system: Part
    planet: Part
    members: list[dict[str, Any]]


def collection(catalogues: Any, *, hold: bool = True, **reading: Any) -> xr.Dataset:
    """Catalogues, files, globs, folders or data sets as one lazy Dataset, for `save`.

    Tasks load them now, to count them. With `hold`, up to five million systems then stay in memory until they
    are written; otherwise they are loaded twice. `reading` holds keywords of `read_catalogue`.
    """
    if isinstance(catalogues, Catalogue):
        return _collection_of_one(catalogues)
    sources = as_sources(catalogues, **reading)
    name = layer_name("collection", [(source.name, source.checksum) for source in sources])
    costs = np.cumsum([0, *(source.size + TASK_SYSTEMS_PER_FILE for source in sources[:-1])])
    runs = groupby(zip(costs // SYSTEMS_PER_TASK, sources, strict=True), key=lambda pair: pair[0])
    batches = [lazy_value(f"{name}-batch-{task}", _load, [source for _, source in run]) for task, run in runs]
    counts = [lazy_value(f"{name}-count-{index}", _members, batch) for index, batch in enumerate(batches)]
    if hold and sum(source.size for source in sources) <= SYSTEMS_HELD:
        batches, counts = dask.persist(batches, counts, optimize_graph=False)
    counted = dask.compute(*counts, optimize_graph=False)
    members = [member for batch in counted for member in batch]

    def lazy(dim: str, key: str, dtype: Any) -> da.Array:
        ends = np.cumsum([0, *(sum(member[f"n_{dim}s"] for member in batch) for batch in counted)])
        return _lazy_column(name, batches, ends, dim, key, dtype)

    kinds = {column: is_text for member in members for column, is_text in member["columns"].items()}
    system = {key: lazy("system", key, field.dtype) for key, field in SYSTEM_FIELDS.items()}
    planet = {key: lazy("planet", key, TEXT if is_text else np.float64) for key, is_text in kinds.items()}
    packed = _dataset(sources, members, system, planet)
    notify(packed.attrs["notices"])
    return packed


def _collection_of_one(catalogue: Catalogue) -> xr.Dataset:
    """Lazy columns stay lazy, so a catalogue too large for one task is never held whole."""
    planet = {}
    for key in catalogue.columns:
        values = catalogue.column(key)
        if not isinstance(values, da.Array):
            values = da.from_array(values, ROWS_PER_CHUNK, name=layer_name("column", values, ROWS_PER_CHUNK))
        planet[key] = values.rechunk(ROWS_PER_CHUNK)
    system = {"system_name": catalogue.systems, "multiplicity": catalogue.multiplicity}
    return _dataset([Source.of(catalogue)], [_described(catalogue)], system, planet)


def _dataset(
    sources: Sequence[Source], members: list[dict[str, Any]], system: dict[str, Any], planet: dict[str, Any]
) -> xr.Dataset:
    index: dict[str, Any] = {"about": list(map(_about, sources, members))}
    for dim in ("system", "planet"):
        counts = index[f"n_{dim}s"] = [member[f"n_{dim}s"] for member in members]
        index[f"first_{dim}"] = np.cumsum([0, *counts[:-1]])
    variables = {key: field.holding(index[key]) for key, field in CATALOGUE_FIELDS.items()}
    for key, values in system.items():
        variables[key] = xr.Variable("system", values, SYSTEM_FIELDS[key].attrs)
    for key, values in planet.items():
        variables[stored_name(key)] = xr.Variable("planet", values, column_attrs(key))
    labels = {"catalogue": np.array([source.name for source in sources], object)}
    parameters = parameter_coordinates(sources, taken=OWN_NAMES | set(variables))
    return xr.Dataset(variables, labels | parameters, {"kind": "collection", "notices": _notices(members)})


def stored_name(column: str) -> str:
    """A column's variable. A user's own column may have any name, but a variable may not."""
    name = column.replace("/", "_per_").replace("\\", "_")
    return (
        f"column_{name}"
        if name in OWN_NAMES or name.startswith((".", "__")) or name.endswith(".json")
        else name
    )


def _load(sources: list[Source]) -> Batch:
    return _joined([source.load() for source in sources])


def _joined(catalogues: list[Catalogue]) -> Batch:
    dtypes = {key: each.column(key).dtype for each in catalogues for key in each.columns}
    planet = {
        key: _concatenated(
            [each[key] if key in each.columns else _blank(each.n_planets, dtype) for each in catalogues]
        )
        for key, dtype in dtypes.items()
    }
    system = {
        "system_name": _concatenated([each.systems.astype(TEXT) for each in catalogues]),
        "multiplicity": _concatenated([each.multiplicity for each in catalogues]),
    }
    return Batch(system, planet, [_described(each) for each in catalogues])


def _concatenated(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _is_text(dtype: Any) -> bool:
    return np.dtype(dtype).kind in "OUT"


def _blank(count: int, dtype: Any) -> np.ndarray:
    return np.full(count, "", TEXT) if _is_text(dtype) else np.full(count, np.nan)


def _described(catalogue: Catalogue) -> dict[str, Any]:
    kept = ("n_systems", "n_planets", "format", "population", "notices")
    return {key: getattr(catalogue, key) for key in kept} | {
        "dropped": dict(catalogue.dropped),
        "columns": {key: _is_text(catalogue.column(key).dtype) for key in catalogue.columns},
    }


def _members(batch: Batch) -> list[dict[str, Any]]:
    return batch.members


def _about(source: Source, member: dict[str, Any]) -> str:
    about = {key: member[key] for key in ("format", "population", "dropped", "notices")}
    about |= {
        "columns": list(member["columns"]),
        "parameters": dict(source.parameters),
        "group": source.group,
    }
    return json.dumps(about | {"checksum": digest(__version__, source.checksum)})


def _notices(members: list[dict[str, Any]]) -> list[str]:
    notices = (notice for member in members for notice in member["notices"])
    return first_notices(notices, MOST_NOTICES, "For {}, see each catalogue's own.")


def _lazy_column(name: str, batches: list[Delayed], ends: np.ndarray, dim: str, key: str, dtype: Any) -> Any:
    """Regular chunks, each cut from the batches that it overlaps."""
    sizes = block_sizes(int(ends[-1]), ROWS_PER_CHUNK)
    calls: Calls = {}
    for index, block in enumerate(block_slices(sizes)):
        first, stop = np.searchsorted(ends, block.start, "right") - 1, np.searchsorted(ends, block.stop)
        edges = ends[first : stop + 1]
        inside = np.clip(edges, block.start, block.stop)
        cuts = list(map(slice, inside[:-1] - edges[:-1], inside[1:] - edges[:-1]))
        calls[(index,)] = (_chunk, dim, key, dtype, cuts, *batches[first:stop])
    return lazy_array(f"{name}-{dim}-{key}", calls, [sizes], dtype)


def _chunk(dim: str, key: str, dtype: Any, cuts: list[slice], *batches: Batch) -> np.ndarray:
    held = [getattr(batch, dim) for batch in batches]
    parts = [
        part[key][cut] if key in part else _blank(cut.stop - cut.start, dtype)
        for part, cut in zip(held, cuts, strict=True)
    ]
    return np.concatenate(
        [_blank(0, dtype).astype(dtype), *(part.astype(dtype, copy=False) for part in parts)]
    )
