"""The steps that fill missing cells, which `missing` chooses by name."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..data.block import Matrix
from ..data.chunks import Execution
from ..data.study import Study
from ..errors import PLSError
from .columns import Present, column_medians
from .gaps import MEANS, complete_rows, refuse_unlabelled, rows_to_fill
from .step import STEPS, Learnt, Step, Undo

POLICIES = ["error", "drop"]  # the values of `missing`; each imputation adds its name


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

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo:
        return Undo()

    def words(self, block: str, learnt: Learnt) -> str:
        return f"gaps in {block} filled with {self.filling}"

    def prose(self) -> str:
        return f"imputation of any missing values with {self.filling}"


class MeanImputation(Imputation):
    name = "mean"
    filling = MEANS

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
