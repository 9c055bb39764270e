"""PCA and its sparse forms, against a plain decomposition."""

import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import pyplsgroup as pls
from tests.helpers import ROUTES, cli, close, latent, run_text


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)


def aligned(found, expected):
    return found * np.sign(np.sum(found * expected, axis=0))


def leading(X, count):
    return np.linalg.svd(X, full_matrices=False)[2][:count].T


@pytest.mark.parametrize("route", [None, *ROUTES])
@pytest.mark.parametrize("shape", [(60, 24), (20, 90)])
def test_every_route_gives_the_singular_vectors(route, shape):
    X = latent(*shape)[0]
    model, expected = pls.PCA(4, route=route).fit(X), leading(standardised(X), 4)
    close(aligned(model.x_weights_, expected), expected, 1e-8)
    close(model.transform(X), standardised(X) @ model.x_weights_)
    close(model.explained_variance_, model.transform(X).var(axis=0, ddof=1))
    close(model.explained_variance_ratio_, model.explained_variance_ / shape[1])
    assert np.all(model.components_.max(axis=1) == np.abs(model.components_).max(axis=1))


@pytest.mark.parametrize("route", ROUTES)
def test_the_lasso_follows_the_loop_written_out(route):
    X = standardised(latent(30, 40)[0])
    model = pls.PCA(3, x_penalty=pls.Lasso([8, 5, 3]), tol=1e-24, max_iter=5000, route=route).fit(X)
    for keep, found in zip([8, 5, 3], model.components_, strict=True):
        u = leading(X, 1)[:, 0]
        for _ in range(3000):
            a = X.T @ (X @ u)
            u = np.sign(a) * np.maximum(np.abs(a) - np.sort(np.abs(a))[-keep - 1], 0)
            u /= np.linalg.norm(u)
        close(aligned(found, u), u, 1e-8)
        X = X - np.outer(X @ u, X.T @ (X @ u)) / np.sum((X @ u) ** 2)


@pytest.mark.parametrize("method", ["gPCA", "sgPCA, alpha.x=0.5"])
@pytest.mark.parametrize("rows", [20, 200])
def test_a_group_penalty_finds_the_group_that_varies_together(method, rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 40))
    X[:, 10:20] += 3 * rng.normal(size=(rows, 1))
    model = pls.fit(f"~ X | blocks(10), method={method}, ncomp=1, keepX=1", {"X": X})
    assert list(model.selected(by="group")["group"]) == ["2"]


@pytest.mark.parametrize("route", ROUTES)
def test_faint_components_keep_their_digits_and_spent_data_stop(route):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(30, 4)) * [1e9, 3, 2, 1]
    with pytest.warns(pls.PLSWarning, match="X holds 4 components, fewer than the 6"):
        model = pls.PCA(6, scale=False, route=route).fit(X)
    rest = (X - X.mean(axis=0))[:, 1:]
    big = (X - X.mean(axis=0))[:, :1]
    rest -= big @ np.linalg.lstsq(big, rest)[0]
    close(model.explained_variance_[1:], np.linalg.svd(rest)[1] ** 2 / 29, 1e-6)


def test_a_constant_table_has_no_component():
    with pytest.warns(pls.PLSWarning, match="0 components"):
        assert pls.PCA().fit(np.ones((5, 3))).n_components_ == 0


@pytest.mark.parametrize("shape", [(40, 6000), (6000, 40)])
def test_the_larger_square_is_never_formed(shape):
    X = np.random.default_rng(0).normal(size=shape)
    pls.PCA(3).fit(X)
    tracemalloc.start()
    pls.calibrate(pls.PCA(3), X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2


def test_stores_streams_weights_and_files_agree(tmp_path):
    X = np.random.default_rng(0).poisson(1.0, (50, 12)).astype(float)
    expected = pls.PCA(3).fit(X)
    np.save(tmp_path / "x.npy", X.astype(np.uint8))
    for data in (sparse.csr_array(X), tmp_path / "x.npy", iter([X[:20], X[20:]])):
        close(pls.PCA(3).fit(data).components_, expected.components_, 1e-8)
    close(pls.PCA(3).partial_fit(X[:9]).partial_fit(X[9:]).components_, expected.components_, 1e-8)
    counts = np.arange(50) % 3 + 1
    for route in ROUTES:
        weighted = pls.PCA(3, route=route).fit(X, sample_weight=counts)
        close(weighted.components_, pls.PCA(3).fit(X.repeat(counts, axis=0)).components_, 1e-8)
    expected.save(tmp_path / "m.npz")
    close(pls.load(tmp_path / "m.npz").transform(X), expected.transform(X))


def test_steps_and_designs_come_first():
    rng = np.random.default_rng(0)
    X, age = np.exp(latent(40, 10)[0] / 4), rng.normal(size=40)
    model = pls.fit("~ X, method=PCA, transform.x=log, adjust=age", {"X": X, "age": age})
    design = np.column_stack([np.ones(40), age])
    expected = leading(standardised(np.log(X) - design @ np.linalg.lstsq(design, np.log(X))[0]), 2)
    close(aligned(model.x_weights_, expected), expected, 1e-8)


def test_stability_the_bootstrap_and_limits_need_no_response():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 20))
    X[:, :4] += 2 * rng.normal(size=(120, 1))
    stable = pls.stability("~ X, method=sPCA, ncomp=1, keepX=4", {"X": X}, n=20)
    assert list(stable.features["frequency"][:5]) == [1, 1, 1, 1, 0]
    boot = pls.bootstrap(pls.PCA(1), X, n=50)
    assert (boot.x_weights["ratio"][:4] > 10).all() and boot.y_weights.empty
    assert pls.calibrate(pls.PCA(1), X).diagnostics(X[:1] + 9 * np.eye(20)[9])["outlier"].all()


@pytest.mark.parametrize(
    ("call", "formula", "words"),
    [
        (pls.fit, "y ~ X, method=PCA", "PCA has no response, so the formula starts at the tilde"),
        (pls.fit, "~ X", "Name a response before"),
        (pls.fit, "~ X, method=sPCA, keepY=1", "no Y to select"),
        (pls.fit, "~ X, method=PCA, transform.y=log", "does not apply"),
        (pls.fit, "~ X, method=PCA, ncomp=tune(1:3)", "scree plot"),
        (pls.cross_validate, "~ X, method=PCA", "no response to score"),
        (pls.permutation_test, "~ X, method=PCA", "no response to score"),
        (lambda *given: pls.stability(*given, fdr=0.1), "~ X, method=sPCA, keepX=2", "PCA has none"),
    ],
)
def test_what_needs_a_response_is_refused(call, formula, words):
    X, Y = latent()
    with pytest.raises(pls.PLSError, match=words):
        call(formula, {"X": X, "y": Y[:, 0]})


@pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")
@parametrize_with_checks([pls.PCA(1)])
def test_scikit_learn_takes_it(estimator, check):
    check(estimator)


def test_a_lone_table_gives_a_report_and_scores_for_new_rows(files):
    assert "The components explain" in cli("fit '~ X, method=PCA' genes.csv --out out").output
    written = {path.stem for path in (files / "out").rglob("*.csv")}
    assert {"biplot", "explained_variance", "scores_1_2", "distances", "loadings_x", "scores_x"} <= written
    assert not [name for name in written if name.endswith("_y") or name.startswith(("vip", "coef", "weights_y"))]
    cli("predict out/model.npz genes.csv --out new.csv")
    new, scores = pd.read_csv("new.csv"), pd.read_csv("out/scores_x.csv")
    close(new["comp2"], scores["comp2"])
    assert {"t2", "q"} <= set(new)
    cli("export out/model.npz table.csv")
    table = pd.read_csv("table.csv", index_col=0)
    close(pd.read_csv("genes.csv", index_col=0) @ table["comp1"][1:] + table["comp1"].iloc[0], scores["comp1"])


@pytest.mark.parametrize("model", ["~ X, method=PCA", "y ~ X", "y ~ X + Z, method=block.PLS"])
def test_associations_are_the_r2_of_a_line_or_of_levels(tmp_path, model):
    rng = np.random.default_rng(0)
    sheet = pd.DataFrame({"batch": np.arange(60) % 3, "age": rng.normal(size=60), "site": list("ab") * 30})
    X = rng.normal(size=(60, 8)) + 4 * (sheet[["batch"]].to_numpy() == 1)
    sheet["y"], sheet.loc[0, "age"] = X[:, 0], np.nan
    sheet.to_csv(tmp_path / "s.csv", index=False)
    np.save(tmp_path / "x.npy", X), np.save(tmp_path / "z.npy", rng.normal(size=(60, 3)))
    text = f"model: {model}\ndata: {{X: x.npy, Z: z.npy, s: s.csv}}\nreport: {{associate: [age, batch, site]}}"
    analysis = run_text(tmp_path, text, "spec.yaml", tmp_path / "out")
    table = pd.read_csv(tmp_path / "out/associations.csv")[:3].set_index("column")
    score = pd.read_csv(tmp_path / "out/scores_x.csv")["comp1"][:60]
    close(table["comp1"]["age"], score.corr(sheet["age"]) ** 2)
    close(table["comp1"]["batch"], score.groupby(sheet["batch"]).transform("mean").var() / score.var())
    assert (
        re.search(r"batch( in X)? explains \d+% of component 1", analysis.summary())
        and table["by_chance"]["batch"] == 2 / 59
    )
