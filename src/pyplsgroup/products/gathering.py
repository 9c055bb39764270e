"""Gathering the moments in one pass over the rows, by the kernel that suits each kind of chunk."""

from functools import partial, reduce

import numpy as np

from ..data import cluster
from ..data.chunks import Execution, reduce_rows, stays_sparse, stored_per_row
from ..data.matrix import Matrix, spans
from ..data.sparse import SparseChunk
from ..data.stores import Indicator
from ..runtime.parallel import serial_blas
from . import kernels
from .bytes import MAX_ROWS, byte_gram
from .doubles import HAS_AVX512, double_gram
from .moments import Moments, SampleSize, SideMoments, Wanted, merge
from .sparse import Split

THIN = 24  # up to this many responses, a fused loop beats centring a copy for BLAS
TILED = 1600  # up to this many columns, `double_gram` finds its sums in cache
SPARSE_GRAM = 0.15  # up to this share of stored cells, XᵀX is formed sooner from them than from dense chunks


def _centred(chunk: np.ndarray, gram: bool, weights: np.ndarray | None = None) -> tuple[SideMoments, np.ndarray]:
    out = np.empty(chunk.shape)
    sums = kernels.centre(chunk, out) if weights is None else kernels.centre_weighted(chunk, weights, out)
    return SideMoments(*sums, out.T @ out if gram else None), out


def _of_floats(wanted: Wanted, x: np.ndarray, y: np.ndarray) -> Moments:
    with np.errstate(invalid="ignore", over="ignore"):
        y_sums, y_centred = _centred(y, wanted.yy)
        if not wanted.xx and (y.shape[1] <= THIN or not wanted.yx):
            factor = y_centred if wanted.yx else np.empty((len(y), 0))
            yx = np.zeros((factor.shape[1], x.shape[1]))
            x_sums = SideMoments(*kernels.thin_cross(x, factor, yx))
            return Moments(SampleSize.of(len(x)), x_sums, y_sums, yx if wanted.yx else None)
        x_sums, x_centred = _centred(x, wanted.xx)
        return Moments(SampleSize.of(len(x)), x_sums, y_sums, y_centred.T @ x_centred if wanted.yx else None)


def _split(wanted: Wanted, shape: tuple[int, ...], origin: np.ndarray, offset: np.ndarray, gram: np.ndarray) -> Moments:
    """From the moments of both blocks side by side, where X has this shape."""
    n, p = shape

    def block(part: slice, keep: bool) -> SideMoments:
        return SideMoments(
            origin[part], offset[part], gram.diagonal()[part].copy(), gram[part, part].copy() if keep else None
        )

    return Moments(SampleSize.of(n), block(slice(p), True), block(slice(p, None), wanted.yy), gram[p:, :p].copy())


def is_tiled(wanted: Wanted, rows: int, p: int, q: int) -> bool:
    """Whether `double_gram` beats BLAS. It also forms YᵀY, which must be wanted or small."""
    return HAS_AVX512 and wanted.xx and rows >= 1000 and 64 <= p + q <= TILED and (wanted.yy or q <= p // 2)


def _of_bytes(wanted: Wanted, x: np.ndarray, y: np.ndarray) -> Moments:
    p = x.shape[1]
    if y.itemsize > 1 or (y.shape[1] > p and not wanted.yy):
        moments = _of_floats(wanted._replace(xx=False), x, y)
        moments.x.gram = byte_gram(x, x[:, :0])[1]
        return moments
    mean, gram = byte_gram(x, y)
    return _split(wanted, x.shape, np.zeros_like(mean), mean, gram)


def _class_numbers(y: np.ndarray) -> np.ndarray | None:
    """Each row's class, if these are class indicators."""
    if y.dtype != np.uint8 or np.count_nonzero(y) != len(y):
        return None
    codes = y.argmax(axis=1)
    return codes if np.all(y[np.arange(len(y)), codes] == 1) else None


def _with_classes(wanted: Wanted, x: np.ndarray, codes: np.ndarray, classes: int) -> Moments:
    """Against class indicators, YᵀX is the class sums: one addition a cell, however many classes there are."""
    rows, counts = len(x), np.bincount(codes, minlength=classes)
    shares = counts / rows
    y_sums = SideMoments(np.zeros(classes), shares, shares * (rows - counts))
    if wanted.yy:
        y_sums.gram = -np.outer(counts, counts) / rows
        np.fill_diagonal(y_sums.gram, y_sums.squares)
    yx = np.zeros((classes, x.shape[1]))
    origin, squares = kernels.class_sums(x, codes, yx)
    with np.errstate(invalid="ignore", over="ignore"):
        total = yx.sum(axis=0)
        x_sums = SideMoments(origin, total / rows, squares - total * total / rows)
    kernels.subtract_outers(yx[None], shares[None], total[None])
    if wanted.xx:
        nothing = np.zeros((rows, 1), np.uint8)
        nothing.flags.writeable = False  # as chunks are, so that the same compiled kernels serve
        x_sums = of_chunk(Wanted(xx=True, yx=False), x, nothing).x
    return Moments(SampleSize.of(rows), x_sums, y_sums, yx)


def _prefers_class_sums(wanted: Wanted, classes: int) -> bool:
    """A few classes cost less as further columns of XᵀX."""
    return wanted.yx and (classes > THIN or not wanted.xx)


def sums_classes(x: Matrix, y: Matrix, wanted: Wanted) -> bool:
    """Whether YᵀX is sure to come from class sums."""
    is_classes = isinstance(y.values, Indicator) and not y.stages
    return is_classes and x.weights is None and _prefers_class_sums(wanted, y.shape[1])


def of_chunk(wanted: Wanted, x: np.ndarray, y: np.ndarray) -> Moments:
    if _prefers_class_sums(wanted, y.shape[1]) and (codes := _class_numbers(y)) is not None:
        return _with_classes(wanted, x, codes, y.shape[1])
    if wanted.xx and x.itemsize == 1:
        return reduce(merge, (_of_bytes(wanted, x[run], y[run]) for run in spans(len(x), MAX_ROWS)))
    if is_tiled(wanted, len(x), x.shape[1], y.shape[1]):
        with np.errstate(invalid="ignore", over="ignore"):
            return _split(wanted, x.shape, *double_gram(x, y))
    return _of_floats(wanted, x, y)


def _of_weighted(wanted: Wanted, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Moments:
    """The weights are a column."""
    with np.errstate(invalid="ignore", over="ignore"):
        x_sums, x_centred = _centred(x, wanted.xx, weights.ravel())
        y_sums, y_centred = _centred(y, wanted.yy, weights.ravel())
        yx = y_centred.T @ x_centred if wanted.yx else None
    return Moments(SampleSize(len(x), float(weights.sum())), x_sums, y_sums, yx)


def _of_sparse(wanted: Wanted, x: SparseChunk, y: np.ndarray, weights: np.ndarray | None = None) -> Moments:
    with np.errstate(invalid="ignore", over="ignore"):
        split = Split.of(x, weights)
        y_sums, y_centred = _centred(y, wanted.yy, split.weights)
        sums = split.sums(y_centred if wanted.yx else y_centred[:, :0], wanted.xx)
    x_sums = SideMoments(sums.origin, sums.offset, sums.squares, sums.gram)
    return Moments(SampleSize(len(x), float(split.weights.sum())), x_sums, y_sums, sums.yx if wanted.yx else None)


def _of_packed(wanted: Wanted, x: Matrix, y: Matrix, execution: Execution) -> Moments:
    weights, responses = x.row_weights(), y.chunk()
    with np.errstate(invalid="ignore", over="ignore"), serial_blas:
        sums = x.packed(execution.threads).sums(responses if wanted.yx else responses[:, :0], weights)
        y_sums = _centred(responses, wanted.yy, weights)[0]
    x_sums = SideMoments(np.zeros(len(sums.mean)), sums.mean, sums.squares)
    return Moments(SampleSize(len(x), float(weights.sum())), x_sums, y_sums, sums.yx if wanted.yx else None)


def sums_stored(x: Matrix, y: Matrix, wanted: Wanted) -> bool:
    """Whether the moments come from the stored values of a sparse X."""
    if not stays_sparse(x) or cluster.is_wanted((x, y)):
        return False
    return not wanted.xx or stored_per_row(x) <= SPARSE_GRAM * x.shape[1]


def chunk_rows(x: Matrix, y: Matrix, wanted: Wanted, execution: Execution) -> int:
    """Enough rows that a chunk's products outweigh the merging of its result."""
    p, q = x.shape[1], y.shape[1]
    if sums_stored(x, y, wanted):
        return execution.rows_per_sparse_chunk(x, q, least_values=p * (q + p * wanted.xx))
    by_classes = sums_classes(x, y, wanted)
    tiled = is_tiled(wanted, len(x), p, 1 if by_classes else q)
    if x.weights is None and ((wanted.xx and x.dtype.itemsize == 1) or (x.in_place and tiled)):
        return execution.rows_per_chunk(p // 5 + (q // 8 if by_classes else q) + 1, 4096)
    if by_classes and not wanted.xx:  # its result is as large as q rows
        return execution.rows_per_chunk(p + q // 8, least=8 * min(p, q, 1024 if x.in_place else 128) + 1)
    if wanted.xx or wanted.yy:
        return execution.rows_per_chunk(p + q, least=1024)
    return execution.rows_per_chunk(p + q, least=8 * min(p, q, 128) + 1 if wanted.yx else 1)


def check_finite(moments: Moments, x: Matrix, y: Matrix) -> Moments:
    for sums, block in ((moments.x, x), (moments.y, y)):
        if not np.isfinite(sums.squares).all():
            block.refuse_non_finite()
    return moments


def gather(x: Matrix, y: Matrix, wanted: Wanted, execution: Execution) -> Moments:
    """One pass over the rows, on the CPU or a cluster."""
    if x.stays_packed and not wanted.xx:
        return _of_packed(wanted, x, y, execution)
    rows = chunk_rows(x, y, wanted, execution)
    join = partial(merge, in_place=True)
    blocks = (x, y) if x.weights is None else (x, y, Matrix(x.weights[:, None]))
    if sums_stored(x, y, wanted):
        return reduce_rows(partial(_of_sparse, wanted), blocks, join, execution, "Cross-products", rows, True)
    task = partial(of_chunk, wanted) if x.weights is None else partial(_of_weighted, wanted)
    return reduce_rows(task, blocks, join, execution, "Cross-products", rows)


def _of_parts(
    wanted: Wanted, x: np.ndarray, y: np.ndarray, parts: np.ndarray, *weights: np.ndarray
) -> dict[int, Moments]:
    task, found = _of_weighted if weights else of_chunk, {}
    for k in np.unique(parts).tolist():
        found[k] = task(wanted, *(Matrix(each[parts[:, 0] == k]).chunk() for each in (x, y, *weights)))
    return found


def _merged_parts(first: dict[int, Moments], second: dict[int, Moments]) -> dict[int, Moments]:
    return first | {k: merge(first[k], own, in_place=True) if k in first else own for k, own in second.items()}


def gather_parts(x: Matrix, y: Matrix, parts: np.ndarray, wanted: Wanted, execution: Execution) -> list[Moments]:
    """The moments of each part of the rows, in one pass. `parts` numbers them from 0."""
    blocks = [x, y, *(Matrix(each[:, None]) for each in (parts, x.weights) if each is not None)]
    rows = chunk_rows(x, y, wanted, execution)
    found = reduce_rows(partial(_of_parts, wanted), blocks, _merged_parts, execution, "Cross-products", rows)
    return [check_finite(found[k], x, y) for k in range(len(found))]
