"""`bootstrap`: how far the weights and coefficients vary over resamples."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from ..engine.selection import component_index
from ..engine.task import Task
from ..errors import check_count, check_number, counted, listing, warn
from ..solver.modes import BLOCKS
from ..solver.settings import Settings
from ..solver.shrinkage import Shrinkage
from ..solver.solution import Solution
from .folds import MAX_RESAMPLES, generator
from .intervals import Draws, Spread, chance_in_words, clear_by_chance, miss_rate
from .metrics import ratio
from .problem import AnyProblem
from .refitting import Refitter, with_components
from .sides import Side, as_one, notes_of_links, side_of_y, sides_of_x
from .units import Units, scarcity

BOOTSTRAP = 2  # a random stream
# The share of signal from which intervals can be trusted. Where the correction applies, less is enough.
TRUSTED_SIGNAL, TRUSTED_IF_CORRECTED = 0.8, 0.2
UNITS_PER_FEATURE = 5  # with fewer, the coefficients are shrunk by more than their intervals allow


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """The result of `bootstrap`.

    Each table has the `estimate`, its standard error `se`, the interval from `lower` to `upper`, and the `ratio`
    estimate / se. Components are turned to the signs of the full fit, but not reordered or rotated. The intervals are
    percentiles; those of unpenalised weights are corrected for the shrinkage that noise causes.

    Attributes
    ----------
    x_weights : DataFrame
        A row per feature and component. For several blocks, it and `coefficients` start with `block`.
    y_weights : DataFrame
        A row per response and component.
    coefficients : DataFrame or None
        A row per feature and response. None for a symmetric method.
    n : int
        The number of resamples.
    level : float
        The nominal level of the intervals.
    by_chance : float
        About the most X weights whose intervals would be clear of zero if X and Y were unrelated.
    units : str
        What was resampled, in words.
    notes : list of str
        Which intervals cannot be trusted, and why.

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

    def summary(self) -> str:
        """The X weights whose intervals are clear of zero, how many chance would give, and any notes.

        Returns
        -------
        str
            Text to print.
        """
        clear = self.x_weights[(self.x_weights["lower"] > 0) | (self.x_weights["upper"] < 0)].reset_index()
        lines = [
            f"Bootstrap with {counted(self.n, 'resample')} of the {self.units}: "
            f"{counted(len(clear), 'X weight')} with a {self.level:.0%} interval clear of zero. "
            f"By chance alone, expect {chance_in_words(self.by_chance)} of the {len(self.x_weights):,}."
        ]
        for keys, rows in clear.groupby(["component", "block"] if "block" in clear else ["component"]):
            clearest = rows.sort_values("ratio", key=abs, ascending=False)["feature"]
            lines.append(f"  {', '.join(map(str, keys))}: {listing(clearest, 6)}")
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary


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


def _estimates(solution: Solution, reference: Solution, sides: list[Side]) -> list[np.ndarray]:
    """Each side's weights, with each component's sign that of the reference, and then any coefficients."""
    weights = [with_components(side.part(solution).weights, reference.components) for side in sides]
    agreement = sum(np.vecdot(own.T, side.part(reference).weights.T) for own, side in zip(weights, sides, strict=True))
    weights = [own * np.where(agreement < 0, -1, 1) for own in weights]
    return weights if solution.mode.symmetric else [*weights, solution.coefficients()]


def _table(spread: Spread, rows: pd.Index, columns: pd.Index) -> pd.DataFrame:
    figures = {"estimate": spread.estimate, "se": spread.error, "lower": spread.lower, "upper": spread.upper}
    figures["ratio"] = ratio(spread.estimate, spread.error)
    index = pd.MultiIndex.from_product([rows, columns])
    return pd.DataFrame({name: values.ravel() for name, values in figures.items()}, index)


def _is_correctable(settings: Settings, side: Shrinkage) -> bool:
    """Whether the weights are a direction of M, or of its like for linked blocks, scaled to length 1."""
    mode = settings.mode
    return side.penalty is None and (mode is BLOCKS or (mode.deflation is not None and not mode.whitens))


def _doubtful(weights: Spread, corrected: bool) -> np.ndarray:
    """The components whose intervals cannot be trusted. Each inherits the errors of those before it."""
    least = np.full(weights.estimate.shape[1], TRUSTED_SIGNAL)
    least[:1] = TRUSTED_IF_CORRECTED if corrected else TRUSTED_SIGNAL
    return np.logical_or.accumulate(weights.signal() < least)


def _doubt_of_weights(side: str, doubtful: np.ndarray) -> list[str]:
    if not doubtful.any():
        return []
    first = int(doubtful.argmax()) + 1
    which = f"component {first}" if first == len(doubtful) else f"components {first} to {len(doubtful)}"
    return [
        f"The intervals for the {side} weights of {which} cannot be trusted to hold the true values: "
        "the weights change too much from one resample to the next."
    ]


def _doubt_of_coefficients(reference: Solution, units: Units, doubtful: np.ndarray) -> list[str]:
    features = len(reference.x.weights)
    if len(units) < UNITS_PER_FEATURE * features:
        cause = f"with {units.counted()} for {counted(features, 'feature')}, the estimates are biased"
    elif doubtful.any() and reference.components < features:  # with every component, it is least squares
        cause = "they rest on components that change from one resample to the next"
    else:
        return []
    return [f"The intervals for the coefficients cannot be trusted to hold the true values: {cause}."]


def _coefficient_table(task: Task, spread: Spread) -> pd.DataFrame:
    layout, tables = task.layout, {}
    for side in sides_of_x(task):
        own = spread if side.block is None else spread.rows(layout.blocks[side.block].columns)
        tables[side] = _table(own, side.columns.names.rename("feature"), layout.y.names.rename("response"))
    return as_one(tables)


def _result(
    refitter: Refitter,
    reference: Solution,
    spreads: dict[Side, Spread],
    coefficients: Spread | None,
    n: int,
    level: float,
) -> Bootstrap:
    """`spreads` ends with Y's. Doubt about a first component's X weights is a warning as well as a note."""
    settings, units, components = refitter.task.settings, refitter.units, component_index(reference.components)
    *of_x, of_y = spreads
    notes, tables, doubtful = scarcity(refitter.problem.study, "The bootstrap"), {}, {}
    for side, spread in spreads.items():
        corrected = _is_correctable(settings, side.shrinkage)
        names = side.columns.names.rename("response" if side is of_y else "feature")
        tables[side] = _table(spread.unshrunk() if corrected else spread, names, components)
        doubtful[side] = _doubtful(spread, corrected)
    for message in notes:
        warn(message)
    for side in of_x:
        notes += _doubt_of_weights(side.name, doubtful[side])
        if doubtful[side][:1].any():
            warn(notes[-1])
    about_x = np.any([doubtful[side] for side in of_x], axis=0)
    if of_y.columns.width > 1:
        notes += _doubt_of_weights("Y", about_x | doubtful[of_y])
    if coefficients is not None:
        notes += _doubt_of_coefficients(reference, units, about_x)
    rate = miss_rate(level, n, len(units), len(np.unique(units.strata)))
    return Bootstrap(
        as_one({side: tables[side] for side in of_x}),
        tables[of_y],
        None if coefficients is None else _coefficient_table(refitter.task, coefficients),
        n,
        level,
        sum(clear_by_chance(spreads[side].estimate, rate) for side in of_x),
        units.counted(),
        notes + notes_of_links(refitter.task),
    )


def bootstrap(problem: AnyProblem, n: int = 200, level: float = 0.95, seed: int = 0) -> Bootstrap:
    check_count("n", n, 2, MAX_RESAMPLES)
    check_number("level", level, 0.5, 1)
    refitter = Refitter(problem, "The bootstrap")
    reference, sides = refitter.task.solve(), [*sides_of_x(refitter.task), side_of_y(refitter.task)]
    read = partial(_estimates, reference=reference, sides=sides)
    draws = [Draws(estimate, n, level) for estimate in read(reference)]

    def take(estimates: list[np.ndarray]) -> None:
        for each, values in zip(draws, estimates, strict=True):
            each.add(values)

    refitter.in_turn(n, Resampler(refitter.units, seed).counts, read, take)
    spreads = [each.spread() for each in draws]
    coefficients = None if reference.mode.symmetric else spreads.pop()
    return _result(refitter, reference, dict(zip(sides, spreads, strict=True)), coefficients, n, level)
