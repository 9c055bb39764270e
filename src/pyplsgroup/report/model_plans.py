"""Which figures show a model's samples and its signature."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from ..data.block import Matrix
from ..data.table import as_text
from ..engine.attending import attends
from ..engine.model import Model
from ..engine.selection import selection_unit
from ..engine.signature import Features
from ..engine.summary import selecting_sides
from ..figures import blocks, correlations, heatmaps, resampling, scores, training
from ..figures import features as profiles
from ..figures.colours import group_palette
from ..figures.looks import Samples
from ..figures.printing import Size
from .plans import MOST_OF_A_KIND, PLOT, SPECTRUM, SQUARE, Plan, for_bars, for_heat_map, leading_responses
from .results import Results

LINKED_COMPONENTS = 2  # the most on which blocks are compared
SELECTED_ROWS, DENSE_ROWS = 100, 40  # the most in the heat map of a signature, and of a model with no penalty
STRONGEST = 40  # columns offered to the map of correlations, which is more than it will show


def _has_several_responses(model: Model) -> bool:
    return not model.method.classifies and model.layout.y.width > 1


def samples_of(results: Results) -> Samples:
    """Several responses give no colour."""
    model, study, given = results.model, results.study, results.annotations
    samples = Samples.of(model, study.x, None if _has_several_responses(model) else study, given.classes_name)
    return replace(samples, names=results.sample_names).shown_by(given.colour, given.marker)


def _pairs(model: Model, leading: int) -> list[tuple[int, int]]:
    """OPLS also has its first predictive component against its first orthogonal one."""
    pairs = list(combinations(range(1, min(model.components, leading) + 1), 2)) or [(1, 2)]
    if (predictive := model.solution.predictive) in range(1, model.components):
        pairs.append((1, predictive + 1))
    return list(dict.fromkeys(pairs))


def _of_scores(model: Model, values: np.ndarray, samples: Samples, leading: int, block: str | None) -> Iterator[Plan]:
    for pair in _pairs(model, leading):
        name = f"scores {block or ''} {pair[0]} {pair[1] if model.components > 1 else ''}"
        yield Plan(name, partial(scores.draw_scores, model, values, samples, pair, block=block), Size(PLOT.width, 72))


def _linked_components(model: Model) -> list[int]:
    """The leading ones that at least two blocks have."""
    counts = [block.components for block in model.blocks.values()]
    return [h for h in range(1, LINKED_COMPONENTS + 1) if sum(count >= h for count in counts) > 1]


def of_samples(results: Results, samples: Samples) -> Iterator[Plan]:
    model, leading = results.model, results.annotations.components
    for (name, block), values in zip(model.blocks.items(), results.block_scores, strict=True):
        if block.components:
            yield from _of_scores(block, values, samples, leading, None if block is model else name)
    for h in _linked_components(model):
        yield Plan(
            f"linked scores {h}", partial(blocks.draw_linked_scores, model, results.block_scores, samples, h), SQUARE
        )
    if model.method.mode.symmetric:
        yield Plan("paired scores", partial(scores.draw_paired_scores, model, model.score_pair(results.study), samples))
    if attends(model):
        yield Plan("attention", partial(scores.draw_attention, model, results.study.x), for_bars(20))
    yield Plan("explained variance", partial(training.draw_explained_variance, model))
    if not model.method.nested:
        yield Plan("loss", partial(training.draw_loss, model))


def _size_for(features: Features, count: int) -> Size:
    return SPECTRUM if profiles.spectrum_in(features) else for_bars(count)


def _of_weights(results: Results, features: Features) -> Iterator[Plan]:
    groups, counts = group_palette(results.model, features.side), features.signature["component"].value_counts()
    for h in sorted(counts.index)[: max(results.annotations.components, MOST_OF_A_KIND)]:
        name = f"weights {features.block or features.side.lower()} {h}"
        draw = partial(profiles.draw_weights, features, groups, h, bootstrap=results.bootstrap)
        yield Plan(name, draw, _size_for(features, counts[h]))


def _of_coefficients(results: Results, features: Features, size: Size) -> Iterator[Plan]:
    """Of two classes, the first's would mirror the second's. Many classes are told by the weights' colours instead."""
    model = results.model
    if model.method.mode.symmetric or (model.method.classifies and model.layout.y.width > MOST_OF_A_KIND):
        return
    names = leading_responses(model)
    if model.method.classifies and len(names) == 2:
        names = names[1:]
    values, groups = model.coefficients(), group_palette(model)
    for name in names:
        draw = partial(profiles.draw_coefficients, features, values, groups, name, bootstrap=results.bootstrap)
        yield Plan(f"coefficients {name}", draw, size)


def _of_stability(results: Results, features: Features) -> Iterator[Plan]:
    if results.stability is not None and "X" in features.model.method.penalties:
        by, block, groups = selection_unit(features.model, "X"), features.block, group_palette(results.model)
        draw = partial(resampling.draw_stability, results.stability, by, block=block, features=features, groups=groups)
        count = len(resampling.stability_table(results.stability, by, block))
        yield Plan(f"stability {block or ''}", draw, for_bars(count))


def _strongest(features: Features, prepared: Matrix) -> Matrix:
    """The columns most correlated with a score, among those selected."""
    model = features.model
    part = model.part(features.side)
    strength = np.abs(model.solution.correlations(part)).max(axis=1)
    if model.method.linear:
        strength[~part.weights.any(axis=1)] = 0
    columns = np.sort(np.argsort(-strength, kind="stable")[: np.clip(np.count_nonzero(strength), 1, STRONGEST)])
    return Matrix(heatmaps.columns_of(prepared, columns), prepared.name, as_text(features.labels[columns]))


def _of_correlations(results: Results) -> Iterator[Plan]:
    model, features, study = results.model, results.features, results.study
    if model.solution.is_rotated:
        yield Plan("s plot", partial(correlations.draw_s_plot, features))
    if model.components > 1:
        yield Plan("correlation circle", partial(correlations.draw_correlation_circle, features), SQUARE)
    for h in _linked_components(model):
        yield Plan(f"linked features {h}", partial(blocks.draw_linked_features, features, study.x, h), PLOT)
    if not features.blocks and _has_several_responses(model):
        x, y = _strongest(features, model.x_block(study.x)), _strongest(Features.of(model, "Y"), model.y_block(study))
        yield Plan("correlations", partial(heatmaps.draw_correlation_heatmap, x, y), for_heat_map(min(30, x.shape[1])))
    if results.bootstrap is not None and results.bootstrap.y_correlations is not None:
        for h in range(1, min(model.components, MOST_OF_A_KIND) + 1):
            draw = partial(profiles.response_correlations, results.bootstrap, h)
            yield Plan(f"y correlations {h}", draw, for_bars(model.layout.y.width))


def of_signature(results: Results, samples: Samples) -> Iterator[Plan]:
    model, features = results.model, results.features
    if model.method.linear:
        top, groups = SELECTED_ROWS if "X" in model.method.penalties else DENSE_ROWS, group_palette(model)
        count, parts = (
            len(features.leading(top)),
            [part for part in features.blocks.values() if part.model.components] or [features],
        )
        draw = partial(heatmaps.draw_signature_heatmap, features, groups, results.study.x, samples, top)
        yield Plan("heatmap", draw, for_heat_map(count))
        for part in parts:
            yield from _of_weights(results, part)
        if model.method.mode.symmetric or "Y" in selecting_sides(model):
            yield from _of_weights(results, Features.of(model, "Y"))
        for part in parts:
            size = _size_for(part, part.signature["place"].nunique())
            yield Plan(f"vip {part.block or ''}", partial(profiles.draw_vip, part, groups), size)
        yield from _of_coefficients(results, features, _size_for(features, count))
        for part in parts:
            yield from _of_stability(results, part)
    yield from _of_correlations(results)
