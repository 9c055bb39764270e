"""Filling in the parts of numpydoc docstrings that several public names share."""

import inspect
import re
from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented", bound=Callable[..., object])


def fill(target: Callable[..., object], marker: str, entries: list[str]) -> None:
    """Put the entries where the docstring has the marker."""
    if target.__doc__ is not None:  # `python -OO` strips docstrings
        target.__doc__ = inspect.cleandoc(target.__doc__).replace(marker, "\n".join(entries))


def entries_of(glossary: str) -> dict[str, str]:
    """The entries of a text that is written as the body of a Parameters section, by what stands before their types."""
    entries = re.split(r"\n(?=\S)", glossary.strip())
    return {entry.splitlines()[0].partition(" : ")[0].lstrip("*"): entry for entry in entries}


def parameters_from(glossary: str) -> Callable[[Documented], Documented]:
    """A decorator that replaces `{parameters}` with the glossary's entries for the signature, in its order."""
    entries = entries_of(glossary)

    def decorate(target: Documented) -> Documented:
        names = inspect.signature(target).parameters
        fill(target, "{parameters}", [entry for name, entry in entries.items() if name in names])
        return target

    return decorate
