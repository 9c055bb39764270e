"""Folds that are solved side by side, as weights on the rows of one pool."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.matrix import Matrix
from ..data.study import Fold, twin
from ..errors import PLSError
from ..preprocessing.design import class_factors
from ..preprocessing.recipe import Chain, Recipe, Restorer
from ..preprocessing.transforms import Filter
from ..products.cross import Cross
from ..products.moments import Scale, is_single
from ..products.pool import BatchProducts, BatchRows, NeedsSingleFolds, Resamples, SharedRows
from ..products.routes import Products
from ..responses.base import Truth
from ..solver.prediction import ClassScores
from ..solver.settings import Settings
from .batches import Batch, PreparedTest, SingleFold
from .task import Task


@dataclass(frozen=True, eq=False)
class Pool:
    """A study's rows, after the steps that are alike in every fold."""

    task: Task
    x: SharedRows
    y: SharedRows
    rest: Recipe  # what each fold has still to learn
    y_chain: Chain  # the steps that Y has had
    x_scale: Scale
    settings: Settings

    @classmethod
    def of(cls, task: Task) -> "Pool | None":
        """None if a step has no form for a batch. No rows are held until a batch asks for them."""
        study, execution = task.study, task.method.execution
        shared, rest = task.recipe.split(study.x.weights is not None)
        narrows_groups = task.settings.x.groups is not None and any(isinstance(step, Filter) for step in rest.x)
        if narrows_groups or not all(step.has_batch_form for step in (*rest.x, *rest.y)):
            return None
        prepared = shared.learn(study, execution)
        twins = {twin(name): column for name, column in study.x.metadata.items()}  # each batch permutes them
        x, y = SharedRows(replace(prepared.x, metadata=twins | dict(study.x.metadata))), SharedRows(prepared.y)
        return cls(task, x, y, rest, prepared.preparation.y, rest.scale, task.settings)

    @cached_property
    def restorer(self) -> Restorer:
        return self.y_chain.restorer(self.y.block, self.y.block.shape[1])

    @cached_property
    def truth(self) -> np.ndarray | None:
        """Y in the units that the `restorer` leads back to. None for plain classes."""
        study = self.task.study
        if study.labels is not None and not self.rest.y:
            return None
        return self.y_chain.comparable(study.y, study.x, self.task.method.execution)

    @property
    def copies_x(self) -> bool:
        """Whether each model is likely to need X to itself."""
        return not all(step.shares_rows for step in self.rest.x)

    def with_x(self, x: Matrix, settings: Settings) -> "Pool":
        """With another X, which has been scaled."""
        return replace(self, x=SharedRows(x), x_scale=False, settings=settings)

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
        if self.rest.balances and study.labels is not None:
            classes = study.y.shape[1]
            cells = study.labels.codes[order] + classes * np.arange(models)[:, None]
            totals = np.bincount(cells.ravel(), (counts * weights).ravel(), models * classes)
            weights *= class_factors(totals.reshape(models, classes)).take(cells)
        return Resamples(counts, is_tested, weights, order)

    def batch(self, folds: list[Fold]) -> "PooledFolds | None":
        """None if it cannot serve them all. Single folds then do, or say what is wrong and where."""
        try:
            with np.errstate(invalid="ignore", over="ignore"):
                return PooledFolds(self, folds)
        except (NeedsSingleFolds, PLSError):
            return None


class PooledFolds(Batch):
    def __init__(self, pool: Pool, folds: list[Fold]) -> None:
        self.method, self.settings, self._pool, self._folds = pool.task.method, pool.settings, pool, folds
        self._resamples = resamples = pool.resamples(folds)
        sizes = np.array([len(fold.test) for fold in folds])
        self._present = np.arange(sizes.max()) < sizes[:, None]
        self._places = np.zeros(self._present.shape, int)  # of the held-out rows
        self._places[self._present] = np.concatenate([fold.test for fold in folds])
        self._responses = np.take_along_axis(resamples.permutation_indices, self._places, axis=1)  # their rows
        self._x = self._prepared_x()
        self._y, self._restorer, self._true_values = self._prepared_y()

    def _held_out(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self._places[..., None], axis=1)

    def _prepared_x(self) -> BatchProducts:
        pool = self._pool
        rows = BatchRows(pool.x, self._resamples, False, set(map(twin, pool.task.study.x.metadata)))
        for step in pool.rest.x:
            step.in_batch(rows)
        return rows.products(pool.x_scale, is_single(pool.x.block) and not pool.rest.x)

    def _prepared_y(self) -> tuple[BatchProducts, Restorer, np.ndarray | None]:
        """With what leads predictions back as far as they can go, and the held-out responses in those units."""
        pool, rows = self._pool, BatchRows(self._pool.y, self._resamples, True, ())
        restorer, truth = pool.restorer, None if pool.truth is None else pool.truth[self._responses]
        for step in pool.rest.y:
            undo = step.in_batch(rows)
            if undo is None:
                restorer = Restorer(complete=False)
            else:
                restorer = Restorer((undo.mapped(self._held_out), *restorer.undos), restorer.complete and undo.complete)
            if truth is not None and (undo is None or not undo.complete):
                truth = np.where(np.isnan(truth), np.nan, restorer(self._held_out(rows.own())))
        return rows.products(pool.rest.scale, is_single(pool.y.block) and not pool.rest.y), restorer, truth

    @cached_property
    def products(self) -> Products:
        responses = np.multiply(self._y.rows.mT, self._y.factor.mT, order="C")
        cross = Cross(self._x.transposed_times(self._x.residuals(responses)))
        return Products(self._x, self._y, cross, self._resamples.sizes, "pooled")

    @property
    def restorer(self) -> Restorer:
        return self._restorer

    @cached_property
    def truth(self) -> Truth:
        study, values = self._pool.task.study, self._true_values
        is_weighted = study.x.weights is not None or self._pool.rest.balances
        return Truth(
            self._present,
            study.y.shape[1],
            None if values is None else np.where(self._present[..., None], values, np.nan),
            None if study.labels is None else study.labels.codes[self._responses],
            np.take_along_axis(self._resamples.row_weights, self._places, axis=1) if is_weighted else None,
        )

    def class_scores(self, rotations: np.ndarray) -> ClassScores | None:
        task, resamples = self._pool.task, self._resamples
        if not task.changes_indicators or self.method.distance == "max":
            return None
        members = self._pool.y.values.take(resamples.permutation_indices, axis=0) * resamples.weights[..., None]
        return ClassScores(members.sum(axis=1), self._x.scores(rotations) @ members)

    def prepared_tests(self) -> list[PreparedTest]:
        """Each fold learns its steps once more, since the batch may never have formed its rows."""
        task, study = self._pool.task, self._pool.task.study
        singles = (SingleFold(task.take(fold.train(len(study))), study.take(fold.test)) for fold in self._folds)
        return [test for single in singles for test in single.prepared_tests()]

    def x_scores(self, rotations: np.ndarray) -> np.ndarray:
        return self._x.scores_of(self._places, rotations)

    def y_scores(self, rotations: np.ndarray) -> np.ndarray:
        return self._y.scores_of(self._places, rotations)
