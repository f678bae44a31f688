"""Fits a population model to a catalogue, by approximate Bayesian computation on ICED and counts."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from planarch_dask.blocks import Field, Keep
from planarch_dask.catalogue.sources import one_source
from planarch_dask.errors import InputError, counted, notify, some_of, whole_number
from planarch_dask.population.detection import TransitSurvey
from planarch_dask.population.distance import TERMS, scatter_of, total_distance
from planarch_dask.population.draws import generator
from planarch_dask.population.histograms import edges_of, reference_histograms
from planarch_dask.population.posterior import cautions, effective_size, intervals
from planarch_dask.population.priors import Priors, Proposals
from planarch_dask.population.simulator import Simulator, UserModel
from planarch_dask.population.stages import FitStages, Trial
from planarch_dask.similarity.kernel import checked_dtype
from planarch_dask.similarity.metric import Metric

FEWEST_SYSTEMS = 10
MOST_SIMULATIONS = 100_000_000
MOST_GENERATIONS = 40  # by default. Beyond that, larger generations serve a cluster better.
BEST = 20
FIELDS = {
    "posterior": Field(("draw", "parameter"), np.float64, "draws from the posterior, nearest first"),
    "weight": Field(("draw",), np.float64, "weight of the draw; they sum to 1"),
    "distance": Field(("draw",), np.float64, "sum of the terms, each over its scatter"),
    "terms": Field(("draw", "term"), np.float64, "terms of the distance"),
    "seed": Field(("draw",), np.int64, "seed of the draw's catalogue"),
    "scatter": Field(("term",), np.float64, "standard deviation of the term between resamples of the data"),
    "tolerance": Field(("generation",), np.float64, "largest distance among the draws kept"),
    "prior_low": Field(("parameter",), np.float64, "lower end of the prior"),
    "prior_high": Field(("parameter",), np.float64, "upper end of the prior"),
    "log_uniform": Field(("parameter",), np.bool_, "whether the prior is uniform in the logarithm"),
}


class Draws(NamedTuple):
    scores: np.ndarray
    seeds: np.ndarray
    terms: np.ndarray


def fit_population(
    reference: Any,
    model: str | UserModel = "clustered",
    *,
    priors: Mapping[str, Sequence[float]],
    stars: int,
    parameters: Mapping[str, Any] | None = None,
    log_uniform: Collection[str] = (),
    observe: TransitSurvey | None = "kepler",
    select: Mapping[str, Any] | None = None,
    method: Literal["sequential", "rejection"] = "sequential",
    simulations: int = 10_000,
    draws: int | None = None,
    generations: int | None = None,
    seed: int = 0,
    metric: Metric | None = None,
    dtype: DTypeLike = np.float64,
    keep: Keep = xr.Dataset.compute,
) -> xr.Dataset:
    """Weighted posterior draws of a model's parameters, computed now on the current scheduler.

    reference: the observed Catalogue, or a file or `dataset:` name.
    priors: the lowest and highest value of each fitted parameter. They are uniform, but for `log_uniform`.
    stars: how many stars the reference's survey searched, with or without planets.
    model, parameters, observe: as in `simulate`. The parameters are those that stay fixed.
    select: keywords of `Catalogue.select`, applied to the reference and to every simulation.
    method: "rejection" draws all `simulations` from the prior. "sequential" splits them into `generations`,
        each drawn around the best so far. Either keeps the nearest `draws`.
    keep: computes each lazy stage. One that also stores the stage lets a killed fit resume.
    """
    fixed, select = dict(parameters or {}), dict(select or {})
    if both := fixed.keys() & priors.keys():
        raise InputError(f"{some_of(sorted(both))} cannot have both a fixed value and a prior. Remove one.")
    simulator = Simulator.of(model, stars, fixed, observe)
    laws = Priors.of(priors, [log_uniform] if isinstance(log_uniform, str) else log_uniform, simulator)
    draws, sizes = _plan(method, simulations, draws, generations, len(laws.names))
    seed, metric = whole_number("seed", seed), metric or Metric()
    data = metric.usable(one_source(reference).load().select(**select))
    if data.n_systems < FEWEST_SYSTEMS:
        raise InputError(
            f"{data.place} has {counted(data.n_systems, 'system')}. A fit needs {FEWEST_SYSTEMS}."
        )
    if data.n_systems > stars:
        raise InputError(
            f"stars is {stars:,}, but {data.place} has {data.n_systems:,} systems. Count all stars searched."
        )
    if data.population == "intrinsic" and simulator.detection:
        raise InputError(f"{data.place} is an intrinsic catalogue. Observe it first, or fit with no survey.")

    stages = FitStages(Trial(simulator, laws.names, select, metric), data, checked_dtype(dtype))
    scatter = scatter_of(keep(stages.resamples(seed))["terms"].values)
    kept, weights, tolerances = _sampled(stages, laws, scatter, sizes, draws, seed, keep)
    values, edges = laws.values(kept.scores), edges_of(data)
    found = {
        "posterior": values,
        "weight": weights,
        "distance": total_distance(kept.terms, scatter),
        "terms": kept.terms,
        "seed": kept.seeds,
        "scatter": scatter,
        "tolerance": tolerances,
        "prior_low": laws.low,
        "prior_high": laws.high,
        "log_uniform": laws.logarithmic,
    }
    result = xr.Dataset(
        {name: field.holding(found[name]) for name, field in FIELDS.items()},
        {"parameter": np.array(laws.names, object), "term": np.array(TERMS, object)},
    )
    result.update(intervals(result))
    result.update(reference_histograms(data, edges))
    result.update(keep(stages.histograms(edges, values[:BEST], kept.seeds[:BEST])).compute())
    result.coords.update({dim: np.arange(result.sizes[dim]) for dim in ("draw", "generation", "best")})
    result.attrs = {
        "kind": "fit",
        "reference": data.name,
        "reference_checksum": data.checksum,
        "reference_n_systems": data.n_systems,
        "model": simulator.name,
        "stars": simulator.stars,
        "fixed_parameters": json.dumps(
            {key: value for key, value in simulator.parameters.items() if key not in priors}, default=str
        ),
        "method": method,
        "simulations": sum(sizes),
        "effective_draws": effective_size(weights),
    }
    result.attrs["notices"] = [*data.notices, *cautions(result)]
    notify(result.attrs["notices"])
    return result


def _plan(
    method: str, simulations: int, draws: int | None, generations: int | None, dimensions: int
) -> tuple[int, list[int]]:
    """How many draws are kept, and how many simulations each generation has."""
    if method not in ("sequential", "rejection"):
        raise InputError(f"There is no method '{method}'. Choose sequential or rejection.")
    simulations = whole_number("simulations", simulations, 1, MOST_SIMULATIONS)
    if draws is not None:
        draws = whole_number("draws", draws, 1, MOST_SIMULATIONS)
    if generations is not None:
        generations = whole_number("generations", generations, 1, MOST_SIMULATIONS)
    if method == "rejection" and generations not in (None, 1):
        raise InputError(
            "The rejection method has one generation. Leave generations out, or choose sequential."
        )
    fewest = max(10, 4 * dimensions)
    # The whole range of fewer than about 60 weighted draws is not yet a 95% interval.
    draws = draws or max(fewest, min(60, simulations // 8), min(200, simulations // 20))
    if draws < fewest:
        raise InputError(
            f"draws is {draws}. Keep {fewest} or more, to describe {counted(dimensions, 'parameter')}."
        )
    generations = (
        1
        if method == "rejection"
        else generations or min(max(simulations // (2 * draws), 1), MOST_GENERATIONS)
    )
    if simulations < generations * draws:
        raise InputError(
            f"{simulations:,} simulations cannot give {draws:,} draws in each of "
            f"{counted(generations, 'generation')}. Ask for more simulations, or fewer draws or generations."
        )
    return draws, np.diff(np.arange(generations + 1) * simulations // generations).tolist()


def _sampled(
    stages: FitStages,
    priors: Priors,
    scatter: np.ndarray,
    sizes: Sequence[int],
    draws: int,
    seed: int,
    keep: Keep,
) -> tuple[Draws, np.ndarray, list[float]]:
    """The nearest simulations of all generations, their weights, and the tolerance after each generation."""
    proposals = Proposals(len(priors.names))
    kept = Draws(np.empty((0, len(priors.names))), np.empty(0, np.int64), np.empty((0, len(TERMS))))
    weights, tolerances = np.empty(0), []
    for generation, size in enumerate(sizes):
        if generation:
            proposals.move_to(kept.scores, weights)
        rng = generator(seed, generation, 0)
        scores, seeds = proposals.draw(size, rng), rng.integers(2**53, size=size)  # exact in JSON too
        terms = keep(stages.generation(priors.values(scores), seeds))["terms"].values
        pool = [np.concatenate(pair) for pair in zip(kept, (scores, seeds, terms), strict=True)]
        distance = total_distance(pool[-1], scatter)
        nearest = np.argsort(distance, kind="stable")[:draws]
        if (usable := int(np.isfinite(distance[nearest]).sum())) < draws:
            raise InputError(
                f"Only {usable} of {size:,} simulations had enough systems to compare, and {draws} must. "
                "Check stars, the priors and the selection, or ask for more simulations."
            )
        kept = Draws(*(column[nearest] for column in pool))
        weights = proposals.weights(kept.scores)
        tolerances.append(distance[nearest[-1]])
    return kept, weights, tolerances
