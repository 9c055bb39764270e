"""Writing a table so that a spreadsheet keeps text as text."""

import csv
import io
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..data.readers.cells import NUMBER

FORMULA = r"^(\s*[=+\-@][\s\S]|[\t\r])"
BATCH_ROWS = 20_000


def _inert(cells: pa.Array) -> pa.Array:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    runs = pc.and_not(pc.match_substring_regex(cells, FORMULA), pc.match_substring_regex(cells, NUMBER))
    return pc.if_else(runs, pc.replace_substring_regex(cells, "^", "'", max_replacements=1), cells)


def _column(values: pd.Series) -> pa.Array:
    if values.dtype.kind in "iuf":
        return pa.array(values.to_numpy(values.dtype.newbyteorder("=")), from_pandas=True)
    return _inert(pa.array(values.astype(str).to_numpy(object), pa.string(), mask=values.isna().to_numpy()))


def _needs_quotes(table: pa.Table) -> bool:
    texts = [cells for cells in table.columns if cells.type == pa.string()]
    return any(pc.any(pc.match_substring_regex(cells, '[,"\r\n]')).as_py() for cells in texts)


def holds_predictions(path: Path) -> bool:
    """Whether a file has the columns that `predict` writes, and no others."""
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        if file.read(len("sample,")) != "sample,":
            return False
        try:
            names = next(csv.reader(file), [])
        except csv.Error:
            return False
    has_prediction = any(name.startswith("predicted") for name in names)
    return has_prediction and all(name.startswith(("predicted", "observed", "score_")) for name in names)


def write_csv(frame: pd.DataFrame, target: Path | IO[str]) -> None:
    """Numbers are written in full. The index is not written."""
    if isinstance(target, Path):
        with target.open("w", encoding="utf-8", newline="") as file:
            write_csv(frame, file)
        return
    header = _inert(pa.array([str(name) for name in frame.columns]))
    csv.writer(target, lineterminator="\n").writerow(header.to_pylist())
    table = pa.table({str(j): _column(frame.iloc[:, j]) for j in range(frame.shape[1])})
    options = pa.csv.WriteOptions(include_header=False, quoting_style="needed" if _needs_quotes(table) else "none")
    for batch in table.to_batches(BATCH_ROWS):
        sink = io.BytesIO()
        pa.csv.write_csv(batch, sink, options)
        target.write(sink.getvalue().decode())
