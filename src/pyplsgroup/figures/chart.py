"""What every figure starts from, and what it gives back."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

SMALL = 0.833  # matplotlib's "small", as a share of the font size


class Points(NamedTuple):
    """Marks that a reader can point at."""

    ax: Axes
    places: np.ndarray  # a row of x and y for each
    names: list[str]


@dataclass(frozen=True, eq=False)
class Chart:
    ax: Axes
    table: pd.DataFrame  # what is drawn; its index is not part of it
    points: list[Points] = field(default_factory=list)
    remark: str = ""  # how to read it, for a caption


def axes(ax: Axes | None, title: str, x: str = "", y: str = "") -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    ax.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def font_size() -> float:
    return float(rcParams["font.size"])


class Room(NamedTuple):
    """In points."""

    width: float
    height: float


def room(ax: Axes) -> Room:
    """The size of the axes, before any layout makes way for their labels."""
    return Room(ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi)


def fitting_size(length: float, count: int) -> float:
    """The size of small text, or less if so many lines must lie side by side in this many points."""
    return min(SMALL * font_size(), 0.85 * length / max(count, 1))


def whole_ticks(ax: Axes) -> None:
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
