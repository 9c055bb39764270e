"""Choosing among whole models, false discoveries, and groups that name their members in another way."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import pyplsgroup as pls
from pyplsgroup.io import datasets
from pyplsgroup.preprocessing.spectra import Snv

from ..helpers import cli, close

SPECTRA = datasets.spectra()
Y, X = SPECTRA.iloc[:, 0], SPECTRA.filter(regex=r"\d")
DATA = {"X": X, "y": Y}
AXIS = X.columns.str.extract(r"(\d+)")[0].astype(float).to_numpy()
LOW, HIGH = AXIS[10], AXIS[60]
CHAINS = [
    "none",
    "snv",
    "msc",
    "c(snv, detrend)",
    f"c(savgol(11, 2, deriv=1), crop({LOW:g}, {HIGH:g}))",
    f"c(crop({LOW:g}, {HIGH:g}), msc)",
]
FORMULA = f"y ~ X, ncomp=tune(1:4), transform.x=tune({', '.join(CHAINS)})"


def test_the_new_steps():
    values = X.to_numpy()
    trend = np.polynomial.polynomial.polyval(AXIS - 1000, np.polynomial.polynomial.polyfit(AXIS - 1000, values.T, 2))
    expected = {"detrend": values - trend, "median": values - np.median(values, axis=1)[:, None]}
    expected[f"crop(to={LOW:g}, from={HIGH:g})"] = values[:, 10:61]
    for step, prepared in expected.items():
        close(pls.fit(f"y ~ X, transform.x={step}", DATA).predict(X), pls.PLSR().fit(prepared, Y).predict(prepared))
    with pytest.raises(pls.PLSError, match="keeps nothing: X's headers run from"):
        pls.fit("y ~ X, transform.x=crop(1, 2)", DATA)


def test_each_alternative_scores_as_it_does_alone(tmp_path):
    result = pls.tune(FORMULA, DATA)
    table = result.alternatives.set_index("transform.x")
    for chain in CHAINS:
        alone = pls.tune(f"y ~ X, ncomp=tune(1:4), transform.x={chain}, route=passes", DATA)
        close([table["rmse"][chain]], [alone.optimistic_score], 1e-7)
    assert table["chosen"].iloc[0] and table["difference"].iloc[0] == 0 and table["lower"].max() > 0
    close(pls.fit(f"y ~ X, {result.choice()}", DATA).predict(X), result.model.predict(X))

    nested = pls.cross_validate(FORMULA, DATA)
    held = nested.predictions().query("fold == 1")
    rest = {name: own.drop(held["sample"]) for name, own in DATA.items()}
    close(held["predicted"], pls.fit(FORMULA, rest).predict(X.loc[held["sample"]]), 1e-7)
    result.model.save(tmp_path / "m.npz")
    close([pls.cross_validate(pls.load(tmp_path / "m.npz"), X, Y).score], [nested.score])
    grid = {"n_components": range(1, 5), "x_transform": [None, "snv", "msc", ["snv", "detrend"]]}
    close(
        pls.tune(pls.PLSR(), X, Y, grid=grid).alternatives.set_index("transform.x")["rmse"][CHAINS[:4]],
        table["rmse"][CHAINS[:4]],
    )


def test_chains_that_start_alike_share_that_work(monkeypatch):
    calls, apply = [], Snv.apply
    monkeypatch.setattr(
        Snv, "apply", lambda self, learnt, chunk: calls.append(len(chunk)) or apply(self, learnt, chunk)
    )
    pls.cross_validate("y ~ X, transform.x=c(snv, tune(none, detrend, median, savgol(5, 2)))", DATA)
    assert sum(calls) < 4 * 4 * len(X)  # which is what the four chains would take in the search alone


def test_an_option_applies_to_the_methods_that_have_it():
    data = {"X": X, "y": np.where(Y.median() < Y, "high", "low")}
    formula = "y ~ X | blocks(10), method=tune(PLS-DA, sPLS-DA, gPLS-DA, OPLS-DA), ncomp=3, keepX=tune(2, 5), ortho=2"
    formula += ", distance=tune(max, centroid), scale=tune(TRUE, pareto)"
    result = pls.tune(formula, data)
    tuned = result.alternatives.groupby("method")["tuned"].first()
    assert len(result.alternatives) == 16 and list(tuned.str.contains("keepX")) == [False, False, True, True]
    assert pls.calibrate(formula, data).predict_proba(X).shape == (len(X), 2)
    grid = {"x_penalty": [None, pls.Lasso()], "x_penalty__keep": [2, 5], "distance": ["max", "centroid"]}
    assert len(pls.tune(pls.PLSDA(), X, data["y"], grid=grid).alternatives) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("method=tune(PLS, PLS-SVD)", "cannot be compared"),
        ("method=tune(PLS, OPLS), keepX=3", "keepX does not apply"),
        ("scale=tune()", "needs the values"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(pls.PLSError, match=message):
        pls.fit(f"y ~ X, {options}", DATA)


def test_the_figures_of_a_calibration():
    result = pls.cross_validate("y ~ X, ncomp=3", DATA)
    observed, predicted = (result.predictions()[name] for name in ("observed", "predicted"))
    errors, fitted = predicted - observed, pls.PLSR(3).fit(X, Y).predict(X)
    expected = {"bias": errors.mean(), "sep": errors.std(), "rpd": observed.std() / errors.std()}
    expected |= {"slope": np.polyfit(observed, predicted, 1)[0], "rmse_training": np.sqrt(np.mean((fitted - Y) ** 2))}
    close([result.metrics[name] for name in expected], list(expected.values()))


def signal(real=8):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    return {"X": rng.normal(size=(60, 200)) + 1.5 * np.outer(y, np.arange(200) < real), "y": y}


def test_false_discoveries():
    formula, settings = "y ~ X | blocks(4), method=sPLS-DA, keepX=10", {"n": 30, "fdr": 0.1, "shuffles": 20}
    result = pls.stability(formula, signal(), **settings)
    found = result.features["q_value"].to_numpy() <= 0.1
    assert found[:8].sum() >= 7 and found[8:].sum() <= 1 and f"{found.sum()} features and" in result.summary()
    close(result.features["q_value"], false_discovery_control(result.features["p_value"]))
    pd.testing.assert_frame_equal(result.groups, pls.stability(formula, signal(), **settings, route="passes").groups)
    assert pls.stability(formula, signal(0), **settings).features["q_value"].min() > 0.1
    groups = pls.stability("y ~ X | blocks(4), method=gPLS-DA, keepX=3, ncomp=1", signal(), **settings)
    assert list(groups.groups.query("q_value <= 0.1").index) == ["1", "2"] and groups.features["q_value"].isna().all()


def test_a_bound_above_the_count_is_not_printed():
    text = pls.stability("y ~ X, method=sPLS-DA, keepX=50", signal(), n=20).summary()
    assert "set `fdr`" in text and "expect" not in text


@pytest.fixture
def probes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = signal()
    X = pd.DataFrame(data["X"], pd.Index([f"s{i}" for i in range(60)], name="id")).add_suffix("_at")
    X.iloc[:6, 0] = np.nan
    X.to_csv("x.csv"), X[[]].assign(y=data["y"]).to_csv("samples.csv")
    symbols = [f"G{j // 2}" for j in range(199)] + ["G99 /// G0"]
    pd.DataFrame({"probe": X.columns, "symbol": symbols})[::-1].to_csv("features.csv", index=False)
    (tmp_path / "sets.gmt").write_text(
        "".join(f"set{k}\t\t" + "\t".join(f"G{j}" for j in range(4 * k, 4 * k + 4)) + "\tABSENT\n" for k in range(25))
    )
    pd.DataFrame({"gene": [f"G{j}" for j in range(100)], "set": [f"set{j // 4}" for j in range(100)]}).to_csv(
        "sets.csv", index=False
    )

    def spec(sets):
        (tmp_path / "s.yaml").write_text(
            "model: y ~ X | sets, method=gPLS-DA, ncomp=1, keepX=1, missing=mean, scale=tune(TRUE, FALSE)\n"
            f"data: {{X: x.csv, samples: samples.csv, features: features.csv, sets: {sets}}}\n"
            "stability: {n: 20, fdr: 0.1, shuffles: 10}\nvalidate: {}"
        )

    return spec


@pytest.mark.parametrize("path", ["sets.gmt", "sets.csv"])
def test_pathways_by_gene(probes, path):
    probes(f"{{path: {path}, match: features$symbol}}")
    assert "finds 1 group at a false discovery rate of 10%" in cli("run s.yaml --out r").stdout
    table = pd.read_csv("r/signature.csv", index_col="feature")
    assert set(table.index) == {f"{j}_at" for j in (*range(8), 199)} and table["group_q_value"].max() <= 0.1
    assert (
        table["imputed"]["0_at"] == table["imputed"].sum() == 0.1
        and len(pd.read_csv("r/figures/alternatives.csv")) == 2
    )


def test_the_column_that_would_match_is_suggested(probes):
    probes("sets.gmt")
    assert (
        "features$symbol names 100. Give sets the read option `match: features$symbol`" in cli("run s.yaml", 2).output
    )
