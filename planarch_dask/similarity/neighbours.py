"""The systems most like a given one."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from planarch_dask.blocks import TEXT, Calls, Field, block_sizes, block_slices, lazy_dataset, lazy_value
from planarch_dask.catalogue.catalogue import Catalogue
from planarch_dask.compiled import jit
from planarch_dask.errors import InputError, notify, whole_number
from planarch_dask.fingerprint import layer_name
from planarch_dask.similarity.distances import lazy_points, usable
from planarch_dask.similarity.kernel import Points, fill_block, join_points, make_tile, tile_slices
from planarch_dask.similarity.metric import Metric
from planarch_dask.similarity.named import named_systems

ALONG = ("system", "rank")
FIELDS = {
    "neighbour": Field(ALONG, TEXT, "name of the neighbour"),
    "index": Field(ALONG, np.int64, "index of the neighbour among the systems searched"),
    "wed": Field(ALONG, np.float64, "weighted energy distance to the neighbour"),
}
ROWS_PER_TASK = 1024  # enough to outweigh laying out the tiles
MOST_NEIGHBOURS = 200_000_000  # in all: 6.4 GB

Targets = Catalogue | str | Sequence[str] | None


def neighbours(
    catalogue: Catalogue, of: Targets = None, *, k: int = 10, metric: Metric | None = None
) -> xr.Dataset:
    """The `k` systems of `catalogue` nearest to each system of `of`, along (system, rank), nearest first.

    of: names in the catalogue, "Solar System", "inner Solar System", or another Catalogue. By default,
        every system. A system of the catalogue is not its own neighbour. Ties keep the catalogue's order.

    It is computed now, in blocks, on the current scheduler; the matrix is never held.
    """
    result = lazy_neighbours(*usable(catalogue, metric), None if of is catalogue else of, k)
    notify(result.attrs["notices"])
    return result.compute()


def lazy_neighbours(catalogue: Catalogue, metric: Metric, of: Targets, k: int) -> xr.Dataset:
    points, notices = lazy_points(catalogue, metric), list(catalogue.notices)
    if of is None:
        targets, systems, own = points, catalogue.systems, np.arange(catalogue.n_systems)
    elif isinstance(of, Catalogue):
        of = usable(of, metric)[0]
        targets, systems, own = lazy_points(of, metric), of.systems, np.full(of.n_systems, -1)
        notices += of.notices
    else:
        chosen = named_systems(catalogue, of)
        parts = [metric.usable(system) for system, _ in chosen.values()]
        label = layer_name("targets", [part.checksum for part in parts], metric)
        targets = lazy_value(label, _joined, parts, metric)
        systems, own = np.array(list(chosen), object), np.array([index for _, index in chosen.values()])

    k = min(whole_number("k", k, 1), catalogue.n_systems - bool((own >= 0).any()))
    if not k:
        raise InputError(f"{catalogue.place} has one system, so it has no neighbours. Widen the selection.")
    if k * len(systems) > MOST_NEIGHBOURS:
        raise InputError(
            f"{k:,} neighbours of {len(systems):,} systems are more than the limit of {MOST_NEIGHBOURS:,}. "
            "Lower k, or store the matrix with wed_matrix."
        )
    name = layer_name("neighbours", points.key, targets.key, own, k)
    names = lazy_value(f"{name}-names", np.asarray, catalogue.systems, TEXT)
    sizes = block_sizes(len(systems), int(np.clip(len(systems) / 8, 256, ROWS_PER_TASK)))
    calls: Calls = {
        (i,): (_nearest, targets, rows, own[rows], points, names, k)
        for i, rows in enumerate(block_slices(sizes))
    }
    result = lazy_dataset(name, calls, {"system": sizes}, FIELDS, {"rank": k})
    result.attrs = {"kind": "neighbours", "metric": str(metric), "notices": list(dict.fromkeys(notices))}
    return result.assign_coords(system=systems, rank=np.arange(1, k + 1))


def _joined(catalogues: list[Catalogue], metric: Metric) -> Points:
    return join_points([metric.points(catalogue) for catalogue in catalogues])


def _nearest(
    targets: Points, rows: slice, own: np.ndarray, points: Points, names: np.ndarray, k: int
) -> dict[str, np.ndarray]:
    targets, tiles = targets.part(rows), tile_slices(points.n_systems)
    wed, index = np.full((len(own), k), np.inf), np.zeros((len(own), k), np.int64)
    block = np.empty((len(own), max(tile.stop - tile.start for tile in tiles)))
    for systems in tiles:
        columns = points.part(systems)
        fill_block(targets, columns, make_tile(columns, np.float64), block, 0)
        _admit(block, systems.start, columns.n_systems, own, wed, index)
    return {"neighbour": names[index], "index": index, "wed": wed}


@jit
def _admit(
    block: np.ndarray, first: int, n_columns: int, own: np.ndarray, wed: np.ndarray, index: np.ndarray
) -> None:
    """Insert each distance that beats the last of its row into that sorted row."""
    last = wed.shape[1] - 1
    for row in range(len(block)):
        worst = wed[row, last]
        for column in range(n_columns):
            distance = block[row, column]
            if distance < worst and first + column != own[row]:
                place = last
                while place and wed[row, place - 1] > distance:
                    wed[row, place], index[row, place] = wed[row, place - 1], index[row, place - 1]
                    place -= 1
                wed[row, place], index[row, place] = distance, first + column
                worst = wed[row, last]
