"""Simulated catalogues, intrinsic or as a survey would see them."""

from collections.abc import Mapping
from typing import Any

import dask
import numpy as np

from planarch_dask.blocks import Field, lazy_dataset, lazy_value
from planarch_dask.catalogue.catalogue import Catalogue
from planarch_dask.errors import notify, whole_number
from planarch_dask.fingerprint import layer_name
from planarch_dask.population.detection import TransitSurvey
from planarch_dask.population.planets import as_catalogue, columns_of, joined, systems_in
from planarch_dask.population.simulator import STARS_PER_BLOCK, Simulator, UserModel

BLOCKS_PER_TASK = 5
STARS_IN_ONE_TASK = BLOCKS_PER_TASK * STARS_PER_BLOCK


def simulate(
    model: str | UserModel = "period-ratio",
    stars: int = 80_000,
    *,
    seed: int = 0,
    parameters: Mapping[str, Any] | None = None,
    observe: TransitSurvey | None = None,
) -> Catalogue:
    """The planets of that many stars, as a Catalogue in chunks of whole systems.

    `model` is "period-ratio", "clustered", or a function (or "module:function") of a dict of parameters,
    with `stars` among them, and a NumPy Generator; it returns what `Catalogue.from_frame` takes.
    With a survey in `observe`, the result is that of `observe(simulate(...), survey, seed=seed)`, but comes
    faster. A large intrinsic population is never held whole: the workers count it here, and draw it again
    chunk by chunk when it is used.
    """
    simulator, seed = Simulator.of(model, stars, parameters, observe), whole_number("seed", seed)
    if not isinstance(simulator.model, str) or simulator.stars <= STARS_IN_ONE_TASK:
        catalogue = simulator.catalogue(seed)
        notify(catalogue.notices)
        return catalogue.chunk()

    name = layer_name("simulate", simulator.checksum, seed)
    runs = [
        simulator.blocks[start : start + BLOCKS_PER_TASK] for start in simulator.blocks[::BLOCKS_PER_TASK]
    ]
    if simulator.detection:
        parts = dask.compute(*(lazy_value(f"{name}-{run[0]}", simulator.planets, seed, run) for run in runs))
        return as_catalogue(joined(parts), **simulator.about).chunk()

    counted = dask.compute(*(lazy_value(f"{name}-{run[0]}", _census, simulator, seed, run) for run in runs))
    hosts, counts, columns = zip(*counted, strict=True)
    lazy = lazy_dataset(
        name,
        {(index,): (simulator.planets, seed, run) for index, run in enumerate(runs)},
        {"planet": [int(count.sum()) for count in counts]},
        {column: Field(("planet",), float, column) for column in columns[0]},
    )
    arrays = {column: lazy[column].data for column in columns[0]}
    return Catalogue.from_ragged(np.concatenate(hosts), np.concatenate(counts), arrays, **simulator.about)


def _census(simulator: Simulator, seed: int, blocks: range) -> tuple[np.ndarray, np.ndarray, list[str]]:
    planets = simulator.planets(seed, blocks)
    return *systems_in(planets["star"]), columns_of(planets)
