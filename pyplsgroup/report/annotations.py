"""What a spec's `report` section says about samples and features. None of it changes the model."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Annotations:
    """The sample columns have a value for each fitted row, and their header as their name."""

    colour: pd.Series | None = None  # by default, the response
    marker: pd.Series | None = None  # by default, the classes
    sample_labels: pd.Series | None = None  # by default, the IDs
    feature_labels: pd.Series | None = None  # by the features' names, which are the default
