"""Groups of columns, which may overlap and need not be contiguous."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import PLSError, counted, listing
from .table import as_text


@dataclass(frozen=True, eq=False)
class Groups:
    """Group k holds the columns `members[pointer[k]:pointer[k + 1]]`; subgroups cut those runs finer."""

    names: list[str]
    members: np.ndarray
    pointer: np.ndarray
    sub_pointer: np.ndarray
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    @property
    def owners(self) -> np.ndarray:
        """The group of each entry of `members`."""
        return np.repeat(np.arange(len(self)), np.diff(self.pointer))

    def norms(self, weights: np.ndarray) -> np.ndarray:
        """Each group's norm in each column of the weights."""
        return np.sqrt(np.add.reduceat(weights[self.members] ** 2, self.pointer[:-1]))

    def is_valid(self, width: int) -> bool:
        """Whether the arrays describe groups that cover this many columns."""
        for cuts in (self.pointer, self.sub_pointer):
            if (
                cuts.ndim != 1
                or cuts.dtype.kind != "i"
                or cuts[0]
                or cuts[-1] != len(self.members)
                or min(np.diff(cuts)) < 1
            ):
                return False
        covered = self.members.dtype.kind == "i" and np.array_equal(np.unique(self.members), np.arange(width))
        return covered and self.members.ndim == 1 and len(self.pointer) == len(self) + 1

    def of_columns(self) -> np.ndarray:
        """Each column's group name, or names."""
        labels = np.full(self.members.max() + 1, "", dtype=object)
        for column, owner in zip(self.members.tolist(), self.owners.tolist(), strict=True):
            labels[column] += "; " * bool(labels[column]) + self.names[owner]
        return labels


def _is_collection(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset | range | np.ndarray | pd.Index | pd.Series)


def _pairs(given: Any, columns: pd.Index, named: bool, what: str) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Column positions and their labels, and notes."""
    if isinstance(given, pd.Series) and named and given.index.dtype.kind not in "iu":
        features, labels = list(given.index), list(given)
    elif isinstance(given, Mapping):
        nested = any(map(_is_collection, given.values()))
        if nested and not all(map(_is_collection, given.values())):
            raise PLSError(f"{what} must map each feature to a group, or each group to a list of features.")
        features = [item for items in given.values() for item in items] if nested else list(given)
        labels = [key for key, items in given.items() for _ in items] if nested else list(given.values())
    else:
        listed = np.asarray(given, dtype=None if isinstance(given, np.ndarray) else object)
        if listed.shape != (len(columns),):
            raise PLSError(f"{what} has {counted(listed.size, 'label')} for {counted(len(columns), 'column')}.")
        return np.arange(len(columns)), listed, []
    positions = columns.get_indexer(as_text(features))
    if features and all(isinstance(item, int | np.integer) for item in features) and (positions < 0).all():
        positions = np.array([item if 0 <= item < len(columns) else -1 for item in features])
    if not (positions >= 0).any():
        raise PLSError(
            f"{what} names none of the data's columns. It has {listing(features, 3) or 'no features'}; "
            f"the data have {listing(columns, 3)}."
        )
    absent = dict.fromkeys(item for item, at in zip(features, positions, strict=True) if at < 0)
    notes = [f"{what}: {counted(len(absent), 'feature')} not in the data ({listing(absent, 3)})."] * bool(absent)
    return positions[positions >= 0], np.array(labels, dtype=object)[positions >= 0], notes


def _memberships(
    given: Any, columns: pd.Index, named: bool, what: str
) -> tuple[np.ndarray, np.ndarray, list[str], list[str]]:
    """Column positions with a group number each, the group names, and notes."""
    positions, labels, notes = _pairs(given, columns, named, what)
    codes, distinct = pd.factorize(labels)
    names = list(as_text(list(distinct)))
    positions, codes = positions[codes >= 0], codes[codes >= 0]
    left = np.flatnonzero(np.bincount(positions, minlength=len(columns)) == 0)
    if len(left):
        notes.append(
            f"{what}: {counted(len(left), 'column')} in no group; each is its own ({listing(columns[left], 3)})."
        )
        positions, codes = np.r_[positions, left], np.r_[codes, len(names) + np.arange(len(left))]
        taken = set(names)
        names += [f"{name} (alone)" if name in taken else name for name in columns[left]]
    return positions, codes, names, notes


def resolve_groups(given: Any, subgroups: Any, columns: pd.Index, named: bool, side: str) -> Groups | None:
    """Groups from a label per column, a feature → group mapping or a group → features mapping.

    Groups are ordered by their first column, so the order in which they were listed changes nothing.
    """
    if given is None:
        if subgroups is not None:
            raise PLSError(f"The subgroups of {side} need groups to lie in.")
        return None
    width = len(columns)
    positions, codes, names, notes = _memberships(given, columns, named, f"The grouping of {side}")
    first = np.full(len(names), width)
    np.minimum.at(first, codes, positions)
    order = sorted(range(len(names)), key=lambda k: (first[k], names[k]))
    keys = np.sort(np.argsort(order)[codes] * width + positions)
    owners, members = np.divmod(keys[np.r_[True, np.diff(keys) > 0]], width)
    inner = np.zeros(width, dtype=int)
    if subgroups is not None:
        positions, codes, _, more = _memberships(subgroups, columns, named, f"The subgrouping of {side}")
        inner[positions] = codes
        if len(clash := positions[inner[positions] != codes]):
            raise PLSError(f"Subgroups cannot overlap, but {listing(columns[np.unique(clash)])} lie in several.")
        members = members[np.lexsort((inner[members], owners))]
        notes += more
    ends = np.diff(owners) != 0
    return Groups(
        [names[k] for k in order],
        members,
        np.flatnonzero(np.r_[True, ends, True]),
        np.flatnonzero(np.r_[True, ends | (np.diff(inner[members]) != 0), True]),
        tuple(notes),
    )


def labels_from_cuts(cuts: Any, width: int) -> np.ndarray:
    """Group numbers from R's `ind.block`: the last column of each group but the final one, from 1."""
    cuts = np.atleast_1d(np.asarray(cuts, dtype=float))
    if cuts.ndim > 1 or not np.all(cuts == np.floor(cuts)) or not np.all(np.diff([0, *cuts, width]) > 0):
        raise PLSError(
            f"Cut points must be increasing whole numbers from 1 to {width - 1} (the last column of each "
            f"group but the final one), not {listing(f'{cut:g}' for cut in cuts.flat)}."
        )
    return np.searchsorted(cuts, np.arange(width), side="right") + 1
