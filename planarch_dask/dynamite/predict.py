"""Where one more planet would be, after DYNAMITE (Dietrich & Apai 2020, AJ 160, 107)."""

from typing import Any

import numpy as np
import xarray as xr

from planarch_dask.blocks import Calls, block_sizes, block_slices, lazy_dataset, lazy_value
from planarch_dask.catalogue.catalogue import Catalogue
from planarch_dask.dynamite import inclinations
from planarch_dask.dynamite.columns import with_stars
from planarch_dask.dynamite.densities import Densities
from planarch_dask.dynamite.ensemble import draw_ensemble
from planarch_dask.dynamite.experiments import altered
from planarch_dask.dynamite.fitted import Coefficients, shipped_coefficients
from planarch_dask.dynamite.known import OK, Known
from planarch_dask.dynamite.limits import Limits, Prediction
from planarch_dask.dynamite.parameters import Options
from planarch_dask.dynamite.regions import CELLS
from planarch_dask.dynamite.summaries import PERIOD_POINTS, summarise
from planarch_dask.dynamite.variables import AXES, ENSEMBLE, INJECTED, INPUTS, PREDICTED
from planarch_dask.errors import InputError, counted, notify, some_of
from planarch_dask.fingerprint import layer_name

BLOCK_DRAWS = 2_560_000  # 64 MB of ensemble
BLOCK_SYSTEMS = 512


def predict(catalogue: Catalogue, **keywords: Any) -> xr.Dataset:
    """The period, radius and inclination of one more planet in each system, as a lazy Dataset.

    The densities say where such a planet would be, not whether there is one. A system that cannot be
    predicted holds NaN, and its reason in `status`. `follow_up` makes the ranked table.

    The keywords are the fields of `parameters.Options`. The main ones are `model` ("fitted", "consistent"
    or "paper"), `periods` ("ratio" or "clustered"), `draws` and `seed`.
    """
    options = Options.checked(keywords)
    catalogue, input_checksum = altered(with_stars(catalogue), options), catalogue.checksum
    if not catalogue.n_systems:
        raise InputError(f"{catalogue.place} has no systems left to predict for. Widen the selection.")
    chunks = block_sizes(
        catalogue.n_systems, int(np.clip(BLOCK_DRAWS // (options.draws or 1), 1, BLOCK_SYSTEMS))
    )
    parts = [catalogue.slice(block) for block in block_slices(chunks)]
    blocks = [(Known.of(part, options), Limits.of(part, options)) for part in parts]

    planets = int(catalogue.multiplicity.max())
    axes = {
        "period": np.geomspace(*options.period_range, PERIOD_POINTS),
        "radius": np.geomspace(*options.radius_range, CELLS + 1),
        "inclination": inclinations.GRID,
        "region": np.arange(planets + options.inject + 1),
    }
    sizes = {dim: len(values) for dim, values in axes.items()}
    sizes |= {"planet": planets, "injection": options.inject, "draw": options.draws}

    coefficients = shipped_coefficients()
    name = layer_name("predict", catalogue.checksum, catalogue.population, options, coefficients)
    summaries: Calls = {}
    ensembles: Calls = {}
    for index, (known, limits) in enumerate(blocks):
        # Shared, so that the summaries can be had without drawing anything.
        prediction = lazy_value(f"{name}-block-{index}", _predict_block, known, limits, options, coefficients)
        summaries[index,] = (_summary_block, prediction, known, options, sizes)
        ensembles[index,] = (_ensemble_block, prediction, options)
    fields = INPUTS | PREDICTED | (INJECTED if options.inject else {})
    result = lazy_dataset(f"{name}-summary", summaries, {"system": chunks}, fields, sizes)
    if options.draws:
        result.update(lazy_dataset(f"{name}-ensemble", ensembles, {"system": chunks}, ENSEMBLE, sizes))

    notices = [*catalogue.notices, *options.notices, *_notices([known for known, _ in blocks], options)]
    notify(notices)
    coordinates = {dim: AXES[dim].holding(values) for dim, values in axes.items()}
    return result.assign_coords({"system": catalogue.systems} | coordinates).assign_attrs(
        kind="predict",
        model=options.model,
        model_label=options.label,
        best_period_measure="per day" if options.model == "paper" else "per ln P",
        stability_limit=options.stability_limit,
        parameters=options.model_dump_json(),
        catalogue=catalogue.name,
        input_checksum=input_checksum,
        notices=notices,
    )


Block = tuple[Prediction, dict[str, np.ndarray]]


@np.errstate(all="ignore")  # a system that lacks something carries NaN through, and is then marked
def _predict_block(known: Known, limits: Limits, options: Options, coefficients: Coefficients) -> Block:
    """The prediction after any injections, and the injected planets."""
    injected = {key: np.empty((len(known.names), options.inject)) for key in INJECTED}
    prediction = Prediction.of(Densities.of(known, options, coefficients), limits, options.mass_radius)
    for step in range(options.inject):
        summary = summarise(prediction, options)
        period, radius = summary["best_period"], summary["best_radius"]
        injected["injected_period"][:, step], injected["injected_radius"][:, step] = period, radius
        known = known.adding(period, radius, options.mass_radius)
        prediction = Prediction.of(Densities.of(known, options, coefficients), limits, options.mass_radius)
    return prediction, injected


@np.errstate(all="ignore")
def _summary_block(block: Block, known: Known, options: Options, sizes: dict[str, int]) -> dict[str, Any]:
    prediction, injected = block
    planets = ("period", "radius", "mass", "inclination", "spacing")
    values = summarise(prediction, options) | {f"known_{key}": getattr(known, key) for key in planets}
    for key, field in (INPUTS | PREDICTED).items():
        if field.dims[-1] in ("planet", "region"):
            missing = sizes[field.dims[-1]] - values[key].shape[1]
            values[key] = np.pad(values[key], ((0, 0), (0, missing)), constant_values=np.nan)
    return (values | injected) | {
        "status": prediction.allowed.status,
        "remarks": known.remarks_text(options),
        "multiplicity": known.count,
        "star_mass": known.star_mass,
        "star_radius": known.star_radius,
        "ruled_out": np.where(prediction.prior.status == OK, prediction.ruled_out, np.nan),
    }


def _ensemble_block(block: Block, options: Options) -> dict[str, np.ndarray]:
    return draw_ensemble(block[0], options.draws, options.seed)


def _notices(blocks: list[Known], options: Options) -> list[str]:
    names = np.concatenate([known.names for known in blocks])
    status = np.concatenate([known.status(options) for known in blocks])
    notices = [
        f"No prediction for {counted(int((status == reason).sum()), 'system')} with {reason}: "
        f"{some_of(names[status == reason])}."
        for reason in sorted(set(status) - {OK})
    ]
    close = names[np.concatenate([known.close_pair(options) for known in blocks])]
    if close.size:
        notices.append(
            f"Known planets are closer than {options.stability_limit:g} mutual Hill radii in "
            f"{some_of(close)}. Check those periods: one may be an alias or a false signal."
        )
    return notices
