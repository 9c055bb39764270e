"""The parts of a spec. Printing one gives text that parses to the same thing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias, TypedDict, runtime_checkable

from ..data.join.subjects import turns_off
from ..data.read_options import ReadOptions
from .words import Span, Word, span_of

SECTIONS_BY_RANK = ("validate", "tuning", "test", "permutation", "stability", "bootstrap")  # whose `by` the others take
# What may stand without quotes, in each place.
BARE_TEXT = r"[A-Za-z][\w.-]*"
BARE_TERM = r"(?!\.$)[\w.]+"
BARE_KEY = r"[A-Za-z][A-Za-z0-9_.]*"
BARE_COLUMN = r"[A-Za-z][A-Za-z0-9_.$]*"
SUM = "+"  # the name of the call that `age + sex` becomes


@dataclass(frozen=True)
class Tune:
    """The values that `tune(…)` marks to be tried."""

    values: tuple[float, ...]

    def written(self) -> str:
        return f"tune({written_items(self.values)})"


@dataclass(frozen=True)
class OneOf:
    """`tune(…)` of values that are not numbers, each of which makes a model of its own."""

    values: tuple[object, ...]

    def written(self) -> str:
        return written_call("tune", [written(value) for value in self.values])


class Spelt(str):
    """Text that is written as it stands, such as sensitivity(0.9)."""

    def written(self) -> str:
        return str(self)


@dataclass(frozen=True)
class ByBlock:
    """`list(name=…)`: an option's value for each block that is named."""

    values: dict[str, object]

    def written(self) -> str:
        return written_call("list", written_keywords(self.values))


@dataclass(frozen=True)
class Term:
    """Some columns: `name`, `table$name`, the run `name:last`, or a pattern such as `gene_*`."""

    name: str
    table: str | None = None
    last: str | None = None  # of a run of columns
    pattern: bool = False  # whether `name` is `.` or has wildcards
    minus: bool = False  # whether the columns are taken away
    is_factor: bool = False  # whether it stands for an indicator of each level
    time: str | None = None  # in `Surv(time, name)`, where the column is the event
    condition: "Condition | None" = None  # that makes a row an event

    @property
    def is_dot(self) -> bool:
        """Whether this is `.`, which means every column."""
        return self.pattern and self.name == "."

    def __str__(self) -> str:
        text = self.name if self.pattern else written_name(self.name)
        if self.last:
            text = f"{text}:{written_name(self.last)}"
        if self.table:
            text = f"{written_name(self.table)}${text}"
        if self.time is not None:
            return f"Surv({written_name(self.time, BARE_COLUMN)}, {self.condition or text})"
        return f"factor({text})" if self.is_factor else text


@dataclass(frozen=True)
class Cuts:
    """Groups by position, `blocks(size)` or `cuts(…)`, or by the numbers in the headers, `bands(…)`."""

    kind: str  # blocks, cuts or bands
    values: tuple[float, ...]  # whole numbers, except in bands

    def __str__(self) -> str:
        return written_call(self.kind, [str(value) for value in self.values])


@dataclass(frozen=True)
class Bracket:
    """`(terms | groups / subgroups)`: one of several blocks."""

    side: "Side"
    opening: str = field(default="(", compare=False)  # with its place

    def __str__(self) -> str:
        return f"({self.side})"


@dataclass(frozen=True)
class Side:
    """What stands on one side of the `~`: `terms | groups / subgroups`."""

    terms: tuple[Term | Bracket, ...]
    groups: Term | Cuts | None = None
    subgroups: Term | Cuts | None = None

    @property
    def plain_terms(self) -> list[Term]:
        """In order, whether in brackets or not."""
        return [
            term for part in self.terms for term in (part.side.plain_terms if isinstance(part, Bracket) else [part])
        ]

    @property
    def groupings(self) -> list[Term | Cuts]:
        """All that follows a `|` or a `/`, whether in brackets or not."""
        inner = [each for part in self.terms if isinstance(part, Bracket) for each in part.side.groupings]
        return inner + [each for each in (self.groups, self.subgroups) if each is not None]

    @property
    def place(self) -> str:
        """The word to underline."""
        return self.plain_terms[0].name if self.terms else "~"

    def __str__(self) -> str:
        text = str(self.terms[0]) if self.terms else ""
        for term in self.terms[1:]:
            sign = "-" if isinstance(term, Term) and term.minus else "+"
            text += f" {sign} {term}"
        if self.groups is not None:
            text += f" | {self.groups}"
        if self.subgroups is not None:
            text += f" / {self.subgroups}"
        return text


@dataclass(frozen=True)
class Formula:
    """`y ~ x, name=value, …`. Each option is under its proper name, and has the type that its reader gives."""

    y: Side
    x: Side
    options: dict[str, Any]
    places: dict[str, str] = field(default_factory=dict, compare=False)  # each option's name as written
    scheduler: str | None = field(default=None, compare=False)  # from a Python keyword, never from text

    @property
    def survival(self) -> Term | None:
        """The response, if it is `Surv(…)`."""
        return next((term for term in self.y.plain_terms if term.time is not None), None)

    def __str__(self) -> str:
        return ", ".join([f"{self.y} ~ {self.x}".lstrip(), *written_keywords(self.options)])


@dataclass(frozen=True)
class Input:
    """Where a table comes from: files to stack, or a bundled data set."""

    paths: tuple[str, ...] = ()
    dataset: str | None = None
    read: ReadOptions = field(default_factory=ReadOptions)

    def written(self) -> str:
        arguments = [quoted(path) for path in self.paths]
        if self.dataset:
            arguments += written_keywords({"dataset": self.dataset})
        arguments += written_keywords(self.read.given())
        return written_call("read", arguments)

    def __str__(self) -> str:
        return self.written()


@dataclass(frozen=True)
class Condition:
    """One test of `where`, such as `batch == c(1, 2)`."""

    column: str
    relation: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        values = self.values[0] if len(self.values) == 1 else self.values
        return f"{written_name(self.column, BARE_COLUMN)} {self.relation} {written(values)}"


@dataclass(frozen=True)
class Conditions:
    """The `where` of `test`. A row that meets them all is held out."""

    each: tuple[Condition, ...]

    def written(self) -> str:
        return written_call("c", [str(condition) for condition in self.each])


class ReportSettings(TypedDict, total=False):
    colour: str
    marker: str
    labels: str
    associate: object  # as `adjust` has its columns
    components: int
    pdf: bool


@dataclass(frozen=True)
class Spec:
    """A whole analysis: the model, its data, and the settings of each section that was asked for."""

    formula: Formula
    data: dict[str, Input] = field(default_factory=dict)
    test: dict[str, Input] = field(default_factory=dict)
    sections: dict[str, dict[str, Any]] = field(default_factory=dict)  # `test` is here when it holds rows out
    where: tuple[Condition, ...] = ()
    path: Path | None = field(default=None, compare=False)
    report: ReportSettings = field(default_factory=lambda: ReportSettings())
    test_by: str | None = None  # the `by` of test files

    def __str__(self) -> str:
        lines = [f"{written_name(name)} = {source}" for name, source in self.data.items()]
        lines.append(str(self.formula))
        if self.where:
            lines.append(written_call("where", [str(condition) for condition in self.where]))
        if self.test:
            by = {} if self.test_by is None else {"by": self.test_by}
            lines.append(written_call("test", written_keywords({**self.test, **by})))
        for name, settings in self.sections.items():
            lines.append(written_call(name, written_keywords(settings)))
        if self.report:
            lines.append(written_call("report", written_keywords(self.report)))
        return "\n".join(lines) + "\n"

    def test_conditions(self) -> tuple[Condition, ...]:
        """Those that hold rows out, if any do."""
        conditions = self.sections.get("test", {}).get("where")
        return () if conditions is None else conditions.each

    def subject_columns(self) -> list[str]:
        """Every column that a `by` names. The first is for the sections that have no `by`."""
        given = [*(self.sections.get(name, {}).get("by") for name in SECTIONS_BY_RANK), self.test_by]
        return [by for by in given if by is not None and not turns_off(by)]

    def section(self, name: str) -> dict[str, Any]:
        """A section's settings, over those that it inherits: from `validate`, any section's `by`, and the seed."""
        inherited = ["seed"]
        if name not in ("test", "stability", "bootstrap"):  # these draw no folds
            inherited += ["folds", "repeats", "measure"]
        settings = {"seed": self.formula.options.get("seed", 0)}
        if columns := self.subject_columns():
            settings["by"] = columns[0]
        elif name != "test":
            inherited.append("by")  # which may turn the default off
        for key, value in self.sections.get("validate", {}).items():
            if key in inherited:
                settings[key] = value
        settings |= self.sections.get(name, {})
        if name == "test" and self.test_by is not None:
            settings["by"] = self.test_by
        return settings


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
