"""`factor(name)` as a predictor, PLS-SVD of classes, the user's own shuffles, and what is not there."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from tests.helpers import classes, cli, close, run_text

SEASONS = ["autumn", "spring", "summer"]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 4)), columns=["x1", "x2", "x3", "x4"]).assign(season=SEASONS * 20)
    return frame.assign(y=3.0 * (frame["season"] == "spring") + frame["x1"] + rng.normal(size=60) / 5)


def test_a_factor_is_an_indicator_for_every_level(frame, tmp_path):
    model = pls.fit("y ~ . + factor(season), ncomp=3", frame)
    dummies = pd.get_dummies(frame.drop(columns="y"), prefix_sep="=", dtype=float)
    by_hand = pls.PLSR(3).fit(dummies, frame["y"])
    assert list(model.feature_names_in_) == list(dummies)
    model.save(tmp_path / "m.npz")
    for fitted in (model, pls.load(tmp_path / "m.npz")):
        for new in (frame[1:2], {"data": frame[1:2]}, dummies[1:2]):
            close(fitted.predict(new), by_hand.predict(dummies[1:2]))


def test_an_accent_is_one_level_however_it_is_encoded(frame):
    clean = frame.replace("summer", "\u00e9t\u00e9")
    mixed = clean.assign(season=clean["season"].mask(clean.index == 2, "e\u0301te\u0301"))
    for formula in ("y ~ x1 + factor(season)", "y ~ x1:x4, adjust=season"):
        close(pls.fit(formula, mixed).predict(mixed), pls.fit(formula, clean).predict(clean))


def test_numbers_are_levels_in_order_of_value_and_a_gap_is_one():
    dose = pd.Series([10, 2, 1, np.nan] * 5, name="dose")
    data = {"dose": dose, "y": dose.fillna(0) % 4}
    with pytest.raises(pls.PLSError, match="missing"):
        pls.fit("y ~ factor(dose)", data)
    model = pls.fit("y ~ factor(dose), missing=drop, ncomp=1", data)
    assert list(model.feature_names_in_) == ["dose=1", "dose=2", "dose=10"]
    close(model.predict(pd.DataFrame({"dose": [1, 10]})), [1, 2])


@pytest.mark.parametrize("side", ["x1:x4 + factor(season)", "factor(season) + x1:x4 | blocks(2)"])
def test_its_levels_are_one_group(frame, side):
    chosen = pls.fit(f"y ~ {side}, method=gPLS, ncomp=2, keepX=1", frame).selected(by="group")
    assert list(chosen["group"]) == ["season", "1" if "|" in side else "x1"] and chosen["selected"][0] == 3


def test_it_may_be_a_block_beside_spectra(frame):
    model = pls.fit("y ~ x1:x4 + factor(season), method=block.PLS, ncomp=1, transform.x=list(x1:x4=snv)", frame)
    close(model.predict(frame[:2]), model.predict({"data": frame})[:2])
    assert np.corrcoef(model.predict(frame), frame["y"])[0, 1] > 0.7
    with pytest.raises(pls.PLSError, match=r"would change the indicators of factor\(season\)"):
        pls.fit("y ~ x1:x4 + factor(season), transform.x=snv", frame)


def test_a_new_level_is_refused_by_name(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("d.csv", index=False)
    frame.replace("summer", "winter").to_csv("new.csv", index=False)
    cli("fit 'y ~ x1 + factor(season)' d.csv --out out")
    assert "the level 'winter', which the model has not seen" in cli("predict out/model.npz new.csv", 2).output
    with pytest.raises(pls.PLSError, match="Only test rows have 'season=summer'"):
        run_text(tmp_path, "d = read('d.csv')\ny ~ x1 + factor(season)\ntest(where=season == summer)")
    cli("export out/model.npz table.csv")
    assert "season=spring" in (tmp_path / "table.csv").read_text()


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ .", r"add \+ factor\(season\)"),
        ("y ~ factor(x1)", "60 levels in 60 rows"),
        ("factor(season) ~ x1:x4", "holds a factor. For classes, use method=PLS-DA"),
        ("ordered(season) ~ x1:x4", "no model of ordered categories"),
        ("y ~ x1:x4, adjust=ordered(season)", "no model of ordered categories"),
        ("y ~ x1:x4, family=ordinal", "no model of ordered categories"),
        ("y ~ x1:x4, family=poisson", "no such family"),
        ("~ x1:x4, method=ICA", "does not have that method"),
        ("season ~ x1:x4, method=LDA", "does not have that method"),
        ("y ~ x1:x4, transform.x=ilr", "does not have that step"),
    ],
)
def test_refusals_offer_no_near_spelling(frame, formula, words):
    with pytest.raises(pls.PLSError, match=words) as error:
        pls.fit(formula, frame)
    assert "Did you mean" not in str(error.value)


def uneven_classes():
    X = np.random.default_rng(0).normal(size=(66, 10))
    return X[7:], np.array(list("aaabbc") * 11)[7:]


@pytest.mark.parametrize("scale", [True, False])
def test_pls_svd_of_classes_decomposes_the_centred_class_means(scale, tmp_path):
    X, y = uneven_classes()
    means = pd.DataFrame(X / (X.std(axis=0, ddof=1) if scale else 1)).groupby(y).mean()
    left, values, right = np.linalg.svd(means - means.mean(), full_matrices=False)
    models = [pls.PLSC(scale=scale).fit(X, y), pls.fit("y ~ X, method=PLS-SVD", {"X": X, "y": y}, scale=scale)]
    models[0].save(tmp_path / "m.npz")
    for model in (*models, pls.load(tmp_path / "m.npz")):
        close(model.singular_values_, values[:2])
        close(np.abs(model.x_weights_), np.abs(right[:2].T))
        close(np.abs(model.y_weights_), np.abs(left[:, :2]))


def test_the_saliences_are_those_of_pyplsc():
    pyplsc, (X, y) = pytest.importorskip("pyplsc"), uneven_classes()
    theirs = pyplsc.BDA().fit(X, pd.DataFrame({"group": y, "row": np.arange(len(y))}), ["group"])
    ours = pls.PLSC(scale=False).fit(X, y)
    close(np.abs(ours.x_weights_), np.abs(theirs.data_sals_[:, :2]))
    close(ours.singular_values_, theirs.singular_vals_[:2])


def test_task_pls_resamples_alike_in_batches_and_alone():
    X, y = uneven_classes()
    X[y == "c", :3] += 3
    results = []
    for model in (pls.PLSC(), pls.PLSC(route="passes")):
        test = pls.permutation_test(model, X, y, n=99, folds="none")
        results.append([test.null, pls.bootstrap(model, X, y, n=50).ratios(), pls.cross_validate(model, X, y).score])
    for batched, alone in zip(*results, strict=True):
        close(batched, alone, 1e-8)
    assert test.components["p_value"][1] == 0.01 and (np.abs(results[0][1][:3, 0]) > 3).all()


def test_task_pls_runs_from_a_spec_with_its_own_shuffles(files):
    rng = np.random.default_rng(0)
    shuffles = rng.integers(36, size=(39, 36))
    np.savetxt("a.csv", shuffles, "%d", ","), np.save("b.npy", shuffles), pd.DataFrame(shuffles).to_csv("c.csv")
    found = []
    for name in ("a.csv", "b.npy", "c.csv"):
        text = "model: class ~ X, method=PLS-SVD\ndata: {X: genes.csv, s: samples.csv}\nbootstrap: {n: 20}\n"
        text += f"validate: {{folds: 3}}\npermutation: {{folds: none, permutations: {name}}}"
        analysis = run_text(files, text, "spec.yaml", files / "out" if not found else None)
        found.append(analysis.permutation.null)
    found.append(run_text(files, analysis.spec).permutation.null)
    assert len(found[0]) == 39 and np.ptp(found, axis=0).max() == 0


@pytest.mark.parametrize("folds", ["none", 3])
def test_given_shuffles_move_the_responses(folds):
    rng = np.random.default_rng(0)
    X, Y, shuffles = rng.normal(size=(30, 5)), rng.normal(size=(30, 2)), rng.integers(30, size=(9, 30))
    found = pls.permutation_test(pls.PLSC(1), X, Y, folds=folds, permutations=shuffles)
    each = [pls.permutation_test(pls.PLSC(1), X, Y[order], folds=folds, n=1).score for order in shuffles]
    close(found.null, each)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (np.transpose, "Transpose it"),
        (lambda own: own + 1, "count from 1"),
        (lambda own: own - 1, "from 0 to 29"),
        (lambda own: own + 0.5, "from 0 to 29"),
        (lambda own: own[:, 1:], "each of the 30 samples"),
    ],
)
def test_given_shuffles_are_checked(change, words):
    X, y = classes(30)
    with pytest.raises(pls.PLSError, match=words):
        pls.permutation_test(pls.PLSDA(), X, y, permutations=change(np.tile(np.arange(30), (5, 1))))
