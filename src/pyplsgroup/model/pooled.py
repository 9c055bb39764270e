"""Folds that are solved side by side, as weights on the rows of one pool."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, singledispatch

import numpy as np

from ..data.chunks import Execution, is_far
from ..data.matrix import Matrix, Stage
from ..data.study import Fold, Study, twin
from ..errors import PLSError
from ..preprocessing.design import class_factors
from ..preprocessing.recipe import Chain, Recipe, Restorer, learn_chain, widened
from ..preprocessing.step import FittedStep, Step
from ..preprocessing.transforms import Filter
from ..products import costs
from ..products.cross import Cross
from ..products.moments import Scale, is_single
from ..products.pool import BatchProducts, BatchRows, NeedsSingleFolds, Resamples, SharedRows, StreamedRows
from ..products.routes import Products
from ..responses.base import Truth
from ..runtime import memory
from ..runtime.parallel import own_property
from ..solver.prediction import ClassScores
from ..solver.settings import Settings
from .batches import Batch, PreparedTest, fold_of
from .task import Task


def resampling_of(task: Task, models: int, passes: int, is_inner: bool) -> costs.Resampling:
    steps = sum(bool(step.learns) or step.mixes_rows for step in task.recipe.x)
    return costs.Resampling(models, passes, is_inner, steps, not task.recipe.is_row_wise, not task.method.from_products)


def _after(steps: tuple[Step, ...], study: Study, execution: Execution) -> Matrix:
    """X after steps that are alike in every fold, going on from any start that has been worked out."""
    if not steps or steps in study.starts:
        return study.starts.get(steps, study.x)
    x = _after(steps[:-1], study, execution)
    return FittedStep(steps[-1], steps[-1].learn(x, execution)).on(x, execution)


def _given(chunk: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return rows.copy()  # the next step may overwrite it


def share_starts(study: Study, recipes: list[Recipe], execution: Execution) -> None:
    """Work out, once for each, the first steps that several chains have in common."""
    chains = [(recipe if study.has_gaps else recipe.without_imputation()).split(True)[0].x for recipe in recipes]
    uses = Counter(chain[:k] for chain in chains for k in range(1, len(chain) + 1))
    common = [steps for steps, count in uses.items() if count > 1]
    if common and not is_far(study.x) and memory.fits(8 * math.prod(study.x.shape) * len(common), share=0.1):
        for steps in common:
            x = _after(steps, study, execution)
            study.starts[steps] = replace(x, stages=(Stage(_given, x.chunk(), x.stored_columns()),))


@dataclass(frozen=True, eq=False)
class PooledBlock:
    rows: SharedRows
    steps: tuple[Step, ...]  # that each fold has still to learn
    scale: Scale

    @classmethod
    def of(cls, task: Task) -> "PooledBlock | None":
        study = task.study
        recipe = task.recipe if study.has_gaps else task.recipe.without_imputation()
        shared, rest = recipe.split(study.x.weights is not None)
        needs_own_columns = task.settings.x.groups is not None or any(step.mixes_columns for step in rest.x)
        if (needs_own_columns and any(isinstance(step, Filter) for step in recipe.x)) or not all(
            step.has_batch_form for step in rest.x
        ):
            return None
        twins = {twin(name): column for name, column in study.x.metadata.items()}  # each batch permutes them
        x = widened(_after(shared.x, study, task.method.execution))
        x = replace(x, metadata=twins | dict(x.metadata))
        return cls(StreamedRows(x, task.method.execution) if is_far(x) else SharedRows(x), rest.x, rest.scale)


@dataclass(frozen=True, eq=False)
class Pool:
    """A study's rows, after the steps that are alike in every fold."""

    task: Task
    x: Mapping[str, PooledBlock]
    y: PooledBlock
    y_chain: Chain  # the steps that Y has had
    settings: Settings | None = None  # if its columns are not those of X

    @classmethod
    def of(cls, task: Task) -> "Pool | None":
        """None if a step has no form for a batch. No rows are held until a batch asks for them."""
        study = task.study
        shared, rest = task.recipe.split(study.x.weights is not None)
        x = {name: block for name, own in task.blocks.items() if (block := PooledBlock.of(own))}
        if len(x) < len(task.blocks) or not all(step.has_batch_form for step in rest.y):
            return None
        y, chain = learn_chain(shared.y, shared.weighted_blocks(study)[1], study.has_gaps, task.method.execution)
        return cls(task, x, PooledBlock(SharedRows(y), rest.y, task.recipe.scales[1]), chain)

    @cached_property
    def restorer(self) -> Restorer:
        return self.y_chain.restorer(self.y.rows.block, self.y.rows.block.shape[1])

    @cached_property
    def truth(self) -> np.ndarray | None:
        """Y in the units that the `restorer` leads back to. None for plain classes."""
        study, method = self.task.study, self.task.method
        own = method.response.truth(study, method.design)
        if own is not None or (study.labels is not None and not self.y.steps):
            return own
        return self.y_chain.comparable(study.y, study.x, self.task.method.execution)

    def batch_size(self, models: int, passes: int, is_inner: bool = False) -> int | None:
        """For so many folds or resamples, or None if a pool is not the fastest way."""
        task, blocks = self.task, list(self.x.values())
        x = blocks[0].rows.block if len(blocks) == 1 else task.study.x
        work = resampling_of(task, models, passes, is_inner)
        work = replace(work, copies_x=not all(step.shares_rows for block in blocks for step in block.steps))
        if any(is_far(block.rows.block) for block in blocks) and (work.copies_x or work.needs_rows):
            return None
        return costs.pooled_batch(x, self.y.rows.block, task.settings.demand, task.method.execution, work)

    def with_x(self, x: Matrix, settings: Settings) -> "Pool":
        """With another X, which has had its steps and its scaling."""
        return replace(self, x={"X": PooledBlock(SharedRows(x), (), False)}, settings=settings)

    def resamples(self, folds: list[Fold]) -> Resamples:
        study = self.task.study
        shape = models, rows = len(folds), len(study)
        counts, is_tested, order = np.ones(shape, int), np.zeros(shape, bool), np.tile(np.arange(rows), (models, 1))
        for m, fold in enumerate(folds):
            is_tested[m][fold.test] = True
            if fold.given_train is not None:
                counts[m] = np.bincount(fold.given_train, minlength=rows)
            if fold.permutation_indices is not None:
                order[m] = fold.permutation_indices
        counts[is_tested] = 0
        weights = study.x.row_weights()[order]
        if self.task.recipe.balances and study.labels is not None:
            classes = study.y.shape[1]
            cells = study.labels.codes[order] + classes * np.arange(models)[:, None]
            totals = np.bincount(cells.ravel(), (counts * weights).ravel(), models * classes)
            weights *= class_factors(totals.reshape(models, classes)).take(cells)
        return Resamples(counts, is_tested, weights, order)

    def batch(self, task: Task, folds: list[Fold]) -> "PooledFolds | None":
        """For a task with the same steps. None if it cannot serve them all: single folds do, or say what is wrong."""
        try:
            with np.errstate(invalid="ignore", over="ignore"):
                return pooled_folds_of(task, self, folds)
        except (NeedsSingleFolds, PLSError):
            return None


class PooledFolds(Batch):
    def __init__(self, task: Task, pool: Pool, folds: list[Fold]) -> None:
        self.task, self.method, self.settings = task, task.method, pool.settings or task.settings
        self._pool, self._folds = pool, folds
        self.resamples = pool.resamples(folds)
        sizes = np.array([len(fold.test) for fold in folds])
        self._present = np.arange(sizes.max()) < sizes[:, None]
        self._places = np.zeros(self._present.shape, int)  # of the held-out rows
        self._places[self._present] = np.concatenate([fold.test for fold in folds])
        self._responses = np.take_along_axis(self.resamples.permutation_indices, self._places, axis=1)  # their rows
        self.x = {name: self._prepared_x(block) for name, block in pool.x.items()}
        self.y, self._restorer, self._true_values = self._prepared_y(pool.y)

    def held_out(self, values: np.ndarray) -> np.ndarray:
        """From models × rows × anything."""
        return np.take_along_axis(values, self._places[..., None], axis=1)

    def _prepared_x(self, block: PooledBlock) -> BatchProducts:
        rows = BatchRows(block.rows, self.resamples, False, set(map(twin, self.task.study.x.metadata)))
        for step in block.steps:
            step.in_batch(rows)
        return rows.products(block.scale, is_single(rows.block) and not block.steps)

    def _prepared_y(self, block: PooledBlock) -> tuple[BatchProducts, Restorer, np.ndarray | None]:
        """With what leads predictions back as far as they can go, and the held-out responses in those units."""
        pool, rows = self._pool, BatchRows(block.rows, self.resamples, True, ())
        restorer, truth = pool.restorer, None if pool.truth is None else pool.truth[self._responses]
        for step in block.steps:
            undo = step.in_batch(rows)
            if undo is None:
                restorer = Restorer(complete=False)
            else:
                restorer = Restorer((undo.mapped(self.held_out), *restorer.undos), restorer.complete and undo.complete)
            if truth is not None and (undo is None or not undo.complete):
                truth = np.where(np.isnan(truth), np.nan, restorer(self.held_out(rows.own())))
        return rows.products(block.scale, is_single(rows.block) and not block.steps), restorer, truth

    def indicators(self) -> np.ndarray:
        """Of each row's class in each model."""
        return self._pool.y.rows.values.take(self.resamples.permutation_indices, axis=0)

    @own_property
    def products(self) -> Products:
        x, responses = self.x["X"], self.y.standardised()
        return Products(x, self.y, Cross(x.transposed_times(x.residuals(responses))), self.resamples.sizes, "pooled")

    @property
    def restorer(self) -> Restorer:
        return self._restorer

    @own_property
    def truth(self) -> Truth:
        study, values = self.task.study, self._true_values
        is_weighted = study.x.weights is not None or self.task.recipe.balances
        return Truth(
            self._present,
            study.y.shape[1],
            None if values is None else np.where(self._present[..., None], values, np.nan),
            None if study.labels is None else study.labels.codes[self._responses],
            np.take_along_axis(self.resamples.row_weights, self._places, axis=1) if is_weighted else None,
        )

    def class_scores(self, rotations: np.ndarray) -> ClassScores | None:
        return self.class_sums(self.x["X"].scores(rotations)) if self.needs_class_scores else None

    def class_sums(self, scores: np.ndarray) -> ClassScores | None:
        """The `class_scores`, from the scores of every row."""
        if not self.needs_class_scores:
            return None
        members = self.indicators() * self.resamples.weights[..., None]
        return ClassScores(members.sum(axis=1), scores @ members)

    def prepared_tests(self) -> list[PreparedTest]:
        """Each fold learns its steps once more, since the batch may never have formed its rows."""
        task, study = self.task, self.task.study
        singles = (fold_of(task.take(fold.train(len(study))), study.take(fold.test)) for fold in self._folds)
        return [test for single in singles for test in single.prepared_tests()]

    def block_scores(self, name: str, rotations: np.ndarray) -> np.ndarray:
        return self.x[name].scores_of(self._places, rotations)

    def x_scores(self, rotations: np.ndarray) -> np.ndarray:
        return self.block_scores("X", rotations)

    def y_scores(self, rotations: np.ndarray) -> np.ndarray:
        return self.y.scores_of(self._places, rotations)


@singledispatch
def pooled_folds_of(task: Task, pool: Pool, folds: list[Fold]) -> PooledFolds:
    """Another kind of task registers its own."""
    return PooledFolds(task, pool, folds)
