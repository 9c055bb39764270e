"""Formulas, .pls files and YAML specs."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.formula.files import read_spec, spec_from_text
from pyplsgroup.formula.nodes import written
from pyplsgroup.formula.syntax import parse

from ..helpers import ROOT, latent, same_model, study

GENES, SAMPLES, PATHWAYS = study()
DATA = {"X": GENES, "samples": SAMPLES, "pathway": PATHWAYS}


@pytest.mark.parametrize(
    ("side", "columns"),
    [
        (".", ["batch", "gene_1", "gene_2", "HLA-DRB1", "400", "402", "404", "a.b"]),
        (". - batch - gene_*", ["HLA-DRB1", "400", "402", "404", "a.b"]),
        ("gene_* + `HLA-DRB1` + 400:404", ["gene_1", "gene_2", "HLA-DRB1", "400", "402", "404"]),
        ("a.b + # a comment\n 402 + a.b", ["a.b", "402"]),
        ("data$batch + data$gene_*", ["batch", "gene_1", "gene_2"]),
    ],
)
def test_terms(side, columns):
    names = ["y", "batch", "gene_1", "gene_2", "HLA-DRB1", "400", "402", "404", "a.b"]
    frame = pd.DataFrame(latent(p=9)[0], columns=names)
    model = pls.fit(f"y ~ {side}", frame)
    assert list(model.feature_names_in_) == columns
    same_model(model, pls.PLSR().fit(frame[columns], frame["y"]))
    assert model.predict(frame).shape == (60,)


X, Y = latent()
BLOCKS = np.arange(24) // 6


@pytest.mark.parametrize(
    ("formula", "estimator"),
    [
        ("Y ~ X", pls.PLSR()),
        ("Y ~ X, METHOD=pls-svd, n.comp=3, Scale=false", pls.PLSC(3, scale=False)),
        ("Y ~ X, method=PLS-W2A", pls.PLSW2A()),
        ("Y ~ X, method=CCA, ridge.x=0.1, ridge_y=.2", pls.RCCA(x_ridge=0.1, y_ridge=0.2)),
        ("Y ~ X, method=sPLS, keepX=c(4, 2), keepY=3", pls.PLSR(x_penalty=pls.Lasso([4, 2]), y_penalty=pls.Lasso(3))),
        (
            "Y | cuts(2, 5) ~ X | blocks(6), method=gPLS, mode=canonical, keepX=3, keepY=[2, 1]",
            pls.PLSW2A(
                x_groups=BLOCKS,
                y_groups=[0, 0, 1, 1, 1, 2, 2, 2, 2],
                x_penalty=pls.GroupLasso(3),
                y_penalty=pls.GroupLasso([2, 1]),
            ),
        ),
        (
            "Y ~ X | g / blocks(2), method=sgsPLS, keepX=rep(2, 2), alpha.x=0.5, subgroup.x=0.3",
            pls.PLSR(x_groups=BLOCKS, x_subgroups=np.arange(24) // 2, x_penalty=pls.SubgroupLasso(2, 0.5, 0.3)),
        ),
        ("Y ~ X, method=gradPLS, recon.x=0.2, diagonal=TRUE", pls.GradientPLS(x_recon=0.2, diagonal=True)),
    ],
)
def test_a_formula_is_an_estimator(formula, estimator):
    model = pls.fit(formula, {"X": X, "Y": Y, "g": BLOCKS})
    assert type(model) is type(estimator)
    same_model(model, estimator.fit(X, Y))


def test_the_headline_formula_runs_as_written():
    data = {"Y": np.arange(60) % 3, "X": X, "groups": BLOCKS}
    text = pls.fit("Y ~ X | groups, method=sPLS-DA, ncomp=20", data).summary()
    assert "sPLS-DA with 20 components" in text
    assert "keepX was not given" in text and "groups serve only to report" in text


def test_options_as_keywords():
    same_model(
        pls.fit("class ~ X", DATA, method="sPLS-DA", keepX=np.array([3, 2])),
        pls.fit("class ~ X, method=sPLS-DA, keepX=c(3, 2)", DATA),
    )
    with pytest.raises(pls.PLSError, match="ncomp is given twice"):
        pls.fit("fat ~ X, ncomp=2", DATA, ncomp=3)


def test_lists():
    options = parse(
        "y ~ x, keepX=tune(1:3, seq(20, 40, 10), rep(7, 2)), alpha.x=seq(0.1, 0.3, by=0.1)", "lone_formula"
    ).options
    assert options["keepX"].values == (1, 2, 3, 20, 30, 40, 7, 7)
    assert options["alpha.x"] == [0.1, 0.2, 0.3]


@pytest.mark.parametrize(
    ("formula", "underlined", "message"),
    [
        ("class ~ X, method=sPLS-AD", "sPLS-AD", "Did you mean 'sPLS-DA'"),
        ("fat ~ X, ncomps=2", "ncomps", "Did you mean 'ncomp'"),
        ("clas ~ X, method=PLS-DA", "clas", "Did you mean 'class'"),
        ("fat ~ X | pathwya, method=gPLS", "pathwya", "Did you mean 'pathway'"),
        ("fat ~ ~ X", "~", "Expected a name"),
        ("fat ~ X, ncomp=2.5", "2.5", "whole number"),
        ("fat ~ X, keepX=3", "keepX", "does not apply to method=PLS"),
        ("fat ~ X, method=sPLS, keepX=13", "keepX", "only 12 columns"),
        ("fat ~ X, method=sPLS, keepX=tune(1:13)", "keepX", "only 12 columns"),
        ("fat ~ X, method=sPLS, keepX=0", "0", "at least 1"),
        ("fat ~ X, method=sPLS, keepX=c(1, 2, 3)", "keepX", "3 values for 2 components"),
        ("fat ~ X | pathway, method=sgPLS, keepX=2", "method", "needs alpha.x"),
        ("fat ~ X, method=gPLS", "method", "needs groups"),
        ("class ~ X, method=PLS-DA, mode=svd", "mode", "does not apply"),
        ("class ~ X", "class", "method=PLS-DA"),
        ("fat ~ .", ".", "exactly one table"),
        ("fat ~ g5:g2", "g2", "comes before"),
        ("fat ~ X, ncomp=__import__('os')", "__import__", "Expected a number"),
        ("fat ~ X, ncomp=tune(1:1000000000)", "1:1000000000", "limit of 100,000"),
        ("fat ~ X, ncomp=tune(rep(1:1000, 1000))", "rep", "limit of 100,000"),
        ("fat ~ X, ncomp=tune(seq(1, 2, 1e-300))", "seq", "limit of 100,000"),
    ],
)
def test_errors_underline_the_fault(formula, underlined, message):
    with pytest.raises(pls.PLSError, match=message) as caught:
        pls.fit(formula, DATA)
    *_, line, marks = str(caught.value).splitlines()
    assert line[marks.index("^") : len(marks)] == underlined


def test_an_ambiguous_name_can_be_qualified():
    data = {"X": GENES, "a": SAMPLES, "b": SAMPLES.assign(fat=SAMPLES["protein"])}
    with pytest.raises(pls.PLSError, match=r"ambiguous.*a\$fat"):
        pls.fit("fat ~ X", data)
    same_model(pls.fit("b$fat ~ X", data), pls.fit("protein ~ X", DATA))


def test_predictors_from_two_tables():
    model = pls.fit("fat ~ X + protein", DATA)
    joined = GENES.join(SAMPLES["protein"])
    same_model(model, pls.PLSR().fit(joined, SAMPLES["fat"]))
    assert np.allclose(model.predict({"X": GENES, "samples": SAMPLES[::-1]}), model.predict(joined))


YAML = """
model: class ~ X | pathway, method=gPLS-DA, ncomp=3, keepX=tune(1:6)
data:
  X: {path: genes.csv, samples_in: columns, id: no, sheet: 010}
  samples: samples.xlsx   # a comment
  pathway: pathways.gmt
test: {X: new_genes.csv, samples: new_samples.csv}
where: type != QC
validate: {folds: 5, repeats: 010, by: subject, seed: 1}
tuning: {folds: loo}
stability:
"""
PLS = """
X = read("genes.csv", samples_in=columns, id=no, sheet="010")
samples = read("samples.xlsx")
pathway = read("pathways.gmt")
class ~ X | pathway, method=gPLS-DA,
    ncomp=3, keepX=tune(1:6)
test(X="new_genes.csv", samples="new_samples.csv")
where(type != QC)
validate(folds=5, repeats=10, by=subject, seed=1)
tuning(folds=loo)
stability()
"""


def test_yaml_and_pls_give_one_spec():
    spec = spec_from_text(YAML, True)
    assert spec == spec_from_text(PLS, False) == spec_from_text(PLS.replace("\n", "\r\n"), False)
    assert (spec.data["X"].read.id, spec.data["X"].read.sheet) == ("no", "010")
    assert spec.section("tuning") == {"folds": "loo", "repeats": 10, "by": "subject", "seed": 1}


@pytest.mark.parametrize("path", sorted(ROOT.glob("specs/*.[yp][al][ms]*")), ids=lambda path: path.name)
def test_shipped_specs_print_and_parse(path):
    assert spec_from_text(str(spec := read_spec(path)), False) == spec


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{k}: &a{k} [{f'*a{k - 1}, ' * 9}]\n" for k in range(1, 12))


@pytest.mark.parametrize(
    ("text", "is_yaml", "message"),
    [
        ("model: y ~ x\nvalidat: {folds: 5}", True, "line 2.*Did you mean 'validate'"),
        ("model: y ~ x\nvalidate: {fold: 5}", True, "line 2.*Did you mean 'folds'"),
        ("data: t.csv\nmodel: y ~ x, ncmp=2", True, "line 2.*Did you mean 'ncomp'"),
        ("model: y ~ x\nncomp: 3", True, "Write it in the model"),
        ("model: y ~ x\nmodel: z ~ x", True, "line 2.*second"),
        ("model: y ~ x\ndata:\n\tX: a.csv", True, "line 3.*not valid YAML"),
        ("model: !!python/object/apply:os.getcwd []", True, "tags are not used"),
        ("data: t.csv", True, "has no model"),
        pytest.param(BOMB, True, "aliases expand beyond the limit", id="aliases"),
        ("data: &a [*a]", True, "aliases expand beyond the limit"),
        pytest.param("data: " + "[" * 5000, True, "nested deeper", id="deep YAML"),
        pytest.param("y ~ x, ncomp=" + "c(" * 5000, False, "nested deeper", id="deep formula"),
        pytest.param("#" * 1_000_001, False, "limit of 1,000,000 characters", id="long"),
        ('X = open("a.csv")\ny ~ X', False, "line 1.*Data come from read"),
        ('y ~ X\nX = read("a.csv)', False, "line 2.*quote is not closed"),
    ],
)
def test_faulty_specs(text, is_yaml, message):
    with pytest.raises(pls.PLSError, match=message):
        spec_from_text(text, is_yaml)


def test_the_grid_has_a_limit():
    with pytest.raises(pls.PLSError, match="limit of 10,000"):
        pls.fit("fat ~ X | pathway, method=sgPLS, keepX=tune(1:4), alpha.x=tune(seq(0, 1, 0.0001))", DATA)


def test_a_value_may_write_itself():
    class Smoothing:
        def written(self):
            return "savgol(11, 2)"

    assert written([Smoothing(), "snv"]) == "c(savgol(11, 2), snv)"
