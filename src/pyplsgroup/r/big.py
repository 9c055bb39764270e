"""bigsgpls."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..data.matrix import CHUNK_CELLS
from ..data.study import Study
from ..data.table import Data
from ..errors import PLSError, check_choice, check_count
from ..io.r.bigmemory import write_bigmemory
from ..methods.pls import Canonical, Cca, Penalised, Regression, Svd
from ..model.model import Model, ScorePair
from ..model.task import fit as fit_method
from ..products.moments import standardised
from ..runtime import memory
from ..runtime.files import Outputs, PathLike
from ..solver import modes
from .arguments import BlockArguments, Fit, Regularised, numeric_study, whole

CASES: dict[int, type[Penalised]] = {1: Svd, 2: Canonical, 3: Cca, 4: Regression}
BACKING_FILES = ("xi.desc", "xi.bin", "omega.desc", "omega.bin")


def bigsgpls(
    X: Data,
    Y: Data,
    regularised: str = "none",
    keepX: ArrayLike | None = None,
    keepY: ArrayLike | None = None,
    H: int = 3,
    alpha_x: float = 0,
    alpha_y: float = 0,
    case: int = 2,
    epsilon: float = 1e-6,
    ng: int = 1,
    big_matrix_backing: PathLike | None = None,
    ind_block_x: ArrayLike | None = None,
    ind_block_y: ArrayLike | None = None,
    scale: bool = True,
    GPU: bool = False,
    lambda_: ArrayLike = 0,
) -> Fit:
    """PLS for large data, which are read in chunks and never changed.

    Parameters
    ----------
    X, Y : array-like, data frame or path
        The two blocks, with a row per sample. A path may be that of a bigmemory descriptor.
    regularised : {"none", "sparse", "group", "sparse group"}, default "none"
        The penalty.
    keepX, keepY : int or sequence of int, optional
        The columns or groups to keep: one number, or one for each component. By default, all.
    H : int, default 3
        The number of components.
    alpha_x, alpha_y : float, default 0
        From 0 to 1: how much the sparse group penalty thins the columns within groups.
    case : {1, 2, 3, 4}, default 2
        PLS-SVD, PLS-W2A, canonical correlation analysis or PLS regression.
    epsilon : float, default 1e-6
        The change in the X weights at which a component has converged.
    ng : int, default 1
        The rows are read in at least this many chunks.
    big_matrix_backing : path, optional
        A folder for the scores, which are written as xi.desc and omega.desc and returned as read-only maps.
        Files of those names are replaced only if this function wrote them, and they are unchanged.
    ind_block_x, ind_block_y : sequence of int, optional
        The last column of each group but the final one, counting from 1. The group penalties need those of X.
    scale : bool, default True
        Whether to give each column unit variance. Columns are always centred.
    GPU : bool, default False
        Whether to form the products on a CUDA device.
    lambda_ : float or pair of float, default 0
        The ridge of case 3: one value, or one for X and one for Y.

    Returns
    -------
    dict
        R's list. "loadings" has the weights, "variates" the scores, and "adjloadings" the matrices that give the scores
        from the standardised blocks. "CEmat" has the loadings, and "scales" the means and deviations. "Y" is the
        standardised Y in case 4, unless the scores are backed by files or it would not fit in memory.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = X[:, :3] + 0.1 * rng.normal(size=(40, 3))
    >>> fit = r.bigsgpls(X, Y, "sparse", keepX=4, H=2, case=4, ng=4)
    >>> fit["variates"]["X"].shape
    (40, 2)
    """
    check_choice("case", case, CASES)
    check_choice("regularised", regularised, [kind.value for kind in Regularised])
    if big_matrix_backing is not None:
        Outputs(Path(big_matrix_backing)).check(BACKING_FILES)
    study, kind = numeric_study(X, Y), Regularised(regularised)
    components = check_count("H", whole(H))
    params: dict[str, object] = {
        "n_components": components,
        "tol": epsilon,
        "scale": scale,
        "rules": "bigsgPLS",
        "device": "cuda" if GPU else "cpu",
        "chunk_rows": _chunk_rows(study, check_count("ng", whole(ng))),
    }
    params |= BlockArguments(keepX, ind_block_x, alpha_x).first(components).params(kind, "x", study.x.shape[1])
    params |= BlockArguments(keepY, ind_block_y, alpha_y).first(components).params(kind, "y", study.y.shape[1])
    if CASES[case] is Cca:
        if np.size(lambda_) not in (1, 2):
            raise PLSError("lambda_ is one ridge, or one for X and one for Y.")
        params["x_ridge"], params["y_ridge"] = np.resize(lambda_, 2).tolist()
    method = CASES[case].of(params)
    return _result(fit_method(method, method.study_of(study, None)), study, big_matrix_backing)


def _chunk_rows(study: Study, chunks: int) -> int | None:
    """None where the usual chunks are already small enough."""
    rows = math.ceil(len(study) / chunks)
    return rows if rows * (study.x.shape[1] + study.y.shape[1]) < CHUNK_CELLS else None


def _backed(scores: ScorePair, folder: Path, inputs: tuple[Path, ...]) -> ScorePair:
    """The scores as bigmemory files with R's names, and as read-only maps of them."""
    with Outputs(folder, inputs).staged() as stage:
        write_bigmemory(np.asarray(scores.x), stage / "xi.desc")
        write_bigmemory(np.asarray(scores.y), stage / "omega.desc")
    x = np.memmap(folder / "xi.bin", float, "r", shape=scores.x.shape, order="F")
    y = np.memmap(folder / "omega.bin", float, "r", shape=scores.y.shape, order="F")
    return ScorePair(x, y)


def _result(model: Model, study: Study, backing: PathLike | None) -> Fit:
    x, y, mode = model.solution.x, model.solution.y, model.solution.mode
    scores = model.score_pair(study)
    if backing is not None and model.components:
        scores = _backed(scores, Path(backing), study.paths)
    regression = mode is modes.REGRESSION
    keeps_y = regression and backing is None and memory.fits(8 * len(study) * study.y.shape[1], share=0.25)
    entries = {
        "adjloadings": {"X": x.weights, "Y": y.weights} if mode is modes.SVD else {"X": x.rotations, "Y": y.rotations},
        "loadings": {"X": x.weights, "Y": y.weights},
        "CEmat": {"Cmat": x.loadings, "Emat": np.zeros(y.loadings.shape) if regression else y.loadings},
        "variates": {"X": scores.x, "Y": scores.y},
        "ncomp": model.components,
        "scales": {"x_scale": x.scale, "y_scale": y.scale, "x_means": x.mean, "y_means": y.mean},
        "Y": standardised(study.y, y.mean, y.scale) if keeps_y else None,
        "names": {"X": model.layout.x.names.tolist(), "Y": model.layout.y.names.tolist()},
    }
    return Fit(entries, model)
