"""The held-out error of a grid of sparsities, as sgPLS's tuning functions measure it."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ..data.study import Study
from ..engine.task import Task
from ..errors import PLSError, check_count
from ..responses.numbers import SquaredError, response_variances
from ..solver.shrinkage import checked_shrinkage
from ..validation.batches import Batch
from ..validation.candidates import Sparsities, path_of
from .arguments import BlockArguments, Regularised, as_list, whole
from .folds import Folding
from .request import Request

TIE = 1e-12  # errors that differ by less than this share are equal


@dataclass(frozen=True, eq=False)
class Errors:
    """The MSEP with all the components, summed over the standardised responses."""

    keeps: list[int]
    alphas: list[float]
    msep: np.ndarray  # keeps × alphas

    def best(self) -> tuple[int, float]:
        """The keep and the alpha with the least error: the first of any that tie, in R's column order."""
        least = self.msep <= self.msep.min() * (1 + TIE)
        column, row = np.argwhere(least.T)[0]
        return self.keeps[row], self.alphas[column]


def grid_errors(
    kind: Regularised,
    study: Study,
    ncomp: int,
    fixed: BlockArguments,
    keeps: ArrayLike,
    alphas: ArrayLike,
    folding: Folding,
) -> Errors:
    """`fixed` sets the first components, and each pair of a keep and an alpha fills all the others."""
    ncomp = check_count("ncomp", whole(ncomp))
    grid = list(product(as_list(keeps), as_list(alphas)))
    fixed_keeps, fixed_alphas = as_list(fixed.keep), as_list(fixed.alpha)
    unpaired = kind is Regularised.SPARSE_GROUP and len(fixed_alphas) != len(fixed_keeps)
    if not grid or len(fixed_keeps) >= ncomp or unpaired:
        raise PLSError("The grid must not be empty, and keepX (with alpha_x) must fix fewer components than ncomp.")
    any_sparsity = BlockArguments(keep=1, cuts=fixed.cuts, alpha=0.5)  # the grid takes its place
    loop = folding.loop(Request(kind, study, ncomp, any_sparsity).method(), study)

    all_keeps = fixed_keeps + [keep for keep, _ in grid]
    all_alphas = fixed_alphas + [alpha for _, alpha in grid]
    sparsities = _checked_sparsities(loop.problem.task, kind, all_keeps, all_alphas)
    first, candidates = np.split(sparsities, [len(fixed_keeps)])
    by_batch = loop.map_batches(lambda batch: _batch_errors(batch, first, candidates), "Tuning")

    n = len(study)
    variances = response_variances(study) * n / (n - 1)
    msep = np.sum(by_batch, axis=0) / n / np.where(variances > 0, variances, 1)
    return Errors(as_list(keeps), as_list(alphas), msep.sum(axis=1).reshape(np.size(keeps), -1))


def _checked_sparsities(task: Task, kind: Regularised, keeps: list[int], alphas: list[float]) -> np.ndarray:
    """A row for each keep, in the solver's form."""
    penalty, columns = BlockArguments(keeps, alpha=alphas).penalty(kind), task.layout.x
    return checked_shrinkage(penalty, "X", columns.width, columns.groups, False, len(keeps)).sparsity


def _batch_errors(batch: Batch, first: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Candidates × responses: the squared errors, summed over the folds."""
    between = batch.settings.components - len(first) - 1
    if not between:  # the candidates differ only in the last component, so they share the others
        return _last_component_errors(batch, list(first), candidates)
    errors = []
    for candidate in candidates:
        earlier = list(first) + [candidate] * between
        errors.append(_last_component_errors(batch, earlier, candidate[None]))
    return np.concatenate(errors)


def _last_component_errors(batch: Batch, earlier: list[np.ndarray], candidates: np.ndarray) -> np.ndarray:
    y_sparsity = batch.settings.y.sparsity[0]
    path = path_of(batch)
    path.catch_up([Sparsities(x_sparsity, y_sparsity) for x_sparsity in earlier])
    grid = Sparsities(candidates, np.tile(y_sparsity, (len(candidates), 1)))
    tallies = path.tallies(grid, SquaredError("rmse", np.ones(batch.truth.width)))
    squared_errors = tallies[..., 0, :]  # candidates × folds × responses
    return squared_errors.sum(axis=1)
