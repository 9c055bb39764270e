"""Legends, and names beside points."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colorbar import Colorbar
from matplotlib.container import Container
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from ..data.table import as_text
from .chart import GREY, PALE, SMALL, Palette, font_size, literal, literals, room

MOST_ENTRIES = 20
LETTER = 0.62  # the width of one, in ems
UNDER_AXIS = 3.4  # ems, for the numbers and the label of an x axis
Side = Literal["center", "right"]
DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
DISTANCES = np.array([0.45, 1.3, 2.4])  # from the point, in ems; beyond the first, a line leads to it
MOST_COVERED = 2  # points that a name may hide, if it is one of many to choose from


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
    names = [" " + label for label in literals(labels, 40)][:MOST_ENTRIES]  # a leading underscore would hide an entry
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


class Name(NamedTuple):
    text: object
    place: np.ndarray  # x and y
    colour: str = "black"


class _Arranger(Artist):
    """Draws nothing. It moves the names once the size of the axes is final, just before they are drawn."""

    def __init__(self, ax: Axes, names: Sequence[Name], cloud: np.ndarray, most: int | None, sure: int) -> None:
        super().__init__()
        self.ax, self.cloud, self.most, self.sure, self.em = ax, cloud, most, sure, font_size()
        self.notes = [
            ax.annotate(
                text,
                tuple(name.place),
                (0, 0),
                textcoords="offset points",
                color=name.colour,
                fontsize="small",
                ha="center",
                va="center",
                bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.3},
                in_layout=False,
                zorder=5,
            )
            for name, text in zip(names, literals((name.text for name in names), 36), strict=True)
        ]
        self.leads = LineCollection([], colors=GREY, linewidths=0.4, zorder=4)
        ax.add_collection(self.leads, autolim=False)
        self.set(zorder=0, in_layout=False)

    def draw(self, renderer: RendererBase) -> None:
        ax, pixels = self.ax, self.figure.dpi / 72
        cloud, taken, leads = ax.transData.transform(self.cloud), np.zeros((0, 2, 2)), []
        directions, distances = np.tile(DIRECTIONS, (len(DISTANCES), 1)), np.repeat(DISTANCES, len(DIRECTIONS))
        reaches = directions / np.hypot(*directions.T)[:, None] * (distances * self.em * pixels)[:, None]
        for rank, note in enumerate(self.notes):
            note.set_visible(len(taken) != self.most)
            if not note.get_visible():
                continue
            point = ax.transData.transform(note.xy)
            half = np.array(note.get_window_extent(renderer).size) / 2 + 0.5 * pixels
            centres = point + reaches + directions * half
            low, high = centres - half, centres + half
            is_free = ((low >= ax.bbox.min) & (high <= ax.bbox.max)).all(axis=1)
            is_free &= ~((low[:, None] < taken[:, 1]) & (high[:, None] > taken[:, 0])).all(axis=2).any(axis=1)
            apart, least = np.abs(cloud.T[:, None] - centres.T[..., None]), half + 1.5 * pixels
            covered = ((apart[0] < least[0]) & (apart[1] < least[1])).sum(axis=1)
            if self.most is not None and rank >= self.sure:
                is_free &= covered <= MOST_COVERED
            note.set_visible(bool(is_free.any()))
            if is_free.any():
                best = np.flatnonzero(is_free)[np.argmin((covered + 0.4 * distances)[is_free])]
                note.xyann = tuple((centres[best] - point) / pixels)
                taken = np.append(taken, [[low[best], high[best]]], axis=0)
                if distances[best] > DISTANCES[0]:
                    leads.append(ax.transData.inverted().transform([point, point + reaches[best]]))
        self.leads.set_segments(leads)


def name_points(ax: Axes, names: Sequence[Name], cloud: np.ndarray, most: int | None = None, sure: int = 0) -> None:
    """Earlier names get the better places, clear of the `cloud` of points. One that fits nowhere is left out.

    With `most`, the names are candidates, of which that many are shown. All but the first `sure` must hide few points.
    """
    if names:
        ax.add_artist(_Arranger(ax, names, cloud[np.isfinite(cloud).all(axis=1)], most, sure))
