"""Plots with a mark per feature."""

from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from ..engine.blockmodel import BlockModel
from ..engine.model import HoldsModel, Model, model_of
from ..engine.selection import selected
from . import style
from .style import axes, component_column, literal

MOST_NAMES = 10  # of each block, in the circle
EDGE = 1.25  # half the width of the circle's plot


def weights(
    model: Model | HoldsModel,
    component: int = 1,
    side: str = "x",
    top: int = 20,
    ax: Axes | None = None,
    block: str | None = None,
) -> Axes:
    """Plot one component's largest weights, coloured by group.

    Parameters
    ----------
    model : estimator
        Fitted.
    component : int, default 1
        Counted from 1.
    side : {"x", "y"}, default "x"
        The block.
    top : int, default 20
        The most weights to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        One of several blocks of X. By default, the largest weights of each, coloured by block.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = pls.PLSDA(x_penalty=pls.Lasso(2)).fit(X, y)
    >>> pls.plot.weights(model).get_title("left")
    'X weights, component 1 (all 2 selected)'
    """
    model = style.block_of(model_of(model), block)
    component_column(model, component)
    table = selected(model, side)
    table = table[table["component"] == component]
    shown = style.first_of_each_block(table, top) if "block" in table else table[:top]
    extent = f"largest {len(shown)} of {len(table):,}" if len(shown) < len(table) else f"all {len(table)} selected"
    name = style.name_of(block) if side.upper() == "X" else "Y"
    ax = axes(ax, f"{name} weights, component {component} ({extent})", "Weight")
    kind = "block" if "block" in shown else "group"
    colours = style.bar_colours(ax, shown[kind], kind) if kind in shown else style.BLUE
    style.bars(ax, shown["feature"], shown["weight"], colours)
    return ax


class _Box(NamedTuple):
    """Where a name is written."""

    left: float
    right: float
    height: float

    def covers(self, other: "_Box") -> bool:
        return abs(self.height - other.height) <= 0.085 and self.left <= other.right and other.left <= self.right


def _label_apart(ax: Axes, points: np.ndarray, names: pd.Index, colour: str, taken: list[_Box]) -> None:
    """Name the points furthest out, passing over any whose name would cover another. `taken` is added to."""
    enough = len(taken) + MOST_NAMES
    furthest = np.argsort(-np.hypot(points[:, 0], points[:, 1]))[:300]
    for j in furthest:
        (x, y), name = points[j], literal(names[j], 16)
        width = 0.045 * len(name)
        left = float(np.clip(x - width / 2, -EDGE, EDGE - width))
        box = _Box(left, left + width, y + np.copysign(0.06, y))
        if any(box.covers(other) for other in taken):
            continue
        taken.append(box)
        ax.text(left + width / 2, box.height, name, color=colour, fontsize="x-small", ha="center", va="center")
        if len(taken) == enough:
            return


class _Look(NamedTuple):
    colour: str
    text_colour: str
    marker: str
    layer: int


class _Cloud(NamedTuple):
    """The columns of Y, of X or of one of its blocks."""

    label: str
    names: pd.Index
    correlations: np.ndarray  # with every score
    weights: np.ndarray
    look: _Look


def _cloud(model: Model, side: str, label: str, look: _Look) -> _Cloud:
    """In a model without weights, every column that varies has a part in every component."""
    part, correlations = model.part(side), model.solution.correlations(model.part(side))
    weights = part.weights if model.method.linear else np.broadcast_to(part.norms[:, None], correlations.shape)
    return _Cloud(label, model.columns(side).names, correlations, weights, look)


def _clouds(model: Model, block: str | None) -> list[_Cloud]:
    """Y comes first, so that its names get the best places."""
    y = _cloud(model, "Y", "Class" if model.method.classifies else "Y", _Look(style.ORANGE, style.ORANGE, "^", layer=3))
    x = _cloud(model, "X", block or "X", _Look(style.BLUE, "black", "o", layer=2))
    if not isinstance(model, BlockModel):
        return [y, x]
    clouds, colours = [y], cycle(colour for colour in style.COLOURS if colour != style.ORANGE)
    for (name, own), colour in zip(model.layout.blocks.items(), colours, strict=False):
        look = x.look._replace(colour=colour)
        clouds.append(_Cloud(name, own.layout.x.names, x.correlations[own.columns], x.weights[own.columns], look))
    return clouds


def correlation_circle(
    model: Model | HoldsModel, components: tuple[int, int] = (1, 2), ax: Axes | None = None, block: str | None = None
) -> Axes:
    """Plot the correlations of the selected features, and of the responses, with two X scores.

    Parameters
    ----------
    model : estimator
        Fitted.
    components : pair of int, default (1, 2)
        Counted from 1.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        One of several blocks of X, with its own scores. By default, every block, with the mean of their scores.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.plot.correlation_circle(pls.PLSR(3).fit(X, Y), components=(1, 3)).get_ylabel()
    'Component 3'
    """
    model = style.block_of(model_of(model), block)
    chosen = [component_column(model, component) for component in components]
    title = "Correlations with the mean scores" if isinstance(model, BlockModel) else "Correlations with the scores"
    ax = axes(ax, title, *(style.component_name(model, h) for h in chosen))
    for radius in (0.5, 1):
        ax.add_patch(Circle((0, 0), radius, fill=False, color=style.GREY, linewidth=0.7))
    taken: list[_Box] = []
    handles, clouds = [], _clouds(model, block)
    for cloud in clouds:
        used, look = cloud.weights[:, chosen].any(axis=1), cloud.look
        points = cloud.correlations[used][:, chosen]
        dots = style.thinned(len(points))
        x, y = points[dots.rows].T
        ax.scatter(
            x, y, 0.7 * dots.size, color=look.colour, marker=look.marker, zorder=look.layer, alpha=dots.alpha, lw=0
        )
        handles += ax.plot([], [], color=look.colour, marker=look.marker, linestyle="")
        _label_apart(ax, points, cloud.names[used], look.text_colour, taken)
    style.legend(ax, handles, [cloud.label for cloud in clouds])
    ax.set(xlim=(-EDGE, EDGE), ylim=(-1.15, 1.15), aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    return ax
