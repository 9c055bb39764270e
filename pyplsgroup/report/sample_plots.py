"""Plots with a mark per sample."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import chi2

from ..data.readers import open_table
from ..data.study import Study, from_arguments
from ..errors import PLSError, check_choice, check_count, counted
from . import style
from .style import axes, literal


def component_columns(model: Any, *components: int) -> list[int]:
    for component in components:
        if check_count("component", component) > model.n_components_:
            raise PLSError(f"The model has {counted(model.n_components_, 'component')}, so none is number {component}.")
    return [component - 1 for component in components]


def _ellipse(ax: Axes, points: np.ndarray, k: int) -> None:
    """Holds 95% of a normal cloud with these moments."""
    if len(points) > 2:
        values, vectors = np.linalg.eigh(np.cov(points.T))
        angles = np.linspace(0, 2 * np.pi, 100)
        ring = (np.c_[np.cos(angles), np.sin(angles)] * np.sqrt(chi2.ppf(0.95, 2) * np.maximum(values, 0))) @ vectors.T
        ax.plot(*(points.mean(axis=0) + ring).T, color=style.colour(k), linewidth=1.3)


def scores(model: Any, X: Any, y: Any = None, components: tuple[int, int] = (1, 2), ax: Axes | None = None) -> Axes:
    """The samples on two components. Classes in `y` get colours and 95% ellipses; numbers colour by value."""
    samples = X if isinstance(X, Study) else None
    if samples is None and y is not None:
        table = open_table(y, "Y")
        samples = from_arguments(X, table, model._classify or bool(table.text))
    values = np.asarray(model.transform(X if samples is None else samples.x))
    flat = model.n_components_ == 1
    chosen = component_columns(model, *components[: 2 - flat])
    shares = model.explained_variance()["x"].to_numpy()
    rows, look, shown = style.thinned(len(values))
    ax = axes(ax, f"Scores{shown}", *(f"Component {h + 1} ({shares[h]:.0%} of X)" for h in chosen))
    points = values[:, chosen]
    if flat:
        lanes = 0 if samples is None or samples.codes is None else np.asarray(samples.codes)
        points = np.c_[points, lanes + np.random.default_rng(0).uniform(-0.3, 0.3, len(points))]
        ax.set_yticks([])
    if samples is None:
        ax.scatter(*points[rows].T, color=style.BLUE, **look)
    elif samples.classes is None:
        dots = ax.scatter(points[rows, 0], points[rows, 1], c=samples.y[rows][:, 0], cmap="viridis", **look)
        ax.figure.colorbar(
            dots, ax=ax, label=literal("Response" if samples.y.columns is None else samples.y.columns[0])
        )
    else:
        codes, handles = np.asarray(samples.codes), []
        for k in range(len(samples.classes)):
            mark: dict[str, Any] = {"color": style.colour(k), "marker": style.marker(k)}
            members = points[rows[codes[rows] == k]]
            ax.scatter(members[:, 0], members[:, 1], **mark, **look)
            handles += ax.plot([], [], linestyle="", **mark)
            if not flat:
                _ellipse(ax, points[codes == k], k)
        style.legend(ax, handles, samples.classes)
    return ax


def paired_scores(model: Any, X: Any, y: Any, component: int = 1, ax: Axes | None = None) -> Axes:
    """One component's Y scores against its X scores."""
    (h,) = component_columns(model, component)
    t, w = (np.asarray(block)[:, h] for block in model.transform(X, y))
    rows, look, shown = style.thinned(len(t))
    ax = axes(
        ax,
        f"Component {component}: correlation {np.corrcoef(t, w)[0, 1]:.2f} on these rows{shown}",
        "X score",
        "Y score",
    )
    ax.scatter(t[rows], w[rows], color=style.BLUE, **look)
    return ax


def predictions_of(result: Any) -> tuple[Any, str]:
    """The table of a cross-validation or a test set, and what to call it."""
    return (result.predictions(), "held out") if callable(result.predictions) else (result.predictions, "test set")


def predicted(result: Any, response: str | None = None, ax: Axes | None = None) -> Axes:
    """Predicted against observed values of one response, from `cross_validate` or a run's `test`."""
    table, source = predictions_of(result)
    ends = {column[len("observed_") :]: column[len("observed") :] for column in table if column.startswith("observed")}
    if not ends or any(column.startswith("score_") for column in table):
        raise PLSError("This plot needs observed numeric responses. For classes, see `confusion` and `roc`.")
    check_choice("response", response := response or next(iter(ends)), ends)
    table = table[table["repeat"] == 1] if "repeat" in table else table
    rows, look, shown = style.thinned(len(table))
    ax = axes(ax, f"{literal(response) or 'Response'}, {source}{shown}", "Observed", "Predicted")
    observed, fitted = (table[what + ends[response]].to_numpy()[rows] for what in ("observed", "predicted"))
    ax.scatter(observed, fitted, color=style.BLUE, **look)
    ax.axline((fitted.mean(), fitted.mean()), slope=1, color=style.GREY, linestyle="--", linewidth=1)
    return ax


def attention(model: Any, X: Any, row: int = 0, top: int = 20, ax: Axes | None = None) -> Axes:
    """The training samples on which one row of X, counted from 0, leans most."""
    weights = model.attention_weights(model._block(X).take(np.array([row]))).iloc[0]
    largest = weights.sort_values(key=abs, ascending=False, kind="stable")[:top]
    ax = axes(
        ax,
        f"What sample {literal(weights.name)} attends to ({len(largest)} of {len(weights)})",
        "Attention weight",
        "Training sample",
    )
    style.bars(ax, largest.index, largest)
    return ax
