"""IDX, .npy, converted tables, bigmemory and GMT."""

import gzip
import struct

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.data.read_options import ReadOptions
from pyplsgroup.io.binary.arrays import write_npy
from pyplsgroup.io.omics.genepattern import read_gmt
from pyplsgroup.io.opening import read_table
from pyplsgroup.io.r.bigmemory import write_bigmemory

from ..helpers import classes, idx_bytes, same_model


def read(path):
    return read_table(path, ReadOptions())


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(("code", "dtype"), [(8, "u1"), (9, "i1"), (11, ">i2"), (12, ">i4"), (13, ">f4"), (14, ">f8")])
def test_idx(tmp_path, code, dtype, zipped):
    images = np.random.default_rng(0).integers(0, 100, (7, 2, 3)).astype(dtype)
    path = tmp_path / ("images-idx3-ubyte" + ".gz" * zipped)
    path.write_bytes((gzip.compress if zipped else bytes)(idx_bytes(images, code)))
    assert np.array_equal(read(path).block().chunk(), images.reshape(7, 6))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\0\0\x08\x02" + struct.pack(">2I", 4_000_000_000, 4_000_000_000) + b"abc", "truncated"),
        (b"\0\0\x08\x03\0\0", "ends inside its header"),
        (b"\0\0\x08\x01\0\0\0\x02abc", "extra bytes"),
        (b"id,a,b", "not an IDX file"),
    ],
)
def test_damaged_idx(tmp_path, content, message, zipped):
    path = tmp_path / ("x-ubyte" + ".gz" * zipped)
    path.write_bytes(gzip.compress(content) if zipped else content)
    with pytest.raises(pls.PLSError, match=message):
        read(path)


def test_npy_is_refused_when_truncated_or_pickled(tmp_path):
    np.save(path := tmp_path / "x.npy", np.ones((50, 3)))
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(pls.PLSError, match="truncated"):
        read(path)
    np.save(path, np.array([{"a": 1}], object))
    with pytest.raises(pls.PLSError, match="Python objects"):
        read(path)


def test_a_converted_table_keeps_names_and_labels_and_is_still_a_npy(tmp_path):
    X, y = classes()
    frame = pd.DataFrame(X).add_prefix("gène ").add_prefix("s", axis=0)
    frame.assign(label=y, batch=np.resize(["01", "02"], len(y))).to_csv(source := tmp_path / "t.csv")
    out = tmp_path / "t.npy"
    assert write_npy(read(source), out) == (60, 25)
    assert np.array_equal(np.load(out, mmap_mode="r")[:, :24], X)
    for formula in ("label ~ . - batch", "batch ~ . - label"):
        a, b = (pls.fit(f"{formula}, method=PLS-DA", path) for path in (source, out))
        same_model(a, b)
        assert (list(b.feature_names_in_), list(b.classes_)) == (list(frame), list(a.classes_))
    assert list(read(out).ids) == list(frame.index)
    with pytest.raises(pls.PLSError, match="is an input"):
        write_npy(read(out), out)
    out.write_bytes(out.read_bytes()[:-40])
    with pytest.raises(pls.PLSError, match=r"t\.npy"):
        read(out)


@pytest.fixture
def descriptor(tmp_path):
    write_bigmemory(np.arange(12.0).reshape(4, 3), path := tmp_path / "X.desc")
    return path


def test_bigmemory_is_mapped_read_only(descriptor):
    values = read(descriptor).values
    assert isinstance(values, np.memmap) and not values.flags.writeable
    assert np.array_equal(values, np.arange(12).reshape(4, 3))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("totalRows = 4L", "totalRows = 40000000000", "truncated"),
        ("c(0, 4)", "c(2, 4)", "rowOffset lies outside"),
        ('"double"', '"complex"', "unknown type"),
        ("separated = FALSE", "separated = TRUE", "file per column"),
        ("colNames = NULL", 'colNames = c("a", "b")', "2 colNames for 3"),
        ('"X.bin"', '"Z.bin"', r"Z\.bin: No such file"),
        ("FALSE))", "FALSE", "cut short"),
    ],
)
def test_damaged_descriptors(descriptor, old, new, message):
    descriptor.write_text(descriptor.read_text().replace(old, new))
    with pytest.raises(pls.PLSError, match=message):
        read(descriptor)


def test_gmt(tmp_path):
    (path := tmp_path / "p.gmt").write_bytes('\ufeffp1\t"odd, description\ta\tb\t\t\r\n\r\np 2\t\tb\tc\r\n'.encode())
    assert read_gmt(path) == {"p1": ["a", "b"], "p 2": ["b", "c"]}
    for text, message in [("p1,x,a,b\n", "line 1.*tabs"), ("p\tx\ta\np\tx\tb\n", "line 2 repeats"), ("", "no sets")]:
        path.write_text(text)
        with pytest.raises(pls.PLSError, match=message):
            read_gmt(path)
