"""Writing a table so that a spreadsheet keeps text as text."""

import csv
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..data.readers.cells import NUMBER
from ..runtime.parallel import checkpoint, default_threads, results_in_order

FORMULA = r"^(\s*[=+\-@][\s\S]|[\t\r])"
BATCH_CELLS, LEAST_ROWS = 400_000, 50
MOST_THREADS = 8  # each holds a batch as text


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


def write_csv(frame: pd.DataFrame, target: Path | IO[str], threads: int | None = None) -> None:
    """Numbers are written in full. The index is not written."""
    if isinstance(target, Path):
        with target.open("w", encoding="utf-8", newline="") as file:
            _write(frame, file, f"Writing {target.name}", threads)
    else:
        _write(frame, target, None, threads)


def _write(frame: pd.DataFrame, target: IO[str], label: str | None, threads: int | None) -> None:
    header = _inert(pa.array([str(name) for name in frame.columns]))
    csv.writer(target, lineterminator="\n").writerow(header.to_pylist())
    columns = {}
    for j in range(frame.shape[1]):
        checkpoint()
        columns[str(j)] = _column(frame.iloc[:, j])
    table = pa.table(columns)
    options = pa.csv.WriteOptions(include_header=False, quoting_style="needed" if _needs_quotes(table) else "none")

    def lines(batch: pa.RecordBatch) -> str:
        sink = pa.BufferOutputStream()
        pa.csv.write_csv(batch, sink, options)
        return str(sink.getvalue(), "utf-8")

    batches = table.to_batches(max(LEAST_ROWS, BATCH_CELLS // table.num_columns))
    with results_in_order(lines, batches, min(MOST_THREADS, threads or default_threads()), label) as texts:
        target.writelines(texts)
