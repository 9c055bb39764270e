"""`bootstrap`: how far the weights and coefficients vary over resamples."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..errors import PLSError, check_choice, check_count, check_number, counted, listing, warn
from ..model.inspection import component_index
from ..model.summary import MOST_ROWS, card
from ..model.task import Task
from ..responses.intervals import ratio
from ..runtime.parallel import generator
from ..solver.modes import BLOCKS, SVD
from ..solver.settings import Settings
from ..solver.shrinkage import Shrinkage
from ..solver.solution import Solution
from .percentiles import (
    Percentiles,
    Spread,
    chance_in_words,
    clear_by_chance,
    doubtful_components,
    miss_rate,
    warning_about_coefficients,
    warning_about_correlations,
    warning_about_weights,
)
from .problem import AnyProblem
from .refitting import Refitter, Side, as_one, notes_of_links, side_of_y, sides_of_x, with_components
from .search import COUNT
from .splits import MAX_RESAMPLES
from .units import Units, scarcity

BOOTSTRAP = 2  # a random stream
SIGNS, PROCRUSTES = ALIGNMENTS = ("signs", "procrustes")
MIXED = 0.1  # the share of a component's Y weights that resamples give to another, from which the two are close
# What is read from a solution, besides each side's weights.
COEFFICIENTS, CORRELATIONS, OVERLAPS = "coefficients", "correlations", "overlaps"
Estimates = dict[Side | str, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """The result of `bootstrap`.

    Each table has the `estimate`, its standard error `se`, the interval from `lower` to `upper`, and the `ratio`
    estimate / se. The intervals are percentiles; those of unpenalised weights are corrected for the shrinkage that
    noise causes.

    Attributes
    ----------
    x_weights : DataFrame
        A row per feature and component. For several blocks, it and `coefficients` start with `block`.
    y_weights : DataFrame
        A row per response and component. PCA has none.
    coefficients : DataFrame or None
        A row per feature and response, with no intervals where they would not hold. None for a symmetric method.
    n : int
        The number of resamples.
    level : float
        The nominal level of the intervals.
    by_chance : float
        About the most X weights whose intervals would clear zero if X and Y were unrelated. NaN for PCA, linked
        blocks and with Procrustes alignment, where chance gives more than can be stated.
    units : str
        What was resampled, in words.
    notes : list of str
        Which intervals cannot be trusted, and why.
    y_correlations : DataFrame or None
        For PLS-SVD, the correlation of each response with each component's X scores.
    align : str
        How the resamples' components were matched to the full fit's: "signs" or "procrustes".
    doubts : list of str
        Those of the notes that are warnings.
    corrected : bool
        Whether any intervals were corrected for shrinkage.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = pls.bootstrap(pls.PLSR(2), X, y, n=50)
    >>> bool(result.coefficients.loc[("bmi", "target"), "lower"] > 0)
    True
    """

    x_weights: pd.DataFrame
    y_weights: pd.DataFrame
    coefficients: pd.DataFrame | None
    n: int
    level: float
    by_chance: float = 0.0
    units: str = "samples"
    notes: list[str] = field(default_factory=list)
    y_correlations: pd.DataFrame | None = None
    align: str = SIGNS
    _ratios: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    doubts: list[str] = field(default_factory=list)
    corrected: bool = False

    def ratios(self) -> np.ndarray:
        """The bootstrap ratios of the X weights, in the order of X's columns.

        Returns
        -------
        ndarray
            Features × components. NaN for a weight that never varies, such as that of a constant column.

        Examples
        --------
        >>> import pyplsgroup as pls
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> pls.bootstrap(pls.PLSR(2), X, y, n=50).ratios().shape
        (10, 2)
        """
        return self._ratios.copy()

    def _clear(self) -> pd.DataFrame:
        return self.x_weights[(self.x_weights["lower"] > 0) | (self.x_weights["upper"] < 0)].reset_index()

    def headline(self) -> str:
        """How many X weights have an interval clear of zero, and how many chance would give.

        Returns
        -------
        str
            One line.
        """
        chance = f" By chance alone, expect {chance_in_words(self.by_chance)} of the {len(self.x_weights):,}."
        return (
            f"Bootstrap with {counted(self.n, 'resample')} of the {self.units}"
            f"{', Procrustes-aligned' if self.align == PROCRUSTES else ''}: "
            f"{counted(len(self._clear()), 'X weight')} with a {self.level:.0%} interval clear of zero."
            f"{'' if np.isnan(self.by_chance) else chance}"
        )

    def summary(self) -> str:
        """The X weights whose intervals are clear of zero, how many chance would give, and any notes.

        Returns
        -------
        str
            Text to print.
        """
        clear, lines = self._clear(), [self.headline()]
        for keys, rows in clear.groupby(["component", "block"] if "block" in clear else ["component"]):
            clearest = rows.sort_values("ratio", key=abs, ascending=False)["feature"]
            lines.append(f"  {', '.join(map(str, keys))}: {listing(clearest, 6)}")
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary

    def _repr_html_(self) -> str:
        clearest = self._clear().sort_values("ratio", key=abs, ascending=False).head(MOST_ROWS)
        return card(self.headline(), (), {"The clearest X weights": clearest}, self.doubts, self.notes)


class Resampler:
    """Draws units with replacement, within each class."""

    def __init__(self, units: Units, seed: int) -> None:
        self.seed = seed
        self.members = np.argsort(units.strata, kind="stable")
        strata = units.strata[self.members]
        self.sizes, self.starts = np.bincount(strata)[strata], np.searchsorted(strata, strata)

    def counts(self, k: int) -> np.ndarray:
        """How often each unit is in resample k."""
        drawn = self.members[self.starts + generator(self.seed, BOOTSTRAP, k).integers(self.sizes)]
        return np.bincount(drawn, minlength=len(self.members))


def _table(spread: Spread, rows: pd.Index, columns: pd.Index) -> pd.DataFrame:
    figures = {"estimate": spread.estimate, "se": spread.error, "lower": spread.lower, "upper": spread.upper}
    figures["ratio"] = ratio(spread.estimate, spread.error)
    index = pd.MultiIndex.from_product([rows, columns])
    return pd.DataFrame({name: values.ravel() for name, values in figures.items()}, index)


def _is_correctable(settings: Settings, side: Shrinkage) -> bool:
    """Whether the weights are a direction of M, or of its like for linked blocks, scaled to length 1."""
    mode = settings.mode
    return side.penalty is None and (mode is BLOCKS or (mode.deflation is not None and not mode.whitens))


def _coefficient_table(task: Task, spread: Spread) -> pd.DataFrame:
    layout, tables = task.layout, {}
    for side in sides_of_x(task):
        own = spread.rows(layout.blocks[side.name].columns)
        tables[side] = _table(own, side.columns.names.rename("feature"), layout.y.names.rename("response"))
    return as_one(task, tables)


def _ratios(task: Task, spreads: dict[Side | str, Spread], components: int) -> np.ndarray:
    ratios = np.empty((task.layout.x.width, components))
    for side in spreads:
        if isinstance(side, Side) and side.columns.side == "X":
            ratios[task.layout.blocks[side.name].columns] = ratio(spreads[side].estimate, spreads[side].error)
    return ratios


@dataclass(frozen=True, eq=False)
class Aligner:
    reference: Solution
    sides: list[Side]  # Y's is the last
    align: str
    shown: int  # the first so many of the reference's components are reported
    has_coefficients: bool  # an outcome's rest on its final model, which is not fitted again

    def _weights(self, side: Side, solution: Solution) -> np.ndarray:
        return with_components(side.part(solution).weights, self.reference.components)

    def _signs(self, solution: Solution, sides: list[Side]) -> np.ndarray:
        own = [np.vecdot(self._weights(side, solution).T, side.part(self.reference).weights.T) for side in sides]
        return np.where(sum(own) < 0, -1.0, 1.0)

    def _rotation(self, solution: Solution, overlaps: np.ndarray) -> np.ndarray:
        """For X's weights: times their singular values, turned as best fits Y's weights, over the full fit's."""
        left, _, right = np.linalg.svd(overlaps)
        strengths = with_components(solution.strengths[None], self.reference.components).T
        return strengths * (left @ right) / self.reference.strengths

    def __call__(self, solution: Solution) -> Estimates:
        """The Y weights are never rotated: the rotation is fitted to them, and would hide how much they vary."""
        *of_x, of_y = self.sides
        y_weights = self._weights(of_y, solution)
        overlaps = y_weights.T @ of_y.part(self.reference).weights
        found: Estimates
        if self.align == PROCRUSTES:
            signs, turn = self._signs(solution, [of_y]), self._rotation(solution, overlaps)
            found = {side: self._weights(side, solution) @ turn for side in of_x}
        else:
            signs = self._signs(solution, self.sides)
            found, turn = {side: self._weights(side, solution) * signs for side in of_x}, np.diag(signs)
        found[of_y] = y_weights * signs
        if solution.mode is SVD:
            found[CORRELATIONS], found[OVERLAPS] = _correlations(solution, turn), np.square(overlaps[: self.shown])
        found = {what: values[:, : self.shown] for what, values in found.items()}
        if self.has_coefficients:
            found[COEFFICIENTS] = solution.coefficients()
        return found


def _result(refitter: Refitter, aligner: Aligner, spreads: dict[Side | str, Spread], n: int, level: float) -> Bootstrap:
    """Doubt about a first component's X weights is a warning as well as a note."""
    reference, coefficients, correlations = aligner.reference, spreads.get(COEFFICIENTS), None
    settings, units, components = refitter.task.settings, refitter.units, component_index(aligner.shown)
    *of_x, of_y = aligner.sides
    notes, tables, doubtful = scarcity(refitter.problem.study, "The bootstrap"), {}, {}
    for side in aligner.sides:
        spread = shown = spreads[side]
        if corrected := _is_correctable(settings, side.shrinkage):
            shown = spread.unshrunk_once() if aligner.align == PROCRUSTES and side is not of_y else spread.unshrunk()
        names = side.columns.names.rename("response" if side is of_y else "feature")
        tables[side] = _table(shown, names, components)
        doubtful[side] = doubtful_components(spread, corrected)
    doubts = list(notes)
    for side in of_x:
        notes += warning_about_weights(side.name, doubtful[side])
        if doubtful[side][:1].any():
            doubts.append(notes[-1])
    for warning in doubts:
        warn(warning)
    about_x = np.any([doubtful[side] for side in of_x], axis=0)
    if of_y.columns.width > 1:
        notes += warning_about_weights("Y", about_x | doubtful[of_y])
    if coefficients is not None and (bias := warning_about_coefficients(reference, units, about_x)):
        empty = np.full(coefficients.estimate.shape, np.nan)
        notes, coefficients = notes + bias, replace(coefficients, lower=empty, upper=empty)
    if CORRELATIONS in spreads:
        correlations = _table(spreads[CORRELATIONS], of_y.columns.names.rename("response"), components)
        notes += warning_about_correlations(doubtful_components(spreads[of_x[0]], corrected=False))
    if aligner.align == SIGNS and can_rotate(settings):
        notes += advice_on_close_components(spreads[OVERLAPS].mean)
    rate, links = miss_rate(level, n, len(units), len(np.unique(units.strata))), notes_of_links(refitter.task)
    return Bootstrap(
        as_one(refitter.task, {side: tables[side] for side in of_x}),
        tables[of_y][: len(tables[of_y]) * ("Y" in refitter.task.method.sides)],
        None if coefficients is None else _coefficient_table(refitter.task, coefficients),
        n,
        level,
        np.nan
        if links or aligner.align == PROCRUSTES or refitter.task.method.response.is_absent
        else sum(clear_by_chance(spreads[side].estimate, rate) for side in of_x),
        units.counted(),
        [*notes, *links, *refitter.problem.study.subject_notes],
        correlations,
        aligner.align,
        _ratios(refitter.task, spreads, aligner.shown),
        doubts,
        any(_is_correctable(settings, side.shrinkage) for side in aligner.sides),
    )


def bootstrap(problem: AnyProblem, n: int = 200, level: float = 0.95, seed: int = 0, align: str = SIGNS) -> Bootstrap:
    check_count("n", n, 2, MAX_RESAMPLES)
    check_number("level", level, 0.5, 1)
    refitter = Refitter(problem, "The bootstrap")
    task = refitter.task
    check_alignment(align, task.settings)
    reference = task.solve()
    shown = reference.components
    if align == PROCRUSTES:  # a resample may mix a component with one that is not shown
        every = min(task.layout.x.width, task.layout.y.width, len(task.study) - 1)
        refitter = Refitter(refitter.problem.with_params({COUNT: max(every, shown)}), "The bootstrap")
        reference = refitter.task.solve()
    aligner = Aligner(
        reference,
        [*sides_of_x(task), side_of_y(task)],
        align,
        shown,
        task.method.response.predicts and not task.method.response.is_outcome,
    )
    own = replace(aligner, align=SIGNS)(aligner.reference)
    draws = {what: Percentiles(estimate, n, level) for what, estimate in own.items()}

    def take(estimates: Estimates) -> None:
        for what, values in estimates.items():
            draws[what].add(values)

    refitter.in_turn(n, Resampler(refitter.units, seed).counts, aligner, take)
    return _result(refitter, aligner, {what: each.spread() for what, each in draws.items()}, n, level)


def can_rotate(settings: Settings) -> bool:
    return settings.mode is SVD and not settings.is_penalised


def check_alignment(align: str, settings: Settings) -> None:
    check_choice("align", align, ALIGNMENTS)
    if align == PROCRUSTES and not can_rotate(settings):
        raise PLSError(
            "align=procrustes is for PLS-SVD with no penalty. Other components depend on their order, "
            "and a rotation would undo their selection."
        )


def _correlations(solution: Solution, turn: np.ndarray) -> np.ndarray:
    """Responses × components: of Y with the X scores times `turn`."""
    assert solution.y.products is not None
    turn = turn[: solution.components]
    lengths = np.sqrt(np.maximum(np.vecdot(turn.T, turn.T @ solution.score_gram()), 0))
    return np.nan_to_num(ratio(solution.y.products @ turn, np.outer(solution.y.norms, lengths))).clip(-1, 1)


def advice_on_close_components(overlaps: np.ndarray) -> list[str]:
    """From the mean squared products of the resamples' Y weights with those of the full fit."""
    mixed = np.argwhere(np.triu(overlaps + overlaps.T, 1) / 2 > MIXED) + 1
    if not len(mixed):
        return []
    return [
        f"Components {mixed[0, 0]} and {mixed[0, 1]} are so close that resamples mix them, which lowers their ratios. "
        'align="procrustes" (`align: procrustes` in a spec) takes that mixing out.'
    ]
