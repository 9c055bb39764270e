"""Plots of validation, tuning and resampling results."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, ScalarFormatter
from sklearn.metrics import auc, roc_curve

from ..data.table import as_text
from ..errors import PLSError, check_choice
from ..validation.measures import WORDS
from . import style
from .sample_plots import predictions_of
from .style import axes, literal


def _measure(name: str) -> str:
    return WORDS[name][0].upper() + WORDS[name][1:]


def validation(result: Any, ax: Axes | None = None) -> Axes:
    """The held-out measure by component count, with its spread over repeats and the baseline."""
    table = result.table.drop(0)
    ax = axes(
        ax, ("Nested cross-validation" if result.nested else "Cross-validation"), "Components", _measure(result.measure)
    )
    entries: dict[str, Any] = {}
    if len(table):
        spread = table.get(f"{result.measure}_sd")
        name = "mean ± SD" if spread is not None else "held out"
        entries[name] = ax.errorbar(
            table.index, table[result.measure], spread, color=style.BLUE, marker="o", markersize=4, capsize=3
        )
    if result.nested or not len(table):
        entries["as tuned" if result.nested else "held out"] = ax.axhline(
            result.score, color=style.ORANGE, linestyle=":"
        )
    entries["no model"] = ax.axhline(result.baseline, color=style.GREY, linestyle="--")
    style.legend(ax, list(entries.values()), entries)
    style.whole_ticks(ax)
    return ax


def tuning(result: Any, ax: Axes | None = None) -> Axes:
    """The score along the first tuned parameter, a line per component, at the best of any others."""
    table, measure = result.table, result.measure
    tuned = [name for name in table.columns[1:-3] if table[name].nunique() > 1]
    along = tuned[0] if tuned else "component"
    ax = axes(ax, "Tuning (optimistic)", along if tuned else "Components", _measure(measure))
    parts = list(table.groupby("component")) if tuned else [("score", table)]
    handles: list[Any] = []
    for k, (_, part) in enumerate(parts):
        best = part.groupby(along)[measure].agg("max" if measure in ("r2", "correlation") else "min")
        handles += ax.plot(best.index, best, color=style.colour(k), marker=style.marker(k), markersize=4, linewidth=1.2)
    chosen = table[
        table["chosen"]
        & ((table["component"] <= result.best["ncomp"]) if tuned else (table["component"] == result.best["ncomp"]))
    ]
    handles.append(ax.scatter(chosen[along], chosen[measure], s=150, facecolors="none", edgecolors="black", zorder=3))
    style.legend(ax, handles, [*(f"component {h}" if tuned else h for h, _ in parts), "chosen"])
    if table[along].max() > 20 * table[along].min() > 0:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}" if table[along].min() < 1 else ScalarFormatter())
        ax.xaxis.set_minor_formatter(NullFormatter())
    elif table[along].dtype.kind == "i":
        style.whole_ticks(ax)
    return ax


def stability(result: Any, by: str = "feature", top: int = 20, ax: Axes | None = None) -> Axes:
    """The features, or with `by="group"` the groups, that are selected most often."""
    check_choice("by", by, ("feature", *["group"] * (result.groups is not None)))
    frequency = (result.features if by == "feature" else result.groups)["frequency"]
    shown = frequency.sort_values(ascending=False, kind="stable")[:top]
    ax = axes(
        ax, f"Stability ({len(shown)} of {len(frequency):,} {by}s)", f"Share of {result.n} subsamples that selected it"
    )
    style.bars(ax, shown.index, shown)
    ax.set_xlim(0, 1)
    return ax


def permutation(result: Any, ax: Axes | None = None) -> Axes:
    """The scores of the shuffled responses beside the real one."""
    ax = axes(ax, f"Permutation test: p = {result.p_value:.3g}", _measure(result.measure), "Permutations")
    span = (min(result.null.min(), result.score), max(result.null.max(), result.score))
    patches: Any = ax.hist(result.null, bins=40, range=span, color=style.GREY)[2]
    style.legend(ax, [patches[0], ax.axvline(result.score, color=style.ORANGE, linewidth=2)], ["shuffled", "observed"])
    return ax


def confusion(result: Any, ax: Axes | None = None) -> Axes:
    """True by predicted classes, from `cross_validate` or a run's `test`. Shade is the share of the true class."""
    table = result.confusion()
    counts, size = table.to_numpy(float), len(table)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    ax = axes(ax, "Confusion, " + ("held out" if callable(result.predictions) else "test set"), "Predicted", "True")
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    names = [literal(name, 16) for name in table.index]
    turned = max(map(len, names)) * size > 50
    ax.set_xticks(
        range(size), names, rotation=45 * turned, ha="right" if turned else "center", fontsize=min(10, 250 / size)
    )
    ax.set_yticks(range(size), names, fontsize=min(10, 250 / size))
    for i, j in np.argwhere(counts > 0) if size <= 15 else ():
        text = f"{counts[i, j]:.0f}" if counts[i, j] >= 100 else f"{counts[i, j]:.1f}".removesuffix(".0")
        ax.text(
            j,
            i,
            text,
            ha="center",
            va="center",
            fontsize=min(11, 80 / size),
            color="white" if shares[i, j] > 0.55 else "black",
        )
    return ax


def roc(result: Any, ax: Axes | None = None) -> Axes:
    """Each class against the rest, from `cross_validate` (with its repeats pooled) or a run's `test`."""
    table, source = predictions_of(result)
    classes = [column[len("score_") :] for column in table if column.startswith("score_")]
    if not classes or "observed" not in table:
        raise PLSError("A ROC curve needs a discriminant model and known classes.")
    table = table[table["observed"].notna()]
    ax = axes(ax, f"ROC, {source}", "False positive rate", "True positive rate")
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.8)
    observed, entries = as_text(table["observed"].to_numpy()), {}
    for k, name in enumerate(classes[len(classes) == 2 :]):
        if 0 < (truth := observed == as_text([name])[0]).sum() < len(truth):
            false, true, _ = roc_curve(truth, np.maximum(table[f"score_{name}"], -1e300))
            entries[k, f"{name[:16]}: {auc(false, true):.3f}"] = ax.plot(
                false, true, style.DASHES[k % 4], color=style.colour(k)
            )[0]
    style.legend(ax, list(entries.values()), [label for _, label in entries], "AUC")
    return ax
