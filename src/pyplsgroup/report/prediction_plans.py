"""Which figures show how well a model predicts, and how far its predictions can be trusted."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ..engine import diagnostics
from ..engine.calibration import LEVEL
from ..engine.model import Model
from ..figures import predictions, resampling, trust
from ..figures.colours import class_palette
from ..validation.crossval import Validation
from ..validation.testing import Evaluation
from .plans import Plan, for_bars, leading_responses
from .results import Results

TEST_SET = ", test set"


def _against_truth(model: Model, result: Validation | Evaluation | None, source: str) -> Iterator[Plan]:
    if result is None or result.details is None or model.method.mode.symmetric:
        return
    if not model.method.classifies:
        for name in leading_responses(model):
            yield Plan(f"predicted {name} {source}", partial(predictions.draw_predicted, result, name))
        return
    yield Plan(f"confusion {source}", partial(predictions.draw_confusion, result))
    if model.layout.y.width > predictions.MOST_NAMED:
        yield Plan(f"mistakes {source}", partial(predictions.mistakes, result, class_palette(model)), for_bars(20))
    yield Plan(f"roc {source}", partial(predictions.draw_roc, result))


def _of_tuning(results: Results) -> Iterator[Plan]:
    """Several blocks get a figure for each parameter."""
    if results.tuning is not None:
        varied: Sequence[str | None] = resampling.varied_parameters(results.tuning) or [None]
        for name in varied if results.model.layout.named_blocks else varied[:1]:
            yield Plan(f"tuning {name or ''}", partial(resampling.draw_tuning, results.tuning, name))


def _of_permutation(results: Results) -> Iterator[Plan]:
    if (permutation := results.permutation) is None:
        return
    yield Plan("permutation", partial(resampling.draw_permutation, permutation))
    if permutation.figures is not None:
        for name in permutation.figures["observed"].dropna().index:
            yield Plan(f"permutation {name}", partial(resampling.draw_permutation, permutation, figure=name))


def of_prediction(results: Results) -> Iterator[Plan]:
    if results.validation is not None:
        yield Plan("validation", partial(resampling.draw_validation, results.validation))
    yield from _of_tuning(results)
    yield from _against_truth(results.model, results.validation, "held out")
    yield from _against_truth(results.model, results.test, "test")
    yield from _of_permutation(results)


def _of_distances(results: Results) -> Iterator[Plan]:
    """Of the test set if there is one, and otherwise of the training rows."""
    model, test = results.model, results.test
    if test is None:
        rows, source = results.study.x, ", training samples"
        table = diagnostics.distance_table(model, rows)
        if results.annotations.sample_labels is not None:
            table = table.set_axis(results.sample_names)
    else:
        rows, source, table = test.__pls_rows__(), TEST_SET, test.predictions.set_index("sample")
    q = diagnostics.distances_in(model, table)[..., 1]
    blocks: list[str | None] = [*model.layout.named_blocks] or [None]
    for block, own in zip(blocks, q.T, strict=True):
        if not np.isnan(own).all():
            yield Plan(f"distances {block or ''}", partial(trust.draw_distances, model, table, block, source))
    if np.nansum(q) > 0:
        furthest = int(np.nansum(q, axis=1).argmax())
        draw = partial(trust.draw_contributions, results.features, rows, furthest)
        yield Plan("contributions", draw, for_bars(model.layout.x.width))


def _of_uncertainty(model: Model, table: pd.DataFrame) -> Iterator[Plan]:
    classes, names = model.layout.classes, model.layout.y.names
    if classes is not None:
        columns = [f"probability_{name}" for name in classes]
        if "observed" in table and columns[0] in table and not table[["observed", columns[0]]].dropna().empty:
            chances, observed = table[columns].to_numpy(), table["observed"].to_numpy()
            yield Plan("reliability", partial(trust.draw_reliability, classes, chances, observed, TEST_SET))
        return
    for name in leading_responses(model):
        ending = "" if len(names) == 1 else f"_{name}"
        wanted = {"sample": "sample"} | {what + ending: what for what in ("predicted", "lower", "upper", "observed")}
        own = table.filter(list(wanted)).rename(columns=wanted)
        if "lower" in own and own["lower"].notna().any():
            yield Plan(f"intervals {name}", partial(trust.draw_intervals, own, name, LEVEL, TEST_SET))


def of_trust(results: Results) -> Iterator[Plan]:
    model = results.model
    if model.calibration is None:
        return
    if results.test is not None:
        yield from _of_uncertainty(model, results.test.predictions)
    if model.method.linear and model.components:
        yield from _of_distances(results)
