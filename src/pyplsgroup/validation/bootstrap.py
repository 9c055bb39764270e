"""`bootstrap`: how far the weights and coefficients vary over resamples."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..engine.notebook import MOST_ROWS, card
from ..engine.selection import component_index
from ..engine.task import Task
from ..errors import check_count, check_number, counted, listing, warn
from ..responses.intervals import ratio
from ..solver.modes import BLOCKS
from ..solver.settings import Settings
from ..solver.shrinkage import Shrinkage
from .alignment import (
    COEFFICIENTS,
    CORRELATIONS,
    OVERLAPS,
    PROCRUSTES,
    SIGNS,
    Aligner,
    Estimates,
    advice_on_close_components,
    can_rotate,
    check_alignment,
)
from .doubts import doubtful_components, warning_about_coefficients, warning_about_correlations, warning_about_weights
from .folds import MAX_RESAMPLES, generator
from .grid import COUNT
from .intervals import Percentiles, Spread, chance_in_words, clear_by_chance, miss_rate
from .problem import AnyProblem
from .refitting import Refitter
from .sides import Side, as_one, notes_of_links, side_of_y, sides_of_x
from .units import Units, scarcity

BOOTSTRAP = 2  # a random stream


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
        A row per response and component.
    coefficients : DataFrame or None
        A row per feature and response, with no intervals where they would not hold. None for a symmetric method.
    n : int
        The number of resamples.
    level : float
        The nominal level of the intervals.
    by_chance : float
        About the most X weights whose intervals would clear zero if X and Y were unrelated. NaN for linked blocks
        and with Procrustes alignment, where chance gives more than can be stated.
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
    """Percentiles units with replacement, within each class."""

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
        tables[of_y],
        None if coefficients is None else _coefficient_table(refitter.task, coefficients),
        n,
        level,
        np.nan
        if links or aligner.align == PROCRUSTES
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
    aligner = Aligner(reference, [*sides_of_x(task), side_of_y(task)], align, shown)
    own = replace(aligner, align=SIGNS)(aligner.reference)
    draws = {what: Percentiles(estimate, n, level) for what, estimate in own.items()}

    def take(estimates: Estimates) -> None:
        for what, values in estimates.items():
            draws[what].add(values)

    refitter.in_turn(n, Resampler(refitter.units, seed).counts, aligner, take)
    return _result(refitter, aligner, {what: each.spread() for what, each in draws.items()}, n, level)
