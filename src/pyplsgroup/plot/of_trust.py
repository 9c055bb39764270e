"""Plots of how far predictions can be trusted."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..data.table import as_text
from ..data.types import Data
from ..engine import diagnostics, uncertainty
from ..engine.calibration import LEVEL
from ..engine.model import NewData
from ..errors import PLSError, check_choice, warn
from ..figures import trust as figures
from .arguments import Fitted, Given, check_block


def distances(model: Fitted, X: NewData, block: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot each sample's Q against its T². A calibrated model adds its limits, and names the furthest outliers.

    Parameters
    ----------
    model : estimator or Pipeline
        A fitted linear model.
    X : array-like, DataFrame, path or mapping
        The samples.
    block : str, optional
        For a model of several blocks, which one. By default, the first.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = pls.calibrate(pls.PLSR(), X[:300], y[:300])
    >>> pls.plot.distances(model, X[300:]).get_title("left")
    'Distances of X'
    """
    given = Given.of(model)
    check_block(given.model, block)
    return figures.draw_distances(given.model, diagnostics.distance_table(given.model, given.data(X)), block, ax=ax).ax


def contributions(
    model: Fitted, X: NewData, sample: str | int | None = None, top: int = 20, ax: Axes | None = None
) -> Axes:
    """Plot the features that add most to one sample's Q.

    Parameters
    ----------
    model : estimator or Pipeline
        A fitted linear model.
    X : array-like, DataFrame, path or mapping
        The samples.
    sample : str or int, optional
        Its name in the index of `diagnostics`. By default, the one whose Q is largest.
    top : int, default 20
        How many features to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ax = pls.plot.contributions(pls.PLSR().fit(X, y), X.assign(bp=X["bp"] + 1))
    >>> ax.get_yticklabels()[0].get_text()
    'bp'
    """
    given = Given.of(model)
    fitted, rows = given.model, given.rows(X)
    if sample is None:
        q = diagnostics.distances_in(fitted, diagnostics.distance_table(fitted, rows))[..., 1]
        row = int(np.nansum(q, axis=1).argmax())
    else:
        names = as_text(rows.sample_names())
        check_choice("sample", str(sample), names)
        row = int((names == str(sample)).argmax())
    return figures.draw_contributions(given.features(), rows, row, top, ax).ax


def intervals(
    model: Fitted,
    X: NewData,
    y: Data | None = None,
    response: str | None = None,
    level: float = LEVEL,
    ax: Axes | None = None,
) -> Axes:
    """Plot predictions with their intervals and, if they are given, the true responses.

    Parameters
    ----------
    model : estimator or Pipeline
        A regression from `calibrate`.
    X : array-like, DataFrame, path or mapping
        New samples.
    y : array-like, DataFrame or path, optional
        Their responses.
    response : str, optional
        Its name, if there are several. By default, the first.
    level : float, default 0.95
        That of the intervals.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = pls.calibrate(pls.PLSR(), X[:300], y[:300])
    >>> pls.plot.intervals(model, X[300:]).get_title("left")
    'target, 95% intervals'
    """
    given = Given.of(model)
    fitted, data = given.model, given.data(X)
    names, study = fitted.layout.y.names, None if y is None else fitted.study_of(data, y)
    check_choice("response", response := response or names[0], names)
    rows, k = fitted.rows(data if study is None else study.x), list(names).index(response)
    lower, upper = uncertainty.interval(fitted, rows, level)
    if fitted.calibration is not None and (warning := fitted.calibration.warning_about_intervals(level)):
        warn(warning)
    columns = {"predicted": np.asarray(fitted.responses(rows)), "lower": lower, "upper": upper}
    columns |= {} if study is None else {"observed": fitted.observed(study)}
    table = pd.DataFrame({"sample": rows.sample_names()} | {name: values[:, k] for name, values in columns.items()})
    return figures.draw_intervals(table, response, level, ax=ax).ax


def reliability(model: Fitted, X: NewData, y: Data, ax: Axes | None = None) -> Axes:
    """Plot how often the likeliest class is right against its probability, in bins of equally many samples.

    Parameters
    ----------
    model : estimator or Pipeline
        A discriminant model from `calibrate`.
    X : array-like, DataFrame, path or mapping
        New samples. Training samples would flatter the model.
    y : array-like, DataFrame or path
        Their classes.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = pls.calibrate(pls.PLSDA(), X[::2], y[::2])
    >>> pls.plot.reliability(model, X[1::2], y[1::2]).get_xlabel()
    'Probability of the likeliest class'
    """
    given = Given.of(model)
    fitted = given.model
    if fitted.layout.classes is None:
        raise PLSError("A reliability curve needs a discriminant model. For responses, see `intervals`.")
    study = fitted.study_of(given.data(X), y).gathered()
    assert study.labels is not None
    observed = np.append(study.labels.classes.astype(object), [None])[study.labels.codes]
    chances = uncertainty.probabilities(fitted, fitted.rows(study.x))
    return figures.draw_reliability(fitted.layout.classes, chances, observed, ax=ax).ax
