"""Plots of how closely a model fits its training rows."""

import numpy as np
from matplotlib.axes import Axes

from ..engine import selection
from ..engine.model import HoldsModel, Model, model_of
from ..errors import PLSError
from . import style
from .style import axes


def explained_variance(model: Model | HoldsModel, ax: Axes | None = None, block: str | None = None) -> Axes:
    """Plot the cumulative shares of X and of Y that the X scores explain.

    Parameters
    ----------
    model : estimator
        Fitted.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        One of several blocks of X. By default, a line for each, with the share of it that its own scores explain.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.plot.explained_variance(pls.PLSR(3).fit(X, Y)).lines[0].get_ydata().round().tolist()
    [74.0, 89.0, 100.0]
    """
    table = selection.explained_variance(style.block_of(model_of(model), block))
    if "block" in table:
        curves = [(name, rows["x"]) for name, rows in table.groupby("block", sort=False)]
    else:
        curves = [(block or "X", table["x"]), ("Y", table["y"])]
    ax = axes(ax, "Variance explained in training", "Components", "Cumulative share (%)")
    lines = []
    for k, (_, shares) in enumerate(curves):
        lines += ax.plot(shares.index, shares.cumsum() * 100, color=style.colour(k), marker=style.marker(k))
    style.legend(ax, lines, [name for name, _ in curves])
    style.whole_ticks(ax)
    ax.set_ylim(0, 102)
    return ax


def loss(model: Model | HoldsModel, ax: Axes | None = None) -> Axes:
    """Plot the loss curve of gradient PLS or attention PLS.

    Parameters
    ----------
    model : GradientPLS or AttentionPLS
        Fitted. For attention PLS, the error on the rows set aside is drawn too.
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
    >>> pls.plot.loss(pls.GradientPLS().fit(X, Y)).get_xlabel()
    'Iteration'
    """
    model = model_of(model)
    extras = model.solution.extras
    if "loss_curve" not in extras:
        raise PLSError(f"Only gradient PLS and attention PLS have a loss curve, and this is {model.method.label}.")
    if "held_out_curve" not in extras:
        ax = axes(ax, "Loss", "Iteration", "Loss")
        ax.plot(extras["loss_curve"], color=style.BLUE)
    else:
        ax, lines = axes(ax, "Loss", "Epoch", "Loss"), []
        for k, curve in enumerate((extras["loss_curve"], extras["held_out_curve"])):
            lines += ax.plot(np.arange(1, len(curve) + 1), curve, style.dashes(k), color=style.colour(k))
        style.legend(ax, lines, ["training", "set aside"])
    style.whole_ticks(ax)
    return ax
