"""Learning a model's calibration from the rows that a cross-validation held out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import warn
from ..model.calibration import LEVEL, Calibration, bound, softmax
from ..model.diagnostics import imputed_shares
from ..model.heldout import CalibrationRequest
from ..model.model import Model, model_of
from ..runtime.parallel import serial_blas
from .baseline import trains_on_tested_studies
from .folds import FoldResults, cross
from .prevalidation import fit_problem
from .problem import Problem, for_resampling
from .search import ready
from .splits import Scheme
from .tuning import tune
from .units import lies_within, studies_of

MOST_ROWS = 20_000  # of a repeat that are looked at, which fixes a 95% level to about 0.15 points
MOST_ERRORS = 2_000  # that are kept for each response
OFFSET_SPREAD = 3.0  # the prior SD of a class's offset, which keeps it finite where classes are separated
FURTHEST = 1e3  # in typical gaps, by which a class's decision value may trail the best


def calibration_request(model: Model, problem: Problem) -> CalibrationRequest:
    return CalibrationRequest(model.method, model.components, min(1.0, MOST_ROWS / len(problem.study)))


def _limits(distances: np.ndarray, samples: int) -> np.ndarray:
    """Each is the same quantile of its own distance, such that `LEVEL` of the rows are within them all."""
    columns = distances.reshape(len(distances), -1)
    ranks = np.array([np.searchsorted(np.sort(column), column) + 1 for column in columns.T])
    share = bound(ranks.max(axis=0), LEVEL, samples) / len(columns)
    return np.quantile(distances, share, axis=0, method="interpolated_inverted_cdf")


def _sorted_sizes(residuals: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles of each response's absolute errors: all of them, unless they are many."""
    count = min(len(residuals), MOST_ERRORS)
    sizes, places = np.zeros((count, residuals.shape[1])), np.arange(1, count + 1) / count
    for k, column in enumerate(np.abs(residuals).T):
        if len(known := np.sort(column[~np.isnan(column)])):
            sizes[:, k] = np.interp(places, np.arange(1, len(known) + 1) / len(known), known)
    return sizes


def _logistic(decisions: np.ndarray, codes: np.ndarray, samples: int) -> np.ndarray:
    """The slope, and then each class's offset, of a softmax that is fitted to the true classes.

    One sample's worth of each label is spread over the other classes, so that no errors do not mean certainty.
    """

    gaps, classes = decisions - decisions.max(axis=1, keepdims=True), decisions.shape[1]
    typical = -np.median(gaps[gaps < 0]) if (gaps < 0).any() else 1.0
    gaps = np.maximum(gaps / typical, -FURTHEST)
    targets = np.full(gaps.shape, 1 / (samples + 2) / max(classes - 1, 1))
    targets[np.arange(len(codes)), codes] = (samples + 1) / (samples + 2)
    ridge = 1 / (samples * OFFSET_SPREAD**2)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """With the chances."""
        logits = parameters[0] * gaps + parameters[1:]
        chances = softmax(logits)
        log_sums = logits.max(axis=1) - np.log(chances.max(axis=1))
        return np.mean(log_sums - np.vecdot(targets, logits)) + ridge * (parameters[1:] @ parameters[1:]) / 2, chances

    def minimum(free: slice) -> np.ndarray:
        """By Newton's method."""
        found = np.zeros(classes + 1)
        value, chances = loss(found)
        for _ in range(100):
            about, excess = gaps - np.vecdot(chances, gaps)[:, None], (chances - targets) / len(gaps)
            gradient, mixed = (
                np.append(np.vdot(excess, gaps), excess.sum(axis=0) + ridge * found[1:]),
                (chances * about).mean(axis=0),
            )
            of_offsets = np.diag(chances.mean(axis=0) + ridge) - chances.T @ chances / len(gaps)
            hessian = np.block([[np.vdot(chances, about**2) / len(gaps) + 1e-30, mixed], [mixed[:, None], of_offsets]])
            step = np.zeros(len(found))
            step[free] = np.linalg.solve(hessian[free, free], gradient[free])
            if np.abs(step).max() < 1e-8:
                return found - step
            while not (tried := loss(found - step))[0] <= value + 1e-14:
                step /= 2
            found, (value, chances) = found - step, tried
        return found

    with serial_blas:
        found = minimum(slice(None))
        found = found if found[0] > 0 else minimum(slice(1, None))
    return np.append(found[0] / typical, found[1:])


def held_out_probabilities(values: np.ndarray, codes: np.ndarray, repeats: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each fold's, from a softmax that is fitted to the other folds. Of very many folds, tenths are taken together."""
    found, parts = np.full(values.shape, np.nan), folds % 10
    for repeat, part in np.unique(np.column_stack([repeats, parts]), axis=0):
        own, others = (repeats == repeat) & (parts == part), np.flatnonzero((repeats == repeat) & (parts != part))
        if len(others := others[:: 1 + len(others) // MOST_ERRORS]) and np.isfinite(values).all():
            slope, *offsets = _logistic(values[others], codes[others], len(others))
            found[own] = softmax(slope * values[own] + offsets)
    return found


def _within_studies(problem: Problem, scheme: Scheme) -> tuple[Problem, Scheme] | None:
    """Other folds, if these hold out whole studies. New rows of a known study lie further out than a new study's."""
    study = problem.study
    if study.study_column is None or trains_on_tested_studies(study, scheme.draw(study)):
        return None
    if study.subjects is not None and lies_within(studies_of(study), study.subjects):
        study = for_resampling(replace(study, subjects=None), None, problem.design)
        if study.subjects is not None and lies_within(studies_of(study), study.subjects):
            return None
    return problem.with_study(replace(study, leaves_studies_out=False)), Scheme(seed=scheme.seed)


def with_calibration(model: Model, problem: Problem, scheme: Scheme, fold_results: FoldResults | None = None) -> Model:
    """Fold results that had the model's request save a second run. Repeats add rows, but no samples."""
    if other := _within_studies(problem, scheme):
        (problem, scheme), fold_results = other, None
    if fold_results is None:
        fold_results = cross(ready(problem), scheme.draw(problem.study), False, calibration_request(model, problem))
    study, calibration_rows = problem.study, [fold for held in fold_results.held for fold in held.calibration_rows]
    distances = np.concatenate([fold.distances for fold in calibration_rows])
    decisions = np.concatenate([fold.decisions for fold in calibration_rows])
    truth = np.concatenate([fold.truth for fold in calibration_rows])
    tested = np.concatenate([fold.test for fold in fold_results.folds])
    samples = min(len(truth), len(pd.unique(tested if study.subjects is None else study.subjects[tested])))
    unit = "sample" if study.subjects is None else study.subject_name
    calibration = Calibration(samples, unit, scheme.describe(study), model.method.distance, knows_studies=True)
    if study.has_gaps and problem.front is None:
        typical = np.nanmedian(imputed_shares(model, model.rows(study.x)), axis=0).max()
        calibration = replace(calibration, most_gaps=float(1 + typical) / 2)
    if model.method.linear:
        calibration = replace(calibration, limits=_limits(distances, samples), largest=distances.max(axis=0))
    if model.method.classifies:
        parameters = _logistic(decisions, truth, samples)
        calibration = replace(calibration, slope=parameters[:1], offsets=parameters[1:])
    elif not (model.method.response.is_outcome or model.method.response.is_absent):
        scored = -(-samples * np.count_nonzero(~np.isnan(truth), axis=0) // len(truth))  # rounded up
        scored[model.preparation.y.filtered_out(len(scored))] = 0
        calibration = replace(calibration, errors=_sorted_sizes(truth - decisions), scored=scored)
    return replace(model, calibration=calibration)


def calibrate(problem: Problem, scheme: Scheme, formula: str | None) -> Model:
    """Fitted to all the rows. What is tuned is tuned again in each fold."""
    scheme.check(problem.study)
    problem = ready(problem)
    scheme.draw(problem.study)  # so that folds which cannot be had are refused before the fit
    if problem.search is not None:
        model = model_of(tune(problem, formula))
    else:
        model = fit_problem(problem) if formula is None else fit_problem(problem).with_formula(formula)
    model = with_calibration(model, problem, scheme)
    assert model.calibration is not None
    for warning in model.calibration.doubts():
        warn(warning)
    return model
