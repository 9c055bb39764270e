"""Whole analyses of published data sets, where a folder of them is at hand."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from .helpers import REFERENCE, cli, close, needs_reference, run_text

pytestmark = needs_reference


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    for name in ("srbct", "nutrimouse", "vac18"):
        for path in REFERENCE.glob(f"data/{name}_*"):
            shutil.copyfile(path, tmp_path / path.name)
    monkeypatch.chdir(tmp_path)


def test_srbct_from_two_files_to_a_tuned_report(tmp_path):
    formula = "class ~ X, method=sPLS-DA, ncomp=4, keepX=tune(1:10, seq(20, 300, 10))"
    printed = cli(f"fit '{formula}' X=srbct_gene.csv samples=srbct_samples.csv --out out --json").stdout
    assert json.loads(printed)["tuning"]["optimistic_score"] <= 0.03
    assert "63 samples, 2,308 features, 4 classes" in (tmp_path / "out" / "report.html").read_text()


def test_nutrimouse_groups_by_name_are_the_groups_made_contiguous(tmp_path):
    spec = 'gene = read("nutrimouse_gene.csv")\nlipid = read("{}")\nfamily = read("nutrimouse_lipid_groups.csv")\n'
    spec += "lipid | {} ~ gene | blocks(15), method=gPLS, mode=canonical, keepX=3, keepY=2"
    named = run_text(tmp_path, spec.format("nutrimouse_lipid.csv", "family")).model
    family = pd.read_csv("nutrimouse_lipid_groups.csv", index_col=0).iloc[:, 0].sort_values(kind="stable")
    lipids = pd.read_csv("nutrimouse_lipid.csv", index_col=0)
    lipids[family.index].to_csv("sorted.csv")
    cuts = ", ".join(map(str, family.groupby(family).size().cumsum()[:-1]))
    contiguous = run_text(tmp_path, spec.format("sorted.csv", f"cuts({cuts})")).model
    close(named.y_weights_[lipids.columns.get_indexer(family.index)], contiguous.y_weights_)


def test_vac18_by_subject_shuffled_and_transposed(tmp_path):
    spec = 'X = read({})\nS = read("vac18_samples.csv")\nstimulation ~ X, method=sPLS-DA, keepX=tune(5, 20, 50)\n'
    spec += "validate(folds=4, repeats=2, by=subject, seed=1)"
    first = run_text(tmp_path, spec.format('"vac18_gene.csv"'))
    folds = first.validation.folds.join(pd.read_csv("vac18_samples.csv", index_col=0).rename(str), on="sample")
    assert set(folds.groupby(["repeat", "subject"])["fold"].nunique()) == {1}

    genes = pd.read_csv("vac18_gene.csv", index_col=0)
    genes.iloc[np.random.default_rng(0).permutation(len(genes))].to_csv("shuffled.csv")
    genes.T.to_csv("turned.csv")
    for source in ('"shuffled.csv"', '"turned.csv", samples_in=columns'):
        other = run_text(tmp_path, spec.format(source))
        assert other.tuning.best == first.tuning.best
        close(other.model.coef_, first.model.coef_)
        close(other.validation.table, first.validation.table)
