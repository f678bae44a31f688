"""Figures of `perturb`: Bashi & Zucker's Figs. 1, 2 and 5."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from planarch_dask.report.figures.layout import panel_grid
from planarch_dask.report.figures.systems import draw_systems, stored_planets
from planarch_dask.report.style import axis_label, new_figure, short

MOST_PANELS, MOST_ROWS = 12, 50
LINES = ("-", "--", "-.", ":")  # so that scenarios differ in more than colour


def perturbation_histograms(result: xr.Dataset) -> Figure:
    """The distances of each scenario: in one panel for ICEDs, and in one for each of the first 12 systems."""
    shown = [result]
    if "system" in result.dims:
        shown = [result.isel(system=i) for i in range(min(result.sizes["system"], MOST_PANELS))]
    figure, panels = panel_grid(len(shown), 2, lambda rows, columns: (3 * columns + 3.5, 3 * rows + 0.8))
    for axes, part in zip(panels, shown, strict=True):
        _draw_histograms(axes, part)
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure


def _draw_histograms(axes: Axes, result: xr.Dataset) -> None:
    distances = result["wed" if "wed" in result else "iced"].compute()
    values = distances.values
    edges = np.histogram_bin_edges(values[np.isfinite(values)].round(9), 100 if len(values) > 1 else 40)
    for position, (label, row) in enumerate(zip(result["scenario"].values, values, strict=True)):
        counts = np.histogram(row[np.isfinite(row)].round(9), edges)[0]
        line = axes.stairs(counts, edges, label=label, linewidth=1.3, linestyle=LINES[position % len(LINES)])
        axes.stairs(counts, edges, fill=True, alpha=0.2, color=line.get_edgecolor())
    if "unperturbed" in result:
        axes.axvline(float(result["unperturbed"]), color="black", linewidth=1, label="unperturbed")
    axes.set(xlabel=axis_label(distances), ylabel="copies")
    if "system" in result.coords:
        axes.set_title(short(result["system"].item(), 32), fontsize=10)


def original_systems(result: xr.Dataset) -> Figure:
    """The first 50 systems that were copied, with their planets coloured by mass."""
    frame = stored_planets(result, result["system"].values[:MOST_ROWS])
    figure, axes = new_figure(size=(7, 0.3 * frame["system"].nunique() + 1.8))
    weighed = frame["mass"].notna().any()
    discs = draw_systems(axes, frame, frame["mass"] if weighed else None)
    if weighed:
        discs.set_norm(LogNorm())
        figure.colorbar(discs, label=axis_label(result["mass"]))
    return figure
