"""The tuning functions of sgPLS."""

from typing import Any

from numpy.typing import ArrayLike

from ..data.types import Data
from .arguments import BlockArguments, Regularised, numeric_study, required
from .docstrings import documented
from .folds import Folding, RFolds
from .grid import grid_errors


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
    {X, Y}
    {folds}
    {validation}
    ncomp : int
        The number of components, at which the error is measured.
    keepX : int or sequence of int, optional
        The columns that the first components keep. The grid's value fills the other components.
    grid_X : sequence of int
        The numbers of columns to try.
    {setseed}
    {progressBar}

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
    {X, Y}
    {folds}
    {validation}
    ncomp : int
        The number of components, at which the error is measured.
    keepX : int or sequence of int, optional
        The groups that the first components keep. The grid's value fills the other components.
    grid_X : sequence of int
        The numbers of groups to try.
    {setseed}
    {progressBar}
    {ind_block_x}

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
    {X, Y}
    {folds}
    {validation}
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
    {setseed}
    {progressBar}
    {ind_block_x}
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
