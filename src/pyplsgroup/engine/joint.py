"""Gradient PLS and attention PLS, whose components are fitted together."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..data.block import Matrix
from ..data.chunks import Execution
from ..errors import OptionError
from ..parameters import FLAG
from ..products.routes import Products
from ..responses.base import Response
from ..responses.classes import Classes
from ..responses.numbers import Numbers
from ..solver.modes import GRADIENT
from ..solver.settings import Settings
from ..solver.solution import Solution
from ..trained.attention import solve_attention
from ..trained.gradient import TrainedSolution, solve_gradient
from ..trained.network import AttentionSolution
from ..trained.training import Architecture
from .layout import Layout
from .method import Method
from .options import AttentionOptions, GradientOptions, JointOptions


@dataclass(frozen=True, eq=False)
class Joint(Method):
    options: JointOptions

    mode = GRADIENT

    @classmethod
    def blank(cls, classifies: bool) -> Self:
        return cls.of({"discriminant": classifies})

    @property
    def response(self) -> Response:
        is_discriminant = self.options.discriminant is True or self.options.discriminant is np.True_
        return (Classes if is_discriminant else Numbers)(self.options.distance)

    def check(self) -> None:
        super().check()
        FLAG.check("discriminant", self.options.discriminant)


@dataclass(frozen=True, eq=False)
class Gradient(Joint):
    options: GradientOptions

    name = "GradientPLS"
    family = title = "gradPLS"
    options_type = GradientOptions
    solution_type = TrainedSolution

    @property
    def execution(self) -> Execution:
        options = self.options
        return Execution.of(options.route, options.chunk_rows, options.threads, options.device)

    def settings(self, layout: Layout) -> Settings:
        return replace(super().settings(layout), tol=float(self.options.tol), max_iter=int(self.options.max_iter))

    def solve_products(self, products: Products, settings: Settings) -> list[Solution]:
        options = self.options
        return [solve_gradient(products, settings, options.x_recon, options.y_recon, options.diagonal)]


@dataclass(frozen=True, eq=False)
class Attention(Joint):
    options: AttentionOptions

    name = "AttentionPLS"
    family = title = "attnPLS"
    options_type = AttentionOptions
    solution_type = AttentionSolution
    linear = False
    from_products = False

    def check(self) -> None:
        super().check()
        if self.options.decoder and self.options.attention == "none":
            raise OptionError("decoder is cross-attention, so it does not apply with attention=none.", "decoder")

    def solve_rows(self, x: Matrix, y: Matrix, settings: Settings) -> Solution:
        if x.weights is not None:
            raise OptionError("Attention PLS does not take weights.", "weights")
        options = self.options
        shape = Architecture(
            components=settings.components,
            attention=options.attention,
            decoder=options.decoder,
            context=options.context,
            epochs=options.epochs,
            alpha=options.x_recon,
            beta=options.y_recon,
            diagonal=options.diagonal,
        )
        return solve_attention(x, y, shape, self.recipe.scale, options.random_state or 0, self.execution)
