"""Splitting and resampling rows. Every draw is made in sorted-ID order, so row order changes nothing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data.study import Study
from ..errors import PLSError, check_count, counted, listing

MAX_RESAMPLES = 1_000_000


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

    def __len__(self) -> int:
        return len(self.strata)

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
        counts = np.empty(len(self), int)
        counts[units] = (
            np.arange(len(self)) - (np.cumsum(sizes) - sizes)[self.strata[units]] < wanted[self.strata[units]]
        )
        return counts


def units_of(samples: Study) -> Units:
    n, ids = len(samples), samples.x.sample_ids
    order = np.arange(n) if ids is None else np.asarray(ids.argsort(kind="stable"))
    of_row = np.empty(n, int)
    of_row[order] = np.arange(n) if samples.subjects is None else pd.factorize(samples.subjects[order])[0]
    codes = np.zeros(n, np.int32) if samples.codes is None else samples.codes.astype(np.int32)
    strata = np.full(of_row.max() + 1, codes.max())
    np.minimum.at(strata, of_row, codes)
    return Units(of_row, strata, order)


def generator(seed: Any, *stream: int) -> np.random.Generator:
    """Each repeat or resample has its own stream, so that threads can take them in any order."""
    return np.random.default_rng([check_count("seed", seed, 0, 2**63), *stream])


def check_classes(samples: Study) -> None:
    """A class that lies in one unit is never in training when it is tested."""
    if samples.classes is None:
        return
    units = units_of(samples)
    pairs = pd.unique(units.of_row * len(samples.classes) + samples.codes)
    lonely = samples.classes[np.bincount(pairs % len(samples.classes), minlength=len(samples.classes)) == 1]
    if len(lonely):
        unit = "sample" if samples.subjects is None else "subject"
        raise PLSError(
            f"Validation needs at least two {unit}s in every class, but there is only one in {listing(lonely)}. "
            "Leave it out with `where`, or merge it with another class."
        )


def _from_splits(splits: Any, samples: Study) -> list[Fold]:
    """A new repeat starts whenever a row is tested again."""
    n, folds, repeat = len(samples), [], 0
    tested = np.zeros(n, bool)
    for k, pair in enumerate(splits, 1):
        try:
            train, test = (np.unique(np.arange(n)[np.asarray(part)]) for part in pair)
        except (IndexError, TypeError, ValueError):
            raise PLSError(f"Fold {k} is not a pair (train, test) of row positions below {n}.") from None
        if not len(test) or np.isin(test, train).any():
            raise PLSError(f"Fold {k} has no test rows, or has some that it also trains on.")
        if samples.subjects is not None and np.isin(samples.subjects[test], samples.subjects[train]).any():
            raise PLSError(f"Fold {k} has a subject on both sides. With `by`, use a splitter for groups.")
        if tested[test].any():
            repeat, tested[:] = repeat + 1, False
        tested[test] = True
        folds.append(Fold(test, repeat, None if len(train) + len(test) == n else train))
    if not folds:
        raise PLSError("`folds` gave no folds.")
    return folds


@dataclass(frozen=True)
class Scheme:
    """`folds` is a number, "loo", a scikit-learn splitter, or a list of (train, test) rows."""

    folds: Any = 5
    repeats: int = 1
    seed: int = 0

    def describe(self, samples: Study) -> str:
        if isinstance(self.folds, str):
            return "leave-one-out" if samples.subjects is None else "leave-one-subject-out"
        if not isinstance(self.folds, int | np.integer):
            return type(self.folds).__name__ if hasattr(self.folds, "split") else "given folds"
        repeated = f" × {counted(self.repeats, 'repeat')}" * (self.repeats > 1)
        return f"{self.folds} folds{repeated}" + ", by subject" * (samples.subjects is not None)

    def inner(self, samples: Study) -> "Scheme":
        """The scheme for tuning on part of the rows."""
        if isinstance(self.folds, str) or (hasattr(self.folds, "split") and not hasattr(self.folds, "test_fold")):
            return self
        folds = self.folds if isinstance(self.folds, int | np.integer) else 5
        return Scheme(min(folds, len(units_of(samples))), self.repeats, self.seed)

    def draw(self, samples: Study) -> list[Fold]:
        folds = self._draw(samples)
        for fold in folds:
            if len(samples) - len(fold.test) < 2 or (fold.given_train is not None and len(fold.given_train) < 2):
                raise PLSError(
                    f"With {counted(len(samples), 'sample')}, a training fold has fewer than 2 rows. "
                    "Use more folds or rows."
                )
        return folds

    def _draw(self, samples: Study) -> list[Fold]:
        repeats = check_count("repeats", self.repeats, most=10_000)
        loo = isinstance(self.folds, str) and self.folds.lower() == "loo"
        if not isinstance(self.folds, str) and (hasattr(self.folds, "split") or np.iterable(self.folds)):
            if repeats > 1:
                raise PLSError("`repeats` does not apply to a splitter or to given folds.")
            if not hasattr(self.folds, "split"):
                return _from_splits(self.folds, samples)
            try:
                splits = list(self.folds.split(np.empty((len(samples), 1)), samples.codes, samples.subjects))
            except ValueError as error:
                raise PLSError(f"{type(self.folds).__name__} cannot split these data: {error}") from None
            return _from_splits(splits, samples)
        units = units_of(samples)
        count = len(units) if loo else check_count("folds (a number, or loo)", self.folds, 2)
        if count > len(units):
            raise PLSError(
                f"folds is {count}, "
                f"but there are only {counted(len(units), 'sample' if samples.subjects is None else 'subject')}."
            )
        folds = []
        for repeat in range(1 if loo else repeats):  # leaving one out has nothing to repeat
            dealt = np.arange(len(units))
            if not loo:
                dealt[units.shuffled(generator(self.seed, repeat))] = np.arange(len(units)) % count
            owners = dealt[units.of_row]
            tests = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
            folds += [Fold(test, repeat) for test in tests]
        return folds
