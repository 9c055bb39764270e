import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import pyplsgroup as pls

from ..helpers import BY_MODE, ROUTES, classes, close, latent, same_model


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        pls.PLSR(),
        pls.PLSDA(),
        pls.PLSW2A(),
        pls.PLSC(),
        pls.RCCA(),
        pls.RCCA(x_ridge=0.1),
        pls.PLSR(x_penalty=pls.Lasso(1)),
        pls.PLSDA(distance="mahalanobis"),
    ],
    ids=repr,
)
def test_scikit_learn_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    failures = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    if repr(estimator) == "RCCA()":  # this check fits 30 columns to 15 rows, which needs a ridge
        for kind in ("dense", "sparse"):
            assert "CCA has no unique answer" in str(failures.pop(f"check_sample_weight_equivalence_on_{kind}_data"))
    assert failures == {}
    assert len(results) > 40


def test_pipeline_and_grid_search():
    X, y = classes(p=200)
    pipeline = make_pipeline(StandardScaler(), pls.PLSDA(x_penalty=pls.Lasso()))
    search = GridSearchCV(pipeline, {"plsda__x_penalty__keep": [4, 200]}, cv=3).fit(X, y)
    assert search.best_params_ == {"plsda__x_penalty__keep": 4}
    assert pls.PLSDA().set_output(transform="pandas").fit_transform(X, y).columns.tolist() == ["comp1", "comp2"]


@pytest.mark.parametrize("dtype", ["u1", "i1", "?", ">i2", "i8", "f2", "f4", "g"])
@pytest.mark.parametrize("order", "CF")
def test_memory_maps_of_any_type_and_order(tmp_path, dtype, order):
    X, Y = latent(101)
    stored = np.asarray(np.round(X * 2) + (100 if dtype == "u1" else 0), dtype, order)
    np.save(tmp_path / "x.npy", stored)
    before = (tmp_path / "x.npy").read_bytes()
    expected = pls.PLSR(3).fit(stored.astype(float), Y)
    for route in ROUTES:
        model = pls.PLSR(3, route=route, chunk_rows=17).fit(np.load(tmp_path / "x.npy", mmap_mode="r"), Y)
        same_model(model, expected)
        close(model.predict(tmp_path / "x.npy"), expected.predict(stored.astype(float)))
    assert (tmp_path / "x.npy").read_bytes() == before


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("mode", BY_MODE)
def test_inputs_are_unchanged_and_threads_change_no_bit(mode, route):
    X, Y = latent()
    copies = X.tobytes(), Y.tobytes()
    one, many = (BY_MODE[mode](3, route=route, chunk_rows=5, threads=threads).fit(X, Y) for threads in (1, 4))
    assert (X.tobytes(), Y.tobytes()) == copies
    assert np.array_equal(one.coef_, many.coef_)


def test_the_cost_model_follows_the_shape():
    assert pls.PLSR(20).fit(*latent(20_000, 30, 3)).route_ == "moments"
    assert pls.PLSR(2).fit(*latent(30, 5000, 3)).route_ == "passes"
    assert pls.PLSR(2).fit(*latent(15, 4000, 3000)).route_ == "factored"


def test_frames_are_matched_by_name_and_id():
    X, Y = latent()
    ids = [f"s{i}" for i in range(60)]
    frame, response = pd.DataFrame(X, ids).add_prefix("g"), pd.Series(Y[:, 0], ids)
    model = pls.PLSR(3).fit(frame, response.sample(frac=1, random_state=0))
    expected = pls.PLSR(3).fit(X, Y[:, 0]).predict(X)
    close(model.predict(frame.iloc[:, ::-1].assign(extra="text")), expected)
    close(model.predict(frame[7:8]), expected[7:8])
    with pytest.raises(pls.PLSError, match="lacks 2 columns that the model needs: 'g3', 'g9'"):
        model.predict(frame.drop(columns=["g3", "g9"]))


def test_selected_and_summary():
    X, y = classes()
    groups = np.repeat(["signal", "b", "c", "d"], 6)
    model = pls.PLSDA(1, x_groups=groups, x_penalty=pls.GroupLasso(1)).fit(X, y)
    assert sorted(model.selected()["feature"]) == [f"X{j}" for j in range(1, 7)]
    assert model.selected(by="group")[["group", "size", "selected"]].values.tolist() == [["signal", 6, 6]]
    assert "gPLS-DA with 1 component: 60 samples, 24 features, 3 classes" in model.summary()
    summary = pls.PLSDA(x_groups=groups, x_penalty=pls.Lasso()).fit(X, y).summary()
    assert "every column of X is kept" in summary and "only to report" in summary
    assert "not sparse" in pls.RCCA(x_penalty=pls.Lasso(3)).fit(*latent()).summary()
    assert list(pickle.loads(pickle.dumps(model)).predict(X)) == list(model.predict(X))


def with_cell(X, value):
    X = X.copy()
    X[41, 5] = value
    return X


X, Y = latent()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.nan, "1 missing value.*row 42, column 6"),
        (-np.inf, "row 42, column 6 is infinite"),
        (-1e200, r"too large.*row 42, column 6 is -1e\+200"),
    ],
)
def test_bad_cells_are_named(route, value, message):
    for x, y in ((with_cell(X, value), Y), (X, with_cell(Y, value))):
        with pytest.raises(pls.PLSError, match=message):
            pls.PLSR(route=route, chunk_rows=16).fit(x, y)


@pytest.mark.parametrize("distance", ["max", "centroid"])
def test_bad_cells_in_new_data_are_named_even_in_unselected_columns(distance):
    model = pls.PLSDA(1, x_penalty=pls.Lasso(1), distance=distance).fit(X, Y[:, 0] > 0)
    assert not model.x_weights_[5]
    for method in (model.predict, model.transform, model.decision_function):
        with pytest.raises(pls.PLSError, match="row 42, column 6"):
            method(with_cell(X, np.nan))


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (pls.PLSR(), Y[:50], "X has 60 rows but Y has 50"),
        (pls.PLSDA(), ["a"] * 60, "only one class, 'a'"),
        (pls.PLSDA(), Y[:, 0], "continuous"),
        (pls.PLSDA(), ["a", "b"] * 29 + ["a", np.nan], "missing class label.*row 60"),
        (pls.PLSR(), ["a", "b"] * 30, "row 1, column 1 holds 'a'"),
        (pls.PLSR(x_penalty=pls.Lasso(25)), Y, "keepX is 25, but X has only 24 columns"),
        (pls.PLSR(y_penalty=pls.Lasso(0)), Y, "keepY must be a whole number of at least 1"),
        (pls.PLSR(3, x_penalty=pls.Lasso([2, 3])), Y, "2 values for 3 components"),
        (pls.PLSR(x_penalty=pls.GroupLasso(1)), Y, "needs groups"),
        (pls.PLSR(x_groups=[1, 2]), Y, "2 labels for 24 columns"),
        (pls.PLSR(x_groups=[1] * 24, x_penalty=pls.SparseGroupLasso(1)), Y, "needs alpha.x"),
        (pls.PLSR(route="moment"), Y, "Did you mean 'moments'"),
        (pls.PLSR(0), Y, "ncomp"),
        (pls.PLSR(max_iter=0), Y, "^max_iter must"),
        (pls.RCCA(x_ridge=-1), Y, "^x_ridge must"),
    ],
)
def test_bad_parameters_are_named(estimator, y, message):
    with pytest.raises(pls.PLSError, match=message):
        estimator.fit(X, y)
