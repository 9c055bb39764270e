"""False discoveries in a signature: what stability selection finds when the response is shuffled.

A later component may select a feature in every subsample only because it cancels the noise of real ones. So a discovery
must also go with the response by itself: its p-value is the larger of those for its frequency and for its correlation.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from ..data.groups import Groups
from ..data.study import Fold
from ..errors import PLSError, check_count, check_number
from ..model.batches import Batch
from ..model.task import Task
from ..responses.intervals import ratio
from .driver import Draws
from .permutation import FEWEST_ARRANGEMENTS, adjusted_for_twins
from .problem import Problem, require_pls
from .refitting import Refitter, Side, sides_of_x
from .shuffling import Shuffler
from .splits import MAX_RESAMPLES
from .units import strata_of

Counts = dict[tuple[Side, str], np.ndarray]  # of a side's features or groups


def check_fdr(task: Task, fdr: float, shuffles: int, n: int) -> None:
    if check_number("fdr", fdr, 0, 1) in (0, 1):
        raise PLSError(f"fdr must lie between 0 and 1, such as 0.1, not be {fdr}.")
    if task.method.response.is_absent:
        raise PLSError("`fdr` comes from shuffles of a response, and PCA has none.")
    check_count("shuffles", shuffles, most=MAX_RESAMPLES // n)
    if any(side.shrinkage.penalty is None for side in sides_of_x(task)):
        raise PLSError("`fdr` is for what is selected of X, so every block of X needs a penalty.")


def _p_values(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Each is set against the values of every feature in every shuffle."""
    return (1 + null.size - np.searchsorted(np.sort(null, axis=None), observed * (1 - 1e-9))) / (1 + null.size)


def _selected(batch: Batch, sides: list[Side]) -> Counts:
    """Models × features, or × groups under a group penalty: whether any component has each."""
    nouns = {side: "feature" if side.shrinkage.groups is None else "group" for side in sides}
    if batch.method.from_products:
        return {(sides[0], nouns[sides[0]]): batch.method.solver(batch.products, batch.settings).selections()}
    solutions, found = batch.solutions(), {}
    for side, noun in nouns.items():
        parts = map(side.part, solutions)
        found[side, noun] = np.array(
            [(own.weights if own.group_norms is None else own.group_norms).any(axis=1) for own in parts]
        )
    return found


def _correlations(batch: Batch) -> np.ndarray:
    """Models × features: each one's squared correlations with the responses, added up to within a factor."""
    products = batch.products
    return np.nan_to_num(ratio(products.cross.row_squares(), np.square(np.atleast_2d(products.x.scaling.norms))))


def _over(groups: Groups, combine: Callable[..., np.ndarray], values: np.ndarray) -> np.ndarray:
    return combine(values[..., groups.members], groups.pointer[:-1], axis=-1)


@dataclass(frozen=True, eq=False)
class Shuffles:
    refitter: Refitter
    problem: Problem  # as it is fitted to shuffled responses
    orders: list[np.ndarray]

    @classmethod
    def of(cls, refitter: Refitter, seed: int, count: int) -> "Shuffles":
        shuffler = Shuffler(refitter.problem.study, seed, refitter.problem.design)
        if shuffler.arrangements() < FEWEST_ARRANGEMENTS:
            raise PLSError(f"Responses shuffled {shuffler.describe()} have too few arrangements to estimate `fdr`.")
        return cls(
            refitter,
            require_pls(adjusted_for_twins(refitter.problem), "fdr"),
            [*map(shuffler.permutation_indices, range(count))],
        )

    def _counts(self, subsamples: list[np.ndarray], fraction: float) -> Counts:
        """Shuffles × features: how often each is selected. The subsamples are stratified by the shuffled classes."""
        n, units, sides, done = len(subsamples), self.refitter.units, sides_of_x(self.refitter.task), 0
        totals: Counts = {}

        def folds(draws: range) -> list[Fold]:
            found = []
            for shuffle, own in groupby(draws, lambda k: k // n):
                order = self.orders[shuffle]
                shuffled = replace(units, strata=strata_of(self.problem.study, units.of_row, order))
                found += [Fold.refit(units.rows(shuffled.first(subsamples[k % n], fraction)), order) for k in own]
            return found

        def add(batches: list[Counts]) -> None:
            nonlocal done
            for found in batches:
                for key, marks in found.items():
                    total = totals.setdefault(key, np.zeros((len(self.orders), marks.shape[1]), np.int32))
                    models, chosen = np.nonzero(marks)
                    np.add.at(total, ((done + models) // n, chosen), 1)
                done += len(marks)

        draws = Draws(len(self.orders) * n, folds, "Shuffles")
        draws.each_run(self.problem, lambda run: [_selected(batch, sides) for batch in run.batches()], add)
        return totals

    def _correlations(self, block: str) -> tuple[np.ndarray, np.ndarray]:
        """With the real response, and with each shuffle."""

        def of(problem: Problem, orders: list[np.ndarray]) -> np.ndarray:
            if problem.task.layout.named_blocks:
                own = problem.task.blocks[block]
                problem = replace(problem, method=own.method, study=own.study, checked=own)
            draws = Draws(len(orders), lambda ks: [Fold.refit(None, orders[k]) for k in ks], "Correlations")
            return draws.results(problem, lambda run: np.concatenate([*map(_correlations, run.batches())]))

        return of(self.refitter.problem, [np.arange(len(self.problem.study))])[0], of(self.problem, self.orders)

    def test(self, counts: Counts, subsamples: list[np.ndarray], fraction: float) -> dict[tuple[Side, str], dict]:
        """The p-values and q-values of these counts. Under the lasso, a group counts as its most frequent feature."""
        from scipy.stats import false_discovery_control

        found: dict[tuple[Side, str], dict] = {}
        for (side, noun), null in self._counts(subsamples, fraction).items():
            correlations, groups = self._correlations(side.name), side.columns.groups
            tests = {"feature": [(counts[side, noun], null), correlations]} if noun == "feature" else {}
            if groups is not None:
                own = (counts[side, noun], null)
                own = (
                    own
                    if noun == "group"
                    else (_over(groups, np.maximum.reduceat, own[0]), _over(groups, np.maximum.reduceat, null))
                )
                sizes, typical = np.diff(groups.pointer), correlations[1].mean()
                real, shuffled = (
                    _over(groups, np.add.reduceat, each - typical) / np.sqrt(sizes) for each in correlations
                )
                tests["group"] = [own, (real, shuffled)]
            found[side, "feature"] = {"p_value": np.nan, "q_value": np.nan}
            for name, pairs in tests.items():
                p_values = np.max([_p_values(*pair) for pair in pairs], axis=0)
                found[side, name] = {"p_value": p_values, "q_value": false_discovery_control(p_values)}
        return found
