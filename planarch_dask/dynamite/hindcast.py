"""How well a model predicts real planets: leave each one out, and score the densities at its true values."""

from typing import Any

import numpy as np
import xarray as xr

from planarch_dask.blocks import TEXT, Calls, Field, Keep, block_sizes, block_slices, lazy_dataset
from planarch_dask.catalogue.catalogue import Catalogue
from planarch_dask.dynamite.cases import Cases, Scores
from planarch_dask.dynamite.columns import with_stars
from planarch_dask.dynamite.curves import SIGMA_POINTS
from planarch_dask.dynamite.densities import Densities
from planarch_dask.dynamite.fitted import TRAINING_SET, Coefficients, shipped_coefficients
from planarch_dask.dynamite.fitting import fit_coefficients
from planarch_dask.dynamite.known import OK, OUTSIDE_RADII
from planarch_dask.dynamite.parameters import HindcastOptions
from planarch_dask.errors import InputError, counted, notify
from planarch_dask.fingerprint import layer_name

QUANTITIES = ["period", "radius", "inclination"]
BLOCK_CASES = 1024
DEFAULT_FOLDS = 5
FEWEST_TO_FIT, MOST_TO_FIT = 50, 1000  # systems

CASES = {
    "case_status": Field(("case",), TEXT, "ok, or why the planet's period is not scored"),
    "case_truth": Field(("case", "quantity"), float, "true value, in days, Earth radii or degrees"),
    "case_density": Field(("case", "quantity"), float, "density at the true value, per ln P, ln R or degree"),
    "case_quantile": Field(("case", "quantity"), float, "predicted probability below the true value"),
    "case_log_score": Field(("case", "quantity"), float, "ln density, with 1% of a flat density mixed in"),
    "case_flat_score": Field(("case", "quantity"), float, "ln density of a flat guess"),
}


def hindcast(catalogue: Catalogue, *, keep: Keep = xr.Dataset.compute, **keywords: Any) -> xr.Dataset:
    """Leave-one-out scores of period, radius and inclination along `quantity`, and of each planet by `case`.

    The keywords are the fields of `parameters.HindcastOptions`: those of the model, `min_known` and `folds`.
    `keep` computes the lazy cases; a job passes one that also stores them.
    """
    options = HindcastOptions.checked(keywords)
    catalogue, input_checksum = with_stars(catalogue).select(min_planets=2), catalogue.checksum
    scored = catalogue.multiplicity > options.min_known
    if not scored.any():
        raise InputError(
            f"{catalogue.place} has no system of {options.min_known + 1} or more planets. "
            "One is left out, and min_known must remain."
        )
    folds = options.folds or (
        DEFAULT_FOLDS if catalogue.name == TRAINING_SET and options.folds is None else 0
    )
    folds = folds if options.model == "fitted" else 0
    fits = _fold_coefficients(catalogue, options, folds) if folds else [shipped_coefficients()]
    fold = (np.arange(catalogue.n_systems) % len(fits))[scored]
    catalogue = catalogue.select(min_planets=options.min_known + 1)

    chunks = block_sizes(catalogue.n_planets, BLOCK_CASES)
    calls: Calls = {}
    for index, cases in enumerate(block_slices(chunks)):
        first, last = np.searchsorted(catalogue.offsets, [cases.start, cases.stop - 1], "right") - 1
        own = slice(cases.start - catalogue.offsets[first], cases.stop - catalogue.offsets[first])
        systems = slice(first, last + 1)
        calls[index,] = (_score_block, catalogue.slice(systems), own, fold[systems], fits, options)
    layer = layer_name("hindcast", catalogue.checksum, catalogue.population, options, fold, fits)
    result = keep(
        lazy_dataset(layer, calls, {"case": chunks}, CASES, {"quantity": len(QUANTITIES)})
    ).compute()

    notices = [*catalogue.notices, *options.notices, *_notices(result, options, folds)]
    notify(notices)
    return (
        result.assign(_summary(result, catalogue.offsets))
        .assign_coords(
            quantity=QUANTITIES, case_system=("case", catalogue.systems.repeat(catalogue.multiplicity))
        )
        .assign_attrs(
            kind="hindcast",
            model=options.model,
            model_label=options.label,
            folds=folds,
            parameters=options.model_dump_json(),
            catalogue=catalogue.name,
            input_checksum=input_checksum,
            notices=notices,
        )
    )


def _fold_coefficients(catalogue: Catalogue, options: HindcastOptions, folds: int) -> list[Coefficients]:
    """For each fold, coefficients that have seen none of its systems. System `i` is in fold `i % folds`."""
    if catalogue.n_systems < FEWEST_TO_FIT:
        raise InputError(
            f"{catalogue.place} has {counted(catalogue.n_systems, 'system')} of two or more planets. A fit "
            f"needs {FEWEST_TO_FIT}. Set folds to 0 to score the coefficients that are shipped."
        )
    chosen = np.unique(np.linspace(0, catalogue.n_systems - 1, MOST_TO_FIT).round().astype(int))
    sample = catalogue.keep(
        np.isin(np.arange(catalogue.n_systems), chosen).repeat(catalogue.multiplicity), ""
    )
    return fit_coefficients(sample, options, [chosen % folds != fold for fold in range(folds)])


@np.errstate(all="ignore")
def _score_block(
    catalogue: Catalogue, own: slice, fold: np.ndarray, fits: list[Coefficients], options: HindcastOptions
) -> dict[str, np.ndarray]:
    """`own` picks this block's cases from those of the systems that it touches."""
    block = {
        key: np.empty((catalogue.n_planets, 3)[: len(field.dims)], field.dtype)
        for key, field in CASES.items()
    }
    for index in np.unique(fold):
        planets = (fold == index).repeat(catalogue.multiplicity)
        for key, values in _score(catalogue.keep(planets, ""), fits[index], options).items():
            block[key][planets] = values
    return {key: values[own] for key, values in block.items()}


def _score(
    catalogue: Catalogue, coefficients: Coefficients, options: HindcastOptions
) -> dict[str, np.ndarray]:
    cases = Cases.of(catalogue, options)
    densities = Densities.of(cases.known, options, coefficients)
    scores = [
        Scores.of(densities.period, np.log(cases.period), *np.log(options.period_range)),
        Scores.of(densities.radius, np.log(cases.radius), *np.log(options.radius_range)),
        cases.inclination_scores(densities.inclination),
    ]
    # Beside giants `predict` declines, but leaving those hard cases out here would flatter every model.
    status = np.where(densities.status == OUTSIDE_RADII, OK, densities.status)
    status[(status == OK) & np.isnan(scores[0].density)] = "a period outside period_range"
    columns = {
        "case_density": [each.density for each in scores],
        "case_quantile": [each.quantile for each in scores],
        "case_log_score": [each.log_score for each in scores],
        "case_flat_score": [np.log(each.flat) for each in scores],
    }
    block = {key: np.where(status == OK, values, np.nan).T for key, values in columns.items()}
    truth = np.column_stack([cases.period, cases.radius, cases.inclination])
    return block | {"case_status": status, "case_truth": truth}


@np.errstate(all="ignore")
def _summary(cases: xr.Dataset, offsets: np.ndarray) -> dict[str, xr.Variable]:
    score, quantile = cases["case_log_score"].values, cases["case_quantile"].values
    count = np.isfinite(score).sum(axis=0)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.nansum(values, axis=0) / count

    # Planets of one system are not independent, so residuals are added up by system before they are squared.
    residuals = np.add.reduceat(np.nan_to_num(score - mean(score)), offsets[:-1])
    systems = np.logical_or.reduceat(np.isfinite(score), offsets[:-1]).sum(axis=0)
    error = np.sqrt((residuals**2).sum(axis=0) * systems / np.where(systems > 1, systems - 1, np.nan)) / count
    inside = (quantile >= SIGMA_POINTS[0]) & (quantile <= SIGMA_POINTS[2])
    summary = {
        "log_score": (mean(score), "mean ln density at the true value; higher is better"),
        "log_score_error": (error, "standard error of log_score"),
        "flat_score": (mean(cases["case_flat_score"].values), "log_score of a flat guess"),
        "coverage": (mean(inside), "share of true values inside the central 68% interval"),
        "zero_fraction": (mean(cases["case_density"].values == 0), "share of true values given no density"),
        "n_cases": (count, "number of planets scored"),
    }
    return {
        key: xr.Variable("quantity", values, {"long_name": name}) for key, (values, name) in summary.items()
    }


def _notices(cases: xr.Dataset, options: HindcastOptions, folds: int) -> list[str]:
    reasons, counts = np.unique(cases["case_status"].values, return_counts=True)
    notices = [
        f"Not scored: {counted(count, 'planet')} with {reason}."
        for reason, count in zip(reasons, counts, strict=True)
        if reason != OK
    ]
    if options.model == "fitted" and not folds:
        notices.append(
            f"The coefficients were fitted to Kepler's systems ({TRAINING_SET}). If these are among them, "
            f"set folds to {DEFAULT_FOLDS} for a fair score."
        )
    return notices
