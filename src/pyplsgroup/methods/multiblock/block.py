"""One block of several, as their solver sees it: its products, and its components."""

import operator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...data.chunks import Execution, sparse_chunk, stays_sparse
from ...data.matrix import CHUNK_CELLS, Matrix, spans
from ...products import kernels
from ...products.cross import unit
from ...products.moments import Scaling, weighted_rows
from ...products.projection import centred_product
from ...products.sides import FUSED
from ...products.sparse import Split
from ...runtime.parallel import map_tasks, reduce_tasks
from ...solver.shrinkage import Shrinkage, Shrinker
from ...solver.side import EXHAUSTED_BY_ROWS

FAINT = 1e-6  # a direction with less than this share of the trace of XXᵀ loses too many digits in it
SPARSE = 8  # with this many columns for each that has a weight, picking those out beats a plain product
WIDE = 4  # columns for each row, from which XXᵀ is worth forming
MOST_ROWS, MOST_SLABS = 1500, 32  # beyond these, forming XXᵀ costs more than the passes that it spares
SLAB_CELLS = 2**24  # the most that are held at once to form it


class Linked:
    """Weights are over the block's columns as its penalty orders and copies them."""

    def __init__(self, shrinkage: Shrinkage, rules: str, width: int, is_x: bool) -> None:
        self.shrinkage, self.width = shrinkage, width
        self.shrink = Shrinker(shrinkage, rules, is_x)
        self.weights = np.zeros((0, width if shrinkage.members is None else len(shrinkage.members)))

    def enter(self, rows: np.ndarray) -> np.ndarray:
        members = self.shrinkage.members
        return rows if members is None else rows.take(members, axis=-1)

    def summed(self, weights: np.ndarray) -> np.ndarray:
        """A column's weight is the sum over its copies."""
        members = self.shrinkage.members
        if members is None:
            return weights
        return np.array([np.bincount(members, row, self.width) for row in weights]).reshape(-1, self.width)

    def unit(self, weights: np.ndarray) -> np.ndarray:
        return unit(weights[None])[0]

    def squared_lengths(self, weights: np.ndarray) -> np.ndarray:
        return np.vecdot(weights, weights)

    def group_norms(self) -> np.ndarray | None:
        """Groups × components."""
        groups = self.shrinkage.groups
        return None if groups is None else np.sqrt(np.add.reduceat(self.weights**2, groups.pointer[:-1], axis=-1)).T


@dataclass(frozen=True, eq=False)
class Additions:
    """What each candidate would add to a block's model. One whose score is rounding error adds zeros."""

    scores: np.ndarray
    squares: np.ndarray
    rotations: np.ndarray


class Rows:
    """Each row counts times the root of its weight. A block of more than one chunk is read anew for each product."""

    def __init__(self, block: Matrix, scaling: Scaling, execution: Execution) -> None:
        self.block, self.scaling, self.threads = block, scaling, execution.threads
        self.roots = np.sqrt(block.row_weights())
        rows, width = block.shape
        self._runs = spans(rows, execution.rows_per_chunk(width, least=16))
        self._long_runs = spans(rows, execution.rows_per_chunk(width, least=64))
        is_small = rows * width <= CHUNK_CELLS and len(self._runs) == 1
        self._whole = weighted_rows(block, scaling) if is_small else None
        self._product_runs = spans(rows, execution.rows_per_sparse_chunk(block)) if stays_sparse(block) else self._runs

    @property
    def nbytes(self) -> int:
        """With XXᵀ, if it is worth forming."""
        return (0 if self._whole is None else self._whole.nbytes) + 8 * len(self.block) ** 2 * self.is_wide

    def _slabs(self) -> list[slice]:
        """Runs of columns, each of which takes at most a quarter of a large block's memory."""
        rows, width = self.block.shape
        quarter = rows * width * self.block.values.dtype.itemsize // 32
        return spans(width, max(1, min(SLAB_CELLS, max(quarter, CHUNK_CELLS // 4)) // rows))

    @property
    def is_wide(self) -> bool:
        """Whether `row_products` is worth its cost. Unless the block is read in place, each slab takes a pass."""
        rows, width = self.block.shape
        if width < WIDE * rows or rows > MOST_ROWS or stays_sparse(self.block):
            return False
        return self.block.in_place or len(self._slabs()) <= MOST_SLABS

    def row_products(self, copies: np.ndarray) -> np.ndarray:
        """XXᵀ, where X has so many copies of each column."""
        factors = np.sqrt(copies) / self.scaling.divisor
        products = sum(self._slab_products(columns, factors) for columns in self._slabs())
        return products * np.outer(self.roots, self.roots)

    def _slab_products(self, columns: slice, factors: np.ndarray) -> np.ndarray:
        rows, width = len(self.block), columns.stop - columns.start
        slab = np.empty((rows, width))

        def fill(run: slice) -> None:
            np.subtract(self.block.chunk(run)[:, columns], self.scaling.mean[columns], out=slab[run])
            slab[run] *= factors[columns]

        map_tasks(fill, self._runs, self.threads)
        tiles = [slab[:, tile] for tile in spans(width, CHUNK_CELLS // rows)]
        return reduce_tasks(lambda tile: tile @ tile.T, tiles, operator.iadd, self.threads)

    def times(self, w: np.ndarray) -> np.ndarray:
        """Xw, for each row of `w`."""
        if self._whole is not None:
            return w @ self._whole.T
        used = np.flatnonzero(w.any(axis=0))
        if not len(used):
            return np.zeros((len(w), len(self.block)))
        columns = used if SPARSE * len(used) < w.shape[1] and not stays_sparse(self.block) else slice(None)
        mean, matrix = self.scaling.mean[columns], (w / self.scaling.divisor)[:, columns].T

        def work(run: slice) -> np.ndarray:
            if stays_sparse(self.block):
                return centred_product(sparse_chunk(self.block, run), mean, matrix)
            return centred_product(np.ascontiguousarray(self.block.chunk(run)[:, columns]), mean, matrix)

        return np.concatenate(map_tasks(work, self._product_runs, self.threads)).T * self.roots

    def transposed_times(self, t: np.ndarray) -> np.ndarray:
        """Xᵀt, for each row of `t`."""
        if self._whole is not None:
            return t @ self._whole
        work = partial(self._chunk_transposed_times, t * self.roots)
        runs = self._product_runs
        if self.block.in_place and len(t) <= FUSED:  # nothing is copied, and each run's result is as large as a row
            runs = self._long_runs
        return reduce_tasks(work, runs, operator.iadd, self.threads) / self.scaling.divisor

    def _chunk_transposed_times(self, t: np.ndarray, run: slice) -> np.ndarray:
        if stays_sparse(self.block):
            split = Split.of(sparse_chunk(self.block, run), self.roots[run] ** 2)
            return split.transposed_times(self.scaling.mean, t[:, run].T).T
        chunk, own, mean = self.block.chunk(run), t[:, run], self.scaling.mean
        if len(t) > FUSED:
            centred = np.empty(chunk.shape)
            kernels.subtract(chunk, mean, centred)
            return own @ centred
        products = np.zeros((len(t), chunk.shape[1]))
        origin, _, _ = kernels.thin_cross(chunk, np.ascontiguousarray(own.T), products)  # about the chunk's first row
        return products + np.outer(own.sum(axis=1), origin - mean)


class Predictors(Linked):
    """A block of X, which loses what its own scores explain. Once it is spent, its components are all zeros."""

    def __init__(self, rows: Rows, shrinkage: Shrinkage, rules: str) -> None:
        samples, width = rows.block.shape
        super().__init__(shrinkage, rules, width, is_x=True)
        self.rows = rows
        self.is_spent = False
        self.scores, self.squares, self.rotations = np.zeros((0, samples)), np.zeros(0), np.zeros((0, width))

    @cached_property
    def row_products(self) -> np.ndarray:
        """XXᵀ, before any deflation."""
        members = self.shrinkage.members
        copies = np.ones(self.width) if members is None else np.bincount(members, minlength=self.width)
        return self.rows.row_products(copies)

    @property
    def components(self) -> int:
        """Those that it held."""
        return int(np.count_nonzero(self.squares))

    @property
    def divisors(self) -> np.ndarray:
        """The scores' sums of squares, such that a component of zeros explains nothing."""
        return np.where(self.squares > 0, self.squares, np.inf)

    def deflated(self, t: np.ndarray) -> np.ndarray:
        if self.is_spent:
            return np.zeros_like(t)
        return t - (t @ self.scores.T / self.divisors) @ self.scores if len(self.scores) else t

    def score(self, weights: np.ndarray) -> np.ndarray:
        return self.deflated(self.rows.times(self.summed(weights)))

    def towards(self, t: np.ndarray) -> np.ndarray:
        """The deflated block's products with each row of `t`."""
        return self.enter(self.rows.transposed_times(self.deflated(t)))

    def additions(self, weights: np.ndarray) -> Additions:
        rotations = self.summed(weights)
        scores = self.rows.times(rotations)
        for _ in range(2):  # the second round removes rounding error
            along = scores @ self.scores.T / self.divisors
            scores, rotations = scores - along @ self.scores, rotations - along @ self.rotations
        squares = np.vecdot(scores, scores)
        holds = squares > EXHAUSTED_BY_ROWS * (np.abs(rotations) @ self.rows.scaling.norms) ** 2
        return Additions(scores * holds[:, None], squares * holds, rotations * holds[:, None])

    def append(self, weights: np.ndarray, new: Additions) -> None:
        self.weights, self.rotations = np.vstack([self.weights, weights]), np.vstack([self.rotations, new.rotations])
        self.scores, self.squares = np.vstack([self.scores, new.scores]), np.append(self.squares, new.squares)


class Dual:
    """A wide block of X with no penalty. Its weights Xᵀa are held as a, so that all it needs is XXᵀ."""

    def __init__(self, block: Predictors) -> None:
        self.block, self.products = block, block.row_products

    def score(self, a: np.ndarray) -> np.ndarray:
        return self.block.deflated(a @ self.products)

    def towards(self, t: np.ndarray) -> np.ndarray:
        return self.block.deflated(t)

    def unit(self, a: np.ndarray) -> np.ndarray:
        a = unit(a[None])[0]  # which keeps extreme units in range
        squares = self.squared_lengths(a)
        return a / np.sqrt(np.where(squares > 0, squares, np.inf))[:, None]

    def squared_lengths(self, a: np.ndarray) -> np.ndarray:
        return np.vecdot(a @ self.products, a)

    def is_accurate(self, a: np.ndarray) -> bool:
        return bool(np.all(self.squared_lengths(a) > FAINT * self.products.trace() * np.vecdot(a, a)))

    def weights(self, a: np.ndarray) -> np.ndarray:
        return self.block.unit(self.block.towards(a))


class Responses(Linked):
    """Y, which becomes the mean of what each block's score leaves of it."""

    def __init__(self, rows: np.ndarray, shrinkage: Shrinkage, rules: str) -> None:
        super().__init__(shrinkage, rules, rows.shape[1], is_x=False)
        self.rows = rows  # as they were
        self.left = self.enter(rows)
        self.loadings: list[np.ndarray] = []  # for each component, with a row for each block

    def score(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self.left.T

    def towards(self, t: np.ndarray) -> np.ndarray:
        return t @ self.left

    def append(self, weights: np.ndarray, x_scores: np.ndarray) -> None:
        """`x_scores` has a row for each block. That of a spent block is zeros, and has no part in the mean."""
        self.weights = np.vstack([self.weights, weights])
        squares = np.vecdot(x_scores, x_scores)
        divisors = np.where(squares > 0, squares * np.mean(squares > 0), np.inf)
        loadings = x_scores @ self.left / divisors[:, None]
        self.left = self.left - x_scores.T @ loadings / len(x_scores)
        self.loadings.append(loadings)

    def overlap(self, block: int) -> np.ndarray:
        """Y's scores are Yv less the mean, over the blocks, of their scores times this."""
        loadings = np.array([each[block] for each in self.loadings]).reshape(self.weights.shape)
        return np.triu(loadings @ self.weights.T, 1)
