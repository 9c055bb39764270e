"""The functions of the R packages sgPLS and bigsgPLS, with R's names, defaults and result keys.

`_` stands for `.` in the names of functions and arguments. Indices count from 1.
"""

from .big import bigsgpls
from .discriminant import gPLSda, sgPLSda, sPLSda
from .fits import gPLS, sgPLS, sPLS
from .heatmap import plotcim
from .performance import perf
from .prediction import predict
from .selection import per_variance, select_sgpls, select_spls
from .tuning import tuning_gPLS_X, tuning_sgPLS_X, tuning_sPLS_X

__all__ = [
    "bigsgpls",
    "gPLS",
    "gPLSda",
    "per_variance",
    "perf",
    "plotcim",
    "predict",
    "sPLS",
    "sPLSda",
    "select_sgpls",
    "select_spls",
    "sgPLS",
    "sgPLSda",
    "tuning_gPLS_X",
    "tuning_sPLS_X",
    "tuning_sgPLS_X",
]
