"""Legends. They stand under the axes, one below another, where they hide nothing and take none of a column's width."""

from collections.abc import Iterable, Sequence
from typing import Literal

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.container import Container
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from ..data.table import as_text
from .chart import SMALL, font_size, room
from .colours import PALE, Palette
from .wording import literal

MOST_ENTRIES = 20
LETTER = 0.62  # the width of one, in ems
UNDER_AXIS = 3.4  # ems, for the numbers and the label of an x axis

Side = Literal["center", "right"]


def keys_of(ax: Axes) -> list[Legend]:
    return [child for child in ax.get_children() if isinstance(child, Legend)]


def height_of(keys: Iterable[Legend]) -> float:
    """In inches."""
    return sum(each.get_window_extent().height / each.figure.dpi for each in keys)


def key(
    ax: Axes,
    handles: Sequence[Artist | Container],
    labels: Iterable[object],
    title: str | None = None,
    side: Side = "center",
    gap: float | None = None,
) -> None:
    """`gap` is the space under the axes that is taken, in points. On the "right", a key may reach further left."""
    names = [" " + literal(label, 40) for label in labels][:MOST_ENTRIES]  # a leading underscore would hide an entry
    if not names:
        return
    entry = (max(map(len, names)) * LETTER + 2.6) * SMALL * font_size()
    columns = max(1, int(room(ax).width * (1.05 if side == "center" else 1.2) / entry))
    rows = -(-len(names) // columns)
    drop = (UNDER_AXIS * font_size() if gap is None else gap) / 72 + height_of(keys_of(ax))
    legend = Legend(
        ax,
        handles[:MOST_ENTRIES],  # type: ignore[arg-type]  # matplotlib does take containers
        names,
        title=None if title is None else literal(title, 40),
        title_fontproperties={"size": "small", "weight": "bold"},
        loc="upper center" if side == "center" else "upper right",
        bbox_to_anchor=(0.5 if side == "center" else 1, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans),
        ncols=-(-len(names) // rows),
        frameon=False,
        fontsize="small",
        borderaxespad=0,
        borderpad=0.25,
        labelspacing=0.3,
        handlelength=1.4,
        handletextpad=0.4,
        columnspacing=0.9,
    )
    if ax.legend_ is None:
        ax.legend_ = legend
    else:
        ax.add_artist(legend).set_clip_on(False)


def dot(colour: str, marker: str = "o") -> Line2D:
    """A key's sample of a mark."""
    return Line2D([], [], linestyle="", color=colour, marker=marker, markersize=0.6 * font_size(), markeredgewidth=0)


def colour_key(
    ax: Axes, names: pd.Series, palette: Palette, title: str, side: Side = "right", gap: float | None = None
) -> list[str]:
    """The colour for each of these names. The key lists those that occur, unless they are too many to list."""
    known = names.notna().to_numpy()
    texts = pd.Series(None, range(len(names)), object)
    texts[known] = as_text(names[known].tolist())
    shown = [name for name in palette if name in set(texts)]
    if len(shown) <= MOST_ENTRIES:
        key(ax, [Patch(facecolor=palette[name]) for name in shown], shown, title, side, gap)
    return [palette.get(name, PALE) for name in texts]


def colour_scale(ax: Axes, scale: ScalarMappable, label: str) -> Colorbar:
    """Beside the axes, and no taller than is needed to read it."""
    shrink = min(1.0, 12 * font_size() / room(ax).height)
    bar = ax.figure.colorbar(scale, ax=ax, label=literal(label), shrink=shrink, aspect=16, pad=0.02, anchor=(0, 1))
    bar.outline.set_visible(False)
    return bar
