"""Tables from R's .rds and .RData files: matrices, vectors, factors, and data frames and lists of them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.frames import from_frame, from_object
from ...data.join.ids import with_ids, with_index
from ...data.read_options import ReadOptions
from ...data.table import Table, check_distinct
from ...errors import PLSError, listing, nearest, reading
from ..reader import Reader
from .objects import Object, parse


@dataclass(frozen=True, eq=False)
class Part:
    """A vector or a matrix within a data frame or a list."""

    path: tuple[str, ...]  # the names that lead to it
    array: Object
    rows: pd.Index | None  # their names

    @property
    def name(self) -> str:
        return "$".join(self.path)


def read_r(path: Path, options: ReadOptions) -> Table:
    found = parse(path, options.encoding)
    name = path.name if options.layer is None else f"{path.name} ({options.layer})"
    with reading(path, "R file"):
        if found.kind == "LIST" and len(objects := dict(found.members())) == 1:  # an .RData file of one object
            [(only, member)] = objects.items()
            if options.layer is None or options.layer.split("$")[0] != only:
                found = member
        if options.layer is not None:
            found = _member(found, options.layer, path.name)
        table = _from_array(found, name) if found.is_array else _from_list(found, name)
    return with_ids(table, options.id)


def _member(found: Object, layer: str, name: str) -> Object:
    """The object that a path such as `train$mrna` leads to."""
    for step in layer.split("$"):
        members = dict(found.members()) if found.is_list else {}
        if step not in members:
            advice = nearest(step, members) or "Leave out the read option `layer`, or its last part."
            raise PLSError(f"{name} has no object {layer!r}. {advice}")
        found = members[step]
    return found


def _from_array(array: Object, name: str) -> Table:
    if len(array.shape) == 1:
        return replace(_from_frame({name: array.vector()}, array.names(0), name), vector=True)
    _refuse_many_ways(array, name)
    rows, columns = array.names(0), array.names(1)
    table = from_object(array.matrix(), name)
    if columns is not None:
        table = replace(table, columns=_checked(columns, "column", name))
        check_distinct(table.columns, "column names", name)
    return table if rows is None else with_index(table, _checked(rows, "row", name))


def _from_frame(columns: dict[str, object], rows: pd.Index | None, name: str) -> Table:
    return from_frame(pd.DataFrame(columns, None if rows is None else _checked(rows, "row", name)), name)


def _checked(names: pd.Index, what: str, name: str) -> pd.Index:
    if len(unnamed := np.flatnonzero(names.isna())):
        raise PLSError(f"{name}: the name of {what} {unnamed[0] + 1} is NA.")
    return names


def _refuse_many_ways(array: Object, name: str) -> None:
    if len(array.shape) > 2:
        raise PLSError(f"{name} is an array of {len(array.shape)} dimensions. Save it as a matrix.")


def _parts(found: Object, path: tuple[str, ...], rows: pd.Index | None, name: str) -> Iterator[Part]:
    """`rows` are the row names of the data frame that this is a column of."""
    place = f"{name}: {'$'.join(path)}" if path else name
    if found.is_array:
        _refuse_many_ways(found, place)
        yield Part(path, found, rows if rows is not None else found.names(0))
    elif found.is_list:
        if "data.frame" in found.classes and rows is None:
            rows = found.names(0)
        for member_name, member in found.members():
            if "data.frame" in found.classes and member.is_list and "data.frame" not in member.classes:
                raise PLSError(f"{place}: the column {member_name!r} is a list. Unlist or remove it in R.")
            yield from _parts(member, (*path, member_name), rows, name)
    elif found.kind != "NILVALUE":
        what = f"an object of class {found.classes[0]}" if found.classes else "not data"
        advice = "Name the object to read with the read option `layer`." if path else "Save one of those from R."
        raise PLSError(
            f"{place} is {what}, and only matrices, data frames, vectors and lists of them are read. {advice}"
        )


def _shared_rows(parts: list[Part], name: str) -> pd.Index | None:
    """The names of the rows, in which the parts must agree, as they must in their number."""
    choices = listing(dict.fromkeys(part.path[0] for part in parts))
    advice = f"Name the object to read with the read option `layer`: there are {choices}."
    first = parts[0]
    for part in parts:
        if part.array.shape[0] != first.array.shape[0]:
            raise PLSError(
                f"In {name}, {first.name} has {first.array.shape[0]:,} rows and {part.name} has "
                f"{part.array.shape[0]:,}, so they are not one table. {advice}"
            )
    named = [(part.name, part.rows) for part in parts if part.rows is not None]
    for part_name, rows in named:
        if not rows.equals(named[0][1]):
            raise PLSError(
                f"In {name}, {named[0][0]} and {part_name} differ in their row names, so they are not one table. "
                + advice
            )
    return named[0][1] if named else None


def _from_list(found: Object, name: str) -> Table:
    """Everything in it side by side. A column keeps its own name, unless another has that too."""
    parts = list(_parts(found, (), None, name))
    if not parts:
        raise PLSError(f"{name} holds no data.")
    rows = _shared_rows(parts, name)
    paths: list[tuple[str, ...]] = []
    columns: list[object] = []
    for part in parts:
        if part.array.is_sparse:
            raise PLSError(f"{name}: {part.name} is a sparse matrix. Read it alone, with `layer: {part.name}`.")
        if len(part.array.shape) == 1:
            paths.append(part.path)
            columns.append(part.array.vector())
        else:
            paths += [(*part.path, header) for header in _headers(part, name)]
            columns += list(part.array.matrix().T)
    uses = Counter(path[-1] for path in paths) + Counter({owner for path in paths for owner in path[:-1]})
    headers = [path[-1] if uses[path[-1]] == 1 else ".".join(path) for path in paths]
    check_distinct(pd.Index(headers), "column names", name)
    members: dict[str, list[str]] = {}
    for path, header in zip(paths, headers, strict=True):
        if len(path) > 1:
            members.setdefault(path[0], []).append(header)
    table = _from_frame(dict(zip(headers, columns, strict=True)), rows, name)
    if "data.frame" not in found.classes:
        joined = listing(dict.fromkeys(path[0] for path in paths))
        table = replace(table, notes=(f"{name}: {joined} were set side by side, row by row.",))
    return replace(table, members=members)


def _headers(part: Part, name: str) -> list[str]:
    """Those of a matrix. Without any of its own, they are numbered after it."""
    names = part.array.names(1)
    if names is not None:
        return _checked(names, "column", f"{name}, {part.name}").tolist()
    return [f"{part.path[-1]}.{j + 1}" for j in range(part.array.shape[1])]


R_FILES = Reader(
    read_r,
    endings=(".rds", ".rdata", ".rda"),
    words=".rds, .RData",
    options=("id", "layer", "encoding"),
    gzipped=True,
    format="rds",
    title="R data",
)
