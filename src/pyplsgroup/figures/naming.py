"""Names beside points, placed so that none covers another or leaves the axes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection

from .chart import font_size
from .colours import GREY
from .wording import literal

DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
DISTANCES = np.array([0.45, 1.3, 2.4])  # from the point, in ems; beyond the first, a line leads to it
MOST_COVERED = 2  # points that a name may hide, if it is one of many to choose from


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
                literal(name.text, 36),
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
            for name in names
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
