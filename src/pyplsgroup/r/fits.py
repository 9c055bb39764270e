"""sPLS, gPLS and sgPLS."""

from numpy.typing import ArrayLike

from ..data.types import Data
from .arguments import BlockArguments, Regularised, numeric_study, required
from .docstrings import documented
from .request import Request
from .result import Fit


@documented
def sPLS(
    X: Data,
    Y: Data,
    ncomp: int,
    mode: str = "regression",
    max_iter: int = 500,
    tol: float = 1e-6,
    keepX: ArrayLike | None = None,
    keepY: ArrayLike | None = None,
    scale: bool = True,
) -> Fit:
    """Sparse PLS, which keeps a given number of columns in each component.

    Parameters
    ----------
    {X, Y}
    ncomp : int
        The number of components.
    {mode}
    {max_iter}
    {tol}
    keepX, keepY : int or sequence of int, optional
        The columns to keep: one number, or one for each component. By default, all.
    {scale}

    Returns
    -------
    dict
        R's list. "loadings" has the weights and "variates" the scores, each by block and with a column per component.
        "mat.c" has the loadings of X, and "mat.d" (regression) or "mat.e" (canonical) those of Y. "X" and "Y" are the
        standardised blocks, "names" their labels, and "iter" the iterations taken. The other keys repeat the arguments.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = X[:, :3] + 0.1 * rng.normal(size=(40, 3))
    >>> fit = r.sPLS(X, Y, ncomp=2, keepX=[3, 5])
    >>> np.count_nonzero(fit["loadings"]["X"], axis=0)
    array([3, 5])
    """
    x, y = BlockArguments(keepX), BlockArguments(keepY)
    return Request(Regularised.SPARSE, numeric_study(X, Y), ncomp, x, y, mode, max_iter, tol, scale).fit()


@documented
def gPLS(
    X: Data,
    Y: Data,
    ncomp: int,
    mode: str = "regression",
    max_iter: int = 500,
    tol: float = 1e-6,
    keepX: ArrayLike | None = None,
    keepY: ArrayLike | None = None,
    ind_block_x: ArrayLike | None = None,
    ind_block_y: ArrayLike | None = None,
    scale: bool = True,
) -> Fit:
    """Group PLS, which keeps a given number of whole groups of columns in each component.

    Parameters
    ----------
    {X, Y}
    ncomp : int
        The number of components.
    {mode}
    {max_iter}
    {tol}
    keepX : int or sequence of int
        The groups of X to keep: one number, or one for each component.
    keepY : int or sequence of int, optional
        The same for Y. By default, all.
    {ind_block_x}
    {ind_block_y}
    {scale}

    Returns
    -------
    dict
        The keys of `sPLS`, and "ind.block.x" and "ind.block.y".

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = X[:, :3] + 0.1 * rng.normal(size=(40, 3))
    >>> fit = r.gPLS(X, Y, ncomp=1, keepX=1, ind_block_x=[4, 8])
    >>> r.select_sgpls(fit)["select.X.total"]
    array([1, 2, 3, 4])
    """
    x, y = BlockArguments(required("keepX", keepX), ind_block_x), BlockArguments(keepY, ind_block_y)
    return Request(Regularised.GROUP, numeric_study(X, Y), ncomp, x, y, mode, max_iter, tol, scale).fit()


@documented
def sgPLS(
    X: Data,
    Y: Data,
    ncomp: int,
    mode: str = "regression",
    max_iter: int = 500,
    tol: float = 1e-6,
    keepX: ArrayLike | None = None,
    keepY: ArrayLike | None = None,
    ind_block_x: ArrayLike | None = None,
    ind_block_y: ArrayLike | None = None,
    alpha_x: ArrayLike | None = None,
    alpha_y: ArrayLike | None = None,
    upper_lambda: float = 1e5,
    scale: bool = True,
) -> Fit:
    """Sparse group PLS, which keeps a given number of groups and thins the columns within them.

    Parameters
    ----------
    {X, Y}
    ncomp : int
        The number of components.
    {mode}
    {max_iter}
    {tol}
    keepX : int or sequence of int
        The groups of X to keep: one number, or one for each component.
    keepY : int or sequence of int, optional
        The same for Y. By default, all.
    {ind_block_x}
    {ind_block_y}
    {alpha_x}
    alpha_y : float or sequence of float, optional
        The same for Y. It is needed with `keepY` and `ind_block_y`.
    {upper_lambda}
    {scale}

    Returns
    -------
    dict
        The keys of `gPLS`, and "alpha.x", "alpha.y" and "upper.lambda".

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = X[:, :3].sum(axis=1)
    >>> fit = r.sgPLS(X, Y, ncomp=1, keepX=1, ind_block_x=[4, 8], alpha_x=0.95)
    >>> r.select_sgpls(fit)["select.X.total"]
    array([1, 2, 3])
    """
    x = BlockArguments(required("keepX", keepX), ind_block_x, required("alpha_x", alpha_x))
    y = BlockArguments(keepY, ind_block_y, alpha_y)
    study = numeric_study(X, Y)
    return Request(Regularised.SPARSE_GROUP, study, ncomp, x, y, mode, max_iter, tol, scale, upper_lambda).fit()
