"""Principal components: the component loop with M = Xᵀ, which is never formed."""

from dataclasses import replace

import numpy as np

from ..errors import counted
from ..products.cross import Cross, top_of_operator, top_of_square, unit
from ..products.routes import Products
from ..runtime.parallel import checkpoint
from .alternation import Candidates
from .components import Solver
from .settings import Settings
from .shrinkage import Shrinker
from .side import FAINT
from .solution import Solution

SPANNED = 1e-10  # what the components leave of a random vector, if they span every direction
LANCZOS = 1e-4  # times `tol`: the relative residual at which an eigenvector is taken


class PrincipalSolver(Solver):
    """For one model. Its Y is a column of zeros.

    Each component starts from the leading eigenvector of what is left of XᵀX. That comes from the stored XᵀX of tall
    data, from XXᵀ where the rows of wide data are held, and otherwise from Lanczos's method.
    """

    def __init__(self, products: Products, settings: Settings) -> None:
        super().__init__(replace(products, cross=Cross(np.zeros((1, 1, len(products.x.scaling.norms))))), settings)
        self._rows = None if products.cross.b is None else self.x.enter(products.cross.a[0])
        self._square = None if self._rows is None else self._rows @ self._rows.T
        if products.moments is not None and products.moments.x.gram is not None:
            divisor = products.x.scaling.divisor
            self._square = self.x.enter(self.x.enter(products.moments.x.gram / divisor / divisor[:, None]).T)
        self._starts: list[np.ndarray] = []

    def _times(self, u: np.ndarray) -> np.ndarray:
        """XᵀXu for the deflated X."""
        checkpoint()
        product = self.x.products.gram(self.x.adjust(u.reshape(1, 1, -1)))
        return (product - (product @ self.x.adjusted.mT) @ self.x.loadings).ravel()

    def _from_square(self, square: np.ndarray, count: int) -> np.ndarray:
        """Only those that are not so faint that the square has lost their digits."""
        lengths, total = np.sqrt(self._by_model(self._squares)).T, square.trace()
        taken = self.x.loadings[0] * lengths
        if self._rows is None:
            values, vectors = top_of_square(square - taken.T @ taken, count)
            return vectors[values > FAINT * total]
        scores = self.x.adjusted[0] @ self._rows.T / lengths
        rest = np.eye(len(square)) - scores.T @ scores
        values, vectors = top_of_square(rest @ square @ rest if len(scores) else square, count)
        return vectors[values > FAINT * total] @ self._rows

    def _leading(self, count: int) -> np.ndarray:
        """Up to so many vectors, or a row of zeros if X is spent."""
        if self._square is not None and len(found := self._from_square(self._square, count)):
            return found
        norms = self.x.norms[0]
        probe = np.random.default_rng(0).standard_normal(len(norms)) / np.where(norms > 0, norms, np.inf)
        rest = self.x.adjust(self.x.adjust(probe[None, None]))
        if np.abs(rest * norms).max() < SPANNED or np.isinf(self.x.score_squares(rest)).all():
            return np.zeros((1, len(norms)))
        values, vectors = top_of_operator(self._times, self._times(probe), count, LANCZOS * self.settings.tol)
        return vectors[values >= FAINT * values[0]]

    def propose(self, x_sparsity: np.ndarray, y_sparsity: np.ndarray) -> Candidates:
        """u ← unit(S(XᵀXu)), for one sparsity."""
        settings = self.settings
        if not self._starts:
            count = 1 if settings.is_penalised else settings.components - self.x.count
            self._starts = list(unit((self._leading(count) * (self.x.norms > 0))[None], signs=True)[0])
        u, iterations, converged = self._starts.pop(0), int(not settings.is_penalised), not settings.is_penalised
        shrink, levels = Shrinker(settings.x, settings.rules, is_x=True), np.zeros(1)
        while not converged and iterations < settings.max_iter:
            before, u = u, shrink(self._times(u)[None], x_sparsity, levels)[0]
            iterations, converged = iterations + 1, bool(np.sum((u - before) ** 2) <= settings.limit)
        return Candidates(u[None, None], np.ones((1, 1, 1)), np.array([[iterations]]), np.array([[converged]]))

    def too_few(self, count: int) -> str:
        return f"X holds {counted(count, 'component')}, fewer than the {self.settings.components} asked for."

    @property
    def strengths(self) -> np.ndarray:
        """The variance of each score."""
        return self._by_model(self._squares) / self._divisors[:, None]

    def solutions(self) -> list[Solution]:
        (solution,) = super().solutions()
        solution.y.weights[:] = solution.y.rotations[:] = 0.0
        return [solution]
