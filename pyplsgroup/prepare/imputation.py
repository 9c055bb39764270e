"""The steps that fill missing cells, which `missing` chooses by name."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..data.block import Block
from ..data.chunks import Execution
from ..data.study import Study
from .gaps import Present, complete_rows, refuse_unlabelled, rows_to_fill
from .step import STEPS, Learnt, Step

POLICIES = ["error", "drop"]  # the values of `missing`; each imputation adds its name


@dataclass(frozen=True)
class Imputation(Step):
    """By default, it learns one value for each column."""

    learns = ("fill",)
    filling: ClassVar[str]  # what the gaps are filled with, in words

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls) and cls.name not in POLICIES:
            POLICIES.append(cls.name)

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        np.copyto(chunk, learnt["fill"], where=np.isnan(chunk))
        return chunk

    def words(self) -> str:
        return f"gaps filled with {self.filling}"


@dataclass(frozen=True)
class MeanImputation(Imputation):
    name = "mean"
    filling = "column means"

    def learn(self, block: Block, execution: Execution) -> Learnt:
        return {"fill": Present.of(block, execution).mean}


def imputation_for(policy: str) -> Imputation | None:
    kind = STEPS.get(policy)
    return kind() if kind is not None and issubclass(kind, Imputation) else None


def usable_rows(study: Study, policy: str, execution: Execution) -> Study:
    """The rows that can be fitted under a value of `missing`."""
    if imputation := imputation_for(policy):
        return rows_to_fill(study, imputation.filling, execution)
    if policy == "drop":
        return complete_rows(study, execution)
    refuse_unlabelled(study)
    return study
