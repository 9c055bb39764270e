"""The penalties, as parameter holders that scikit-learn can search (`x_penalty__keep`)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from ..data.groups import Groups
from ..errors import PLSError, check_count, check_number, counted
from ..solver import kernels
from ..solver.settings import Shrinkage


@dataclass(eq=False, repr=False)
class Penalty(BaseEstimator):
    keep: int | Sequence[int] | None = None
    _kind: ClassVar[int] = kernels.NONE


class Lasso(Penalty):
    """Keeps `keep` columns per component (sPLS). Each parameter is one value, or one per component."""

    _kind = kernels.LASSO


class GroupLasso(Penalty):
    """Keeps `keep` whole groups per component (gPLS)."""

    _kind = kernels.GROUP


@dataclass(eq=False, repr=False)
class SparseGroupLasso(Penalty):
    """Keeps `keep` groups and thins them, the more so as `alpha` goes from 0 to 1 (sgPLS)."""

    alpha: float | Sequence[float] | None = None
    _kind = kernels.SPARSE_GROUP


@dataclass(eq=False, repr=False)
class SubgroupLasso(SparseGroupLasso):
    """Keeps `keep` groups; `alpha` thins their columns and `subgroup` their subgroups (sgsPLS)."""

    subgroup: float | Sequence[float] | None = None
    _kind = kernels.SUBGROUP


PENALTIES = {kind.__name__: kind for kind in (Lasso, GroupLasso, SparseGroupLasso, SubgroupLasso)}


def per_component(name: str, value: Any, components: int) -> list[Any]:
    values = np.asarray(value, dtype=object).reshape(-1).tolist()
    if len(values) not in (1, components):
        raise PLSError(
            f"{name} has {counted(len(values), 'value')} for {counted(components, 'component')}. Give one, or one each."
        )
    return values * (components // len(values))


def shrinkage(penalty: Any, groups: Groups | None, width: int, components: int, side: str) -> Shrinkage:
    """A penalty checked against its block."""
    rules = np.zeros((components, 3))
    if penalty is None:
        return Shrinkage(rules)
    if not isinstance(penalty, Penalty):
        raise PLSError(f"{side.lower()}_penalty must be one of {', '.join(PENALTIES)}, or None, not {penalty!r}.")
    grouped = penalty._kind != kernels.LASSO
    if grouped and groups is None:
        raise PLSError(
            f"{type(penalty).__name__} needs groups of {side}: write `{side} | groups`, or give {side.lower()}_groups."
        )
    most, unit = (len(groups), "group") if grouped and groups is not None else (width, "column")
    for h, keep in enumerate(per_component(f"keep{side}", most if penalty.keep is None else penalty.keep, components)):
        keep = int(keep) if isinstance(keep, float) and keep.is_integer() else keep
        rules[h, 0] = check_count(f"keep{side}", keep)
        if keep > most:
            raise PLSError(f"keep{side} is {keep}, but {side} has only {counted(most, unit)}.")
    for column, part in ((1, "alpha"), (2, "subgroup")):
        if hasattr(penalty, part):
            name, given = f"{part}.{side.lower()}", getattr(penalty, part)
            if given is None:
                raise PLSError(f"{type(penalty).__name__} needs {name} (its `{part}`), a number from 0 to 1.")
            rules[:, column] = [check_number(name, value, 0, 1) for value in per_component(name, given, components)]
    if np.any(rules[:, 1] + rules[:, 2] > 1 + 1e-12):
        raise PLSError(f"alpha.{side.lower()} and subgroup.{side.lower()} must add up to at most 1.")
    return Shrinkage(rules, penalty._kind, groups if grouped else None)
