"""The (Sxx + λI)^(−1/2) of canonical correlation analysis."""

import numpy as np

from ..errors import PLSError
from ..products.blocks import SideProducts, spectrum_of_rows
from ..products.size import SampleSize

SINGULAR = 1e-12


class Whitening:
    """Applies the root to rows, through the eigenvectors alone: no p × p matrix is formed when p > n."""

    def __init__(self, block: SideProducts, size: SampleSize, ridge: float, name: str) -> None:
        self.varies = block.scaling.varies
        variances = block.scaling.norms**2 / size.freedom
        self.deviations = np.sqrt(variances / np.where(self.varies, variances + ridge, 1.0))  # when whitened, at most
        if ridge > 0:
            values, self.vectors = block.spectrum
            self.rest = ridge**-0.5 if len(values) < len(self.varies) else 0.0  # for directions outside the data
            self.factors = (values / size.freedom + ridge) ** -0.5 - self.rest
        else:
            self.rest = 0.0
            self.vectors, self.factors = self._unregularised(block, size, name)

    def _unregularised(self, block: SideProducts, size: SampleSize, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Work from the correlations, so that columns in very different units lose no digits."""
        live = np.flatnonzero(self.varies)
        norms = block.scaling.norms[live]
        if not len(live):
            return np.zeros((0, len(self.varies))), np.zeros(0)
        values = np.array([0.0, 1.0])
        if len(live) < size.rows:
            probes = np.eye(len(self.varies))[live] / norms[:, None]
            values, vectors = np.linalg.eigh(block.gram(probes)[:, live] / norms)
        if values[0] <= SINGULAR * values[-1]:
            raise PLSError(
                f"The {len(live):,} columns of {name} are collinear over these {size.rows:,} rows, so CCA has no "
                f"unique answer. Add a ridge, such as ridge.{name.lower()}=0.1 "
                f"({name.lower()}_ridge on the estimator)."
            )
        # root·rootᵀ is the inverse covariance, and its singular vectors give the symmetric square root.
        squares, directions = spectrum_of_rows((vectors / np.sqrt(values) / norms[:, None]).T)
        spread = np.zeros((len(live), len(self.varies)))
        spread[:, live] = directions
        return spread, np.sqrt(squares * size.freedom)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        out = (rows @ self.vectors.T * self.factors) @ self.vectors
        if self.rest:
            out += self.rest * rows
        out *= self.varies
        return out
