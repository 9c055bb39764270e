"""The estimator for a model that the engine fitted or read."""

from ..methods.pls import MeanCentred
from ..model.model import Model
from ..model.persistence import reading
from ..model.stream import Stream
from ..runtime.files import PathLike
from .base import Estimator, holding
from .multiblock import BlockPLSDA, BlockPLSR
from .pls import PCA, PLSC, PLSDA, PLSR, PLSW2A, RCCA
from .risk import BlockPLSCox, BlockPLSLogistic, PLSCox, PLSLogistic
from .trained import AttentionPLS, GradientPLS

OF_OUTCOMES = (PLSCox, PLSLogistic, BlockPLSCox, BlockPLSLogistic)
ESTIMATORS: dict[str, type[Estimator]] = {
    kind.__name__: kind
    for kind in (PLSR, PLSDA, PLSW2A, PLSC, RCCA, PCA, BlockPLSR, BlockPLSDA, GradientPLS, AttentionPLS, *OF_OUTCOMES)
} | {MeanCentred.name: PLSC}


def estimator_of(fitted: Model | Stream) -> Estimator:
    return holding(ESTIMATORS[fitted.method.name](), fitted)


def load(path: PathLike) -> Estimator:
    """Open a model that `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or Path
        The model file.

    Returns
    -------
    estimator
        Fitted, with the class and parameters of the one that was saved.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> pls.PLSDA(3).fit(X, y).save("model.npz")
    >>> pls.load("model.npz")
    PLSDA(n_components=3)
    """
    return estimator_of(reading.load(path))
