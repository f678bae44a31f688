"""What a view of a result is made of. The terminal, JSON and the HTML page all render these."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    """Rows, the most important first. The terminal and the page show the top of a long table, JSON all."""

    key: str
    """Its name in JSON."""
    title: str
    rows: pd.DataFrame
    """Column names are those of the stored variables. The index is not shown."""
    note: str = ""
    brief: Sequence[str] | None = None
    """The columns that the terminal shows, if not all. With none, the table is left to the page and JSON."""
    is_verdict: bool = False
    """The page puts it above the figures, as it does the first table."""


@dataclass(frozen=True)
class Hover:
    """Text that the page shows over a point of a figure, placed in the data coordinates of its first axes."""

    x: float
    y: float
    text: str


@dataclass(frozen=True)
class Panel:
    title: str
    figure: Figure
    caption: str = ""
    hovers: list[Hover] = field(default_factory=list)
