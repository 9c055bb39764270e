"""The Gram kernels that are written in vector instructions, and class sums."""

import numpy as np
import pytest

import pyplsgroup as pls
from pyplsgroup.data.chunks import Execution
from pyplsgroup.data.matrix import Matrix
from pyplsgroup.data.stores import Indicator
from pyplsgroup.products import bytes as byte_products
from pyplsgroup.products import gathering
from pyplsgroup.products.doubles import HAS_AVX512, double_gram
from pyplsgroup.products.moments import Wanted

from ..helpers import BY_MODE, close, latent, same_model

needs_avx512 = pytest.mark.skipif(not HAS_AVX512, reason="the processor lacks AVX-512")


@pytest.mark.parametrize("vnni", {False, byte_products.HAS_VNNI})
@pytest.mark.parametrize(("rows", "p"), [(1, 1), (1027, 29), (2050, 70), (65_536, 3)])
def test_byte_products_are_exact(monkeypatch, vnni, rows, p):
    monkeypatch.setattr(byte_products, "HAS_VNNI", vnni)
    rng = np.random.default_rng(rows)
    x, y = rng.integers(0, 256, (rows, p), np.uint8), rng.integers(-128, 128, (rows, 2), np.int8)
    x[:, 0], y[:, 0] = 255, -128  # the largest sums there are
    x.flags.writeable = y.flags.writeable = False
    both = np.c_[x, y].astype(int)
    mean, gram = byte_products.byte_gram(x, y)
    assert np.array_equal(mean, both.sum(0) / rows)
    assert np.array_equal(gram, (rows * both.T @ both - np.outer(both.sum(0), both.sum(0))) / rows)


@needs_avx512
@pytest.mark.parametrize("rows", [2, 120, 121, 1003])
@pytest.mark.parametrize("p", [1, 20, 21, 22, 70])
def test_double_products_at_the_edges_of_tiles(rows, p):
    x, y = latent(rows, p, 3)
    both = np.c_[x, y]
    origin, offset, gram = double_gram(x, y)
    close(origin + offset, both.mean(axis=0), 1e-14)
    close(gram, (rows - 1) * np.cov(both.T), 1e-14)


def tiled(monkeypatch, make, X, Y):
    """Models from `double_gram` and from BLAS."""
    calls = []
    monkeypatch.setattr(gathering, "double_gram", lambda x, y: calls.append(len(x)) or double_gram(x, y))
    model = make(3, route="moments", chunk_rows=1150).fit(X, Y)
    assert calls == [1150, 1150]
    monkeypatch.setattr(gathering, "HAS_AVX512", False)
    return model, make(3, route="moments").fit(X, Y)


@needs_avx512
@pytest.mark.parametrize("mode", ["regression", "canonical", "cca"])
@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f8", "F"), ("f4", "C"), (">i2", "C")])
def test_tiled_fits_equal_those_of_blas(monkeypatch, mode, dtype, order):
    X, Y = latent(2300, 70)
    same_model(*tiled(monkeypatch, BY_MODE[mode], np.asarray(X * 20, dtype, order), Y), 1e-11)


@needs_avx512
def test_tiled_fits_bear_offsets_and_constant_columns(monkeypatch):
    X, Y = latent(2300, 70)
    X, Y = np.round(X * 64) / 64, np.round(Y * 64) / 64  # so that adding the offset is exact
    X[:, 5] = 0.1
    model, _ = tiled(monkeypatch, pls.PLSR, X + 1e9 * (np.arange(70) % 2 == 0), Y + 1e9)
    close(model.coef_, pls.PLSR(3).fit(X, Y).coef_, 1e-11)
    assert not model.x_weights_[5].any()


@pytest.mark.parametrize("row", [0, 41])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "1 missing value"), (np.inf, "infinite"), (1e200, "large")])
def test_bad_cells_in_tall_data_are_named(row, value, message):
    for side in range(2):
        blocks = latent(1100, 70)
        blocks[side][row, 5] = value
        with pytest.raises(pls.PLSError, match=message) as caught:
            pls.PLSR(3, route="moments").fit(*blocks)
        assert f"{'XY'[side]}, row {row + 1}, column 6" in str(caught.value)


@pytest.mark.parametrize("dtype", ["f8", "f4", "u1"])
@pytest.mark.parametrize("rows", [90, 1100])
@pytest.mark.parametrize("wanted", [Wanted(), Wanted(xx=True), Wanted(xx=True, yy=True)])
def test_class_sums_give_the_moments_of_the_indicators(wanted, rows, dtype):
    rng = np.random.default_rng(0)
    x = Matrix(rng.integers(0, 256, (rows, 70)).astype(dtype))
    y = Matrix(Indicator(rng.integers(1, 40, rows), 40))  # the first class has no row
    assert gathering.sums_classes(x, y, wanted)
    found = gathering.gather(x, y, wanted, Execution())
    both = np.c_[x[:], y[:]].astype(float)
    expected = (rows - 1) * np.cov(both.T)
    close(found.yx, expected[70:, :70], 1e-13)
    for sums, part, has_gram in ((found.x, slice(70), wanted.xx), (found.y, slice(70, None), wanted.yy)):
        close(sums.mean, both.mean(axis=0)[part], 1e-14)
        close(sums.squares, expected.diagonal()[part], 1e-13)
        if has_gram:
            close(sums.gram, expected[part, part], 1e-13)
    assert found.y.squares[0] == 0 and not found.yx[0].any()


@pytest.mark.parametrize("first_rows", [[[1, 1], [0, 0]], [[2, 0], [0, 1]]])
def test_other_bytes_are_not_taken_for_classes(first_rows):
    x, y = latent(6, 4)[0], np.eye(2, dtype=np.uint8)[[0, 1] * 3]
    y[:2] = first_rows
    close(gathering.of_chunk(Wanted(), x, y).yx, (y - y.mean(axis=0)).T @ x)


def test_a_missing_label_has_no_class():
    assert Indicator(np.array([1, -1, 0]), 2)[:].tolist() == [[0, 1], [0, 0], [1, 0]]
