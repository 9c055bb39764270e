"""MaxQuant's proteinGroups.txt."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...errors import PLSError, counted, listing, warn
from ..read_options import ReadOptions
from ..table import Table
from .annotated import Annotated
from .fixed import FIXED_OPTIONS, Body, lines_of, next_line, read_body
from .reader import Reader

NAMES = "Protein IDs"
ABOUT = ("Majority protein IDs", "Protein names", "Gene names", "Fasta headers")

# A sample's column is headed by a layer and then its name. The first layer is the default.
INTENSITIES = ("LFQ intensity", "Intensity", "iBAQ", "Top3", "Reporter intensity corrected", "Reporter intensity")
COUNTS = ("MS/MS count", "Peptides", "Razor + unique peptides", "Unique peptides", "Reporter intensity count")
NO_SAMPLE = ("iBAQ peptides",)

# The rows that are dropped, the columns that mark them in one version or another, and how their names start.
MARKS = {
    "decoy": (("Reverse", "Decoy"), "REV__"),
    "contaminant": (("Potential contaminant", "Contaminant"), "CON__"),
    "site-only row": (("Only identified by site",), None),
}
MARKING = [header for headers, _ in MARKS.values() for header in headers]


def read_maxquant(path: Path, options: ReadOptions) -> Table:
    name, rows = path.name, lines_of(path, options, always_ended=True)
    header = next_line(rows, name, "its header")
    if NAMES not in header.cells:
        raise PLSError(
            f"{name}, line {header.line} has no column {NAMES!r}, as MaxQuant's proteinGroups.txt does. "
            "If the file has been edited, read it with `format: table` and `samples_in: columns`."
        )
    layers = _layers(header.cells)
    layer = _chosen(layers, options, name)
    described = [j for j, cell in enumerate(header.cells) if cell in (*ABOUT, *MARKING)]
    body = read_body(rows, header, name, options, layers[layer], described, header.cells.index(NAMES))
    kept, dropped = _kept(body, name)
    values = body.numbers[kept]
    notes = [f"{name}: took {layer}, and dropped {dropped}."]
    if layer in INTENSITIES and (zeros := int((values == 0).sum())):
        if _is_read_as_table(options):
            warn(f"With `samples_in`, the zeros of {name} stay zeros. Remove that option to have them missing.")
        else:
            values[values == 0] = np.nan
            notes.append(f"{name}: took {counted(zeros, 'zero')} as missing.")
    headers = {each: pd.Index([header.cells[j] for j in columns]) for each, columns in layers.items()}
    samples = pd.DataFrame(index=headers[layer].str[len(layer) + 1 :])
    features = body.about.loc[kept, ~body.about.columns.isin(MARKING)]
    table = Annotated(values.T, samples, features, (headers[layer],), tuple(notes)).table(name, options, turned=True)
    return replace(table, dropped=tuple(body.names[~kept]), layers=headers if options.layer is None else {})


def warn_of_decoys(table: Table) -> None:
    """For a plain table, which may be MaxQuant's after a spreadsheet has changed its header or separator."""
    if table.columns is not None and len(found := table.columns[table.columns.str.startswith(("REV__", "CON__"))]):
        warn(
            f"{table.name} was read as a plain table, so MaxQuant's decoys and contaminants are features: "
            f"{listing(found, 3)}. Remove them, or see the read options `format` and `sep`."
        )


def _is_read_as_table(options: ReadOptions) -> bool:
    """Specs that turn the file themselves have `missing=drop`, which would now drop every sample with a zero."""
    return options.samples_in == "columns" and options.format is None


def _layers(header: list[str]) -> dict[str, list[int]]:
    """The positions of each layer's columns."""
    found: dict[str, list[int]] = {layer: [] for layer in (*INTENSITIES, *COUNTS)}
    for j, cell in enumerate(header):
        starts = [layer for layer in found if cell.lower().startswith(layer.lower() + " ")]
        if starts and cell not in NO_SAMPLE:
            found[max(starts, key=len)].append(j)
    return {layer: columns for layer, columns in found.items() if columns}


def _chosen(layers: dict[str, list[int]], options: ReadOptions, name: str) -> str:
    default = next(iter(layers), INTENSITIES[0]) if _is_read_as_table(options) else INTENSITIES[0]
    wanted = options.layer or default
    for layer in layers:
        if wanted.lower() in (layer.lower(), layer.lower().removesuffix(" intensity")):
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
    title="MaxQuant's protein groups",
    first_line=r'("?id"?\t)?"?Protein IDs"?\t("?Majority protein IDs|.*LFQ intensity )',
)
