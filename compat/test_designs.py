"""`multilevel` and `study` beside mixOmics, which gets the rows as they are and applies the design itself."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.preprocessing import levels
from pyplsgroup.r import bridge
from tests.helpers import classes, close

DATA = 'X = read("genes.csv")\nS = read("samples.csv")\n'
NEW_SUBJECTS, NEW_STUDY = "\ntest(fraction=0.3, by=subject)", "\ntest(fraction=0.25, by=site)"
KNOWN_STUDIES = "\ntest(fraction=0.3)"


@pytest.fixture
def tables():
    """Subjects and sites of unequal sizes, in no order. The signal is weak, so that the distances disagree."""
    rng = np.random.default_rng(2)
    X, y = classes(120, 15, signal=0.5)
    subject = np.repeat(np.arange(40), np.tile([2, 3, 4, 3], 10))
    site = np.repeat([2, 10, 1, 30], [24, 42, 18, 36])
    X = X * np.sqrt(site)[:, None] + 2 * rng.normal(size=(40, 15))[subject] + 60
    fat, protein = (X[:, :2] + rng.normal(size=(120, 2))).T
    samples = {"class": y, "subject": subject, "site": site, "fat": fat, "protein": protein}
    ids = pd.Index([f"s{i}" for i in range(120)], name="id")
    order = rng.permutation(120)
    return pd.DataFrame(X, ids).add_prefix("g").iloc[order].copy(), pd.DataFrame(samples, ids).iloc[order].copy()


@pytest.fixture
def compare(tmp_path, tables):
    def run(text):
        for name, table in zip(("genes", "samples"), tables, strict=True):
            table.to_csv(tmp_path / f"{name}.csv")
        (tmp_path / "spec.pls").write_text(DATA + text)
        return pls.compare(tmp_path / "spec.pls")

    return run


DESIGNS = [
    ("", "multilevel=subject" + NEW_SUBJECTS),
    ("mint.", "study=site" + KNOWN_STUDIES),
    ("mint.", "study=site" + NEW_STUDY),
]


@pytest.mark.parametrize(("prefix", "design"), DESIGNS)
@pytest.mark.parametrize(
    ("function", "formula"),
    [
        ("splsda", "class ~ X, method=sPLS-DA, ncomp=3, keepX=c(5, 3, 15)"),
        ("splsda", "class ~ X, method=PLS-DA, distance=centroid, scale=FALSE"),
        ("splsda", "class ~ X, method=sPLS-DA, ncomp=3, keepX=6, distance=mahalanobis"),
        ("spls", "fat ~ X"),
        ("spls", "fat + protein ~ X, method=sPLS, keepX=5, keepY=1"),
        ("spls", "fat + protein ~ X, method=sPLS, mode=canonical, keepX=5"),
    ],
)
def test_a_design_agrees(compare, needs_r, function, formula, prefix, design):
    needs_r("mixOmics")
    result = compare(f"{formula}, {design}")
    assert result.reference.startswith(f"mixOmics::{prefix}{function} ")
    assert result.passed and result.tolerance == 1e-8, result
    assert ("predictions" in result.differences) == ("canonical" not in formula)
    assert ("classes" in result.equal) == (function == "splsda")


@pytest.mark.parametrize("design", ["multilevel=subject", "study=site"])
def test_r_applies_the_design_itself(compare, needs_r, monkeypatch, design):
    needs_r("mixOmics")
    standardise = levels.standardise_by_level
    monkeypatch.setattr(
        levels,
        "standardise_by_level",
        lambda chunk, codes, means, factors: standardise(chunk, codes, means * 0.99, factors),
    )
    assert not compare(f"fat ~ X, {design}").passed


@pytest.mark.parametrize("design", ["multilevel=subject", "study=site"])
@pytest.mark.parametrize("missing", ["drop", "median"])
def test_gaps_and_constant_columns(compare, tables, needs_r, design, missing):
    needs_r("mixOmics")
    genes, samples = tables
    genes.loc["s6", "g1"] = np.nan
    genes["g7"] = samples["site"]
    genes.loc[samples["site"] == 10, "g2"] = 60
    result = compare(f"class ~ X, method=sPLS-DA, keepX=5, missing={missing}, {design}")
    assert result.passed, result
    assert any("did not check" in note for note in result.notes) == (missing == "median")


def test_a_study_that_lacks_a_class(compare, tables, needs_r):
    needs_r("mixOmics")
    samples = tables[1]
    samples.loc[(samples["site"] == 10) & (samples["class"] == "a"), "class"] = "b"
    result = compare("class ~ X, method=sPLS-DA, keepX=5, study=site")
    assert result.passed, result


def test_steps_that_r_does_not_take_are_named(compare, needs_r):
    needs_r("mixOmics")
    result = compare("fat ~ X, transform.x=clr, transform.y=log, study=site")
    assert result.passed, result
    assert "did not check them: clr(0) of X, then log of Y." in result.summary()


def test_the_log_ratio_before_the_subjects(tables, needs_r):
    needs_r("mixOmics")
    genes, samples = tables
    arguments = {"logratio": "CLR", "multilevel": samples[["subject"]], "tol": 1e-24}
    theirs = bridge.from_r(
        bridge.fit("mixOmics", "splsda", genes.to_numpy(), samples["class"].astype("category").array, arguments)
    )
    ours = pls.fit("class ~ X, method=PLS-DA, transform.x=clr, multilevel=subject", {"X": genes, "S": samples})
    close(abs(ours.x_weights_), abs(theirs["loadings"]["X"]), 1e-8)


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("fat ~ X, adjust=protein", "no `adjust`"),
        ("fat ~ X, weights=site", "no `weights`"),
        ("class ~ X, method=PLS-DA, weights=balanced", "no `weights`"),
        ("fat ~ X, multilevel=subject, study=site", "not both"),
        ("fat ~ X | blocks(5), method=gPLS, keepX=1, multilevel=subject", "`multilevel`, and it has no group penalty"),
        ("fat + protein ~ X, method=CCA, study=site", "`study`, and not with mode=cca"),
        ("fat + protein ~ X, method=sPLS, keepY=1, study=site", "keepY alone"),
        ("fat ~ X, method=sPLS, keepX=2, rules=bigsgPLS, study=site", "rules=bigsgPLS"),
    ],
)
def test_a_design_that_r_lacks(compare, formula, reason):
    with pytest.raises(pls.PLSError, match=f"R cannot fit this model: .*{reason}"):
        compare(formula)
