"""Figures of a result of `compare`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from planarch_dask.errors import InputError, suggestion
from planarch_dask.report.figures.layout import panel_grid
from planarch_dask.report.figures.systems import draw_systems
from planarch_dask.report.style import BLUE, GREY, PALETTE, VERMILION, literal, new_figure, short
from planarch_dask.similarity.terms import QUANTITIES
from planarch_dask.similarity.verdict import rank_groups, rank_order

DISTANCE = "squared ICED, unbiased"
MOST_NAMED = 40
MOST_PARAMETERS = 12
MOST_VECTOR_POINTS = 200  # more are drawn as an image, to keep the page small
NOTE_HEIGHT, ROW_HEIGHT = 1.1, 0.2  # inches


def ranking(result: xr.Dataset) -> Figure:
    """The nearest catalogues by name, with 95% intervals, and beside a long list all of them by rank."""
    ranked = result[["iced2_unbiased", "iced", "iced2_low", "iced2_high"]].compute()
    ranked = ranked.isel(catalogue=rank_order(ranked))
    total = ranked.sizes["catalogue"]
    named = total if total <= MOST_NAMED else MOST_NAMED // 2
    more = named < total
    figure, axes = new_figure(1, 1 + more, (9, NOTE_HEIGHT + ROW_HEIGHT * named), squeeze=False)
    nearest, top = axes[0, 0], ranked.isel(catalogue=slice(named))
    nearest.hlines(range(named), top["iced2_low"], top["iced2_high"], color="0.75")
    colours = group_colours(ranked["group"].values)
    draw_dots(nearest, top["iced2_unbiased"].values, np.arange(named), top["group"].values, colours)
    _name_rows(nearest, top["catalogue"].values, DISTANCE)
    if more:
        ranks = np.arange(1, total + 1)
        draw_dots(axes[0, 1], ranks, ranked["iced2_unbiased"].values, ranked["group"].values, colours)
        axes[0, 1].set(xlabel="rank", ylabel=DISTANCE)
    group_key(figure, colours)
    return figure


def groups(result: xr.Dataset) -> Figure:
    """The catalogues of the nearest groups, and each group's difference from the nearest."""
    ranked = rank_groups(result).isel(group=slice(MOST_NAMED))
    rows = np.arange(ranked.sizes["group"])
    figure, (spread, behind) = new_figure(1, 2, (9, NOTE_HEIGHT + 1.5 * ROW_HEIGHT * len(rows)), sharey=True)
    names = result["group"].values.astype(object)
    row = pd.Series(rows, ranked["group"].values).reindex(names).to_numpy()
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(row)) * pd.Series(names).duplicated(keep=False)
    draw_dots(spread, result["iced2_unbiased"].values, row + jitter.to_numpy(), names, _colours_of(result))
    spread.vlines(ranked["iced2_unbiased"], rows - 0.4, rows + 0.4, color="black")
    _name_rows(spread, ranked["group"].values, DISTANCE)
    behind.hlines(rows, ranked["behind_low"], ranked["behind_high"], color="black")
    behind.plot(ranked["behind"], rows, "o", color="black", markersize=4)
    behind.axvline(0, color=GREY, linewidth=0.5)
    behind.locator_params(axis="x", nbins=5)
    behind.set_xlabel("behind the nearest group, with 95% interval")
    return figure


def varying_parameters(result: xr.Dataset) -> list[str]:
    """The parameters in which the catalogues differ."""
    return [
        str(name)
        for name, values in result.coords.items()
        if values.attrs.get("role") == "parameter"
        and pd.Series(values.values[values.values != ""]).nunique() > 1
    ]


def parameters(result: xr.Dataset) -> Figure:
    """The distance against each parameter that varies. A dashed line marks the reference's own value."""
    names = varying_parameters(result)[:MOST_PARAMETERS]
    if not names:
        raise InputError("No parameter varies between these catalogues, so there is nothing to draw.")
    figure, panels = _panels(len(names), 3 if len(names) < 10 else 4)
    distance, colours = result["iced2_unbiased"].values, _colours_of(result)
    for panel, name in zip(panels, names, strict=True):
        values, truth = result[name].values, result[name].attrs.get("reference")
        if values.dtype.kind != "f":
            values, kinds = pd.factorize(values.astype(object), sort=True)
            truth = list(kinds).index(str(truth)) if str(truth) in kinds else None
            marked = range(0, len(kinds), -(-len(kinds) // 8))
            panel.set_xticks(marked, [short(kinds[i], 16) for i in marked], rotation=30, ha="right")
        draw_dots(panel, values, distance, result["group"].values, colours)
        if isinstance(truth, int | float):
            panel.axvline(truth, color=VERMILION, linestyle="--", linewidth=1)
        panel.set_xlabel(short(name, 34), fontsize=9)
    group_key(figure, colours)
    return figure


def terms(result: xr.Dataset) -> Figure:
    """The distance against each Kolmogorov-Smirnov term, and against the Cressie-Read term."""
    labels = {f"ks_{key}": f"KS: {key.replace('_', ' ')}" for key in QUANTITIES}
    labels["cressie_read"] = "Cressie-Read: multiplicity"
    labels = {key: label for key, label in labels.items() if np.isfinite(result[key].values).any()}
    figure, panels = _panels(max(len(labels), 1), 5)
    distance, colours = result["iced2_unbiased"].values, _colours_of(result)
    for panel, (key, label) in zip(panels, labels.items(), strict=False):
        draw_dots(panel, result[key].values, distance, result["group"].values, colours)
        panel.axvline(0, color=GREY, linewidth=0.5)
        panel.set_xlabel(label, fontsize=9)
    group_key(figure, colours)
    return figure


def witnesses(result: xr.Dataset, catalogue: str) -> Figure:
    """The systems that drive one catalogue's distance: those it lacks, and those it has too many of."""
    if catalogue not in result["catalogue"].values:
        raise InputError(
            f"No catalogue is named '{catalogue}'. {suggestion(catalogue, result['catalogue'].values)}"
        )
    row = result[["witness", "witness_system", "witness_planets"]].sel(catalogue=catalogue).compute()
    figure, panels = new_figure(1, 2, (9, 2.8), sharex=True)
    for panel, side, owner in zip(panels, row["side"].values, (result.reference, catalogue), strict=True):
        found = zip(*(row[key].sel(side=side).values for key in row.data_vars), strict=True)
        planets = [
            (f"{system} ({value:.2f})", *map(float, planet.split(":")))
            for value, system, text in found
            for planet in text.split()
        ]
        frame = pd.DataFrame(planets, columns=["system", "period", "radius"]).dropna(subset="period")
        if len(frame):
            draw_systems(panel, frame, key=side == "catalogue")
        owner = literal(owner) if len(owner) <= 28 else f"the {side}"
        panel.set_title(f"Commoner in {owner}", loc="left", fontsize=10, pad=20)
    low, high = panels[0].get_xlim()
    for panel in panels:  # the axis is shared, so one side's narrow range must not label every tick
        panel.tick_params(axis="x", which="minor", labelbottom=high < 10 * low)
    return figure


def group_colours(groups: Iterable[str]) -> dict[str, str]:
    """A colour for each group, if there are groups and the colours suffice."""
    sizes = pd.Series(groups).value_counts().sort_index()
    useful = 1 < len(sizes) <= len(PALETTE) and sizes.max() > 1
    return (
        dict(zip(sizes.sort_values(ascending=False, kind="stable").index, PALETTE, strict=False))
        if useful
        else {}
    )


def group_key(figure: Figure, colours: dict[str, str]) -> None:
    if colours:
        handles = [figure.axes[0].plot([], [], "o", color=colour)[0] for colour in colours.values()]
        figure.legend(
            handles, map(short, colours), loc="outside upper right", ncols=3, frameon=False, fontsize=8
        )


def _colours_of(result: xr.Dataset) -> dict[str, str]:
    return group_colours(result["group"].values)


def draw_dots(axes: Axes, x: np.ndarray, y: np.ndarray, groups: np.ndarray, colours: dict[str, str]) -> None:
    # The largest group comes first, so the smaller ones lie on top of it.
    layers = [(groups == name, colour) for name, colour in colours.items()] or [(np.ones(len(x), bool), BLUE)]
    for members, colour in layers:
        many = members.sum() > MOST_VECTOR_POINTS
        look: dict[str, Any] = {"markersize": 2, "alpha": 0.5} if many else {"markersize": 5, "alpha": 0.8}
        axes.plot(x[members], y[members], "o", color=colour, markeredgewidth=0, rasterized=many, **look)


def _name_rows(axes: Axes, names: np.ndarray, label: str) -> None:
    axes.set_yticks(range(len(names)), map(short, names), fontsize=8)
    axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
    axes.axvline(0, color=GREY, linewidth=0.5)


def _panels(count: int, most_columns: int) -> tuple[Figure, list[Axes]]:
    """Panels that share the distance as their vertical axis."""
    figure, panels = panel_grid(
        count, most_columns, lambda rows, columns: (min(1.5 + 3 * columns, 10), 0.7 + 2.2 * rows), sharey=True
    )
    for panel in panels:
        panel.axhline(0, color=GREY, linewidth=0.5)
    figure.supylabel(DISTANCE, fontsize="medium")
    return figure, panels
