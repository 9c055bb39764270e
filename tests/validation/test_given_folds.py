"""Folds from a column, and a grid for each component."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit

import pyplsgroup as pls
from benchmarks import simulated
from pyplsgroup.formula.problems import parse_formula

from ..helpers import close

pytestmark = pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")
FOLD = np.random.default_rng(1).permutation(np.resize([2, 10, 7], 30))
TUNED = "y ~ ., method=sPLS, ncomp=2, keepX=tune(1:8)"


def frame():
    data = simulated.factor(np.random.default_rng(0), n=30, p=8, real=4)
    table = pd.DataFrame(data["X"], [f"s{k}" for k in range(30)]).add_prefix("x")
    return table.assign(y=data["y"])


@pytest.mark.parametrize("folds", [FOLD, list(FOLD), FOLD.astype(str), pd.Series(FOLD, frame().index)[::-1], "fold"])
def test_a_column_gives_the_folds_and_is_no_predictor(folds):
    table = frame().assign(fold=FOLD) if isinstance(folds, str) else frame()
    result = pls.cross_validate("y ~ .", table, folds=folds)
    close(result.table[1:], pls.cross_validate("y ~ .", frame(), folds=PredefinedSplit(FOLD)).table[1:])
    assert np.array_equal(result.folds["fold"], np.searchsorted([2, 7, 10], FOLD) + 1)


def test_inner_folds_are_the_column_s_others_also_after_rows_are_dropped():
    table = frame().assign(fold=FOLD)
    table.iloc[3, 0] = np.nan
    choices = pls.cross_validate(TUNED, table, folds="fold", missing="drop").choices
    for k, fold in enumerate([2, 7, 10]):
        rest = table.dropna().query(f"fold != {fold}")
        inner = pls.tune(TUNED, rest.drop(columns="fold"), folds=PredefinedSplit(rest["fold"]))
        assert choices["keepX"][k] == inner.best["keepX"]
    assert pls.cross_validate(TUNED, frame(), folds=FOLD > 5).scheme == "2 folds as given"


def test_a_spec_s_sections_inherit_the_column(tmp_path):
    frame().assign(fold=FOLD, keep=np.arange(30) > 2).to_csv(tmp_path / "d.csv", index_label="id")
    model = TUNED.replace(".,", ". - keep,")
    (tmp_path / "a.pls").write_text(
        f'd = read("d.csv")\n{model}\nwhere(keep == True)\nvalidate(folds=fold)\npermutation(n=2)'
    )
    analysis = pls.run(tmp_path / "a.pls")
    assert analysis.tuning.scheme == "3 folds from fold" and analysis.metrics["model"]["features"] == 8
    close(
        [analysis.validation.score, analysis.permutation.score],
        [pls.cross_validate(TUNED, frame()[3:], folds=FOLD[3:]).score] * 2,
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": FOLD[1:]}, "29 values for 30 rows"),
        ({"folds": np.where(np.arange(30) == 4, np.nan, FOLD)}, "no value for.*s4"),
        ({"folds": FOLD * 0}, "every row in the fold 0"),
        ({"folds": FOLD - 3}, "PredefinedSplit"),
        ({"folds": FOLD, "repeats": 2}, "`repeats` does not apply"),
        ({"folds": FOLD, "by": np.arange(30) // 2}, "splits the rows of one subject"),
        ({"folds": "fold"}, "a number, or loo"),
    ],
)
def test_bad_columns_of_folds(settings, message):
    with pytest.raises(pls.PLSError, match=message):
        pls.cross_validate(pls.PLSR(), frame().drop(columns="y"), frame()["y"], **settings)


def test_a_class_in_one_fold_is_named():
    with pytest.raises(pls.PLSError, match="only one in 'rare'"):
        pls.cross_validate(
            pls.PLSDA(), frame(), np.where((FOLD == 2) & (frame()["y"] > 0), "rare", "usual"), folds=FOLD
        )


def test_each_component_has_its_own_grid(tmp_path):
    formula = "y ~ ., method=sPLS, ncomp=3, keepX=c(4, tune(1:8), tune(2, 3))"
    assert str(parse_formula(formula, {})) == formula
    tuned = pls.tune(formula, frame())
    assert tuned.table.groupby("component")["keepX"].agg(list).tolist() == [[4], [*range(1, 9)], [2, 3]]
    X, y = frame().drop(columns="y"), frame()["y"]
    for keep, score in tuned.table.query("component == 2")[["keepX", "rmse"]].to_numpy()[::4]:
        close(score, pls.cross_validate(pls.PLSR(2, x_penalty=pls.Lasso([4, int(keep)])), X, y).score)
    grid = {"x_penalty__keep": [4, range(1, 9), [2, 3]]}
    assert pls.tune(pls.PLSR(3, x_penalty=pls.Lasso()), X, y, grid=grid).best == tuned.best
    tuned.model.save(tmp_path / "m.npz")
    close(pls.cross_validate(pls.load(tmp_path / "m.npz"), X, y).score, pls.cross_validate(formula, frame()).score)
    with pytest.raises(pls.PLSError, match="3 values for 2 components"):
        pls.tune(formula.replace("ncomp=3", "ncomp=2"), frame())


def test_a_block_s_components_have_their_own_grids():
    data = simulated.blocks(np.random.default_rng(0), effect=1)
    tuned = pls.tune("y ~ A + B, method=block.sPLS, keepX=list(A=c(4, tune(1, 9)), B=3)", data, folds=3)
    assert tuned.table["keepX.A"].tolist() == [4, 1, 9] and tuned.best["keepX"]["A"][0] == 4
