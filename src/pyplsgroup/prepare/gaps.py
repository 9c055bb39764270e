"""Finding missing cells, and dropping the rows that cannot be used."""

from dataclasses import replace
from operator import add

import numpy as np

from ..data.block import Matrix
from ..data.chunks import Execution, map_rows, reduce_rows
from ..data.sparse import Chunk, SparseChunk
from ..data.study import Study, default_names
from ..errors import LeftOut, PLSError, counted, listing, warn

MEANS = "column means"  # which fill the gaps in Y, whatever fills those in X


class NoRowsError(PLSError):
    """Every row was dropped."""


def _row_gaps(chunk: Chunk) -> np.ndarray:
    if isinstance(chunk, SparseChunk):
        cells = chunk.cells()
        return np.bincount(cells.rows[np.isnan(cells.values)], minlength=len(chunk))
    return np.isnan(chunk).sum(axis=1)


def gaps_per_row(block: Matrix, execution: Execution) -> np.ndarray:
    return np.asarray(map_rows(_row_gaps, block, execution, takes_sparse=True))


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
    has_gaps = bool((gaps_per_row(study.x, execution) + y_gaps)[~dropped].any())
    return replace(without_rows(study, dropped, "no response"), has_gaps=has_gaps)


def imputation_notes(study: Study, in_x: int, filling: str, execution: Execution) -> list[str]:
    in_y = int(_response_gaps(study, execution).sum())
    note = f"Imputed {counted(in_x + in_y, 'missing value')} with {filling}"
    if in_y and filling != MEANS:
        note += f", except for the {in_y:,} in Y, which got {MEANS}"
    return [f"{note}."] if in_x + in_y else []
