"""Several blocks of X, linked to Y and to each other (DIABLO).

Each block's weights in turn become unit(S(Xᵀz)), where z is the sum of the other blocks' scores, each times its link.
A block that holds no further component drops out, and the others go on.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...errors import counted
from ...products.cross import unit
from ...products.moments import SampleSize, Scaling
from ...runtime.parallel import checkpoint, progress, serial_blas
from ...solver.components import RAISE_LIMITS, SPENT
from ...solver.prediction import ClassScores, Predictor, append_candidates
from ...solver.settings import Settings
from ...solver.shrinkage import Shrinkage
from .block import Additions, Dual, Predictors, Responses, Rows


@dataclass(frozen=True, eq=False)
class MultiblockSettings(Settings):
    """`x` has the blocks' sparsities side by side, so that tuning can treat them as one."""

    blocks: Mapping[str, Shrinkage] = field(default_factory=dict)
    links: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))  # between the blocks of X

    @property
    def links_blocks(self) -> bool:
        return bool(self.links.any())


@dataclass(frozen=True, eq=False)
class MultiblockRows:
    """All that the solver sees of the data. Every row counts times the root of its weight."""

    x: dict[str, Rows]
    y: np.ndarray  # standardised
    y_scaling: Scaling
    size: SampleSize
    indicators: np.ndarray | None  # of the classes, if Y is classes


@dataclass(frozen=True, eq=False)
class Proposals:
    """Possible next components. The lists have an entry for each block and then for Y, with a row per candidate."""

    weights: list[np.ndarray]
    iterations: np.ndarray
    converged: np.ndarray


@dataclass(frozen=True, eq=False)
class Outlook:
    """One block's model with each candidate added."""

    new: Additions
    agreements: np.ndarray  # candidates × components
    predictor: Predictor


class MultiblockSolver:
    """Like `Solver`, it proposes weights for any number of sparsities, and accepts one."""

    def __init__(self, data: MultiblockRows, settings: MultiblockSettings) -> None:
        self.data, self.settings = data, settings
        self.x = {name: Predictors(rows, settings.blocks[name], settings.rules) for name, rows in data.x.items()}
        self.y = Responses(data.y, settings.y, settings.rules)
        self._sides: list[Predictors | Responses] = [*self.x.values(), self.y]
        self._links = np.pad(settings.links, (0, 1), constant_values=1.0)
        np.fill_diagonal(self._links, 0.0)
        self.agreements = np.zeros((len(self.x), 0))  # cor(t, Y's score), for each block and component
        self.iterations: list[int] = []
        self.warnings: list[str] = []
        self.start: Proposals | None = None  # of the next component, found once for a whole grid

    @property
    def count(self) -> int:
        return len(self.iterations)

    @property
    def is_spent(self) -> bool:
        return all(block.is_spent for block in self.x.values())

    def _leading_weights(self) -> list[np.ndarray]:
        """From the leading pair of all the blocks against Y, which no order of rows or columns can change."""
        left, sizes, right = np.linalg.svd(self.y.left, full_matrices=False)
        spanning, bound = (left * sizes).T, SPENT * np.linalg.norm(self.data.y)
        squares = np.zeros((len(sizes), len(sizes)))
        for block in self.x.values():
            cross = block.towards(spanning)
            block.is_spent = not np.any(np.abs(cross) > bound * block.enter(block.rows.scaling.norms))
            if not block.is_spent:
                squares += cross @ cross.T
        v = np.linalg.eigh(squares)[1].T[-1:] @ right
        weights = [unit(block.towards(self.y.score(v))[None])[0] for block in self.x.values()]
        stacked = np.hstack(weights)
        sign = np.sign(np.vdot(unit(stacked[None], signs=True), stacked))
        return [sign * each for each in (*weights, v)]

    def _iterate(
        self,
        sides: Sequence[Predictors | Dual | Responses],
        start: list[np.ndarray],
        sparsities: list[np.ndarray] | None = None,
    ) -> Proposals:
        """From one row of weights, for each row of the sparsities, or once with no penalty."""
        size = 1 if sparsities is None else len(sparsities[0])
        weights = [np.repeat(each, size, axis=0) for each in start]
        found = Proposals([each.copy() for each in weights], np.zeros(size, int), np.zeros(size, bool))
        scores = np.repeat([side.score(each) for side, each in zip(sides, start, strict=True)], size, axis=1)
        moving, levels = np.arange(size), np.zeros((len(sides), size))
        for iteration in range(1, self.settings.max_iter + 1):
            moved = np.zeros(len(moving))
            for j, side in enumerate(sides):
                raw = side.towards(np.tensordot(self._links[j], scores, 1))
                if sparsities is None:
                    new = side.unit(raw)
                else:
                    new = self._sides[j].shrink(raw, sparsities[j][moving], levels[j])
                weights[j] -= new
                moved = np.maximum(moved, side.squared_lengths(weights[j]))
                weights[j], scores[j] = new, side.score(new)
            found.iterations[moving], found.converged[moving] = iteration, moved <= self.settings.tol
            done = found.converged[moving] | (iteration == self.settings.max_iter)
            for final, own in zip(found.weights, weights, strict=True):
                final[moving[done]] = own[done]
            if done.all():
                break
            if done.any():
                moving, weights = moving[~done], [each[~done] for each in weights]
                scores, levels = scores.compress(~done, axis=1), levels.compress(~done, axis=1)
            checkpoint()
        return found

    def _unpenalised(self, leading: list[np.ndarray]) -> Proposals:
        """Wide blocks take the same steps through XXᵀ, unless that proves too coarse for this component."""
        duals = {j: Dual(block) for j, block in enumerate(self.x.values()) if block.rows.is_wide and not block.is_spent}
        y_score = self.y.score(leading[-1])
        start = [duals[j].unit(duals[j].towards(y_score)) if j in duals else w for j, w in enumerate(leading)]
        found = self._iterate([duals.get(j, side) for j, side in enumerate(self._sides)], start)
        if not all(dual.is_accurate(start[j]) and dual.is_accurate(found.weights[j]) for j, dual in duals.items()):
            return self._iterate(self._sides, leading)
        weights = [duals[j].weights(w) if j in duals else w for j, w in enumerate(found.weights)]
        return replace(found, weights=weights)

    def propose(self, x_sparsity: np.ndarray, y_sparsity: np.ndarray) -> Proposals:
        """Weights for each pair of rows of the sparsities. Those of a spent block are zero."""
        size = len(x_sparsity)
        if self.start is None and not self.is_spent:
            leading = self._leading_weights()
            self.start = None if self.is_spent else self._unpenalised(leading)
        if self.start is None:
            zeros = [np.zeros((size, side.weights.shape[1])) for side in self._sides]
            return Proposals(zeros, np.zeros(size, int), np.ones(size, bool))
        start = self.start
        if not self.settings.is_penalised:
            weights = [each.repeat(size, axis=0) for each in start.weights]
            return Proposals(weights, start.iterations.repeat(size), start.converged.repeat(size))
        ends = np.cumsum([len(each.parameters) for each in self.settings.blocks.values()])
        return self._iterate(self._sides, start.weights, [*np.split(x_sparsity, ends[:-1], axis=1), y_sparsity])

    def _agreements(self, new: Additions, y_scores: np.ndarray) -> np.ndarray:
        bound = np.sqrt(new.squares * np.vecdot(y_scores, y_scores))
        return np.vecdot(new.scores, y_scores) / np.where(bound > 0, bound, np.inf)

    def _predictor(self, scores: np.ndarray) -> Predictor:
        """From a block's scores as rows. Any axes before those are kept."""
        data, squares = self.data, np.vecdot(scores, scores)
        products = scores @ data.y
        head = products / np.where(squares > 0, squares, np.inf)[..., None]
        classes = None
        if data.indicators is not None:
            classes = ClassScores(np.square(data.indicators).sum(axis=0), scores @ data.indicators)
        gram, total = squares[..., None] * np.eye(squares.shape[-1]), np.array(data.size.weight)
        return Predictor(data.y_scaling.mean, data.y_scaling.scale, total, head, products, gram, classes)

    def predictor(self, name: str) -> Predictor:
        """One block's, as a batch of one model."""
        return self._predictor(self.x[name].scores[None])

    def outlooks(self, found: Proposals) -> list[Outlook]:
        """For each block. The predictors have an axis for the candidates, and then one for a batch of one model."""
        outlooks, y_scores = [], self.y.score(found.weights[-1])
        for j, block in enumerate(self.x.values()):
            new = block.additions(found.weights[j])
            agreements = append_candidates(self.agreements[j], self._agreements(new, y_scores))
            scores = append_candidates(block.scores.T, new.scores).mT
            outlooks.append(Outlook(new, agreements, self._predictor(scores[:, None])))
        return outlooks

    def advance(self, x_sparsity: np.ndarray, y_sparsity: np.ndarray) -> None:
        """Add one component, with one row of each sparsity."""
        found = self.propose(x_sparsity[None], y_sparsity[None])
        *x_weights, y_weights = found.weights
        additions = [block.additions(weights) for block, weights in zip(self.x.values(), x_weights, strict=True)]
        self.start = None
        for block, new in zip(self.x.values(), additions, strict=True):
            block.is_spent = not new.squares[0]
        if self.is_spent:
            return
        y_scores = self.y.score(y_weights)
        self.agreements = np.hstack([self.agreements, [self._agreements(new, y_scores) for new in additions]])
        for block, weights, new in zip(self.x.values(), x_weights, additions, strict=True):
            block.append(weights * (not block.is_spent), new)
        self.y.append(y_weights, np.vstack([new.scores for new in additions]))
        self.iterations.append(int(found.iterations[0]))
        if not found.converged[0]:
            self.warnings.append(
                f"Component {self.count} did not converge in {counted(self.settings.max_iter, 'iteration')}. "
                f"{RAISE_LIMITS}, or keep a different number of variables."
            )

    def run(self) -> "MultiblockSolver":
        """Add every component that the settings ask for."""
        settings = self.settings
        with serial_blas, progress("Components", settings.components) as tick:
            for x_sparsity, y_sparsity in zip(settings.x.sparsity, settings.y.sparsity, strict=True):
                self.advance(x_sparsity, y_sparsity)
                tick()
        if self.is_spent:
            self.warnings.append(
                f"The blocks and Y hold only {counted(self.count, 'component')}, "
                f"fewer than the {settings.components} asked for."
            )
        return self
