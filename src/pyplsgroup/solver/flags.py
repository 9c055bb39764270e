"""`all` and `any` for a few flags. NumPy's own take several times as long, which a small fit feels."""

import numpy as np


def every(flags: np.ndarray) -> bool:
    return int(np.count_nonzero(flags)) == flags.size


def some(flags: np.ndarray) -> bool:
    return bool(np.count_nonzero(flags))
