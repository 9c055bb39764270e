"""Distances, and what calibration learns. benchmarks/claims.py measures the error rates."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.pipeline import make_pipeline

import pyplsgroup as pls
from benchmarks import simulated
from pyplsgroup.model import heldout
from pyplsgroup.model.model import model_of
from pyplsgroup.validation import calibration as calibrating

from ..helpers import REFERENCE, cli, close, needs_reference

FOLDS = [(np.flatnonzero(np.arange(60) % 4 != k), np.flatnonzero(np.arange(60) % 4 == k)) for k in range(4)]


def study(n=60, p=12, seed=0):
    data = simulated.factor(np.random.default_rng(seed), n, p, real=6)
    return data | {"c": np.digitize(data["y"], [-0.5, 0.5]), "age": np.cos(np.arange(n)), "lab": np.arange(n) % 3}


def rows(data, chosen):
    return {name: values[chosen] for name, values in data.items()}


def calibration_of(estimator):
    return model_of(estimator).calibration


@pytest.mark.parametrize("kind", [pls.PLSR, pls.PLSW2A, pls.PLSC, pls.RCCA, pls.GradientPLS])
def test_distances_follow_their_definitions(kind):
    data = study()
    X = data["X"] * np.arange(1, 13) + 5
    model = kind(2, chunk_rows=7).fit(X, data["Y"])
    scores, table = model.transform(X), model.diagnostics(X)
    design = np.column_stack([np.ones(60), scores])
    hat = design @ np.linalg.pinv(design)
    close(table["leverage"], hat.diagonal())
    close(table["t2"], np.vecdot(scores @ np.linalg.inv(np.cov(scores.T)), scores))
    residuals = (X - model.inverse_transform(scores)) / model.x_scale_
    close(model.contributions(X), residuals**2)
    close(table["q"], (residuals**2).sum(axis=1))
    if kind is not pls.PLSC:  # which deflates by its weights
        close(model.inverse_transform(scores), hat @ X, 1e-8)
    assert list(table) == ["t2", "q", "leverage"]


@needs_reference
@pytest.mark.parametrize("path", sorted(REFERENCE.glob("studies/diagnostics-*")), ids=lambda path: path.stem)
def test_distances_are_those_of_r(path):
    case = json.loads(path.read_text())
    tables = {name: pd.read_csv(REFERENCE / "data" / file, index_col=0) for name, file in case["data"].items()}
    test = np.isin(np.arange(len(tables["X"])) + 1, case["test_rows"])
    table = pls.fit(case["formula"], rows(tables, ~test)).diagnostics(rows(tables, test))
    for name, expected in case["expected"]["diagnostics"].items():
        close(table[name], expected, 1e-10)


def test_with_every_component_no_row_has_a_residual():
    data = study(p=3)
    model = pls.calibrate("y ~ X, ncomp=3", data)
    close(model.inverse_transform(model.transform(data["X"])), data["X"])
    assert not model.diagnostics(100 * data["X"])["q"].any()
    assert 0.02 < model.diagnostics(study(2000, 3, seed=1)["X"])["outlier"].mean() < 0.1


def test_bad_requests_are_named():
    data = study()
    model = pls.calibrate("y ~ X", data)
    for scores in (np.ones((3, 5)), np.ones(2), "a", [[1, np.nan]]):
        with pytest.raises(pls.PLSError, match="scores"):
            model.inverse_transform(scores)
    for level in (0, 1, 95, "a"):
        with pytest.raises(pls.PLSError, match="level"):
            model.predict_interval(data["X"], level)
    with pytest.raises(pls.PLSError, match="row 2, column 1"):
        model.diagnostics(np.array([[0.0] * 12, [np.nan] * 12]))
    with pytest.raises(pls.PLSError, match="predict_interval"):
        model.predict_proba(data["X"])
    with pytest.raises(pls.PLSError, match="predict_proba"):
        pls.calibrate("c ~ X, method=PLS-DA", data).predict_interval(data["X"])


@pytest.mark.parametrize("options", ["", ", route=moments", ", transform.x=msc", ", adjust=age", ", method=PLS-SVD"])
def test_limits_and_intervals_come_from_the_held_out_rows(options):
    data, formula = study(), "Y ~ X" + options
    data["X"] += np.arange(12)
    model, errors, distances = pls.calibrate(formula, data, folds=FOLDS), [], []
    for train, test in FOLDS:
        fold = pls.fit(formula, rows(data, train))
        errors.append(data["Y"][test] - fold.predict(rows(data, test)))
        distances.append(fold.diagnostics(rows(data, test))[["t2", "q"]].to_numpy())
    table = model.predict_interval(data, 0.8)
    close(table.filter(like="predicted"), pls.fit(formula, data).predict(data))
    widths = table.filter(like="upper").to_numpy() - table.filter(like="lower").to_numpy()
    close(widths / 2, np.tile(np.quantile(np.abs(np.vstack(errors)), 0.8, axis=0, method="weibull"), (60, 1)))
    close(calibration_of(model).largest[0], np.vstack(distances).max(axis=0))
    assert (np.vstack(distances) > calibration_of(model).limits).any(axis=1).sum() in (2, 3, 4)


def test_the_interval_of_a_logged_response_is_a_ratio():
    data = study()
    plain = pls.calibrate("y ~ X", data).predict_interval(data)
    logged = pls.calibrate("y ~ X, transform.y=log", data | {"y": np.exp(data["y"])}).predict_interval(data)
    close(logged, np.exp(plain))


def test_a_missing_response_is_no_error_of_prediction():
    data = study()
    data["Y"][:45, 0] = np.nan
    with pytest.warns(pls.PLSWarning) as said:
        model = pls.calibrate("Y ~ X, missing=mean", data)
    assert calibration_of(model).scored.tolist() == [15, 60, 60, 60]
    assert "there were 15" in str(said[-1].message)


def test_tuning_is_nested_and_distances_are_those_of_the_final_model():
    data = study()
    for formula in ("y ~ X, ncomp=tune(1:5)", "y ~ X, ncomp=1, transform.x=variable(tune(1, 6, 12))"):
        model, held = pls.calibrate(formula, data), pls.cross_validate(formula, data).predictions()
        close(calibration_of(model).errors[:, 0], np.sort(np.abs(held["observed"] - held["predicted"])))
        fixed = pls.calibrate("y ~ X", data, **pls.tune(formula, data).best)
        close(calibration_of(model).limits, calibration_of(fixed).limits)


def test_repeats_and_rows_of_one_subject_are_no_new_samples():
    data = study() | {"subject": np.arange(60) // 5}
    model = pls.calibrate("y ~ X", data, repeats=3, by="none")
    with pytest.warns(pls.PLSWarning, match="99% interval: it takes 99 samples, and there were 60"):
        assert model.predict_interval(data, 0.99)["upper"].isna().all()
    with pytest.warns(pls.PLSWarning, match="subjects, and there were 12"):
        assert "Too few held-out rows for 95% outlier" in pls.calibrate("y ~ X", data, by="subject").summary()


def test_only_so_many_rows_are_looked_at_and_none_without_calibration(monkeypatch):
    monkeypatch.setattr(calibrating, "MOST_ROWS", 1000)
    monkeypatch.setattr(calibrating, "MOST_ERRORS", 200)
    model, new = pls.calibrate("y ~ X", study(4000)), study(4000, seed=1)
    table = model.predict_interval(new)
    assert calibration_of(model).samples == 1000 and len(calibration_of(model).errors) == 200
    assert np.mean((table["lower"] < new["y"]) & (new["y"] < table["upper"])) == pytest.approx(0.95, abs=0.02)
    monkeypatch.delattr(heldout.CalibrationRequest, "collect")
    assert pls.cross_validate("y ~ X, ncomp=tune(1:2)", new).beats_baseline


@pytest.mark.parametrize("options", ["", ", distance=mahalanobis", ", distance=centroid, study=lab"])
def test_probabilities_match_frequencies(options):
    model, new = pls.calibrate("c ~ X, method=PLS-DA" + options, study(600)), study(3000, seed=1)
    chances = model.predict_proba(new)
    close(chances.sum(axis=1), np.ones(3000))
    assert chances.max(axis=1).mean() == pytest.approx(np.mean(chances.argmax(axis=1) == new["c"]), abs=0.05)
    assert chances.mean(axis=0) == pytest.approx(np.bincount(new["c"]) / 3000, abs=0.04)


def test_noise_gives_the_shares_of_the_classes_and_separation_no_certainty():
    data = simulated.rare_class(np.random.default_rng(0))
    assert pls.calibrate("c ~ X, method=PLS-DA", data).predict_proba(data)[:, 1].mean() == pytest.approx(0.17, abs=0.05)
    data = simulated.plain(np.random.default_rng(0), n=60, effect=10)
    assert 0.95 < pls.calibrate("c ~ X, method=PLS-DA", data).predict_proba(data).max(axis=1).mean() < 0.995


def test_a_calibration_is_saved_and_lasts_only_as_long_as_its_fit(tmp_path):
    X, c = study()["X"], study()["c"]
    model = pls.calibrate(pls.PLSDA(), X, c)
    model.save(tmp_path / "model.npz")
    for copy in (pls.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_proba(X), model.predict_proba(X))
        assert copy.diagnostics(3 * X).equals(model.diagnostics(3 * X))
    with pytest.raises(pls.PLSError, match="distance=max, which is now centroid"):
        copy.set_params(distance="centroid").predict_proba(X)
    for stale in (copy.fit(X, c), model.partial_fit(X, c)):
        assert not hasattr(stale, "predict_proba") and "outlier" not in stale.diagnostics(X)
        with pytest.raises(pls.PLSError, match=r"pyplsgroup\.calibrate"):
            stale.predict_proba(X)


@pytest.mark.parametrize("damage", [np.ones((2, 2)), -np.ones((1, 2)), np.full((1, 2), np.nan)])
def test_a_damaged_calibration_is_refused(tmp_path, damage):
    pls.calibrate("y ~ X", study()).save(tmp_path / "model.npz")
    np.savez(tmp_path / "bad.npz", **dict(np.load(tmp_path / "model.npz")) | {"calibration_limits": damage})
    with pytest.raises(pls.PLSError, match="calibration"):
        pls.load(tmp_path / "bad.npz")


def test_a_pipeline_is_calibrated_with_its_selection_inside_the_folds():
    data = simulated.plain(np.random.default_rng(0), n=60, p=1000)
    pipeline = pls.calibrate(make_pipeline(SelectKBest(f_classif, k=10), pls.PLSDA()), data["X"], data["c"])
    assert pipeline.predict_proba(data["X"]).max(axis=1).mean() < 0.7


def test_blocks_have_their_own_distances_and_need_each_other_for_an_interval(tmp_path):
    data = simulated.blocks(np.random.default_rng(0), n=130, p=12, effect=1.0)
    pls.calibrate("y ~ A + B + C, method=block.PLS", data).save(tmp_path / "model.npz")
    model, two = pls.load(tmp_path / "model.npz"), {"A": data["A"], "C": 5 * data["C"]}
    table = model.diagnostics(two)
    close(table["A_q"], model.blocks_["A"].diagnostics(data["A"])["q"])
    close(model.contributions(two).iloc[:, 24:].sum(axis=1), table["C_q"])
    assert table["B_t2"].isna().all() and table["outlier"].all()
    table = model.predict_interval(data)
    close((table["lower"] + table["upper"]) / 2, model.predict(data))
    with pytest.raises(pls.PLSError, match="lacks 'B'"):
        model.predict_interval(two)


@pytest.mark.parametrize(
    ("formula", "added"),
    [("y ~ X, ncomp=tune(1:2)", ["lower", "upper"]), ("c ~ X, method=PLS-DA", [f"probability_{k}" for k in range(3)])],
)
def test_a_validated_spec_saves_a_model_that_warns(tmp_path, monkeypatch, formula, added):
    monkeypatch.chdir(tmp_path)
    data, ids = study(80), pd.Index([f"s{i}" for i in range(80)], name="id")
    X = pd.DataFrame(data["X"], ids).add_prefix("x")
    X.to_csv("x.csv")
    pd.DataFrame({"y": data["y"], "c": data["c"]}, ids).to_csv("s.csv")
    spec = {"model": formula, "data": {"X": "x.csv", "S": "s.csv"}, "validate": {"folds": 5}}
    Path("spec.yaml").write_text(json.dumps(spec))
    model = pls.run("spec.yaml").model
    close(calibration_of(model).limits, calibration_of(pls.calibrate(formula, {"X": X, "S": "s.csv"})).limits)
    model.save("model.npz")
    for _ in range(2):  # the second replaces the first
        assert "Warning" not in cli("predict model.npz x.csv --out new.csv").stderr
    X.loc["s7"] *= 100
    X.to_csv("x.csv")
    done = cli("predict model.npz x.csv")
    table = pd.read_csv(io.StringIO(done.stdout), index_col="sample")
    assert list(table)[-4 - len(added) :] == [*added, "t2", "q", "leverage", "outlier"]
    assert table.loc["s7", "outlier"] and "Warning: Outside the model's range" in done.stderr and "s7" in done.stderr
