"""A model with its parameters and its survey: all that a task needs, with a seed, to make one catalogue."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.tokenize import tokenize

from planarch_dask.blocks import block_sizes
from planarch_dask.catalogue.assemble import assemble
from planarch_dask.catalogue.catalogue import Catalogue
from planarch_dask.catalogue.columns import COLUMNS
from planarch_dask.catalogue.containers import read_table
from planarch_dask.errors import InputError, suggestion, whole_number
from planarch_dask.fingerprint import digest
from planarch_dask.population.clustered import clustered_planets
from planarch_dask.population.detection import Detection, TransitSurvey, detection_of
from planarch_dask.population.draws import generator
from planarch_dask.population.observe import SIMULATED, observed
from planarch_dask.population.parameters import Clustered, Model, PeriodRatio
from planarch_dask.population.period_ratio import period_ratio_planets
from planarch_dask.population.planets import Planets, as_catalogue, joined
from planarch_dask.population.sight import Sight

# A block's stars share one stream of random numbers, so this is part of what a seed means.
STARS_PER_BLOCK = 40_000
MOST_STARS = 1_000_000_000

UserModel = Callable[[dict[str, Any], np.random.Generator], Any]


class BuiltIn(NamedTuple):
    parameters: type[Model]
    planets: Callable[[Any, np.ndarray, np.random.Generator, Sight | None], Planets]


MODELS = {
    "period-ratio": BuiltIn(PeriodRatio, period_ratio_planets),
    "clustered": BuiltIn(Clustered, clustered_planets),
}


@dataclass(frozen=True, eq=False)
class Simulator:
    model: str | UserModel
    """A key of `MODELS`, or the user's function."""
    code: str
    """Changes whenever the model does."""
    stars: int
    parameters: Mapping[str, Any]
    detection: Detection | None

    @classmethod
    def of(
        cls,
        model: str | UserModel,
        stars: int,
        parameters: Mapping[str, Any] | None,
        survey: TransitSurvey | None,
    ) -> Simulator:
        """From a user's arguments, which are checked."""
        stars = whole_number("stars", stars, 1, MOST_STARS)
        detection = None if survey is None else detection_of(survey)
        model = _resolved(model)
        code = model if isinstance(model, str) else _code_checksum(model)
        return cls(model, code, stars, {}, detection).with_values(parameters or {})

    def with_values(self, values: Mapping[str, Any]) -> Simulator:
        """With those parameters changed. A built-in model checks them and fills in its defaults."""
        parameters = {**self.parameters, **values}
        if isinstance(self.model, str):
            parameters = MODELS[self.model].parameters.checked(parameters).model_dump()
        return replace(self, parameters=parameters)

    @property
    def name(self) -> str:
        return self.model if isinstance(self.model, str) else getattr(self.model, "__name__", "simulation")

    @property
    def checksum(self) -> str:
        return digest(self.code, self.stars, self.parameters, self.detection)

    @property
    def about(self) -> dict[str, Any]:
        """The fields of its catalogues."""
        population = "observed" if self.detection else "intrinsic"
        return {
            "name": self.name,
            "format": SIMULATED,
            "population": population,
            "parameters": self.parameters,
        }

    @property
    def blocks(self) -> range:
        return range(len(block_sizes(self.stars, STARS_PER_BLOCK)))

    def catalogue(self, seed: int) -> Catalogue:
        """Made here and now, in memory."""
        if isinstance(self.model, str):
            return as_catalogue(self.planets(seed, self.blocks), **self.about)
        made = self.model({"stars": self.stars, **self.parameters}, generator(seed, 0))
        catalogue = replace(_catalogue_of(made, self.name), name=self.name, parameters=self.parameters)
        return observed(catalogue, self.detection, seed) if self.detection else catalogue

    def planets(self, seed: int, blocks: range) -> Planets:
        """A built-in model's planets around those blocks of stars."""
        assert isinstance(self.model, str)
        built_in = MODELS[self.model]
        model = built_in.parameters(**self.parameters)
        sight = Sight(self.detection, seed) if self.detection else None
        parts = []
        for block in blocks:
            stars = np.arange(block * STARS_PER_BLOCK, min((block + 1) * STARS_PER_BLOCK, self.stars))
            planets = built_in.planets(model, stars, generator(seed, block), sight)
            for column in ("star_mass", "star_radius"):
                planets[column] = np.full(len(planets["star"]), getattr(model, column))
            parts.append(sight.detected(planets) if sight else planets)
        return joined(parts)


def _resolved(model: str | UserModel) -> str | UserModel:
    if callable(model):
        return _checked_function(model)
    if not isinstance(model, str):
        raise InputError(f"model is {model!r:.60}. Give {' or '.join(MODELS)}, or a function.")
    if ":" not in model:
        name = model.lower().replace("_", "-")
        if name not in MODELS:
            raise InputError(
                f"There is no model '{model}'. {suggestion(name, MODELS)} Name your own as MODULE:FUNCTION."
            )
        return name
    try:
        function = pkgutil.resolve_name(model)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import the model '{model}': {error}. Check its name and PYTHONPATH."
        ) from None
    return _checked_function(function)


def _checked_function(function: Any) -> UserModel:
    try:
        inspect.signature(function).bind("parameters", "rng")
    except (TypeError, ValueError):
        name = getattr(function, "__name__", type(function).__name__)
        raise InputError(
            f"The model {name} must be a function of two arguments: parameters and rng."
        ) from None
    return function


def _code_checksum(function: UserModel) -> str:
    """Pickle takes an importable function by name, so its module's text is needed to notice an edit."""
    with suppress(OSError, TypeError):
        module = inspect.getmodule(getattr(function, "func", function))
        if module and module.__name__ != "__main__":
            return tokenize(function, inspect.getsource(module))
    return tokenize(function)


def _catalogue_of(made: Any, name: str) -> Catalogue:
    if isinstance(made, Catalogue):
        return made.compute(scheduler="sync")
    if not isinstance(made, pd.DataFrame | Mapping):
        raise InputError(
            f"The model {name} returned {type(made).__name__}. Return a DataFrame or a dict, "
            "with a row for each planet and the columns system, period and radius."
        )
    frame = pd.DataFrame(made)
    if frame.empty:
        return Catalogue.from_ragged([], [], {column: np.empty(0) for column in COLUMNS})
    return assemble(replace(read_table(frame), place=f"The result of {name}"), name).catalogue
