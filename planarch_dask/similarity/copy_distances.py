"""The tasks of `perturb`: distances of random copies, many to a task."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from planarch_dask.blocks import Calls, Field, block_sizes, block_slices, lazy_dataset
from planarch_dask.catalogue.catalogue import Catalogue
from planarch_dask.errors import InputError
from planarch_dask.fingerprint import digest, layer_name
from planarch_dask.similarity.distances import lazy_points
from planarch_dask.similarity.ensembles import Ensemble, draw_copies
from planarch_dask.similarity.kernel import Points, add_sums, make_tile, tile_slices, wed_block
from planarch_dask.similarity.metric import Metric
from planarch_dask.similarity.sums import (
    OWN_TILE,
    PAIRS_PER_TASK,
    Sums,
    add_own_sums,
    iced_from_sums,
    lazy_own_sums,
    own_sums,
)

WED_FIELDS = {"wed": Field(("system", "scenario", "draw"), np.float64, "weighted energy distance")}
ICED_FIELDS = {
    "iced": Field(("scenario", "draw"), np.float64, "inter-catalogue energy distance"),
    "iced2_unbiased": Field(("scenario", "draw"), np.float64, "unbiased estimate of the squared ICED"),
}
SYSTEM_DRAWS, CATALOGUE_DRAWS = 100_000, 500  # the most in a task
PAIRED = 64  # copies of both sides in one block, of which only the diagonal is wanted
MOST_TASKS = 100_000


class Original(NamedTuple):
    """One side of a distance, with its ensemble in each scenario."""

    catalogue: Catalogue
    ensembles: list[Ensemble]


class Draws(NamedTuple):
    """The copies that one task makes."""

    metric: Metric
    scenario: int
    span: slice
    seed: int

    def of(self, side: Original, role: str) -> tuple[Points, np.ndarray]:
        # Keyed by name, so that a system's draws do not depend on which others are asked for.
        stream = [self.seed, self.span.start, int(digest(role, side.catalogue.systems[0]), 16)]
        count = self.span.stop - self.span.start
        return draw_copies(side.catalogue, side.ensembles[self.scenario], self.metric, count, stream)


def lazy_weds(
    name: str, pairs: list[tuple[Original, Original]], metric: Metric, draws: int, seed: int
) -> xr.Dataset:
    n_scenarios = len(pairs[0][0].ensembles)
    sizes = _sizes(draws, SYSTEM_DRAWS, len(pairs) * n_scenarios)
    calls: Calls = {
        (system, scenario, part): (_weds, *pair, Draws(metric, scenario, span, seed))
        for system, pair in enumerate(pairs)
        for scenario in range(n_scenarios)
        for part, span in enumerate(block_slices(sizes))
    }
    chunks = {"system": (1,) * len(pairs), "scenario": (1,) * n_scenarios, "draw": sizes}
    names = np.array([copied.catalogue.systems[0] for copied, _ in pairs], object)
    return lazy_dataset(name, calls, chunks, WED_FIELDS).assign_coords(system=names)


def lazy_iceds(
    name: str, pairs: list[tuple[Original, Original]], metric: Metric, draws: int, seed: int
) -> xr.Dataset:
    ((copied, other),) = pairs
    size, other_size = copied.catalogue.n_systems, other.catalogue.n_systems
    cost = size * (other_size + size / 2)
    sizes = _sizes(draws, int(np.clip(PAIRS_PER_TASK / cost, 1, CATALOGUE_DRAWS)), len(copied.ensembles))
    fixed: tuple[Any, ...] = ()
    if other.ensembles[0].is_fixed:
        points = lazy_points(other.catalogue, metric)
        fixed = points, lazy_own_sums(layer_name("own", points.key), points, other_size, np.float64)
    calls: Calls = {
        (scenario, part): (_iceds, copied, other, Draws(metric, scenario, span, seed), *fixed)
        for scenario in range(len(copied.ensembles))
        for part, span in enumerate(block_slices(sizes))
    }
    return lazy_dataset(name, calls, {"scenario": (1,) * len(copied.ensembles), "draw": sizes}, ICED_FIELDS)


def _sizes(draws: int, size: int, ensembles: int) -> tuple[int, ...]:
    tasks = ensembles * -(-draws // size)
    if tasks > MOST_TASKS:
        raise InputError(
            f"These draws need {tasks:,} tasks; the limit is {MOST_TASKS:,}. Ask for fewer draws, systems or "
            "scenarios at once."
        )
    return block_sizes(draws, size)


def _weds(copied: Original, other: Original, draws: Draws) -> dict[str, np.ndarray]:
    copies, counts = draws.of(copied, "copied")
    wed, left = np.full(len(counts), np.nan), np.flatnonzero(counts)
    if other.ensembles[draws.scenario].is_fixed:
        wed[left] = wed_block(copies, draws.metric.points(other.catalogue))[:, 0]
    else:
        others = draws.of(other, "other")[0].take(left)
        for part in tile_slices(len(left), PAIRED):
            wed[left[part]] = wed_block(copies.part(part), others.part(part)).diagonal()
    return {"wed": wed[None, None]}


def _iceds(copied: Original, other: Original, draws: Draws, *fixed: Any) -> dict[str, np.ndarray]:
    """`fixed` is the other side's points and own sums, where they are the same for every draw."""
    copies = _each(*draws.of(copied, "copied"))
    if fixed:
        references = [fixed] * len(copies)
    else:
        references = [(points, own_sums(points)) for points in _each(*draws.of(other, "other"))]
    values = np.array([_iced(copy, *reference) for copy, reference in zip(copies, references, strict=True)])
    return dict(zip(ICED_FIELDS, values.T[:, None], strict=True))


def _each(copies: Points, counts: np.ndarray) -> list[Points]:
    return [copies.part(systems) for systems in block_slices(counts)]


def _iced(copy: Points, reference: Points, reference_own: np.ndarray) -> tuple[float, float]:
    """A copy is small and used once, so each of its tiles serves both of its sums."""
    if not copy.n_systems:
        return np.nan, np.nan
    own, cross = np.zeros((2, copy.n_systems))
    reference_cross = np.zeros(reference.n_systems)
    for systems in tile_slices(copy.n_systems, OWN_TILE):
        columns = copy.part(systems)
        tile = make_tile(columns, np.float64)
        cross[systems] = add_sums(reference, columns, tile, reference_cross)
        add_own_sums(copy, systems, tile, own)
    return iced_from_sums(Sums(own, cross), Sums(reference_own, reference_cross))
