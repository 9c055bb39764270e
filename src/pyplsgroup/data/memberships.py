"""Which columns belong to which group, from any of the forms in which a user may say so."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeGuard

import numpy as np
import pandas as pd

from ..errors import PLSError, counted, listing
from .spelling import refuse_sheet_errors
from .table import as_text
from .types import Grouping


@dataclass(frozen=True, eq=False)
class Memberships:
    """Column `positions[i]` is in the group `names[codes[i]]`."""

    positions: np.ndarray
    codes: np.ndarray
    names: list[str]
    notes: list[str]

    def ungrouped(self, width: int) -> np.ndarray:
        """The columns that are in no group."""
        return np.flatnonzero(np.bincount(self.positions, minlength=width) == 0)

    def sizes(self) -> np.ndarray:
        """The columns in each group. One that was listed twice counts once."""
        codes, _ = np.unique([self.codes, self.positions], axis=1)
        return np.bincount(codes, minlength=len(self.names))

    def only(self, wanted: np.ndarray) -> "Memberships":
        """Without the groups that are not marked as wanted."""
        kept = wanted[self.codes]
        new_codes = np.cumsum(wanted) - 1
        names = [self.names[k] for k in np.flatnonzero(wanted)]
        return Memberships(self.positions[kept], new_codes[self.codes[kept]], names, self.notes)

    def noting(self, note: str) -> "Memberships":
        return replace(self, notes=[*self.notes, note])

    def with_singletons(self, alone: np.ndarray, columns: pd.Index, what: str) -> "Memberships":
        """With a group at the end for each of these columns."""
        if not len(alone):
            return self
        taken = set(self.names)
        return Memberships(
            np.concatenate([self.positions, alone]),
            np.concatenate([self.codes, len(self.names) + np.arange(len(alone))]),
            self.names + [f"{name} (alone)" if name in taken else name for name in columns[alone]],
            self.notes,
        ).noting(
            f"{what}: {counted(len(alone), 'column')} in no group; each is its own ({listing(columns[alone], 3)})."
        )


@dataclass(frozen=True, eq=False)
class _Labelled:
    """Column `positions[i]` was given the label `labels[i]`, which may be missing."""

    positions: np.ndarray
    labels: np.ndarray
    notes: list[str]


def find_memberships(given: Grouping, columns: pd.Index, named: bool, what: str) -> Memberships:
    """Number the groups, and find their columns.

    `named` says whether the columns' names are the data's own, and `what` is the grouping's name in messages.
    """
    labelled = _label_columns(given, columns, named, what)
    codes, distinct = pd.factorize(labelled.labels)
    names = list(as_text(list(distinct)))
    refuse_sheet_errors(names, what)
    has_label = codes >= 0
    return Memberships(labelled.positions[has_label], codes[has_label], names, labelled.notes)


def _label_columns(given: Grouping, columns: pd.Index, named: bool, what: str) -> _Labelled:
    if isinstance(given, pd.Series) and named and given.index.dtype.kind not in "iu":
        return _locate(list(given.index), list(given), columns, what)
    if isinstance(given, Mapping):
        return _from_mapping(given, columns, what)
    labels = np.asarray(given) if isinstance(given, np.ndarray) else np.asarray(given, dtype=object)
    if labels.shape != (len(columns),):
        raise PLSError(f"{what} has {counted(labels.size, 'label')} for {counted(len(columns), 'column')}.")
    return _Labelled(np.arange(len(columns)), labels, [])


def _is_collection(value: object) -> TypeGuard[Collection[object]]:
    return isinstance(value, (list, tuple, set, frozenset, range, np.ndarray, pd.Index, pd.Series))


def _from_mapping(given: Mapping, columns: pd.Index, what: str) -> _Labelled:
    """From a mapping of each feature to its group, or of each group to its features."""
    if not any(map(_is_collection, given.values())):
        return _locate(list(given), list(given.values()), columns, what)
    features: list[object] = []
    labels: list[object] = []
    for group, members in given.items():
        if not _is_collection(members):
            raise PLSError(f"{what} must map each feature to a group, or each group to a list of features.")
        features.extend(members)
        labels.extend([group] * len(members))
    return _locate(features, labels, columns, what)


def _locate(features: Sequence[object], labels: Sequence[object], columns: pd.Index, what: str) -> _Labelled:
    """Find each labelled feature among the columns. Whole numbers that name no column are positions from 0."""
    positions = columns.get_indexer(as_text(features))
    if (positions < 0).all():
        numbers = [feature for feature in features if isinstance(feature, (int, np.integer))]
        if len(numbers) == len(features):
            positions = np.array([number if 0 <= number < len(columns) else -1 for number in numbers])
    found = positions >= 0
    if not found.any():
        examples = listing(features, 3) if features else "no features"
        raise PLSError(
            f"{what} names none of the data's columns. It has {examples}; the data have {listing(columns, 3)}."
        )
    notes = []
    absent = dict.fromkeys(features[i] for i in np.flatnonzero(~found).tolist())
    if absent:
        notes.append(f"{what}: {counted(len(absent), 'feature')} not in the data ({listing(absent, 3)}).")
    return _Labelled(positions[found], np.array(labels, dtype=object)[found], notes)
