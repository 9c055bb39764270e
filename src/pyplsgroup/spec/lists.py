"""Lists in R's spellings: c(…), seq(…) and rep(…). The parser writes [1, 2] as c(1, 2), and 1:5 as seq(1, 5)."""

import math
from collections.abc import Iterable

import numpy as np

from ..errors import nearest
from .scalars import at_least, number
from .statements import Call, Value
from .words import error_at

MAX_LENGTH = 100_000  # of a list, however it is written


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
