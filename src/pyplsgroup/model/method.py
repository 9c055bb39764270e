"""What a method is: its options, its names, and how it gets from products or rows to a solution."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar, Self

from numpy.typing import ArrayLike

from ..data.chunks import Execution
from ..data.groups import GroupRules
from ..data.matrix import Matrix
from ..data.metadata import split_off
from ..data.study import Study
from ..data.table import Data, Table
from ..errors import OptionError, PLSError
from ..io.arguments import from_arguments, identified, without_response
from ..io.opening import open_table
from ..parameters import Option, check_parameters, options_of
from ..preprocessing.design import Design, with_sample_weight
from ..preprocessing.missing import usable_rows
from ..preprocessing.recipe import Recipe
from ..preprocessing.transforms import as_transforms, with_step_param
from ..products.pool import BatchProducts
from ..products.routes import Products
from ..responses.base import Response
from ..responses.numbers import Numbers
from ..responses.second_block import SecondBlock
from ..solver.components import Solver
from ..solver.modes import Mode
from ..solver.penalties import Penalty
from ..solver.sample_space import SampleSolver
from ..solver.settings import Settings
from ..solver.shrinkage import penalty_options
from ..solver.solution import Solution
from .layout import Layout
from .options import Options

METHODS: dict[str, type["Method"]] = {}  # by `name`
CHAINS = ("x_transform", "y_transform")


@dataclass(frozen=True, eq=False)
class Method:
    """A subclass with a `name` can be used in formulas, saved and loaded."""

    options: Options

    name: ClassVar[str]  # of its estimator, and in model files
    family: ClassVar[str] = "PLS"  # in formulas, where `mode` chooses within a family
    shorthand: ClassVar[str | None] = None  # another name in formulas, which stands for the family and the mode
    title: ClassVar[str] = "PLS"  # in summaries
    outcome: ClassVar[str] = "gaussian"  # the value of `family` in formulas
    mode: ClassVar[Mode]
    options_type: ClassVar[type[Options]]
    solution_type: ClassVar[type[Solution]] = Solution
    linear: ClassVar[bool] = True  # in X, so that each feature has a weight
    from_products: ClassVar[bool] = True  # whether it needs only `Products`, and so no rows
    pooled_candidates: ClassVar[float] = math.inf  # the most that are worth tuning in several folds at once
    nested: ClassVar[bool] = False  # whether the first h components are the model with h, so that it has a `solver`

    votes: ClassVar[bool] = False  # whether each block predicts alone, so that a row may lack some

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            METHODS[cls.name] = cls

    @classmethod
    def of(cls, params: Mapping[str, object]) -> Self:
        """With copies of the parameters, so that changing them later changes no fitted model."""
        options = cls.options_type()
        for name, value in params.items():
            if not hasattr(options, name):
                raise PLSError(f"{cls.name} has no parameter {name!r}.")
            setattr(options, name, copy.copy(value))
        return cls(options)

    @classmethod
    def blank(cls, classifies: bool) -> Self | None:
        """With default options, or None if the method does not take this kind of response."""
        method = cls(cls.options_type())
        return method if method.classifies == classifies else None

    @property
    def response(self) -> Response:
        return SecondBlock() if self.mode.symmetric else Numbers()

    @property
    def sides(self) -> str:
        """Those that there is anything to say of."""
        return "X" if self.response.is_absent else "XY"

    @property
    def classifies(self) -> bool:
        return self.response.is_labels

    @property
    def distance(self) -> str:
        return self.response.distance

    @property
    def has_one_regression(self) -> bool:
        """Whether Y is predicted from one set of scores, which then has an R2X and an R2Y."""
        return self.response.predicts and not self.votes

    @property
    def ortho(self) -> int | None:
        """In OPLS, the number of orthogonal components, from which the number of all follows."""
        return None

    @property
    def penalties(self) -> dict[str, Penalty]:
        """By side, X or Y, for the blocks that have one."""
        return {}

    @property
    def label(self) -> str:
        """As in sgPLS-DA."""
        prefixes = [penalty.prefix for penalty in self.penalties.values()]
        return (
            (prefixes[0] if prefixes else "") + ("" if self.ortho is None else "O") + self.title + self.response.suffix
        )

    @property
    def execution(self) -> Execution:
        return Execution(chunk_rows=self.options.chunk_rows, threads=self.options.threads)

    @cached_property
    def recipe(self) -> Recipe:
        options = self.options
        x, y = as_transforms(options.x_transform), as_transforms(options.y_transform, "y_transform")
        scale = options.scale if isinstance(options.scale, str) else bool(options.scale)
        of_y = self.response.steps(y, options.missing, self.design, scale)
        return Recipe.of(x, options.missing, self.design, scale, of_y)

    @property
    def design(self) -> Design:
        options = self.options
        return Design.of(options.adjust, options.multilevel, options.study, options.weights)

    def params(self) -> dict[str, object]:
        return {each.name: getattr(self.options, each.name) for each in fields(self.options)}

    def described(self) -> dict[str, Option]:
        """Each parameter that a formula can set, with names such as `x_penalty__keep` and `x_transform__0__window`."""
        described = dict(options_of(self.options_type))
        for side, penalty in self.penalties.items():
            for name, option in penalty_options(type(penalty), side).items():
                described[f"{side.lower()}_penalty__{name}"] = option
        for chain in CHAINS:
            for k, step in enumerate(as_transforms(getattr(self.options, chain), chain)):
                for name, option in options_of(type(step)).items():
                    shown = f"{step.name}.{name}" if chain == "x_transform" else f"{step.name}.{name}.y"
                    if shown in [each.name for each in described.values()]:
                        shown += f".{k + 1}"
                    described[f"{chain}__{k}__{name}"] = replace(option, name=shown)
        return described

    def for_classes(self) -> "Method | None":
        """For a method of numbers, what it becomes if the response turns out to be classes."""
        return None

    def for_block(self, block: str | None) -> "Method":
        """The method of one block alone."""
        return self

    def block_of(self, name: str) -> tuple[str | None, str]:
        """The block that a parameter belongs to, if it is not shared, and its name in that block's method."""
        return None, name

    def param(self, name: str) -> object:
        value: object = self.options
        for part in name.split("__"):
            value = as_transforms(value)[int(part)] if part.isdecimal() else getattr(value, part)
        return value

    def with_params(self, params: Mapping[str, object]) -> Self:
        options = copy.copy(self.options)
        for name, value in params.items():
            holder, nested, part = name.partition("__")
            if nested and holder in CHAINS:
                value = with_step_param(getattr(options, holder), part, value)
            elif nested:
                value = replace(getattr(options, holder), **{part: value})
            setattr(options, holder, value)
        return type(self)(options)

    def check(self) -> None:
        """The options that can be checked without data."""
        check_parameters(self.options)
        self.response.check(bool(self.options.y_transform), self.design)

    @property
    def missing(self) -> str:
        """What is done with a row that has gaps."""
        return self.options.missing

    @property
    def drops_unmatched(self) -> bool:
        """Whether a sample that some table lacks is left out. There is nothing to impute it from."""
        return self.missing != "error"

    def study_of(
        self, X: Data | Study | Matrix, y: Data | Matrix | None, sample_weight: ArrayLike | None = None
    ) -> Study:
        """The rows that this method can fit. The columns of X that have another role are set apart."""
        self.check()
        design, drop = self.design, self.drops_unmatched
        given: Data | Table | Study | Matrix = X
        response: Data | Table | Matrix | None = None if self.response.is_absent else y
        if (design.for_training or sample_weight is not None) and not isinstance(X, Study | Matrix):
            table, response = identified(open_table(X, "X"), response)
            given = with_sample_weight(split_off(table, design.for_training), sample_weight)
        if self.response.is_absent and not isinstance(given, Study):
            given = without_response(given)
        study = self.response.coded(from_arguments(given, response, self.response.reads_labels, drop))
        if drop and design.for_training:
            study = design.with_complete_metadata(study)
        study = usable_rows(design.weighted(study), self.missing, self.execution)
        for name, block in self.partitioned(Layout.of(study)).blocks.items():
            if (factors := block.layout.x.factors) and self.for_block(name).options.x_transform:
                raise OptionError(
                    f"transform.x would change the indicators of factor({next(iter(factors))}) too. Give the factor a "
                    "block of its own, as in method=block.PLS, transform.x=list(X=snv), or adjust for it.",
                    "transform.x",
                )
        mixing = [step.name for step in self.recipe.y if step.mixes_columns]
        if mixing and study.y.shape[1] == 1:
            raise OptionError(f"{mixing[0]} works across a row's columns, and Y has only one.", "transform.y")
        self.response.check_study(study, design)
        design.check(study, self.execution)
        return study

    def partitioned(self, layout: Layout) -> Layout:
        """With its blocks, which are still without groups."""
        return layout

    def grouped(self, layout: Layout) -> Layout:
        """The layout with the groups that the options give."""
        x = layout.x.grouped(self.options.x_groups, None, GroupRules())
        y = layout.y.grouped(self.options.y_groups, None, GroupRules())
        return replace(layout, x=x, y=y)

    def settings(self, layout: Layout) -> Settings:
        """The options, checked against the grouped columns."""
        return Settings.unpenalised(self.mode, self.options.n_components)

    def solver(self, products: Products, settings: Settings) -> Solver:
        """For a `nested` method: what finds one component after another, for each model of the products."""
        raise NotImplementedError

    def sample_solver(self, x: BatchProducts, y: BatchProducts, settings: Settings) -> SampleSolver | None:
        """A quicker way than the `solver` to the scores alone of a batch, if there is one."""
        return None

    def solve_products(self, products: Products, settings: Settings) -> list[Solution]:
        """For a method that needs no rows: a solution for each model of the products."""
        raise NotImplementedError

    def solve_rows(self, x: Matrix, y: Matrix, settings: Settings) -> Solution:
        """For a method that is not linear."""
        raise NotImplementedError
