"""report.html: the answer, then the plots, then what is needed to repeat it."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from ..data.block import Block
from ..errors import counted
from ..estimators import summary
from ..validation.measures import WORDS
from . import feature_plots, result_plots, sample_plots

if TYPE_CHECKING:
    from .analysis import Analysis

Plot = Callable[..., Any]

LISTED, PLOTTED = 12, 4  # names per component, and components with a plot of their own
HEADINGS = {name: words[0].upper() + words[1:] for name, words in WORDS.items()} | {
    "auc": "AUC",
    "q2": "Q²",
    "p_value": "p",
}


def _picture(draw: Plot) -> dict[str, str]:
    figure = Figure(figsize=(6, 4.4), layout="constrained")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the name is still right in the tables
        title = draw(ax=figure.add_subplot()).get_title("left")
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=150, metadata={"Software": None})
    return {"title": title, "data": base64.b64encode(buffer.getvalue()).decode()}


def _strongest(model: Any, block: Block, side: str) -> Block:
    """The columns most correlated with a score, among those selected: more than the heat map will show."""
    half = model._half(side)
    strength = np.abs(model._model.correlations(half)).max(axis=1) * (half.weights.any(axis=1) | (not model._linear))
    columns = np.sort(np.argsort(-strength, kind="stable")[: min(40, max(1, np.count_nonzero(strength)))])
    block = model._block(block, side.upper())
    values = np.concatenate([block.chunk(span)[:, columns] for span in block.spans()])
    return Block(values, block.name, model._state.names(side.upper())[columns])


def _prediction_plots(analysis: "Analysis") -> Iterator[Plot]:
    model = analysis.model
    if analysis.validation:
        yield partial(result_plots.validation, analysis.validation)
    if analysis.tuning:
        yield partial(result_plots.tuning, analysis.tuning)
    for result in (analysis.validation, analysis.test):
        if result is None or result.details is None or model._symmetric:
            continue
        if model._classify:
            yield from (partial(result_plots.confusion, result), partial(result_plots.roc, result))
        else:
            names = model._state.names("Y")
            yield from (
                partial(sample_plots.predicted, result, name if len(names) > 1 else None) for name in names[:PLOTTED]
            )
    if analysis.permutation:
        yield partial(result_plots.permutation, analysis.permutation)


def _model_plots(analysis: "Analysis") -> Iterator[Plot]:
    model, samples = analysis.model, analysis._samples
    if not (count := model.n_components_):
        return
    yield partial(sample_plots.scores, model, samples if model._classify or samples.y.shape[1] == 1 else samples.x)
    if model._symmetric:
        yield partial(sample_plots.paired_scores, model, samples.x, samples.y)
    if count > 1:
        yield partial(feature_plots.correlation_circle, model)
    sides = "xy" if model._symmetric or model._state.params.get("y_penalty") is not None else "x" * model._linear
    yield from (
        partial(feature_plots.weights, model, h + 1, side)
        for h in range(min(count, PLOTTED // len(sides or "x")))
        for side in sides
    )
    if analysis.stability:
        yield partial(
            result_plots.stability, analysis.stability, "feature" if model._model.x.group_norms is None else "group"
        )
    if samples.classes is None and samples.y.shape[1] > 1:
        yield partial(
            feature_plots.correlation_heatmap, _strongest(model, samples.x, "x"), _strongest(model, samples.y, "y")
        )
    yield partial(feature_plots.explained_variance, model)
    if not model._nested:
        yield partial(feature_plots.loss, model)
    if "encoder_query" in model._model.extras:
        yield partial(sample_plots.attention, model, samples.x)


def _table(frame: pd.DataFrame) -> dict[str, Any]:
    frame = frame.reset_index()

    def cell(name: str, value: Any) -> str:
        if isinstance(value, float):
            return "" if np.isnan(value) else f"{value:.1%}" if name.endswith(" variance") else f"{value:.4g}"
        return str(value)

    names = [name for name in frame if not name.endswith("_sd")]
    rows = [
        [
            cell(name, row[name]) + (f" ± {row[f'{name}_sd']:.2g}" if pd.notna(row.get(f"{name}_sd")) else "")
            for name in names
        ]
        for row in frame.to_dict("records")
    ]
    return {"head": [HEADINGS.get(name, name[0].upper() + name[1:].replace("_", " ")) for name in names], "rows": rows}


def _selections(model: Any) -> Iterator[dict[str, Any]]:
    for side in "xy":
        penalty = model._state.params.get(f"{side}_penalty")
        if not model._linear or (side == "y" and penalty is None):
            continue
        by = "feature" if model._half(side).group_norms is None else "group"
        for h, rows in list(model.selected(side, by).groupby("component"))[: PLOTTED if penalty is None else 10]:
            label = f"Component {h}: {counted(len(rows), by)} of {side.upper()}"
            yield {"label": label, "names": list(rows[by][:LISTED]), "more": max(0, len(rows) - LISTED)}


def _figures(analysis: "Analysis") -> Iterator[tuple[str, str]]:
    """The few numbers that answer how well it predicts."""
    if result := analysis.validation:
        yield f"{result.score:.3g}", f"{WORDS[result.measure]}, {'nested ' * result.nested}cross-validation"
    if test := analysis.test:
        for name in [name for name in ("accuracy", "correlation", "r2") if np.isfinite(test.metrics.get(name, np.nan))][
            :1
        ]:
            yield (
                f"{test.metrics[name]:{'.1%' if name == 'accuracy' else '.3g'}}",
                f"{WORDS.get(name, name)}, test set",
            )
    if analysis.permutation:
        yield f"p = {analysis.permutation.p_value:.3g}", "permutation test"


def render(analysis: "Analysis", written: list[str]) -> str:
    model, validation, permutation = analysis.model, analysis.validation, analysis.permutation
    verdicts = [validation.verdict()] if validation else []
    verdicts += [result.summary().split("\n")[0] for result in (analysis.test, permutation) if result]
    details = {
        "Components": summary.component_table(model),
        "Cross-validation by number of components (0 is no model)": validation and validation.table,
        "Permutation test by component": permutation and permutation.components,
    }
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    return (
        Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        .from_string(template)
        .render(
            headline=summary.headline(model),
            formula=model._state.formula,
            tuning=analysis.tuning and analysis.tuning.summary().replace("\n", " "),
            figures=list(_figures(analysis)),
            verdicts=verdicts,
            selections=list(_selections(model)),
            resampling=[result.summary() for result in (analysis.stability, analysis.bootstrap) if result],
            notes=[
                *summary.notes(model),
                *(note for result in (validation, analysis.test) if result for note in result.notes),
            ],
            galleries={
                "Prediction": [*map(_picture, _prediction_plots(analysis))],
                "The model": [*map(_picture, _model_plots(analysis))],
            },
            tables={title: _table(frame) for title, frame in details.items() if frame is not None and len(frame)},
            spec=analysis.spec,
            seed=analysis.seed,
            versions=analysis.metrics["versions"],
            files=written,
        )
    )
