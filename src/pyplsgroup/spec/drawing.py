"""The settings that say how rows are drawn and scored, from a spec's section or a function's keywords."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields

from numpy.typing import ArrayLike

from ..engine.provenance import GridValues
from ..validation.foldcolumn import FoldColumn
from ..validation.folds import DEFAULT_FOLDS, Folds, Scheme
from ..validation.problem import Search


@dataclass(frozen=True)
class Drawing:
    folds: Folds = DEFAULT_FOLDS
    repeats: int = 1
    seed: int = 0
    by: str | ArrayLike | None = None  # a column's name, or a value per row
    measure: str | None = None
    rule: str = "best"

    @classmethod
    def of(cls, settings: Mapping[str, object]) -> "Drawing":
        """From those of the settings that are its own and are not None."""
        given: dict = {}
        for each in fields(cls):
            value = settings.get(each.name)
            if value is not None:
                given[each.name] = list(value) if isinstance(value, Iterator) else value  # it is read many times
        if column := FoldColumn.of(given.get("folds")):
            given["folds"] = column
        return cls(**given)

    @property
    def fold_column(self) -> str | None:
        """The column that `folds` names, if it names one."""
        return self.folds if isinstance(self.folds, str) and self.folds.lower() not in ("loo", "none") else None

    @property
    def scheme(self) -> Scheme:
        return Scheme(self.folds, self.repeats, self.seed)

    def search(self, grid: Mapping[str, GridValues] | None) -> Search | None:
        scheme = Scheme(seed=self.seed) if self.scheme.is_none else self.scheme
        return Search(dict(grid), scheme, self.measure, self.rule) if grid else None
