"""What is resampled: rows, or whole subjects, within their classes and studies."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.metadata import column_of
from ..data.study import Study
from ..data.table import as_text
from ..errors import PLSError, counted, listing
from ..preprocessing.levels import Levels

FEWEST_UNITS, FEWEST_IN_A_STRATUM = 10, 3  # to resample without a warning
DISTINCT_ROW = "distinct row"  # the unit, where rows have copies


@dataclass(frozen=True, eq=False)
class Units:
    """What is resampled: subjects, or else single rows."""

    of_row: np.ndarray
    strata: np.ndarray  # a number for each unit's class (its rows' lowest) and study
    order: np.ndarray  # the rows by sorted ID
    name: str  # "sample", or the column that `by` names

    def __len__(self) -> int:
        return len(self.strata)

    def counted(self, count: int | None = None) -> str:
        """So many of them in words, or by default all. A column's name may have no plural."""
        count = len(self) if count is None else count
        if self.name in ("sample", "subject", DISTINCT_ROW):
            return counted(count, self.name)
        return f"{counted(count, 'value')} of {self.name}"

    def by_stratum(self, units: np.ndarray) -> np.ndarray:
        """These units, which keep their order within each stratum."""
        return units[np.argsort(self.strata[units], kind="stable")]

    def rows(self, counts: np.ndarray) -> np.ndarray:
        """The rows of each unit, as many times as it was drawn."""
        return np.repeat(np.arange(len(self.of_row)), counts[self.of_row])

    def drawn(self, rng: np.random.Generator, fraction: float) -> np.ndarray:
        return self.first(rng.permutation(len(self)), fraction)

    def first(self, order: np.ndarray, fraction: float) -> np.ndarray:
        """That share of each stratum's units, as counts; at least one of each and, where possible, not all."""
        sizes = np.bincount(self.strata)
        wanted = np.clip(np.round(fraction * sizes), 1, np.maximum(sizes - 1, 1))
        units = self.by_stratum(order)
        strata, starts = self.strata[units], np.cumsum(sizes) - sizes
        place_in_stratum = np.arange(len(self)) - starts[strata]
        counts = np.empty(len(self), int)
        counts[units] = place_in_stratum < wanted[strata]
        return counts


def per_row(study: Study, given: ArrayLike | pd.Series, what: str) -> np.ndarray:
    """For the rows in use, from a value for each row that was given. `what` names it in errors."""
    if isinstance(given, str):
        raise PLSError(f"With an estimator, {what} is a value per row of X, not a name such as {given!r}.")
    ids = study.x.sample_ids
    if isinstance(given, pd.Series) and ids is not None and given.index.is_unique:
        labels = as_text(given.index)
        if given.index.dtype.kind not in "iu" or (given.index.name is not None and ids.isin(labels).any()):
            return given.set_axis(labels).reindex(ids).to_numpy()
    values, rows = np.asarray(given).reshape(-1), study.x.values.shape[0]
    if len(values) != rows:
        raise PLSError(f"{what} has {counted(len(values), 'value')} for {counted(rows, 'row')}.")
    return values[study.x.stored_rows()]


def lies_within(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether the rows that share an inner label always share their outer one."""
    inner, outer = pd.factorize(inner)[0], pd.factorize(outer)[0]
    one_of_each = np.empty(inner.max() + 1, outer.dtype)
    one_of_each[inner] = outer
    return np.array_equal(one_of_each[inner], outer)


def studies_of(study: Study) -> np.ndarray:
    """The number of each row's study. Without `study` in the design, there is one."""
    return np.zeros(len(study), int) if study.study_column is None else Levels.of(study.x, study.study_column).codes


def by_study(study: Study) -> Study:
    """With its studies as the units."""
    return replace(
        study, subjects=studies_of(study), subject_name=column_of(str(study.study_column)), study_column=None
    )


def units_of(study: Study) -> Units:
    n, ids = len(study), study.x.sample_ids
    order = np.arange(n) if ids is None else np.asarray(ids.argsort(kind="stable"))
    of_row = np.empty(n, int)
    of_row[order] = np.arange(n) if study.subjects is None else pd.factorize(study.subjects[order])[0]
    return Units(
        of_row, strata_of(study, of_row), order, "sample" if study.subjects is None else str(study.subject_name)
    )


def strata_of(study: Study, of_row: np.ndarray, order: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Of the units, given that of each row. A permutation has the responses in another `order`."""
    own = study.strata()
    codes = np.zeros(len(of_row), np.int32) if own is None else own[order].astype(np.int32)
    if study.study_column is not None:
        studies = studies_of(study).astype(np.int32)
        if not lies_within(studies, of_row):  # or else each unit would be alone in its stratum
            codes = codes * (studies.max() + 1) + studies
    strata = np.full(of_row.max() + 1, codes.max())
    np.minimum.at(strata, of_row, codes)
    return strata


def explained(message: str, study: Study) -> str:
    """An error about the subjects also says where they came from, if nobody named them."""
    return " ".join([message, *study.subject_notes])


def _units_by_class(study: Study, units: Units) -> np.ndarray:
    assert study.labels is not None
    count = len(study.labels.classes)
    return np.bincount(pd.unique(units.of_row * count + study.labels.codes) % count, minlength=count)


def check_classes(study: Study, advice: str = "Leave it out with `where`, or merge it with another class.") -> None:
    """A class that lies in one unit is never in training when it is tested."""
    if study.labels is None:
        return
    units = units_of(study)
    lonely = study.labels.classes[_units_by_class(study, units) == 1]
    if len(lonely):
        needed = units.counted(2).replace("2", "two", 1)
        raise PLSError(
            f"Validation needs at least {needed} in every class, but there is only one in {listing(lonely)}. "
            + explained(advice, study)
        )


def scarcity(study: Study, what: str) -> list[str]:
    """A warning, if resamples would be too much alike to show how a new study might differ."""
    units = units_of(study)
    if len(units) < FEWEST_UNITS:
        few = f"only {units.counted()}"
    elif study.labels is not None and (sizes := _units_by_class(study, units)).min() < FEWEST_IN_A_STRATUM:
        few = f"only {units.counted(sizes.min())} in the class {listing(study.labels.classes[[sizes.argmin()]])}"
    elif study.study_column is not None and len(units) < FEWEST_IN_A_STRATUM * len(np.unique(units.strata)):
        part = "" if study.labels is None else "class of a "
        few = (
            f"on average fewer than {units.counted(FEWEST_IN_A_STRATUM)} in each {part}{column_of(study.study_column)}"
        )
    else:
        return []
    return [f"{what} has {few}, which is too few to resample: its results look more certain than they are."]
