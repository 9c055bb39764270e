"""bigsgpls."""

from pathlib import Path
from typing import Any

import numpy as np

from ..data.block import CHUNK_CELLS
from ..data.readers.bigmemory import write_bigmemory
from ..errors import PLSError, check_choice, check_count
from ..estimators.linear import PLSC, PLSR, PLSW2A, RCCA
from ..products.blocks import standardised
from ..runtime import memory
from ..runtime.files import PathLike, staged
from .arguments import Fit, numeric_samples, penalty, whole

CASES = {1: PLSC, 2: PLSW2A, 3: RCCA, 4: PLSR}


def _backed(variates: dict[str, np.ndarray], folder: Path, inputs: tuple[Path, ...]) -> dict[str, np.ndarray]:
    """The scores as bigmemory files with R's names, and as read-only maps of them."""
    names = {"X": "xi", "Y": "omega"}
    with staged(folder, inputs) as stage:
        for side, values in variates.items():
            write_bigmemory(values, stage / f"{names[side]}.desc")
    return {
        side: np.memmap(folder / f"{names[side]}.bin", float, "r", shape=values.shape, order="F")
        for side, values in variates.items()
    }


def bigsgpls(
    X: Any, Y: Any, regularised: str = "none", keepX: Any = None, keepY: Any = None, H: int = 3,
    alpha_x: float = 0, alpha_y: float = 0, case: int = 2, epsilon: float = 1e-6, ng: int = 1,
    big_matrix_backing: PathLike | None = None, ind_block_x: Any = None, ind_block_y: Any = None,
    scale: bool = True, GPU: bool = False, lambda_: Any = 0,
) -> Fit:  # fmt: skip
    """`case` 1 is PLS-SVD, 2 PLS-W2A, 3 CCA and 4 regression. X and Y may be the paths of bigmemory descriptors.

    The rows are read in at least `ng` chunks. `lambda_` is CCA's ridge: one value, or one for X and one for Y.
    """
    check_choice("case", case, CASES)
    check_choice("regularised", regularised, ("none", "sparse", "group", "sparse group"))
    samples = numeric_samples(X, Y)
    (n, p), q = samples.x.shape, samples.y.shape[1]
    rows = -(-n // check_count("ng", whole(ng)))
    params = {
        "n_components": whole(H),
        "tol": epsilon,
        "scale": scale,
        "rules": "bigsgPLS",
        "device": "cuda" if GPU else "cpu",
    }
    params |= {"chunk_rows": rows if rows * (p + q) < CHUNK_CELLS else None}
    params |= penalty("x", regularised, p, keepX, ind_block_x, alpha_x) | penalty(
        "y", regularised, q, keepY, ind_block_y, alpha_y
    )
    if case == 3:
        if np.size(lambda_) not in (1, 2):
            raise PLSError("lambda_ is one ridge, or one for X and one for Y.")
        params |= dict(zip(("x_ridge", "y_ridge"), np.resize(lambda_, 2).tolist(), strict=True))
    estimator = CASES[case](**params).fit(samples)
    x, y = estimator._model.x, estimator._model.y
    variates = dict(zip("XY", estimator.transform(samples, samples), strict=True))
    if big_matrix_backing is not None and estimator.n_components_:
        variates = _backed(
            {side: np.asarray(values) for side, values in variates.items()}, Path(big_matrix_backing), samples.paths
        )
    keeps_y = case == 4 and big_matrix_backing is None and memory.fits(8 * n * q, share=0.25)
    fit = Fit(
        adjloadings={"X": x.weights, "Y": y.weights} if case == 1 else {"X": x.rotations, "Y": y.rotations},
        loadings={"X": x.weights, "Y": y.weights},
        CEmat={"Cmat": x.loadings, "Emat": np.zeros(y.loadings.shape) if case == 4 else y.loadings},
        variates=variates,
        ncomp=estimator.n_components_,
        scales={"x_scale": x.scale, "y_scale": y.scale, "x_means": x.mean, "y_means": y.mean},
        Y=standardised(samples.y, y.mean, y.scale) if keeps_y else None,
        names={side: estimator._state.names(side).tolist() for side in "XY"},
    )
    fit.estimator = estimator
    return fit
