"""`permutation_test`: how often unrelated responses would score as well."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..engine.selection import component_index
from ..errors import check_count, counted, warn
from ..runtime.parallel import map_tasks
from ..solver.components import Solver
from ..solver.modes import SVD
from .crossing import cross
from .folds import MAX_RESAMPLES, Scheme
from .grid import ready
from .measures import WORDS, measure_for
from .problem import AnyProblem, Problem
from .search import choose_within
from .shuffling import Shuffler

FEWEST_ARRANGEMENTS = 40  # two classes score alike when swapped, so with fewer p cannot be held to reach 0.05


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
        For PLS-SVD, each `singular_value` and its `p_value`, given the components before it.
    shuffled : str
        How the responses were shuffled, in words.
    notes : list of str
        Any warning that there are too few samples or subjects to shuffle.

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
    shuffled: str = "between the samples"
    notes: list[str] = field(default_factory=list)

    def summary(self) -> str:
        """The p-value in a sentence, and the table of components if there is one.

        Returns
        -------
        str
            Text to print.
        """
        text = (
            f"Permutation test ({counted(len(self.null), 'permutation')}): cross-validated {WORDS[self.measure]} "
            f"{self.score:.4g}, p = {self.p_value:.3g}. Responses were shuffled {self.shuffled}."
        )
        if self.components is not None:
            text += "\n\n" + self.components.reset_index().to_string(index=False, float_format="{:.4g}".format)
        return "\n".join([text, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary


def _p_values(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Larger is better. The observed arrangement counts as one of the permutations."""
    return (1 + np.sum(null >= observed - 1e-9 * np.abs(observed), axis=0)) / (1 + len(null))


def _solver(problem: Problem) -> Solver:
    """For all the rows, after any tuning."""
    task = (problem if problem.search is None else problem.with_params(choose_within(problem).params)).task
    return Solver(task.products(), task.prepared_settings)


def _rival_values(shuffled: Solver, real: Solver) -> np.ndarray:
    """For each real component, the largest singular value of the shuffled M without the real components before it.

    The shuffled value of the same rank would be too small: a real component takes the first rank from the noise.
    """
    settings, cross, values = shuffled.settings, shuffled.cross, np.zeros(real.counts[0])
    same_columns = shuffled.x.weights.shape[-1] == real.x.weights.shape[-1]  # a pipeline may choose its own
    for h in range(len(values)):
        found = shuffled.propose(settings.x.sparsity[h : h + 1], settings.y.sparsity[h : h + 1])
        values[h] = np.vdot(cross.transposed_times(found.u), found.v) / shuffled.products.sizes[0].freedom
        u, v = real.x.weights[:, h : h + 1], real.y.weights[:, h : h + 1]
        if same_columns:
            cross.deflate_x(u, u)
        cross.deflate_y(v, v)
    return values


def _scarcity(shuffler: Shuffler) -> list[str]:
    count = shuffler.arrangements()
    if count >= FEWEST_ARRANGEMENTS:
        return []
    return [
        f"Responses shuffled {shuffler.describe()} have only {counted(int(count), 'arrangement')}, which is too few "
        "for a permutation test: even a strong effect may not give a small p-value."
    ]


def permutation_test(problem: AnyProblem, scheme: Scheme, n: int = 199, measure: str | None = None) -> Permutation:
    check_count("n", n, most=MAX_RESAMPLES)
    scheme.check(problem.study)
    if isinstance(problem, Problem):
        problem = ready(problem)
    judge = measure_for(problem, measure, scheme.draw(problem.study))
    shuffler = Shuffler(problem.study, scheme.seed, problem.roles)
    real = _solver(problem).run() if isinstance(problem, Problem) and problem.method.mode is SVD else None

    def merit(trial: AnyProblem) -> float:
        """The score, signed so that larger is better."""
        return float(-judge.sign * cross(trial, scheme.draw(trial.study), every_count=False).estimate(judge).score)

    def permuted(k: int) -> np.ndarray:
        """The merit, and then any singular values."""
        trial = problem.with_study(problem.study.with_responses_of(shuffler.donors(k)))
        if real is not None and isinstance(trial, Problem):
            return np.append(merit(trial), _rival_values(_solver(trial), real))
        return np.array([merit(trial)])

    observed = np.append(merit(problem), [] if real is None else real.strengths[0, : real.counts[0]])
    notes = _scarcity(shuffler)
    for note in notes:
        warn(note)
    null = np.array(map_tasks(permuted, range(n), problem.threads, "Permutations"))
    p_values, components = _p_values(observed, null), None
    if real is not None:  # a component counts only if those before it do
        columns = {"singular_value": observed[1:], "p_value": np.maximum.accumulate(p_values[1:])}
        components = pd.DataFrame(columns, component_index(len(observed) - 1))
    score, null_scores = float(-judge.sign * observed[0]), -judge.sign * null[:, 0]
    return Permutation(judge.name, score, float(p_values[0]), null_scores, components, shuffler.describe(), notes)
