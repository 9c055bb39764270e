"""What every reader has: its description, and a spool for an array of unknown length."""

import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from ..data.read_options import ReadOptions
from ..data.table import Table
from ..errors import PLSError
from ..runtime.files import PathLike

IN_MEMORY = 32 * 2**20  # bytes


@dataclass(frozen=True)
class Reader:
    """A file format. Its module imports any heavy library inside `read`, so that other formats do not pay."""

    read: Callable[[Path, ReadOptions], Table]
    endings: tuple[str, ...]  # of a file's name, in lower case
    words: str  # for the list of formats in a message
    options: tuple[str, ...] = ()  # the read options that apply, besides `samples_in`, which always does
    gzipped: bool = False  # whether .gz may follow the ending
    handles_samples_in: bool = False  # if not, the table that `read` gives is transposed where that is asked for
    format: str | None = None  # what the read option `format` calls it
    title: str | None = None  # as in "x.gct was read as a GCT file"; only for formats that decide what is data
    first_line: str | None = None  # a pattern for how the format's documentation says that a file starts

    read_together: Callable[[Sequence[Path], ReadOptions], Table] | None = None  # if several files are not stacked

    def recognises(self, path: PathLike) -> bool:
        """Whether the file's name is that of this format."""
        name = str(path).lower()
        if self.gzipped:
            name = name.removesuffix(".gz")
        return name.endswith(self.endings)

    def starts(self, line: str) -> bool:
        """Whether a file with this first line is of this format."""
        return self.first_line is not None and re.match(self.first_line, line) is not None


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


def by_number(name: str) -> list[str | int]:
    """A key that sorts part2 before part10."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"([0-9]+)", name))]
