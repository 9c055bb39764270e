"""predict, for the fits of both packages."""

from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.readers import is_path
from ..data.types import Data
from ..engine.model import Model, model_of
from ..errors import PLSError
from .arguments import Choices, as_list, matched, required, whole
from .result import Fit, SgplsFit

DISTANCES = {"max.dist": "max", "centroids.dist": "centroid", "mahalanobis.dist": "R mahalanobis"}


def predict(object: Fit, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """Apply a fit to new rows. Named columns are matched by name.

    Parameters
    ----------
    object : dict
        The result of `sPLS`, `gPLS`, `sgPLS` or one of their da forms, or of `bigsgpls`.
    *args, **kwargs
        `newdata` and `method="all"`, which after a da fit is any of "max.dist", "centroids.dist" and
        "mahalanobis.dist". After `bigsgpls`, they are `newX`, `ng=1`, `comps` (the numbers of components to predict
        with, by default `H`) and `da=False` (whether Y has a 0/1 column per class).

    Returns
    -------
    dict
        "predict" is rows × responses × components, "variates" has the scores, and "B.hat" the coefficients of the
        standardised columns. A da fit adds "centroids" and, by distance, the "class" numbers. After `bigsgpls`, the
        keys are "pred", "Beta", "B0" and, with `da`, "classes".

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = X[:, :3] + 0.1 * rng.normal(size=(40, 3))
    >>> fit = r.sPLS(X, Y, ncomp=2, keepX=3)
    >>> r.predict(fit, X[:5])["predict"].shape
    (5, 3, 2)
    """
    if isinstance(object, SgplsFit):
        return _sgpls(model_of(object), *args, **kwargs)
    if isinstance(object, Fit):
        return _big(model_of(object), *args, **kwargs)
    raise PLSError("predict needs the result of sPLS, gPLS, sgPLS or one of their da forms, or of bigsgpls.")


def chosen_distances(name: str, method: Choices) -> list[str]:
    found = matched(name, method, ("all", *DISTANCES))
    return list(DISTANCES) if "all" in found else found


def _scores(model: Model, newdata: Data) -> np.ndarray:
    """As in R, a vector is one row."""
    if not is_path(newdata) and np.shape(cast(np.ndarray, newdata)) == (model.layout.x.width,):
        newdata = newdata.to_frame().T if isinstance(newdata, pd.Series) else np.asarray(newdata)[None]
    return np.asarray(model.scores(newdata))


def _sgpls(model: Model, /, newdata: Data | None = None, method: Choices = "all") -> dict[str, Any]:
    solution, scores = model.solution, _scores(model, required("newdata", newdata))
    predictors = [solution.predictor(count) for count in range(1, max(model.components, 1) + 1)]
    coefficients = [solution.x.rotations[:, : each.components] @ each.head for each in predictors]
    result: dict[str, Any] = {
        "predict": np.stack([each.responses(scores) for each in predictors], axis=-1),
        "variates": scores,
        "B.hat": np.stack(coefficients, axis=-1),
    }
    if not model.method.classifies:
        # R drops a matrix of one row to a vector.
        result["betay"] = [each.head[0] if each.components == 1 else each.head for each in predictors]
        return result
    classes = {}
    for name in chosen_distances("method", method):
        classes[name] = np.stack([each.classes(scores, DISTANCES[name]) + 1 for each in predictors], axis=-1)
    return result | {"centroids": predictors[-1].centroids(), "method": method, "class": classes}


def _big(
    model: Model, /, newX: Data | None = None, ng: int = 1, comps: ArrayLike | None = None, da: bool = False
) -> dict[str, Any]:
    solution, scores = model.solution, _scores(model, required("newX", newX))
    counts = [None] if comps is None else [model.checked_count(whole(count)) for count in as_list(comps)]
    if not counts:
        raise PLSError("comps is empty.")
    coefficients = np.stack([solution.coefficients(count) for count in counts], axis=-1)
    result = {
        "pred": np.stack([solution.predictor(count).responses(scores) for count in counts], axis=-1),
        "Beta": coefficients,
        "B0": solution.y.mean - np.tensordot(solution.x.mean, coefficients, 1).T,
    }
    if da:
        classes = result["pred"].argmax(axis=1) + 1
        result["classes"] = classes[:, 0] if len(counts) == 1 else classes
    return result
