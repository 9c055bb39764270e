"""Everything that a fitted estimator knows."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.groups import Groups
from ..data.matching import Source, joint_names
from ..data.study import default_names
from ..products.moments import Moments
from ..solver.solution import Solution


@dataclass(eq=False)
class Fitted:
    params: dict[str, Any]  # as they were when fitting
    sources: dict[str, list[Source]]  # by side, "X" or "Y"
    classes: np.ndarray | None
    vector: bool
    groups: dict[str, Groups | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    model: Solution | None = None  # a stream is solved when first used
    moments: Moments | None = None
    streamed: bool = False
    formula: str | None = None
    search: dict[str, Any] | None = None  # how the model was tuned, so that validation can repeat it
    paths: tuple[Path, ...] = ()  # the files read, which are never overwritten

    @cached_property
    def columns(self) -> dict[str, pd.Index | None]:
        """By side, the names that the data had."""
        return {side: joint_names(sources) for side, sources in self.sources.items()}

    def width(self, side: str) -> int:
        return sum(source.width for source in self.sources[side])

    def names(self, side: str) -> pd.Index:
        columns = self.columns[side]
        return default_names(side, self.width(side)) if columns is None else columns
