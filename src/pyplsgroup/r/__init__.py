"""The functions of the R packages sgPLS and bigsgPLS, with R's names, defaults and result keys.

`_` stands for `.` in the names of functions and arguments. Indices count from 1.
"""

from .big import bigsgpls
from .fits import gPLS, gPLSda, sgPLS, sgPLSda, sPLS, sPLSda
from .prediction import perf, predict
from .selection import per_variance, plotcim, select_sgpls, select_spls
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
