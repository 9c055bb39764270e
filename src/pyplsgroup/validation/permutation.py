"""`permutation_test`: how often unrelated responses would score as well."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..data.matrix import Matrix, spans
from ..data.study import Fold, twin
from ..data.table import Data, Table
from ..errors import PLSError, check_count, counted, warn
from ..model.batches import Batch
from ..model.inspection import component_index
from ..model.pooled import Pool
from ..model.summary import card, flat
from ..products.moments import standardised
from ..responses.base import SINGULAR_VALUE, Measure, in_figures, in_words
from ..responses.intervals import ratio
from ..runtime import memory
from ..runtime.parallel import map_tasks, serial_blas
from ..solver.components import Solver
from ..solver.modes import SVD
from ..solver.shrinkage import Shrinkage
from .driver import Draws, Pooling, Run
from .folds import cross
from .metrics import HEADINGS, Q2, R2Y, CumulativeQ2, has_one_fit, measure_for
from .problem import AnyProblem, Problem
from .search import as_tuned, choose_within, ready
from .shuffling import GivenShuffles, Shuffler
from .splits import MAX_RESAMPLES, Scheme

NEEDED_ARRANGEMENTS = 20  # with fewer, p cannot reach 0.05
FEWEST_ARRANGEMENTS = 40  # two classes score alike when swapped, so with fewer p cannot be held to reach 0.05
PERMUTATIONS = 199
LABEL = "Permutations"
SCORE, BASELINE = "score", "baseline"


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
        Any warning that there are too few samples or subjects to shuffle, and where the subjects came from.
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
    doubts: list[str] = field(default_factory=list)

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
            f"{in_figures(self.score, self.measure)}, p = {self.p_value:.3g}. Responses were shuffled {self.shuffled}."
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
        return card(self.summary().partition("\n")[0], (), tables, self.doubts, self.notes)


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


def permutation_test(
    problem: AnyProblem,
    scheme: Scheme,
    n: int = PERMUTATIONS,
    measure: str | None = None,
    permutations: Data | Table | None = None,
) -> Permutation:
    given = None if permutations is None else GivenShuffles(permutations, len(problem.study))
    if given is not None and n not in (PERMUTATIONS, len(given.indices)):
        raise PLSError(f"n is {n}, but there are {len(given.indices):,} `permutations`. Leave it out.")
    n = n if given is None else len(given.indices)
    check_count("n", n, most=MAX_RESAMPLES)
    _check_scheme(problem, scheme, measure)
    if isinstance(problem, Problem):
        problem = ready(problem)
    judge = None if scheme.is_none else measure_for(problem, measure, scheme.draw(problem.study))
    shuffler = given or Shuffler(problem.study, scheme.seed, problem.design)
    warnings = _scarcity(shuffler) if isinstance(shuffler, Shuffler) else []
    shuffled, components = shuffler.describe(), None
    for warning in warnings:
        warn(warning)
    notes = [*warnings, *problem.study.subject_notes]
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
            return Permutation(
                SINGULAR_VALUE, first, float(p_values[0]), null[:, 0], components, shuffled, notes, doubts=warnings
            )
    assert judge is not None
    scoring = Scoring(problem, scheme, judge, CumulativeQ2.of(problem, scheme.draw(problem.study)))
    real, permuted = scoring.observed(), scoring.null(shuffler, n)
    score, null = float(real[SCORE]), permuted[SCORE].to_numpy(copy=True)
    if judge.is_paired:  # each shuffle's folds give the baseline other luck, so it is their gains that are compared
        null += real[BASELINE] - permuted[BASELINE].to_numpy()
    p_value = float(_p_values(np.array(-judge.sign * score), -judge.sign * null))
    result = Permutation(
        judge.name,
        score,
        p_value,
        null,
        components,
        shuffled,
        notes,
        scheme=scheme.describe(problem.study),
        doubts=warnings,
    )
    if names := [name for name in (R2Y, Q2) if name in real]:
        return replace(result, figures=_figures(real[names], permuted[names]), null_figures=permuted[names])
    return result


def adjusted_for_twins(problem: AnyProblem) -> AnyProblem:
    """Classes are not adjusted, so the error in X's adjustment, which follows the covariates, can predict them by luck.

    Permuted classes get the same luck if X is adjusted for their covariates too, as in Freedman and Lane's test.
    """
    if not (isinstance(problem, Problem) and problem.response.is_labels and problem.design.covariates):
        return problem
    method, blocks, search = problem.method, problem.task.layout.named_blocks, problem.search

    def doubled(block: str | None) -> list[str]:
        covariates = method.for_block(block).design.covariates
        return [*covariates, *map(twin, covariates)]

    adjust = {name: doubled(name) for name in blocks} or doubled(None)
    if search is not None:
        every = (replace(each, method=each.method.with_params({"adjust": adjust})) for each in search.alternatives)
        search = replace(search, alternatives=tuple(every))
    return replace(problem, method=method.with_params({"adjust": adjust}), search=search)


def _r2y(batch: Batch) -> np.ndarray:
    """Of each model, on its own training rows."""
    if not batch.method.nested:
        return np.array([solution.explained(solution.y).sum() for solution in batch.solutions()])
    predictor = batch.method.solver(batch.products, batch.settings).run().predictor()
    norms = np.atleast_2d(batch.products.y.scaling.norms)
    return np.nan_to_num(ratio((predictor.head * predictor.products).sum(axis=(1, 2)), np.vecdot(norms, norms)))


@dataclass(frozen=True, eq=False)
class Scoring:
    """How each arrangement of one problem's responses is judged: by its score, and by Q² and R2Y where they apply."""

    problem: AnyProblem
    scheme: Scheme
    measure: Measure
    q2: CumulativeQ2 | None

    def _figures(self, run: Run) -> np.ndarray:
        """For each draw: the score, its baseline if they are paired, and any Q² and R2Y. Each fold is tuned alone."""
        folds, tallies, baselines, of_q2 = run.folds[: len(run.folds) // run.draws], [], [], []
        for held in cross(run.problem, run.folds, False, pooling=run.pooling).held:
            outputs = held.at()
            tallies.append(self.measure.tally(outputs, held.truth))
            baselines.append(
                self.measure.baseline_tally(held.truth, held.means) if self.measure.is_paired else tallies[-1]
            )
            if self.q2 is not None:
                of_q2.append(self.q2.tally(outputs.values, held.means, held.truth))

        def by_draw(parts: list[np.ndarray]) -> np.ndarray:
            return np.concatenate(parts).reshape(run.draws, len(folds), *parts[0].shape[1:])

        columns = list(self.measure.estimate([np.array([by_draw(tallies), by_draw(baselines)])], folds).score)
        if self.q2 is not None:
            each, repeats = by_draw(of_q2), np.array([fold.repeat for fold in folds])
            columns.append(np.mean([self.q2.of_repeat(each[:, repeats == r]) for r in np.unique(repeats)], axis=0))
        if has_one_fit(run.problem):
            fits = [Fold.refit(None, fold.permutation_indices) for fold in run.folds[:: len(folds)]]
            columns.append(np.concatenate([_r2y(batch) for batch in run._replace(folds=fits).batches(as_tuned)]))
        return np.column_stack(columns)

    def _table(self, figures: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(figures, columns=[SCORE, BASELINE, Q2, R2Y][: figures.shape[1]])

    def observed(self) -> pd.Series:
        with serial_blas:
            return self._table(self._figures(Run(self.problem, self.scheme.draw(self.problem.study), 1, None))).iloc[0]

    def null(self, shuffler: Shuffler | GivenShuffles, n: int) -> pd.DataFrame:
        """For permutations 0 to n − 1."""
        problem, scheme = adjusted_for_twins(self.problem), self.scheme

        def folds(ks: range) -> list[Fold]:
            shuffles = [shuffler.permutation_indices(k) for k in ks]
            drawn = zip(scheme.draw_permuted(problem.study, shuffles), shuffles, strict=True)
            return [
                Fold(fold.test, fold.repeat, fold.given_train, permutation_indices)
                for own, permutation_indices in drawn
                for fold in own
            ]

        real = scheme.draw(problem.study)
        return self._table(Draws(n, folds, LABEL, len(real), real[-1].repeat + 1).results(problem, self._figures))


def _settled(problem: Problem) -> Problem:
    """After any tuning, and with all its components."""
    if problem.search is None:
        return problem
    best = choose_within(problem)
    return best.problem.with_params(best.params)


def _rival_values(shuffled: Solver, real_u: np.ndarray, real_v: np.ndarray) -> np.ndarray:
    """Models × real components: the largest singular value of each M without the real components before that one.

    The shuffled value of the same rank would be too small: a real component takes the first rank from the noise.
    """
    settings, cross, sizes = shuffled.settings, shuffled.cross, shuffled.products.sizes
    values = np.zeros((len(sizes), len(real_u)))
    same_columns = shuffled.x.weights.shape[-1] == real_u.shape[-1]  # a pipeline may choose its own
    for h in range(len(real_u)):
        found = shuffled.propose(settings.x.sparsity[h : h + 1], settings.y.sparsity[h : h + 1])
        values[:, h] = np.vecdot(cross.transposed_times(found.u), found.v)[:, 0]
        u, v = (np.tile(weights[h], (len(sizes), 1, 1)) for weights in (real_u, real_v))
        if same_columns:
            cross.deflate_x(u, u)
        cross.deflate_y(v, v)
    return values / np.array([size.freedom for size in sizes])[:, None]


def _turned(rows: np.ndarray, threads: int | None) -> np.ndarray:
    """Rows with the same products, but no more columns than rows. QR is quicker on slabs that stay in the cache."""

    def narrowed(columns: np.ndarray) -> np.ndarray:
        return np.asarray(np.linalg.qr(columns.T, "r")).T

    slabs = [rows[:, slab] for slab in spans(rows.shape[1], 10 * len(rows))]
    with serial_blas:
        return narrowed(np.hstack(map_tasks(narrowed, slabs, threads)))


@dataclass(frozen=True, eq=False)
class _Pooled:
    """How permutations are solved side by side."""

    pooling: Pooling
    u: np.ndarray  # the real X weights, over the pool's columns


class SingularValues:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._real = real = _settled(problem).task.solver().run()
        count = real.counts[0]
        self.observed = real.strengths[0, :count]
        self._u, self._v = real.x.weights[0, :count], real.y.weights[0, :count]

    def _in_row_space(self, n: int) -> _Pooled | None:
        """With no penalty on X, its columns may be turned freely. A wide X then needs only as many as it has rows."""
        problem, settings = self.problem, self._real.settings
        if problem.search is not None or problem.front is not None:
            return None
        x, task = problem.task.prepared.x, problem.fold_task
        is_free = settings.x.penalty is None and settings.x.members is None and x.weights is None
        if not is_free or x.shape[1] <= 2 * len(x) or not memory.fits(32 * len(x) * x.shape[1], share=0.5):
            return None
        if (pool := Pool.of(replace(task, recipe=replace(task.recipe, x=())))) is None:  # X's steps ignore Y
            return None
        scaling = self._real.products.x.scaling
        turned = _turned(np.vstack([standardised(x, scaling.mean, scaling.divisor), self._u]), problem.threads)
        narrow = Matrix(np.ascontiguousarray(turned[: len(x)]))
        pool = pool.with_x(narrow, replace(settings, x=Shrinkage.none(settings.components)))
        size = pool.batch_size(n, n)
        return None if size is None else _Pooled(Pooling(pool, size), turned[len(x) :])

    def null(self, shuffler: Shuffler | GivenShuffles, n: int) -> np.ndarray:
        """Permutations × components."""
        problem = adjusted_for_twins(self.problem)
        turned = self._in_row_space(n) if problem is self.problem else None

        def of_batch(batch: Batch) -> np.ndarray:
            u = turned.u if turned and batch.settings is turned.pooling.pool.settings else self._u
            return _rival_values(batch.method.solver(batch.products, batch.settings), u, self._v)

        def work(run: Run) -> np.ndarray:
            return np.concatenate([of_batch(batch) for batch in run.batches(_settled)])

        draws = Draws(n, lambda ks: [Fold.refit(None, shuffler.permutation_indices(k)) for k in ks], "Singular values")
        return draws.results(problem, work, turned.pooling if turned else None)
