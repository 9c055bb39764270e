"""How to read a file, where its contents do not say."""

from collections.abc import Mapping
from dataclasses import dataclass, field

ReadValue = str | float | bool
BY_NAME = "by name"  # a `format` that stored models may have: text is a plain table, whatever its first line


@dataclass(frozen=True)
class ReadOptions:
    """The read options. None means that one was not given. Each field's metadata hold its help text."""

    id: str | bool | None = field(default=None, metadata={"help": "The column of sample IDs, or false for none."})
    samples_in: str | None = field(default=None, metadata={"help": "rows or columns."})
    sheet: str | None = field(default=None, metadata={"help": "The sheet of a workbook."})
    skip: int | None = field(default=None, metadata={"help": "Lines to pass over first."})
    header: bool | None = field(default=None, metadata={"help": "true or false."})
    sep: str | None = field(default=None, metadata={"help": "The separator."})
    decimal: str | None = field(default=None, metadata={"help": "The decimal mark."})
    fill: bool | None = field(default=None, metadata={"help": "true takes what a short line lacks as missing."})
    encoding: str | None = field(default=None, metadata={"help": "For text that is not UTF-8."})
    format: str | None = field(default=None, metadata={"help": "The format, if the file does not show it."})
    layer: str | None = field(default=None, metadata={"help": "Which of a file's matrices to read."})

    na: float | None = field(default=None, metadata={"help": "A number that stands for a missing value."})

    match: str | None = field(
        default=None, metadata={"help": "For groups, the feature column that their members name."}
    )

    @classmethod
    def from_given(cls, given: Mapping[str, ReadValue]) -> "ReadOptions":
        """The reverse of `given`."""
        return cls(**given)  # type: ignore[arg-type]  # which value has which type depends on its name

    def given(self) -> dict[str, ReadValue]:
        """The options that were given, by name."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def inheriting(self, other: "ReadOptions") -> "ReadOptions":
        """These options, with the other's for any that were not given."""
        return ReadOptions.from_given(other.given() | self.given())
