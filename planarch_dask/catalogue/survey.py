"""A radial-velocity survey: the stars searched, the planets found, and each star's injection tests."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from planarch_dask.catalogue.catalogue import Range, checked_range
from planarch_dask.catalogue.containers import read_table
from planarch_dask.catalogue.datasets import PREFIX, dataset_folder, dataset_name
from planarch_dask.catalogue.locations import SUFFIXES, stem
from planarch_dask.catalogue.survey_columns import SIZES, STAR_COLUMNS, SurveyTable, check_keys
from planarch_dask.errors import InputError, counted, some_of, suggestion, user_path
from planarch_dask.fingerprint import digest

SAMPLES: dict[str, dict[str, Range]] = {
    "sun_like": {"teff": (4700, 6500), "logg": (np.nextafter(4, 5), np.inf)},
    "all": {},
}
# What each table may be called in a survey's folder, the preferred name first.
FILE_NAMES = {
    "stars": ("stars", "stellar_parameters"),
    "planets": ("planets", "planet_list"),
    "injections": ("injections", "recoveries", "recoveries_all"),
}
# CLS marks known planets and candidates, then stellar companions and three kinds of false positive.
PLANET_STATUS = ("K", "C")
OTHER_STATUS = ("S", "A", "R", "N")


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    """What `read_survey` returns, in au, Earth masses and m/s.

    `stars` is the sample and `cut_stars` the rest, by name. `planets` and `injections` are those of the
    sample: `star` (a position in `stars`), `axis`, `msini` or `amplitude` or both, and `recovered`.
    """

    name: str
    stars: pd.DataFrame
    cut_stars: pd.DataFrame
    planets: pd.DataFrame
    injections: pd.DataFrame
    notices: tuple[str, ...] = ()

    @property
    def n_stars(self) -> int:
        return len(self.stars)

    @property
    def star_names(self) -> np.ndarray:
        return self.stars.index.to_numpy(object)

    @property
    def sizes(self) -> list[str]:
        """Which of msini and amplitude both the planets and the injections have."""
        return [size for size in SIZES if size in self.planets and size in self.injections]

    def require(self, size: str) -> None:
        """Raise unless every planet and injection has this quantity."""
        for role, rows in (("planets", self.planets), ("injections", self.injections)):
            if size not in rows:
                raise InputError(
                    f"The {role} of {self.name} have no {size}. "
                    f"Name its column with columns: {role}.{size}=NAME, or choose other classes."
                )
        if len(lacking := self.planets.index[self.planets[size].isna()]):
            raise InputError(
                f"{self.name} has no {size} for {some_of(lacking)}. Fill it in, or choose other classes."
            )

    @cached_property
    def checksum(self) -> str:
        frames = (self.planets, self.injections)
        return digest(self.star_names, [{key: rows[key].to_numpy() for key in rows} for rows in frames])

    def __repr__(self) -> str:
        sizes = {"star": self.stars, "planet": self.planets, "injection": self.injections}
        return (
            f"<Survey '{self.name}': {', '.join(counted(len(rows), noun) for noun, rows in sizes.items())}>"
        )


def read_survey(
    survey: str | os.PathLike[str] | None = None,
    *,
    stars: Any = None,
    planets: Any = None,
    injections: Any = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    status: str | Sequence[str] | None = None,
    sample: Literal["sun_like", "all"] | None = None,
    teff: Range | None = None,
    logg: Range | None = None,
    ranges: Mapping[str, Range] | None = None,
) -> Survey:
    """From "dataset:cls", a folder, or three tables: each a path, a DataFrame or an astropy table.

    `injections` may also be a folder of RVSearch files, NAME_recoveries.csv or NAME/recoveries.csv.
    `columns` and `units` have keys such as "planets.msini". `status` lists the values of that column which
    mark planets. `sample` defaults to "sun_like" if the stars have temperatures and gravities. `teff`,
    `logg` and `ranges` of other stellar columns are closed, and replace the sample's range of that column.
    """
    columns, units = columns or {}, units or {}
    check_keys(columns, units)
    name, folder = _folder(survey, planets)
    given = {"stars": stars, "planets": planets, "injections": injections}
    places = {role: _in_folder(folder, role) if place is None else place for role, place in given.items()}

    def opened(role: str, place: Any) -> SurveyTable:
        table = read_table(place)
        named = (
            table if isinstance(place, str | os.PathLike) else replace(table, place=f"the table of {role}")
        )
        return SurveyTable(named, role, columns, units)

    star_table = opened("stars", places["stars"])
    every_star = _stars(star_table)
    cuts = {"teff": teff, "logg": logg, **(ranges or {})}
    kept, notices = _cut(
        star_table, every_star, sample, {key: cut for key, cut in cuts.items() if cut is not None}
    )
    roll = _Roll(every_star.index.to_numpy(object), kept, star_table.table.place)

    found = _planets(_only_planets(opened("planets", places["planets"]), status), roll)
    place = places["injections"]
    if isinstance(place, str | os.PathLike) and user_path(place).is_dir():
        tests = _injection_folder(user_path(place), roll, lambda path: opened("injections", path))
    else:
        tests = _injection_table(opened("injections", place), roll)
    read = Survey(name, every_star[kept], every_star[~kept], found, tests, tuple(notices))
    untested = read.star_names[np.bincount(tests["star"], minlength=read.n_stars) == 0]
    if untested.size:
        raise InputError(
            f"{name} has no injections for {counted(untested.size, 'star')}: {some_of(untested)}. "
            "Add them, or leave those stars and their planets out."
        )
    return read


@dataclass(frozen=True)
class _Roll:
    """Every star's name, and whether the cuts kept it."""

    names: np.ndarray
    kept: np.ndarray
    place: str

    def positions(self, names: Sequence[str] | np.ndarray, place: object) -> np.ndarray:
        """Each name's position in the sample, or −1 if the star was cut."""
        found = pd.Index(map(_join_key, self.names)).get_indexer([_join_key(name) for name in names])
        if strangers := [name for name, at in zip(names, found, strict=True) if at < 0]:
            raise InputError(
                f"{place} names {counted(len(strangers), 'star')} not found in {self.place}: "
                f"{some_of(strangers)}. Spell each name alike in every table, and list every star searched."
            )
        return np.where(self.kept, np.cumsum(self.kept) - 1, -1)[found]


def _join_key(name: str) -> str:
    """'HD 10002' is 'hd10002' in a file's name, where macOS may also spell an accent in two characters."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def _folder(source: str | os.PathLike[str] | None, planets: Any) -> tuple[str, Path | None]:
    """The survey's name, and where its tables are."""
    if source is None:
        return stem(Path(planets)) if isinstance(planets, str | os.PathLike) else "survey", None
    if os.fspath(source).startswith(PREFIX):
        if dataset_name(os.fspath(source)) != "cls":
            raise InputError(f"{source} has no injection tests. The survey that has them is dataset:cls.")
        return "cls", dataset_folder("cls")
    folder = user_path(source)
    if not folder.is_dir():
        raise InputError(
            f"{source} is not a folder. Give a survey's folder, or give stars, planets and injections."
        )
    return folder.resolve().name, folder


def _in_folder(folder: Path | None, role: str) -> Path:
    if folder is None:
        raise InputError(
            f"No {role} were given. Give dataset:cls, a folder, or stars, planets and injections."
        )
    for name in FILE_NAMES[role]:
        found = sorted(path for path in folder.iterdir() if SUFFIXES.sub("", path.name).casefold() == name)
        if len(found) > 1:
            raise InputError(f"{folder} holds {some_of(path.name for path in found)}. Give one as {role}.")
        if found:
            return found[0]
    raise InputError(f"{folder} has no table of {role}. Call it {role}.csv, or give its path as {role}.")


def _stars(stars: SurveyTable) -> pd.DataFrame:
    distinct, rows = stars.names()
    names = distinct[rows]
    again = pd.Index(map(_join_key, names)).duplicated()
    if again.any():
        raise stars.table.fault(
            again.argmax(), stars.require("star"), "is listed twice. Keep one row a star."
        )
    known = {key: stars.table.numbers(column) for key in STAR_COLUMNS if (column := stars.find(key))}
    return pd.DataFrame(known, pd.Index(names, name="star"))


def _cut(
    table: SurveyTable, stars: pd.DataFrame, sample: str | None, cuts: Mapping[str, Range]
) -> tuple[np.ndarray, list[str]]:
    """Which stars are kept, and a notice that says so."""
    sample = sample or ("sun_like" if set(STAR_COLUMNS) <= set(stars) else "all")
    if sample not in SAMPLES:
        raise InputError(f"There is no sample '{sample}'. {suggestion(sample, SAMPLES)}")
    kept, unknown, rules = np.ones(len(stars), bool), np.zeros(len(stars), bool), []
    for key, limits in (SAMPLES[sample] | dict(cuts)).items():
        low, high = checked_range(key, limits)
        values = table.table.numbers(table.require(key) if key in STAR_COLUMNS else table.table.require(key))
        kept &= (values >= low) & (values <= high)
        unknown |= np.isnan(values)
        rules.append(f"{key} above {low:g}" if high == np.inf else f"{key} from {low:g} to {high:g}")
    rule = " and ".join(rules)
    remedy = "Set sample to all to start from every star." if sample != "all" else ""
    if not kept.any():
        raise InputError(f"{table.table.place} has no stars{rule and ' with '}{rule}. {remedy}".strip())
    notices = [f"Kept {kept.sum():,} of {len(kept):,} stars: those with {rule}. {remedy}".strip()]
    if unknown.any():
        notices.append(f"Left out for lack of a value to cut on: {some_of(stars.index[unknown])}.")
    return kept, [] if kept.all() else notices


def _only_planets(planets: SurveyTable, status: str | Sequence[str] | None) -> SurveyTable:
    column = planets.find("status") if status is None else planets.require("status")
    if column is None:
        return planets
    marks = pd.Series(planets.table.text(column).to_pylist(), dtype=str).str.upper()
    wanted = [mark.upper() for mark in np.atleast_1d(PLANET_STATUS if status is None else status)]
    if status is None and (odd := ~marks.isin([*PLANET_STATUS, *OTHER_STATUS])).any():
        problem = (
            f"is not a status of CLS. List those that mark planets as status, from {some_of(marks.unique())}."
        )
        raise planets.table.fault(odd.argmax(), column, problem)
    if status is not None and (absent := set(wanted) - {*marks, *PLANET_STATUS, *OTHER_STATUS}):
        raise InputError(
            f"{planets.table.place}: no row has the status {some_of(sorted(absent))}. "
            f"Choose from {some_of(marks.unique(), 12)}."
        )
    return replace(planets, table=planets.table.keep(marks.isin(wanted).to_numpy()))


def _planets(table: SurveyTable, roll: _Roll) -> pd.DataFrame:
    """By star and then outwards, with labels such as '75732 #2'."""
    names, rows = table.names()
    planets = table.quantities().assign(star=roll.positions(names, table.table.place)[rows])
    again = planets.duplicated() & (planets["star"] >= 0)
    if again.any():
        raise table.table.fault(again.argmax(), table.require("star"), "has this planet twice. Keep one row.")
    planets = planets[planets["star"] >= 0].sort_values(["star", "axis"])
    hosts, order = roll.names[roll.kept][planets["star"]], planets.groupby("star").cumcount() + 1
    return planets.set_axis([f"{host} #{number}" for host, number in zip(hosts, order, strict=True)])


def _injection_table(table: SurveyTable, roll: _Roll) -> pd.DataFrame:
    names, rows = table.names()
    star = roll.positions(names, table.table.place)[rows]
    return table.quantities().assign(star=star, recovered=table.recovered())[star >= 0].reset_index(drop=True)


def _injection_folder(folder: Path, roll: _Roll, opened: Callable[[Path], SurveyTable]) -> pd.DataFrame:
    """Only the files of the sample are read."""
    paths = sorted(path for path in folder.glob("[!.~]*") if re.search(r"(?i)_recoveries\.", path.name))
    nested = sorted(folder.glob("[!.]*/recoveries.csv"))
    names = [stem(path)[: -len("_recoveries")] for path in paths] + [path.parent.name for path in nested]
    if not names:
        raise InputError(f"{folder} holds no NAME_recoveries.csv or NAME/recoveries.csv. Check the path.")
    if (again := pd.Index(map(_join_key, names)).duplicated()).any():
        raise InputError(f"{folder} holds two files for the star {names[again.argmax()]}. Keep one.")
    parts: dict[Path, pd.DataFrame] = {}
    for star, path in sorted(zip(roll.positions(names, folder), paths + nested, strict=True)):
        if star >= 0:
            table = opened(path)
            parts[path] = table.quantities().assign(star=star, recovered=table.recovered())
    if not parts:
        return pd.DataFrame({"star": np.array([], int)})
    tests = pd.concat(parts.values(), ignore_index=True)
    for path, part in parts.items():
        if lacking := set(tests) - set(part):
            raise InputError(f"{path} has no column for {some_of(lacking)}, as the other files do. Add it.")
    return tests
