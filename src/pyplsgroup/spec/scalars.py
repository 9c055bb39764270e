"""Readers of one value. Each takes a word from the parser or a value from Python, and checks and converts it."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import TypeVar, overload

import numpy as np

from ..errors import nearest
from .printing import written
from .statements import Call
from .words import error_at, plain_key

T = TypeVar("T")

NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?L?")  # R writes the integer 5 as 5L
BOOLEANS = {"true": True, "t": True, "yes": True, "on": True, "false": False, "f": False, "no": False, "off": False}


def _shown(value: object) -> str:
    """The value, short enough for a message."""
    if isinstance(value, Call):
        return f"{value.name}(…)"
    if isinstance(value, list):
        return "a list"
    return f"{value!r:.60}"


def text(value: object) -> str:
    """One line of text that is not empty. A word keeps its place."""
    if not isinstance(value, str) or not value or re.search(r"[\n\r\0]", value):
        raise error_at(value, f"Expected a name or text, not {_shown(value)}.")
    return value


def number(value: object) -> float:
    """A finite number."""
    found = math.nan
    if isinstance(value, str) and len(value) < 100 and NUMBER.fullmatch(value):
        found = float(value.removesuffix("L"))
    elif isinstance(value, Real) and not isinstance(value, bool):
        found = float(value)
    if not math.isfinite(found):
        raise error_at(value, f"Expected a number, not {_shown(value)}.")
    return found


def integer(value: object) -> int:
    """A whole number, which may be written as 5, 5.0, 5L or 5e0."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    found = number(value)
    if not found.is_integer() or abs(found) >= 2**53:
        raise error_at(value, f"Expected a whole number below 2^53, not {_shown(value)}.")
    return int(found)


def at_least(least: int) -> Callable[[object], int]:
    """A reader of whole numbers from `least` up."""

    def read(value: object) -> int:
        found = integer(value)
        if found < least:
            raise error_at(value, f"Expected a whole number of at least {least}, not {found}.")
        return found

    return read


def between(least: float, most: float = math.inf) -> Callable[[object], float]:
    """A reader of numbers from `least` to `most`, both included."""
    allowed = f"from {least} to {most}" if most < math.inf else f"of at least {least}"

    def read(value: object) -> float:
        found = number(value)
        if not least <= found <= most:
            raise error_at(value, f"Expected a number {allowed}, not {found:g}.")
        return found

    return read


@overload
def one_of(choices: Iterable[str], also: None = None) -> Callable[[object], str]: ...
@overload
def one_of(choices: Iterable[str], also: Mapping[str, T]) -> Callable[[object], str | T]: ...
def one_of(choices: Iterable[str], also: Mapping[str, object] | None = None) -> Callable[[object], object]:
    """A reader of these words, in any letter case. `also` maps further spellings to their values."""
    choices = list(choices)
    known: dict[str, object] = {plain_key(choice): choice for choice in choices}
    if also is not None:
        known.update(also)

    def read(value: object) -> object:
        if isinstance(value, str | bool | np.bool_):
            key = plain_key(str(value))
            if key in known:
                return known[key]
        raise error_at(value, f"{_shown(value)} is not a valid value here. {nearest(value, choices)}")

    return read


_true_or_false = one_of(["TRUE", "FALSE"], BOOLEANS)


def boolean(value: object) -> bool:
    """TRUE or FALSE, in R's, Python's or YAML's spelling."""
    return bool(_true_or_false(value))


def label(value: object) -> str:
    """A cell's text to compare with."""
    if isinstance(value, str):
        return text(value)
    if number(value).is_integer():
        return written(integer(value))
    return written(value)
