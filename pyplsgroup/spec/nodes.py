"""The parts of a spec. Printing one gives text that parses to the same thing."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..data.readers.options import ReadOptions


@dataclass(frozen=True)
class Tune:
    values: tuple[Any, ...]


def _listed(values: Any) -> str:
    """With even runs of whole numbers as 1:10 or seq(20, 300, 10)."""
    parts, k = [], 0
    while k < len(values):
        end = k + 1
        if all(type(value) is int and abs(value) < 2**31 for value in values[k : k + 2]) and end < len(values):
            step = values[end] - values[k]
            while step > 0 and end < len(values) and type(values[end]) is int and values[end] - values[end - 1] == step:
                end += 1
        if end - k < 3 or (step > 1 and end - k < 5):
            parts.append(written(values[k]))
            end = k + 1
        else:
            parts.append(
                f"{values[k]}:{values[end - 1]}" if step == 1 else f"seq({values[k]}, {values[end - 1]}, {step})"
            )
        k = end
    return ", ".join(parts)


def written(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, Tune):
        return f"tune({_listed(value.values)})"
    if isinstance(value, list | tuple):
        return f"c({_listed(value)})"
    if isinstance(value, str):
        return value if re.fullmatch(r"[A-Za-z][\w.-]*", value) else _quoted(value)
    return repr(value)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _name(name: str, bare: str = r"(?!\.$)[\w.]+") -> str:
    return name if re.fullmatch(bare, name) else f"`{name.replace('`', '``')}`"


def _arguments(values: dict[str, Any]) -> list[str]:
    return [
        f"{_name(name, r'[A-Za-z][A-Za-z0-9_.]*')}={value if isinstance(value, Input) else written(value)}"
        for name, value in values.items()
    ]


@dataclass(frozen=True)
class Term:
    name: str
    table: str | None = None
    last: str | None = None  # of a run of columns
    pattern: bool = False  # whether `name` is `.` or has wildcards
    minus: bool = False

    def __str__(self) -> str:
        text = (self.name if self.pattern else _name(self.name)) + (f":{_name(self.last)}" if self.last else "")
        return f"{_name(self.table)}${text}" if self.table else text


@dataclass(frozen=True)
class Cuts:
    kind: str  # blocks or cuts
    values: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.kind}({', '.join(map(str, self.values))})"


@dataclass(frozen=True)
class Side:
    terms: tuple[Term, ...]
    groups: Term | Cuts | None = None
    subgroups: Term | Cuts | None = None

    def __str__(self) -> str:
        text = str(self.terms[0]) + "".join(f" {'-' if term.minus else '+'} {term}" for term in self.terms[1:])
        return text + (f" | {self.groups}" if self.groups else "") + (f" / {self.subgroups}" if self.subgroups else "")


@dataclass(frozen=True)
class Formula:
    y: Side
    x: Side
    options: dict[str, Any]
    places: dict[str, Any] = field(default_factory=dict, compare=False)  # each option's name as written

    def __str__(self) -> str:
        return ", ".join([f"{self.y} ~ {self.x}", *_arguments(self.options)])


@dataclass(frozen=True)
class Input:
    paths: tuple[str, ...] = ()
    dataset: str | None = None
    read: ReadOptions = field(default_factory=ReadOptions)

    def __str__(self) -> str:
        named = ({"dataset": self.dataset} if self.dataset else {}) | self.read.given()
        return f"read({', '.join([*map(_quoted, self.paths), *_arguments(named)])})"


@dataclass(frozen=True)
class Condition:
    column: str
    relation: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        values = written(self.values if len(self.values) != 1 else self.values[0])
        return f"{_name(self.column, r'[A-Za-z][A-Za-z0-9_.$]*')} {self.relation} {values}"


@dataclass(frozen=True)
class Spec:
    formula: Formula
    data: dict[str, Input] = field(default_factory=dict)
    test: dict[str, Input] = field(default_factory=dict)
    sections: dict[str, dict[str, Any]] = field(default_factory=dict)  # `test` is here when it holds rows out
    where: tuple[Condition, ...] = ()
    path: Path | None = field(default=None, compare=False)

    def __str__(self) -> str:
        lines = [*(f"{_name(name)} = {source}" for name, source in self.data.items()), str(self.formula)]
        lines += [f"where({', '.join(map(str, self.where))})"] * bool(self.where)
        sections = ({"test": self.test} if self.test else {}) | self.sections
        return (
            "\n".join([*lines, *(f"{name}({', '.join(_arguments(values))})" for name, values in sections.items())])
            + "\n"
        )

    def section(self, name: str) -> dict[str, Any]:
        """A section's settings, over those that it inherits from `validate` and the formula's seed."""
        shared = (
            ("by", "seed")
            if name in ("test", "stability", "bootstrap")
            else ("by", "seed", "folds", "repeats", "measure")
        )
        inherited = {key: value for key, value in self.sections.get("validate", {}).items() if key in shared}
        return {"seed": self.formula.options.get("seed", 0)} | inherited | self.sections.get(name, {})
