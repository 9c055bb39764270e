"""The models that the release saved in format1/models/, and what is asked of each once it is loaded."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import pyplsgroup as pls

from .cases import FITTED, MORE_FITTED, describe_validation
from .data import GROUPS, bindings, study, with_gaps

DATA = study(0)
X, Y, FACTS, NEW = DATA["X"], DATA["Y"], DATA["facts"], DATA["new"]
CODES = np.arange(36) % 3
GAPPY = with_gaps(NEW, [(0, 0), (2, 4), (2, 11)])
LABELS = {
    "integers": np.array([10, 2, -1])[CODES],
    "small_integers": np.array([7, 0, 200], np.uint8)[CODES],
    "whole_floats": np.array([10.0, 2.0, 1.0])[CODES],
    "booleans": CODES == 1,
    "numerals": np.array(["10", "2", "1"])[CODES],
    "two_numerals": np.array(["10", "2", "2"], object)[CODES],
    "mixed_text": np.array(["10", "2", 'é "x"'])[CODES],
    "categories": pd.Series(pd.Categorical.from_codes(CODES, ["low", "mid", "high"]), X.index, name="dose"),
    "dates": np.array(["2020-03-01", "2019-01-01", "2021-01-01"], "datetime64[D]")[CODES],
}
OTHER_ATTRIBUTES = ["n_features_in_", "iterations_", "n_iter_", "route_", "core_", "loss_curve_", "held_out_curve_"]


@dataclass
class Stored:
    fit: Callable  # takes a folder of the study's files, and gives the model
    new: object  # rows to predict, or the name of a file in that folder
    more: Callable | None = None  # takes the loaded model, and gives further results


def formula(text, new=NEW, more=None, **data):
    return Stored(lambda folder: pls.fit(text, bindings(DATA, text) | data), new, more)


def estimator(model, x=X, y=Y, new=NEW):
    def more(loaded):
        found = {"y scores": np.asarray(loaded.transform(x, y)[1])[:4], "score": loaded.score(x, y)}
        if isinstance(loaded, pls.GradientPLS):
            return found
        return found | {"refitted": loaded.fit(x[:24], y[:24]).transform(new)}  # shows that the parameters survive

    return Stored(lambda folder: model.fit(x, y), new, more)


def stream(model, y, rows=12):
    """Saved after `rows` rows, and given the rest once loaded."""

    def fit(folder):
        return model.partial_fit(X[:6], y[:6]).partial_fit(X[6:rows], y[6:rows])

    return Stored(fit, NEW, lambda loaded: describe(loaded.partial_fit(X[rows:], y[rows:]), NEW))


def from_spec(read, new):
    def fit(folder):
        (folder / "spec.pls").write_text(f'X = read({read})\nY = read("Y.csv")\nY ~ X, method=sPLS, keepX=4')
        return pls.run(folder / "spec.pls").model

    return Stored(fit, new)


def validated(response):
    """A model that was tuned is tuned again inside each fold."""
    return lambda loaded: describe_validation(pls.cross_validate(loaded, X, response, folds=3, seed=0))


def continued(loaded):
    return describe(loaded.partial_fit(X[24:], Y[24:]), NEW)


def gappy_y_scores(loaded):
    return {"y scores": np.asarray(loaded.transform(X, DATA["gappyY"])[1])[:4]}


def attention(loaded):
    return {"attention": loaded.attention_weights(NEW)}


def one_per_estimator():
    sparse = {"x_penalty": pls.Lasso([5, 3]), "y_penalty": pls.Lasso(2)}
    return {
        "plsr": estimator(pls.PLSR(3)),
        "plsr_arrays": estimator(pls.PLSR(scale=False), X.to_numpy(), Y["r1"].to_numpy(), NEW.to_numpy()),
        "plsr_constant_column": estimator(pls.PLSR(scale="pareto"), X.assign(g3=1.0)),
        "plsr_fewer_components": estimator(pls.PLSR(3), X[["g1", "g2"]].assign(g3=X["g1"])),
        "plsw2a": estimator(pls.PLSW2A(**sparse)),
        "plsc": estimator(pls.PLSC(**sparse, route="passes", chunk_rows=10, threads=1)),
        "cca": estimator(pls.RCCA()),
        "cca_ridge": estimator(pls.RCCA(x_ridge=0.5, y_ridge=0.1, route="factored")),
        "cca_sparse": estimator(pls.RCCA(x_ridge=0.1, **sparse)),
        "gradient": estimator(pls.GradientPLS(diagonal=True, x_recon=0.5, y_recon=2)),
        "gradient_one_response": estimator(pls.GradientPLS(), y=FACTS["fat"]),
        "gradient_classes": estimator(pls.GradientPLS(discriminant=True, distance="centroid"), y=FACTS["class"]),
        "attention_linear_decoder": formula(
            "Y ~ X, method=attnPLS, attention=linear, decoder=TRUE, context=4, epochs=2", more=attention
        ),
        "attention_none": formula(
            "fat ~ gappyX, method=attnPLS, attention=none, context=4, epochs=2, missing=mean, transform.x=log", GAPPY
        ),
    }


def penalised():
    pathways = pd.Series([f"p{group}" for group in GROUPS], X.columns)[::-1]
    mixed = pls.SparseGroupLasso([3, 2], alpha=[0.9, 0.3])
    finer = pls.SubgroupLasso(2, alpha=0.3, subgroup=0.3)
    return {
        "lasso_without_keep": estimator(pls.PLSR(x_penalty=pls.Lasso(), x_groups=GROUPS)),
        "lasso_big_rules": estimator(pls.PLSR(x_penalty=pls.Lasso(np.array([5, 3])), rules="bigsgPLS", tol=1e-9)),
        "groups_by_series": estimator(pls.PLSR(x_penalty=pls.GroupLasso(2), x_groups=pathways)),
        "groups_by_mapping": estimator(pls.PLSW2A(x_penalty=pls.GroupLasso(2), x_groups=DATA["pathway"])),
        "groups_overlapping": estimator(pls.PLSR(x_penalty=pls.GroupLasso(2), x_groups=DATA["overlapping"])),
        "sparse_groups": estimator(
            pls.PLSR(x_penalty=mixed, x_groups=GROUPS, y_penalty=pls.GroupLasso(1), y_groups=["u", "v", "v"])
        ),
        "subgroups": estimator(pls.PLSR(x_penalty=finer, x_groups=np.arange(12) // 4, x_subgroups=np.arange(12) // 2)),
        "subgroups_formula": formula(
            "Y | cuts(1) ~ X | blocks(4) / blocks(2), method=sgsPLS, keepX=2, alpha.x=0.3, subgroup.x=0.3",
            more=validated(Y),
        ),
        "tuned": formula(
            "class ~ X | pathway, method=sgPLS-DA, keepX=tune(1, 3), alpha.x=tune(0.2, 0.8), ncomp=tune(1:2)",
            more=validated(FACTS["class"]),
        ),
    }


def prepared():
    found = {}
    for name in ("log", "log1p", "snv"):
        found[name] = formula(f"Y ~ X, transform.x={name}")
        found[f"{name}_mean"] = formula(f"Y ~ gappyX, transform.x={name}, missing=mean", GAPPY)
    return found | {
        "mean": formula("gappyY ~ gappyX, missing=mean, scale=pareto", GAPPY, gappy_y_scores),
        "drop": formula("gappyY ~ gappyX, missing=drop"),
        "snv_mean_classes": formula("class ~ gappyX, method=sPLS-DA, keepX=4, transform.x=snv, missing=mean", GAPPY),
        "snv_some_columns": formula("fat ~ g1:g6, transform.x=snv", X=X),
    }


def with_sources():
    """Columns are found by name, and the rows of several blocks by their IDs."""
    dummies = pd.get_dummies(FACTS[["class", "pair"]], drop_first=True)
    clashing = Y.rename(columns={"r1": "g1"})
    return {
        "columns_reordered": formula("fat + r2 ~ X - g11", NEW.iloc[:, ::-1].assign(other=1.0), Y=Y),
        "blocks_with_dummies": formula(
            "fat ~ X + design", {"X": X[:5], "design": dummies[4::-1]}, design=dummies[::-1]
        ),
        "blocks_with_one_name": formula("pair ~ X + Z, method=PLS-DA", {"X": X[:5], "Z": clashing[4::-1]}, Z=clashing),
        "column_of_the_sample_sheet": formula("Y ~ X + fat", {"X": X[:5], "facts": FACTS[4::-1]}),
        "read_turned": from_spec(
            '"turned.csv", samples_in=columns, skip=1, encoding="utf-16", sep=";", decimal=","', "turned.csv"
        ),
        "read_sheet": from_spec('"book.xlsx", sheet="genes"', "book.xlsx"),
    }


def with_classes():
    found = {f"classes_{name}": estimator(pls.PLSDA(), y=labels) for name, labels in LABELS.items()}
    for distance in ("centroid", "mahalanobis"):
        found[distance] = estimator(pls.PLSDA(distance=distance), y=LABELS["numerals"])
    found["distance_changed"] = Stored(
        lambda folder: pls.PLSDA().fit(X, FACTS["class"]).set_params(distance="centroid"), NEW
    )
    return found


def streams():
    late = np.where(np.arange(36) < 12, LABELS["two_numerals"], LABELS["numerals"])  # "1" comes after the save
    grouped = {"x_penalty": pls.GroupLasso(2), "x_groups": GROUPS}
    return {
        "stream_plsr": stream(pls.PLSR(x_transform="log", **grouped), Y),
        "stream_snv_one_response": stream(pls.PLSR(x_transform="snv", missing="drop"), FACTS["fat"]),
        "stream_late_class": stream(pls.PLSDA(distance="mahalanobis"), late),
        "stream_one_class_so_far": stream(pls.PLSDA(), np.where(np.arange(36) < 12, 10, LABELS["integers"])),
        "stream_plsw2a": stream(pls.PLSW2A(), Y),
        "stream_plsc": stream(pls.PLSC(x_penalty=pls.Lasso(5)), Y),
        "stream_cca": stream(pls.RCCA(x_ridge=0.1), Y, rows=24),
        "stream_gradient": stream(pls.GradientPLS(), Y),
        "stream_iterator": Stored(
            lambda folder: pls.PLSR().fit(iter([(X[:12], Y[:12]), (X[12:24], Y[12:24])])), NEW, continued
        ),
    }


def all_models():
    return one_per_estimator() | penalised() | prepared() | with_sources() | with_classes() | streams()


def answered(questions):
    """Those that the model answers. A refusal by the release is not recorded, so it may become an answer."""
    found = {}
    for name, ask in questions.items():
        try:
            found[name] = ask()
        except (pls.PLSError, AttributeError):
            continue
    return found


def describe(model, new):
    def labels(values):
        return {"kind": values.dtype.kind, "values": values.astype(str)}

    questions = {
        name: lambda name=name: getattr(model, name)
        for name in [*FITTED, *MORE_FITTED, *OTHER_ATTRIBUTES]
        if name != "classes_"
    }
    shown = labels if hasattr(model, "classes_") else np.asarray
    questions |= {
        "class": lambda: type(model).__name__,
        "classes_": lambda: labels(model.classes_),
        "predict": lambda: shown(model.predict(new)),
        "predict with one": lambda: shown(model.predict(new, 1)),
        "decision_function": lambda: model.decision_function(new),
        "transform": lambda: model.transform(new),
        "vip": model.vip,
        "explained_variance": model.explained_variance,
        "selected x": model.selected,
        "selected y": lambda: model.selected("y"),
        "selected x groups": lambda: model.selected(by="group"),
        "selected y groups": lambda: model.selected("y", by="group"),
    }
    return answered(questions)


def parameters(model):
    """Those that are one number or word, with the penalties' own."""
    found = model.get_params()
    return {name: value for name, value in found.items() if value is None or isinstance(value, str | int | float)}


def examine(stored, model, folder):
    """Everything that is recorded of a loaded model. `folder` has the study's files."""
    new = folder / stored.new if isinstance(stored.new, str) else stored.new
    found = describe(model, new) | {"parameters": parameters(model)} | answered({"summary": model.summary})
    return found | ({"then": stored.more(model)} if stored.more else {})
