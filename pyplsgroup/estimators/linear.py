"""The four PLS methods, with optional penalties on X and on Y."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from ..errors import PLSError, check_choice, check_count, check_number
from ..products.routes import Products
from ..solver.components import solve
from ..solver.settings import RULES, Settings
from ..solver.solution import Solution
from .fitted import Fitted
from .penalties import Penalty, SubgroupLasso, shrinkage
from .streaming import MomentEstimator


@dataclass(eq=False, repr=False, kw_only=True)
class PenalisedPLS(MomentEstimator):
    x_penalty: Penalty | None = None
    y_penalty: Penalty | None = None
    x_subgroups: Any = None
    y_subgroups: Any = None
    tol: float = 1e-6
    max_iter: int = 500
    rules: str = "sgPLS"
    route: str | None = None

    def _settings(self, fitted: Fitted) -> Settings:
        check_choice("rules", self.rules, RULES)
        if self._classify and self.y_penalty is not None:
            raise PLSError("The classes of a -DA method take no penalty, so keepY (y_penalty) does not apply.")
        sides = []
        for side, penalty, finer in (("X", self.x_penalty, self.x_subgroups), ("Y", self.y_penalty, self.y_subgroups)):
            if isinstance(penalty, SubgroupLasso) and finer is None:
                raise PLSError(
                    f"SubgroupLasso needs subgroups: write `{side} | groups / subgroups`, "
                    f"or give {side.lower()}_subgroups."
                )
            sides.append(shrinkage(penalty, fitted.groups.get(side), fitted.width(side), self.n_components, side))
        x_ridge, y_ridge = (check_number(f"ridge.{side}", getattr(self, f"{side}_ridge", 0.0)) for side in "xy")
        tol, max_iter = check_number("tol", self.tol), check_count("max.iter", self.max_iter)
        return Settings(
            self._mode, self.n_components, sides[0], sides[1], tol, max_iter, self.rules, (x_ridge, y_ridge)
        )

    def _from_products(self, products: Products, settings: Settings) -> Solution:
        return solve(products, settings)


class PLSR(RegressorMixin, PenalisedPLS):
    """PLS regression of one or several responses."""

    score = PenalisedPLS.score


@dataclass(eq=False, repr=False, kw_only=True)
class PLSDA(ClassifierMixin, PenalisedPLS):
    """PLS discriminant analysis: a regression on the class indicators, and a `distance` to pick the class."""

    distance: str = "max"

    score = PenalisedPLS.score

    @property
    def _classify(self) -> bool:
        return True


class PLSW2A(PenalisedPLS):
    """Wold's two-block mode A, R's canonical mode: each block is deflated by its own scores."""

    _mode = "canonical"


class PLSC(PenalisedPLS):
    """PLS-SVD, or PLS correlation: the singular vectors of XᵀY."""

    _mode = "svd"

    @property
    def singular_values_(self) -> np.ndarray:
        """The covariance of each pair of scores; without a penalty, the singular values of XᵀY / (n − 1)."""
        return self._model.strengths


@dataclass(eq=False, repr=False, kw_only=True)
class RCCA(PenalisedPLS):
    """Canonical correlation analysis, with a ridge added to each block's covariance."""

    x_ridge: float = 0.0
    y_ridge: float = 0.0

    _mode = "cca"

    @property
    def correlations_(self) -> np.ndarray:
        """The (regularised) canonical correlations."""
        return self._model.strengths
