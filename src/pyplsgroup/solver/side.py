"""One block's weights and loadings, as components are added."""

from dataclasses import dataclass

import numpy as np

from ..errors import PLSError
from ..products.moments import SampleSize
from ..products.sides import CopiedProducts, SideProducts, spectrum_of_rows
from .kernels import every, some
from .shrinkage import Shrinkage

FAINT = 1e-6  # an explicit XᵀX loses up to 2e-16 / ρ of a score's sum of squares
INEXACT = 1e-9  # the ρ at which that is worth a warning
EXHAUSTED = 1e-12  # the ρ at which a score from an explicit XᵀX is rounding error
EXHAUSTED_BY_ROWS = 1e-24  # a score from the rows loses only 2e-16 / √ρ
FIRST_ROOM = 32  # components for which room is made at the start
TINY = float(np.finfo(float).smallest_subnormal)
SINGULAR = 1e-12


@dataclass(frozen=True, eq=False)
class Part:
    """One block's part of a new component: u, w and c for X, or v, z and e for Y."""

    weights: np.ndarray
    adjusted: np.ndarray
    loadings: np.ndarray


@dataclass(frozen=True, eq=False)
class Score:
    """What a block's products say of a score ξ = Xw."""

    squares: np.ndarray  # ξᵀξ; infinite where the score is rounding error, so that dividing by it gives zero
    products: np.ndarray  # XᵀXw
    inexact: np.ndarray  # whether a stored XᵀX has lost digits on it


class BlockComponents:
    """Arrays are models × components × columns, with the columns as the penalty orders and copies them."""

    def __init__(self, block: SideProducts, shrinkage: Shrinkage, models: int, components: int) -> None:
        self.groups = shrinkage.groups
        self.drops_columns = shrinkage.used is not None
        self.scaling = block.scaling  # of the block's own columns
        self.copied: CopiedProducts | None = None
        members = shrinkage.members
        if members is not None and not np.array_equal(members, np.arange(block.scaling.norms.shape[-1])):
            self.copied = CopiedProducts(block, members)
        self.products = self.copied or block
        self.norms = np.ascontiguousarray(np.atleast_2d(self.products.scaling.norms))
        self.whitening: Whitening | None = None
        self.count = 0
        self._room = np.empty((3, models, min(components, FIRST_ROOM), self.norms.shape[1]))

    @property
    def weights(self) -> np.ndarray:
        return self._room[0, :, : self.count]

    @property
    def adjusted(self) -> np.ndarray:
        return self._room[1, :, : self.count]

    @property
    def loadings(self) -> np.ndarray:
        return self._room[2, :, : self.count]

    def append(self, part: Part, alive: np.ndarray) -> None:
        """Add a component. It is all zeros for the models that are not `alive`."""
        if self.count == self._room.shape[2]:
            self._room = np.concatenate([self._room, np.empty(self._room.shape)], axis=2)
        new = self._room[:, :, self.count : self.count + 1]
        new[0], new[1], new[2] = part.weights, part.adjusted, part.loadings
        if not every(alive):
            new[:, ~alive] = 0.0
        self.count += 1

    def enter(self, rows: np.ndarray) -> np.ndarray:
        """Rows of the block, in the space where the weights are found."""
        if self.copied is not None:
            rows = rows.take(self.copied.members, axis=-1)
        return rows if self.whitening is None else self.whitening(rows)

    def summed(self, weights: np.ndarray) -> np.ndarray:
        """A column's weight is the sum over its copies."""
        return weights if self.copied is None else self.copied.collapse(weights)

    def single(self, loadings: np.ndarray) -> np.ndarray:
        """A column's loading is that of any of its copies, and 0 if it has none."""
        if self.copied is None:
            return loadings
        out = np.zeros((*loadings.shape[:-1], self.copied.width))
        out[..., self.copied.members] = loadings
        return out

    def loadings_on_own_scores(self) -> np.ndarray:
        """The regression of each of the block's own columns on its scores, which must be orthogonal."""
        if self.copied is None or not self.drops_columns:
            return self.single(self.loadings)
        rotations = self.rotations(self.adjusted)
        products = self.copied.block.gram(rotations)
        squares = np.vecdot(products, rotations)
        loadings = products / np.where(squares > 0, squares, np.inf)[..., None]
        loadings[..., self.copied.members] = self.loadings
        return loadings

    def rotations(self, adjusted: np.ndarray) -> np.ndarray:
        """What multiplies the standardised block to give the scores."""
        return self.summed(adjusted if self.whitening is None else self.whitening(adjusted))

    def adjust(self, weights: np.ndarray) -> np.ndarray:
        """w = u − W(Cᵀu), which acts on the undeflated block."""
        if not self.count:
            return weights
        return weights - (weights @ self.loadings.mT) @ self.adjusted

    def group_norms(self) -> np.ndarray | None:
        if self.groups is None:
            return None
        return np.sqrt(np.add.reduceat(self.weights**2, self.groups.pointer[:-1], axis=-1))

    def score(self, w: np.ndarray) -> Score:
        products = self.products.gram(w)
        squares = np.vecdot(products, w)
        rho = self._faintness(w, squares)
        if self._turn_to_rows(rho):
            return self.score(w)
        alive = rho > self._exhausted
        inexact = alive & (rho < INEXACT) if self.products.explicit else np.zeros(alive.shape, bool)
        return Score(squares if every(alive) else np.where(alive, squares, np.inf), products, inexact)

    def score_squares(self, w: np.ndarray) -> np.ndarray:
        """The `squares` of `score`, at half the cost."""
        squares = self.products.squares(w)
        rho = self._faintness(w, squares)
        if self._turn_to_rows(rho):
            return self.score_squares(w)
        return np.where(rho > self._exhausted, squares, np.inf)

    @property
    def _exhausted(self) -> float:
        return EXHAUSTED if self.products.explicit else EXHAUSTED_BY_ROWS

    def _faintness(self, w: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """ρ: a score's sum of squares, over what it would be if nothing cancelled."""
        bound = np.vecdot(np.abs(w), self.norms[:, None])
        return squares / np.maximum(bound * bound, TINY)  # where the bound is 0, so are the squares

    def _turn_to_rows(self, rho: np.ndarray) -> bool:
        """Turn from the explicit XᵀX to the rows, if that is both needed and possible."""
        if not self.products.explicit or not some((rho != 0) & (rho < FAINT)):
            return False
        rows = self.products.by_rows()
        if rows is not None:
            self.products = rows
        return rows is not None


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
