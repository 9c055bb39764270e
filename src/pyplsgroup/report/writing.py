"""Writing the files of a results folder."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ..engine.files import writing
from ..runtime.files import files_under
from ..runtime.parallel import default_threads, meanwhile
from ..runtime.startup import collector_paused
from .csvfile import write_csv
from .folder import results_in
from .record import json_text, record
from .results import Results
from .tables import tables

if TYPE_CHECKING:
    from .gallery import Exhibit


def _write_tables(by_file: dict[str, pd.DataFrame], folder: Path) -> None:
    for name, table in by_file.items():
        write_csv(table, folder / name, max(1, default_threads() - 1))  # drawing has the other


def _write_figure(exhibit: "Exhibit", folder: Path) -> None:
    path, figure = folder / exhibit.stem, exhibit.figure
    path.parent.mkdir(exist_ok=True)
    path.with_suffix(".svg").write_text(figure.svg, "utf-8")
    if figure.pdf is not None:
        path.with_suffix(".pdf").write_bytes(figure.pdf)
    write_csv(figure.table, path.with_suffix(".csv"))


def write_results(results: Results, folder: Path, inputs: Iterable[Path]) -> list[str]:
    """Gives the names of all the files but the page and metrics.json. `inputs` are never overwritten."""
    with results_in(folder, inputs).staged() as stage:
        writing.save(results.model, stage / "model.npz")
        by_file = {f"{name}.csv": table for name, table in tables(results).items()}
        with meanwhile(partial(_write_tables, by_file, stage)):  # Arrow releases the GIL, which drawing needs
            with collector_paused():
                from . import gallery, page
            exhibits = gallery.exhibits(results)
            for exhibit in exhibits:
                _write_figure(exhibit, stage)
            text = page.render(results, exhibits, sorted(["model.npz", *by_file]))
        written = files_under(stage)
        (stage / "report.html").write_text(text, "utf-8", "backslashreplace")
        (stage / "metrics.json").write_text(json_text(record(results) | {"files": written}) + "\n", "utf-8")
    return written
