"""The GPU route: on a real GPU if there is one, and always with NumPy standing in for CuPy."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import pyplsgroup as pls
from pyplsgroup.products import cuda
from pyplsgroup.runtime.gpu import open_cupy

from ..helpers import BY_MODE, classes, close, latent, same_model


class Stream:
    def __init__(self, non_blocking=False):
        pass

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
        ones=np.ones,
        subtract=np.subtract,
        asnumpy=np.array,
        cuda=SimpleNamespace(
            Stream=Stream,
            get_current_stream=Stream,
            alloc_pinned_memory=bytearray,
            runtime=SimpleNamespace(getDeviceCount=lambda: devices),
        ),
    )


@pytest.fixture
def gpu():
    try:
        return open_cupy()
    except pls.PLSError:
        pytest.skip("no GPU with CuPy")


@pytest.fixture(params=["stand-in", "gpu"])
def device(request, monkeypatch):
    if request.param == "gpu":
        request.getfixturevalue("gpu")
        yield
        return
    monkeypatch.setitem(sys.modules, "cupy", stand_in())
    with np.errstate(invalid="ignore", over="ignore"):  # a GPU does not warn
        yield


@pytest.mark.parametrize("rows", [None, 1, 7, 59])
def test_the_model_is_that_of_the_cpu(device, rows):
    X, Y = latent()
    X[:, 0] += 1e6
    X[:, 1] = 0.1
    for kind in BY_MODE.values():
        model = kind(3, device="cuda", chunk_rows=rows).fit(X, Y)
        same_model(model, kind(3).fit(X, Y))
        assert not model.x_weights_[1].any()


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i2", "u4", "i8", "f2", "f4", "f8", ">f4"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_every_stored_type_from_a_memory_map(device, monkeypatch, tmp_path, dtype, order):
    monkeypatch.setattr(cuda, "PIECE_BYTES", 200)
    X, Y = latent()
    np.save(tmp_path / "x.npy", np.clip(5 * X, 0, 127).astype(dtype, order=order))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    model = pls.PLSR(3, device="cuda", chunk_rows=25, threads=3).fit(mapped, Y)
    same_model(model, pls.PLSR(3).fit(mapped.astype(float), Y))


def test_a_large_offset_costs_no_digits(device):
    X, Y = latent()
    X = np.round(X * 64)
    model = pls.PLSR(3, device="cuda", chunk_rows=7).fit(X + 2.0**45, Y)
    close(model.coef_, pls.PLSR(3).fit(X, Y).coef_, 1e-12)


def test_an_outlying_first_row(device):
    X, Y = latent(n=2000)
    X[0, :3] = [1e6, -1e9, 1e12]
    model = pls.PLSR(3, device="cuda", chunk_rows=300).fit(X, Y)
    close(model.x_scale_ / X.std(axis=0, ddof=1), np.ones(X.shape[1]), 1e-12)
    same_model(model, pls.PLSR(3).fit(X[::-1], Y[::-1]))


@pytest.mark.parametrize("kind", [pls.PLSR, pls.PLSC])
@pytest.mark.parametrize("row", [0, 41])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "missing"), (np.inf, "infinite"), (1e200, "too large")])
def test_a_bad_cell_is_named(device, kind, row, value, cause):
    X, Y = latent()
    X[row, 4] = value
    with pytest.raises(pls.PLSError, match=cause) as caught:
        kind(2, device="cuda", chunk_rows=25).fit(X, Y)
    assert f"row {row + 1}, column 5" in str(caught.value)


@pytest.mark.parametrize("missing", ["mean", "drop"])
def test_missing_values(device, missing):
    X, Y = latent()
    X = X.astype(np.float32)
    X[[3, 41], 4] = np.nan
    model = pls.PLSR(3, missing=missing, device="cuda", chunk_rows=25).fit(X, Y)
    same_model(model, pls.PLSR(3, missing=missing).fit(X, Y))


def test_a_stream(device):
    X, Y = latent()
    model = pls.PLSR(3, device="cuda")
    for rows in (slice(0, 30), slice(30, 31), slice(31, 60)):
        model.partial_fit(X[rows], Y[rows])
    same_model(model, pls.PLSR(3).fit(X, Y))


def test_folds_and_bigsgpls(device):
    X, y = classes()
    tables = [pls.cross_validate(pls.PLSDA(device=name), X, y).table for name in ("cuda", "cpu")]
    close(*tables)
    close(*(pls.r.bigsgpls(*latent(), GPU=flag)["variates"]["X"] for flag in (True, False)))


def test_copies_that_overlap_the_products_change_nothing(gpu, monkeypatch):
    monkeypatch.setattr(cuda, "PIECE_BYTES", 2**20)
    X, Y = latent(n=30_000, p=3000)
    first, second = (pls.PLSR(3, device="cuda", chunk_rows=2500, threads=threads).fit(X, Y) for threads in (1, 8))
    assert np.array_equal(first.coef_, second.coef_)
    same_model(first, pls.PLSR(3).fit(X, Y))


def test_a_full_gpu_is_reported_and_can_be_used_again(gpu):
    X, Y = latent(p=3000)
    pool = gpu.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(size=2**24)
    try:
        with pytest.raises(pls.PLSError, match="ran out of memory"):
            pls.PLSR(device="cuda").fit(X, Y)
    finally:
        pool.set_limit(size=0)
    same_model(pls.PLSR(device="cuda").fit(X, Y), pls.PLSR().fit(X, Y))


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


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("cuda.runtime.getDeviceCount", RuntimeError("cudaErrorInsufficientDriver"), "GPU and its driver"),
        ("cuda.alloc_pinned_memory", RuntimeError("cudaErrorMemoryAllocation"), "1 MB of page-locked memory"),
        ("cuda.Stream", RuntimeError("cudaErrorDevicesUnavailable"), "NVIDIA driver"),
        ("zeros", MemoryError("Out of memory allocating 512 bytes"), "Lower chunk.rows"),
        ("subtract", RuntimeError("CuPy failed to load libnvrtc.so.12"), "CUDA toolkit"),
        ("subtract", Exception('cannot open source file "cuda_fp16.h"'), "CUDA toolkit"),
        ("ones", ImportError("libcublas.so.12: cannot open shared object file"), "CUDA toolkit"),
        ("asnumpy", RuntimeError("cudaErrorLaunchFailure"), "CUDA failed"),
    ],
)
def test_cuda_errors_become_messages(monkeypatch, call, error, message):
    def fail(*_, **__):
        raise error

    owner = stand_in()
    monkeypatch.setitem(sys.modules, "cupy", owner)
    *path, name = call.split(".")
    for part in path:
        owner = getattr(owner, part)
    setattr(owner, name, fail)
    with pytest.raises(pls.PLSError, match=message) as caught:
        pls.PLSR(device="cuda").fit(*latent())
    assert str(error) in str(caught.value)
