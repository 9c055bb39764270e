"""Splitting and resampling rows. Every draw is made in sorted-ID order, so row order changes nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.study import Study
from ..errors import PLSError, check_count, counted, listing

MAX_RESAMPLES = 1_000_000
FEWEST_UNITS, FEWEST_IN_A_CLASS = 10, 3  # to resample without a warning

Splits: TypeAlias = Iterable[tuple[ArrayLike, ArrayLike]]  # the training rows and the test rows of each fold


@runtime_checkable
class Splitter(Protocol):
    """One of scikit-learn's, such as `GroupKFold`."""

    def split(self, X: np.ndarray, y: np.ndarray | None, groups: np.ndarray | None) -> Splits: ...


Folds: TypeAlias = int | str | Splitter | Splits


@dataclass(frozen=True, eq=False)
class Fold:
    test: np.ndarray
    repeat: int = 0
    given_train: np.ndarray | None = None  # by default, every other row

    def train(self, n: int) -> np.ndarray:
        return np.delete(np.arange(n), self.test) if self.given_train is None else self.given_train


@dataclass(frozen=True, eq=False)
class Units:
    """What is resampled: subjects, or else single rows."""

    of_row: np.ndarray
    strata: np.ndarray  # each unit's class, or its rows' lowest
    order: np.ndarray  # the rows by sorted ID
    name: str  # "sample", or the column that `by` names

    def __len__(self) -> int:
        return len(self.strata)

    def counted(self, count: int | None = None) -> str:
        """So many of them in words, or by default all. A column's name may have no plural."""
        count = len(self) if count is None else count
        if self.name in ("sample", "subject"):
            return counted(count, self.name)
        return f"{counted(count, 'value')} of {self.name}"

    def shuffled(self, rng: np.random.Generator) -> np.ndarray:
        """The units in random order within each stratum."""
        units = rng.permutation(len(self))
        return units[np.argsort(self.strata[units], kind="stable")]

    def rows(self, counts: np.ndarray) -> np.ndarray:
        """The rows of each unit, as many times as it was drawn."""
        return np.repeat(np.arange(len(self.of_row)), counts[self.of_row])

    def drawn(self, rng: np.random.Generator, fraction: float) -> np.ndarray:
        """That share of each stratum's units, as counts; at least one of each and, where possible, not all."""
        sizes = np.bincount(self.strata)
        wanted = np.clip(np.round(fraction * sizes), 1, np.maximum(sizes - 1, 1))
        units = self.shuffled(rng)
        strata, starts = self.strata[units], np.cumsum(sizes) - sizes
        place_in_stratum = np.arange(len(self)) - starts[strata]
        counts = np.empty(len(self), int)
        counts[units] = place_in_stratum < wanted[strata]
        return counts


def units_of(study: Study) -> Units:
    n, ids = len(study), study.x.sample_ids
    order = np.arange(n) if ids is None else np.asarray(ids.argsort(kind="stable"))
    of_row = np.empty(n, int)
    of_row[order] = np.arange(n) if study.subjects is None else pd.factorize(study.subjects[order])[0]
    codes = np.zeros(n, np.int32) if study.labels is None else study.labels.strata().astype(np.int32)
    strata = np.full(of_row.max() + 1, codes.max())
    np.minimum.at(strata, of_row, codes)
    return Units(of_row, strata, order, "sample" if study.subjects is None else str(study.subject_name))


def generator(seed: int, *stream: int) -> np.random.Generator:
    """Each repeat or resample has its own stream, so that threads can take them in any order."""
    return np.random.default_rng([check_count("seed", seed, 0, 2**63), *stream])


def _units_by_class(study: Study, units: Units) -> np.ndarray:
    assert study.labels is not None
    count = len(study.labels.classes)
    return np.bincount(pd.unique(units.of_row * count + study.labels.codes) % count, minlength=count)


def check_classes(study: Study) -> None:
    """A class that lies in one unit is never in training when it is tested."""
    if study.labels is None:
        return
    units = units_of(study)
    lonely = study.labels.classes[_units_by_class(study, units) == 1]
    if len(lonely):
        needed = units.counted(2).replace("2", "two", 1)
        raise PLSError(
            f"Validation needs at least {needed} in every class, but there is only one in {listing(lonely)}. "
            "Leave it out with `where`, or merge it with another class."
        )


def scarcity(study: Study, what: str) -> list[str]:
    """A warning, if resamples would be too much alike to show how a new study might differ."""
    units = units_of(study)
    if len(units) < FEWEST_UNITS:
        few = f"only {units.counted()}"
    elif study.labels is not None and (sizes := _units_by_class(study, units)).min() < FEWEST_IN_A_CLASS:
        few = f"only {units.counted(sizes.min())} in the class {listing(study.labels.classes[[sizes.argmin()]])}"
    else:
        return []
    return [f"{what} has {few}, which is too few to resample: its results look more certain than they are."]


def _from_splits(splits: Splits, study: Study) -> list[Fold]:
    """A new repeat starts whenever a row is tested again."""
    n, folds, repeat = len(study), [], 0
    tested = np.zeros(n, bool)
    for k, pair in enumerate(splits, 1):
        try:
            train, test = (np.unique(np.arange(n)[np.asarray(part)]) for part in pair)
        except (IndexError, TypeError, ValueError):
            raise PLSError(f"Fold {k} is not a pair (train, test) of row positions below {n}.") from None
        if not len(test) or np.isin(test, train).any():
            raise PLSError(f"Fold {k} has no test rows, or has some that it also trains on.")
        if study.subjects is not None and np.isin(study.subjects[test], study.subjects[train]).any():
            raise PLSError(f"Fold {k} has a subject on both sides. With `by`, use a splitter for groups.")
        if tested[test].any():
            repeat, tested[:] = repeat + 1, False
        tested[test] = True
        folds.append(Fold(test, repeat, None if len(train) + len(test) == n else train))
    if not folds:
        raise PLSError("`folds` gave no folds.")
    return folds


def _dealt(units: Units, count: int, repeat: int, rng: np.random.Generator | None) -> list[Fold]:
    """The units are dealt out like cards: as they come, or shuffled within each stratum."""
    fold_of_unit = np.arange(len(units))
    if rng is not None:
        fold_of_unit[units.shuffled(rng)] = np.arange(len(units)) % count
    fold_of_row = fold_of_unit[units.of_row]
    tests = np.split(np.argsort(fold_of_row, kind="stable"), np.cumsum(np.bincount(fold_of_row))[:-1])
    return [Fold(test, repeat) for test in tests]


@dataclass(frozen=True)
class Scheme:
    """`folds` is a number, "loo", a scikit-learn splitter, or a list of (train, test) rows."""

    folds: Folds = 5
    repeats: int = 1
    seed: int = 0

    @property
    def portable_folds(self) -> int | str:
        """What `folds` becomes on other rows, which given folds would not fit."""
        if isinstance(self.folds, str):
            return self.folds
        return int(self.folds) if isinstance(self.folds, int | np.integer) else 5

    def describe(self, study: Study) -> str:
        if isinstance(self.folds, str):
            return "leave-one-out" if study.subjects is None else f"leave one {study.subject_name} out"
        if isinstance(self.folds, Splitter):
            text = type(self.folds).__name__
        else:
            text = "given folds" if isinstance(self.folds, Iterable) else f"{self.folds} folds"
        if self.repeats > 1:
            text += f" × {counted(self.repeats, 'repeat')}"
        return text if study.subjects is None else f"{text}, by {study.subject_name}"

    def inner(self, study: Study) -> "Scheme":
        """The scheme for tuning on part of the rows."""
        folds = self.portable_folds
        is_predefined = hasattr(self.folds, "test_fold")
        if isinstance(folds, str) or (isinstance(self.folds, Splitter) and not is_predefined):
            return self
        return Scheme(min(folds, len(units_of(study))), self.repeats, self.seed)

    def draw(self, study: Study) -> list[Fold]:
        check_count("repeats", self.repeats, most=10_000)
        if isinstance(self.folds, Splitter | Iterable) and not isinstance(self.folds, str):
            folds = self._given(self.folds, study)
        else:
            folds = self._drawn(study)
        for fold in folds:
            training = len(study) - len(fold.test) if fold.given_train is None else len(fold.given_train)
            if training < 2:
                raise PLSError(
                    f"With {counted(len(study), 'sample')}, a training fold has fewer than 2 rows. "
                    "Use more folds or rows."
                )
        return folds

    def _given(self, given: Splitter | Splits, study: Study) -> list[Fold]:
        if self.repeats > 1:
            raise PLSError("`repeats` does not apply to a splitter or to given folds.")
        if not isinstance(given, Splitter):
            return _from_splits(given, study)
        codes = None if study.labels is None else study.labels.strata()
        try:
            splits = list(given.split(np.empty((len(study), 1)), codes, study.subjects))
        except ValueError as error:
            raise PLSError(f"{type(given).__name__} cannot split these data: {error}") from None
        return _from_splits(splits, study)

    def _drawn(self, study: Study) -> list[Fold]:
        units = units_of(study)
        if isinstance(self.folds, str) and self.folds.lower() == "loo":  # there is nothing to repeat
            return _dealt(units, len(units), 0, None)
        count = check_count("folds (a number, or loo)", self.folds, 2)
        if count > len(units):
            raise PLSError(f"folds is {count}, but there are only {units.counted()}. Use fewer folds, or loo.")
        folds = []
        for repeat in range(self.repeats):
            folds += _dealt(units, count, repeat, generator(self.seed, repeat))
        return folds
