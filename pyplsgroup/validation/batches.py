"""A batch is some folds that are solved side by side. It supplies their products, and scores their held-out rows."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ..data.block import Block
from ..data.chunks import map_rows
from ..engine.method import Method
from ..engine.task import Task
from ..products.moments import Moments
from ..products.projection import centred_product
from ..products.routes import Products
from ..solver.settings import Settings
from ..solver.solution import Solution
from .outputs import Truth
from .problem import Split


class Batch(ABC):
    """The first axis of every array is the fold."""

    method: Method
    settings: Settings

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

    def solutions(self) -> list[Solution]:
        return self.method.solve_products(self.products, self.settings)


class SingleFold(Batch):
    """One fold, which learns its own steps and may take any route."""

    def __init__(self, split: Split, moments: Moments | None = None) -> None:
        self.task: Task = split.task
        self.test = split.test
        self.moments = moments  # of the training rows, where the folds have shared a pass
        self.method, self.settings = split.task.method, split.task.settings

    @cached_property
    def products(self) -> Products:
        return self.task.products(self.moments)

    @cached_property
    def truth(self) -> Truth:
        return Truth.of(self.test)

    @cached_property
    def _test_x(self) -> Block:
        return self.task.prepared.preparation.x.on(self.test.x, self.method.execution)

    @cached_property
    def _test_y(self) -> Block:
        return self.task.prepared.preparation.y.on(self.test.y, self.method.execution)

    def _project(self, block: Block, mean: np.ndarray, weights: np.ndarray) -> np.ndarray:
        task = partial(centred_product, mean=mean, matrix=weights[0].T)
        return np.asarray(map_rows(task, block, self.method.execution))[None]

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
        if self.method.linear:
            return self.method.solve_products(self.products, settings)[0]
        return self.method.solve_rows(self.task.prepared.x, self.task.prepared.y, settings)

    def scores_under(self, solution: Solution) -> np.ndarray:
        """The held-out rows' X scores, whether the solution is linear or not."""
        return np.asarray(map_rows(solution.scores, self._test_x, self.method.execution))[None]
