"""perf and the tuning functions, on the package's fold loop with R's folds and R's measures."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..errors import PLSError, check_count, warn
from ..estimators.penalties import shrinkage
from ..validation.candidates import FoldPath
from ..validation.design import Design
from ..validation.foldloop import FoldLoop
from ..validation.folds import Fold, Scheme
from ..validation.measures import Measure, response_variances
from ..validation.metrics import ratio
from .arguments import Fit, checked, matched, numeric_samples, required, restarted, whole
from .fits import estimator_for
from .prediction import DISTANCES, chosen_distances
from .sampling import sample


def _loop(design: Design, validation: Any, folds: Any, seed: int) -> FoldLoop:
    n = len(design.samples)
    if matched("validation", validation, ("Mfold", "loo"))[0] == "loo":
        tests = list(np.arange(1, n + 1)[:, None])
    elif np.iterable(folds):
        tests = [np.atleast_1d(fold) for fold in (folds.values() if isinstance(folds, dict) else folds)]
        if len(tests) < 2 or not np.array_equal(np.sort(np.concatenate(tests)), np.arange(1, n + 1)):
            raise PLSError(f"Given folds must be at least two lists that hold each of the rows 1 to {n} once.")
    else:
        order, count = sample(n, whole(seed)), check_count("folds", whole(folds), 2, n)
        tests = [order[k::count] for k in range(count)]
    rows = [Fold(test.astype(int) - 1) for test in tests]
    return FoldLoop(design, Scheme([(fold.train(n), fold.test) for fold in rows]).draw(design.samples))


def _refits(fit: Fit, validation: Any, folds: Any, seed: int) -> tuple[list[Fold], list[Any], dict[str, Any]]:
    """The folds, each one's model and held-out scores, and by side how often each feature was selected."""
    estimator = clone(fit.estimator).set_params(scale=True)  # R scales its folds whatever the fit did
    loop = _loop(Design(estimator, restarted(fit)), validation, folds, seed)

    def refit(k: int) -> Any:
        part = loop.part(k)
        model = estimator._solve(part.task, part.products())
        return (model.slim(), part.scores(model), {"X": np.nonzero(model.x.weights), "Y": np.nonzero(model.y.weights)})

    results = loop.map(refit, "perf")
    for message in dict.fromkeys(message for model, _, _ in results for message in model.warnings):
        warn(f"In a training fold: {message}")
    stable = {}
    for side in "XY":
        counts = np.zeros((len(fit["names"][side]), estimator.n_components))
        for _, _, selected in results:
            counts[selected[side]] += 1
        stable[side] = _by_component(counts[:, : fit["ncomp"]] / len(results), fit["names"][side])
    return loop.folds, [result[:2] for result in results], stable


def _by_component(values: np.ndarray, names: list[str]) -> dict[str, pd.Series]:
    """The entries that are not zero, the largest first."""
    columns = (pd.Series(column, names)[column != 0] for column in values.T)
    return {
        f"comp {h}": column.sort_values(key=abs, ascending=False, kind="stable") for h, column in enumerate(columns, 1)
    }


def _regression(
    fit: Fit,
    /,
    criterion: Any = "all",
    validation: Any = "Mfold",
    folds: Any = 10,
    progressBar: bool = True,
    setseed: int = 1,
) -> dict[str, Any]:
    wanted = matched("criterion", criterion, ("all", "MSEP", "R2", "Q2"))
    if fit["mode"] != "regression":
        raise PLSError('perf needs mode="regression", as in R. pyplsgroup.cross_validate also scores canonical mode.')
    tests, refits, stable = _refits(fit, validation, folds, setseed)
    Y, (n, q) = fit["Y"][..., None], fit["Y"].shape
    predicted = np.empty((n, q, fit["ncomp"]))
    for fold, (model, scores) in zip(tests, refits, strict=True):
        for h in range(fit["ncomp"]):
            predicted[fold.test, :, h] = model.responses(scores, h + 1)
    squares, centred = np.square(predicted - Y), predicted - predicted.mean(axis=0)
    press = np.c_[np.full(q, n - 1.0), squares.sum(axis=0)]
    figures = {
        "MSEP": squares.mean(axis=0),
        "R2": ratio(np.square((centred * Y).sum(axis=0)), np.square(centred).sum(axis=0) * np.square(Y).sum(axis=0)),
        "Q2": 1 - ratio(press[:, 1:], press[:, :-1]),
        "Q2.total": 1 - ratio(press[:, 1:].sum(axis=0), press[:, :-1].sum(axis=0)),
    }
    features = {f"stable.{side}": stable[side] for side in "XY"}
    for side in "XY":
        final = _by_component(fit["loadings"][side], fit["names"][side])
        features[f"final.{side}"] = {name: column.to_frame("value.var") for name, column in final.items()}
    return {name: value for name, value in figures.items() if {"all", name.removesuffix(".total")} & {*wanted}} | {
        "features": features,
        "press.mat": squares,
        "RSS.indiv": np.concatenate([np.full((n, q, 1), np.nan), squares], axis=-1),
        "PRESS.inside": press[:, 1:].T,
        "RSS": press.T,
    }


def _discriminant(
    fit: Fit,
    /,
    method_predict: Any = "all",
    validation: Any = "Mfold",
    folds: Any = 10,
    progressBar: bool = True,
    setseed: int = 1,
) -> dict[str, Any]:
    distances = [DISTANCES[name] for name in chosen_distances("method_predict", method_predict)]
    tests, refits, stable = _refits(fit, validation, folds, setseed)
    rates = [
        [
            [
                np.mean(model.decisions(scores, distance, h + 1).argmax(axis=1) != fit.samples.codes[fold.test])
                for distance in distances
            ]
            for h in range(fit["ncomp"])
        ]
        for fold, (model, scores) in zip(tests, refits, strict=True)
    ]
    return {"error.rate": np.mean(rates, axis=0), "features": {"stable": stable["X"]}, "meth": "splsda.mthd"}


def perf(object: Fit, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """`perf(fit, criterion="all", validation="Mfold", folds=10, progressBar=True, setseed=1)`.

    After a da fit, `method_predict` takes the place of `criterion`. `folds` may be a list of lists of rows.
    """
    return (_discriminant if "ind.mat" in checked(object, "perf") else _regression)(object, *args, **kwargs)


def _tuning(name: str, X: Any, Y: Any, ncomp: int, keeps: Any, alphas: Any, **given: Any) -> np.ndarray:
    """The summed MSEP of the last component, by keep and alpha."""
    samples, ncomp = numeric_samples(X, Y), check_count("ncomp", whole(ncomp))
    grid = [(keep, alpha) for keep in np.atleast_1d(keeps).tolist() for alpha in np.atleast_1d(alphas).tolist()]
    fixed = [] if given["keepX"] is None else np.atleast_1d(given["keepX"]).tolist()
    mixes = [] if given.get("alpha_x") is None else np.atleast_1d(given["alpha_x"]).tolist()
    if not grid or len(fixed) >= ncomp or (name == "sgPLS" and len(mixes) != len(fixed)):
        raise PLSError("The grid must not be empty, and keepX (with alpha_x) must fix fewer components than ncomp.")
    estimator = estimator_for(
        name, samples, ncomp, {"keepX": 1, "alpha_x": 0.5, "ind_block_x": given.get("ind_block_x")}
    )
    design = Design(estimator, samples)
    loop, settings = (_loop(design, given["validation"], given["folds"], given["setseed"]), design.task.settings)
    listed = replace(estimator.x_penalty, keep=[*fixed, *(keep for keep, _ in grid)])
    if name == "sgPLS":
        listed.alpha = [*mixes, *(alpha for _, alpha in grid)]
    rules = shrinkage(listed, settings.x.groups, samples.x.shape[1], len(fixed) + len(grid), "X").rules
    first, candidates, y_rule = rules[: len(fixed)], rules[len(fixed) :], settings.y.rules[0]
    between = ncomp - len(fixed) - 1  # components that the grid value also fills

    def errors(k: int) -> np.ndarray:
        found = []
        for batch in candidates[:, None] if between else [candidates]:
            path = FoldPath(loop.part(k), None)
            path.catch_up([(rule, y_rule) for rule in (*first, *[batch[0]] * between)])
            found.append(path.tallies(batch, np.tile(y_rule, (len(batch), 1)), Measure("rmse"))[:, 0])
        return np.concatenate(found)

    n = len(samples)
    variances = response_variances(samples) * n / (n - 1)
    return (
        (np.sum(loop.map(errors, "Tuning"), axis=0) / n / np.where(variances > 0, variances, 1))
        .sum(axis=1)
        .reshape(np.size(keeps), -1)
    )


def _least(errors: np.ndarray) -> tuple[int, int]:
    """The first of any that tie, in R's column order."""
    column, row = np.argwhere(errors.min() * (1 + 1e-12) >= errors.T)[0]
    return row, column


def tuning_sPLS_X(
    X: Any, Y: Any, folds: Any = 10, validation: str = "Mfold", ncomp: Any = None, keepX: Any = None,
    grid_X: Any = None, setseed: int = 1, progressBar: bool = False,
) -> dict[str, Any]:  # fmt: skip
    """The `keepX` with the least MSEP. `keepX` fixes the first components, and the grid value fills the rest."""
    required(ncomp=ncomp, grid_X=grid_X)
    errors = _tuning("sPLS", keeps=grid_X, alphas=0, **locals())
    return {"MSEP": errors[:, 0], "keepX": np.atleast_1d(grid_X).tolist()[_least(errors)[0]]}


def tuning_gPLS_X(
    X: Any, Y: Any, folds: Any = 10, validation: str = "Mfold", ncomp: Any = None, keepX: Any = None,
    grid_X: Any = None, setseed: int = 1, progressBar: bool = False, ind_block_x: Any = None,
) -> dict[str, Any]:  # fmt: skip
    """The number of groups with the least MSEP."""
    required(ncomp=ncomp, grid_X=grid_X)
    errors = _tuning("gPLS", keeps=grid_X, alphas=0, **locals())
    return {"MSEP": errors[:, 0], "keepX": np.atleast_1d(grid_X).tolist()[_least(errors)[0]]}


def tuning_sgPLS_X(
    X: Any, Y: Any, folds: Any = 10, validation: str = "Mfold", ncomp: Any = None, keepX: Any = None,
    alpha_x: Any = None, grid_gX: Any = None, grid_alpha_X: Any = None, setseed: int = 1,
    progressBar: bool = False, ind_block_x: Any = None, upper_lambda: float = 1e9,
) -> dict[str, Any]:  # fmt: skip
    """The number of groups and the alpha with the least MSEP, which is groups × alphas."""
    required(ncomp=ncomp, grid_gX=grid_gX, grid_alpha_X=grid_alpha_X)
    errors = _tuning("sgPLS", keeps=grid_gX, alphas=grid_alpha_X, **locals())
    row, column = _least(errors)
    return {
        "MSEP": errors,
        "keepX": np.atleast_1d(grid_gX).tolist()[row],
        "alphaX": np.atleast_1d(grid_alpha_X).tolist()[column],
    }
