"""What a spec says about the look of its report. None of it changes the model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

LEADING = 3  # components, of which every pair is plotted


@dataclass(frozen=True, eq=False)
class Annotations:
    """The sample columns have a value for each fitted row, and their header as their name."""

    classes_name: str | None = None  # the header of the response, if it is classes
    colour: pd.Series | None = None  # by default, the response
    marker: pd.Series | None = None  # by default, the classes
    sample_labels: pd.Series | None = None  # by default, the IDs
    feature_labels: np.ndarray | None = None  # one for each column of X; a gap stands for its name
    components: int = LEADING
    with_pdf: bool = False
