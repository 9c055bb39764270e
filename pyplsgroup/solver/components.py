"""The one component loop. It sees M and products with XᵀX and YᵀY, and never a row."""

from dataclasses import dataclass

import numpy as np

from ..errors import counted
from ..products.routes import Products
from ..runtime.parallel import checkpoint, progress, serial_blas
from . import kernels
from .block import BlockComponents
from .settings import Settings
from .solution import BlockSolution, Solution

EXHAUSTED = 1e-12  # the ρ at which a score is rounding error
INEXACT = 1e-9  # the ρ at which an explicit XᵀX is worth a warning
WORK_PER_CALL = 1e9  # cells of M that one kernel call may visit, so that Ctrl-C is heard

_NO_FACTOR = np.zeros((0, 0))


@dataclass(frozen=True)
class Candidates:
    """Possible next components, a row each."""

    u: np.ndarray
    v: np.ndarray
    iterations: np.ndarray
    converged: np.ndarray


class Solver:
    """`propose` finds weights for any number of penalty settings, and `accept` deflates by one of them."""

    def __init__(self, products: Products, settings: Settings) -> None:
        self.products, self.settings, self.mode = products, settings, settings.mode
        x_ridge, y_ridge = settings.ridge if self.mode == "cca" else (None, None)
        self.x = BlockComponents(products.x, settings.x, x_ridge, "X")
        self.y = BlockComponents(products.y, settings.y, y_ridge, "Y")
        self.cross = products.cross.mapped(self.x.enter, self.y.enter)
        self.norms = self.x.side.norms, self.y.side.norms
        self.squares: list[float] = []  # ξᵀξ, where deflation needs it
        self.strengths: list[float] = []
        self.iterations: list[int] = []
        self.warnings: list[str] = []
        self.finished = False
        if self.mode == "cca":
            np.divide(self.cross.a, products.x.n - 1, out=self.cross.a)
            self._prepare_cca()

    def _prepare_cca(self) -> None:
        bounds = []  # on the norms of the whitened columns, over √(n − 1)
        for track, ridge in zip((self.x, self.y), self.settings.ridge, strict=True):
            variance = track.side.norms**2 / (track.side.n - 1)
            bounds.append(np.sqrt(variance / (variance + ridge + ~track.side.varies)))
        self.norms = bounds[0], bounds[1]
        n, columns = self.products.x.n, int(self.x.side.varies.sum() + self.y.side.varies.sum())
        if columns >= n and not any(self.settings.ridge):
            self.warnings.append(
                f"With {columns} columns and only {n} rows, some canonical correlations are 1 by construction. "
                "Add a ridge."
            )

    def propose(self, x_rules: np.ndarray, y_rules: np.ndarray) -> Candidates | None:
        """Weights for each pair of rows of the rules, or None if the data hold no further component."""
        if self.finished:
            return None
        settings, cross, size = self.settings, self.cross, len(x_rules)
        u, v = cross.leading_pair()
        if cross.is_spent(v, *self.norms):
            self.finished = True
            return None
        found = Candidates(np.tile(u, (size, 1)), np.tile(v, (size, 1)), np.zeros(size, int), np.zeros(size, bool))
        x = found.u, settings.x.layout(settings.rules, True), x_rules
        y = found.v, settings.y.layout(settings.rules, False), y_rules
        b = _NO_FACTOR if cross.b is None else cross.b
        stride = max(1, int(WORK_PER_CALL / size / (cross.a.size + b.size + 20 * (len(u) + len(v)))))
        for start in range(0, settings.max_iter, stride):
            steps = min(stride, settings.max_iter - start)
            kernels.alternate(cross.a, b, x, y, settings.limit, steps, found.iterations, found.converged)
            if found.converged.all():
                break
            checkpoint()
        return found

    def regress(self, found: Candidates) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For regression candidates: rotations, Y loadings and ξᵀξ. One that holds nothing gets zero loadings."""
        w = self.x.adjust(found.u, twice=True)
        squares = self.x.side.squares(w)
        if self.x.reread_if_faint(self.x.faintness(w, squares)):
            squares = self.x.side.squares(w)
        squares = np.where(self.x.faintness(w, squares) > EXHAUSTED, squares, np.inf)
        return (self.x.rotations(w), self.y.single(self.cross.transposed_times(found.u) / squares[:, None]), squares)

    def _loading(self, track: BlockComponents, w: np.ndarray) -> tuple[np.ndarray, float] | None:
        """XᵀXw / ξᵀξ and ξᵀξ, or None if the score is rounding error."""
        product = track.side.gram(w)
        if track.reread_if_faint(track.faintness(w, product @ w[0])):
            product = track.side.gram(w)
        squares = float(product[0] @ w[0])
        rho = track.faintness(w, np.array([squares]))[0]
        if rho <= EXHAUSTED:
            return None
        if rho < INEXACT and track.side.explicit and not any("digits" in note for note in self.warnings):
            self.warnings.append(
                f"From component {len(self.strengths) + 1} the scores are so faint that the stored moments lose "
                "digits. Fit from arrays or files, which can be read again, or use fewer components."
            )
        return product / squares, squares

    def accept(self, found: Candidates, k: int = 0) -> None:
        """Add candidate k to the model, and deflate M."""
        u, v = found.u[k : k + 1], found.v[k : k + 1]
        regression = self.mode == "regression"
        w, z = self.x.adjust(u, twice=regression), v if regression else self.y.adjust(v)
        along = self.cross.transposed_times(u)
        x_side: tuple[np.ndarray, float] | None = (u, 1.0)
        y_side: tuple[np.ndarray, float] | None = (v, 1.0)
        if regression or self.mode == "canonical":
            x_side = self._loading(self.x, w)
            y_side = x_side and ((along / x_side[1], 1.0) if regression else self._loading(self.y, z))
        if x_side is None or y_side is None or not (u.any() and v.any()):
            self.finished = True
            return
        (c, squares), (e, _) = x_side, y_side
        self.x.append(u, w, c)
        self.y.append(v, z, e)
        self.cross.deflate_x(c, u)
        if regression:
            self.cross.deflate_x(self.x.loadings, self.x.adjusted)  # nothing, but for rounding error
        else:
            self.cross.deflate_y(e[0], v[0])
        self.squares.append(squares)
        self.strengths.append(float(along[0] @ v[0]) / (1 if self.mode == "cca" else self.products.x.n - 1))
        self.iterations.append(int(found.iterations[k]))
        if not found.converged[k]:
            self.warnings.append(
                f"Component {len(self.strengths)} did not converge in {counted(self.settings.max_iter, 'iteration')}. "
                "Raise max.iter or tol, or keep a different number of variables."
            )

    def advance(self, x_rule: np.ndarray, y_rule: np.ndarray) -> None:
        if found := self.propose(x_rule[None], y_rule[None]):
            self.accept(found)

    def _half(self, track: BlockComponents) -> BlockSolution:
        loadings = (track.summed if self.mode in ("svd", "cca") else track.single)(track.loadings)
        side = track.base
        weights, rotations = track.summed(track.weights), track.rotations(track.adjusted)
        return BlockSolution(side.mean, side.scale, side.norms, weights.T, rotations.T, loadings.T, track.group_norms())

    def model(self) -> Solution:
        x, y = self._half(self.x), self._half(self.y)
        count, squares = len(self.strengths), np.array(self.squares)
        warnings = list(self.warnings)
        if self.finished:
            held = f"only {counted(count, 'component')}" if count else "no component (X and Y do not vary together)"
            warnings.append(f"The data hold {held}, fewer than the {self.settings.components} asked for.")
        y.products = (
            y.loadings * squares if self.mode == "regression" else self.products.cross.transposed_times(x.rotations.T).T
        )
        gram = None
        if self.mode in ("regression", "canonical"):
            x.products, gram = x.loadings * squares, np.diag(squares)
        elif self.products.has_gram:
            x.products = self.products.x.gram(x.rotations.T).T
            gram = x.rotations.T @ x.products
        strengths, iterations = np.array(self.strengths), np.array(self.iterations, int)
        return Solution(self.mode, self.products.x.n, self.products.route, x, y, gram, strengths, iterations, warnings)


def solve(products: Products, settings: Settings) -> Solution:
    with serial_blas, progress("Components", settings.components) as tick:
        solver = Solver(products, settings)
        for x_rule, y_rule in zip(settings.x.rules, settings.y.rules, strict=True):
            solver.advance(x_rule, y_rule)
            if solver.finished:
                break
            tick()
        return solver.model()
