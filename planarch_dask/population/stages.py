"""The lazy stages of a fit. Each is named after all that it depends on, so a store can resume it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from planarch_dask.blocks import Calls, Field, block_sizes, block_slices, lazy_dataset
from planarch_dask.catalogue.catalogue import Catalogue
from planarch_dask.fingerprint import layer_name
from planarch_dask.population.distance import RESAMPLES, TERMS, Target
from planarch_dask.population.histograms import BEST_FIELDS, SIZES, histograms_of
from planarch_dask.population.simulator import Simulator
from planarch_dask.similarity.metric import Metric

TERM_FIELDS = {"terms": Field(("simulation", "term"), np.float64, "terms of the distance")}
STARS_PER_TASK = 600_000  # about half a second
FIXED_COST = 5_000  # of one simulation, in stars


@dataclass(frozen=True, eq=False)
class Trial:
    """Makes a catalogue from the fitted parameters' values and a seed, and cuts it like the reference."""

    simulator: Simulator
    names: tuple[str, ...]
    select: Mapping[str, Any]
    metric: Metric

    def catalogue(self, values: np.ndarray, seed: int) -> Catalogue:
        simulator = self.simulator.with_values(dict(zip(self.names, values.tolist(), strict=True)))
        return simulator.catalogue(seed).select(**self.select)

    def terms(self, target: Target, values: np.ndarray, seed: int) -> list[float]:
        catalogue = self.catalogue(values, seed)
        if catalogue.n_systems < 2:
            return [np.inf] * len(TERMS)
        return target.terms(self.metric.points(self.metric.usable(catalogue)), np.random.default_rng(seed))

    def histograms(self, edges: np.ndarray, values: np.ndarray, seed: int) -> dict[str, np.ndarray]:
        return histograms_of(self.catalogue(values, seed), edges)


@dataclass(frozen=True, eq=False)
class FitStages:
    trial: Trial
    reference: Catalogue
    dtype: np.dtype

    @cached_property
    def target(self) -> Target:
        return Target.of(self.trial.metric.points(self.reference), self.dtype)

    @cached_property
    def _inputs(self) -> tuple[Any, ...]:
        trial = self.trial
        return (
            self.reference.checksum,
            self.dtype,
            trial.simulator.checksum,
            trial.names,
            trial.select,
            trial.metric,
        )

    def resamples(self, seed: int) -> xr.Dataset:
        """The terms between pairs of resamples of the reference."""
        sizes, repeats = block_sizes(RESAMPLES, 8), range(RESAMPLES)
        calls: Calls = {
            (i,): (_resampled, self.target, seed, repeats[batch])
            for i, batch in enumerate(block_slices(sizes))
        }
        name = layer_name("resamples", self._inputs, seed)
        return lazy_dataset(name, calls, {"simulation": sizes}, TERM_FIELDS, {"term": len(TERMS)})

    def generation(self, values: np.ndarray, seeds: np.ndarray) -> xr.Dataset:
        """The terms of one simulation for each row of values."""
        sizes, calls = self._batches(_simulated, self.target, values, seeds)
        name = layer_name("generation", self._inputs, values, seeds)
        return lazy_dataset(name, calls, {"simulation": sizes}, TERM_FIELDS, {"term": len(TERMS)})

    def histograms(self, edges: np.ndarray, values: np.ndarray, seeds: np.ndarray) -> xr.Dataset:
        sizes, calls = self._batches(_counted, edges, values, seeds)
        return lazy_dataset(
            layer_name("best", self._inputs, values, seeds), calls, {"best": sizes}, BEST_FIELDS, SIZES
        )

    def _batches(
        self, function: Callable[..., Any], shared: Any, values: np.ndarray, seeds: np.ndarray
    ) -> tuple[tuple[int, ...], Calls]:
        # Every stage ends by waiting for its last task, so even a small one is split many ways.
        worthwhile = min(STARS_PER_TASK / (self.trial.simulator.stars + FIXED_COST), len(seeds) / 16)
        sizes = block_sizes(len(seeds), int(max(worthwhile, len(seeds) / 4000, 1)))
        return sizes, {
            (i,): (function, self.trial, shared, values[batch], seeds[batch].tolist())
            for i, batch in enumerate(block_slices(sizes))
        }


def _resampled(target: Target, seed: int, repeats: range) -> dict[str, Any]:
    return {"terms": [target.resampled_terms(seed, repeat) for repeat in repeats]}


def _simulated(trial: Trial, target: Target, values: np.ndarray, seeds: list[int]) -> dict[str, Any]:
    return {"terms": [trial.terms(target, row, seed) for row, seed in zip(values, seeds, strict=True)]}


def _counted(trial: Trial, edges: np.ndarray, values: np.ndarray, seeds: list[int]) -> dict[str, Any]:
    counted = [trial.histograms(edges, row, seed) for row, seed in zip(values, seeds, strict=True)]
    return {key: [each[key] for each in counted] for key in BEST_FIELDS}
