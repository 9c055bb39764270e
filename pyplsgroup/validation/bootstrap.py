"""`bootstrap`: how far the weights and coefficients vary over resamples."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from ..engine.selection import component_index
from ..errors import check_count, check_number, counted, listing, warn
from ..solver.settings import Settings
from ..solver.shrinkage import Shrinkage
from ..solver.solution import Solution
from .folds import MAX_RESAMPLES, generator
from .intervals import Draws, Spread, chance_in_words, clear_by_chance, miss_rate
from .metrics import ratio
from .problem import AnyProblem
from .refitting import Refitter, with_components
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
        A row per feature and component.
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
        for h, rows in clear.groupby("component"):
            lines.append(f"  {h}: {listing(rows.sort_values('ratio', key=abs, ascending=False)['feature'], 6)}")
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


def _estimates(solution: Solution, reference: Solution) -> list[np.ndarray]:
    """The X weights and Y weights, with each component's sign that of the reference, and any coefficients."""
    u = with_components(solution.x.weights, reference.components)
    v = with_components(solution.y.weights, reference.components)
    agreement = (u * reference.x.weights).sum(axis=0) + (v * reference.y.weights).sum(axis=0)
    signs = np.where(agreement < 0, -1, 1)
    if solution.mode.symmetric:
        return [u * signs, v * signs]
    return [u * signs, v * signs, solution.coefficients()]


def _table(spread: Spread, rows: pd.Index, columns: pd.Index) -> pd.DataFrame:
    figures = {"estimate": spread.estimate, "se": spread.error, "lower": spread.lower, "upper": spread.upper}
    figures["ratio"] = ratio(spread.estimate, spread.error)
    index = pd.MultiIndex.from_product([rows, columns])
    return pd.DataFrame({name: values.ravel() for name, values in figures.items()}, index)


def _is_correctable(settings: Settings, side: Shrinkage) -> bool:
    """Whether the weights are a direction of M, scaled to length 1."""
    return side.penalty is None and settings.mode.deflation is not None and not settings.mode.whitens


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


def _result(
    refitter: Refitter, reference: Solution, x: Spread, y: Spread, coefficients: Spread | None, n: int, level: float
) -> Bootstrap:
    """Doubt about the first component's X weights is doubt about everything, and is a warning as well as a note."""
    layout, settings, units = refitter.task.layout, refitter.task.settings, refitter.units
    correct_x, correct_y = _is_correctable(settings, settings.x), _is_correctable(settings, settings.y)
    doubtful = _doubtful(x, correct_x)
    scarce, doubts = scarcity(refitter.problem.study, "The bootstrap"), _doubt_of_weights("X", doubtful)
    for message in scarce + (doubts if doubtful[:1].any() else []):
        warn(message)
    if len(y.estimate) > 1:
        doubts += _doubt_of_weights("Y", doubtful | _doubtful(y, correct_y))
    if coefficients is not None:
        doubts += _doubt_of_coefficients(reference, units, doubtful)
    features, responses = layout.x.names.rename("feature"), layout.y.names.rename("response")
    components = component_index(reference.components)
    return Bootstrap(
        _table(x.unshrunk() if correct_x else x, features, components),
        _table(y.unshrunk() if correct_y else y, responses, components),
        None if coefficients is None else _table(coefficients, features, responses),
        n,
        level,
        clear_by_chance(x.estimate, miss_rate(level, n, len(units), len(np.unique(units.strata)))),
        units.counted(),
        scarce + doubts,
    )


def bootstrap(problem: AnyProblem, n: int = 200, level: float = 0.95, seed: int = 0) -> Bootstrap:
    check_count("n", n, 2, MAX_RESAMPLES)
    check_number("level", level, 0.5, 1)
    refitter = Refitter(problem, "The bootstrap")
    reference = refitter.task.solve()
    draws = [Draws(estimate, n, level) for estimate in _estimates(reference, reference)]

    def take(estimates: list[np.ndarray]) -> None:
        for each, values in zip(draws, estimates, strict=True):
            each.add(values)

    refitter.in_turn(n, Resampler(refitter.units, seed).counts, partial(_estimates, reference=reference), take)
    x, y, *coefficients = (each.spread() for each in draws)
    return _result(refitter, reference, x, y, coefficients[0] if coefficients else None, n, level)
