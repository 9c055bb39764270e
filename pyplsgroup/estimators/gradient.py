"""Gradient PLS."""

from dataclasses import dataclass, replace

from ..errors import check_count, check_number
from ..products.routes import Products
from ..solver.settings import Settings
from ..solver.solution import Solution
from ..trained.gradient import solve_gradient
from .fitted import Fitted
from .joint import JointPLS
from .streaming import MomentEstimator


@dataclass(eq=False, repr=False, kw_only=True)
class GradientPLS(JointPLS, MomentEstimator):
    """Minimises ½(‖XPD − YQ‖² + α‖XPPᵀ − X‖² + β‖YQQᵀ − Y‖²) from the PLS-SVD start, and predicts XPDQᵀ.

    `x_recon` is α, by default 0.1·‖Y‖²/‖X‖², and `y_recon` is β. With `discriminant`, y holds classes.
    """

    tol: float = 1e-5
    max_iter: int = 2000
    route: str | None = None

    def _settings(self, fitted: Fitted) -> Settings:
        return replace(
            super()._settings(fitted),
            tol=check_number("tol", self.tol),
            max_iter=check_count("max.iter", self.max_iter),
        )

    def _from_products(self, products: Products, settings: Settings) -> Solution:
        return solve_gradient(products, settings, self.x_recon, self.y_recon, self.diagonal)
