"""Finding one component's penalised weights: u ← unit(S(Mv)) and v ← unit(S(Mᵀu)), in turn."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..products.cross import Cross
from ..runtime.parallel import checkpoint
from . import kernels, screening
from .kernels import every
from .settings import Settings
from .shrinkage import Shrinker
from .thresholds import Scratch

WORK_PER_CALL = 1e9  # cells of M that one kernel call may visit, so that Ctrl-C is heard
SCREENING_GAIN = 10  # roughly, in that work
SCREENED = 4  # candidates, from which putting the rows of M in order pays


@dataclass(frozen=True, eq=False)
class Candidates:
    """Possible next components. The first two axes of each array are the model and the candidate."""

    u: np.ndarray
    v: np.ndarray
    iterations: np.ndarray
    converged: np.ndarray


@lru_cache(8)
def _at_once(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """One iteration each, and all converged. The arrays are shared, and so cannot be written."""
    return np.broadcast_to(1, shape), np.broadcast_to(True, shape)


def alternate(
    cross: Cross, u: np.ndarray, v: np.ndarray, x_sparsity: np.ndarray, y_sparsity: np.ndarray, settings: Settings
) -> Candidates:
    """From the leading pair u and v, which may be overwritten, a candidate for each pair of rows of the sparsities."""
    shape, screened = (len(u), len(x_sparsity)), None
    if _is_screened(cross, x_sparsity, settings):
        screened, u = screening.Screened.of(cross.a, u[:, 0]), np.zeros((*shape, u.shape[-1]))
    if shape[1] > 1:
        u, v = u if screened else np.repeat(u, shape[1], axis=1), np.repeat(v, shape[1], axis=1)
    if not settings.is_penalised:  # the leading pair is already the answer
        return Candidates(u, v, *_at_once(shape))
    found = Candidates(u, v, np.zeros(shape, int), np.zeros(shape, bool))
    if settings.x.is_compiled and settings.y.is_compiled:
        _in_kernel(cross, found, x_sparsity, y_sparsity, settings, screened)
    else:
        _in_numpy(cross, found, x_sparsity, y_sparsity, settings)
    return found


def _is_screened(cross: Cross, x_sparsity: np.ndarray, settings: Settings) -> bool:
    is_lasso = settings.x.penalty is not None and settings.x.groups is None and settings.x.is_compiled
    return len(x_sparsity) >= SCREENED and cross.b is None and is_lasso and settings.y.is_compiled


def _in_kernel(
    cross: Cross,
    found: Candidates,
    x_sparsity: np.ndarray,
    y_sparsity: np.ndarray,
    settings: Settings,
    screened: screening.Screened | None,
) -> None:
    x = kernels.Weights.of(found.u, settings.x.for_kernel(settings.rules, is_x=True), x_sparsity)
    y = kernels.Weights.of(found.v, settings.y.for_kernel(settings.rules, is_x=False), y_sparsity)
    b = np.zeros((len(cross.a), 0, 0)) if cross.b is None else cross.b
    scratch, inner = Scratch.of(max(len(x.raw), len(y.raw))), np.empty(cross.a.shape[1])
    work = len(x_sparsity) * (cross.a.size + b.size) + 20 * (found.u.size + found.v.size)
    stride = max(1, int(WORK_PER_CALL / work))
    if screened is not None:
        steps = min(SCREENING_GAIN * stride, settings.max_iter)
        screening.alternate(screened, x, y, scratch, settings.limit, steps, found.iterations, found.converged)
    for start in range(0, settings.max_iter, stride):
        steps = min(start + stride, settings.max_iter)
        kernels.alternate(cross.a, b, x, y, scratch, inner, settings.limit, steps, found.iterations, found.converged)
        if every(found.converged):
            return
        checkpoint()


def _in_numpy(
    cross: Cross, found: Candidates, x_sparsity: np.ndarray, y_sparsity: np.ndarray, settings: Settings
) -> None:
    """The same loop, for a penalty that is written in Python."""
    x_shrinker = Shrinker(settings.x, settings.rules, is_x=True)
    y_shrinker = Shrinker(settings.y, settings.rules, is_x=False)
    for _ in range(settings.max_iter):
        moving = np.argwhere(~found.converged).tolist()
        if not moving:
            return
        towards = cross.times(found.v)
        for m, k in moving:
            u = x_shrinker(towards[m, k : k + 1], x_sparsity[k : k + 1])[0]
            found.converged[m, k] = np.sum((u - found.u[m, k]) ** 2) <= settings.limit
            found.iterations[m, k] += 1
            found.u[m, k] = u
        along = cross.transposed_times(found.u)
        for m, k in moving:
            found.v[m, k] = y_shrinker(along[m, k : k + 1], y_sparsity[k : k + 1])[0]
        checkpoint()
