"""Scoring a whole grid for the next component from one fold's M and its earlier components."""

from functools import partial

import numpy as np

from ..data.block import spans
from ..data.chunks import map_rows
from ..products.projection import centred_product
from ..solver.classes import closeness
from ..solver.components import Candidates, Solver
from .foldloop import Part
from .heldout import Outputs
from .measures import Measure

BATCH_CELLS = 2_000_000


class FoldPath:
    """A fold's solver, with what its accepted components give on the held-out rows."""

    def __init__(self, part: Part, distance: str | None) -> None:
        self.part, self.distance = part, distance
        self.solver = Solver(part.products(), part.task.settings)
        self.sides = {"X": self.solver.products.x, "Y": self.solver.products.y}
        self.steps = 0
        self.scores = np.zeros((len(part.test), 0))

    @property
    def size(self) -> int:
        """Roughly the bytes held."""
        cross = self.solver.products.cross
        gram = getattr(self.sides["X"], "matrix", None) if self.part.moments is None else None
        return (
            3 * cross.a.nbytes
            + sum(getattr(each, "nbytes", 0) for each in (cross.b, cross.b, gram))
            + 200 * cross.a.shape[1]
        )

    def _project(self, side: str, rotations: np.ndarray) -> np.ndarray:
        """Held-out scores, a column per row of the rotations."""
        stats = self.sides[side]
        task = partial(centred_product, mean=stats.mean, matrix=(rotations / stats.scale).T)
        return np.asarray(map_rows(task, self.part.test_block(side, stats.mean), self.part.task.execution))

    def catch_up(self, chosen: list[tuple[np.ndarray, np.ndarray]]) -> None:
        solver = self.solver
        for x_rule, y_rule in chosen[self.steps :]:
            solver.advance(x_rule, y_rule)
        self.steps = len(chosen)
        if solver.mode == "regression" and len(new := solver.x.adjusted[self.scores.shape[1] :]):
            self.scores = np.c_[self.scores, self._project("X", solver.x.rotations(new))]

    def _correlations(self, found: Candidates | None, count: int, measure: Measure) -> np.ndarray:
        if found is None:
            return np.zeros((count, 3, 1))
        x, y = self.solver.x, self.solver.y
        pair = (self._project("X", x.rotations(x.adjust(found.u))), self._project("Y", y.rotations(y.adjust(found.v))))
        return measure.tally(Outputs(np.stack([pair[0].T, pair[1].T], axis=-1)), self.part.test)

    def _classes(self, rows: slice, scores: np.ndarray, loadings: np.ndarray, squares: np.ndarray) -> np.ndarray:
        solver, y, count = self.solver, self.sides["Y"], len(squares)
        counts = np.round(y.mean * y.n)

        def after(earlier: np.ndarray, new: np.ndarray) -> np.ndarray:
            return np.concatenate([np.broadcast_to(earlier, (count, *earlier.shape)), new[..., None]], axis=-1)

        squares = after(np.array(solver.squares), squares)
        centroids = after(solver.y.loadings.T, loadings) * squares[:, None] * (y.scale / np.maximum(counts, 1))[:, None]
        gram = squares[:, None] * np.eye(squares.shape[1])
        return closeness(after(self.scores[rows], scores), centroids, counts, gram, str(self.distance)).argmax(axis=-1)

    def _errors(self, found: Candidates | None, count: int, measure: Measure) -> np.ndarray:
        solver, y, test = self.solver, self.sides["Y"], self.part.test
        scores, loadings, squares = (np.zeros((count, len(test))), np.zeros((count, len(y.mean))), np.ones(count))
        if found is not None:
            rotations, loadings, squares = solver.regress(found)
            scores = (self._project("X", rotations) * np.isfinite(squares)).T
            squares = np.where(np.isfinite(squares), squares, 1.0)
        head = solver.y.single(solver.y.loadings) * y.scale
        tallies = []
        runs = spans(len(test), max(1, BATCH_CELLS // (count * len(y.mean) * (self.steps + 1))))
        for rows in runs:
            values = self.scores[rows] @ head + y.mean + scores[:, rows, None] * (loadings * y.scale)[:, None]
            classes = None if self.distance is None else values.argmax(axis=-1)
            if self.distance not in (None, "max") and (found is not None or solver.squares):
                classes = self._classes(rows, scores[:, rows], loadings, squares)
            tallies.append(
                measure.tally(
                    Outputs(values, classes), test if len(runs) == 1 else test.take(np.arange(rows.start, rows.stop))
                )
            )
        return sum(tallies[1:], tallies[0])

    def tallies(self, x_rules: np.ndarray, y_rules: np.ndarray, measure: Measure) -> np.ndarray:
        """For each candidate. A fold that holds no further component answers with those that it has."""
        judge = self._errors if self.solver.mode == "regression" else self._correlations
        width = len(self.solver.x.side.norms) + len(self.solver.y.side.norms) + len(self.part.test) // 8
        batches = spans(len(x_rules), max(1, BATCH_CELLS // width))
        return np.concatenate(
            [judge(self.solver.propose(x_rules[b], y_rules[b]), b.stop - b.start, measure) for b in batches]
        )
