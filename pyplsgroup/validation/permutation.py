"""`permutation_test`: how often unrelated responses would score as well."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.study import Study
from ..engine.selection import component_index
from ..errors import PLSError, check_count, counted
from ..runtime.parallel import map_tasks
from ..solver.modes import SVD
from .crossing import cross
from .folds import MAX_RESAMPLES, Scheme, check_classes, generator, units_of
from .grid import ready
from .measures import WORDS, measure_for
from .problem import AnyProblem, Problem
from .search import choose_within

PERMUTATION = 3  # a random stream


@dataclass(frozen=True, eq=False, repr=False)
class Permutation:
    """The result of `permutation_test`.

    Attributes
    ----------
    measure : str
        The figure that models are judged by, such as "rmse".
    score : float
        Its cross-validated value for the real responses.
    p_value : float
        (1 + permutations that score as well) / (1 + permutations).
    null : ndarray
        The score of each permutation.
    components : DataFrame or None
        For PLS-SVD, each `singular_value` and its `p_value` against the permutations' values of the same rank.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = pls.permutation_test(pls.PLSR(2), X, y, n=9)
    >>> result.measure, bool(result.score < result.null.min())
    ('rmse', True)
    """

    measure: str
    score: float
    p_value: float
    null: np.ndarray
    components: pd.DataFrame | None

    def summary(self) -> str:
        """The p-value in a sentence, and the table of components if there is one.

        Returns
        -------
        str
            Text to print.
        """
        text = (
            f"Permutation test ({counted(len(self.null), 'permutation')}): cross-validated {WORDS[self.measure]} "
            f"{self.score:.4g}, p = {self.p_value:.3g}."
        )
        if self.components is not None:
            text += "\n\n" + self.components.reset_index().to_string(index=False, float_format="{:.4g}".format)
        return text

    __repr__ = summary


class Shuffler:
    """Responses are shuffled between subjects if each has just one, and otherwise within subjects."""

    def __init__(self, study: Study, seed: int) -> None:
        self.units, self.seed = units_of(study), seed
        if len(self.units) < 2:
            raise PLSError("A permutation test needs at least two subjects.")
        self.first_rows = np.unique(self.units.of_row, return_index=True)[1]  # of each unit
        self.between = study.subjects is None or self._is_per_subject(study)

    def _is_per_subject(self, study: Study) -> bool:
        """Whether each subject has one response throughout."""
        firsts = self.first_rows[self.units.of_row]
        return all(np.array_equal(study.y[span], study.y[firsts[span]], equal_nan=True) for span in study.y.spans())

    def _by_unit(self, rows: np.ndarray) -> np.ndarray:
        return rows[np.argsort(self.units.of_row[rows], kind="stable")]

    def donors(self, k: int) -> np.ndarray:
        """For each row, the row whose response it has in permutation k."""
        units, rng = self.units, generator(self.seed, PERMUTATION, k)
        if self.between:
            return self.first_rows[rng.permutation(len(units))][units.of_row]
        donors = np.empty(len(units.of_row), int)
        donors[self._by_unit(units.order)] = self._by_unit(rng.permutation(units.order))
        return donors


def _p_values(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Larger is better. The observed arrangement counts as one of the permutations."""
    return (1 + np.sum(null >= observed - 1e-9 * np.abs(observed), axis=0)) / (1 + len(null))


def _singular_values(problem: Problem) -> np.ndarray:
    """One for each component asked for, with zeros for those that the data do not hold."""
    tuned = problem if problem.search is None else problem.with_params(choose_within(problem).params)
    strengths = tuned.task.solve().strengths
    return np.pad(strengths, (0, problem.method.options.n_components - len(strengths)))


def permutation_test(problem: AnyProblem, scheme: Scheme, n: int = 199, measure: str | None = None) -> Permutation:
    check_count("n", n, most=MAX_RESAMPLES)
    check_classes(problem.study)
    if isinstance(problem, Problem):
        problem = ready(problem)
    judge, shuffler = measure_for(problem, measure, scheme.draw(problem.study)), Shuffler(problem.study, scheme.seed)

    def statistics(trial: AnyProblem) -> np.ndarray:
        """The score, signed so that larger is better, and then any singular values."""
        score = cross(trial, scheme.draw(trial.study), every_count=False).estimate(judge).score
        if isinstance(trial, Problem) and trial.method.mode is SVD:
            return np.append(-judge.sign * score, _singular_values(trial))
        return np.array([-judge.sign * score])

    def permuted(k: int) -> np.ndarray:
        return statistics(problem.with_study(problem.study.with_responses_of(shuffler.donors(k))))

    observed = statistics(problem)
    null = np.array(map_tasks(permuted, range(n), problem.threads, "Permutations"))
    p_values, components = _p_values(observed, null), None
    if len(observed) > 1:
        table = pd.DataFrame({"singular_value": observed[1:], "p_value": p_values[1:]})
        components = table.set_index(component_index(len(table)))[observed[1:] > 0]
    score = float(-judge.sign * observed[0])
    return Permutation(judge.name, score, float(p_values[0]), -judge.sign * null[:, 0], components)
