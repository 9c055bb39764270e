"""A case run by pyplsgroup and by R. Both give results by step, under R's names."""

import numpy as np
import pandas as pd

import pyplsgroup as pls
from pyplsgroup.r import bridge

KEPT = {
    "fit": (
        "loadings",
        "variates",
        "mat.c",
        "mat.d",
        "mat.e",
        "iter",
        "adjloadings",
        "CEmat",
        "scales",
        "cor",
        "xcoef",
        "ycoef",
    ),
    "predict": ("predict", "variates", "B.hat", "centroids", "class", "pred", "classes"),
    "perf": ("MSEP", "R2", "Q2", "Q2.total", "PRESS.inside", "error.rate"),
}

# sgPLS's perf asks mixOmics 6.3.2 for a method that it lacks. It lists features, and does not enter the errors.
SELECT_VAR = 'registerS3method("selectVar", "plsda", getS3method("selectVar", "pls"), envir = asNamespace("mixOmics"))'


def split(case):
    """Training X and Y, and the new X."""
    new = (np.arange(len(case.X)) % 5 == 4) & case.hold_out
    Y = case.Y
    if Y.ndim == 1 and case.function == "bigsgpls":
        Y = (Y[:, None] == np.unique(Y)).astype(float)
    return case.X[~new], Y[~new], case.X[new]


def pythonic(args):
    return {name.replace(".", "_"): value for name, value in args.items()}


def stable_counts(features):
    """The frequencies of each component's selected features, without the names that the two sides make up."""
    return [np.sort(np.asarray(each)) for each in features.get("stable.X", features.get("stable")).values()]


def in_python(case):
    X, Y, new = split(case)
    args = case.args
    if case.function == "cancor":
        model = pls.RCCA(min(X.shape[1], Y.shape[1]), scale=False).fit(X, Y)
        root = np.sqrt(len(X) - 1)
        return {
            "fit": {"cor": model.correlations_, "xcoef": model.x_rotations_ / root, "ycoef": model.y_rotations_ / root}
        }
    if case.function == "rcc":
        model = pls.RCCA(args["ncomp"], scale=False, x_ridge=args["lambda1"], y_ridge=args["lambda2"]).fit(X, Y)
        return {"fit": {"cor": model.correlations_, "loadings": {"X": model.x_rotations_, "Y": model.y_rotations_}}}
    if case.function == "plsr":
        model = pls.PLSR(args["ncomp"], scale=False).fit(X, Y)
        fit = {"loadings": {"X": model.x_weights_}, "variates": {"X": model.transform(X)}, "mat.c": model.x_loadings_}
        return {
            "fit": fit,
            "predict": {"predict": np.stack([model.predict(new, h + 1) for h in range(args["ncomp"])], -1)},
        }
    if case.function == "vip":
        model = pls.PLSR(args["ncomp"], x_penalty=pls.Lasso(args["keepX"]), tol=1e-20).fit(X, Y)
        return {"vip": np.stack([model.vip(h + 1) for h in range(args["ncomp"])], -1)}
    fit = getattr(pls.r, case.function.replace(".", "_"))(X, Y, **pythonic(args))
    steps = {
        "fit": lambda: fit,
        "tuning": lambda: fit,
        "predict": lambda: pls.r.predict(fit, new, **({"da": True} if case.function == "bigsgpls" else {})),
        "per.variance": lambda: pls.r.per_variance(fit),
        "select": lambda: (pls.r.select_spls if case.function == "sPLS" else pls.r.select_sgpls)(fit),
        "perf": lambda: (found := pls.r.perf(fit, **case.perf)) | {"stable": stable_counts(found["features"])},
    }
    return {step: steps[step]() for step in case.steps}


def _plsr(X, Y, new, ncomp):
    fit = bridge.evaluate("function(X, Y, ncomp) pls::plsr(Y ~ X, ncomp = ncomp)")(*map(bridge.to_r, (X, Y, ncomp)))
    found = bridge.from_r(fit)
    kept = {"loadings": {"X": found["loading.weights"]}, "variates": {"X": found["scores"]}, "mat.c": found["loadings"]}
    return {"fit": kept, "predict": {"predict": bridge.from_r(bridge.call("stats", "predict", fit, new))}}


def _perf(case, fit):
    settings = case.perf | {"progressBar": False}
    if case.function.endswith("da"):
        bridge.evaluate(SELECT_VAR)
        bridge.call("base", "set.seed", settings.pop("setseed"))
    found = bridge.from_r(bridge.call("sgPLS", "perf", fit, **settings))
    return {name: found[name] for name in KEPT["perf"] if name in found} | {"stable": stable_counts(found["features"])}


def in_r(case):
    X, Y, new = split(case)
    if case.function == "plsr":
        return _plsr(X, Y, new, case.args["ncomp"])
    if case.package == "bigsgPLS":  # its SVD starts from random numbers
        bridge.call("base", "set.seed", 1)
    fit = bridge.fit(case.package, case.function, X, pd.Categorical(Y) if Y.ndim == 1 else Y, case.args)
    steps = {
        "fit": lambda: fit,
        "tuning": lambda: fit,
        "predict": lambda: bridge.call(
            "stats", "predict", fit, new, **({"da": True} if case.function == "bigsgpls" else {})
        ),
        "per.variance": lambda: bridge.call("sgPLS", "per.variance", fit),
        "select": lambda: bridge.call("sgPLS", "select.spls" if case.function == "sPLS" else "select.sgpls", fit),
    }
    results = {}
    for step in case.steps:
        found = _perf(case, fit) if step == "perf" else bridge.from_r(steps[step]())
        results[step] = (
            found if step not in ("fit", "predict") else {name: found[name] for name in KEPT[step] if name in found}
        )
    kept = results.get("fit", {})
    kept.pop("mat.d" if case.args.get("mode") == "canonical" else "mat.e", None)  # all NA
    if case.args.get("case") == 2:
        del kept["adjloadings"]  # R's do not give its own scores
    if case.package in ("stats", "mixOmics"):
        count = case.args.get("ncomp", len(kept["cor"]))
        kept.pop("variates", None)
        kept |= {name: kept[name][..., :count] for name in ("cor", "xcoef", "ycoef") if name in kept}
    return results
