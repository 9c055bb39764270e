"""Missing cells: finding them, dropping the rows that cannot be used, and the steps that impute them."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add
from typing import ClassVar

import numpy as np

from ..data.chunks import Execution, map_rows, reduce_rows
from ..data.genotypes import GAP, PackedRows
from ..data.matrix import CHUNK_CELLS, Matrix, Stage, spans
from ..data.sparse import Chunk, SparseChunk
from ..data.study import Study, default_names
from ..errors import LeftOut, PLSError, counted, listing, warn
from ..products.pool import BatchRows
from ..runtime.jit import kernel
from .columns import Present, column_medians, column_squares, whole
from .step import STEPS, Learnt, Step, Undo, has_shapes

POLICIES = ["error", "drop"]  # the values of `missing`; each imputation adds its name
MEANS = "column means"  # which fill the gaps in Y, whatever fills those in X
NEIGHBOURS = 5
RANK, ROUNDS, SETTLED = 5, 200, 1e-7  # of the low-rank fit: its most components and rounds, and its tolerance
QUIETEST = 1e-8  # the least variance of its noise, as a share of the first component's


@dataclass(frozen=True)
class Imputation(Step):
    """By default, it learns one value for each column."""

    learns: ClassVar[tuple[str, ...]] = ("fill",)
    filling: ClassVar[str]  # what the gaps are filled with, in words

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls) and cls.name not in POLICIES:
            POLICIES.append(cls.name)

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        np.copyto(chunk, learnt["fill"], where=np.isnan(chunk))
        return chunk

    def stage(self, learnt: Learnt, block: Matrix, execution: Execution) -> Stage:
        only_fills = type(self).apply is Imputation.apply
        return Stage(partial(self.apply, learnt), fill=learnt["fill"] if only_fills else None)

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo:
        return Undo()

    def words(self, block: str, learnt: Learnt) -> str:
        return f"gaps in {block} filled with {self.filling}"

    def prose(self) -> str:
        return f"imputation of any missing values with {self.filling}"


@kernel
def _fill_with_means(rows: np.ndarray, weights: np.ndarray) -> None:
    """Each model's gaps, by its own weights. A mean is exact for a constant column, and 0 for an empty one."""
    models, count, width = rows.shape
    for m in range(models):
        origin, sums, totals = np.zeros(width), np.zeros(width), np.zeros(width)
        for i in range(count):
            for j in range(width):
                value, weight = rows[m, i, j], weights[m, i]
                is_used = weight > 0 and not np.isnan(value)
                origin[j] = value if is_used and totals[j] == 0 else origin[j]
                sums[j] += weight * (value - origin[j]) if is_used else 0.0
                totals[j] += weight if is_used else 0.0
        for j in range(width):
            origin[j] += sums[j] / totals[j] if totals[j] > 0 else 0.0
        for i in range(count):
            for j in range(width):
                rows[m, i, j] = origin[j] if np.isnan(rows[m, i, j]) else rows[m, i, j]


class MeanImputation(Imputation):
    name = "mean"
    filling = MEANS
    has_batch_form = True

    def in_batch(self, rows: BatchRows) -> Undo:
        _fill_with_means(rows.own(), rows.resamples.weights)
        return Undo()

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        return {"fill": Present.of(block, execution).mean}


class MedianImputation(Imputation):
    name = "median"
    filling = "column medians"

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        return {"fill": column_medians(block)}


class LowImputation(Imputation):
    """For values below a detection limit. Half the smallest raw value goes through the same steps as the rest."""

    name = "low"
    filling = "half of each column's smallest value"

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        least = Present.of(replace(block, stages=()), execution).least
        negative = np.intersect1d(np.flatnonzero(least < 0), block.stored_columns())
        if len(negative):
            raise PLSError(
                f"missing=low takes half of a column's smallest value, but in {block.column_place(negative[0])} "
                f"that is {least[negative[0]]:g}. Give the values before any logarithm, and take that with transform.x."
            )
        half = np.where(np.isfinite(least), least / 2, np.nan)
        fill = Matrix(
            half[None], f"half the smallest value of {block.name}", block.columns, stages=block.stages
        ).chunk()
        return {"fill": np.nan_to_num(fill[0], nan=1.0)}  # an empty column is constant, whatever fills it


def imputation_for(policy: str) -> Imputation | None:
    kind = STEPS.get(policy)
    return kind() if kind is not None and issubclass(kind, Imputation) else None


def usable_rows(study: Study, policy: str, execution: Execution) -> Study:
    """The rows that can be fitted under a value of `missing`."""
    if imputation_for(policy):
        return rows_to_fill(study, execution)
    if policy == "drop":
        return complete_rows(study, execution)
    refuse_unlabelled(study)
    return study


class NoRowsError(PLSError):
    """Every row was dropped."""


def _row_gaps(chunk: Chunk) -> np.ndarray:
    if isinstance(chunk, PackedRows):
        return chunk.gaps_per_row()
    if isinstance(chunk, SparseChunk):
        cells = chunk.cells()
        return np.bincount(cells.rows[np.isnan(cells.values)], minlength=len(chunk))
    return np.isnan(chunk).sum(axis=1)


def gaps_per_row(block: Matrix, execution: Execution) -> np.ndarray:
    return np.asarray(map_rows(_row_gaps, block, execution, takes_sparse=True))


def _column_gaps(chunk: np.ndarray | SparseChunk) -> np.ndarray:
    if isinstance(chunk, SparseChunk):
        cells = chunk.cells()
        return np.bincount(cells.columns[np.isnan(cells.values)], minlength=chunk.width)
    return np.isnan(chunk).sum(axis=0)


def gaps_per_column(block: Matrix, execution: Execution) -> np.ndarray:
    if block.stays_packed:
        return block.packed(execution.threads).tallies(np.ones(len(block)))[:, GAP].astype(int)
    return reduce_rows(_column_gaps, [block], add, execution, takes_sparse=True)


def refuse_unlabelled(study: Study) -> None:
    """Missing numbers need no such search: the first pass over the rows meets them at no cost."""
    if study.labels is None:
        return
    unlabelled = study.labels.codes < 0
    if unlabelled.any():
        rows = np.flatnonzero(np.asarray(unlabelled))
        raise PLSError(
            f"{counted(len(rows), 'row')} with a missing class label (empty, NA or NaN), the first at "
            f"{study.y.place(rows[0])}. Fit with missing=drop to leave such rows out."
        )


def without_rows(study: Study, dropped: np.ndarray, reason: str) -> Study:
    """Classes whose rows have all gone are forgotten."""
    if not dropped.any():
        return study
    note = f"Dropped {counted(dropped.sum(), 'row')} with {reason}: {listing(study.x.sample_names()[dropped], 5)}."
    left_out = LeftOut.of(note, dropped.sum(), f"with {reason}")
    study = replace(study.take(np.flatnonzero(~dropped)), notes=[*study.notes, left_out])
    if study.labels is None:
        return study
    return study.with_classes(study.labels.classes[np.unique(np.asarray(study.labels.codes))])


def _response_gaps(study: Study, execution: Execution) -> np.ndarray:
    if study.labels is None:
        return gaps_per_row(study.y, execution)
    return np.asarray(study.labels.codes < 0) * study.y.shape[1]


def _present_by_class(x: np.ndarray, indicators: np.ndarray) -> np.ndarray:
    """How many cells each class has in each column, with a last column for its number of rows."""
    members = (indicators == 1).T.astype(float)
    return np.column_stack([members @ ~np.isnan(x), members.sum(axis=1)])


def _class_gaps(study: Study, execution: Execution) -> str | None:
    """In words, the features that some class lacks altogether, though another has them."""
    if study.classes is None:
        return None
    if study.x.stays_packed:
        rows, members = study.x.packed(execution.threads), study.y.chunk().T.astype(float)
        counts = np.array([np.append(own.sum() - rows.tallies(own)[:, GAP], own.sum()) for own in members])
    else:
        counts = reduce_rows(_present_by_class, [study.x, study.y], add, execution)
    present, sizes = counts[:, :-1] > 0, counts[:, -1:]
    lacking = ~present & present.any(axis=0) & (sizes > 1)
    names = default_names("X", study.x.shape[1]) if study.x.columns is None else study.x.columns
    parts = [
        f"{listing(names[columns], 3)} in {str(label)!r}"
        for label, columns in zip(study.classes, lacking, strict=True)
        if columns.any()
    ]
    if not parts:
        return None
    return f"Missing throughout a whole class: {'; '.join(parts[:3])}{'; and more' if len(parts) > 3 else ''}."


def gap_warnings(study: Study, policy: str, execution: Execution) -> list[str]:
    """About the gaps that are risky to fill, for a study that is about to be fitted."""
    if not study.has_gaps:
        return []
    if study.labels is None:
        gaps = int(gaps_per_row(study.y, execution).sum())
        if not gaps:
            return []
        return [
            f"Responses were imputed: {counted(gaps, 'missing value')} of {study.y.name} took the column's mean, "
            "which weakens the fit. Use missing=drop to leave those rows out."
        ]
    if policy == "low" or (found := _class_gaps(study, execution)) is None:
        return []
    return [
        f"{found} Values filled in from the other classes hide that difference. "
        "If they lie below a detection limit, use missing=low."
    ]


def complete_rows(study: Study, execution: Execution) -> Study:
    """Without the rows that have any missing cell."""
    dropped = gaps_per_row(study.x, execution) + _response_gaps(study, execution) > 0
    if dropped.all():
        raise NoRowsError("Every row has a missing value, so none is left. Try missing=mean.")
    complete = without_rows(study, dropped, "missing values")
    if complete.y.shape[1] < study.y.shape[1] and (found := _class_gaps(study, execution)):
        warn(f"{found} So missing=drop leaves out the whole class.")
    return complete


def rows_to_fill(study: Study, execution: Execution) -> Study:
    """Without the rows that have no response at all."""
    y_gaps = _response_gaps(study, execution)
    dropped = y_gaps == study.y.shape[1]
    if dropped.all():
        raise NoRowsError("Every row has a missing value, so none is left.")
    study = without_rows(study, dropped, "no response")
    return replace(study, has_gaps=bool(y_gaps[~dropped].any() or gaps_per_column(study.x, execution).any()))


def imputation_notes(study: Study, in_x: int, filling: str, execution: Execution) -> list[str]:
    in_y = int(_response_gaps(study, execution).sum())
    note = f"Imputed {counted(in_x + in_y, 'missing value')} with {filling}"
    if in_y and filling != MEANS:
        note += f", except for the {in_y:,} in Y, which got {MEANS}"
    return [f"{note}."] if in_x + in_y else []


@kernel
def _fill_from_nearest(rows: np.ndarray, distances: np.ndarray, donors: np.ndarray, fallback: np.ndarray) -> None:
    """Each gap gets the mean of the nearest donors that have its column. Of those that tie, the earlier count.

    `donors` is columns × donors. One that shares no column with a row is infinitely far.
    """
    nearest, values = np.empty(NEIGHBOURS), np.empty(NEIGHBOURS)
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            if not np.isnan(rows[i, j]):
                continue
            for k in range(NEIGHBOURS):
                nearest[k], values[k] = np.inf, 0.0
            found = 0
            for donor in range(donors.shape[1]):
                if distances[i, donor] < nearest[-1] and not np.isnan(donors[j, donor]):
                    k, found = min(found, NEIGHBOURS - 1), min(found + 1, NEIGHBOURS)
                    while k > 0 and distances[i, donor] < nearest[k - 1]:
                        nearest[k], values[k], k = nearest[k - 1], values[k - 1], k - 1
                    nearest[k], values[k] = distances[i, donor], donors[j, donor]
            rows[i, j] = values.sum() / found if found else fallback[j]


@dataclass(frozen=True, eq=False)
class _Donors:
    """A distance is the mean squared difference over the columns that both rows have.

    The arrays are columns × donors, and are made only once a gap is met.
    """

    rows: np.ndarray
    mean: np.ndarray  # distances keep more digits about it

    @cached_property
    def columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.rows.T)

    @cached_property
    def present(self) -> np.ndarray:
        return 1.0 - np.isnan(self.columns)

    @cached_property
    def centred(self) -> np.ndarray:
        return np.nan_to_num(self.columns - self.mean[:, None])

    @cached_property
    def squares(self) -> np.ndarray:
        return np.square(self.centred)

    @cached_property
    def fallback(self) -> np.ndarray:
        return self.mean + self.centred.sum(axis=1) / np.maximum(self.present.sum(axis=1), 1)

    def fill(self, chunk: np.ndarray) -> np.ndarray:
        wanting = np.flatnonzero(np.isnan(chunk).any(axis=1) & ~np.isinf(chunk).any(axis=1))
        for span in spans(len(wanting), max(1, CHUNK_CELLS // len(self.rows))):
            rows = chunk[wanting[span]]
            present, centred = 1.0 - np.isnan(rows), np.nan_to_num(rows - self.mean)
            sums = np.square(centred) @ self.present + present @ self.squares - 2 * centred @ self.centred
            shared = present @ self.present
            distances = np.where(shared > 0, np.maximum(sums, 0) / np.maximum(shared, 1), np.inf)
            _fill_from_nearest(rows, distances, self.columns, self.fallback)
            chunk[wanting[span]] = rows
        return chunk


class NeighbourImputation(Imputation):
    """The model stores the training rows. One with weight w counts as that many, to the nearest whole number."""

    name = "knn"
    mixes_columns = True
    filling = f"the mean of the {NEIGHBOURS} nearest training rows"
    learns = ("fill", "donors")

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        donors = whole(block, "missing=knn", copies=6)
        if np.isinf(donors).any():
            block.refuse_non_finite()
        copies = np.clip(np.round(block.row_weights()), 1, NEIGHBOURS).astype(int)
        ids = block.sample_ids
        order = np.arange(len(block)) if ids is None else np.asarray(ids.argsort(kind="stable"))  # settles ties
        return {"fill": Present.of(block, execution).mean, "donors": np.repeat(donors[order], copies[order], axis=0)}

    def stage(self, learnt: Learnt, block: Matrix, execution: Execution) -> Stage:
        return Stage(_Donors(learnt["donors"], learnt["fill"]).fill)

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        donors = learnt["donors"]
        if donors.dtype != float or not donors.size:
            return False
        without_gaps = learnt | {"donors": np.where(np.isnan(donors), 0.0, donors)}
        return has_shapes(without_gaps, {"fill": (width,), "donors": (donors.size // width, width)})


def _expected(rows: np.ndarray, gaps: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """Each row's expectation given its present cells, if it is (standard normal scores)·loadings + unit noise."""
    rank = len(loadings)
    outers = (loadings[:, None] * loadings).reshape(rank * rank, -1)
    precisions = (~gaps @ outers.T).reshape(len(rows), rank, rank) + np.eye(rank)
    scores = np.linalg.solve(precisions, (np.where(gaps, 0.0, rows) @ loadings.T)[..., None])
    return scores[..., 0] @ loadings


def _principal(rows: np.ndarray, weights: np.ndarray, dimensions: int) -> tuple[np.ndarray, float]:
    """Probabilistic PCA of centred rows: the loadings in units of the noise, and the noise's deviation.

    `dimensions` is the rank that noisy rows would have. At least half of them are left to the noise.
    """
    scaled = rows * np.sqrt(weights / weights.sum())[:, None]
    tall = len(scaled) > scaled.shape[1]
    values, vectors = np.linalg.eigh(scaled.T @ scaled if tall else scaled @ scaled.T)
    values, vectors = np.maximum(values[::-1], 0.0), vectors[:, ::-1].T
    least = QUIETEST * values[0]
    rank = min(RANK, dimensions // 2, int(np.sum(values > least)))
    if not rank:
        return np.zeros((1, rows.shape[1])), 1.0
    noise = max(values[rank:dimensions].mean(), least)
    directions = vectors[:rank] if tall else vectors[:rank] @ scaled / np.sqrt(values[:rank, None])
    return directions * np.sqrt(np.maximum(values[:rank, None] / noise - 1, 0.0)), float(np.sqrt(noise))


class LowRankImputation(Imputation):
    """Principal components of the standardised columns and the filled values are found in turn."""

    name = "lowrank"
    mixes_columns = True
    filling = f"a fit of up to {RANK} principal components"
    learns = ("fill", "scale", "loadings")

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        present, weights = Present.of(block, execution), block.row_weights()
        deviation = np.sqrt(column_squares(block, present, execution) / np.where(present.count > 0, present.count, 1))
        if not np.isfinite(deviation).all():
            block.refuse_non_finite()
        deviation = np.where(deviation > 0, deviation, 1.0)
        rows = (whole(block, "missing=lowrank", copies=5) - present.mean) / deviation
        gaps = np.isnan(rows)
        rows[gaps] = 0.0
        dimensions = min(len({row.tobytes() for row in rows}) - 1, int(rows.any(axis=0).sum()))
        for _ in range(ROUNDS):
            centre = np.average(rows, axis=0, weights=weights)
            loadings, noise = _principal(rows - centre, weights, dimensions)
            filled = (_expected((rows - centre) / noise, gaps, loadings) * noise + centre)[gaps]
            moved, rows[gaps] = np.abs(filled - rows[gaps]).max(initial=0), filled
            if moved <= SETTLED:
                break
        return {"fill": present.mean + centre * deviation, "scale": noise * deviation, "loadings": loadings}

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        gaps = np.isnan(chunk)
        rows = np.flatnonzero(gaps.any(axis=1))
        expected = _expected((chunk[rows] - learnt["fill"]) / learnt["scale"], gaps[rows], learnt["loadings"])
        chunk[rows] = np.where(gaps[rows], expected * learnt["scale"] + learnt["fill"], chunk[rows])
        return chunk

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        rank = max(1, learnt["loadings"].size // width)
        shapes = {"fill": (width,), "scale": (width,), "loadings": (rank, width)}
        return has_shapes(learnt, shapes) and learnt["scale"].min() > 0
