"""The methods of the component loop, with optional penalties on X and on Y."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.chunks import Execution
from ..data.groups import GroupRules
from ..data.table import as_text
from ..errors import OptionError
from ..model.layout import Layout
from ..model.method import Method
from ..model.options import CcaOptions, DiscriminantOptions, Options, PcaOptions, PenalisedOptions, RegressionOptions
from ..products.pool import BatchProducts
from ..products.routes import Products
from ..responses.base import Response
from ..responses.classes import Classes
from ..responses.second_block import Contrasts, NoResponse
from ..solver import modes
from ..solver.components import Solver
from ..solver.orthogonal import rotated
from ..solver.penalties import Penalty
from ..solver.principal import PrincipalSolver
from ..solver.sample_space import SampleSolver
from ..solver.settings import Settings
from ..solver.shrinkage import checked_shrinkage
from ..solver.solution import Solution


@dataclass(frozen=True, eq=False)
class Penalised(Method):
    options: PenalisedOptions

    options_type = PenalisedOptions
    nested = True

    @property
    def penalties(self) -> dict[str, Penalty]:
        given = {"X": self.options.x_penalty, "Y": self.options.y_penalty}
        return {side: penalty for side, penalty in given.items() if isinstance(penalty, Penalty)}

    @property
    def execution(self) -> Execution:
        options = self.options
        return Execution.of(options.route, options.chunk_rows, options.threads, options.device)

    def _group_rules(self, side: str, standalone: Sequence[str] | None) -> GroupRules:
        """Among thousands of single columns some outscore any group by chance, so a group penalty drops them."""
        selects_groups = side in self.penalties and self.penalties[side].needs_groups
        ungrouped = self.options.ungrouped or ("drop" if selects_groups else "keep")
        names = [] if standalone is None else as_text(np.atleast_1d(standalone)).tolist()
        return GroupRules(ungrouped, self.options.group_size, names, selects_groups)

    def grouped(self, layout: Layout) -> Layout:
        options = self.options
        x = layout.x.grouped(options.x_groups, options.x_subgroups, self._group_rules("X", options.x_standalone))
        y = layout.y.grouped(options.y_groups, options.y_subgroups, self._group_rules("Y", options.y_standalone))
        if x.groups is None and y.groups is None and (options.ungrouped == "drop" or options.group_size is not None):
            name = "ungrouped" if options.group_size is None else "group.size"
            raise OptionError(f"{name} needs groups: write `X | groups`, or give x_groups.", name)
        return replace(layout, x=x, y=y)

    def components(self, layout: Layout) -> int:
        return self.options.n_components

    def settings(self, layout: Layout) -> Settings:
        options, count = self.options, self.components(layout)
        x_nested, y_nested = options.x_subgroups is not None, options.y_subgroups is not None
        x = checked_shrinkage(options.x_penalty, "X", layout.x.width, layout.x.groups, x_nested, count)
        y = checked_shrinkage(options.y_penalty, "Y", layout.y.width, layout.y.groups, y_nested, count)
        return Settings(self.mode, count, x, y, float(options.tol), int(options.max_iter), options.rules)

    def solver(self, products: Products, settings: Settings) -> Solver:
        return Solver(products, settings)

    def solve_products(self, products: Products, settings: Settings) -> list[Solution]:
        return self.solver(products, settings).run().solutions()


@dataclass(frozen=True, eq=False)
class Predicting(Penalised):
    """Regression on numbers or classes, which `ortho` makes OPLS."""

    options: RegressionOptions

    mode = modes.REGRESSION
    options_type = RegressionOptions

    @property
    def ortho(self) -> int | None:
        return self.options.ortho

    def components(self, layout: Layout) -> int:
        given = self.options.n_components
        if self.ortho is None:
            return given
        predictive = max(layout.y.width - self.classifies, 1)
        if given not in (1, Options.n_components, predictive, predictive + self.ortho):
            raise OptionError(
                f"With ortho={self.ortho} there are {predictive} predictive and {self.ortho} orthogonal components, "
                f"so ncomp={given} does not apply. Leave it out.",
                "ncomp",
            )
        return predictive + self.ortho

    def settings(self, layout: Layout) -> Settings:
        if self.options.y_penalty is not None and self.response.suffix:
            what = "The classes of a -DA method take" if self.classifies else "An event takes"
            raise OptionError(f"{what} no penalty, so keepY (y_penalty) does not apply.", "keepY")
        settings = super().settings(layout)
        return settings if self.ortho is None else replace(settings, ortho=self.ortho)

    def sample_solver(self, x: BatchProducts, y: BatchProducts, settings: Settings) -> SampleSolver | None:
        is_plain = type(self).solver is Penalised.solver  # a subclass may solve in another way
        return SampleSolver(x, y, settings) if is_plain and SampleSolver.suits(x, y, settings) else None

    def solve_products(self, products: Products, settings: Settings) -> list[Solution]:
        solutions = super().solve_products(products, settings)
        return solutions if settings.ortho is None else [rotated(each, settings) for each in solutions]


class Regression(Predicting):
    name = "PLSR"
    shorthand = "PLS-R"


@dataclass(frozen=True, eq=False)
class Discriminant(Predicting):
    options: DiscriminantOptions

    name = "PLSDA"
    options_type = DiscriminantOptions

    @property
    def response(self) -> Response:
        return Classes(self.options.distance)


class Canonical(Penalised):
    name = "PLSW2A"
    shorthand = title = "PLS-W2A"
    mode = modes.CANONICAL


class Svd(Penalised):
    name = "PLSC"
    shorthand = title = "PLS-SVD"
    mode = modes.SVD

    def for_classes(self) -> Method:
        return MeanCentred(self.options)


class MeanCentred(Svd):
    """Task PLS: PLS-SVD of classes."""

    name = "MeanCentredPLSC"
    title = "Mean-centred PLS-SVD"
    response = Contrasts()


class Pca(Penalised):
    name = family = title = "PCA"
    mode = modes.PCA
    options_type = PcaOptions
    response = NoResponse()

    def settings(self, layout: Layout) -> Settings:
        if self.options.y_penalty is not None:
            raise OptionError("PCA has no Y to select from.", "keepY")
        return super().settings(layout)

    def solver(self, products: Products, settings: Settings) -> Solver:
        return PrincipalSolver(products, settings)


@dataclass(frozen=True, eq=False)
class Cca(Penalised):
    options: CcaOptions

    name = "RCCA"
    shorthand = title = "CCA"
    mode = modes.CCA
    options_type = CcaOptions

    def settings(self, layout: Layout) -> Settings:
        ridges = float(self.options.x_ridge), float(self.options.y_ridge)
        return replace(super().settings(layout), x_ridge=ridges[0], y_ridge=ridges[1])
