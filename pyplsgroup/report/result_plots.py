"""Plots of validation, tuning and resampling results."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import Container
from matplotlib.patches import Patch
from matplotlib.ticker import NullFormatter, ScalarFormatter

from ..engine.model import model_of
from ..errors import PLSError, check_choice
from ..validation.crossval import Validation
from ..validation.explained import HEADINGS
from ..validation.measures import WORDS
from ..validation.permutation import Permutation
from ..validation.stability import Stability
from ..validation.tuning import Tuning
from . import style
from .style import axes, capitalised


def validation(result: Validation, ax: Axes | None = None) -> Axes:
    """Plot the held-out measure by component count, with its spread over repeats and the baseline.

    Parameters
    ----------
    result : Validation
        From `cross_validate`.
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
    >>> pls.plot.validation(pls.cross_validate(pls.PLSDA(3), X, y)).get_ylabel()
    'Balanced error rate'
    """
    table, measure = result.table.drop(0), result.measure
    title = "Nested cross-validation" if result.nested else "Cross-validation"
    ax = axes(ax, title, "Components", capitalised(WORDS[measure]))
    entries: dict[str, Artist | Container] = {}
    if len(table):
        spread = table.get(f"{measure}_sd")
        curve = ax.errorbar(table.index, table[measure], spread, color=style.BLUE, marker="o", markersize=4, capsize=3)
        entries["held out" if spread is None else "mean ± SD"] = curve
    if result.nested or not len(table):
        level = ax.axhline(result.score, color=style.ORANGE, linestyle=":")
        entries["as tuned" if result.nested else "held out"] = level
    entries[result.baseline_source] = ax.axhline(result.baseline, color=style.GREY, linestyle="--")
    style.legend(ax, list(entries.values()), entries)
    style.whole_ticks(ax)
    return ax


def _scale_for(ax: Axes, values: pd.Series) -> None:
    """Logarithmic, if the values span a wide range."""
    if values.max() > 20 * values.min() > 0:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}" if values.min() < 1 else ScalarFormatter())
        ax.xaxis.set_minor_formatter(NullFormatter())
    elif values.dtype.kind == "i":
        style.whole_ticks(ax)


def varied_parameters(result: Tuning) -> list[str]:
    """The columns of the table, between the component and the scores, that have several values."""
    return [name for name in result.table.columns[1:-3] if result.table[name].nunique() > 1]


def tuning(result: Tuning, ax: Axes | None = None, block: str | None = None) -> Axes:
    """Plot the score along the first tuned parameter, a line per component, at the best of any others.

    Parameters
    ----------
    result : Tuning
        From `tune`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        Of several blocks, the one whose first tuned parameter is followed.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = pls.tune("y ~ X, method=sPLS-DA, keepX=tune(1:3)", {"X": X, "y": y})
    >>> pls.plot.tuning(result).get_xlabel()
    'keepX'
    """
    varied = varied_parameters(result)
    if block is not None:
        style.block_of(model_of(result), block)
        varied = [name for name in varied if name.endswith(f".{block}")]
        if not varied:
            raise PLSError(f"Nothing was tuned for the block {block!r} alone. Leave out `block`.")
    return tuning_along(result, next(iter(varied), None), ax)


def tuning_along(result: Tuning, parameter: str | None, ax: Axes | None = None) -> Axes:
    """`tuning`, along one column of the table. With None, along the number of components."""
    table, measure, count = result.table, result.measure, result.best["ncomp"]
    if parameter is not None:
        along, label = parameter, style.literal(parameter, 60)
        curves = {f"component {h}": rows for h, rows in table.groupby("component")}
        chosen = table[table["chosen"] & (table["component"] <= count)]
    else:
        along, label = "component", "Components"
        curves = {"score": table}
        chosen = table[table["chosen"] & (table["component"] == count)]
    ax = axes(ax, "Tuning (optimistic)", label, capitalised(WORDS[measure]))
    handles: list[Artist] = []
    for k, rows in enumerate(curves.values()):
        best = rows.groupby(along)[measure].agg("max" if measure in ("r2", "correlation") else "min")
        handles += ax.plot(best.index, best, color=style.colour(k), marker=style.marker(k), markersize=4, linewidth=1.2)
    handles.append(ax.scatter(chosen[along], chosen[measure], s=150, facecolors="none", edgecolors="black", zorder=3))
    style.legend(ax, handles, [*curves, "chosen"])
    _scale_for(ax, table[along])
    return ax


def stability(
    result: Stability, by: str = "feature", top: int = 20, ax: Axes | None = None, block: str | None = None
) -> Axes:
    """Plot the features or groups that are selected most often.

    Parameters
    ----------
    result : Stability
        From `stability`.
    by : {"feature", "group"}, default "feature"
        What is counted.
    top : int, default 20
        The most to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        One of several blocks. By default, the most often selected of each, coloured by block.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = pls.stability(pls.PLSDA(x_penalty=pls.Lasso(1)), X, y, n=10)
    >>> pls.plot.stability(result, top=3).get_title("left")
    'Stability (3 of 4 features)'
    """
    tables = {"feature": result.features}
    if result.groups is not None:
        tables["group"] = result.groups
    check_choice("by", by, tables)
    table = tables[by]
    if block is not None:
        if "block" not in table:
            raise PLSError("`block` is for a model of several blocks, and this result is not from one.")
        check_choice("block", block, table["block"].unique().tolist())
        table = table[table["block"] == block].drop(columns="block")
    if "block" in table:
        order = np.lexsort((-table["frequency"], pd.factorize(table["block"])[0]))
        shown = style.first_of_each_block(table.iloc[order], top)
    else:
        shown = table.sort_values("frequency", ascending=False, kind="stable")[:top]
    title = "Stability" if block is None else f"Stability in {style.name_of(block)}"
    ax = axes(ax, f"{title} ({len(shown)} of {len(table):,} {by}s)", f"Share of {result.n} subsamples that selected it")
    colours = style.bar_colours(ax, shown["block"], "block") if "block" in shown else style.BLUE
    style.bars(ax, shown.index, shown["frequency"], colours)
    ax.set_xlim(0, 1)
    return ax


def permutation(result: Permutation, ax: Axes | None = None, figure: str | None = None) -> Axes:
    """Plot the scores of the shuffled responses beside the real one.

    Parameters
    ----------
    result : Permutation
        From `permutation_test`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    figure : {"R2Y", "Q2_cumulative"}, optional
        What to show in place of the measure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> pls.plot.permutation(pls.permutation_test(pls.PLSDA(), X, y, n=19)).get_title("left")
    'Permutation test: p = 0.05'
    """
    title, label = "Permutation test", capitalised(WORDS[result.measure])
    score, null, p_value = result.score, result.null, result.p_value
    if figure is not None:
        if result.figures is None or result.null_figures is None:
            raise PLSError("Only a PLS model that predicts has R2Y and Q². Leave out `figure`.")
        check_choice("figure", figure, list(result.figures.index))
        title, label = f"{title} of {HEADINGS[figure]}", HEADINGS[figure]
        score, p_value = result.figures["observed"][figure], result.figures["p_value"][figure]
        null = result.null_figures[figure].dropna().to_numpy()
    ax = axes(ax, f"{title}: p = {p_value:.3g}", label, "Permutations")
    values = np.append(null, score).round(12)  # a span of rounding error could not be cut into bins
    ax.hist(values[:-1], bins=40, range=(values.min(), values.max()), color=style.GREY)
    observed = ax.axvline(score, color=style.ORANGE, linewidth=2)
    style.legend(ax, [Patch(facecolor=style.GREY), observed], ["shuffled", "observed"])
    return ax
