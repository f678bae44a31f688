"""Figures of predicted planets, and of hindcasts. A prediction may be lazy: only what is drawn is read."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from planarch_dask.errors import InputError, suggestion
from planarch_dask.report.figures.layout import log_axis
from planarch_dask.report.style import (
    BLUE,
    COLOUR_MAP,
    GREY,
    ORANGE,
    VERMILION,
    axis_label,
    new_figure,
    short,
)

MOST_ROWS = 60
MOST_LABELS = 5


def system_densities(prediction: xr.Dataset, system: str) -> Figure:
    """One system's densities of period, radius and inclination, with its known and injected planets."""
    names = prediction["system"].values.tolist()
    if system not in names:
        raise InputError(f"The prediction has no system '{system}'. {suggestion(system, names)}")
    one = prediction.drop_dims("draw", errors="ignore").isel(system=names.index(system)).compute()
    if one["status"].item() != "ok":
        raise InputError(f"There is no prediction for {system}: {one['status'].item()}.")
    figure, panels = new_figure(1, 3, (10, 3), width_ratios=(2, 1, 1))
    measures = {"period": "per ln P", "radius": "per ln R", "inclination": "per degree"}
    for axes, (quantity, measure) in zip(panels, measures.items(), strict=True):
        density = one[f"{quantity}_density"]
        axes.fill_between(one[quantity], density, color=BLUE, alpha=0.5, lw=0, label="one more planet")
        top = 1.08 * float(density.max())
        for kind, colour, line in (("known", "black", "-"), ("injected", ORANGE, "--")):
            if f"{kind}_{quantity}" in one:
                axes.vlines(one[f"{kind}_{quantity}"], 0, top, colour, line, lw=1.2, label=kind)
        axes.set(xlabel=axis_label(one[quantity]), ylabel=f"density {measure}", ylim=(0, top))
    log_axis(panels[0], "x", (1,))
    log_axis(panels[1], "x", (1, 2, 5))
    panels[0].plot(one["best_period"], 0, "^", color=VERMILION, ms=8, clip_on=False, label="best period")
    panels[2].set(xlim=(_lowest_shown(one), 90), xlabel="folded inclination (deg)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=4, frameon=False)
    figure.suptitle(f"{short(system)} (model: {prediction.attrs['model_label']})", x=0.01, ha="left")
    return figure


def stacked_likelihoods(prediction: xr.Dataset, most: int = MOST_ROWS) -> Figure:
    """A row for each of the `most` systems of highest priority: its period and radius densities."""
    keys = ["period_density", "radius_density", "known_period", "known_radius", "best_period", "best_radius"]
    top = prediction[keys].isel(system=ranked(prediction)[:most]).compute()
    rows = np.arange(top.sizes["system"])
    figure, panels = new_figure(1, 2, (10, 1.7 + 0.17 * len(rows)), sharey=True, width_ratios=(2.5, 1))
    for axes, quantity in zip(panels, ("period", "radius"), strict=True):
        density, nodes = top[f"{quantity}_density"].values, top[quantity].values
        edges = np.concatenate([nodes[:1], np.sqrt(nodes[1:] * nodes[:-1]), nodes[-1:]])
        relative = density / density.max(axis=1, keepdims=True)
        mesh = axes.pcolormesh(
            edges, np.arange(len(rows) + 1) - 0.5, relative, cmap=COLOUR_MAP, vmin=0, vmax=1, rasterized=True
        )
        known = top[f"known_{quantity}"].values
        axes.scatter(
            known, rows.repeat(known.shape[1]), 20, "white", edgecolors="black", lw=0.5, label="known"
        )
        axes.scatter(top[f"best_{quantity}"], rows, 20, VERMILION, marker="x", lw=1.2, label="predicted")
        log_axis(axes, "x", (1,) if quantity == "period" else (1, 2, 5))
        axes.set(xlabel=axis_label(top[quantity]), xlim=edges[[0, -1]], ylim=(len(rows) - 0.5, -0.5))
    panels[0].set_yticks(rows, [short(name, 26) for name in top["system"].values], fontsize=7)
    figure.colorbar(mesh, ax=panels, label="density / its peak", aspect=max(5, len(rows) * 0.8), pad=0.02)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    figure.suptitle(f"Model: {prediction.attrs['model_label']}", x=0.01, ha="left")
    return figure


def sample_likelihood(prediction: xr.Dataset) -> Figure:
    """The mean over systems of the density in period and radius, with each system's prediction."""
    period, radius = (prediction[f"{key}_density"].fillna(0) for key in ("period", "radius"))
    coarse = period.isel(period=slice(None, None, 8)).compute()
    joint = xr.dot(radius.compute(), coarse, dim="system", optimize=True)
    best = prediction[["best_period", "best_radius"]].compute().dropna("system")
    figure, axes = new_figure(size=(7, 4))
    filled = axes.contourf(
        joint["period"], joint["radius"], joint / best.sizes["system"], 20, cmap=COLOUR_MAP
    )
    size = min(16, 5000 / best.sizes["system"])
    axes.scatter(
        best["best_period"],
        best["best_radius"],
        size,
        "white",
        edgecolors="black",
        lw=size / 40,
        rasterized=True,
    )
    log_axis(axes, "x", (1,))
    log_axis(axes, "y", (1, 2, 5))
    axes.set(xlabel=axis_label(prediction["period"]), ylabel=axis_label(prediction["radius"]))
    axes.set_title(f"Model: {prediction.attrs['model_label']}", loc="left")
    figure.colorbar(filled, label="mean density per ln P per ln R")
    return figure


def depth_against_transit(prediction: xr.Dataset) -> Figure:
    """Each predicted planet's transit depth and transit probability. The highest priorities are named."""
    keys = [f"{key}{end}" for key in ("transit_probability", "depth_ppm") for end in ("", "_low", "_high")]
    points = prediction[keys].compute().isel(system=ranked(prediction)).dropna("system")
    x, y = points["transit_probability"].values, points["depth_ppm"].values
    figure, axes = new_figure(size=(7, 4.5))
    axes.set(xlabel="transit probability", ylabel="transit depth (ppm)", xlim=(-0.02, 1.02))
    axes.set_title(f"Model: {prediction.attrs['model_label']}", loc="left")
    if not len(x):
        return figure
    top = points.isel(system=slice(MOST_ROWS))
    faint = {"colors": GREY, "lw": 0.6, "alpha": 0.5}
    axes.hlines(y[:MOST_ROWS], top["transit_probability_low"], top["transit_probability_high"], **faint)
    axes.vlines(x[:MOST_ROWS], top["depth_ppm_low"], top["depth_ppm_high"], **faint)
    axes.scatter(x, y, min(18, 8000 / len(x)), BLUE, lw=0, zorder=3, rasterized=True)
    for name, *place in zip(points["system"].values[:MOST_LABELS], x, y, strict=False):
        axes.annotate(short(name, 26), place, (4, 3), textcoords="offset points", fontsize=7)
    log_axis(axes, "y", (1, 3))
    axes.set_ylim(y.min() / 3, y.max() * 3)
    return figure


def calibration(hindcast: xr.Dataset) -> Figure:
    """Where true values fall in their predicted distributions. A calibrated model gives flat histograms."""
    figure, panels = new_figure(1, 3, (10, 3), sharey=True)
    for axes, quantity in zip(panels, hindcast["quantity"].values, strict=True):
        quantiles = hindcast["case_quantile"].sel(quantity=quantity).values
        counts, edges = np.histogram(quantiles[np.isfinite(quantiles)].clip(0, 1), 10, (0, 1))
        axes.stairs(counts / max(counts.sum(), 1), edges, fill=True, alpha=0.6)
        axes.axhline(0.1, color="black", ls="--", lw=1)
        axes.set(xlabel=f"quantile of the true {quantity}", xlim=(0, 1))
    panels[0].set_ylabel("share of planets")
    figure.suptitle(f"Model: {hindcast.attrs['model_label']}", x=0.01, ha="left")
    return figure


def ranked(prediction: xr.Dataset) -> np.ndarray:
    """The positions of the systems that have a prediction, the highest priority first."""
    values = prediction[["priority", "best_probability"]].compute()
    order = np.lexsort((-values["best_probability"].values, -values["priority"].values))
    return order[np.isfinite(values["best_probability"].values[order])]


def _lowest_shown(one: xr.Dataset) -> float:
    """The inclination axis starts where the density or the known planets do."""
    density = one["inclination_density"].values
    start = one["inclination"].values[np.argmax(density > 0.04 * density.max())]
    return max(0, np.nanmin([start, *one["known_inclination"].values]) - 1)
