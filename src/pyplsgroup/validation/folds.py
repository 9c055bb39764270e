"""One cross-validation: every fold's held-out outputs, and the score that they add up to."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..data.study import Fold
from ..model.heldout import CalibrationRequest, Fixed, HeldOut, hold_out
from ..model.method import CHAINS, Method
from ..products.moments import Moments
from ..responses.base import Estimate, Measure, Outputs, Truth
from ..runtime.parallel import map_tasks
from .driver import FoldLoop, Pooling
from .prevalidation import with_final_models
from .problem import AnyProblem, ForeignProblem
from .search import choose_within, tunable, written_value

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


def _with_own_distances(loop: FoldLoop, k: int, held: HeldOut, method: Method, request: CalibrationRequest) -> HeldOut:
    """Other steps, components or rules than the model's would give distances or decision values on another scale."""
    as_tuned = replace(loop.problem, method=request.method, search=None, checked=None)
    (own,) = hold_out(loop.single(k, as_tuned), False, request).calibration_rows
    is_alike = (method.distance, method.recipe.y) == (request.method.distance, request.method.recipe.y)
    held.calibration_rows = [replace(held.calibration_rows[0], distances=own.distances) if is_alike else own]
    return held


def _tuned_fold(loop: FoldLoop, k: int, every_count: bool, request: CalibrationRequest | None) -> HeldOut:
    """Tune on the fold's training rows, and hold out with what that chose."""
    problem = loop.problem
    best = choose_within(problem.inner(problem.study.take(loop.folds[k].train(len(problem.study)))))
    chosen, final = best.problem, best.final_params
    tuned = replace(
        chosen.with_params(best.params if chosen.method.nested else final).with_study(problem.study),
        is_inner=problem.is_inner,
    )
    held = hold_out(loop.single(k, tuned), False, request, best.count)
    (held,) = with_final_models(tuned, [loop.folds[k]], [held], every_count)
    options = tunable(chosen.method)
    held.params = {name: written_value(value) for name, value in chosen.labels.items()}
    held.params |= {options[name].name: final[name] for name in chosen.grid}
    tunes_steps = chosen.labels or any(chain in name for chain in CHAINS for name in chosen.grid)
    if request is None or not (tunes_steps or (problem.method.linear and not problem.method.nested)):
        return held
    return _with_own_distances(loop, k, held, tuned.method, request)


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
