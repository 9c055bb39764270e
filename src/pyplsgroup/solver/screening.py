"""The alternating loop for a grid of lassos, on only the rows of M that can reach λ.

|Mⱼv| ≤ ‖Mⱼ‖, so with the rows in order of their norms, those are the first few. Every pass over them is plain enough
for vector instructions. A candidate that meets a tie is left, as it stands, for the general loop.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.jit import inner_kernel, kernel
from .kernels import Weights, replace_with_unit
from .thresholds import TIE, Scratch, shrink

MARGIN = 0.92  # times a guess at λ: the least norm that is visited at first
SEARCHES = 40  # for a cut that leaves `keep` rows, after which there is taken to be a tie


class Screened(NamedTuple):
    """The first axis of each array is the model, and the last has the rows of M."""

    a: np.ndarray
    u: np.ndarray  # from which every candidate starts
    norms: np.ndarray
    order: np.ndarray  # in which they descend

    @classmethod
    def of(cls, a: np.ndarray, u: np.ndarray) -> "Screened":
        with np.errstate(over="ignore"):
            norms = np.sqrt(np.einsum("mqp,mqp->mp", a, a) + 1e-300) * (1 + 1e-9)  # never too small
        return cls(a, u, norms, np.argsort(-norms).view(np.uintp))


@inner_kernel()
def _gather(values: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        out[j] = values[order[j]]


@inner_kernel(summing=True)
def _sizes(a: np.ndarray, v: np.ndarray, reach: int, raw: np.ndarray, sizes: np.ndarray) -> None:
    """Mv and its absolute values, for the first rows."""
    for j in range(reach):
        raw[j] = 0.0
    for k in range(len(v)):
        weight = v[k]
        for j in range(reach):
            raw[j] += weight * a[k, j]
    for j in range(reach):
        sizes[j] = abs(raw[j])


@inner_kernel()
def _cut(sizes: np.ndarray, reach: int, keep: int, cut: float) -> float:
    """A number that exactly `keep` of the sizes exceed, sought from a guess, or else 0."""
    low, high, at_low, at_high = 0.0, math.inf, 0, 0
    for search in range(SEARCHES):
        count = 0
        for j in range(reach):
            count += sizes[j] > cut
        if count == keep:
            return cut
        if count > keep:
            low, at_low = cut, count
        else:
            high, at_high = cut, count
        if low == 0 or high == math.inf:
            cut *= math.sqrt(math.sqrt((count + 1) / (keep + 1))) * (1 if search < 4 else 2 if count > keep else 0.5)
        else:
            cut = low + (high - low) * ((at_low - keep) / (at_low - at_high) if search % 3 < 2 else 0.5)
    return 0.0


@inner_kernel()
def _largest_up_to(sizes: np.ndarray, reach: int, cut: float, room: np.ndarray) -> float:
    """Positive floats are in the order of their bits, and only a maximum of integers is vectorised."""
    room[0] = cut
    bits, limit, largest = sizes.view(np.int64), room.view(np.int64)[0], 0
    for j in range(reach):
        largest = max(largest, bits[j] if bits[j] <= limit else 0)
    room.view(np.int64)[0] = largest
    return room[0]


@inner_kernel(summing=True)
def _soften(raw: np.ndarray, reach: int, level: float) -> tuple[float, int]:
    """In place. Returns the sum of the squares, and how many were clear of the level."""
    squares, count, clear = 0.0, 0, 2 * TIE * level
    for j in range(reach):
        excess = abs(raw[j]) - level
        excess = excess if excess > 0 else 0.0
        raw[j] = math.copysign(excess, raw[j])
        squares += excess * excess
        count += excess > clear
    return squares, count


@inner_kernel(summing=True)
def _move(
    u: np.ndarray, extent: int, raw: np.ndarray, reach: int, factor: float, a: np.ndarray, out: np.ndarray
) -> float:
    """u ← raw × factor, where u was zero beyond its extent, and out ← Mᵀu. Returns ‖Δu‖²."""
    moved, rest = 0.0, u[reach:]
    for j in range(reach):
        new = raw[j] * factor
        moved += (new - u[j]) * (new - u[j])
        u[j] = new
    for j in range(extent - reach):
        moved += rest[j] * rest[j]
        rest[j] = 0.0
    for k in range(len(out)):
        total = 0.0
        for j in range(reach):
            total += a[k, j] * u[j]
        out[k] = total
    return moved


@inner_kernel()
def _reach(norms: np.ndarray, floor: float, keep: int) -> int:
    """How many rows have a norm above the floor, but more than `keep`."""
    low, high = keep + 1, len(norms)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if norms[middle] > floor else (low, middle)
    return low


@kernel
def alternate(
    rows: Screened,
    x: Weights,
    y: Weights,
    scratch: Scratch,
    limit: float,
    steps: int,
    counts: np.ndarray,
    done: np.ndarray,
) -> None:
    """As `kernels.alternate`, from the start. X's rows must be zeros."""
    models, candidates, p = x.rows.shape
    a, norms, start = np.empty(rows.a.shape[1:]), np.empty(p), np.empty(p)
    u, sizes, room = np.empty(p), np.empty(p), np.empty(1)
    for m in range(models):
        order = rows.order[m]
        _gather(rows.norms[m], order, norms)
        _gather(rows.u[m], order, start)
        for k in range(len(a)):
            _gather(rows.a[m, k], order, a[k])
        first_cut = norms[0] / 2
        for c in range(candidates):
            v, keep = y.rows[m, c], int(x.sparsity[c, 0])
            cut, y_level, extent, y_count = first_cut, 0.0, p, len(v)
            for j in range(p):
                u[j] = start[j]
            for j in range(len(v)):
                y.support[j] = j
            while counts[m, c] < steps and not done[m, c] and keep < p:
                reach, level = _reach(norms, MARGIN * cut, keep), 0.0
                while cut > 0:
                    _sizes(a, v, reach, x.raw, sizes)
                    cut = _cut(sizes, reach, keep, cut)
                    level = _largest_up_to(sizes, reach, cut, room)
                    if reach == p or norms[reach] <= level:
                        break
                    reach = min(_reach(norms, level, keep), 2 * reach)
                squares, clear = _soften(x.raw, reach, level)
                if cut == 0 or clear != keep or not 0 < squares < math.inf:
                    break
                first_cut = cut if counts[m, c] == 0 else first_cut
                done[m, c] = _move(u, extent, x.raw, reach, 1 / math.sqrt(squares), a, y.raw) <= limit
                y_level, count = shrink(y.raw, y.shape, y.sparsity[c], y_level, scratch)
                replace_with_unit(v, y.support, y_count, y.raw, scratch.support, count)
                extent, y_count = reach, count
                counts[m, c] += 1
            for j in range(extent):
                x.rows[m, c, order[j]] = u[j]
