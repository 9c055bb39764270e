"""PLS as a regression trained by gradient descent.

L = ½ (‖XPD − YQ‖² + α‖XPPᵀ − X‖² + β‖YQQᵀ − Y‖²),   P and Q orthonormal

L-BFGS moves two free matrices whose orthonormal factors are P and Q. D has a closed form at every step.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ..data.chunks import Execution
from ..errors import PLSError, counted
from ..model.layout import Layout
from ..model.method import Method
from ..model.options import GradientOptions, JointOptions
from ..parameters import FLAG
from ..products.cross import unit
from ..products.routes import Products
from ..products.sides import SideProducts
from ..responses.base import Response
from ..responses.classes import Classes
from ..responses.numbers import Numbers
from ..runtime.parallel import progress, serial_blas
from ..solver.components import RAISE_LIMITS, solve
from ..solver.modes import GRADIENT, SVD
from ..solver.settings import Settings
from ..solver.solution import SideSolution, Solution

NEGLIGIBLE = 1e-12  # of a block's sum of squares


def orthonormal(free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """P and R⁻¹, where free = PR. Unlike Householder's, this factorisation keeps rows of zeros exactly zero."""
    inverse = np.linalg.inv(np.linalg.cholesky(free.T @ free).T)
    return free @ inverse, inverse


def _pull_back(gradient: np.ndarray, basis: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """The gradient for the free matrix, from that for its orthonormal factor."""
    lower = np.tril(gradient.T @ basis)
    return (gradient - basis @ (lower + np.tril(lower, -1).T)) @ inverse.T


def _total_squares(block: SideProducts) -> float:
    return float(block.scaling.norms @ block.scaling.norms)


def _completed(block: SideProducts, basis: np.ndarray, count: int) -> np.ndarray:
    """Add directions of large variance, up to `count` or the rank of the block."""
    missing = min(count, len(basis)) - basis.shape[1]
    if missing <= 0:
        return basis
    extra = np.random.default_rng(0).standard_normal((len(basis), missing))
    for _ in range(4):
        extra = block.gram(extra.T).T
        for _ in range(2):
            extra -= basis @ (basis.T @ extra)
        extra, sizes, _ = np.linalg.svd(extra, full_matrices=False)
        extra = extra[:, sizes > NEGLIGIBLE * _total_squares(block)] * block.scaling.varies[:, None]
    return orthonormal(np.c_[basis, extra])[0] if extra.size else basis


@dataclass(frozen=True)
class Objective:
    products: Products
    alpha: float
    beta: float
    diagonal: bool

    def core(self, gram: np.ndarray, cross: np.ndarray) -> np.ndarray:
        """The best D, from PᵀXᵀXP and PᵀXᵀYQ."""
        if self.diagonal:
            return np.diag(cross.diagonal() / gram.diagonal())
        return np.linalg.lstsq(gram, cross, rcond=1e-14)[0]

    def __call__(self, P: np.ndarray, Q: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """L, and its gradients for P and Q."""
        x, y, cross = self.products.x, self.products.y, self.products.cross
        xp, yq, mq = x.gram(P.T).T, y.gram(Q.T).T, cross.times(Q.T)[0].T
        gram, between, kept = P.T @ xp, P.T @ mq, np.vdot(Q, yq)
        D = self.core(gram, between)
        loss = (
            kept
            - np.vdot(D, between)
            + self.alpha * (_total_squares(x) - gram.trace())
            + self.beta * (_total_squares(y) - kept)
        )
        return (
            loss / 2,
            (xp @ D - mq) @ D.T - self.alpha * xp,
            (1 - self.beta) * yq - cross.transposed_times((P @ D).T)[0].T,
        )


def _descend(
    objective: Objective, P: np.ndarray, Q: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray, list[float], bool]:
    from scipy.optimize import OptimizeResult, minimize

    serial_blas.find_libraries()  # SciPy brings its own
    y = objective.products.y
    unit = _total_squares(y)  # so that the tolerance is free of units
    curve = [objective(P, Q)[0]]

    def factors(free: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], ...]:
        return orthonormal(free[: P.size].reshape(P.shape)), orthonormal(free[P.size :].reshape(Q.shape))

    def value(free: np.ndarray) -> tuple[float, np.ndarray]:
        left, right = factors(free)
        loss, for_p, for_q = objective(left[0], right[0])
        return loss / unit, np.r_[_pull_back(for_p, *left).ravel(), _pull_back(for_q, *right).ravel()] / unit

    with progress("Gradient PLS", settings.max_iter) as tick:

        def record(intermediate_result: OptimizeResult) -> None:
            curve.append(intermediate_result.fun * unit)
            tick()

        options = {
            "maxiter": settings.max_iter,
            "maxfun": 20 * settings.max_iter,
            "ftol": settings.tol**2,
            "gtol": settings.tol,
        }
        found = minimize(
            value, np.r_[P.ravel(), Q.ravel()], jac=True, method="L-BFGS-B", callback=record, options=options
        )
    # A line search that finds no lower loss has reached rounding error, which is as converged as can be.
    left, right = factors(found.x)
    return orthonormal(left[0])[0], orthonormal(right[0])[0], curve, found.status != 1


def _signed(basis: np.ndarray) -> np.ndarray:
    return unit(basis.T[None], signs=True)[0].T


def _principal(block: SideProducts, basis: np.ndarray) -> np.ndarray:
    """A full D leaves only the spans determined. This basis has uncorrelated scores, the largest first."""
    return basis @ np.linalg.eigh(block.gram(basis.T) @ basis)[1][:, ::-1]


def check_diagonal(diagonal: bool, rank: int, components: int) -> None:
    if diagonal and rank < components:
        raise PLSError(
            f"diagonal needs a direction of Y for each component, but Y has rank {rank}. Lower ncomp to that."
        )


@dataclass(kw_only=True)
class TrainedSolution(Solution):
    D: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))  # the core, from X's scores to Y's
    loss_curve: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @property
    def loss_curves(self) -> dict[str, np.ndarray]:
        return {"training": self.loss_curve}

    @property
    def y_components(self) -> int:
        """Y has no more of them than it has dimensions."""
        return self.D.shape[1]


def solve_gradient(
    products: Products, settings: Settings, alpha: float | None, beta: float, diagonal: bool
) -> Solution:
    x, y, wanted = products.x, products.y, settings.components
    (start,) = solve(products, Settings.unpenalised(SVD, wanted))
    if not start.components:
        return TrainedSolution(**vars(replace(start, mode=GRADIENT, covariance_norm=None)))
    P = _completed(x, start.x.weights, wanted)
    count = P.shape[1]
    Q = _completed(y, start.y.weights, count)
    check_diagonal(diagonal, Q.shape[1], count)
    alpha = 0.1 * _total_squares(y) / _total_squares(x) if alpha is None else alpha
    objective = Objective(products, alpha, beta, diagonal)
    P, Q, curve, converged = _descend(objective, P, Q, settings)
    P, Q = (_signed(P), _signed(Q)) if diagonal else (_signed(_principal(x, P)), _signed(_principal(y, Q)))
    xt, yt = x.gram(P.T).T, products.cross.transposed_times(P.T)[0].T
    gram = P.T @ xt
    D = objective.core(gram, yt.T @ Q)
    warnings = []
    if count < wanted:
        warnings.append(f"The data hold only {counted(count, 'component')}, fewer than the {wanted} asked for.")
    if not converged:
        warnings.append(f"Gradient PLS did not converge in {counted(settings.max_iter, 'iteration')}. {RAISE_LIMITS}.")
    padded = np.pad(Q, ((0, 0), (0, count - Q.shape[1])))
    return TrainedSolution(
        GRADIENT,
        start.size,
        products.route,
        SideSolution(start.x.mean, start.x.scale, start.x.norms, P, P, xt / gram.diagonal(), products=xt),
        SideSolution(start.y.mean, start.y.scale, start.y.norms, padded, padded, Q @ D.T, products=yt),
        gram,
        np.einsum("ij,ij->j", yt, padded) / start.size.freedom,
        np.full(count, len(curve) - 1),
        warnings,
        D=D,
        loss_curve=np.array(curve),
    )


@dataclass(frozen=True, eq=False)
class Joint(Method):
    options: JointOptions

    mode = GRADIENT

    @classmethod
    def blank(cls, classifies: bool) -> Self:
        return cls.of({"discriminant": classifies})

    @property
    def response(self) -> Response:
        is_discriminant = self.options.discriminant is True or self.options.discriminant is np.True_
        return Classes(self.options.distance) if is_discriminant else Numbers()

    def check(self) -> None:
        super().check()
        FLAG.check("discriminant", self.options.discriminant)


@dataclass(frozen=True, eq=False)
class Gradient(Joint):
    options: GradientOptions

    name = "GradientPLS"
    family = title = "gradPLS"
    options_type = GradientOptions
    solution_type = TrainedSolution

    @property
    def execution(self) -> Execution:
        options = self.options
        return Execution.of(options.route, options.chunk_rows, options.threads, options.device)

    def settings(self, layout: Layout) -> Settings:
        return replace(super().settings(layout), tol=float(self.options.tol), max_iter=int(self.options.max_iter))

    def solve_products(self, products: Products, settings: Settings) -> list[Solution]:
        options = self.options
        return [solve_gradient(products, settings, options.x_recon, options.y_recon, options.diagonal)]
