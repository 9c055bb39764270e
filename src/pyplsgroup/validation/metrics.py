"""A cross-validation's figures for every component count: its measure, R2X, R2Y and Q²."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..data.matrix import Matrix
from ..data.study import Fold
from ..errors import check_choice
from ..preprocessing.recipe import learn_chain
from ..products.moments import Scale
from ..responses.base import Measure, Truth, in_words
from ..responses.intervals import ratio
from ..responses.numbers import AGREEMENT, response_variances
from .problem import AnyProblem, ForeignProblem, Problem

ALIASES = {"ber": "balanced_error", "overall": "error", "c": "cindex"}
R2X, R2Y, Q2 = "R2X", "R2Y", "Q2_cumulative"
# How each is headed where people read it, and what it means. `q2` is the ratio of sgPLS and mixOmics.
HEADINGS = {R2X: "R2X", R2Y: "R2Y", Q2: "Q²(cum)", "q2": "q2(one comp.)"}
MEANINGS = {
    R2X: "the share of X that the fit to all rows explains",
    R2Y: "the share of Y that the fit to all rows explains",
    Q2: "1 − PRESS/TSS, the share of Y that is predicted in held-out rows: the Q² to report",
    "q2": "1 − PRESS/RSS of the fit with a component fewer, which judges only the last component",
}


def truth_variances(problem: AnyProblem, folds: list[Fold]) -> np.ndarray:
    """The same, in the units in which the folds are judged, which steps on Y may change."""
    study = problem.study
    if isinstance(problem, ForeignProblem) or not problem.method.recipe.without_imputation().y:
        return response_variances(study)
    recipe, execution, truths = problem.method.recipe, problem.method.execution, []
    first = [fold for fold in folds if fold.repeat == 0]
    for fold in first:
        training, test = study.take(fold.train(len(study))), study.take(fold.test)
        chain = learn_chain(recipe.y, recipe.weighted_blocks(training)[1], study.has_gaps, execution)[1]
        truths.append(chain.comparable(test.y, test.x, execution))
    tested = recipe.weighted_blocks(study)[0].take(np.concatenate([fold.test for fold in first]))
    return response_variances(replace(study, x=tested, y=Matrix(np.concatenate(truths)), has_gaps=True))  # of a filter


def measure_for(problem: AnyProblem, name: str | None, folds: list[Fold]) -> Measure:
    if name is not None and not problem.response.is_absent:
        name = ALIASES.get(str(name).lower(), str(name).lower())
        check_choice("measure", name, problem.response.measures)
    measure = problem.response.measure(name, problem.study, lambda: truth_variances(problem, folds))
    measure.check_folds(problem.study, folds)
    return measure


def mean_over_repeats(values: np.ndarray) -> np.ndarray:
    """Over the second axis, passing over NaN."""
    present = ~np.isnan(values)
    return ratio(values.sum(axis=1, where=present), present.sum(axis=1))


def spread_over_repeats(values: np.ndarray) -> np.ndarray:
    """The standard deviation, likewise."""
    present = ~np.isnan(values)
    squares = np.square(values - mean_over_repeats(values)[:, None]).sum(axis=1, where=present)
    return np.sqrt(ratio(squares, present.sum(axis=1) - 1))


def has_one_fit(problem: AnyProblem) -> bool:
    return isinstance(problem, Problem) and problem.method.has_one_regression and not problem.response.is_outcome


@dataclass(frozen=True, eq=False)
class CumulativeQ2:
    """1 − PRESS/TSS, summed over the responses or class indicators as the model scales them, just as R2Y is.

    Where covariates or studies help to predict, TSS is what they alone leave, so that X gets no credit for them.
    """

    scale: Scale
    variances: np.ndarray | None  # None where covariates or studies set the total

    @classmethod
    def of(cls, problem: AnyProblem, folds: list[Fold]) -> "CumulativeQ2 | None":
        """None unless it is a PLS model that predicts."""
        if not isinstance(problem, Problem) or not problem.response.predicts or problem.response.is_outcome:
            return None
        recipe, labels = problem.method.recipe, problem.study.labels
        changes_y = bool(recipe.without_imputation().y)
        if changes_y and (problem.design.covariates or problem.design.study is not None):
            return cls(recipe.scale, None)
        if labels is None or changes_y:
            return cls(recipe.scale, truth_variances(problem, folds))
        totals = np.bincount(labels.codes, recipe.weights(problem.study), len(labels.classes))
        shares = totals / totals.sum()
        return cls(recipe.scale, shares * (1 - shares))

    def tally(self, values: np.ndarray, means: np.ndarray, truth: Truth) -> np.ndarray:
        """Folds × (PRESS, TSS, count) × responses. `means` are the predictions with no component."""
        press, counts = truth.squared_errors(values)
        totals = truth.squared_errors(means)[0] if self.variances is None else counts * self.variances
        return np.stack([press, totals, counts], axis=-2)

    def of_repeat(self, tallies: np.ndarray) -> np.ndarray:
        """From the tallies of one repeat's folds. Any axes before theirs are kept."""
        press, totals, counts = np.moveaxis(tallies.sum(axis=-3), -2, 0)
        variances = np.nan_to_num(ratio(totals, counts))
        power = 0.5 if self.scale == "pareto" else float(bool(self.scale))
        weights = np.nan_to_num(ratio(np.ones(counts.shape), counts * variances**power * (variances > 0)))
        return 1 - ratio(np.vecdot(press, weights), np.vecdot(totals, weights))


def agreement_in_words(figures: Mapping[str, float]) -> str:
    """Empty unless they are of one numeric response."""
    shown = [f"{in_words(name)} {figures[name]:.3g}" for name in AGREEMENT if np.isfinite(figures.get(name, np.nan))]
    return f"Held out: {', '.join(shown)}." * bool(shown)
