"""The GPU route: on a real GPU if there is one, and always with NumPy standing in for CuPy."""

import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

import pyplsgroup as pls
from pyplsgroup.products import cuda

from .helpers import BY_MODE, classes, close, latent, same_model


class Stream(nullcontext):
    def __init__(self, non_blocking):
        super().__init__()

    def synchronize(self):
        pass


def stand_in(devices=1):
    """As much of CuPy as the route uses. It checks the arithmetic, and nothing about streams or the device."""
    sent = []

    class Array(np.ndarray):
        def set(self, values, stream):
            sent.append(values.dtype)
            self[...] = values

    return SimpleNamespace(
        sent=sent,
        empty=Array,
        zeros=np.zeros,
        concatenate=np.concatenate,
        asnumpy=np.array,
        cuda=SimpleNamespace(
            Stream=Stream,
            alloc_pinned_memory=bytearray,
            memory=SimpleNamespace(OutOfMemoryError=MemoryError),
            runtime=SimpleNamespace(getDeviceCount=lambda: devices, CUDARuntimeError=RuntimeError),
        ),
    )


@pytest.fixture(params=["stand-in", "gpu"])
def device(request, monkeypatch):
    if request.param == "stand-in":
        monkeypatch.setitem(sys.modules, "cupy", stand_in())
    try:
        cuda._cupy()
    except pls.PLSError:
        pytest.skip("no GPU with CuPy")


@pytest.mark.parametrize("rows", [None, 7])
def test_the_model_is_that_of_the_cpu(device, rows):
    X, Y = latent()
    X[:, 0] += 1e6
    X[:, 1] = 0.1
    for kind in BY_MODE.values():
        model = kind(3, device="cuda", chunk_rows=rows).fit(X, Y)
        same_model(model, kind(3).fit(X, Y))
        assert not model.x_weights_[1].any()


def test_folds_and_bigsgpls(device):
    X, y = classes()
    tables = [pls.cross_validate(pls.PLSDA(device=name), X, y).table for name in ("cuda", "cpu")]
    close(*tables)
    close(*(pls.r.bigsgpls(*latent(), GPU=flag)["variates"]["X"] for flag in (True, False)))


def test_chunks_travel_in_their_stored_type(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", cupy := stand_in())
    X, y = np.random.default_rng(0).integers(256, size=(60, 8), dtype=np.uint8), np.arange(60) % 3
    same_model(pls.PLSDA(device="cuda", chunk_rows=25).fit(X, y), pls.PLSDA().fit(X, y))
    assert cupy.sent == [np.uint8] * 6


@pytest.mark.parametrize(("cupy", "message"), [(None, r'pip install ".\[cuda\]"'), (stand_in(0), "none was found")])
def test_without_a_gpu(monkeypatch, cupy, message):
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    with pytest.raises(pls.PLSError, match=message):
        pls.PLSR(device="cuda").fit(*latent())
