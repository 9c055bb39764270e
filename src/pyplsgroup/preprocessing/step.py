"""What a step is. A subclass with a `name` can be used in formulas, saved and loaded."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import ClassVar, TypeAlias

import numpy as np

from ..data.chunks import Execution
from ..data.matrix import Matrix, Stage
from ..parameters import check_parameters
from ..products.pool import BatchRows

Learnt: TypeAlias = dict[str, np.ndarray]

STEPS: dict[str, type["Step"]] = {}


def has_shapes(learnt: Learnt, shapes: Mapping[str, tuple[int, ...]], labels: Collection[str] = ()) -> bool:
    """Whether it holds finite numbers in these shapes, these lists of distinct labels, and nothing else."""
    if set(learnt) != {*shapes, *labels}:
        return False
    for name, array in learnt.items():
        if name in labels:
            sound = array.dtype.kind == "U" and array.ndim == 1 and 0 < len(array) == len(np.unique(array))
        else:
            sound = array.dtype.kind != "U" and array.shape == shapes[name] and bool(np.isfinite(array).all())
        if not sound:
            return False
    return True


@dataclass(frozen=True, eq=False)
class Undo:
    """How to take one step off predictions for some rows: function(values) × factor + shift."""

    function: Callable[[np.ndarray], np.ndarray] | None = None
    factor: np.ndarray | None = None  # these have a row per row, and in a batch a first axis for the model
    shift: np.ndarray | None = None
    complete: bool = True  # False if some rows keep the step

    def rows(self, span: slice | np.ndarray) -> "Undo":
        return self.mapped(lambda part: part[..., span, :])

    def mapped(self, pick: Callable[[np.ndarray], np.ndarray]) -> "Undo":
        factor, shift = (None if part is None else pick(part) for part in (self.factor, self.shift))
        return Undo(self.function, factor, shift, self.complete)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.function is not None:
            values = self.function(values)
        if self.factor is not None:
            values = values * self.factor
        return values if self.shift is None else values + self.shift


@dataclass(frozen=True)
class Step:
    """One change to a block's rows. Its dataclass fields are its parameters, and never hold anything learnt."""

    name: ClassVar[str]  # in formulas and model files
    learns: ClassVar[tuple[str, ...]] = ()  # the arrays that `learn` always gives
    mixes_columns: ClassVar[bool] = False  # if so, gaps are filled before it, and a prediction needs every column
    mixes_rows: ClassVar[bool] = False  # whether a row's result can depend on the rows that come with it
    keeps_zeros: ClassVar[bool] = False  # whether it treats every cell alike and leaves 0 as 0: sparse stays sparse
    is_linear: ClassVar[bool] = False  # whether it is a product with a matrix, so that it folds into coefficients
    sets_scale: ClassVar[bool] = False  # for a step on Y: whether its columns are then left unscaled
    has_batch_form: ClassVar[bool] = False  # whether it has `in_batch`
    shares_rows: ClassVar[bool] = False  # and whether that seldom needs a copy of X for each model
    in_prose: ClassVar[str] = ""  # for a methods paragraph, to follow "prepared by"; {name} stands for a parameter
    citation: ClassVar[str] = ""  # the paper to cite for it

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):  # a new step, which its parent's words and batch form would not fit
            STEPS[cls.name] = cls
            cls.has_batch_form, cls.is_linear = (
                vars(cls).get("has_batch_form", False),
                vars(cls).get("is_linear", False),
            )
            cls.in_prose, cls.citation = vars(cls).get("in_prose", ""), vars(cls).get("citation", "")

    @classmethod
    def spelling(cls) -> str:
        """In formulas."""
        return cls.name

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        """From the training rows, with their weights, as the earlier steps have left them."""
        return {}

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        """The changed rows, in the same shape. The chunk may be overwritten. A bad cell is a `CellError`."""
        raise NotImplementedError

    def stage(self, learnt: Learnt, block: Matrix, execution: Execution) -> Stage:
        """What to do to this block's chunks. A step that needs more than one chunk at a time overrides this."""
        return Stage(partial(self.apply, learnt), keeps_zeros=self.keeps_zeros)

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo | None:
        """For a step on Y: how to take it off predictions for these rows of X. None if that cannot be done."""
        return None

    def is_alike_in_folds(self, is_weighted: bool) -> bool:
        """Whether every fold would change a row in the same way, so that they can share the result."""
        return not (self.learns or self.mixes_rows)

    def in_batch(self, rows: BatchRows) -> Undo | None:
        """Learn from each model's training rows, and change all its rows. For a response, give the `undo` too.

        For anything unusual it may raise `NeedsSingleFolds`.
        """
        raise NotImplementedError

    def kept(self, learnt: Learnt) -> np.ndarray | None:
        """For a filter, the positions of the columns that it passes on."""
        return None

    def check(self) -> None:
        """The parameters."""
        check_parameters(self)

    def written(self) -> str:
        """As in a formula. Parameters after the first two go by name, and only if they are not the default."""
        arguments = []
        for k, each in enumerate(fields(self)):
            value = getattr(self, each.name)
            if k < 2:
                arguments.append(f"{value:.15g}")
            elif value != each.default:
                arguments.append(f"{each.name}={value:.15g}")
        return f"{self.spelling()}({', '.join(arguments)})" if arguments else self.spelling()

    def words(self, block: str, learnt: Learnt) -> str:
        """What the summary says was done to the block, which is X or Y."""
        return f"{self.written()} of {block}"

    def prose(self) -> str:
        """What a methods paragraph says that a block was prepared by."""
        return self.in_prose.format(**vars(self)) or f"the transformation {self.written()}"

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        """Whether a model file's arrays, which include `learns`, could have come from `learn` on this many columns.

        By default, each is a finite number for each column.
        """
        return has_shapes(learnt, dict.fromkeys(self.learns, (width,)))


@dataclass(frozen=True, eq=False)
class FittedStep:
    step: Step
    learnt: Learnt

    def on(self, block: Matrix, execution: Execution) -> Matrix:
        return block.then(self.step.stage(self.learnt, block, execution))
