"""A result as one HTML page that needs no network and runs no script."""

from __future__ import annotations

import base64
import io
import json
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

import xarray as xr
from pandas.api.types import is_numeric_dtype

from planarch_dask.errors import InputError
from planarch_dask.report.parts import Panel, Table
from planarch_dask.report.summary import cell_text, notices_of, shown_or_listed, tables_of, view_of
from planarch_dask.storage.place import Place
from planarch_dask.storage.template import as_dataset

MARK = b'<meta name="generator" content="planarch-dask">'
MOST_ROWS, MOST_NOTICES, MOST_HOVERS = 500, 50, 20_000
PIXELS_PER_INCH = 96  # figures are drawn at twice this, to stay sharp on dense screens


def check_page_path(location: str | Path) -> Path:
    """A page replaces nothing but an earlier page."""
    path = Place.at(location).folder
    if path is None:
        raise InputError(f"{location} is not a local path. A page is written to a file.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file for the page, such as report.html.")
    if path.exists():
        with path.open("rb") as file:
            start = file.read(512)
        if start and MARK not in start:
            raise InputError(f"{path} exists, and is not a planarch page. Name another file.")
    return path


def write_page(result: xr.Dataset | xr.DataArray, location: str | Path) -> Path:
    """Write a result's tables and figures to one HTML file, and return its path."""
    path = check_page_path(location)
    Place.at(path.parent).write(path.name, shown_or_listed(_page, as_dataset(result)).encode())
    return path


def _page(result: xr.Dataset) -> str:
    import jinja2

    view = view_of(result.attrs.get("kind"))
    source = files(__package__).joinpath("page.html").read_text("utf-8")
    notices = notices_of(result)
    return jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        title=view.TITLE,
        notices=notices[:MOST_NOTICES],
        more_notices=max(len(notices) - MOST_NOTICES, 0),
        tables=[_table(table) for table in tables_of(result)],
        panels=[_panel(panel) for panel in view.panels(result)],
        about=_about(result),
    )


def _table(table: Table) -> dict[str, Any]:
    shown = table.rows.head(MOST_ROWS)
    numeric = [is_numeric_dtype(dtype) for dtype in shown.dtypes]
    rows = [list(zip(map(cell_text, row), numeric, strict=True)) for row in shown.itertuples(index=False)]
    return vars(table) | {
        "header": list(zip(shown, numeric, strict=True)),
        "rows": rows,
        "total": len(table.rows),
    }


def _panel(panel: Panel) -> dict[str, Any]:
    figure, image = panel.figure, io.BytesIO()
    figure.savefig(image, format="png", dpi=2 * PIXELS_PER_INCH)
    hovers = []
    if shown := panel.hovers[:MOST_HOVERS]:
        to_figure = figure.axes[0].transData + figure.transFigure.inverted()
        places = 100 * to_figure.transform([(hover.x, hover.y) for hover in shown])
        hovers = [(f"{x:.2f}", f"{y:.2f}", hover.text) for (x, y), hover in zip(places, shown, strict=True)]
    encoded = base64.b64encode(image.getvalue()).decode()
    width = round(figure.get_figwidth() * PIXELS_PER_INCH)
    return vars(panel) | {"image": encoded, "width": width, "hovers": hovers}


def _about(result: xr.Dataset) -> dict[str, str]:
    """The attributes, with those that are JSON spelt out."""
    about = {key: value for key, value in result.attrs.items() if key not in ("kind", "notices")}
    for key in about.keys() & {"planarch_job", "planarch_libraries", "parameters", "fixed_parameters"}:
        with suppress(TypeError, ValueError):  # a user's own attribute of that name
            about[key] = json.loads(about[key])
    shown = {
        key.removeprefix("planarch_").replace("_", " "): _in_words(value) for key, value in about.items()
    }
    return {key: text for key, text in shown.items() if text}


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} = {text}" for key, item in value.items() if (text := _in_words(item)))
    if isinstance(value, list):
        return ", ".join(f"({_in_words(x)})" if isinstance(x, dict | list) else _in_words(x) for x in value)
    return "" if value is None else str(value)
