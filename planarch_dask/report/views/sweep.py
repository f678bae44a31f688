"""A sweep of any kind of job: the variables that its view calls `HEADLINE`, cell by cell."""

import math

import numpy as np
import xarray as xr

from planarch_dask.report.parts import Panel, Table
from planarch_dask.report.summary import view_of
from planarch_dask.report.views import plain

TITLE = "Sweep"
MOST_VALUES = 100_000  # in the table
MOST_LINES = 300  # in a figure
MOST_NAMED_LINES = 12


def _headline(result: xr.Dataset) -> list[str]:
    """Variables that share their dimensions, and are few enough to list."""
    named = getattr(view_of(result.attrs["swept_kind"]), "HEADLINE", ())
    names = [name for name in named if name in result and result[name].size <= MOST_VALUES]
    return [name for name in names if result[name].dims == result[names[0]].dims]


def tables(result: xr.Dataset) -> list[Table]:
    dims = result.attrs["sweep_dims"]
    shape = " × ".join(f"{result.sizes[dim]:,} {dim}" for dim in dims)
    if names := _headline(result):
        rows = result[names].reset_coords(drop=True).to_dataframe(result[names[0]].dims)
        found = [Table("cells", f"Sweep over {shape}", rows.dropna(how="all").reset_index())]
    else:
        found = [Table("variables", f"Sweep over {shape}", plain.tables(result)[0].rows)]
    if more := getattr(view_of(result.attrs["swept_kind"]), "sweep_tables", None):
        found += more(result)
    failures = result["cell_failure"].reset_coords(drop=True).astype(object).to_dataframe().reset_index()
    failures = failures[failures["cell_failure"] != ""]
    return found + (
        [Table("failures", "Cells that could not be computed", failures)] if len(failures) else []
    )


def panels(result: xr.Dataset) -> list[Panel]:
    return [_panel(result[name].compute(), result.attrs["sweep_dims"]) for name in _headline(result)[:3]]


def _panel(values: xr.DataArray, swept: list[str]) -> Panel:
    """Against the longest axis, with a line for each place on the other dimensions."""
    from planarch_dask.report.style import BLUE, PALETTE, axis_label, literal, new_figure, short

    along = max(swept, key=lambda dim: values.sizes[dim])
    others = [dim for dim in values.dims if dim != along]
    count = math.prod(values.sizes[dim] for dim in others)
    is_numeric = values[along].dtype.kind in "if"
    values = values.sortby(along) if is_numeric else values
    x = values[along].values if is_numeric else [short(text, 32) for text in values[along].values]
    lines = values.transpose(*others, along).values.reshape(count, -1)
    figure, axes = new_figure(size=(9, 4.2))
    for line in np.unique(np.linspace(0, count - 1, MOST_LINES).round().astype(int)):
        if count > MOST_NAMED_LINES:
            axes.plot(x, lines[line], color=BLUE, alpha=0.3, linewidth=0.8, marker=".")
            continue
        place = np.unravel_index(line, [values.sizes[dim] for dim in others]) if others else ()
        name = ", ".join(f"{dim} {values[dim].values[i]}" for dim, i in zip(others, place, strict=True))
        dashed = line >= len(PALETTE)
        axes.plot(x, lines[line], "s--" if dashed else "o-", markersize=4, label=short(name))
    if 1 < count <= MOST_NAMED_LINES:
        figure.legend(loc="outside right upper", frameon=False, fontsize="small")
    axes.set(xlabel=literal(along), ylabel=axis_label(values))
    shown = f"{MOST_LINES} of the {count:,} places" if count > MOST_LINES else "each place"
    caption = f"A line for {shown} along {', '.join(map(str, others))}." if others else ""
    return Panel(f"{values.name} against {along}", figure, caption)
