"""The Gram matrix in float64 with AVX-512. Centring while packing spares the two copies that BLAS would need."""

import numpy as np
from llvmlite import ir

from ..runtime.jit import inner_kernel, kernel, prefetch
from .tiles import HEIGHT, host_has, instruction, panels, tile

HAS_AVX512 = host_has("avx512f")
RUN = 120  # rows at a time: three packed panels fit a level 1 cache
LANES, ACROSS = 8, 3
SAMPLED = 32  # rows whose mean stands in for the chunk's, which is corrected for afterwards


def _multiply_add(builder: ir.IRBuilder, total: ir.Value, right: ir.Value, left: ir.Value) -> ir.Value:
    return instruction(builder, "llvm.fma.v8f64", right, left, total)


_tile = tile(ir.VectorType(ir.DoubleType(), LANES), ACROSS, RUN * LANES, _multiply_add)


@inner_kernel()
def _less(row: np.ndarray, shift: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(row)):
        out[j] = row[j] - shift[j]


@kernel
def _products(x: np.ndarray, y: np.ndarray, shift: np.ndarray, packed: np.ndarray, sums: np.ndarray) -> None:
    """Add the products of [x − shift, y − shift, 1] to the lower triangle of `sums`."""
    rows, p, size, width = len(x), x.shape[1], len(shift), len(sums)
    line = np.zeros(width)
    line[size] = 1.0
    run_lines = RUN * x.strides[0] // 64  # cache lines in a run of rows
    lines = 2 * run_lines * HEIGHT * ACROSS * LANES // (width * width) + 1  # shared among the triangle's tiles
    for start in range(0, rows, RUN):
        steps = min(RUN, rows - start)
        for step in range(steps):
            _less(x[start + step], shift, line)
            _less(y[start + step], shift[p:], line[p:])
            for k in range(len(packed)):
                source, target = line[k * LANES :], packed[k, step]
                for lane in range(LANES):
                    target[lane] = source[lane]
        ahead = (start + RUN) * x.strides[0]
        for j in range(0, size + 1, ACROSS * LANES):
            for i in range(j, size + 1, HEIGHT):
                for _ in range(lines):  # the next run arrives a little with each tile
                    prefetch(x, ahead)
                    ahead += 64
                _tile(packed, i * RUN, j * RUN, steps, sums, i * width + j, width)


@kernel
def _centred(sums: np.ndarray, size: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    offset, gram = sums[size, :size] / rows, np.empty((size, size))
    for i in range(size):
        for j in range(i + 1):
            gram[i, j] = gram[j, i] = sums[i, j] - sums[size, i] * offset[j]
    return offset, gram


def double_gram(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the columns of [x, y]: a row near the means, the means less that row, and the centred cross-products."""
    sample = np.hstack([part[:: len(x) // SAMPLED + 1] for part in (x, y)], dtype=float)
    shift = sample[0] + (sample - sample[0]).mean(axis=0)  # exactly the value of a constant column
    count = (len(shift) // (ACROSS * LANES) + 1) * ACROSS
    sums = panels(count * LANES, count, float).reshape(count * LANES, -1)
    _products(x, y, shift, panels(count, RUN, float), sums)
    return shift, *_centred(sums, len(shift), len(x))
