"""What a run found, as the tables and the page are made from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.study import Study
from ..engine.blockmodel import BlockModel
from ..engine.model import Model
from ..validation.bootstrap import Bootstrap
from ..validation.crossval import Validation
from ..validation.permutation import Permutation
from ..validation.stability import Stability
from ..validation.testing import Evaluation
from ..validation.tuning import Tuning
from .annotations import Annotations


@dataclass(frozen=True, eq=False)
class Results:
    """A section that the spec does not have is None."""

    model: Model
    spec: str
    seed: int
    study: Study  # the rows that were fitted
    tuning: Tuning | None
    validation: Validation | None
    test: Evaluation | None
    stability: Stability | None
    permutation: Permutation | None
    bootstrap: Bootstrap | None
    annotations: Annotations

    @cached_property
    def scores(self) -> np.ndarray:
        """Of X, for the rows that were fitted. They take a pass over the data."""
        return np.asarray(self.model.scores(self.study.x))

    @cached_property
    def block_scores(self) -> np.ndarray:
        """Blocks × rows × components, for a model of several blocks."""
        assert isinstance(self.model, BlockModel)
        return self.model.block_scores(self.study.x)
