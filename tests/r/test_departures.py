"""pyplsgroup.r where it departs from R on purpose. The agreement with R is tested in compat/."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pyplsgroup as pls
from pyplsgroup import r
from pyplsgroup.io.r.bigmemory import write_bigmemory
from pyplsgroup.r.folds import sample

from ..helpers import classes, close, latent, python

CUTS = [4, 8, 12, 16, 20]


def scaled(block):
    return (block - block.mean(axis=0)) / block.std(axis=0, ddof=1)


def groups_kept(fit):
    return (fit["loadings"]["X"].reshape(6, 4, -1) != 0).any(axis=1).sum(axis=0).tolist()


def test_the_seed_gives_the_sample_of_r():
    assert sample(10, 1).tolist() == [9, 4, 7, 1, 2, 5, 3, 10, 6, 8]


def test_file_backed_inputs_are_only_read(tmp_path):
    X, Y = latent()
    write_bigmemory(X, tmp_path / "X.desc")
    write_bigmemory(Y, tmp_path / "Y.desc")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    fit = r.bigsgpls(tmp_path / "X.desc", tmp_path / "Y.desc", case=4, big_matrix_backing=tmp_path)
    assert {path: path.read_bytes() for path in before} == before
    close(fit["variates"]["X"], r.bigsgpls(X, Y, case=4)["variates"]["X"])
    close(np.fromfile(tmp_path / "xi.bin").reshape(3, -1).T, fit["variates"]["X"])
    with pytest.raises(pls.PLSError, match="is an input"):
        r.bigsgpls(tmp_path / "xi.desc", Y, big_matrix_backing=tmp_path)


def test_ng_need_not_divide_n():
    X, Y = latent(61)
    close(r.bigsgpls(X, Y, ng=7)["variates"]["X"], r.bigsgpls(X, Y)["variates"]["X"])


def test_bigsgpls_honours_scale():
    X, Y = latent()
    u = np.linalg.svd((X - X.mean(axis=0)).T @ Y)[0][:, 0]
    close(abs(r.bigsgpls(X, Y, H=1, scale=False)["loadings"]["X"][:, 0]), abs(u))


def test_bigsgpls_has_an_iteration_limit():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(40, 60)), rng.normal(size=(40, 50))
    with pytest.warns(pls.PLSWarning, match="did not converge in 500 iterations"):
        r.bigsgpls(X, Y, "sparse", keepX=30, keepY=20, H=6, epsilon=0)


def test_adjusted_loadings_give_the_scores_in_case_2():
    X, Y = latent()
    fit = r.bigsgpls(X, Y, "sparse", keepX=8, keepY=4, case=2)
    for side, block in (("X", X), ("Y", Y)):
        close(scaled(block) @ fit["adjloadings"][side], fit["variates"][side])
        close(np.corrcoef(fit["variates"][side].T), np.eye(3))


def test_case_3_is_canonical_correlation():
    X, Y = latent()
    scores = r.bigsgpls(X, Y, case=3)["variates"]
    expected = np.linalg.svd(np.linalg.qr(scaled(X))[0].T @ np.linalg.qr(scaled(Y))[0])[1][:3]
    close(np.corrcoef(scores["X"].T, scores["Y"].T).diagonal(3), expected)


def test_beta_is_features_by_responses():
    X, Y = latent()
    found = r.predict(r.bigsgpls(X, Y, case=4), X, comps=[1, 3])
    assert found["Beta"].shape == (24, 9, 2)
    close(X @ found["Beta"][:, :, 1] + found["B0"][1], found["pred"][:, :, 1])


def test_exactly_keep_groups_survive():
    fit = r.bigsgpls(*latent(), "sparse group", keepX=[1, 2, 5], ind_block_x=CUTS, alpha_x=0.4)
    assert groups_kept(fit) == [1, 2, 5]


def test_a_constant_column():
    X, Y = latent()
    fit = r.sPLS(np.c_[X, np.full(60, 0.1)], Y, 2, keepX=[5, 5])
    close(fit["loadings"]["X"], np.r_[r.sPLS(X, Y, 2, keepX=[5, 5])["loadings"]["X"], [[0, 0]]])


def test_a_tie_at_the_boundary():
    X, Y = latent(p=1)
    assert r.select_spls(r.sPLS(np.tile(X, 4), Y, 1, keepX=2))["select.X"][0].tolist() == [1, 2]


def test_alpha_of_one():
    fits = [r.sgPLS(*latent(), 2, keepX=3, ind_block_x=CUTS, alpha_x=alpha) for alpha in (1, 1 - 1e-9)]
    assert groups_kept(fits[0]) == [3, 3]
    close(*(fit["loadings"]["X"] for fit in fits), 1e-6)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_extreme_units(unit):
    X, Y = latent()
    fits = [r.sgPLS(X * k, Y * k, 2, keepX=3, ind_block_x=CUTS, alpha_x=0.5, scale=False) for k in (unit, 1)]
    close(*(fit["loadings"]["X"] for fit in fits))


def test_predict_after_no_scaling():
    X, Y = latent(p=3)
    design = np.c_[np.ones(60), X]
    close(r.predict(r.sPLS(X, Y, 3, scale=False), X)["predict"][:, :, -1], design @ np.linalg.lstsq(design, Y)[0])


def test_predict_matches_columns_by_name():
    X, Y = latent()
    frame = pd.DataFrame(X).add_prefix("g")
    fit = r.sPLS(frame, Y, 2, keepX=5)
    close(r.predict(fit, frame.iloc[:, ::-1])["predict"], r.predict(fit, X)["predict"])


def test_an_error_in_tuning_is_raised():
    with pytest.raises(pls.PLSError, match="keepX is 99, but X has only 6 groups"):
        r.tuning_gPLS_X(*latent(), ncomp=1, grid_X=[2, 99], ind_block_x=CUTS)


def test_levels_are_ordered_as_in_r():
    X, y = classes()
    text = pd.Series(y).map({"a": "b", "b": "C", "c": "a"})
    assert r.sPLSda(X, text)["names"]["Y"] == ["a", "b", "C"]
    assert r.sPLSda(X, pd.Categorical(y, ["c", "a", "b"]))["names"]["Y"] == ["c", "a", "b"]
    assert r.sPLSda(X, np.resize([10, 2, 1], 60))["names"]["Y"] == ["1", "2", "10"]


def test_plotcim_shows_every_correlation():
    X, Y = latent()
    image = r.plotcim(X, Y, ax=Figure().add_subplot()).images[0].get_array()
    assert image.shape == (9, 24)
    close(np.sort(image, axis=None), np.sort(np.corrcoef(X.T, Y.T)[:24, 24:], axis=None))


@pytest.mark.parametrize("function", [r.sPLS, r.bigsgpls])
def test_a_fit_gives_its_estimator_also_after_pickling(function):
    X, Y = latent()
    fit = pickle.loads(pickle.dumps(function(X, Y, 2) if function is r.sPLS else function(X, Y, case=4)))
    assert isinstance(fit.estimator, pls.PLSR)
    close(fit.estimator.transform(X), fit["variates"]["X"])


def test_fitting_and_validating_import_neither_scikit_learn_nor_matplotlib():
    code = """
    import sys
    import numpy as np
    from pyplsgroup import r
    X, Y = np.random.default_rng(0).normal(size=(2, 20, 4))
    r.perf(r.sPLS(X, Y, 2))
    r.tuning_sPLS_X(X, Y, ncomp=1, grid_X=[1, 2])
    r.predict(r.bigsgpls(X, Y), X)
    print({"sklearn", "matplotlib"} & set(sys.modules))
    """
    assert python(code).strip() == "set()"
