"""MaxQuant's protein groups: proteinGroups.txt, or any table with its header."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.read_options import ReadOptions
from ...data.table import Table
from ...errors import PLSError, counted, listing, warn
from ..reader import Reader
from ..text.cells import PROBED, Row, find_decimal
from ..text.fixed import FIXED_OPTIONS, Body, lines_of, next_line, read_body
from .annotated import Annotated

NAMES = "Protein IDs"
SPELLINGS = {"protein ids", "protein.ids", "protein_ids"}  # R and others put a mark for each space
TITLE_ROWS = 10  # in which the header is looked for
PROBED_ROWS = 50
ABOUT = ("Majority protein IDs", "Protein names", "Gene names", "Fasta headers")

# A sample's column is headed by a layer and then its name. The first layer is the default.
INTENSITIES = (
    "LFQ intensity",
    "Intensity",
    "iBAQ",
    "Top3",
    "Reporter intensity corrected",
    "Reporter intensity not corrected",
    "Reporter intensity",
)
COUNTS = ("MS/MS count", "Peptides", "Razor + unique peptides", "Unique peptides", "Reporter intensity count")
NO_SAMPLE = ("iBAQ peptides",)

# The rows that are dropped, the columns that mark them in one version or another, and how their names start.
MARKS = {
    "decoy": (("Reverse", "Decoy"), "REV__"),
    "contaminant": (("Potential contaminant", "Contaminant"), "CON__"),
    "site-only row": (("Only identified by site",), None),
}
MARKING = [header for headers, _ in MARKS.values() for header in headers]


def _plain(header: str) -> str:
    """As R would write a header, in lower case. Each character keeps its place."""
    return re.sub(r"[\W_]", ".", header.strip()).lower()


def _places(header: Sequence[str], names: Sequence[str]) -> dict[int, str]:
    """The columns that have these names, with MaxQuant's spelling of each."""
    spellings = {_plain(name): name for name in names}
    return {j: spellings[_plain(cell)] for j, cell in enumerate(header) if _plain(cell) in spellings}


def _layers(header: Sequence[str]) -> dict[str, list[int]]:
    """The positions of each layer's columns. A header belongs to the longest layer that it starts with."""
    found: dict[str, list[int]] = {layer: [] for layer in (*INTENSITIES, *COUNTS)}
    starts = {layer: _plain(layer) + "." for layer in sorted(found, key=len, reverse=True)}
    no_sample = _places(header, NO_SAMPLE)
    for j, cell in enumerate(map(_plain, header)):
        layer = next((layer for layer, start in starts.items() if cell.startswith(start)), None)
        if layer is not None and j not in no_sample:
            found[layer].append(j)
    return {layer: columns for layer, columns in found.items() if columns}


def _is_header(cells: Sequence[str]) -> bool:
    """Whether these are MaxQuant's names of proteins and intensities, rather than those of a table made from them."""
    if SPELLINGS.isdisjoint(cell.strip().lower() for cell in cells[:PROBED]):
        return False
    layers = _layers(cells)
    return INTENSITIES[0] in layers or bool(layers and _places(cells, [ABOUT[0], *MARKING]))


def header_line(sample: list[Row], options: ReadOptions) -> int | None:
    """Where MaxQuant's header is among the first rows of a text table or sheet, if they are to be read as its."""
    if options.format not in (None, MAXQUANT.format):
        return None
    lines = (row.line for row in sample[:TITLE_ROWS] if _is_header(row.cells))
    return next(lines, 1 if options.format else None)


def recognised(table: Table, options: ReadOptions) -> Table:
    """A table of a format that has types, such as Parquet: its protein groups if it is MaxQuant's, or else itself."""
    if options.format not in (None, MAXQUANT.format) or table.columns is None or table.lazy is not None:
        return table
    texts = [table.id_name or "", *(table.columns[j] for j in table.text)]
    has_names = not SPELLINGS.isdisjoint(header.lower() for header in texts)
    if not options.format and not (has_names and _is_header([table.id_name or "", *table.columns])):
        return table
    columns = {header: table.labels(j) for j, header in enumerate(table.columns)}
    if table.id_name is not None:
        columns.setdefault(table.id_name, np.asarray(table.ids))
    cells = pd.DataFrame(columns).astype("string").fillna("").to_numpy().tolist()
    rows = (Row(line, row) for line, row in enumerate([list(columns), *cells], 1))
    return from_rows(rows, table.name, replace(options, decimal="."))


def read_maxquant(path: Path, options: ReadOptions) -> Table:
    return from_rows(lines_of(path, options, always_ended=True), path.name, options)


def from_rows(rows: Iterator[Row], name: str, options: ReadOptions) -> Table:
    """The rows start with the header."""
    header = next_line(rows, name, "its header")
    sample = list(islice(rows, PROBED_ROWS))
    if sample and all(row.cells[0].isdecimal() and len(row.cells) == len(header.cells) + 1 for row in sample):
        header = Row(header.line, ["", *header.cells])  # R's write.table has no header for its row numbers
    names_in = next(iter(_places(header.cells, [NAMES])), None)
    if names_in is None:
        raise PLSError(
            f"{name}, line {header.line} has no column {NAMES!r}, as MaxQuant's proteinGroups.txt does. "
            "If the file has been edited, read it with `format: table` and `samples_in: columns`."
        )
    layers = _layers(header.cells)
    layer = _chosen(layers, options, name)
    marks = _places(header.cells, MARKING)
    described = _places(header.cells, ABOUT) | marks
    header = Row(header.line, [described.get(j, cell) for j, cell in enumerate(header.cells)])
    options = replace(options, decimal=options.decimal or find_decimal(sample, name, "", starts_with_names=True))
    body = read_body(
        chain(sample, rows), header, name, options, layers[layer], sorted(described), names_in, marks=list(marks)
    )
    kept, dropped = _kept(body, name)
    values = body.numbers[kept]
    notes = [f"{name} was read as MaxQuant's protein groups.", f"{name}: took {layer}, and dropped {dropped}."]
    if layer in INTENSITIES and (zeros := int((values == 0).sum())):
        values[values == 0] = np.nan
        notes.append(f"{name}: took {counted(zeros, 'zero')} as missing.")
    headers = {each: pd.Index([header.cells[j] for j in columns]) for each, columns in layers.items()}
    samples = pd.DataFrame(index=headers[layer].str[len(layer) + 1 :])
    features = body.about.loc[kept, ~body.about.columns.isin(MARKING)]
    table = Annotated(values.T, samples, features, (headers[layer],), tuple(notes)).table(name, options, turned=True)
    return replace(table, format=MAXQUANT.format, layers=headers if options.layer is None else {})


def warn_of_decoys(table: Table) -> None:
    """For a plain table, which may be made from MaxQuant's."""
    if table.columns is not None and len(found := table.columns[table.columns.str.startswith(("REV__", "CON__"))]):
        warn(
            f"{table.name} was read as a plain table, so MaxQuant's decoys and contaminants are features: "
            f"{listing(found, 3)}. Remove them."
        )


def _chosen(layers: dict[str, list[int]], options: ReadOptions, name: str) -> str:
    wanted = options.layer or INTENSITIES[0]
    for layer in layers:
        if _plain(wanted) in (_plain(layer), _plain(layer).removesuffix(".intensity")):
            return layer
    advice = f"Choose one of {listing(layers, 12)} with the read option `layer`." if layers else "Is it cut off?"
    raise PLSError(f"{name} has no columns of {wanted!r} for its samples. {advice}")


def _kept(body: Body, name: str) -> tuple[np.ndarray, str]:
    """Which rows are proteins, and the others in words. A row with several marks counts under the first."""
    kept, counts = np.ones(len(body.names), bool), []
    for kind, (headers, prefix) in MARKS.items():
        marks = body.about.loc[:, body.about.columns.isin(headers)]
        marked = (marks == "+").to_numpy(bool).any(axis=1)
        if not marks.shape[1] and prefix is not None:
            marked = np.asarray(body.names.str.startswith(prefix))
        counts.append(counted(int((kept & marked).sum()), kind))
        kept &= ~marked
    if not kept.any():
        raise PLSError(f"{name} has only decoys, contaminants and site-only rows.")
    return kept, f"{', '.join(counts[:-1])} and {counts[-1]}"


MAXQUANT = Reader(
    read_maxquant,
    endings=(),
    words="MaxQuant",
    options=(*FIXED_OPTIONS, "layer"),
    handles_samples_in=True,
    format="maxquant",
    first_line=r"(id\t)?Protein IDs\t(Majority protein IDs\t.*[iI]ntensity |.*LFQ intensity )",
)
