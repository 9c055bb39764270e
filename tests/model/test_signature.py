"""The signature's table, and the section `report` of a spec."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls

from ..helpers import close, run_text, study

DATA = 'X = read("genes.csv")\nS = read("samples.csv")\npathway = read("pathways.csv")\n'
SPARSE = DATA + "class ~ X, method=sPLS-DA, keepX=3\n"
COLUMNS = ["feature", "label", "block", "group", "component", "weight", "highest_class", "vip", "stability"]


def signature_of(files, text):
    return run_text(files, text, out="out"), pd.read_csv("out/signature.csv")


@pytest.mark.usefixtures("no_plots")
class TestTable:
    def test_every_column(self, files):
        genes, samples, pathways = study()
        pd.DataFrame({"gene": genes.columns, "symbol": genes.columns.str.upper()})[::-1].to_csv(
            "about.csv", index=False
        )
        formula = "class ~ X | pathway, method=gPLS-DA, keepX=2\nstability(n=8)\nreport(labels=symbol)"
        result, table = signature_of(files, DATA + 'about = read("about.csv")\n' + formula)
        names, selected = table["feature"], result.model.selected()
        assert list(table) == COLUMNS and table["block"].isna().all()
        assert table[["feature", "component"]].values.tolist() == selected[["feature", "component"]].values.tolist()
        assert list(table["label"]) == list(names.str.upper())
        assert list(table["group"]) == list(pathways.set_index("gene")["pathway"][names])
        assert list(table["highest_class"]) == list(genes.groupby(samples["class"]).mean().idxmax()[names])
        close(table["weight"], selected["weight"])
        close(table["vip"], result.model.vip()[names])
        close(table["stability"], result.stability.features["frequency"][names])

    def test_the_highest_class_is_found_after_the_design(self, files):
        genes, samples, _ = study()
        batch = np.where(samples["class"] == "a", np.arange(36) < 27, np.arange(36) < 9).astype(int)
        genes.add(100 * batch, axis=0).to_csv("genes.csv")
        samples.assign(batch=batch).to_csv("samples.csv")
        _, table = signature_of(files, DATA + "class ~ X, method=PLS-DA, ncomp=1, adjust=batch")
        expected = (genes - genes.groupby(batch).transform("mean")).groupby(samples["class"]).mean().idxmax()
        assert list(table["highest_class"]) == list(expected[table["feature"]]) and expected.nunique() > 1

    def test_a_gene_has_only_the_pathways_that_were_selected(self, files):
        sets = {"weak": "g1 g7 g8 g9 g10 g11 g12", "strong": "g1 g2 g3 g4 g5 g6"}
        (files / "p.gmt").write_text("".join("\t".join([name, "", *sets[name].split()]) + "\n" for name in sets))
        formula = "class ~ X | pathway, method=gPLS-DA, ncomp=1, keepX=1"
        _, table = signature_of(files, DATA.replace("pathways.csv", "p.gmt") + formula)
        assert "g1" in set(table["feature"]) and set(table["group"]) == {"strong"}

    def test_blocks_that_share_names(self, files):
        genes, samples, _ = study()
        other = pd.DataFrame(-genes.to_numpy()[:, ::-1], genes.index, genes.columns)
        other.to_csv("other.csv")
        formula = "class ~ X + Z, method=DIABLO, ncomp=1, keepX=3\nstability(n=4)"
        result, table = signature_of(files, DATA + 'Z = read("other.csv")\n' + formula)
        for name, values in {"X": genes, "Z": other}.items():
            own, shares = table[table["block"] == name], result.stability.features.query("block == @name")
            assert len(own) == 3
            assert list(own["highest_class"]) == list(values.groupby(samples["class"]).mean().idxmax()[own["feature"]])
            close(own["stability"], shares["frequency"][own["feature"]])

    def test_a_numeric_response_has_no_classes(self, files):
        _, table = signature_of(files, DATA + "fat ~ X, method=sPLS, keepX=2")
        assert (
            list(table) == COLUMNS and len(table) == 4 and table[["highest_class", "stability"]].isna().all(axis=None)
        )

    def test_the_metrics_have_the_intervals(self, files):
        result = run_text(files, SPARSE + "validate()\ntest(fraction=0.25)", out="out")
        metrics = json.loads((files / "out/metrics.json").read_text())
        assert metrics["validation"]["interval"] == list(result.validation.interval)
        assert metrics["test"]["interval"] == list(result.test.judgement.interval)


def test_columns_follow_their_samples_through_joins_filters_and_a_test_set(files):
    genes, samples, _ = study()
    genes.iloc[4, 0] = np.nan
    genes.to_csv("genes.csv")
    extra = pd.DataFrame({"site": np.array(list("xyzw"))[np.arange(36) % 4], "nick": "n" + genes.index}, genes.index)
    extra[:0:-1].to_csv("extra.csv")  # in another order, and without the first sample
    sections = "where(subject != 3)\ntest(fraction=0.2)\nreport(colour=fat, marker=site, labels=nick)"
    text = 'E = read("extra.csv")\n' + SPARSE.rstrip() + ", missing=drop\n" + sections
    result = run_text(files, text, out="out")
    table, fitted = pd.read_csv("out/figures/scores_1_2.csv"), pd.read_csv("out/scores_x.csv")["sample"]
    assert list(table["sample"]) == list(extra["nick"][1:].reindex(fitted).fillna("s00"))
    assert list(table["site"].fillna("")) == list(extra["site"][1:].reindex(fitted).fillna(""))
    assert list(table["class"]) == list(samples["class"][fitted])
    close(table["fat"], samples["fat"][fitted])
    close(table[["comp1", "comp2"]], result.model.transform(genes.loc[fitted]))


def test_the_section_changes_no_model_and_is_repeated_from_the_page(files):
    genes, samples, _ = study()
    genes.join(samples[["class", "fat"]]).to_csv("all.csv")
    spec = "data: all.csv\nmodel: class ~ ., method=PLS-DA, ncomp=3\n"
    plain = run_text(files, spec, "plain.yaml")
    shown = run_text(files, spec + "report: {color: fat, components: 2, pdf: true}", "shown.yaml", "out")
    assert shown.model.n_features_in_ == 13 and np.array_equal(shown.model.coef_, plain.model.coef_)
    assert sorted(path.name for path in files.glob("out/figures/scores*")) == [
        f"scores_1_2.{kind}" for kind in ("csv", "pdf", "svg")
    ]
    assert run_text(files, shown.spec, "again.pls").spec == shown.spec and "colour" in shown.spec


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("colour=subjet", "subject"),
        ("marker=fat", "fat has 36 values, and there are 13 markers"),
        ("labels=symbol", "symbol"),
        ("colour=fat, color=fat", "given twice"),
        ("components=1", "components"),
        ("shape=class", "marker"),
    ],
)
def test_a_fault_in_the_section_is_found_before_the_work(files, monkeypatch, settings, message):
    monkeypatch.setattr("pyplsgroup.formula.run._analyse", lambda *_: pytest.fail("The work started."))
    with pytest.raises(pls.PLSError, match=re.escape(message)) as caught:
        run_text(files, SPARSE + f"report({settings})", out="out")
    assert "line 5" in str(caught.value)
