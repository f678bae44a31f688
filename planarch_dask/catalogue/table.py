"""A table as a file holds it, whose cells become numbers or names on request."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planarch_dask.catalogue.units import squashed
from planarch_dask.errors import InputError, suggestion

MISSING = [
    "",
    "nan",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "null",
    "none",
    "-",
    "--",
    "---",
    "–",
    "—",
    "...",
    "…",
    "?",
]
SPREADSHEET_ERRORS = ["#div/0!", "#ref!", "#value!", "#name?", "#num!"]
TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
WITH_COMMA, ONE_GROUP = r"^[+-]?[\d.]*,\d[\d.,e+-]*$", r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
# Spellings that only one decimal mark explains. 1,234 and 1.234 fit neither.
DECIMAL_COMMA = r"^[+-]?((0?|\d{4,}),\d+|\d+,(\d{1,2}|\d{4,})|\d{1,3}(\.\d{3})+,\d+|\d+,\d+[eE][+-]?\d+)$"
DECIMAL_POINT = r"^[+-]?((0?|\d{4,})\.\d+|\d+\.(\d{1,2}|\d{4,})|\d{1,3}(,\d{3})+\.\d+|\d+\.\d+[eE][+-]?\d+)$"


def _row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True)
class Table:
    """Columns of text, or of the types that their container gave them."""

    data: pa.Table
    place: str
    container: str
    units: Mapping[str, str] = field(default_factory=dict)
    """The units that the container declares, by column."""
    comments: tuple[str, ...] = ()
    """The `#` lines above the header."""
    locate: Callable[[int], str] = _row_number
    """From a row's index to 'line 7' or 'row 5'."""
    spare_commas: bool = False
    """Whether the rows hold commas that are not separators, and so may be decimal marks."""
    commented_out: int = 0
    """How many whole rows were made comments."""

    def __len__(self) -> int:
        return self.data.num_rows

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.data.column_names)

    def find(self, name: str) -> str | None:
        """The column of this name, or else the only one that differs by letter case or punctuation."""
        if name in self.columns:
            return name
        alike = _by_spelling(self.columns).get(squashed(name), [])
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str) -> str:
        if found := self.find(name):
            return found
        raise InputError(f"{self.place} has no column '{name}'. {suggestion(name, self.columns)}")

    def keep(self, rows: np.ndarray) -> Table:
        """Only the rows marked True, which messages still place where the file has them."""
        if rows.all():
            return self
        origin, locate = np.flatnonzero(rows), self.locate
        return replace(self, data=self.data.filter(rows), locate=lambda row: locate(int(origin[row])))

    def fault(self, row: int, column: str, problem: str) -> InputError:
        """An error about one cell. `problem` follows the cell's value."""
        value = self._cells(column)[int(row)].as_py()
        shown = "a blank" if value in (None, "") else repr(value)
        return InputError(f"{self.place}, {self.locate(int(row))}, column '{column}': {shown} {problem}")

    def numbers(self, column: str) -> np.ndarray:
        """Floats, with NaN for a missing value and 1 and 0 for true and false. Other text is an error."""
        cells = self._cells(column)
        if pa.types.is_temporal(cells.type):
            raise InputError(f"{self.place}: column '{column}' holds times. Give plain numbers.")
        if self.spare_commas:
            return self._typed_numbers(column)
        is_truth = len(cells) and str(cells[0]).lower() in ("true", "false")
        try:
            return (cells.cast(pa.bool_()) if is_truth else cells).cast(pa.float64(), safe=False).to_numpy()
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return self._typed_numbers(column)

    def text(self, column: str) -> pa.Array:
        """Cells without their padding; empty where missing."""
        try:
            return _trimmed(self._cells(column).cast(pa.string()).combine_chunks()).fill_null("")
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise InputError(f"{self.place}: column '{column}' must hold one value in each row.") from None

    def labels(self, column: str) -> pa.Array:
        """Identifiers as text, with 3.0 written 3; empty where missing."""
        cells = self._cells(column)
        if pa.types.is_floating(cells.type):
            values = cells.to_numpy().astype(float)
            if np.all(np.isnan(values) | ((values == np.round(values)) & (abs(values) < 2**53))):
                return pa.array(values, from_pandas=True).cast(pa.int64()).cast(pa.string()).fill_null("")
        if pa.types.is_string(cells.type) and not cells.null_count:  # a simulation's numbers, quickly
            digits = cells.combine_chunks()
            if _all(pc.ends_with(digits, ".0")):
                digits = pc.utf8_slice_codeunits(digits, 0, -2)
            if _all(pc.ascii_is_decimal(digits)):
                return digits
        encoded = self.text(column).dictionary_encode()
        names = encoded.dictionary
        names = pc.if_else(
            pc.is_in(pc.utf8_lower(names), pa.array([*MISSING, *SPREADSHEET_ERRORS])), "", names
        )
        if _any_match(names, r"[^ -~]|^\d[\d ]*[ .,eE][\d .,eE+]*$"):
            names = pa.array([self._plain_label(name, column) for name in names.to_pylist()])
        return names.take(encoded.indices)

    def _plain_label(self, name: str, column: str) -> str:
        """Undoes what programs do to an identifier that looks like a number."""
        if scientific := re.fullmatch(r"\d(?:[.,](\d+))?[eE]\+(\d+)", name):
            if int(scientific[2]) > max(min(len(scientific[1] or ""), 15), 6):
                row = pc.index(self.text(column), name).as_py()
                raise self.fault(row, column, "is an identifier that lost digits. Save that column as text.")
            return f"{float(name.replace(',', '.')):.16g}"
        if re.fullmatch(r"\d{1,3}(([,\s]\d{3})+|(\.\d{3}){2,})", name):
            return re.sub(r"\D", "", name)
        if number := re.fullmatch(r"(\d+)[.,](\d+)", name):  # 1.000 may be a thousand, so it stays
            return number[1] if not int(number[2]) and number[2] != "000" else f"{number[1]}.{number[2]}"
        return unicodedata.normalize("NFC", name)

    def _cells(self, column: str) -> pa.ChunkedArray:
        first, *others = (self.data.column(i) for i in self.data.schema.get_all_field_indices(column))
        if not all(first.equals(other) for other in others):
            raise InputError(f"{self.place} has two different columns named '{column}'. Rename one.")
        return first

    def _typed_numbers(self, column: str) -> np.ndarray:
        """Numbers as people and spreadsheets write them."""
        cells = pc.replace_substring(pc.utf8_lower(self.text(column)), "−", "-")
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
        for word, number in TRUTH.items():
            cells = pc.if_else(pc.equal(cells, word), number, cells)
        cells = pc.replace_substring_regex(cells, r"(\d)d([+-]?\d+)$", r"\1e\2")  # Fortran's exponent
        cells = pc.replace_substring_regex(cells, r"(\d)[ \x{a0}\x{202f}'’](\d{3})\b", r"\1\2")
        if _any_match(cells, WITH_COMMA) or (self.spare_commas and _any_match(cells, ONE_GROUP)):
            cells = self._with_decimal_points(cells, column)
        row = pc.index(pc.match_substring_regex(cells, NUMBER), False).as_py()
        if row >= 0:
            raise self.fault(row, column, "is not a number. Correct it, or leave the cell empty.")
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)

    def _with_decimal_points(self, cells: pa.Array, column: str) -> pa.Array:
        """The column's own cells tell a decimal comma from a thousands separator, or else the table's do."""
        marks = _decimal_marks([cells]) or self._decimal_marks
        if len(marks) == 2 and not _any_match(cells, r"\.") and not self._groups_with_commas:
            marks = {","}  # other columns kept their points, but no comma in the table parts thousands
        if marks == {","}:
            # Beside 2,5, the cell 1.234 may be a slip. Beside 1.234,5, it is a thousand.
            unclear = None if _any_match(cells, r"\.\d{3},") else ONE_GROUP
            plain = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
        elif marks == {"."}:
            grouped = pc.match_substring_regex(cells, r"^[+-]?\d{1,3}(,\d{3})+(\.\d+)?$")
            unclear, plain = None, pc.if_else(grouped, pc.replace_substring(cells, ",", ""), cells)
        else:
            unclear, plain = WITH_COMMA, cells
        if not unclear or (row := pc.index(pc.match_substring_regex(cells, unclear), True).as_py()) < 0:
            return plain
        problem = "leaves it unclear whether the decimal mark is a comma or a point."
        raise self.fault(row, column, f"{problem} Write numbers with a point and no thousands separator.")

    @property
    def _text_columns(self) -> list[pa.Array]:
        return [_trimmed(cells) for cells in self.data.columns if pa.types.is_string(cells.type)]

    @property
    def _groups_with_commas(self) -> bool:
        return any(_any_match(cells, r"^[+-]?\d{1,3},\d{3}[.,]\d") for cells in self._text_columns)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return _decimal_marks(self._text_columns)


@lru_cache(64)
def _by_spelling(columns: tuple[str, ...]) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for column in columns:
        spellings.setdefault(squashed(column), []).append(column)
    return spellings


def _trimmed(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, " \t\r\n\xa0\u200b\ufeff")


def _all(marks: pa.Array) -> bool:
    return marks.true_count == len(marks)


def _any_match(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _decimal_marks(columns: list[pa.Array]) -> set[str]:
    patterns = {",": DECIMAL_COMMA, ".": DECIMAL_POINT}
    return {
        mark for mark, pattern in patterns.items() if any(_any_match(cells, pattern) for cells in columns)
    }
