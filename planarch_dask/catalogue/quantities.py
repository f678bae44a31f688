"""A table's columns as checked numbers in a Catalogue's units, with their errors."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from planarch_dask.catalogue.columns import COLUMNS
from planarch_dask.catalogue.format import Columns, Format, Given, matches
from planarch_dask.catalogue.names import error_columns, meaning, measured_name, unit_in_name
from planarch_dask.catalogue.recognise import OWN
from planarch_dask.catalogue.table import Table
from planarch_dask.catalogue.units import own_unit, unit_choices, unit_size
from planarch_dask.errors import InputError, counted, suggestion

# A median outside these is in another unit. Single values are not: Kepler lists a radius of 109,061.
PLAUSIBLE = {
    "period": (0.1, 5e4),
    "radius": (0.3, 40.0),
    "mass": (0.05, 5e4),
    "inclination": (math.pi, 180.0),
    "duration": (0.5, 50.0),
    "depth": (0.0, 0.2),
    "star_mass": (0.01, 50.0),
    "star_radius": (0.005, 60.0),
}
ESSENTIAL = ("period", "radius", "mass")
NO_USUAL_UNIT = ("duration", "depth")
ZERO_IS_BLANK = (*ESSENTIAL, "duration", "depth", "star_mass", "star_radius", "star_teff")
SIGNED = ("star_logg", "star_metallicity", "impact", "tilt", "node")


@dataclass
class Quantities:
    """Reads the columns that a format declares, row for row with the table."""

    table: Table
    format: Format
    asked_units: Mapping[str, str]
    columns: Columns = field(default_factory=dict)
    origins: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each of our columns, the file's column and the unit in which it was read."""
    notices: list[str] = field(default_factory=list)

    def read(self) -> Quantities:
        self.asked_units = {self._our_name(name): unit for name, unit in self.asked_units.items()}
        for ours, choices in self.format.columns.items():
            for choice in choices:
                if found := self.table.find(choice.column):
                    self._read_column(ours, choice._replace(column=found))
        if self.format.finish:
            self.notices += self.format.finish(self.table, self.columns)
        self._set_aside_unmeasured_masses()
        return self

    def _our_name(self, name: str) -> str:
        """`units` may name a column as we do or as the file does."""
        theirs = {c.column.casefold(): ours for ours, choices in self.format.columns.items() for c in choices}
        ours = name if name in COLUMNS else theirs.get(name.casefold(), "mass" if name == "msini" else name)
        if not own_unit(ours.removesuffix("_error")):
            with_units = [column for column in COLUMNS if own_unit(column)]
            raise InputError(f"units: '{name}' is no column with a unit. {suggestion(name, with_units)}")
        return ours

    def _read_column(self, ours: str, choice: Given) -> None:
        values = self._checked(ours, choice.column)
        unit = self._unit(ours, choice, values) if own_unit(ours.removesuffix("_error")) else ""
        if unit is None:
            return
        size = self._size(unit, ours, choice.column)
        read = {ours: values * size}
        if errors := error_columns(choice.column, self.table.columns):
            read[f"{ours}_error"] = self._error(errors, ours, size)
        limits = self._limits(choice.column)
        if ours == "mass":
            # A few shared strings: several times quicker to reorder, join and send than NumPy's own text.
            read["mass_kind"] = np.array([choice.kind, ""], object)[np.isnan(values).astype(int)]
            read["mass_limit"] = np.where(limits, read[ours], np.nan)
        if limits.any():
            read[ours][limits] = np.nan
        if errors:
            read[f"{ours}_error"][np.isnan(read[ours])] = np.nan
        self._fill_gaps(ours, read)
        self.origins.setdefault(ours, (choice.column, unit))

    def _fill_gaps(self, ours: str, read: Columns) -> None:
        if ours not in self.columns:
            self.columns |= read
            return
        gaps = np.isnan(self.columns[ours])
        if ours.endswith("_error"):  # chosen by the user, so it replaces the one that was found
            gaps[:] = True
        if ours == "mass":
            gaps &= np.isnan(self.columns["mass_limit"])
        for key, values in read.items():
            self.columns[key] = np.where(gaps, values, self.columns.get(key, np.nan))

    def _checked(self, ours: str, column: str) -> np.ndarray:
        values = self.table.numbers(column)
        if ours.endswith("_error"):
            return abs(values)
        if ours in SIGNED or (ours not in COLUMNS and ours != "semi_major_axis"):
            return abs(values) if ours == "impact" else values
        if values.min() > 0 and values.max() < (1 if ours == "eccentricity" else np.inf):
            return values
        wrong = (values < 0) | np.isinf(values)
        if ours == "eccentricity":
            wrong |= values >= 1
        if wrong.any():
            # A published table's oddities in other columns are not the user's to mend.
            if self.format.name == OWN or ours in ESSENTIAL:
                problem = "is negative" if values[wrong.argmax()] < 0 else "is too large"
                remedy = "Correct it, or leave the cell empty."
                raise self.table.fault(wrong.argmax(), column, f"{problem} for the {ours}. {remedy}")
            self.notices.append(
                f"took {counted(int(wrong.sum()), 'impossible value')} of {column} as missing."
            )
        zero = (values == 0) & (ours in ZERO_IS_BLANK)
        if zero.any() and self.format.name == OWN and ours != "period":
            self.notices.append(f"took {counted(int(zero.sum()), 'zero')} in column '{column}' as missing.")
        return np.where(wrong | zero, np.nan, values)

    def _declared_unit(self, column: str, ours: str) -> str:
        if unit := self.table.units.get(column):
            return unit
        column = measured_name(column) or column
        meant = meaning(column)
        return meant.unit if meant else unit_in_name(column, ours.removesuffix("_error"))

    def _size(self, unit: str, ours: str, column: str) -> float:
        ours = ours.removesuffix("_error")
        size = unit_size(unit, ours) if unit and own_unit(ours) else 1.0
        if size is None:
            raise InputError(
                f"{self.table.place}, column '{column}': '{unit}' is not a known unit of {ours}. "
                f"Set units: {ours}=UNIT, with {unit_choices(ours)}."
            )
        return size

    def _unit(self, ours: str, choice: Given, values: np.ndarray) -> str | None:
        """The file's own word first, then the user's, then custom. None if the column is best left out.

        One `units` serves all the files of a job, so it must not rescale those that are right without it.
        """
        measured, column = ours.removesuffix("_error"), choice.column
        asked = self.asked_units.get(ours) or self.asked_units.get(measured)
        declared = self._declared_unit(column, ours)
        unit = declared or choice.unit or own_unit(measured)
        if asked:
            size, stated = self._size(asked, ours, column), unit_size(unit, measured)
            holds = stated and (declared or (choice.unit and _is_plausible(ours, values, stated)))
            if not (stated and holds) or math.isclose(size, stated, rel_tol=1e-4):
                return asked
            self.notices.append(f"column '{column}' is in {unit}, so units: {ours}={asked} was not applied.")
            return unit
        size = self._size(unit, ours, column)
        if _is_plausible(ours, values, size):
            return unit
        median = f"column '{column}' has a median of {np.nanmedian(values):.3g}"
        middle = np.nanmedian(values) * size
        if declared:
            if ours in ("radius", "mass") and middle > PLAUSIBLE[ours][1]:
                raise InputError(
                    f"{self.table.place}: {median} {unit}, too large for planets. If it is the stars', set "
                    f"columns: star_{ours}={column}; if it is right, set units: {ours}={unit}."
                )
            return unit
        # A published format is doubted only where someone may have converted it. Models grow tiny bodies.
        is_embryo = self.format.population == "intrinsic" and middle < PLAUSIBLE[ours][0]
        if choice.unit and (ours not in ("radius", "mass") or is_embryo):
            return unit
        problem = f"{median}, which is unlikely for the {ours} in {unit}"
        remedy = f"State its unit with units: {ours}=UNIT ({unit_choices(ours)})."
        if ours not in NO_USUAL_UNIT:
            raise InputError(f"{self.table.place}: {problem}. {remedy}")
        self.notices.append(f"{problem}, so it was left out. {remedy}")
        return None

    def _error(self, columns: tuple[str, ...], ours: str, size: float) -> np.ndarray:
        """The mean size of the upper and lower errors, of those that are given."""
        total, count = np.zeros(len(self.table)), np.zeros(len(self.table))
        for column in columns:
            unit = own_unit(ours) and self._declared_unit(column, ours)
            known = unit and (unit_size(unit, ours) or ours not in self.asked_units)
            errors = abs(self.table.numbers(column)) * (self._size(unit, ours, column) if known else size)
            total += np.where(np.isfinite(errors), errors, 0)
            count += np.isfinite(errors)
        return total / np.where(count, count, np.nan)

    def _limits(self, column: str) -> np.ndarray:
        """The values that are flagged as limits, in the archive's way or in VizieR's."""
        archive = matches(self.table, f"{column}lim", r"-?1([.,]0*)?")
        return archive | matches(self.table, f"l_{column}", ".*[<>].*")

    def _set_aside_unmeasured_masses(self) -> None:
        """Limits and predictions move from `mass` to columns of their own."""
        if "mass" not in self.columns:
            return
        columns, kinds = self.columns, self.columns["mass_kind"]
        kinds[np.isfinite(columns["mass_limit"])] = "limit"
        for kind in ("limit",) if self.format.keeps_predicted else ("limit", "predicted"):
            marked = (kinds == kind) & np.isfinite(columns["mass"])
            aside = np.where(marked, columns["mass"], columns.pop(f"mass_{kind}", np.nan))
            for key in {"mass", "mass_error"} & set(columns):
                columns[key][marked] = np.nan
            if np.isfinite(aside).any():
                columns[f"mass_{kind}"] = aside


def _is_plausible(ours: str, values: np.ndarray, size: float) -> bool:
    if ours not in PLAUSIBLE:
        return True
    low, high = PLAUSIBLE[ours]
    inside = np.count_nonzero((values > low / size) & (values <= high / size))
    # Counting usually settles it, and costs far less than a median.
    return bool(
        2 * inside > len(values) or np.isnan(values).all() or low < np.nanmedian(values) * size <= high
    )
