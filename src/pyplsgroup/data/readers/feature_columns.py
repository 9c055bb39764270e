"""In a plain table with its samples in columns, the columns that describe the features instead."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ...errors import listing
from ..join.ids import is_mostly_words
from ..join.keys import NO_NAME
from ..table import Table, number_advice, transposed
from .cells import MISSING, Row, is_number, is_text
from .fixed import labels_frame
from .header import CORNERS
from .layout import Layout
from .sample_names import with_short_names

_GAP = "[ _.-]?"
# These may hold numbers, or nothing, so only their headers tell.
KNOWN = re.compile(
    rf"chr|chrom|chromosome|seqnames?|strand|(gene|transcript|effective)?{_GAP}length|description|taxonomy|m/?z"
    rf"|entrez({_GAP}gene)?({_GAP}id)?|(gene|probe|protein|transcript){_GAP}(ids?|names?|symbols?)|symbol"
    rf"|retention{_GAP}time|row (id|m/z|retention time)",
    re.IGNORECASE,
)
# These could be the names of samples, so they count only beside one of the above.
COMPANIONS = re.compile(r"start|end|stop|width|pos|position|rt", re.IGNORECASE)
PLACES = re.compile(r"chr|chrom|chromosome|seqnames?|m/?z", re.IGNORECASE)


def are_known(header: list[str]) -> list[bool]:
    """Which of these headers say that their columns describe features."""
    has_place = any(map(PLACES.fullmatch, header))
    return [bool(KNOWN.fullmatch(cell) or (has_place and COMPANIONS.fullmatch(cell))) for cell in header]


def find_feature_columns(sample: list[Row], layout: Layout) -> list[int]:
    """Their positions, from the first rows. The first column is left to be the names."""
    rows = [
        [cell.strip() for cell in row.cells[layout.left : layout.right]]
        for row in sample
        if row.line >= layout.first_line
    ]
    rows = [cells for cells in rows if len(cells) == layout.width]
    header = layout.header or [""] * layout.width
    named = _by_header(header)
    measured = [cells for cells in rows if any(map(is_number, cells[1:]))]  # unlike a row of classes
    found = [j for j in range(1, layout.width) if j in named or _holds_words(measured, j)]
    has_corner = layout.header is not None and bool(header[0].lower() in CORNERS or KNOWN.fullmatch(header[0]))
    starts_with_names = 1 in found or has_corner or any(is_text(cells[0]) for cells in rows)
    return found if starts_with_names and len(found) < layout.width - 1 else []


def _by_header(header: list[str]) -> set[int]:
    """The columns whose headers show that they are no samples."""
    known = are_known(header)
    return {j for j, cell in enumerate(header) if known[j] or (cell and NO_NAME.fullmatch(cell))}


def with_columns_as_samples(table: Table) -> Table:
    """Turn a table of a format that has types, such as Parquet."""
    header = [] if table.columns is None or table.ids is None else table.columns.tolist()
    described = _by_header(header)
    for j in table.text if header else ():
        labels = pd.Series(table.labels(j)).dropna()
        if labels.nunique() > 1 and is_mostly_words(labels):
            described.add(j)
    if not described or len(described) == table.width:
        table.refuse_text()
        return with_short_names(transposed(table))
    samples = table.block(np.delete(np.arange(table.width), list(described)))
    features = pd.DataFrame({header[j]: table.labels(j) for j in sorted(described)}, table.ids)
    notes = (*table.notes, features_note(table.name, features))
    numbers = replace(table, values=samples.values, columns=samples.columns, notes=notes)
    return with_short_names(replace(transposed(numbers), features=features))


def features_note(name: str, features: pd.DataFrame) -> str:
    return f"{name}: took {listing(features.columns, 12)} as describing the features, not as samples."


def _holds_words(rows: list[list[str]], j: int) -> bool:
    """A failed sample, with `n.d.` throughout, is a fault to report. So are numbers that are badly written."""
    if all(is_number(cells[j]) for cells in rows[:3]):  # this settles most columns of a wide table
        return False
    filled = [cells[j] for cells in rows if cells[j] not in MISSING]
    words = [cell for cell in filled if is_text(cell) and not number_advice(cell)]
    return len(words) > 0.9 * len(filled) and len(set(words)) > 1


def features_of(first: pd.Index, described: dict[int, pd.Index], header: list[str] | None) -> pd.DataFrame:
    """Indexed by the first column, unless that is a leftover row index and the second can name the features."""
    headers = header or [f"column{j + 1}" for j in range(max(described) + 1)]
    columns = {headers[j]: cells.tolist() for j, cells in described.items()}
    second = described.get(1)
    if second is not None and second.is_unique and "" not in second and _is_row_index(first, headers[0]):
        del columns[headers[1]]
        return labels_frame({headers[0] or "index": first.tolist()} | columns, second)
    return labels_frame(columns, first)


def _is_row_index(cells: pd.Index, header: str) -> bool:
    """Whole numbers with no name that rise, with at most the gaps that a filter leaves."""
    if not (NO_NAME.fullmatch(header) or header == "X") or not cells.str.fullmatch(r"[0-9]{1,9}").all():
        return False
    numbers = cells.astype(int).to_numpy()
    return bool((np.diff(numbers) > 0).all() and numbers[-1] < 10 * len(numbers))
