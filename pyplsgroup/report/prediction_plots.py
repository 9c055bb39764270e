"""Plots of held-out or test predictions against the truth."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..data.table import as_text
from ..errors import PLSError, check_choice
from ..validation.crossval import Validation
from ..validation.testing import Evaluation
from . import style
from .style import axes, literal

MOST_NUMBERED = 15  # classes, above which a confusion matrix has shades alone


def _predictions(result: Validation | Evaluation) -> pd.DataFrame:
    return result.predictions() if isinstance(result, Validation) else result.predictions


def _source(result: Validation | Evaluation) -> str:
    return "held out" if isinstance(result, Validation) else "test set"


def _endings(table: pd.DataFrame, start: str) -> list[str]:
    """What follows `start`, in the names of the columns that begin with it."""
    return [column.removeprefix(start) for column in table if column.startswith(start)]


def predicted(result: Validation | Evaluation, response: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot predicted against observed values of one response.

    Parameters
    ----------
    result : Validation or Evaluation
        From `cross_validate`, whose first repeat is shown, or a run's `test`.
    response : str, optional
        Its name, if there are several. By default, the first.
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
    >>> pls.plot.predicted(pls.cross_validate(pls.PLSR(), X, Y), "Waist").get_title("left")
    'Waist, held out'
    """
    table = _predictions(result)
    endings = {ending.removeprefix("_"): ending for ending in _endings(table, "observed")}  # by response
    if not endings or _endings(table, "score_"):
        raise PLSError("This plot needs observed numeric responses. For classes, see `confusion` and `roc`.")
    response = response or next(iter(endings))
    check_choice("response", response, endings)
    if "repeat" in table:
        table = table[table["repeat"] == 1]
    dots = style.thinned(len(table))
    ax = axes(ax, f"{literal(response) or 'Response'}, {_source(result)}{dots.remark}", "Observed", "Predicted")
    observed = table["observed" + endings[response]].to_numpy()[dots.rows]
    fitted = table["predicted" + endings[response]].to_numpy()[dots.rows]
    dots.draw(ax, observed, fitted)
    ax.axline((fitted.mean(), fitted.mean()), slope=1, color=style.GREY, linestyle="--", linewidth=1)
    return ax


def _write_counts(ax: Axes, counts: np.ndarray, shares: np.ndarray) -> None:
    for i, j in np.argwhere(counts > 0):
        text = f"{counts[i, j]:.0f}" if counts[i, j] >= 100 else f"{counts[i, j]:.1f}".removesuffix(".0")
        colour = "white" if shares[i, j] > 0.55 else "black"
        ax.text(j, i, text, ha="center", va="center", fontsize=min(11, 80 / len(counts)), color=colour)


def confusion(result: Validation | Evaluation, ax: Axes | None = None) -> Axes:
    """Plot true by predicted classes. The shade is the share of the true class.

    Parameters
    ----------
    result : Validation or Evaluation
        From `cross_validate`, whose repeats are averaged, or a run's `test`.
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
    >>> pls.plot.confusion(pls.cross_validate(pls.PLSDA(), X, y)).get_title("left")
    'Confusion, held out'
    """
    table = result.confusion()
    counts, size = table.to_numpy(float), len(table)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    ax = axes(ax, f"Confusion, {_source(result)}", "Predicted", "True")
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    names, fontsize = [literal(name, 16) for name in table.index], min(10, 250 / size)
    if max(len(name) for name in names) * size > 50:  # too long to stand side by side
        ax.set_xticks(range(size), names, fontsize=fontsize, rotation=45, ha="right")
    else:
        ax.set_xticks(range(size), names, fontsize=fontsize)
    ax.set_yticks(range(size), names, fontsize=fontsize)
    if size <= MOST_NUMBERED:
        _write_counts(ax, counts, shares)
    return ax


class _Rates(NamedTuple):
    false: np.ndarray
    true: np.ndarray


def _positive_rates(is_member: np.ndarray, scores: np.ndarray) -> _Rates:
    """As the threshold falls through each distinct score, from above them all."""
    distinct, rank = np.unique(-scores, return_inverse=True)
    false = np.bincount(rank[~is_member] + 1, minlength=len(distinct) + 1).cumsum()
    true = np.bincount(rank[is_member] + 1, minlength=len(distinct) + 1).cumsum()
    return _Rates(false / false[-1], true / true[-1])


def roc(result: Validation | Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the ROC curve of each class against the rest, with its area.

    Parameters
    ----------
    result : Validation or Evaluation
        From `cross_validate`, whose repeats are pooled, or a run's `test`.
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
    >>> legend = pls.plot.roc(pls.cross_validate(pls.PLSDA(), X, y)).get_legend()
    >>> legend.get_texts()[0].get_text()
    ' 0: 1.000'
    """
    table = _predictions(result)
    classes = _endings(table, "score_")
    if not classes or "observed" not in table:
        raise PLSError("A ROC curve needs a discriminant model and known classes.")
    if len(classes) == 2:  # the first one's curve would mirror the second's
        classes = classes[1:]
    table = table[table["observed"].notna()]
    ax = axes(ax, f"ROC, {_source(result)}", "False positive rate", "True positive rate")
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.8)
    observed, lines, labels = as_text(table["observed"].to_numpy()), [], []
    for k, name in enumerate(classes):
        is_member = observed == as_text([name])[0]
        if is_member.all() or not is_member.any():
            continue
        rates = _positive_rates(is_member, table[f"score_{name}"].to_numpy())
        lines += ax.plot(rates.false, rates.true, style.dashes(k), color=style.colour(k))
        labels.append(f"{name[:16]}: {np.trapezoid(rates.true, rates.false):.3f}")
    style.legend(ax, lines, labels, "AUC")
    return ax
