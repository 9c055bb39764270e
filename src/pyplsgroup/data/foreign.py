"""Polars and Arrow tables, and masked arrays, in the forms that the rest of the package reads."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from .stores import holds_numbers, is_dask

if TYPE_CHECKING:
    import dask.array as da

REORDERING = re.compile(r"SORT BY|(?:AGGREGATE|UNIQUE)\[maintain_order: false|JOIN:|\.shuffle\(|\.sample\(")


def _wrapped(data: object) -> object:
    """A data frame or series as narwhals sees it. Anything else stays as it is."""
    import narwhals.stable.v2 as nw

    if isinstance(data, pa.RecordBatch):
        data = pa.table(data)
    return nw.from_native(data, pass_through=True, allow_series=True)


def is_frame(data: object) -> bool:
    """Whether this is a data frame of any library."""
    if is_dask(data):
        return hasattr(data, "columns")
    import narwhals.stable.v2 as nw

    return isinstance(_wrapped(data), nw.DataFrame | nw.LazyFrame)


def as_pandas(data: object) -> object:
    """Another library's data frame or series as that of pandas, with its names. Dask's stay lazy."""
    if isinstance(data, np.ndarray | pd.DataFrame | pd.Series) or is_dask(data):
        return data
    import narwhals.stable.v2 as nw

    wrapped = _wrapped(data)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, nw.DataFrame):
        return wrapped.to_pandas()
    if isinstance(wrapped, nw.Series) and not wrapped.dtype.is_nested():  # a series of arrays is a matrix
        return wrapped.to_pandas().rename(wrapped.name or None)
    return data


def keeps_its_order(data: object, collected: pd.DataFrame) -> bool:
    """False for a lazy frame that may give its rows in another order each time, as one of Polars does after a join."""
    if not (type(data).__module__.startswith("polars") and hasattr(data, "explain")):
        return True
    steps = REORDERING.findall(data.explain(optimized=False))  # the last step comes first
    if set(steps) <= {"SORT BY"}:
        return True
    return steps[0] == "SORT BY" and collected.equals(as_pandas(data))  # a sort leaves ties as they came


def _type_with_gaps(dtype: np.dtype) -> np.dtype:
    """A type that can hold these values and NaN."""
    if dtype.kind in "fc":
        return dtype
    return np.dtype(float if holds_numbers(dtype) else object)


def unmasked(array: np.ndarray) -> np.ndarray:
    """With NaN for masked cells."""
    if not isinstance(array, np.ma.MaskedArray):
        return array
    return np.ma.filled(array.astype(_type_with_gaps(array.dtype), copy=False), np.nan)


def lazily_unmasked(array: "da.Array") -> "da.Array":
    """With NaN for masked cells. Floats are always looked at, since delayed chunks need not declare their masks."""
    from dask.array.utils import meta_from_array

    if array.dtype.kind != "f" and not isinstance(meta_from_array(array), np.ma.MaskedArray):
        return array
    dtype = _type_with_gaps(array.dtype)
    return array.astype(dtype).map_blocks(unmasked, meta=np.empty((0,) * array.ndim, dtype))
