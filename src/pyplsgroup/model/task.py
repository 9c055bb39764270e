"""A method checked against a study: ready to fit on all its rows or on some."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import singledispatch

import numpy as np

from ..data.chunks import Execution, map_rows
from ..data.matrix import Matrix
from ..data.study import Study, check_enough
from ..errors import warn
from ..preprocessing.missing import gap_warnings, gaps_per_column, imputation_for, imputation_notes
from ..preprocessing.recipe import Prepared, Recipe
from ..products import costs, routes
from ..products.moments import Moments, Wanted
from ..products.routes import Products
from ..runtime.parallel import own_property, serial_blas
from ..solver.components import Solver
from ..solver.prediction import ClassScores
from ..solver.settings import Settings
from ..solver.solution import Solution
from .layout import Layout, after_filters, with_singleton_warnings
from .method import Method
from .model import Model, Provenance


@dataclass(frozen=True, eq=False)
class Task:
    method: Method
    study: Study
    layout: Layout
    settings: Settings
    recipe: Recipe

    @classmethod
    def of(cls, method: Method, study: Study) -> "Task":
        """For a study that `method.study_of` gave."""
        layout = method.grouped(Layout.of(study))
        return cls(method, study, layout, method.settings(layout), method.recipe)

    def with_method(self, method: Method) -> "Task":
        """For a method that has the same groups."""
        method.check()
        return replace(self, method=method, settings=method.settings(self.layout), recipe=method.recipe)

    def with_study(self, study: Study) -> "Task":
        """For other rows of the same columns."""
        return replace(self, study=study)

    def take(self, rows: np.ndarray) -> "Task":
        return self.with_study(self.study.take(rows))

    @property
    def blocks(self) -> Mapping[str, "Task"]:
        """An ordinary task for each block of X."""
        return {"X": self}

    @own_property
    def prepared(self) -> Prepared:
        """Every step is learnt here, from this task's rows alone."""
        return self.recipe.learn(self.study, self.method.execution)

    @own_property
    def prepared_settings(self) -> Settings:
        """Those for solving this task's own products, whose groups may have lost columns to a filter."""
        return after_filters(self.settings, self.prepared.preparation)

    @property
    def changes_indicators(self) -> bool:
        """Whether Y is classes, and has a step. The class centroids must then be found from the rows."""
        return self.study.labels is not None and bool(self.recipe.y)

    def imputed_cells(self) -> int:
        """Of X, in the columns that reach the model."""
        x, chain, members = self.study.x, self.prepared.preparation.x, self.settings.x.members
        used = ~chain.filtered_out(x.shape[1]) & (members is None or np.isin(np.arange(x.shape[1]), members))
        return int(gaps_per_column(x, self.method.execution)[used].sum())

    @property
    def provenance(self) -> Provenance:
        study, notes = self.study, self.study.notes
        if study.has_gaps and (imputation := imputation_for(self.method.missing)):
            notes = notes + imputation_notes(study, self.imputed_cells(), imputation.filling, self.method.execution)
        return Provenance(notes, study.paths, study.identity)

    def plan(self) -> costs.Plan:
        return costs.choose(self.prepared.x, self.prepared.y, self.settings.demand, self.method.execution)

    def check_values(self) -> None:
        """Find any missing or infinite value, as a fit would."""
        routes.measure(self.prepared.x, self.prepared.y, Wanted(yx=False), self.method.execution)

    def check_new_rows(self, x: Matrix) -> None:
        """Refuse a new level, or a lone row, as a prediction would."""
        if self.method.design.for_new_rows and self.method.missing != "drop":
            self.prepared.preparation.x.on(x, self.method.execution)

    def products(self, moments: Moments | None = None) -> Products:
        """From the moments of the prepared rows if those are at hand, and otherwise by the fastest route."""
        x, y, scale, execution = self.prepared.x, self.prepared.y, self.recipe.scales, self.method.execution
        if moments is None:
            return routes.build(x, y, scale, self.plan(), execution)
        return routes.from_moments(moments, scale, execution, x, y)

    def solver(self, moments: Moments | None = None) -> Solver:
        return self.method.solver(self.products(moments), self.prepared_settings)

    def solve(self, products: Products | None = None, settings: Settings | None = None) -> Solution:
        settings = settings or self.prepared_settings
        if self.method.from_products:
            with serial_blas:
                (solution,) = self.method.solve_products(products or self.products(), settings)
        else:
            solution = self.method.solve_rows(self.prepared.x, self.prepared.y, settings)
        if self.changes_indicators:
            return with_class_sums(solution, self.prepared.x, self.study.y, self.method)
        return solution

    def fit(self) -> Model:
        with serial_blas:
            products = self.products() if self.method.from_products else None
            solution = with_singleton_warnings(self.solve(products), self.settings)
        of_gaps = gap_warnings(self.study, self.method.missing, self.method.execution)
        solution = replace(solution, warnings=[*solution.warnings, *of_gaps])
        for message in solution.warnings:
            warn(message)
        moments = None if products is None else products.moments
        return Model(
            self.method,
            self.layout,
            self.prepared.preparation,
            solution,
            self.provenance,
            moments=moments,
            training=self.study if products is not None and moments is None else None,
        )


@singledispatch
def task_for(method: Method, study: Study) -> Task:
    """For a study that `method.study_of` gave. A method that needs another kind of task registers it."""
    return Task.of(method, study)


def fit(method: Method, study: Study) -> Model:
    check_enough(len(study), study.classes, study.y.name)
    return task_for(method, study).fit()


@dataclass(frozen=True, eq=False)
class ClassSums:
    weights: np.ndarray  # of each class
    sums: np.ndarray  # classes × the centred columns of a block

    @classmethod
    def of(cls, block: Matrix, indicators: Matrix, execution: Execution) -> "ClassSums":
        moments = routes.measure(block, indicators, Wanted(), execution)
        assert moments.yx is not None
        return cls(moments.y.mean * moments.size.weight, moments.yx)

    def of_scores(self, weights: np.ndarray) -> ClassScores:
        """For the scores that have these rows of weights on the centred columns."""
        return ClassScores(self.weights, weights @ self.sums.T)


def with_class_sums(solution: Solution, x: Matrix, indicators: Matrix, method: Method) -> Solution:
    """Linear scores need not be formed: their sums follow from those of the columns."""
    if not solution.components:
        return solution
    if method.linear:
        found = ClassSums.of(x, indicators, method.execution)
        sums = found.sums / solution.x.scale @ solution.x.rotations
    else:
        scores = Matrix(map_rows(solution.scores, x, method.execution), weights=x.weights)
        found = ClassSums.of(scores, indicators, method.execution)
        sums = found.sums
    return replace(solution, class_weights=found.weights, class_sums=sums.T)
