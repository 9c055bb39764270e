"""Dask, on a real cluster of worker processes on loopback."""

import json
import os
import socket
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline

import pyplsgroup as pls
from pyplsgroup.data.cluster import connect

from ..helpers import BY_MODE, classes, cli, close, latent, same_model


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as running:
        yield running


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        yield connected


@pytest.mark.parametrize("mode", BY_MODE)
def test_arrays_give_the_local_model(client, mode):
    X, Y = latent(200)
    lazy = da.from_array(X, chunks=(17, 10)), da.from_array(Y, chunks=(60, -1))
    model = BY_MODE[mode](3, x_penalty=pls.Lasso(8))
    same_model(model.fit(*lazy), BY_MODE[mode](3, x_penalty=pls.Lasso(8)).fit(X, Y))
    assert model.route_ == "moments"


def test_a_frame_with_classes(client):
    X, y = classes(90)
    frame = pd.DataFrame(X).add_prefix("g").assign(kind=np.sort(y))  # some partitions lack a class
    formula = "kind ~ ., method=sPLS-DA, keepX=5"
    lazy, local = pls.fit(formula, dd.from_pandas(frame, npartitions=5)), pls.fit(formula, frame)
    same_model(lazy, local)
    assert list(lazy.predict(dd.from_pandas(frame, npartitions=3)).compute()) == list(local.predict(frame))


def test_columns_of_a_merged_frame_stay_together(client):
    X, Y = latent()
    left, right = pd.DataFrame(X).add_prefix("g"), pd.DataFrame({"y": Y[:, 0], "key": range(60)})[::-1]
    both = dd.from_pandas(left.assign(key=range(60)), npartitions=3).merge(dd.from_pandas(right, npartitions=3))
    same_model(pls.PLSR().fit(both[list(left)], both.y), pls.PLSR().fit(X, Y[:, 0]))


def test_prediction_is_lazy(client, tmp_path):
    X, Y = latent()
    model = pls.PLSR(2).fit(X, Y)

    def noted(piece):
        (tmp_path / "read").touch()
        return piece

    predicted = model.predict(da.from_array(X, chunks=(20, -1)).map_blocks(noted, meta=X[:0]))
    assert not (tmp_path / "read").exists()
    close(predicted.compute(), model.predict(X))
    assert (tmp_path / "read").exists()


def test_a_missing_value_is_placed_in_the_whole(client):
    X, Y = latent()
    X[47, 2] = np.nan
    lazy = da.from_array(X, chunks=(20, -1))
    with pytest.raises(pls.PLSError, match="row 48, column 3"):
        pls.PLSR().fit(lazy, Y)
    for policy in ("drop", "mean"):
        same_model(pls.PLSR(missing=policy).fit(lazy, Y), pls.PLSR(missing=policy).fit(X, Y))


def test_cross_validation(client):
    X, y = classes(90)
    lazy = pls.cross_validate(pls.PLSDA(), da.from_array(X, chunks=(30, -1)), y, folds=3)
    pd.testing.assert_frame_equal(lazy.table, pls.cross_validate(pls.PLSDA(), X, y, folds=3).table)


@pytest.fixture
def arrays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, block in zip("XY", latent(), strict=True):
        np.save(f"{name}.npy", block)
    return {"X": "X.npy", "Y": "Y.npy"}


def write_spec(options=""):
    Path("a.pls").write_text(f'X = read("X.npy")\nY = read("Y.npy")\nY ~ X{options}')


def test_the_flag_and_the_argument_name_a_cluster(cluster, arrays, monkeypatch):
    monkeypatch.setattr("pyplsgroup.data.cluster.SENT_BYTES", 0)
    address, before = cluster.scheduler_address, cluster.scheduler.n_tasks
    write_spec()
    assert json.loads(cli(f"run a.pls --json --out out --scheduler {address}").stdout)["model"]["samples"] == 60
    assert before < (between := cluster.scheduler.n_tasks)
    same_model(pls.load("out/model.npz"), pls.PLSR().fit(*latent()))
    assert address not in pls.fit("Y ~ X", arrays, scheduler=address).summary()
    assert cluster.scheduler.n_tasks > between


def test_an_address_in_text_is_never_called(arrays):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        option = f', scheduler="tcp://127.0.0.1:{listener.getsockname()[1]}"'
        write_spec(option)
        for command in ("run a.pls", f"fit 'Y ~ X{option}' X=X.npy Y=Y.npy"):
            assert "--scheduler" in cli(command).stderr
        cli("check a.pls")
        with pytest.warns(pls.PLSWarning, match="on this machine"):
            same_model(pls.run("a.pls").model, pls.PLSR().fit(*latent()))
        for call in (pls.fit, pls.cross_validate):
            with pytest.warns(pls.PLSWarning, match="on this machine"):
                call(f"Y ~ X{option}", arrays)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_worker_is_killed_during_a_fit(client, tmp_path):
    X, Y = latent(400)
    here = os.getpid()

    def fatal(piece, block_id=None):
        if block_id[0] == 13 and not (tmp_path / "killed").exists() and os.getpid() != here:
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), 9)
        return piece

    model = pls.PLSR(3).fit(da.from_array(X, chunks=(20, -1)).map_blocks(fatal, meta=X[:0]), Y)
    assert (tmp_path / "killed").exists()
    same_model(model, pls.PLSR(3).fit(X, Y))


@pytest.mark.parametrize("rest", ["", ", adjust=age", ", transform.x=variable(5)", ", missing=median"])
def test_folds_of_data_that_fit_no_worker(client, monkeypatch, rest):
    monkeypatch.setattr("pyplsgroup.data.cluster.SENT_BYTES", 0)
    X, y = classes(90)
    both = [{"X": each, "y": y, "age": np.arange(90.0) % 7} for each in (da.from_array(X, chunks=(30, -1)), X)]
    for folds in (3, 9):
        close(*(pls.cross_validate(f"y ~ X, method=PLS-DA{rest}", data, folds=folds).table.fillna(0) for data in both))


def test_each_worker_takes_whole_batches_of_data_that_are_sent_once(cluster, monkeypatch):
    (X, y), formula, sent = classes(60, 400), "y ~ X, method=sPLS-DA, keepX=tune(5, 10), route=passes", []
    submit = Client.submit
    monkeypatch.setattr(
        Client, "submit", lambda self, *given, **more: sent.append(given) or submit(self, *given, **more)
    )
    for call, read in ((pls.permutation_test, lambda r: r.null), (pls.stability, lambda r: r.features)):
        sent.clear()
        remote = call(formula, {"X": X, "y": y}, n=4, scheduler=cluster.scheduler_address)
        close(read(remote), read(call(formula, {"X": X, "y": y}, n=4)))
        assert sum(each[0] is bytes and len(each[1]) >= X.nbytes for each in sent) == 1
        assert 4 < len(sent) < 30


def test_a_worker_is_killed_during_the_permutations(cluster, tmp_path):
    here = os.getpid()

    class Fatal(BaseEstimator, TransformerMixin):
        def fit(self, X, y=None):
            if os.getpid() != here and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), 9)
            self.is_fitted_ = True
            return self

        def transform(self, X):
            return X

    model, (X, Y) = make_pipeline(Fatal(), pls.PLSR()), latent()
    with connect(cluster.scheduler_address):
        remote = pls.permutation_test(model, X, Y, n=6)
    assert (tmp_path / "killed").exists()
    close(remote.null, pls.permutation_test(model, X, Y, n=6).null)
