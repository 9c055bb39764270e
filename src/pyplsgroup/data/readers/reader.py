"""What a file format says about itself."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...runtime.files import PathLike
from ..read_options import ReadOptions
from ..table import Table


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

    def recognises(self, path: PathLike) -> bool:
        """Whether the file's name is that of this format."""
        name = str(path).lower()
        if self.gzipped:
            name = name.removesuffix(".gz")
        return name.endswith(self.endings)

    def starts(self, line: str) -> bool:
        """Whether a file with this first line is of this format."""
        return self.first_line is not None and re.match(self.first_line, line) is not None
