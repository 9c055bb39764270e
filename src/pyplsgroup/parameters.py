"""Describing a parameter once: its default, its name in formulas, its valid values and how it is tuned."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from enum import IntEnum
from functools import cache
from typing import Any, TypeVar

import numpy as np

from .errors import OptionError, PLSError, check_choice, check_count, check_number

T = TypeVar("T")


class Domain(ABC):
    """The values that a parameter may take."""

    @abstractmethod
    def check(self, name: str, value: object) -> None:
        """Raise a PLSError that names the parameter, unless the value is one of them."""


@dataclass(frozen=True)
class Count(Domain):
    least: int = 1
    most: int = 10**9

    def check(self, name: str, value: object) -> None:
        check_count(name, value, self.least, self.most)


@dataclass(frozen=True)
class Number(Domain):
    least: float = 0
    most: float = 1e300

    def check(self, name: str, value: object) -> None:
        check_number(name, value, self.least, self.most)


@dataclass(frozen=True)
class CountRange(Domain):
    """The smallest and the largest of some counts. The largest may be infinite."""

    def check(self, name: str, value: object) -> None:
        ends = np.asarray(value, dtype=object)
        if ends.shape != (2,):
            raise PLSError(f"{name} must be two numbers, the smallest and the largest, not {value!r}.")
        smallest, largest = ends
        check_count(f"The smallest {name}", smallest)
        if largest != np.inf:
            check_count(f"The largest {name}", largest, least=smallest)


@dataclass(frozen=True)
class Choice(Domain):
    """Words, with True and False among them if they are allowed. `aliases` are further spellings in formulas."""

    values: Collection[str | bool]
    aliases: Mapping[str, str] = field(default_factory=dict)

    def check(self, name: str, value: object) -> None:
        check_choice(name, bool(value) if isinstance(value, np.bool_) else value, self.values)


@dataclass(frozen=True)
class Label(Domain):
    """One cell's value."""

    def check(self, name: str, value: object) -> None:
        if not np.isscalar(value):
            raise PLSError(f"{name} must be one label, not {value!r:.60}.")


FLAG = Choice((True, False))


class Simpler(IntEnum):
    """Which values give the simpler model. Times this sign, the simplest sorts first."""

    SMALLER = 1
    LARGER = -1


@dataclass(frozen=True)
class Option:
    """All that is known of a parameter besides its name in Python and its default."""

    name: str  # in formulas
    domain: Domain
    simpler: Simpler | None = None  # None if it cannot be tuned
    per_component: bool = False  # whether it may have a value for each component
    use: str = ""  # the methods that it is for, to tell someone who gives it to another
    for_classes: bool = False  # whether it applies only when the response is classes
    optional: bool = False  # whether None is valid
    called: str = ""  # in messages, if not by its name in Python

    def check(self, parameter: str, value: object) -> None:
        if value is None and self.optional:
            return
        try:
            self.domain.check(self.called or parameter, value)
        except PLSError as error:
            raise OptionError(str(error), self.name) from None


def parameter(default: T, option: Option) -> T:
    """A dataclass field that describes itself."""
    return field(default=default, metadata={"option": option})


def required(option: Option) -> Any:
    """The same, with no default."""
    return field(metadata={"option": option})


@cache
def _described(kind: type) -> Mapping[str, Option]:
    return {each.name: each.metadata["option"] for each in fields(kind) if "option" in each.metadata}


def options_of(kind: type) -> dict[str, Option]:
    """A dataclass's described fields, by their names in Python."""
    return dict(_described(kind))


def check_parameters(holder: object) -> None:
    """Check each described field of a dataclass."""
    for name, option in options_of(type(holder)).items():
        option.check(name, getattr(holder, name))


def public(kind: type[T]) -> type[T]:
    """A pickle then names the class as users do, so it may move within the package."""
    kind.__module__ = __package__
    return kind
