"""A result, or a selection of it, as the rows of a table."""

from __future__ import annotations

import json
import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from planarch_dask.catalogue.collection import stored_name
from planarch_dask.catalogue.stored import collection_sources
from planarch_dask.errors import InputError, notify, some_of, suggestion, user_path
from planarch_dask.report.summary import shown_or_listed, tables_of, view_of
from planarch_dask.report.table_files import write_table

MOST_ROWS, ROWS_AT_ONCE = 1_000_000_000, 2**22


def export(
    result: xr.Dataset,
    path: str | Path,
    *,
    variables: Sequence[str] = (),
    select: Mapping[str, Any] | None = None,
    table: str | None = None,
    overwrite: bool = False,
) -> int:
    """Write CSV, Parquet or ECSV, as the file's name ends. Returns the number of rows.

    There is a row for each place along the dimensions of `variables`: by default, the result's main ones.
    `select` maps a dimension to a label, a list of labels or a slice. `table` names one of the tables that
    `planarch show` prints instead. A collection gives a row for each planet.
    """
    if table and (variables or select):
        raise InputError(
            "A table is exported whole. Leave out the variables and the selection, or the table."
        )
    is_collection = result.attrs.get("kind") == "collection"
    if is_collection and {"system", "planet"} & set(select or ()):
        raise InputError("A collection is exported in whole catalogues. Select them with catalogue=NAME.")
    result = _selected(result, select or {})
    about = {str(name): variable.attrs for name, variable in result.variables.items()}
    if table:
        frames: Iterable[pd.DataFrame] = [_named_table(result, table)]
    elif is_collection:
        frames = _planets(result, variables)
    else:
        frames = _rows(result, list(variables) or _main_variables(result))
    return write_table(frames, user_path(path), about, overwrite)


def _selected(result: xr.Dataset, select: Mapping[str, Any]) -> xr.Dataset:
    """Labels may be typed as text, whatever their type."""
    for dim, wanted in select.items():
        if dim not in result.dims:
            raise InputError(f"The result has no dimension '{dim}'. {suggestion(dim, map(str, result.dims))}")
        labels = result[dim].values
        typed = str if labels.dtype.kind not in "iuf" else float
        try:
            if isinstance(wanted, slice):
                low, high = (None if end is None else typed(end) for end in (wanted.start, wanted.stop))
                inside = (low is None or labels >= low) & (high is None or labels <= high)
                places = np.flatnonzero(np.broadcast_to(inside, labels.shape))
            else:
                listed = pd.Index([typed(item) for item in np.atleast_1d(wanted)])
                known = pd.Index(labels if typed is float else labels.astype(str))
                places = known.get_indexer_for(listed)
        except ValueError:
            places = np.array([-1])
        if not len(places) or (places < 0).any():
            raise InputError(f"'{dim}' has nothing at {wanted}. Its labels are {some_of(labels, 8)}.")
        result = result.assign_coords({dim: result[dim]}).isel({dim: places})
    return result


def _named_table(result: xr.Dataset, key: str) -> pd.DataFrame:
    tables = {table.key: table.rows for table in shown_or_listed(tables_of, result)}
    if key not in tables:
        raise InputError(f"The result has no table '{key}'. {suggestion(key, tables)}")
    return tables[key]


def _main_variables(result: xr.Dataset) -> list[str]:
    """Those with the dimensions of the view's headline, or else with the commonest dimensions."""
    dims = {str(name): variable.dims for name, variable in result.data_vars.items()}
    view = view_of(result.attrs.get("swept_kind") or result.attrs.get("kind"))
    headline = [dims[name] for name in getattr(view, "HEADLINE", ()) if name in dims]
    main = headline[0] if headline else statistics.mode(dims.values() or [()])
    if others := [name for name in dims if not set(dims[name]) <= set(main)]:
        notify([f"Left out, for their other dimensions: {some_of(others, 30)}. Name them in --variables."])
    return [name for name in dims if name not in others]


def _rows(result: xr.Dataset, names: list[str]) -> Iterator[pd.DataFrame]:
    for name in names:
        if name not in result.variables:
            raise InputError(f"The result has no variable '{name}'. {suggestion(name, map(str, result))}")
    chosen = result[names]
    dims = max((variable.dims for variable in chosen.variables.values()), key=len, default=())
    if set(dims) != set(chosen.dims):
        raise InputError(f"{some_of(names)} lie along different dimensions. Export them separately.")
    if (total := math.prod(chosen.sizes.values())) > MOST_ROWS:
        raise InputError(f"That is {total:,} rows; the limit is {MOST_ROWS:,}. Choose fewer with --select.")
    if not dims:
        yield chosen.expand_dims("row").to_dataframe()
        return
    chosen = chosen.assign_coords({dim: chosen[dim] for dim in dims})  # positions, where there are no labels
    size = chosen.sizes[dims[0]]
    step = max(ROWS_AT_ONCE * size // max(total, 1), 1)
    for start in range(0, max(size, 1), step):
        yield chosen.isel({dims[0]: slice(start, start + step)}).compute().to_dataframe(dims).reset_index()


def _planets(result: xr.Dataset, names: Sequence[str]) -> Iterator[pd.DataFrame]:
    sources = collection_sources(result)
    columns = list(
        dict.fromkeys(key for text in result["about"].values for key in json.loads(text)["columns"])
    )
    if unknown := [name for name in names if name not in columns]:
        raise InputError(f"The collection has no column '{unknown[0]}'. {suggestion(unknown[0], columns)}")
    kinds = {key: "str" if result[stored_name(key)].dtype.kind in "OT" else float for key in names or columns}
    for source in sources:
        planets = source.load().to_frame().reindex(columns=["system", *kinds]).astype(kinds)
        planets.insert(0, "catalogue", source.name)
        yield planets
