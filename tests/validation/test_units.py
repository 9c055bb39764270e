"""Subjects and studies stay whole, or stay in their place, in every kind of resampling."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from benchmarks import simulated
from pyplsgroup.formula.binding import bind
from pyplsgroup.formula.problems import parse_formula
from pyplsgroup.formula.scope import Scope
from pyplsgroup.formula.sections import Drawing
from pyplsgroup.validation.bootstrap import Resampler
from pyplsgroup.validation.shuffling import Shuffler
from pyplsgroup.validation.units import units_of

ROWS = np.arange(48)
RNG = np.random.default_rng(0)
FACTS = pd.DataFrame({"c": ROWS % 2, "mouse": ROWS // 2, "lab": ROWS // 16, "age": RNG.normal(size=48)})
X = pd.DataFrame(RNG.normal(size=(48, 8)) + 3 * np.outer(ROWS % 2, np.arange(8) < 3)).add_prefix("g")
TABLE = X.join(FACTS).assign(y=X["g0"] + FACTS["age"], run=ROWS % 3)
DA = "c ~ g*, method=sPLS-DA, ncomp=1, keepX=3"


def problem_of(formula, table=TABLE, by=None):
    return bind(parse_formula(formula, {}), Scope(table), [by]).problem(by, Drawing())


@pytest.mark.parametrize(
    ("settings", "scheme", "whole"),
    [
        ({"by": "lab", "folds": "loo"}, "leave one lab out", "lab"),
        ({"multilevel": "mouse"}, "5 folds, by mouse", "mouse"),
        ({"multilevel": "mouse", "by": "lab", "folds": 3}, "3 folds, by lab", "lab"),
        ({"study": "lab"}, "leave one lab out", "lab"),
        ({"study": "lab", "folds": "loo"}, "leave one lab out", "lab"),
        ({"study": "lab", "folds": 5, "by": "none"}, "5 folds", None),
        ({"study": "lab", "by": "mouse"}, "5 folds, by mouse", "mouse"),
        ({"study": "lab", "multilevel": "mouse"}, "leave one lab out", "lab"),
        ({"study": "lab", "multilevel": "mouse", "folds": 4}, "4 folds, by mouse", "mouse"),
        ({"study": "run", "multilevel": "mouse"}, "5 folds, by mouse", "mouse"),  # a mouse is in two runs
    ],
)
def test_the_design_chooses_the_folds(settings, scheme, whole):
    result = pls.cross_validate(DA, TABLE, **settings)
    assert result.scheme == scheme and result.beats_baseline
    if whole is None:
        assert (result.folds.groupby(TABLE["lab"])["fold"].nunique() == 5).all()
    else:
        assert (result.folds.groupby(TABLE[whole])["fold"].nunique() == 1).all()


def test_an_estimator_and_a_spec_have_the_same_defaults(tmp_path):
    assert pls.cross_validate(pls.PLSDA(study="lab"), X.join(FACTS["lab"]), FACTS["c"]).scheme == "leave one lab out"
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    spec = tmp_path / "spec.yaml"
    spec.write_text(f"model: {DA}, multilevel=mouse\ndata: t.csv\ntest: {{fraction: 0.3}}\nvalidate: {{seed: 1}}\n")
    analysis = pls.run(spec)
    assert analysis.validation.scheme == "5 folds, by mouse"
    assert set(TABLE["mouse"][analysis.test.predictions["sample"] - 1].value_counts()) == {2}


def test_tuning_leaves_out_the_studies_that_remain():
    formula = "c ~ g*, method=sPLS-DA, ncomp=1, keepX=tune(3, 8), study=lab"
    assert pls.tune(formula, TABLE).scheme == "leave one lab out"
    assert len(pls.cross_validate(formula, TABLE[:32]).choices) == 2  # each is tuned within the one other


def test_folds_that_the_design_cannot_have_are_refused():
    with pytest.raises(pls.PLSError, match="`by` splits the rows of one mouse"):
        pls.cross_validate(DA, TABLE, multilevel="mouse", by="run")
    with pytest.raises(pls.PLSError, match=r"two values of lab in every class.* '2'\. Give a number of folds"):
        pls.cross_validate(DA, TABLE.assign(c=TABLE["c"].mask(ROWS < 4, 2)), study="lab")


def test_what_the_design_predicts_alone_is_the_baseline():
    assert "with age alone" in pls.cross_validate("y ~ g*, adjust=age", TABLE).verdict()
    assert "With age alone" in pls.tune("y ~ g*, adjust=age, ncomp=tune(1, 8)", TABLE).summary()
    assert "with no model" in pls.cross_validate(f"{DA}, adjust=age", TABLE).verdict()
    noise = pls.cross_validate("c ~ X, method=PLS-DA, study=lab", simulated.labs(RNG), folds=5)
    assert noise.baseline == pytest.approx((3 + 8 + 3) / 48) and noise.baseline_source == "lab alone"


def shuffler_of(formula, table=TABLE, by=None):
    problem = problem_of(formula, table, by)
    return Shuffler(problem.study, 0, problem.design)


@pytest.mark.parametrize(
    ("design", "by", "kept", "words"),
    [
        ("study=lab", "none", "lab", "between the 48 samples, never out of their lab"),
        ("study=lab", "lab", "lab", "within each of the 3 values of lab"),
        ("multilevel=mouse", None, "mouse", "within each of the 24 values of mouse"),
        ("multilevel=mouse", "lab", "mouse", "within each of the 24 values of mouse, never out of their lab"),
        ("study=lab, adjust=age", None, "lab", "with their age, against the adjusted X"),
    ],
)
def test_shuffles_keep_to_the_design(design, by, kept, words):
    shuffler = shuffler_of(f"{DA}, {design}", by=by)
    permutation_indices = shuffler.permutation_indices(0)
    assert sorted(permutation_indices) == list(ROWS) != list(permutation_indices) and list(
        TABLE[kept][permutation_indices]
    ) == list(TABLE[kept])
    assert shuffler.describe().endswith(words)


def test_a_subject_that_changes_class_does_not_stop_the_others_from_being_exchanged():
    table = TABLE.assign(c=np.where(ROWS == 0, 1, TABLE["mouse"] % 2))
    shuffler = shuffler_of(DA, table, "mouse")
    shuffled = table["c"].to_numpy()[shuffler.permutation_indices(0)].reshape(24, 2)
    assert sorted(shuffled[0]) == [0, 1] and np.array_equal(shuffled[1:, 0], shuffled[1:, 1])
    assert 4 < np.sum(shuffled[1:, 0] != np.arange(1, 24) % 2) < 20
    assert shuffler.describe() == "between the 23 values of mouse with one response, and within the other"


def test_a_weight_is_shuffled_with_its_response():
    study = problem_of(f"{DA}, weights=w", TABLE.assign(w=1 + 2 * TABLE["c"])).study
    shuffled = study.with_responses_of(RNG.permutation(48))
    assert np.array_equal(shuffled.x.weights, 1 + 2 * shuffled.labels.codes)


def test_resamples_take_whole_subjects_and_keep_each_studys_size():
    units = units_of(problem_of(f"{DA}, study=lab, multilevel=mouse").study)
    for counts, size in [(Resampler(units, 0).counts(0), 16), (units.drawn(RNG, 0.5), 8)]:
        drawn = TABLE.iloc[units.rows(counts)]
        assert set(drawn["lab"].value_counts()) == {size} and set(drawn.groupby("mouse")["c"].mean()) == {0.5}


@pytest.mark.parametrize("design", ["study=lab", "multilevel=mouse", "adjust=age, multilevel=mouse, study=lab"])
def test_every_analysis_finds_the_effect_in_every_design(design):
    formula = f"{DA}, {design}"
    assert pls.stability(formula, TABLE, n=5).features["frequency"][:3].min() == 1
    assert pls.bootstrap(formula, TABLE, n=10).x_weights["ratio"][:3].abs().min() > 3
    assert pls.permutation_test(formula, TABLE, n=4, folds=3).p_value == 1 / 5


@pytest.mark.parametrize("study", [None, "lab"])
@pytest.mark.parametrize("function", [pls.stability, pls.bootstrap])
def test_too_few_units_are_named(function, study):
    with pytest.warns(pls.PLSWarning, match="only 3 values of lab, which is too few"):
        result = function(DA, TABLE, n=10, by="lab", study=study)
    assert function is pls.stability or result.x_weights["se"].max() > 0


def test_too_few_arrangements_are_named():
    with pytest.warns(pls.PLSWarning, match="only 20 arrangements"):
        pls.permutation_test(DA, TABLE.assign(c=ROWS // 24, cage=ROWS // 8), n=3, by="cage", folds="loo")
    with pytest.raises(pls.PLSError, match="only 6 arrangements"):
        pls.permutation_test(DA, TABLE.assign(c=ROWS // 24, cage=ROWS // 12), n=3, by="cage", folds="loo")


def repeated(rng, subject, width=60):
    """Noise in which the rows of one subject are alike."""
    return rng.normal(size=(subject.max() + 1, width))[subject] + 0.5 * rng.normal(size=(len(subject), width))


def is_significant(X, Y, subject):
    return pls.permutation_test(pls.PLSC(1), X, Y, n=39, folds="none", by=subject).p_value <= 0.05


def test_shuffling_keeps_its_level_where_cases_have_more_rows_and_finds_an_effect():
    false, found = 0, 0
    for rng in map(np.random.default_rng, range(40)):
        is_case = np.arange(50) < 12
        subject = np.repeat(np.arange(50), 1 + rng.poisson(np.where(is_case, 3.0, 1.0)))
        X, y = repeated(rng, subject), 1.0 * is_case[subject]
        false += is_significant(X, y, subject)
        found += is_significant(X + np.outer(y, np.arange(60) < 20) * 2, y, subject)
    assert false <= 5 and found >= 34


@pytest.mark.parametrize("cases", [3, 10])
def test_a_response_that_follows_from_the_number_of_rows_is_refused(cases):
    subject = np.repeat(np.arange(40), [5] * cases + [2] * (40 - cases))
    with pytest.raises(pls.PLSError, match=r"only 1 arrangement.*Average the rows of each subject"):
        is_significant(repeated(RNG, subject), 1.0 * (subject < cases), subject)


def test_subjects_whose_responses_vary_exchange_whole_sets():
    subject, false, found = np.repeat(np.arange(24), 3), 0, 0
    for rng in map(np.random.default_rng, range(40)):
        level = rng.normal(size=24)[subject]
        X, y = repeated(rng, subject), level + 0.1 * rng.normal(size=72)
        false += is_significant(X, y, subject)
        found += is_significant(X + np.outer(level, np.arange(60) < 20), y, subject)
    assert false <= 5 and found >= 38


def test_whole_sets_go_to_subjects_with_the_same_studies():
    table = TABLE.assign(lab=np.where(ROWS < 24, 0, ROWS % 2))
    shuffler = shuffler_of("y ~ g*, study=lab", table, "mouse")
    permutation_indices = shuffler.permutation_indices(0)
    assert sorted(permutation_indices) == list(ROWS) and list(table["lab"][permutation_indices]) == list(table["lab"])
    assert (
        np.array_equal(permutation_indices[::2] // 2, permutation_indices[1::2] // 2)
        and np.mean(permutation_indices // 2 != ROWS // 2) > 0.5
    )
    assert shuffler.describe().startswith("between and within the 24 values of mouse")
