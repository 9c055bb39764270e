"""Which plots a report shows, and drawing them as pictures."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ..data.block import Block
from ..data.study import Study
from ..engine.attending import attends
from ..engine.blockmodel import BlockModel
from ..engine.model import Model
from ..engine.selection import selection_unit
from ..engine.summary import selecting_sides
from ..runtime.parallel import progress
from ..validation.crossval import Validation
from ..validation.testing import Evaluation
from . import block_plots, feature_plots, fit_plots, heatmap, prediction_plots, result_plots, sample_plots
from .orthogonal_plots import s_plot
from .results import Results
from .trust_gallery import of_trust

Plot = Callable[..., Axes]  # takes `ax` alone

PLOTTED = 4  # the most plots of one kind
BLOCK_COMPONENTS = 2  # the most that are plotted for each block
STRONGEST = 40  # columns offered to the heat map, which is more than it will show


class Picture(NamedTuple):
    title: str
    data: str  # a PNG, in base 64


def picture(draw: Plot) -> Picture:
    figure, buffer = Figure(figsize=(6, 4.4), dpi=150, layout="constrained"), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the name is still right in the tables
        title = draw(ax=figure.add_subplot()).get_title("left")
        FigureCanvasAgg(figure).print_png(buffer, metadata={"Software": None})  # `savefig` would draw it twice
    return Picture(title, base64.b64encode(buffer.getvalue()).decode())


def _against_truth(model: Model, result: Validation | Evaluation) -> list[Plot]:
    if result.details is None or model.method.mode.symmetric:
        return []
    if model.method.classifies:
        return [partial(prediction_plots.confusion, result), partial(prediction_plots.roc, result)]
    if model.layout.y.width == 1:
        return [partial(prediction_plots.predicted, result)]
    return [partial(prediction_plots.predicted, result, name) for name in model.layout.y.names[:PLOTTED]]


def _of_prediction(results: Results) -> list[Plot]:
    plots: list[Plot] = []
    if results.validation is not None:
        plots.append(partial(result_plots.validation, results.validation))
    if results.tuning is not None and isinstance(results.model, BlockModel):
        varied: Sequence[str | None] = result_plots.varied_parameters(results.tuning) or (None,)
        plots += [partial(result_plots.tuning_along, results.tuning, name) for name in varied]
    elif results.tuning is not None:
        plots.append(partial(result_plots.tuning, results.tuning))
    for result in (results.validation, results.test):
        if result is not None:
            plots += _against_truth(results.model, result)
    if results.permutation is not None:
        plots.append(partial(result_plots.permutation, results.permutation))
        if results.permutation.figures is not None:
            for name in results.permutation.figures["observed"].dropna().index:
                plots.append(partial(result_plots.permutation, results.permutation, figure=name))
    return plots


def _of_weights(model: Model) -> list[Plot]:
    sides = ["X", "Y"] if model.method.mode.symmetric else selecting_sides(model)
    plots: list[Plot] = []
    for component in range(1, model.components + 1):
        plots += [partial(feature_plots.weights, model, component, side) for side in sides]
    return plots[:PLOTTED]


def _strongest(model: Model, side: str, prepared: Block) -> Block:
    """The columns most correlated with a score, among those selected."""
    part = model.part(side)
    strength = np.abs(model.solution.correlations(part)).max(axis=1)
    if model.method.linear:
        strength[~part.weights.any(axis=1)] = 0
    count = np.clip(np.count_nonzero(strength), 1, STRONGEST)
    columns = np.sort(np.argsort(-strength, kind="stable")[:count])
    values = np.concatenate([prepared.chunk(span)[:, columns] for span in prepared.spans()])
    return Block(values, prepared.name, model.columns(side).names[columns])


def _heat_map(model: Model, study: Study) -> Plot:
    x, y = _strongest(model, "X", model.x_block(study.x)), _strongest(model, "Y", model.y_block(study))
    return partial(heatmap.correlation_heatmap, x, y)


def _of_blocks(results: Results, model: BlockModel, colouring: Study | None) -> list[Plot]:
    """The blocks side by side, and then each in turn."""
    plots: list[Plot] = []
    components = range(1, min(model.components, BLOCK_COMPONENTS) + 1)
    if len(model.blocks) > 1:
        for h in components:
            plots.append(partial(block_plots.given_linked_scores, model, results.block_scores, colouring, h))
            plots.append(partial(block_plots.linked_features, model, results.study.x, h))
    for (name, block), scores in zip(model.blocks.items(), results.block_scores, strict=True):
        plots.append(partial(sample_plots.given_scores, block, scores, colouring, block=name))
        plots += [partial(feature_plots.weights, model, h, block=name) for h in components]
        if results.stability is not None and "X" in block.method.penalties:
            plots.append(partial(result_plots.stability, results.stability, selection_unit(block, "X"), block=name))
    if "Y" in selecting_sides(model):
        plots += [partial(feature_plots.weights, model, h, "Y") for h in components]
    if model.components > 1:
        plots.append(partial(feature_plots.correlation_circle, model))
    return [*plots, partial(fit_plots.explained_variance, model)]


def _of_model(results: Results) -> list[Plot]:
    model, study = results.model, results.study
    if not model.components:
        return []
    several_responses = not model.method.classifies and model.layout.y.width > 1
    if isinstance(model, BlockModel):
        return _of_blocks(results, model, None if several_responses else study)
    plots: list[Plot] = [
        partial(sample_plots.given_scores, model, results.scores, None if several_responses else study)
    ]
    if (predictive := model.solution.predictive) in range(2, model.components):  # with one, the first plot shows it
        plots.append(partial(plots[0], components=(1, predictive + 1)))
    if model.solution.is_rotated:
        plots.append(partial(s_plot, model))
    if model.method.mode.symmetric:
        plots.append(partial(sample_plots.paired_scores, model, study.x, study.y))
    if model.components > 1:
        plots.append(partial(feature_plots.correlation_circle, model))
    plots += _of_weights(model)
    if results.stability is not None:
        plots.append(partial(result_plots.stability, results.stability, selection_unit(model, "X")))
    if several_responses:
        plots.append(_heat_map(model, study))
    plots.append(partial(fit_plots.explained_variance, model))
    if not model.method.nested:
        plots.append(partial(fit_plots.loss, model))
    if attends(model):
        plots.append(partial(sample_plots.attention, model, study.x))
    return plots


def galleries(results: Results) -> dict[str, list[Picture]]:
    """By heading."""
    plots = {"Prediction": _of_prediction(results) + of_trust(results), "The model": _of_model(results)}
    pictures: dict[str, list[Picture]] = {heading: [] for heading in plots}
    with progress("Plots", sum(map(len, plots.values()))) as tick:
        for heading in plots:
            for plot in plots[heading]:
                pictures[heading].append(picture(plot))
                tick()
    return pictures
