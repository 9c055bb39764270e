"""Plots of a fit to its training rows, and of validation, tuning, stability and permutation tests."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import Container
from matplotlib.patches import Patch
from matplotlib.ticker import NullFormatter

from ..errors import PLSError, capitalised, check_choice
from ..model import inspection
from ..model.inspection import Features
from ..model.model import Model, model_of
from ..responses.base import HIGHER_IS_BETTER, in_words
from ..validation.cross_validation import Validation
from ..validation.metrics import HEADINGS
from ..validation.permutation import Permutation
from ..validation.stability import Stability
from ..validation.tuning import Tuning
from .arguments import Fitted, Given, block_of, check_block, documented
from .chart import (
    GREY,
    INK,
    OF_BLOCKS,
    ORANGE,
    PALE,
    Chart,
    Palette,
    all_fitted,
    axes,
    bars,
    block_palette,
    class_palette,
    colour,
    dashes,
    first_of_each_block,
    font_size,
    literal,
    marker,
    name_of,
    palette,
    room,
    whole_ticks,
)
from .legends import MOST_ENTRIES, colour_key, key


def draw_explained_variance(model: Model, ax: Axes | None = None, block: str | None = None) -> Chart:
    """`block` names a model that is one of several."""
    table = inspection.explained_variance(model)
    if "y" not in table:
        ax, percent = axes(ax, "Scree plot", "Component", "Variance explained (%)"), 100 * table["x"]
        (line,) = ax.plot(percent.cumsum(), color=ORANGE, marker="o")
        key(ax, [ax.bar(table.index, percent, color=INK), line], ["each", "cumulative"])
        whole_ticks(ax)
        return Chart(ax, pd.DataFrame({"percent": percent, "cumulative": percent.cumsum()}).reset_index())
    if "block" in table:
        curves = [(name, rows["x"]) for name, rows in table.groupby("block", sort=False)]
    else:
        curves = [(block or "X", table["x"]), ("Y", table["y"])]
    ax = axes(ax, "Variance explained in training", "Components", "Cumulative variance explained (%)")
    lines, paints, parts = [], list(block_palette(model).values()) or [INK, ORANGE], []
    for k, (name, shares) in enumerate(curves):
        lines += ax.plot(shares.index, shares.cumsum() * 100, color=paints[k], marker=marker(k))
        parts.append(pd.DataFrame({"of": name, "percent": shares.cumsum() * 100}).reset_index())
    whole_ticks(ax)
    ax.set_ylim(0, 102)
    key(ax, lines, [name for name, _ in curves])
    return Chart(ax, pd.concat(parts))


def draw_loss(model: Model, ax: Axes | None = None) -> Chart:
    curves = model.solution.loss_curves
    if not curves:
        raise PLSError(f"Only gradient PLS and attention PLS have a loss curve, and this is {model.method.label}.")
    table = pd.DataFrame({name: pd.Series(curve) for name, curve in curves.items()})
    step = "iteration" if model.method.linear else "epoch"
    table.index = pd.Index(np.arange(len(table)) + (step == "epoch"), name=step)
    ax, lines = axes(ax, "Loss", step.capitalize(), "Loss"), []
    for k, name in enumerate(table):
        lines += ax.plot(table[name], dashes(k), color=(INK, ORANGE)[k])
    whole_ticks(ax)
    if len(lines) > 1:
        key(ax, lines, table.columns)
    return Chart(ax, table.reset_index())


def draw_validation(result: Validation, ax: Axes | None = None) -> Chart:
    table, measure = result.table.drop(0), result.measure
    title = "Nested cross-validation" if result.nested else "Cross-validation"
    ax = axes(ax, title, "Components", capitalised(in_words(measure)))
    entries: dict[str, Artist | Container] = {}
    if len(table):
        spread = table.get(f"{measure}_sd")
        curve = ax.errorbar(table.index, table[measure], spread, color=INK, marker="o", capsize=2)
        entries["held out" if spread is None else "mean ± SD over repeats"] = curve
    if result.nested or not len(table):
        entries["as tuned" if result.nested else "held out"] = ax.axhline(result.score, color=ORANGE, linestyle=":")
    entries[result.baseline_source] = ax.axhline(result.baseline, color=GREY, linestyle="--")
    whole_ticks(ax)
    key(ax, list(entries.values()), entries)
    numbers = table.filter([measure, f"{measure}_sd"]) if len(table) else pd.DataFrame(index=[None])
    return Chart(ax, numbers.assign(score=result.score, baseline=result.baseline).reset_index(drop=not len(table)))


def _scale_for(ax: Axes, values: pd.Series) -> None:
    """Logarithmic, if the values span a wide range."""
    if values.max() > 20 * values.min() > 0:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
    elif values.dtype.kind == "i":
        whole_ticks(ax)


def _of_the_chosen(result: Tuning) -> pd.DataFrame:
    """The rows of the table that are of the chosen alternative, without the columns that name it."""
    if result.alternatives is None:
        return result.table
    table, labels = result.table, list(result.alternatives.columns[: result.alternatives.columns.get_loc("tuned")])
    is_own = (table[labels] == table.loc[table["chosen"], labels].iloc[0]).all(axis=1)
    return table[is_own].drop(columns=labels).dropna(axis=1, how="all")


def varied_parameters(result: Tuning) -> list[str]:
    """The columns of the table, between the component and the scores, that have several values."""
    table = _of_the_chosen(result)
    return [name for name in table.columns[1:-3] if table[name].nunique() > 1]


def draw_alternatives(result: Tuning, ax: Axes | None = None) -> Chart:
    if result.alternatives is None:
        raise PLSError("Nothing but numbers was tuned. See `tuning`, or write, say, transform.x=tune(none, snv).")
    table = result.alternatives[:30]
    names, places = table.iloc[:, : table.columns.get_loc("tuned")].agg(", ".join, axis=1), np.arange(len(table))
    shown = f" (the best {len(table)} of {len(result.alternatives)})" * (len(table) < len(result.alternatives))
    ax = axes(ax, f"The alternatives{shown}", f"{capitalised(in_words(result.measure))}, less that of the one chosen")
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(places, table["lower"], table["upper"], color=INK)
    ax.scatter(table["difference"], places, color=np.where(table["chosen"], ORANGE, INK), zorder=3)
    ax.set_yticks(places, all_fitted(names, font_size(), 0.5 * room(ax).width))
    ax.set_ylim(len(table) - 0.5, -0.5)
    return Chart(ax, table, remark="The bars are 95% intervals from the same rows. One that crosses 0 may be as good.")


def draw_tuning(result: Tuning, parameter: str | None, ax: Axes | None = None) -> Chart:
    """Along one column of the table, at the best of any others. With None, along the number of components."""
    table, measure, count = _of_the_chosen(result), result.measure, model_of(result).components
    if parameter is not None:
        along, label = parameter, literal(parameter, 60)
        curves = {f"component {h}": rows for h, rows in table.groupby("component")}
        chosen = table[table["chosen"] & (table["component"] <= count)]
    else:
        along, label = "component", "Components"
        curves = {"score": table}
        chosen = table[table["chosen"] & (table["component"] == count)]
    ax = axes(ax, "Tuning (optimistic)", label, capitalised(in_words(measure)))
    handles: list[Artist] = []
    for k, rows in enumerate(curves.values()):
        best = rows.groupby(along)[measure].agg("max" if measure in HIGHER_IS_BETTER else "min")
        handles += ax.plot(best.index, best, color=colour(k, OF_BLOCKS), marker=marker(k), markersize=0.4 * font_size())
    size = (1.2 * font_size()) ** 2
    ring = ax.scatter(chosen[along], chosen[measure], size, facecolors="none", edgecolors="black", zorder=3)
    _scale_for(ax, table[along])
    listed = MOST_ENTRIES - 1
    key(ax, [*handles[:listed], ring], [*list(curves)[:listed], "chosen"])
    return Chart(ax, table, remark="These scores chose the model, so they flatter it.")


def stability_table(result: Stability, by: str, block: str | None) -> pd.DataFrame:
    """Of the features or groups of one block, or of all."""
    tables = {"feature": result.features} | ({} if result.groups is None else {"group": result.groups})
    check_choice("by", by, tables)
    table = tables[by]
    if block is None:
        return table
    if "block" not in table:
        raise PLSError("`block` is for a model of several blocks, and this result is not from one.")
    check_choice("block", block, table["block"].unique().tolist())
    return table[table["block"] == block].drop(columns="block")


def draw_stability(
    result: Stability,
    by: str = "feature",
    top: int = 20,
    ax: Axes | None = None,
    block: str | None = None,
    features: Features | None = None,
    groups: Palette | None = None,
) -> Chart:
    """`features` give the labels and classes. A group that is not in the palette `groups` is grey."""
    table = stability_table(result, by, block).reset_index()
    table["label"] = table[by]
    if features is not None and by == "feature":
        table["label"] = features.labels
        if features.classes is not None:
            table["highest_class"] = features.table["highest_class"]
    if "block" in table:
        shown = first_of_each_block(table.iloc[np.lexsort((-table["frequency"], pd.factorize(table["block"])[0]))], top)
    else:
        shown = table.sort_values("frequency", ascending=False, kind="stable")[:top]
    title = "Stability" if block is None else f"Stability in {name_of(block)}"
    ax = axes(ax, f"{title} ({len(shown)} of {len(table):,} {by}s)", f"Share of {result.n} subsamples")
    paints: str | list[str] = INK
    if "block" in shown:
        paints = colour_key(ax, shown["block"], palette(result.features["block"], OF_BLOCKS), "Block")
    elif features is not None and "highest_class" in shown:
        paints = colour_key(ax, shown["highest_class"], class_palette(features.model, features.classes), "Highest in")
    elif by == "group" and groups:
        paints = [groups.get(name, PALE) for name in shown["group"]]
    bars(ax, shown["label"], shown["frequency"], paints)
    ax.set_xlim(0, 1)
    return Chart(ax, shown, remark="How often each was selected, in any component.")


def draw_permutation(result: Permutation, ax: Axes | None = None, figure: str | None = None) -> Chart:
    title, label = "Permutation test", capitalised(in_words(result.measure))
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
    ax.stairs(*np.histogram(values[:-1], 40, (values.min(), values.max())), color=GREY, fill=True)
    observed = ax.axvline(score, color=ORANGE, linewidth=1.6)
    ax.locator_params(nbins=6)
    ax.locator_params(axis="y", integer=True)
    key(ax, [Patch(facecolor=GREY), observed], ["shuffled", f"observed (p = {p_value:.3g})"])
    table = pd.DataFrame({"responses": ["shuffled"] * len(null) + ["observed"], figure or result.measure: values})
    return Chart(ax, table)


@documented
def explained_variance(model: Fitted, ax: Axes | None = None, block: str | None = None) -> Axes:
    """Plot the cumulative shares of X and of Y that the X scores explain; for PCA, a scree plot.

    Parameters
    ----------
    block : str, optional
        One of several blocks of X. By default, a line for each, with the share of it that its own scores explain.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.plot.explained_variance(pls.PLSR(3).fit(X, Y)).lines[0].get_ydata().round().tolist()
    [74.0, 89.0, 100.0]
    """
    return draw_explained_variance(block_of(Given.of(model).model, block), ax, block).ax


@documented
def loss(model: Fitted, ax: Axes | None = None) -> Axes:
    """Plot the loss curve of gradient PLS or attention PLS.

    Parameters
    ----------
    model : GradientPLS or AttentionPLS
        Fitted. For attention PLS, the error on the rows set aside is drawn too.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.plot.loss(pls.GradientPLS().fit(X, Y)).get_xlabel()
    'Iteration'
    """
    return draw_loss(Given.of(model).model, ax).ax


@documented
def validation(result: Validation, ax: Axes | None = None) -> Axes:
    """Plot the held-out measure by component count, with its spread over repeats and the baseline.

    Parameters
    ----------
    result : Validation
        From `cross_validate`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> pls.plot.validation(pls.cross_validate(pls.PLSDA(3), X, y)).get_ylabel()
    'Balanced error rate'
    """
    return draw_validation(result, ax).ax


@documented
def tuning(result: Tuning, ax: Axes | None = None, block: str | None = None) -> Axes:
    """Plot the score along the first tuned parameter, a line per component, at the best of any others.

    Parameters
    ----------
    result : Tuning
        From `tune`.
    block : str, optional
        Of several blocks, the one whose first tuned parameter is followed.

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
        check_block(model_of(result), block)
        varied = [name for name in varied if name.endswith(f".{block}")]
        if not varied:
            raise PLSError(f"Nothing was tuned for the block {block!r} alone. Leave out `block`.")
    return draw_tuning(result, next(iter(varied), None), ax).ax


@documented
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
    block : str, optional
        One of several blocks. By default, the most often selected of each, coloured by block.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = pls.stability(pls.PLSDA(x_penalty=pls.Lasso(1)), X, y, n=10)
    >>> pls.plot.stability(result, top=3).get_title("left")
    'Stability (3 of 4 features)'
    """
    return draw_stability(result, by, top, ax, block).ax


@documented
def permutation(result: Permutation, ax: Axes | None = None, figure: str | None = None) -> Axes:
    """Plot the scores of the shuffled responses beside the real one.

    Parameters
    ----------
    result : Permutation
        From `permutation_test`.
    figure : {"R2Y", "Q2_cumulative"}, optional
        What to show in place of the measure.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> pls.plot.permutation(pls.permutation_test(pls.PLSDA(), X, y, n=19)).get_title("left")
    'Permutation test: p = 0.05'
    """
    return draw_permutation(result, ax, figure).ax


@documented
def alternatives(result: Tuning, ax: Axes | None = None) -> Axes:
    """Plot how far each alternative's score lies from the chosen one's, with a paired interval.

    Parameters
    ----------
    result : Tuning
        From `tune`, of chains of steps, methods, `scale` or `distance`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> result = pls.tune(pls.PLSDA(), X, y, grid={"scale": [True, False]})
    >>> pls.plot.alternatives(result).get_yticklabels()[0].get_text()
    'TRUE'
    """
    return draw_alternatives(result, ax).ax
