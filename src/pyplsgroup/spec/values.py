"""Fields and their readers. The parser leaves every scalar as text, and each field reads its own.

Whatever describes a field takes its readers from here: those of `scalars`, and those below, which are built on them.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from ..errors import PLSError, nearest
from ..parameters import Count, Number
from .lists import flatten
from .nodes import Tune
from .scalars import BOOLEANS, at_least, between, boolean, integer, label, number, one_of, text
from .statements import Call
from .words import error_at, plain_key

__all__ = [
    "BOOLEANS",
    "Call",
    "Fields",
    "Reader",
    "at_least",
    "between",
    "boolean",
    "by_component",
    "flatten",
    "integer",
    "label",
    "listed",
    "number",
    "number_reader",
    "one_of",
    "read_fields",
    "text",
    "tunable",
]

T = TypeVar("T")
Given = TypeVar("Given")

# Takes a value from the parser or from Python, and gives the field's value or raises a PLSError.
Reader: TypeAlias = Callable[[object], object]


def number_reader(domain: Count | Number) -> Callable[[object], float]:
    if isinstance(domain, Count):
        return at_least(domain.least)
    return between(domain.least, domain.most if domain.most < 1e300 else math.inf)


def listed(read: Callable[[object], T]) -> Callable[[object], T | list[T]]:
    """A reader of one value, or a list of them."""

    def read_all(value: object) -> T | list[T]:
        items = [read(item) for item in flatten(value)]
        if not items:
            raise error_at(value, "This list is empty.")
        return items[0] if len(items) == 1 else items

    return read_all


def by_component(read: Callable[[object], float]) -> Reader:
    """A reader of one value or a list, of `tune(…)`, or of a list with `tune(…)` for some of its components."""

    def read_each(value: object) -> object:
        parts = value.positional if isinstance(value, Call) and value.name == "c" else ()
        if not any(isinstance(part, Call) and part.name == "tune" for part in parts):
            return tunable(read, listed(read))(value)
        assert isinstance(value, Call)
        flatten(replace(value, positional=()))  # refuses names and conditions
        items: list[object] = []
        for part in parts:
            item = tunable(read, listed(read))(part)
            items += item if isinstance(item, list) else [item]
        return items[0] if len(items) == 1 else items

    return read_each


def tunable(read: Callable[[object], float], otherwise: Reader | None = None) -> Reader:
    """A reader that also takes `tune(…)`. `read` reads each value to try, and `otherwise` an untuned value."""
    read_untuned = read if otherwise is None else otherwise

    def read_grid(value: object) -> object:
        if not isinstance(value, Call) or value.name != "tune":
            return read_untuned(value)
        items = flatten(replace(value, name="c"))
        if not items:
            raise error_at(value, "tune() needs the values to try, as in tune(1:10).")
        return Tune(tuple(read(item) for item in items))

    return read_grid


class Fields(NamedTuple, Generic[T]):
    """What was read, under each field's proper name."""

    values: dict[str, T]
    places: dict[str, str]  # each field's name as it was written


def read_fields(
    pairs: Iterable[tuple[str, Given]], readers: Mapping[str, Callable[[Given], T]], what: str
) -> Fields[T]:
    """Read each (key, value) with its field's reader. `what` names a field in errors, as in "an option"."""
    proper_names = {plain_key(name): name for name in readers}
    values: dict[str, T] = {}
    places: dict[str, str] = {}
    for key, value in pairs:
        name = proper_names.get(plain_key(key))
        if name is None:
            raise error_at(key, f"{str(key)!r} is not {what}. {nearest(key, readers)}")
        if name in values:
            raise error_at(key, f"{name} is given twice.")
        try:
            values[name] = readers[name](value)
        except PLSError as error:
            if type(error) is PLSError:  # it shows no place, so it must name the field
                raise error_at(key, f"{name}: {error}") from None
            raise
        places[name] = key
    return Fields(values, places)
