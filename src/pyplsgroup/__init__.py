"""Sparse, group and sparse-group partial least squares, for data of any size."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import PLSError, PLSWarning

if TYPE_CHECKING:
    from . import plot as plot
    from . import r as r
    from .estimators.blocks import BlockPLSDA, BlockPLSR
    from .estimators.joint import AttentionPLS, GradientPLS
    from .estimators.linear import PLSC, PLSDA, PLSR, PLSW2A, RCCA
    from .estimators.loading import load
    from .r.comparison import compare
    from .solver.penalties import GroupLasso, Lasso, SparseGroupLasso, SubgroupLasso
    from .spec.api import fit
    from .spec.reading import read
    from .spec.resampling import bootstrap, permutation_test, stability
    from .spec.run import run
    from .spec.validating import calibrate, cross_validate, tune

__all__ = [
    "PLSC",
    "PLSDA",
    "PLSR",
    "PLSW2A",
    "RCCA",
    "AttentionPLS",
    "BlockPLSDA",
    "BlockPLSR",
    "GradientPLS",
    "GroupLasso",
    "Lasso",
    "PLSError",
    "PLSWarning",
    "SparseGroupLasso",
    "SubgroupLasso",
    "bootstrap",
    "calibrate",
    "compare",
    "cross_validate",
    "fit",
    "load",
    "permutation_test",
    "read",
    "run",
    "stability",
    "tune",
]

# Names are imported on first use, because scikit-learn and numba take over a second to load.
_HOMES = {
    "estimators.blocks": ["BlockPLSDA", "BlockPLSR"],
    "estimators.joint": ["AttentionPLS", "GradientPLS"],
    "estimators.linear": ["PLSC", "PLSDA", "PLSR", "PLSW2A", "RCCA"],
    "estimators.loading": ["load"],
    "solver.penalties": ["GroupLasso", "Lasso", "SparseGroupLasso", "SubgroupLasso"],
    "r.comparison": ["compare"],
    "spec.api": ["fit"],
    "spec.reading": ["read"],
    "spec.resampling": ["bootstrap", "permutation_test", "stability"],
    "spec.run": ["run"],
    "spec.validating": ["calibrate", "cross_validate", "tune"],
}


def __getattr__(name: str) -> Any:
    if name in ("r", "plot"):
        return import_module(f".{name}", __name__)
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "plot", "r"]
