"""What gradient PLS and attention PLS share: a head P, D, Q whose components are fitted together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import check_choice, check_number
from ..solver.settings import Settings, Shrinkage
from .base import Estimator
from .fitted import Fitted


@dataclass(eq=False, repr=False, kw_only=True)
class JointPLS(Estimator):
    discriminant: bool = False
    x_recon: float | None = None
    y_recon: float = 1.0
    diagonal: bool = False
    distance: str = "max"

    _mode = "gradient"
    _nested = False

    @property
    def _classify(self) -> bool:
        return self.discriminant is True or self.discriminant is np.True_

    def _settings(self, fitted: Fitted) -> Settings:
        check_number("recon.x", 0 if self.x_recon is None else self.x_recon)
        check_number("recon.y", self.y_recon)
        for name in ("discriminant", "diagonal"):
            check_choice(name, getattr(self, name), (True, False))
        free = Shrinkage(np.zeros((self.n_components, 3)))
        return Settings(self._mode, self.n_components, free, free)

    @property
    def core_(self) -> np.ndarray:
        """D, which takes the X scores to the Y scores."""
        return self._model.extras["D"]

    @property
    def loss_curve_(self) -> np.ndarray:
        """The loss at each iteration or, for attention PLS, its mean per row in each epoch."""
        return self._model.extras["loss_curve"]

    @property
    def y_weights_(self) -> np.ndarray:
        """Q, with a column per component or, if that is fewer, per dimension of Y."""
        return self._model.y.weights[:, : self.core_.shape[1]]

    y_rotations_ = y_weights_

    def transform(self, X: Any, y: Any = None) -> Any:
        """The X scores or, given `y`, the pair of X and Y scores."""
        scores = super().transform(X, y)
        return scores if y is None else (scores[0], scores[1][:, : self.core_.shape[1]])
