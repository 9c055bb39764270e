"""The calls whose results are recorded. Each takes a study and a seed, and uses public names only."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import pyplsgroup as pls

from . import formulas
from .data import CUTS, GROUPS, bindings, write_files

FITTED = ["x_weights_", "y_weights_", "coef_", "intercept_", "n_components_", "singular_values_", "correlations_"]
MORE_FITTED = ["x_rotations_", "y_rotations_", "x_loadings_", "y_loadings_", "x_mean_", "x_scale_", "y_mean_"]
MORE_FITTED += ["y_scale_", "classes_", "feature_names_in_"]


def attributes(result, names):
    return {name: getattr(result, name) for name in names if getattr(result, name, None) is not None}


def describe_weights(model, new):
    return attributes(model, ["x_weights_", "y_weights_", "singular_values_"]) | {"scores": model.transform(new)}


def describe_model(model, new):
    found = attributes(model, FITTED) | {"scores": model.transform(new)}
    if hasattr(model, "coef_"):
        found |= {"predict": model.predict(new), "vip": model.vip()}
        if not isinstance(model, pls.GradientPLS):
            found["predict with one"] = model.predict(new, 1)
    if hasattr(model, "classes_"):
        found["decision_function"] = model.decision_function(new)
    if getattr(model, "x_penalty", None) is not None:
        found["selected"] = model.selected().drop(columns="weight")
    if model.x_groups is not None:
        found["selected groups"] = model.selected(by="group")
    return found


def describe_validation(result):
    found = attributes(result, ["table", "metrics", "details", "score", "standard_error", "baseline", "measure"])
    found |= {"folds": result.folds, "predictions": result.predictions()[::5]}
    if result.nested:
        found["choices"] = result.choices
    if "error" in result.metrics:
        found["confusion"] = result.confusion()
    return found


def describe_tuning(result):
    return attributes(result, ["best", "table", "measure", "optimistic_score", "baseline"])


def describe_stability(result):
    return attributes(result, ["features", "groups", "y_features", "y_groups"])


def describe_bootstrap(result):
    found = {}
    for name, table in attributes(result, ["x_weights", "y_weights", "coefficients"]).items():
        # A weight may be the same in every resample. Its standard error is then rounding, and so is its ratio.
        varies = table["se"] > 1e-8
        table = table.drop(columns=["lower", "upper"]) if name == "coefficients" else table  # emptied in 0.2.0
        found[name] = table.assign(se=table["se"].where(varies), ratio=table["ratio"].where(varies))[::3]
    return found


def describe_permutation(result):
    return attributes(result, ["score", "null", "p_value", "components", "measure"])


DESCRIBE = {
    "cross_validate": describe_validation,
    "tune": describe_tuning,
    "stability": describe_stability,
    "bootstrap": describe_bootstrap,
    "permutation_test": describe_permutation,
}


def fit(formula, data, seed):
    model = pls.fit(formula, bindings(data, formula))
    if "wide" in formula:
        return describe_model(model, data["wide"][:4])
    if "gappyX" in formula and "missing=mean" in formula:
        return describe_model(model, data["gappyX"][5:9])
    return describe_model(model, data["new"])


def resample(function, formula, settings, data, seed):
    return DESCRIBE[function](
        getattr(pls, function)(formula, bindings(data, formula, settings.get("by")), seed=seed, **settings)
    )


def method(formula, option, low, high, data, seed):
    """A fit, and every kind of resampling that the release offers for the method."""
    fixed, tuned = f"{formula}, {option}={high}", f"{formula}, {option}=tune({low}, {high})"
    found = {
        "cross_validate": resample("cross_validate", fixed, {"folds": 2}, data, seed),
        "tune": resample("tune", tuned, {"folds": 2}, data, seed),
        "permutation_test": resample("permutation_test", fixed, {"n": 2, "folds": 2}, data, seed),
    }
    if "attnPLS" in formula:  # its features have no weights
        model = pls.fit(fixed, bindings(data, fixed))
        return found | {"predict": model.predict(data["new"]), "scores": model.transform(data["new"])}
    found |= {"fit": fit(fixed, data, seed), "bootstrap": resample("bootstrap", fixed, {"n": 4}, data, seed)}
    if "keepX" in fixed:
        found["stability"] = resample("stability", fixed, {"n": 4}, data, seed)
    return found


def estimator(name, response, data, seed):
    X, y = data["X"], (data | dict(data["facts"]))[response]
    model = getattr(pls, name)(x_penalty=pls.GroupLasso([3, 2]), x_groups=GROUPS).fit(X, y)
    found = describe_model(model, data["new"]) | attributes(model, [*MORE_FITTED, "iterations_"])
    y_scores = np.asarray(model.transform(X, y)[1])
    return found | {"y scores": y_scores[:4], "score": model.score(X, y), "explained": model.explained_variance()}


def stream(name, response, data, seed):
    X, y = data["X"], (data | dict(data["facts"]))[response]
    parts = [(X[start : start + 12], y[start : start + 12]) for start in (0, 12, 24)]
    added = getattr(pls, name)(x_penalty=pls.Lasso(5))
    for part in parts:
        added.partial_fit(*part)
    iterated = getattr(pls, name)(x_transform="log").fit(iter(parts))
    if name == "PLSC":  # its stream keeps XᵀY alone, and so cannot predict
        return {
            "partial_fit": describe_weights(added, data["new"]),
            "iterator": describe_weights(iterated, data["new"]),
        }
    return {"partial_fit": describe_model(added, data["new"]), "iterator": describe_model(iterated, data["new"])}


def scikit_learn(data, seed):
    X, Y, classes = data["X"], data["Y"], data["facts"]["class"]
    regression = make_pipeline(MinMaxScaler(), pls.PLSR(scale=False, x_penalty=pls.Lasso(5)))
    discriminant = make_pipeline(MinMaxScaler(), pls.PLSDA(scale=False))
    sparse, grid = pls.PLSR(x_penalty=pls.Lasso(4)), {"x_penalty__keep": [2, 6], "n_components": [1, 2]}
    validations = {
        "pipeline": pls.cross_validate(regression, X, Y, folds=3, seed=seed),
        "pipeline of classes": pls.cross_validate(discriminant, X, classes, folds=3, seed=seed),
        "foreign": pls.cross_validate(Ridge(), X, Y, folds=3, seed=seed),
        "foreign classifier": pls.cross_validate(GaussianNB(), X, classes, folds=3, seed=seed),
        "splitter": pls.cross_validate(sparse, X, Y, folds=KFold(3)),
        "grid": pls.cross_validate(sparse, X, Y, folds=3, grid=grid, seed=seed),
    }
    found = {name: describe_validation(result) for name, result in validations.items()}
    return found | {
        "tune": describe_tuning(pls.tune(sparse, X, Y, folds=3, grid=grid, seed=seed)),
        "permuted pipeline": describe_permutation(pls.permutation_test(regression, X, Y, n=3, folds=3, seed=seed)),
    }


def analysis(data, seed):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(data, folder)
        (folder / "spec.pls").write_text(formulas.SPEC.format(seed=seed))
        return pls.run(folder / "spec.pls")


def run(data, seed):
    result = analysis(data, seed)
    return {
        "model": describe_model(result.model, data["new"]),
        "tuning": describe_tuning(result.tuning),
        "validation": describe_validation(result.validation),
        "test": attributes(result.test, ["metrics", "details", "predictions"]),
        "stability": describe_stability(result.stability),
        "permutation": describe_permutation(result.permutation),
        "bootstrap": describe_bootstrap(result.bootstrap),
    }


def r_fit(function, arguments, data, seed):
    response = data["facts"]["class"] if function.endswith("da") else data["Y"]
    fitted = getattr(pls.r, function)(data["X"], response, 2, keepX=[3, 2], **arguments)
    return {
        "loadings": fitted["loadings"],
        "predict": pls.r.predict(fitted, data["new"][:2]),
        "perf": pls.r.perf(fitted, folds=3, setseed=seed, progressBar=False),
    }


def r_tuning(data, seed):
    tune = {"X": data["X"], "Y": data["Y"], "folds": 3, "ncomp": 2, "keepX": [2], "setseed": seed}
    return {
        "sPLS": pls.r.tuning_sPLS_X(**tune, grid_X=[2, 6]),
        "gPLS": pls.r.tuning_gPLS_X(**tune, grid_X=[1, 3], ind_block_x=CUTS),
        "sgPLS": pls.r.tuning_sgPLS_X(**tune, alpha_x=[0.5], grid_gX=[1, 3], grid_alpha_X=[0.2, 0.8], ind_block_x=CUTS),
    }


def r_big(data, seed):
    found = {}
    for case in (1, 2, 3, 4):
        fitted = pls.r.bigsgpls(data["X"], data["Y"], "group", keepX=[3, 2], H=2, case=case, ind_block_x=CUTS)
        found[f"case {case}"] = fitted["loadings"]
    return found | {"predict": pls.r.predict(fitted, data["new"][:2])}


def all_cases():
    cases = {f"fit: {formula}": partial(fit, formula) for formula in formulas.FITS}
    for function, calls in formulas.RESAMPLED.items():
        for formula, settings in calls:
            words = "".join(f"; {name}={value}" for name, value in settings.items())
            cases[f"{function}: {formula}{words}"] = partial(resample, function, formula, settings)
    for formula, tuned in formulas.METHODS.items():
        cases[f"method: {formula}"] = partial(method, formula, *tuned)
    for name, response in {"PLSR": "Y", "PLSDA": "class", "PLSW2A": "Y", "PLSC": "Y", "RCCA": "Y"}.items():
        cases[f"estimator: {name}"] = partial(estimator, name, response)
        cases[f"stream: {name}"] = partial(stream, name, response)
    penalties = {"sPLS": {}, "gPLS": {"ind_block_x": CUTS}, "sgPLS": {"ind_block_x": CUTS, "alpha_x": [0.5, 0.5]}}
    for name, arguments in penalties.items():
        cases[f"r: {name}"] = partial(r_fit, name, arguments)
        cases[f"r: {name}da"] = partial(r_fit, f"{name}da", arguments)
    return cases | {"r: tuning": r_tuning, "r: bigsgpls": r_big, "scikit-learn": scikit_learn, "run": run}
