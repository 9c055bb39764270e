"""Writing the files of a results folder."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pandas as pd

from ..engine.files import writing
from ..runtime.parallel import meanwhile
from .csvfile import write_csv
from .folder import replacing_results
from .record import json_text, record
from .results import Results
from .tables import tables


def _write_tables(by_file: dict[str, pd.DataFrame], folder: Path) -> None:
    for name, table in by_file.items():
        write_csv(table, folder / name)


def write_results(results: Results, folder: Path, inputs: Iterable[Path]) -> list[str]:
    """Gives the names of the model's file and the tables. `inputs` are never overwritten."""
    with replacing_results(folder, inputs) as stage:
        writing.save(results.model, stage / "model.npz")
        by_file = {f"{name}.csv": table for name, table in tables(results).items()}
        written = sorted(["model.npz", *by_file])
        with meanwhile(partial(_write_tables, by_file, stage)):  # Arrow releases the GIL, which drawing needs
            from .page import render  # only this needs matplotlib

            (stage / "report.html").write_text(render(results, written), "utf-8", "backslashreplace")
        (stage / "metrics.json").write_text(json_text(record(results) | {"files": written}) + "\n", "utf-8")
    return written
