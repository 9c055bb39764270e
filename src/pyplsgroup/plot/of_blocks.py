"""How the blocks of a model agree with each other."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from ..data.matrix import Matrix
from ..data.table import Data
from ..errors import PLSError, check_count, listing
from ..model.diagnostics import parts_of
from ..model.inspection import Features
from ..model.model import Model, NewData
from .arguments import Fitted, Given, documented
from .chart import GREY, Chart, axes, component_column, fitting_size, font_size, literals, room, thinned
from .of_heatmaps import coloured_cells, columns_of
from .styles import Samples

FEWEST_ROWS = 3  # for a correlation
GAP = 0.03  # between panels, as a share of the plot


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


def draw_linked_scores(
    model: Model, values: np.ndarray, samples: Samples, component: int = 1, ax: Axes | None = None
) -> Chart:
    """From the model's `block_scores`."""
    scores = dict(zip(model.blocks, values[:, :, [component_column(model, component)]], strict=True))
    names = [
        name for name, own in scores.items() if not np.isnan(own).all() and component <= model.blocks[name].components
    ]
    _require_two(names)
    dots, count = thinned(values.shape[1]), len(names)
    ax = axes(ax, f"Scores and correlations of the blocks, component {component}{dots.remark}")
    ax.set_axis_off()
    ax.set(xlim=(0, 1), ylim=(0, 1))
    centres, width = (np.arange(count) + 0.5) / count, 1 / count - GAP
    labels = literals(names, 14)
    size = min(1.3 * font_size(), 1.5 * room(ax).width / count / max(6, *map(len, labels)))
    for label, centre in zip(labels, centres, strict=True):
        ax.text(centre, 1 - centre, label, ha="center", va="center", size=size, weight="bold")
    shown, small, marks = samples.take(dots.rows), dots._replace(size=max(2, 1.5 * dots.size / count)), []
    for row, column in combinations(range(count), 2):
        across, up = scores[names[column]], scores[names[row]]
        panel = ax.inset_axes((centres[column] - width / 2, 1 - centres[row] - width / 2, width, width))
        panel.set(xticks=[], yticks=[])
        panel.spines[:].set_color(GREY)
        marks.append(shown.paint(panel, np.hstack([across, up])[dots.rows], small))
        correlation = _correlations(across, up).item()
        text = "–" if np.isnan(correlation) else f"{correlation:.2f}"
        ax.text(centres[row], 1 - centres[column], text, ha="center", va="center", size=1.2 * size)
    shown.add_keys(ax, gap=0)
    return Chart(ax, shown.table({name: scores[name][dots.rows, 0] for name in names}), marks)


class _Heaviest(NamedTuple):
    """Some of one block's columns."""

    block: str
    labels: np.ndarray
    values: np.ndarray  # as prepared, with NaN in the rows that lack the block


def _heaviest(features: Features, rows: Matrix, h: int, top: int) -> list[_Heaviest]:
    """For each block that the rows have, the columns with the largest weights: the positive ones, then the negative."""
    found = []
    for (name, own), part in zip(features.blocks.items(), parts_of(features.model, rows), strict=True):
        if part.prepared is None or h >= own.model.components:
            continue
        weights = own.model.solution.x.weights[:, h]
        columns = np.argsort(-np.abs(weights), kind="stable")[: min(top, np.count_nonzero(weights))]
        columns = columns[np.argsort(-weights[columns], kind="stable")]
        values = np.full((len(rows), len(columns)), np.nan)
        values[part.present] = columns_of(part.prepared, columns)
        found.append(_Heaviest(name, own.labels[columns], values))
    return found


def _name_features(axis: Axis, far_side: Axis, blocks: list[_Heaviest], length: float) -> np.ndarray:
    """Features on one side of the map, and their blocks on the other. Gives the places where blocks meet."""
    labels = literals((label for block in blocks for label in block.labels), 18)
    axis.set_ticks(range(len(labels)), labels, fontsize=fitting_size(length, len(labels)))
    edges = np.cumsum([0, *(len(block.labels) for block in blocks)]) - 0.5
    names = literals((block.block for block in blocks), 14)
    far_side.set_ticks((edges[1:] + edges[:-1]) / 2, names, fontsize="small", fontweight="bold")
    for side in (axis, far_side):
        side.set_tick_params(length=0)
    return edges[1:-1]


def _labels(blocks: list[_Heaviest]) -> list[str]:
    return [f"{block.block}${label}" for block in blocks for label in block.labels]


def draw_linked_features(
    features: Features, rows: Matrix, component: int = 1, top: int = 10, ax: Axes | None = None
) -> Chart:
    blocks = _heaviest(features, rows, component_column(features.model, component), check_count("top", top))
    _require_two([block.block for block in blocks])
    down, across = blocks[1:], blocks[:-1]
    cells = [[_correlations(first.values, second.values) for second in across] for first in down]
    for row, column in combinations(range(len(down)), 2):  # a block with itself, or a pair that is shown already
        cells[row][column][:] = np.nan
    ax = axes(ax, f"Correlations between blocks, component {component}")
    space = room(ax)
    coloured_cells(ax, np.block(cells), 1, "Correlation")
    above, beside = ax.secondary_xaxis("top"), ax.secondary_yaxis("right")
    for edge in _name_features(ax.xaxis, above.xaxis, across, 0.65 * space.width):
        ax.axvline(edge, color="white", linewidth=2)
    for edge in _name_features(ax.yaxis, beside.yaxis, down, 0.85 * space.height):
        ax.axhline(edge, color="white", linewidth=2)
    for label in ax.get_xticklabels():
        label.set(rotation=90, rotation_mode="anchor", ha="right", va="center")
    for label in beside.get_yticklabels():
        label.set(rotation=-90, rotation_mode="anchor", ha="center", va="bottom")
    for side in (ax, above, beside):
        side.spines[:].set_visible(False)
    table = pd.DataFrame(np.block(cells), pd.Index(_labels(down), name="feature"), _labels(across))
    return Chart(ax, table.reset_index())


def _linked(given: Given) -> Model:
    if len(given.model.blocks) < 2:
        raise PLSError("This plot needs a model of two blocks or more. See `paired_scores` and `correlation_heatmap`.")
    return given.model


@documented
def linked_scores(model: Fitted, X: NewData, y: Data | None = None, component: int = 1, ax: Axes | None = None) -> Axes:
    """Plot each block's scores against each other block's, with their correlations below the diagonal.

    Parameters
    ----------
    model : BlockPLSR or BlockPLSDA
        Fitted.
    X : array, data frame, path or mapping
        The samples, which may be new ones. Each pair of blocks uses those that have both.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The panels are its `child_axes`.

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
    given = Given.of(model)
    linked = _linked(given)
    rows, _, samples = given.sampled(X, y)
    return draw_linked_scores(linked, linked.block_scores(rows), samples, component, ax).ax


@documented
def linked_features(model: Fitted, X: NewData, component: int = 1, top: int = 10, ax: Axes | None = None) -> Axes:
    """Plot the correlations between the features that one component selected in different blocks.

    They are Pearson's, of the features after their steps. Features selected for agreeing look more alike in the
    training rows than they will in new ones.

    Parameters
    ----------
    model : BlockPLSR or BlockPLSDA
        Fitted.
    X : array, data frame, path or mapping
        The samples, which may be new ones. Each pair of blocks uses those that have both.
    top : int, default 10
        The most features to show of each block: those with the largest weights.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> blocks = {"sepal": X[:, :2], "petal": X[:, 2:]}
    >>> pls.plot.linked_features(pls.BlockPLSDA().fit(blocks, y), blocks).images[0].get_array().shape
    (2, 2)
    """
    given = Given.of(model)
    _linked(given)
    return draw_linked_features(given.features(), given.rows(X), component, top, ax).ax
