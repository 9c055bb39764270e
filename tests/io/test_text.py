"""Tables as people save them give the clean file's values, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.data.read_options import ReadOptions
from pyplsgroup.io import reader as spool
from pyplsgroup.io.opening import read_table
from pyplsgroup.io.text import splitting
from pyplsgroup.io.text import splitting as batches

CLEAN = "id,a,b,c\ns1,1.5,-2,3e-2\ns2,4.25,5,6\ns3,0.5,8.75,9\n"
VALUES = [[1.5, -2, 0.03], [4.25, 5, 6], [0.5, 8.75, 9]]
FRAME = pd.DataFrame(VALUES, pd.Index(["s1", "s2", "s3"], name="id"), list("abc"))


def read(folder, text, name="t.csv", **options):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path, ReadOptions(**options))


def assert_clean(table):
    assert list(table.columns) == list("abc")
    assert list(table.ids) == ["s1", "s2", "s3"]
    assert table.block()[:].tolist() == VALUES


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\ns2", "\n\n,,,\ns2") + ",,,\n\n",
    "title": "Liver study\n\n" + CLEAN,
    "padded title": "Liver study,,,\n,,,\n" + CLEAN,
    "comments": "# exported today\n# by the core facility\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "write.csv": CLEAN.replace("id", '""'),
    "write.table": CLEAN.replace("id,", "").replace(",", " "),
    "other ID heading": CLEAN.replace("id", "mouse"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variants_of_a_text_table(tmp_path, name):
    assert_clean(read(tmp_path, VARIANTS[name]))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("name", ["t.csv", "t.tsv.gz", "t.xlsx", "t.parquet"])
def test_formats_and_orientations(tmp_path, name, turned):
    frame, path = FRAME.T.rename_axis("gene") if turned else FRAME, tmp_path / name
    writers = {".xlsx": frame.to_excel, ".parquet": frame.to_parquet, ".csv": frame.to_csv}
    writers.get(path.suffix, lambda path: frame.to_csv(path, sep="\t"))(path)
    assert_clean(read_table(path, ReadOptions(samples_in="columns" if turned else None)))


def test_no_header(tmp_path):
    table = read(tmp_path, "1.5,-2,3e-2\n4.25,5,6\n0.5,8.75,9\n")
    assert (table.columns, table.ids, table.block()[:].tolist()) == (None, None, VALUES)
    assert list(read(tmp_path, CLEAN.split("\n", 1)[1]).ids) == ["s1", "s2", "s3"]
    assert list(read(tmp_path, "ill\nwell\nill\n").labels(0)) == ["ill", "well", "ill"]


def test_numbers_are_read_to_the_last_bit(tmp_path):
    values = np.random.default_rng(0).normal(size=(50, 3)) * [1e-200, 1, 1e200]
    assert np.array_equal(
        read(tmp_path, pd.DataFrame(values, columns=list("abc")).to_csv(index=False)).block()[:], values
    )


@pytest.mark.parametrize(
    ("text", "message", "option", "first"),
    [
        ("400,402,404,406\n.3,.1,.5,.2\n.2,.4,.1,.3\n", "line 1.*header: true", {"header": True}, 0.3),
        ("a;b\n1,234;2,500\n3,100;4,000\n", "line 2: 2,500.*decimal", {"decimal": ","}, 1.234),
        ("a;b\n1.234;2.500\n3.100;4.000\n", "line 2: 2.500.*decimal", {"decimal": "."}, 1.234),
        ("é,b\n1,2\n3,4\n".encode("cp1252"), "not UTF-8.*encoding", {"encoding": "cp1252"}, 1),
        ("a\tb\n1\t2\n3\t4\n".encode("utf-16"), "not UTF-8.*encoding", {"encoding": "utf-16"}, 1),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(tmp_path, text, message, option, first):
    with pytest.raises(pls.PLSError, match=message):
        read(tmp_path, text)
    assert read(tmp_path, text, **option).block()[:][0, 0] == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("8.75", "low"), r"row 3 \(sample 's3'\), column 'b' holds 'low'"),
        ("a,b\n1,2\nlow,3\n4,5\n", "row 2, column 'a' holds 'low'"),
        (CLEAN.replace(",c", ",a"), "duplicate column names: 'a'"),
        (CLEAN.replace(",5,6", ",5"), "line 3 has 3 cells"),
        (CLEAN.replace(",5,6", ",5,6,7"), "line 3 has 5 cells"),
        (CLEAN.replace("s2", '"s2'), "line 3.*quotes"),
        (CLEAN.replace("s2", ""), "row 2 has no sample ID"),
        (CLEAN + "Total,1,2,3\n", "'Total', looks like a summary"),
        (CLEAN.replace("-2", "−2"), "plain minus sign"),
        (CLEAN.replace("1.5", "low"), r"column 'a' holds 'low', which is not a number\.$"),
        ("", "holds no data"),
        ("id,a,b\n", "no rows"),
    ],
)
def test_faults_are_placed(tmp_path, text, message):
    with pytest.raises(pls.PLSError, match=message):
        read(tmp_path, text).block()


def test_a_total_is_not_taken_for_a_feature(tmp_path):
    with pytest.raises(pls.PLSError, match="'Total', looks like a summary"):
        read(tmp_path, CLEAN + "Total,1,2,3\n", samples_in="columns")


def test_files_that_cannot_be_opened(tmp_path):
    with pytest.raises(pls.PLSError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv", ReadOptions())
    for name, content in [
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-12]),
        ("t.xlsx", b"PK"),
        ("t.parquet", b"PAR1"),
        ("t.rds", b"x"),
    ]:
        with pytest.raises(pls.PLSError, match=name):
            read(tmp_path, content, name)


def test_labels_and_ids_stay_as_typed(tmp_path):
    table = read(tmp_path, "sample,class,x\n007,01,1\n08,1,2\n9,Ménière,3\n")
    assert (list(table.ids), list(table.labels(0))) == (["007", "08", "9"], ["01", "1", "Ménière"])
    table = read(tmp_path, "x,mouse,y\n1,10,2\n3,11,4\n", id="mouse")
    assert (list(table.ids), list(table.columns)) == (["10", "11"], ["x", "y"])


def test_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        (FRAME * 2).to_excel(book, sheet_name="raw")
        FRAME.to_excel(book, sheet_name="clean", startrow=2, startcol=1)
    assert_clean(read_table(tmp_path / "t.xlsx", ReadOptions(sheet="clean")))
    assert "the first was read" in read_table(tmp_path / "t.xlsx", ReadOptions()).notes[0]
    with pytest.raises(pls.PLSError, match="Did you mean 'clean'"):
        read_table(tmp_path / "t.xlsx", ReadOptions(sheet="claen"))


@pytest.mark.parametrize("turned", [False, True])
def test_a_table_beyond_the_buffers_is_mapped_from_disk(tmp_path, monkeypatch, turned):
    monkeypatch.setattr(spool, "IN_MEMORY", 500)
    monkeypatch.setattr(batches, "BATCH_CELLS", 20)
    monkeypatch.setattr(splitting, "BATCH_CHARACTERS", 100)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 30))).add_prefix("g").add_prefix("s", axis=0)
    labels = np.resize(["01", "b"], 90)
    whole = frame.assign(label=labels)
    table = read(tmp_path, (whole.T if turned else whole).to_csv(), samples_in="columns" if turned else None)
    assert isinstance(table.values, np.memmap)
    assert np.array_equal(table.block(np.arange(30))[:], frame)
    assert list(table.labels(30)) == list(labels)
