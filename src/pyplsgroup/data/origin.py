"""Where a file has a table's cells, so that a message can point at them."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    """The lines are looked up only when a message needs one, since that reads the file again."""

    turned: bool = False  # whether the file has its samples in columns
    line_of_row: Callable[[int], int | None] | None = None  # from the number of a row of data, counted from 0
    line_of_name: Callable[[str], int | None] | None = None  # from the name of a row of data

    def __reduce__(self) -> tuple[type["Origin"], tuple[bool]]:
        """Another process may not have the file."""
        return Origin, (self.turned,)

    def of_sample(self, row: int, sample: str | None) -> str:
        if self.turned:
            return f"data column {row + 1}" if sample is None else f"column {sample!r}"
        line = None if self.line_of_row is None else self.line_of_row(row)
        place = f"row {row + 1}" if line is None else f"line {line}, data row {row + 1}"
        return place if sample is None else f"{place} (sample {sample!r})"

    def of_feature(self, column: int, feature: str | None) -> str:
        if not self.turned:
            return f"column {column + 1 if feature is None else repr(feature)}"
        if feature is None:
            return f"data row {column + 1}"
        line = None if self.line_of_name is None else self.line_of_name(feature)
        return f"row {feature!r}" if line is None else f"line {line}, row {feature!r}"
