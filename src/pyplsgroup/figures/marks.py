"""Dots and bars."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from numpy.typing import ArrayLike

from .chart import fitting_size, font_size, room
from .colours import GREY, INK
from .wording import fitted, width_of, width_of_longest

MOST_POINTS = 4000
NAMES = 0.65  # of the width of the axes: the most that the names of bars may take
DENSE = 1000  # points, from which a cloud is a picture within the vector file


class Dots(NamedTuple):
    """The points of a scatter plot that are drawn, with a size and opacity to suit their number."""

    rows: np.ndarray
    size: float
    alpha: float
    remark: str  # for the title, if some are left out

    def draw(self, ax: Axes, points: np.ndarray, colour: str | np.ndarray = INK, marker: str = "o") -> PathCollection:
        """`colour` may have one for each point."""
        is_dense = len(self.rows) >= DENSE
        x, y = points.T
        return ax.scatter(x, y, self.size, color=colour, marker=marker, alpha=self.alpha, lw=0, rasterized=is_dense)

    def including(self, rows: np.ndarray) -> "Dots":
        return self._replace(rows=np.union1d(self.rows, rows))


def some_of(n: int, most: int) -> np.ndarray:
    """Rows at random, and the same ones in every figure."""
    return np.arange(n) if n <= most else np.sort(np.random.default_rng(0).choice(n, most, replace=False))


def thinned(n: int) -> Dots:
    rows = some_of(n, MOST_POINTS)
    size = float(np.clip(3000 / max(len(rows), 1), 7, 34)) * (font_size() / 10) ** 2
    remark = f" ({len(rows):,} of {n:,} shown)" if len(rows) < n else ""
    return Dots(rows, size, 0.85 if len(rows) < 500 else 0.55, remark)


def first_of_each_block(table: pd.DataFrame, top: int) -> pd.DataFrame:
    """At most `top` rows, in their order, shared as evenly as can be among the blocks."""
    ranks = table.groupby("block", dropna=False).cumcount().to_numpy()
    return table.iloc[np.sort(np.argsort(ranks, kind="stable")[:top])]


def bars(ax: Axes, names: Collection[object], values: ArrayLike, colours: str | list[str] = INK) -> None:
    """Horizontal, with the first on top."""
    ax.barh(range(len(names)), values, color=colours, height=0.75)
    size = fitting_size(room(ax).height, len(names))
    shown = [fitted(name, size, NAMES * room(ax).width) for name in names]
    ax.set_yticks(range(len(names)), shown, fontsize=size)
    if width_of(ax.get_xlabel(), font_size()) + width_of_longest(shown, size) > room(ax).width:
        ax.xaxis.set_label_text(ax.get_xlabel(), x=1, ha="right")  # it is wider than the bars, and can reach left
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(max(len(names), 6) - 0.4, -0.6)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=3)
    ax.xaxis.set_major_formatter("{x:g}")


def whiskers(ax: Axes, lower: ArrayLike, upper: ArrayLike) -> None:
    """An interval for each of the `bars`. It need not hold the bar's end."""
    ax.use_sticky_edges = False
    ax.hlines(range(np.size(lower)), lower, upper, color="black", linewidth=0.1 * font_size())
