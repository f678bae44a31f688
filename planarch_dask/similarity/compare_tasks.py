"""The tasks of `compare`: the reference's, which all share, and those of small and of large catalogues."""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from planarch_dask.blocks import Calls, block_sizes, block_slices, lazy_dataset, lazy_value, task_graph
from planarch_dask.catalogue.source import Source
from planarch_dask.errors import InputError, notify
from planarch_dask.fingerprint import digest, layer_name
from planarch_dask.similarity.kernel import Points
from planarch_dask.similarity.mismatch import summarised
from planarch_dask.similarity.permutation import Round, count_as_far, permutation_cost, rounds
from planarch_dask.similarity.row import (
    FIELDS,
    SIZES,
    Profile,
    Row,
    Settings,
    Side,
    make_row,
    prepare,
    profile_of,
)
from planarch_dask.similarity.sums import PAIRS_PER_TASK, cross_sums, lazy_cross_sums, lazy_own_sums, own_sums

READING_COST = 5e5  # of one catalogue, in pairs of systems
PAIRS_PER_CHUNK = 1e9  # about 8 s, which is what a kill may lose on each core
LARGEST_CHUNK, MOST_CHUNKS, MOST_TASKS = 1024, 256, 4096


class Reference(NamedTuple):
    """The tasks that every row shares, and what the result says of them."""

    name: str
    systems: np.ndarray
    points: Delayed
    profile: Delayed
    attrs: dict[str, Any]


def lazy_rows(
    sources: Sequence[Source],
    keys: Sequence[str],
    reference: Reference,
    settings: Settings,
    known: Mapping[str, Row],
) -> xr.Dataset:
    """Tasks are short, to occupy every worker. A chunk gathers many, since it costs a file a variable."""
    costs = [_cost(len(reference.systems), source.size, settings.permutations) for source in sources]
    large, batch = max(PAIRS_PER_TASK, sum(costs) / 512), batch_size(costs, MOST_TASKS)
    wanted = min(PAIRS_PER_CHUNK / float(np.mean(costs)), len(costs) / 4, LARGEST_CHUNK)
    sizes = block_sizes(len(sources), math.ceil(max(wanted, len(costs) / MOST_CHUNKS)))
    name = layer_name("compare", keys, sizes, settings.skip_unusable)

    # One layer for all: a cluster spreads those evenly, and keeps lone tasks beside their inputs.
    layer = layer_name("rows", name, batch, large, sorted(known))
    tasks: Calls = {}
    held: list[tuple[dict[str, Row], range]] = []
    for chunk in block_slices(sizes):
        kept, small, first = {}, [], len(tasks)
        for source, key, cost in zip(sources[chunk], keys[chunk], costs[chunk], strict=True):
            if key in known:
                kept[source.name] = known[key]
            elif cost < large:
                small.append(source)
            else:
                tasks[len(tasks),] = (_named, source.name, lazy_row(key, source, reference, settings))
        for start in range(0, len(small), batch):
            some = small[start : start + batch]
            tasks[len(tasks),] = (_rows, some, reference.points, reference.profile, settings)
        held.append((kept, range(first, len(tasks))))
    graph = task_graph(layer, tasks)
    calls: Calls = {}
    for i, (chunk, (kept, numbers)) in enumerate(zip(block_slices(sizes), held, strict=True)):
        parts = [Delayed((layer, number), graph, layer=layer) for number in numbers]
        calls[i,] = (_chunk, [source.name for source in sources[chunk]], settings, kept, *parts)
    return lazy_dataset(name, calls, {"catalogue": sizes}, settings.fields, SIZES)


def lazy_reference(source: Source, settings: Settings) -> Reference:
    catalogue = settings.metric.usable(source.load())
    name = layer_name("reference", source.checksum, catalogue.population, settings.metric, settings.dtype)
    points = lazy_value(f"{name}-points", settings.metric.points, catalogue)
    own = lazy_own_sums(f"{name}-own", points, catalogue.n_systems, settings.dtype)
    side = lazy_value(f"{name}-side", Side, catalogue, points)
    attrs = {
        "reference": catalogue.name,
        "reference_checksum": source.checksum,
        "reference_n_systems": catalogue.n_systems,
        "reference_n_planets": catalogue.n_planets,
        "metric": str(settings.metric),
        "notices": list(catalogue.notices),
    }
    if settings.permutations:
        attrs |= {"permutations": settings.permutations, "seed": settings.seed}
    profile = lazy_value(f"{name}-profile", profile_of, side, own, settings.dtype)
    return Reference(name, catalogue.systems, points, profile, attrs)


def row_key(reference: Reference, source: Source, settings: Settings) -> str:
    shuffles = (settings.permutations, settings.seed) if settings.permutations else None
    return digest(reference.name, source.name, source.checksum, shuffles)


def _cost(n_reference: int, size: int, permutations: int) -> float:
    return size * (n_reference + size / 2) + READING_COST + permutation_cost(permutations, n_reference + size)


def batch_size(costs: Sequence[float], most_tasks: int) -> int:
    """Catalogues in a task: enough to outweigh scheduling it."""
    worthwhile = min(PAIRS_PER_TASK / float(np.mean(costs)), len(costs) / 8)
    return math.ceil(max(worthwhile, len(costs) / most_tasks))


def _rounds(name: str, n_pooled: int, settings: Settings) -> list[Round]:
    return rounds(settings.permutations, n_pooled, (settings.seed, zlib.crc32(name.encode())))


def lazy_row(key: str, source: Source, reference: Reference, settings: Settings) -> Delayed:
    """The row of a catalogue so large that it gets tasks of its own."""
    name, dtype = layer_name("catalogue", key, settings.skip_unusable), settings.dtype
    sizes = len(reference.systems), source.size
    side = lazy_value(f"{name}-side", prepare, source, settings)
    points = lazy_value(f"{name}-points", _points_of, side, reference.points)
    own = lazy_own_sums(f"{name}-own", points, source.size, dtype)
    cross = lazy_cross_sums(f"{name}-cross", reference.points, points, sizes, dtype)
    as_far = [
        lazy_value(f"{name}-shuffles-{i}", count_as_far, reference.points, points, shuffles, dtype)
        for i, shuffles in enumerate(_rounds(source.name, sum(sizes), settings))
    ]
    return lazy_value(name, make_row, reference.profile, side, own, cross, settings, *as_far)


def _points_of(side: Side | InputError, reference: Points) -> Points:
    """An unusable catalogue has no systems, so its sums cost nothing."""
    return side.points if isinstance(side, Side) else reference.part(slice(0))


def _chunk(names: list[str], settings: Settings, *parts: Mapping[str, Row]) -> Row:
    """The columns of the catalogues named, from parts that hold their rows by name."""
    by_name = {name: row for part in parts for name, row in part.items()}
    rows = [by_name[name] for name in names]
    # The result is lazy, so this is the one moment at which a caller in Python can be told.
    notify(summarised(names, [str(row["notices"]) for row in rows]))
    return {key: np.array([row[key] for row in rows], field.dtype) for key, field in settings.fields.items()}


def _named(name: str, row: Row) -> dict[str, Row]:
    return {name: row}


def _rows(sources: list[Source], reference: Points, profile: Profile, settings: Settings) -> dict[str, Row]:
    return {source.name: _row(source, reference, profile, settings) for source in sources}


def _row(source: Source, reference: Points, profile: Profile, settings: Settings) -> Row:
    side = prepare(source, settings)
    points, dtype = _points_of(side, reference), settings.dtype
    shuffles = _rounds(source.name, reference.n_systems + points.n_systems, settings)
    as_far = [count_as_far(reference, points, part, dtype) for part in shuffles]
    row = make_row(
        profile, side, own_sums(points, dtype), cross_sums(reference, points, dtype), settings, *as_far
    )
    return {key: row[key] for key in FIELDS}


def known_rows(earlier: xr.Dataset | None, keys: Sequence[str], fields: list[str]) -> dict[str, Row]:
    """The rows of an earlier result that were computed from the same inputs."""
    if earlier is None or not {"input_checksum", *fields} <= set(earlier.variables):
        return {}
    if earlier["failure"].dims != ("catalogue",):
        return {}
    held = earlier[fields].compute()
    values, wanted = {key: held[key].values for key in fields}, set(keys)
    return {
        checksum: {key: values[key][row] for key in fields}
        for row, checksum in enumerate(held["input_checksum"].values)
        if checksum in wanted and not values["failure"][row]
    }
