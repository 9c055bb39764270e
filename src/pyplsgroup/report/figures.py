"""Which figures a report has, and drawing them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.matrix import Matrix
from ..data.sources import STAND_INS
from ..data.table import as_text
from ..methods.attention.method import attends
from ..model import diagnostics
from ..model.calibration import LEVEL
from ..model.inspection import Features, selection_unit
from ..model.model import Model
from ..model.risk import Risk
from ..model.summary import selecting_sides
from ..plot import (
    of_blocks,
    of_correlations,
    of_features,
    of_heatmaps,
    of_predictions,
    of_resampling,
    of_risks,
    of_values,
)
from ..plot.chart import class_palette, group_palette
from ..plot.of_samples import draw_attention, draw_paired_scores, draw_scores
from ..plot.of_trust import draw_contributions, draw_distances, draw_intervals, draw_reliability
from ..plot.printing import COLUMN, TWO_COLUMNS, Draw, Print, Size, printed
from ..plot.styles import Samples
from ..runtime.forking import forked
from ..runtime.parallel import progress
from ..runtime.process import collector_paused
from ..validation.cross_validation import Validation
from ..validation.test_set import Evaluation
from .results import FIGURES, Results

LONGEST_NAME = 60
MOST_OF_A_KIND = 4  # responses or components that get a figure each
PLOT = Size(COLUMN, 66)
SQUARE = Size(COLUMN, 84)
SPECTRUM = Size(TWO_COLUMNS, 52)
LINKED_COMPONENTS = 2  # the most on which blocks are compared
SELECTED_ROWS, DENSE_ROWS = 100, 40  # the most in the heat map of a signature, and of a model with no penalty
STRONGEST = 40  # columns offered to the map of correlations, which is more than it will show
TEST_SET = ", test set"


class Exhibit(NamedTuple):
    section: str  # of the page
    stem: str  # of its files, from the results folder
    figure: Print


class Plan(NamedTuple):
    name: str  # for its files; it may hold a user's words
    draw: Draw
    size: Size = PLOT


def _plans(results: Results) -> dict[str, list[Plan]]:
    """By the section of the page."""
    plans = {"prediction": of_prediction(results), "trust": of_trust(results)}
    if results.model.components:
        samples = samples_of(results)
        plans["samples"] = of_samples(results, samples)
        plans["features"] = of_signature(results, samples)
    return {section: list(own) for section, own in plans.items()}


def _stem(name: str, taken: list[str]) -> str:
    """One that any file system takes, and that differs from the others by more than case."""
    stem = plain = f"{FIGURES}/" + "_".join(re.findall("[a-z0-9]+", name.lower()))[:LONGEST_NAME]
    copies = 1
    while stem in taken:
        copies += 1
        stem = f"{plain}-{copies}"
    return stem


def _printed(plan: Plan, with_pdf: bool) -> Print:
    with collector_paused():
        return printed(plan.draw, plan.size, with_pdf)


def _exhibits(plans: list[tuple[str, Plan]], prints: Iterator[Print]) -> Iterator[Exhibit]:
    stems: list[str] = []
    with progress("Figures", len(plans)) as tick:
        for (section, plan), figure in zip(plans, prints, strict=True):
            stems.append(_stem(plan.name, stems))
            yield Exhibit(section, stems[-1], figure)
            tick()


@contextmanager
def drawing(results: Results) -> Iterator[Iterator[Exhibit]]:
    """The figures, in order. A command draws them in several processes."""
    plans = [(section, plan) for section, own in _plans(results).items() for plan in own]
    tasks = [partial(_printed, plan, results.annotations.with_pdf) for _, plan in plans]
    with forked(tasks, results.workers) as prints:
        yield _exhibits(plans, prints)


def leading_responses(model: Model) -> pd.Index:
    """Those that get figures of their own: the most correlated with the scores, in Y's order."""
    solution = model.solution
    strength = np.square(solution.correlations(solution.y)).sum(axis=1)
    return model.layout.y.names[np.sort(np.argsort(-strength, kind="stable")[:MOST_OF_A_KIND])]


def for_bars(count: int) -> Size:
    """Of up to 20 bars."""
    return Size(COLUMN, 14 + 2.7 * min(max(count, 6), 20))


def for_heat_map(rows: int) -> Size:
    """A hundred rows fit on a page."""
    return Size(TWO_COLUMNS, 36 + rows * (2.6 if rows <= 50 else 2.1))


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
        yield Plan(name, partial(draw_scores, model, values, samples, pair, block=block), Size(PLOT.width, 72))


def _linked_components(model: Model) -> list[int]:
    """The leading ones that at least two blocks have."""
    counts = [block.components for block in model.blocks.values()]
    return [h for h in range(1, LINKED_COMPONENTS + 1) if sum(count >= h for count in counts) > 1]


def of_samples(results: Results, samples: Samples) -> Iterator[Plan]:
    model, leading = results.model, results.annotations.components
    if (table := results.associations) is not None:
        yield Plan("associations", partial(of_heatmaps.draw_associations, table), Size(COLUMN, 30 + 6 * len(table)))
    for (name, block), values in zip(model.blocks.items(), results.block_scores, strict=True):
        if block.components:
            yield from _of_scores(block, values, samples, leading, None if block is model else name)
    for h in _linked_components(model):
        yield Plan(
            f"linked scores {h}", partial(of_blocks.draw_linked_scores, model, results.block_scores, samples, h), SQUARE
        )
    if model.method.response.is_absent and model.components > 1:
        yield Plan(
            "biplot", partial(of_correlations.draw_biplot, results.features, results.block_scores[0], samples), SQUARE
        )
    if model.method.mode.symmetric:
        yield Plan("paired scores", partial(draw_paired_scores, model, model.score_pair(results.study), samples))
    if attends(model):
        yield Plan("attention", partial(draw_attention, model, results.study.x), for_bars(20))
    yield Plan("explained variance", partial(of_resampling.draw_explained_variance, model))
    if not model.method.nested:
        yield Plan("loss", partial(of_resampling.draw_loss, model))


def _size_for(features: Features, count: int) -> Size:
    return SPECTRUM if of_features.spectrum_in(features) else for_bars(count)


def _of_weights(results: Results, features: Features) -> Iterator[Plan]:
    groups, counts = group_palette(results.model, features.side), features.signature["component"].value_counts()
    for h in sorted(counts.index)[: max(results.annotations.components, MOST_OF_A_KIND)]:
        name = f"weights {features.block or features.side.lower()} {h}"
        draw = partial(of_features.draw_weights, features, groups, h, bootstrap=results.bootstrap)
        yield Plan(name, draw, _size_for(features, counts[h]))


def _of_coefficients(results: Results, features: Features, size: Size) -> Iterator[Plan]:
    """Of two classes, the first's would mirror the second's. Many classes are told by the weights' colours instead."""
    model = results.model
    if not model.method.response.predicts or (model.method.classifies and model.layout.y.width > MOST_OF_A_KIND):
        return
    names = leading_responses(model)
    if model.method.classifies and len(names) == 2:
        names = names[1:]
    values, groups = model.coefficients(), group_palette(model)
    for name in names:
        draw = partial(of_features.draw_coefficients, features, values, groups, name, bootstrap=results.bootstrap)
        yield Plan(f"coefficients {name}", draw, size)


def _of_stability(results: Results, features: Features) -> Iterator[Plan]:
    if results.stability is not None and "X" in features.model.method.penalties:
        by, block, groups = selection_unit(features.model, "X"), features.block, group_palette(results.model)
        draw = partial(
            of_resampling.draw_stability, results.stability, by, block=block, features=features, groups=groups
        )
        count = len(of_resampling.stability_table(results.stability, by, block))
        yield Plan(f"stability {block or ''}", draw, for_bars(count))


def _strongest(features: Features, prepared: Matrix) -> Matrix:
    """The columns most correlated with a score, among those selected."""
    model = features.model
    part = model.part(features.side)
    strength = np.abs(model.solution.correlations(part)).max(axis=1)
    if model.method.linear:
        strength[~part.weights.any(axis=1)] = 0
    columns = np.sort(np.argsort(-strength, kind="stable")[: np.clip(np.count_nonzero(strength), 1, STRONGEST)])
    return Matrix(of_heatmaps.columns_of(prepared, columns), prepared.name, as_text(features.labels[columns]))


def _of_correlations(results: Results) -> Iterator[Plan]:
    model, features, study = results.model, results.features, results.study
    if model.solution.is_rotated:
        yield Plan("s plot", partial(of_correlations.draw_s_plot, features))
    if model.components > 1:
        yield Plan("correlation circle", partial(of_correlations.draw_correlation_circle, features), SQUARE)
    for h in _linked_components(model):
        yield Plan(f"linked features {h}", partial(of_blocks.draw_linked_features, features, study.x, h), PLOT)
    if not features.blocks and _has_several_responses(model):
        x, y = _strongest(features, model.x_block(study.x)), _strongest(Features.of(model, "Y"), model.y_block(study))
        yield Plan(
            "correlations", partial(of_heatmaps.draw_correlation_heatmap, x, y), for_heat_map(min(30, x.shape[1]))
        )
    if results.bootstrap is not None and results.bootstrap.y_correlations is not None:
        for h in range(1, min(model.components, MOST_OF_A_KIND) + 1):
            draw = partial(of_features.response_correlations, results.bootstrap, h)
            yield Plan(f"y correlations {h}", draw, for_bars(model.layout.y.width))


def of_signature(results: Results, samples: Samples) -> Iterator[Plan]:
    model, features = results.model, results.features
    if model.method.linear:
        top, groups = SELECTED_ROWS if "X" in model.method.penalties else DENSE_ROWS, group_palette(model)
        count, parts = (
            len(features.leading(top)),
            [part for part in features.blocks.values() if part.model.components] or [features],
        )
        draw = partial(of_heatmaps.draw_signature_heatmap, features, groups, results.study.x, samples, top)
        yield Plan("heatmap", draw, for_heat_map(count))
        if samples.classes is not None and len(samples.classes.present) <= of_values.MOST_CLASSES:
            draw = partial(of_values.draw_values_by_class, features, results.study.x, samples)
            yield Plan("values by class", draw, Size(TWO_COLUMNS, 14 + 36 * -(-min(count, 10) // of_values.ACROSS)))
        if len(model.blocks) > 1 or _has_several_responses(model):
            yield Plan("network", partial(of_values.draw_network, features, results.study), Size(TWO_COLUMNS, 130))
        for part in parts:
            yield from _of_weights(results, part)
        if model.method.mode.symmetric or "Y" in selecting_sides(model):
            yield from _of_weights(results, Features.of(model, "Y"))
        for part in parts if "Y" in model.method.sides else ():
            size = _size_for(part, part.signature["place"].nunique())
            yield Plan(f"vip {part.block or ''}", partial(of_features.draw_vip, part, groups), size)
        yield from _of_coefficients(results, features, _size_for(features, count))
        for part in parts:
            yield from _of_stability(results, part)
    yield from _of_correlations(results)


def _of_risks(result: Validation | Evaluation, source: str) -> Iterator[Plan]:
    if result.operating_point is None:
        yield Plan(f"kaplan meier {source}", partial(of_risks.draw_kaplan_meier, result), Size(COLUMN, 78))
    else:
        yield Plan(f"roc {source}", partial(of_predictions.draw_roc, result))
        yield Plan(f"confusion {source}", partial(of_predictions.draw_confusion, result))
    yield Plan(f"calibration {source}", partial(of_risks.draw_calibration, result))


def _against_truth(model: Model, result: Validation | Evaluation | None, source: str) -> Iterator[Plan]:
    if model.method.response.is_outcome:
        if result is not None and result.gains is not None and result.gains["with_x"].notna().all():
            yield from _of_risks(result, source)
        return
    if result is None or result.details is None or model.method.mode.symmetric:
        return
    if not model.method.classifies:
        for name in leading_responses(model):
            yield Plan(f"predicted {name} {source}", partial(of_predictions.draw_predicted, result, name))
        return
    yield Plan(f"confusion {source}", partial(of_predictions.draw_confusion, result))
    if model.layout.y.width > of_predictions.MOST_NAMED:
        yield Plan(f"mistakes {source}", partial(of_predictions.mistakes, result, class_palette(model)), for_bars(20))
    yield Plan(f"roc {source}", partial(of_predictions.draw_roc, result))


def _of_tuning(results: Results) -> Iterator[Plan]:
    """Several blocks get a figure for each parameter."""
    if results.tuning is not None and (table := results.tuning.alternatives) is not None:
        yield Plan(
            "alternatives",
            partial(of_resampling.draw_alternatives, results.tuning),
            Size(TWO_COLUMNS, 20 + 3.5 * min(len(table), 30)),
        )
    if results.tuning is not None:
        varied: Sequence[str | None] = of_resampling.varied_parameters(results.tuning) or [None]
        for name in varied if results.model.layout.named_blocks else varied[:1]:
            yield Plan(f"tuning {name or ''}", partial(of_resampling.draw_tuning, results.tuning, name))


def _of_permutation(results: Results) -> Iterator[Plan]:
    if (permutation := results.permutation) is None:
        return
    yield Plan("permutation", partial(of_resampling.draw_permutation, permutation))
    if permutation.figures is not None:
        for name in permutation.figures["observed"].dropna().index:
            yield Plan(f"permutation {name}", partial(of_resampling.draw_permutation, permutation, figure=name))


def of_prediction(results: Results) -> Iterator[Plan]:
    if results.validation is not None:
        yield Plan("validation", partial(of_resampling.draw_validation, results.validation))
    yield from _of_tuning(results)
    yield from _against_truth(results.model, results.validation, "held out")
    yield from _against_truth(results.model, results.test, "test")
    if results.model.method.response.is_outcome:
        yield Plan(
            "effects",
            partial(of_risks.draw_effects, results.model),
            for_bars(2 * len(Risk.of(results.model).effects())),
        )
    yield from _of_permutation(results)


def _of_distances(results: Results, rows: Matrix, table: pd.DataFrame, source: str, ending: str) -> Iterator[Plan]:
    model = results.model
    q = diagnostics.distances_in(model, table)[..., 1]
    blocks: list[str | None] = [*model.layout.named_blocks] or [None]
    for block, own in zip(blocks, q.T, strict=True):
        if not np.isnan(own).all():
            yield Plan(f"distances {block or ''} {ending}", partial(draw_distances, model, table, block, f", {source}"))
    if np.nansum(q) > 0:
        why = f"Of the {source}, it has the largest Q: the model rebuilds it worst. These features are why."
        draw = partial(draw_contributions, results.features, rows, int(np.nansum(q, axis=1).argmax()), why=why)
        yield Plan(f"contributions {ending}", draw, for_bars(model.layout.x.width))


def _of_uncertainty(model: Model, table: pd.DataFrame) -> Iterator[Plan]:
    classes, names = model.layout.classes, model.layout.y.names
    if classes is not None:
        columns = [f"probability_{name}" for name in classes]
        if "observed" in table and columns[0] in table and not table[["observed", columns[0]]].dropna().empty:
            chances, observed = table[columns].to_numpy(), table["observed"].to_numpy()
            yield Plan("reliability", partial(draw_reliability, classes, chances, observed, TEST_SET))
        return
    for name in leading_responses(model):
        ending = "" if len(names) == 1 else f"_{name}"
        wanted = {"sample": "sample"} | {what + ending: what for what in ("predicted", "lower", "upper", "observed")}
        own = table.filter(list(wanted)).rename(columns=wanted)
        if "lower" in own and own["lower"].notna().any():
            yield Plan(f"intervals {name}", partial(draw_intervals, own, name, LEVEL, TEST_SET))


def of_trust(results: Results) -> Iterator[Plan]:
    model, test = results.model, results.test
    if model.calibration is not None and test is not None and "Y" in model.method.sides:
        yield from _of_uncertainty(model, test.predictions)
    is_wanted = model.calibration is not None or test is not None or model.method.response.is_absent
    if not (is_wanted and model.method.linear and model.components):
        return
    if test is not None and STAND_INS not in (rows := test.__pls_rows__()).metadata:
        yield from _of_distances(results, rows, diagnostics.distance_table(model, rows), "test set", "")
    table = diagnostics.distance_table(model, results.study.x).set_axis(results.sample_names)
    yield from _of_distances(results, results.study.x, table, "training samples", "training" * (test is not None))
