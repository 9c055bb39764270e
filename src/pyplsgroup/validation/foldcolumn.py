"""Folds that are given as a label for each row."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.labels import order_by_value
from ..data.study import Study
from ..errors import PLSError
from .units import check_classes, explained, lies_within, per_row


@dataclass(frozen=True, eq=False)
class FoldColumn:
    """It has a label for each row that was given, so it serves any part of those rows."""

    labels: ArrayLike | pd.Series
    name: str | None = None

    @classmethod
    def of(cls, folds: object) -> "FoldColumn | None":
        """If `folds` is a value per row, and not pairs of training and test rows."""
        if isinstance(folds, str) or not isinstance(folds, Iterable):
            return None
        first = next(iter(folds), ())
        if np.iterable(first) and not isinstance(first, str):
            return None
        if isinstance(folds, pd.DataFrame) and folds.shape[1] == 1:
            return cls.of(folds.iloc[:, 0])
        if isinstance(folds, pd.Series):
            return cls(folds, folds.name if isinstance(folds.name, str) else None)
        return cls(np.array(folds))

    def count(self, study: Study | None = None) -> int:
        """Of the folds among a study's rows, or by default among all."""
        labels = np.ravel(np.asarray(self.labels)) if study is None else per_row(study, self.labels, "`folds`")
        return pd.Series(labels).nunique()

    def codes(self, study: Study) -> np.ndarray:
        """Each row's fold, counting from 0 in the order of the labels."""
        labels = per_row(study, self.labels, "`folds`")
        if (unknown := pd.isna(labels)).any():
            raise PLSError(f"`folds` has no value for {study.x.place(int(unknown.argmax()))}.")
        names, codes = np.unique(labels.astype(str), return_inverse=True)
        if len(names) < 2:
            raise PLSError(f"`folds` puts every row in the fold {names[0]}, which leaves none to train on.")
        if np.isin(names, ["-1", "-1.0"]).any():
            raise PLSError(
                "`folds` has the value -1, but every row of a fold column is held out in turn. Renumber that fold or, "
                "for rows that are only trained on, use scikit-learn's PredefinedSplit."
            )
        if study.subjects is not None and not lies_within(study.subjects, codes):
            message = f"`folds` splits the rows of one {study.subject_name}, which must stay together."
            raise PLSError(explained(message, study))
        return np.argsort(order_by_value(names))[codes]

    def check(self, study: Study) -> None:
        by_fold = replace(study, subjects=self.codes(study), subject_name=self.name or "`folds`", study_column=None)
        check_classes(by_fold, "Spread each class over several folds.")
