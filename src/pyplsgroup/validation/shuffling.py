"""Which responses may change places in a permutation test."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.facts import column_of
from ..data.study import Study
from ..errors import PLSError
from ..prepare.levels import Levels
from ..prepare.roles import Roles
from .folds import generator
from .problem import NO_ROLES
from .units import lies_within, studies_of, units_of

PERMUTATION = 3  # a random stream


def _combined(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A number for each distinct pair of two arrays of codes, in sorted order."""
    return np.unique(a * (b.max(initial=0) + 1) + b, return_inverse=True)[1]


def _shuffle(donors: np.ndarray, items: np.ndarray, pools: np.ndarray, rng: np.random.Generator) -> None:
    """Give each of the items a donor from its own pool. `donors` and `pools` are indexed by item."""

    def by_pool(these: np.ndarray) -> np.ndarray:
        return these[np.argsort(pools[these], kind="stable")]

    donors[by_pool(items)] = by_pool(rng.permutation(items))


def _log_arrangements(pools: np.ndarray, responses: np.ndarray) -> float:
    """Of the responses, each staying in its pool."""
    from scipy.special import gammaln

    return float(gammaln(np.bincount(pools) + 1).sum() - gammaln(np.bincount(_combined(pools, responses)) + 1).sum())


class Shuffler:
    """Subjects with one response throughout exchange it, and any other subject has its own rows shuffled.

    No shuffle changes which subjects are which, so every arrangement is as likely as the real one if X and Y are
    unrelated. Without subjects, each row is one. No response leaves its stratum, which is its study and, where `by`
    holds several of `multilevel`'s subjects, its value of `by`.
    """

    def __init__(self, study: Study, seed: int, roles: Roles = NO_ROLES) -> None:
        self.strata, self.stratum_names = studies_of(study), []
        units = units_of(study)
        if roles.study is not None and not lies_within(self.strata, units.of_row):
            self.stratum_names.append(column_of(roles.study))
        if roles.subject is not None and len(subjects := Levels.of(study.x, roles.subject)) > len(units):
            self.strata = _combined(self.strata, units.of_row)
            self.stratum_names = list(dict.fromkeys([*self.stratum_names, units.name]))
            study = replace(study, subjects=subjects.codes, subject_name=column_of(roles.subject))
            units = units_of(study)
        self.study, self.seed, self.units, self.covariates = study, seed, units, roles.covariates
        if len(units) < 2:
            raise PLSError("A permutation test needs at least two subjects.")
        self.first_rows = np.unique(units.of_row, return_index=True)[1]  # of each unit
        varies = np.bincount(units.of_row, self._unlike_first_row()) > 0
        self.steady_units = np.flatnonzero(~varies)
        self.varying_rows = units.order[varies[units.of_row[units.order]]]
        self.cells = _combined(units.of_row, self.strata)  # within which those rows are shuffled

    def _unlike_first_row(self) -> np.ndarray:
        """Whether each row differs from the first of its subject, in response or stratum."""
        y, firsts = self.study.y, self.first_rows[self.units.of_row]
        unlike = self.strata != self.strata[firsts]
        if self.study.subjects is not None:
            for span in y.spans():
                own, first = y[span], y[firsts[span]]
                unlike[span] |= ((own != first) & ~(pd.isna(own) & pd.isna(first))).any(axis=1)
        return unlike

    def donors(self, k: int) -> np.ndarray:
        """For each row, the row whose response it has in permutation k."""
        rng, donor_units = generator(self.seed, PERMUTATION, k), np.arange(len(self.units))
        _shuffle(donor_units, self.steady_units, self.strata[self.first_rows], rng)
        donors = self.first_rows[donor_units][self.units.of_row]
        _shuffle(donors, self.varying_rows, self.cells, rng)
        return donors

    def arrangements(self) -> float:
        """How many different ones there are. Numeric responses count as distinct."""
        labels, firsts = self.study.labels, self.first_rows[self.steady_units]
        responses = np.arange(len(self.study)) if labels is None else labels.codes
        between = _log_arrangements(self.strata[firsts], responses[firsts])
        within = _log_arrangements(self.cells[self.varying_rows], responses[self.varying_rows])
        return float(np.round(np.exp(min(between + within, 700))))

    def describe(self) -> str:
        """Words to follow "Responses were shuffled"."""
        units, steady = self.units, len(self.steady_units)
        if steady == len(units):
            text = f"between the {units.counted()}"
        elif not steady:
            text = f"within each of the {units.counted()}"
        else:
            text = f"between the {units.counted(steady)} with one response, and within the other {len(units) - steady}"
        if self.stratum_names:
            text += f", never out of their {' or '.join(self.stratum_names)}"
        if self.covariates:
            text += f", with their {', '.join(map(column_of, self.covariates))}, against the adjusted X"
        return text
