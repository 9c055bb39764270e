"""Which column is which feature, whatever holds the table."""

import zipfile
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pyplsgroup as pls
from pyplsgroup.data.read_options import ReadOptions
from pyplsgroup.io.opening import read_table

from ..helpers import close, study
from ..io.test_text import read

GENES, SAMPLES, PATHWAYS = (table.reset_index(drop=True) for table in study())
FAT = SAMPLES["fat"]
EXPECTED = pls.PLSR(3).fit(GENES, FAT).predict(GENES)
KINDS = {
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "Arrow table": pa.Table.from_pandas,
    "Arrow batch": pa.RecordBatch.from_pandas,
}


@pytest.fixture(params=KINDS)
def convert(request):
    return KINDS[request.param]


def test_other_frames_keep_their_names(convert):
    model = pls.PLSR(3).fit(convert(GENES), convert(FAT.to_frame()))
    assert list(model.feature_names_in_) == list(GENES)
    close(model.predict(convert(GENES.iloc[:, ::-1].assign(extra="text")))[:, 0], EXPECTED)
    with pytest.raises(pls.PLSError, match="lacks 1 column that the model needs: 'g2'"):
        model.predict(convert(GENES.rename(columns={"g2": "other"})))


def test_other_frames_in_formulas(convert):
    formula = "class ~ X | pathway, method=gPLS-DA, keepX=1, adjust=fat"
    data = {"X": GENES, "samples": SAMPLES, "pathway": PATHWAYS}
    converted = {name: convert(table.iloc[:, ::-1]) for name, table in data.items()}
    close(pls.fit(formula, converted).decision_function(converted), pls.fit(formula, data).decision_function(data))


@pytest.mark.parametrize("series", [pl.Series, lambda values: pa.chunked_array([values])])
def test_nulls_of_other_series_are_missing(series):
    labels = [None, *SAMPLES["class"][1:]]
    model = pls.PLSDA(missing="drop").fit(GENES, series(labels))
    close(model.coef_, pls.PLSDA().fit(GENES[1:], labels[1:]).coef_)


def test_a_series_of_arrays_is_a_matrix():
    close(pls.PLSR(3).fit(pl.Series(GENES.to_numpy()), FAT).predict(GENES), EXPECTED)


@pytest.mark.parametrize("order", [slice(None, None, -1), [1, 0, *range(2, 12)]])
def test_numbered_columns_are_names(order):
    frame = pd.DataFrame(GENES.to_numpy())
    model = pls.PLSR(3).fit(frame, FAT)
    close(model.predict(frame[list(frame)]), EXPECTED)
    close(model.predict(frame.iloc[:, order]), EXPECTED)
    with pytest.raises(pls.PLSError, match="numbered out of order"):
        pls.PLSR(3).fit(frame.to_numpy(), FAT).predict(frame.iloc[:, order])


COUNTS = np.ma.masked_greater((GENES.to_numpy() * 10).astype(int), 30)
MASKED = {
    "whole numbers": lambda: da.from_array(COUNTS, (10, 5)),
    "masked lazily": lambda: da.ma.masked_greater(da.from_array(COUNTS.data / 1, 10), 30),
    "undeclared": lambda: da.from_delayed(dask.delayed(COUNTS.astype)(float), COUNTS.shape, float),
}


@pytest.mark.parametrize("name", MASKED)
def test_dask_masks_are_missing(name):
    expected = pls.PLSR(missing="mean").fit(COUNTS.astype(float).filled(np.nan), FAT)
    close(pls.PLSR(missing="mean").fit(MASKED[name](), FAT).coef_, expected.coef_)
    with pytest.raises(pls.PLSError, match="missing"):
        pls.PLSR().fit(MASKED[name](), FAT)


@pytest.mark.parametrize("labels", [np.arange(36) % 3, SAMPLES["class"].to_numpy(str)])
def test_masked_dask_labels_are_missing(labels):
    masked = da.from_array(np.ma.masked_array(labels, np.arange(36) < 2), 10)
    close(pls.PLSDA(missing="drop").fit(GENES, masked).coef_, pls.PLSDA().fit(GENES[2:], labels[2:]).coef_)


IDS = ["s1", "s2", "s3"]
WRITE_TABLE = [
    ('"y"\n"s1" 1.5\n"s2" NA\n"s3" 3\n', IDS, {"y": ["1.5", None, "3"]}),
    ("y\ns1 1.5\ns2 NA\ns3 3\n", IDS, {"y": ["1.5", None, "3"]}),
    ('"y"\n"s1" "P 1"\n"s2" "P 2"\n"s3" "P 3"\n', IDS, {"y": ["P 1", "P 2", "P 3"]}),
    ('"y"\n"s1" "a,b"\n"s2" "c;d"\n"s3" "a,b"\n', IDS, {"y": ["a,b", "c;d", "a,b"]}),
    ('"a" "b"\n"s1" 1 4\n"s2" 2 5\n"s3" 3 6\n', IDS, {"a": ["1", "2", "3"], "b": ["4", "5", "6"]}),
    ('"a" "b"\n1.5 4\n2 5\n', None, {"a": ["1.5", "2"], "b": ["4", "5"]}),
    ("a b\n1.5 4\n2 5\n", None, {"a": ["1.5", "2"], "b": ["4", "5"]}),
    ('"5\\" disc"\n"s1" "\\"a\\", b"\n"s2" "c\\d"\n"s3" "\\""\n', IDS, {'5" disc': ['"a", b', "c\\d", '"']}),
    ('"y"\n"s1"\t"a\\""\n"s2"\t"b"\n"s3"\t"a\\""\n', IDS, {"y": ['a"', "b", 'a"']}),
    ('"y"\n"s1"\t"P1"\n"s2"\t"P2"\n"s3"\t"P3"\n', IDS, {"y": ["P1", "P2", "P3"]}),
    # These are not write.table's.
    ('id,y\ns1,"C:\\"\ns2,"a\\"""\ns3,"b"" c"\n', IDS, {"y": ["C:\\", 'a\\"', 'b" c']}),
    ("tumour stage\nstage 1\nstage 2\nstage 1\n", None, {"tumour stage": ["stage 1", "stage 2", "stage 1"]}),
    ("cell count\n1 250\n2 500\n", None, {"cell count": ["1 250", "2 500"]}),
]


@pytest.mark.parametrize(("text", "ids", "columns"), WRITE_TABLE)
def test_write_table(tmp_path, text, ids, columns):
    table = read(tmp_path, text, "t.txt")
    assert (None if table.ids is None else list(table.ids)) == ids
    assert {name: list(table.labels(j)) for j, name in enumerate(table.columns)} == columns


def test_decimal_commas_in_the_first_column_only(tmp_path):
    assert read(tmp_path, "a;b\n1,5;2\n2,25;3\n").block()[:].tolist() == [[1.5, 2], [2.25, 3]]
    assert read(tmp_path, "s;t\n1,5;2\n2,25;3\n", samples_in="columns").block()[:].tolist() == [[1.5, 2.25], [2, 3]]
    assert list(read(tmp_path, "id;b\n1,500;2\n2,250;3\n").ids) == ["1,500", "2,250"]
    with pytest.raises(pls.PLSError, match="1,500 could have a decimal mark or a thousands separator"):
        read(tmp_path, "a;b\n1,500;2\n2,250;3\n")
    with pytest.raises(pls.PLSError, match="1,5 has a comma, but other columns have decimal points"):
        read(tmp_path, "a;b\n1,5;2.5\n2,25;3.5\n")


ROWS = [["id", "a", "b"], ["s1", 1, 2], ["s2", 3, "#DIV/0!"], ["s3", "#N/A", 6]]


def xlsx(folder):
    """Like the other two, it has ROWS in its second sheet, from B2."""
    book = openpyxl.Workbook()
    sheet = book.create_sheet("data")
    for row in [[], *ROWS]:
        sheet.append([None, *row])
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def xls(folder):
    return Path(__file__).parents[1] / "workbooks" / "errors.xls"


def ods(folder):
    def cell(value):
        if isinstance(value, int):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        error = ' office:string-value="" calcext:value-type="error"' if value.startswith("#") else ""
        return f'<table:table-cell office:value-type="string"{error}><text:p>{value}</text:p></table:table-cell>'

    rows = "".join(f"<table:table-row><table:table-cell/>{''.join(map(cell, row))}</table:table-row>" for row in ROWS)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    content = (
        f'<office:document-content {spaces} xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:'
        'calcext:1.0"><table:table table:name="other"></table:table><table:table table:name="data"><table:table-row>'
        f'<table:table-cell table:number-columns-repeated="4"/></table:table-row>{rows}</table:table>'
        "</office:document-content>"
    )
    with zipfile.ZipFile(folder / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)
    return folder / "t.ods"


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_error_cells_are_not_missing(tmp_path, write):
    table = read_table(write(tmp_path), ReadOptions(sheet="data"))
    np.testing.assert_array_equal(table.block(np.array([0]))[:], [[1], [3], [np.nan]])
    assert "1 error cell, read as text: line 4 has #DIV/0!" in table.notes[0]
    with pytest.raises(pls.PLSError, match=r"sample 's2'\), column 'b' holds '#DIV/0!'"):
        table.block()


def test_a_formula_with_no_result_is_not_missing(tmp_path):
    wide = pd.DataFrame(np.ones((3, 30)), dtype=object).add_prefix("c")
    wide.iloc[1, 27] = "=A2/2"
    wide.to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(pls.PLSError, match="row 2, column 'c27' holds '#UNCALCULATED!'"):
        read_table(tmp_path / "t.xlsx", ReadOptions()).block()


@pytest.mark.parametrize(
    ("formula", "column"),
    [("class ~ X, method=PLS-DA", "class"), ("fat ~ X, adjust=protein", "protein"), ("fat ~ X | sets", "pathway")],
)
def test_an_error_is_no_label(tmp_path, formula, column):
    data = {"X": GENES}
    for name, table in ("samples", SAMPLES), ("sets", PATHWAYS):
        data[name] = tmp_path / f"{name}.xlsx"
        broken = table.astype(object)
        broken.loc[11, broken.columns == column] = "#REF!"
        broken.to_excel(data[name], index=False)
    with pytest.raises(pls.PLSError, match="spreadsheet error '#REF!'"):
        pls.fit(formula, data)


@pytest.mark.parametrize(
    ("right", "message", "width"),
    [
        ("X - protein", "not among the columns before it. To take its effect off the data, write adjust=protein", 12),
        ("X - prot*", r"prot\* leaves nothing out", 12),
        ("g1:g4 - g7", "g7 leaves nothing out", 4),
        ("X - g1 - g1", "g1 leaves nothing out", 11),
        ("X - g2", r"subtract X\$g2", 12),
    ],
)
def test_subtracting_what_is_not_there_warns(right, message, width):
    with pytest.warns(pls.PLSWarning, match=message):
        model = pls.fit(f"fat ~ {right}", {"X": GENES, "samples": SAMPLES, "g2": FAT.to_numpy()})
    assert model.n_features_in_ == width


def test_the_response_and_the_id_may_be_subtracted():
    table = GENES.assign(fat=FAT).rename(index="s{}".format).rename_axis("id")
    assert pls.fit("fat ~ . - fat - id - g1", table).n_features_in_ == 11
