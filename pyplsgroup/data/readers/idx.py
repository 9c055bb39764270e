"""IDX, the format of MNIST and EMNIST: two zero bytes, a type code, the dimensions, big-endian values."""

import gzip
import math
import struct
from pathlib import Path

import numpy as np

from ...errors import PLSError, reading
from ..frames import from_array
from ..table import Table
from .options import ReadOptions
from .spool import Spool

TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read_idx(path: Path, _: ReadOptions) -> Table:
    zipped = path.suffix.lower() == ".gz"
    with reading(path, "IDX file"), gzip.open(path) if zipped else path.open("rb") as file, Spool() as spool:
        magic = file.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in TYPES or not magic[3]:
            raise PLSError(f"{path} is not an IDX file: it starts with {magic!r}.")
        sizes = file.read(4 * magic[3])
        if len(sizes) < 4 * magic[3]:
            raise PLSError(f"{path} is truncated: it ends inside its header.")
        shape, dtype = struct.unpack(f">{magic[3]}I", sizes), np.dtype(TYPES[magic[2]])
        claimed = math.prod(shape) * dtype.itemsize
        while zipped and spool.size <= claimed and (piece := file.read(2**22)):
            spool.write(piece)
        held = spool.size if zipped else path.stat().st_size - file.tell()
        if held != claimed or not claimed:
            fault = "is truncated" if held < claimed else "is empty" if not held else "has extra bytes"
            raise PLSError(f"{path} {fault}: its header describes {claimed:,} bytes of data, and it holds {held:,}.")
        return from_array(
            spool.array(dtype, shape) if zipped else np.memmap(path, dtype, "r", file.tell(), shape), path.name
        )
