"""Survival and binomial responses, against plain definitions and, where it is installed, R."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import pyplsgroup as pls
from pyplsgroup.responses.concordance import count_pairs

from ..helpers import cli, close

COX = "Surv(days, died) ~ X, method=sPLS, keepX=4"
LOGISTIC = "case ~ X, method=sPLS, keepX=4, family=binomial"
BOTH = pytest.mark.parametrize("formula", [COX, LOGISTIC], ids=["cox", "logistic"])


def cohort(n=240, effect=2.0, seed=0):
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"s{i:04}" for i in range(n)], name="sample")
    own, age, lab = rng.normal(size=n), rng.normal(60, 8, n), rng.choice(list("abc"), n)
    X = rng.normal(size=(n, 20)) + np.outer(own, np.arange(20) < 5) + np.outer(age / 8, rng.normal(size=20))
    risk = effect * own + (age - 60) / 10 + (lab == "a")
    dies, leaves = rng.exponential(np.exp(-risk)), rng.exponential(1.5, n)
    samples = {
        "days": np.ceil(30 * np.minimum(dies, leaves)),
        "died": (dies < leaves).astype(int),
        "case": (rng.logistic(size=n) < risk - 1).astype(int),
        "age": age,
        "sex": rng.choice(["F", "M"], n),
        "lab": lab,
        "w": rng.uniform(0.5, 2, n),
        "pair": np.arange(n) // 2,
    }
    return {"X": pd.DataFrame(X, ids).add_prefix("g"), "samples": pd.DataFrame(samples, ids)}


DATA = cohort()


def changed(**columns):
    return DATA | {"samples": DATA["samples"].assign(**columns)}


def part(rows):
    return {name: table[rows] for name, table in DATA.items()}


def test_pairs_are_counted_as_by_definition():
    rng = np.random.default_rng(0)
    events, times, studies = outcomes = rng.integers(0, [[2], [6], [3]], (3, 60)).astype(float)
    risks, weights = rng.integers(0, 9, 60).astype(float), rng.uniform(1, 2, 60)
    outlasts = (times > times[:, None]) | ((times == times[:, None]) & (events == 0))
    pairs = events[:, None] * outlasts * (studies == studies[:, None]) * np.outer(weights, weights)
    wins = pairs * (1 + np.sign(risks[:, None] - risks)) / 2
    for axis in (0, 1):
        found = count_pairs(risks[None], outcomes.T[None], weights[None], as_later=axis == 0)[:, 0]
        close(found, [wins.sum(axis), pairs.sum(axis)])


@BOTH
@pytest.mark.parametrize("design", ["", "adjust=age + sex", "adjust=age, study=lab, weights=w", "ncomp=tune(1:3)"])
def test_a_fold_is_a_fit_to_its_training_rows(formula, design):
    formula += f", {design}" * bool(design) + ", threshold=youden" * (formula == LOGISTIC)
    result = pls.cross_validate(formula, DATA, folds=5)
    held = result.predictions().query("fold == 2")
    is_held = DATA["X"].index.isin(held["sample"])
    model = pls.fit(formula, part(~is_held))
    if formula.startswith("Surv"):
        close(held["risk"], model.predict(part(is_held)), 1e-7)
        (column,) = held.filter(like="survival_")
        close(held[column], model.predict_survival(part(is_held), float(column[9:])).iloc[:, 0], 1e-7)
    else:
        close(held["probability_1"], model.predict_proba(part(is_held))[:, 1], 1e-7)
        assert list(held["predicted"]) == list(model.predict(part(is_held)))
    assert result.gain > 0.05 and result.gain_interval.lower < result.gain < result.gain_interval.upper
    close([result.metrics[result.measure], result.gains["with_x"].iloc[0]], [result.score] * 2)
    close([result.table[result.measure][0], result.gains["without_x"].iloc[0]], [result.baseline] * 2)


@BOTH
def test_permutations_in_a_batch_equal_those_alone(formula):
    formula += ", adjust=age + sex, weights=w"
    pooled, alone = (pls.permutation_test(formula, DATA, n=4, by="pair", route=route) for route in (None, "passes"))
    close(pooled.null, alone.null, 1e-7)
    assert pooled.p_value == 0.2


@BOTH
def test_what_holds_only_the_covariates_adds_nothing(formula):
    data = cohort(effect=0)
    assert pls.cross_validate(formula, data).beats_baseline
    result = pls.cross_validate(formula, data, adjust="age + lab")
    assert not result.beats_baseline and result.baseline_source == "age, lab alone" and abs(result.gain) < 0.02


@BOTH
@pytest.mark.parametrize(
    "rest",
    [
        "X | blocks(5), method=sgPLS, keepX=1, alpha.x=0.5, transform.x=variable(18), missing=median",
        "X, method=OPLS",
        "g0:g9 + g10:g19, method=block.sPLS, keepX=tune(2, 4), design=0.1",
    ],
)
def test_every_method_is_validated_saved_and_resampled(formula, rest, tmp_path):
    formula = f"{formula.partition('~')[0]}~ {rest}, adjust=age" + ", family=binomial" * (formula == LOGISTIC)
    model = pls.calibrate(formula, DATA)
    model.save(tmp_path / "m.npz")
    loaded = pls.load(tmp_path / "m.npz")
    assert list(loaded.predict(DATA)) == list(model.predict(DATA)) and "outlier" in loaded.diagnostics(DATA)
    pd.testing.assert_frame_equal(loaded.effects(), model.effects())
    assert model.effects().iloc[-1, 0] > 1.5 and pls.cross_validate(formula, DATA).beats_baseline
    assert pls.bootstrap(formula, DATA, n=5).coefficients is None
    if "keepX" in rest:
        assert pls.stability(formula, DATA, n=5).features["frequency"][:5].max() == 1


def test_the_event_has_many_spellings():
    died, expected = DATA["samples"]["died"], pls.fit(COX, DATA).predict(DATA)
    for column in (died > 0, died + 1, died.map({0: "FALSE", 1: "TRUE"})):
        close(pls.fit(COX, changed(died=column)).predict(DATA), expected)
    status = np.where(died, "dead", np.where(DATA["samples"]["age"] > 60, "lost", "alive"))
    for written in ("Surv(days, status == dead)", "Surv(event=status != c(lost, alive), time=samples$days)"):
        model = pls.fit(COX.replace("Surv(days, died)", written), changed(status=status))
        close(model.predict(DATA), expected)
        close(
            pls.fit(model.summary().split("\n")[1].removeprefix("Formula: "), changed(status=status)).predict(DATA),
            expected,
        )
    y, estimator = DATA["samples"][["days", "died"]], pls.PLSCox(x_penalty=pls.Lasso(keep=4))
    records = np.rec.fromarrays([died > 0, y["days"]], names="event,time").view(np.ndarray)
    for given in (y, y.to_numpy(), records):
        close(estimator.fit(DATA["X"], given).predict(DATA["X"]), expected)
        assert 0.7 < estimator.score(DATA["X"], given) < 0.9
    close(DATA["X"] @ estimator.coef_[0] + estimator.intercept_, expected)


def test_a_named_event_may_be_the_first_class():
    data = changed(case=DATA["samples"]["case"].map({0: "well", 1: "ill"}))
    model, plain = pls.fit(LOGISTIC, data, event="ill", threshold=0.3), pls.fit(LOGISTIC, DATA)
    assert list(model.classes_) == ["ill", "well"]
    close(model.predict_proba(DATA)[:, 0], plain.predict_proba(DATA)[:, 1])
    assert list(model.predict(DATA) == "ill") == list(plain.predict_proba(DATA)[:, 1] >= 0.3)


@pytest.mark.parametrize("rule", ["sensitivity", "specificity"])
def test_a_learnt_threshold_holds_on_new_rows(rule):
    data = cohort(4000)
    found = pls.cross_validate(f"{LOGISTIC}, adjust=age, threshold={rule}(0.9)", data).operating_point
    assert found["lower"][rule] < 0.9 < found["upper"][rule] < 0.93


def test_a_score_that_separates_the_classes_stays_finite():
    data = changed(case=(DATA["X"]["g0"].rank() > 120).astype(int))
    data["X"] = data["X"].assign(g0=data["samples"]["case"] + data["X"]["g1"] / 100)
    model = pls.fit("case ~ X, method=sPLS, keepX=1, ncomp=1, family=binomial", data)
    assert model.score(data["X"], data["samples"]["case"]) == 1 and 1e-6 < model.predict_proba(data).min() < 0.01


def test_the_auc_of_classes_and_their_probabilities():
    result = pls.cross_validate("case ~ X, method=PLS-DA", DATA, measure="auc")
    table = result.predictions().astype({"observed": int, "predicted": int})
    pairs = table.groupby("fold")["observed"].agg(lambda own: own.sum() * (1 - own).sum())
    areas = [roc_auc_score(own["observed"], own["score_1"]) for _, own in table.groupby("fold")]
    close([result.score, result.metrics["auc"], result.baseline], [*[np.average(areas, weights=pairs)] * 2, 0.5])
    assert abs(table["probability_1"].mean() - table["observed"].mean()) < 0.02 and result.beats_baseline
    close(result.operating_point["estimate"]["ppv"], table.query("predicted == 1")["observed"].mean())
    tuned = pls.tune("lab ~ X, method=sPLS-DA, keepX=tune(2, 5), ncomp=1", DATA, measure="auc")
    close(
        tuned.optimistic_score, pls.cross_validate("lab ~ X, method=sPLS-DA", DATA, measure="auc", **tuned.best).score
    )


def one_cell(name, value):
    return changed(
        **{name: DATA["samples"][name].astype(object).mask(DATA["samples"].index == "s0007", value).infer_objects()}
    )


@pytest.mark.parametrize(
    ("formula", "data", "message"),
    [
        (COX, one_cell("days", -3), r"negative \(-3\).*s0007"),
        (COX, one_cell("days", "soon"), r"'soon'.*s0007"),
        (COX, one_cell("days", np.nan), "missing time or event.*s0007"),
        (COX, one_cell("died", 2), "two values.*'2'.*s0007"),
        (COX, changed(died=0), "no event"),
        (COX, changed(died=DATA["samples"]["sex"]), "Say which"),
        (f"{COX}, adjust=z", changed(z=-DATA["samples"]["days"]), "'z' separates"),
        (f"{COX}, adjust=days", DATA, "no other role"),
        (
            f"{COX}, study=lab",
            changed(lab=np.where(DATA["samples"].eval("died == 0 & age < 55"), "z", "y")),
            "'z' has no event",
        ),
        (f"{COX}, multilevel=pair", DATA, "use `by`"),
        (f"{COX}, transform.y=log", DATA, "no transform"),
        (f"{COX}, keepY=1", DATA, "no penalty"),
        (f"{COX}, threshold=0.2", DATA, "family=binomial"),
        (f"{COX}, family=binomial", DATA, "family=cox"),
        ("Surv(days, died) ~ X, method=CCA", DATA, "no model of an event"),
        ("Surv(days, died) + age ~ X", DATA, "whole response"),
        ("Surv(age, days, died) ~ X", DATA, "right censoring"),
        (LOGISTIC, changed(case=DATA["samples"]["sex"]), "event=M"),
        (LOGISTIC, changed(case=DATA["samples"]["lab"]), "two values"),
        (f"{LOGISTIC}, event=yes", DATA, "event is 'yes'"),
        (f"{LOGISTIC}, weights=balanced", DATA, "threshold"),
        (f"{LOGISTIC}, threshold=sensitivity(90)", DATA, r"sensitivity\(0.9\)"),
        (
            f"{LOGISTIC}, adjust=age + z",
            changed(z=np.where(DATA["samples"].eval("case == 1 & age > 70"), "b", "a")),
            "'z=b' separates",
        ),
    ],
)
def test_refusals(formula, data, message):
    with pytest.raises(pls.PLSError, match=message):
        pls.fit(formula, data)


def test_folds_with_no_event_and_few_events():
    with pytest.raises(pls.PLSError, match=r"Fold 1 has no event \(it holds 's0"):
        pls.cross_validate(COX, changed(f=DATA["samples"]["died"]), folds="f")
    with pytest.warns(pls.PLSWarning, match="too few events.* for 4 terms"):
        pls.fit(f"{COX}, adjust=age + sex + lab", part(slice(50)))
    with pytest.raises(pls.PLSError, match="longest follow-up"):
        pls.fit(COX, DATA).predict_survival(DATA, [10, 1e6])
    with pytest.warns(pls.PLSWarning, match="no weight"):
        noise = [cohort(effect=0, seed=seed) for seed in range(3)]
        assert 1 in [pls.fit(f"{COX}, adjust=age + lab", data).effects().iloc[-1, 0] for data in noise]


@pytest.mark.parametrize("response", ["Surv(days, died)", "case"])
def test_from_the_command_line(response, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in DATA.items():
        table[:180].to_csv(f"{name}.csv"), table[180:].to_csv(f"new_{name}.csv")
    formula = f"{response} ~ X, method=sPLS, keepX=4, adjust=age, study=lab" + ", family=binomial" * (
        response == "case"
    )
    (tmp_path / "s.yaml").write_text(
        f"model: {formula}\ndata: {{X: X.csv, samples: samples.csv}}\nvalidate: {{folds: 3}}\n"
        "test: {X: new_X.csv, samples: new_samples.csv}"
    )
    assert "with age alone; X adds 0." in " ".join(cli("run s.yaml --out r").stdout.split())
    figures = {path.stem for path in (tmp_path / "r/figures").iterdir()}
    assert {"effects", "calibration_test", "roc_held_out" if response == "case" else "kaplan_meier_held_out"} <= figures
    cli("predict r/model.npz X=new_X.csv samples=new_samples.csv --out p.csv" + " --times 5,10" * (response != "case"))
    found, model = pd.read_csv("p.csv"), pls.load("r/model.npz")
    close(found["risk"], pd.read_csv("r/predictions.csv")["risk"])
    if response != "case":
        close(found[["survival_5", "survival_10"]], model.predict_survival(part(slice(180, None)), [5, 10]))
