"""Arrays that are stored in compressed chunks, as in Zarr and HDF5. A few bands of rows are unpacked at a time."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import reading

BAND_BYTES = 2**24, 2**27  # what a band should hold at least, and may hold at most
KEPT_BANDS = 2  # since neighbouring threads read on both sides of an edge


class Chunked:
    """`opened` gives the library's array, so that a worker can open its own. Later dimensions are flattened."""

    def __init__(self, opened: Callable[[], Any], name: str, is_turned: bool = False) -> None:
        self.opened, self.name, self.is_turned, self._array = opened, name, is_turned, opened()
        shape, self.dtype = self._array.shape[:: -1 if is_turned else 1], np.dtype(self._array.dtype)
        self.shape = (shape[0], int(np.prod(shape[1:])))
        least, most = (max(1, size // (self.shape[1] * self.dtype.itemsize or 1)) for size in BAND_BYTES)
        stored = (self._array.chunks or (1, 1))[int(is_turned)]
        self.band = stored * -(-least // stored) if stored <= most else -(-stored // -(-stored // most))
        self._kept: dict[int, np.ndarray] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Chunked"], tuple]:
        return Chunked, (self.opened, self.name, self.is_turned)

    def transposed(self) -> "Chunked":
        return Chunked(self.opened, self.name, not self.is_turned)

    def _band(self, k: int) -> np.ndarray:
        with self._lock, reading(self.name, "array"):
            if k not in self._kept:
                self._kept = dict(list(self._kept.items())[1 - KEPT_BANDS :])
                rows = slice(k * self.band, (k + 1) * self.band)
                band = self._array[:, rows].T if self.is_turned else self._array[rows]
                self._kept[k] = band.reshape(len(band), -1)
            return self._kept[k]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        index = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        out, bands = np.empty((len(index), self.shape[1]), self.dtype), index // self.band
        for k in np.unique(bands).tolist():
            band = self._band(k)
            if bands.min() == bands.max():
                return band[index - k * self.band]
            out[bands == k] = band[index[bands == k] - k * self.band]
        return out
