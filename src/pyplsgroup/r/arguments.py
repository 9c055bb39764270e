"""R's arguments, as a method's parameters and a study."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from textwrap import fill
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.groups import labels_from_cuts
from ..data.stores import as_pandas
from ..data.study import Study
from ..data.table import Data
from ..errors import PLSError, nearest
from ..io.arguments import from_arguments
from ..io.opening import open_table
from ..model.model import Model
from ..model.summary import headline, model_card
from ..solver.penalties import GroupLasso, Lasso, Penalty, SparseGroupLasso

if TYPE_CHECKING:
    from ..estimators.base import Estimator

T = TypeVar("T")
Choices: TypeAlias = str | Iterable[str]


def required(name: str, value: T | None) -> T:
    """For an argument that has no default in R, but follows some that do."""
    if value is None:
        raise PLSError(f"The argument {name} is missing, with no default.")
    return value


def whole(value: T) -> T | int:
    """R writes whole numbers as doubles."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def as_list(values: ArrayLike | None) -> list:
    """As in R, a number is a vector of length one, and NULL is an empty one."""
    return [] if values is None else np.atleast_1d(values).tolist()


def _first(values: ArrayLike | None, count: int) -> ArrayLike | None:
    listed = as_list(values)
    return listed[:count] if len(listed) > count else values


def matched(name: str, value: Choices, choices: tuple[str, ...]) -> list[str]:
    """R's `match.arg`: each value is a choice, or the start of just one."""
    several = np.iterable(value) and not isinstance(value, str)
    found = []
    for item in value if several else [value]:
        fitting = [choice for choice in choices if isinstance(item, str) and choice.startswith(item)]
        if len(fitting) != 1:
            raise PLSError(f"{name} cannot be {item!r}. {nearest(item, choices)}")
        found += fitting
    return found


class Regularised(Enum):
    """R's penalties, by their names in bigsgpls. Each can stand in for those before it."""

    NONE = "none"
    SPARSE = "sparse"
    GROUP = "group"
    SPARSE_GROUP = "sparse group"

    @property
    def function(self) -> str:
        """The one of sgPLS that has this penalty."""
        if self is Regularised.SPARSE_GROUP:
            return "sgPLS"
        return "gPLS" if self is Regularised.GROUP else "sPLS"


@dataclass(frozen=True, eq=False)
class BlockArguments:
    """What R's functions are told about the penalty on one block."""

    keep: ArrayLike | None = None
    cuts: ArrayLike | None = None
    alpha: ArrayLike | None = None

    def first(self, components: int) -> "BlockArguments":
        """R reads a value for each component, and ignores any beyond them."""
        return replace(self, keep=_first(self.keep, components), alpha=_first(self.alpha, components))

    def penalty(self, kind: Regularised) -> Penalty:
        penalty: Penalty = Lasso() if kind is Regularised.SPARSE else GroupLasso()
        if kind is Regularised.SPARSE_GROUP:
            unpenalised = self.alpha is None and self.keep is None
            penalty = SparseGroupLasso().set_params(alpha=0.0 if unpenalised else self.alpha)
        return penalty.set_params(keep=self.keep)

    def params(self, kind: Regularised, side: str, width: int) -> dict[str, object]:
        """`side` is x or y. Y has no group penalty without its cut points."""
        if kind is Regularised.SPARSE:
            return {f"{side}_penalty": self.penalty(kind)}
        if kind is Regularised.NONE or (self.cuts is None and side == "y"):
            return {}
        groups = labels_from_cuts(required(f"ind_block_{side}", self.cuts), width)
        return {f"{side}_penalty": self.penalty(kind), f"{side}_groups": groups}


def numeric_study(X: Data, Y: Data) -> Study:
    """As in R, Y is always a matrix."""
    return replace(from_arguments(X, Y, classify=False), vector=False)


def _alphabetical(name: str) -> tuple[str, str]:
    """Ignoring case, and then with small letters first."""
    return name.casefold(), name.swapcase()


def class_study(X: Data, Y: Data) -> Study:
    """Levels are in a Categorical's order, else in numeric order, else alphabetical."""
    study = from_arguments(X, open_table(Y, "Y"), classify=True)
    classes = np.asarray(study.classes)
    given = as_pandas(Y)
    column = given.iloc[:, -1] if isinstance(given, pd.DataFrame) else given
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype):
        classes = classes[np.argsort(dtype.categories.get_indexer(classes))]
    elif classes.dtype.kind in "OU":
        classes = np.array(sorted(classes, key=_alphabetical), classes.dtype)
    return study.with_classes(classes)


class Fit(dict[str, Any]):
    """R's list, as a dict. It also holds the model that `predict` and `perf` need."""

    def __init__(self, entries: Mapping[str, object], model: Model) -> None:
        super().__init__(entries)
        self._model = model

    def __pls_model__(self) -> Model:
        return self._model

    def __repr__(self) -> str:
        return headline(self._model) + "\n" + fill(f"Keys: {', '.join(self)}", 80, subsequent_indent=" " * 6)

    def _repr_html_(self) -> str:
        return model_card(self._model, f"Keys: {', '.join(self)}")

    @cached_property
    def estimator(self) -> "Estimator":
        """The same model as a fitted estimator. scikit-learn is imported only now."""
        from ..estimators.loading import estimator_of

        return estimator_of(self._model)


class SgplsFit(Fit):
    """From the package sgPLS, whose results keep the data so that `perf` can refit them."""

    def __init__(self, entries: Mapping[str, object], model: Model, study: Study) -> None:
        super().__init__(entries, model)
        self.study = study


def require_sgpls(fit: object, function: str) -> SgplsFit:
    if not isinstance(fit, SgplsFit):
        raise PLSError(f"{function} needs the result of sPLS, gPLS, sgPLS or one of their da forms.")
    return fit
