"""predict and perf: a fit's predictions, and R's measures of their held-out error."""

from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.table import Data
from ..errors import PLSError
from ..io.opening import is_path
from ..model.model import Model, model_of
from ..responses.intervals import ratio
from .arguments import Choices, Fit, SgplsFit, as_list, matched, require_sgpls, required, whole
from .folds import Folding, Refit, RFolds, refit, selection_shares

DISTANCES = {"max.dist": "max", "centroids.dist": "centroid", "mahalanobis.dist": "R mahalanobis"}
CRITERIA = ("all", "MSEP", "R2", "Q2")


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


def perf(object: Fit, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """Cross-validate a fit, with R's folds and R's measures.

    Parameters
    ----------
    object : dict
        The result of `sPLS`, `gPLS`, `sgPLS` or one of their da forms, but not in canonical mode.
    *args, **kwargs
        In this order:

        - `criterion="all"`: any of "MSEP", "R2" and "Q2". After a da fit, `method_predict="all"` takes its place:
          any of "max.dist", "centroids.dist" and "mahalanobis.dist". A `criterion` given by name then has no
          effect, as in R.
        - `validation="Mfold"`, or "loo" to leave one row out at a time.
        - `folds=10`: the number of folds, or the rows of each, counting from 1.
        - `progressBar=True`, which has no effect.
        - `setseed=1`, which gives the folds that R gives.

    Returns
    -------
    dict
        "MSEP", "R2" and "Q2" are responses × components, in the units of the fit's "Y", and "Q2.total" is over all
        responses. "press.mat", "RSS.indiv", "PRESS.inside" and "RSS" are the squared errors behind them. After a da
        fit, "error.rate" is components × distances instead. "features" has the share of folds that select each column.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = X[:, :3] + 0.1 * rng.normal(size=(40, 3))
    >>> r.perf(r.sPLS(X, Y, ncomp=2, keepX=3), criterion="MSEP", folds=5)["MSEP"].shape
    (3, 2)
    """
    fit = require_sgpls(object, "perf")
    if model_of(fit).method.classifies:
        return _discriminant(fit, *args, **kwargs)
    return _regression(fit, *args, **kwargs)


def _by_component(values: np.ndarray, names: list[str]) -> dict[str, pd.Series]:
    """The entries that are not zero, the largest first."""
    found = {}
    for h, column in enumerate(values.T, 1):
        entries = pd.Series(column, names)[column != 0]
        found[f"comp {h}"] = entries.sort_values(key=abs, ascending=False, kind="stable")
    return found


def _stable(fit: Fit, refits: list[Refit], side: str) -> dict[str, pd.Series]:
    return _by_component(selection_shares(refits, side, fit["ncomp"]), fit["names"][side])


def _final(fit: Fit, side: str) -> dict[str, pd.DataFrame]:
    weights = _by_component(fit["loadings"][side], fit["names"][side])
    return {name: column.to_frame("value.var") for name, column in weights.items()}


def _squared_correlations(predicted: np.ndarray, centred_truth: np.ndarray) -> np.ndarray:
    centred = predicted - predicted.mean(axis=0)
    products = (centred * centred_truth).sum(axis=0)
    return ratio(np.square(products), np.square(centred).sum(axis=0) * np.square(centred_truth).sum(axis=0))


def _regression(
    fit: SgplsFit,
    /,
    criterion: Choices = "all",
    validation: str = "Mfold",
    folds: RFolds = 10,
    progressBar: bool = True,
    setseed: int = 1,
) -> dict[str, Any]:
    wanted = matched("criterion", criterion, CRITERIA)
    if "all" in wanted:
        wanted = ["MSEP", "R2", "Q2"]
    if model_of(fit).method.mode.symmetric:
        raise PLSError('perf needs mode="regression", as in R. pyplsgroup.cross_validate also scores canonical mode.')
    refits = refit(fit, Folding(validation, folds, setseed))
    n, q = fit["Y"].shape
    predicted = np.empty((n, q, fit["ncomp"]))
    for each in refits:
        for h in range(fit["ncomp"]):
            predicted[each.test, :, h] = each.predictor.first(h + 1).responses(each.scores)
    truth = fit["Y"][..., None]
    squares = np.square(predicted - truth)
    press = np.column_stack([np.full(q, n - 1.0), squares.sum(axis=0)])  # with 0, 1, … components

    result: dict[str, Any] = {}
    if "MSEP" in wanted:
        result["MSEP"] = squares.mean(axis=0)
    if "R2" in wanted:
        result["R2"] = _squared_correlations(predicted, truth)
    if "Q2" in wanted:
        result["Q2"] = 1 - ratio(press[:, 1:], press[:, :-1])
        result["Q2.total"] = 1 - ratio(press[:, 1:].sum(axis=0), press[:, :-1].sum(axis=0))
    result["features"] = {
        "stable.X": _stable(fit, refits, "X"),
        "stable.Y": _stable(fit, refits, "Y"),
        "final.X": _final(fit, "X"),
        "final.Y": _final(fit, "Y"),
    }
    result["press.mat"] = squares
    result["RSS.indiv"] = np.concatenate([np.full((n, q, 1), np.nan), squares], axis=-1)
    result["PRESS.inside"] = press[:, 1:].T
    result["RSS"] = press.T
    return result


def _discriminant(
    fit: SgplsFit,
    /,
    method_predict: Choices = "all",
    validation: str = "Mfold",
    folds: RFolds = 10,
    progressBar: bool = True,
    setseed: int = 1,
    *,
    criterion: Choices = "all",
) -> dict[str, Any]:
    matched("criterion", criterion, CRITERIA)  # sgPLS's manual passes it, and R ignores it
    distances = [DISTANCES[name] for name in chosen_distances("method_predict", method_predict)]
    refits = refit(fit, Folding(validation, folds, setseed))
    codes = fit["ind.mat"].argmax(axis=1)
    rates = np.empty((len(refits), fit["ncomp"], len(distances)))
    for k, each in enumerate(refits):
        for h in range(fit["ncomp"]):
            predictor = each.predictor.first(h + 1)
            for d, distance in enumerate(distances):
                rates[k, h, d] = np.mean(predictor.classes(each.scores, distance) != codes[each.test])
    return {"error.rate": rates.mean(axis=0), "features": {"stable": _stable(fit, refits, "X")}, "meth": "splsda.mthd"}
