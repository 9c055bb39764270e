"""R's files, AnnData and 10x Matrix Market. R and anndata wrote the files in written/, by the scripts there."""

import gzip
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

import pyplsgroup as pls
from pyplsgroup.data.sparse import SparseRows
from pyplsgroup.io.opening import open_table

from ..helpers import REFERENCE, cli, close, same_model

WRITTEN = Path(__file__).parents[1] / "written"
INPUTS = REFERENCE.parent / "inputs"
X = pd.DataFrame(np.sin(np.arange(1, 25)).reshape(4, 6).T, [f"s{i}" for i in range(1, 7)], ["a", "b", "c", "é"])
Y = np.cos(np.arange(1, 7))
GROUP = ["10", "2"] * 3


def same_table(actual, expected):
    assert list(actual.index) == list(expected.index)
    assert list(actual.columns) == list(expected.columns)
    close(actual, expected, 1e-14)


@pytest.mark.parametrize(
    ("file", "options", "expected"),
    [
        ("matrix.rds", {}, X),
        ("turned.rds", {"samples_in": "columns"}, X),
        ("genes.rds", {"samples_in": "columns"}, X),
        ("sparse.rds", {}, X.clip(0)),
        ("sparse.rds", {"samples_in": "columns"}, X.clip(0).T),
        ("frame.rds", {"layer": "NIR"}, X),
        ("study.rda", {"layer": "gene"}, X),
        ("study.rda", {"layer": "study$gene"}, X),
        ("workspace.RData", {"layer": "shuffled$other"}, X[::-1]),
    ],
)
def test_a_matrix_of_r(file, options, expected):
    same_table(pls.read(WRITTEN / file, **options), expected)


def test_what_r_stores_in_a_short_form():
    table = pls.read(WRITTEN / "integers.rds")
    assert list(table.index) == ["1e+05", "0.3", "0.333333333333333"]
    assert list(table.columns) == ["100000", "99999"]
    np.testing.assert_array_equal(table, [[1, 4], [2, 5], [3, np.nan]])
    assert list(pls.read(WRITTEN / "study.rda")["lipid.a"]) == [6, 5, 4, 3, 2, 1]


def test_every_kind_of_na_is_missing():
    table = pls.read(WRITTEN / "gaps.rds")
    assert table.astype(object).fillna("-").to_dict("index") == {
        "p": {"real": 1.5, "whole": "-", "flag": 1, "text": "u", "kind": "-", "day": "2020-02-29"},
        "q": {"real": "-", "whole": 2, "flag": "-", "text": "-", "kind": "k", "day": "-"},
        "r": {"real": "-", "whole": 3, "flag": 0, "text": "NA", "kind": "l", "day": "1969-12-31"},
    }


def test_a_matrix_column_is_named_as_in_r():
    model = pls.fit("y ~ NIR, ncomp=2", WRITTEN / "frame.rds")
    same_model(model, pls.PLSR(2).fit(X, Y))
    close(model.predict(WRITTEN / "matrix.rds"), model.predict(X))


def test_factors_and_the_members_of_a_list():
    expected = pls.PLSDA(1).fit(X, GROUP)
    joined = pls.fit("y ~ X, method=PLS-DA, ncomp=1", {"X": WRITTEN / "matrix.rds", "y": WRITTEN / "factor.rds"})
    listed = pls.fit("group ~ gene, method=PLS-DA, ncomp=1", WRITTEN / "study.rda")
    for model in (joined, listed):
        same_model(model, expected)
        assert list(model.classes_) == ["10", "2"]
        assert list(model.predict(WRITTEN / "study.rda" if model is listed else X)) == list(expected.predict(X))


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("workspace.RData", {}, "run is not data.*`layer`"),
        ("workspace.RData", {"layer": "shuffled"}, "one and other differ in their row names"),
        ("workspace.RData", {"layer": "study$genes"}, "Did you mean 'gene'"),
        ("nested.rds", {}, "the column 'nested' is a list"),
        ("matrix.rds", {"layer": "x"}, "Leave out the read option `layer`"),
        ("matrix.rds", {"sep": ";"}, "`sep` does not apply"),
        ("cells.h5ad", {"layer": "dens"}, "Did you mean 'dense'"),
        ("cells.h5ad", {"samples_in": "columns"}, "samples in rows"),
    ],
)
def test_what_cannot_be_read(file, options, message):
    with pytest.raises(pls.PLSError, match=message):
        pls.read(WRITTEN / file, **options)


@pytest.mark.parametrize("file", ["matrix.rds", "turned.rds", "sparse.rds", "study.rda", "cells.h5ad"])
def test_a_file_that_is_cut_off(file, tmp_path):
    whole = (WRITTEN / file).read_bytes()
    for length in [*range(0, len(whole), len(whole) // 25), len(whole) - 1]:
        (tmp_path / file).write_bytes(whole[:length])
        with pytest.raises(pls.PLSError, match=r"cut off or damaged|Cannot read the AnnData file"):
            pls.read(tmp_path / file)


@pytest.mark.parametrize(
    ("file", "module", "extra"), [("matrix.rds", "rdata.parser", "rds"), ("cells.h5ad", "h5py", "h5ad")]
)
def test_the_extra_is_named(file, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(pls.PLSError, match=rf"pip install .*\[{extra}\]"):
        pls.read(WRITTEN / file)


@pytest.mark.parametrize(
    ("layer", "expected"), [(None, X.clip(0)), ("dense", X), ("csc", 2 * X), ("raw", X.clip(0)[["a", "b"]])]
)
def test_an_h5ad_file(layer, expected):
    table = pls.read(WRITTEN / "cells.h5ad", layer=layer)
    same_table(table.drop(columns=["group", "age", "donor"]), expected)
    assert list(table["group"]) == ["u", "v"] * 3
    assert list(table["donor"]) == list("pqrsté")
    np.testing.assert_array_equal(table["age"], [30, np.nan, 50, 60, 70, 80])
    assert isinstance(table.dtypes["a"], pd.SparseDtype) == (layer != "dense")


class AnnData:
    """What is used of anndata's class, which cannot be installed beside every version of pandas."""

    X = sparse.csr_matrix(X.clip(0))
    obs = pd.DataFrame({"group": pd.Categorical(["u", "v"] * 3), "age": np.arange(6)}, [f"s{i}" for i in range(1, 7)])
    var = pd.DataFrame({"pathway": ["P", "P", "Q", "Q"]}, ["a", "b", "c", "é"])


@pytest.mark.parametrize("cells", [WRITTEN / "cells.h5ad", AnnData()])
def test_obs_is_the_sample_sheet_and_var_the_feature_table(cells):
    options = "method=gPLS-DA, ncomp=1, keepX=1"
    plain = {"X": X.clip(0), "group": ["u", "v"] * 3, "pathway": {"P": ["a", "b"], "Q": ["c", "é"]}}
    expected = pls.fit(f"group ~ X | pathway, {options}", plain)
    for model in (
        pls.fit(f"group ~ X | pathway, {options}", {"X": cells}),
        pls.fit(f"group ~ . | pathway, {options}", cells),
    ):
        same_model(model, expected)
        assert list(model.predict(cells)) == list(expected.predict(X.clip(0)))
    same_model(pls.PLSR(1).fit(cells, Y), pls.PLSR(1).fit(X.clip(0), Y))


COUNTS = pd.DataFrame(
    np.arange(24).reshape(6, 4) * 7 % 5 * 11, [f"AAC{i}-1" for i in range(6)], ["E1", "E2", "NA", "CD3"]
)


@pytest.fixture
def tenx(tmp_path):
    """As Cell Ranger 3 lays them out, with the prefix that GEO gives."""
    mmwrite(tmp_path / "GSM1_matrix.mtx", sparse.coo_array(COUNTS.T.to_numpy()))
    kinds = ["Gene Expression"] * 3 + ["Antibody Capture"]
    features = "".join(f"{name}\tsame\t{kind}\n" for name, kind in zip(COUNTS.columns, kinds, strict=True))
    (tmp_path / "GSM1_features.tsv.gz").write_bytes(gzip.compress(features.encode()))
    (tmp_path / "GSM1_barcodes.tsv").write_text("".join(f'"{name}"\r\n' for name in COUNTS.index))  # as R quotes them
    return tmp_path / "GSM1_matrix.mtx"


def test_10x(tenx):
    zipped = tenx.with_suffix(".mtx.gz")
    zipped.write_bytes(gzip.compress(tenx.read_bytes()))
    for path in (tenx, zipped):
        table = pls.read(path)
        same_table(table, COUNTS.drop(columns="CD3"))
        assert "left out 1 feature of the types 'Antibody Capture'" in table.attrs["notes"][1]
    same_table(pls.read(tenx, layer="Antibody Capture"), COUNTS[["CD3"]])
    assert isinstance(open_table(tenx, "X").values, SparseRows)


def test_10x_that_is_cut_off(tenx):
    whole = tenx.read_bytes()
    expected = pls.read(tenx)
    for length in range(whole.rindex(b" ") + 2):
        tenx.write_bytes(whole[:length])
        with pytest.raises(pls.PLSError, match=r"GSM1_matrix\.mtx"), warnings.catch_warnings(action="ignore"):
            pls.read(tenx)
    tenx.write_bytes(whole.rstrip())
    with pytest.warns(pls.PLSWarning, match="no line end"):
        assert pls.read(tenx).equals(expected)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("4 6 2\n1 1 5x\n2 2 1", "line 3 should have a row, a column and a value, but has '1 1 5x'"),
        ("4 6 2\n1 1 5 0\n2 2 1", "line 3 should have"),
        ("%\n4 6\n1 1 5", "line 3 should have the numbers of rows"),
        ("4 6 2\n1 1 5\n5 2 1", "entry 2 is in row 5 of 4"),
        ("4 6 2\n1 1 5\n1 1 1", "more than once"),
        ("4 6 1\n1 1 5.5", "announces integers, but entry 1 is 5.5"),
    ],
)
def test_10x_that_is_damaged(tenx, lines, message):
    tenx.write_text(f"%%MatrixMarket matrix coordinate integer general\n{lines}\n")
    with pytest.raises(pls.PLSError, match=message):
        pls.read(tenx)


def test_10x_with_the_wrong_files_beside_it(tenx):
    barcodes = tenx.with_name("GSM1_barcodes.tsv")
    barcodes.write_text("\n".join(COUNTS.index[:5]))
    with pytest.raises(pls.PLSError, match=r"has 6 columns, but GSM1_barcodes\.tsv has 5 lines"):
        pls.read(tenx)
    barcodes.unlink()
    with pytest.raises(pls.PLSError, match=r"needs GSM1_barcodes\.tsv beside it"):
        pls.read(tenx)


@pytest.mark.skipif(not INPUTS.is_dir(), reason="no folder of inputs beside the reference data")
@pytest.mark.parametrize(("folder", "title"), [("r_rds", "R data"), ("tenx_mtx", "10x Matrix Market")])
def test_the_reference_inputs(folder, title):
    folder = INPUTS / folder
    expected = pls.fit("group ~ X, method=PLS-DA", {"X": folder / "expected.csv", "samples": folder / "samples.csv"})
    model = pls.run(folder / "spec.yaml").model
    same_model(model, expected)
    assert list(model.feature_names_in_) == list(expected.feature_names_in_)
    assert f"was read as {title}" in cli(f"check {folder}/spec.yaml").output
