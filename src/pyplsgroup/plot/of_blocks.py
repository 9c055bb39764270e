"""Plots of how the blocks of a model agree with each other."""

from matplotlib.axes import Axes

from ..data.types import Data
from ..engine.model import Model, NewData
from ..errors import PLSError
from ..figures import blocks as figures
from .arguments import Fitted, Given


def _linked(given: Given) -> Model:
    if len(given.model.blocks) < 2:
        raise PLSError("This plot needs a model of two blocks or more. See `paired_scores` and `correlation_heatmap`.")
    return given.model


def linked_scores(model: Fitted, X: NewData, y: Data | None = None, component: int = 1, ax: Axes | None = None) -> Axes:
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
    given = Given.of(model)
    linked = _linked(given)
    rows, _, samples = given.sampled(X, y)
    return figures.draw_linked_scores(linked, linked.block_scores(rows), samples, component, ax).ax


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
    given = Given.of(model)
    _linked(given)
    return figures.draw_linked_features(given.features(), given.rows(X), component, top, ax).ax
