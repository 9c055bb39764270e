"""The exact Gram matrix of byte data.

With AVX-512 VNNI one instruction does 64 byte products. Elsewhere float32 BLAS is used on
runs of rows short enough that every sum is an integer below 2²⁴, and so exact too.
"""

import numpy as np
from llvmlite import ir

from ..runtime.jit import kernel
from .tiles import HEIGHT, host_has, instruction, panels, tile

HAS_VNNI = host_has("avx512vnni")
RUN = 1024  # rows at a time: 128² · 1024 = 2²⁴, and two packed panels fit a level 1 cache
MAX_ROWS = 65_536  # 255 · 128 · 65,536 still fits the 32-bit sums
LANES = 16  # 32-bit words in a vector, and columns in a packed panel


def _multiply_add(builder: ir.IRBuilder, total: ir.Value, right: ir.Value, left: ir.Value) -> ir.Value:
    """The instruction multiplies unsigned by signed bytes, so the right has its sign bits flipped, which adds 128."""
    unsigned = builder.xor(right, right.type([-0x7F7F7F80] * LANES))
    return instruction(builder, "llvm.x86.avx512.vpdpbusd.512", total, unsigned, left)


_tile = tile(ir.VectorType(ir.IntType(32), LANES), 2, RUN // 4 * LANES, _multiply_add)


@kernel
def _interleave(chunk: np.ndarray, row: int, flip: int, words: np.ndarray) -> None:
    """One word per column from four rows, as signed bytes. Rows past the end are zero."""
    if row + 4 <= len(chunk):
        a, b, c, d = chunk[row], chunk[row + 1], chunk[row + 2], chunk[row + 3]
        mask = np.uint32(flip * 0x01010101)
        for j in range(chunk.shape[1]):
            words[j] = (np.uint32(a[j]) | np.uint32(b[j]) << 8 | np.uint32(c[j]) << 16 | np.uint32(d[j]) << 24) ^ mask
        return
    for j in range(chunk.shape[1]):
        word = 0
        for k in range(len(chunk) - row):
            word |= (chunk[row + k, j] ^ flip) << (8 * k)
        words[j] = word


@kernel
def _vnni_gram(x: np.ndarray, x_flip: int, y: np.ndarray, y_flip: int, packed: np.ndarray) -> np.ndarray:
    """The lower triangle of the products of [x, y, 1], with 128 added to the right-hand factor."""
    rows, p, q = len(x), x.shape[1], y.shape[1]
    width, panel = len(packed) * LANES, RUN // 4 * LANES
    sums, words = np.zeros((width, width), np.int32), np.zeros(width, np.uint32)
    for start in range(0, rows, RUN):
        steps = (min(RUN, rows - start) + 3) // 4
        for step in range(steps):
            row = start + 4 * step
            _interleave(x, row, x_flip, words)
            _interleave(y, row, y_flip, words[p:])
            words[p + q] = 0x01010101 >> (8 * max(0, row + 4 - rows))
            for k in range(len(packed)):
                source, target = words[k * LANES :], packed[k, step]
                for lane in range(LANES):
                    target[lane] = source[lane]
        for j in range(0, width, 2 * LANES):
            for i in range(j, p + q + 1, HEIGHT):
                _tile(packed, i // LANES * panel + i % LANES, j // LANES * panel, steps, sums, i * width + j, width)
    return sums


@kernel
def _centred(sums: np.ndarray, size: int, rows: int, bias: int) -> tuple[np.ndarray, np.ndarray]:
    """Column totals and centred products from the lower triangle. Integers until the last division."""
    totals = sums[size, :size].astype(np.int64) - bias * rows
    gram = np.empty((size, size))
    for i in range(size):
        for j in range(i + 1):
            gram[i, j] = gram[j, i] = (rows * (sums[i, j] - bias * totals[i]) - totals[i] * totals[j]) / rows
    return totals, gram


def _float_gram(x: np.ndarray, y: np.ndarray, shift: np.ndarray) -> np.ndarray:
    size = len(shift)
    sums = np.zeros((size + 1, size + 1), np.int32)
    buffer = np.ones((RUN, size + 1), np.float32)
    for start in range(0, len(x), RUN):
        run = buffer[: len(x) - start]
        run[:, : x.shape[1]] = x[start : start + RUN]
        run[:, x.shape[1] : size] = y[start : start + RUN]
        run[:, :size] -= shift.astype(np.float32)
        sums += (run.T @ run).astype(np.int32)
    return sums


def byte_gram(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and centred cross-products of the columns of [x, y], for at most MAX_ROWS rows of bytes."""
    rows, size = len(x), x.shape[1] + y.shape[1]
    x_shift = 128 if x.dtype == np.uint8 else 0  # which makes the bytes signed
    y_shift = 128 if y.dtype == np.uint8 else 0
    shift = np.repeat([x_shift, y_shift], [x.shape[1], y.shape[1]])
    if HAS_VNNI:
        packed = panels((size // (2 * LANES) + 1) * 2, RUN // 4, np.uint32)
        sums = _vnni_gram(x.view(np.uint8), x_shift, y.view(np.uint8), y_shift, packed)
    else:
        sums = _float_gram(x, y, shift)
    totals, gram = _centred(sums, size, rows, 128 if HAS_VNNI else 0)
    return (totals + shift * rows) / rows, gram
