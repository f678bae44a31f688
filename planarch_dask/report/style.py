"""The look that all figures share."""

from typing import Any

import xarray as xr
from matplotlib.figure import Figure

# Okabe & Ito's colours stay distinct under every common kind of colour blindness.
BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7"
GREY = "#666666"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE)
COLOUR_MAP = "viridis"

UNIT_SYMBOLS = {"earthRad": "R⊕", "earthMass": "M⊕", "solRad": "R☉", "solMass": "M☉"}


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (7, 4), **subplots: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, made without pyplot, so that no window or global state is involved."""
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(rows, columns, **subplots)
    for panel in figure.axes:
        panel.set_prop_cycle(color=PALETTE)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def literal(text: object) -> str:
    """A user's text for a figure. Matplotlib would read what stands between two $ signs as mathematics."""
    return str(text).replace("$", r"\$")


def short(name: object, most: int = 56) -> str:
    """A user's name for a figure. Long names tend to differ at their ends, so the middle goes."""
    text = str(name)
    return literal(text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}")


def axis_label(variable: xr.DataArray) -> str:
    """'orbital period (d)', from a variable's attributes."""
    name, units = variable.attrs.get("long_name", variable.name), variable.attrs.get("units")
    return literal(f"{name} ({UNIT_SYMBOLS.get(units, units)})" if units else name)
