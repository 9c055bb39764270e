"""Designs and steps that are learnt in a batch give what refitting each fold gives."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.model.pooled import Pool
from pyplsgroup.solver.sample_space import SampleSolver

from ..helpers import close

pytestmark = pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")

ROWS = 72
OPTIONS = {
    "adjust": "adjust=age + sex",
    "study": "study=lab",
    "multilevel": "multilevel=who",
    "weights": "weights=w",
    "balanced": "weights=balanced",
    "variable": "transform.x=variable(9)",
    "present": "transform.x=c(present(0.6), variable(9))",
    "gaps": "missing=mean",
}


def designs(response):
    names = [name for name in OPTIONS if name != "balanced" or response == "kind"]
    chosen = [each for size in (1, 2) for each in combinations(names, size)]
    chosen += [("adjust", "study", "multilevel"), ("adjust", "study", "multilevel", "weights", "variable")]
    clashes = [{"weights", "balanced"}, {"variable", "present"}, {"variable", "gaps"}, {"present", "gaps"}]
    return [(response, each) for each in chosen if set(each) not in clashes]


CASES = [*designs("kind"), *designs("a + b")]
each_design = pytest.mark.parametrize(("response", "names"), CASES, ids=lambda value: "-".join(np.ravel(value)))


def study(names=(), seed=0):
    rng, rows = np.random.default_rng(seed), np.arange(ROWS)
    sheet = pd.DataFrame({"age": rng.normal(50, 9, ROWS), "sex": rng.choice(["f", "m"], ROWS)})
    sheet["lab"], sheet["who"] = np.array(list("ABCD"))[rows // 18], [f"p{row // 3}" for row in rows]
    sheet["w"], sheet["kind"] = rng.uniform(0.3, 3, ROWS), rng.choice(list("xyz"), ROWS, p=[0.5, 0.3, 0.2])
    X = rng.normal(size=(ROWS, 14)) * rng.uniform(1, 2, 14) + 20 * rng.normal(size=(4, 14))[rows // 18] / 9
    X[:, :4] += 0.1 * sheet[["age"]].to_numpy() + (sheet[["kind"]].to_numpy() == ["x", "y", "z", "x"])
    X[:, 10:] *= rng.random((ROWS, 4)) < 0.6
    sheet["a"], sheet["b"] = (X[:, :2] + rng.normal(size=(ROWS, 2))).T
    if "gaps" in names:
        X[rng.random(X.shape) < 0.05] = sheet.loc[5, "a"] = np.nan
    return {"X": X, "S": sheet}


def formula(response, names, more=""):
    method = "sPLS-DA" if response == "kind" else "sPLS"
    return ", ".join([f"{response} ~ X, method={method}, ncomp=2, keepX=5{more}", *map(OPTIONS.get, names)])


@pytest.fixture
def served(monkeypatch):
    """For each batch that was asked of a pool, whether the pool served it."""
    answers, batch = [], Pool.batch

    def watched(*arguments):
        answers.append((found := batch(*arguments)) is not None)
        return found

    monkeypatch.setattr(Pool, "batch", watched)
    return answers


def both_ways(served, analysis, text, data, **settings):
    alone = analysis(f"{text}, chunk.rows=1000", data, **settings)
    assert not served
    together = analysis(text, data, **settings)
    assert served and all(served)
    served.clear()
    return together, alone


def same_table(first, second):
    pd.testing.assert_frame_equal(first, second, rtol=1e-8, atol=1e-9)


@each_design
def test_folds_and_permutations(served, response, names):
    text, data = formula(response, names), study(names)
    for scheme in [{"folds": 4}, {}][: 1 + ("study" in names)]:  # by default, each study is left out in turn
        together, alone = both_ways(served, pls.cross_validate, text, data, **scheme)
        same_table(together.predictions(), alone.predictions())
        same_table(together.table, alone.table)
        close(together.baseline, alone.baseline)
        together, alone = both_ways(served, pls.permutation_test, text, data, n=3, **scheme)
        close(together.null, alone.null)
        same_table(together.null_figures, alone.null_figures)


@pytest.mark.parametrize("names", [("adjust",), ("adjust", "study", "weights"), ("variable", "adjust", "gaps")])
@pytest.mark.parametrize("outlier", [0, 1e9])
def test_each_fold_refitted_by_hand(served, names, outlier):
    text, data = formula("a", names), study()
    data["X"][40] += outlier * np.arange(14)
    result = pls.cross_validate(text, data, folds=3, by="who")
    assert served == [True]
    found = result.predictions()
    for fold in (1, 2, 3):
        tested = found["fold"].to_numpy() == fold
        training, test = ({name: table[rows] for name, table in data.items()} for rows in (~tested, tested))
        expected = pls.fit(text, training).predict(test)
        np.testing.assert_allclose(found["predicted"][tested], np.ravel(expected), rtol=1e-6)


@pytest.mark.parametrize(
    ("response", "names", "more"),
    [
        ("kind", ("study", "balanced"), ", distance=mahalanobis"),
        ("kind", ("study", "adjust"), ", distance=centroid, scale=pareto"),
        ("a", ("study", "adjust", "weights"), ", scale=false"),
        ("a", ("adjust", "variable"), ", transform.y=log"),
        ("a + b", ("adjust", "multilevel"), ", transform.y=log"),
        ("a + b", ("adjust", "study"), ", mode=canonical"),
    ],
)
def test_tuning_resampling_and_calibration(served, response, names, more):
    text, data = formula(response, names, more), study()
    data["S"][["a", "b"]] += 30
    together, alone = both_ways(served, pls.tune, text.replace("keepX=5", "keepX=tune(2:6)"), data)
    same_table(together.table, alone.table)
    together, alone = both_ways(served, pls.bootstrap, text, data, n=12)
    same_table(together.x_weights.drop(columns="ratio"), alone.x_weights.drop(columns="ratio"))
    if "canonical" not in more:
        together, alone = both_ways(served, pls.calibrate, text, data, folds=4)
        same_table(together.diagnostics(data), alone.diagnostics(data))


def test_a_column_that_the_covariates_nearly_explain(served):
    data = study()
    data["X"][:, 0] = 1e5 * data["S"]["age"] + data["X"][:, 0]
    together, alone = both_ways(served, pls.cross_validate, formula("a", ["adjust"]), data)
    same_table(together.predictions(), alone.predictions())


def test_a_level_that_a_fold_lacks_is_named():
    data = study()
    data["S"].loc[7, "sex"] = "a"
    with pytest.raises(pls.PLSError, match="'sex' is 'a' for X, row 8"):
        pls.cross_validate(formula("a", ["adjust"]), data)


def test_singular_values_with_covariates(served):
    data = study()
    data["X"] = np.tile(data["X"], 12) + np.random.default_rng(1).normal(size=(ROWS, 168))
    text = "a + b ~ X, method=PLS-SVD, adjust=age + sex, transform.x=msc"
    together, alone = both_ways(served, pls.permutation_test, text, data, n=9, folds="none")
    close(together.null, alone.null)


def test_the_earlier_of_tied_variances_stay():
    data = study()
    data["X"] = (data["X"] - data["X"].mean(axis=0)) / data["X"].std(axis=0)
    model = pls.fit("a ~ X, transform.x=variable(6)", data)
    assert np.flatnonzero(model.x_weights_[:, 0]).tolist() == list(range(6))


@pytest.mark.parametrize("names", [(), ("adjust", "balanced"), ("study", "variable"), ("multilevel", "gaps")])
def test_several_blocks(served, names):
    data = study(names)
    data["Z"] = data["X"][:, :2] + np.random.default_rng(1).normal(size=(ROWS, 2))  # which is soon spent
    options = ["ncomp=3, design=0.3, distance=centroid, keepX=list(X=5, Z=2)", *map(OPTIONS.get, names)]
    text = ", ".join(["kind ~ X + Z, method=DIABLO", *options])
    together, alone = both_ways(served, pls.cross_validate, text, data, folds=4, repeats=3)
    same_table(together.predictions(), alone.predictions())
    same_table(together.blocks, alone.blocks)
    close(*(result.null for result in both_ways(served, pls.permutation_test, text, data, n=5)))
    together, alone = both_ways(served, pls.tune, text.replace("X=5", "X=tune(2:7)"), data)
    same_table(together.table, alone.table)
    together, alone = both_ways(served, pls.bootstrap, text, data, n=12)
    same_table(together.x_weights.drop(columns="ratio"), alone.x_weights.drop(columns="ratio"))
    together, alone = both_ways(served, pls.calibrate, text, data, folds=4)
    close(together.predict_proba(data), alone.predict_proba(data))


@pytest.mark.parametrize(
    "text",
    [
        "a ~ X, ncomp=4",
        "a + b ~ X, ncomp=4, adjust=age + sex, weights=w",
        "a ~ X, ncomp=3, scale=false, transform.x=variable(200)",
        "sex ~ X, method=PLS-DA, ncomp=3, distance=centroid",
        "sex ~ X, method=PLS-DA, ncomp=3, distance=mahalanobis, study=lab",
        "a ~ X, ncomp=40",  # more than the rows hold
    ],
)
@pytest.mark.parametrize("outlier", [0, 1e6])
def test_wide_rows_are_solved_by_their_scores(served, monkeypatch, text, outlier):
    data, runs, run = study(), [], SampleSolver.run
    monkeypatch.setattr(SampleSolver, "run", lambda solver: runs.append(1) or run(solver))
    data["X"] = np.hstack([data["X"], np.random.default_rng(1).normal(size=(ROWS, 300))])
    data["X"][40] *= 1 + outlier
    together, alone = both_ways(served, pls.cross_validate, text, data, folds=4, repeats=2)
    assert runs and together.notes == alone.notes
    pd.testing.assert_frame_equal(together.predictions(), alone.predictions(), rtol=1e-6)
