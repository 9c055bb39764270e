"""What every figure is made of: its axes, its words, and its dots and bars.

Classes start with Okabe and Ito's colours and groups with Tol's, which readers with colour blindness can tell apart.
"""

import colorsys
import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ..data.metadata import MARKERS
from ..data.table import as_text
from ..errors import PLSError, check_count, counted
from ..model.inspection import selected
from ..model.model import Model

SMALL = 0.833  # matplotlib's "small", as a share of the font size
FEWEST_LETTERS, MOST_LETTERS = 6, 100
MOST_POINTS = 4000
NAMES = 0.65  # of the width of the axes: the most that the names of bars may take
DENSE = 1000  # points, from which a cloud is a picture within the vector file
OF_CLASSES = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#000000",
    "#999933",
    "#882255",
    "#332288",
)
OF_GROUPS = (
    "#44AA99",
    "#AA4499",
    "#DDCC77",
    "#332288",
    "#CC6677",
    "#117733",
    "#88CCEE",
    "#882255",
    "#999933",
    "#663300",
)
OF_BLOCKS = ("#4B4B4B", "#EE6677", "#66CCEE", "#228833", "#CCBB44", "#AA3377", "#4477AA")
OF_SAMPLES = (  # by another column than the classes
    "#8C510A",
    "#7570B3",
    "#E41A1C",
    "#A6D854",
    "#1F3A5F",
    "#FFD92F",
    "#F4A6C0",
    "#01665E",
    "#B3B3F0",
    "#E5C494",
)
INK = "#6b8096"  # for marks that stand for no class, group or block
ORANGE, GREY, PALE = OF_CLASSES[5], "#8a8a8a", "#c8c8c8"
DASHES = ("-", "--", "-.", ":")
GOLDEN = 0.381966  # of a turn: hues this far apart never repeat
Palette = dict[str, str]  # colours, by name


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


def literal(value: object, most: int = 28) -> str:
    """A user's text on one line, never read as mathematics. A long one loses its middle, as names often start alike."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    if len(text) > most:
        text = text[: most - most // 3 - 1] + "…" + text[-(most // 3) :]
    return text.replace("$", r"\$")


def width_of(text: str, size: float) -> float:
    """Both are in points."""
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), ismath=False)[0]


def width_of_longest(texts: list[str], size: float) -> float:
    return width_of(max(texts, key=len, default=""), size)


def fitted(value: object, size: float, width: float) -> str:
    """As much of a user's text as fits in so many points. No letter is wider than its size."""
    most = min(len(str(value)), MOST_LETTERS)
    while most * size > width and most > FEWEST_LETTERS:
        excess = width_of(literal(value, most), size) - width
        if excess <= 0:
            break
        most -= math.ceil(excess / size)
    return literal(value, max(most, FEWEST_LETTERS))


def told_apart(values: Iterable[object], shorten: Callable[[str], str]) -> list[str]:
    """Each as `shorten` gives it. Those that would then read alike are shown from where they differ."""
    texts = [str(value) for value in values]
    shown = [shorten(text) for text in texts]
    for places in pd.Series(shown).groupby(shown).indices.values() if texts else ():
        alike = [texts[k] for k in places]
        start = sum(1 for _ in takewhile(lambda letters: len(set(letters)) == 1, zip(*alike, strict=False)))
        if len(set(alike)) > 1 and start > 2:
            for k, own in zip(places, told_apart(["…" + text[start - 1 :] for text in alike], shorten), strict=True):
                shown[k] = own
    return shown


def literals(values: Iterable[object], most: int = 28) -> list[str]:
    return told_apart(values, partial(literal, most=most))


def all_fitted(values: Iterable[object], size: float, width: float) -> list[str]:
    return told_apart(values, partial(fitted, size=size, width=width))


def component_column(model: Model, component: int) -> int:
    """Users count components from 1."""
    if check_count("component", component) > model.components:
        raise PLSError(f"The model has {counted(model.components, 'component')}, so none is number {component}.")
    return component - 1


def component_name(model: Model, h: int) -> str:
    """Of column h of the scores."""
    solution = model.solution
    if not solution.is_rotated:
        return f"Component {h + 1}"
    return f"Predictive {h + 1}" if h < solution.predictive else f"Orthogonal {h + 1 - solution.predictive}"


def name_of(block: str | None) -> str:
    """What a figure calls X, or one of its blocks."""
    return "X" if block is None else literal(block, 20)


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
    shown = all_fitted(names, size, NAMES * room(ax).width)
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


def colour(k: int, first: tuple[str, ...] = OF_CLASSES) -> str:
    if k < len(first):
        return first[k]
    shares = colorsys.hls_to_rgb(k * GOLDEN % 1, (0.68, 0.36, 0.52)[k % 3], (0.75, 0.5)[k % 2])
    return "#" + bytes(round(255 * share) for share in shares).hex()


def marker(k: int) -> str:
    return MARKERS[k % len(MARKERS)]


def dashes(k: int) -> str:
    return DASHES[k % len(DASHES)]


def palette(names: Iterable[str], first: tuple[str, ...] = OF_CLASSES) -> Palette:
    return {name: colour(k, first) for k, name in enumerate(dict.fromkeys(names))}


def class_palette(model: Model, others: np.ndarray | None = None) -> Palette:
    """The model's classes in its order, and then any `others` that it does not know."""
    return palette(name for own in (model.layout.classes, others) if own is not None for name in as_text(own))


def group_palette(model: Model, side: str = "X") -> Palette:
    """Of the groups that any component selected."""
    if model.columns(side).groups is None:
        return {}
    return palette(selected(model, side, "group")["group"], OF_GROUPS)


def block_palette(model: Model) -> Palette:
    return palette(model.layout.named_blocks, OF_BLOCKS)
