"""Fields and their readers. The parser leaves every scalar as text, and its field says what it means.

Whatever describes a field takes its readers from here: those of `scalars`, and those below, which are built on them.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Generic, NamedTuple, TypeAlias, TypeVar, overload

import numpy as np

from ..errors import PLSError, nearest
from ..parameters import Count, Number
from .nodes import Call, Tune, Value, written
from .words import error_at, not_a_choice, plain_key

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
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?L?")  # R writes the integer 5 as 5L
BOOLEANS = {"true": True, "t": True, "yes": True, "on": True, "false": False, "f": False, "no": False, "off": False}
MAX_LENGTH = 100_000  # of a list, however it is written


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
        raise error_at(value, not_a_choice(getattr(value, "name", value), _shown(value), choices))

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


def flatten(value: object) -> list[object]:
    """The scalars of a list, in any of its spellings. A scalar is a list of one."""
    if isinstance(value, Call):
        return _evaluated(value)
    if isinstance(value, str) or not np.iterable(value):
        return [value]
    return _joined(value, None)


def _evaluated(call: Call) -> list[object]:
    if call.comparisons or (call.name == "c" and call.keywords):
        raise error_at(call, f"{call.name}() takes plain values here.")
    if call.name == "c":
        return _joined(call.positional, call)
    if call.name == "seq":
        return _sequence(call)
    if call.name == "rep":
        return _repeated(call)
    raise error_at(call, f"{call.name}() is not a list. {nearest(call.name, ['c', 'seq', 'rep'])}")


def _joined(parts: Iterable[object], where: Call | None) -> list[object]:
    items: list[object] = []
    for part in parts:
        items += flatten(part)
        _check_length(len(items), where)
    return items


def _check_length(length: float, where: Call | None) -> None:
    if math.isnan(length) or length > MAX_LENGTH:
        raise error_at(where, f"This list would be longer than the limit of {MAX_LENGTH:,} values.")


def _arguments(call: Call, *names: str) -> dict[str, Value]:
    """R's matching: by name first, then in order."""
    found: dict[str, Value] = {}
    for key, value in call.keywords:
        if key not in names or key in found:
            raise error_at(key, f"{call.name}() takes {', '.join(names)}, each once.")
        found[str(key)] = value
    free = [name for name in names if name not in found]
    if len(call.positional) > len(free):
        raise error_at(call, f"{call.name}() takes only {', '.join(names)}.")
    found.update(zip(free, call.positional, strict=False))
    return found


def _sequence(call: Call) -> list[object]:
    arguments = _arguments(call, "from", "to", "by", "length.out")
    given = {name: number(value) for name, value in arguments.items()}
    if "from" not in given or "to" not in given or ("by" in given and "length.out" in given):
        raise error_at(call, "seq() needs `from` and `to`, and may have `by` or `length.out`.")
    start = given["from"]
    reach = given["to"] - start
    if "length.out" in given:
        length = max(given["length.out"], 0)
        step = reach / max(int(length) - 1, 1)
    else:
        step = given.get("by", math.copysign(1, reach))
        if step == 0 or reach / step < 0:
            raise error_at(call, "The step of seq() must lead from `from` to `to`.")
        length = reach / step + 1 + 1e-10  # so that rounding does not lose `to` itself
    _check_length(length, call)
    if not math.isfinite(step):
        return []
    digits = 12  # past the step's first, so that 0.1 + 0.2 gives 0.3
    if step != 0:
        digits -= math.floor(math.log10(abs(step)))
    return [round(start + k * step, digits) for k in range(int(length))]


def _repeated(call: Call) -> list[object]:
    given = _arguments(call, "x", "times", "each")
    items = flatten(given.get("x", []))
    times = at_least(1)(given.get("times", 1))
    each = at_least(1)(given.get("each", 1))
    _check_length(len(items) * times * each, call)
    once: list[object] = []
    for item in items:
        once += [item] * each
    return once * times
