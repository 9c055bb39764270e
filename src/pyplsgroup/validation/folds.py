"""One cross-validation: every fold's held-out outputs, and the score that they add up to."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..data.study import Fold
from ..model.heldout import CalibrationRequest, Fixed, HeldOut, hold_out
from ..model.method import CHAINS
from ..products.moments import Moments
from ..responses.base import Estimate, Measure, Outputs, Truth
from ..runtime.parallel import map_tasks
from .driver import FoldLoop, Pooling
from .prevalidation import with_final_models
from .problem import AnyProblem, ForeignProblem
from .search import choose_within, tunable

LABEL = "Cross-validation"


@dataclass(frozen=True, eq=False)
class FoldResults:
    folds: list[Fold]
    held: list[HeldOut]  # one for each batch of the folds, in their order
    all_moments: Moments | None = None  # of every row, if they came by the way

    def estimate(self, measure: Measure) -> Estimate:
        return measure.estimate([measure.tally(each.at(), each.truth) for each in self.held], self.folds)

    def baseline(self, measure: Measure) -> float:
        tallies = [measure.baseline_tally(each.truth, each.means) for each in self.held]
        return float(measure.estimate(tallies, self.folds).score)


def _with_own_distances(loop: FoldLoop, k: int, held: HeldOut, request: CalibrationRequest) -> HeldOut:
    """Other steps, or other components than the model's, would give distances on another scale."""
    as_tuned = replace(loop.problem, method=request.method, search=None)
    (own,) = hold_out(loop.single(k, as_tuned), False, request).calibration_rows
    held.calibration_rows = [replace(held.calibration_rows[0], distances=own.distances)]
    return held


def _tuned_fold(loop: FoldLoop, k: int, every_count: bool, request: CalibrationRequest | None) -> HeldOut:
    """Tune on the fold's training rows, and hold out with what that chose."""
    problem = loop.problem
    assert problem.search is not None
    training = problem.study.take(loop.folds[k].train(len(problem.study)))
    choice = choose_within(problem.inner(training))
    final = choice.final_params(problem.method)
    tuned = problem.with_params(choice.params if problem.method.nested else final)
    held = hold_out(loop.single(k, tuned), False, request, choice.best.count)
    (held,) = with_final_models(tuned, [loop.folds[k]], [held], every_count)
    options = tunable(problem.method)
    held.params = {options[name].name: final[name] for name in problem.search.grid}
    if request is None or not problem.method.linear:
        return held
    tunes_steps = any(chain in name for chain in CHAINS for name in problem.search.grid)
    return held if problem.method.nested and not tunes_steps else _with_own_distances(loop, k, held, request)


def _foreign_fold(problem: ForeignProblem, fold: Fold) -> HeldOut:
    study = problem.study
    training, test = study.take(fold.train(len(study))), study.take(fold.test)
    found = problem.predict(training, test)
    outputs = Outputs(found.values[None], None if found.classes is None else found.classes[None])
    means = np.average(training.y[:], axis=0, weights=training.x.weights)
    return Fixed(truth=Truth.of(test, None, test.x.weights), means=means[None, None], counts=[], outputs=outputs)


def cross(
    problem: AnyProblem,
    folds: list[Fold],
    every_count: bool = True,
    request: CalibrationRequest | None = None,
    pooling: Pooling | None = None,
) -> FoldResults:
    """For a problem that is `ready`. `pooling` is one that these folds share with others."""
    if isinstance(problem, ForeignProblem):
        return FoldResults(folds, map_tasks(partial(_foreign_fold, problem), folds, None, LABEL))
    if problem.search is None:
        loop = FoldLoop.of(problem, folds) if pooling is None else FoldLoop(problem, folds, pooling)
        held = loop.map_batches(lambda batch: hold_out(batch, every_count, request), LABEL)
        held = with_final_models(problem, folds, held, every_count, pooling)
    else:
        loop = FoldLoop(problem, folds)
        held = loop.map_folds(lambda k: _tuned_fold(loop, k, every_count, request), LABEL)
    return FoldResults(folds, held, loop.all_moments)
