"""Loops over one C-ordered chunk of rows in its stored type. Sums are float64."""

import math

import numpy as np

from ..runtime.jit import kernel, prefetch, summing_kernel

TILE = 1024  # columns worked on together, to stay in cache
LINE, AHEAD = 64, 2048  # bytes: a cache line, and the most of the next row that is asked for early


@kernel
def centre(chunk: np.ndarray, out: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Write the chunk less its column means. Returns its first row, the means less that row, and the squares.

    Measuring from the first row keeps the means exact to the spread, and a constant column exactly zero.
    """
    rows, width = chunk.shape
    origin = chunk[0].astype(np.float64)
    offset, squares = np.zeros(width), np.zeros(width)
    for i in range(rows):
        for j in range(width):
            offset[j] += chunk[i, j] - origin[j]
    for j in range(width):
        offset[j] /= rows
    for i in range(rows):
        for j in range(width):
            value = (chunk[i, j] - origin[j]) - offset[j]
            out[i, j] = value
            squares[j] += value * value
    return origin, offset, squares


@kernel
def centre_weighted(
    chunk: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`centre` about the weighted means. Each row is written times the root of its weight."""
    rows, width = chunk.shape
    origin = chunk[0].astype(np.float64)
    offset, squares, total = np.zeros(width), np.zeros(width), 0.0
    for i in range(rows):
        weight = weights[i]
        total += weight
        for j in range(width):
            offset[j] += weight * (chunk[i, j] - origin[j])
    for j in range(width):
        offset[j] /= total
    for i in range(rows):
        root = np.sqrt(weights[i])
        for j in range(width):
            value = root * ((chunk[i, j] - origin[j]) - offset[j])
            out[i, j] = value
            squares[j] += value * value
    return origin, offset, squares


@kernel
def centre_each(rows: np.ndarray, weights: np.ndarray, means: np.ndarray, squares: np.ndarray) -> None:
    """Centre each model's rows in place, by its own weights, and write their means and squares.

    Measuring from a training row keeps a constant column exactly zero.
    """
    models, count, width = rows.shape
    origin = np.empty(width)
    for m in range(models):
        first, total, offset, square = 0, 0.0, means[m], squares[m]
        while weights[m, first] == 0:
            first += 1
        for j in range(width):
            origin[j], offset[j], square[j] = rows[m, first, j], 0.0, 0.0
        for i in range(count):
            weight = weights[m, i]
            total += weight
            for j in range(width):
                offset[j] += weight * (rows[m, i, j] - origin[j])
        for j in range(width):
            offset[j] /= total
        for i in range(count):
            weight = weights[m, i]
            for j in range(width):
                value = rows[m, i, j] = (rows[m, i, j] - origin[j]) - offset[j]
                square[j] += weight * value * value
        for j in range(width):
            offset[j] += origin[j]


@kernel
def subtract(chunk: np.ndarray, mean: np.ndarray, out: np.ndarray) -> None:
    for i in range(chunk.shape[0]):
        for j in range(chunk.shape[1]):
            out[i, j] = chunk[i, j] - mean[j]


@summing_kernel
def thin_cross(chunk: np.ndarray, y: np.ndarray, yx: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What `centre` returns, and YᵀX added to `yx` for a few centred columns `y`, in one pass with no copy.

    Since `y` sums to zero, X need only be measured from its first row.
    """
    rows, width = chunk.shape
    origin = chunk[0].astype(np.float64)
    sums, squares = np.zeros(width), np.zeros(width)
    quarter = (rows + 3) // 4
    shifted, weights = np.empty((4, TILE)), np.empty((4, y.shape[1]))
    for start in range(0, width, TILE):
        size = min(TILE, width - start)
        base, total, square = origin[start:], sums[start:], squares[start:]
        for first in range(quarter):
            for r in range(4):
                i = first + r * quarter
                i = i if i < rows else 0  # the first row, less itself, adds nothing
                for k in range(y.shape[1]):
                    weights[r, k] = y[i, k]
                row, out = chunk[i, start:], shifted[r]
                for j in range(size):
                    out[j] = row[j] - base[j]
            a, b, c, d = shifted[0], shifted[1], shifted[2], shifted[3]
            for j in range(size):
                total[j] += a[j] + b[j] + c[j] + d[j]
                square[j] += a[j] * a[j] + b[j] * b[j] + c[j] * c[j] + d[j] * d[j]
            for k in range(y.shape[1]):
                out = yx[k, start:]
                ya, yb, yc, yd = weights[0, k], weights[1, k], weights[2, k], weights[3, k]
                for j in range(size):
                    out[j] += ya * a[j] + yb * b[j] + yc * c[j] + yd * d[j]
    for j in range(width):
        squares[j] -= sums[j] * sums[j] / rows
        sums[j] /= rows
    return origin, sums, squares


@kernel
def class_sums(chunk: np.ndarray, codes: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add each row, less the first, to its class's row of `sums`. Returns the first row and the squares."""
    rows, width = chunk.shape
    origin, squares = chunk[0].astype(np.float64), np.zeros(width)
    for i in range(rows):
        row, out = chunk[i], sums[codes[i]]
        for j in range(width):
            value = row[j] - origin[j]
            out[j] += value
            squares[j] += value * value
    return origin, squares


@summing_kernel
def gram_times(chunk: np.ndarray, mean: np.ndarray, w: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Xᵀ(Xw) for X = chunk − mean, in one pass. If the rows have `weights`, Xw is multiplied by them.

    Four rows share each load of `mean`, `w` and the sum. They come from the chunk's four quarters,
    which gives the processor four long streams to read ahead in.
    """
    rows, width = chunk.shape
    total = np.zeros(width)
    quarter = rows // 4
    ahead = min(AHEAD, width * chunk.itemsize // 3)
    for i in range(quarter):
        a, b, c, d = chunk[i], chunk[i + quarter], chunk[i + 2 * quarter], chunk[i + 3 * quarter]
        ta = tb = tc = td = 0.0
        for j in range(width):
            m, weight = mean[j], w[j]
            ta += (a[j] - m) * weight
            tb += (b[j] - m) * weight
            tc += (c[j] - m) * weight
            td += (d[j] - m) * weight
        if weights is not None:
            ta *= weights[i]
            tb *= weights[i + quarter]
            tc *= weights[i + 2 * quarter]
            td *= weights[i + 3 * quarter]
        for byte in range(a.nbytes, a.nbytes + ahead, LINE):  # memory would idle during the next loop
            prefetch(a, byte)
            prefetch(b, byte)
            prefetch(c, byte)
            prefetch(d, byte)
        for j in range(width):
            m = mean[j]
            total[j] += ta * (a[j] - m) + tb * (b[j] - m) + tc * (c[j] - m) + td * (d[j] - m)
    for i in range(4 * quarter, rows):
        t = 0.0
        for j in range(width):
            t += (chunk[i, j] - mean[j]) * w[j]
        if weights is not None:
            t *= weights[i]
        for j in range(width):
            total[j] += t * (chunk[i, j] - mean[j])
    return total


@summing_kernel
def sparse_scores(w: np.ndarray, factors: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """out = (w × each model's factors) @ columns, for weights that are mostly zeros."""
    models, count, width = w.shape
    used = np.empty(width + 1, np.uintp)
    for m in range(models):
        for c in range(count):
            weights, scores, size = w[m, c], out[m, c], np.uintp(0)
            for j in range(width):
                used[size] = j
                size += np.uintp(weights[j] != 0)
            for i in range(len(scores)):
                scores[i] = 0.0
            for k in range(size):
                j = used[k]
                weight = weights[j] * factors[m, j]
                for i in range(len(scores)):
                    scores[i] += weight * columns[j, i]


@kernel
def pool(a: np.ndarray, b: np.ndarray, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """out = a + b + left·rightᵀ. `out` may be `a`."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = a[i, j] + b[i, j] + left[i] * right[j]


@kernel
def subtract_outers(matrices: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """From each matrix, subtract the outer product of its rows of `left` and `right`."""
    for m in range(len(matrices)):
        matrix, row = matrices[m], right[m]
        for i in range(matrix.shape[0]):
            factor = left[m, i]
            for j in range(matrix.shape[1]):
                matrix[i, j] -= factor * row[j]


@kernel
def any_above(matrices: np.ndarray, left: np.ndarray, right: np.ndarray, found: np.ndarray) -> None:
    """For each matrix m, write whether some |matrix[i, j]| exceeds left[m, i]·right[m, j]."""
    for m in range(len(matrices)):
        found[m] = False
        for i in range(matrices.shape[1]):
            for j in range(matrices.shape[2]):
                if abs(matrices[m, i, j]) > left[m, i] * right[m, j]:
                    found[m] = True
                    break
            if found[m]:
                break


@summing_kernel
def make_unit(rows: np.ndarray, signs: bool) -> None:
    """Scale each row, along the last axis, to length 1. With `signs`, its first entry of largest size ends positive."""
    for m in range(rows.shape[0]):
        for k in range(rows.shape[1]):
            row, largest, squares = rows[m, k], 0.0, 0.0
            for j in range(len(row)):
                largest = abs(row[j]) if abs(row[j]) > largest else largest
            if largest < 1e-300:
                continue
            factor = 1 / largest  # so that squaring cannot overflow
            for j in range(len(row)):
                row[j] *= factor
            for j in range(len(row)):
                squares += row[j] * row[j]
            factor = 1 / math.sqrt(squares)
            for j in range(len(row) if signs else 0):
                if abs(row[j]) >= 1 - 1e-9:  # the first of equals, whatever the rounding
                    factor = -factor if row[j] < 0 else factor
                    break
            for j in range(len(row)):
                row[j] *= factor
