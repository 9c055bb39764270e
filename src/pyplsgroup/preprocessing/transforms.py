"""The values of `transform.x` and `transform.y`: one step or a list, each a name or a call such as "clr(1)"."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from functools import partial
from operator import add
from typing import ClassVar, TypeAlias

import numpy as np

from ..data.chunks import Execution, reduce_rows
from ..data.matrix import CellError, Matrix, Stage, first_cell
from ..data.sparse import SparseChunk
from ..errors import PLSError, nearest
from ..parameters import Count, Domain, Number, Option, Simpler, required
from ..products.pool import BatchRows, NeedsSingleFolds
from .columns import Present, column_squares
from .step import STEPS, Learnt, Step, Undo

TIE = 1e-11  # variances that are this close, as a share, differ only by rounding


@dataclass(frozen=True)
class Transform(Step):
    """A step that users ask for by name."""


Chained: TypeAlias = str | Transform | Sequence[str | Transform] | None


def transform_kinds() -> dict[str, type[Transform]]:
    return {kind.spelling(): kind for kind in STEPS.values() if issubclass(kind, Transform)}


def named_arguments(kind: type[Transform], positional: Sequence[object], named: Mapping[str, object]) -> dict:
    """R's matching: by name first, then in order."""
    known = [each.name for each in fields(kind)]
    named = {f"{name}_" if f"{name}_" in known else name: value for name, value in named.items()}  # a word of Python's
    free = [name for name in known if name not in named]
    usage = (
        f"{kind.spelling()}({', '.join(name.rstrip('_') for name in known)})"
        if known
        else f"{kind.spelling()}, with no arguments"
    )
    if len(positional) > len(free) or not set(named) <= set(known):
        raise PLSError(f"Write this step as {usage}.")
    arguments = {**dict(zip(free, positional, strict=False)), **named}
    for each in fields(kind):
        if each.default is MISSING and each.name not in arguments:
            raise PLSError(f"{kind.name} needs its {each.name}: write {usage}.")
    return {name: arguments[name] for name in known if name in arguments}


def _from_text(text: str, parameter: str) -> Transform:
    """The text is parsed, and never run."""
    name, kinds = text.partition("(")[0].strip(), transform_kinds()
    if name not in kinds:
        raise PLSError(f"{parameter} cannot be {text!r}. {nearest(name, kinds)}")
    if "(" not in text:
        return kinds[name](**named_arguments(kinds[name], (), {}))
    try:
        call = ast.parse(text.strip()[:200], mode="eval").body
        if not isinstance(call, ast.Call):
            raise ValueError(text)
        positional = [ast.literal_eval(item) for item in call.args]
        named = {str(item.arg): ast.literal_eval(item.value) for item in call.keywords}
    except (SyntaxError, ValueError):
        raise PLSError(f"{parameter} cannot be {text!r:.80}. Write a step as in 'savgol(11, 2, deriv=1)'.") from None
    return kinds[name](**named_arguments(kinds[name], positional, named))


def as_transforms(value: object, parameter: str = "x_transform") -> tuple[Transform, ...]:
    """The checked steps that a parameter's value stands for."""
    if value is None or (isinstance(value, str) and value == "none"):
        return ()
    steps = []
    for item in value if isinstance(value, list | tuple) else [value]:
        step = _from_text(item, parameter) if isinstance(item, str) else item
        if not isinstance(step, Transform):
            raise PLSError(f"{parameter} cannot be {item!r:.60}. {nearest(item, transform_kinds())}")
        step.check()
        steps.append(step)
    return tuple(steps)


def as_parameter(steps: Sequence[Transform]) -> str | list[str]:
    """The plainest value that stands for these steps."""
    texts = [step.written() for step in steps]
    return texts[0] if len(texts) == 1 else texts


def with_step_param(chain: object, part: str, value: object) -> object:
    """`part` is a step's place in the chain and its parameter, as in `0__window`."""
    place, _, name = part.partition("__")
    steps = list(as_transforms(chain))
    steps[int(place)] = replace(steps[int(place)], **{name: value})
    is_text = all(isinstance(item, str) for item in (chain if isinstance(chain, list | tuple) else [chain]))
    return as_parameter(steps) if is_text else steps


class Transforms(Domain):
    def check(self, name: str, value: object) -> None:
        as_transforms(value, name)


def require_above(floor: float, chunk: np.ndarray, step: str, at_zero: str = "") -> None:
    """`at_zero` is advice for a cell that is exactly 0."""
    cell = first_cell(chunk <= floor)
    if cell is not None:
        message = f"{step} needs values above {floor:g}, but {{place}} is {chunk[cell]:g}."
        raise CellError(f"{message} {at_zero if chunk[cell] == 0 else ''}".strip(), cell.row, cell.column)


def require_not_negative(chunk: np.ndarray, step: str) -> None:
    cell = first_cell(chunk < 0)
    if cell is not None:
        raise CellError(f"{step} needs values of at least 0, but {{place}} is {chunk[cell]:g}.", cell.row, cell.column)


@dataclass(frozen=True)
class Logarithm(Transform):
    forward: ClassVar[np.ufunc]
    backward: ClassVar[Callable[..., np.ndarray]]
    floor: ClassVar[float] = 0

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        require_above(self.floor, chunk, self.name, "log1p allows zeros.")
        return self.forward(chunk, out=chunk)

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo:
        return Undo(type(self).backward)


class Log(Logarithm):
    name = "log"
    in_prose = "natural log transformation"
    forward, backward = np.log, np.exp


class Log2(Logarithm):
    name = "log2"
    in_prose = "log2 transformation"
    forward, backward = np.log2, np.exp2


class Log10(Logarithm):
    name = "log10"
    in_prose = "log10 transformation"
    forward, backward = np.log10, partial(np.power, 10.0)


class Log1p(Logarithm):
    name = "log1p"
    in_prose = "log(1 + x) transformation"
    forward, backward = np.log1p, np.expm1
    floor = -1
    keeps_zeros = True


def _square_of_root(values: np.ndarray) -> np.ndarray:
    """A root that is predicted below 0 stands for 0."""
    return np.maximum(values, 0) ** 2


class Sqrt(Transform):
    name = "sqrt"
    in_prose = "square-root transformation"
    keeps_zeros = True

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        require_not_negative(chunk, self.name)
        return np.sqrt(chunk, out=chunk)

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo:
        return Undo(_square_of_root)


@dataclass(frozen=True)
class Filter(Transform):
    learns = ("passes",)  # 1 or 0 for each column
    shares_rows = True

    def passing(self, block: Matrix, execution: Execution) -> np.ndarray:
        raise NotImplementedError

    def passing_in_batch(self, rows: BatchRows) -> np.ndarray:
        raise NotImplementedError

    def in_batch(self, rows: BatchRows) -> None:
        passes = self.passing_in_batch(rows) & (rows.passes is None or rows.passes)
        if rows.is_response or not passes.any(axis=1).all():
            raise NeedsSingleFolds
        rows.keep(passes)

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        passes = self.passing(block, execution)
        if not passes.any():
            raise PLSError(f"No column of {block.name} passes the filter {self.written()}.")
        return {"passes": passes.astype(np.uint8)}

    def kept(self, learnt: Learnt) -> np.ndarray:
        return np.flatnonzero(learnt["passes"])

    def stage(self, learnt: Learnt, block: Matrix, execution: Execution) -> Stage:
        kept = self.kept(learnt)
        return Stage(partial(np.take, indices=kept, axis=1), columns=block.stored_columns()[kept], keeps_zeros=True)

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        return super().is_valid(learnt, width) and set(np.unique(learnt["passes"])) - {0} == {1}

    def words(self, block: str, learnt: Learnt) -> str:
        return f"{self.written()} kept {len(self.kept(learnt)):,} of {len(learnt['passes']):,} columns of {block}"


def _weight_found(chunk: np.ndarray | SparseChunk, weights: np.ndarray) -> np.ndarray:
    if isinstance(chunk, SparseChunk):
        rows, columns, values = chunk.cells()
        return np.bincount(columns, weights[rows, 0] * ((values > 0) | (values < 0)), chunk.width)
    return weights[:, 0] @ ((chunk > 0) | (chunk < 0))


@dataclass(frozen=True)
class PresentFilter(Filter):
    """Keeps the columns that are neither missing nor zero in at least this share of the rows."""

    share: float = required(Option("share", Number(0, 1), Simpler.LARGER))

    name = "present"
    has_batch_form = True
    in_prose = "retention of those that were present and not zero in at least {share:.1%} of the samples"

    def passing(self, block: Matrix, execution: Execution) -> np.ndarray:
        blocks = [block, Matrix(block.row_weights()[:, None])]
        found = reduce_rows(_weight_found, blocks, add, execution, takes_sparse=True)
        return self._enough(found / block.row_weights().sum())

    def passing_in_batch(self, rows: BatchRows) -> np.ndarray:
        values, resamples = rows.values(), rows.resamples
        found = resamples.weights[:, None] @ ((values > 0) | (values < 0)).astype(float)
        return self._enough(found[:, 0] / resamples.totals)

    def _enough(self, shares: np.ndarray) -> np.ndarray:
        return shares >= self.share * (1 - 1e-12)


@dataclass(frozen=True)
class VariableFilter(Filter):
    """Keeps this many columns of the largest variance. Of those that tie, the earlier stay."""

    count: int = required(Option("count", Count(1), Simpler.SMALLER))

    name = "variable"
    has_batch_form = True
    in_prose = "retention of the {count:,} with the largest variance"

    def passing(self, block: Matrix, execution: Execution) -> np.ndarray:
        present = Present.of(block, execution)
        squares = column_squares(block, present, execution)
        if not np.isfinite(squares).all():
            block.refuse_non_finite()
        freedom = present.count - min(1.0, block.row_weights().mean())
        return self._largest(squares / np.where(freedom > 0, freedom, np.inf))

    def passing_in_batch(self, rows: BatchRows) -> np.ndarray:
        return self._largest(np.where(rows.passes is None or rows.passes, rows.squares(), -1.0))

    def _largest(self, variances: np.ndarray) -> np.ndarray:
        """Along the last axis."""
        count = min(self.count, variances.shape[-1])
        last = np.partition(variances, -count)[..., -count, None]
        is_tied = np.abs(variances - last) <= TIE * np.abs(last)
        is_above = (variances > last) & ~is_tied
        return is_above | (is_tied & (is_tied.cumsum(axis=-1) <= count - is_above.sum(axis=-1, keepdims=True)))
