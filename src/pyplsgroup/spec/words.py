"""Text that remembers where it was written, so that any later error can point at it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..errors import PLSError

SHOWN = 110  # characters of a long line
SHOWN_AFTER = 30  # of those, how many start at the fault when the line's beginning is cut off


class SpecError(PLSError):
    """An error that already shows its place."""


@dataclass(frozen=True)
class Span:
    """The characters from `start` up to `end` of `text`, which begins on line `first_line` of `origin`."""

    text: str
    start: int
    end: int
    origin: str = "formula"
    first_line: int = 1

    def error(self, message: str) -> SpecError:
        """The message, followed by the span's line with the span underlined."""
        line_start = self.text.rfind("\n", 0, self.start) + 1
        line_number = self.first_line + self.text.count("\n", 0, line_start)
        line = self.text[line_start:].partition("\n")[0].replace("\t", " ")
        column = self.start - line_start
        if len(line) > SHOWN:
            cut = max(0, column - (SHOWN - SHOWN_AFTER))
            line = line[cut : cut + SHOWN]
            column -= cut
        length = min(self.end - self.start, len(line) - column)
        underline = " " * column + "^" * max(1, length)
        return SpecError(f"{self.origin}, line {line_number}: {message.strip()}\n    {line}\n    {underline}")


class Word(str):
    """A string with its place in a formula or spec."""

    span: Span | None = None
    quoted = False

    @classmethod
    def at(cls, text: str, span: Span | None, quoted: bool = False) -> "Word":
        word = cls(text)
        word.span = span
        word.quoted = quoted
        return word


def span_of(place: object) -> Span | None:
    """Where a word or call was written. A value that came from Python has no span."""
    if isinstance(place, Span):
        return place
    span = getattr(place, "span", None)
    return span if isinstance(span, Span) else None


def first_span(*places: object) -> Span | None:
    """The span of the first place that has one."""
    for place in places:
        span = span_of(place)
        if span is not None:
            return span
    return None


def error_at(where: object, message: str) -> PLSError:
    """An error that underlines `where`, if it is known where that was written."""
    span = span_of(where)
    if span is None:
        return PLSError(message.strip())
    return span.error(message)


@contextmanager
def pointing_at(*places: object) -> Iterator[None]:
    """Show the first known place beside any error that has none."""
    try:
        yield
    except SpecError:
        raise
    except PLSError as error:
        raise error_at(first_span(*places), str(error)) from None


def plain_key(name: str) -> str:
    """Case, dots and underscores do not matter in the name of an option."""
    return name.lower().replace(".", "").replace("_", "")
