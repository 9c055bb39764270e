"""Genotypes as PLINK stores them: two bits a call, variant by variant. They are multiplied without being expanded."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import iadd
from typing import NamedTuple

import numpy as np

from ..runtime.parallel import map_tasks, reduce_tasks
from . import packed

GAP = 1  # the code of a missing call
COUNTS = np.array([2.0, 0.0, 1.0, 0.0])  # of the first allele, by code
SLAB = 4096  # variants that are read together. The file is thus read once, in order.
RECENT = 4  # sums that are remembered, since the steps and the moments of one fit ask for the same


class _Slab(NamedTuple):
    codes: np.ndarray  # all the bytes of one file
    starts: np.ndarray  # of each variant among them, with the last repeated up to a multiple of 4
    columns: np.ndarray


def _in_lanes(count: int) -> Iterator[tuple[slice, packed.Lanes]]:
    for first in range(0, count, packed.MOST_LANES):
        own = slice(first, min(first + packed.MOST_LANES, count))
        yield own, (0,) * (packed.FEW_LANES if own.stop - first <= packed.FEW_LANES else packed.MOST_LANES)


def _padded(values: np.ndarray, rows: int, lanes: packed.Lanes) -> np.ndarray:
    out = np.zeros((rows, *values.shape[1:-1], len(lanes)))
    out[: len(values), ..., : values.shape[-1]] = values
    return out


class Genotypes:
    """Some variants of one or several files of the same people. Each file is an array of variants × bytes."""

    dtype = np.dtype(np.float32)  # of the rows that it gives, with NaN for a missing call

    def __init__(self, files: Sequence[np.ndarray], people: int) -> None:
        self.files = files
        self.firsts = np.cumsum([0, *map(len, files)])
        self.variants = np.arange(self.firsts[-1])
        self.is_turned = np.zeros(len(self.variants), bool)  # whether a column counts the second allele
        self.shape = (people, len(self.variants))
        self._recent: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    @classmethod
    def of(cls, counts: np.ndarray) -> "Genotypes":
        """From people × variants, with NaN for a missing call."""
        codes = np.select([counts == 2, counts == 1, counts == 0], [0, 2, 3], GAP).T.astype(np.uint8)
        codes = np.pad(codes, ((0, 0), (0, -len(counts) % 4)))
        return cls([np.ascontiguousarray(sum(codes[:, k::4] << 2 * k for k in range(4)))], len(counts))

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_recent": []}

    def pick(self, columns: np.ndarray, turn: np.ndarray | bool = False) -> "Genotypes":
        picked = copy.copy(self)  # which remembers no sums
        picked.variants, picked.is_turned = self.variants[columns], self.is_turned[columns] ^ turn
        picked.shape = (self.shape[0], len(columns))
        return picked

    def counts(self) -> np.ndarray:
        """Columns × codes, with 0 for a gap."""
        return np.where(self.is_turned[:, None], COUNTS[[3, GAP, 2, 0]], COUNTS)

    def _slabs(self, columns: np.ndarray, size: int) -> Iterator[_Slab]:
        columns = columns[np.argsort(self.variants[columns], kind="stable")]
        by_file = np.split(columns, np.searchsorted(self.variants[columns], self.firsts[1:-1]))
        for file, first, own in zip(self.files, self.firsts, by_file, strict=False):
            codes = np.asarray(file).ravel()
            codes.flags.writeable = False  # so that one compiled kernel serves all
            for start in range(0, len(own), size):
                starts = (self.variants[own[start : start + size]] - first) * file.shape[1]
                yield _Slab(codes, np.pad(starts, (0, -len(starts) % 4), "edge"), own[start : start + size])

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        people = np.arange(self.shape[0])[rows]
        out, shifts = np.empty((self.shape[1], len(people)), self.dtype), (people % 4 * 2).astype(np.uint8)
        values = np.where(np.arange(4) == GAP, np.nan, COUNTS).astype(self.dtype)
        for codes, starts, columns in self._slabs(np.arange(self.shape[1]), SLAB):
            out[columns] = values.take(codes.take(starts[: len(columns), None] + people // 4) >> shifts & 3)
        out[self.is_turned] = 2 - out[self.is_turned]
        return out.T

    def over_people(
        self, by_code: np.ndarray, by_person: np.ndarray, threads: int | None, remember: bool
    ) -> np.ndarray:
        """For each column and lane, the sum over its calls of `by_code` × `by_person`, whose last axes are the lane."""
        for codes, people, sums in self._recent:
            if np.array_equal(codes, by_code) and np.array_equal(people, by_person):
                return sums
        sums, rows = np.empty((self.shape[1], by_code.shape[1])), 4 * self.files[0].shape[1]
        terms = [
            (own, lanes, _padded(by_code[:, own], 4, lanes), _padded(by_person[:, own], rows, lanes))
            for own, lanes in _in_lanes(by_code.shape[1])
        ]

        def work(slab: _Slab) -> None:
            for own, lanes, of_code, of_person in terms:
                tables = packed.room_for_tables(len(lanes))
                found = packed.sum_over_people(lanes, slab.codes, slab.starts, of_code, of_person, tables)
                sums[slab.columns, own] = found[: len(slab.columns), : own.stop - own.start]

        map_tasks(work, self._slabs(np.arange(self.shape[1]), SLAB), threads, "Genotypes")
        if remember:
            self._recent = [(by_code, by_person, sums), *self._recent[: RECENT - 1]]
        return sums

    def over_variants(self, values: np.ndarray, weights: np.ndarray, threads: int | None) -> np.ndarray:
        """X @ weights, where `values` is what each column has for each code. Only variants with a weight are read."""
        used, rows = np.flatnonzero(weights.any(axis=1)), 4 * self.files[0].shape[1]

        def work(slab: _Slab) -> np.ndarray:
            out = np.empty((self.shape[0], weights.shape[1]))
            for own, lanes in _in_lanes(weights.shape[1]):
                by_call = values[slab.columns, :, None] * weights[slab.columns, None, own]
                by_call, sums = _padded(by_call, len(slab.starts), lanes), np.zeros((rows, len(lanes)))
                packed.add_over_variants(
                    lanes, slab.codes, slab.starts, by_call, packed.room_for_tables(len(lanes)), sums
                )
                out[:, own] = sums[: len(out), : own.stop - own.start]
            return out

        slabs = list(self._slabs(used, int(np.clip(len(used) // 4, SLAB // 8, SLAB))))
        if not slabs:
            return np.zeros((self.shape[0], weights.shape[1]))
        return reduce_tasks(work, slabs, iadd, threads, "Genotypes")


class Fit(NamedTuple):
    """What a block loses to its covariates: its rows become (x − mean − scores @ coefficients) × varies."""

    mean: np.ndarray
    coefficients: np.ndarray
    varies: np.ndarray


class PackedSums(NamedTuple):
    """Weighted, and about the means."""

    mean: np.ndarray
    squares: np.ndarray
    yx: np.ndarray


def _centred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shifted = values - values[0].astype(float)
    return shifted - weights @ shifted / weights.sum()


@dataclass(frozen=True, eq=False)
class PackedRows:
    """A whole block as one chunk. Filling and adjustment are corrections to the products, and change no call."""

    store: Genotypes
    rows: np.ndarray
    fill: np.ndarray  # NaN where nothing fills the gaps
    fit: Fit
    scores: np.ndarray  # of the covariates, which may be none
    threads: int | None

    def __len__(self) -> int:
        return len(self.rows)

    def _values(self) -> np.ndarray:
        """Columns × codes, once filled."""
        return np.where(np.arange(4) == GAP, self.fill[:, None], self.store.counts())

    def _by_person(self, values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(self.rows, each, self.store.shape[0]) for each in values.T])

    def tallies(self, weights: np.ndarray) -> np.ndarray:
        """Columns × codes: the weight of the rows that have each."""
        return self.store.over_people(np.eye(4), np.tile(self._by_person(weights[:, None]), 4), self.threads, True)

    def gaps_per_row(self) -> np.ndarray:
        is_gap = np.broadcast_to(np.arange(4) == GAP, (len(self.fill), 4))
        return self.store.over_variants(is_gap, np.isnan(self.fill)[:, None], self.threads)[self.rows, 0].astype(int)

    def _calls_times(self, t: np.ndarray, remember: bool = False) -> np.ndarray:
        """tᵀX for the filled calls."""
        if not t.shape[1]:
            return np.zeros((0, len(self.fill)))
        by_code = np.repeat(np.column_stack([COUNTS, np.arange(4) == GAP]), t.shape[1], axis=1)
        sums = self.store.over_people(by_code, np.tile(self._by_person(t), 2), self.threads, remember)
        called, missing = np.split(sums.T, 2)
        called = np.where(self.store.is_turned, 2 * (t.sum(axis=0)[:, None] - missing) - called, called)
        return called + np.where(missing != 0, missing * self.fill, 0.0)

    def sums(self, y: np.ndarray, weights: np.ndarray) -> PackedSums:
        """A column that has a gap, and no fill, gets NaN."""
        tallies, (origin, coefficients, varies) = self.tallies(weights), self.fit
        values = np.where(tallies > 0, self._values(), 0.0)
        mean = np.vecdot(tallies / tallies.sum(axis=1, keepdims=True), values)
        squares = np.vecdot(tallies, np.square(values - mean[:, None]))
        scores, y = _centred(self.scores, weights), weights[:, None] * _centred(y, weights)
        weighted = weights[:, None] * scores
        along = self._calls_times(weighted, True)
        squares += (coefficients * (weighted.T @ scores @ coefficients - 2 * along)).sum(axis=0)
        yx = self._calls_times(y, True) - y.T @ scores @ coefficients
        mean -= origin + weights @ self.scores / weights.sum() @ coefficients
        return PackedSums(mean * varies, squares * varies, yx * varies)

    def times(self, mean: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """(rows − mean) @ matrix."""
        varying = matrix * self.fit.varies[:, None]
        out = self.store.over_variants(self._values() - (self.fit.mean + mean)[:, None], varying, self.threads)
        return out[self.rows] - self.scores @ (self.fit.coefficients @ varying) - mean @ (matrix - varying)

    def transposed_times(self, mean: np.ndarray, t: np.ndarray) -> np.ndarray:
        """tᵀ(rows − mean)."""
        origin, coefficients, varies = self.fit
        return (self._calls_times(t) - t.T @ self.scores @ coefficients) * varies - np.outer(
            t.sum(axis=0), origin * varies + mean
        )

    def row_squares(self, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Of the standardised rows."""
        origin, coefficients, varies = self.fit
        values = ((self._values() - origin[:, None]) * varies[:, None] - mean[:, None]) / scale[:, None]
        effects = coefficients * varies / scale
        squares = self.store.over_variants(np.square(values), np.ones((len(values), 1)), self.threads)[self.rows, 0]
        along = self.store.over_variants(values, effects.T, self.threads)[self.rows]
        return squares + np.vecdot(self.scores, self.scores @ (effects @ effects.T) - 2 * along)
