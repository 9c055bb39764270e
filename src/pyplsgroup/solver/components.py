"""The one component loop. It sees M and products with XᵀX and YᵀY, and never a row.

It solves a batch of models side by side, so the first axis of every array is the model. One fit is a batch of one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import counted
from ..products.cross import Cross
from ..products.routes import Products
from ..runtime.parallel import progress, serial_blas
from .alternation import Candidates, alternate
from .kernels import every, some
from .modes import SVD, ByXScores
from .prediction import Predictor
from .settings import Settings
from .side import BlockComponents, Whitening
from .solution import SideSolution, Solution

SPENT = 1e-12  # a correlation this small is the end of the components
# If the components so far hold all of X but this share, as one wild row can, the rest may still have signal.
DOMINATED, SPENT_IF_DOMINATED = 1e-6, 4e-15
RAISE_LIMITS = "Raise max_iter (max.iter in a formula) or tol"


def not_converged(component: int, settings: Settings) -> str:
    return (
        f"Component {component} did not converge in {counted(settings.max_iter, 'iteration')}. "
        f"{RAISE_LIMITS}, or keep a different number of variables."
    )


def too_few(count: int, settings: Settings) -> str:
    held = f"only {counted(count, 'component')}" if count else "no component (X and Y do not vary together)"
    return f"The data hold {held}, fewer than the {settings.components} asked for."


def holds_more(
    cross: Cross, v: np.ndarray, x_norms: np.ndarray, y_norms: np.ndarray, explained: Callable[[], np.ndarray] | None
) -> np.ndarray:
    """Whether some column of X is still correlated with one of Y. The scores so far have `explained` so much of X."""
    more = cross.exceeds(v, x_norms, SPENT * y_norms)
    if every(more) or explained is None:
        return more
    dominated = explained() > (1 - DOMINATED) * np.vecdot(x_norms, x_norms)
    return more | (dominated & cross.exceeds(v, x_norms, SPENT_IF_DOMINATED * y_norms))


@dataclass(frozen=True, eq=False)
class Regressions:
    """What each candidate would add to a regression. One that holds nothing adds zeros."""

    rotations: np.ndarray
    y_loadings: np.ndarray
    squares: np.ndarray  # ξᵀξ


class Solver:
    """`propose` finds weights for any number of sparsities, and `accept` deflates by one of them.

    A model whose data hold no further component is no longer `alive`, and its later components are all zeros.
    """

    def __init__(self, products: Products, settings: Settings) -> None:
        assert settings.mode.deflation is not None
        self.products, self.settings, self.deflation = products, settings, settings.mode.deflation
        models = len(products.sizes)
        self.x = BlockComponents(products.x, settings.x, models, settings.components)
        self.y = BlockComponents(products.y, settings.y, models, settings.components)
        self.alive = np.ones(models, bool)
        self.counts = np.zeros(models, int)  # of the components that each model has
        self.warnings: list[list[str]] = [[] for _ in range(models)]
        self._squares: list[np.ndarray] = []
        self._strengths: list[np.ndarray] = []
        self._iterations: list[np.ndarray] = []
        self._x_bounds, self._y_bounds = self.x.norms, self.y.norms  # on the columns' parts in M
        self._divisors = np.array([size.freedom for size in products.sizes])  # which make covariances of M
        if settings.mode.whitens:
            self._whiten()
        self.cross = products.cross.mapped(self.x.enter, self.y.enter)
        if settings.mode.whitens:  # the penalties of CCA act on correlations
            np.divide(self.cross.a, self._divisors, out=self.cross.a)
            self._divisors = np.ones(1)

    def _whiten(self) -> None:
        (size,) = self.products.sizes
        settings = self.settings
        self.x.whitening = Whitening(self.x.products, size, settings.x_ridge, "X")
        self.y.whitening = Whitening(self.y.products, size, settings.y_ridge, "Y")
        self._x_bounds, self._y_bounds = self.x.whitening.deviations[None], self.y.whitening.deviations[None]
        columns = np.count_nonzero(self.x.norms) + np.count_nonzero(self.y.norms)
        if columns >= size.rows and not (settings.x_ridge or settings.y_ridge):
            self.warnings[0].append(
                f"With {columns} columns and only {size.rows} rows, some canonical correlations are 1 by "
                "construction. Add a ridge."
            )

    def propose(self, x_sparsity: np.ndarray, y_sparsity: np.ndarray) -> Candidates:
        """Weights for each pair of rows of the sparsities. They are zero for a model that is spent."""
        u, v = self.cross.leading_pair()
        explained = self._explained if self.deflation.by_scores else None
        self.alive &= holds_more(self.cross, v, self._x_bounds, self._y_bounds, explained)
        found = alternate(self.cross, u, v, x_sparsity, y_sparsity, self.settings)
        if not every(self.alive):
            found.u[~self.alive] = found.v[~self.alive] = 0.0
        return found

    def _explained(self) -> np.ndarray:
        return np.vecdot(self._by_model(self._squares), np.vecdot(self.x.loadings, self.x.loadings))

    def regress(self, found: Candidates) -> Regressions:
        w = ByXScores.adjusted(self.x, found.u)
        squares = self.x.score_squares(w)
        loadings = self._y_loadings(self.cross.transposed_times(found.u) / squares[..., None], w, squares)
        holds = np.isfinite(squares)
        return Regressions(self.x.rotations(w) * holds[..., None], loadings, np.where(holds, squares, 0.0))

    def _y_loadings(self, loadings: np.ndarray, w: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """A regression's loadings for Y's own columns. One that has no weight is still predicted from the scores Xw."""
        if not self.y.drops_columns:
            return self.y.single(loadings)
        products = self.products.cross.transposed_times(self.x.rotations(w))
        return products / np.where(squares > 0, squares, np.inf)[..., None]

    def accept(self, found: Candidates) -> None:
        """Add the first candidate to each model, and deflate M for the next."""
        u, v = found.u[:, :1], found.v[:, :1]
        along = self.cross.transposed_times(u)
        new = self.deflation.component(self.x, self.y, u, v, along)
        strengths = np.vecdot(along, v)[:, 0]
        self.alive &= np.isfinite(new.squares[:, 0])
        if not every(strengths):  # as when a penalty has left no weight
            self.alive &= u.any(axis=(1, 2)) & v.any(axis=(1, 2))
        if not some(self.alive):
            return
        self.x.append(new.x, self.alive)
        self.y.append(new.y, self.alive)
        if self.x.count < self.settings.components:
            self.deflation.deflate(self.cross, self.x, self.y)
        self.counts += self.alive
        self._squares.append(new.squares[:, 0])
        self._strengths.append(strengths)
        self._iterations.append(found.iterations[:, 0])
        if not every(self.alive):
            self._squares[-1], self._strengths[-1] = np.where(self.alive, [new.squares[:, 0], strengths], 0.0)
        if some(new.inexact) or not every(found.converged[:, 0]):
            self._warn(new.inexact[:, 0] & self.alive, ~found.converged[:, 0] & self.alive)

    def _warn(self, inexact: np.ndarray, unconverged: np.ndarray) -> None:
        for m in np.flatnonzero(inexact):
            if not any("lose digits" in message for message in self.warnings[m]):
                self.warnings[m].append(
                    f"From component {self.counts[m]} the scores are so faint that the stored moments lose "
                    "digits. Fit from arrays or files, which can be read again, or use fewer components."
                )
        for m in np.flatnonzero(unconverged):
            self.warnings[m].append(not_converged(self.counts[m], self.settings))

    def advance(self, x_sparsity: np.ndarray, y_sparsity: np.ndarray) -> None:
        """Add one component, with one row of each sparsity."""
        if some(self.alive):
            self.accept(self.propose(x_sparsity[None], y_sparsity[None]))

    def run(self) -> "Solver":
        """Add every component that the settings ask for."""
        settings = self.settings
        with serial_blas, progress("Components", settings.components) as tick:
            for h in range(settings.components):
                self.advance(settings.x.sparsity[h], settings.y.sparsity[h])
                tick()
        for m in np.flatnonzero(~self.alive):
            self.warnings[m].append(self.too_few(self.counts[m]))
        return self

    def too_few(self, count: int) -> str:
        return too_few(count, self.settings)

    def selections(self) -> np.ndarray:
        """Whether any component has each column of X or, under a group penalty, each group."""
        x, y = self.settings.x.sparsity, self.settings.y.sparsity
        for h in range(self.settings.components - 1):
            self.advance(x[h], y[h])
        chosen = self.x.weights.any(axis=1) | (self.propose(x[-1:], y[-1:]).u[:, 0] != 0)
        if self.x.groups is None:
            return self.x.summed(chosen) != 0
        return np.logical_or.reduceat(chosen, self.x.groups.pointer[:-1], axis=1)

    def _by_model(self, by_component: list[np.ndarray]) -> np.ndarray:
        return np.array(by_component).reshape(self.x.count, len(self.alive)).T

    @property
    def strengths(self) -> np.ndarray:
        """uᵀMv for each component: a covariance or, if the blocks are whitened, a correlation."""
        return self._by_model(self._strengths) / self._divisors[:, None]

    def predictor(self) -> Predictor:
        """For a regression."""
        y = self.y.scaling
        totals = np.array([size.weight for size in self.products.sizes])
        loadings, squares = self._loadings(self.y), self._by_model(self._squares)
        return Predictor.of_orthogonal(np.atleast_2d(y.mean), np.atleast_2d(y.scale), totals, loadings, squares)

    def solutions(self) -> list[Solution]:
        """Each model, with as many components as it has."""
        mode, products = self.settings.mode, self.products
        squares, strengths = self._by_model(self._squares), self.strengths
        x, y = self._finished(self.x), self._finished(self.y)
        if mode.symmetric:
            y.products = products.cross.transposed_times(x.rotations.mT).mT
        else:
            y.products = y.loadings * squares[:, None]
        gram = None
        if self.deflation.by_scores:
            x.products, gram = x.loadings * squares[:, None], squares[:, None] * np.eye(self.x.count)
        elif products.has_gram and self.settings.predicts:
            x.products = products.x.gram(x.rotations.mT).mT
            gram = x.rotations.mT @ x.products
        elif products.has_gram and mode is SVD:
            gram = products.x.score_gram(x.rotations.mT)
        iterations = self._by_model(self._iterations).astype(int)
        solutions = []
        for m, (size, count) in enumerate(zip(products.sizes, self.counts, strict=True)):
            solutions.append(
                Solution(
                    mode,
                    size,
                    products.route,
                    x.of_model(m, count),
                    y.of_model(m, count),
                    None if gram is None else gram[m, :count, :count],
                    strengths[m, :count],
                    iterations[m, :count],
                    self.warnings[m],
                )
            )
        if mode is SVD and self.settings.predicts:
            totals = products.cross.mapped(self.x.enter, self.y.enter).norms() / self._divisors
            for solution, total in zip(solutions, totals, strict=True):
                solution.covariance_norm = np.array([total])
        return solutions

    def _loadings(self, block: BlockComponents) -> np.ndarray:
        """Over the block's own columns."""
        if not self.deflation.by_scores or not block.count:
            return block.summed(block.loadings)
        if block is self.y and not self.settings.mode.symmetric:
            return self._y_loadings(block.loadings, self.x.adjusted, self._by_model(self._squares))
        return block.loadings_on_own_scores()

    def _finished(self, block: BlockComponents) -> SideSolution:
        """Over the block's own columns."""
        group_norms = block.group_norms()
        return SideSolution(
            np.atleast_2d(block.scaling.mean),
            np.atleast_2d(block.scaling.scale),
            np.atleast_2d(block.scaling.norms),
            block.summed(block.weights).mT,
            block.rotations(block.adjusted).mT,
            self._loadings(block).mT,
            None if group_norms is None else group_norms.mT,
        )


def solve(products: Products, settings: Settings) -> list[Solution]:
    with serial_blas:
        return Solver(products, settings).run().solutions()
