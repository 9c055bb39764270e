"""What the plots share. Colours are Okabe and Ito's and Tol's, and classes also differ by marker."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import Container
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ..engine.blockmodel import BlockModel
from ..engine.model import Model
from ..errors import PLSError, check_choice, check_count, counted

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999933", "#882255", "#332288")
MARKERS = "os^DvP*X<>h"
DASHES = ("-", "--", "-.", ":")
BLUE, ORANGE, GREY = COLOURS[0], COLOURS[5], "#8a8a8a"
MOST_POINTS = 4000
MOST_ENTRIES = 20  # in a legend
MOST_KINDS = 8  # of bars, with a colour of their own


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def marker(k: int) -> str:
    return MARKERS[k % len(MARKERS)]


def dashes(k: int) -> str:
    return DASHES[k % len(DASHES)]


def literal(value: object, most: int = 28) -> str:
    """A user's text, shortened, and never read as mathematics."""
    text = str(value)
    if len(text) > most:
        text = text[: most - 1] + "…"
    return text.replace("$", r"\$")


def capitalised(words: str) -> str:
    """The later letters are left as they are."""
    return words[0].upper() + words[1:]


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


def block_of(model: Model, block: str | None) -> Model:
    """The model of one of several blocks. None stands for the whole."""
    if block is None:
        return model
    if not isinstance(model, BlockModel):
        raise PLSError(f"`block` is for a model of several blocks, and this is {model.method.label}.")
    check_choice("block", block, model.blocks)
    return model.blocks[block]


def name_of(block: str | None) -> str:
    """What a plot calls X, or one of its blocks."""
    return "X" if block is None else literal(block, 20)


def axes(ax: Axes | None, title: str, x: str = "", y: str = "") -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    ax.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, handles: Sequence[Artist | Container], labels: Iterable[object], title: str | None = None) -> None:
    """Beside the plot, where it hides nothing."""
    names = [" " + literal(label, 24) for label in labels]  # a leading underscore would hide an entry
    ax.legend(
        handles[:MOST_ENTRIES],
        names[:MOST_ENTRIES],
        title=title,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
        handletextpad=0.2,
    )


def whole_ticks(ax: Axes) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


class Dots(NamedTuple):
    """The points of a scatter plot that are drawn, with a size and opacity to suit their number."""

    rows: np.ndarray
    size: float
    alpha: float
    remark: str  # for the title, if some are left out

    def draw(self, ax: Axes, x: np.ndarray, y: np.ndarray, colour: str = BLUE, marker: str = "o") -> None:
        ax.scatter(x, y, self.size, color=colour, marker=marker, alpha=self.alpha, linewidths=0)


def thinned(n: int) -> Dots:
    rows, remark = np.arange(n), ""
    if n > MOST_POINTS:
        rows = np.sort(np.random.default_rng(0).choice(n, MOST_POINTS, replace=False))
        remark = f" ({MOST_POINTS:,} of {n:,} shown)"
    size = float(np.clip(3000 / max(len(rows), 1), 7, 34))
    return Dots(rows, size, 0.85 if len(rows) < 500 else 0.55, remark)


def bar_colours(ax: Axes, kinds: Collection[object], noun: str) -> list[str]:
    """A colour for each bar, by its group or block. The legend is drawn too."""
    distinct = list(dict.fromkeys(kinds))
    palette = {kind: colour(k) for k, kind in enumerate(distinct[:MOST_KINDS])}
    handles, names = [Patch(color=each) for each in palette.values()], list(palette)
    if len(distinct) > MOST_KINDS:
        handles.append(Patch(color=GREY))
        names.append(f"other {noun}s")
    legend(ax, handles, names, capitalised(noun))
    return [palette.get(kind, GREY) for kind in kinds]


def first_of_each_block(table: pd.DataFrame, top: int) -> pd.DataFrame:
    """At most `top` rows, in their order, shared as evenly as can be among the blocks."""
    ranks = table.groupby("block").cumcount().to_numpy()
    return table.iloc[np.sort(np.argsort(ranks, kind="stable")[:top])]


def bars(ax: Axes, names: Collection[object], values: ArrayLike, colours: str | list[str] = BLUE) -> None:
    """Horizontal, with the first on top."""
    ax.barh(range(len(names)), values, color=colours, height=0.75)
    ax.set_yticks(range(len(names)), [literal(name) for name in names], fontsize="small")
    ax.set_ylim(max(len(names), 6) - 0.4, -0.6)
    ax.axvline(0, color=GREY, linewidth=0.8)
