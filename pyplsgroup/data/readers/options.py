"""How to read a file, where its contents do not say."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ReadOptions:
    id: str | None = None
    samples_in: str | None = None
    sheet: str | None = None
    skip: int | None = None
    header: bool | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def inheriting(self, other: "ReadOptions") -> "ReadOptions":
        return ReadOptions(**other.given() | self.given())
