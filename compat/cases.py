"""The calls that are compared with R, on seeded data and on scikit-learn's bundled sets."""

from dataclasses import dataclass, field
from functools import cache
from itertools import product

import numpy as np
from sklearn import datasets


@dataclass(frozen=True, eq=False)
class Case:
    id: str
    package: str
    function: str
    args: dict
    X: np.ndarray
    Y: np.ndarray  # numbers, or a vector of class labels
    steps: tuple = ("fit",)  # also: predict, per.variance, select, perf; or tuning alone
    perf: dict = field(default_factory=dict)
    hold_out: bool = True  # rows 5, 10, 15, … are left out of the fit, and predicted

    @property
    def sparse_group(self):
        return "sgPLS" in self.function or self.args.get("regularised") == "sparse group"


def seeded(n, p, q, seed):
    rng = np.random.RandomState(seed)  # this generator's stream is frozen, so the recorded answers stay valid
    scores = rng.normal(size=(n, 3)) * [3, 2, 1]
    return tuple(
        (scores @ rng.normal(size=(3, k)) + 2 * rng.normal(size=(n, k))) * rng.uniform(0.5, 4, k) + rng.normal(size=k)
        for k in (p, q)
    )


@cache
def all_cases():
    cases = []

    def add(name, function, args, data, *steps, package="sgPLS", **more):
        cases.append(
            Case(
                f"{function}-{name}",
                package,
                function,
                args,
                *data,
                ("fit", *steps) if "tuning" not in function else ("tuning",),
                **more,
            )
        )

    shapes = {"tall": (seeded(40, 12, 6, 1), [2, 5, 9]), "wide": (seeded(20, 30, 6, 2), [4, 5, 13, 22])}
    for shape, (data, cuts) in shapes.items():
        grouped = {"keepX": [2, 3], "ind.block.x": cuts}
        on_x = {"sPLS": {"keepX": [5, 8]}, "gPLS": grouped, "sgPLS": grouped | {"alpha.x": [0.3, 0.9]}}
        grouped = {"keepY": [2, 1], "ind.block.y": [1, 3]}
        on_y = {"sPLS": {"keepY": [4, 2]}, "gPLS": grouped, "sgPLS": grouped | {"alpha.y": [0.7, 0.2]}}
        labels = np.array(["a", "b", "c"])[np.argsort(np.argsort(data[1][:, 0])) * 3 // len(data[1])]
        for function in on_x:
            for mode, sides in product(("regression", "canonical"), ("x", "xy")):
                args = {"ncomp": 2, "mode": mode} | on_x[function] | (on_y[function] if sides == "xy" else {})
                add(
                    f"{shape}-{mode}-{sides}",
                    function,
                    args,
                    data,
                    "predict",
                    "select",
                    *["per.variance"] * (mode == "regression"),
                )
            args = {"ncomp": 2} | on_x[function]
            add(f"{shape}-unscaled", function, args | {"scale": False}, data)
            add(f"{shape}-perf", function, args, data, "perf", perf={"validation": "Mfold", "folds": 4, "setseed": 12})
            add(
                shape,
                function + "da",
                args,
                (data[0], labels),
                "predict",
                "perf",
                perf={"validation": "Mfold", "folds": 4, "setseed": 3},
            )
            mixed = {"alpha.x": on_x["sgPLS"]["alpha.x"][0], "alpha.y": 0.4} if function == "sgPLS" else {}
            kind = {"sPLS": "sparse", "gPLS": "group", "sgPLS": "sparse group"}[function]
            for case in (1, 2, 4):
                args = {"H": 2, "case": case, "regularised": kind} | on_x[function] | on_y[function] | mixed
                add(
                    f"{shape}-{case}-{kind.replace(' ', '-')}",
                    "bigsgpls",
                    args,
                    data,
                    *["predict"] * (case == 4),
                    package="bigsgPLS",
                )
        for case in (1, 2, 4):
            add(
                f"{shape}-{case}-none",
                "bigsgpls",
                {"H": 3, "case": case, "ng": 4},
                data,
                *["predict"] * (case == 4),
                package="bigsgPLS",
            )
        add(f"{shape}-dense", "sPLS", {"ncomp": 3}, data, "predict", "per.variance")
        add(f"{shape}-y-only", "sPLS", {"ncomp": 2, "keepY": [3, 2]}, data, "predict")
        add(
            f"{shape}-all-groups",
            "sgPLS",
            {"ncomp": 2} | on_x["sgPLS"] | {"keepX": [len(cuts) + 1] * 2},
            data,
            "predict",
        )
        add(shape, "rcc", {"ncomp": 2, "lambda1": 0.8, "lambda2": 0.1}, data, package="mixOmics")
        add(shape, "plsr", {"ncomp": 3}, data, "predict", package="pls")

    data, cuts = shapes["tall"]
    add("loo", "sPLS", {"ncomp": 2, "keepX": [3, 6]}, shapes["wide"][0], "perf", perf={"validation": "loo"})
    folds = (list(range(1, 11)), list(range(11, 18)), list(range(18, 33)))
    add(
        "given-folds", "sPLS", {"ncomp": 2, "keepX": [3, 6]}, data, "perf", perf={"validation": "Mfold", "folds": folds}
    )
    add("tight", "sPLS", {"ncomp": 2, "keepX": [3, 6], "keepY": [3, 3], "tol": 1e-14}, data)
    folded = {"folds": 4, "validation": "Mfold", "setseed": 5}
    add("first", "tuning.sPLS.X", folded | {"ncomp": 1, "grid.X": [2, 5, 12]}, data)
    add("rest", "tuning.sPLS.X", folded | {"ncomp": 3, "keepX": 6, "grid.X": [2, 5, 12]}, data)
    add("second", "tuning.gPLS.X", folded | {"ncomp": 2, "keepX": 2, "grid.X": [1, 2, 4], "ind.block.x": cuts}, data)
    grid = {"grid.gX": [1, 3], "grid.alpha.X": [0.1, 0.5, 0.9], "ind.block.x": cuts}
    add("second", "tuning.sgPLS.X", folded | grid | {"ncomp": 2, "keepX": 2, "alpha.x": 0.5}, data)
    add("tall", "cancor", {}, data, package="stats")

    def bundled(name, step):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        return X[::step], y[::step].astype(str) if y.dtype.kind == "i" else y[::step].reshape(len(y[::step]), -1)

    add("linnerud", "cancor", {}, bundled("linnerud", 1), package="stats")
    add("linnerud", "sPLS", {"ncomp": 2, "mode": "canonical", "keepX": [2, 2]}, bundled("linnerud", 1))
    add("diabetes", "plsr", {"ncomp": 4}, bundled("diabetes", 6), "predict", package="pls")
    add(
        "diabetes",
        "gPLS",
        {"ncomp": 3, "keepX": [1, 2, 1], "ind.block.x": [2, 4]},
        bundled("diabetes", 6),
        "predict",
        "per.variance",
    )
    add("wine", "sPLSda", {"ncomp": 3, "keepX": [4, 3, 6]}, bundled("wine", 3), "predict")
    add(
        "wine",
        "bigsgpls",
        {"H": 2, "case": 4, "regularised": "sparse", "keepX": 5},
        bundled("wine", 3),
        "predict",
        package="bigsgPLS",
    )
    add(
        "breast-cancer",
        "sgPLSda",
        {"ncomp": 2, "keepX": [2, 1], "ind.block.x": [10, 20], "alpha.x": [0.8, 0.5]},
        bundled("breast_cancer", 8),
        "predict",
    )
    return cases
