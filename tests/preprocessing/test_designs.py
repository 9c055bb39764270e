"""Covariates, subjects, studies and weights, against the same done by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import pyplsgroup as pls

from ..helpers import BY_MODE, REFERENCE, ROUTES, classes, close, needs_reference, reference_tables, same_model

N = 72
RNG = np.random.default_rng(3)
VALUES, LABELS = classes(N, 20)
IDS = pd.Index([f"s{i:02}" for i in range(N)], name="id")
FACTS = pd.DataFrame(
    {
        "kind": LABELS,
        "age": RNG.uniform(20, 80, N),
        "sex": RNG.choice(["F", "M"], N),
        "subject": np.arange(N) // 3,
        "lab": np.repeat(["u", "v", "w"], 24),
        "count": 1 + np.arange(N) % 4,
    },
    IDS,
)
X = pd.DataFrame(VALUES + np.outer(FACTS["age"], RNG.normal(size=20)) / 20, IDS).add_prefix("g")
X += RNG.normal(size=(24, 20))[FACTS["subject"]] + 2 * RNG.normal(size=(3, 20))[np.arange(N) // 24]
FACTS["fat"] = X["g0"] - X["g1"] + FACTS["age"] / 10 + RNG.normal(size=N)
FACTS["protein"] = X["g2"] + RNG.normal(size=N)
ALL = np.ones(N, bool)
Z = np.column_stack([np.ones(N), FACTS["age"], FACTS["sex"] == "M"])


def rows(chosen):
    return {"X": X[chosen], "samples": FACTS[chosen].iloc[::-1]}


def adjusted(values, training):
    return values - Z @ np.linalg.lstsq(Z[training], values[training], rcond=None)[0]


def within(values, by):
    return values - values.groupby(FACTS[by]).transform("mean")


def sparse(count=2):
    return pls.PLSR(count, x_penalty=pls.Lasso(6))


def test_adjust_predicts_the_covariates_part_and_the_rest():
    training = np.arange(N) % 4 > 0
    model = pls.fit("fat ~ X, method=sPLS, keepX=6, adjust=c(age, sex)", rows(training))
    x, y = adjusted(X, training), adjusted(FACTS["fat"], training)
    expected = sparse().fit(x[training], y[training]).predict(x) + FACTS["fat"] - y
    close(model.predict(rows(ALL)), expected)
    close(model.predict(X.join(FACTS[["sex", "age"]])), expected)
    alone, total = (
        1 - np.var(left[training]) / np.var(FACTS["fat"][training]) for left in (y, FACTS["fat"] - expected)
    )
    assert f"alone explain {alone:.1%} of the variance of Y, and X adds {total - alone:.1%}" in model.summary()
    assert "X adjusted for age (numeric), sex (2 levels)" in model.summary()


def test_the_baseline_of_an_adjusted_model_is_the_covariates_alone():
    result = pls.cross_validate("fat ~ X, adjust=c(age, sex)", rows(ALL), folds=3)
    folds = result.folds["fold"].to_numpy()
    errors = [adjusted(FACTS["fat"], folds != k)[folds == k] for k in (1, 2, 3)]
    close(result.baseline, np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def test_an_estimator_takes_the_design_from_columns_of_x():
    table = X.join(FACTS[["age", "sex", "subject"]])
    model = pls.PLSR(adjust=["age", "sex"], multilevel="subject").fit(table, FACTS["fat"])
    same_model(model, pls.fit("fat ~ X, adjust=c(age, sex), multilevel=subject", rows(ALL)))
    assert model.n_features_in_ == 20 and 0.3 < model.score(table, FACTS["fat"]) < 1


def test_a_factor_of_numbers_is_not_a_slope():
    data = {"X": X, "samples": FACTS.assign(text=FACTS["count"].map("n{}".format))}
    expected = pls.fit("fat ~ X, adjust=text", data)
    same_model(pls.fit("fat ~ X, adjust=factor(count)", data), expected)
    same_model(pls.fit("fat ~ X, adjust=count", {"X": X, "samples": FACTS.astype({"count": "category"})}), expected)


def test_multilevel_takes_off_each_subjects_own_mean():
    training = (FACTS["subject"] % 4 > 0).to_numpy()
    model = pls.fit("fat ~ X, method=sPLS, keepX=6, multilevel=subject", rows(training))
    x, y = within(X, "subject"), within(FACTS["fat"], "subject")
    close(model.predict(rows(~training)), sparse().fit(x[training], y[training]).predict(x[~training]))


@pytest.mark.parametrize("distance", ["max", "centroid"])
@pytest.mark.filterwarnings("ignore:New to the model")
def test_study_standardises_each_alone(distance):
    training = (FACTS["lab"] != "w").to_numpy() & (np.arange(N) > 5) & (np.arange(N) % 7 > 0)
    labs, indicators = FACTS["lab"], pd.get_dummies(FACTS["kind"], dtype=float)
    source = training | (labs == "w")  # of a study's means and deviations
    moments = [
        [block[source].groupby(labs).agg(what).loc[labs].to_numpy() for what in ("mean", "std")]
        for block in (X, indicators)
    ]
    x, y = ((block - mean) / deviation for block, (mean, deviation) in zip((X, indicators), moments, strict=True))
    plain = pls.PLSR(scale=False).fit(x[training], y[training])
    scores = plain.transform(x)
    if distance == "max":
        expected = np.where(
            (labs == "w").to_numpy()[:, None], plain.predict(x), plain.predict(x) * moments[1][1] + moments[1][0]
        )
    else:
        centroids = pd.DataFrame(scores[training]).groupby(LABELS[training]).mean().to_numpy()
        expected = -np.square(scores[:, None] - centroids).sum(-1)
    model = pls.fit("kind ~ X, method=PLS-DA, study=lab", rows(training), distance=distance)
    close(model.decision_function(rows(ALL)), expected)


@pytest.mark.parametrize("design", ["adjust=age", "multilevel=subject", "study=lab"])
def test_a_column_that_the_design_explains_has_weight_zero(design):
    column = FACTS["age"] * 0.3 + 7 if design == "adjust=age" else (np.arange(N) // 24) * 0.1 + 0.7
    assert not pls.fit(f"fat ~ X, {design}", {"X": X.assign(g5=column), "samples": FACTS}).coef_[0, 5]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("mode", BY_MODE)
def test_whole_weights_equal_repeated_rows(mode, route):
    x, y, weights = X.to_numpy(), FACTS[["fat", "protein"]].to_numpy(), np.arange(N) % 4
    estimator = BY_MODE[mode](route=route, chunk_rows=16, x_penalty=pls.Lasso(6))
    repeated = BY_MODE[mode](x_penalty=pls.Lasso(6)).fit(np.repeat(x, weights, 0), np.repeat(y, weights, 0))
    same_model(estimator.fit(x, y, sample_weight=weights), repeated)
    close(estimator.predict(x), repeated.predict(x))
    close(estimator.fit(x, y, sample_weight=weights / 1e4).predict(x), repeated.predict(x), 1e-4)


@pytest.mark.parametrize("design", ["adjust=c(age, sex)", "multilevel=subject", "study=lab"])
def test_weights_equal_repeated_rows_in_every_design(design):
    formula = f"kind ~ g*, method=PLS-DA, distance=mahalanobis, {design}"
    table = X.join(FACTS).reset_index(drop=True)
    repeated = pls.fit(formula, table.loc[table.index.repeat(table["count"])].reset_index(drop=True))
    close(pls.fit(formula, table, weights="count").decision_function(table), repeated.decision_function(table))


def test_balanced_gives_each_class_the_same_total():
    chosen = (LABELS != "a") | (np.arange(N) < 20)
    sizes = FACTS["kind"][chosen].map(FACTS["kind"][chosen].value_counts())
    expected = pls.PLSDA().fit(X[chosen], LABELS[chosen], sample_weight=chosen.sum() / 3 / sizes)
    same_model(pls.fit("kind ~ X, method=PLS-DA, weights=balanced", rows(chosen)), expected)


DESIGNS = [
    "fat ~ X, adjust=c(age, sex), transform.y=log1p",
    "fat ~ X | blocks(4), method=sgPLS, keepX=2, alpha.x=0.5, multilevel=subject, adjust=age",
    "fat ~ X | blocks(4), method=gPLS, keepX=2, transform.x=variable(11), missing=lowrank",
    "fat + protein ~ X, study=lab, weights=count",
    "fat ~ X, method=gradPLS, adjust=sex",
    "kind ~ X, method=sPLS-DA, keepX=5, adjust=age, weights=balanced, distance=centroid",
    "kind ~ X, method=sPLS-DA, keepX=5, study=lab",
    "kind ~ X, method=sPLS-DA, keepX=5, study=lab, distance=mahalanobis",
]


def shifted(chosen):
    return {"X": X[chosen], "samples": FACTS[chosen].assign(fat=FACTS["fat"] + 30)}


@pytest.mark.parametrize("by", ["subject", "lab"])
@pytest.mark.parametrize("formula", DESIGNS)
@pytest.mark.filterwarnings("ignore:New to the model")
def test_cross_validation_equals_a_saved_model_for_each_fold(formula, by, tmp_path):
    table = pls.cross_validate(formula, shifted(ALL), folds=3, by=by).predictions()
    for fold in (1, 2, 3):
        test = (table["fold"] == fold).to_numpy()
        pls.fit(formula, shifted(~test)).save(tmp_path / "m.npz")
        predicted, held = pls.load(tmp_path / "m.npz").predict(shifted(test)), table[test].filter(like="predicted")
        if "-DA" in formula:
            assert list(predicted) == list(held["predicted"])
        else:
            close(held, predicted.reshape(held.shape), 1e-6)


@pytest.mark.parametrize("formula", [formula for formula in DESIGNS if "keepX" in formula])
def test_tuning_scores_a_candidate_as_validation_does(formula):
    keep = "keepX=5" if "keepX=5" in formula else "keepX=2"
    table = pls.tune(formula.replace(keep, f"keepX=tune({keep[-1]})"), shifted(ALL), folds=3, by="subject").table
    result = pls.cross_validate(formula, shifted(ALL), folds=3, by="subject")
    close(table[result.measure], result.table[result.measure][1:])


def changed(column, row, value):
    facts = FACTS.astype({column: object})
    facts.loc[IDS[row], column] = value
    return {"X": X, "samples": facts}


@pytest.mark.parametrize(
    ("formula", "data", "message"),
    [
        ("fat ~ X, adjust=age", changed("age", 4, None), "'age' is missing for X, row 5 .sample 's04'"),
        ("fat ~ X, adjust=age", changed("age", 4, "old"), "mostly numbers, but for X, row 5 .* 'old'"),
        ("fat ~ X, adjust=aeg", rows(ALL), "Did you mean 'age'"),
        ("fat ~ X, adjust=fat", rows(ALL), "fat is a response"),
        ("fat ~ X, multilevel=subject", changed("subject", 4, 99), "subject '99' has only one: X, row 5"),
        ("fat ~ X, study=lab", changed("lab", 4, "z"), "lab 'z' has only one: X, row 5"),
        ("fat ~ X, weights=count", changed("count", 4, -1), r"negative \(-1\) for X, row 5"),
        ("fat ~ X, weights=balanced", rows(ALL), "needs a -DA method"),
        ("lab ~ X, method=PLS-DA, multilevel=subject", rows(ALL), "class 'u' is wholly confounded.*each subject"),
        ("kind ~ X, method=PLS-DA, study=twin", {"X": X, "s": FACTS.assign(twin=LABELS == "b")}, "class 'b' is wholly"),
        ("kind ~ X, method=PLS-DA, adjust=twin", {"X": X, "s": FACTS.assign(twin=LABELS == "b")}, "'b'.*from 'twin'"),
        ("kind ~ X, method=PLS-DA, transform.y=log", rows(ALL), "Classes take no transform"),
    ],
)
def test_a_bad_design_is_named(formula, data, message):
    with pytest.raises(pls.PLSError, match=message):
        pls.fit(formula, data)


@pytest.mark.parametrize(
    ("design", "data", "message"),
    [
        ("adjust=c(age, sex)", X, "needs the column 'age'"),
        ("adjust=c(age, sex)", changed("age", 4, None), "'age' is missing for X, row 5"),
        ("adjust=c(age, sex)", changed("sex", 4, "f"), "'sex' is 'f' for X, row 5.*only 'F', 'M'"),
        ("study=lab", changed("lab", 4, "z"), "lab 'z' has only one: X, row 5"),
    ],
)
@pytest.mark.filterwarnings("ignore:New to the model")
def test_bad_new_rows_are_named(design, data, message):
    with pytest.raises(pls.PLSError, match=message):
        pls.fit(f"fat ~ X, {design}", rows(ALL)).predict(data)


def test_a_study_with_one_class_is_warned_of():
    labs = FACTS["lab"].mask((LABELS == "a") & (np.arange(N) < 12), "z")
    with pytest.warns(pls.PLSWarning, match="only one class in lab 'z'"):
        pls.PLSDA(study="lab").fit(X.assign(lab=labs), LABELS)


def test_without_scaling_a_column_that_is_constant_in_one_study_still_counts_there():
    table, labs = X.assign(g0=X["g0"].where(FACTS["lab"] != "u", 1.0)), FACTS["lab"]
    model = pls.PLSR(study="lab", scale=False).fit(table.assign(lab=labs), FACTS["fat"])
    change = model.predict(table.assign(g0=table["g0"] + 1, lab=labs)) - model.predict(table.assign(lab=labs))
    close(change, np.full(N, model.coef_[0, 0]))


def test_score_takes_weights_as_fit_does():
    model, weights = pls.PLSR().fit(X, FACTS["fat"]), FACTS["count"]
    expected = r2_score(FACTS["fat"].repeat(weights), model.predict(X).repeat(weights))
    close(model.score(X, FACTS["fat"], weights.iloc[::-1]), expected)
    with pytest.raises(pls.PLSError, match=r"negative \(-1\) for X, row 1"):
        model.score(X, FACTS["fat"], -weights)


@pytest.mark.parametrize(
    "option", ["adjust=age", "multilevel=subject", "study=lab", "weights=balanced", "missing=knn", "x_transform=pqn"]
)
def test_a_stream_refuses_by_name_what_it_cannot_learn(option):
    name, value = option.split("=")
    with pytest.raises(pls.PLSError, match=f"^({name}|{value}).* a stream"):
        pls.PLSDA(**{name: value}).partial_fit(X, LABELS)


def test_missing_drop_leaves_out_a_row_that_lacks_a_covariate():
    model = pls.fit("fat ~ X, adjust=age, missing=drop", changed("age", 4, None))
    same_model(model, pls.fit("fat ~ X, adjust=age", rows(np.arange(N) != 4)))


CASES = [
    path
    for kind in ("adjust", "multilevel", "study", "transform")
    for path in sorted(REFERENCE.glob(f"studies/{kind}-*"))
]


@needs_reference
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
@pytest.mark.filterwarnings("ignore:New to the model")
def test_results_are_those_of_r(path):
    case = json.loads(path.read_text())
    tables = reference_tables(case["data"])
    test = np.isin(np.arange(len(tables["X"])) + 1, case["test_rows"])
    model = pls.fit(case["formula"], {name: table[~test] for name, table in tables.items()})
    weights, expected = np.array(case["expected"]["x_weights"]), np.array(case["expected"]["predict"])
    close(model.x_weights_ * np.sign(np.sum(model.x_weights_ * weights, axis=0)), weights, 1e-8)
    predicted = model.predict({name: table[test] for name, table in tables.items()})
    if expected.dtype.kind == "f":
        close(predicted.reshape(expected.shape), expected, 1e-8)
    else:
        assert list(predicted) == list(expected)


CROSSED = FACTS.assign(batch=RNG.choice(list("pqrs"), N), country=FACTS["lab"].str.upper())


def residuals(values, terms):
    design = pd.get_dummies(CROSSED.astype({"subject": str})[terms], dtype=float)
    return values - design.to_numpy() @ np.linalg.lstsq(design, values, rcond=None)[0]


@pytest.mark.parametrize(
    ("design", "terms"),
    [
        ("multilevel=subject, adjust=age + sex + country", ["subject", "age", "sex"]),
        ("study=lab, adjust=age + sex + country", ["lab", "age", "sex"]),
        ("multilevel=subject, study=lab, adjust=age", ["subject", "age"]),
        ("multilevel=subject, study=batch", ["subject", "batch"]),
        ("multilevel=subject, study=batch, adjust=age", ["subject", "batch", "age"]),
    ],
)
def test_subjects_studies_and_covariates_come_out_in_one_projection(design, terms):
    model = pls.fit(f"fat ~ X, scale=FALSE, {design}", {"X": X, "samples": CROSSED})
    expected = pls.PLSR(scale=False).fit(residuals(X, terms), residuals(FACTS["fat"], terms))
    close(model.coef_, expected.coef_)
    close(model.transform({"X": X, "samples": CROSSED}), expected.transform(residuals(X, terms)))


@pytest.mark.filterwarnings("ignore:New to the model")
def test_new_studies_that_share_subjects_lose_their_own_effects():
    model = pls.fit("fat ~ X, scale=FALSE, multilevel=subject, study=batch", {"X": X, "samples": CROSSED})
    renamed = CROSSED.assign(batch=CROSSED["batch"] + "2")
    close(model.transform({"X": X, "samples": renamed}), model.transform({"X": X, "samples": CROSSED}))


def test_a_covariate_that_is_constant_in_each_study_does_not_stop_one_being_left_out():
    data = {"X": X, "samples": CROSSED}
    found, expected = (pls.cross_validate(f"fat ~ X, study=lab, adjust={z}", data) for z in ("age + country", "age"))
    close(found.score, expected.score)


def test_a_class_that_follows_from_subject_and_covariate_together_is_refused():
    facts = FACTS.assign(late=np.arange(N) % 3 == 0).eval("age = subject + 2 * late")
    with pytest.raises(pls.PLSError, match=r"wholly confounded.*'age', 'subject'"):
        pls.fit("late ~ X, method=PLS-DA, multilevel=subject, adjust=age", {"X": X, "samples": facts})


@pytest.mark.parametrize(("scale", "power"), [(True, 1), ("pareto", 0.5), (False, 0)])
def test_a_new_study_is_predicted_with_the_mean_of_means_and_the_pooled_deviation(scale, power):
    training, new = (np.arange(N) > 9) & (np.arange(N) < 48), np.arange(N) >= 48
    labs, y = FACTS["lab"], FACTS["fat"][training]
    x_by, y_by = X[training | new].groupby(labs), y.groupby(labs)
    x = (X[training | new] - x_by.transform("mean")) / x_by.transform("std") ** power
    centred = y - y_by.transform("mean")
    plain = pls.PLSR(scale=False).fit(x.loc[y.index], centred / y_by.transform("std") ** power)
    pooled = np.sqrt((centred**2).sum() / (len(y) - 2))
    with pytest.warns(pls.PLSWarning, match="New to the model: lab 'w'"):
        predicted = pls.fit("fat ~ X, study=lab", rows(training), scale=scale).predict(rows(new))
    close(predicted, plain.predict(x.loc[IDS[new]]) * pooled**power + y_by.mean().mean())
