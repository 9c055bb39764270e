"""predict, for the fits of both packages."""

from typing import Any

import numpy as np

from ..data.readers import is_path
from ..errors import PLSError
from .arguments import Fit, checked, matched, required, whole

DISTANCES = {"max.dist": "max", "centroids.dist": "centroid", "mahalanobis.dist": "R mahalanobis"}


def chosen_distances(name: str, method: Any) -> list[str]:
    found = matched(name, method, ("all", *DISTANCES))
    return list(DISTANCES) if "all" in found else found


def _scores(fit: Fit, newdata: Any) -> np.ndarray:
    """As in R, a vector is one row."""
    if not is_path(newdata) and np.ndim(newdata) == 1 and len(newdata) == fit.estimator.n_features_in_:
        newdata = newdata.to_frame().T if hasattr(newdata, "to_frame") else np.asarray(newdata)[None]
    return np.asarray(fit.estimator.transform(newdata))


def _sgpls(fit: Fit, /, newdata: Any = None, method: Any = "all") -> dict[str, Any]:
    required(newdata=newdata)
    model, scores = fit.estimator._model, _scores(fit, newdata)
    counts = range(1, max(model.components, 1) + 1)
    result = {
        "predict": np.stack([model.responses(scores, h) for h in counts], axis=-1),
        "variates": scores,
        "B.hat": np.stack([model.x.rotations[:, :h] @ model.head(h) for h in counts], axis=-1),
    }
    if "ind.mat" not in fit:
        return result | {"betay": [model.head(h)[0] if h == 1 <= model.components else model.head(h) for h in counts]}
    classes = {
        name: np.stack([model.decisions(scores, DISTANCES[name], h).argmax(axis=1) + 1 for h in counts], axis=-1)
        for name in chosen_distances("method", method)
    }
    return result | {"centroids": model.centroids(), "method": method, "class": classes}


def _big(fit: Fit, /, newX: Any = None, ng: int = 1, comps: Any = None, da: bool = False) -> dict[str, Any]:
    required(newX=newX)
    model, scores = fit.estimator._model, _scores(fit, newX)
    counts = [None] if comps is None else [fit.estimator._count(whole(h)) for h in np.atleast_1d(comps).tolist()]
    if not counts:
        raise PLSError("comps is empty.")
    betas = np.stack([model.coefficients(h) for h in counts], axis=-1)
    result = {
        "pred": np.stack([model.responses(scores, h) for h in counts], axis=-1),
        "Beta": betas,
        "B0": model.y.mean - np.tensordot(model.x.mean, betas, 1).T,
    }
    if da:
        classes = result["pred"].argmax(axis=1) + 1
        result["classes"] = classes[:, 0] if len(counts) == 1 else classes
    return result


def predict(object: Fit, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """`predict(fit, newdata, method="all")` or, after bigsgpls, `predict(fit, newX, ng=1, comps=H, da=False)`."""
    return (_big if "CEmat" in checked(object, "predict", big=True) else _sgpls)(object, *args, **kwargs)
