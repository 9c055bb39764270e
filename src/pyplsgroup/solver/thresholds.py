"""The compiled penalties.

Each gives every variable or group a threshold, the λ at which it vanishes, and then shrinks by the λ that leaves `keep`
of them.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.jit import inner_kernel

NONE, LASSO, GROUP, SPARSE_GROUP, SUBGROUP = range(5)
TIE = 1e-12
FLOORS = (0.97, 0.7, 0.0)  # times a guess at λ. Most thresholds lie far below it, and are never worked out.
CEILING = 1.03


class Shape(NamedTuple):
    """A group penalty. Group k is a[groups[k]:groups[k + 1]], and starts with subgroup nest[k]."""

    kind: int
    groups: np.ndarray
    subgroups: np.ndarray
    nest: np.ndarray
    kappa: float
    slack: float  # if not 0, keeping every group puts λ this far below the least threshold


class Scratch(NamedTuple):
    """Each has room for one more than the columns."""

    found: np.ndarray  # variables or groups
    values: np.ndarray  # their thresholds
    work: np.ndarray
    support: np.ndarray  # the columns that `shrink` has left

    @classmethod
    def of(cls, columns: int) -> "Scratch":
        size = columns + 1
        return cls(np.empty(size, np.uintp), np.empty(size), np.empty(size), np.empty(size, np.uintp))


@inner_kernel(summing=True)
def _soft_norm(a: np.ndarray, cut: float) -> float:
    """‖soft(a, cut)‖."""
    total = 0.0
    for j in range(len(a)):
        excess = abs(a[j]) - cut
        total += excess * excess if excess > 0 else 0.0
    return math.sqrt(total)


@inner_kernel()
def _rescale(a: np.ndarray, factor: float) -> None:
    for j in range(len(a)):
        a[j] *= factor


@inner_kernel()
def _shrink_norm(a: np.ndarray, cut: float) -> None:
    norm = _soft_norm(a, 0.0)
    _rescale(a, 1 - cut / norm if norm > cut else 0.0)


@inner_kernel()
def _kth_largest(values: np.ndarray, count: int, k: int) -> float:
    """Of the first `count` values, that of rank k, from 0, by quickselect. Reorders them."""
    low, high = 0, count - 1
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
        root = s2 / (t * s1 + math.sqrt(max(g * g * s2 - t * t * m * deviations, 0.0)))
        if g == 0 or root * t >= work[0]:
            break
    return root


@inner_kernel()
def _nested_norm(a: np.ndarray, cuts: np.ndarray, soft: float, inner: float) -> float:
    """The norm of a group after its members and then its subgroups, cut at `cuts`, are shrunk."""
    total = 0.0
    for s in range(len(cuts) - 1):
        part = a[cuts[s] : cuts[s + 1]]
        total += max(_soft_norm(part, soft) - inner * math.sqrt(len(part)), 0.0) ** 2
    return math.sqrt(total)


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
def _group_thresholds(a: np.ndarray, shape: Shape, alpha: float, inner: float, floor: float, scratch: Scratch) -> int:
    """List the groups whose threshold exceeds `floor`, in order, with those thresholds."""
    kind, groups, subgroups, nest = shape.kind, shape.groups, shape.subgroups, shape.nest
    count = 0
    for k in range(len(groups) - 1):
        part = a[groups[k] : groups[k + 1]]
        g, value = max(1 - alpha - inner, 0.0) * math.sqrt(len(part)), 0.0
        if kind == GROUP:
            value = 2 * _soft_norm(part, 0.0) / g
        elif kind == SUBGROUP:
            value = _subgroup_root(a, subgroups[nest[k] : nest[k + 1] + 1], alpha / 2, inner, g, floor)
        elif _soft_norm(part, floor * alpha / 2) > floor * g:
            value = _sparse_group_root(part, alpha / 2, g, floor, scratch.work)
        scratch.found[count], scratch.values[count] = k, value
        count += value > floor
    return count


@inner_kernel()
def _boundary(count: int, keep: int, guess: float, scratch: Scratch) -> tuple[float, int]:
    """Cut the list down to `keep`; of tied thresholds the earlier stay. Returns λ, the largest below them."""
    found, values, work = scratch.found, scratch.values, scratch.work
    if count <= keep:
        return 0.0, count
    last = 0.0
    for ceiling in (CEILING * guess, math.inf):  # those far above λ need only be counted
        near = np.uintp(0)
        for i in range(count):
            work[near] = values[i]
            near += np.uintp(values[i] <= ceiling)
        above = count - np.intp(near)
        if above < keep:
            last = _kth_largest(work, np.intp(near), keep - 1 - above)
            break
    low, high = last * (1 - TIE), last * (1 + TIE)
    places, level, kept = keep, 0.0, 0
    for i in range(count):
        places -= values[i] > high
    for i in range(count):
        if values[i] < low:
            level = values[i] if values[i] > level else level
        elif values[i] > high or places > 0:
            places -= values[i] <= high
            found[kept] = found[i]
            kept += 1
    return level, kept


@inner_kernel()
def _shrink_variables(a: np.ndarray, keep: int, guess: float, scratch: Scratch) -> tuple[float, int]:
    found, level, kept = scratch.found, 0.0, 0
    for share in FLOORS:
        floor, count = share * guess, np.uintp(0)  # unsigned: no wrapping to check
        for j in range(len(a)):
            found[count] = j
            count += np.uintp(abs(a[j]) > floor)
        for i in range(count):
            scratch.values[i] = abs(a[found[i]])
        level, kept = _boundary(np.intp(count), keep, guess, scratch)
        if level > 0 or floor == 0:
            break
    for i in range(kept):
        j = scratch.support[i] = found[i]
        a[j] = math.copysign(abs(a[j]) - level, a[j])
    return level, kept


@inner_kernel()
def _shrink_groups(
    a: np.ndarray, shape: Shape, sparsity: np.ndarray, guess: float, scratch: Scratch
) -> tuple[float, int]:
    kind, groups, subgroups, nest, kappa, slack = shape
    keep, alpha, inner = int(sparsity[0]), sparsity[1], sparsity[2]
    everything = keep >= len(groups) - 1
    level, kept, count = 0.0, 0, 0
    for share in FLOORS:
        floor = 0.0 if everything else share * guess
        level, kept = _boundary(_group_thresholds(a, shape, alpha, inner, floor, scratch), keep, guess, scratch)
        if level > 0 or floor == 0:
            break
    if everything and kept == keep:
        level = max(_kth_largest(scratch.values, kept, kept - 1) - slack, 0.0)
    for i in range(kept):
        k = np.intp(scratch.found[i])
        start, stop = groups[k], groups[k + 1]
        for j in range(start, stop):
            excess = abs(a[j]) - level * alpha / 2
            a[j] = math.copysign(excess, a[j]) if excess > 0 else 0.0
            scratch.support[count] = j
            count += 1
        if kind == SUBGROUP:
            for s in range(nest[k], nest[k + 1]):
                part = a[subgroups[s] : subgroups[s + 1]]
                _shrink_norm(part, level * inner * math.sqrt(len(part)))
        _shrink_norm(a[start:stop], kappa * level * max(1 - alpha - inner, 0.0) * math.sqrt(stop - start))
    return level, count


@inner_kernel()
def shrink(
    a: np.ndarray, shape: Shape | None, sparsity: np.ndarray, guess: float, scratch: Scratch
) -> tuple[float, int]:
    """Returns λ, and how many columns are left. Those are listed in `scratch.support`, and only there is `a` now S(a).

    With no `shape` it is the lasso, for which the groups' code is then never compiled. A `keep` of 0 is no penalty.
    A `guess` at λ only saves time.
    """
    keep = int(sparsity[0])
    if shape is None:
        if 0 < keep < len(a):
            return _shrink_variables(a, keep, guess, scratch)
    elif keep < len(shape.groups) - 1 or shape.slack != 0:
        return _shrink_groups(a, shape, sparsity, guess, scratch)
    for j in range(len(a)):
        scratch.support[j] = j
    return 0.0, len(a)
