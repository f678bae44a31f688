"""Figures of `explore`. The map and the null histograms also take the results of `embed` and `dcor`."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from planarch_dask.report.figures.layout import panel_grid
from planarch_dask.report.figures.systems import draw_systems, stored_planets
from planarch_dask.report.style import BLUE, COLOUR_MAP, VERMILION, axis_label, new_figure, short

ROWS_IN_A_COLUMN, MOST_COLUMNS = 50, 3
DECADES_FOR_LOG = 1.5


def gallery(result: xr.Dataset, colour: xr.DataArray | None = None) -> Figure:
    """The systems in sequence order, down each column in turn. Of a large catalogue, evenly spaced ones.

    colour: a value along `system`. By default the dynamical mass, where there is one.
    """
    order = result["order"].values
    shown = order[
        np.linspace(0, len(order) - 1, min(len(order), ROWS_IN_A_COLUMN * MOST_COLUMNS)).astype(int)
    ]
    columns = np.array_split(result["system"].values[shown], -(-len(shown) // ROWS_IN_A_COLUMN))
    size = 3.2 * len(columns) + 1.5, 0.15 * len(columns[0]) + 1.4
    figure, panels = new_figure(1, len(columns), size, sharex=True, squeeze=False)
    colour = _usual_colour(result) if colour is None else colour
    scale = _scale(colour.values)
    for axes, systems in zip(panels[0], columns, strict=True):
        frame = stored_planets(result, systems)
        values = colour.sel(system=frame["system"].to_numpy(object)).values
        discs = draw_systems(axes, frame, values, key=axes is panels[0, -1])
        discs.set(**scale)
    figure.colorbar(discs, ax=panels, label=axis_label(colour), aspect=40)
    return figure


def embedding_map(result: xr.Dataset, colour: xr.DataArray | None = None) -> Figure:
    """The t-SNE map. Its axes have no meaning: only who lies beside whom has.

    colour: a value along `system`. By default the dynamical mass, where there is one.
    """
    embedding = result["embedding"]
    figure, axes = new_figure(size=(7, 5.5))
    colour = _usual_colour(result) if colour is None and "multiplicity" in result else colour
    paint: dict[str, Any] = {"color": BLUE}
    if colour is not None:
        values = colour.sel(system=embedding[embedding.dims[0]].values).values
        paint = {"c": values, "plotnonfinite": True, **_scale(values)}
    area = np.clip(8000 / len(embedding), 2, 45)
    points = axes.scatter(*embedding.values.T, area, linewidths=0, **paint)
    axes.set(xticks=[], yticks=[], xlabel="t-SNE x", ylabel="t-SNE y")
    if colour is not None:
        figure.colorbar(points, label=axis_label(colour))
    return figure


def ordered_matrix(result: xr.Dataset) -> Figure:
    """The WED matrix in sequence order. A sequence shows as a dark band along the diagonal."""
    figure, axes = new_figure(size=(6.5, 5.3))
    end = result.sizes["position"] - 0.5
    matrix = result["ordered_wed"]
    image = axes.imshow(
        matrix.values, cmap=COLOUR_MAP, extent=(-0.5, end, end, -0.5), interpolation="nearest"
    )
    axes.set(xlabel="position in the sequence", ylabel="position in the sequence")
    figure.colorbar(image, label=axis_label(matrix))
    return figure


def null_histograms(result: xr.Dataset) -> Figure:
    """For each property, the dCor of its shuffles, and a line at the observed one."""
    tests = result[["dcor", "p_value", "null"]].compute()
    tests = tests if "property" in tests.dims else tests.expand_dims("property")
    count = tests.sizes["property"]
    figure, panels = panel_grid(count, 3, lambda rows, columns: (3.1 * columns + 0.4, 2.2 * rows + 0.3))
    for position, axes in enumerate(panels):
        test = tests.isel(property=position)
        observed, p_value, null = float(test["dcor"]), float(test["p_value"]), test["null"].values
        axes.hist(null, 50 if null.size and np.ptp(null) > 1e-9 else 1, color=BLUE, histtype="stepfilled")
        axes.axvline(observed, color=VERMILION)
        # With no shuffle as large, the p-value is only the least that this many shuffles can give.
        relation = "≤" if p_value * (len(null) + 1) < 1.5 else "="
        name = short(test["property"].item(), 32)
        axes.set_title(f"{name}\ndCor {observed:.2f}, p {relation} {p_value:.2g}", fontsize=10)
    figure.supxlabel("distance correlation", fontsize=10)
    figure.supylabel("shuffles", fontsize=10)
    return figure


def _usual_colour(result: xr.Dataset) -> xr.DataArray:
    mass = result["dynamical_mass"].compute()
    return mass if mass.notnull().any() else result["multiplicity"].compute()


def _scale(values: np.ndarray) -> dict[str, Any]:
    """Logarithmic for positive values that span decades. A missing value is grey."""
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if known.size else (0, 1)
    norm = LogNorm if 0 < low * 10**DECADES_FOR_LOG < high else Normalize
    return {"norm": norm(low, high), "cmap": colormaps[COLOUR_MAP].with_extremes(bad="0.75")}
