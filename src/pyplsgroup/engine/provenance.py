"""Where a model came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

GridValues: TypeAlias = list[float] | list[list[float]]  # those to try for a parameter, or a list for each component


@dataclass(frozen=True)
class TunedBy:
    """How a model was tuned, so that validation can tune it again in every fold."""

    grid: dict[str, GridValues]
    start: dict[str, object]  # the parameters from which the search began
    folds: int | str
    repeats: int
    seed: int
    measure: str | None
    rule: str


@dataclass(frozen=True)
class Provenance:
    notes: list[str] = field(default_factory=list)  # on the data
    paths: tuple[Path, ...] = ()  # the files read, which are never overwritten
    identity: str = ""  # what the sample ID was, in words
    formula: str | None = None
    tuned_by: TunedBy | None = None
