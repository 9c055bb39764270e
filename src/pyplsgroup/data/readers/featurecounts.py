"""The count table of Subread's featureCounts."""

from pathlib import Path

import pandas as pd

from ...errors import PLSError
from ..read_options import ReadOptions
from ..table import Table
from .annotated import Annotated
from .fixed import FIXED_OPTIONS, lines_of, next_line, read_body
from .reader import Reader
from .sample_names import name_forms

HEADER = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]


def read_featurecounts(path: Path, options: ReadOptions) -> Table:
    rows = lines_of(path, options, always_ended=True)
    header = next_line(rows, path.name, "its header")
    while header.cells[0].startswith("#"):
        header = next_line(rows, path.name, "its header")
    if header.cells[: len(HEADER)] != HEADER:
        raise PLSError(
            f"{path.name}, line {header.line} should start with {', '.join(HEADER)}, as featureCounts writes it. "
            "If the file has been edited, read it with `format: table` and `samples_in: columns`."
        )
    first = _first_sample(header.cells, path, options)
    body = read_body(rows, header, path.name, options, range(first, len(header.cells)), range(1, first))
    features = body.about.assign(**{each: body.about[each].map(_once, "ignore") for each in ("Chr", "Strand")})
    names, *longer = name_forms(header.cells[first:])
    notes = (f"{path.name}: {', '.join(features.columns)} describe the features, and are not samples.",)
    return Annotated(body.numbers.T, pd.DataFrame(index=names), features, tuple(longer), notes).table(
        path.name, options, turned=True
    )


def _first_sample(header: list[str], path: Path, options: ReadOptions) -> int:
    """The columns of --extraAttributes stand between Length and the samples. The command in line 1 names them."""
    command = next_line(lines_of(path, options), path.name, "its header").cells[0].replace('"', " ").split()
    extra = command[command.index("--extraAttributes") + 1 :][:1] if "--extraAttributes" in command else []
    attributes = {*"".join(extra).split(","), "gene_name", "gene_biotype", "gene_type"}
    first = len(HEADER)
    while first < len(header) and header[first] in attributes:
        first += 1
    return first


def _once(cell: str) -> str:
    """A gene's chromosome or strand is repeated for each of its exons."""
    return ";".join(dict.fromkeys(cell.split(";")))


FEATURECOUNTS = Reader(
    read_featurecounts,
    endings=(),
    words="featureCounts",
    options=FIXED_OPTIONS,
    handles_samples_in=True,
    format="featurecounts",
    title="featureCounts' table",
    first_line=r'"?# Program:featureCounts|' + "\t".join(HEADER) + "\t",
)
