"""Calling R through rpy2. Values cross as R objects: no R code is ever built from them."""

import logging
import os
import shutil
import warnings
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..errors import PLSError, require

if TYPE_CHECKING:
    from rpy2.rinterface import Sexp

INSTALL = {
    "sgPLS": 'BiocManager::install("mixOmics"); install.packages("sgPLS")',
    "bigsgPLS": 'remotes::install_github("matt-sutton/bigsgPLS")',
    "mixOmics": 'BiocManager::install("mixOmics")',
}

# Attaches the package, since sgPLS needs its dependencies on the search path, and keeps R's chatter in R.
_CALLER = """function(package, name, arguments) tryCatch({
    utils::capture.output(value <- suppressWarnings(suppressMessages({
        library(package, character.only = TRUE)
        do.call(getExportedValue(package, name), arguments)
    })))
    list(value)
}, error = function(error) conditionMessage(error))"""

# mixOmics matches the columns of new rows by name.
_NAMED = "function(values) provideDimnames(values, base = list('row', 'column'))"

_VERSION = "function(name) tryCatch(as.character(utils::packageVersion(name)), error = function(e) '')"


@cache
def _r() -> ModuleType:
    if not (shutil.which("R") or os.environ.get("R_HOME")):
        raise PLSError(
            "This needs R, which is not on the PATH. Install it from https://www.r-project.org, and then rpy2 from the "
            'pyplsgroup folder with: pip install ".[r]"'
        )
    os.environ.setdefault("RGL_USE_NULL", "TRUE")  # mixOmics loads rgl, which would look for a screen
    require("rpy2", "r")
    logging.getLogger("rpy2").setLevel(logging.CRITICAL)
    libraries = os.environ.get("LD_LIBRARY_PATH")
    try:
        from rpy2 import rinterface

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Environment variable .* redefined by R")
            rinterface.initr()
    except Exception as error:
        advice = 'With an older R, such as 4.2, use: pip install "rpy2==3.5.17"'
        if "libstdc++" in str(error):
            advice = "R was built with a newer C++ library than Python's. Set LD_PRELOAD to R's libstdc++.so.6."
        raise PLSError(f"rpy2 cannot start R ({error}). {advice}") from None
    finally:  # rpy2 3.5 puts the system's folders first, where a worker process would find the wrong libpython
        os.environ.pop("LD_LIBRARY_PATH", None)
        if libraries is not None:
            os.environ["LD_LIBRARY_PATH"] = libraries
    return rinterface


@cache
def evaluate(code: str) -> "Sexp":
    """The value of fixed R code."""
    return _r().baseenv["eval"](_r().parse(code))


def to_r(value: object) -> "Sexp":
    r = _r()
    if value is None:
        return r.NULL
    if isinstance(value, r.Sexp):
        return value
    if isinstance(value, pd.Categorical):
        return r.baseenv["factor"](to_r(np.asarray(value).astype(str)), to_r(np.asarray(value.categories, str)))
    if isinstance(value, pd.DataFrame):  # of factors
        return r.baseenv["as.data.frame"](to_r({name: pd.Categorical(value[name]) for name in value}))
    if isinstance(value, tuple):
        return r.ListSexpVector([to_r(item) for item in value])
    if isinstance(value, dict):
        items = to_r(tuple(value.values()))
        if value:
            items.names = r.StrSexpVector(list(value))
        return items
    array = np.asarray(value)
    flat = array.ravel("F")
    if array.dtype.kind == "U":
        return r.StrSexpVector(flat.tolist())
    if array.dtype.kind == "b":
        return r.BoolSexpVector(flat.tolist())
    vector = r.FloatSexpVector.from_memoryview(flat.astype(float).data)
    return r.baseenv["array"](vector, r.IntSexpVector(array.shape)) if array.ndim > 1 else vector


def from_r(value: "Sexp") -> Any:
    """Numbers and matrices of text become arrays, and lists become dicts or lists. Anything else is None."""
    # The type is read here: a stored call that was passed to an R function would be run.
    base, kind = _r().baseenv, value.typeof.name
    if kind == "VECSXP":
        items, names = [from_r(item) for item in value], base["names"](value)
        return dict(zip(names, items, strict=True)) if base["length"](names)[0] else items
    if kind == "STRSXP":
        shape = base["dim"](value)
        return np.reshape(list(value), tuple(shape), order="F") if base["length"](shape)[0] else list(value)
    if kind not in ("REALSXP", "INTSXP", "LGLSXP"):
        return None
    numbers, shape = base["as.double"](value), base["dim"](value)
    array = np.array(numbers.memoryview()) if len(numbers) else np.zeros(0)
    return array.reshape(tuple(shape), order="F") if base["length"](shape)[0] else array


def version(package: str) -> str:
    """An installed package's version."""
    found = evaluate(_VERSION)(to_r(package))[0]
    if not found:
        command = INSTALL.get(package, f"install.packages({package!r})")
        raise PLSError(f"R lacks the package {package}. In R, run: {command}")
    return found


def call(package: str, function: str, /, *args: object, **kwargs: object) -> "Sexp":
    """package::function(…), as an R object. A tuple becomes an R list."""
    version(package)
    arguments = to_r((*args, *kwargs.values()))
    if len(arguments):
        arguments.names = to_r([""] * len(args) + list(kwargs))
    result = evaluate(_CALLER)(to_r(package), to_r(function), arguments)
    if _r().baseenv["is.character"](result)[0]:
        raise PLSError(f"R stopped in {package}::{function}: {result[0]}")
    return result[0]


def _named(values: np.ndarray) -> "Sexp":
    return evaluate(_NAMED)(to_r(values))


def predict(package: str, fitted: "Sexp", X: np.ndarray, arguments: Mapping[str, object]) -> "Sexp":
    """For a model that `fit` gave."""
    return call("stats", "predict", fitted, _named(X) if package == "mixOmics" else X, **arguments)


def fit(
    package: str, function: str, X: np.ndarray, Y: np.ndarray | pd.Categorical, arguments: Mapping[str, object]
) -> "Sexp":
    """A model fitted in R. bigsgpls runs only on big.matrix objects, which it overwrites, so it gets copies."""
    if package == "mixOmics":
        return call(package, function, _named(X), Y, **arguments)
    if package != "bigsgPLS":
        return call(package, function, X, Y, **arguments)
    version(package)  # installing it brings bigmemory too, so it is the one to ask for
    blocks = [call("bigmemory", "as.big.matrix", block) for block in (X, Y)]
    return call(package, function, *blocks, **arguments)
