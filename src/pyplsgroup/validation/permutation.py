"""`permutation_test`: how often unrelated responses would score as well."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..engine.notebook import card, flat
from ..engine.selection import component_index
from ..errors import PLSError, check_count, counted, warn
from ..responses.base import SINGULAR_VALUE, in_words
from ..solver.modes import SVD
from .explained import HEADINGS, Q2, R2Y, CumulativeQ2
from .folds import MAX_RESAMPLES, Scheme
from .grid import ready
from .measures import measure_for
from .nullscores import SCORE, Scoring
from .problem import AnyProblem, Problem
from .shuffling import Shuffler
from .singular import SingularValues

NEEDED_ARRANGEMENTS = 20  # with fewer, p cannot reach 0.05
FEWEST_ARRANGEMENTS = 40  # two classes score alike when swapped, so with fewer p cannot be held to reach 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Permutation:
    """The result of `permutation_test`.

    Attributes
    ----------
    measure : str
        The figure that models are judged by, such as "rmse". With `folds="none"` it is "singular_value".
    score : float
        Its cross-validated value for the real responses, or else the first singular value.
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
    doubts : list of str
        Those of the notes that are warnings.
    figures : DataFrame or None
        For a model that predicts, the `observed` R2Y and Q2_cumulative, each with its `null_mean` and `p_value`.
    null_figures : DataFrame or None
        Those figures for each permutation.
    scheme : str
        The folds, in words.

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
    figures: pd.DataFrame | None = None
    null_figures: pd.DataFrame | None = None
    scheme: str = "no folds"

    @property
    def doubts(self) -> list[str]:
        """Each of its notes is a warning."""
        return self.notes

    def summary(self) -> str:
        """The p-value in a sentence, and those of R2Y and Q² or of the components.

        Returns
        -------
        str
            Text to print.
        """
        what = in_words(self.measure) if self.measure == SINGULAR_VALUE else f"cross-validated {in_words(self.measure)}"
        text = (
            f"Permutation test ({counted(len(self.null), 'permutation')}): {what} "
            f"{self.score:.4g}, p = {self.p_value:.3g}. Responses were shuffled {self.shuffled}."
        )
        if self.figures is not None:
            for name, row in self.figures.iterrows():
                text += (
                    f"\n  {HEADINGS[str(name)]} {row['observed']:.3f}, against a mean of {row['null_mean']:.3f} "
                    f"when shuffled: p = {row['p_value']:.3g}"
                )
        if self.components is not None:
            text += "\n\n" + self.components.reset_index().to_string(index=False, float_format="{:.4g}".format)
        return "\n".join([text, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary

    def _repr_html_(self) -> str:
        figures = None if self.figures is None else flat(self.figures.rename(HEADINGS))
        tables = {"R2Y and Q²": figures, "Components": None if self.components is None else flat(self.components)}
        return card(self.summary().partition("\n")[0], (), tables, self.doubts)


def _p_values(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Larger is better. The observed arrangement counts as one of the permutations."""
    return (1 + np.sum(null >= observed - 1e-9 * np.abs(observed), axis=0)) / (1 + len(null))


def _figures(observed: pd.Series, null: pd.DataFrame) -> pd.DataFrame:
    p_values = np.where(observed.isna(), np.nan, _p_values(observed.to_numpy(), null.to_numpy()))
    return pd.DataFrame({"observed": observed, "null_mean": null.mean(), "p_value": p_values}).rename_axis("figure")


def _scarcity(shuffler: Shuffler) -> list[str]:
    count = shuffler.arrangements()
    if count >= FEWEST_ARRANGEMENTS:
        return []
    few = (
        f"Responses shuffled {shuffler.describe()} have only {counted(int(count), 'arrangement')}, which is too few "
        "for a permutation test"
    )
    if count >= NEEDED_ARRANGEMENTS or shuffler.sizes.max() == 1:
        return [f"{few}: even a strong effect may not give a small p-value."]
    if shuffler.heeds_size:
        raise PLSError(f"{few} to reach 5%. Average the rows of each {shuffler.units.name}, and test those averages.")
    raise PLSError(f"{few} to reach 5%. Leave the test out.")


def _check_scheme(problem: AnyProblem, scheme: Scheme, measure: str | None) -> None:
    if not scheme.is_none:
        scheme.check(problem.study)
    elif not isinstance(problem, Problem) or problem.method.mode is not SVD:
        raise PLSError("folds=none tests singular values, which only PLS-SVD has. Give a number of folds, or loo.")
    elif measure is not None or scheme.repeats != 1:
        raise PLSError("With folds=none nothing is held out, so `measure` and `repeats` do not apply.")


def permutation_test(problem: AnyProblem, scheme: Scheme, n: int = 199, measure: str | None = None) -> Permutation:
    check_count("n", n, most=MAX_RESAMPLES)
    _check_scheme(problem, scheme, measure)
    if isinstance(problem, Problem):
        problem = ready(problem)
    judge = None if scheme.is_none else measure_for(problem, measure, scheme.draw(problem.study))
    shuffler = Shuffler(problem.study, scheme.seed, problem.design)
    notes, shuffled, components = _scarcity(shuffler), shuffler.describe(), None
    for note in notes:
        warn(note)
    if isinstance(problem, Problem) and problem.method.mode is SVD:
        values = SingularValues(problem)
        if not len(values.observed):
            raise PLSError("X and Y do not vary together, so there is no singular value to test.")
        null = values.null(shuffler, n)
        p_values = np.maximum.accumulate(_p_values(values.observed, null))  # each counts only if those before it do
        columns = {"singular_value": values.observed, "p_value": p_values}
        components = pd.DataFrame(columns, component_index(len(p_values)))
        if judge is None:
            first = float(values.observed[0])
            return Permutation(SINGULAR_VALUE, first, float(p_values[0]), null[:, 0], components, shuffled, notes)
    assert judge is not None
    scoring = Scoring(problem, scheme, judge, CumulativeQ2.of(problem, scheme.draw(problem.study)))
    real, permuted = scoring.observed(), scoring.null(shuffler, n)
    score, null = float(real[SCORE]), permuted[SCORE].to_numpy(copy=True)
    p_value = float(_p_values(np.array(-judge.sign * score), -judge.sign * null))
    result = Permutation(
        judge.name, score, p_value, null, components, shuffled, notes, scheme=scheme.describe(problem.study)
    )
    if names := [name for name in (R2Y, Q2) if name in real]:
        return replace(result, figures=_figures(real[names], permuted[names]), null_figures=permuted[names])
    return result
