"""How far predictions can be trusted."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from ..data.matrix import Matrix
from ..data.table import Data, as_text
from ..errors import PLSError, check_choice, check_count, warn
from ..model import diagnostics
from ..model.calibration import LEVEL
from ..model.inspection import Features
from ..model.model import Model, NewData
from .arguments import Fitted, Given, check_block, documented
from .chart import GREY, INK, ORANGE, Chart, Points, axes, bars, font_size, literal, name_of, thinned, whole_ticks
from .legends import Name, dot, key, name_points

GROSS = 6  # times the median distance
NAMED = 6  # the most outliers that are named
MOST_RANGES = 150  # that are drawn
WIDE = 30  # an axis is logarithmic if its largest value is so many times the typical one
BINS = 8  # of a reliability curve, at most
PER_BIN = 10  # samples, at least


def _scale_for(ax: Axes, values: np.ndarray, typical: np.ndarray) -> None:
    for scale, axis, column, usual in zip(
        (ax.set_xscale, ax.set_yscale), (ax.xaxis, ax.yaxis), values.T, typical, strict=True
    ):
        if usual > 0 and column.max() > WIDE * usual:
            scale("log")
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())


def draw_distances(
    model: Model, table: pd.DataFrame, block: str | None = None, source: str = "", ax: Axes | None = None
) -> Chart:
    """From a table of `diagnostics`."""
    names = list(model.layout.named_blocks)
    j = 0 if block is None else names.index(block)
    values = diagnostics.distances_in(model, table)[:, j]
    present = ~np.isnan(values[:, 0])
    if not present.any():
        raise PLSError(f"No sample has the block {names[j]!r}.")
    values, samples = values[present], table.index[present]
    limits = None if model.calibration is None or model.calibration.limits is None else model.calibration.limits[j]
    excess = (values / np.maximum(GROSS * np.median(values, axis=0) if limits is None else limits, 1e-100)).max(axis=1)
    worst = np.argsort(-excess, kind="stable")[: min(NAMED, np.count_nonzero(excess > 1))]
    dots, title = thinned(len(values)).including(worst), f"Distances of {name_of(names[j] if names else None)}{source}"
    ax = axes(ax, title + dots.remark, "Hotelling's T² (within the model)", "Q (off the model)")
    _scale_for(ax, values, np.median(values, axis=0) if limits is None else limits)
    shown, is_beyond = values[dots.rows], (excess[dots.rows] > 1) & (limits is not None)
    numbers = pd.DataFrame({"sample": samples[dots.rows], "t2": shown[:, 0], "q": shown[:, 1]})
    dots.draw(ax, shown[~is_beyond])
    ax.margins(0.08)
    name_points(ax, [Name(samples[i], values[i]) for i in worst], shown)
    remark = f"Named samples lie over {GROSS} times as far as the median one. For limits, validate or calibrate."
    if limits is not None:
        remark = "The limits were learnt from held-out samples."
        dots.draw(ax, shown[is_beyond], ORANGE, "^")
        line = ax.axvline(limits[0], color=GREY, linestyle="--", linewidth=0.8)
        ax.axhline(limits[1], color=GREY, linestyle="--", linewidth=0.8)
        key(ax, [dot(INK), dot(ORANGE, "^"), line], ["within", "outlier", f"{LEVEL:.0%} limits"])
        numbers = numbers.assign(t2_limit=limits[0], q_limit=limits[1], outlier=is_beyond)
    return Chart(ax, numbers, [Points(ax, shown, numbers["sample"].astype(str).tolist())], remark)


def draw_contributions(
    features: Features, rows: Matrix, row: int, top: int = 20, ax: Axes | None = None, why: str = ""
) -> Chart:
    squares = diagnostics.contributions(features.model, rows, np.array([row])).iloc[0]
    table = pd.DataFrame({"feature": squares.index, "label": features.labels, "squared_residual": squares.to_numpy()})
    largest = table.dropna().nlargest(check_count("top", top), "squared_residual")
    title = f"Contributions to Q of sample {literal(squares.name, 20)}"
    ax = axes(ax, title, f"Squared residual (Q = {squares.sum():.4g})")
    bars(ax, largest["label"], largest["squared_residual"])
    return Chart(ax, largest, remark=why)


def draw_intervals(table: pd.DataFrame, response: str, level: float, source: str = "", ax: Axes | None = None) -> Chart:
    """From the columns sample, predicted, lower, upper and perhaps observed."""
    table = table.dropna(subset="lower").sort_values("predicted", kind="stable", ignore_index=True)
    observed = table["observed"].dropna() if "observed" in table else pd.Series([])
    outside = ~observed.between(table["lower"][observed.index], table["upper"][observed.index])
    order, title = "Samples, in order of prediction", f"{literal(response, 20)}, {100 * level:g}% intervals{source}"
    if len(table) > MOST_RANGES:
        order += f" ({MOST_RANGES} of {len(table):,} shown)"
        table = table.iloc[np.linspace(0, len(table) - 1, MOST_RANGES).astype(int)]
    ax = axes(ax, title + (f": {1 - outside.mean():.0%} covered" if len(observed) else ""), order, literal(response))
    places, size = np.arange(1, len(table) + 1), 0.13 * font_size() ** 2
    ranges = ax.vlines(places, table["lower"], table["upper"], color=INK, alpha=0.35)
    drawn = {"predicted": ax.scatter(places, table["predicted"], size, color=INK), "interval": ranges}
    if len(observed):
        missed, values = outside.reindex(table.index, fill_value=False).to_numpy(), table["observed"].to_numpy()
        drawn["observed"] = ax.scatter(
            places[~missed], values[~missed], size, color="black", marker="x", linewidths=0.7
        )
        drawn["missed"] = ax.scatter(places[missed], values[missed], 2 * size, color=ORANGE, marker="^")
    whole_ticks(ax)
    key(ax, list(drawn.values()), drawn)
    marks = Points(ax, np.column_stack([places, table["predicted"]]), table["sample"].astype(str).tolist())
    return Chart(ax, table, [marks])


def draw_reliability(
    classes: np.ndarray, chances: np.ndarray, observed: np.ndarray, source: str = "", ax: Axes | None = None
) -> Chart:
    """Rows with no class, or no probabilities, are left out."""
    known = pd.notna(observed) & ~np.isnan(chances[:, 0])
    confidence = chances[known].max(axis=1)
    right = np.asarray(as_text(classes)[chances[known].argmax(axis=1)] == as_text(observed[known]))
    bins = np.array_split(np.argsort(confidence, kind="stable"), np.clip(len(right) // PER_BIN, 1, BINS))
    stated, found = (np.array([values[rows].mean() for rows in bins]) for values in (confidence, right))
    sizes = [len(rows) for rows in bins]
    errors = np.sqrt(stated * (1 - stated) / sizes)
    title = f"Reliability{source}: {confidence.mean():.0%} sure, {right.mean():.0%} right"
    ax = axes(ax, title, "Probability of the likeliest class", "Share that are right")
    ax.axline((1, 1), slope=1, color=GREY, linestyle="--", linewidth=0.8)
    ranges = ax.vlines(stated, stated - 2 * errors, np.minimum(stated + 2 * errors, 1), color=GREY, linewidth=0.8)
    (line,) = ax.plot(stated, found, "o-", color=INK)
    ax.set(xlim=(1 / len(classes) - 0.02, 1.02), ylim=(-0.02, 1.02))
    key(ax, [line, ranges], ["observed", "stated ± 2 SE"])
    return Chart(ax, pd.DataFrame({"samples": sizes, "stated": stated, "right": found, "se": errors}))


@documented
def distances(model: Fitted, X: NewData, block: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot each sample's Q against its T². A calibrated model adds its limits, and names the furthest outliers.

    Parameters
    ----------
    block : str, optional
        For a model of several blocks, which one. By default, the first.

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
    return draw_distances(given.model, diagnostics.distance_table(given.model, given.data(X)), block, ax=ax).ax


@documented
def contributions(
    model: Fitted, X: NewData, sample: str | int | None = None, top: int = 20, ax: Axes | None = None
) -> Axes:
    """Plot the features that add most to one sample's Q.

    Parameters
    ----------
    sample : str or int, optional
        Its name in the index of `diagnostics`. By default, the one whose Q is largest.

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
    return draw_contributions(given.features(), rows, row, top, ax).ax


@documented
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
    level : float, default 0.95
        That of the intervals.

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
    lower, upper = diagnostics.interval(fitted, rows, level)
    if fitted.calibration is not None and (warning := fitted.calibration.warning_about_intervals(level)):
        warn(warning)
    columns = {"predicted": np.asarray(fitted.responses(rows)), "lower": lower, "upper": upper}
    columns |= {} if study is None else {"observed": fitted.observed(study)}
    table = pd.DataFrame({"sample": rows.sample_names()} | {name: values[:, k] for name, values in columns.items()})
    return draw_intervals(table, response, level, ax=ax).ax


@documented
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
    chances = diagnostics.probabilities(fitted, fitted.rows(study.x))
    return draw_reliability(fitted.layout.classes, chances, observed, ax=ax).ax
