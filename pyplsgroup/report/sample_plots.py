"""Plots with a mark per sample."""

import numpy as np
from matplotlib.axes import Axes

from ..data.block import Block
from ..data.readers import open_table
from ..data.study import Labels, Study
from ..data.types import Data
from ..engine.attending import attention_weights
from ..engine.blockmodel import BlockModel
from ..engine.model import HoldsModel, Model, NewData, model_of
from ..errors import PLSError
from . import style
from .style import Dots, axes, component_column, literal

CHI_SQUARED_95 = -2 * np.log(0.05)  # the 95% point, with two degrees of freedom


def _ellipse(ax: Axes, points: np.ndarray, colour: str) -> None:
    """Holds 95% of a normal cloud with these moments."""
    if len(points) <= 2:
        return
    variances, directions = np.linalg.eigh(np.cov(points.T))
    angles = np.linspace(0, 2 * np.pi, 100)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    ring = points.mean(axis=0) + (circle * np.sqrt(CHI_SQUARED_95 * np.maximum(variances, 0))) @ directions.T
    ax.plot(ring[:, 0], ring[:, 1], color=colour, linewidth=1.3)


def _by_class(ax: Axes, points: np.ndarray, labels: Labels, dots: Dots, ellipses: bool) -> None:
    codes, handles = np.asarray(labels.codes), []
    for k in range(len(labels.classes)):
        colour, marker = style.colour(k), style.marker(k)
        members = dots.rows[codes[dots.rows] == k]
        dots.draw(ax, points[members, 0], points[members, 1], colour, marker)
        handles += ax.plot([], [], linestyle="", color=colour, marker=marker)
        if ellipses:
            _ellipse(ax, points[codes == k], colour)
    style.legend(ax, handles, labels.classes)


def _by_value(ax: Axes, points: np.ndarray, y: Block, dots: Dots) -> None:
    shown, values = points[dots.rows], y[dots.rows][:, 0]
    drawn = ax.scatter(shown[:, 0], shown[:, 1], dots.size, values, cmap="viridis", alpha=dots.alpha, linewidths=0)
    ax.figure.colorbar(drawn, ax=ax, label=literal("Response" if y.columns is None else y.columns[0]))


def scores(
    model: Model | HoldsModel,
    X: NewData,
    y: Data | None = None,
    components: tuple[int, int] = (1, 2),
    ax: Axes | None = None,
    block: str | None = None,
) -> Axes:
    """Plot the samples on two components.

    Parameters
    ----------
    model : estimator
        Fitted.
    X : array, data frame or path
        The samples, which may be new ones.
    y : array, series or path, optional
        Classes get colours and 95% ellipses; numbers colour by value.
    components : pair of int, default (1, 2)
        Counted from 1. A model with one component is drawn as a strip.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        One of several blocks of X, for the samples that have it. By default, the mean of the blocks' scores.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> pls.plot.scores(pls.PLSDA().fit(X, y), X, y).get_xlabel()
    'Component 1 (73% of X)'
    """
    model, study = model_of(model), None
    if y is not None:
        table = open_table(y, "Y")
        study = model.study_of(X, table, as_classes=bool(table.text))
    rows, own = X if study is None else study.x, style.block_of(model, block)
    if block is None or not isinstance(model, BlockModel):
        return given_scores(model, np.asarray(model.scores(rows)), study, components, ax)
    values = model.block_scores(rows)[list(model.blocks).index(block)]
    present = np.flatnonzero(~np.isnan(values).any(axis=1))
    if not len(present):
        raise PLSError(f"No sample of X has the block {block!r}.")
    return given_scores(own, values[present], None if study is None else study.take(present), components, ax, block)


def given_scores(
    model: Model,
    values: np.ndarray,
    study: Study | None,
    components: tuple[int, int] = (1, 2),
    ax: Axes | None = None,
    block: str | None = None,
) -> Axes:
    """`scores`, from their values. The study's responses colour them. `block` names a model that is one of several."""
    strip = model.components == 1
    chosen = [component_column(model, component) for component in (components[:1] if strip else components[:2])]
    points = values[:, chosen]
    shares, dots = model.solution.explained(model.solution.x), style.thinned(len(points))
    names = [f"{style.component_name(model, h)} ({shares[h]:.0%} of {style.name_of(block)})" for h in chosen]
    title = "Scores" if block is None else f"Scores of {style.name_of(block)}"
    ax = axes(ax, ("Mean scores of the blocks" if isinstance(model, BlockModel) else title) + dots.remark, *names)
    if strip:
        heights = np.random.default_rng(0).uniform(-0.3, 0.3, len(points))
        if study is not None and study.labels is not None:
            heights += np.asarray(study.labels.codes)  # a lane for each class
        points = np.column_stack([points, heights])
        ax.set_yticks([])
    if study is None:
        dots.draw(ax, points[dots.rows, 0], points[dots.rows, 1])
    elif study.labels is None:
        _by_value(ax, points, study.y, dots)
    else:
        _by_class(ax, points, study.labels, dots, ellipses=not strip)
    return ax


def paired_scores(
    model: Model | HoldsModel, X: Data | Block, y: Data | Block, component: int = 1, ax: Axes | None = None
) -> Axes:
    """Plot one component's Y scores against its X scores.

    Parameters
    ----------
    model : estimator
        Fitted.
    X, y : array, data frame or path
        The two blocks, for the same samples.
    component : int, default 1
        Counted from 1.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.plot.paired_scores(pls.PLSC().fit(X, Y), X, Y).get_title("left")
    'Component 1: correlation 0.55 on these rows'
    """
    model = model_of(model)
    if isinstance(model, BlockModel):
        raise PLSError("Each block has its own scores: `linked_scores` plots them against each other, coloured by y.")
    h, pair = component_column(model, component), model.score_pair(X, y)
    t, w = np.asarray(pair.x)[:, h], np.asarray(pair.y)[:, h]
    dots = style.thinned(len(t))
    title = f"Component {component}: correlation {np.corrcoef(t, w)[0, 1]:.2f} on these rows{dots.remark}"
    ax = axes(ax, title, "X score", "Y score")
    dots.draw(ax, t[dots.rows], w[dots.rows])
    return ax


def attention(model: Model | HoldsModel, X: NewData, row: int = 0, top: int = 20, ax: Axes | None = None) -> Axes:
    """Plot the training samples on which one sample leans most.

    Parameters
    ----------
    model : AttentionPLS
        Fitted, with attention.
    X : array, data frame or path
        The samples, which may be new ones.
    row : int, default 0
        The row of `X`, counted from 0.
    top : int, default 20
        The most training samples to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> model = pls.AttentionPLS(epochs=2).fit(X, Y)
    >>> len(pls.plot.attention(model, X, top=5).patches)
    5
    """
    model = model_of(model)
    rows = model.rows(X)
    if any(step.mixes_rows for step in model.method.recipe.x):  # a row is prepared with its subject's or study's others
        weights = attention_weights(model, rows).iloc[row]
    else:
        weights = attention_weights(model, rows.take(np.array([row]))).iloc[0]
    largest = weights.sort_values(key=abs, ascending=False, kind="stable")[:top]
    title = f"What sample {literal(weights.name)} attends to ({len(largest)} of {len(weights)})"
    ax = axes(ax, title, "Attention weight", "Training sample")
    style.bars(ax, largest.index, largest)
    return ax
