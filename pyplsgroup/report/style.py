"""What the plots share. Colours are Okabe and Ito's and Tol's, and classes also differ by marker."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999933", "#882255", "#332288")
MARKERS = "os^DvP*X<>h"
DASHES = ("-", "--", "-.", ":")
BLUE, ORANGE, GREY = COLOURS[0], COLOURS[5], "#8a8a8a"
MOST_POINTS = 4000


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def marker(k: int) -> str:
    return MARKERS[k % len(MARKERS)]


def literal(text: Any, most: int = 28) -> str:
    """A user's text, shortened, and never read as mathematics."""
    text = str(text)
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def axes(ax: Axes | None, title: str, x: str = "", y: str = "") -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, handles: list[Any], labels: Any, title: str | None = None) -> None:
    """Beside the plot, where it hides nothing."""
    names = [" " + literal(label, 24) for label in labels][:20]  # a leading underscore would hide an entry
    ax.legend(
        handles[:20],
        names,
        title=title,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
        handletextpad=0.2,
    )


def whole_ticks(ax: Axes) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def thinned(n: int) -> tuple[np.ndarray, dict[str, Any], str]:
    """The rows to draw, a marker size and opacity to suit, and words for the title if some are left out."""
    rows = np.arange(n) if n <= MOST_POINTS else np.sort(np.random.default_rng(0).choice(n, MOST_POINTS, replace=False))
    look = {
        "s": float(np.clip(3000 / max(len(rows), 1), 7, 34)),
        "alpha": 0.85 if len(rows) < 500 else 0.55,
        "linewidths": 0,
    }
    return rows, look, f" ({len(rows):,} of {n:,} shown)" * (len(rows) < n)


def bars(ax: Axes, names: Any, values: Any, colours: Any = BLUE) -> None:
    """Horizontal, with the first on top."""
    ax.barh(range(len(names)), values, color=colours, height=0.75)
    ax.set_yticks(range(len(names)), [literal(name) for name in names], fontsize="small")
    ax.set_ylim(max(len(names), 6) - 0.4, -0.6)
    ax.axvline(0, color=GREY, linewidth=0.8)
