"""What the solver is asked to do, already checked."""

from dataclasses import dataclass

from ..products.costs import Demand
from .modes import PCA, Mode
from .shrinkage import Shrinkage

RULES = ("sgPLS", "bigsgPLS")


@dataclass(frozen=True, eq=False)
class Settings:
    mode: Mode
    components: int
    x: Shrinkage
    y: Shrinkage
    tol: float = 1e-6
    max_iter: int = 500
    rules: str = "sgPLS"
    x_ridge: float = 0.0
    y_ridge: float = 0.0
    ortho: int | None = None  # of the components, how many end orthogonal to Y; None unless it is OPLS
    predicts: bool = True  # if not, PLS-SVD needs no products of X's columns with the scores

    @classmethod
    def unpenalised(cls, mode: Mode, components: int) -> "Settings":
        return cls(mode, components, Shrinkage.none(components), Shrinkage.none(components))

    @property
    def links_blocks(self) -> bool:
        """Whether a feature can gain weight by agreeing with other features, and not with Y."""
        return False

    @property
    def is_penalised(self) -> bool:
        return self.x.penalty is not None or self.y.penalty is not None

    @property
    def limit(self) -> float:
        """The ‖Δu‖² at which the loop stops."""
        grouped = self.x.groups is not None or self.y.groups is not None
        return self.tol if self.rules == "sgPLS" and not grouped else self.tol * self.tol

    @property
    def demand(self) -> Demand:
        return Demand(self.mode.wanted, self.components, self.mode.rounds, self.mode.whitens, self.mode is PCA)
