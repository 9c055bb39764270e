import numpy as np
import pytest
from sklearn.cross_decomposition import CCA, PLSSVD, PLSCanonical, PLSRegression

import pyplsgroup as pls

from .. import oracle
from ..helpers import BY_MODE, ROUTES, classes, close, latent, same_model

# Neither contiguous nor of one size.
X_GROUPS = np.array([0, 1, 0, 0, 2, 2, 1, 3, 3, 3, 3, 3, 4, 5, 5, 0, 2, 2, 5, 5, 1, 1, 3, 0])
Y_GROUPS = np.array([0, 0, 1, 2, 1, 2, 2, 3, 3])
PENALTIES = {
    None: (lambda keep: None, {}),
    "lasso": (lambda keep: pls.Lasso(keep), {}),
    "group": (lambda keep: pls.GroupLasso(keep), {}),
    "sparse group": (lambda keep: pls.SparseGroupLasso(keep, 0.6), {"alpha": 0.6}),
    "subgroup": (lambda keep: pls.SubgroupLasso(keep, 0.3, 0.4), {"alpha": 0.3, "inner": 0.4}),
}


def agrees(model, expected, X, Y):
    xi, omega = model.transform(X, Y)
    for ours, theirs in (
        (model.x_weights_, expected.u),
        (model.y_weights_, expected.v),
        (xi, expected.xi),
        (omega, expected.omega),
    ):
        close(ours, theirs)
    close(model.x_loadings_, expected.c)
    close(model.y_loadings_, expected.e)
    close(model.predict(X), expected.fitted)
    close(X @ model.coef_.T + model.intercept_, expected.fitted)
    assert np.array_equal(model.x_weights_ != 0, expected.u != 0)
    assert list(model.iterations_) == list(expected.iterations)


@pytest.mark.parametrize("rules", ["sgPLS", "bigsgPLS"])
@pytest.mark.parametrize("kind", PENALTIES)
@pytest.mark.parametrize("mode", BY_MODE)
@pytest.mark.parametrize("n", [60, 14])
def test_every_route_agrees_with_the_oracle(n, mode, kind, rules):
    X, Y = latent(n)
    make, mixes = PENALTIES[kind]
    keep_x, keep_y = (7, 5) if kind == "lasso" else (3, 2)
    x_sub, y_sub = np.arange(24) % 2, np.arange(9) % 2
    ridge = (0, 0) if n == 60 else (0.5, 0.2)
    x = {"kind": kind, "keep": keep_x, "groups": X_GROUPS, "subgroups": x_sub, **mixes}
    y = {"kind": kind, "keep": keep_y, "groups": Y_GROUPS, "subgroups": y_sub, **mixes}
    expected = oracle.fit(X, Y, 3, mode, x, y, rules=rules, ridge=ridge)
    params = {
        "x_penalty": make(keep_x),
        "y_penalty": make(keep_y),
        "x_groups": X_GROUPS,
        "y_groups": Y_GROUPS,
        "rules": rules,
    }
    params |= {"x_subgroups": x_sub, "y_subgroups": y_sub} | (
        {"x_ridge": ridge[0], "y_ridge": ridge[1]} if mode == "cca" else {}
    )
    for route in ROUTES:
        for chunk_rows, threads in ((None, 1), (7, 2), (1, 3)):
            model = BY_MODE[mode](3, route=route, chunk_rows=chunk_rows, threads=threads, **params).fit(X, Y)
            assert model.route_ == route
            agrees(model, expected, X, Y)


@pytest.mark.parametrize("route", ROUTES)
def test_many_responses_and_no_scaling(route):
    X, Y = latent(50, 140, 150)
    agrees(pls.PLSR(4, scale=False, route=route).fit(X, Y), oracle.fit(X, Y, 4, scale=False), X, Y)
    agrees(pls.PLSW2A(3, route=route).fit(X[:, :5], Y), oracle.fit(X[:, :5], Y, 3, "canonical"), X[:, :5], Y)


@pytest.mark.parametrize("rules", ["sgPLS", "bigsgPLS"])
def test_keeping_all_groups_follows_the_rules(rules):
    X, Y = latent()
    model = pls.PLSR(2, x_groups=X_GROUPS, x_penalty=pls.SparseGroupLasso(6, 0.9), rules=rules).fit(X, Y)
    x = {"kind": "sparse group", "keep": 6, "groups": X_GROUPS, "alpha": 0.9}
    agrees(model, oracle.fit(X, Y, 2, x=x, rules=rules), X, Y)
    assert model.x_weights_.all() == (rules == "bigsgPLS")


@pytest.mark.parametrize("mode", BY_MODE)
@pytest.mark.parametrize("route", ROUTES)
def test_overlapping_groups_are_copied_columns(mode, route):
    X, Y = latent(p=10)
    groups = {"a": [0, 1, 2, 3], "b": [2, 3, 4, 5], "c": [3, 5, 6, 7], "d": [7, 8, 9]}
    members = np.concatenate(list(groups.values()))
    labels = np.repeat(np.arange(4), [4, 4, 4, 3])
    expected = oracle.fit(X[:, members], Y, 3, mode, {"kind": "group", "keep": 2, "groups": labels}, ridge=(0.3, 0))
    ridge = {"x_ridge": 0.3} if mode == "cca" else {}
    model = BY_MODE[mode](3, x_groups=groups, x_penalty=pls.GroupLasso(2), route=route, **ridge).fit(X, Y)
    close(model.transform(X), expected.xi)
    close(model.predict(X), expected.fitted)
    close(model.x_weights_, np.eye(10)[members].T @ expected.u)
    assert model.selected(by="group").groupby("component").size().tolist() == [2, 2, 2]


def up_to_sign(ours, theirs, tolerance):
    close(ours * np.sign((ours * theirs).sum(0)), theirs, tolerance)


def test_agrees_with_scikit_learn():
    X, Y = latent()
    strict = {"tol": 1e-24, "max_iter": 100_000}
    ours, theirs = pls.PLSR(4).fit(X, Y), PLSRegression(4, **strict).fit(X, Y)
    close(ours.predict(X), theirs.predict(X))
    close(ours.coef_, theirs.coef_)
    for name in ("x_weights_", "x_rotations_", "x_loadings_", "y_loadings_"):
        close(getattr(ours, name), getattr(theirs, name))
    for kind, peer in ((pls.PLSW2A, PLSCanonical(3, **strict)), (pls.PLSC, PLSSVD(3))):
        for mine, other in zip(kind(3).fit(X, Y).transform(X, Y), peer.fit(X, Y).transform(X, Y), strict=True):
            up_to_sign(mine, other, 1e-9)
    t, u = CCA(3, **strict).fit(X, Y).transform(X, Y)
    close(pls.RCCA(3).fit(X, Y).correlations_, [np.corrcoef(t[:, h], u[:, h])[0, 1] for h in range(3)])


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("mode", BY_MODE)
def test_offsets_and_units_change_nothing(mode, route):
    X, Y = (np.round(block * 1024) / 1024 for block in latent(200))  # so that adding 1e9 is exact
    make = lambda **more: BY_MODE[mode](3, x_penalty=pls.Lasso(8), route=route, chunk_rows=30, **more)  # noqa: E731
    plain = make().fit(X, Y)
    units = 10.0 ** np.resize([6, -6, 0], 24)
    for moved_x, moved_y in ((X + 1e9 * (np.arange(24) % 2), Y + 1e9), (X * units, Y * units[:9])):
        close(make().fit(moved_x, moved_y).x_rotations_, plain.x_rotations_, 1e-11)
    for factor in (1e6, 1e-6):
        close(make(scale=False).fit(X * factor, Y * factor).x_weights_, make(scale=False).fit(X, Y).x_weights_, 1e-10)


def test_cca_does_not_depend_on_units_even_unscaled():
    X, Y = latent(200)
    units = 10.0 ** np.resize([4, -4, 0], 24)
    close(pls.RCCA(3, scale=False).fit(X * units, Y).correlations_, pls.RCCA(3).fit(X, Y).correlations_, 1e-7)


@pytest.mark.parametrize("route", ROUTES)
def test_smooth_spectra_keep_their_digits(route):
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 1, 200) - rng.uniform(size=(25, 1))) / 0.08) ** 2))
    amounts = rng.uniform(size=(300, 25))
    X, Y = (amounts @ peaks + 1e-6 * rng.normal(size=(300, 200)), amounts[:, :2] + 0.01 * rng.normal(size=(300, 2)))
    close(pls.PLSR(18, route=route).fit(X, Y).predict(X), oracle.fit(X, Y, 18).fitted, 1e-7)


@pytest.mark.parametrize("route", ROUTES)
def test_more_components_than_the_data_hold(route):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(40, 1000)), rng.normal(size=40)
    with pytest.warns(pls.PLSWarning, match="fewer than the 60"):
        model = pls.PLSR(60, route=route).fit(X, y)
    close(model.predict(X), y)
    centred = (X - X.mean(0)) / X.std(0, ddof=1)
    close(model.coef_[0] * X.std(0, ddof=1), np.linalg.pinv(centred, 1e-10) @ y, 1e-8)
    with pytest.warns(pls.PLSWarning, match="only 2 components"):
        assert pls.PLSC(5, route=route).fit(X[:, :9], X[:, 9:11]).n_components_ == 2


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("mode", BY_MODE)
def test_constant_columns(mode, route):
    X, Y = latent()
    padded = np.insert(X, 3, 0.1, axis=1)
    model = BY_MODE[mode](2, route=route, chunk_rows=7).fit(padded, np.c_[Y, np.full(60, 0.7)])
    assert not model.x_weights_[3].any() and not model.coef_[:, 3].any()
    assert (model.predict(padded)[:, -1] == 0.7).all()
    close(model.predict(padded)[:, :-1], BY_MODE[mode](2).fit(X, Y).predict(X))
    with pytest.warns(pls.PLSWarning, match="no component"):
        flat = BY_MODE[mode](2, route=route).fit(X, np.full(60, 0.7))
    assert (flat.predict(X) == 0.7).all() and "0 components" in flat.summary()


def test_a_tie_keeps_the_earlier_column_or_group():
    X, Y = latent(p=4)
    best = np.abs(pls.PLSR(1).fit(X, Y[:, 0]).x_weights_[:, 0]).argmax()
    twins = np.c_[X, 3 * X]
    assert np.flatnonzero(pls.PLSR(1, x_penalty=pls.Lasso(1)).fit(twins, Y[:, 0]).x_weights_).tolist() == [best]
    for penalty in (pls.GroupLasso(1), pls.SparseGroupLasso(1, 0.5), pls.SparseGroupLasso(1, 1.0)):
        model = pls.PLSR(1, x_groups=[0] * 4 + [1] * 4, x_penalty=penalty).fit(twins, Y)
        assert model.x_weights_[:4].any() and not model.x_weights_[4:].any()


def test_subgroup_penalty_without_subgroup_weight_is_the_sparse_group_penalty():
    X, Y = latent()
    nested = pls.PLSR(3, x_groups=X_GROUPS, x_subgroups=np.arange(24) % 2, x_penalty=pls.SubgroupLasso(3, 0.7, 0))
    same_model(
        nested.fit(X, Y),
        pls.PLSR(3, x_groups=X_GROUPS, x_penalty=pls.SparseGroupLasso(3, 0.7), rules="bigsgPLS").fit(X, Y),
    )


def test_class_distances():
    X, y = classes(signal=0.6)
    y[:9] = "a"
    new = classes(200, seed=1)[0]
    for distance in ("centroid", "mahalanobis"):
        model = pls.PLSDA(3, distance=distance).fit(X, y)
        train = model.transform(X)
        means = np.array([train[y == label].mean(0) for label in "abc"])
        residuals = train - means[np.searchsorted(list("abc"), y)]
        metric = np.linalg.inv(residuals.T @ residuals / 60) if distance == "mahalanobis" else np.eye(3)
        gaps = model.transform(new)[:, None] - means
        distances = np.einsum("nki,ij,nkj->nk", gaps, metric, gaps)
        close(model.decision_function(new), -distances)
        assert list(model.predict(new)) == ["abc"[k] for k in distances.argmin(1)]
    close(pls.PLSDA(3).fit(X, y).decision_function(X), oracle.fit(X, (y[:, None] == list("abc")) * 1.0, 3).fitted)


def test_importance_and_explained_variance():
    X, Y = latent()
    expected, model = oracle.fit(X, Y, 3), pls.PLSR(3).fit(X, Y)
    relevance = (np.corrcoef(Y.T, expected.xi.T)[:9, 9:] ** 2).sum(0)
    close(model.vip(), np.sqrt(24 * expected.u**2 @ relevance / relevance.sum()))
    close(model.explained_variance()["y"], relevance / 9)
    oblique = pls.PLSC(3).fit(X, Y)
    assert oblique.explained_variance()["y"].sum() == pytest.approx(
        1 - ((Y - oblique.predict(X)).var(0) / Y.var(0)).mean()
    )


def test_warnings_and_refusals_of_the_solver():
    X, Y = latent(20)
    with pytest.warns(pls.PLSWarning, match="Component 1 did not converge in 1 iteration"):
        pls.PLSR(1, x_penalty=pls.Lasso(3), max_iter=1).fit(X, Y)
    for collinear in (X, np.c_[X[:, :3], X[:, 0] - X[:, 1]]):
        with pytest.raises(pls.PLSError, match=r"collinear.*ridge\.x"):
            pls.RCCA().fit(collinear, Y)
    with pytest.warns(pls.PLSWarning, match="1 by construction"):
        pls.RCCA(1).fit(X[:, :12], Y)
