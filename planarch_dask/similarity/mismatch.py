"""Notices where a catalogue and its reference were not cut or seen alike, which can decide a ranking."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from planarch_dask.catalogue.catalogue import Catalogue
from planarch_dask.catalogue.columns import column_attrs
from planarch_dask.errors import first_notices, some_of

SMALLEST_SHARE = 0.02  # of the planets: fewer beyond the other side's range hardly move the distance
CHANCE = 1e-5  # that two draws from one population earn a notice at one end of one range
MOST_NOTICES = 10


def mismatches(reference: Catalogue, catalogue: Catalogue, columns: Iterable[str]) -> Iterator[str]:
    if {reference.population, catalogue.population} == {"intrinsic", "observed"}:
        yield (
            f"{catalogue.name}: this is an {catalogue.population} population and the reference an "
            f"{reference.population} one, so the distance mostly measures what the survey misses. "
            "Observe the intrinsic one first (planarch simulate, or observe in Python)."
        )
    for column in columns:
        if column not in reference.columns:
            continue
        own, other = catalogue[column], reference[column]
        if _reaches_beyond(catalogue, reference, column) or _reaches_beyond(reference, catalogue, column):
            units = column_attrs(column).get("units", "")
            yield (
                f"{catalogue.name}: {column} spans {_span(own, units)}, and in the reference "
                f"{_span(other, units)}. If cuts made them differ, select one range of {column} for both."
            )
    few, many = sorted((catalogue, reference), key=lambda side: side.multiplicity.min())
    if _unlikely(int(np.sum(few.multiplicity < many.multiplicity.min())), few, many):
        yield (
            f"{catalogue.name}: the smallest multiplicity is {catalogue.multiplicity.min()}, "
            f"and in the reference {reference.multiplicity.min()}. If cuts made them differ, set "
            "min_planets (--min-planets)."
        )


def _span(values: np.ndarray, units: str) -> str:
    return f"{np.nanmin(values):.3g} to {np.nanmax(values):,.4g} {units}".strip()


def _reaches_beyond(side: Catalogue, other: Catalogue, column: str) -> bool:
    values, limits = side[column], other[column]
    return any(
        beyond.mean() >= SMALLEST_SHARE and _unlikely(len(side.systems_of(beyond)), side, other)
        for beyond in (values < limits.min(), values > limits.max())
    )


def _unlikely(count: int, side: Catalogue, other: Catalogue) -> bool:
    """Whether one population would hardly put its `count` most extreme systems all on one side."""
    # Shares of both kinds, since a side with more planets in each system reaches further too.
    share = max(
        side.n_systems / (side.n_systems + other.n_systems),
        side.n_planets / (side.n_planets + other.n_planets),
    )
    return share**count < CHANCE


def summarised(names: Iterable[str], notices: Iterable[str]) -> list[str]:
    """From each catalogue's notices, a line each: one notice of every kind, and who else has it."""
    kinds: dict[str, list[tuple[str, str]]] = {}
    for name, text in zip(names, notices, strict=True):
        for line in text.splitlines():
            opening = re.split(r", in |\. ", line.split(": ", 1)[-1])[0]
            kinds.setdefault(re.sub(r"\S*\d\S*|s\b", "", opening), []).append((name, line))
    lines = []
    for (first_name, first), *rest in kinds.values():
        others = [name for name in dict(rest) if name != first_name]
        lines += [line for name, line in [(first_name, first), *rest] if name == first_name]
        lines[-1] += f" Likewise {some_of(others, 3)}." if others else ""
    return first_notices(lines, MOST_NOTICES, "The result holds {}, by catalogue.")
