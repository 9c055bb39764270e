"""What the parser gives, before any field has read it. A .pls file and a YAML spec are both reduced to these."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from .nodes import Formula
from .words import Span, Word, span_of

SUM = "+"  # the name of the call that `age + sex` becomes


class Keyword(NamedTuple):
    """`key=value`, as an option of a formula or an argument of a call."""

    key: Word
    value: "Value"


@dataclass(frozen=True)
class Comparison:
    """An argument such as `type != QC`."""

    column: Word
    relation: str
    value: "Value"


@dataclass(frozen=True)
class Call:
    """Left as written, and worked out only by a field that takes a list. Nothing is evaluated as code."""

    name: str
    positional: tuple["Value", ...]
    keywords: tuple[Keyword, ...] = ()
    comparisons: tuple[Comparison, ...] = ()

    @property
    def span(self) -> Span | None:
        return span_of(self.name)


# Every scalar is still text: only its field knows whether 010 is a number or the name of a sheet.
Value: TypeAlias = Word | Call


@dataclass(frozen=True)
class Binding:
    """`name = read(…)`, which gives a table its name."""

    name: Word
    source: Value


Statement: TypeAlias = Formula | Binding | Call  # a call that stands alone is a section
