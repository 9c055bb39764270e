"""PLS-SVD's singular values, and what permuted responses give in their place."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.block import Matrix
from ..products import sharing
from ..products.pool import Pool
from ..products.scaling import standardised
from ..runtime import memory
from ..runtime.parallel import serial_blas
from ..solver.components import Solver
from ..solver.shrinkage import Shrinkage
from .batches import Batch
from .foldloop import Pooling, Run
from .nullscores import permuted_fits
from .problem import Problem
from .search import choose_within
from .shuffling import Shuffler


def _settled(problem: Problem) -> Problem:
    """After any tuning, and with all its components."""
    return problem if problem.search is None else problem.with_params(choose_within(problem).params)


def _rival_values(shuffled: Solver, real_u: np.ndarray, real_v: np.ndarray) -> np.ndarray:
    """Models × real components: the largest singular value of each M without the real components before that one.

    The shuffled value of the same rank would be too small: a real component takes the first rank from the noise.
    """
    settings, cross, sizes = shuffled.settings, shuffled.cross, shuffled.products.sizes
    values = np.zeros((len(sizes), len(real_u)))
    same_columns = shuffled.x.weights.shape[-1] == real_u.shape[-1]  # a pipeline may choose its own
    for h in range(len(real_u)):
        found = shuffled.propose(settings.x.sparsity[h : h + 1], settings.y.sparsity[h : h + 1])
        values[:, h] = np.vecdot(cross.transposed_times(found.u), found.v)[:, 0]
        u, v = (np.tile(weights[h], (len(sizes), 1, 1)) for weights in (real_u, real_v))
        if same_columns:
            cross.deflate_x(u, u)
        cross.deflate_y(v, v)
    return values / np.array([size.freedom for size in sizes])[:, None]


@dataclass(frozen=True, eq=False)
class _Pooled:
    """How permutations are solved side by side."""

    pooling: Pooling
    u: np.ndarray  # the real X weights, over the pool's columns


class SingularValues:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._real = real = _settled(problem).task.solver().run()
        count = real.counts[0]
        self.observed = real.strengths[0, :count]
        self._u, self._v = real.x.weights[0, :count], real.y.weights[0, :count]

    def _in_row_space(self, n: int) -> _Pooled | None:
        """With no penalty on X, its columns may be turned freely. A wide X then needs only as many as it has rows."""
        problem, settings = self.problem, self._real.settings
        if problem.search is not None or problem.front is not None or problem.fold_task.recipe.y:
            return None
        task = problem.task
        x, y = task.prepared.x, task.prepared.y
        is_free = settings.x.penalty is None and settings.x.members is None and x.weights is None
        if not is_free or x.shape[1] <= 2 * len(x) or not memory.fits(32 * len(x) * x.shape[1], share=0.5):
            return None
        scaling = self._real.products.x.scaling
        rows = np.vstack([standardised(x, scaling.mean, scaling.divisor), self._u])
        with serial_blas:
            turned = np.asarray(np.linalg.qr(rows.T, "r")).T
        narrow = Matrix(np.ascontiguousarray(turned[: len(x)]))
        size = sharing.pooled_batch(narrow, y, settings.demand, task.method.execution, n, n)
        if size is None:
            return None
        settings = replace(settings, x=Shrinkage.none(settings.components))
        return _Pooled(Pooling(Pool(narrow, y, False, task.recipe.scale), size, settings), turned[len(x) :])

    def null(self, shuffler: Shuffler, n: int) -> np.ndarray:
        """Permutations × components."""
        turned = self._in_row_space(n)

        def of_batch(batch: Batch) -> np.ndarray:
            u = turned.u if turned and batch.settings is turned.pooling.settings else self._u
            return _rival_values(batch.method.solver(batch.products, batch.settings), u, self._v)

        def work(run: Run) -> np.ndarray:
            return np.concatenate([of_batch(batch) for batch in run.batches(_settled)])

        return permuted_fits(shuffler, n, "Singular values").results(
            self.problem, work, turned.pooling if turned else None
        )
