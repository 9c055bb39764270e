"""Several blocks of X, linked to Y and to each other (DIABLO).

Each block's weights in turn become unit(S(Xᵀz)), where z is the sum of the other blocks' scores, each times its link.
A block that holds no further component drops out, and the others go on.
It solves a batch of models side by side. One fit is a batch of one.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...data.matrix import spans
from ...errors import counted
from ...products.cross import unit
from ...products.moments import SampleSize, Scaling
from ...runtime.parallel import checkpoint, progress, serial_blas
from ...solver.components import SPENT, not_converged
from ...solver.kernels import every, some
from ...solver.prediction import ClassScores, Predictor, append_candidates
from ...solver.settings import Settings
from ...solver.shrinkage import Shrinkage
from .block import Additions, Dual, Predictors, Responses
from .products import Rows

Side = Predictors | Dual | Responses
IN_STEP = 128  # the most models × candidates that wait for each other to converge
FINISHED = 0.25  # the share of the models that have converged when they are dropped, which costs a copy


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
    y: np.ndarray  # standardised: models × rows × responses
    y_scaling: Scaling
    sizes: list[SampleSize]
    indicators: np.ndarray | None  # of the classes, if Y is classes

    def take(self, models: np.ndarray) -> "MultiblockRows":
        x, sizes = {name: rows.take(models) for name, rows in self.x.items()}, [self.sizes[m] for m in models]
        indicators = None if self.indicators is None else self.indicators[models]
        return MultiblockRows(x, self.y[models], self.y_scaling.take(models), sizes, indicators)


@dataclass(frozen=True, eq=False)
class Proposals:
    """Possible next components. Arrays start with models × candidates, and `weights` has each block's and then Y's."""

    weights: list[np.ndarray]
    iterations: np.ndarray
    converged: np.ndarray

    def repeated(self, size: int) -> "Proposals":
        weights = [each.repeat(size, axis=1) for each in self.weights]
        return Proposals(weights, self.iterations.repeat(size, axis=1), self.converged.repeat(size, axis=1))


@dataclass(frozen=True, eq=False)
class Outlook:
    """One block's model with each candidate added."""

    new: Additions
    agreements: np.ndarray  # candidates × models × components
    predictor: Predictor


class _Moving:
    """The models and candidates that are still being iterated."""

    def __init__(self, sides: Sequence[Side], start: list[np.ndarray], models: np.ndarray, size: int) -> None:
        if len(models) < len(start[0]):
            sides, start = [side.take(models) for side in sides], [each[models] for each in start]
        self.sides, self.models, self.candidates = sides, models, np.arange(size)
        self.weights = [each.repeat(size, axis=1) for each in start]
        self.scores = np.repeat([side.score(each) for side, each in zip(sides, start, strict=True)], size, axis=2)
        self.levels = np.zeros(self.scores.shape[:-1])
        self.is_done = np.zeros((len(self.models), size), bool)

    def pull(self, links: np.ndarray) -> np.ndarray:
        """The scores, summed with these links."""
        return (links @ self.scores.reshape(len(links), -1)).reshape(self.scores.shape[1:])

    def drop_finished(self) -> None:
        candidates, models = (np.flatnonzero(~self.is_done.all(axis=axis)) for axis in (0, 1))
        if len(candidates) < len(self.candidates):
            self.candidates = self.candidates[candidates]
            self._keep(candidates, axis=1)
        if len(models) <= (1 - FINISHED) * len(self.models):
            self.models, self.sides = self.models[models], [side.take(models) for side in self.sides]
            self._keep(models, axis=0)

    def _keep(self, places: np.ndarray, axis: int) -> None:
        self.weights, self.is_done = [w.take(places, axis) for w in self.weights], self.is_done.take(places, axis)
        self.scores, self.levels = self.scores.take(places, axis + 1), self.levels.take(places, axis + 1)


class MultiblockSolver:
    """Like `Solver`, it proposes weights for any number of sparsities, and accepts one."""

    def __init__(self, data: MultiblockRows, settings: MultiblockSettings) -> None:
        self.data, self.settings = data, settings
        (models, samples, _), rules = data.y.shape, settings.rules
        self.x = {name: Predictors(rows, settings.blocks[name], rules, samples) for name, rows in data.x.items()}
        self.y = Responses(data.y, settings.y, rules, len(self.x))
        self._links = np.pad(settings.links, (0, 1), constant_values=1.0)
        np.fill_diagonal(self._links, 0.0)
        self.agreements = np.zeros((len(self.x), models, 0))  # cor(t, Y's score), for each block and component
        self.iterations = np.zeros((models, 0), int)  # 0 for a component that a model lacks
        self.warnings: list[list[str]] = [[] for _ in range(models)]
        self.start: Proposals | None = None  # of the next component, found once for a whole grid

    def model(self, m: int) -> "MultiblockSolver":
        """One of a finished batch."""
        if len(self.warnings) == 1:
            return self
        one, models = copy.copy(self), np.array([m])
        one.data, one.y = self.data.take(models), self.y.take(models)
        one.x = {name: block.take(models) for name, block in self.x.items()}
        one.agreements, one.iterations = self.agreements[:, models], self.iterations[models]
        one.warnings = [self.warnings[m]]
        return one

    @property
    def _sides(self) -> list[Predictors | Responses]:
        return [*self.x.values(), self.y]

    @property
    def counts(self) -> np.ndarray:
        """Of the components that each model has."""
        return np.count_nonzero(self.iterations, axis=1)

    @property
    def is_spent(self) -> np.ndarray:
        return np.all([block.is_spent for block in self.x.values()], axis=0)

    def _leading_weights(self) -> list[np.ndarray]:
        """From the leading pair of all the blocks against Y, which no order of rows or columns can change."""
        left, sizes, right = np.linalg.svd(self.y.left, full_matrices=False)
        spanning = np.ascontiguousarray(left.mT) * sizes[..., None]
        bound = SPENT * np.linalg.norm(self.data.y, axis=(1, 2), keepdims=True)
        squares = np.zeros((*sizes.shape, sizes.shape[-1]))
        for block in self.x.values():
            cross = block.towards(spanning)
            block.is_spent = ~np.any(np.abs(cross) > bound * block.enter(block.norms), axis=(1, 2))
            squares += cross @ cross.mT * ~block.is_spent[:, None, None]
        v = np.linalg.eigh(squares)[1].mT[:, -1:] @ right
        weights = [unit(block.towards(self.y.score(v))) for block in self.x.values()]
        stacked = np.concatenate(weights, axis=-1)
        sign = np.sign(np.vecdot(unit(stacked, signs=True), stacked))[..., None]
        return [sign * each for each in (*weights, v)]

    def _iterate(
        self,
        sides: Sequence[Side],
        start: list[np.ndarray],
        sparsities: list[np.ndarray] | None = None,
    ) -> Proposals:
        """From each model's row of weights, for each row of the sparsities, or once with no penalty."""
        shape = count, size = len(start[0]), 1 if sparsities is None else len(sparsities[0])
        found = Proposals([np.empty((*shape, w.shape[-1])) for w in start], np.zeros(shape, int), np.zeros(shape, bool))
        for models in spans(count, max(1, IN_STEP // size)):
            self._converge(_Moving(sides, start, np.arange(count)[models], size), sparsities, found)
        return found

    def _converge(self, moving: _Moving, sparsities: list[np.ndarray] | None, found: Proposals) -> None:
        penalised, most = self._sides, self.settings.max_iter
        for iteration in range(1, most + 1):
            moved = np.zeros(moving.is_done.shape)
            for j, side in enumerate(moving.sides):
                raw = side.towards(moving.pull(self._links[j]))
                if sparsities is None:
                    new = side.unit(raw)
                else:
                    new = penalised[j].shrunk(raw, sparsities[j][moving.candidates], moving.levels[j])
                moving.weights[j] -= new
                moved = np.maximum(moved, side.squared_lengths(moving.weights[j]))
                moving.weights[j], moving.scores[j] = new, side.score(new)
            converged = moved <= self.settings.tol
            if some(ends := (converged | (iteration == most)) & ~moving.is_done):
                models, candidates = ends.nonzero()
                places = moving.models[models], moving.candidates[candidates]
                found.iterations[places], found.converged[places] = iteration, converged[ends]
                for final, own in zip(found.weights, moving.weights, strict=True):
                    final[places] = own[ends]
                moving.is_done |= ends
                if every(moving.is_done):
                    return
                moving.drop_finished()
            checkpoint()

    def _unpenalised(self, leading: list[np.ndarray]) -> Proposals:
        """Wide blocks take the same steps through XXᵀ, unless that proves too coarse for this component."""
        live = [(j, block) for j, block in enumerate(self.x.values()) if not block.is_spent.all()]
        duals = {j: Dual(block, block.row_products) for j, block in live if block.row_products is not None}
        y_score = self.y.score(leading[-1])
        start = [duals[j].unit(duals[j].towards(y_score)) if j in duals else w for j, w in enumerate(leading)]
        found = self._iterate([duals.get(j, side) for j, side in enumerate(self._sides)], start)
        if not all(dual.is_accurate(start[j]) and dual.is_accurate(found.weights[j]) for j, dual in duals.items()):
            return self._iterate(self._sides, leading)
        weights = [duals[j].weights(w) if j in duals else w for j, w in enumerate(found.weights)]
        return replace(found, weights=weights)

    def propose(self, x_sparsity: np.ndarray, y_sparsity: np.ndarray) -> Proposals:
        """Weights for each pair of rows of the sparsities. Those of a spent block are zero."""
        if self.start is None:
            self.start = self._unpenalised(self._leading_weights())
        if not self.settings.is_penalised:
            return self.start.repeated(len(x_sparsity))
        ends = np.cumsum([len(each.parameters) for each in self.settings.blocks.values()])
        return self._iterate(self._sides, self.start.weights, [*np.split(x_sparsity, ends[:-1], axis=1), y_sparsity])

    def _agreements(self, new: Additions, y_scores: np.ndarray) -> np.ndarray:
        bound = np.sqrt(new.squares * np.vecdot(y_scores, y_scores))
        return np.vecdot(new.scores, y_scores) / np.where(bound > 0, bound, np.inf)

    def predictor(self, scores: np.ndarray) -> Predictor:
        """From a block's scores as rows. Any axes before the model's are kept."""
        data, squares = self.data, np.vecdot(scores, scores)
        products = scores @ data.y
        head = products / np.where(squares > 0, squares, np.inf)[..., None]
        classes = None
        if data.indicators is not None:
            classes = ClassScores(np.square(data.indicators).sum(axis=1), scores @ data.indicators)
        gram, totals = squares[..., None] * np.eye(squares.shape[-1]), np.array([size.weight for size in data.sizes])
        return Predictor(data.y_scaling.mean, data.y_scaling.scale, totals, head, products, gram, classes)

    def outlooks(self, found: Proposals) -> list[Outlook]:
        """For each block. The predictors have an axis for the candidates, and then one for the models."""
        outlooks, y_scores = [], self.y.score(found.weights[-1])
        for j, block in enumerate(self.x.values()):
            new = block.additions(found.weights[j])
            agreements = append_candidates(self.agreements[j], self._agreements(new, y_scores).T)
            scores = append_candidates(block.scores.mT, new.scores.swapaxes(0, 1)).mT
            outlooks.append(Outlook(new, agreements, self.predictor(scores)))
        return outlooks

    def advance(self, x_sparsity: np.ndarray, y_sparsity: np.ndarray) -> None:
        """Add one component, with one row of each sparsity."""
        if every(self.is_spent):
            return
        found = self.propose(x_sparsity[None], y_sparsity[None])
        *x_weights, y_weights = found.weights
        additions = [block.additions(weights) for block, weights in zip(self.x.values(), x_weights, strict=True)]
        self.start = None
        for block, new in zip(self.x.values(), additions, strict=True):
            block.is_spent = new.squares[:, 0] == 0
        if not some(alive := ~self.is_spent):
            return
        y_scores = self.y.score(y_weights)
        self.agreements = np.dstack([self.agreements, [self._agreements(new, y_scores) for new in additions]])
        for block, weights, new in zip(self.x.values(), x_weights, additions, strict=True):
            block.append(weights, new)
        self.y.append(y_weights, np.concatenate([new.scores for new in additions], axis=1))
        self.iterations = np.hstack([self.iterations, found.iterations * alive[:, None]])
        for m in np.flatnonzero(alive & ~found.converged[:, 0]):
            self.warnings[m].append(not_converged(self.counts[m], self.settings))

    def run(self) -> "MultiblockSolver":
        """Add every component that the settings ask for."""
        settings = self.settings
        with serial_blas, progress("Components", settings.components) as tick:
            for x_sparsity, y_sparsity in zip(settings.x.sparsity, settings.y.sparsity, strict=True):
                self.advance(x_sparsity, y_sparsity)
                tick()
        for m in np.flatnonzero(self.is_spent):
            self.warnings[m].append(
                f"The blocks and Y hold only {counted(self.counts[m], 'component')}, "
                f"fewer than the {settings.components} asked for."
            )
        return self
