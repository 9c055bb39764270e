"""Finding missing cells, and dropping the rows that cannot be used."""

from dataclasses import replace

import numpy as np

from ..data.block import Block
from ..data.chunks import Execution, map_rows
from ..data.study import Study
from ..errors import PLSError, counted, listing


class NoRowsError(PLSError):
    """Every row was dropped."""


def _row_gaps(chunk: np.ndarray) -> np.ndarray:
    return np.isnan(chunk).sum(axis=1)


def gaps_per_row(block: Block, execution: Execution) -> np.ndarray:
    return np.asarray(map_rows(_row_gaps, block, execution))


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
    study = replace(study.take(np.flatnonzero(~dropped)), notes=[*study.notes, note])
    if study.labels is None:
        return study
    return study.with_classes(study.labels.classes[np.unique(np.asarray(study.labels.codes))])


def _response_gaps(study: Study, execution: Execution) -> np.ndarray:
    if study.labels is None:
        return gaps_per_row(study.y, execution)
    return np.asarray(study.labels.codes < 0) * study.y.shape[1]


def complete_rows(study: Study, execution: Execution) -> Study:
    """Without the rows that have any missing cell."""
    dropped = gaps_per_row(study.x, execution) + _response_gaps(study, execution) > 0
    if dropped.all():
        raise NoRowsError("Every row has a missing value, so none is left. Try missing=mean.")
    return without_rows(study, dropped, "missing values")


def rows_to_fill(study: Study, filling: str, execution: Execution) -> Study:
    """Without the rows that have no response at all. `filling` says what the other gaps will be filled with."""
    y_gaps = _response_gaps(study, execution)
    dropped = y_gaps == study.y.shape[1]
    if dropped.all():
        raise NoRowsError("Every row has a missing value, so none is left.")
    gaps = int((gaps_per_row(study.x, execution) + y_gaps)[~dropped].sum())
    study = without_rows(study, dropped, "no response")
    if not gaps:
        return study
    return replace(
        study, has_gaps=True, notes=[*study.notes, f"Imputed {counted(gaps, 'missing value')} with {filling}."]
    )
