"""Plots of how the blocks of a model agree with each other."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from ..data.readers import open_table
from ..data.study import Study
from ..data.types import Data
from ..engine.blockmodel import BlockModel
from ..engine.model import HoldsModel, Model, NewData, model_of
from ..errors import PLSError, check_count, listing
from . import style
from .style import Dots, axes, component_column, literal

FEWEST_ROWS = 3  # for a correlation
GAP = 0.03  # between panels, as a share of the plot


def _linked(model: Model | HoldsModel) -> BlockModel:
    model = model_of(model)
    if not isinstance(model, BlockModel) or len(model.blocks) < 2:
        raise PLSError("This plot needs a model of two blocks or more. See `paired_scores` and `correlation_heatmap`.")
    return model


def _require_two(names: list[str]) -> None:
    if len(names) < 2:
        raise PLSError(f"This plot needs two blocks, and X has only {listing(names)}.")


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Column by column, over the rows that have both. NaN if those are too few, or for a constant column."""
    both = ~np.isnan(first[:, 0] + second[:, 0])
    found = np.full((first.shape[1], second.shape[1]), np.nan)
    if both.sum() < FEWEST_ROWS:
        return found
    a, b = (values[both] - values[both][0] for values in (first, second))  # a constant column becomes exactly 0
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    bound = np.outer(np.linalg.norm(a, axis=0), np.linalg.norm(b, axis=0))
    return np.divide(a.T @ b, bound, out=found, where=bound > 0)


def linked_scores(
    model: Model | HoldsModel, X: NewData, y: Data | None = None, component: int = 1, ax: Axes | None = None
) -> Axes:
    """Plot each block's scores against each other block's, with their correlations below the diagonal.

    Parameters
    ----------
    model : BlockPLSR or BlockPLSDA
        Fitted.
    X : array, data frame, path or mapping
        The samples, which may be new ones. Each pair of blocks uses those that have both.
    y : array, series or path, optional
        Classes get colours; numbers colour by value.
    component : int, default 1
        Counted from 1.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The panels are its `child_axes`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> blocks = {"sepal": X[:, :2], "petal": X[:, 2:]}
    >>> ax = pls.plot.linked_scores(pls.BlockPLSDA().fit(blocks, y), blocks, y)
    >>> [text.get_text() for text in ax.texts]
    ['sepal', 'petal', '0.90']
    """
    model, study = _linked(model), None
    if y is not None:
        table = open_table(y, "Y")
        study = model.study_of(X, table, as_classes=bool(table.text))
    return given_linked_scores(model, model.block_scores(X if study is None else study.x), study, component, ax)


def _colour_panels(ax: Axes, panels: dict[Axes, np.ndarray], study: Study | None, dots: Dots) -> None:
    """`panels` gives the points of each. They share one key, beside `ax`."""
    if study is None:
        for panel, points in panels.items():
            dots.draw(panel, points[dots.rows, 0], points[dots.rows, 1])
    elif study.labels is None:
        values, name = study.y[dots.rows][:, 0], "Response" if study.y.columns is None else study.y.columns[0]
        for panel, points in panels.items():
            x, y = points[dots.rows].T
            drawn = panel.scatter(x, y, dots.size, values, cmap="viridis", alpha=dots.alpha, linewidths=0)
            drawn.set_clim(np.nanmin(values), np.nanmax(values))
        ax.figure.colorbar(drawn, ax=ax, label=literal(name))
    else:
        codes, handles = np.asarray(study.labels.codes)[dots.rows], []
        for k in range(len(study.labels.classes)):
            members = dots.rows[codes == k]
            for panel, points in panels.items():
                dots.draw(panel, points[members, 0], points[members, 1], style.colour(k), style.marker(k))
            handles += ax.plot([], [], linestyle="", color=style.colour(k), marker=style.marker(k))
        style.legend(ax, handles, study.labels.classes)


def given_linked_scores(
    model: BlockModel, values: np.ndarray, study: Study | None, component: int = 1, ax: Axes | None = None
) -> Axes:
    """`linked_scores`, from the model's `block_scores`."""
    scores = dict(zip(model.blocks, values[:, :, [component_column(model, component)]], strict=True))
    names = [name for name, own in scores.items() if not np.isnan(own).all()]
    _require_two(names)
    dots, count = style.thinned(values.shape[1]), len(names)
    ax = axes(ax, f"Scores and correlations of the blocks, component {component}{dots.remark}")
    ax.set_axis_off()
    ax.set(xlim=(0, 1), ylim=(0, 1))
    centres, width, fontsize = (np.arange(count) + 0.5) / count, 1 / count - GAP, min(13, 40 / count)
    for name, centre in zip(names, centres, strict=True):
        ax.text(centre, 1 - centre, literal(name, 14), ha="center", va="center", size=fontsize, weight="bold")
    panels = {}
    for row, column in combinations(range(count), 2):
        across, up = scores[names[column]], scores[names[row]]
        panel = ax.inset_axes((centres[column] - width / 2, 1 - centres[row] - width / 2, width, width))
        panel.set(xticks=[], yticks=[])
        panel.spines[:].set_color(style.GREY)
        panels[panel] = np.hstack([across, up])
        correlation = _correlations(across, up).item()
        text = "–" if np.isnan(correlation) else f"{correlation:.2f}"
        ax.text(centres[row], 1 - centres[column], text, ha="center", va="center", size=1.3 * fontsize)
    _colour_panels(ax, panels, study, dots._replace(size=max(4, 1.5 * dots.size / count)))
    return ax


class _Features(NamedTuple):
    """Some of one block's columns."""

    block: str
    names: pd.Index
    values: np.ndarray  # as prepared, with NaN in the rows that lack the block


def _heaviest(model: BlockModel, X: NewData, h: int, top: int) -> list[_Features]:
    """For each block that X has, the columns with the largest weights: the positive ones, then the negative."""
    rows, found = model.rows(X), []
    for (name, block), present in zip(model.blocks.items(), model.presence(rows), strict=True):
        if not present.any():
            continue
        weights = block.solution.x.weights[:, h]
        columns = np.argsort(-np.abs(weights), kind="stable")[: min(top, np.count_nonzero(weights))]
        columns = columns[np.argsort(-weights[columns], kind="stable")]
        own = model.layout.blocks[name].of(rows)
        prepared = block.x_block(own if present.all() else own.take(np.flatnonzero(present)))
        values = np.full((len(rows), len(columns)), np.nan)
        values[present] = np.concatenate([prepared.chunk(span)[:, columns] for span in prepared.spans()])
        if not np.isfinite(values[present]).all():
            prepared.refuse_non_finite()
        found.append(_Features(name, block.layout.x.names[columns], values))
    return found


def _name_features(axis: Axis, far_side: Axis, blocks: list[_Features], rotation: int) -> np.ndarray:
    """Features on one side of the map, and their blocks on the other. Gives the places where blocks meet."""
    labels = [literal(name, 18) for block in blocks for name in block.names]
    axis.set_ticks(range(len(labels)), labels, fontsize=min(9, 160 / len(labels)), rotation=rotation)
    edges = np.cumsum([0, *(len(block.names) for block in blocks)]) - 0.5
    names = [literal(block.block, 14) for block in blocks]
    far_side.set_ticks((edges[1:] + edges[:-1]) / 2, names, fontsize="small", fontweight="bold")
    far_side.set_tick_params(length=0)
    return edges[1:-1]


def linked_features(
    model: Model | HoldsModel, X: NewData, component: int = 1, top: int = 10, ax: Axes | None = None
) -> Axes:
    """Plot the correlations between the features that one component selected in different blocks.

    They are Pearson's, of the features after their steps. Features selected for agreeing look more alike in the
    training rows than they will in new ones.

    Parameters
    ----------
    model : BlockPLSR or BlockPLSDA
        Fitted.
    X : array, data frame, path or mapping
        The samples, which may be new ones. Each pair of blocks uses those that have both.
    component : int, default 1
        Counted from 1.
    top : int, default 10
        The most features to show of each block: those with the largest weights.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> blocks = {"sepal": X[:, :2], "petal": X[:, 2:]}
    >>> pls.plot.linked_features(pls.BlockPLSDA().fit(blocks, y), blocks).images[0].get_array().shape
    (2, 2)
    """
    model = _linked(model)
    blocks = _heaviest(model, X, component_column(model, component), check_count("top", top))
    _require_two([block.block for block in blocks])
    down, across = blocks[1:], blocks[:-1]
    cells = [[_correlations(first.values, second.values) for second in across] for first in down]
    for row, column in combinations(range(len(down)), 2):  # a block with itself, or a pair that is shown already
        cells[row][column][:] = np.nan
    ax = axes(ax, f"Correlations between blocks, component {component}")
    image = ax.imshow(np.block(cells), cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    above, beside = ax.secondary_xaxis("top"), ax.secondary_yaxis("right")
    for edge in _name_features(ax.xaxis, above.xaxis, across, rotation=90):
        ax.axvline(edge, color="white", linewidth=3)
    for edge in _name_features(ax.yaxis, beside.yaxis, down, rotation=0):
        ax.axhline(edge, color="white", linewidth=3)
    for side in (above, beside):
        side.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, label="Correlation")
    return ax
