"""The tuning functions of sgPLS."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..data.study import Study
from ..data.table import Data
from ..errors import PLSError, check_count
from ..model.batches import Batch
from ..model.candidates import Sparsities, path_of
from ..model.task import Task
from ..responses.numbers import SquaredError, response_variances
from ..solver.shrinkage import checked_shrinkage
from .arguments import BlockArguments, Regularised, as_list, numeric_study, required, whole
from .folds import Folding, RFolds
from .request import Request, documented

TIE = 1e-12  # errors that differ by less than this share are equal


@documented
def tuning_sPLS_X(
    X: Data,
    Y: Data,
    folds: RFolds = 10,
    validation: str = "Mfold",
    ncomp: int | None = None,
    keepX: ArrayLike | None = None,
    grid_X: ArrayLike | None = None,
    setseed: int = 1,
    progressBar: bool = False,
) -> dict[str, Any]:
    """Choose the `keepX` of `sPLS` by cross-validation.

    Parameters
    ----------
    ncomp : int
        The number of components, at which the error is measured.
    keepX : int or sequence of int, optional
        The columns that the first components keep. The grid's value fills the other components.
    grid_X : sequence of int
        The numbers of columns to try.

    Returns
    -------
    dict
        "MSEP" has each candidate's error, summed over the standardised responses, and "keepX" the one with the least.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = X[:, :3].sum(axis=1)
    >>> r.tuning_sPLS_X(X, Y, folds=5, ncomp=1, grid_X=[1, 4])["keepX"]
    4
    """
    ncomp, keeps = required("ncomp", ncomp), required("grid_X", grid_X)
    fixed, folding = BlockArguments(keepX), Folding(validation, folds, setseed)
    errors = grid_errors(Regularised.SPARSE, numeric_study(X, Y), ncomp, fixed, keeps, 0, folding)
    keep, _ = errors.best()
    return {"MSEP": errors.msep[:, 0], "keepX": keep}


@documented
def tuning_gPLS_X(
    X: Data,
    Y: Data,
    folds: RFolds = 10,
    validation: str = "Mfold",
    ncomp: int | None = None,
    keepX: ArrayLike | None = None,
    grid_X: ArrayLike | None = None,
    setseed: int = 1,
    progressBar: bool = False,
    ind_block_x: ArrayLike | None = None,
) -> dict[str, Any]:
    """Choose the `keepX` of `gPLS` by cross-validation.

    Parameters
    ----------
    ncomp : int
        The number of components, at which the error is measured.
    keepX : int or sequence of int, optional
        The groups that the first components keep. The grid's value fills the other components.
    grid_X : sequence of int
        The numbers of groups to try.

    Returns
    -------
    dict
        "MSEP" has each candidate's error, summed over the standardised responses, and "keepX" the one with the least.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = X[:, :3].sum(axis=1)
    >>> r.tuning_gPLS_X(X, Y, folds=5, ncomp=1, grid_X=[1, 3], ind_block_x=[4, 8])["keepX"]
    1
    """
    ncomp, keeps = required("ncomp", ncomp), required("grid_X", grid_X)
    fixed, folding = BlockArguments(keepX, ind_block_x), Folding(validation, folds, setseed)
    errors = grid_errors(Regularised.GROUP, numeric_study(X, Y), ncomp, fixed, keeps, 0, folding)
    keep, _ = errors.best()
    return {"MSEP": errors.msep[:, 0], "keepX": keep}


@documented
def tuning_sgPLS_X(
    X: Data,
    Y: Data,
    folds: RFolds = 10,
    validation: str = "Mfold",
    ncomp: int | None = None,
    keepX: ArrayLike | None = None,
    alpha_x: ArrayLike | None = None,
    grid_gX: ArrayLike | None = None,
    grid_alpha_X: ArrayLike | None = None,
    setseed: int = 1,
    progressBar: bool = False,
    ind_block_x: ArrayLike | None = None,
    upper_lambda: float = 1e9,
) -> dict[str, Any]:
    """Choose the `keepX` and `alpha_x` of `sgPLS` by cross-validation.

    Parameters
    ----------
    ncomp : int
        The number of components, at which the error is measured.
    keepX : int or sequence of int, optional
        The groups that the first components keep. The grid's value fills the other components.
    alpha_x : float or sequence of float, optional
        One value for each of `keepX`.
    grid_gX : sequence of int
        The numbers of groups to try.
    grid_alpha_X : sequence of float
        The values of alpha to try with each.
    upper_lambda : float, default 1e9
        In R, the bound of a root search. The roots are exact here, so it has no effect.

    Returns
    -------
    dict
        "MSEP" has the errors, summed over the standardised responses, as `grid_gX` × `grid_alpha_X`. "keepX" and
        "alphaX" are the pair with the least.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = X[:, :3].sum(axis=1)
    >>> found = r.tuning_sgPLS_X(X, Y, ncomp=1, grid_gX=[1, 3], grid_alpha_X=[0.1, 0.5, 0.9], ind_block_x=[4, 8])
    >>> found["MSEP"].shape, found["keepX"]
    ((2, 3), 1)
    """
    ncomp = required("ncomp", ncomp)
    keeps, alphas = required("grid_gX", grid_gX), required("grid_alpha_X", grid_alpha_X)
    fixed, folding = BlockArguments(keepX, ind_block_x, alpha_x), Folding(validation, folds, setseed)
    errors = grid_errors(Regularised.SPARSE_GROUP, numeric_study(X, Y), ncomp, fixed, keeps, alphas, folding)
    keep, alpha = errors.best()
    return {"MSEP": errors.msep, "keepX": keep, "alphaX": alpha}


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
