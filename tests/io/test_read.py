"""`pls.read`, the read flags of `fit`, and the places that messages give."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.io.opening import open_table
from pyplsgroup.io.text.cells import Row
from pyplsgroup.io.text.layout import is_second_header

from ..helpers import cli, same_model


def test_read_gives_a_frame_of_its_own(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("id;a;kind;code;b\ns1;1,5;u;01;NA\ns2;2,25;v;02;3\n")
    columns = {"a": [1.5, 2.25], "kind": ["u", "v"], "code": ["01", "02"], "b": [np.nan, 3]}
    table = pls.read(path)
    pd.testing.assert_frame_equal(table, pd.DataFrame(columns, pd.Index(["s1", "s2"], name="id")))
    np.save(tmp_path / "t.npy", np.eye(2))
    mapped = pls.read(tmp_path / "t.npy")
    mapped.iloc[0, 0] = 5
    assert pls.read([tmp_path / "t.npy"] * 2)[0].tolist() == [1, 0, 1, 0]


def test_read_checks_what_it_is_given(files):
    with pytest.raises(pls.PLSError, match="Did you mean 'samples_in'"):
        pls.read("genes.csv", sample_in="columns")
    with pytest.raises(pls.PLSError, match="Expected a path"):
        pls.read(np.eye(2))


@pytest.mark.parametrize(
    "arguments",
    [
        "X=turned.csv samples=samples.csv --samples-in columns",
        "samples=samples.csv X=turned.csv --samples-in X=columns",
    ],
)
def test_fit_takes_the_read_flags(files, arguments):
    genes = pls.read("genes.csv")
    genes.T.to_csv("turned.csv")
    pd.DataFrame({"y": np.sin(np.arange(len(genes)))}, genes.index).to_csv("samples.csv")
    cli(f"fit 'y ~ X' {arguments} --out results")
    same_model(pls.load("results/model.npz"), pls.fit("y ~ X", {"X": "genes.csv", "samples": "samples.csv"}))
    assert len(cli("predict results/model.npz turned.csv").stdout.splitlines()) == 1 + len(genes)


@pytest.mark.parametrize(("cell", "fault"), [("low", " holds 'low'"), ("inf", " is infinite"), ("NA", ". Fit with")])
@pytest.mark.parametrize(
    ("text", "flags", "place"),
    [
        ("A title\nid,a,b\ns1,1,2\n\ns2,3,{}\ns3,2,7\n", "", "t.csv, line 5, data row 2 (sample 's2'), column 'b'"),
        ("gene,s1,s2,s3\na,1,3,2\n\nb,2,{},7\n", "--samples-in columns", "t.csv, line 4, row 'b', column 's2'"),
        (",gene,s1,s2,s3\n0,a,1,3,2\n1,b,2,{},7\n", "--samples-in columns", "t.csv, line 3, row 'b', column 's2'"),
    ],
)
def test_a_place_is_as_the_file_has_it(files, text, flags, place, cell, fault):
    Path("t.csv").write_text(text.format(cell))
    Path("y.csv").write_text("id,y\ns3,1\ns1,2\ns2,4\n")
    assert place + fault in cli(f"fit 'y ~ X, ncomp=1' X=t.csv samples=y.csv {flags}", 2).output


def test_a_format_with_its_samples_in_columns_is_placed_so(tmp_path):
    path = tmp_path / "t.gct"
    path.write_text("#1.2\n2\t3\nName\tDescription\ts1\ts2\ts3\na\tu\t1\t3\t2\nb\tv\t2\tNA\t7\n")
    with pytest.raises(pls.PLSError, match=r"the first at t\.gct, row 'b', column 's2'"):
        pls.PLSR(1).fit(path, [1, 2, 4])


def test_a_block_of_a_file_can_go_to_another_process(files):
    block = pickle.loads(pickle.dumps(open_table("genes.csv", "X").block()))
    assert block.place(1).startswith("genes.csv, row 2 ")


@pytest.mark.parametrize("second", ["axis,900,902,904,906", "m/z,0.51,0.22,0.73,0.44"])
def test_a_second_header_row_of_numbers(tmp_path, second):
    rows = pd.DataFrame(np.random.default_rng(0).random((6, 4)), list("pqrstu")).to_csv(header=False)
    path = tmp_path / "t.csv"
    path.write_text(f"id,a,b,c,d\n{second}\n{rows}")
    with pytest.raises(pls.PLSError, match=r"line 2 looks like a second header row of numbers.*`skip: 1`"):
        pls.read(path)
    assert list(pls.read(path, skip=1, header=True).columns) == second.split(",")[1:]
    assert len(pls.read(path, header=True)) == 7


def test_samples_are_not_taken_for_a_second_header():
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = rng.integers(6, 30), rng.integers(3, 10)
        for values in (rng.normal(size=shape), rng.poisson(3, shape), rng.random(shape).cumsum(axis=1)):
            assert not is_second_header([Row(i, [f"s{i}", *map(str, row)]) for i, row in enumerate(values)])
