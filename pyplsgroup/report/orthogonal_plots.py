"""The plots of OPLS."""

import numpy as np
from matplotlib.axes import Axes

from ..data.types import Data
from ..engine.model import HoldsModel, Model, NewData, model_of
from ..errors import PLSError, check_count
from . import style
from .sample_plots import scores
from .style import axes, component_column, literal


def s_plot(model: Model | HoldsModel, component: int = 1, top: int = 10, ax: Axes | None = None) -> Axes:
    """Plot each feature's correlation with a predictive score against its covariance.

    The features at the two ends of the S change both reliably and by much. With `scale=True` the two measures agree,
    and the points lie on a line: use `scale="pareto"`.

    Parameters
    ----------
    model : estimator
        Fitted, usually with `ortho`.
    component : int, default 1
        Counted from 1.
    top : int, default 10
        How many features to name.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> pls.plot.s_plot(pls.PLSDA(ortho=1, scale="pareto").fit(X, y)).get_title("left")
    'S-plot of component 1'
    """
    model = model_of(model)
    solution, h = model.solution, component_column(model, component)
    correlations = solution.correlations(solution.x)[:, h]
    assert solution.x.products is not None
    covariances = solution.x.products[:, h] / solution.size.freedom
    dots = style.thinned(len(covariances))
    title = f"S-plot of component {component}{dots.remark}"
    ax = axes(ax, title, "Covariance with the score", "Correlation with the score")
    dots.draw(ax, covariances[dots.rows], correlations[dots.rows], style.GREY)
    named = np.argsort(-np.abs(covariances * correlations), kind="stable")[: check_count("top", top, 0)]
    dots.draw(ax, covariances[named], correlations[named], style.ORANGE)
    for side in (-1, 1):  # the S leaves two corners empty, which take the names in a column
        own = named[np.sign(covariances[named]) == side]
        for rank, j in enumerate(own[np.argsort(-side * correlations[own], kind="stable")]):
            ax.annotate(
                literal(model.layout.x.names[j], 24),
                (covariances[j], correlations[j]),
                (0.5 - side * 0.12, 0.5 + side * (0.47 - 0.42 * rank / max(len(own), 8))),
                textcoords="axes fraction",
                ha="right" if side > 0 else "left",
                va="center",
                fontsize="x-small",
                arrowprops={"arrowstyle": "-", "color": style.GREY, "linewidth": 0.4, "relpos": (side > 0, 0.5)},
            )
    reach = 1.08 * np.abs(covariances).max() or 1.0
    ax.set(xlim=(-reach, reach), ylim=(-1, 1))
    return ax


def orthogonal_scores(model: Model | HoldsModel, X: NewData, y: Data | None = None, ax: Axes | None = None) -> Axes:
    """Plot the samples on the first predictive component and the first orthogonal one.

    Parameters
    ----------
    model : estimator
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
    solution = model_of(model).solution
    if solution.predictive == solution.components:
        raise PLSError("The model has no orthogonal component. Fit it with ortho=1 or more.")
    return scores(model, X, y, (1, solution.predictive + 1), ax)
