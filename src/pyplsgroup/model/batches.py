"""A batch is some folds that are solved side by side. It supplies their products, and scores their held-out rows."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial, singledispatch
from typing import NamedTuple

import numpy as np

from ..data.chunks import map_rows
from ..data.matrix import Matrix
from ..data.study import Study
from ..preprocessing.recipe import Restorer
from ..preprocessing.step import Undo
from ..products.moments import Moments
from ..products.projection import centred_product
from ..products.routes import Products
from ..responses.base import Truth
from ..runtime.parallel import own_property
from ..solver.components import Solver
from ..solver.prediction import ClassScores
from ..solver.settings import Settings
from ..solver.solution import Solution
from .method import Method
from .task import ClassSums, Task


class PreparedTest(NamedTuple):
    """One fold's held-out rows, after the steps that its training rows taught."""

    blocks: list[Matrix]  # of X
    truth: np.ndarray  # the classes' codes, or the responses with NaN for gaps
    shares: Undo = Undo()  # leads predicted indicators back from a study's own scale


class Batch(ABC):
    """The first axis of every array is the fold."""

    task: Task
    method: Method
    settings: Settings

    @property
    def needs_class_scores(self) -> bool:
        """Whether a predictor must be given them, because it cannot work them out."""
        return self.task.changes_indicators and self.method.distance != "max"

    @property
    @abstractmethod
    def products(self) -> Products:
        """Of the training rows."""

    @property
    @abstractmethod
    def truth(self) -> Truth: ...

    @abstractmethod
    def x_scores(self, rotations: np.ndarray) -> np.ndarray:
        """Of the held-out rows, with a column for each row of the rotations."""

    @abstractmethod
    def y_scores(self, rotations: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def prepared_tests(self) -> list[PreparedTest]: ...

    @property
    def restorer(self) -> Restorer:
        """What leads the held-out predictions from the prepared Y to the units of the truth."""
        return Restorer()

    def baseline(self, means: np.ndarray) -> np.ndarray:
        """What is predicted from the training means of the prepared Y: with covariates, by those alone."""
        if not self.restorer.undos:
            return means[:, None]
        return self.restorer(np.broadcast_to(means[:, None], (*self.truth.present.shape, self.truth.width)))

    @abstractmethod
    def class_scores(self, rotations: np.ndarray) -> ClassScores | None:
        """None unless it `needs_class_scores`."""

    def solutions_of(self, solver: Solver) -> list[Solution]:
        """With whatever else they need to pick classes."""
        solutions, classes = solver.solutions(), self.class_scores(solver.x.rotations(solver.x.adjusted))
        if classes is not None:
            for solution, weights, sums in zip(solutions, np.atleast_2d(classes.weights), classes.sums, strict=True):
                solution.class_weights, solution.class_sums = weights, sums[: solution.components]
        return solutions

    def solutions(self) -> list[Solution]:
        return self.method.solve_products(self.products, self.settings)


class SingleFold(Batch):
    """One fold, which learns its own steps and may take any route."""

    def __init__(self, task: Task, test: Study, moments: Moments | None = None) -> None:
        self.task, self.test = task, test
        self.moments = moments  # of the training rows, where the folds have shared a pass
        self.method, self.settings = task.method, task.prepared_settings

    @own_property
    def products(self) -> Products:
        return self.task.products(self.moments)

    @own_property
    def truth(self) -> Truth:
        weights = self.task.recipe.weights(self.test, self.task.study)
        own = self.method.response.truth(self.test, self.method.design)
        if own is not None or (self.test.labels is not None and not self.task.changes_indicators):
            return Truth.of(self.test, own, weights)
        chain = self.task.prepared.preparation.y
        return Truth.of(self.test, chain.comparable(self.test.y, self.test.x, self.method.execution), weights)

    @own_property
    def restorer(self) -> Restorer:
        rows = replace(self.test.x, metadata=self.test.y.metadata) if self.test.y.metadata else self.test.x
        return self.task.prepared.preparation.y.restorer(rows, self.test.y.shape[1])

    @own_property
    def _class_sums(self) -> ClassSums:
        return ClassSums.of(self.task.prepared.x, self.task.study.y, self.method.execution)

    def class_scores(self, rotations: np.ndarray) -> ClassScores | None:
        if not self.needs_class_scores:
            return None
        return self._class_sums.of_scores(rotations / self.products.x.scaling.scale)

    @own_property
    def _test_x(self) -> Matrix:
        return self.task.prepared.preparation.x.on(self.test.x, self.method.execution)

    @own_property
    def _test_y(self) -> Matrix:
        y = replace(self.test.y, metadata=self.test.y.metadata or self.test.x.metadata)
        return self.task.prepared.preparation.y.on(y, self.method.execution)

    def _prepared_truth(self) -> np.ndarray:
        if self.test.labels is not None:
            return self.test.labels.codes
        assert self.truth.values is not None
        return np.where(np.isnan(self.truth.values[0]), np.nan, self._test_y.chunk())

    def prepared_tests(self) -> list[PreparedTest]:
        shares = self.task.prepared.preparation.y.to_shares(self.test.x)
        return [PreparedTest(self._test_parts(), self._prepared_truth(), shares)]

    def _test_parts(self) -> list[Matrix]:
        return [self._test_x]

    def _project(self, block: Matrix, mean: np.ndarray, weights: np.ndarray) -> np.ndarray:
        task = partial(centred_product, mean=mean, matrix=weights[0].T)
        return np.asarray(map_rows(task, block, self.method.execution, takes_sparse=weights.size > 0))[None]

    def x_scores(self, rotations: np.ndarray) -> np.ndarray:
        scaling = self.products.x.scaling
        return self._project(self._test_x, scaling.mean, rotations / scaling.scale)

    def y_scores(self, rotations: np.ndarray) -> np.ndarray:
        scaling = self.products.y.scaling
        return self._project(self._test_y, scaling.mean, rotations / scaling.scale)

    def solutions(self) -> list[Solution]:
        return [self.solution(self.settings.components)]

    def solution(self, components: int) -> Solution:
        """Fewer components than the settings have are for a method whose components are fitted together."""
        settings = replace(self.settings, components=components)
        return self.task.solve(self.products if self.method.from_products else None, settings)

    def scores_under(self, solution: Solution) -> np.ndarray:
        """The held-out rows' X scores, whether the solution is linear or not."""
        scores = map_rows(solution.scores, self._test_x, self.method.execution, takes_sparse=solution.takes_sparse)
        return np.asarray(scores)[None]


@singledispatch
def fold_of(task: Task, test: Study, moments: Moments | None = None) -> SingleFold:
    """Another kind of task registers its own."""
    return SingleFold(task, test, moments)
