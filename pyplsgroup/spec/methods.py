"""From a formula's options to an estimator and a tuning grid."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import PLSError
from ..estimators.attention import AttentionPLS
from ..estimators.base import Estimator
from ..estimators.gradient import GradientPLS
from ..estimators.linear import PLSC, PLSDA, PLSR, PLSW2A, RCCA
from ..estimators.penalties import GroupLasso, Lasso, SparseGroupLasso, SubgroupLasso
from .nodes import Formula, Tune
from .options import OPTIONS, SHORTHANDS
from .words import SpecError, error_at

BY_MODE = {"regression": PLSR, "canonical": PLSW2A, "svd": PLSC, "cca": RCCA}
PENALTIES = {"sPLS": Lasso, "gPLS": GroupLasso, "sgPLS": SparseGroupLasso, "sgsPLS": SubgroupLasso}
APPLIES_TO = {
    "keep": "the sparse and group methods, such as sPLS and gPLS",
    "alpha": "sgPLS and sgsPLS",
    "subgroup": "sgsPLS",
    "ridge": "mode=cca",
    "distance": "the -DA methods",
    "recon": "gradPLS and attnPLS",
}


def _blank(formula: Formula) -> Estimator:
    options = formula.options
    method = options.get("method", "PLS")
    family, classify = method.removesuffix("-DA"), method.endswith("-DA")
    fixed = SHORTHANDS.get(method, "regression" if classify or family in ("gradPLS", "attnPLS") else None)
    mode = options.get("mode", fixed or "regression")
    if fixed not in (None, mode):
        raise error_at(formula.places["mode"], f"mode={mode} does not apply to method={method}, whose mode is {fixed}.")
    if family == "gradPLS":
        return GradientPLS(discriminant=classify)
    if family == "attnPLS":
        return AttentionPLS(discriminant=classify, random_state=options.get("seed", 0))
    estimator = PLSDA() if classify else BY_MODE[mode]()
    if penalty := PENALTIES.get(family):
        estimator.x_penalty = penalty()
        if not classify and options.keys() & {"keepY", "alpha.y", "subgroup.y"}:
            estimator.y_penalty = penalty()
    return estimator


def estimator_for(formula: Formula) -> tuple[Estimator, dict[str, list[Any]]]:
    """The estimator, still without its groups, and the values that `tune(…)` marks."""
    estimator, grid = _blank(formula), {}
    method, known = formula.options.get("method", "PLS"), estimator.get_params()
    for name, value in formula.options.items():
        if (parameter := OPTIONS[name][1]) is None:
            continue
        if parameter not in known or (name == "distance" and not estimator._classify):
            use = next((f" It is for {use}." for stem, use in APPLIES_TO.items() if name.startswith(stem)), "")
            if method.endswith("-DA") and parameter.startswith("y_penalty"):
                use = " Classes take no penalty."
            raise error_at(formula.places[name], f"{name} does not apply to method={method}.{use}")
        if isinstance(value, Tune):
            grid[parameter] = list(value.values)
            value = max(value.values) if name == "ncomp" else min(value.values)
        estimator.set_params(**{parameter: value})
    return estimator, grid


@contextmanager
def pointing_at_options(formula: Formula) -> Iterator[None]:
    """Underline the option that an estimator's message starts with."""
    try:
        yield
    except SpecError:
        raise
    except PLSError as error:
        first = re.match(r"[\w.]*", str(error))
        place = formula.places.get(first[0] if first else "")
        if place is None and re.match(r"\w+Lasso needs", str(error)):
            place = formula.places.get("method")
        if getattr(place, "span", None):
            raise error_at(place, str(error)) from None
        raise
