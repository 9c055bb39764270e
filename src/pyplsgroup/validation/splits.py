"""Splitting the rows into folds. Every draw is made in sorted-ID order, so row order changes nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol, TypeAlias, cast, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.study import Fold, Study, order_by_value
from ..errors import PLSError, check_count, counted
from ..runtime.parallel import generator
from .units import Units, by_study, check_classes, explained, lies_within, per_row, strata_of, studies_of, units_of

MAX_RESAMPLES = 1_000_000
Splits: TypeAlias = Iterable[tuple[ArrayLike, ArrayLike]]  # the training rows and the test rows of each fold


@runtime_checkable
class Splitter(Protocol):
    """One of scikit-learn's, such as `GroupKFold`."""

    def split(self, X: np.ndarray, y: np.ndarray | None, groups: np.ndarray | None) -> Splits: ...


@dataclass(frozen=True, eq=False)
class FoldColumn:
    """It has a label for each row that was given, so it serves any part of those rows."""

    labels: ArrayLike | pd.Series
    name: str | None = None

    @classmethod
    def of(cls, folds: object) -> "FoldColumn | None":
        """If `folds` is a value per row, and not pairs of training and test rows."""
        if isinstance(folds, str) or not isinstance(folds, Iterable):
            return None
        first = next(iter(folds), ())
        if np.iterable(first) and not isinstance(first, str):
            return None
        if isinstance(folds, pd.DataFrame) and folds.shape[1] == 1:
            return cls.of(folds.iloc[:, 0])
        if isinstance(folds, pd.Series):
            return cls(folds, folds.name if isinstance(folds.name, str) else None)
        return cls(np.array(folds))

    def count(self, study: Study | None = None) -> int:
        """Of the folds among a study's rows, or by default among all."""
        labels = np.ravel(np.asarray(self.labels)) if study is None else per_row(study, self.labels, "`folds`")
        return pd.Series(labels).nunique()

    def codes(self, study: Study) -> np.ndarray:
        """Each row's fold, counting from 0 in the order of the labels."""
        labels = per_row(study, self.labels, "`folds`")
        if (unknown := pd.isna(labels)).any():
            raise PLSError(f"`folds` has no value for {study.x.place(int(unknown.argmax()))}.")
        names, codes = np.unique(labels.astype(str), return_inverse=True)
        if len(names) < 2:
            raise PLSError(f"`folds` puts every row in the fold {names[0]}, which leaves none to train on.")
        if np.isin(names, ["-1", "-1.0"]).any():
            raise PLSError(
                "`folds` has the value -1, but every row of a fold column is held out in turn. Renumber that fold or, "
                "for rows that are only trained on, use scikit-learn's PredefinedSplit."
            )
        if study.subjects is not None and not lies_within(study.subjects, codes):
            message = f"`folds` splits the rows of one {study.subject_name}, which must stay together."
            raise PLSError(explained(message, study))
        return np.argsort(order_by_value(names))[codes]

    def check(self, study: Study) -> None:
        by_fold = replace(study, subjects=self.codes(study), subject_name=self.name or "`folds`", study_column=None)
        check_classes(by_fold, "Spread each class over several folds.")


Folds: TypeAlias = int | str | Splitter | Splits | FoldColumn | ArrayLike


class _Unstated(int):
    """A number of folds that the user did not give, so that a design with studies may have its own."""


DEFAULT_FOLDS: int = _Unstated(5)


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
            message = f"Fold {k} has a {study.subject_name} on both sides. Give a number, or a splitter for groups."
            raise PLSError(explained(message, study))
        if tested[test].any():
            repeat, tested[:] = repeat + 1, False
        tested[test] = True
        folds.append(Fold(test, repeat, None if len(train) + len(test) == n else train))
    if not folds:
        raise PLSError("`folds` gave no folds.")
    return folds


def _dealt(units: Units, count: int, repeat: int, shuffled: np.ndarray | None) -> list[Fold]:
    """The units are dealt out like cards: as they come, or in the `shuffled` order within each stratum."""
    fold_of_unit = np.arange(len(units))
    if shuffled is not None:
        fold_of_unit[units.by_stratum(shuffled)] = np.arange(len(units)) % count
    return _numbered(fold_of_unit[units.of_row], repeat)


def _numbered(fold_of_row: np.ndarray, repeat: int = 0) -> list[Fold]:
    by_fold, ends = fold_of_row.argsort(kind="stable"), np.bincount(fold_of_row).cumsum().tolist()
    return [Fold(by_fold[start:end], repeat) for start, end in pairwise([0, *ends])]


@dataclass(frozen=True)
class Scheme:
    """`folds` is a number, "loo", a `FoldColumn`, a scikit-learn splitter, or a list of (train, test) rows."""

    folds: Folds = DEFAULT_FOLDS
    repeats: int = 1
    seed: int = 0

    @property
    def portable_folds(self) -> int | str:
        """What `folds` becomes on other rows, which given folds would not fit."""
        if isinstance(self.folds, str):
            return self.folds
        if isinstance(self.folds, FoldColumn):
            return self.folds.count()
        return int(self.folds) if isinstance(self.folds, int | np.integer) else 5

    @property
    def is_none(self) -> bool:
        """Whether nothing is held out, which only a permutation test of singular values allows."""
        return isinstance(self.folds, str) and self.folds.lower() == "none"

    @property
    def is_drawn(self) -> bool:
        """Whether the folds are made here. If so, their number does not depend on the responses."""
        return isinstance(self.folds, int | np.integer | str | FoldColumn)

    @property
    def _is_loo(self) -> bool:
        return isinstance(self.folds, str) and self.folds.lower() == "loo"

    def _leaves_studies_out(self, study: Study) -> bool:
        is_open = self._is_loo or isinstance(self.folds, _Unstated)
        return is_open and study.leaves_studies_out and bool(studies_of(study).any())

    def _leaves_one_out(self, study: Study) -> bool:
        """Also where the default would be more folds than there are subjects."""
        has_default = isinstance(self.folds, _Unstated) and study.subjects is not None
        return self._is_loo or (has_default and 1 < len(units_of(study)) < DEFAULT_FOLDS)

    def settled(self, study: Study) -> "Scheme":
        """With no default left to work out."""
        return replace(self, folds="loo") if self._leaves_studies_out(study) or self._leaves_one_out(study) else self

    def check(self, study: Study) -> None:
        """Every class must be in training whenever it is tested."""
        check_classes(study)
        if isinstance(self.folds, FoldColumn):
            self.folds.check(study)
        if self._leaves_studies_out(study):
            check_classes(by_study(study), "Give a number of folds, so that no study is left out whole.")

    def describe(self, study: Study) -> "DescribedFolds":
        by = None if study.subjects is None else study.subject_name
        if self._leaves_studies_out(study):
            return DescribedFolds.leaving_out(by_study(study).subject_name)
        if self._leaves_one_out(study):
            return DescribedFolds.leaving_out(by)
        if isinstance(self.folds, FoldColumn):
            text = f"{self.folds.count(study)} folds " + (f"from {self.folds.name}" if self.folds.name else "as given")
        elif isinstance(self.folds, Splitter):
            text = type(self.folds).__name__
        else:
            text = "given folds" if isinstance(self.folds, Iterable) else f"{self.folds} folds"
        if self.repeats > 1:
            text += f" × {counted(self.repeats, 'repeat')}"
        described = DescribedFolds(text if by is None else f"{text}, by {by}")
        described.drawn = int(self.folds) if isinstance(self.folds, int | np.integer) else None
        described.repeats, described.by = self.repeats, by
        return described

    def inner(self, study: Study) -> "Scheme":
        """The scheme for tuning on part of the rows."""
        if self._leaves_studies_out(study):
            return self
        is_column = isinstance(self.folds, FoldColumn)
        if isinstance(self.folds, FoldColumn) and self.folds.count(study) > 1:
            return self
        folds = self.portable_folds
        if is_column or (self._is_loo and study.leaves_studies_out):  # only one is left
            folds = int(DEFAULT_FOLDS)
        is_predefined = hasattr(self.folds, "test_fold")
        if isinstance(folds, str) or (isinstance(self.folds, Splitter) and not is_predefined):
            return self
        return Scheme(min(folds, len(units_of(study))), self.repeats, self.seed)

    def draw(self, study: Study) -> list[Fold]:
        check_count("repeats", self.repeats, most=10_000)
        if isinstance(self.folds, FoldColumn):
            if self.repeats > 1:
                raise PLSError("`repeats` does not apply to a column of folds, which would be the same each time.")
            folds = _numbered(self.folds.codes(study))
        elif not self.is_drawn and isinstance(self.folds, Splitter | Iterable):
            folds = self._given(cast(Splitter | Splits, self.folds), study)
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
        try:
            splits = list(given.split(np.empty((len(study), 1)), study.strata(), study.subjects))
        except ValueError as error:
            raise PLSError(f"{type(given).__name__} cannot split these data: {error}") from None
        return _from_splits(splits, study)

    def _drawn(self, study: Study) -> list[Fold]:
        leaves_studies_out = self._leaves_studies_out(study)
        units = units_of(by_study(study) if leaves_studies_out else study)
        if leaves_studies_out or self._leaves_one_out(study):  # there is nothing to repeat
            return _dealt(units, len(units), 0, None)
        count = check_count("folds (a number, or loo)", self.folds, 2)
        if count > len(units):
            message = f"folds is {count}, but there are only {units.counted()}. Use fewer folds, or loo."
            raise PLSError(explained(message, study))
        folds = []
        for repeat in range(self.repeats):
            folds += _dealt(units, count, repeat, generator(self.seed, repeat).permutation(len(units)))
        return folds

    def draw_permuted(self, study: Study, shuffles: list[np.ndarray]) -> list[list[Fold]]:
        """What `draw` gives with each shuffle of the responses."""
        if isinstance(self.folds, Splitter):
            return [self.draw(study.with_responses_of(permutation_indices)) for permutation_indices in shuffles]
        folds = self.draw(study)
        count = self.settled(study).folds
        if study.kinds is None or not isinstance(count, int | np.integer):
            return [folds] * len(shuffles)
        units, count, drawn = units_of(study), int(count), []
        orders = [generator(self.seed, repeat).permutation(len(units)) for repeat in range(self.repeats)]
        for permutation_indices in shuffles:
            own = replace(units, strata=strata_of(study, units.of_row, permutation_indices))
            drawn.append([fold for repeat, order in enumerate(orders) for fold in _dealt(own, count, repeat, order)])
        return drawn


class DescribedFolds(str):
    """Such as "5 folds × 2 repeats", with the values that a report puts in its own words."""

    drawn: int | None = None  # how many, if they were drawn at random
    repeats: int = 1
    by: str | None = None  # what was kept together
    leaves_one_out: bool = False

    @classmethod
    def leaving_out(cls, by: str | None) -> "DescribedFolds":
        described = cls("leave-one-out" if by is None else f"leave one {by} out")
        described.by, described.leaves_one_out = by, True
        return described
