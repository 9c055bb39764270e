"""Plots with a mark for each sample."""

import numpy as np
from matplotlib.axes import Axes

from ..data.block import Matrix
from ..data.types import Data
from ..engine.model import NewData
from ..errors import PLSError
from ..figures import scores as figures
from ..figures.looks import Samples
from .arguments import Fitted, Given, block_of


def scores(
    model: Fitted,
    X: NewData,
    y: Data | None = None,
    components: tuple[int, int] = (1, 2),
    ax: Axes | None = None,
    block: str | None = None,
    *,
    colour: Data | None = None,
    marker: Data | None = None,
) -> Axes:
    """Plot the samples on two components, and name those that lie far from their class.

    Parameters
    ----------
    model : estimator or Pipeline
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
    colour, marker : array or series, optional
        Other columns about the samples, in place of y. They are joined to X as y is. There are 13 markers.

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
    given = Given.of(model)
    whole, own = given.model, block_of(given.model, block)
    rows, _, samples = given.sampled(X, y, colour, marker)
    if block is None:
        return figures.draw_scores(whole, np.asarray(whole.scores(rows)), samples, components, ax).ax
    values = whole.block_scores(rows)[list(whole.blocks).index(block)]
    present = np.flatnonzero(~np.isnan(values).any(axis=1))
    if not len(present):
        raise PLSError(f"No sample of X has the block {block!r}.")
    return figures.draw_scores(own, values[present], samples.take(present), components, ax, block).ax


def orthogonal_scores(model: Fitted, X: NewData, y: Data | None = None, ax: Axes | None = None) -> Axes:
    """Plot the samples on the first predictive component and the first orthogonal one.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted with `ortho`.
    X : array, data frame or path
        The samples, which may be new ones.
    y : array, series or path, optional
        Classes get colours and 95% ellipses; numbers colour by value.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> pls.plot.orthogonal_scores(pls.PLSDA(ortho=1).fit(X, y), X, y).get_ylabel()[:12]
    'Orthogonal 1'
    """
    solution = Given.of(model).model.solution
    if solution.predictive == solution.components:
        raise PLSError("The model has no orthogonal component. Fit it with ortho=1 or more.")
    return scores(model, X, y, (1, solution.predictive + 1), ax)


def paired_scores(
    model: Fitted, X: Data | Matrix, y: Data | Matrix, component: int = 1, ax: Axes | None = None
) -> Axes:
    """Plot one component's Y scores against its X scores.

    Parameters
    ----------
    model : estimator or Pipeline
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
    given = Given.of(model)
    if given.model.method.votes:
        raise PLSError("Each block has its own scores: `linked_scores` plots them against each other, coloured by y.")
    study = given.model.study_of(given.data(X), y)
    samples = Samples.of(given.model, study.x)
    return figures.draw_paired_scores(given.model, given.model.score_pair(study), samples, component, ax).ax


def attention(model: Fitted, X: NewData, row: int = 0, top: int = 20, ax: Axes | None = None) -> Axes:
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
    given = Given.of(model)
    return figures.draw_attention(given.model, given.rows(X), row, top, ax).ax
