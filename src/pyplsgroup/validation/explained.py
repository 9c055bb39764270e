"""The figures of chemometrics: R2X and R2Y of the fit to all rows, and the cumulative Q² of held-out rows."""

from dataclasses import dataclass

import numpy as np

from ..data.study import Fold
from ..products.scaling import Scale
from ..responses.base import Truth
from ..responses.intervals import ratio
from .measures import truth_variances
from .problem import AnyProblem, Problem

R2X, R2Y, Q2 = "R2X", "R2Y", "Q2_cumulative"
# How each is headed where people read it, and what it means. `q2` is the ratio of sgPLS and mixOmics.
HEADINGS = {R2X: "R2X", R2Y: "R2Y", Q2: "Q²(cum)", "q2": "q2(one comp.)"}
MEANINGS = {
    R2X: "the share of X that the fit to all rows explains",
    R2Y: "the share of Y that the fit to all rows explains",
    Q2: "1 − PRESS/TSS, the share of Y that is predicted in held-out rows: the Q² to report",
    "q2": "1 − PRESS/RSS of the fit with a component fewer, which judges only the last component",
}


def has_one_fit(problem: AnyProblem) -> bool:
    return isinstance(problem, Problem) and problem.method.has_one_regression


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
        if not isinstance(problem, Problem) or not problem.response.predicts:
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
