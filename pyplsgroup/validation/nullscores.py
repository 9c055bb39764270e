"""The cross-validated scores of permuted responses."""

import numpy as np

from ..data.block import spans
from ..runtime.parallel import map_tasks
from .crossing import cross
from .foldloop import FoldLoop, Pooling
from .folds import Fold, Scheme
from .heldout import hold_out
from .measures import Measure
from .problem import AnyProblem, Problem
from .shuffling import Shuffler

LABEL = "Permutations"


def score_of(problem: AnyProblem, scheme: Scheme, measure: Measure) -> float:
    """With any tuning done inside each fold."""
    return float(cross(problem, scheme.draw(problem.study), every_count=False).estimate(measure).score)


def _side_by_side(
    problem: Problem, scheme: Scheme, measure: Measure, pooling: Pooling, shuffles: list[np.ndarray]
) -> np.ndarray:
    """The folds of several permutations, as one set."""
    if problem.study.labels is None:
        drawn = [scheme.draw(problem.study)] * len(shuffles)
    else:  # the folds are stratified by the shuffled classes
        drawn = [scheme.draw(problem.study.with_responses_of(donors)) for donors in shuffles]
    folds = []
    for own, donors in zip(drawn, shuffles, strict=True):
        folds += [Fold(fold.test, fold.repeat, donors=donors) for fold in own]
    held = FoldLoop(problem, folds, pooling).map_batches(hold_out, None)
    count = 1 if problem.method.mode.symmetric else None
    tallies = np.concatenate([measure.tally(each.at(count), each.truth) for each in held])
    return measure.estimate([tallies.reshape(len(shuffles), -1, *tallies.shape[1:])], drawn[0]).score


def null_scores(problem: AnyProblem, scheme: Scheme, measure: Measure, shuffler: Shuffler, n: int) -> np.ndarray:
    """For permutations 0 to n − 1."""
    if isinstance(problem, Problem) and problem.search is None and scheme.is_drawn:
        folds = len(scheme.draw(problem.study))
        pooling = Pooling.of(problem, n * folds, n * scheme.repeats)
        if pooling is not None:
            size = max(1, pooling.size // folds)

            def several(run: slice) -> np.ndarray:
                return _side_by_side(problem, scheme, measure, pooling, [shuffler.donors(k) for k in range(n)[run]])

            return np.concatenate(map_tasks(several, spans(n, size), problem.threads, LABEL))

    def one(k: int) -> float:
        return score_of(problem.with_study(problem.study.with_responses_of(shuffler.donors(k))), scheme, measure)

    return np.array(map_tasks(one, range(n), problem.threads, LABEL))
