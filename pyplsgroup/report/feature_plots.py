"""Plots with a mark per feature or component."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Patch
from scipy.cluster.hierarchy import leaves_list, linkage

from ..data.chunks import Execution
from ..data.study import default_names, from_arguments
from ..products import routes
from ..products.moments import Wanted
from ..runtime.memory import reserve
from . import style
from .sample_plots import component_columns
from .style import axes, literal

MOST_GROUPS = 8


def weights(model: Any, component: int = 1, side: str = "x", top: int = 20, ax: Axes | None = None) -> Axes:
    """One component's largest weights, coloured by group."""
    component_columns(model, component)
    table = model.selected(side)
    table = table[table["component"] == component]
    shown = table[:top]
    extent = f"largest {len(shown)} of {len(table):,}" if len(shown) < len(table) else f"all {len(table)} selected"
    ax = axes(ax, f"{side.upper()} weights, component {component} ({extent})", "Weight")
    colours: Any = style.BLUE
    if "group" in shown:
        groups = list(dict.fromkeys(shown["group"]))
        palette = {group: style.colour(k) for k, group in enumerate(groups[:MOST_GROUPS])}
        colours = [palette.get(group, style.GREY) for group in shown["group"]]
        entries = [*palette.items(), *[("other groups", style.GREY)] * (len(groups) > MOST_GROUPS)]
        style.legend(ax, [Patch(color=colour) for _, colour in entries], [name for name, _ in entries], "Group")
    style.bars(ax, shown["feature"], shown["weight"], colours)
    return ax


def _label_apart(
    ax: Axes, points: np.ndarray, names: Any, colour: str, taken: list[tuple[float, float, float]], most: int
) -> None:
    """Name the points furthest out, passing over any whose name would cover another."""
    count = 0
    for j in np.argsort(-np.hypot(*points.T))[:300]:
        (x, y), name = points[j], literal(names[j], 16)
        width = 0.045 * len(name)
        left = float(np.clip(x - width / 2, -1.25, 1.25 - width))
        height = y + np.copysign(0.06, y)
        if count < most and all(
            abs(height - level) > 0.085 or left > end or left + width < start for start, end, level in taken
        ):
            taken.append((left, left + width, height))
            ax.text(left + width / 2, height, name, color=colour, fontsize="x-small", ha="center", va="center")
            count += 1


def correlation_circle(model: Any, components: tuple[int, int] = (1, 2), ax: Axes | None = None) -> Axes:
    """The correlations of the selected features, and of the responses, with two X scores."""
    chosen, fitted = component_columns(model, *components), model._model
    ax = axes(ax, "Correlations with the scores", *(f"Component {h + 1}" for h in chosen))
    for radius in (0.5, 1):
        ax.add_patch(Circle((0, 0), radius, fill=False, color=style.GREY, linewidth=0.7))
    taken: list[tuple[float, float, float]] = []
    handles = []
    for side, half, colour, marker in (("Y", fitted.y, style.ORANGE, "^"), ("X", fitted.x, style.BLUE, "o")):
        used = half.weights[:, chosen].any(axis=1) if model._linear else half.norms > 0
        points, names = fitted.correlations(half)[used][:, chosen], model._state.names(side)[used]
        rows, look, _ = style.thinned(len(points))
        ax.scatter(
            *points[rows].T, color=colour, marker=marker, zorder=2 + (side == "Y"), **look | {"s": look["s"] * 0.7}
        )
        handles += ax.plot([], [], color=colour, marker=marker, linestyle="")
        _label_apart(ax, points, names, colour if side == "Y" else "black", taken, 10)
    style.legend(ax, handles, ["Class" if model._classify else "Y", "X"])
    ax.set(xlim=(-1.25, 1.25), ylim=(-1.15, 1.15), aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    return ax


def _clustered(matrix: np.ndarray, most: int) -> np.ndarray:
    """The rows with the strongest entries, in the order of their dendrogram."""
    rows = np.sort(np.argsort(-np.abs(matrix).max(axis=1), kind="stable")[:most])
    return rows[leaves_list(linkage(matrix[rows], "complete"))] if len(rows) > 1 else rows


def correlation_heatmap(X: Any, Y: Any, top: int = 30, ax: Axes | None = None) -> Axes:
    """The correlations between two blocks, clustered. A block of over `top` columns shows its strongest."""
    samples = from_arguments(X, Y, classify=False)
    x, y = samples.x, samples.y
    reserve(40 * x.shape[1] * y.shape[1], "The correlation heat map", "Pass the selected columns only.")
    sums = routes.measure(x, y, Wanted(), Execution())
    bound = np.outer(np.sqrt(sums.y.squares), np.sqrt(sums.x.squares))
    matrix = np.divide(np.asarray(sums.yx), bound, out=np.zeros(bound.shape), where=bound > 0).T
    columns = _clustered(matrix.T, top)
    rows = _clustered(matrix[:, columns], top)
    cut = len(rows) < len(matrix) or len(columns) < matrix.shape[1]
    ax = axes(ax, "Correlations between X and Y" + " (strongest)" * cut)
    image = ax.imshow(
        matrix[np.ix_(rows, columns)], cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest"
    )
    for side, block, shown, put in (("X", x, rows, ax.set_yticks), ("Y", y, columns, ax.set_xticks)):
        names = default_names(side, block.shape[1]) if block.columns is None else block.columns
        put(
            range(len(shown)),
            [literal(name, 18) for name in names[shown]],
            fontsize=min(9, 210 / len(shown)),
            rotation=90 * (side == "Y"),
        )
    ax.figure.colorbar(image, ax=ax, label="Correlation")
    return ax


def explained_variance(model: Any, ax: Axes | None = None) -> Axes:
    """The cumulative shares of X and of Y that the X scores explain."""
    table = model.explained_variance().cumsum() * 100
    ax = axes(ax, "Variance explained in training", "Components", "Cumulative share (%)")
    lines = [
        ax.plot(table.index, table[side], color=style.colour(k), marker=style.marker(k))[0]
        for k, side in enumerate("xy")
    ]
    style.legend(ax, lines, "XY")
    style.whole_ticks(ax)
    ax.set_ylim(0, 102)
    return ax


def loss(model: Any, ax: Axes | None = None) -> Axes:
    """The loss curve of gradient PLS or attention PLS."""
    held = getattr(model, "held_out_curve_", None)
    ax = axes(ax, "Loss", "Iteration" if held is None else "Epoch", "Loss")
    curves = [model.loss_curve_, *([] if held is None else [held])]
    lines = [
        ax.plot(np.arange(len(curve)) + (held is not None), curve, style.DASHES[k], color=style.colour(k))[0]
        for k, curve in enumerate(curves)
    ]
    if held is not None:
        style.legend(ax, lines, ["training", "set aside"])
    style.whole_ticks(ax)
    return ax
