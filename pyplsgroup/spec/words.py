"""Text that remembers where it was written, so that any later error can point at it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..errors import PLSError

SHOWN = 110  # characters of a long line


class SpecError(PLSError):
    """An error that already shows its place."""


@dataclass(frozen=True)
class Span:
    text: str
    start: int
    end: int
    origin: str = "formula"
    first_line: int = 1

    def error(self, message: str) -> SpecError:
        begin = self.text.rfind("\n", 0, self.start) + 1
        line = self.text[begin:].partition("\n")[0].replace("\t", " ")
        column = self.start - begin
        cut = max(0, column - SHOWN + 30) * (len(line) > SHOWN)
        shown = line[cut : cut + SHOWN]
        marks = " " * (column - cut) + "^" * max(1, min(self.end - self.start, len(shown) - (column - cut)))
        number = self.first_line + self.text.count("\n", 0, begin)
        return SpecError(f"{self.origin}, line {number}: {message.strip()}\n    {shown}\n    {marks}")


class Word(str):
    span: Span | None = None
    quoted = False

    @classmethod
    def at(cls, text: str, span: Span, quoted: bool = False) -> "Word":
        word = cls(text)
        word.span, word.quoted = span, quoted
        return word


def error_at(where: Any, message: str) -> PLSError:
    span = where if isinstance(where, Span) else getattr(where, "span", None)
    return span.error(message) if span else PLSError(message.strip())


@contextmanager
def pointing_at(*places: Any) -> Iterator[None]:
    """Show the first known place beside any error that has none."""
    try:
        yield
    except SpecError:
        raise
    except PLSError as error:
        where = next((place for place in places if isinstance(place, Span) or getattr(place, "span", None)), None)
        raise error_at(where, str(error)) from None


def plain_key(name: str) -> str:
    """Case, dots and underscores do not matter in the name of an option."""
    return name.lower().replace(".", "").replace("_", "")
