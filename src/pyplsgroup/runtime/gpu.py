"""Opening CuPy, sending rows to the GPU, and saying what went wrong there."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from ..errors import PLSError, require
from .memory import describe

if TYPE_CHECKING:
    from cupy import ndarray as DeviceArray


def open_cupy() -> ModuleType:
    """CuPy, once it is known to see a GPU."""
    try:
        cupy = require("cupy", "cuda")
        found = cupy.cuda.runtime.getDeviceCount()
    except (RuntimeError, OSError) as error:
        raise PLSError(f"device=cuda needs an NVIDIA GPU and its driver ({error}). Use device=cpu.") from error
    if not found:
        raise PLSError("device=cuda needs an NVIDIA GPU, and none was found. Use device=cpu.")
    return cupy


@contextmanager
def cuda_errors() -> Iterator[None]:
    """Report what CuPy raises as a PLSError.

    CUDA's libraries load on first use, so any call may find one missing. Their errors share no base class.
    """
    try:
        yield
    except MemoryError as error:
        raise PLSError(f"device=cuda ran out of memory ({error}). Lower chunk.rows, or use device=cpu.") from error
    except Exception as error:
        raise PLSError(
            f"CUDA failed ({type(error).__name__}: {error}). Check that the NVIDIA driver suits CuPy and that "
            'the CUDA toolkit is installed, as by pip install ".[cuda]" or ".[cuda13]", or use device=cpu.'
        ) from error


class Upload:
    """A matrix on the GPU that is filled from the host, by several threads at once, while the GPU computes.

    Rows pass through page-locked memory, the only kind that CUDA copies in the background.
    """

    def __init__(self, cupy: ModuleType, rows: int, columns: int, dtype: np.dtype) -> None:
        with cuda_errors():
            self._stream = cupy.cuda.Stream(non_blocking=True)
            self._on_device = cupy.empty((rows, columns), dtype)
            cupy.cuda.get_current_stream().synchronize()  # earlier work may still be using that memory
        size = rows * columns * dtype.itemsize
        try:
            memory = cupy.cuda.alloc_pinned_memory(size)
        except (RuntimeError, MemoryError) as error:
            raise PLSError(
                f"device=cuda could not get {describe(size)} of page-locked memory ({error}). "
                "Lower chunk.rows, or use device=cpu."
            ) from error
        self._staged = np.frombuffer(memory, dtype, rows * columns).reshape(rows, columns)

    def send(self, place: slice, values: np.ndarray) -> None:
        """Start copying the values to these rows of the matrix."""
        self._staged[place] = values
        with cuda_errors():
            self._on_device[place].set(self._staged[place], stream=self._stream)

    def arrived(self) -> "DeviceArray":
        """The matrix, once all that was sent is in it."""
        with cuda_errors():
            self._stream.synchronize()
        return self._on_device
