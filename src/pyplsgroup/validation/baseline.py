"""Whether a cross-validated score is better than its baseline by more than chance would make it.

The spread over folds is no guide to that: it is too small, since each row trains the models that judge the others, and
with few folds it is itself mostly chance. So the gain is set against what unrelated responses would give.
"""

from dataclasses import dataclass

import numpy as np

from ..data.study import Fold, Study
from ..responses.base import Baseline, Gain, Measure
from ..responses.intervals import UPPER
from .problem import AnyProblem, ForeignProblem, Problem
from .refitting import Side, side_of_y, sides_of_x
from .units import Units, studies_of, units_of

RISK = 0.03  # of a false verdict. It leaves room below 5% for the approximations.
SAMPLED_ROWS = 200


def _intraclass_correlation(study: Study, units: Units) -> float:
    """How alike the responses of one subject's rows are, from 0 to 1: the greatest over the columns of Y."""
    shape = (len(units), study.y.shape[1])
    counts, sums, squares = np.zeros(shape), np.zeros(shape), np.zeros(shape[1])
    origin = np.nan_to_num(study.y[:1].astype(float))
    for span in study.y.spans():
        values = study.y[span] - origin
        present = ~np.isnan(values)
        values[~present] = 0
        np.add.at(counts, units.of_row[span], present)
        np.add.at(sums, units.of_row[span], values)
        squares += np.square(values).sum(axis=0)
    rows = counts.sum(axis=0)
    total = squares - np.square(sums.sum(axis=0)) / np.maximum(rows, 1)
    within = squares - (np.square(sums) / np.maximum(counts, 1)).sum(axis=0)
    freedom = rows - np.count_nonzero(counts, axis=0)
    known = (total > 0) & (freedom > 0)
    if not known.any():
        return 1.0
    return float(np.clip(1 - np.min((within * (rows - 1))[known] / (total * freedom)[known]), 0, 1))


def _choices_per_place(side: Side) -> float:
    shrinkage = side.shrinkage
    if shrinkage.penalty is None:
        return 1.0
    return (side.columns.width if shrinkage.groups is None else len(shrinkage.groups)) / shrinkage.values("keep")[0]


def _selectivity(problem: AnyProblem) -> float:
    """How many features or groups the first component chooses from, for each that it keeps."""
    if isinstance(problem, Problem) and len(alternatives := problem.alternatives()) > 1:
        return max(map(_selectivity, alternatives))
    if isinstance(problem, ForeignProblem) or not problem.method.penalties:
        return 1.0
    selectivity = 1.0
    for sides in (sides_of_x(problem.task), [side_of_y(problem.task)]):
        selectivity *= max(_choices_per_place(side) for side in sides)  # of several blocks, the most selective
    return selectivity


def trains_on_tested_studies(study: Study, folds: list[Fold]) -> bool:
    studies = studies_of(study)
    return any(np.isin(studies[fold.test], studies[fold.train(len(studies))]).any() for fold in folds)


@dataclass(frozen=True, eq=False)
class Verdict:
    """For the scores of one problem on one set of folds."""

    measure: Measure
    problem: AnyProblem
    folds: list[Fold]
    candidates: int = 1  # that the score was the best of

    @property
    def study(self) -> Study:
        return self.problem.study

    def baseline(self, without_components: float) -> Baseline:
        """A model also predicts from its covariates and from any study that it knows, and X gets no credit for that."""
        design, study = self.problem.design, self.study
        knows_studies = design.study is not None and trains_on_tested_studies(study, self.folds)
        return self.measure.baseline(without_components, study, design, studies_of(study) if knows_studies else None)

    def is_a_gain(self, gain: Gain) -> bool:
        """For a paired measure. The interval must be clear of 0, and by more if the model has had several tries."""
        from scipy.special import ndtri

        return bool(gain.size > max(gain.margin * max(1, -ndtri(RISK / self._chances()) / ndtri(UPPER)), 1e-9))

    def beats(self, score: float, error: float, baseline: float) -> bool:
        """Each subject counts once. If its responses vary its rows may count for more, provided the folds agree."""
        from scipy.special import ndtr, stdtrit

        gain = self.measure.sign * (baseline - score)
        if not gain > 1e-12 * abs(baseline):
            return False
        units = units_of(self.study)
        if self._is_beyond_chance(score, baseline, units, alike=1.0):
            return True
        if self.study.subjects is None or not self.measure.has_fold_errors:
            return False
        per_repeat = np.bincount([fold.repeat for fold in self.folds]).max()
        freedom = (per_repeat if per_repeat > 1 else len(self.folds)) - 1
        if not freedom or gain <= stdtrit(freedom, ndtr(self._threshold())) * error:
            return False
        alike = _intraclass_correlation(self.study, units)
        if self.problem.design.subject is not None:  # once centred, a subject's m rows are worth m − 1
            alike = max(alike, 1 / max(len(self.study) / len(units) - 1, 1) ** 2)
        return self._is_beyond_chance(score, baseline, units, alike)

    def _threshold(self) -> float:
        """In standard deviations of independent rows."""
        from scipy.special import ndtri

        return float(-ndtri(RISK / self._chances()) * np.sqrt(self.measure.inflation))

    def _chances(self) -> float:
        """How many tries at a lucky score the model has had. The powers come from simulations.

        Neighbours in a grid are alike, so m candidates count as √m. And a feature that fits all the rows by luck is
        selected in every fold, the more surely the more rows the folds have in common.
        """
        in_training = np.mean([1 - len(fold.test) / len(self.study) for fold in self.folds])
        return float(np.sqrt(self.candidates) * _selectivity(self.problem) ** (0.4 * in_training**2))

    def _independent_rows(self, units: Units, alike: float) -> float:
        """What the tested rows are worth (Kish's effective size), if a subject's rows have the correlation `alike`."""
        times_tested = np.bincount(np.concatenate([fold.test for fold in self.folds]), minlength=len(self.study))
        weights = self.measure.row_weights(times_tested, self.study)
        weights = weights / weights.sum()
        by_unit = np.bincount(units.of_row, weights)
        return float(1 / ((1 - alike) * (weights @ weights) + alike * (by_unit @ by_unit)))

    def _is_beyond_chance(self, score: float, baseline: float, units: Units, alike: float) -> bool:
        y = self.study.y.take(np.sort(units.order[:: -(-len(self.study) // SAMPLED_ROWS)]))
        return self.measure.beats_chance(score, baseline, self._independent_rows(units, alike), self._threshold(), y)
