"""Values. The parser leaves every scalar as text, and each field reads its own."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..errors import PLSError, nearest
from .nodes import Tune, written
from .words import error_at, plain_key

MAX_LENGTH = 100_000  # of a list, however it is written

Reader = Callable[[Any], Any]

_number = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?L?").fullmatch


@dataclass(frozen=True)
class Call:
    """Left as written, and worked out only by a field that takes a list. Nothing is evaluated as code."""

    name: str
    positional: tuple[Any, ...]
    keywords: tuple[tuple[str, Any], ...] = ()
    comparisons: tuple[tuple[str, str, Any], ...] = ()

    @property
    def span(self) -> Any:
        return getattr(self.name, "span", None)


def _shown(value: Any) -> str:
    return f"{value.name}(…)" if isinstance(value, Call) else "a list" if isinstance(value, list) else f"{value!r:.60}"


def text(value: Any) -> str:
    if not isinstance(value, str) or not value or re.search(r"[\n\r\0]", value):
        raise error_at(value, f"Expected a name or text, not {_shown(value)}.")
    return value


def number(value: Any) -> float:
    if isinstance(value, str) and len(value) < 100 and _number(value):
        found = float(value.removesuffix("L"))
    else:
        found = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not math.isfinite(found):
        raise error_at(value, f"Expected a number, not {_shown(value)}.")
    return found


def integer(value: Any) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if not (found := number(value)).is_integer() or abs(found) >= 2**53:
        raise error_at(value, f"Expected a whole number below 2^53, not {_shown(value)}.")
    return int(found)


def at_least(least: int) -> Reader:
    def read(value: Any) -> int:
        if (found := integer(value)) < least:
            raise error_at(value, f"Expected a whole number of at least {least}, not {found}.")
        return found

    return read


def between(least: float, most: float = math.inf) -> Reader:
    def read(value: Any) -> float:
        if not least <= (found := number(value)) <= most:
            raise error_at(
                value,
                f"Expected a number {f'from {least} to {most}' if most < math.inf else f'of at least {least}'}, "
                f"not {found:g}.",
            )
        return found

    return read


BOOLEANS = {"true": True, "t": True, "yes": True, "on": True, "false": False, "f": False, "no": False, "off": False}


def one_of(choices: Iterable[str], also: dict[str, Any] | None = None) -> Reader:
    """In any letter case. `also` maps further spellings to their values."""
    choices = list(choices)
    known = {plain_key(choice): choice for choice in choices} | (also or {})

    def read(value: Any) -> Any:
        key = plain_key(str(value)) if isinstance(value, str | bool | np.bool_) else None
        if key not in known:
            raise error_at(value, f"{_shown(value)} is not a valid value here. {nearest(value, choices)}")
        return known[key]

    return read


boolean = one_of(["TRUE", "FALSE"], BOOLEANS)


def _arguments(call: Call, *names: str) -> dict[str, Any]:
    """R's matching: by name first, then in order."""
    found = {}
    for key, value in call.keywords:
        if key not in names or key in found:
            raise error_at(key, f"{call.name}() takes {', '.join(names)}, each once.")
        found[str(key)] = value
    free = [name for name in names if name not in found]
    if len(call.positional) > len(free):
        raise error_at(call, f"{call.name}() takes only {', '.join(names)}.")
    return found | dict(zip(free, call.positional, strict=False))


def _check_length(length: float, where: Any) -> int:
    if not length <= MAX_LENGTH:
        raise error_at(where, f"This list would be longer than the limit of {MAX_LENGTH:,} values.")
    return int(length)


def _sequence(call: Call) -> list[float]:
    given = {name: number(value) for name, value in _arguments(call, "from", "to", "by", "length.out").items()}
    if not {"from", "to"} <= given.keys() or {"by", "length.out"} <= given.keys():
        raise error_at(call, "seq() needs `from` and `to`, and may have `by` or `length.out`.")
    start, reach = given["from"], given["to"] - given["from"]
    if "length.out" in given:
        count = _check_length(max(given["length.out"], 0), call)
        step = reach / max(count - 1, 1)
    else:
        step = given.get("by", math.copysign(1, reach))
        if step == 0 or reach / step < 0:
            raise error_at(call, "The step of seq() must lead from `from` to `to`.")
        count = _check_length(reach / step + 1 + 1e-10, call)
    return (
        [round(start + k * step, 12 - math.floor(math.log10(abs(step) or 1))) for k in range(count)]
        if math.isfinite(step)
        else []
    )


def _repeated(call: Call) -> list[Any]:
    given = _arguments(call, "x", "times", "each")
    items, times, each = (
        flatten(given.get("x", [])),
        at_least(1)(given.get("times", 1)),
        at_least(1)(given.get("each", 1)),
    )
    _check_length(len(items) * times * each, call)
    return [item for item in items for _ in range(each)] * times if items else []


def flatten(value: Any) -> list[Any]:
    """The scalars of a list, in any of its spellings."""
    parts: Iterable[Any]
    if isinstance(value, Call):
        if value.comparisons or (value.name == "c" and value.keywords):
            raise error_at(value, f"{value.name}() takes plain values here.")
        if value.name in ("seq", "rep"):
            return _sequence(value) if value.name == "seq" else _repeated(value)
        if value.name != "c":
            raise error_at(value, f"{value.name}() is not a list. {nearest(value.name, ['c', 'seq', 'rep'])}")
        where, parts = value, value.positional
    elif isinstance(value, str) or not np.iterable(value):
        return [value]
    else:
        where, parts = None, value
    items: list[Any] = []
    for part in parts:
        items += flatten(part)
        _check_length(len(items), where)
    return items


def listed(read: Reader) -> Reader:
    """One value, or a list of them."""

    def read_all(value: Any) -> Any:
        items = [read(item) for item in flatten(value)]
        if not items:
            raise error_at(value, "This list is empty.")
        return items[0] if len(items) == 1 else items

    return read_all


def tunable(read: Reader, otherwise: Reader | None = None) -> Reader:
    def read_grid(value: Any) -> Any:
        if not (isinstance(value, Call) and value.name == "tune"):
            return (otherwise or read)(value)
        if not (items := flatten(Call("c", value.positional, value.keywords, value.comparisons))):
            raise error_at(value, "tune() needs the values to try, as in tune(1:10).")
        return Tune(tuple(map(read, items)))

    return read_grid


def label(value: Any) -> str:
    """A cell's text to compare with."""
    return text(value) if isinstance(value, str) else written(integer(value) if number(value).is_integer() else value)


def read_fields(
    pairs: Iterable[tuple[str, Any]], readers: dict[str, Reader], what: str
) -> tuple[dict[str, Any], dict[str, str]]:
    """Each value read by its own field, under that field's proper name, and each name as it was written."""
    proper = {plain_key(name): name for name in readers}
    values: dict[str, Any] = {}
    places = {}
    for key, value in pairs:
        name = proper.get(plain_key(key))
        if name is None:
            raise error_at(key, f"{str(key)!r} is not {what}. {nearest(key, readers)}")
        if name in values:
            raise error_at(key, f"{name} is given twice.")
        try:
            values[name], places[name] = readers[name](value), key
        except PLSError as error:
            raise (error if type(error) is not PLSError else error_at(key, f"{name}: {error}")) from None
    return values, places
