"""The types of what users pass in."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeAlias

import pandas as pd
from numpy.typing import ArrayLike

from ..runtime.files import PathLike

# One table. Memory maps and Dask collections are array-like.
Data: TypeAlias = ArrayLike | pd.DataFrame | pd.Series | PathLike | Sequence[PathLike]

# A label per column, a feature → group mapping, or a group → features mapping.
Grouping: TypeAlias = ArrayLike | pd.Series | Mapping[Hashable, Hashable] | Mapping[Hashable, Iterable[Hashable]]
