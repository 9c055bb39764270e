"""The penalties, and the alternating loop that finds one component's weights.

Each penalty gives every variable or group a threshold, the λ at which it vanishes, and then shrinks
by the λ that leaves `keep` of them.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.jit import inner_kernel, kernel

NONE, LASSO, GROUP, SPARSE_GROUP, SUBGROUP = range(5)
TIE = 1e-12


class Shape(NamedTuple):
    """A penalty as the kernels take it. Group k is a[groups[k]:groups[k + 1]], and starts with subgroup nest[k]."""

    kind: int
    groups: np.ndarray
    subgroups: np.ndarray
    nest: np.ndarray
    kappa: float
    slack: float  # if not 0, keeping every group puts λ this far below the least threshold


class Weights(NamedTuple):
    """One block's side of the loop."""

    rows: np.ndarray  # models × candidates × columns
    shape: Shape
    sparsity: np.ndarray  # for each candidate: keep, α and the subgroups' α


class Scratch(NamedTuple):
    found: np.ndarray  # variables or groups
    values: np.ndarray  # their thresholds
    work: np.ndarray


@inner_kernel(summing=True)
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@inner_kernel(summing=True)
def _soft_norm(a: np.ndarray, cut: float) -> float:
    """‖soft(a, cut)‖."""
    total = 0.0
    for j in range(len(a)):
        excess = abs(a[j]) - cut
        total += excess * excess if excess > 0 else 0.0
    return np.sqrt(total)


@inner_kernel()
def _rescale(a: np.ndarray, factor: float) -> None:
    for j in range(len(a)):
        a[j] *= factor


@inner_kernel()
def _shrink_norm(a: np.ndarray, cut: float) -> None:
    norm = _soft_norm(a, 0.0)
    _rescale(a, 1 - cut / norm if norm > cut else 0.0)


@inner_kernel()
def _kth_largest(values: np.ndarray, k: int) -> float:
    """The value of rank k, from 0, by quickselect. Reorders `values`."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, i, j = values[(low + high) // 2], low, high
        while i <= j:
            while values[i] > pivot:
                i += 1
            while values[j] < pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        if k <= j:
            high = j
        elif k >= i:
            low = i
        else:
            break
    return values[k]


@inner_kernel()
def _sift(heap: np.ndarray, at: int, size: int) -> None:
    """Move one value down a max-heap to its place."""
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and heap[child + 1] > heap[child]
        if heap[at] >= heap[child]:
            break
        heap[at], heap[child], at = heap[child], heap[at], child


@inner_kernel()
def _sparse_group_root(a: np.ndarray, t: float, g: float, floor: float, work: np.ndarray) -> float:
    """The λ at which ‖soft(a, λt)‖ = λg, known to exceed `floor`. It solves a quadratic between sorted |a|."""
    size = 0
    for j in range(len(a)):
        work[size] = abs(a[j])
        size += work[size] > floor * t
    for j in range(size // 2 - 1, -1, -1):
        _sift(work, j, size)
    s1 = s2 = deviations = root = 0.0
    for m in range(1, size + 1):
        value, work[0] = work[0], work[size - m]  # take the largest off the heap
        _sift(work, np.intp(0), size - m)
        if m > 1:
            deviations += (value - s1 / (m - 1)) ** 2 * (m - 1) / m
        s1, s2 = s1 + value, s2 + value * value
        root = s2 / (t * s1 + np.sqrt(max(g * g * s2 - t * t * m * deviations, 0.0)))
        if g == 0 or root * t >= work[0]:
            break
    return root


@inner_kernel()
def _nested_norm(a: np.ndarray, cuts: np.ndarray, soft: float, inner: float) -> float:
    """The norm of a group after its members and then its subgroups, cut at `cuts`, are shrunk."""
    total = 0.0
    for s in range(len(cuts) - 1):
        part = a[cuts[s] : cuts[s + 1]]
        total += max(_soft_norm(part, soft) - inner * np.sqrt(len(part)), 0.0) ** 2
    return np.sqrt(total)


@inner_kernel()
def _subgroup_root(a: np.ndarray, cuts: np.ndarray, t: float, inner: float, g: float, floor: float) -> float:
    """The λ at which a group with subgroups vanishes, by bisection, or 0 if that is not above `floor`."""
    if _nested_norm(a, cuts, floor * t, floor * inner) <= floor * g:
        return 0.0
    low, high = floor, _soft_norm(a[cuts[0] : cuts[-1]], 0.0) / max(t, inner, g)
    while high - low > 4e-16 * high:
        middle = (low + high) / 2
        if _nested_norm(a, cuts, middle * t, middle * inner) > middle * g:
            low = middle
        else:
            high = middle
    return high


@inner_kernel()
def _thresholds(a: np.ndarray, shape: Shape, alpha: float, inner: float, floor: float, scratch: Scratch) -> int:
    """List the variables or groups whose threshold exceeds `floor`, in order, with those thresholds."""
    kind, groups, subgroups, nest = shape.kind, shape.groups, shape.subgroups, shape.nest
    found, values, work = scratch
    count = 0
    if kind == LASSO:
        for j in range(len(a)):
            found[count] = j
            count += abs(a[j]) > floor
        for i in range(count):
            values[i] = abs(a[found[i]])
        return count
    for k in range(len(groups) - 1):
        part = a[groups[k] : groups[k + 1]]
        g, value = max(1 - alpha - inner, 0.0) * np.sqrt(len(part)), 0.0
        if kind == GROUP:
            value = 2 * _soft_norm(part, 0.0) / g
        elif kind == SUBGROUP:
            value = _subgroup_root(a, subgroups[nest[k] : nest[k + 1] + 1], alpha / 2, inner, g, floor)
        elif _soft_norm(part, floor * alpha / 2) > floor * g:
            value = _sparse_group_root(part, alpha / 2, g, floor, work)
        found[count], values[count] = k, value
        count += value > floor
    return count


@inner_kernel()
def _boundary(count: int, keep: int, scratch: Scratch) -> tuple[float, int]:
    """Cut the list down to `keep`; of tied thresholds the earlier stay. Returns λ, the largest below them."""
    found, values, work = scratch
    if count <= keep:
        return 0.0, count
    for i in range(count):
        work[i] = values[i]
    last = _kth_largest(work[:count], keep - 1)
    low, high = last * (1 - TIE), last * (1 + TIE)
    places, level, kept = keep, 0.0, 0
    for i in range(count):
        places -= values[i] > high
    for i in range(count):
        if values[i] < low:
            level = max(level, values[i])
        elif values[i] > high or places > 0:
            places -= values[i] <= high
            found[kept] = found[i]
            kept += 1
    return level, kept


@inner_kernel()
def shrink(a: np.ndarray, out: np.ndarray, shape: Shape, sparsity: np.ndarray, guess: float, scratch: Scratch) -> float:
    """Write S(a) and return its λ. A `guess` at λ only saves time."""
    kind, groups, subgroups, nest, kappa, slack = shape
    keep, alpha, inner = int(sparsity[0]), sparsity[1], sparsity[2]
    found, values, _ = scratch
    everything = keep >= (len(a) if kind == LASSO else len(groups) - 1)
    if kind == NONE or (everything and slack == 0):
        for j in range(len(a)):
            out[j] = a[j]
        return 0.0
    level, kept = 0.0, 0
    for floor in (0.97 * guess, 0.7 * guess, 0.0):  # most thresholds lie far below λ and are never worked out
        if everything:
            floor = 0.0
        level, kept = _boundary(_thresholds(a, shape, alpha, inner, floor, scratch), keep, scratch)
        if level > 0 or floor == 0:
            break
    if everything and kept == keep:
        level = max(_kth_largest(values[:kept], kept - 1) - slack, 0.0)
    out[:] = 0.0
    for k in found[:kept]:
        if kind == LASSO:
            out[k] = np.copysign(abs(a[k]) - level, a[k])
            continue
        start, stop = groups[k], groups[k + 1]
        for j in range(start, stop):
            excess = abs(a[j]) - level * alpha / 2
            out[j] = np.copysign(excess, a[j]) if excess > 0 else 0.0
        if kind == SUBGROUP:
            for s in range(nest[k], nest[k + 1]):
                part = out[subgroups[s] : subgroups[s + 1]]
                _shrink_norm(part, level * inner * np.sqrt(len(part)))
        _shrink_norm(out[start:stop], kappa * level * max(1 - alpha - inner, 0.0) * np.sqrt(stop - start))
    return level


@inner_kernel(summing=True)
def _combine(rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out = weights @ rows."""
    out[:] = 0.0
    for i in range(0, len(rows) - 3, 4):
        a, b, c, d = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        wa, wb, wc, wd = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(len(out)):
            out[j] += wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
    for i in range(len(rows) - len(rows) % 4, len(rows)):
        a, wa = rows[i], weights[i]
        for j in range(len(out)):
            out[j] += wa * a[j]


@inner_kernel(summing=True)
def _replace_with_unit(old: np.ndarray, new: np.ndarray) -> float:
    """old ← new / ‖new‖. Returns the squared distance moved."""
    norm = np.sqrt(_dot(new, new))
    factor, moved = (1 / norm if norm > 0 else 0.0), 0.0
    for j in range(len(old)):
        value = new[j] * factor
        moved += (value - old[j]) ** 2
        old[j] = value
    return moved


@kernel
def shrunk(a: np.ndarray, shape: Shape, sparsity: np.ndarray) -> np.ndarray:
    """S(a)."""
    out, size = np.empty(len(a)), len(a) + 1
    shrink(a, out, shape, sparsity, 0.0, Scratch(np.empty(size, np.intp), np.empty(size), np.empty(size)))
    return out


@kernel
def alternate(
    a: np.ndarray, b: np.ndarray, x: Weights, y: Weights, limit: float, steps: int, counts: np.ndarray, done: np.ndarray
) -> None:
    """Up to `steps` rounds of u ← unit(S(Mv)), v ← unit(S(Mᵀu)) for each model and candidate, until ‖Δu‖² ≤ limit.

    A model's M is aᵀb, or aᵀ where `b` is empty.
    """
    models, candidates, p = x.rows.shape
    q, rank, factored = y.rows.shape[2], a.shape[1], b.shape[1] > 0
    size = max(p, q) + 1
    scratch = Scratch(np.empty(size, np.intp), np.empty(size), np.empty(size))
    raw, out, inner = np.empty(size), np.empty(size), np.empty(rank)
    for m in range(models):
        for c in range(candidates):
            u, v, x_level, y_level = x.rows[m, c], y.rows[m, c], 0.0, 0.0
            for _ in range(steps):
                if done[m, c]:
                    break
                for i in range(rank):
                    inner[i] = _dot(b[m, i], v) if factored else v[i]
                _combine(a[m], inner, raw[:p])
                x_level = shrink(raw[:p], out[:p], x.shape, x.sparsity[c], x_level, scratch)
                done[m, c] = _replace_with_unit(u, out[:p]) <= limit
                for i in range(rank):
                    inner[i] = _dot(a[m, i], u)
                if factored:
                    _combine(b[m], inner, raw[:q])
                y_level = shrink(raw[:q] if factored else inner, out[:q], y.shape, y.sparsity[c], y_level, scratch)
                _replace_with_unit(v, out[:q])
                counts[m, c] += 1
