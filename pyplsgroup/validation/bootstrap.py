"""`bootstrap`: how far the weights and coefficients vary over resamples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..engine.selection import component_index
from ..errors import check_count, check_number, counted, listing
from ..runtime.memory import reserve
from ..solver.solution import Solution
from .folds import MAX_RESAMPLES, Units, generator
from .metrics import ratio
from .problem import AnyProblem
from .refitting import Refitter, with_components

BOOTSTRAP = 2  # a random stream


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """The result of `bootstrap`.

    Each table has the `estimate`, its standard error `se`, the percentile interval from `lower` to `upper`, and the
    `ratio` estimate / se. Components are turned to the signs of the full fit, but not reordered or rotated.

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

    def summary(self) -> str:
        """The X weights whose intervals are clear of zero.

        Returns
        -------
        str
            Text to print.
        """
        clear = self.x_weights[(self.x_weights["lower"] > 0) | (self.x_weights["upper"] < 0)].reset_index()
        lines = [
            f"Bootstrap with {counted(self.n, 'resample')}: "
            f"{counted(len(clear), 'X weight')} with a {self.level:.0%} interval clear of zero."
        ]
        for h, rows in clear.groupby("component"):
            lines.append(f"  {h}: {listing(rows.sort_values('ratio', key=abs, ascending=False)['feature'], 6)}")
        return "\n".join(lines)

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


def _intervals(estimate: np.ndarray, draws: np.ndarray, index: pd.Index, level: float) -> pd.DataFrame:
    lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
    estimate, error = estimate.ravel(), draws.std(axis=0, ddof=1)
    error[error <= 1e-13 * np.abs(estimate)] = 0  # rounding alone, which would give a huge ratio
    columns = {"estimate": estimate, "se": error, "lower": lower, "upper": upper, "ratio": ratio(estimate, error)}
    return pd.DataFrame(columns, index)


def bootstrap(problem: AnyProblem, n: int = 200, level: float = 0.95, seed: int = 0) -> Bootstrap:
    check_count("n", n, 2, MAX_RESAMPLES)
    check_number("level", level, 0.5, 1)
    refitter = Refitter(problem, "The bootstrap")
    reference, layout = refitter.task.solve(), refitter.task.layout
    estimates = _estimates(reference, reference)
    reserve(24 * n * sum(each.size for each in estimates), f"Keeping {n} bootstrap resamples", "Lower n.")
    draws = [np.empty((n, each.size)) for each in estimates]

    def keep(k: int, solution: Solution) -> None:
        for stored, values in zip(draws, _estimates(solution, reference), strict=True):
            stored[k] = values.ravel()

    refitter.reduce(n, Resampler(refitter.units, seed).counts, keep, lambda *_: None)
    features, responses = layout.x.names.rename("feature"), layout.y.names.rename("response")
    components = component_index(reference.components)
    axes = [(features, components), (responses, components), (features, responses)]
    tables = []
    for estimate, drawn, pair in zip(estimates, draws, axes, strict=False):
        tables.append(_intervals(estimate, drawn, pd.MultiIndex.from_product(pair), level))
    return Bootstrap(tables[0], tables[1], tables[2] if len(tables) > 2 else None, n, level)
