"""The answer, its interval, the methods paragraph, and the summary that fits a screen."""

import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import pyplsgroup as pls
from pyplsgroup.model.model import model_of
from pyplsgroup.model.summary import notes
from pyplsgroup.preprocessing.step import STEPS, Step
from pyplsgroup.preprocessing.transforms import Log
from pyplsgroup.report.answer import answer
from pyplsgroup.report.paragraph import methods_paragraph
from pyplsgroup.responses.intervals import Sample
from pyplsgroup.validation import test_set

from ..helpers import cli
from ..test_extending import toys  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")
BLOCKS = "(g1:g4) + (g5:g8) + (g9:g12)"


def run(model, sections="", data="{X: genes.csv, s: samples.csv, pathways: pathways.csv}"):
    Path("spec.yaml").write_text(f"model: {model}\ndata: {data}\n{sections}\n")
    return pls.run("spec.yaml")


def results_of(analysis):
    return analysis._results()  # noqa: SLF001


def answer_of(*spec, **more):
    return answer(results_of(run(*spec, **more)))


def paragraph_of(*spec, **more):
    """With its citations checked: each reference is cited, and numbered by its first citation."""
    found = methods_paragraph(results_of(run(*spec, **more)))
    cited = [int(k) for group in re.findall(r" \[([\d, ]+)\]", found.text) for k in group.split(",")]
    assert list(dict.fromkeys(cited)) == list(range(1, len(found.references) + 1))
    assert not re.search(r"None|\bnan\b|[{}]|  | [,.]|,,|\.\.", found.text), found.text
    return found.text, [reference.split()[0] for reference in found.references]


def change_samples(**columns):
    pd.read_csv("samples.csv", index_col=0).assign(**columns).to_csv("samples.csv")


def rows(text):
    return sum(max(1, -(-len(line) // 100)) for line in text.splitlines())


# The interval


def simulated(rng, n, kind, effect, per_subject):
    who = np.arange(n) // per_subject
    X = rng.normal(size=(n, 20))[who] + 0.5 * rng.normal(size=(n, 20))
    hidden = who % 2 if kind == "classes" else rng.normal(size=n)[who]
    X[:, :5] += effect * hidden[:, None]
    y = hidden if kind == "classes" else hidden[:, None] + 0.5 * rng.normal(size=(n, 1 if kind == "one" else 3))
    return X, y, who if per_subject > 1 else None


def evaluated(model, X, y, who):
    study = replace(model.study_of(X, y), subjects=who)
    return test_set.Evaluation(model, test_set.TestSet(study.x, study))


@pytest.mark.parametrize(
    ("estimator", "kind", "effect", "per_subject"),
    [
        (pls.PLSDA(2), "classes", 0, 1),
        (pls.PLSDA(2), "classes", 1.2, 4),
        (pls.PLSR(2), "one", 0, 1),
        (pls.PLSR(2), "one", 1, 1),
        (pls.PLSR(2), "several", 1, 1),
        (pls.PLSC(1), "several", 0, 1),
    ],
)
def test_the_intervals_hold_the_score_on_new_rows(estimator, kind, effect, per_subject):
    """With 100 data sets, a true rate of 95% falls below 88% once in 700 times."""
    crossed, tested, beaten = [], [], []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X, y, who = simulated(rng, 48, kind, effect, per_subject)
        validation, model = pls.cross_validate(estimator, X, y, by=who), model_of(estimator.fit(X, y))
        truth = evaluated(model, *simulated(rng, 1900, kind, effect, 1)).metrics[validation.measure]
        judgement = evaluated(model, *simulated(rng, 40, kind, effect, per_subject)).judgement
        crossed.append(validation.interval.lower <= truth <= validation.interval.upper)
        tested.append(judgement.interval.lower <= truth <= judgement.interval.upper)
        beaten.append(judgement.beats_baseline)
    assert np.mean(crossed) >= 0.88 and np.mean(tested) >= 0.88
    assert np.mean(beaten) <= 0.07 if effect == 0 else np.mean(beaten) > 0.7 / per_subject**2


@pytest.mark.parametrize("errors", [0, 50])
def test_independent_rows_get_wilsons_interval(errors):
    each = np.arange(50)
    found = Sample(each, each, is_crossed=False).error_rate(np.zeros(50, int), (each < errors).astype(int), False)
    assert np.allclose(found, binomtest(errors, 50).proportion_ci(method="wilson"))


def test_studies_that_disagree_widen_the_interval():
    each, truth = np.arange(200), np.arange(200) % 2
    predicted = np.where(each < 40, 1 - truth, truth)  # every error is in the first of four studies
    by_row, by_study = (Sample(each, own, True).error_rate(truth, predicted, True) for own in (each, each // 50))
    assert by_row.upper < 0.3 and by_study.upper > 0.6


# The answer


def test_the_figure_is_the_nested_one(files):
    analysis = run(
        "class ~ X, method=sPLS-DA, keepX=tune(3, 6)", "validate: {folds: 3, by: none}\ntest: {fraction: 0.25}"
    )
    found, validation = answer(results_of(analysis)), analysis.validation
    assert found.lines[0].startswith(f"Nested cross-validation (3 folds): balanced error rate {validation.score:.1%}")
    assert f"{validation.interval.upper:.1%}), against 66.7% with no model; better than chance." in found.lines[0]
    assert found.lines[2].startswith("Test set (9 samples): balanced error rate")


def test_tuning_alone_gives_no_figure(files):
    line = answer_of("fat ~ X, ncomp=tune(1:2)").lines[0]
    assert line.startswith("Not validated") and "`validate`" in line and not re.search(r"\d", line)


def test_a_test_set_says_what_x_adds(files):
    analysis = run("fat ~ X, ncomp=4, adjust=protein", "test: {fraction: 0.4, by: none}")
    judgement, metrics = analysis.test.judgement, analysis.test.metrics
    assert (judgement.score, judgement.baseline) == (metrics["rmse"], metrics["covariates_rmse"])
    assert re.match(r"Test set \(14 samples\): RMSE .* with protein alone; X ", answer(results_of(analysis)).lines[0])


def test_the_signature_counts_each_feature_once(files):
    analysis = run("class ~ X | pathways, method=gPLS-DA, ncomp=3, keepX=1")
    chosen = analysis.model.selected()
    assert answer(results_of(analysis)).lines[1] == (
        f"Signature: {chosen.feature.nunique()} of 12 features in {chosen.group.nunique()} of 4 groups, "
        "over 3 components."
    )
    assert answer_of("fat ~ X, method=sPLS, ncomp=3, keepX=10").lines[1].startswith("Signature: all 12 features")
    assert "(g1:g4 2, g5:g8 2, g9:g12 2)" in answer_of(f"class ~ {BLOCKS}, method=DIABLO, ncomp=1, keepX=2").lines[1]


@pytest.mark.parametrize(
    ("model", "figure", "size"),
    [
        ("fat + protein ~ X", "mean R²", "No selection: the model uses all 12 features."),
        ("fat + protein ~ X, method=CCA", "correlation of the first X and Y scores", "No selection"),
        ("fat + protein ~ X, method=sPLS, mode=svd, ncomp=1, keepX=3, keepY=1", "correlation", "and 1 of 2 responses"),
        ("class ~ X, method=gradPLS-DA", "balanced error rate", "all 12 features"),
    ],
)
def test_every_kind_of_model_has_an_answer(files, model, figure, size):
    for section in ("validate: {folds: 3}", "test: {fraction: 0.3}"):
        first, second = answer_of(model, section).lines
        assert figure in first and "95% interval" in first and size in second


def test_attention_has_no_signature(files):
    results = results_of(run("fat ~ X, method=attnPLS, ncomp=1, epochs=1, attention=none"))
    assert answer(results).lines[1].startswith("No signature: the model uses all 12 features")
    assert "The network had no attention, and was trained for at most 1 epoch." in methods_paragraph(results).text


def test_a_model_with_no_component(files):
    pd.DataFrame({"a": [1, 1, -1, -1] * 4, "b": [2, 2, 0, 0] * 4, "y": [1, -1] * 8}).to_csv("t.csv", index=False)
    analysis = run("y ~ ., method=sPLS, keepX=1", "validate: {folds: 4}", data="t.csv")
    found = answer(results_of(analysis))
    assert "no component" in found.lines[1] and "not shown to be better" in found.lines[0] and found.warnings[1:]
    assert "found no component" in methods_paragraph(results_of(analysis)).text
    assert found.lines[1] in analysis.summary() and found.lines[1] in analysis._repr_html_()


def test_the_gravest_warning_comes_first_and_nothing_is_lost(files):
    change_samples(fat=np.random.default_rng(0).normal(size=36))
    sections = "validate: {folds: 3}\ntest: {X: genes.csv}\nbootstrap: {n: 10}\nwhere: [subject > 0]"
    analysis = run("fat ~ X, ncomp=3, max.iter=1", sections)
    found = answer(results_of(analysis))
    assert "baseline is not beaten" in found.warnings[0]
    assert "`where` left out 3 rows of 36." in found.notes
    said = [*notes(model_of(analysis.model)), *analysis.test.notes, *analysis.bootstrap.notes]
    assert set(said) <= {*found.warnings, *found.notes} and not set(found.warnings) & set(found.notes)
    assert all(message in analysis.summary() for message in (*found.warnings, *found.notes))


@pytest.mark.parametrize("cause", ["edge", "outliers", "few", "converge"])
def test_what_is_warned_of_is_a_warning_of_the_answer(files, cause):
    genes = pd.read_csv("genes.csv", index_col=0)
    model, sections = "fat ~ g*", ""
    if cause == "edge":
        model = "fat ~ X, ncomp=tune(1:3)"
        change_samples(fat=genes.iloc[:, 0] - genes.iloc[:, 1] + genes.iloc[:, 7])
    elif cause == "outliers":
        (20 * genes).rename(lambda name: f"new_{name}").to_csv("new.csv")
        model, sections = "fat ~ X", "validate: {folds: 3}\ntest: {X: new.csv}"
    elif cause == "few":
        model, sections = "class ~ X, method=sPLS-DA, keepX=2", "stability: {n: 5, by: subject}\nwhere: [subject < 6]"
    else:
        model = "class ~ X, method=sPLS-DA, keepX=3, max.iter=1"
    with warnings.catch_warnings(record=True, action="always", category=pls.PLSWarning) as caught:
        found = answer_of(model, sections, data="{X: genes.csv, s: samples.csv}")
    assert caught
    for each in caught:
        assert any(text.startswith(str(each.message)[:30]) for text in found.warnings), each.message


# The paragraph


def test_a_plain_model_cites_little(files):
    text, authors = paragraph_of("fat ~ X")
    assert authors == ["Wold", "Lafaye"] and "36 samples, with 12 features and 1 response (fat)" in text
    assert not re.search("validation|seed|penalty|missing", text) and f"pyplsgroup {pls.__version__}" in text


def test_every_section_is_described(files):
    sections = """validate: {folds: 3, repeats: 2, by: subject, seed: 4}
tuning: {folds: 2, rule: 1se}
test: {fraction: 0.25}
permutation: {n: 3, repeats: 1}
stability: {n: 4, seed: 9}
bootstrap: {n: 5, level: 0.9}"""
    text, authors = paragraph_of(
        "class ~ X | pathways, method=sgPLS-DA, keepX=tune(1:3), alpha.x=c(0.2, 0.7)", sections
    )
    for phrase in (
        "with alpha = 0.2 and 0.7,",
        "The number of groups kept (1 to 3) was chosen by 2-fold cross-validation",
        "within one standard error of the lowest balanced error rate",
        "3-fold cross-validation (2 repeats, keeping the samples of each subject together), with preparation",
        "in 3-fold cross-validation (keeping the samples of each subject together), with tuning repeated",
        "4 random subsamples",
        "at the 90% level",
        "as whole subjects",
        "random seed 4 (stability: 9)",
    ):
        assert phrase in text
    assert authors == ["Barker", "Liquet", "Varma", "Phipson", "Meinshausen", "Efron", "Lafaye"]


def test_rows_left_out_and_steps_in_order(files):
    change_samples(fat=np.r_[np.arange(34.0) ** 0.5, np.nan, np.nan])
    model = "fat ~ X, transform.x=c(variable(9), msc), missing=median, adjust=protein, multilevel=subject, scale=pareto"
    text, authors = paragraph_of(model, "where: [subject > 0, subject < 11]")
    assert "excluded 6 samples that did not meet subject > 0 and subject < 11." in text
    assert re.search("the 9 with.*column medians.*scatter.*each subject.*adjustment for protein.*Pareto", text)
    assert authors == ["Geladi", "Westerhuis", "Wold", "Lafaye"]
    assert "excluded 2 samples with missing values." in paragraph_of("fat ~ X, missing=drop")[0]
    pd.read_csv("samples.csv")[:30].to_csv("samples.csv", index=False)
    assert "excluded 6 samples that were not in samples.csv" in paragraph_of("fat ~ X, missing=drop")[0]


@pytest.mark.parametrize(
    ("model", "sections", "phrase", "author"),
    [
        ("class ~ X, method=OPLS-DA, weights=balanced", "", "2 predictive and 1 orthogonal component (OPLS)", "Trygg"),
        ("fat + protein ~ X, method=CCA, ridge.x=0.5", "", "Ridges of 0.5 and 0 ", "Vinod"),
        ("fat + protein ~ X, method=PLS-SVD", "permutation: {n: 9, folds: none}", "first singular value", "Krishnan"),
        ("fat ~ X, study=lab", "validate: {}", "leave-one-lab-out cross-validation", "Rohart"),
        ("fat ~ X", "validate: {folds: lab}", "cross-validation (3 folds from lab, by subject)", "Wold"),
        ("fat ~ X", "test: {where: lab == A}", "12 samples (those with lab == A)", "Wold"),
        ("fat ~ X, transform.x=savgol(tune(3, 5), 2)", "", "savgol.window (3 or 5)", "Savitzky"),
        (f"fat ~ {BLOCKS}, method=block.sPLS, keepX=tune(1, 2), design=0", "", "kept in g5:g8 (1 or 2)", "Singh"),
        (f"class ~ {BLOCKS}, method=DIABLO, vote=majority", "", "that of most blocks", "Singh"),
    ],
)
def test_other_specs(files, model, sections, phrase, author):
    change_samples(lab=np.repeat(list("ABC"), 12))
    text, authors = paragraph_of(model, sections)
    assert phrase in text and author in authors


def test_a_users_own_step_and_penalty(files, toys):  # noqa: F811
    text, authors = paragraph_of("fat ~ X, method=hardPLS, keepX=c(3, 5), power.x=2, transform.x=lift")
    assert "prepared by the transformation lift, and then centring" in text and authors == ["Wold", "Lafaye"]
    assert "custom penalty (Hard) on the weights of the features, with power = 2, was set to keep 3 and 5" in text


def test_a_new_step_does_not_take_its_parents_words():
    @dataclass(frozen=True)
    class Other(Log):
        name = "other"

    del STEPS["other"]
    assert Other().prose() == "the transformation other"
    assert all(kind.in_prose or kind.prose is not Step.prose for kind in STEPS.values())


# The screen


def test_an_ordinary_summary_and_its_details(files):
    analysis = run(
        "class ~ X, method=sPLS-DA, keepX=tune(2, 4)", "validate: {folds: 3, by: none}\npermutation: {n: 19, by: none}"
    )
    brief, full = cli("run spec.yaml").stdout, cli("run spec.yaml --details").stdout
    assert (brief, full) == (f"{analysis!r}\n", f"{analysis.summary(details=True)}\n")
    assert rows(brief) <= 24 and "--details" in brief.splitlines()[-1]
    for words in ("Sample IDs: 'id'", "Preparation:", "(3 folds)", "shuffled between the 36 samples", "Selected"):
        assert words in brief
    assert analysis.validation.summary() in full and analysis.validation.summary() not in brief


@pytest.mark.parametrize("x", ["g*, method=sPLS-DA", "(g0:g24) + (g25:g49) + (g50:g74), method=DIABLO"])
def test_a_large_model_fits_a_screen(files, x):
    rng, y = np.random.default_rng(0), np.arange(1000) % 200
    table = pd.DataFrame(2 * rng.normal(size=(200, 75))[y] + rng.normal(size=(1000, 75))).add_prefix("g")
    table.assign(kind=[f"kind {k}" for k in y]).to_csv("t.csv", index=False)
    sections = "validate: {folds: 2}\ntest: {fraction: 0.2}\nstability: {n: 2}\nbootstrap: {n: 2}\npermutation: {n: 1}"
    analysis = run(f"kind ~ {x}, ncomp=20, keepX=5, tol=0.05", sections, data="t.csv")
    assert rows(analysis.summary()) <= 40 < rows(analysis.summary(details=True))
    assert rows(analysis.model.summary()) <= 40 and "more components." in analysis.model.summary()
    assert "\n  20: " in analysis.summary(details=True)
    assert "200 classes (4 samples each)" in methods_paragraph(results_of(analysis)).text
