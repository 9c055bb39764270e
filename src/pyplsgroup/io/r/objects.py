"""The objects in R's .rds and .RData files. `rdata` parses them; R is not started, and nothing in them is run."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...data.stores import unmasked
from ...errors import PLSError, reading, require

if TYPE_CHECKING:
    from rdata.parser import RObject
    from scipy.sparse import sparray

LATIN1, UTF8 = 1 << 2, 1 << 3  # the flags of a string, from "R Internals"
NUMBERS = ("LGL", "INT", "REAL")


@dataclass(frozen=True, eq=False)
class Object:
    """Each part is converted when it is asked for, so a function or a model beside the data does no harm."""

    node: "RObject"
    encoding: str  # of strings that do not state their own

    @property
    def kind(self) -> str:
        return self.node.info.type.name

    def _child(self, node: "RObject") -> "Object":
        return Object(node.referenced_object or node, self.encoding)

    def _pairs(self, node: "RObject | None") -> dict[str, "Object"]:
        pairs = {}
        while node is not None and node.tag is not None:
            symbol = self._child(node.tag).node
            pairs[str(self._string(symbol.value))] = self._child(node.value[0])
            node = node.value[1]
        return pairs

    def _string(self, node: "RObject") -> str | None:
        if node.value is None:
            return None
        flags = node.info.gp
        return node.value.decode("utf-8" if flags & UTF8 else "latin-1" if flags & LATIN1 else self.encoding)

    @property
    def attributes(self) -> dict[str, "Object"]:
        return self._pairs(self.node.attributes)

    @property
    def classes(self) -> list[str]:
        return list(self.attributes["class"].cells()) if "class" in self.attributes else []

    @property
    def is_sparse(self) -> bool:
        return self.kind == "S4" and self.classes in (["dgCMatrix"], ["dgRMatrix"], ["dgTMatrix"])

    @property
    def is_array(self) -> bool:
        """Whether this is a vector, a factor, a matrix or an array."""
        return self.kind in (*NUMBERS, "STR") or self.is_sparse

    @property
    def is_list(self) -> bool:
        """A data frame is one, and so are the objects of an .RData file."""
        return self.kind in ("VEC", "LIST")

    @property
    def shape(self) -> tuple[int, ...]:
        dim = self.attributes.get("Dim" if self.is_sparse else "dim")
        return (len(self.node.value),) if dim is None else tuple(dim.cells().tolist())

    def members(self) -> list[tuple[str, "Object"]]:
        """Those of a list, by their names, or else by their numbers from 1."""
        if self.kind == "LIST":
            return list(self._pairs(self.node).items())
        names = self.attributes["names"].cells() if "names" in self.attributes else [None] * len(self.node.value)
        named = zip(names, self.node.value, strict=True)
        return [(name or str(number), self._child(node)) for number, (name, node) in enumerate(named, 1)]

    def names(self, axis: int) -> pd.Index | None:
        """Those of the rows (0) or columns (1). The row numbers that a data frame has by default are no names."""
        attributes = self.attributes
        if "data.frame" in self.classes:
            rows = attributes["row.names"]
            return None if np.ma.is_masked(rows.node.value) else pd.Index(rows.cells()).astype(str)
        names = attributes.get("names") if len(self.shape) == 1 else None
        both = attributes.get("Dimnames" if self.is_sparse else "dimnames")
        if both is not None:
            names = both.members()[axis][1]
        if names is None or names.kind != "STR":
            return None
        if names.shape[0] != self.shape[axis]:
            raise ValueError(f"it is damaged, with {names.shape[0]:,} names for {self.shape[axis]:,} rows or columns")
        return pd.Index(names.cells())

    def cells(self) -> np.ndarray:
        """Column by column, with NaN or None for NA."""
        if self.kind == "STR":
            return np.array([self._string(node) for node in self.node.value], object)
        if self.kind != "REAL":
            return unmasked(self.node.value)
        with np.errstate(invalid="ignore"):
            return self.node.value * 1.0  # R's NA may be a signalling NaN

    def vector(self) -> "np.ndarray | pd.api.extensions.ExtensionArray":
        """As a column of a data frame."""
        cells, classes = self.cells(), self.classes
        if "factor" in classes:
            levels = np.append(self.attributes["levels"].cells(), [None])
            return pd.Categorical(levels[np.nan_to_num(cells).astype(int) - 1])
        if "integer64" in classes:  # bit64 keeps them in the bytes of doubles
            whole = self.node.value.view(np.int64)
            return unmasked(np.ma.masked_equal(whole, np.iinfo(np.int64).min)) if whole.min() < -(2**62) else whole
        if "Date" in classes:
            return pd.to_datetime(cells, unit="D").strftime("%Y-%m-%d").to_numpy(object)
        if self.kind == "LGL" and cells.dtype != bool:
            return pd.array(cells, "boolean")
        return cells

    def matrix(self) -> "np.ndarray | sparray":
        if not self.is_sparse:
            return np.asarray(self.vector()).reshape(self.shape, order="F")
        from scipy.sparse import coo_array, csc_array, csr_array

        slots = {name: slot.cells() for name, slot in self.attributes.items() if name in ("x", "i", "j", "p")}
        if "p" not in slots:
            return coo_array((slots["x"], (slots["i"], slots["j"])), self.shape)
        compressed, index = (csc_array, "i") if "i" in slots else (csr_array, "j")
        matrix = compressed((slots["x"], slots[index], slots["p"]), self.shape)
        matrix.check_format()
        return matrix


def parse(path: Path, encoding: str | None) -> Object:
    """The object of an .rds file, or the list of those in an .RData file."""
    parser = require("rdata.parser", "rds")
    from .altrep import EXPANSIONS

    with reading(path, "R file"):
        data = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):  # about the file's name, and parts that are not data
            parsed = parser.parse_data(data, altrep_constructor_dict=EXPANSIONS)
    except MemoryError:
        raise
    except Exception as error:  # the parser has no error of its own
        raise PLSError(
            f"{path} is cut off or damaged, or is not a file that R's saveRDS or save wrote, or holds a kind of object "
            f"that cannot be read without R ({str(error) or type(error).__name__})."
        ) from error
    return Object(parsed.object, encoding or parsed.extra.encoding or "utf-8")
