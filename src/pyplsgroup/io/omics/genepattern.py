"""The formats of GenePattern and GSEA: GCT tables, CLS phenotypes and GMT gene sets."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd

from ...data.frames import from_frame
from ...data.read_options import ReadOptions
from ...data.table import Table
from ...errors import PLSError, counted, listing, reading
from ..reader import Reader
from ..text.cells import Row
from ..text.fixed import FIXED_OPTIONS, cells_of, labels_frame, lines_of, needed_cells, next_line, read_body
from ..text.splitting import open_text
from .annotated import Annotated

SIZES = {"#1.2": 2, "#1.3": 4}  # how many numbers each version has in line 2
NO_LABEL = ("na", "-666")  # among the descriptions


def read_gct(path: Path, options: ReadOptions) -> Table:
    name, rows = path.name, lines_of(path, options)
    version = next_line(rows, name, "its version")
    sizes = next_line(rows, name, "its sizes")
    n_features, n_samples, about_features, about_samples = _sizes(version, sizes, name)
    header = next_line(rows, name, "its header")
    first, width = 1 + about_features, len(header.cells)
    if width != first + n_samples:
        raise PLSError(
            f"{name}, line {sizes.line} promises {counted(n_samples, 'sample')}, but line {header.line} names "
            f"{max(0, width - first):,}. The file is cut off or damaged."
        )
    whole = (cells_of(row, width, name, needed_cells(options, width - 1)) for row in rows)
    lines = [[cell.strip() for cell in cells] for cells in islice(whole, min(about_samples, 10**9))]
    samples = labels_frame({cells[0]: cells[first:] for cells in lines}, pd.Index(header.cells[first:]))
    body = read_body(rows, header, name, options, range(first, width), range(1, first), missing=("na",))
    if len(body.names) != n_features:
        raise PLSError(
            f"{name}, line {sizes.line} promises {counted(n_features, 'feature')}, but there are "
            f"{len(body.names):,}. The file is cut off or damaged."
        )
    notes = (f"{name}: its columns about the samples are {listing(samples.columns, 20)}.",) if lines else ()
    samples, features = (frame.mask(frame.isin(NO_LABEL), None) for frame in (samples, body.about))
    return Annotated(body.numbers.T, samples, features, notes=notes).table(name, options, turned=True)


def _sizes(version: Row, sizes: Row, name: str) -> list[int]:
    """The numbers of features and of samples, of the columns about features and of the rows about samples."""
    if version.cells[0] not in SIZES:
        raise PLSError(f"{name} starts with {version.cells[0][:40]!r}, but a GCT file starts with #1.2 or #1.3.")
    count, cells = SIZES[version.cells[0]], " ".join(sizes.cells).split()
    if len(cells) != count or not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        raise PLSError(f"{name}, line {sizes.line} should hold {count} whole numbers, the sizes of the table.")
    numbers = [int(cell) for cell in cells]
    return numbers if count == 4 else [*numbers, 1, 0]


GCT = Reader(
    read_gct,
    endings=(".gct",),
    words=".gct",
    options=FIXED_OPTIONS,
    gzipped=True,
    handles_samples_in=True,
    format="gct",
    title="a GCT file",
    first_line=r"#1\.[23]\s*$",
)


def read_cls(path: Path, options: ReadOptions) -> Table:
    with reading(path, "table"), open_text(path, options.encoding) as file:
        lines = [line.strip() for line in file if line.strip()]
    if len(lines) < 3 or not lines[1].startswith("#"):
        raise PLSError(
            f"{path.name} is cut off, or is no CLS file: that has a line of sizes or #numeric, "
            "a line of names after a #, and then a label for each sample."
        )
    is_numeric = lines[0].lower() == "#numeric"
    columns = _profiles(lines[1:], path.name) if is_numeric else {"class": _classes(lines, path.name)}
    # With an index of its own, no column is taken for the IDs.
    frame = pd.DataFrame(columns).rename_axis("")
    table = replace(from_frame(frame, path.name), ids=None, id_name=None, keys=(), vector=len(columns) == 1)
    if is_numeric:
        table.refuse_text()
    return table


def _classes(lines: list[str], name: str) -> list[str]:
    sizes, names, labels = lines[0].split(), lines[1][1:].split(), " ".join(lines[2:]).split()
    if len(sizes) != 3 or not all(size.isdecimal() and len(size) < 19 for size in sizes):
        raise PLSError(f"{name}, line 1 should hold the number of samples, the number of classes, and 1.")
    if len(labels) != int(sizes[0]):
        raise PLSError(
            f"{name} promises {counted(int(sizes[0]), 'sample')}, but has {counted(len(labels), 'label')}. "
            "The file is cut off or damaged."
        )
    used = list(dict.fromkeys(labels))
    if not len(used) == len(names) == len(set(names)) == int(sizes[1]):
        raise PLSError(
            f"{name} promises {counted(int(sizes[1]), 'class')}, but names {listing(names) if names else 'none'} "
            f"and has the labels {listing(used)}."
        )
    if set(used) == set(names):
        return labels
    folded = {each.casefold(): each for each in names}
    if len(folded) == len(names) and folded.keys() == {label.casefold() for label in used}:
        return [folded[label.casefold()] for label in labels]
    if all(label.isdecimal() for label in used) and used != sorted(used, key=lambda label: (len(label), label)):
        raise PLSError(
            f"{name} is ambiguous: its labels first appear in the order {listing(used)}. GSEA gives the name "
            f"{names[0]!r} to the first of them, and GenePattern to the lowest. Write names in place of the numbers."
        )
    by_label = dict(zip(used, names, strict=True))
    for label, own in by_label.items():
        others = [each for each in names if _spells(label, each)]
        if others and own not in others:
            raise PLSError(
                f"{name} is ambiguous: by its place, the label {label!r} means the class {own!r}, but it reads like "
                f"{others[0]!r}. Spell the labels as line 2 spells the classes."
            )
    return [by_label[label] for label in labels]


def _spells(label: str, name: str) -> bool:
    """Whether one is the start of the other, as N is of normal. Numbers only count the classes."""
    first, second = label.casefold(), name.casefold()
    return not label.isdecimal() and (first.startswith(second) or second.startswith(first))


def _profiles(lines: list[str], name: str) -> dict[str, list[str]]:
    """Each is a name after a #, and then a number for each sample."""
    profiles: dict[str, list[str]] = {}
    values: list[str] = []
    for line in lines:
        if not line.startswith("#"):
            values += line.split()
        elif (title := line[1:].strip()) in profiles:
            raise PLSError(f"{name} has two phenotypes called {title!r}.")
        else:
            values = profiles[title] = []
    lengths = {len(each) for each in profiles.values()}
    if len(lengths) > 1 or 0 in lengths:
        raise PLSError(f"{name} is cut off or damaged: its phenotypes have {listing(sorted(lengths))} values.")
    return profiles


CLS = Reader(
    read_cls,
    endings=(".cls",),
    words=".cls",
    options=("encoding",),
    handles_samples_in=True,
    format="cls",
    title="a CLS file",
)


def is_gmt(path: object) -> bool:
    """Whether this is the name of a GMT file, gzipped or not."""
    return isinstance(path, str | Path) and str(path).lower().removesuffix(".gz").endswith(".gmt")


def read_gmt(path: Path, encoding: str | None = None) -> dict[str, list[str]]:
    """The members of each set, by its name."""
    sets: dict[str, list[str]] = {}
    with reading(path, "GMT file"), open_text(path, encoding) as file:
        lines = list(file)
    for line, text in enumerate(lines, 1):
        cells = [cell.strip().strip('"') for cell in text.split("\t")]  # a description may hold a lone quote
        if not any(cells) or cells[0].startswith("#"):
            continue
        if not cells[0] or len(cells) < 2:
            raise PLSError(f"{path}, line {line} needs a set's name, a description and its members, separated by tabs.")
        if cells[0] in sets:
            raise PLSError(f"{path}, line {line} repeats the set {cells[0]!r}.")
        sets[cells[0]] = [cell for cell in cells[2:] if cell]
    if not any(sets.values()):
        raise PLSError(f"{path} holds no sets.")
    return sets
