import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
import zarr

import pyplsgroup as pls
from pyplsgroup.data.chunked import Chunked

from ..helpers import close, latent, same_model


@pytest.fixture(autouse=True)
def small_bands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pyplsgroup.io.binary.chunked.IN_MEMORY", 0)
    monkeypatch.setattr("pyplsgroup.data.chunked.BAND_BYTES", (2000, 200_000))


def stored(kind, X):
    zarr.open_group("x.zarr").create_array("in/X", data=X.T.copy() if kind == "turned" else X, chunks=(7, 5))
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("X", data=X, chunks=(7, 5), compression="gzip")
        file["other"] = np.eye(2)
    return {
        "zarr": lambda: "x.zarr",
        "turned": lambda: {"path": "x.zarr", "samples_in": "columns"},
        "hdf5": lambda: {"path": "x.h5", "layer": "X"},
        "zarr object": lambda: zarr.open_array("x.zarr/in/X"),
        "hdf5 object": lambda: h5py.File("x.h5")["X"],
    }[kind]()


@pytest.mark.parametrize("kind", ["zarr", "turned", "hdf5", "zarr object", "hdf5 object"])
@pytest.mark.parametrize("rest", ["", ", adjust=age, weights=w"])
def test_a_chunked_array_gives_what_it_does_in_memory(kind, rest):
    (X, Y), rng = latent(), np.random.default_rng(0)
    formula, others = (
        f"Y ~ X, method=sPLS, keepX=5{rest}",
        {"Y": Y, "age": rng.normal(size=60), "w": rng.uniform(1, 2, 60)},
    )
    both = [others | {"X": each} for each in (stored(kind, X), X)]
    same_model(*(pls.fit(formula, data) for data in both))
    close(*(pls.cross_validate(formula, data).table.fillna(0) for data in both))
    close(*(pls.permutation_test(formula, data, n=5).null for data in both))
    close(*(pls.bootstrap(formula, data, n=5).x_weights["se"] for data in both))


@pytest.mark.parametrize("rest", ["", ", adjust=age"])
def test_folds_share_each_pass(monkeypatch, rest):
    (X, Y), rows, real = latent(), [], Chunked.__getitem__
    monkeypatch.setattr(Chunked, "__getitem__", lambda self, own: rows.append(len(found := real(self, own))) or found)
    data, read = {"X": stored("zarr", X), "Y": Y, "age": np.arange(60.0)}, []
    for folds in (10, 30):
        rows.clear()
        pls.cross_validate(f"Y ~ X{rest}", data, folds=folds)
        read.append((len(rows), sum(rows)))
    assert read[0] == read[1]


def test_a_large_array_is_never_held():
    X = np.random.default_rng(0).normal(size=(20_000, 100))
    zarr.create_array("big.zarr", data=X, chunks=(200, 100))
    data = {"X": "big.zarr", "y": X[:, 0].copy()}
    pls.fit("y ~ X, chunk.rows=500", data)
    tracemalloc.start()
    pls.fit("y ~ X, chunk.rows=500, threads=1", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


def test_the_array_must_be_named_if_there_are_several():
    stored("hdf5", latent()[0])
    with pytest.raises(pls.PLSError, match=r"'X', 'other'.*`layer`"):
        pls.read("x.h5")
    with pytest.raises(pls.PLSError, match="no array 'Z'"):
        pls.read("x.h5", layer="Z")


def test_a_damaged_chunk_is_an_error(tmp_path):
    X, Y = latent()
    stored("zarr", X)
    (tmp_path / "x.zarr/in/X/c/3/1").write_bytes(b"cut")
    with pytest.raises(pls.PLSError, match=r"Cannot read the array x\.zarr"):
        pls.fit("Y ~ X", {"X": "x.zarr", "Y": Y})


@pytest.mark.parametrize("name", ["x.npy", "x.zarr", "x.csv"])
def test_a_missing_code_is_declared_or_refused(name):
    rng = np.random.default_rng(0)
    calls, y = rng.integers(3, size=(60, 10), dtype=np.int8), rng.normal(size=60)
    calls[41, 2] = calls[50, 3] = -127
    np.save("x.npy", calls)
    zarr.create_array("x.zarr", data=calls, chunks=(7, 5))
    pd.DataFrame(calls).add_prefix("rs").to_csv("x.csv", index=False)
    expected = pls.fit("y ~ X, missing=mean", {"X": np.where(calls < 0, np.nan, calls), "y": y})
    same_model(pls.fit("y ~ X, missing=mean", {"X": {"path": name, "na": -127}, "y": y}), expected)
    for undeclared in (calls, "x.npy", "x.zarr"):
        with pytest.raises(pls.PLSError, match="row 42, column 3 is -127"):
            pls.fit("y ~ X, missing=mean", {"X": undeclared, "y": y})
    calls[55, 0] = 100  # so they are no genotypes
    assert pls.fit("y ~ X", {"X": calls, "y": y}).x_mean_[2] < 0


def test_a_missing_code_is_no_class(tmp_path):
    (tmp_path / "x.csv").write_text("kind,a,b\n1,1,2\n2,3,1\n-9,2,2\n1,0,5\n2,4,4\n")
    assert len(pls.fit("kind ~ ., method=PLS-DA, missing=drop", {"t": {"path": "x.csv", "na": -9}}).classes_) == 2


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    frame = pd.DataFrame(latent()[0], pd.Index([f"s{i}" for i in range(60)], name="id")).add_prefix("g")
    (tmp_path / "parts").mkdir()
    for k in range(12):
        frame[5 * k : 5 * k + 5].to_parquet(f"parts/part.{k}.parquet")
    pd.testing.assert_frame_equal(pls.read("parts"), frame)
    frame.assign(site=np.repeat(["A", "B"], 30)).to_parquet("by_site.parquet", partition_cols=["site"])
    assert pls.read("by_site.parquet")["site"].tolist() == ["A"] * 30 + ["B"] * 30
    frame[:2].drop(columns="g3").to_parquet("parts/part.12.parquet")
    with pytest.raises(pls.PLSError, match="differ in the columns 'g3'"):
        pls.read("parts")
