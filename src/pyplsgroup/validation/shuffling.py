"""Which responses may change places in a permutation test."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.join.subjects import row_hashes
from ..data.matrix import first_cell
from ..data.metadata import column_of
from ..data.study import SURVIVAL_TIME, Study
from ..data.table import Data, Table
from ..errors import PLSError
from ..io.opening import open_table
from ..preprocessing.design import Design
from ..preprocessing.levels import Levels
from ..runtime.parallel import generator
from .problem import NO_DESIGN
from .units import lies_within, studies_of, units_of

PERMUTATION = 3  # a random stream
FEWEST_OF_LIKE_SIZE = 6  # neighbouring sizes merge until they have this many subjects


def _combined(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A number for each distinct pair of two arrays of codes, in sorted order."""
    return np.unique(a * (b.max(initial=0) + 1) + b, return_inverse=True)[1]


def _sets(codes: np.ndarray, unit_of_row: np.ndarray) -> np.ndarray:
    """A number for each unit, which it shares with those whose rows have the same codes, in any order."""
    sums = np.zeros(unit_of_row.max() + 1, np.uint64)
    np.add.at(sums, unit_of_row, pd.util.hash_array(codes + 1))
    return pd.factorize(sums)[0]


def _response_codes(study: Study) -> np.ndarray:
    """A number for each row, which it shares with those that have the same responses."""
    if study.labels is not None:
        return study.labels.codes
    if SURVIVAL_TIME in study.x.metadata:
        return pd.factorize(row_hashes(np.column_stack([study.y[:], study.x.metadata[SURVIVAL_TIME]])))[0]
    return pd.factorize(np.concatenate([row_hashes(study.y[span].astype(float)) for span in study.y.spans()]))[0]


def _like_sizes(sizes: np.ndarray) -> np.ndarray:
    """A band for each size. Any few that are left at the top stay apart, since the largest subjects weigh most."""
    _, ranks, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    bands, band, members = [], 0, 0
    for count in counts:
        if members >= FEWEST_OF_LIKE_SIZE:
            band, members = band + 1, 0
        bands.append(band)
        members += count
    return np.array(bands)[ranks]


def _shuffled(items: np.ndarray, pools: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each entry of `pools`, a partner from its own pool if it is among the items, or else itself."""
    partners, drawn = np.arange(len(pools)), rng.permutation(items)
    partners[items[pools[items].argsort(kind="stable")]] = drawn[pools[drawn].argsort(kind="stable")]
    return partners


def _log_arrangements(pools: np.ndarray, responses: np.ndarray) -> float:
    """Of the responses, each staying in its pool."""
    from scipy.special import gammaln

    return float(gammaln(np.bincount(pools) + 1).sum() - gammaln(np.bincount(_combined(pools, responses)) + 1).sum())


class Shuffler:
    """Subjects of like size exchange their responses, and those of one subject are shuffled among its rows.

    A subject is steady if it has one response throughout. Steady subjects exchange within bands of size, because the
    size may go with the response. The others exchange whole sets with those of the same size, unless `multilevel` has
    taken out all that lies between subjects. Without subjects, each row is one. No response leaves its stratum, which
    is its study and, where `by` holds several of `multilevel`'s subjects, its value of `by`.
    """

    def __init__(self, study: Study, seed: int, design: Design = NO_DESIGN) -> None:
        strata, self.stratum_names = studies_of(study), []
        units = units_of(study)
        if design.study is not None and not lies_within(strata, units.of_row):
            self.stratum_names.append(column_of(design.study))
        if design.subject is not None and len(subjects := Levels.of(study.x, design.subject)) > len(units):
            strata = _combined(strata, units.of_row)
            self.stratum_names = list(dict.fromkeys([*self.stratum_names, units.name]))
            study = replace(study, subjects=subjects.codes, subject_name=column_of(design.subject))
            units = units_of(study)
        self.seed, self.units, self.covariates = seed, units, design.covariates
        if len(units) < 2:
            raise PLSError("A permutation test needs at least two subjects.")
        self.responses = _response_codes(study)
        self.cells = _combined(units.of_row, strata)  # within which rows are shuffled
        self.rows = units.order[np.argsort(self.cells[units.order], kind="stable")]  # one unit's after another's
        self.sizes = np.bincount(units.of_row)
        self.starts = np.cumsum(self.sizes) - self.sizes  # of each unit, in `rows`
        self.first_rows = self.rows[self.starts]
        self.places = np.argsort(self.rows) - self.starts[units.of_row]  # of each row, among its unit's
        states = _combined(self.responses, strata)
        self.is_steady = np.bincount(units.of_row, states != states[self.first_rows][units.of_row]) == 0
        self.varying_rows = units.order[~self.is_steady[units.of_row[units.order]]]
        self.pools = self._pools(strata)
        self.exchanging = np.flatnonzero(self.is_steady | (design.subject is None))

    def _pools(self, strata: np.ndarray) -> np.ndarray:
        """A number for each unit, which it shares with those that it may exchange with."""
        of_unit, bands = strata[self.first_rows], np.zeros(len(self.units), int)
        for stratum in np.unique(of_unit[self.is_steady]):
            members = self.is_steady & (of_unit == stratum)
            bands[members] = _like_sizes(self.sizes[members])
        if_steady, if_varying = _combined(of_unit, bands), _sets(strata, self.units.of_row)
        return np.where(self.is_steady, if_steady, if_steady.max() + 1 + if_varying)

    def permutation_indices(self, k: int) -> np.ndarray:
        """For each row, the row whose response it has in permutation k."""
        rng = generator(self.seed, PERMUTATION, k)
        other = _shuffled(self.exchanging, self.pools, rng)[self.units.of_row]
        rows = self.rows[self.starts[other] + self.places % self.sizes[other]]  # a smaller subject gives rows twice
        return _shuffled(self.varying_rows, self.cells, rng)[rows] if len(self.varying_rows) else rows

    def arrangements(self) -> float:
        """How many different ones there are."""
        of_units = np.where(self.is_steady, self.responses[self.first_rows], _sets(self.responses, self.units.of_row))
        between = _log_arrangements(self.pools[self.exchanging], of_units[self.exchanging])
        within = _log_arrangements(self.cells[self.varying_rows], self.responses[self.varying_rows])
        return float(np.round(np.exp(min(between + within, 700))))

    @property
    def heeds_size(self) -> bool:
        """Whether subjects that exchange responses differ in their numbers of rows."""
        return len(np.unique(self.sizes[self.exchanging])) > 1

    def describe(self) -> str:
        """Words to follow "Responses were shuffled"."""
        units, steady = self.units, int(self.is_steady.sum())
        varying_pools = self.pools[self.exchanging][~self.is_steady[self.exchanging]]
        within = "between and within" if np.bincount(varying_pools).max(initial=0) > 1 else "within each of"
        if steady == len(units):
            text = f"between the {units.counted()}"
        elif not steady:
            text = f"{within} the {units.counted()}"
        else:
            others = "within the other" if len(units) - steady == 1 else f"{within} the other {len(units) - steady}"
            text = f"between the {units.counted(steady)} with one response, and {others}"
        if self.heeds_size:
            text += ", exchanging only those with like numbers of rows"
        if self.stratum_names:
            text += f", never out of their {' or '.join(self.stratum_names)}"
        if self.covariates:
            text += f", with their {', '.join(map(column_of, self.covariates))}, against the adjusted X"
        return text


class GivenShuffles:
    """The user's own, such as the spins of a brain map. A row may be given twice."""

    def __init__(self, given: Data | Table, rows: int) -> None:
        table = open_table(given, "permutations")
        name, values = table.name, table.block()[:]
        if values.shape[1] != rows:
            advice = " Transpose it." * (len(values) == rows)
            raise PLSError(
                f"{name} must have a row for each shuffle and a column for each of the {rows:,} samples that are "
                f"fitted, but is {len(values):,} × {values.shape[1]:,}.{advice}"
            )
        if cell := first_cell(~((values >= 0) & (values < rows) & (values == np.floor(values)))):
            advice = " These count from 1: subtract 1." * bool(values.min() == 1 and values.max() == rows)
            raise PLSError(
                f"{name} must hold row numbers from 0 to {rows - 1}, "
                f"but shuffle {cell[0] + 1} has {values[cell]:g}.{advice}"
            )
        self.indices = values.astype(np.intp)

    def permutation_indices(self, k: int) -> np.ndarray:
        return self.indices[k]

    def describe(self) -> str:
        return "in the orders that were given"
