"""From a TOML file, or a command's arguments, to a checked job."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from planarch_dask.errors import InputError, suggestion
from planarch_dask.jobs.axes import read_axes, with_values
from planarch_dask.jobs.kinds import job_kinds
from planarch_dask.jobs.spec import Job
from planarch_dask.validation import QUOTED, Spelling, validated


def job_class(kind: Any) -> type[Job]:
    if not isinstance(kind, str) or kind not in job_kinds():
        fault = "The job has no key 'kind'" if kind is None else f"There is no kind of job '{kind}'"
        raise InputError(f"{fault}. {suggestion(str(kind or ''), job_kinds())}")
    return job_kinds()[kind]


def make_job(model: type[Job], keys: Mapping[str, Any], folder: Path, spelling: Spelling = QUOTED) -> Job:
    """Relative paths start at `folder`. A swept key takes its first value, so it need not be set twice."""
    axes = read_axes(keys.get("sweep", {}))
    keys = with_values(keys, {key: values[0] for key, values in axes.items()}) | {"sweep": axes}
    return validated(model, keys, spelling, folder=folder)


def read_job(path: str | Path, **overrides: Any) -> Job:
    """The job in a TOML file. `overrides` replace its keys, which may be dotted."""
    path = Path(path)
    try:
        keys = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a job file.") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    try:
        return make_job(job_class(keys.pop("kind", None)), with_values(keys, overrides), path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
