"""Plots of how far predictions can be trusted."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..data.table import as_text
from ..data.types import Data
from ..engine import diagnostics, uncertainty
from ..engine.calibration import LEVEL
from ..engine.model import HoldsModel, Model, NewData, model_of
from ..errors import PLSError, check_choice, check_count, warn
from . import style
from .style import axes, literal

NAMED = 6  # the most outliers that are named
MOST_RANGES = 150  # that are drawn
WIDE = 30  # an axis is logarithmic if its largest value is so many times the typical one
BINS = 8  # of a reliability curve, at most
PER_BIN = 10  # samples, at least


def given_distances(
    model: Model, table: pd.DataFrame, block: str | None = None, source: str = "", ax: Axes | None = None
) -> Axes:
    """From a table of `diagnostics`."""
    style.block_of(model, block)
    names = list(model.layout.blocks)
    j = 0 if block is None else names.index(block)
    values = diagnostics.distances_in(model, table)[:, j]
    present = ~np.isnan(values[:, 0])
    if not present.any():
        raise PLSError(f"No sample has the block {names[j]!r}.")
    values, samples = values[present], table.index[present]
    limits = None if model.calibration is None or model.calibration.limits is None else model.calibration.limits[j]
    dots, title = style.thinned(len(values)), f"Distances of {style.name_of(names[j] if names else None)}{source}"
    ax = axes(ax, title + dots.remark, "Hotelling's T² (within the model)", "Q (off the model)")
    typical = np.median(values, axis=0) if limits is None else limits
    for scale, column, usual in zip((ax.set_xscale, ax.set_yscale), values.T, typical, strict=True):
        if usual > 0 and column.max() > WIDE * usual:
            scale("log")
    if limits is None:
        dots.draw(ax, *values[dots.rows].T)
        return ax
    excess = (values / np.maximum(limits, 1e-100)).max(axis=1)
    worst = np.argsort(-excess, kind="stable")[: min(NAMED, np.count_nonzero(excess > 1))]
    shown = np.union1d(dots.rows, worst)
    within, beyond = values[shown[excess[shown] <= 1]], values[shown[excess[shown] > 1]]
    dots.draw(ax, within[:, 0], within[:, 1])
    dots.draw(ax, beyond[:, 0], beyond[:, 1], style.ORANGE, "^")
    line = ax.axvline(limits[0], color=style.GREY, linestyle="--", linewidth=1)
    ax.axhline(limits[1], color=style.GREY, linestyle="--", linewidth=1)
    for i in worst:
        ax.annotate(literal(samples[i], 16), values[i], (4, 3), textcoords="offset points", fontsize="small")
    ax.margins(0.1)
    style.legend(ax, [*ax.collections[-2:], line], ["within", "outlier", f"{LEVEL:.0%} limits"])
    return ax


def distances(model: HoldsModel, X: NewData, block: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot each sample's Q against its T². A calibrated model adds its limits, and names the furthest outliers.

    Parameters
    ----------
    model : estimator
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
    fitted = model_of(model)
    return given_distances(fitted, diagnostics.diagnostics(fitted, X), block, ax=ax)


def contributions(
    model: HoldsModel | Model, X: NewData, sample: str | int | None = None, top: int = 20, ax: Axes | None = None
) -> Axes:
    """Plot the features that add most to one sample's Q.

    Parameters
    ----------
    model : estimator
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
    fitted = model_of(model)
    rows = fitted.rows(X)
    names = as_text(rows.sample_names())
    if sample is None:
        q = diagnostics.distances_in(fitted, diagnostics.diagnostics(fitted, rows))[..., 1]
        row = int(np.nansum(q, axis=1).argmax())
    else:
        check_choice("sample", str(sample), names)
        row = int((names == str(sample)).argmax())
    squares = diagnostics.contributions(fitted, rows, np.array([row])).iloc[0].dropna()
    largest = squares.nlargest(check_count("top", top))
    ax = axes(
        ax, f"Contributions to Q of sample {literal(names[row], 20)}", f"Squared residual (Q = {squares.sum():.4g})"
    )
    style.bars(ax, largest.index, largest.to_numpy())
    return ax


def given_intervals(table: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """From the columns predicted, lower, upper and perhaps observed."""
    table = table.dropna(subset="lower").sort_values("predicted", kind="stable")
    observed = table["observed"].dropna() if "observed" in table else pd.Series([])
    outside = ~observed.between(table["lower"][observed.index], table["upper"][observed.index])
    order = "Samples, in order of prediction"
    if len(table) > MOST_RANGES:
        order += f" ({MOST_RANGES} of {len(table):,} shown)"
        table = table.iloc[np.linspace(0, len(table) - 1, MOST_RANGES).astype(int)]
    ax = axes(ax, title + (f": {1 - outside.mean():.0%} covered" if len(observed) else ""), order, "Response")
    places = np.arange(1, len(table) + 1)
    ranges = ax.vlines(places, table["lower"], table["upper"], color=style.BLUE, alpha=0.35)
    drawn = {"predicted": ax.scatter(places, table["predicted"], 12, color=style.BLUE), "interval": ranges}
    if len(observed):
        missed, values = outside.reindex(table.index, fill_value=False).to_numpy(), table["observed"].to_numpy()
        drawn["observed"] = ax.scatter(places[~missed], values[~missed], 14, color="black", marker="x", linewidths=0.8)
        drawn["missed"] = ax.scatter(places[missed], values[missed], 24, color=style.ORANGE, marker="^")
    style.whole_ticks(ax)
    style.legend(ax, list(drawn.values()), drawn)
    return ax


def intervals(
    model: HoldsModel,
    X: NewData,
    y: Data | None = None,
    response: str | None = None,
    level: float = LEVEL,
    ax: Axes | None = None,
) -> Axes:
    """Plot predictions with their intervals and, if they are given, the true responses.

    Parameters
    ----------
    model : estimator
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
    fitted = model_of(model)
    names, study = fitted.layout.y.names, None if y is None else fitted.study_of(X, y)
    check_choice("response", response := response or names[0], names)
    rows, k = fitted.rows(X if study is None else study.x), list(names).index(response)
    lower, upper = uncertainty.interval(fitted, rows, level)
    if fitted.calibration is not None and (doubt := fitted.calibration.doubt_of_intervals(level)):
        warn(doubt)
    columns = {"predicted": np.asarray(fitted.responses(rows)), "lower": lower, "upper": upper}
    columns |= {} if study is None else {"observed": fitted.observed(study)}
    table = pd.DataFrame({name: values[:, k] for name, values in columns.items()})
    return given_intervals(table, f"{literal(response, 20)}, {100 * level:g}% intervals", ax)


def given_reliability(
    classes: np.ndarray, chances: np.ndarray, observed: np.ndarray, source: str = "", ax: Axes | None = None
) -> Axes:
    """Rows with no class, or no probabilities, are left out."""
    known = pd.notna(observed) & ~np.isnan(chances[:, 0])
    confidence = chances[known].max(axis=1)
    right = np.asarray(as_text(classes)[chances[known].argmax(axis=1)] == as_text(observed[known]))
    bins = np.array_split(np.argsort(confidence, kind="stable"), np.clip(len(right) // PER_BIN, 1, BINS))
    stated, found = (np.array([values[rows].mean() for rows in bins]) for values in (confidence, right))
    errors = np.sqrt(stated * (1 - stated) / [len(rows) for rows in bins])
    title = f"Reliability{source}: {confidence.mean():.0%} sure, {right.mean():.0%} right"
    ax = axes(ax, title, "Probability of the likeliest class", "Share that are right")
    ax.axline((1, 1), slope=1, color=style.GREY, linestyle="--", linewidth=1)
    ranges = ax.vlines(stated, stated - 2 * errors, np.minimum(stated + 2 * errors, 1), color=style.GREY, linewidth=1)
    (line,) = ax.plot(stated, found, "o-", color=style.BLUE)
    ax.set(xlim=(1 / len(classes) - 0.02, 1.02), ylim=(-0.02, 1.02))
    style.legend(ax, [line, ranges], ["observed", "stated ± 2 SE"])
    return ax


def reliability(model: HoldsModel, X: NewData, y: Data, ax: Axes | None = None) -> Axes:
    """Plot how often the likeliest class is right against its probability, in bins of equally many samples.

    Parameters
    ----------
    model : estimator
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
    fitted = model_of(model)
    if fitted.layout.classes is None:
        raise PLSError("A reliability curve needs a discriminant model. For responses, see `intervals`.")
    study = fitted.study_of(X, y).gathered()
    assert study.labels is not None
    observed = np.append(study.labels.classes.astype(object), [None])[study.labels.codes]
    chances = uncertainty.probabilities(fitted, fitted.rows(study.x))
    return given_reliability(fitted.layout.classes, chances, observed, ax=ax)
