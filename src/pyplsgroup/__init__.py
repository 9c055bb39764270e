"""Sparse, group and sparse-group partial least squares, for data of any size."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import PLSError, PLSWarning

if TYPE_CHECKING:
    from . import plot as plot
    from . import r as r
    from .api import bootstrap, calibrate, cross_validate, export, fit, permutation_test, read, stability, tune
    from .estimators.loading import load
    from .estimators.multiblock import BlockPLSDA, BlockPLSR
    from .estimators.pls import PCA, PLSC, PLSDA, PLSR, PLSW2A, RCCA
    from .estimators.risk import BlockPLSCox, BlockPLSLogistic, PLSCox, PLSLogistic
    from .estimators.trained import AttentionPLS, GradientPLS
    from .formula.run import run
    from .r.comparison import compare
    from .solver.penalties import GroupLasso, Lasso, SparseGroupLasso, SubgroupLasso

__all__ = [
    "PCA",
    "PLSC",
    "PLSDA",
    "PLSR",
    "PLSW2A",
    "RCCA",
    "AttentionPLS",
    "BlockPLSCox",
    "BlockPLSDA",
    "BlockPLSLogistic",
    "BlockPLSR",
    "GradientPLS",
    "GroupLasso",
    "Lasso",
    "PLSCox",
    "PLSError",
    "PLSLogistic",
    "PLSWarning",
    "SparseGroupLasso",
    "SubgroupLasso",
    "bootstrap",
    "calibrate",
    "compare",
    "cross_validate",
    "export",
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
    "api": [
        "bootstrap",
        "calibrate",
        "cross_validate",
        "export",
        "fit",
        "permutation_test",
        "read",
        "stability",
        "tune",
    ],
    "estimators.loading": ["load"],
    "estimators.multiblock": ["BlockPLSDA", "BlockPLSR"],
    "estimators.pls": ["PCA", "PLSC", "PLSDA", "PLSR", "PLSW2A", "RCCA"],
    "estimators.risk": ["BlockPLSCox", "BlockPLSLogistic", "PLSCox", "PLSLogistic"],
    "estimators.trained": ["AttentionPLS", "GradientPLS"],
    "formula.run": ["run"],
    "r.comparison": ["compare"],
    "solver.penalties": ["GroupLasso", "Lasso", "SparseGroupLasso", "SubgroupLasso"],
}


def __getattr__(name: str) -> Any:
    if name in ("r", "plot"):
        return import_module(f".{name}", __name__)
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    for home, names in _HOMES.items():
        if name in names:
            found = globals()[name] = getattr(import_module(f".{home}", __name__), name)
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "plot", "r"]
