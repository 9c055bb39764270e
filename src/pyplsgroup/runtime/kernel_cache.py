"""A disk cache for kernels that survives damage and loads without the compiler. It extends private classes of numba."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress

from numba.core.base import BaseContext
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.typing import Signature


class _CheckedFiles(IndexDataCacheFile):
    """numba's cache files, where one that is damaged or stale counts as absent.

    Damaged machine code would still unpickle, so each entry has a checksum. numba writes its index first, and on
    a full disk that may be left pointing to an older entry, so each entry also says what it was compiled from.
    """

    def save(self, key: object, data: object) -> None:
        entry = dumps((self._source_stamp, key, data))
        super().save(key, (hashlib.sha256(entry).digest(), entry))

    def load(self, key: object) -> object:
        try:
            found = super().load(key)
            if found is None:
                return None
            checksum, entry = found
            if checksum != hashlib.sha256(entry).digest():
                return None
            stamp, saved_key, data = pickle.loads(entry)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None
        return data if (stamp, saved_key) == (self._source_stamp, key) else None


class _KernelCache(FunctionCache):
    """A kernel's compiled forms on disk. Whatever goes wrong here costs only a compilation."""

    def __init__(self, function: Callable[..., object], stamp: bytes) -> None:
        super().__init__(function)
        self._load = self._load_overload  # so that its absence shows now, while there is still a way back
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Signature, context: BaseContext) -> object:
        """numba would first load its whole compiler, and SciPy with it. Machine code needs only the runtime."""
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load(signature, context)
        return None

    def save_overload(self, signature: Signature, compiled: object) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(signature, compiled)


class CachedKernel(CPUDispatcher):
    """What `numba.njit` makes, with the cache above."""

    def keep_on_disk(self, stamp: bytes) -> None:
        """`stamp` stands for all the source that it is compiled from."""
        self._cache = _KernelCache(self.py_func, stamp)
