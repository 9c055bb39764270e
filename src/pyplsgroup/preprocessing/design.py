"""A study's design: its subjects, studies, covariates and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.chunks import Execution
from ..data.matrix import Matrix
from ..data.metadata import LabelName, column_of
from ..data.study import Study
from ..data.table import Table, as_text
from ..errors import OptionError, PLSError, counted, listing, warn
from ..parameters import Domain
from .covariates import EXPLAINED, Adjust, AdjustWithinStudies, AdjustWithinSubjects
from .levels import Levels, Multilevel, Within, metadata_column, refuse_case_twins
from .missing import NoRowsError, without_rows
from .step import FittedStep, Step

BALANCED = "balanced"
SAMPLE_WEIGHT = "sample_weight"  # the metadata column that holds the weights passed to `fit`


@dataclass(frozen=True)
class Names(Domain):
    """The name of a column or, if `several`, a list of them."""

    several: bool = False

    def check(self, name: str, value: object) -> None:
        items = value if self.several and isinstance(value, list | tuple) else [value]
        if not all(isinstance(item, str) and item for item in items):
            wanted = "the names of columns" if self.several else "the name of a column"
            if np.isscalar(value):
                raise PLSError(f"{name} must be {wanted} of X, not {value!r:.60}.")
            advice = "Pass them to `fit` as sample_weight" if name == "weights" else "Join them to a data frame of X"
            raise PLSError(f"{name} must be {wanted} of X, not the values themselves. {advice}.")


@dataclass(frozen=True)
class Design:
    covariates: tuple[str, ...] = ()
    subject: str | None = None
    study: str | None = None
    weights: str | None = None  # a column, or BALANCED

    @classmethod
    def of(
        cls, adjust: str | Sequence[str] | None, subject: str | None, study: str | None, weights: str | None
    ) -> "Design":
        return cls((adjust,) if isinstance(adjust, str) else tuple(adjust or ()), subject, study, weights)

    @property
    def for_new_rows(self) -> list[str]:
        """The metadata that a prediction needs."""
        return [*self.covariates, *(LabelName(name) for name in (self.subject, self.study) if name is not None)]

    @property
    def for_training(self) -> list[str]:
        return self.for_new_rows if self.weights in (None, BALANCED) else [*self.for_new_rows, str(self.weights)]

    @property
    def projection(self) -> tuple[Step, ...]:
        """With each study then centred, these steps leave the residuals of lm(X ~ subject + study + covariates)."""
        if self.subject is None:
            if not self.covariates:
                return ()
            return (
                Adjust(self.covariates) if self.study is None else AdjustWithinStudies(self.covariates, self.study),
            )
        if not self.covariates and self.study is None:
            return (Multilevel(self.subject),)
        return Multilevel(self.subject), AdjustWithinSubjects(self.covariates, self.subject, self.study)

    def with_complete_metadata(self, study: Study) -> Study:
        """Without the rows that lack any of them."""
        lacking = np.zeros(len(study), bool)
        for name in self.for_training:
            lacking |= pd.isna(study.x.metadata[name])
        if lacking.all():
            raise PLSError(f"Every row lacks one of {listing(self.for_training)}, so none is left.")
        return without_rows(study, lacking, f"no value for one of {listing(self.for_training)}")

    def weighted(self, study: Study) -> Study:
        """With the rows' weights, and without the rows whose weight is 0. Class balance is left to each fit."""
        names = [name for name in (self.weights, SAMPLE_WEIGHT) if name is not None and name in study.x.metadata]
        if not names:
            return study
        weights = checked_weights(study.x, names)
        return without_rows(replace(study, x=replace(study.x, weights=weights)), weights == 0, "weight 0")

    def check(self, study: Study, execution: Execution) -> None:
        """Refuse a design that removes the response along with what it is meant to remove."""
        if not self.for_new_rows:
            return
        for labelled in filter(None, (self.subject, self.study)):
            refuse_case_twins(metadata_column(study.x, labelled), labelled)
        y = Matrix(study.y.chunk(), study.y.name, study.y.columns, study.x.sample_ids, metadata=study.x.metadata)
        if not np.isfinite(y.chunk()).all():
            return  # gaps are filled, or reported, later
        noun = "response" if study.labels is None else "class"
        varies = np.ptp(y.chunk(), axis=0) > 0
        for option, name in (("multilevel", self.subject), ("study", self.study)):
            if name is not None:
                levels = Levels.of(replace(y, name=study.x.name), name)
                lost = varies & ~Within.of(y, levels, execution).deviations.any(axis=0)
                _refuse_confounded(y, lost, noun, f"is the same throughout each {column_of(name)}", option)
        if self.study is not None:
            _check_studies(study, self.study)
        rest = replace(y, name=study.x.name)
        for step in self.projection:
            learnt = step.learn(rest, execution)
            rest = FittedStep(step, learnt).on(rest, execution)
            if isinstance(step, Adjust):
                how, option = (
                    f"follows exactly from {listing(self.for_new_rows)}",
                    "adjust" if self.covariates else "study",
                )
                _refuse_confounded(y, learnt["explained"] >= EXPLAINED, noun, how, option)


def _weights(block: Matrix, name: str) -> np.ndarray:
    column = metadata_column(block, name)
    weights = column if column.dtype.kind == "f" else pd.to_numeric(column, errors="coerce").astype(float)
    if not (valid := weights >= 0).all():
        row = int(valid.argmin())
        shown = f"negative ({weights[row]:g})" if weights[row] < 0 else repr(column[row])
        raise OptionError(
            f"A weight is a number of at least 0, but {name!r} is {shown} for {block.place(row)}.", "weights"
        )
    return weights


def checked_weights(block: Matrix, names: Sequence[str]) -> np.ndarray:
    """The product of these columns."""
    weights = np.prod([_weights(block, name) for name in dict.fromkeys(names)], axis=0)
    if not weights.any():
        raise NoRowsError("Every sample weight is zero, so no row is left.")
    return weights


def _check_studies(study: Study, name: str) -> None:
    studies = Levels.of(study.x, name)
    if (single := studies.single()).any():
        level = int(single.argmax())
        raise OptionError(
            f"Each study is standardised by its own rows, but {column_of(name)} {str(studies.names[level])!r} "
            f"has only one: {study.x.place(studies.first_row(level))}. Leave it out, or merge it with another.",
            "study",
        )
    if study.labels is None:
        return
    pure = pd.Series(np.asarray(study.labels.codes)).groupby(studies.codes).nunique().to_numpy() == 1
    if pure.any():
        warn(
            f"There is only one class in {column_of(name)} {listing(studies.names[pure])}. Standardising such a study "
            "alone removes what marks that class, so its rows say nothing of it, and their predictions mean little."
        )


def _refuse_confounded(y: Matrix, lost: np.ndarray, noun: str, how: str, option: str) -> None:
    if not lost.any():
        return
    which = f"The {noun}" if y.columns is None else f"The {noun} {listing(y.columns[lost][:1])}"
    advice = " To keep each subject's rows together in validation, use `by` instead." if option == "multilevel" else ""
    raise OptionError(
        f"{which} is wholly confounded: it {how}, so `{option}` would remove all trace of it.{advice}", option
    )


def with_sample_weight(table: Table, given: ArrayLike | None) -> Table:
    """A series that has the table's sample IDs is matched by them."""
    if given is None:
        return table
    if isinstance(given, pd.Series):
        is_named = given.index.name is not None or given.index.dtype.kind not in "iu"
        if is_named and table.ids is not None and table.ids.isin(as_text(given.index)).all():
            given = given.set_axis(as_text(given.index)).loc[table.ids]
    try:
        weights = np.array(np.asarray(given), float)
    except (TypeError, ValueError):
        raise PLSError(f"sample_weight must be numbers, not {given!r:.60}.") from None
    if weights.ndim == 0:
        weights = np.full(len(table), weights)
    if weights.shape != (len(table),):
        raise PLSError(f"sample_weight has shape {weights.shape}, but X has {counted(len(table), 'row')}.")
    return replace(table, metadata={**table.metadata, SAMPLE_WEIGHT: weights})


def balanced(study: Study, training: Study) -> np.ndarray:
    """The rows' weights, scaled so that every class has the same total in training, and the whole keeps its own."""
    assert study.labels is not None and training.labels is not None
    totals = np.bincount(np.asarray(training.labels.codes), training.x.row_weights(), study.y.shape[1])
    return study.x.row_weights() * class_factors(totals)[np.asarray(study.labels.codes)]


def class_factors(totals: np.ndarray) -> np.ndarray:
    """What evens out the classes' total weights, which are the last axis."""
    even = totals.sum(axis=-1, keepdims=True) / np.count_nonzero(totals, axis=-1, keepdims=True)
    return even / np.where(totals > 0, totals, even)
