"""The imputations that fill a gap from the rest of its row. Both learn from the training rows in memory."""

import numpy as np

from ..data.block import Matrix
from ..data.chunks import Execution
from .columns import Present, column_squares, whole
from .imputation import Imputation
from .step import Learnt, has_shapes

NEIGHBOURS = 5
RANK, ROUNDS, SETTLED = 5, 200, 1e-7  # of the low-rank fit: its most components and rounds, and its tolerance
QUIETEST = 1e-8  # the least variance of its noise, as a share of the first component's


class NeighbourImputation(Imputation):
    """The model stores the training rows. One with weight w counts as that many, to the nearest whole number."""

    name = "knn"
    mixes_columns = True
    filling = f"the mean of the {NEIGHBOURS} nearest training rows"
    learns = ("fill", "donors")

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        donors = whole(block, "missing=knn", copies=4)
        if np.isinf(donors).any():
            block.refuse_non_finite()
        copies = np.clip(np.round(block.row_weights()), 1, NEIGHBOURS).astype(int)
        ids = block.sample_ids
        order = np.arange(len(block)) if ids is None else np.asarray(ids.argsort(kind="stable"))  # settles ties
        return {"fill": Present.of(block, execution).mean, "donors": np.repeat(donors[order], copies[order], axis=0)}

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(np.isnan(chunk).any(axis=1) & ~np.isinf(chunk).any(axis=1))
        if len(rows):
            from sklearn.impute import KNNImputer

            mean = learnt["fill"]  # distances keep more digits about it
            imputer = KNNImputer(n_neighbors=NEIGHBOURS, keep_empty_features=True).fit(learnt["donors"] - mean)
            chunk[rows] = np.where(np.isnan(chunk[rows]), imputer.transform(chunk[rows] - mean) + mean, chunk[rows])
        return chunk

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
