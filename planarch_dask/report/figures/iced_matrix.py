"""Figures of a result of `iced_matrix`."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from scipy.linalg import eigh

from planarch_dask.report.figures.compare import (
    DISTANCE,
    MOST_NAMED,
    MOST_VECTOR_POINTS,
    draw_dots,
    group_colours,
    group_key,
    varying_parameters,
)
from planarch_dask.report.style import COLOUR_MAP, GREY, new_figure, short

MOST_DRAWN = 1500
MOST_LABELLED = 12


def drawn_part(result: xr.Dataset) -> xr.Dataset:
    """The usable catalogues, in memory. Of too many, an even selection that keeps the small groups."""
    usable = np.flatnonzero(result["failure"].values == "")
    groups = pd.Series(result["group"].values[usable].astype(object))
    if len(usable) > MOST_DRAWN + MOST_NAMED:
        even = np.linspace(0, len(usable) - 1, MOST_DRAWN).astype(int)
        firsts = np.flatnonzero(~groups.duplicated()) if groups.nunique() <= MOST_NAMED else even
        usable = usable[np.union1d(even, firsts)]
    return (
        result[["iced", "iced2_unbiased", "failure"]].isel(catalogue_a=usable, catalogue_b=usable).compute()
    )


def map_of(drawn: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Two coordinates for each catalogue, by classical scaling, and each axis's share of the variance."""
    squares = _squares(drawn)
    means = squares.mean(axis=0)
    products = (means[:, None] + means - means.mean() - squares) / 2
    values, vectors = eigh(products, subset_by_index=(len(means) - 2, len(means) - 1))
    values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])  # an eigenvector's own is arbitrary
    return vectors * signs * np.sqrt(values), values / (max(np.trace(products), values.sum()) or 1)


def catalogue_map(result: xr.Dataset) -> Figure:
    """Coloured by group or, where there are none, by the parameter that the map follows best."""
    drawn = drawn_part(result)
    (places, shares), groups = map_of(drawn), drawn["group"].values
    figure, axes = new_figure(size=(8, 5.5))
    colours = group_colours(groups)
    if not colours and (name := _leading_parameter(drawn, places)):
        paint = {"c": drawn[name].values, "cmap": COLOUR_MAP, "rasterized": len(places) > MOST_VECTOR_POINTS}
        figure.colorbar(axes.scatter(*places.T, s=22, linewidths=0, **paint), label=short(name))
    else:
        draw_dots(axes, places[:, 0], places[:, 1], groups, colours)
        group_key(figure, colours)
    if len(places) <= MOST_LABELLED:
        for place, label in zip(places, drawn["catalogue_a"].values, strict=True):
            axes.annotate(short(label, 24), place, (4, 4), textcoords="offset points", fontsize=8, color=GREY)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel=f"first axis ({shares[0]:.0%} of the variance)", ylabel=f"second axis ({shares[1]:.0%})")
    return figure


def matrix(result: xr.Dataset) -> Figure:
    """The distances, with like catalogues side by side."""
    drawn = drawn_part(result)
    order = np.argsort(map_of(drawn)[0][:, 0], kind="stable")
    figure, axes = new_figure(size=(8, 6.5))
    figure.colorbar(axes.imshow(_squares(drawn)[np.ix_(order, order)], cmap=COLOUR_MAP), label=DISTANCE)
    if len(order) <= MOST_NAMED:
        names = [short(name, 36) for name in drawn["catalogue_a"].values[order]]
        axes.set_yticks(range(len(order)), names, fontsize=7)
        axes.set_xticks(range(len(order)), names, fontsize=7, rotation=90)
    else:
        axes.set(xlabel="catalogue", ylabel="catalogue")
    return figure


def _squares(drawn: xr.Dataset) -> np.ndarray:
    unbiased = drawn["iced2_unbiased"].values
    squares = np.where(np.isnan(unbiased), drawn["iced"].values ** 2, unbiased)
    return np.where(drawn["iced"].values == 0, 0, squares)


def _leading_parameter(drawn: xr.Dataset, places: np.ndarray) -> str | None:
    def explained(name: str) -> float:
        values = drawn[name].values - drawn[name].values.mean()
        return np.var(places @ np.linalg.lstsq(places, values)[0]) / np.var(values)

    numbers = [name for name in varying_parameters(drawn) if drawn[name].dtype.kind == "f"]
    return max(
        (name for name in numbers if np.isfinite(drawn[name].values).all()), key=explained, default=None
    )
