"""What both methods of `iced_matrix` keep of each catalogue, and how they lay out the pairs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from dask.task_spec import TaskRef

from planarch_dask.blocks import Call, Calls, Field, lazy_dataset
from planarch_dask.errors import InputError, notify
from planarch_dask.similarity.mismatch import summarised
from planarch_dask.similarity.row import FIELDS, Side

ROWS, PAIRS = ("catalogue_a",), ("catalogue_a", "catalogue_b")
PAIR_FIELDS = {key: FIELDS[key]._replace(dims=PAIRS) for key in ("iced", "iced2_unbiased")}
MEMBER_FIELDS = {
    key: FIELDS[key]._replace(dims=ROWS) for key in ("n_systems", "n_planets", "notices", "failure")
} | {"mean_wed": Field(ROWS, np.float64, "mean WED within the catalogue, the diagonal included")}

Columns = Mapping[str, Any]
"""For each key, a value for every catalogue of a batch."""


def member(side: Side | InputError, mean_wed: float) -> dict[str, Any]:
    if isinstance(side, InputError):
        return {"n_systems": 0, "n_planets": 0, "notices": "", "failure": str(side), "mean_wed": np.nan}
    catalogue = side.catalogue
    counts = {"n_systems": catalogue.n_systems, "n_planets": catalogue.n_planets}
    return counts | {"notices": "\n".join(catalogue.notices), "failure": "", "mean_wed": mean_wed}


def as_columns(names: Sequence[str], members: Sequence[Mapping[str, Any]]) -> Columns:
    notify(summarised(names, [one["notices"] for one in members]))
    return {key: [one[key] for one in members] for key in members[0]}


def floors(batch: Columns) -> np.ndarray:
    """What each catalogue adds to iced² by its finite size. NaN for one system."""
    n = np.asarray(batch["n_systems"])
    return np.asarray(batch["mean_wed"]) / np.where(n > 1, n - 1, np.nan)


def lazy_pairs(
    name: str, batches: Sequence[Any], sizes: Sequence[int], block: Callable[[int, int], Call]
) -> xr.Dataset:
    """The result, from a task for each batch and the call that `block(i, j)` gives for each upper block."""
    calls: Calls = {}
    for i in range(len(sizes)):
        calls[i, i] = (_mirrored, *block(i, i))
        for j in range(i + 1, len(sizes)):
            calls[i, j], calls[j, i] = block(i, j), (_transposed, TaskRef((name, i, j)))
    pairs = lazy_dataset(name, calls, dict.fromkeys(PAIRS, sizes), PAIR_FIELDS)
    calls = {(i,): (dict, batch) for i, batch in enumerate(batches)}
    return pairs.assign(lazy_dataset(f"{name}-members", calls, {ROWS[0]: sizes}, MEMBER_FIELDS))


def _transposed(block: Columns) -> Columns:
    return {key: values.T for key, values in block.items()}


def _mirrored(function: Callable[..., Columns], *arguments: Any) -> Columns:
    """A block on the diagonal, from its upper triangle, so that symmetry is exact."""
    block = function(*arguments)
    return {key: np.triu(values) + np.triu(values, 1).T for key, values in block.items()}
