"""The cross-validated scores of permuted responses, with their R2Y and cumulative Q²."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.study import Fold
from ..responses.base import Measure
from ..responses.intervals import ratio
from ..runtime.parallel import serial_blas
from .batches import Batch
from .crossing import cross
from .explained import Q2, R2Y, CumulativeQ2, has_one_fit
from .foldloop import Draws, Run
from .folds import Scheme
from .problem import AnyProblem
from .search import as_tuned
from .shuffling import Shuffler

LABEL = "Permutations"
SCORE = "score"


def permuted_fits(shuffler: Shuffler, n: int, label: str) -> Draws:
    """Each to all the rows."""
    return Draws(n, lambda ks: [Fold.refit(permutation_indices=shuffler.permutation_indices(k)) for k in ks], label)


def _r2y(batch: Batch) -> np.ndarray:
    """Of each model, on its own training rows."""
    if not batch.method.nested:
        return np.array([solution.explained(solution.y).sum() for solution in batch.solutions()])
    predictor = batch.method.solver(batch.products, batch.settings).run().predictor()
    norms = np.atleast_2d(batch.products.y.scaling.norms)
    return np.nan_to_num(ratio((predictor.head * predictor.products).sum(axis=(1, 2)), np.vecdot(norms, norms)))


def _fitted_r2y(run: Run) -> np.ndarray:
    return np.concatenate([_r2y(batch) for batch in run.batches(as_tuned)])


@dataclass(frozen=True, eq=False)
class Scoring:
    """How each arrangement of one problem's responses is judged: by its score, and by Q² and R2Y where they apply."""

    problem: AnyProblem
    scheme: Scheme
    measure: Measure
    q2: CumulativeQ2 | None

    def _held_out(self, run: Run) -> np.ndarray:
        """For each draw, the score and then any Q². Tuning is done inside each fold."""
        folds, tallies, of_q2 = run.folds[: len(run.folds) // run.draws], [], []
        for held in cross(run.problem, run.folds, False, pooling=run.pooling).held:
            outputs = held.at()
            tallies.append(self.measure.tally(outputs, held.truth))
            if self.q2 is not None:
                of_q2.append(self.q2.tally(outputs.values, held.means, held.truth))

        def by_draw(parts: list[np.ndarray]) -> np.ndarray:
            return np.concatenate(parts).reshape(run.draws, len(folds), *parts[0].shape[1:])

        columns = [self.measure.estimate([by_draw(tallies)], folds).score]
        if self.q2 is not None:
            each, repeats = by_draw(of_q2), np.array([fold.repeat for fold in folds])
            columns.append(np.mean([self.q2.of_repeat(each[:, repeats == r]) for r in np.unique(repeats)], axis=0))
        return np.column_stack(columns)

    def _table(self, held_out: np.ndarray, r2y: Callable[[], np.ndarray]) -> pd.DataFrame:
        table = pd.DataFrame(held_out, columns=[SCORE] if self.q2 is None else [SCORE, Q2])
        return table.assign(**{R2Y: r2y()}) if has_one_fit(self.problem) else table

    def observed(self) -> pd.Series:
        problem = self.problem
        held_out = self._held_out(Run(problem, self.scheme.draw(problem.study), 1, None))
        with serial_blas:
            return self._table(held_out, lambda: _fitted_r2y(Run(problem, [Fold.refit()], 1, None))).iloc[0]

    def null(self, shuffler: Shuffler, n: int) -> pd.DataFrame:
        """For permutations 0 to n − 1."""
        problem, scheme = self.problem, self.scheme

        def folds(ks: range) -> list[Fold]:
            shuffles = [shuffler.permutation_indices(k) for k in ks]
            drawn = zip(scheme.draw_permuted(problem.study, shuffles), shuffles, strict=True)
            return [
                Fold(fold.test, fold.repeat, fold.given_train, permutation_indices)
                for own, permutation_indices in drawn
                for fold in own
            ]

        real = scheme.draw(problem.study)
        held_out = Draws(n, folds, LABEL, len(real), real[-1].repeat + 1).results(problem, self._held_out)
        return self._table(held_out, lambda: permuted_fits(shuffler, n, "Permuted fits").results(problem, _fitted_r2y))
