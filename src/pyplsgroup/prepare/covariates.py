"""Adjusting for covariates: a block is replaced by its residuals from least squares on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ..data.block import Block, Stage
from ..data.chunks import Execution
from ..data.facts import column_of
from ..errors import PLSError, listing
from ..products import routes
from ..products.moments import Wanted
from ..runtime.jit import kernel
from .levels import Levels, fact_of
from .step import Learnt, Step, Undo, has_shapes

COLLINEAR = 1e-9  # a direction of the standardised covariates this faint is none
EXPLAINED = 1 - 1e-13  # of a column that the covariates explain this well, the rest is rounding error


def _numbers(block: Block, name: str) -> np.ndarray:
    fact = fact_of(block, name)
    numbers = fact if fact.dtype.kind == "f" else pd.to_numeric(fact, errors="coerce").astype(float)
    if np.isnan(numbers).any():
        row = int(np.isnan(numbers).argmax())
        raise PLSError(f"The covariate {name!r} is a number, but for {block.place(row)} it is {fact[row]!r}.")
    return numbers


def _indicators(block: Block, name: str, known: np.ndarray) -> np.ndarray:
    """One for each known level but the first."""
    levels = Levels.of(block, name)
    places = levels.among(known)
    if (places < 0).any():
        level = int(places.argmin())
        raise PLSError(
            f"The covariate {column_of(name)!r} is {str(levels.names[level])!r} for "
            f"{block.place(levels.first_row(level))}, but the training rows have only {listing(known)}. "
            "If that level is so rare that a fold can lack it, merge it with another."
        )
    return places[levels.codes, None] == np.arange(1, len(known))


def _learn_levels(block: Block, name: str) -> np.ndarray:
    levels = Levels.of(block, name).names
    numeric = pd.notna(pd.to_numeric(levels.astype(object), errors="coerce"))
    if name == column_of(name) and not numeric.all() and numeric.sum() > max(2, len(levels) / 2):
        row = int(np.argmax(block.facts[name] == levels[~numeric][0]))
        raise PLSError(
            f"The covariate {name!r} is mostly numbers, but for {block.place(row)} it is {block.facts[name][row]!r}. "
            f"Correct that cell or, if they are all labels, write factor({name})."
        )
    return levels


@kernel
def _residuals(
    chunk: np.ndarray, scores: np.ndarray, mean: np.ndarray, coefficients: np.ndarray, varies: np.ndarray
) -> np.ndarray:
    """In place. A column that no longer `varies` becomes exactly 0."""
    coefficients = coefficients * varies
    for i in range(len(chunk)):
        row = chunk[i]
        for j in range(len(row)):
            row[j] = (row[j] - mean[j]) * varies[j]
        for k in range(len(coefficients)):
            score, effects = scores[i, k], coefficients[k]
            for j in range(len(row)):
                row[j] -= score * effects[j]
    return chunk


@dataclass(frozen=True)
class Adjust(Step):
    """The regression is on an orthonormal basis of the centred covariates, which may be collinear."""

    covariates: Sequence[str]

    name = "adjust"
    learns = ("centre", "basis", "mean", "coefficients", "explained")

    def _matrix(self, learnt: Learnt, block: Block) -> np.ndarray:
        """The numeric covariates, and indicators of the text ones."""
        columns = []
        for k, name in enumerate(self.covariates):
            known = learnt.get(f"levels{k}")
            columns.append(_numbers(block, name) if known is None else _indicators(block, name, known))
        return np.column_stack(columns).astype(float)

    def _scores(self, learnt: Learnt, block: Block) -> np.ndarray:
        return (self._matrix(learnt, block) - learnt["centre"]) @ learnt["basis"]

    def _learn_basis(self, block: Block) -> Learnt:
        learnt = {}
        for k, name in enumerate(self.covariates):
            if fact_of(block, name).dtype.kind != "f":
                learnt[f"levels{k}"] = _learn_levels(block, name)
        matrix, weights = self._matrix(learnt, block), block.row_weights()
        centre = matrix[0] + np.average(matrix - matrix[0], axis=0, weights=weights)  # exact for a constant
        centred = (matrix - centre) * np.sqrt(weights)[:, None]
        lengths = np.linalg.norm(centred, axis=0)
        lengths[lengths == 0] = 1.0
        _, sizes, directions = np.linalg.svd(centred / lengths, full_matrices=False)
        real = sizes > COLLINEAR
        if real.sum() >= len(block) - 1:
            raise PLSError(
                f"The covariates {listing(self.covariates)} take up all {len(block)} rows, so nothing is left to "
                "model. One that is text or a date takes up a row for each of its values."
            )
        return learnt | {"centre": centre, "basis": directions[real].T / sizes[real] / lengths[:, None]}

    def learn(self, block: Block, execution: Execution) -> Learnt:
        learnt = self._learn_basis(block)
        scores = self._scores(learnt, block)
        padded = np.pad(scores, ((0, 0), (0, 1))) if not scores.shape[1] else scores  # constant covariates give none
        sums = routes.measure(block, Block(padded, "the covariates"), Wanted(), execution)
        assert sums.yx is not None
        coefficients = sums.yx[: scores.shape[1]]
        explained = np.square(coefficients).sum(axis=0) / np.where(sums.x.squares > 0, sums.x.squares, np.inf)
        return learnt | {"mean": sums.x.mean, "coefficients": coefficients, "explained": explained}

    def stage(self, learnt: Learnt, block: Block, execution: Execution) -> Stage:
        varies = (learnt["explained"] < EXPLAINED).astype(float)
        change = partial(_residuals, mean=learnt["mean"], coefficients=learnt["coefficients"], varies=varies)
        return Stage(change, per_row=self._scores(learnt, block))

    def undo(self, learnt: Learnt, rows: Block) -> Undo:
        return Undo(shift=learnt["mean"] + self._scores(learnt, rows) @ learnt["coefficients"])

    def words(self, block: str, learnt: Learnt) -> str:
        kinds = []
        for k, name in enumerate(self.covariates):
            levels = learnt.get(f"levels{k}")
            kinds.append(f"{name} (numeric)" if levels is None else f"{column_of(name)} ({len(levels)} levels)")
        return f"{block} adjusted for {', '.join(kinds)}"

    def prose(self) -> str:
        *others, last = map(column_of, self.covariates)
        return f"least-squares adjustment for {', '.join(others)}{' and ' * bool(others)}{last}"

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        names = [f"levels{k}" for k in range(len(self.covariates))]
        terms = sum(learnt[name].size - 1 if name in learnt else 1 for name in names)
        rank = learnt["coefficients"].size // width
        shapes = {"centre": (terms,), "basis": (terms, rank), "coefficients": (rank, width)}
        labels = [name for name in names if name in learnt]
        return has_shapes(learnt, {**shapes, "mean": (width,), "explained": (width,)}, labels)
