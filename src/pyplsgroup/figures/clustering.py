"""What stands around a heat map: dendrograms, coloured bars and names."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.transforms import ScaledTranslation, blended_transform_factory
from scipy.cluster.hierarchy import leaves_list, linkage

from .chart import fitting_size, font_size, room
from .wording import fitted, literal, width_of_longest

TREE, BAR, SPACE = 4.0, 0.9, 0.2  # ems
SMALLEST = 0.71  # of the font size: names that would have to be smaller are left out

Edge = Literal["top", "left"]


class Tree(NamedTuple):
    order: np.ndarray  # the rows, from the first leaf to the last
    merges: np.ndarray  # SciPy's linkage matrix

    @classmethod
    def of(cls, rows: np.ndarray, method: str) -> "Tree":
        """By Euclidean distance."""
        if len(rows) < 2:
            return cls(np.arange(len(rows)), np.zeros((0, 4)))
        merges = linkage(rows, method)
        return cls(leaves_list(merges), merges)

    def forks(self) -> np.ndarray:
        """For each merge, the four corners of its fork, as a place among the leaves and a height."""
        places, heights, found = np.argsort(self.order).tolist(), [0.0] * len(self.order), []
        for first, second, height, _ in self.merges:
            a, b = int(first), int(second)
            found.append([(places[a], heights[a]), (places[a], height), (places[b], height), (places[b], heights[b])])
            places.append((places[a] + places[b]) / 2)
            heights.append(height)
        return np.reshape(found, (-1, 4, 2))


class Margin:
    """Strips along one edge of a heat map, each outside the last. Their depth does not change with its size."""

    def __init__(self, ax: Axes, edge: Edge) -> None:
        self.ax, self.edge, self.depth = ax, edge, 0.0  # in inches

    def _strip(self, ems: float) -> Axes:
        ax, inches, em = self.ax, self.ax.figure.dpi_scale_trans, font_size() / 72
        start, self.depth = self.depth + SPACE * em, self.depth + (SPACE + ems) * em
        corner = inches + ScaledTranslation(0, 1, ax.transAxes)  # type: ignore[arg-type]  # it is affine
        if self.edge == "top":
            strip = ax.inset_axes((0, start, 1, ems * em), transform=blended_transform_factory(ax.transAxes, corner))
        else:
            bounds = (-self.depth, 0, ems * em, 1)
            strip = ax.inset_axes(bounds, transform=blended_transform_factory(corner, ax.transAxes))
        strip.set_axis_off()
        return strip

    def add_bar(self, colours: np.ndarray, title: str | None = None) -> None:
        """`colours` has red, green, blue and opacity for each row or column of the map."""
        strip = self._strip(BAR)
        strip.imshow(colours[None] if self.edge == "top" else colours[:, None], aspect="auto", interpolation="nearest")
        if title is not None:
            strip.annotate(
                literal(title, 20), (1, 0.5), (3, 0), "axes fraction", "offset points", va="center", fontsize="small"
            )

    def add_tree(self, tree: Tree) -> None:
        strip, forks = self._strip(TREE), tree.forks()
        along, tallest = (-0.5, len(tree.order) - 0.5), 1.02 * forks[..., 1].max(initial=0) or 1.0
        if self.edge == "top":
            strip.set(xlim=along, ylim=(0, tallest))
        else:
            strip.set(xlim=(tallest, 0), ylim=along[::-1])
            forks = forks[..., ::-1]
        strip.add_collection(
            LineCollection(list(forks), colors="#333333", linewidths=0.07 * font_size()), autolim=False
        )


def name_cells(ax: Axes, rows: Sequence[object], columns: Sequence[object], smallest: float = SMALLEST) -> None:
    """On the right of the map and under it."""
    space = room(ax)
    ax.yaxis.tick_right()

    def name(axis: Axis, names: Sequence[object], length: float, depth: float) -> float:
        """Gives the depth that the names take."""
        size = fitting_size(length, len(names))
        shown = [fitted(each, size, depth) for each in names] if size >= smallest * font_size() else []
        axis.set_tick_params(length=0, pad=2)
        axis.set_ticks(range(len(shown)), shown, fontsize=size)
        return width_of_longest(shown, size)

    taken = name(ax.yaxis, rows, space.height, space.width / 3)
    name(ax.xaxis, columns, min(space.width, 1.05 * space.width - taken), 9 * font_size())
    for label in ax.get_xticklabels():
        label.set(rotation=90, rotation_mode="anchor", ha="right", va="center")
    ax.spines[:].set_visible(False)


def depth_of_names(ax: Axes) -> float:
    """Of those under the map, in points."""
    depths = [label.get_window_extent().height for label in ax.get_xticklabels()]
    return max(depths, default=0) * 72 / ax.figure.dpi + font_size()
