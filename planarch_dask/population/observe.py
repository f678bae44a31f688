"""What a transit survey would find in an intrinsic catalogue."""

from collections import Counter
from dataclasses import replace
from typing import Any

import dask
import numpy as np

from planarch_dask.blocks import block_sizes, block_slices, lazy_value
from planarch_dask.catalogue.catalogue import Catalogue, require_catalogue
from planarch_dask.errors import InputError, counted, notify, whole_number
from planarch_dask.fingerprint import layer_name
from planarch_dask.population.detection import Detection, KeplerDetection, TransitSurvey, detection_of
from planarch_dask.population.orientation import TiltLaw, oriented, own_law, require_random_view
from planarch_dask.population.parameters import Tilts
from planarch_dask.population.planets import Planets, as_catalogue, joined, rows_of
from planarch_dask.population.sight import Sight

SIMULATED = "simulation"  # the format of catalogues whose systems are named by their stars' numbers
SYSTEMS_PER_BLOCK = 100_000
MOST_VIEWS = 100_000
STAR_COLUMNS = ("star_mass", "star_radius")
SMALLEST_DWARF, LARGEST_DWARF = 0.6, 1.6


def observe(
    catalogue: Catalogue,
    survey: TransitSurvey = "kepler",
    *,
    seed: int = 0,
    views: int = 1,
    tilt: float | None = None,
    isotropic_share: float | None = None,
) -> Catalogue:
    """The planets that transit and are detected, when each system is seen from `views` random directions.

    `survey` is "kepler", or a DataArray of the chance of detecting a transiting planet, along `period` and
    `radius`. Orbits are oriented by the first of these that exists: `tilt` (a Rayleigh scale in degrees) and
    `isotropic_share`; the columns `tilt` and `node`; the column `inclination`; the law in a SysSim header;
    Rayleigh tilts of 2°. The result has `inclination`, `impact`, `depth` and `duration`, and is in memory.
    """
    require_catalogue(catalogue)
    given = {"tilt": tilt, "isotropic_share": isotropic_share}
    given = {name: value for name, value in given.items() if value is not None}
    law = Tilts.checked(given) if given else None
    seen = observed(catalogue, detection_of(survey), whole_number("seed", seed), views, law)
    notify(seen.notices[len(catalogue.notices) :])
    return seen


def observed(
    catalogue: Catalogue, detection: Detection, seed: int, views: int = 1, law: TiltLaw = None
) -> Catalogue:
    """As `observe`, for tasks: it returns its notices, and starts Dask work only for a lazy catalogue."""
    if catalogue.population == "observed":
        raise InputError(f"{catalogue.place} has been observed already. Give an intrinsic catalogue.")
    views = whole_number("views", views, 1, MOST_VIEWS)
    if catalogue.format == SIMULATED:
        numbers = catalogue.systems.astype(np.int64)
    else:
        catalogue = catalogue.having("radius")
        numbers = np.arange(catalogue.n_systems)
    law, notices = (law, []) if law else own_law(catalogue)
    if not law and "tilt" not in catalogue.columns:
        require_random_view(catalogue, views)

    planets, stars = _observed_blocks(catalogue, numbers, Sight(detection, seed), law, views)
    notices += _star_notices(catalogue, stars, detection)
    number, view = np.divmod(np.unique(planets["star"]), views)
    names = catalogue.systems[np.searchsorted(numbers, number)]
    if views > 1:
        names = np.array([f"{name} view {k + 1}" for name, k in zip(names, view, strict=True)], object)
    seen = as_catalogue(planets, names).dataset
    return replace(catalogue, dataset=seen, population="observed", notices=(*catalogue.notices, *notices))


def _observed_blocks(
    catalogue: Catalogue, numbers: np.ndarray, sight: Sight, law: TiltLaw, views: int
) -> tuple[Planets, Counter[str]]:
    """One pass, since a lazy simulation is drawn anew for each."""
    size = max(SYSTEMS_PER_BLOCK // views, 1)
    slices = block_slices(block_sizes(catalogue.n_systems, size))
    calls: list[tuple[Any, ...]] = [
        (block, numbers[rows], sight, law, views)
        for block, rows in zip(catalogue.blocks(size), slices, strict=True)
    ]
    if catalogue.is_lazy:
        name = layer_name("observe", catalogue.checksum, catalogue.format, sight, law, views)
        parts = dask.compute(*(lazy_value(f"{name}-{i}", _block, *call) for i, call in enumerate(calls)))
    else:
        parts = [_block(*call) for call in calls]
    return joined([planets for planets, _ in parts]), sum((stars for _, stars in parts), Counter())


def _block(
    block: Catalogue, numbers: np.ndarray, sight: Sight, law: TiltLaw, views: int
) -> tuple[Planets, Counter[str]]:
    """The planets detected, and counts of the stars that lack a value or are unlike the Sun."""
    planets = {name: block[name] for name in block.columns} | {"star": numbers.repeat(block.multiplicity)}
    stars = Counter[str]()
    for column in STAR_COLUMNS:
        values = block.per_system(column) if column in planets else np.full(block.n_systems, np.nan)
        stars[column] = int(np.isnan(values).sum())
        planets[column] = np.nan_to_num(values, nan=1.0).repeat(block.multiplicity)
    size = planets["star_radius"][block.offsets[:-1]]
    stars["unlike"] = int(((size < SMALLEST_DWARF) | (size > LARGEST_DWARF)).sum())
    if views > 1:
        star = (planets["star"] * views + np.arange(views)[:, None]).ravel()
        order = np.argsort(star, kind="stable")
        planets = rows_of(planets, np.tile(np.arange(block.n_planets), views)[order]) | {"star": star[order]}
    return sight.detected(oriented(planets, law, sight, block.place)), stars


def _star_notices(catalogue: Catalogue, stars: Counter[str], detection: Detection) -> list[str]:
    notices = [
        f"{catalogue.name}: took the Sun's {column} for {counted(stars[column], 'system')} with none."
        for column in STAR_COLUMNS
        if stars[column]
    ]
    if isinstance(detection, KeplerDetection) and stars["unlike"] > catalogue.n_systems / 2:
        notices.append(
            f"{catalogue.name}: most stars lie outside {SMALLEST_DWARF} to {LARGEST_DWARF} R☉, but the "
            "Kepler model holds for stars like the Sun. Give a detection grid for them."
        )
    return notices
