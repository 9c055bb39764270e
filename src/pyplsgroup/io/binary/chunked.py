"""Arrays in Zarr and HDF5, from a path or as the libraries' own objects."""

from functools import partial
from pathlib import Path
from typing import Any

from ...data.chunked import Chunked
from ...data.frames import from_array
from ...data.read_options import ReadOptions
from ...data.stores import holds_numbers
from ...data.table import Table
from ...errors import PLSError, listing, nearest, reading, require
from ..reader import IN_MEMORY, Reader


def is_chunked(data: object) -> bool:
    """Found without importing either library."""
    return type(data).__module__.partition(".")[0] in ("zarr", "h5py") and hasattr(data, "dtype")


def _dataset(path: str, place: str) -> Any:
    return require("h5py", "hdf5").File(path, "r")[place]  # which stays open for as long as this is held


def from_chunked(array: Any, name: str) -> Table:
    """One that is small is read at once."""
    if array.size * array.dtype.itemsize <= IN_MEMORY or array.ndim < 2 or not holds_numbers(array.dtype):
        is_bytes = hasattr(array, "asstr") and array.dtype.kind in "OS"
        cells = (array.asstr() if is_bytes else array)[...]
        return from_array(cells.astype(object) if cells.dtype.kind == "T" else cells, name)
    if hasattr(array, "file") and array.file.mode == "r" and Path(array.file.filename).is_file():
        return Table(name, Chunked(partial(_dataset, str(Path(array.file.filename).resolve()), array.name), name))
    return Table(name, Chunked(lambda: array, name))


def _chosen(arrays: dict[str, Any], layer: str | None, name: str) -> Any:
    if layer is not None:
        if (place := layer.strip("/")) not in arrays:
            raise PLSError(f"{name} has no array {layer!r}; see the read option `layer`. {nearest(place, arrays)}")
        return arrays[place]
    matrices = [array for array in arrays.values() if array.ndim > 1] or list(arrays.values())
    if len(matrices) != 1:
        held = f"the arrays {listing(arrays, 10)}. Name one with the read option `layer`" if arrays else "no array"
        raise PLSError(f"{name} holds {held}.")
    return matrices[0]


def read_hdf5(path: Path, options: ReadOptions) -> Table:
    h5py, arrays = require("h5py", "hdf5"), {}
    with reading(path, "HDF5 file"):
        h5py.File(path, "r").visititems(lambda place, each: arrays.update({place: each} if is_chunked(each) else {}))
        return from_chunked(_chosen(arrays, options.layer, path.name), path.name)


def read_zarr(path: Path, options: ReadOptions) -> Table:
    zarr = require("zarr", "zarr")
    with reading(path, "Zarr store"):
        top = zarr.open(str(path.resolve()), mode="r")
        members = [("", top)] if is_chunked(top) else top.members(max_depth=None)
        arrays = {place: each for place, each in members if is_chunked(each)}
        return from_chunked(_chosen(arrays, options.layer, path.name), path.name)


HDF5 = Reader(read_hdf5, endings=(".h5", ".hdf5"), words=".h5", options=("layer",), format="hdf5")
ZARR = Reader(read_zarr, endings=(".zarr",), words=".zarr", options=("layer",), format="zarr")
