"""A test set's one figure, with its interval, its baseline, and whether it beats that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.study import Study
from ..engine.model import Model
from ..prepare.levels import Levels
from ..responses import base, intervals, numbers, second_block
from ..responses.base import NO_MODEL, Baseline
from ..responses.classes import ErrorRate
from ..responses.intervals import Range, Sample


@dataclass(frozen=True)
class Judgement:
    """The fields mean what they do in a `Validation`."""

    measure: str
    score: float
    interval: Range
    baseline: float
    baseline_source: str
    beats_baseline: bool


def _sample(model: Model, test: Study) -> Sample:
    """Rows are independent, unless `by` held out whole subjects or the design names them."""
    subjects = test.x.metadata.get(model.method.design.subject or "") if test.subjects is None else test.subjects
    units = np.arange(len(test)) if subjects is None else pd.factorize(subjects, use_na_sentinel=False)[0]
    return Sample(units, units, is_crossed=False)


def of_classes(model: Model, test: Study, predicted: np.ndarray, score: float) -> Judgement:
    """For rows that all have a label. `score` is their balanced error rate."""
    assert test.labels is not None
    codes, design = test.labels.codes, model.method.design
    studies = None if design.study is None else Levels.of(test.x, design.study).codes
    baseline, source = ErrorRate("balanced_error", 0).baseline(1 - 1 / len(np.unique(codes)), test, design, studies)
    interval = _sample(model, test).error_rate(codes, predicted, balanced=True)
    return Judgement("balanced_error", score, interval, baseline, source, interval.upper < baseline)


def of_scores(model: Model, test: Study, t: np.ndarray, w: np.ndarray) -> Judgement:
    """From the first component of a symmetric method."""
    score = second_block.correlation(t, w)
    interval = _sample(model, test).correlation(score, t, w)
    return Judgement("correlation", score, interval, 0.0, NO_MODEL, interval.lower > 0)


def of_responses(
    model: Model, test: Study, observed: np.ndarray, predicted: np.ndarray, without_x: np.ndarray
) -> Judgement | None:
    """None if nothing can be scored. The gain over `without_x` is judged row by row, since both have the same luck."""
    means = intervals.column_means(observed)
    if model.solution.size.weight != model.solution.size.rows or model.method.design.weights is not None:
        without_x = without_x + intervals.column_means(observed - without_x)  # a weighted mean is too easy to beat
    variances, measure = numbers.mean_squares(observed, means), "rmse" if observed.shape[1] == 1 else "r2"
    errors, plain_errors = (numbers.mean_squares(observed, values) for values in (predicted, without_x))
    score, baseline = (numbers.regression_figures(each, variances).overall[measure] for each in (errors, plain_errors))
    if np.isnan(score):
        return None
    sample, design = _sample(model, test), model.method.design
    factor = sample.loss_factor(np.square(predicted - observed), np.square(without_x - observed))
    is_ahead = score < baseline if measure == "rmse" else score > baseline
    beats = is_ahead and base.mean_present(intervals.ratio(errors, plain_errors)) * factor < 1
    source = Baseline.knowing(baseline, [design.subject, *design.covariates, design.study]).source
    return Judgement(measure, score, sample.squared_error(measure, score, observed, predicted), baseline, source, beats)
