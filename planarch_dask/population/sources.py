"""Recipes for many simulated or observed catalogues, which tasks make when they need them."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from planarch_dask.catalogue.catalogue import Catalogue
from planarch_dask.catalogue.source import Source
from planarch_dask.fingerprint import digest
from planarch_dask.population.detection import TransitSurvey, detection_of
from planarch_dask.population.observe import observed
from planarch_dask.population.parameters import Tilts
from planarch_dask.population.simulator import Simulator, UserModel

SEEN_SHARE, HOST_SHARE = 0.025, 0.5  # rough shares of stars with a system, for sizing tasks


class Case(NamedTuple):
    name: str
    group: str
    """What the realisations of one combination share; empty if there is only one."""
    parameters: dict[str, Any]
    seed: int


class Variation(NamedTuple):
    """`realisations` catalogues for each combination of the values in `grid`."""

    parameters: Mapping[str, Any]
    grid: Mapping[str, Sequence[Any]]
    realisations: int
    seed: int
    name: str | None

    def cases(self, stem: str | None, *key: str) -> Iterator[Case]:
        for combination in itertools.product(*self.grid.values()):
            values = dict(zip(self.grid, combination, strict=True))
            label = " ".join(filter(None, [stem, *(f"{name}={value}" for name, value in values.items())]))
            for realisation in range(self.realisations):
                # A seed follows from the values, so a longer grid leaves the other catalogues as they were.
                item = (values, realisation, key)
                seed = int(digest(self.seed, item)[:15], 16) if any(item) else self.seed
                names = (f"{label} #{realisation + 1}", label) if self.realisations > 1 else (label, "")
                yield Case(*names, {**self.parameters, **values}, seed)


def simulated_sources(
    model: str | UserModel, stars: int, survey: TransitSurvey | None, variation: Variation
) -> list[Source]:
    base = Simulator.of(model, stars, next(variation.cases(None)).parameters, survey)
    size = int(stars * (SEEN_SHARE if base.detection else HOST_SHARE))
    sources = []
    for case in variation.cases(variation.name or (None if variation.grid else base.name)):
        simulator = base.with_values(case.parameters)
        load = partial(_named, case.name, simulator.parameters, simulator.catalogue, case.seed)
        checksum = digest(simulator.checksum, case.seed)
        sources.append(Source(case.name, load, checksum, size, simulator.parameters, case.group))
    return sources


def observed_sources(
    intrinsic: Sequence[Source], survey: TransitSurvey, views: int, variation: Variation
) -> list[Source]:
    detection, sources = detection_of(survey), []
    for source in intrinsic:
        # Several files each get a seed of their own, or all would be seen from the same directions.
        key = [source.name] if len(intrinsic) > 1 else []
        stem = " ".join([variation.name, *key]) if variation.name else f"observed {source.name}"
        for case in variation.cases(stem, *key):
            settings = (
                detection,
                case.seed,
                views,
                Tilts.checked(case.parameters) if case.parameters else None,
            )
            parameters = {**source.parameters, **case.parameters}
            load = partial(_named, case.name, parameters, _observed, source, *settings)
            size = int(source.size * views * SEEN_SHARE / HOST_SHARE)
            group = case.group or ("" if variation.grid else source.group)
            sources.append(
                Source(case.name, load, digest(source.checksum, settings), size, parameters, group)
            )
    return sources


def _named(
    name: str, parameters: Mapping[str, Any], make: Callable[..., Catalogue], *arguments: Any
) -> Catalogue:
    return replace(make(*arguments), name=name, parameters=parameters)


def _observed(source: Source, *settings: Any) -> Catalogue:
    return observed(source.load(), *settings)
