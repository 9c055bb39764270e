"""The cross-validated scores of permuted responses, with their R2Y and cumulative Q²."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..data.block import spans
from ..runtime.parallel import map_tasks
from .batches import Batch
from .crossing import cross
from .explained import Q2, R2Y, CumulativeQ2, has_one_fit
from .foldloop import FoldLoop, Pooling
from .folds import Fold, Scheme
from .heldout import HeldOut, Nested, hold_out
from .measures import Measure
from .metrics import ratio
from .problem import AnyProblem, Kind, Problem
from .search import as_tuned
from .shuffling import Shuffler

LABEL = "Permutations"
SCORE = "score"

Scores = dict[str, np.ndarray]  # the score, and R2Y and Q² where they apply, each with an entry per arrangement


class _Tallies(NamedTuple):
    """With an entry for each fold."""

    of_measure: np.ndarray
    of_q2: np.ndarray  # empty for a symmetric method


def _joined(parts: list[Scores]) -> Scores:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _fitted_r2y(problem: Problem) -> float:
    """Of the fit to all the rows, after any tuning."""
    problem = as_tuned(problem)
    solution = (problem.fold_task if problem.front is None else problem.task).solve()
    return float(solution.explained(solution.y).sum())


def _training_r2y(batch: Batch, held: Nested) -> np.ndarray:
    """Of each fold's model, on its own training rows."""
    norms = np.atleast_2d(batch.products.y.scaling.norms)
    return np.nan_to_num(
        ratio((held.predictor.head * held.predictor.products).sum(axis=(1, 2)), np.vecdot(norms, norms))
    )


@dataclass(frozen=True, eq=False)
class Scoring:
    """How each arrangement of one problem's responses is judged."""

    problem: AnyProblem
    scheme: Scheme
    measure: Measure
    q2: CumulativeQ2 | None

    def _tally(self, held: HeldOut) -> _Tallies:
        outputs = held.at(1 if self.problem.kind is Kind.SCORES else None)
        of_q2 = np.zeros(0) if self.q2 is None else self.q2.tally(outputs.values, held.means, held.truth)
        return _Tallies(self.measure.tally(outputs, held.truth), of_q2)

    def _scores(self, tallies: list[_Tallies], folds: list[Fold], arrangements: int) -> Scores:
        """The tallies begin with those of `folds`, for one arrangement after another."""

        def by_arrangement(parts: list[np.ndarray]) -> np.ndarray:
            joined = np.concatenate(parts)[: arrangements * len(folds)]
            return joined.reshape(arrangements, len(folds), *joined.shape[1:])

        found = {SCORE: self.measure.estimate([by_arrangement([each.of_measure for each in tallies])], folds).score}
        if self.q2 is not None:
            of_q2, repeats = by_arrangement([each.of_q2 for each in tallies]), np.array([f.repeat for f in folds])
            found[Q2] = np.mean([self.q2.of_repeat(of_q2[:, repeats == r]) for r in np.unique(repeats)], axis=0)
        return found

    def _alone(self, problem: AnyProblem) -> Scores:
        """With any tuning done inside each fold."""
        folds = self.scheme.draw(problem.study)
        found = self._scores([self._tally(held) for held in cross(problem, folds, every_count=False).held], folds, 1)
        if isinstance(problem, Problem) and has_one_fit(problem):
            found[R2Y] = np.array([_fitted_r2y(problem)])
        return found

    def _side_by_side(self, problem: Problem, pooling: Pooling, shuffles: list[np.ndarray]) -> Scores:
        """The folds of several permutations as one set, and after them each one's fit to all the rows."""
        drawn, rows = self.scheme.draw_permuted(problem.study, shuffles), np.arange(len(problem.study))
        folds = []
        for own, donors in zip(drawn, shuffles, strict=True):
            folds += [Fold(fold.test, fold.repeat, donors=donors) for fold in own]
        if has_one_fit(problem):
            folds += [Fold(rows[:1], given_train=rows, donors=donors) for donors in shuffles]

        def work(batch: Batch) -> tuple[_Tallies, np.ndarray]:
            held = hold_out(batch)
            return self._tally(held), _training_r2y(batch, held) if isinstance(held, Nested) else np.zeros(0)

        tallies, r2y = zip(*FoldLoop(problem, folds, pooling).map_batches(work, None), strict=True)
        found = self._scores(list(tallies), drawn[0], len(shuffles))
        if has_one_fit(problem):
            found[R2Y] = np.concatenate(r2y)[-len(shuffles) :]
        return found

    def observed(self) -> Scores:
        return self._alone(self.problem)

    def null(self, shuffler: Shuffler, n: int) -> Scores:
        """For permutations 0 to n − 1."""
        problem, scheme = self.problem, self.scheme
        if isinstance(problem, Problem) and problem.search is None and scheme.is_drawn:
            fits = len(scheme.draw(problem.study)) + has_one_fit(problem)
            pooling = Pooling.of(problem, n * fits, n * (scheme.repeats + has_one_fit(problem)))
            if pooling is not None:

                def several(run: slice) -> Scores:
                    return self._side_by_side(problem, pooling, [shuffler.donors(k) for k in range(n)[run]])

                return _joined(map_tasks(several, spans(n, max(1, pooling.size // fits)), problem.threads, LABEL))

        def one(k: int) -> Scores:
            return self._alone(problem.with_study(problem.study.with_responses_of(shuffler.donors(k))))

        return _joined(map_tasks(one, range(n), problem.threads, LABEL))
