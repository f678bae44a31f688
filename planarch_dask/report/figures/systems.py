"""Systems drawn as architectures: a row for each, and a disc for each planet at its period."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import FormatStrFormatter, LogFormatter
from numpy.typing import ArrayLike

from planarch_dask.report.style import BLUE, COLOUR_MAP, GREY, short

KEY_RADII = (1, 2, 4, 11)
MOST_NAMES, LONGEST_NAME = 150, 26
LARGEST_DRAWN = 25  # Earth radii: catalogues hold the odd star-sized candidate, which would cover its panel


def draw_systems(
    axes: Axes, frame: pd.DataFrame, colours: ArrayLike | None = None, *, key: bool = True
) -> PathCollection:
    """Draw a frame of system, period and radius, with the first system at the top. Allow 0.2 inch a row.

    colours: a number for each planet. The discs are returned, for a colour bar.
    key: show the discs' scale above the axes. Their area follows the radius; no radius gives a cross.
    """
    rows, names = pd.factorize(frame["system"])
    period = frame["period"].to_numpy(float)
    radius = frame["radius"].to_numpy(float) if "radius" in frame else np.full(len(frame), np.nan)
    extent = pd.Series(period).groupby(rows).agg(["min", "max"])
    axes.hlines(extent.index, extent["min"], extent["max"], color="0.85", linewidth=0.8, zorder=1)
    paint = {"color": BLUE} if colours is None else {"c": colours, "cmap": COLOUR_MAP, "plotnonfinite": True}
    discs = axes.scatter(period, rows, _area(radius), edgecolors="0.2", linewidths=0.3, **paint)
    unsized = np.isnan(radius)
    axes.scatter(period[unsized], rows[unsized], 16, color=GREY, marker="x", linewidths=1)

    axes.set(xscale="log", xlabel="orbital period (d)", ylim=(len(names) - 0.2, -0.8))
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.xaxis.set_minor_formatter(LogFormatter())  # labels only where the range is narrow
    named = range(0, len(names), -(-len(names) // MOST_NAMES))
    axes.set_yticks(
        named, [short(names[row], LONGEST_NAME) for row in named], fontsize=7 if len(names) > 20 else 9
    )
    axes.tick_params(axis="y", length=0)
    if key:
        _draw_key(axes)
    return discs


def stored_planets(result: xr.Dataset, systems: ArrayLike) -> pd.DataFrame:
    """A frame to draw: the planets of these systems, in this order, from what explore or perturb stored."""
    columns = {key: result[key].values for key in ("period", "radius", "mass")}
    frame = pd.DataFrame(columns, pd.Index(result["host"].values.astype(object), name="system"))
    return frame.loc[list(np.asarray(systems))].reset_index()


def _area(radius: ArrayLike) -> np.ndarray:
    return 16 * np.minimum(radius, LARGEST_DRAWN)


def _draw_key(axes: Axes) -> None:
    discs = [
        Line2D(
            [], [], linestyle="", marker="o", markersize=np.sqrt(_area(radius)), color=GREY, fillstyle="none"
        )
        for radius in KEY_RADII
    ]
    labels = [f"{radius} R⊕" for radius in KEY_RADII]
    spacing = {"handletextpad": 0.2, "columnspacing": 0.6, "borderaxespad": 0}
    axes.legend(
        discs, labels, loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, fontsize=8, **spacing
    )
