"""Gene sets that cover only some of the columns: `ungrouped` and `group.size`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import pyplsgroup as pls

from ..helpers import BY_MODE, ROUTES, close, latent

X, Y = (pd.DataFrame(block).add_prefix(letter) for block, letter in zip(latent(), "gy", strict=True))
SETS = {
    "small": ["g1", "g2", "g2", "absent", "unmeasured"],
    "middle": ["g4", "g5", "g6", "g7"],
    "overlapping": ["g7", "g8", "g9"],
    "large": [f"g{j}" for j in range(12, 20)],
}
COVERED = [name for name in X if any(name in members for members in SETS.values())]
USED = X.columns.isin(COVERED)
DATA = {"X": X, "Y": Y, "sets": SETS}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("mode", BY_MODE)
@pytest.mark.parametrize("penalty", [None, pls.Lasso(5), pls.GroupLasso(2), pls.SparseGroupLasso(2, 0.5)])
def test_dropping_equals_leaving_the_columns_out(penalty, mode, route):
    options = {"x_penalty": penalty, "x_groups": SETS, "route": route}
    if mode == "cca":
        options["x_ridge"] = 0.1  # since overlapping sets repeat a column
    dropped = BY_MODE[mode](2, ungrouped="drop", **options).fit(X, Y)
    without = BY_MODE[mode](2, **options).fit(X[COVERED], Y)
    assert not dropped.x_weights_[~USED].any()
    assert not dropped.x_rotations_[~USED].any()
    close(dropped.x_weights_[USED], without.x_weights_, 1e-7)
    close(dropped.vip()[USED], without.vip(), 1e-7)
    close(dropped.x_loadings_[USED], without.x_loadings_, 1e-7)
    close(dropped.transform(X), without.transform(X[COVERED]), 1e-7)


def test_a_dropped_column_still_has_its_loading():
    model = pls.PLSR(3, x_groups=SETS, ungrouped="drop").fit(X, Y)
    close(model.x_loadings_, np.linalg.lstsq(model.transform(X), (X - X.mean()) / X.std())[0].T)


def test_a_dropped_response_is_predicted_from_the_scores():
    model = pls.PLSR(2, y_groups={"first": ["y0", "y1", "y2"]}, ungrouped="drop").fit(X, Y)
    scores = model.transform(X)
    assert not model.y_weights_[3:].any()
    close(model.predict(X), scores @ np.linalg.lstsq(scores, Y - Y.mean())[0] + Y.mean().to_numpy())


def test_validation_drops_the_same_columns():
    formula = "Y ~ X | sets, method=gPLS, keepX=2"
    dropped = pls.cross_validate(formula + ", ungrouped=drop", DATA)
    assert dropped.score == pytest.approx(pls.cross_validate(formula, DATA | {"X": X[COVERED]}).score)


@pytest.mark.parametrize(
    ("size", "kept"),
    [("c(3, 4)", {"middle", "overlapping"}), ("c(3, Inf)", {"middle", "overlapping", "large"}), ("1:2", {"small"})],
)
def test_size_counts_the_columns_that_the_data_have(size, kept, tmp_path):
    model = pls.fit(f"Y ~ X | sets, method=gPLS, ungrouped=drop, group.size={size}", DATA)
    model.save(tmp_path / "model.npz")
    for each in model, pls.load(tmp_path / "model.npz"):
        assert set(each.selected(by="group")["group"]) == kept
        assert f"group.size left out {4 - len(kept)} group" in each.summary()
        close(each.predict(X), model.predict(X))


def test_singletons_that_take_places_are_named():
    data = DATA | {"y": X.g0 + X.g4 / 10}
    with pytest.warns(pls.PLSWarning, match=r"took 1 of the 1 place .*'g0'.*ungrouped=drop"):
        pls.fit("y ~ X | sets, method=gPLS, ncomp=1, keepX=1, ungrouped=keep", data)
    with pytest.warns(pls.PLSWarning, match=r"took 5 of the 5 places .*ungrouped=drop"):
        pls.stability("y ~ X | sets, method=gPLS, ncomp=1, keepX=1, ungrouped=keep", data, n=5)
    model = pls.fit("y ~ X | sets, method=gPLS, ncomp=1, keepX=1", data)
    assert set(model.selected(by="group")["group"]) <= set(SETS)
    assert "ungrouped=drop left out 8 columns of 24" in model.summary()


def test_only_a_group_penalty_drops_by_default():
    assert pls.PLSR(1, x_groups=SETS).fit(X, Y).x_weights_.all()
    assert pls.PLSR(1, x_groups=SETS, x_penalty=pls.Lasso(24)).fit(X, Y).x_weights_.all()
    model = pls.PLSR(1, x_groups=SETS, x_penalty=pls.GroupLasso(4), y_groups={"a": ["y0"]}).fit(X, Y)
    assert list(model.x_weights_[:, 0] != 0) == list(USED) and model.y_weights_.all()


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ X + age | sets, method=gPLS",
        "y ~ X$g* + sheet$age | sets, method=gPLS, ungrouped=drop, group.size=c(3, 10)",
        "y ~ (X + age | sets) + Y, method=block.gPLS",
    ],
)
def test_a_column_named_by_itself_stays(formula, tmp_path):
    age = X.g0 + X.g4 / 10
    data = DATA | {"y": age.to_numpy(), "sheet": pd.DataFrame({"age": age, "height": X.g3})}
    model = pls.fit(f"{formula}, ncomp=1, keepX=1", data)
    model.save(tmp_path / "model.npz")
    for each in model, pls.load(tmp_path / "model.npz"):
        assert list(each.selected(by="group")["group"]) == ["age"]
        assert "ungrouped=drop left out" in each.summary()


def test_a_standalone_column_stays_in_a_new_fit():
    table = X.assign(y=X.g0 + X.g4 / 10)
    model = pls.fit("y ~ g0 + g1:g23 | sets, method=gPLS, ncomp=1, keepX=1", {"table": table, "sets": SETS})
    assert list(clone(model).fit(X, table.y).selected()["feature"]) == ["g0"]
    with pytest.raises(pls.PLSError, match="x_standalone names 'g0', which X does not have"):
        clone(model).fit(X.drop(columns="g0"), table.y)


def test_dropped_columns_have_no_vip_in_opls():
    options = {"ortho": 1, "x_groups": SETS, "x_penalty": pls.GroupLasso(3)}
    whole, covered = (pls.PLSR(**options).fit(block, Y.y0).vip() for block in (X, X[COVERED]))
    close(whole[USED], covered, 1e-7)
    assert not whole[~USED].any()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Y ~ X, ungrouped=drop", "ungrouped needs groups"),
        ("Y ~ X, group.size=c(2, 5)", "group.size needs groups"),
        ("Y ~ X | sets, method=gPLS, group.size=c(10, 500)", "its groups have 2 to 8"),
        ("Y ~ X | sets, method=gPLS, group.size=3", "two numbers"),
        ("Y ~ X | sets, method=gPLS, group.size=c(5, 2)", "The largest group.size"),
        ("Y ~ X | sets, method=gPLS, ungrouped=drop, keepX=5", "only 4 groups left"),
        ("Y ~ X | sets, method=sPLS, ungrouped=drop, keepX=17", "only 16 columns left"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(pls.PLSError, match=message):
        pls.fit(formula, DATA)
