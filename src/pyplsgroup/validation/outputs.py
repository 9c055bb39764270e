"""What is said of held-out rows, and what is true of them.

Both are for a batch of folds. Their last axes are the fold and the row, and then the response if there is one.
A fold that has fewer rows than the others is padded.
"""

from dataclasses import dataclass

import numpy as np

from ..data.study import Study


@dataclass(frozen=True, eq=False)
class Outputs:
    """Responses or class indicators; for symmetric methods, one component's X and Y scores as two columns."""

    values: np.ndarray
    classes: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Truth:
    present: np.ndarray  # False for padding
    width: int  # the number of responses or classes
    values: np.ndarray | None = None  # the responses, or indicators that a step changes; NaN for a gap or padding
    codes: np.ndarray | None = None  # the classes

    @classmethod
    def of(cls, test: Study, responses: np.ndarray | None = None) -> "Truth":
        """For a batch of one fold. `responses` stand for the study's, in the units of the predictions."""
        present, width = np.ones((1, len(test)), bool), test.y.shape[1]
        if test.labels is not None:
            return cls(present, width, None if responses is None else responses[None], test.labels.codes[None])
        return cls(present, width, values=(test.y[:].astype(float) if responses is None else responses)[None])

    def rows(self, span: slice) -> "Truth":
        values = None if self.values is None else self.values[:, span]
        codes = None if self.codes is None else self.codes[:, span]
        return Truth(self.present[:, span], self.width, values, codes)

    def unpadded(self, array: np.ndarray) -> np.ndarray:
        """The folds' rows, end to end."""
        return array[0] if len(self.present) == 1 else array[self.present]
