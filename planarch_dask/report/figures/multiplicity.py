"""Figures of a multiplicity fit and of its likelihood grid, after those of Zhu 2022."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from planarch_dask.catalogue.survey_columns import SIZES
from planarch_dask.report.figures.layout import panel_grid
from planarch_dask.report.style import (
    BLUE,
    COLOUR_MAP,
    GREY,
    ORANGE,
    PALETTE,
    VERMILION,
    axis_label,
    new_figure,
    short,
)

PANELS_IN_A_ROW = 4


def sample(result: xr.Dataset) -> Figure:
    """Temperatures and gravities of the stars that were cut, those kept, and the hosts."""
    figure, axes = new_figure()
    if "cut_star_teff" in result:
        known = result.cut_star_teff.values > 0  # CLS writes 0 for a temperature that it lacks
        axes.scatter(result.cut_star_teff[known], result.cut_star_logg[known], 8, "0.75", label="cut")
    hosts = result.star_planets.values > 0
    axes.scatter(result.star_teff[~hosts], result.star_logg[~hosts], 8, BLUE, label="no planet detected")
    axes.scatter(result.star_teff[hosts], result.star_logg[hosts], 26, ORANGE, marker="^", label="hosts")
    axes.set(xlabel=axis_label(result.star_teff), ylabel=axis_label(result.star_logg))
    axes.invert_xaxis()
    axes.invert_yaxis()
    axes.legend(frameon=False)
    return figure


def completeness(result: xr.Dataset) -> Figure:
    """The share of injections recovered, with the detected planets and the outlines of the classes."""
    sizes = _sizes(result)
    figure, row = new_figure(1, len(sizes), (5 * len(sizes) + 0.8, 4.6), squeeze=False)
    greys = [str(lightness) for lightness in np.linspace(0.4, 0.92, 10)]
    alone = result.planet_multiplicity.values == 1
    for axes, size in zip(row[0], sizes, strict=True):
        share = result[f"{size}_fine_completeness"]
        x, y = (share[dim] for dim in share.dims)
        shading = axes.contourf(x, y, share.T, np.linspace(0, 1, 11), colors=greys)
        for (left, right), (bottom, top) in zip(
            result.axis_limits.values, result[f"{size}_limits"].values, strict=True
        ):
            axes.plot([left, right, right, left, left], [bottom, bottom, top, top, bottom], "k--", lw=0.8)
        for chosen, colour, marker, label in (
            (alone, BLUE, "o", "alone"),
            (~alone, ORANGE, "^", "with others"),
        ):
            planets = result.planet_axis[chosen], result[f"planet_{size}"][chosen]
            axes.scatter(
                *planets,
                24,
                colour,
                marker=marker,
                edgecolors="k",
                lw=0.4,
                label=f"detected {label}",
                zorder=3,
            )
        axes.set(xscale="log", yscale="log", xlabel=axis_label(x), ylabel=axis_label(y))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.colorbar(shading, ax=row, label="share of injections recovered")
    return figure


def rate_maps(result: xr.Dataset) -> Figure:
    """Planets per 100 stars in each cell: the median and 68% range, or the 95% upper limit."""
    sizes = _sizes(result)
    figure, row = new_figure(1, len(sizes), (5.4 * len(sizes) + 0.8, 4.8), squeeze=False)
    measured = np.concatenate([100 * result[f"{size}_rate_median"].values.ravel() for size in sizes])
    norm = LogNorm(np.nanmin([*measured, 1]), np.nanmax([*measured, 10]))
    for axes, size in zip(row[0], sizes, strict=True):
        x, y = (np.append(result[dim], result[f"{dim}_end"][-1]) for dim in ("axis_cell", f"{size}_cell"))
        median, low, high, limit = (
            100 * result[f"{size}_rate_{part}"].values for part in ("median", "low", "high", "limit")
        )
        mesh = axes.pcolormesh(x, y, median.T, norm=norm, cmap=COLOUR_MAP, edgecolors="0.85", lw=0.4)
        for at in np.ndindex(median.shape) if max(median.shape) <= 8 else ():
            text, colour = f"< {_short(limit[at])}" if np.isfinite(limit[at]) else "", GREY
            if np.isfinite(median[at]):
                text = f"{_short(median[at])}\n{_short(low[at])}–{_short(high[at])}"
                colour = "w" if norm(median[at]) < 0.6 else "k"
            centre = math.sqrt(x[at[0]] * x[at[0] + 1]), math.sqrt(y[at[1]] * y[at[1] + 1])
            axes.text(*centre, text, ha="center", va="center", fontsize=8, color=colour)
        axes.set(xscale="log", yscale="log", xlabel=axis_label(result.axis_cell))
        axes.set_ylabel(axis_label(result[f"{size}_cell"]))
        for side, edges in ((axes.xaxis, x), (axes.yaxis, y)):
            shown = edges[:: math.ceil(len(edges) / 9)]
            side.set_ticks(shown, [_short(edge) for edge in shown])
            side.set_minor_locator(NullLocator())
    figure.colorbar(mesh, ax=row, label="planets per 100 stars")
    return figure


def detection_probabilities(result: xr.Dataset) -> Figure:
    """How each star's chance of revealing a typical planet is distributed, for each class."""
    figure, panels = _class_panels(result)
    for axes, fit in panels:
        bins, hosts = np.linspace(0, 1, 21), fit.detected_planets.values > 0
        axes.hist(fit.detection_probability, bins, color=BLUE, label="all stars")
        axes.hist(fit.detection_probability[hosts], bins, color=ORANGE, label="hosts")
        axes.axvline(fit.mean_detection_probability, color="k", ls="--", lw=1, label="mean")
        axes.set(xlabel="detection probability", ylabel="stars")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def fractions(result: xr.Dataset) -> Figure:
    """The intrinsic F_k with its narrowest interval, beside the detected shares, for each class."""
    figure, panels = _class_panels(result)
    for axes, whole in panels:
        fit = whole.sel(k=slice(1, int(whole.k_max)), j=slice(1, int(whole.k_max))).isel(sigma=0)
        axes.bar(fit.j, 100 * fit.counts / whole.counts.sum(), 0.6, color="0.8", label="detected")
        axes.vlines(fit.k, *100 * fit.fraction_interval.values.T, BLUE)
        axes.plot(fit.k, 100 * fit.fraction, "o", color=BLUE, label=f"intrinsic, ±{float(fit.sigma):g}σ")
        axes.set(xlabel="planets", ylabel="stars (%)", xlim=(0.4, fit.k[-1] + 0.6))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


def likelihood_contours(grid: xr.Dataset) -> Figure:
    """Profile contours for each two fractions, and each fraction's own profile on the diagonal.

    The contours lie at Δ ln L = σ²/2, so that their shadows on the axes are the intervals.
    """
    names = [f"F_{k}" for k in grid.k.values]
    grid = grid.drop_vars("delta_log_likelihood", errors="ignore").compute()
    side = min(max(2.1 * len(names), 4.5), 14)
    figure, panels = new_figure(len(names), len(names), (side, side), squeeze=False, sharex="col")
    floors = -(grid.sigma.values[::-1] ** 2) / 2
    colours = [PALETTE[level % len(PALETTE)] for level in reversed(range(len(floors)))]
    best = 100 * grid.exact_fraction.values
    for a, name in enumerate(names):
        panels[a, a].plot(100 * grid[name], grid[f"profile_{name}"], "k")
        panels[a, a].hlines(floors, *100 * grid[name].values[[0, -1]], colours, lw=0.8)
        panels[a, a].set(ylim=(1.15 * floors[0], -0.05 * floors[0]), ylabel="Δ ln L")
        panels[-1, a].set_xlabel(f"$F_{{{a + 1}}}$ (%)")
    for a, b in combinations(range(len(names)), 2):
        # A contour cannot be drawn next to −inf.
        profile = np.maximum(grid[f"profile_{names[a]}_{names[b]}"].values.T, 10 * floors[0])
        panels[b, a].contour(
            100 * grid[names[a]], 100 * grid[names[b]], profile, floors, colors=colours, linestyles="-"
        )
        panels[b, a].plot(best[a], best[b], "+", color=VERMILION)
        panels[b, a].set_ylabel(f"$F_{{{b + 1}}}$ (%)")
        panels[a, b].set_visible(False)
    key = [Line2D([], [], color=colour) for colour in reversed(colours)]
    figure.legend(
        key,
        [f"{level:g}σ" for level in grid.sigma.values],
        loc="outside upper center",
        ncols=6,
        frameon=False,
    )
    return figure


def _sizes(result: xr.Dataset) -> list[str]:
    return [size for size in SIZES if f"{size}_rate" in result]


def _short(value: float) -> str:
    return f"{value:.2g}" if value < 10 else f"{value:.0f}"


def _class_panels(result: xr.Dataset) -> tuple[Figure, Iterator[tuple[Any, xr.Dataset]]]:
    """A panel for each class, with that class's part of the result."""
    result = result if "planet_class" in result.dims else result.expand_dims(planet_class=[""])
    names = result.planet_class.values
    figure, panels = panel_grid(
        len(names), PANELS_IN_A_ROW, lambda rows, columns: (max(2.6 * columns, 4.5), 2.4 * rows + 0.6)
    )
    for axes, name in zip(panels, names, strict=True):
        axes.set_title(short(name, 32), fontsize=10)
    return figure, zip(panels, (result.isel(planet_class=at) for at in range(len(names))), strict=True)
