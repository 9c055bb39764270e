"""A key is a column or index that tells a table's rows apart. A link is a key of each of two tables."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

BEYOND_CHANCE = 10  # a pattern that so many values follow is no accident

# What R, readr and pandas call row names when they write them or read them back.
NO_NAME = re.compile(r"|unnamed: \d+(\.\d+)?|\.\.\.1|index|level_0|row\.?names?", re.IGNORECASE)
_UNIT = "(?:sample|subject|patient|participant|specimen|individual|donor|animal|mouse)"
# Words that merely end in "id", as lipid and the gene BID do, are not among these.
LIKE_AN_ID = re.compile(
    rf"(?i:id|.+[ _.-]id|id[ _.-]?{_UNIT}|{_UNIT}(?:s|[ _.-]?(?:ids?|name|no|nr|num|number|code)\.?)?|barcode"
    rf"|{NO_NAME.pattern})|.*[a-z]I[Dd]"
)


def are_whole(numbers: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # R's NA is a signalling NaN
        return np.isfinite(numbers) & (numbers == np.floor(numbers))


@dataclass(frozen=True, eq=False)
class Key:
    name: str | None  # its header, if it has one
    labels: pd.Index  # as text
    declared: bool = False  # by the read option `id`, or by being the index or the first column
    levels: tuple[str, ...] = ()  # the headers of its parts, if it has several

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The labels as numbers, if they all are."""
        try:
            return self.labels.to_numpy(object).astype(float)
        except ValueError:
            return None

    @cached_property
    def comparable(self) -> pd.Index:
        """The labels in a form that does not depend on their type: 007 and 7.0 are 7, unless that merges two."""
        if self.numbers is None:
            return self.labels
        plain = self.labels.str.replace(r"^0*(\d+)(\.0*)?$", r"\1", regex=True)
        return plain if plain.is_unique else self.labels

    @cached_property
    def is_whole(self) -> bool:
        return self.numbers is not None and len(self.numbers) > 0 and bool(are_whole(self.numbers).all())

    @property
    def is_marked(self) -> bool:
        """Whether its own table says that it is an ID, by its place or its header."""
        return self.declared or bool(self.levels) or LIKE_AN_ID.fullmatch(self.name or "") is not None

    @property
    def is_row_numbers(self) -> bool:
        """Whether it is whole numbers with no name, which may say no more than where each row once stood."""
        return NO_NAME.fullmatch(self.name or "") is not None and self.is_whole

    @property
    def rises(self) -> bool:
        return self.numbers is not None and bool((np.diff(self.numbers) > 0).all())

    @property
    def is_consecutive(self) -> bool:
        """In any order."""
        return self.numbers is not None and self.is_whole and bool((np.diff(np.sort(self.numbers)) == 1).all())

    @property
    def is_count(self) -> bool:
        """Whether it is the numbers from 0 or 1 up, in any order, which two tables can share by chance."""
        return self.numbers is not None and self.is_consecutive and self.numbers.min() in (0, 1)

    @property
    def counts_up(self) -> bool:
        return self.is_count and self.rises

    @property
    def is_serial(self) -> bool:
        """Whether it is numbers that were handed out, rather than measured."""
        return self.rises or self.is_consecutive

    @property
    def is_code(self) -> bool:
        """Whether it is whole numbers of one length, and at least four digits."""
        return self.is_whole and self.labels.str.len().nunique() == 1 and len(self.labels[0]) >= 4

    def described(self) -> str:
        if self.name and not NO_NAME.fullmatch(self.name):
            return repr(self.name)
        return "the row numbers" if self.is_row_numbers else "the row names"


@dataclass(frozen=True, eq=False)
class Link:
    first: Key
    second: Key

    @cached_property
    def rows(self) -> np.ndarray:
        """Where the second key has each label of the first, or -1."""
        if self.first.labels.equals(self.second.labels):
            return np.arange(len(self.first.labels))
        typed = _places(self.first.labels, self.second.labels)
        plain = typed if (typed >= 0).all() else _places(self.first.comparable, self.second.comparable)
        return plain if (plain >= 0).sum() > (typed >= 0).sum() else typed

    @cached_property
    def common(self) -> int:
        return int((self.rows >= 0).sum())

    @property
    def overlap(self) -> float:
        """The share of the shorter table's rows that are in the other."""
        return self.common / max(1, min(len(self.first.labels), len(self.second.labels)))

    @property
    def in_step(self) -> bool:
        """Whether the two have the same labels in the same order."""
        return np.array_equal(self.rows, np.arange(len(self.second.labels)))

    @property
    def has_one_header(self) -> bool:
        """Case and punctuation aside."""
        mine, theirs = (re.sub(r"[\W_]", "", key.name or "").lower() for key in (self.first, self.second))
        return mine == theirs != ""

    @property
    def is_declared(self) -> bool:
        return self.first.declared and self.second.declared

    @property
    def has_row_numbers(self) -> bool:
        return self.first.is_row_numbers or self.second.is_row_numbers

    @property
    def is_position(self) -> bool:
        """Whether both merely count the rows, which says nothing of the samples."""
        if not (self.first.counts_up and self.second.counts_up):
            return False
        return self.has_row_numbers or (self.in_step and not (self.first.is_marked and self.second.is_marked))

    def holds(self) -> bool:
        """Whether the keys are meant to name the same samples. If they have none in common, that is an error."""
        keys = first, second = self.first, self.second
        if first.levels != second.levels and sorted(first.levels) == sorted(second.levels):
            return False  # one index, with its levels in another order
        if self.is_declared or (self.has_one_header and (first.is_marked or second.is_marked)):
            return True
        if any(key.is_row_numbers and key.counts_up for key in keys):
            return False  # any column of ranks has these values
        if first.numbers is None or second.numbers is None:
            return self.overlap > 0.5 or (self.has_one_header and self.common > 0)
        if self.has_one_header:
            is_many = len(first.labels) >= BEYOND_CHANCE
            return self.overlap == 1 or (is_many and (self.overlap > 0.5 or any(key.is_serial for key in keys)))
        if first.is_count or second.is_count:
            return self.overlap == 1 and first.is_marked and second.is_marked
        return self.overlap == 1 and (self.common >= BEYOND_CHANCE or first.is_marked or second.is_marked)

    def weakness(self) -> tuple[bool, bool, bool, bool, int]:
        """Of several links, the one for which this is least joins the tables."""
        return self.common == 0, self.is_position, self.has_row_numbers, not self.is_declared, -self.common


def _places(sought: pd.Index, labels: pd.Index) -> np.ndarray:
    """Of the first of `labels` that equals each, or -1."""
    is_first = ~labels.duplicated()
    return np.append(np.flatnonzero(is_first), -1)[labels[is_first].get_indexer(sought)]
