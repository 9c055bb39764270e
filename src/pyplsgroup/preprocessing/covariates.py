"""Adjusting for covariates: a block is replaced by its residuals from least squares on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from ..data.chunks import Execution
from ..data.matrix import Matrix, Stage
from ..data.metadata import column_of
from ..errors import PLSError, listing
from ..products import routes
from ..products.moments import Wanted
from ..runtime.jit import kernel
from .levels import Levels, centring, metadata_column
from .step import Learnt, Step, Undo, has_shapes

COLLINEAR = 1e-9  # a direction of the standardised covariates this faint is none
EXPLAINED = 1 - 1e-13  # of a column that the covariates explain this well, the rest is rounding error


def _numbers(block: Matrix, name: str) -> np.ndarray:
    column = metadata_column(block, name)
    numbers = column if column.dtype.kind == "f" else pd.to_numeric(column, errors="coerce").astype(float)
    if np.isnan(numbers).any():
        row = int(np.isnan(numbers).argmax())
        raise PLSError(f"The covariate {name!r} is a number, but for {block.place(row)} it is {column[row]!r}.")
    return numbers


def _indicators(block: Matrix, name: str, known: np.ndarray) -> np.ndarray:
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
    return levels.indicators(known[1:])


def _learn_levels(block: Matrix, name: str) -> np.ndarray:
    levels = Levels.of(block, name).names
    numeric = pd.notna(pd.to_numeric(levels.astype(object), errors="coerce"))
    if name == column_of(name) and not numeric.all() and numeric.sum() > max(2, len(levels) / 2):
        row = int(np.argmax(block.metadata[name] == levels[~numeric][0]))
        raise PLSError(
            f"The covariate {name!r} is mostly numbers, but for {block.place(row)} it is "
            f"{block.metadata[name][row]!r}. "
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


def _columns(block: Matrix, name: str, levels: np.ndarray | None) -> np.ndarray:
    """A numeric covariate, or the indicators of one that has levels."""
    return _numbers(block, name)[:, None] if levels is None else _indicators(block, name, levels)


def _orthonormal_basis(centred: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Times this, the columns, which may be collinear, become orthonormal under the weights."""
    centred = centred * np.sqrt(weights)[:, None]
    lengths = np.linalg.norm(centred, axis=0)
    lengths[lengths == 0] = 1.0
    _, sizes, directions = np.linalg.svd(centred / lengths, full_matrices=False)
    real = sizes > COLLINEAR
    return directions[real].T / sizes[real] / lengths[:, None]


def _regression(block: Matrix, scores: np.ndarray, execution: Execution) -> Learnt:
    """Of the block on scores that are centred and orthonormal."""
    padded = np.pad(scores, ((0, 0), (0, 1))) if not scores.shape[1] else scores  # constant covariates give none
    sums = routes.measure(block, Matrix(padded, "the covariates"), Wanted(), execution)
    assert sums.yx is not None
    coefficients = sums.yx[: scores.shape[1]]
    explained = np.square(coefficients).sum(axis=0) / np.where(sums.x.squares > 0, sums.x.squares, np.inf)
    return {"mean": sums.x.mean, "coefficients": coefficients, "explained": explained}


def _less_fit(regression: Learnt, scores: np.ndarray) -> Stage:
    varies = (regression["explained"] < EXPLAINED).astype(float)
    change = partial(_residuals, mean=regression["mean"], coefficients=regression["coefficients"], varies=varies)
    return Stage(change, per_row=scores)


@dataclass(frozen=True)
class Adjust(Step):
    """The regression is on an orthonormal basis of the centred covariates."""

    covariates: Sequence[str]

    name = "adjust"
    learns = ("centre", "basis", "mean", "coefficients", "explained")

    def _learn_levels(self, block: Matrix) -> Learnt:
        learnt = {}
        for k, name in enumerate(self.covariates):
            if metadata_column(block, name).dtype.kind != "f":
                learnt[f"levels{k}"] = _learn_levels(block, name)
        return learnt

    def _matrix(self, learnt: Learnt, block: Matrix) -> np.ndarray:
        columns = [_columns(block, name, learnt.get(f"levels{k}")) for k, name in enumerate(self.covariates)]
        return np.hstack(columns, dtype=float)

    def _scores(self, learnt: Learnt, block: Matrix) -> np.ndarray:
        return (self._matrix(learnt, block) - learnt["centre"]) @ learnt["basis"]

    def _basis(self, centred: np.ndarray, block: Matrix, means: int) -> np.ndarray:
        """Centring has already taken up a row for each of so many means."""
        basis = _orthonormal_basis(centred, block.row_weights())
        if basis.shape[1] >= max(len(block) - means, 1):
            raise PLSError(
                f"The covariates {listing(self.covariates)} take up all {len(block)} rows, so nothing is left to "
                "model. One that is text or a date takes up a row for each of its values."
            )
        return basis

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        learnt = self._learn_levels(block)
        matrix = self._matrix(learnt, block)
        centre = matrix[0] + np.average(matrix - matrix[0], axis=0, weights=block.row_weights())  # exact if constant
        learnt |= {"centre": centre, "basis": self._basis(matrix - centre, block, means=1)}
        return learnt | _regression(block, self._scores(learnt, block), execution)

    def stage(self, learnt: Learnt, block: Matrix, execution: Execution) -> Stage:
        return _less_fit(learnt, self._scores(learnt, block))

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo:
        scores = self._scores(learnt, replace(rows, weights=None))
        return Undo(shift=learnt["mean"] + scores @ learnt["coefficients"])

    def _kinds(self, learnt: Learnt) -> list[str]:
        kinds = []
        for k, name in enumerate(self.covariates):
            levels = learnt.get(f"levels{k}")
            kinds.append(f"{name} (numeric)" if levels is None else f"{column_of(name)} ({len(levels)} levels)")
        return kinds

    def words(self, block: str, learnt: Learnt) -> str:
        return f"{block} adjusted for {', '.join(self._kinds(learnt))}"

    def prose(self) -> str:
        return f"least-squares adjustment for {_in_series(self.covariates)}"

    def _terms(self, learnt: Learnt) -> list[int]:
        """How many columns each covariate has."""
        levels = [learnt.get(f"levels{k}") for k in range(len(self.covariates))]
        return [1 if known is None else known.size - 1 for known in levels]

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        terms, rank = sum(self._terms(learnt)), learnt["coefficients"].size // width
        shapes = {"centre": (terms,), "basis": (terms, rank), "coefficients": (rank, width)}
        labels = [name for name in learnt if name.startswith("levels")]
        return has_shapes(learnt, {**shapes, "mean": (width,), "explained": (width,)}, labels)


def _in_series(names: Sequence[str]) -> str:
    *others, last = map(column_of, names)
    return f"{', '.join(others)}{' and ' * bool(others)}{last}"


@dataclass(frozen=True)
class AdjustWithinStudies(Adjust):
    """The slopes are those within the studies. Once each study is centred, what is left is lm(X ~ study + Z)'s."""

    within: str

    name = "adjust_within_studies"

    def _learn_levels(self, block: Matrix) -> Learnt:
        """Text that never varies within a set is taken out with the sets. It gets one level, and so no column."""
        learnt, sets = super()._learn_levels(block), Levels.of(block, self.within)
        for k, name in enumerate(self.covariates):
            if f"levels{k}" in learnt and sets.lie_within(Levels.of(block, name)):
                learnt[f"levels{k}"] = learnt[f"levels{k}"][:1]
        return learnt

    def _matrix(self, learnt: Learnt, block: Matrix) -> np.ndarray:
        columns = [np.zeros((len(block), 0))]
        for k, (name, terms) in enumerate(zip(self.covariates, self._terms(learnt), strict=False)):
            if terms:
                columns.append(_columns(block, name, learnt.get(f"levels{k}")))
        return np.hstack(columns, dtype=float)

    def _centred(self, matrix: np.ndarray, block: Matrix) -> np.ndarray:
        if not matrix.shape[1]:
            return matrix
        columns = Matrix(matrix, "the covariates", weights=block.weights)
        return columns.then(centring(columns, Levels.of(block, self.within), Execution())).chunk()

    def _centred_rows(self, block: Matrix, execution: Execution) -> Matrix:
        return block.then(centring(block, Levels.of(block, self.within), execution))

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        learnt = self._learn_levels(block)
        matrix = self._matrix(learnt, block)
        centred = self._centred(matrix, block)
        learnt["centre"] = block.row_weights() @ matrix / block.row_weights().sum()
        learnt["basis"] = self._basis(centred, block, means=len(Levels.of(block, self.within)))
        return learnt | _regression(self._centred_rows(block, execution), centred @ learnt["basis"], execution)

    def _kinds(self, learnt: Learnt) -> list[str]:
        described = zip(self.covariates, super()._kinds(learnt), self._terms(learnt), strict=False)
        return [kind if terms else f"{column_of(name)} (constant)" for name, kind, terms in described]

    def words(self, block: str, learnt: Learnt) -> str:
        return f"{super().words(block, learnt)} within each {column_of(self.within)}"

    def prose(self) -> str:
        return f"{super().prose()} within each {column_of(self.within)}"


@dataclass(frozen=True)
class AdjustWithinSubjects(AdjustWithinStudies):
    """For rows that have lost their subjects' means. The covariates lose theirs too, which gives lm(X ~ subject + Z).

    A subject may have rows in several studies, so those are covariates as well. A new study's effect comes from its
    own rows.
    """

    study: str | None

    name = "adjust_within_subjects"

    def _learn_levels(self, block: Matrix) -> Learnt:
        learnt = super()._learn_levels(block)
        if self.study is not None and not Levels.of(block, self.within).lie_within(Levels.of(block, self.study)):
            learnt["levels_of_study"] = Levels.of(block, self.study).names
        return learnt

    def _matrix(self, learnt: Learnt, block: Matrix) -> np.ndarray:
        matrix = super()._matrix(learnt, block)
        if "levels_of_study" not in learnt:
            return matrix
        return np.hstack([matrix, Levels.of(block, str(self.study)).indicators(learnt["levels_of_study"])])

    def _terms(self, learnt: Learnt) -> list[int]:
        return [*super()._terms(learnt), len(learnt.get("levels_of_study", ()))]

    def _centred_rows(self, block: Matrix, execution: Execution) -> Matrix:
        return block

    def _scores(self, learnt: Learnt, block: Matrix) -> np.ndarray:
        return self._centred(self._matrix(learnt, block), block) @ learnt["basis"]

    def stage(self, learnt: Learnt, block: Matrix, execution: Execution) -> Stage:
        stage = super().stage(learnt, block, execution)
        if self.study is None:
            return stage
        studies = Levels.of(block, self.study)
        new = np.setdiff1d(studies.names, learnt.get("levels_of_study", studies.names[:0]))
        centred = self._centred(studies.indicators(new), block)
        if not centred.any():
            return stage
        scores = centred @ _orthonormal_basis(centred, block.row_weights())
        own = _regression(block.then(stage), scores, execution)["coefficients"]
        both = learnt | {"coefficients": np.vstack([learnt["coefficients"], own])}
        return _less_fit(both, np.hstack([self._scores(learnt, block), scores]))

    def _kinds(self, learnt: Learnt) -> list[str]:
        return super()._kinds(learnt) + ([] if self.study is None else [column_of(self.study)])

    def prose(self) -> str:
        names = [*self.covariates, *([] if self.study is None else [self.study])]
        return f"least-squares adjustment for {_in_series(names)} within each {column_of(self.within)}"
