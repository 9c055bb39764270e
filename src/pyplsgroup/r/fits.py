"""sPLS, gPLS and sgPLS, and their discriminant forms."""

from numpy.typing import ArrayLike

from ..data.table import Data
from .arguments import BlockArguments, Fit, Regularised, class_study, numeric_study, required
from .request import Request, documented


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
    ncomp : int
        The number of components.
    keepX, keepY : int or sequence of int, optional
        The columns to keep: one number, or one for each component. By default, all.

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
    ncomp : int
        The number of components.
    keepX : int or sequence of int
        The groups of X to keep: one number, or one for each component.
    keepY : int or sequence of int, optional
        The same for Y. By default, all.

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
    ncomp : int
        The number of components.
    keepX : int or sequence of int
        The groups of X to keep: one number, or one for each component.
    keepY : int or sequence of int, optional
        The same for Y. By default, all.
    alpha_y : float or sequence of float, optional
        The same for Y. It is needed with `keepY` and `ind_block_y`.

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


@documented
def sPLSda(
    X: Data, Y: Data, ncomp: int = 2, keepX: ArrayLike | None = None, max_iter: int = 500, tol: float = 1e-6
) -> Fit:
    """Sparse PLS discriminant analysis.

    Parameters
    ----------
    ncomp : int, default 2
        The number of components.
    keepX : int or sequence of int, optional
        The columns to keep: one number, or one for each component. By default, all.

    Returns
    -------
    dict
        The keys of `sPLS`, and "ind.mat", the 0/1 matrix with a column per class.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = np.repeat(["case", "control"], 20)
    >>> X[:20, :3] += 3
    >>> fit = r.sPLSda(X, Y, ncomp=1, keepX=3)
    >>> fit["names"]["Y"]
    ['case', 'control']
    >>> r.select_spls(fit)["select.X.total"]
    array([1, 2, 3])
    """
    x = BlockArguments(keepX)
    return Request(Regularised.SPARSE, class_study(X, Y), ncomp, x, max_iter=max_iter, tol=tol).fit()


@documented
def gPLSda(
    X: Data,
    Y: Data,
    ncomp: int = 2,
    keepX: ArrayLike | None = None,
    max_iter: int = 500,
    tol: float = 1e-6,
    ind_block_x: ArrayLike | None = None,
) -> Fit:
    """Group PLS discriminant analysis.

    Parameters
    ----------
    ncomp : int, default 2
        The number of components.
    keepX : int or sequence of int, optional
        The groups to keep: one number, or one for each component. By default, all.

    Returns
    -------
    dict
        The keys of `gPLS`, and "ind.mat", the 0/1 matrix with a column per class.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = np.repeat(["case", "control"], 20)
    >>> X[:20, :3] += 3
    >>> fit = r.gPLSda(X, Y, ncomp=1, keepX=1, ind_block_x=[4, 8])
    >>> r.select_sgpls(fit)["select.X.total"]
    array([1, 2, 3, 4])
    """
    x = BlockArguments(keepX, ind_block_x)
    return Request(Regularised.GROUP, class_study(X, Y), ncomp, x, max_iter=max_iter, tol=tol).fit()


@documented
def sgPLSda(
    X: Data,
    Y: Data,
    ncomp: int = 2,
    keepX: ArrayLike | None = None,
    max_iter: int = 500,
    tol: float = 1e-6,
    ind_block_x: ArrayLike | None = None,
    alpha_x: ArrayLike | None = None,
    upper_lambda: float = 1e5,
) -> Fit:
    """Sparse group PLS discriminant analysis.

    Parameters
    ----------
    ncomp : int, default 2
        The number of components.
    keepX : int or sequence of int, optional
        The groups to keep: one number, or one for each component. By default, all.

    Returns
    -------
    dict
        The keys of `sgPLS`, and "ind.mat", the 0/1 matrix with a column per class.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = np.repeat(["case", "control"], 20)
    >>> X[:20, :3] += 3
    >>> fit = r.sgPLSda(X, Y, ncomp=1, keepX=1, ind_block_x=[4, 8], alpha_x=0.95)
    >>> r.select_sgpls(fit)["select.X.total"]
    array([1, 2, 3])
    """
    x = BlockArguments(keepX, ind_block_x, required("alpha_x", alpha_x))
    kind, study = Regularised.SPARSE_GROUP, class_study(X, Y)
    return Request(kind, study, ncomp, x, max_iter=max_iter, tol=tol, upper_lambda=upper_lambda).fit()
