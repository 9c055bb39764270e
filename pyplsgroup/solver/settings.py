"""What the solver is asked to do, already checked."""

from dataclasses import dataclass

import numpy as np

from ..data.groups import Groups
from .kernels import GROUP, NONE, SPARSE_GROUP

RULES = ("sgPLS", "bigsgPLS")

_UNCUT = np.zeros(1, np.intp)


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """One side's penalty. `rules` has a row (keep, α, subgroup α) per component."""

    rules: np.ndarray
    kind: int = NONE
    groups: Groups | None = None  # for the group penalties only

    def layout(self, package: str, is_x: bool) -> tuple:
        """The penalty as the kernels take it. The two R packages differ only for the sparse group penalty."""
        sgpls = self.kind == SPARSE_GROUP and package == "sgPLS"
        outer, inner = (_UNCUT, _UNCUT) if self.groups is None else (self.groups.pointer, self.groups.sub_pointer)
        cuts = outer, inner, np.searchsorted(inner, outer)
        return self.kind, *cuts, 0.5 if sgpls or self.kind == GROUP else 1.0, float(sgpls and is_x)


@dataclass(frozen=True, eq=False)
class Settings:
    mode: str
    components: int
    x: Shrinkage
    y: Shrinkage
    tol: float = 1e-6
    max_iter: int = 500
    rules: str = "sgPLS"
    ridge: tuple[float, float] = (0.0, 0.0)

    @property
    def limit(self) -> float:
        """The ‖Δu‖² at which the loop stops."""
        grouped = self.x.groups is not None or self.y.groups is not None
        return self.tol if self.rules == "sgPLS" and not grouped else self.tol * self.tol
