"""Keys: columns and indexes that tell a table's rows apart. A table may have several, and one is its sample ID."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

# What R, readr and pandas call row names when they write them or read them back.
NO_NAME = re.compile(r"|unnamed: \d+(\.\d+)?|\.\.\.1|index|level_0|row\.?names?", re.IGNORECASE)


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
        return self.numbers is not None and bool(are_whole(self.numbers).all())

    @property
    def is_row_numbers(self) -> bool:
        """Whether it is whole numbers with no name, which may say no more than where each row once stood."""
        return NO_NAME.fullmatch(self.name or "") is not None and self.is_whole

    @property
    def is_count(self) -> bool:
        """Whether it is the numbers from 0 or 1 up, in any order, which two tables can share by chance."""
        return self.numbers is not None and counts_up(np.sort(self.numbers))

    @property
    def counts_up(self) -> bool:
        return self.numbers is not None and counts_up(self.numbers)

    def has_header_of(self, other: "Key") -> bool:
        """Case and punctuation aside."""
        mine, theirs = (re.sub(r"[\W_]", "", key.name or "").lower() for key in (self, other))
        return mine == theirs != ""

    def in_common(self, other: "Key") -> int:
        """How many of its rows have a label that the other has too."""
        if self.labels.equals(other.labels):
            return len(self.labels)
        return int((other.comparable.unique().get_indexer(self.comparable) >= 0).sum())

    def described(self) -> str:
        if self.name and not NO_NAME.fullmatch(self.name):
            return repr(self.name)
        return "the row numbers" if self.is_row_numbers else "the row names"


def are_whole(numbers: np.ndarray) -> np.ndarray:
    return np.isfinite(numbers) & (numbers == np.floor(numbers))


def counts_up(numbers: np.ndarray) -> bool:
    """Whether these are 0, 1, 2, … or 1, 2, 3, …"""
    return len(numbers) > 0 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
