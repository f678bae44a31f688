"""A result's tables and notices, from the view of its kind, and the same as JSON."""

from __future__ import annotations

import importlib
import json
import math
import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from planarch_dask.errors import StoreError, notify
from planarch_dask.report import views
from planarch_dask.report.parts import Table

Shown = TypeVar("Shown")
RESHAPED = "The result no longer has the shape of its kind"


def view_of(kind: object) -> ModuleType:
    """A result that a user made, or reshaped, gets the plain view."""
    name = str(kind).replace("-", "_")
    known = name in {module.name for module in pkgutil.iter_modules(views.__path__)}
    return importlib.import_module(f"{views.__name__}.{name if known else 'plain'}")


def shown_or_listed(show: Callable[[xr.Dataset], Shown], result: xr.Dataset) -> Shown:
    """A result that was cut or reshaped in Python keeps its `kind`, but that view may no longer fit it."""
    try:
        return show(result)
    except StoreError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        notify([f"{RESHAPED}, so only its variables are listed ({type(error).__name__}: {error})."])
        return show(result.assign_attrs(kind="plain"))


def tables_of(result: xr.Dataset) -> list[Table]:
    return view_of(result.attrs.get("kind")).tables(result)


def notices_of(result: xr.Dataset) -> list[str]:
    view = view_of(result.attrs.get("kind"))
    more = view.notices(result) if hasattr(view, "notices") else []
    return list(dict.fromkeys([*result.attrs.get("notices", []), *more]))


def cell_text(value: Any) -> str:
    """A table's cell, for people."""
    if value is None or value is pd.NA or (isinstance(value, float | np.floating) and math.isnan(value)):
        return "-"
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e4 <= abs(float(value)) < 1e9 else f"{value:.4g}"
    return str(value)


def as_json(content: Any) -> str:
    """Strict JSON: NaN and infinities become null."""

    def plain(value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            return value.to_dict("records")
        return value.tolist() if hasattr(value, "tolist") else None if value is pd.NA else str(value)

    return json.dumps(json.loads(json.dumps(content, default=plain), parse_constant=lambda _: None), indent=1)
