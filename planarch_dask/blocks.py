"""Lazy xarray results from one task per block, named after their inputs so that a store can resume them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from numpy.typing import DTypeLike

TEXT = np.dtypes.StringDType()

Call = tuple[Any, ...]
"""A task: `(function, *arguments)`."""
Calls = dict[tuple[int, ...], Call]
"""A task for each block index."""
Keep = Callable[[xr.Dataset], xr.Dataset]
"""Computes a lazy stage that a result depends on. One that also stores it lets a killed run resume there."""


class Field(NamedTuple):
    """One variable of a result."""

    dims: tuple[str, ...]
    dtype: DTypeLike
    long_name: str
    units: str = ""

    @property
    def attrs(self) -> dict[str, str]:
        return {"long_name": self.long_name} | ({"units": self.units} if self.units else {})

    def holding(self, values: Any) -> xr.Variable:
        """The variable, for values that are in memory."""
        return xr.Variable(self.dims, np.asarray(values, self.dtype), self.attrs)


def block_sizes(total: int, size: int) -> tuple[int, ...]:
    """Blocks of `size`, and a shorter last one: the grid that Zarr stores."""
    whole, rest = divmod(total, size)
    return (size,) * whole + ((rest,) if rest or not whole else ())


def block_slices(sizes: Iterable[int]) -> list[slice]:
    ends = np.cumsum([0, *sizes]).tolist()
    return list(map(slice, ends, ends[1:]))


def task_graph(name: str, calls: Calls) -> HighLevelGraph:
    """One layer.

    A `Delayed` argument is computed first, and a `TaskRef` names another block of this layer.
    Every other argument reaches the function as it is.
    """
    needed: dict[Any, Any] = {
        part.key: part for call in calls.values() for part in call if isinstance(part, Delayed)
    }
    layer: dict[Any, Task] = {}
    for index, (function, *arguments) in calls.items():
        references = [TaskRef(part.key) if isinstance(part, Delayed) else part for part in arguments]
        layer[name, *index] = Task((name, *index), function, *references)
    return HighLevelGraph.from_collections(name, layer, dependencies=list(needed.values()))


def lazy_value(name: str, function: Callable[..., Any], *arguments: Any) -> Delayed:
    """One task whose result other tasks share. Unlike `dask.delayed`, it never searches its arguments."""
    return Delayed((name, 0), task_graph(name, {(0,): (function, *arguments)}), layer=name)


def lazy_reduction(name: str, parts: Sequence[Call], merge: Callable[..., Any], at_once: int) -> Delayed:
    """The parts' results, merged in order, in a tree so that few are held at once."""
    calls: Calls = {(0, position): part for position, part in enumerate(parts)}
    level, count = 0, len(parts)
    while count > 1:
        groups = block_slices(block_sizes(count, at_once))
        for position, group in enumerate(groups):
            calls[level + 1, position] = (merge, *(TaskRef((name, level, i)) for i in range(count)[group]))
        level, count = level + 1, len(groups)
    return Delayed((name, level, 0), task_graph(name, calls), layer=name)


def lazy_array(
    name: str,
    calls: Calls,
    chunks: Sequence[Sequence[int]],
    dtype: DTypeLike,
) -> da.Array:
    """An array whose block at each index is what that call returns."""
    meta = np.empty((0,) * len(chunks), dtype)
    return da.Array(task_graph(name, calls), name, tuple(map(tuple, chunks)), meta=meta)


def lazy_dataset(
    name: str,
    calls: Calls,
    chunks: Mapping[str, Sequence[int]],
    fields: Mapping[str, Field],
    sizes: Mapping[str, int] | None = None,
) -> xr.Dataset:
    """A Dataset in which each call returns one block of every field, as a mapping from the field's name.

    `name` comes from `fingerprint.layer_name`, and covers all that the values and the blocks depend on.
    `chunks` gives the block sizes along the dimensions that `calls` is indexed by; every field has those
    dimensions. `sizes` gives the length of any other dimension, which is not split.
    """
    graph = task_graph(name, calls)
    grid = {dim: (size,) for dim, size in (sizes or {}).items()} | dict(chunks)
    variables = {}
    for key, field in fields.items():
        layer_name = f"{name}-{key}"
        layer: dict[Any, Task] = {}
        for index in calls:
            position = dict(zip(chunks, index, strict=True))
            block = (layer_name, *(position.get(dim, 0) for dim in field.dims))
            layer[block] = Task(block, _field_block, TaskRef((name, *index)), key, field.dtype)
        whole = HighLevelGraph(
            {**graph.layers, layer_name: layer}, {**graph.dependencies, layer_name: {name}}
        )
        meta = np.empty((0,) * len(field.dims), field.dtype)
        array = da.Array(whole, layer_name, tuple(tuple(grid[dim]) for dim in field.dims), meta=meta)
        variables[key] = xr.Variable(field.dims, array, field.attrs)
    return xr.Dataset(variables)


def _field_block(blocks: Mapping[str, Any], key: str, dtype: DTypeLike) -> np.ndarray:
    return np.asarray(blocks[key], dtype)


def picks_a_field(task: Any) -> bool:
    """Whether a task only picks one field out of its call's result, and so is not worth scheduling."""
    return isinstance(task, Task) and task.func is _field_block
