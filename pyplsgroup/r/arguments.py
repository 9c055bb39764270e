"""R's arguments, as an estimator's parameters."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.groups import labels_from_cuts
from ..data.readers import open_table
from ..data.study import Study, from_arguments
from ..errors import PLSError, nearest
from ..estimators.penalties import GroupLasso, Lasso, SparseGroupLasso


class Fit(dict[str, Any]):
    """R's list, as a dict. It also holds the estimator that `predict` and `perf` need."""

    estimator: Any
    samples: Study


def checked(fit: Any, function: str, big: bool = False) -> Fit:
    if not isinstance(fit, Fit) or ("CEmat" in fit and not big):
        raise PLSError(
            f"{function} needs the result of sPLS, gPLS, sgPLS or one of their da forms"
            + ", or of bigsgpls" * big
            + "."
        )
    return fit


def required(**arguments: Any) -> None:
    """For arguments that have no default in R, but follow some that do."""
    for name, value in arguments.items():
        if value is None:
            raise PLSError(f"The argument {name} is missing, with no default.")


def whole(value: Any) -> Any:
    """R writes whole numbers as doubles."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def matched(name: str, value: Any, choices: tuple[str, ...]) -> list[str]:
    """R's `match.arg`: each value is a choice, or the start of just one."""
    found = []
    for item in [value] if isinstance(value, str) or not np.iterable(value) else value:
        fitting = [choice for choice in choices if isinstance(item, str) and choice.startswith(item)]
        if len(fitting) != 1:
            raise PLSError(f"{name} cannot be {item!r}. {nearest(item, choices)}")
        found += fitting
    return found


def penalty(side: str, kind: str, width: int, keep: Any, cuts: Any, alpha: Any) -> dict[str, Any]:
    """One side's parameters. Y has no group penalty without its cut points."""
    if kind == "sparse":
        return {f"{side}_penalty": Lasso(keep)}
    if kind == "none" or (cuts is None and side == "y"):
        return {}
    required(**{f"ind_block_{side}": cuts})
    chosen = (
        GroupLasso(keep)
        if kind == "group"
        else SparseGroupLasso(keep, 0.0 if alpha is None and keep is None else alpha)
    )
    return {f"{side}_penalty": chosen, f"{side}_groups": labels_from_cuts(cuts, width)}


def numeric_samples(X: Any, Y: Any) -> Study:
    """As in R, Y is always a matrix."""
    return replace(from_arguments(X, Y, classify=False), vector=False)


def class_samples(X: Any, Y: Any) -> Study:
    """Levels are in a Categorical's order, else in numeric order, else alphabetical ignoring case."""
    samples = from_arguments(X, open_table(Y, "Y"), classify=True)
    classes = np.asarray(samples.classes)
    column = Y.iloc[:, -1] if isinstance(Y, pd.DataFrame) else Y
    if isinstance(dtype := getattr(column, "dtype", None), pd.CategoricalDtype):
        classes = classes[np.argsort(dtype.categories.get_indexer(classes))]
    elif classes.dtype.kind in "OU":
        classes = np.array(sorted(classes, key=lambda name: (name.casefold(), name.swapcase())), classes.dtype)
    return samples.with_classes(classes)


def restarted(fit: Fit) -> Study:
    """The centred and scaled blocks stored in a fit, which are what R's `perf` refits."""
    samples = fit.samples
    x = replace(samples.x, values=fit["X"], rows=None, ids=None)
    if samples.classes is None:
        return replace(samples, x=x, y=replace(samples.y, values=fit["Y"], rows=None, ids=None))
    return replace(samples, x=x)
