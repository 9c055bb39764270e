"""Held-out or test predictions against the truth."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..data.table import as_text
from ..errors import PLSError, check_choice
from ..validation.cross_validation import Validation
from ..validation.test_set import Evaluation
from .arguments import documented
from .chart import (
    GREY,
    INK,
    ORANGE,
    PALE,
    Chart,
    Palette,
    Points,
    axes,
    bars,
    dashes,
    fitting_size,
    font_size,
    literal,
    literals,
    palette,
    room,
    thinned,
)
from .legends import LETTER, key

MOST_NUMBERED = 15  # classes, above which a confusion matrix has shades alone
MOST_NAMED = 30  # classes in a confusion matrix
MOST_CURVES, WORST_CURVES = 10, 5  # of more classes than the first, only the worst have a colour
POOLED = "The {} repeats are pooled."
ROC_POINTS = 1000  # of one curve, at most


def predictions_of(result: Validation | Evaluation) -> pd.DataFrame:
    return result.predictions() if isinstance(result, Validation) else result.predictions


def rows_of(result: Validation | Evaluation) -> str:
    return "held out" if isinstance(result, Validation) else "test set"


def of_repeats(result: Validation | Evaluation, words: str = "Of the {} repeats, the first is drawn.") -> str:
    """A sentence for a caption, if there are several."""
    count = result.folds["repeat"].max() if isinstance(result, Validation) else 1
    return f" {words.format(count)}" if count > 1 else ""


def _endings(table: pd.DataFrame, start: str) -> list[str]:
    """What follows `start`, in the names of the columns that begin with it."""
    return [column.removeprefix(start) for column in table if column.startswith(start)]


def draw_predicted(result: Validation | Evaluation, response: str | None = None, ax: Axes | None = None) -> Chart:
    table = predictions_of(result)
    endings = {ending.removeprefix("_"): ending for ending in _endings(table, "observed")}  # by response
    if not endings or _endings(table, "score_") or result.details is None:
        raise PLSError("This plot needs observed numeric responses. For classes, see `confusion` and `roc`.")
    if "" in endings:  # a single response is not named in the columns
        endings = {result.details.index.get_level_values("response")[0]: ""}
    check_choice("response", response := response or next(iter(endings)), endings)
    if "repeat" in table:
        table = table[table["repeat"] == 1]
    dots, name = thinned(len(table)), literal(response, 24)
    columns = {"sample": "sample"} | {what + endings[response]: what for what in ("observed", "predicted")}
    table = table.iloc[dots.rows][list(columns)].rename(columns=columns)
    points = table[["observed", "predicted"]].to_numpy()
    ax = axes(ax, f"{name}, {rows_of(result)}{dots.remark}", f"Observed {name}", f"Predicted {name}")
    dots.draw(ax, points)
    middle = table["predicted"].mean()
    ax.axline((middle, middle), slope=1, color=GREY, linestyle="--", linewidth=0.8)
    ax.locator_params(nbins=6)
    return Chart(ax, table, [Points(ax, points, table["sample"].astype(str).tolist())], of_repeats(result))


def _count(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}".removesuffix(".0")


def _write_counts(ax: Axes, counts: np.ndarray, shares: np.ndarray) -> None:
    longest = max(len(_count(count)) for count in counts.flat)
    size = min(1.1 * font_size(), 0.8 * room(ax).width / len(counts) / longest / LETTER)
    for i, j in np.argwhere(counts > 0):
        colour = "white" if shares[i, j] > 0.55 else "black"
        ax.text(j, i, _count(counts[i, j]), ha="center", va="center", fontsize=size, color=colour)


def draw_confusion(result: Validation | Evaluation, ax: Axes | None = None) -> Chart:
    table = result.confusion()
    counts, size = table.to_numpy(float), len(table)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    ax = axes(ax, f"Confusion, {rows_of(result)}", "Predicted", "True")
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    named = np.arange(0, size, 1 if size <= MOST_NAMED else -(-size // MOST_NUMBERED))
    names, space = literals(table.index[named], 16), room(ax)
    fontsize = fitting_size(0.8 * space.height, len(names))
    if max(map(len, names)) * len(names) * LETTER * fontsize > 0.8 * space.width:  # too long to stand side by side
        ax.set_xticks(named, names, fontsize=fontsize, rotation=90, rotation_mode="anchor", ha="right", va="center")
    else:
        ax.set_xticks(named, names, fontsize=fontsize)
    ax.set_yticks(named, names, fontsize=fontsize)
    if size <= MOST_NUMBERED:
        _write_counts(ax, counts, shares)
    remark = "The shade is the share of the true class." + of_repeats(result, "Counts are averaged over {} repeats.")
    return Chart(ax, table.reset_index(allow_duplicates=True), remark=remark)


def mistakes(result: Validation | Evaluation, classes: Palette, top: int = 20, ax: Axes | None = None) -> Chart:
    """For more classes than a matrix can name: the commonest confusions, coloured by the true class."""
    matrix = result.confusion()
    counts = matrix.to_numpy(float)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9) * (1 - np.eye(len(counts)))
    largest = np.argsort(-shares, axis=None, kind="stable")[: min(top, np.count_nonzero(shares))]
    true, taken = np.divmod(largest, len(counts))
    table = pd.DataFrame({"true": matrix.index[true], "predicted": matrix.columns[taken], "share": shares[true, taken]})
    title = f"Commonest mistakes, {rows_of(result)} ({len(table)} of {np.count_nonzero(shares):,})"
    ax = axes(ax, title, "Share of the true class", "True → predicted")
    names = [f"{a} → {b}" for a, b in zip(table["true"], table["predicted"], strict=True)]
    bars(ax, names, table["share"], [classes.get(name, PALE) for name in as_text(table["true"])])
    return Chart(ax, table, remark=of_repeats(result, POOLED))


class Curve(NamedTuple):
    false: np.ndarray
    true: np.ndarray
    area: float


def roc_curve(is_member: np.ndarray, scores: np.ndarray) -> Curve:
    """The positive rates as the threshold falls through each distinct score, from above them all."""
    distinct, rank = np.unique(-scores, return_inverse=True)
    false = np.bincount(rank[~is_member] + 1, minlength=len(distinct) + 1).cumsum() / np.sum(~is_member)
    true = np.bincount(rank[is_member] + 1, minlength=len(distinct) + 1).cumsum() / np.sum(is_member)
    kept = np.arange(len(true))
    if len(kept) > ROC_POINTS:  # evenly along the curve
        kept = np.unique(np.searchsorted(false + true, np.linspace(0, 2, ROC_POINTS)))
    return Curve(false[kept], true[kept], float(np.trapezoid(true, false)))


def _curves(table: pd.DataFrame, classes: list[str]) -> dict[str, Curve]:
    table, curves = table[table["observed"].notna()], {}
    observed = as_text(table["observed"].to_numpy())
    for name in classes[1:] if len(classes) == 2 else classes:  # of two, the first's would mirror the second's
        is_member = observed == name
        if is_member.any() and not is_member.all():
            curves[name] = roc_curve(is_member, table[f"score_{name}"].to_numpy())
    return curves


def percentiles(table: pd.DataFrame, column: str) -> np.ndarray:
    """Of a risk among the rows of the same fold and study, since each has its own scale."""
    sets = table.assign(all=0).groupby(["all", *table.columns.intersection(["repeat", "fold", "study"])])[column]
    return ((sets.rank() - 0.5) / sets.transform("size")).to_numpy()


def _draw_risk_roc(result: Validation | Evaluation, table: pd.DataFrame, ax: Axes | None) -> Chart:
    assert result.gains is not None
    ax = axes(ax, f"ROC, {rows_of(result)}", "False positive rate", "True positive rate")
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    parts, entries, is_event = [], {}, (table["observed"] == result.confusion().index[1]).to_numpy()
    for k, (name, column) in enumerate({"with X": "risk", "without X": "risk_without_x"}.items()):
        curve, area = roc_curve(is_event, percentiles(table, column)), result.gains[("with_x", "without_x")[k]]["auc"]
        (entries[f"{name}: {area:.3f}"],) = ax.plot(curve.false, curve.true, dashes(k), color=(ORANGE, INK)[k])
        parts.append(
            pd.DataFrame({"model": name, "false_positive_rate": curve.false, "true_positive_rate": curve.true})
        )
    key(ax, list(entries.values()), entries, "AUC")
    remark = "Risks are ranked within each fold." * ("fold" in table) + of_repeats(result, POOLED)
    return Chart(ax, pd.concat(parts), remark=remark)


def draw_roc(result: Validation | Evaluation, ax: Axes | None = None) -> Chart:
    table = predictions_of(result)
    if {"risk", "observed"} <= set(table) and result.gains is not None:
        return _draw_risk_roc(result, table.dropna(subset="observed"), ax)
    classes = _endings(table, "score_")
    if not classes or "observed" not in table:
        raise PLSError("A ROC curve needs a discriminant model and known classes.")
    ax = axes(ax, f"ROC, {rows_of(result)}", "False positive rate", "True positive rate")
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    curves, paints, entries = _curves(table, classes), palette(classes), {}
    named = (
        list(curves)
        if len(curves) <= MOST_CURVES
        else sorted(curves, key=lambda name: curves[name].area)[:WORST_CURVES]
    )
    for k, name in enumerate(named):
        (line,) = ax.plot(curves[name].false, curves[name].true, dashes(k), color=paints[name], zorder=3)
        entries[f"{name}: {curves[name].area:.3f}"] = line
    if others := [curve for name, curve in curves.items() if name not in named]:
        for curve in others:
            ax.plot(curve.false, curve.true, color=PALE, linewidth=0.4, rasterized=True)
        entries[f"{len(others)} others: median {np.median([curve.area for curve in others]):.3f}"] = Line2D(
            [], [], color=PALE
        )
    key(ax, list(entries.values()), entries, "AUC")
    parts = [
        pd.DataFrame({"class": name, "false_positive_rate": curve.false, "true_positive_rate": curve.true})
        for name, curve in curves.items()
    ]
    return Chart(ax, pd.concat(parts) if parts else pd.DataFrame(columns=["class"]), remark=of_repeats(result, POOLED))


@documented
def predicted(result: Validation | Evaluation, response: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot predicted against observed values of one response.

    Parameters
    ----------
    result : Validation or Evaluation
        From `cross_validate`, whose first repeat is shown, or a run's `test`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.plot.predicted(pls.cross_validate(pls.PLSR(), X, Y), "Waist").get_title("left")
    'Waist, held out'
    """
    return draw_predicted(result, response, ax).ax


@documented
def confusion(result: Validation | Evaluation, ax: Axes | None = None) -> Axes:
    """Plot true by predicted classes. The shade is the share of the true class.

    Parameters
    ----------
    result : Validation or Evaluation
        From `cross_validate`, whose repeats are averaged, or a run's `test`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> pls.plot.confusion(pls.cross_validate(pls.PLSDA(), X, y)).get_title("left")
    'Confusion, held out'
    """
    return draw_confusion(result, ax).ax


@documented
def roc(result: Validation | Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the ROC curve of each class against the rest, with its area. Of over ten, the five worst are named.

    Parameters
    ----------
    result : Validation or Evaluation
        From `cross_validate`, whose repeats are pooled, or a run's `test`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> legend = pls.plot.roc(pls.cross_validate(pls.PLSDA(), X, y)).get_legend()
    >>> legend.get_texts()[0].get_text()
    ' 0: 1.000'
    """
    return draw_roc(result, ax).ax
