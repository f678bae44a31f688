"""A job's `[sweep]` table: its keys, their values, and the job that each cell stands for."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from pydantic import Field, model_validator

from planarch_dask.errors import InputError
from planarch_dask.jobs.spec import Job
from planarch_dask.jobs.table import Table
from planarch_dask.validation import validated

MOST_CELLS = 1_000_000


class Span(Table):
    """Values from `start` to `stop`, both included."""

    start: int | float
    stop: int | float
    step: int | float | None = Field(None, gt=0, description="Their spacing. The default is 1.")
    count: int | None = Field(None, ge=2, description="Or their number.")
    log: bool = Field(False, description="With count: space them evenly in the logarithm.")

    @model_validator(mode="after")
    def _consistent(self) -> Span:
        if not -math.inf < self.start <= self.stop < math.inf:
            raise ValueError("start must not be above stop")
        if self.count and self.step:
            raise ValueError("Give step or count, not both")
        if self.log and not (self.count and self.start > 0):
            raise ValueError("log needs a count, and a start above zero")
        if self.length > MOST_CELLS:
            raise ValueError(f"That is {self.length:,} values; the limit is {MOST_CELLS:,}")
        return self

    @property
    def length(self) -> int:
        return self.count or math.floor((self.stop - self.start) / (self.step or 1) + 1e-9) + 1

    def values(self) -> list[float]:
        last = self.length - 1
        if self.log:
            values = [self.start * (self.stop / self.start) ** (i / last) for i in range(self.length)]
        else:
            step = (self.stop - self.start) / last if self.count else self.step or 1
            values = [self.start + i * step for i in range(self.length)]
        # So that 0.1 + 0.2 is the 0.3 that a user selects by.
        return [value if isinstance(value, int) else float(f"{value:.12g}") for value in values]


def read_axes(table: Any, prefix: str = "") -> dict[str, list[Any]]:
    """The values of each swept key. A key inside a table is dotted, as `parameters.sigma`."""
    if not isinstance(table, Mapping):
        raise InputError("sweep is not a table. Write [sweep], then a line such as min_planets = [1, 2, 3].")
    axes: dict[str, list[Any]] = {}
    for name, values in table.items():
        key = prefix + name
        if key.partition(".")[0] in ("kind", *Job.model_fields):
            raise InputError(f"'{key}' cannot be swept: it does not change what is computed.")
        if isinstance(values, Mapping) and not {"start", "stop"} & set(values):
            axes |= read_axes(values, f"{key}.")
            continue
        if isinstance(values, Mapping):
            values = validated(Span, values, place=f"In the range of sweep.{key}").values()
        if not isinstance(values, list) or not values:
            raise InputError(f"sweep.{key} is {values!r}. Give a list of values, or {{start, stop, step}}.")
        if len(set(map(label, values))) < len(values):
            raise InputError(f"sweep.{key} repeats a value. List each once.")
        axes[key] = values
    if (cells := math.prod(map(len, axes.values()))) > MOST_CELLS:
        raise InputError(
            f"The sweep has {cells:,} cells; the limit is {MOST_CELLS:,}. Split it into several jobs."
        )
    return axes


def label(value: Any) -> Any:
    """A value's place on its dimension: itself, or text such as '3, 300' for a list or a table."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={label(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(f"[{label(item)}]" if isinstance(item, list) else str(label(item)) for item in value)
    return value


def with_values(keys: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A job's keys with some dotted ones set. In a list of tables, the key is set in each table."""
    changed = dict(keys)
    for key, value in values.items():
        changed = _with_value(changed, key.split("."), value, key)
    return changed


def _with_value(holder: Any, path: list[str], value: Any, key: str) -> Any:
    if not path:
        return value
    if isinstance(holder, list) and any(isinstance(item, Mapping) for item in holder):
        return [_with_value(item, path, value, key) if isinstance(item, Mapping) else item for item in holder]
    if holder is not None and not isinstance(holder, Mapping):
        raise InputError(f"sweep.{key} names a key inside something that is not a table. Check its spelling.")
    table = dict(holder or {})
    return table | {path[0]: _with_value(table.get(path[0]), path[1:], value, key)}
