"""Adjusting for covariates: a block is replaced by its residuals from least squares on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.chunks import Execution
from ..data.genotypes import Fit
from ..data.matrix import Matrix, Stage
from ..data.metadata import column_of
from ..errors import PLSError, listing
from ..products import kernels, routes
from ..products.moments import Wanted
from ..products.pool import BatchRows, NeedsSingleFolds
from ..runtime.jit import kernel
from .levels import BatchLevels, Levels, Within, centring, metadata_column
from .step import Learnt, Step, Undo, has_shapes

COLLINEAR = 1e-9  # a direction of the standardised covariates this faint is none
MANY_LEVELS = 50  # from which a factor is absorbed: its levels' means are taken out, and it gets no indicators
EXPLAINED = 1 - 1e-13  # of a column that the covariates explain this well, the rest is rounding error


class Covariate(NamedTuple):
    """A numeric one, or the indicator of a level."""

    name: str
    level: str | None = None


INTERCEPT = Covariate("(intercept)")


def _numbers(block: Matrix, name: str) -> np.ndarray:
    column = metadata_column(block, name)
    numbers = column if column.dtype.kind == "f" else pd.to_numeric(column, errors="coerce").astype(float)
    if np.isnan(numbers).any():
        row = int(np.isnan(numbers).argmax())
        raise PLSError(f"The covariate {name!r} is a number, but for {block.place(row)} it is {column[row]!r}.")
    return numbers


def _places(block: Matrix, name: str, known: np.ndarray) -> np.ndarray:
    """Of each row's level, among the known ones."""
    levels = Levels.of(block, name)
    places = levels.among(known)
    if (places < 0).any():
        level = int(places.argmin())
        raise PLSError(
            f"The covariate {column_of(name)!r} is {str(levels.names[level])!r} for "
            f"{block.place(levels.first_row(level))}, but the training rows have only {listing(known)}. "
            "If that level is so rare that a fold can lack it, merge it with another."
        )
    return places[levels.codes]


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
    if len(levels) == len(block):
        raise PLSError(
            f"The covariate {column_of(name)!r} has another value in each of the {len(block):,} rows, as an ID does. "
            "Text or a date takes up a row for each of its values, so nothing would be left to model."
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
    """A numeric covariate, or an indicator for each of its levels but the first."""
    if levels is None:
        return _numbers(block, name)[:, None]
    return _places(block, name, levels)[:, None] == np.arange(1, len(levels))


def _orthonormal_bases(centred: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Times this, the columns become orthonormal under the weights, or zeros where they are collinear."""
    centred = centred * np.sqrt(weights)[..., None]
    lengths = np.sqrt(np.vecdot(centred.mT, centred.mT))[..., None, :]
    lengths[lengths == 0] = 1.0
    _, sizes, directions = np.linalg.svd(np.linalg.qr(centred, "r") / lengths, full_matrices=False)
    return (directions / np.where(sizes > COLLINEAR, sizes, np.inf)[..., None] / lengths).mT


def _orthonormal_basis(centred: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For one model, without the zeros."""
    basis = _orthonormal_bases(centred, weights)
    return basis[:, basis.any(axis=0)]


def _centred_within(matrix: np.ndarray, block: Matrix, levels: Levels) -> np.ndarray:
    if not matrix.shape[1]:
        return matrix
    columns = Matrix(matrix, "the covariates", weights=block.weights)
    return columns.then(centring(columns, levels, Execution())).chunk()


def _regression(block: Matrix, scores: np.ndarray, execution: Execution) -> Learnt:
    """Of the block on scores that are centred and orthonormal."""
    padded = np.pad(scores, ((0, 0), (0, 1))) if not scores.shape[1] else scores  # constant covariates give none
    sums = routes.measure(block, Matrix(padded, "the covariates"), Wanted(), execution)
    assert sums.yx is not None
    coefficients = sums.yx[: scores.shape[1]]
    explained = np.square(coefficients).sum(axis=0) / np.where(sums.x.squares > 0, sums.x.squares, np.inf)
    return {"mean": sums.x.mean, "coefficients": coefficients, "explained": explained}


def _less_fit(regression: Learnt, scores: np.ndarray) -> Stage:
    fit = Fit(regression["mean"], regression["coefficients"], (regression["explained"] < EXPLAINED).astype(float))
    return Stage(partial(_residuals, **fit._asdict()), per_row=scores, fit=fit)


def _less_effects(fit: Stage, effects: np.ndarray, places: np.ndarray) -> Stage:
    """Those of an absorbed factor come off first."""

    def change(chunk: np.ndarray, rows: np.ndarray) -> np.ndarray:
        chunk -= effects[places[rows]]
        return fit.take(rows)(chunk, 0)

    return Stage(change, per_row=np.arange(len(places)))


@dataclass(frozen=True)
class Adjust(Step):
    """The regression is on an orthonormal basis of the centred covariates.

    A factor of many levels is `absorbed`, and has `effects` instead.
    """

    covariates: Sequence[str]

    name = "adjust"
    learns = ("centre", "basis", "mean", "coefficients", "explained")
    has_batch_form = shares_rows = True

    def learn_levels(self, block: Matrix) -> Learnt:
        learnt = {}
        for k, name in enumerate(self.covariates):
            if metadata_column(block, name).dtype.kind != "f":
                learnt[f"levels{k}"] = _learn_levels(block, name)
        return learnt

    def matrix(self, learnt: Learnt, block: Matrix) -> np.ndarray:
        columns = [np.zeros((len(block), 0))]
        for k, (name, terms) in enumerate(zip(self.covariates, self._terms(learnt), strict=False)):
            if terms:
                columns.append(_columns(block, name, learnt.get(f"levels{k}")))
        return np.hstack(columns, dtype=float)

    def _term_names(self, learnt: Learnt) -> np.ndarray:
        """The metadata that each column of the `matrix` comes from."""
        return np.repeat(np.array(self.covariates, object), self._terms(learnt))

    def _scores(self, learnt: Learnt, block: Matrix) -> np.ndarray:
        return (self.matrix(learnt, block) - learnt["centre"]) @ learnt["basis"]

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
        learnt = self.learn_levels(block)
        if (absorbed := self._to_absorb(learnt)) is not None:
            return self._learn_absorbing(learnt | {"absorbed": np.array(absorbed)}, block, execution)
        return self._learn_slopes(learnt, block, execution)

    def _learn_slopes(self, learnt: Learnt, block: Matrix, execution: Execution) -> Learnt:
        matrix = self.matrix(learnt, block)
        centre = matrix[0] + np.average(matrix - matrix[0], axis=0, weights=block.row_weights())  # exact if constant
        learnt |= {"centre": centre, "basis": self._basis(matrix - centre, block, means=1)}
        return learnt | _regression(block, self._scores(learnt, block), execution)

    def _to_absorb(self, learnt: Learnt) -> int | None:
        terms = self._terms(learnt)
        return int(np.argmax(terms)) if max(terms) + 1 >= MANY_LEVELS else None

    def _also_fitted(self, block: Matrix) -> np.ndarray:
        """Columns whose effects are estimated with the covariates', but are left for a later step to take out."""
        return np.zeros((len(block), 0))

    def _centred_rows(self, block: Matrix, execution: Execution) -> Matrix:
        """What the covariates are to explain, but for its mean."""
        return block

    def _learn_absorbing(self, learnt: Learnt, block: Matrix, execution: Execution) -> Learnt:
        """The slopes are those within the factor's levels, and each level's effect is what they leave of its mean."""
        levels, weights = Levels.of(block, self.covariates[int(learnt["absorbed"])]), block.row_weights()
        own = self.matrix(learnt, block)
        matrix = np.hstack([own, self._also_fitted(block)])
        centre, centred = weights @ matrix / weights.sum(), _centred_within(matrix, block, levels)
        basis, residuals = self._basis(centred, block, len(levels)), block.then(centring(block, levels, execution))
        slopes = _regression(residuals, centred @ basis, execution)
        first_rows = np.unique(levels.codes, return_index=True)[1]
        by_slopes = (matrix - centred - centre)[first_rows] @ basis @ slopes["coefficients"]
        means, totals = Within.of(block, levels, execution).means, np.bincount(levels.codes, weights)
        mean = totals @ means / totals.sum()
        left = routes.column_moments(residuals, execution).squares * (1 - slopes["explained"])
        squares = routes.column_moments(self._centred_rows(block, execution), execution).squares
        return learnt | {
            "centre": centre[: own.shape[1]],
            "basis": basis[: own.shape[1]],
            "mean": mean,
            "coefficients": slopes["coefficients"],
            "effects": means - mean - by_slopes,
            "explained": 1 - left / np.where(squares > 0, squares, np.inf),
        }

    def slopes(self, learnt: Learnt, coefficients: np.ndarray) -> dict[Covariate, np.ndarray]:
        """From a row for each column of the `matrix`. A factor's first level gets zeros."""
        found, rows = {}, iter(coefficients)
        for k, (name, terms) in enumerate(zip(self.covariates, self._terms(learnt), strict=True)):
            levels = learnt[f"levels{k}"].tolist() if f"levels{k}" in learnt else [None]
            if terms:
                found[Covariate(name, levels[0])] = np.zeros(coefficients.shape[1])
                found |= {Covariate(name, level): next(rows) for level in levels[-terms:]}
        return found

    def fitted(self, learnt: Learnt) -> dict[Covariate, np.ndarray]:
        """The effect of each term on each column, and the intercept."""
        coefficients = learnt["basis"] @ learnt["coefficients"]
        found = {INTERCEPT: learnt["mean"] - learnt["centre"] @ coefficients} | self.slopes(learnt, coefficients)
        if "absorbed" in learnt:
            k = int(learnt["absorbed"])
            found |= {
                Covariate(self.covariates[k], level): own
                for level, own in zip(learnt[f"levels{k}"].tolist(), learnt["effects"], strict=True)
            }
        return found

    def _absorbed_places(self, learnt: Learnt, block: Matrix) -> np.ndarray:
        k = int(learnt["absorbed"])
        return _places(block, self.covariates[k], learnt[f"levels{k}"])

    def stage(self, learnt: Learnt, block: Matrix, execution: Execution) -> Stage:
        stage = _less_fit(learnt, self._scores(learnt, block))
        if "absorbed" not in learnt:
            return stage
        return _less_effects(stage, learnt["effects"], self._absorbed_places(learnt, block))

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo:
        shift = learnt["mean"] + self._scores(learnt, replace(rows, weights=None)) @ learnt["coefficients"]
        if "absorbed" in learnt:
            shift += learnt["effects"][self._absorbed_places(learnt, rows)]
        return Undo(shift=shift)

    def _matrices(self, rows: BatchRows) -> np.ndarray:
        """Models × rows × terms. A level that a model tests, but has not met, is for a single fold to explain."""
        learnt = self.learn_levels(rows.block)
        names = self._term_names(learnt)
        if len(names) >= MANY_LEVELS:
            raise NeedsSingleFolds
        for k, name in enumerate(self.covariates):
            if f"levels{k}" in learnt and name in names and BatchLevels(rows, name).is_new.any():
                raise NeedsSingleFolds
        matrices = np.empty((*rows.resamples.counts.shape, len(names)))
        for j, column in enumerate(self.matrix(learnt, rows.block).T):
            matrices[..., j] = rows.by_model(column, names[j])
        return matrices

    def _bases(self, centred: np.ndarray, rows: BatchRows, means: np.ndarray | int) -> np.ndarray:
        bases = _orthonormal_bases(centred, rows.resamples.weights)
        if (bases.any(axis=1).sum(axis=1) >= rows.resamples.counts.sum(axis=1) - means).any():
            raise NeedsSingleFolds
        return bases

    def in_batch(self, rows: BatchRows) -> Undo | None:
        centred = _centred_in_batch(self._matrices(rows), rows)
        return _regress_in_batch(rows, centred @ self._bases(centred, rows, means=1))

    def _kinds(self, learnt: Learnt) -> list[str]:
        kinds = []
        for k, name in enumerate(self.covariates):
            levels = learnt.get(f"levels{k}")
            kinds.append(f"{name} (numeric)" if levels is None else f"{column_of(name)} ({len(levels)} levels)")
        return kinds

    def words(self, block: str, learnt: Learnt) -> str:
        return f"{block} adjusted for {', '.join(self._kinds(learnt))}"

    def prose(self) -> str:
        return f"least-squares adjustment for {in_series(self.covariates)}"

    def _terms(self, learnt: Learnt) -> list[int]:
        """How many columns each covariate has."""
        levels, absorbed = [learnt.get(f"levels{k}") for k in range(len(self.covariates))], learnt.get("absorbed")
        return [1 if known is None else 0 if k == absorbed else known.size - 1 for k, known in enumerate(levels)]

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        labels = [name for name in learnt if name.startswith("levels")]
        shapes: dict[str, tuple[int, ...]] = {"mean": (width,), "explained": (width,)}
        if "absorbed" in learnt:
            if (factor := f"levels{learnt['absorbed']}") not in labels[: len(self.covariates)]:
                return False
            shapes |= {"absorbed": (), "effects": (learnt[factor].size, width)}
        terms, rank = sum(self._terms(learnt)), learnt["coefficients"].size // width
        shapes |= {"centre": (terms,), "basis": (terms, rank), "coefficients": (rank, width)}
        return has_shapes(learnt, shapes, labels)


def _centred_in_batch(matrices: np.ndarray, rows: BatchRows) -> np.ndarray:
    centred = matrices.copy()
    kernels.centre_each(centred, rows.resamples.weights, np.empty(centred.shape[::2]), np.empty(centred.shape[::2]))
    return centred


def _regress_in_batch(rows: BatchRows, scores: np.ndarray) -> Undo | None:
    """Leave each model's residuals from its scores, which are centred and orthonormal."""
    if rows.take_out(np.ascontiguousarray(scores.mT)):
        return None
    sums = rows.centre()
    shift = _subtract_in_batch(rows, scores, scores, sums.squares)
    return None if shift is None else Undo(shift=shift + sums.mean[:, None])


def _subtract_in_batch(
    rows: BatchRows, fitted_on: np.ndarray, scores: np.ndarray, squares: np.ndarray
) -> np.ndarray | None:
    """Take the scores' part off each model's own rows, and give it for a response. `squares` are what it explains."""
    own = rows.own()
    coefficients = (fitted_on * rows.resamples.weights[..., None]).mT @ own
    if (np.square(coefficients).sum(axis=1) >= EXPLAINED * np.where(squares > 0, squares, np.inf)).any():
        raise NeedsSingleFolds
    coefficients *= (squares > 0)[:, None]
    zeros, ones = np.zeros(own.shape[-1]), np.ones(own.shape[-1])
    for each in zip(own, scores, coefficients, strict=True):
        _residuals(each[0], each[1], zeros, each[2], ones)
    return scores @ coefficients if rows.is_response else None


def in_series(names: Sequence[str]) -> str:
    *others, last = map(column_of, names)
    return f"{', '.join(others)}{' and ' * bool(others)}{last}"


@dataclass(frozen=True)
class AdjustWithinStudies(Adjust):
    """The slopes are those within the studies. Once each study is centred, what is left is lm(X ~ study + Z)'s."""

    within: str

    name = "adjust_within_studies"
    has_batch_form = True

    def learn_levels(self, block: Matrix) -> Learnt:
        """Text that never varies within a set is taken out with the sets. It gets one level, and so no column."""
        learnt, sets = super().learn_levels(block), Levels.of(block, self.within)
        for k, name in enumerate(self.covariates):
            if f"levels{k}" in learnt and sets.lie_within(Levels.of(block, name)):
                learnt[f"levels{k}"] = learnt[f"levels{k}"][:1]
        return learnt

    def _centred(self, matrix: np.ndarray, block: Matrix) -> np.ndarray:
        return _centred_within(matrix, block, Levels.of(block, self.within))

    def _also_fitted(self, block: Matrix) -> np.ndarray:
        studies = Levels.of(block, self.within)
        return studies.indicators(studies.names)

    def _centred_rows(self, block: Matrix, execution: Execution) -> Matrix:
        return block.then(centring(block, Levels.of(block, self.within), execution))

    def in_batch(self, rows: BatchRows) -> Undo | None:
        matrices, studies = self._matrices(rows), BatchLevels(rows, self.within)
        overall = _centred_in_batch(matrices, rows)
        studies.centre(matrices)
        bases, means = self._bases(matrices, rows, studies.is_known.sum(axis=1)), rows.centre().mean
        squares = studies.squares(rows.own())
        shift = _subtract_in_batch(rows, matrices @ bases, overall @ bases, squares)
        return None if shift is None else Undo(shift=shift + means[:, None])

    def _learn_slopes(self, learnt: Learnt, block: Matrix, execution: Execution) -> Learnt:
        matrix = self.matrix(learnt, block)
        centred = self._centred(matrix, block)
        learnt["centre"] = block.row_weights() @ matrix / block.row_weights().sum()
        learnt["basis"] = self._basis(centred, block, means=len(Levels.of(block, self.within)))
        return learnt | _regression(self._centred_rows(block, execution), centred @ learnt["basis"], execution)

    def _kinds(self, learnt: Learnt) -> list[str]:
        described = enumerate(zip(self.covariates, super()._kinds(learnt), strict=True))
        return [
            f"{column_of(name)} (constant)" if len(learnt.get(f"levels{k}", ())) == 1 else kind
            for k, (name, kind) in described
        ]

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
    has_batch_form = True

    def _to_absorb(self, learnt: Learnt) -> None:
        """The subjects have been absorbed, and two crossed factors cannot both be."""

    def _term_names(self, learnt: Learnt) -> np.ndarray:
        return np.repeat(np.array([*self.covariates, self.study], object), self._terms(learnt))

    def in_batch(self, rows: BatchRows) -> Undo | None:
        centred, subjects = self._matrices(rows), BatchLevels(rows, self.within)
        subjects.centre(centred)
        varies, resamples = centred != 0, rows.resamples
        if (resamples.is_tested[:, None] @ varies > (resamples.counts[:, None] > 0) @ varies).any():
            raise NeedsSingleFolds  # such as a new study, whose effect comes from its own rows
        return _regress_in_batch(rows, centred @ self._bases(centred, rows, subjects.is_known.sum(axis=1)))

    def learn_levels(self, block: Matrix) -> Learnt:
        learnt = super().learn_levels(block)
        if self.study is not None and not Levels.of(block, self.within).lie_within(Levels.of(block, self.study)):
            learnt["levels_of_study"] = Levels.of(block, self.study).names
        return learnt

    def matrix(self, learnt: Learnt, block: Matrix) -> np.ndarray:
        matrix = super().matrix(learnt, block)
        if "levels_of_study" not in learnt:
            return matrix
        return np.hstack([matrix, Levels.of(block, str(self.study)).indicators(learnt["levels_of_study"])])

    def _terms(self, learnt: Learnt) -> list[int]:
        return [*super()._terms(learnt), len(learnt.get("levels_of_study", ()))]

    def _centred_rows(self, block: Matrix, execution: Execution) -> Matrix:
        return block

    def _scores(self, learnt: Learnt, block: Matrix) -> np.ndarray:
        return self._centred(self.matrix(learnt, block), block) @ learnt["basis"]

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
        return f"least-squares adjustment for {in_series(names)} within each {column_of(self.within)}"
