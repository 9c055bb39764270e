"""What the solver finds, as plain arrays in standardised units."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Self

import numpy as np

from ..data.sparse import Chunk
from ..errors import PLSError
from ..products.moments import SampleSize
from ..products.projection import centred_product
from .modes import REGRESSION, Mode
from .prediction import ClassScores, Predictor


@dataclass
class SideSolution:
    """One block's part of a model. Matrices have a row per column of the block and a column per component."""

    mean: np.ndarray
    scale: np.ndarray
    norms: np.ndarray
    weights: np.ndarray
    rotations: np.ndarray
    loadings: np.ndarray
    group_norms: np.ndarray | None = None  # of the weights, by penalised group
    products: np.ndarray | None = None  # of the columns with the X scores

    def project(self, chunk: Chunk) -> np.ndarray:
        return centred_product(chunk, self.mean, self.rotations / self.scale[:, None])

    def with_components(self, count: int) -> "SideSolution":
        """Cut short, or padded with components that are all zeros."""
        if count == self.weights.shape[1]:
            return self
        matrices = {name: each for name, each in vars(self).items() if np.ndim(each) == 2}
        padding = (0, 0), (0, max(count - self.weights.shape[1], 0))
        return replace(self, **{name: np.pad(each[:, :count], padding) for name, each in matrices.items()})

    def of_model(self, m: int, components: int) -> "SideSolution":
        """One model, where each array here has a first axis for the models of a batch."""

        def part(matrix: np.ndarray) -> np.ndarray:
            return matrix[m, :, :components].copy(order="K")

        return SideSolution(
            self.mean[m],
            self.scale[m],
            self.norms[m],
            part(self.weights),
            part(self.rotations),
            part(self.loadings),
            None if self.group_norms is None else part(self.group_norms),
            None if self.products is None else part(self.products),
        )


@dataclass
class Solution:
    mode: Mode
    size: SampleSize
    route: str
    x: SideSolution
    y: SideSolution
    gram: np.ndarray | None  # of the X scores; a PLS-SVD stream has none
    strengths: np.ndarray  # uᵀMv: a covariance, or in CCA a correlation
    iterations: np.ndarray
    warnings: list[str] = field(default_factory=list)
    _: KW_ONLY  # The rest, and the arrays that a subclass adds, are saved under their names.
    class_weights: np.ndarray | None = None  # these two give the centroids, where Y is not the plain indicators
    class_sums: np.ndarray | None = None  # components × classes: of the scores
    unrotation: np.ndarray | None = None  # in OPLS
    covariance_norm: np.ndarray | None = None  # in PLS-SVD, one number: the root of the sum of all squared strengths

    def further_arrays(self) -> dict[str, np.ndarray]:
        """For the model file. They come back to `with_further_arrays`."""
        found = {each.name: getattr(self, each.name) for each in fields(self) if each.kw_only}
        return {name: array for name, array in found.items() if isinstance(array, np.ndarray)}

    def with_further_arrays(self, arrays: dict[str, np.ndarray]) -> Self:
        named: dict = arrays
        return replace(self, **named)

    @property
    def blocks(self) -> Mapping[str, "Solution"]:
        """The regression of Y on each block of X."""
        return {"X": self}

    def shares(self, count: int | None = None) -> np.ndarray:
        """Of each block in a prediction with the first `count` components."""
        return np.ones(1)

    @property
    def loss_curves(self) -> dict[str, np.ndarray]:
        """For a method that is trained, by the rows that the loss is of."""
        return {}

    @property
    def holds_rows(self) -> bool:
        """Whether any training row of X can be read from it."""
        return False

    @property
    def y_components(self) -> int:
        return self.components

    @property
    def components(self) -> int:
        return self.x.weights.shape[1]

    @property
    def is_rotated(self) -> bool:
        """Whether it is OPLS. Its scores, times the `unrotation`, are then those of the regression that it turns."""
        return self.unrotation is not None

    @property
    def predictive(self) -> int:
        """The number of components that are not orthogonal to Y. They come first."""
        return int(np.count_nonzero(self.strengths)) if self.is_rotated else self.components

    def score_gram(self) -> np.ndarray:
        if self.gram is None:
            raise PLSError(
                "A streamed PLS-SVD keeps only XᵀY, which gives weights and scores but no predictions or variances. "
                "Fit it from arrays or files, or stream another method."
            )
        return self.gram

    @property
    def takes_sparse(self) -> bool:
        """Whether `scores` can be given a `SparseChunk`, and will show its bad cells."""
        return self.components > 0

    def scores(self, chunk: Chunk) -> np.ndarray:
        """Of prepared rows of X."""
        return self.x.project(chunk)

    def y_overlap(self) -> np.ndarray:
        """In regression Y is deflated by the X scores T: its scores are Yv − T·overlap."""
        if self.mode is not REGRESSION:
            return np.zeros((self.components, self.components))
        return np.triu(self.y.loadings.T @ self.y.weights, 1)

    def predictor(self, count: int | None = None) -> Predictor:
        """With the first `count` components."""
        assert self.y.products is not None
        if self.is_rotated:
            return self._unrotated_predictor(count)
        gram, products = self.score_gram()[:count, :count], self.y.products[:, :count].T
        if self.mode.symmetric:
            lengths = np.sqrt(gram.diagonal())[:, None]
            head = np.linalg.pinv(gram / lengths / lengths.T, hermitian=True) @ (products / lengths) / lengths
        else:
            head = self.y.loadings[:, :count].T
        classes = None
        if self.class_weights is not None and self.class_sums is not None:
            classes = ClassScores(self.class_weights, self.class_sums[:count])
        return Predictor(self.y.mean, self.y.scale, np.array(self.size.weight), head, products, gram, classes)

    def _unrotated_predictor(self, count: int | None) -> Predictor:
        """Counts and distances are those of the regression, so that OPLS predicts just as it does."""
        assert self.y.products is not None and self.unrotation is not None
        turn = self.unrotation[:, :count]
        gram, products = turn.T @ self.score_gram() @ turn, turn.T @ self.y.products.T
        classes = None
        if self.class_weights is not None and self.class_sums is not None:
            classes = ClassScores(self.class_weights, turn.T @ self.class_sums)
        head = products / gram.diagonal()[:, None]
        return Predictor(self.y.mean, self.y.scale, np.array(self.size.weight), head, products, gram, classes, turn)

    def coefficients(self, count: int | None = None) -> np.ndarray:
        """Features × responses, in the units of the prepared blocks."""
        predictor = self.predictor(count)
        return predictor.used(self.x.rotations) / self.x.scale[:, None] @ (predictor.head * self.y.scale)

    def correlations(self, block: SideSolution) -> np.ndarray:
        """Of a block's columns with the X scores."""
        bound = block.norms[:, None] * np.sqrt(self.score_gram().diagonal())
        assert block.products is not None
        return np.divide(block.products, bound, out=np.zeros(bound.shape), where=bound > 0)

    def explained(self, block: SideSolution) -> np.ndarray:
        """The share of a block's variance that each X score adds to those before it."""
        gram, shares = self.score_gram().copy(), np.zeros(self.components)
        assert block.products is not None
        rest, sizes = block.products.copy(), gram.diagonal().copy()
        for h in range(self.components):
            if gram[h, h] > 1e-12 * sizes[h]:
                shares[h] = rest[:, h] @ rest[:, h] / gram[h, h]
                factors = gram[h] / gram[h, h]
                rest -= np.outer(rest[:, h], factors)
                gram -= np.outer(gram[:, h], factors)
        return shares / (block.norms @ block.norms or 1.0)

    def vip(self, counted: np.ndarray) -> np.ndarray:
        """Variable importance in projection, with the first 1, 2, … components. In OPLS it is from the loadings.

        The squares average 1 over the columns that are marked as `counted`, and the others have 0.
        """
        relevance = np.square(self.correlations(self.y)).sum(axis=0)
        squares = np.square(self.x.loadings if self.is_rotated else self.x.weights) * counted[:, None]
        squares /= squares.sum(axis=0)  # 1 already, unless groups overlap
        return np.sqrt(counted.sum() * np.cumsum(squares * relevance, axis=1) / np.cumsum(relevance))
