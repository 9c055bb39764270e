"""In a plain table with its samples in columns, the columns that describe the features instead."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...data.join.ids import is_mostly_words, with_ids
from ...data.join.keys import NO_NAME, Key
from ...data.stores import pick
from ...data.table import Table, TextCell, number_advice, transposed
from ...errors import listing
from .cells import MISSING, Row, is_number, is_text
from .fixed import labels_frame
from .layout import AXES, CORNERS, Layout

_GAP = "[ _.-]?"
# These may hold numbers, or nothing, so only their headers tell.
KNOWN = re.compile(
    rf"chr|chrom|chromosome|seqnames?|strand|(gene|transcript|effective)?{_GAP}length|description|taxonomy|m/?z|mzmed"
    rf"|entrez({_GAP}gene)?({_GAP}id)?|(gene|probe|protein|transcript){_GAP}(ids?|names?|symbols?)|symbol"
    rf"|retention{_GAP}time|row (id|m/z|retention time)",
    re.IGNORECASE,
)
# These could be the names of samples, so they count only beside one of the above.
COMPANIONS = re.compile(r"start|end|stop|width|pos|position|rt", re.IGNORECASE)
ENDS_IN_ID = re.compile(r".*[ _.-]id", re.IGNORECASE)
PLACES = re.compile(r"chr|chrom|chromosome|seqnames?|m/?z|mzmed", re.IGNORECASE)
_ALIGNMENT = re.compile(r"(?:.*[/\\])?(?P<file>(?P<sample>[^/\\]+)\.(?:bam|sam|cram))", re.IGNORECASE)
LFQ = "LFQ intensity "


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
    rows = [cells + [""] * (layout.width - len(cells)) for cells in rows]
    header = layout.header or [""] * layout.width
    named = _by_header(header)
    measured = [cells for cells in rows if any(map(is_number, cells[1:]))]  # unlike a row of classes
    found = [j for j in range(1, layout.width) if j in named or _holds_words(measured, j)]
    has_corner = layout.header is not None and (header[0].lower() in CORNERS or _names_features(header[0]))
    starts_with_names = 1 in found or has_corner or any(is_text(cells[0]) for cells in rows)
    return found if starts_with_names and len(found) < layout.width - 1 else []


def _by_header(header: list[str]) -> set[int]:
    """The columns whose headers show that they are no samples."""
    known = are_known(header)
    found = {j for j, cell in enumerate(header) if known[j] or (cell and NO_NAME.fullmatch(cell))}
    if len(header) > 2 and _is_unnamed(header[0]) and _names_features(header[1]):
        found.add(1)
    return found


def _is_unnamed(header: str) -> bool:
    """Whether this is what a program calls a row index that it has written and read back."""
    return header == "X" or NO_NAME.fullmatch(header) is not None


def _names_features(header: str) -> bool:
    """Whether a leading column with this header holds the features' names, even if those are numbers."""
    return bool(AXES.fullmatch(header) or KNOWN.fullmatch(header))


def with_columns_as_samples(table: Table) -> Table:
    """Turn a table of a format that has types, such as Parquet."""
    table = _with_feature_names(table)
    header = [] if table.columns is None or table.ids is None else table.columns.tolist()
    described = _by_header(header)
    for j in table.text if header else ():
        labels = pd.Series(table.labels(j)).dropna()
        if labels.nunique() > 1 and is_mostly_words(labels):
            described.add(j)
    if not described or len(described) == table.width:
        return _turned(table, np.arange(table.width))
    features = pd.DataFrame({header[j]: table.labels(j) for j in sorted(described)}, table.ids)
    turned = _turned(table, np.delete(np.arange(table.width), list(described)))
    return replace(turned, features=features, notes=(*table.notes, features_note(table.name, features)))


def _with_feature_names(table: Table) -> Table:
    """The table with names for rows that are only numbered: a first column such as `m/z`, or else one of IDs."""
    is_numbered = table.ids is None or _is_row_index(table.ids, table.id_name or "")
    if table.columns is None or not is_numbered:
        return table
    first = next((header for header in table.columns[:2] if not _is_unnamed(header)), "")
    if not _names_features(first):
        named = (j for j in table.text if ENDS_IN_ID.fullmatch(table.columns[j]))
        distinct = next((j for j in named if pd.Series(table.labels(j)).nunique() == len(table)), None)
        return table if distinct is None else with_ids(table, table.columns[distinct])
    if first != table.columns[0]:  # the leftover index goes
        table = with_ids(table, table.columns[0])
    return with_ids(table, first)


def _turned(table: Table, samples: np.ndarray) -> Table:
    """These columns as rows. Text in one is a fault only if the join keeps that sample."""
    values = pick(table.values, samples)
    turned = transposed(
        replace(table, values=values, columns=None if table.columns is None else table.columns[samples])
    )
    typed = {k: np.asarray(table.labels(j)) for k, j in enumerate(samples.tolist()) if j in table.text}
    text: dict[int, TextCell] = {}
    for k, labels in typed.items():
        is_word = np.isnan(turned.values[k : k + 1][0]) & pd.notna(labels)
        text = {i: TextCell(k, str(labels[i])) for i in np.flatnonzero(is_word).tolist()} | text

    def cells(feature: int) -> np.ndarray:
        row = turned.labels(feature).astype(object)
        row[list(typed)] = [labels[feature] for labels in typed.values()]
        return row

    return with_short_names(replace(turned, text=text, cells=cells) if text else turned)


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
    """Indexed by the first column. A leftover row index gives way to the second, and repeated names to distinct IDs."""
    headers = header or [f"column{j + 1}" for j in range(max(described) + 1)]
    columns = {headers[j]: cells.tolist() for j, cells in described.items()}
    if _is_row_index(first, headers[0]):
        candidates = [1]
    else:
        candidates = [] if first.is_unique else [j for j in described if ENDS_IN_ID.fullmatch(headers[j])]
    for j in candidates:
        if j in described and described[j].is_unique and "" not in described[j]:
            del columns[headers[j]]
            return labels_frame({headers[0] or "index": first.tolist()} | columns, described[j])
    return labels_frame(columns, first)


def _is_row_index(cells: pd.Index, header: str) -> bool:
    """Whole numbers with no name that rise, with at most the gaps that a filter leaves."""
    if not _is_unnamed(header) or not cells.str.fullmatch(r"[0-9]{1,9}").all():
        return False
    numbers = cells.astype(int).to_numpy()
    return bool((np.diff(numbers) > 0).all() and numbers[-1] < 10 * len(numbers))


def name_forms(names: Sequence[str]) -> list[pd.Index]:
    """The names from their shortest form to the full one. A form that would make two alike is left out."""
    files = [_ALIGNMENT.fullmatch(name) for name in names]
    samples = [file["sample"] if file else name.removeprefix(LFQ) for file, name in zip(files, names, strict=True)]
    if samples == list(names):
        return [pd.Index(names)]
    without_folder = [file["file"] if file else name for file, name in zip(files, names, strict=True)]
    shorter = [pd.Index(samples), pd.Index(without_folder)]
    return [*(form for form in shorter if form.is_unique), pd.Index(names)]


def with_names(table: Table, forms: Sequence[pd.Index]) -> Table:
    """The first form gives the IDs, and a sample sheet may have any."""
    return replace(table, ids=forms[0], keys=tuple(Key(None, form, declared=True) for form in forms))


def with_short_names(table: Table) -> Table:
    if table.ids is None or len(forms := name_forms(table.ids.tolist())) == 1:
        return table
    return with_names(table, forms)
