"""Groups of columns, which may overlap and need not be contiguous."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import OptionError, PLSError, counted, listing
from .table import Grouping, as_text, refuse_sheet_errors


@dataclass(frozen=True, eq=False)
class GroupRules:
    """Which of the given groups are used, and what becomes of the columns that are then in none."""

    ungrouped: str = "keep"  # each as a group of its own, or "drop"
    size: Sequence[float] | None = None  # of the smallest and the largest group
    standalone: Sequence[str] = ()  # columns that are never dropped: each is its own group, if it has no other
    are_needed: bool = False  # whether the penalty selects groups


@dataclass(frozen=True, eq=False)
class Groups:
    """Group k holds the columns `members[pointer[k]:pointer[k + 1]]`; subgroups cut those runs finer.

    A column that is in no group is left out of the model.
    """

    names: list[str]
    members: np.ndarray
    pointer: np.ndarray
    sub_pointer: np.ndarray
    width: int  # of the block
    notes: tuple[str, ...] = ()
    singletons: tuple[int, ...] = ()  # the groups that ungrouped=keep made; a model file omits them

    def __len__(self) -> int:
        return len(self.names)

    @property
    def owners(self) -> np.ndarray:
        """The group of each entry of `members`."""
        return np.repeat(np.arange(len(self)), np.diff(self.pointer))

    @property
    def used(self) -> np.ndarray | None:
        """The columns that are in some group, or None if all are."""
        covered = np.bincount(self.members, minlength=self.width) > 0
        return None if covered.all() else np.flatnonzero(covered)

    def norms(self, weights: np.ndarray) -> np.ndarray:
        """Each group's norm in each column of the weights."""
        return np.sqrt(np.add.reduceat(weights[self.members] ** 2, self.pointer[:-1]))

    def is_valid(self, width: int) -> bool:
        """Whether the arrays describe groups within this many columns."""
        if self.members.ndim != 1 or self.members.dtype.kind != "i":
            return False
        if not _is_pointer(self.pointer, len(self.members)) or not _is_pointer(self.sub_pointer, len(self.members)):
            return False
        if len(self.pointer) != len(self) + 1:
            return False
        return bool(self.members.min() >= 0 and self.members.max() < width)

    def of_columns(self) -> np.ndarray:
        """Each column's group name, or names. That of a column that was left out is empty."""
        labels = np.full(self.width, "", dtype=object)
        for column, owner in zip(self.members.tolist(), self.owners.tolist(), strict=True):
            if labels[column]:
                labels[column] += "; "
            labels[column] += self.names[owner]
        return labels


def _is_pointer(cuts: np.ndarray, length: int) -> bool:
    """Whether these are whole numbers that rise from 0 to `length`."""
    if cuts.ndim != 1 or cuts.dtype.kind != "i" or len(cuts) < 2:
        return False
    return bool(cuts[0] == 0 and cuts[-1] == length and (np.diff(cuts) > 0).all())


def resolve_groups(
    given: Grouping | None,
    subgroups: Grouping | None,
    columns: pd.Index,
    named: bool,
    side: str,
    rules: GroupRules,
    factors: Mapping[str, np.ndarray] | None = None,
) -> Groups | None:
    """Groups from a label per column, a feature → group mapping or a group → features mapping.

    Groups are ordered by their first column, so the order in which they were listed changes nothing.
    `named` says whether the columns' names are the data's own, and `side` is X or Y. The columns of each of the
    `factors` are a group, and the groupings are of the others. With none given, each of those is its own group.
    """
    if given is None and not factors:
        if subgroups is not None:
            raise PLSError(f"The subgroups of {side} need groups to lie in.")
        return None
    width = len(columns)
    what = f"The grouping of {side}"
    others = np.delete(np.arange(width), [j for own in (factors or {}).values() for j in own])
    given = columns[others].to_numpy() if given is None else given
    groups = _of_size(find_memberships(given, columns[others], named, what), rules.size, what).among(others, factors)
    if unknown := [name for name in rules.standalone if name not in columns]:
        raise PLSError(f"{side.lower()}_standalone names {listing(unknown)}, which {side} does not have.")
    alone = groups.ungrouped(width)
    stands_alone = columns[alone].isin(rules.standalone)
    groups, alone = groups.with_singletons(alone[stands_alone], columns, what), alone[~stands_alone]
    named_groups = len(groups.names)
    if rules.ungrouped == "keep":
        groups = groups.with_singletons(alone, columns, what)
    elif not named_groups:
        raise OptionError(f"{what} puts no column in a group, so ungrouped=drop leaves none.", "ungrouped")
    elif len(alone):
        groups = groups.noting(
            f"{what}: ungrouped=drop left out {counted(len(alone), 'column')} of {width:,}, with weight 0 "
            f"({listing(columns[alone], 3)})."
        )
    notes = list(groups.notes)
    order = _by_first_column(groups, width)
    ranks = np.argsort(order)

    # One number for each pair of a group and a column sorts the pairs, and shows which were listed twice.
    pairs = np.sort(ranks[groups.codes] * width + groups.positions)
    is_new = np.concatenate([[True], np.diff(pairs) > 0])
    owners, members = np.divmod(pairs[is_new], width)

    subgroup_of = np.zeros(width, dtype=int)
    if subgroups is not None:
        what = f"The subgrouping of {side}"
        finer = find_memberships(subgroups, columns[others], named, what).among(others, factors)
        finer = finer.with_singletons(np.intersect1d(finer.ungrouped(width), members), columns, what)
        notes += finer.notes
        subgroup_of = _subgroup_of_columns(finer, columns)
        members = members[np.lexsort((subgroup_of[members], owners))]  # by group, and then by subgroup

    group_changes = np.diff(owners) != 0
    subgroup_changes = np.diff(subgroup_of[members]) != 0
    return Groups(
        names=[groups.names[k] for k in order],
        members=members,
        pointer=_pointer(group_changes),
        sub_pointer=_pointer(group_changes | subgroup_changes),
        width=width,
        notes=tuple(notes),
        singletons=tuple(ranks[named_groups:].tolist()),
    )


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

    def among(self, places: np.ndarray, further: Mapping[str, np.ndarray] | None) -> "Memberships":
        """For a wider block, which has these columns in those places, and any further groups."""
        names, parts = list(further or ()), list((further or {}).values())
        codes = [np.full(len(own), len(self.names) + k) for k, own in enumerate(parts)]
        names = [f"factor({name})" if name in self.names else name for name in names]
        positions = np.concatenate([places[self.positions], *parts])
        return Memberships(positions, np.concatenate([self.codes, *codes]), self.names + names, self.notes)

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


def _of_size(groups: Memberships, limits: Sequence[float] | None, what: str) -> Memberships:
    """The groups whose number of columns in the data lies within the limits."""
    if limits is None or not groups.names:
        return groups
    smallest, largest = limits
    sizes = groups.sizes()
    fitting = (sizes >= smallest) & (sizes <= largest)
    if fitting.all():
        return groups
    wanted = f"at least {smallest:g}" if largest == np.inf else f"{smallest:g} to {largest:g}"
    if not fitting.any():
        raise OptionError(
            f"{what} has no group of {wanted} columns, as group.size asks. "
            f"In these data its groups have {sizes.min():,} to {sizes.max():,}.",
            "group.size",
        )
    left_out = sorted(groups.names[k] for k in np.flatnonzero(~fitting))
    return groups.only(fitting).noting(
        f"{what}: group.size left out {counted(len(left_out), 'group')} of {len(sizes):,}, "
        f"for not having {wanted} columns ({listing(left_out, 3)})."
    )


def _by_first_column(groups: Memberships, width: int) -> list[int]:
    """The groups' numbers in the order of their first columns, and of their names where those tie."""
    first = np.full(len(groups.names), width)
    np.minimum.at(first, groups.codes, groups.positions)
    return sorted(range(len(groups.names)), key=lambda k: (first[k], groups.names[k]))


def _subgroup_of_columns(subgroups: Memberships, columns: pd.Index) -> np.ndarray:
    """The number of the one subgroup that each column is in."""
    subgroup_of = np.zeros(len(columns), dtype=int)
    subgroup_of[subgroups.positions] = subgroups.codes
    overwritten = subgroup_of[subgroups.positions] != subgroups.codes
    if overwritten.any():
        shared = np.unique(subgroups.positions[overwritten])
        raise PLSError(f"Subgroups cannot overlap, but {listing(columns[shared])} lie in several.")
    return subgroup_of


def _pointer(changes: np.ndarray) -> np.ndarray:
    """Where each run starts and the last one ends, given whether each entry is followed by another run's."""
    return np.flatnonzero(np.concatenate([[True], changes, [True]]))


def labels_from_cuts(cuts: ArrayLike, width: int) -> np.ndarray:
    """Group numbers from R's `ind.block`: the last column of each group but the final one, from 1."""
    cuts = np.atleast_1d(np.asarray(cuts, dtype=float))
    if cuts.ndim > 1 or not np.all(cuts == np.floor(cuts)) or not np.all(np.diff([0, *cuts, width]) > 0):
        raise PLSError(
            f"Cut points must be increasing whole numbers from 1 to {width - 1} (the last column of each "
            f"group but the final one), not {listing(f'{cut:g}' for cut in cuts.flat)}."
        )
    return np.searchsorted(cuts, np.arange(width), side="right") + 1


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
