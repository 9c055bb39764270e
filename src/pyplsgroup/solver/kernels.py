"""The alternating loop that finds one component's weights, compiled."""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.jit import inner_kernel, kernel
from .thresholds import Scratch, Shape, shrink

SPARSE = 6  # with this many columns for each weight that is left, picking those out beats a plain product


class Weights(NamedTuple):
    """One block's side of the loop."""

    rows: np.ndarray  # models × candidates × columns
    shape: Shape | None  # None for the lasso, or for no penalty
    sparsity: np.ndarray  # for each candidate: keep, α and the subgroups' α
    raw: np.ndarray  # room for a row before it is shrunk
    support: np.ndarray  # room for the places of a row's weights

    @classmethod
    def of(cls, rows: np.ndarray, shape: Shape | None, sparsity: np.ndarray) -> "Weights":
        return cls(rows, shape, sparsity, np.empty(rows.shape[-1]), np.empty(rows.shape[-1], np.uintp))


@inner_kernel(summing=True)
def _dots(rows: np.ndarray, weights: np.ndarray, support: np.ndarray, count: int, out: np.ndarray) -> None:
    """out = rows @ weights, where the weights are zero outside the first `count` of `support`."""
    for i in range(len(rows)):
        total = 0.0
        if count * SPARSE < len(weights):
            for k in range(count):
                total += rows[i, support[k]] * weights[support[k]]
        else:
            for j in range(len(weights)):
                total += rows[i, j] * weights[j]
        out[i] = total


@inner_kernel(summing=True)
def _combine(rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out = weights @ rows, four rows at a time. Past the end, the last is taken again with weight 0."""
    last = len(rows) - 1
    for j in range(len(out)):
        out[j] = 0.0
    for i in range(0, last + 1, 4):
        b, wb = (i + 1, weights[i + 1]) if i + 1 <= last else (last, 0.0)
        c, wc = (i + 2, weights[i + 2]) if i + 2 <= last else (last, 0.0)
        d, wd = (i + 3, weights[i + 3]) if i + 3 <= last else (last, 0.0)
        wa = weights[i]
        for j in range(len(out)):
            out[j] += wa * rows[i, j] + wb * rows[b, j] + wc * rows[c, j] + wd * rows[d, j]


@inner_kernel(summing=True)
def replace_with_unit(
    old: np.ndarray, old_support: np.ndarray, old_count: int, new: np.ndarray, support: np.ndarray, count: int
) -> float:
    """old ← new / ‖new‖, with its support. Returns the squared distance moved."""
    squares = moved = 0.0
    for k in range(count):
        squares += new[support[k]] * new[support[k]]
    factor = 1 / math.sqrt(squares) if squares > 0 else 0.0
    for k in range(count):
        j = support[k]
        new[j] *= factor
        moved += (new[j] - old[j]) * (new[j] - old[j])
        old[j] = 0.0
    for k in range(old_count):
        j = old_support[k]
        moved += old[j] * old[j]
        old[j] = 0.0
    for k in range(count):
        j = old_support[k] = support[k]
        old[j] = new[j]
    return moved


@kernel
def alternate(
    a: np.ndarray,
    b: np.ndarray,
    x: Weights,
    y: Weights,
    scratch: Scratch,
    inner: np.ndarray,
    limit: float,
    steps: int,
    counts: np.ndarray,
    done: np.ndarray,
) -> None:
    """u ← unit(S(Mv)), v ← unit(S(Mᵀu)) for each model and candidate, until ‖Δu‖² ≤ limit or it has had `steps`.

    A model's M is aᵀb, or aᵀ where `b` is empty. `inner` has room for a column of `a`.
    """
    models, candidates, p = x.rows.shape
    q, factored = y.rows.shape[2], b.shape[1] > 0
    for m in range(models):
        first_level = 0.0  # the candidates start alike, so each one's first λ is a guess at the next one's
        for c in range(candidates):
            if done[m, c]:
                continue
            u, v = x.rows[m, c], y.rows[m, c]
            x_level, y_level, x_count, y_count = first_level, 0.0, p, q
            for j in range(p):
                x.support[j] = j
            for j in range(q):
                y.support[j] = j
            for step in range(steps - counts[m, c]):
                if done[m, c]:
                    break
                if factored:
                    _dots(b[m], v, y.support, y_count, inner)
                _combine(a[m], inner if factored else v, x.raw)
                x_level, count = shrink(x.raw, x.shape, x.sparsity[c], x_level, scratch)
                first_level = x_level if step == 0 else first_level
                done[m, c] = replace_with_unit(u, x.support, x_count, x.raw, scratch.support, count) <= limit
                x_count = count
                _dots(a[m], u, x.support, x_count, inner if factored else y.raw)
                if factored:
                    _combine(b[m], inner, y.raw)
                y_level, count = shrink(y.raw, y.shape, y.sparsity[c], y_level, scratch)
                replace_with_unit(v, y.support, y_count, y.raw, scratch.support, count)
                y_count = count
                counts[m, c] += 1


@kernel
def shrink_to_unit(
    rows: np.ndarray, shape: Shape | None, sparsity: np.ndarray, levels: np.ndarray, scratch: Scratch
) -> None:
    """Each row a ← unit(S(a)), with its own sparsity. `levels` holds a guess at each λ, and then λ itself."""
    for c in range(len(rows)):
        row, squares = rows[c], 0.0
        levels[c], count = shrink(row, shape, sparsity[c], levels[c], scratch)
        for k in range(count):
            scratch.work[k] = row[scratch.support[k]]
            squares += scratch.work[k] * scratch.work[k]
        factor = 1 / math.sqrt(squares) if squares > 0 else 0.0
        for j in range(len(row)):
            row[j] = 0.0
        for k in range(count):
            row[scratch.support[k]] = scratch.work[k] * factor


def every(flags: np.ndarray) -> bool:
    return int(np.count_nonzero(flags)) == flags.size


def some(flags: np.ndarray) -> bool:
    return bool(np.count_nonzero(flags))
