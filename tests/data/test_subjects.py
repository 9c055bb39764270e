"""Rows that belong together stay together, whether or not anyone says so."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls

from ..helpers import run_text

DA = "y ~ f*, method=PLS-DA"


def biopsies(header="subject", seed=0, subjects=20):
    """Noise, in which a subject's four rows are nearly alike."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(subjects), 4)
    X = rng.normal(size=(subjects, 40))[who] + 0.1 * rng.normal(size=(len(who), 40))
    return pd.DataFrame(X).add_prefix("f").assign(y=np.where(who % 2, "case", "control"), **{header: who + 100 * seed})


@pytest.mark.parametrize("header", ["subject", "Patient ID", "donor_number", "animal.no", "FamilyID", "mouse"])
def test_a_repeating_column_of_subjects_is_the_default(header):
    result = pls.cross_validate(DA, biopsies(header))
    assert result.scheme == f"5 folds, by {header}" and result.score > 0.25
    assert "default `by`" in result.summary()
    assert pls.cross_validate(DA, biopsies(header), by="none").score < 0.1


def test_every_kind_of_resampling_says_so():
    sparse, table = "y ~ f*, method=sPLS-DA, ncomp=1, keepX=", biopsies()
    results = pls.tune(f"{sparse}tune(1, 9)", table), pls.permutation_test(DA, table, n=3)
    for result in (*results, pls.stability(f"{sparse}3", table, n=3), pls.bootstrap(DA, table, n=3)):
        assert "default `by`" in result.summary() and "default `by`" not in str(result.doubts)


@pytest.mark.parametrize("header", ["subject_age", "family_history", "batch"])
def test_other_headers_are_no_subjects(header):
    assert pls.cross_validate(DA, biopsies(header)).scheme == "5 folds"


def test_nor_is_the_response_or_a_constant():
    table = biopsies("batch").rename(columns={"y": "patient"}).assign(donor="d1")
    assert pls.cross_validate("patient ~ f*, method=PLS-DA", table).scheme == "5 folds"


def test_copies_stay_in_one_fold_but_rows_that_chance_repeats_do_not():
    table = biopsies("batch")[::4]
    copied = pd.concat([table] * 3, ignore_index=True)
    folds = pls.cross_validate(pls.PLSDA(), copied.filter(like="f"), copied["y"]).folds["fold"]
    assert (folds.groupby(np.arange(60) % 20).nunique() == 1).all()
    genotypes = np.random.default_rng(0).integers(3, size=(200, 3))
    assert pls.cross_validate(pls.PLSR(), genotypes, genotypes.sum(axis=1)).scheme == "5 folds"


def evaluated(folder, training, test, more=""):
    training.to_csv(folder / "a.csv", index=False)
    test.to_csv(folder / "b.csv", index=False)
    return run_text(folder, f't = read("a.csv")\n{DA}\ntest(t="b.csv"{more})').test


def test_a_test_set_shares_no_rows_and_no_subjects(tmp_path):
    table = biopsies()
    with pytest.raises(pls.PLSError, match="8 of the 48 test rows had the values"):
        evaluated(tmp_path, table[:40], table[32:], ", by=none")
    with pytest.raises(pls.PLSError, match="share 20 values of subject"):
        evaluated(tmp_path, table[::2], table[1::2])
    assert evaluated(tmp_path, table[::2], table[1::2], ", by=none").metrics["error"] < 0.1


def test_the_interval_of_a_test_set_counts_its_subjects(tmp_path):
    new = biopsies(seed=1)
    named, unnamed = (evaluated(tmp_path, biopsies(), each).judgement for each in (new, new.drop(columns="subject")))
    assert named.score == unnamed.score and np.ptp(named.interval) > 1.6 * np.ptp(unnamed.interval)
