"""Filling in the parts of numpydoc docstrings that several public names share."""

import inspect
import re
from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented", bound=Callable[..., object])
HEADING = re.compile(r"\n\n(\w+)\n-{4,}\n")
SECTIONS = ("Parameters", "Returns", "Attributes")  # in this order, and before any others


def _entries(section: str) -> dict[str, str]:
    """By the name of each parameter. One entry may have several, as in `x, y : int`."""
    entries = filter(None, re.split(r"\n(?=\S)", section.strip()))
    return {name.lstrip("*"): entry for entry in entries for name in re.split(" : |\n", entry)[0].split(", ")}


def parameters_from(glossary: str, **sections: str) -> Callable[[Documented], Documented]:
    """A decorator that gives a docstring what it lacks: any parameter's entry in the glossary, and these sections."""
    shared = _entries(glossary)

    def decorate(target: Documented) -> Documented:
        if target.__doc__ is None:  # `python -OO` strips docstrings
            return target
        summary, *parts = HEADING.split(inspect.cleandoc(target.__doc__))
        own = sections | dict(zip(parts[::2], parts[1::2], strict=True))
        entries = shared | _entries(own.get("Parameters", ""))
        names = [name for name in inspect.signature(target).parameters if name in entries]
        own["Parameters"] = "\n".join(dict.fromkeys(entries[name] for name in names))
        titles = [title for title in dict.fromkeys([*SECTIONS, *own]) if own.get(title)]
        target.__doc__ = "\n\n".join([summary, *(f"{title}\n{'-' * len(title)}\n{own[title]}" for title in titles)])
        return target

    return decorate
