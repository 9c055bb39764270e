"""What a run found, as the tables and the page are made from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..data.study import Study
from ..engine.model import Model
from ..engine.signature import COLUMNS, Features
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
        """Blocks × rows × components."""
        return self.model.block_scores(self.study.x)

    @cached_property
    def features(self) -> Features:
        """Of X. Finding the class in which each is highest takes a pass over the data."""
        features = Features.of(self.model, "X", self.annotations.feature_labels)
        return features.with_classes(self.study.x, self.study.labels if self.model.method.linear else None)

    @cached_property
    def signature(self) -> pd.DataFrame | None:
        """A row for each weight that is not 0. `stability` is the share of subsamples that selected it at all."""
        if not self.model.method.linear:
            return None
        table = self.features.signature
        if self.stability is None:
            return table[list(COLUMNS)].assign(stability=np.nan)
        keys = ["block", "place"]
        shares = self.features.table[keys].assign(stability=self.stability.features["frequency"].to_numpy())
        return table.merge(shares, "left", keys)[[*COLUMNS, "stability"]]

    @cached_property
    def sample_names(self) -> pd.Index:
        """What the figures call the rows that were fitted."""
        names, labels = self.study.x.sample_names(), self.annotations.sample_labels
        return names if labels is None else pd.Index(labels.where(labels.notna(), names), name="sample")
