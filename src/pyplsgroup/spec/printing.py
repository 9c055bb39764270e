"""Values and names as they are written in a formula."""

import re
from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

# What may stand without quotes, in each place.
BARE_TEXT = r"[A-Za-z][\w.-]*"
BARE_TERM = r"(?!\.$)[\w.]+"
BARE_KEY = r"[A-Za-z][A-Za-z0-9_.]*"
BARE_COLUMN = r"[A-Za-z][A-Za-z0-9_.$]*"


@runtime_checkable
class SelfWriting(Protocol):
    """A value that knows its own spelling in a formula."""

    def written(self) -> str: ...


def written(value: object) -> str:
    """Text that is read back as the same value."""
    if isinstance(value, SelfWriting):
        return value.written()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, list | tuple):
        return f"c({written_items(value)})"
    if isinstance(value, str):
        return value if re.fullmatch(BARE_TEXT, value) else quoted(value)
    return repr(value)


def written_items(values: Sequence[object]) -> str:
    """The values between commas, with even runs of whole numbers as 1:10 or seq(20, 300, 10)."""
    parts = []
    start = 0
    while start < len(values):
        run = _even_run(values, start)
        if run.step == 1 and len(run) >= 3:
            parts.append(f"{run[0]}:{run[-1]}")
            start += len(run)
        elif len(run) >= 5:
            parts.append(f"seq({run[0]}, {run[-1]}, {run.step})")
            start += len(run)
        else:
            parts.append(written(values[start]))
            start += 1
    return ", ".join(parts)


def _even_run(values: Sequence[object], start: int) -> range:
    """The whole numbers from `start` on that rise by one step; empty if no such run begins there."""
    if start + 1 == len(values):
        return range(0)
    first, second = values[start], values[start + 1]
    if type(first) is not int or type(second) is not int:  # isinstance would let TRUE pass for 1
        return range(0)
    if second <= first or max(abs(first), abs(second)) >= 2**31:
        return range(0)
    step = second - first
    last = second
    for position in range(start + 2, len(values)):
        if type(values[position]) is not int or values[position] != last + step:
            break
        last += step
    return range(first, last + 1, step)


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def written_name(name: str, bare: str = BARE_TERM) -> str:
    """The name, in backticks unless it matches the pattern `bare`."""
    if re.fullmatch(bare, name):
        return name
    return "`" + name.replace("`", "``") + "`"


def written_keywords(values: Mapping[str, object]) -> list[str]:
    """Each entry as name=value."""
    return [f"{written_name(name, BARE_KEY)}={written(value)}" for name, value in values.items()]


def written_call(name: str, arguments: Sequence[str]) -> str:
    return f"{name}({', '.join(arguments)})"
