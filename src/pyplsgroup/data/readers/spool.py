"""Collecting an array of unknown length in bounded memory."""

import tempfile
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike

from ...errors import PLSError

IN_MEMORY = 32 * 2**20


class Spool:
    """Bytes stay in memory while they are few, and then go to a temporary file that is mapped."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        self.size = 0

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # closing tries a failed write again, which `write` has reported
            self._file.close()  # a map outlives its file

    def write(self, data: bytes) -> None:
        try:
            self.size += self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise PLSError(
                f"Cannot keep a large table in {tempfile.tempdir or 'a temporary file'}: {error.strerror}. "
                "Set TMPDIR to a folder with room."
            ) from None

    def array(self, dtype: DTypeLike, shape: tuple[int, ...]) -> np.ndarray:
        """All that was written, as a read-only array."""
        if self.size > IN_MEMORY:
            return np.memmap(self._file, dtype, "r", shape=shape)
        self._file.seek(0)
        return np.frombuffer(self._file.read(), dtype).reshape(shape)
