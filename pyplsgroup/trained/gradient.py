"""PLS as a regression trained by gradient descent.

    L = ½ (‖XPD − YQ‖² + α‖XPPᵀ − X‖² + β‖YQQᵀ − Y‖²),   P and Q orthonormal

L-BFGS moves two free matrices whose orthonormal factors are P and Q. D has a closed form at every step.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from ..errors import PLSError, counted
from ..products.blocks import BlockProducts
from ..products.routes import Products
from ..runtime.parallel import progress
from ..solver.components import solve
from ..solver.settings import Settings, Shrinkage
from ..solver.solution import BlockSolution, Solution

NEGLIGIBLE = 1e-12  # of a block's sum of squares


def orthonormal(free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """P and R⁻¹, where free = PR. Unlike Householder's, this factorisation keeps rows of zeros exactly zero."""
    inverse = np.linalg.inv(np.linalg.cholesky(free.T @ free).T)
    return free @ inverse, inverse


def _pull_back(gradient: np.ndarray, basis: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """The gradient for the free matrix, from that for its orthonormal factor."""
    lower = np.tril(gradient.T @ basis)
    return (gradient - basis @ (lower + np.tril(lower, -1).T)) @ inverse.T


def _completed(side: BlockProducts, basis: np.ndarray, count: int) -> np.ndarray:
    """Add directions of large variance, up to `count` or the rank of the block."""
    missing = min(count, len(basis)) - basis.shape[1]
    if missing <= 0:
        return basis
    extra = np.random.default_rng(0).standard_normal((len(basis), missing))
    for _ in range(4):
        extra = side.gram(extra.T).T
        for _ in range(2):
            extra -= basis @ (basis.T @ extra)
        extra, sizes, _ = np.linalg.svd(extra, full_matrices=False)
        extra = extra[:, sizes > NEGLIGIBLE * (side.norms @ side.norms)] * side.varies[:, None]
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
        xp, yq, mq = x.gram(P.T).T, y.gram(Q.T).T, cross.times(Q.T).T
        gram, between, kept = P.T @ xp, P.T @ mq, np.vdot(Q, yq)
        D = self.core(gram, between)
        loss = (
            kept
            - np.vdot(D, between)
            + self.alpha * (x.norms @ x.norms - gram.trace())
            + self.beta * (y.norms @ y.norms - kept)
        )
        return (
            loss / 2,
            (xp @ D - mq) @ D.T - self.alpha * xp,
            (1 - self.beta) * yq - cross.transposed_times((P @ D).T).T,
        )


def _descend(
    objective: Objective, P: np.ndarray, Q: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray, list[float], bool]:
    y = objective.products.y
    unit = y.norms @ y.norms  # so that the tolerance is free of units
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
    return basis * np.sign(basis[np.abs(basis).argmax(axis=0), np.arange(basis.shape[1])])


def _principal(side: BlockProducts, basis: np.ndarray) -> np.ndarray:
    """A full D leaves only the spans determined. This basis has uncorrelated scores, the largest first."""
    return basis @ np.linalg.eigh(side.gram(basis.T) @ basis)[1][:, ::-1]


def check_diagonal(diagonal: bool, rank: int, components: int) -> None:
    if diagonal and rank < components:
        raise PLSError(
            f"diagonal needs a direction of Y for each component, but Y has rank {rank}. Lower ncomp to that."
        )


def solve_gradient(
    products: Products, settings: Settings, alpha: float | None, beta: float, diagonal: bool
) -> Solution:
    x, y, wanted = products.x, products.y, settings.components
    free = Shrinkage(np.zeros((wanted, 3)))
    start = solve(products, Settings("svd", wanted, free, free))
    if not start.components:
        return replace(start, mode="gradient", extras={"D": np.zeros((0, 0)), "loss_curve": np.zeros(0)})
    P = _completed(x, start.x.weights, wanted)
    Q = _completed(y, start.y.weights, count := P.shape[1])
    check_diagonal(diagonal, Q.shape[1], count)
    alpha = 0.1 * (y.norms @ y.norms) / (x.norms @ x.norms) if alpha is None else alpha
    objective = Objective(products, alpha, beta, diagonal)
    P, Q, curve, converged = _descend(objective, P, Q, settings)
    P, Q = (_signed(P), _signed(Q)) if diagonal else (_signed(_principal(x, P)), _signed(_principal(y, Q)))
    xt, yt = x.gram(P.T).T, products.cross.transposed_times(P.T).T
    gram = P.T @ xt
    D = objective.core(gram, yt.T @ Q)
    warnings = [f"The data hold only {counted(count, 'component')}, fewer than the {wanted} asked for."] * (
        count < wanted
    )
    warnings += [
        f"Gradient PLS did not converge in {counted(settings.max_iter, 'iteration')}. Raise max.iter or tol."
    ] * (not converged)
    padded = np.pad(Q, ((0, 0), (0, count - Q.shape[1])))
    return Solution(
        "gradient",
        x.n,
        products.route,
        BlockSolution(x.mean, x.scale, x.norms, P, P, xt / gram.diagonal(), products=xt),
        BlockSolution(y.mean, y.scale, y.norms, padded, padded, Q @ D.T, products=yt),
        gram,
        np.einsum("ij,ij->j", yt, padded) / (x.n - 1),
        np.full(count, len(curve) - 1),
        warnings,
        {"D": D, "loss_curve": np.array(curve)},
    )
