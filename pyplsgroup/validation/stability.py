"""`stability`: how often each feature and group is selected over subsamples."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..engine.selection import group_norms
from ..engine.singletons import singleton_warnings
from ..errors import PLSError, check_count, check_number, counted, listing, warn
from ..solver.solution import Solution
from .folds import MAX_RESAMPLES, generator
from .intervals import chance_in_words
from .problem import AnyProblem
from .refitting import Refitter, with_components
from .units import scarcity

SUBSAMPLE = 1  # a random stream
STABLE = 0.8  # the share of subsamples from which the summary lists a selection

Counts = dict[str, np.ndarray]  # by what is counted, such as "X group"


def stable_by_chance(frequency: pd.Series) -> float:
    """Meinshausen and Bühlmann's bound on how many unrelated ones are stable, for subsamples of up to half."""
    selected, total = float(frequency.sum()), len(frequency)
    return min(selected**2 / total / (2 * STABLE - 1), selected / STABLE, total)


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """The result of `stability`.

    Attributes
    ----------
    features : DataFrame
        The share of subsamples that selected each feature of X: in any component (`frequency`), and in each.
    groups : DataFrame or None
        The same for its groups, if it has any.
    y_features, y_groups : DataFrame or None
        The same for Y, if it is penalised.
    n : int
        The number of subsamples.
    fraction : float
        The share of the samples in each.
    units : str
        What was subsampled, in words.
    notes : list of str
        Any warning that there are too few of those.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = pls.stability(pls.PLSR(2, x_penalty=pls.Lasso(keep=2)), X, y, n=20)
    >>> list(result.features.columns)
    ['frequency', 'comp1', 'comp2']
    """

    features: pd.DataFrame
    groups: pd.DataFrame | None
    y_features: pd.DataFrame | None
    y_groups: pd.DataFrame | None
    n: int
    fraction: float
    units: str = "samples"
    notes: list[str] = field(default_factory=list)

    def summary(self) -> str:
        """What was selected in most subsamples, and how many chance would give.

        Returns
        -------
        str
            Text to print.
        """
        lines = [f"Stability over {counted(self.n, 'subsample')} of {self.fraction:.0%} of the {self.units}:"]
        tables = {
            "feature": self.features,
            "group": self.groups,
            "Y feature": self.y_features,
            "Y group": self.y_groups,
        }
        for noun, table in tables.items():
            if table is None:
                continue
            frequency = table["frequency"]
            stable = frequency[frequency >= STABLE].sort_values(ascending=False, kind="stable").index
            line = f"  {counted(len(stable), noun)} selected in at least {STABLE:.0%}"
            if len(stable):
                line += f": {listing(stable)}"
            if len(stable) and self.fraction <= 0.5:
                line += f" (by chance alone, expect {chance_in_words(stable_by_chance(frequency))})"
            lines.append(line)
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary


def stability(problem: AnyProblem, n: int = 100, fraction: float = 0.5, seed: int = 0) -> Stability:
    check_count("n", n, most=MAX_RESAMPLES)
    if check_number("fraction", fraction, 0, 1) in (0, 1):
        raise PLSError(f"fraction must lie between 0 and 1, not be {fraction}.")
    refitter = Refitter(problem, "Stability")
    layout, settings = refitter.task.layout, refitter.task.settings
    if not settings.is_penalised:
        raise PLSError("Stability counts selections, so it needs a sparse or group method.")
    sides = [layout.x] if settings.y.penalty is None else [layout.x, layout.y]
    notes = scarcity(problem.study, "Stability")

    def draw(k: int) -> np.ndarray:
        return refitter.units.drawn(generator(seed, SUBSAMPLE, k), fraction)

    def marks(values: np.ndarray) -> np.ndarray:
        """1 for what was selected: in any component, and in each."""
        return np.column_stack([values.any(axis=1), with_components(values, settings.components) != 0]).astype(int)

    def selections(solution: Solution) -> Counts:
        found = {}
        for columns, part in zip(sides, (solution.x, solution.y), strict=False):
            found[f"{columns.side} feature"] = marks(part.weights)
            if columns.groups is not None:
                found[f"{columns.side} group"] = marks(group_norms(part, columns.groups))
        return found

    totals: Counts = {}

    def add(found: Counts) -> None:
        for key, counts in found.items():
            totals[key] = totals.get(key, 0) + counts

    refitter.in_turn(n, draw, selections, add)
    for side, shrinkage in ("X", settings.x), ("Y", settings.y):
        if (counts := totals.get(f"{side} group")) is not None:
            notes += singleton_warnings(side, shrinkage, counts[:, 1:])
    for note in notes:
        warn(note)
    headings = ["frequency", *(f"comp{h + 1}" for h in range(settings.components))]
    tables = {}
    for columns in sides:
        names = {"feature": columns.names, "group": [] if columns.groups is None else columns.groups.names}
        for noun, index in names.items():
            if (key := f"{columns.side} {noun}") in totals:
                tables[key] = pd.DataFrame(totals[key] / n, pd.Index(index, name=noun), headings)
    optional = (tables.get("X group"), tables.get("Y feature"), tables.get("Y group"))
    return Stability(tables["X feature"], *optional, n, fraction, refitter.units.counted(), notes)
