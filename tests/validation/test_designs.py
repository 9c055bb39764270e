"""Figures that allow for the design, and remarks on what a figure would hide."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls

from ..helpers import close, run_text

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 3, size=(60, 12))).add_prefix("f")
Y = 3 * X["f2"] - 2 * X["f7"] + 0.1 * RNG.normal(size=60)
TABLE = X.assign(y=Y)


def labs(seed, n, names="abcd"):
    """Each lab has its own level of X, of the response and of the class."""
    rng, lab = np.random.default_rng(seed), np.arange(n) % len(names)
    noise, case = rng.normal(size=(n, 30)), rng.random(n) < np.where(lab % 2, 0.85, 0.15)
    shifts = 2 * np.random.default_rng(9).normal(size=(4, 30))
    table = pd.DataFrame(noise + shifts[lab] + 0.5 * np.outer(case, np.arange(30) < 5)).add_prefix("f")
    return table.assign(y=50 + 5 * lab + noise[:, 9] + rng.normal(size=n), c=case, lab=np.array(list(names))[lab])


def test_held_out_rows_count_as_their_copies_would():
    counts, folds = np.arange(60) % 3 + 1, np.arange(60) // 15
    weighted = pls.cross_validate("y ~ f*, weights=w", TABLE.assign(w=counts, k=folds), folds="k")
    rows = np.repeat(np.arange(60), counts)
    copied = pls.cross_validate("y ~ f*", TABLE.assign(k=folds).iloc[rows].reset_index(drop=True), folds="k")
    close(weighted.table[1:], copied.table[1:])
    close(weighted.baseline, copied.baseline)


def test_relative_weights_leave_leverage_alone():
    plain, light = (pls.fit("y ~ f*, weights=w", TABLE.assign(w=w)).diagnostics(X) for w in (1, 0.001))
    close(light["leverage"], plain["leverage"])


def test_limits_and_probabilities_hold_for_known_studies():
    new = labs(1, 2000)
    assert pls.calibrate("y ~ f*, study=lab", labs(0, 80)).diagnostics(new)["outlier"].mean() < 0.1
    chances = pls.calibrate("c ~ f*, method=PLS-DA, study=lab", labs(0, 200)).predict_proba(new)[:, 1]
    by_lab = new.assign(chance=chances).groupby("lab")[["c", "chance"]].mean()
    assert np.abs(by_lab["c"] - by_lab["chance"]).max() < 0.15


def test_a_new_study_is_named_and_its_interval_allows_for_its_level():
    model, new = pls.calibrate("y ~ f*, study=lab", labs(0, 90, "abc")), labs(1, 400)
    with pytest.warns(pls.PLSWarning, match="New to the model: lab 'd'"):
        table = model.predict_interval(new).reset_index()
    assert new["y"].between(table["lower"], table["upper"]).groupby(new["lab"]).mean().min() > 0.85


@pytest.mark.parametrize(("known", "typed"), [("Oslo", "oslo"), ("07", "7"), ("site1", "site01")])
def test_a_misspelt_study_is_refused(known, typed):
    model = pls.fit("y ~ f*, study=lab", labs(0, 40, [known, "b"]))
    with pytest.raises(pls.PLSError, match=f"{typed!r}.*training rows have {known!r}"):
        model.predict(labs(1, 10, [typed, "b"]))


def test_a_mostly_imputed_row_is_an_outlier(tmp_path):
    pls.calibrate("y ~ f*, missing=mean", TABLE).save(tmp_path / "m.npz")
    rows = pd.DataFrame([X.mean()] * 2)
    rows.iloc[0, :2] = rows.iloc[1, :9] = np.nan
    assert pls.load(tmp_path / "m.npz").diagnostics(rows)["outlier"].tolist() == [False, True]


def test_imputed_values_are_counted_in_the_columns_used():
    gappy = TABLE.assign(f0=X["f0"].where(X.index < 5), f1=X["f1"].where(X.index > 1))
    assert "Imputed 2 missing values" in pls.fit("y ~ f*, missing=mean, transform.x=present(0.5)", gappy).summary()


@pytest.mark.parametrize("options", ["", ", transform.x=log", ", missing=mean", ", adjust=age"])
def test_a_signature_predicts_from_its_own_features(options):
    table = TABLE.assign(age=np.arange(60) % 7)
    model = pls.fit(f"y ~ f*, method=sPLS, keepX=1{options}", table)
    close(model.predict(table[["f7", "age", "f2"]]), model.predict(table), 1e-14)
    with pytest.raises(pls.PLSError, match="lacks 1 column that the model needs: 'f7'"):
        model.predict(table[["f2", "age"]])
    with pytest.raises(pls.PLSError, match="distances from the model need them all"):
        model.diagnostics(table[["f2", "f7", "age"]])


def test_so_does_one_of_several_blocks():
    data = {"A": X.iloc[:, :6], "B": X.iloc[:, 6:], "y": Y}
    model = pls.fit("y ~ A + B, method=block.sPLS, keepX=1, ncomp=1", data)
    for new in ({"A": X[["f2"]], "B": X[["f7"]]}, X[["f7", "f2"]]):
        close(model.predict(new), model.predict(data), 1e-14)


@pytest.mark.parametrize("options", ["transform.x=snv", "transform.x=clr", "missing=knn"])
def test_unless_a_step_reads_the_others(options):
    model = pls.fit(f"y ~ f*, method=sPLS, keepX=1, {options}", TABLE)
    with pytest.raises(pls.PLSError, match="lacks 10 columns"):
        model.predict(X[["f2", "f7"]])


@pytest.mark.parametrize("axis", [np.r_[900:940:2, 1000:1040:2], 1e7 / np.r_[900:920, 925:945], np.r_[1:21, 31:51]])
def test_savgol_filters_each_band_alone(axis, tmp_path):
    from scipy.signal import savgol_filter

    spectra = pd.DataFrame(RNG.normal(size=(60, 40)), columns=[f"{place:.2f}" for place in axis])
    filtered = np.hstack([savgol_filter(band, 7, 2, deriv=1) for band in np.hsplit(spectra.to_numpy(), 2)])
    expected, model = pls.PLSR().fit(filtered, Y).predict(filtered), pls.PLSR(x_transform="savgol(7, 2, deriv=1)")
    model.fit(spectra, Y).save(tmp_path / "m.npz")
    close(pls.load(tmp_path / "m.npz").predict(spectra), expected)
    close(model.fit(iter([(spectra[:30], Y[:30]), (spectra[30:], Y[30:])])).predict(spectra), expected)
    with pytest.raises(pls.PLSError, match="wider than the 3 columns of the band that starts at"):
        model.fit(spectra.iloc[:, :23], Y)


def test_the_answer_names_a_class_that_is_never_predicted_and_a_gross_error(tmp_path):
    table = TABLE.assign(y=Y.where(Y.index != 7, 50), c=np.where(X.index % 12, "control", "case"), id=X.index + 500)
    table.to_csv(tmp_path / "t.csv", index=False)
    for formula, words in [("y ~ f*", r"Gross errors .*'507'"), ("c ~ f0, method=PLS-DA, ncomp=1", "'case'.*balanced")]:
        lines = run_text(tmp_path, f't = read("t.csv")\n{formula}\nvalidate()').summary().splitlines()
        assert pd.Series(lines).str.match(f"Warning: .*{words}").any()


def test_ordinary_errors_are_seldom_gross():
    draws = np.random.default_rng(1).normal(size=(200, 30, 4))
    assert np.mean([bool(pls.cross_validate(pls.PLSR(), each[:, 1:], each[:, 0]).doubts) for each in draws]) < 0.03


def test_a_sample_that_a_table_lacks_is_left_out_whatever_fills_the_gaps():
    named = TABLE.rename(index="s{}".format)
    data = {"X": named.drop(columns="y").assign(f0=np.nan), "y": named["y"][3:]}
    assert "lacks 3 samples" in pls.fit("y ~ X, missing=mean", data).summary()


def test_the_summary_says_when_a_model_holds_training_rows():
    assert "hold training rows" in pls.fit("y ~ f*, missing=knn", TABLE).summary()
    assert "hold training rows" not in pls.fit("y ~ f*, missing=mean", TABLE).summary()
