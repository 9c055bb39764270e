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
    weights: np.ndarray | None = None  # of the rows. They count as they would in the fit, except in error rates.

    @classmethod
    def of(cls, test: Study, responses: np.ndarray | None = None, weights: np.ndarray | None = None) -> "Truth":
        """For a batch of one fold. `responses` stand for the study's, in the units of the predictions."""
        if responses is None and test.labels is None:
            responses = test.y[:].astype(float)
        codes = None if test.labels is None else test.labels.codes
        parts = (None if part is None else part[None] for part in (responses, codes, weights))
        return cls(np.ones((1, len(test)), bool), test.y.shape[1], *parts)

    def rows(self, span: slice) -> "Truth":
        parts = (None if part is None else part[:, span] for part in (self.values, self.codes, self.weights))
        return Truth(self.present[:, span], self.width, *parts)

    @property
    def counts(self) -> np.ndarray:
        """What each row counts for."""
        return self.present if self.weights is None else self.present * self.weights

    def squared_errors(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their sums, and how much was summed, by fold and response."""
        if self.values is not None:
            known, squares = ~np.isnan(self.values), np.square(values - self.values)
            if self.weights is None:
                return squares.sum(axis=-2, where=known), known.sum(axis=-2)
            weights = self.weights[..., None]
            return (squares * weights).sum(axis=-2, where=known), (known * weights).sum(axis=-2)
        assert self.codes is not None
        values, counts = np.broadcast_to(values, (*self.present.shape, self.width)), self.counts
        own = np.take_along_axis(values, self.codes[..., None], axis=-1)[..., 0]
        cells = self.codes + self.width * np.arange(len(counts))[:, None]
        # A row's indicator is 1 for its own class, where (v − 1)² = v² + 1 − 2v, and 0 for the others.
        extra = np.bincount(cells.ravel(), ((1 - 2 * own) * counts).ravel(), len(counts) * self.width)
        sums = np.einsum("frk,frk,fr->fk", values, values, counts) + extra.reshape(-1, self.width)
        return sums, np.broadcast_to(counts.sum(axis=1, keepdims=True), sums.shape)

    def unpadded(self, array: np.ndarray) -> np.ndarray:
        """The folds' rows, end to end."""
        return array[0] if len(self.present) == 1 else array[self.present]
