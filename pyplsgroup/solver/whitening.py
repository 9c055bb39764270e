"""The (Sxx + λI)^(−1/2) of canonical correlation analysis."""

import numpy as np

from ..errors import PLSError
from ..products.blocks import BlockProducts, spectrum_of_rows

SINGULAR = 1e-12


class Whitening:
    """Applies the root to rows, through the eigenvectors alone: no p × p matrix is formed when p > n."""

    def __init__(self, side: BlockProducts, ridge: float, name: str) -> None:
        self.varies = side.varies
        if ridge > 0:
            values, self.vectors = side.spectrum
            self.rest = ridge**-0.5 * (len(values) < len(self.varies))  # for directions outside the data
            self.factors = (values / (side.n - 1) + ridge) ** -0.5 - self.rest
        else:
            self.rest = 0.0
            self.vectors, self.factors = self._unregularised(side, name)

    def _unregularised(self, side: BlockProducts, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Work from the correlations, so that columns in very different units lose no digits."""
        live = np.flatnonzero(self.varies)
        norms = side.norms[live]
        if not len(live):
            return np.zeros((0, len(self.varies))), np.zeros(0)
        values = np.array([0.0, 1.0])
        if len(live) < side.n:
            probes = np.eye(len(self.varies))[live] / norms[:, None]
            values, vectors = np.linalg.eigh(side.gram(probes)[:, live] / norms)
        if values[0] <= SINGULAR * values[-1]:
            raise PLSError(
                f"The {len(live):,} columns of {name} are collinear over these {side.n:,} rows, so CCA has no unique "
                f"answer. Add a ridge, such as ridge.{name.lower()}=0.1 ({name.lower()}_ridge on the estimator)."
            )
        # root·rootᵀ is the inverse covariance, and its singular vectors give the symmetric square root.
        squares, directions = spectrum_of_rows((vectors / np.sqrt(values) / norms[:, None]).T)
        spread = np.zeros((len(live), len(self.varies)))
        spread[:, live] = directions
        return spread, np.sqrt(squares * (side.n - 1))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        out = (rows @ self.vectors.T * self.factors) @ self.vectors
        if self.rest:
            out += self.rest * rows
        out *= self.varies
        return out
