"""Figures of a result of `fit_population`."""

import textwrap

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from planarch_dask.report.figures.layout import log_axis
from planarch_dask.report.style import BLUE, GREY, SKY, literal, new_figure, short

HISTOGRAMS = {
    "period": ("orbital period (d)", "planets"),
    "radius": ("planet radius (R⊕)", "planets"),
    "period_ratio": ("period ratio of neighbours", "pairs"),
}


def corner(result: xr.Dataset) -> Figure:
    """Each parameter's weighted histogram, and the draws for each pair of parameters."""
    values, weights, names = result["posterior"].values, result["weight"].values, result["parameter"].values
    count = len(names)
    side = min(2.5 + 1.1 * count, 12)
    figure, axes = new_figure(count, count, (side, side), squeeze=False)
    # Solving the layout of so many panels would take longer than drawing them.
    figure.set_layout_engine(None)
    figure.subplots_adjust(1.1 / side, 1.0 / side, 0.98, 0.98, wspace=0.08, hspace=0.08)
    marks = np.array([result[name].values for name in ("low_68", "estimate", "high_68")])
    margin = 0.08 * np.ptp(values, axis=0)
    limits = np.column_stack([values.min(axis=0) - margin, values.max(axis=0) + margin])
    bins = int(np.clip(np.sqrt(result.effective_draws), 6, 30))
    for (row, column), panel in np.ndenumerate(axes):
        if column > row:
            panel.remove()
            continue
        if row == column:
            panel.hist(values[:, row], bins, weights=weights, color=SKY, histtype="stepfilled")
            for mark, style in zip(marks[:, row], (":", "-", ":"), strict=True):
                panel.axvline(mark, color="black", linestyle=style, linewidth=0.8)
            panel.spines["left"].set_visible(False)
        else:
            area = weights * min(12 * len(weights), 800)
            panel.scatter(*values[:, [column, row]].T, area, BLUE, alpha=0.6, linewidths=0, rasterized=True)
            panel.set_ylim(limits[row])
        panel.set_xlim(limits[column])
        _label(panel, "x", names[column] if row == count - 1 else None)
        _label(panel, "y", names[row] if column == 0 < row else None)
    return figure


def _label(panel: Axes, direction: str, name: str | None) -> None:
    axis = panel.xaxis if direction == "x" else panel.yaxis
    if name is None:
        axis.set_ticks([])
        return
    axis.set_major_locator(MaxNLocator(4, prune="both"))
    axis.set_tick_params(labelsize=8, labelrotation=45 if direction == "x" else 0)
    lines = textwrap.wrap(str(name).replace("_", "_ "), 20)
    axis.set_label_text(literal("\n".join(lines).replace("_ ", "_")), fontsize=8)


def best_catalogues(result: xr.Dataset) -> Figure:
    """Periods, radii, period ratios and multiplicities: the data, over the range of the best catalogues."""
    figure, axes = new_figure(2, 2, (9, 6))
    for panel, (quantity, (label, counted)) in zip(axes.flat, HISTOGRAMS.items(), strict=False):
        row = result[["bin_edge", "best_histogram", "reference_histogram"]].sel(quantity=quantity)
        edges, data = row["bin_edge"].values, row["reference_histogram"].values
        if not data.any():
            panel.remove()
            continue
        _against(panel, edges, np.sqrt(edges[1:] * edges[:-1]), row["best_histogram"].values, data)
        log_axis(panel, "x", (1, 2, 5) if edges[-1] < 300 * edges[0] else (1,))
        panel.set(xlabel=label, ylabel=counted, ylim=(0, None))
    planets, panel = result["multiplicity"].values, axes[1, 1]
    counts = result["best_multiplicity"].values, result["reference_multiplicity"].values
    _against(panel, np.append(planets, planets[-1] + 1) - 0.5, planets, *counts)
    panel.set_yscale("symlog", linthresh=1, linscale=0.3)
    panel.yaxis.set_major_formatter("{x:g}")
    panel.set(xlabel="planets in the system", ylabel="systems", ylim=(0, None))
    panel.set_xticks(planets, [*map(str, planets[:-1]), f"{planets[-1]}+"])
    names = [f"range of the best {result.sizes['best']}", "the best", short(result.reference, 32)]
    figure.legend(
        [*panel.patches, *panel.containers], names, loc="outside upper right", ncols=3, frameon=False
    )
    return figure


def _against(panel: Axes, edges: np.ndarray, centres: np.ndarray, best: np.ndarray, data: np.ndarray) -> None:
    panel.stairs(best.max(axis=0), edges, baseline=best.min(axis=0), fill=True, color=SKY, alpha=0.5)
    panel.stairs(best[0], edges, baseline=None, color=BLUE)
    panel.errorbar(centres, data, np.sqrt(data), fmt="o", color="black", markersize=3, linewidth=0.8)


def convergence(result: xr.Dataset) -> Figure:
    """The tolerance against the number of simulations so far."""
    figure, panel = new_figure(size=(6, 3))
    tolerance = result["tolerance"].values
    panel.set_yscale("symlog", linthresh=1, linscale=0.5)
    panel.yaxis.set_major_formatter("{x:g}")
    panel.plot(np.linspace(0, result.simulations, len(tolerance) + 1)[1:], tolerance, "o-", markersize=4)
    panel.axhline(0, color=GREY, linewidth=0.5)
    panel.set(xlabel="simulations", ylabel="tolerance", xlim=(0, None))
    return figure
