import gzip
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed, to_bed

import pyplsgroup as pls
from pyplsgroup.data import genotypes
from pyplsgroup.data.genotypes import Genotypes
from pyplsgroup.io.omics.plink import variants_in_ranges

from ..helpers import cli, close, same_model

N, P = 203, 90
DESIGN = "adjust=age + sex + PC1:PC3, missing=mean"


def write(stem, counts, variants, people=None, **more):
    people = [f"P{i}" for i in range(len(counts))] if people is None else people
    about = {
        "iid": people,
        "sid": [f"rs{j}" for j in variants],
        "chromosome": [str(1 + j // 45) for j in variants],
        "bp_position": [100 * (1 + j % 45) for j in variants],
        "allele_1": ["A"] * len(variants),
        "allele_2": ["G"] * len(variants),
    }
    to_bed(f"{stem}.bed", np.ascontiguousarray(counts), about | more)
    return f"{stem}.bed"


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    """The same calls packed and as a frame. The sheet has only some of the people, in another order."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(genotypes, "SLAB", 32)
    monkeypatch.setattr("pyplsgroup.products.costs.POOL_CELLS", 0)
    rng = np.random.default_rng(0)
    counts = rng.binomial(2, rng.uniform(0.05, 0.95, P), (N, P)).astype(float)
    counts[:, 3] = 2
    ids = pd.Index([f"P{i}" for i in range(N)], name="IID")
    sheet = pd.DataFrame(rng.normal(size=(N, 4)), ids, ["age", "PC1", "PC2", "PC3"])
    y = counts[:, 10:15].sum(axis=1) + sheet["PC1"] + rng.normal(size=N)
    sheet = sheet.assign(
        y=y, kind=np.where(y > y.median(), "a", "b"), sex=rng.choice(["F", "M"], N), w=rng.uniform(1, 3, N)
    )
    counts[rng.random(counts.shape) < 0.03] = np.nan
    counts[:, 4] = np.nan
    write("chr1", counts[:, :45], range(45))
    write("chr2", counts[:, 45:], range(45, 90))
    write("all", counts, range(P))
    frame = pd.DataFrame(counts, ids, [f"rs{j}" for j in range(P)])
    groups = {"gene": {f"g{k}": [f"rs{j}" for j in range(5 * k, min(5 * k + 7, P))] for k in range(18)}}
    sheet = sheet.sample(150, random_state=0)
    return {"G": "chr*.bed", "sheet": sheet} | groups, {"G": frame, "sheet": sheet} | groups


@pytest.fixture
def never_expanded(monkeypatch):
    real = Genotypes.__getitem__

    def few_rows(self, rows):
        chunk = real(self, rows)
        assert chunk.size <= 30 * P
        return chunk

    monkeypatch.setattr(Genotypes, "__getitem__", few_rows)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ G, missing=mean",
        f"y ~ G, method=sPLS, keepX=8, {DESIGN}",
        f"y ~ G | gene, method=gPLS, keepX=2, weights=w, {DESIGN}",
        f"kind ~ G | gene, method=sgPLS-DA, keepX=2, alpha.x=0.5, weights=balanced, scale=FALSE, {DESIGN}",
        "y + PC1 ~ G, method=PLS-SVD, missing=mean, adjust=age",
    ],
)
def test_packed_calls_give_what_the_dense_matrix_does(cohort, never_expanded, formula):
    formula += ", ncomp=2, route=passes"
    packed, dense = (pls.fit(formula, data) for data in cohort)
    for name in ("x_weights_", "x_loadings_", "x_scale_", "coef_"):
        close(getattr(packed, name), getattr(dense, name))
    frame, sheet = cohort[1]["G"], cohort[1]["sheet"]
    new = {"G": frame[frame.index.isin(sheet.index)] if "adjust" in formula else frame, "sheet": sheet}
    close(packed.transform(cohort[0]), dense.transform(new))
    close(packed.diagnostics(cohort[0]), dense.diagnostics(new))
    close(*(pls.cross_validate(formula, data).table.fillna(0) for data in cohort))
    close(*(pls.bootstrap(formula, data, n=5).x_weights["se"] for data in cohort))


@pytest.mark.parametrize(
    "rest", ["missing=median", "missing=mean, study=sex", "missing=mean, transform.x=variable(20)"]
)
def test_any_other_step_works_on_expanded_rows(cohort, rest):
    same_model(*(pls.fit(f"y ~ G + age, ncomp=2, {rest}", data) for data in cohort))


def test_tuning_on_packed_calls_chooses_the_same(cohort, never_expanded):
    formula = f"y ~ G | gene, method=gPLS, ncomp=2, keepX=tune(1:9), route=passes, {DESIGN}"
    packed, dense = (pls.tune(formula, data) for data in cohort)
    close(packed.table["rmse"], dense.table["rmse"])


def test_a_variant_that_is_a_covariate_gets_no_weight(cohort):
    calls = cohort[1]["G"]["rs12"]
    data = cohort[0] | {"sheet": cohort[0]["sheet"].assign(lead=calls.fillna(calls[cohort[0]["sheet"].index].mean()))}
    assert not pls.fit("y ~ G, adjust=lead, missing=mean, route=passes", data).x_weights_[12].any()


def test_missing_calls_are_counted_and_placed(cohort, never_expanded):
    count = int(cohort[1]["G"].loc[cohort[1]["sheet"].index].isna().sum().sum())
    with pytest.raises(pls.PLSError, match=f"{count} missing values.*sample 'P0'.*rs4"):
        pls.fit("y ~ G, route=passes", cohort[0])


def test_the_reader_agrees_with_bed_reader(cohort):
    np.testing.assert_array_equal(pls.read("chr*.bed").iloc[:, :P].to_numpy(float), open_bed("all.bed").read())


@pytest.mark.parametrize("program", ["plink1.9", "plink2"])
def test_the_reader_agrees_with_plink(tmp_path, monkeypatch, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    monkeypatch.chdir(tmp_path)
    subprocess.run(
        [program, "--dummy", "37", "50", "0.05", "--make-bed", "--out", "made"], check=True, capture_output=True
    )
    export = ["--recode", "A", "--keep-allele-order"] if program == "plink1.9" else ["--export", "A"]
    subprocess.run([program, "--bfile", "made", *export, "--out", "text"], check=True, capture_output=True)
    packed, text = pls.read("made.bed"), pls.read("text.raw")
    first = pd.read_csv("made.bim", sep=r"\s+", header=None)[4]
    counts_first = np.array([name.split("_")[-1] for name in text.columns[:50]]) == first
    expected = text.iloc[:, :50].to_numpy(float)
    np.testing.assert_array_equal(packed.iloc[:, :50].to_numpy(float), np.where(counts_first, expected, 2 - expected))
    pd.testing.assert_frame_equal(packed.iloc[:, 50:], text.iloc[:, 50:], check_dtype=False)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("chr2.bed", lambda old: old[:-1], "cut off"),
        ("chr2.bed", lambda old: old[:2], "cut off"),
        ("chr2.bed", lambda old: b"\x6c\x1b\x00" + old[3:], "person by person"),
        ("chr2.bed", lambda old: b"xx" + old[2:], "does not start"),
        ("chr2.bim", lambda old: old[: old.rindex(b"\n", 0, -1) + 1], "44 variants of its .bim"),
        ("chr2.bim", lambda old: old[:-5], "row 45 should have six cells"),
        ("chr2.bim", lambda old: old.replace(b"\t300\t", b"\tx\t"), "row 3 has 'x' for its position"),
        ("chr2.fam", lambda old: old.replace(b"P7 ", b"Q7 "), "same people"),
        ("chr1.fam", lambda old: old[: old.rindex(b"\n", 0, -1) + 1], "more people"),
        ("chr1.fam", lambda old: None, "needs chr1.fam"),
    ],
)
def test_files_that_disagree_are_refused(cohort, tmp_path, name, change, words):
    changed = change((tmp_path / name).read_bytes())
    (tmp_path / name).unlink() if changed is None else (tmp_path / name).write_bytes(changed)
    with pytest.raises(pls.PLSError, match=words):
        pls.fit("y ~ G, missing=mean", cohort[0])


@pytest.mark.parametrize("predictors", ["G", "G + age"])
def test_new_files_are_matched_by_variant_and_allele(cohort, predictors):
    data, counts = cohort[0], cohort[1]["G"].to_numpy()
    pls.fit(f"y ~ {predictors}, method=sPLS, keepX=8, ncomp=1, missing=mean", data).save("model.npz")
    model, order = pls.load("model.npz"), np.delete(np.arange(P), [3, 4])[::-1]
    swapped = order % 2 == 0
    alleles = {"allele_1": np.where(swapped, "G", "A"), "allele_2": np.where(swapped, "A", "G")}
    new = write("new", np.where(swapped, 2 - counts[:, order], counts[:, order]), order, **alleles)
    sheet = {"sheet": pd.DataFrame({"age": np.arange(N) / N}, cohort[1]["G"].index)}
    close(model.predict({"G": new} | sheet), model.predict({"G": cohort[1]["G"]} | sheet))
    other = write("other", counts, range(P), allele_2=["C" if j == 12 else "G" for j in range(P)])
    with pytest.raises(pls.PLSError, match="rs12 is A/C, and was A/G"):
        model.predict({"G": other} | sheet)


def test_ranges_make_overlapping_groups(cohort, tmp_path):
    ranges = "track name=genes\nchr1\t1000\t1500\tA\nchr1\t1399\t1600\tB\n2\t0\t100\tA\nchrX\t1\t9\tC\n"
    (tmp_path / "genes.bed.gz").write_bytes(gzip.compress(ranges.encode()))
    listed = {"A": ["rs10", "rs11", "rs12", "rs13", "rs14", "rs45"], "B": ["rs13", "rs14", "rs15"]}
    formula = "y ~ G | gene, method=gPLS, keepX=1, missing=mean"
    same_model(*(pls.fit(formula, cohort[0] | {"gene": each}) for each in ("genes.bed.gz", listed)))
    (tmp_path / "bad.bed").write_text("chr1\t10\t20\tA\nchr1\tten\t20\tB\n")
    with pytest.raises(pls.PLSError, match="line 2"):
        pls.fit(formula, cohort[0] | {"gene": "bad.bed"})


def test_a_spec_with_where_and_test_files_runs_and_predicts(cohort, tmp_path):
    cohort[0]["sheet"].to_csv("sheet.csv")
    (tmp_path / "spec.yaml").write_text(
        f"data: {{G: 'chr*.bed', s: sheet.csv}}\nmodel: y ~ G, method=sPLS, keepX=5, ncomp=1, {DESIGN}\n"
        "where: age > -1\ntest: {fraction: 0.3}\nvalidate: {folds: 3}\n"
    )
    assert "90 columns of 2-bit calls" in cli("check spec.yaml").output
    assert pls.run("spec.yaml", "out").test.metrics["r2"] > 0.5
    assert len(cli("predict out/model.npz G=all.bed s=sheet.csv").stdout.splitlines()) == 151


def test_a_person_who_is_there_twice_stays_in_one_fold(cohort):
    counts = cohort[1]["G"].to_numpy().copy()
    counts[1] = counts[0]
    data = {"G": write("twice", counts, range(P)), "y": np.arange(N) % 7.0}
    assert any("Copies stay together" in note for note in pls.cross_validate("y ~ G, missing=mean", data).notes)


def test_a_range_of_covariates_is_its_columns(cohort):
    data = cohort[1]
    same_model(*(pls.fit("y ~ G, missing=mean", data, adjust=each) for each in ("PC1:PC3", ["PC1", "PC2", "PC3"])))
    with pytest.raises(pls.PLSError, match="looks like an interaction"):
        pls.fit("y ~ G, missing=mean, adjust=age:sex", data)


def test_ranges_may_be_written_as_r_writes_round_numbers(tmp_path):
    variants = pd.DataFrame({"chromosome": "1", "position": [100_000, 100_001, 200_000]}, list("abc"))
    (tmp_path / "genes.bed").write_text("chr1\t1e+05\t200000.0\tgene\n")
    assert variants_in_ranges(tmp_path / "genes.bed", None, variants) == {"gene": ["b", "c"]}
