"""`stability`: how often each feature and group is selected over subsamples."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..errors import PLSError, check_count, check_number, counted, listing, warn
from ..model.inspection import group_norms
from ..model.layout import singleton_warnings
from ..model.summary import MOST_ROWS, card, flat
from ..runtime.parallel import generator
from ..solver.solution import Solution
from .discoveries import Counts, Shuffles, check_fdr
from .percentiles import chance_in_words
from .problem import AnyProblem
from .refitting import Refitter, Side, as_one, notes_of_links, side_of_y, sides_of_x, with_components
from .splits import MAX_RESAMPLES
from .units import scarcity

SUBSAMPLE = 1  # a random stream
SHUFFLES = 50
STABLE = 0.8  # the share of subsamples from which the summary lists a selection


def stable_by_chance(frequency: pd.Series) -> float:
    """Meinshausen and Bühlmann's bound on how many unrelated ones are stable, for subsamples of up to half."""
    selected, total = float(frequency.sum()), len(frequency)
    return min(selected**2 / total / (2 * STABLE - 1), selected / STABLE, total)


def _by_chance(count: int, bound: float) -> str:
    """A bound above the count says nothing of it."""
    if bound > count:
        return " (to tell these from chance, set `fdr`)"
    return f" (by chance alone, expect {chance_in_words(bound)})"


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """The result of `stability`.

    Attributes
    ----------
    features : DataFrame
        The share of subsamples that selected each feature of X: in any component (`frequency`), and in each.
        For several blocks, `block` comes first. With `fdr`, `p_value` and `q_value` come last.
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
        Any warning that there are too few of those, or about what the selections mean.
    doubts : list of str
        Those of the notes that are warnings.
    fdr : float or None
        The false discovery rate that was asked for.
    shuffles : int
        The number of shuffles of the response behind the q-values.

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
    doubts: list[str] = field(default_factory=list)
    _knows_chance: bool = True
    fdr: float | None = None
    shuffles: int = 0

    def discoveries(self) -> str:
        """How many features and groups have a q-value of at most `fdr`.

        Returns
        -------
        str
            Such as "12 features at a false discovery rate of 10%". Without `fdr`, it is empty.
        """
        if self.fdr is None:
            return ""
        tables = {"feature": self.features, "group": self.groups}
        found = [
            counted(int((table["q_value"] <= self.fdr).sum()), noun)
            for noun, table in tables.items()
            if table is not None and table["q_value"].notna().any()
        ]
        return f"{' and '.join(found)} at a false discovery rate of {100 * self.fdr:g}%"

    def _scheme(self) -> str:
        return f"Stability over {counted(self.n, 'subsample')} of {self.fraction:.0%} of the {self.units}"

    def _tables(self) -> dict[str, pd.DataFrame]:
        """By what their rows are."""
        return {
            **_by_block("feature", self.features),
            **_by_block("group", self.groups),
            **_by_block("Y feature", self.y_features),
            **_by_block("Y group", self.y_groups),
        }

    def headline(self) -> str:
        """How many were selected in most subsamples, and how many chance would give.

        Returns
        -------
        str
            One line.
        """
        tables = {
            "feature": self.features,
            "group": self.groups,
            "Y feature": self.y_features,
            "Y group": self.y_groups,
        }
        parts = []
        for noun, table in tables.items():
            if table is not None:
                count = int((table["frequency"] >= STABLE).sum())
                parts.append(counted(count, noun))
                if count and self._knows_chance:
                    chance = sum(stable_by_chance(rows["frequency"]) for rows in _by_block(noun, table).values())
                    parts[-1] += _by_chance(count, chance)
        return f"{self._scheme()}: {', '.join(parts)} selected in at least {STABLE:.0%}."

    def summary(self) -> str:
        """What was selected in most subsamples, and how many chance would give.

        Returns
        -------
        str
            Text to print.
        """
        lines = [f"{self._scheme()}:"]
        for noun, table in self._tables().items():
            frequency = table["frequency"]
            stable = frequency[frequency >= STABLE].sort_values(ascending=False, kind="stable").index
            line = f"  {counted(len(stable), noun)} selected in at least {STABLE:.0%}"
            if len(stable):
                line += f": {listing(stable)}"
            if len(stable) and self._knows_chance:
                line += _by_chance(len(stable), stable_by_chance(frequency))
            lines.append(line)
        if self.fdr is not None:
            lines.append(f"  {self.discoveries()}, from {counted(self.shuffles, 'shuffle')} of the response")
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary

    def _repr_html_(self) -> str:
        tables = {
            f"The {noun}s most often selected": flat(table.nlargest(MOST_ROWS, "frequency"))
            for noun, table in self._tables().items()
        }
        return card(self.headline(), filter(None, [self.discoveries()]), tables, self.doubts, self.notes)


def _by_block(noun: str, table: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
    if table is None:
        return {}
    if "block" not in table:
        return {noun: table}
    return {f"{block} {noun}": rows for block, rows in table.groupby("block", sort=False)}


def _marks(values: np.ndarray, components: int) -> np.ndarray:
    """1 for what was selected: in any component, and in each."""
    return np.column_stack([values.any(axis=1), with_components(values, components) != 0]).astype(int)


def stability(
    problem: AnyProblem,
    n: int = 100,
    fraction: float = 0.5,
    seed: int = 0,
    fdr: float | None = None,
    shuffles: int = SHUFFLES,
) -> Stability:
    check_count("n", n, most=MAX_RESAMPLES)
    if check_number("fraction", fraction, 0, 1) in (0, 1):
        raise PLSError(f"fraction must lie between 0 and 1, not be {fraction}.")
    refitter = Refitter(problem, "Stability")
    task = refitter.task
    if not task.settings.is_penalised:
        raise PLSError("Stability counts selections, so it needs a sparse or group method.")
    if fdr is not None:
        check_fdr(task, fdr, shuffles, n)
    components, notes = task.settings.components, scarcity(problem.study, "Stability")
    of_x = sides_of_x(task)
    of_y = [] if task.settings.y.penalty is None else [side_of_y(task)]

    def order(k: int) -> np.ndarray:
        return generator(seed, SUBSAMPLE, k).permutation(len(refitter.units))

    def selections(solution: Solution) -> Counts:
        found = {}
        for side in (*of_x, *of_y):
            part = side.part(solution)
            found[side, "feature"] = _marks(part.weights, components)
            if side.columns.groups is not None:
                found[side, "group"] = _marks(group_norms(part, side.columns.groups), components)
        return found

    totals: Counts = {}

    def add(found: Counts) -> None:
        for key, counts in found.items():
            totals[key] = totals.get(key, 0) + counts

    refitter.in_turn(n, lambda k: refitter.units.first(order(k), fraction), selections, add)
    for side in (*of_x, *of_y):
        if (side, "group") in totals:
            notes += singleton_warnings(side.name, side.shrinkage, totals[side, "group"][:, 1:])
    for note in notes:
        warn(note)

    tested = {}
    if fdr is not None:
        counts = {key: own[:, 0] for key, own in totals.items()}
        tested = Shuffles.of(refitter, seed, shuffles).test(counts, [order(k) for k in range(n)], fraction)

    def table(sides: list[Side], noun: str) -> pd.DataFrame | None:
        tables, headings = {}, ["frequency", *(f"comp{h + 1}" for h in range(components))]
        for side in sides:
            if (side, noun) in totals:
                groups = side.columns.groups
                names = side.columns.names if noun == "feature" or groups is None else groups.names
                tables[side] = pd.DataFrame(totals[side, noun] / n, pd.Index(names, name=noun), headings)
                tables[side] = tables[side].assign(**tested.get((side, noun), {}))
        return as_one(task, tables) if tables else None

    features = table(of_x, "feature")
    optional = table(of_x, "group"), table(of_y, "feature"), table(of_y, "group")
    links, units = notes_of_links(task), refitter.units.counted()
    every_note = [*notes, *links, *problem.study.subject_notes]
    if tested and any(side.shrinkage.groups is not None for side in of_x):
        every_note.append("A group penalty selects a feature for its group's sake, so only the groups have q-values.")
    knows_chance = fraction <= 0.5 and not links and fdr is None and not task.method.response.is_absent
    return Stability(
        features, *optional, n, fraction, units, every_note, notes, knows_chance, fdr, shuffles * bool(tested)
    )
