"""Test rows that were also trained on, or whose subjects were."""

import numpy as np
import pandas as pd

from ..data.block import Matrix
from ..data.chunks import Execution
from ..data.facts import as_labels
from ..data.join.keys import Key
from ..data.join.subjects import copies
from ..data.stores import Stacked
from ..errors import PLSError, counted, listing

NEW_SUBJECTS = "Figures from them would not hold for new ones. Leave them out of one of the two"
ALL_THE_SAME = "or, if that is what you mean to test, add `by: none` to `test`."


def refuse_shared_rows(training: Matrix, test: Matrix, columns: np.ndarray | None, execution: Execution) -> None:
    """Only these columns are compared, if any are given."""
    stores = [block if columns is None else block.part(columns, block.name, None) for block in (training, test)]
    shared = copies(Matrix(Stacked(stores)), execution)[len(training) :] < len(training)
    if shared.any():
        raise PLSError(
            f"{shared.sum():,} of the {counted(len(test), 'test row')} had the values of a row that was trained on "
            f"({listing(test.sample_names()[shared], 3)}). Leave them out of one of the two."
        )


def refuse_shared_ids(training: Matrix, test: Matrix) -> None:
    """Files that each count their rows from the start share none."""
    if training.ids is None or test.ids is None or Key(None, test.ids).is_count:
        return
    known, new = (Key(None, block.sample_names()).comparable for block in (training, test))
    if (shared := np.asarray(new.isin(known))).any():
        raise PLSError(
            f"{shared.sum():,} of the {counted(len(test), 'test row')} had the ID of a row that was trained on "
            f"({listing(test.sample_names()[shared], 3)}). {NEW_SUBJECTS} or, if they are other samples, rename them "
            "or add `by: none` to `test`."
        )


def refuse_shared_subjects(training: np.ndarray, test: np.ndarray, name: str) -> None:
    known, new = (pd.Index(as_labels(labels)).dropna().unique() for labels in (training, test))
    if len(shared := new[new.map(str.casefold).isin(known.map(str.casefold))]):
        raise PLSError(
            f"The training rows share {counted(len(shared), 'value')} of {name} with the test set "
            f"({listing(shared, 3)}). {NEW_SUBJECTS} {ALL_THE_SAME}"
        )
