"""IDX, the format of MNIST and EMNIST: two zero bytes, a type code, the dimensions, big-endian values."""

import gzip
import math
import struct
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from ...errors import PLSError, reading
from ..frames import from_array
from ..read_options import ReadOptions
from ..table import Table
from .reader import Reader
from .spool import Spool

TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
PIECE_BYTES = 2**22


@dataclass(frozen=True)
class _Header:
    dtype: np.dtype
    shape: tuple[int, ...]

    @property
    def data_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def _read_header(file: BufferedIOBase, path: Path) -> _Header:
    magic = file.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in TYPES or magic[3] == 0:
        raise PLSError(f"{path} is not an IDX file: it starts with {magic!r}.")
    dtype = np.dtype(TYPES[magic[2]])
    dimensions = magic[3]
    sizes = file.read(4 * dimensions)
    if len(sizes) < 4 * dimensions:
        raise PLSError(f"{path} is truncated: it ends inside its header.")
    return _Header(dtype, struct.unpack(f">{dimensions}I", sizes))


def _check_size(path: Path, claimed: int, held: int) -> None:
    if held < claimed:
        fault = "is truncated"
    elif held > claimed:
        fault = "has extra bytes"
    elif held == 0:
        fault = "is empty"
    else:
        return
    raise PLSError(f"{path} {fault}: its header describes {claimed:,} bytes of data, and it holds {held:,}.")


def _mapped(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        header = _read_header(file, path)
        offset = file.tell()
    _check_size(path, header.data_bytes, path.stat().st_size - offset)
    return np.memmap(path, header.dtype, "r", offset, header.shape)


def _unzipped(path: Path) -> np.ndarray:
    with gzip.open(path) as file, Spool() as spool:
        header = _read_header(file, path)
        while spool.size <= header.data_bytes:  # no more is unpacked than it takes to see extra bytes
            piece = file.read(PIECE_BYTES)
            if not piece:
                break
            spool.write(piece)
        _check_size(path, header.data_bytes, spool.size)
        return spool.array(header.dtype, header.shape)


def read_idx(path: Path, _: ReadOptions) -> Table:
    with reading(path, "IDX file"):
        array = _unzipped(path) if path.suffix.lower() == ".gz" else _mapped(path)
        return from_array(array, path.name)


IDX = Reader(
    read_idx,
    endings=("ubyte", "idx", *(f"idx{dimensions}" for dimensions in range(10))),
    words="IDX (…-ubyte)",
    gzipped=True,
)
