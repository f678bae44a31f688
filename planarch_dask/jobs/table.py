"""A table of a job file, and the types of its keys."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
)

from planarch_dask.errors import user_path

Item = TypeVar("Item")


class Positional:
    """In a field's `Annotated`: the command takes it as an argument, not as a flag."""


class FileOnly:
    """In a field's `Annotated`: it is a key of job files, and has no flag."""


def located(text: str, info: ValidationInfo) -> str:
    """Paths in a job file start from its folder. They become absolute, since workers start elsewhere."""
    if text.startswith("dataset:") or "://" in text:
        return text
    return os.path.normpath(folder_of(info.context) / user_path(text))


def folder_of(context: dict[str, Any] | None) -> Path:
    return Path((context or {}).get("folder", "")).absolute()


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Location = Annotated[str, Field(min_length=1), AfterValidator(located)]
"""A path, a glob, `dataset:NAME` or `s3://...`."""

OneOrMore = Annotated[list[Item], BeforeValidator(_listed)]


class Table(BaseModel):
    """An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, ser_json_inf_nan="strings")
