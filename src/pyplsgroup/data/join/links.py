"""A link is a key of each of two tables. It holds if the two name the same samples."""

from dataclasses import dataclass
from functools import cached_property

from ..table import Table
from .keys import Key

BEYOND_CHANCE = 10  # two columns of numbers with this many values in common are not alike by chance


@dataclass(frozen=True, eq=False)
class Link:
    """A key of each of two tables."""

    first: Key
    second: Key

    def flipped(self) -> "Link":
        return Link(self.second, self.first)

    @cached_property
    def common(self) -> int:
        return min(self.first.in_common(self.second), self.second.in_common(self.first))

    @property
    def overlap(self) -> float:
        """The share of the shorter table's rows that are in the other."""
        return self.common / max(1, min(len(self.first.labels), len(self.second.labels)))

    @property
    def in_step(self) -> bool:
        """Whether the two have the same labels in the same order."""
        return self.first.labels.equals(self.second.labels) or self.first.comparable.equals(self.second.comparable)

    @property
    def is_declared(self) -> bool:
        return self.first.declared and self.second.declared

    @property
    def weakness(self) -> int:
        """0 for two keys with names or words, 1 for row numbers on both sides, and 2 for one of each."""
        numbered = self.first.is_row_numbers + self.second.is_row_numbers
        return (0, 2, 1)[numbered]

    def holds(self) -> bool:
        """Whether two keys name the same samples."""
        first, second = self.first, self.second
        if first.levels != second.levels and sorted(first.levels) == sorted(second.levels):
            return False
        if self.is_declared:
            return self.common > 0
        if self.weakness == 2 and any(key.is_row_numbers and key.counts_up for key in (first, second)):
            return False
        if first.has_header_of(second):
            return self.common > 0
        return self.overlap > 0.5 if first.numbers is None else self.overlap == 1


def links_between(first: Table, second: Table) -> list[Link]:
    """The pairs of keys that name the same samples, the best first."""
    pairs = [Link(mine, theirs) for mine in first.keys for theirs in second.keys]
    links = [link for link in pairs if link.holds()]
    return sorted(links, key=lambda link: (link.weakness, not link.is_declared, -link.common))
