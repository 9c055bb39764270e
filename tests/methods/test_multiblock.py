"""Several blocks, through the estimators."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_predict

import pyplsgroup as pls
from pyplsgroup.methods.multiblock import products as row_products
from pyplsgroup.validation import search as grid

from ..helpers import close

NAMES = {"mrna": 14, "mirna": 9, "protein": 6}
KEEP = {"mrna": [5, 3], "mirna": [4, 4], "protein": [2, 3]}


def omics(n=45, seed=0):
    """Three blocks that share some feature names, three classes, and two numeric responses."""
    rng = np.random.default_rng(seed)
    ids, codes = pd.Index([f"s{i:02}" for i in range(n)], name="id"), np.arange(n) % 3
    latent = np.array([[2, 0], [-1, 1], [-1, -1]])[codes] + rng.normal(size=(n, 2)) / 2
    blocks = {}
    for name, width in NAMES.items():
        values = latent @ rng.normal(size=(2, width)) + 1.5 * rng.normal(size=(n, width)) + 20
        blocks[name] = pd.DataFrame(values, ids, [f"f{j}" for j in range(width)])
    numbers = pd.DataFrame(latent + rng.normal(size=(n, 2)) / 2, ids, ["fat", "salt"])
    return blocks, pd.Series(np.array(list("abc"))[codes], ids, name="subtype"), numbers


BLOCKS, CLASSES, NUMBERS = omics()
NEW = omics(12, seed=0)[0]
EXACT = {"tol": 1e-24, "max_iter": 5000}


def lassos(keep=KEEP):
    return {name: pls.Lasso(own) for name, own in keep.items()}


def diablo(**params):
    return pls.BlockPLSDA(2, **{"x_penalty": lassos(), "design": 0.1} | EXACT | params)


def take(blocks, rows):
    return {name: block.iloc[rows] for name, block in blocks.items()}


def unit(a):
    return a / np.linalg.norm(a)


def oracle(blocks, Y, design):
    """The weights of X and the scores of Y, with every block deflated in full."""
    data = [np.asarray((each - each.mean()) / each.std()) for each in (*blocks.values(), Y)]
    links = np.pad(np.full((3, 3), design), (0, 1), constant_values=1) * (1 - np.eye(4))
    found, y_scores = [], []
    for h in range(2):
        v = np.linalg.svd(np.hstack(data[:3]).T @ data[3])[2][0]
        a = [*(unit(x.T @ data[3] @ v) for x in data[:3]), v]
        for is_penalised, _, j in product((False, True), range(400), range(4)):
            raw = data[j].T @ sum(links[j, k] * data[k] @ a[k] for k in range(4))
            cut = np.sort(np.abs(raw))[-1 - list(KEEP.values())[j][h]] if is_penalised and j < 3 else 0
            a[j] = unit(np.sign(raw) * np.maximum(np.abs(raw) - cut, 0))
        found.append(np.concatenate(a[:3]))
        y_scores.append(data[3] @ a[3])
        away = [np.eye(len(Y)) - np.outer(unit(x @ w), unit(x @ w)) for x, w in zip(data[:3], a, strict=False)]
        data = [*(p @ x for p, x in zip(away, data, strict=False)), np.mean(away, axis=0) @ data[3]]
    return np.array(found).T, np.array(y_scores).T


def up_to_sign(actual, expected, tolerance=1e-9):
    close(actual * np.sign((actual * expected).sum(axis=0)), expected, tolerance)


@pytest.mark.parametrize("design", [0.0, 0.1, 1.0])
@pytest.mark.parametrize("chunk_rows", [None, 7])
def test_the_weights_are_those_of_plain_deflation(design, chunk_rows):
    model = diablo(design=design, chunk_rows=chunk_rows).fit(BLOCKS, CLASSES)
    up_to_sign(model.x_weights_, oracle(BLOCKS, pd.get_dummies(CLASSES, dtype=float), design)[0])
    model = pls.BlockPLSR(2, x_penalty=lassos(), design=design, chunk_rows=chunk_rows, **EXACT).fit(BLOCKS, NUMBERS)
    up_to_sign(model.x_weights_, oracle(BLOCKS, NUMBERS, design)[0])


@pytest.mark.parametrize(("kind", "y"), [(pls.BlockPLSDA, CLASSES), (pls.BlockPLSR, NUMBERS)])
def test_the_scores_of_y_are_those_of_plain_deflation(kind, y, tmp_path):
    kind(2, x_penalty=lassos(), design=0.1, **EXACT).fit(BLOCKS, y).save(tmp_path / "m.npz")
    model = pls.load(tmp_path / "m.npz")
    x_scores, y_scores = model.transform(BLOCKS, y)
    close(x_scores, model.transform(BLOCKS))
    up_to_sign(y_scores, oracle(BLOCKS, pd.get_dummies(y, dtype=float), 0.1)[1])
    assert np.isfinite(model.transform({"mirna": BLOCKS["mirna"]}, y)[1]).all()


def wide(size_of_one_column=1.0):
    rng, blocks = np.random.default_rng(2), dict(BLOCKS)
    noise = pd.DataFrame(rng.normal(size=(45, 300)) + 20, CLASSES.index).add_prefix("g")
    blocks["mrna"] = BLOCKS["mrna"].join(noise.assign(g0=noise["g0"] * size_of_one_column, g1=3.0))
    return blocks


OVERLAPPING = {"early": [f"f{j}" for j in range(9)], "late": ["f7", "f8", "f9", *(f"g{j}" for j in range(90))]}


@pytest.mark.parametrize(
    ("size", "params"),
    [
        (1, {}),
        (1, {"x_penalty": None, "chunk_rows": 7}),
        (1, {"x_transform": {"mrna": ["log2", "variable(200)"]}}),
        (1, {"x_penalty": pls.GroupLasso(1), "x_groups": {"mrna": OVERLAPPING}, "ungrouped": "drop"}),
        (1e6, {"x_penalty": None, "scale": False}),  # XXᵀ holds few digits of what that column leaves
    ],
)
def test_a_wide_block_takes_the_same_steps_through_its_rows_products(size, params, monkeypatch):
    def fitted():
        return diablo(tol=1e-6, **params).fit(wide(size), CLASSES, sample_weight=np.arange(45) % 4 + 1)

    formed, form = [], row_products.SingleRows.row_products
    monkeypatch.setattr(row_products.SingleRows, "row_products", lambda *given: formed.append(1) or form(*given))
    monkeypatch.setattr(row_products, "SLAB_CELLS", 45 * 100)
    by_products = fitted()
    monkeypatch.setattr(row_products, "WIDE", np.inf)
    by_passes = fitted()
    assert len(formed) == 1 and by_products.n_iter_ == by_passes.n_iter_
    close(by_products.x_weights_, by_passes.x_weights_)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"x_penalty": pls.Lasso(4), "y_penalty": pls.Lasso(1)},
        {"x_penalty": pls.GroupLasso(2), "x_groups": np.arange(14) // 3},
        {"x_penalty": pls.SparseGroupLasso(2, 0.5), "x_groups": np.arange(14) % 4, "scale": "pareto"},
        {"x_transform": ["log2", "variable(9)"]},
    ],
)
def test_one_block_is_the_two_block_method(params):
    X = BLOCKS["mrna"]
    one, two = (kind(2, **params, **EXACT).fit(X, NUMBERS) for kind in (pls.BlockPLSR, pls.PLSR))
    close(one.x_weights_, two.x_weights_)
    close(one.predict(X + 1), two.predict(X + 1))
    close(one.transform(X), two.transform(X))


def test_overlapping_groups_in_one_block_and_the_lasso_in_the_others():
    sets = {"early": ["f0", "f1", "f2"], "middle": ["f2", "f3", "f4"], "late": ["f9", "f10"]}
    model = diablo(x_penalty=pls.GroupLasso(2), x_groups={"mrna": sets}, ungrouped="drop").fit(BLOCKS, CLASSES)
    assert model.selected(by="group").groupby(["block", "component"]).size().to_dict() == {
        ("mrna", 1): 2,
        ("mrna", 2): 2,
    }
    assert (model.selected().query("block != 'mrna'").groupby(["block", "component"]).size() == 2).all()
    assert not model.blocks_["mrna"].x_weights_[5:9].any()


def test_the_order_of_rows_and_columns_changes_nothing():
    rng, model = np.random.default_rng(1), diablo().fit(BLOCKS, CLASSES)
    shuffled = {name: block.sample(frac=1, random_state=rng).iloc[:, ::-1] for name, block in BLOCKS.items()}
    other = diablo().fit(shuffled, CLASSES)
    pd.testing.assert_frame_equal(other.selected(), model.selected(), rtol=1e-9)
    close(other.decision_function(NEW), model.decision_function(NEW))


def test_one_matrix_with_a_label_per_column(tmp_path):
    order = np.random.default_rng(0).permutation(29)
    order = order[np.argsort(order != 0, kind="stable")]
    labels = np.repeat(list(NAMES), list(NAMES.values()))[order]
    X, new = (np.hstack(list(each.values()))[:, order] for each in (BLOCKS, NEW))
    by_label = pls.BlockPLSR(2, blocks=labels, design=0, **EXACT).fit(X, NUMBERS.to_numpy())
    by_name = pls.BlockPLSR(2, design=0, **EXACT).fit(BLOCKS, NUMBERS)
    close(by_label.x_weights_, by_name.x_weights_[order])
    by_label.save(tmp_path / "m.npz")
    close(pls.load(tmp_path / "m.npz").predict(new), by_name.predict(NEW))
    close(new @ by_label.coef_.T + by_label.intercept_, by_name.predict(NEW))
    close(by_label.predict({"mirna": new[:, labels == "mirna"]}), by_name.predict({"mirna": NEW["mirna"]}))


@pytest.mark.parametrize("vote", ["weighted", "majority", "average"])
@pytest.mark.parametrize("absent", [None, "mirna"])
def test_the_vote(vote, absent):
    model = diablo(vote=vote, distance="centroid").fit(BLOCKS, CLASSES)
    new = {name: block for name, block in omics(60, seed=3)[0].items() if name != absent}
    weights, support = model.vote_weights_, 0
    for name, block in new.items():
        alone = model.blocks_[name]
        chosen = alone.predict(block)[:, None] == model.classes_
        indicators = alone.set_params(distance="max").decision_function(block)
        support += {"weighted": weights[name] * chosen, "majority": (99 + weights[name]) * chosen}.get(vote, indicators)
    table = model.predict_blocks(new)
    assert list(table["predicted"]) == list(model.predict(new)) == list(model.classes_[support.argmax(axis=1)])
    assert (table["mrna_predicted"] != table["protein_predicted"]).any()
    assert table["mirna_predicted"].isna().all() == (absent == "mirna")


def test_the_blocks_may_differ_from_row_to_row():
    model = pls.BlockPLSR(2).fit(BLOCKS, NUMBERS)
    ragged = {"mrna": NEW["mrna"][:8], "mirna": NEW["mirna"][:3:-1], "protein": NEW["protein"].copy()}
    ragged["protein"].iloc[1:] = np.nan
    table = model.predict_blocks(ragged)
    assert sorted(table.index) == list(NEW["mrna"].index)
    for sample, row in table.iterrows():
        has = [name for name, block in ragged.items() if sample in block.dropna().index]
        alone = np.array([model.blocks_[name].predict(NEW[name].loc[[sample]])[0] for name in has])
        close(row[["predicted_fat", "predicted_salt"]], np.average(alone, axis=0, weights=model.vote_weights_[has]))
        assert [name for name in NAMES if pd.notna(row[f"{name}_predicted_fat"])] == has


def test_one_table_may_lack_a_block_but_not_part_of_one():
    X = pd.concat([block.add_prefix(name) for name, block in BLOCKS.items()], axis=1)
    model = diablo(blocks=NAMES).fit(X, CLASSES)
    close(model.decision_function(X.iloc[:, :23]), model.decision_function({"mrna": X, "mirna": X}))
    with pytest.raises(pls.PLSError, match="lacks 1 column"):
        model.predict(X.iloc[:, :22])


def test_whole_number_weights_are_repeated_rows():
    counts = np.arange(45) % 4 + 1
    weighted = diablo(distance="mahalanobis").fit(BLOCKS, CLASSES, sample_weight=counts)
    rows = np.repeat(np.arange(45), counts)
    arrays = {name: block.to_numpy()[rows] for name, block in BLOCKS.items()}
    repeated = diablo(distance="mahalanobis").fit(arrays, CLASSES.to_numpy()[rows])
    close(weighted.x_weights_, repeated.x_weights_)
    close(weighted.decision_function(NEW), repeated.decision_function(NEW))


def with_steps():
    blocks = {name: block.copy() for name, block in BLOCKS.items()}
    blocks["protein"].iloc[[3, 20], [1, 4]] = np.nan
    blocks["sheet"] = pd.DataFrame({"age": np.arange(45.0) % 7, "lab": np.arange(45) // 23}, CLASSES.index)
    steps = {"x_transform": {"mrna": ["log2", "variable(10)"]}, "missing": {"protein": "median"}}
    return blocks, steps | {"adjust": {"mirna": "age"}, "study": "lab", "distance": "centroid"}


def test_validation_is_refitting_by_hand_with_each_blocks_own_steps():
    blocks, params = with_steps()
    result = pls.cross_validate(diablo(**params), blocks, CLASSES, folds=3)
    tables = []
    for fold in (1, 2, 3):
        test = (result.folds["fold"] == fold).to_numpy()
        model = diablo(**params).fit(take(blocks, ~test), CLASSES[~test])
        tables.append(model.predict_blocks(take(blocks, test)))
    table = pd.concat(tables).sort_index()
    assert list(result.predictions()["predicted"]) == list(table["predicted"])
    errors = table.ne(CLASSES, axis=0).mean()
    close(result.blocks["error"], errors.iloc[[1, 2, 3, 0]])
    assert list(result.blocks.index) == [*NAMES, "vote"]


def test_a_saved_model(tmp_path):
    blocks, params = with_steps()
    design = pd.DataFrame([[0, 0.2, 1], [0.2, 0, 0], [1, 0, 0]], list(NAMES), list(NAMES))
    model = diablo(**params, design=design, vote="majority").fit(blocks, CLASSES)
    model.save(tmp_path / "m.npz")
    loaded = pls.load(tmp_path / "m.npz")
    assert loaded.summary() == model.summary()
    assert np.array_equal(loaded.decision_function(blocks), model.decision_function(blocks))
    close(loaded.fit(blocks, CLASSES).x_weights_, model.x_weights_)
    arrays = dict(np.load(tmp_path / "m.npz"))
    np.savez(tmp_path / "bad.npz", **arrays | {"block_1_x_mean": np.zeros(3)})
    with pytest.raises(pls.PLSError, match="fault"):
        pls.load(tmp_path / "bad.npz")


GRID = {"x_penalty__mrna__keep": [1, 6], "x_penalty__mirna__keep": [2, 5], "x_penalty__protein__keep": [1, 3]}


@pytest.mark.parametrize(("kind", "y"), [(pls.BlockPLSDA, CLASSES), (pls.BlockPLSR, NUMBERS)])
def test_each_tuned_candidate_scores_as_its_own_model(kind, y):
    def model(keep):
        return kind(len(keep["mrna"]), x_penalty=lassos(keep), design=0.1, tol=1e-20)

    tuning = pls.tune(model(KEEP), BLOCKS, y, grid=GRID, folds=3)
    first = {name: keep[0] for name, keep in tuning.best["keepX"].items()}
    assert len(tuning.table) == 16
    for _, row in tuning.table.iloc[1::3].iterrows():
        keep = {name: [first[name]] * (row["component"] - 1) + [row[f"keepX.{name}"]] for name in NAMES}
        assert pls.cross_validate(model(keep), BLOCKS, y, folds=3).score == pytest.approx(row[tuning.measure])
    assert tuning.choice().startswith("ncomp=2, keepX=list(mrna=c(")


def test_a_large_grid_is_searched_one_block_at_a_time(monkeypatch):
    monkeypatch.setattr(grid, "MAX_GRID", 7)
    tuning = pls.tune(diablo(tol=1e-6), BLOCKS, CLASSES, grid=GRID | {"design": [0, 1]}, folds=3)
    assert len(tuning.table) == 2 * 2 * 6 and "one block at a time" in tuning.summary()
    chosen = tuning.table[tuning.table["chosen"]]
    assert {name: list(chosen[f"keepX.{name}"]) for name in NAMES} == tuning.best["keepX"]
    assert set(chosen["design"]) == {tuning.best["design"]}


def test_resampling_reports_each_block():
    model = diablo(tol=1e-6)
    stability = pls.stability(model, BLOCKS, CLASSES, n=8)
    close(stability.features.groupby("block", sort=False)["comp1"].sum(), [5, 4, 2])
    assert "mirna feature" in stability.summary()
    bootstrap = pls.bootstrap(model, BLOCKS, CLASSES, n=8)
    close(bootstrap.x_weights["estimate"], model.fit(BLOCKS, CLASSES).x_weights_.ravel())
    close(bootstrap.coefficients["estimate"], model.coef_.T.ravel())
    assert list(bootstrap.x_weights["block"].unique()) == list(NAMES) and "Bootstrap" in bootstrap.summary()
    assert pls.permutation_test(model, BLOCKS, CLASSES, n=4, folds=3).p_value == 0.2
    nested = pls.cross_validate(model, BLOCKS, CLASSES, grid=GRID, folds=3)
    assert nested.blocks.loc["vote", "balanced_error"] == pytest.approx(nested.score)


NARROW = BLOCKS | {"protein": BLOCKS["protein"][["f0"]]}


@pytest.mark.parametrize("distance", ["max", "centroid", "mahalanobis"])
def test_a_narrow_block_leaves_the_others_their_components(distance, tmp_path):
    model = pls.BlockPLSDA(3, distance=distance).fit(NARROW, CLASSES)
    assert [block.n_components_ for block in model.blocks_.values()] == [3, 3, 1]
    assert "'protein' holds only 1 component of the 3" in model.summary()
    close(model.vip(2)["protein"], [1.0])
    model.save(tmp_path / "model.npz")
    alone = pls.PLSDA(1, distance=distance).fit(NARROW["protein"], CLASSES).predict(NARROW["protein"])
    assert list(pls.load(tmp_path / "model.npz").predict_blocks(NARROW, 2)["protein_predicted"]) == list(alone)
    folds = pls.cross_validate(model, NARROW, CLASSES, folds=KFold(3, shuffle=True, random_state=0))
    refits = cross_val_predict(
        pls.BlockPLSDA(3, distance=distance, blocks={name: block.shape[1] for name, block in NARROW.items()}),
        np.hstack(list(NARROW.values())),
        CLASSES,
        cv=KFold(3, shuffle=True, random_state=0),
    )
    assert folds.confusion().to_numpy().trace() == np.sum(refits == CLASSES)


@pytest.mark.parametrize("penalty", [None, pls.Lasso(2)])
def test_a_spent_block_changes_nothing_in_the_others(penalty):
    options = {"n_components": 3, "design": 0.5, "x_penalty": penalty, "tol": 1e-16}
    two = {name: BLOCKS[name] for name in ("mrna", "mirna")}
    without = pls.BlockPLSDA(**options).fit(two, CLASSES)
    model = pls.BlockPLSDA(**options).fit(two | {"flat": BLOCKS["protein"] * 0}, CLASSES)
    assert model.blocks_["flat"].n_components_ == 0
    for name in two:
        close(model.blocks_[name].x_weights_, without.blocks_[name].x_weights_, 1e-7)


def test_the_components_end_when_every_block_is_spent():
    with pytest.warns(pls.PLSWarning, match="The blocks and Y hold only 2 components"):
        model = pls.BlockPLSDA(3).fit({"a": BLOCKS["mrna"].iloc[:, :2], "b": NARROW["protein"]}, CLASSES)
    assert model.n_components_ == 2


@pytest.mark.parametrize("vote", ["weighted", "majority", "average"])
def test_a_vote_that_one_block_decides_is_noted(vote):
    two = {name: BLOCKS[name] for name in ("mrna", "mirna")}
    model = pls.BlockPLSDA(vote=vote).fit(two, CLASSES)
    heavier = model.vote_weights_.idxmax()
    assert (f"in effect that of the block {heavier!r}" in model.summary()) == (vote != "average")
    if vote != "average":
        assert list(model.predict(two)) == list(model.predict({heavier: two[heavier]}))
    assert "in effect" not in pls.BlockPLSDA(vote=vote).fit(BLOCKS, CLASSES).summary()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"x_penalty": {"mrnas": pls.Lasso(2)}}, "'mrnas', which is not a block. Did you mean 'mrna'"),
        ({"x_penalty": pls.Lasso(8)}, "In the block 'protein': keepX is 8"),
        ({"design": [[0, 1, 1], [1, 0, 0.5], [1, 0.2, 0]]}, "not symmetric: it links 'mirna' to 'protein' by 0.5"),
        ({"design": np.ones((2, 2))}, "lacks 'mrna'"),
        ({"design": 2}, "design must be"),
        ({"missing": {"mrna": "drop"}}, "once for all"),
        ({"x_transform": {"mirna": "logs"}}, "In the block 'mirna'"),
    ],
)
def test_bad_options_name_the_block(params, message):
    with pytest.raises(pls.PLSError, match=message):
        diablo(**params).fit(BLOCKS, CLASSES)


def test_bad_data_name_the_block():
    with pytest.raises(pls.PLSError, match="mirna lacks 2 samples"):
        diablo().fit(BLOCKS | {"mirna": BLOCKS["mirna"][2:]}, CLASSES)
    model, gappy = diablo().fit(BLOCKS, CLASSES), NEW["mirna"].copy()
    gappy.iloc[4, 2] = np.nan
    with pytest.raises(pls.PLSError, match=r"mirna, row 5 \(sample 's04'\), column 'f2'"):
        model.predict(NEW | {"mirna": gappy})
    with pytest.raises(pls.PLSError, match="Did you mean 'protein'"):
        model.predict({"mrna": NEW["mrna"], "Proteins": NEW["protein"]})
    with pytest.warns(pls.PLSWarning, match="no sample ID in common"):
        model.predict({"mrna": NEW["mrna"], "protein": NEW["protein"].rename(index=str.upper)})


def test_hundreds_of_blocks():
    rng, y = np.random.default_rng(0), np.arange(30) % 3
    blocks = {f"b{k}": rng.normal(size=(30, 4)) + 3 * np.eye(4)[y] for k in range(300)}
    model = pls.BlockPLSDA(2).fit(blocks, y)
    assert len(model.blocks_) == 300 and (model.predict(blocks) == y).all()
