"""QIIME's feature table, as `biom convert --to-tsv` writes it."""

import re
from pathlib import Path

import pandas as pd

from ...errors import PLSError
from ..read_options import ReadOptions
from ..table import Table
from .annotated import Annotated
from .fixed import FIXED_OPTIONS, lines_of, next_line, read_body
from .reader import Reader

TAXONOMY = re.compile(r"taxonomy|taxon|consensus ?lineage", re.IGNORECASE)
RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species")
_PREFIX = re.compile(r"^([a-z]|D_\d+)__")  # as in g__Blautia


def read_qiime(path: Path, options: ReadOptions) -> Table:
    name, rows = path.name, lines_of(path, options)
    header = next_line(rows, name, "its header")
    while len(header.cells) == 1 and header.cells[0].startswith("#"):
        header = next_line(rows, name, "its header")
    if len(header.cells) == 1:
        raise PLSError(f"{name}, line {header.line} should be a header of samples, with tabs between them. See `sep`.")
    others = range(1, len(header.cells))
    described = [j for j in others if TAXONOMY.fullmatch(header.cells[j])]
    measured = [j for j in others if j not in described]
    body = read_body(rows, header, name, options, measured, described)
    features, notes = body.about, []
    if described:
        features = pd.concat([features, _ranks(features.iloc[:, 0])], axis=1)
        notes.append(f"{name}: {', '.join(features.columns)} describe the features, and are not samples.")
    samples = pd.DataFrame(index=[header.cells[j] for j in measured])
    return Annotated(body.numbers.T, samples, features, notes=tuple(notes)).table(name, options, turned=True)


def _ranks(taxonomy: pd.Series) -> pd.DataFrame:
    """A column for each rank. A name that several lineages share, such as `uncultured`, gets its lineage before it."""
    lineages = [[_PREFIX.sub("", part.strip()) for part in cell.split(";")] for cell in taxonomy.fillna("")]
    ranks = {}
    for depth, rank in enumerate(RANKS[: max(map(len, lineages))]):
        names = pd.Series([parts[depth] if depth < len(parts) else "" for parts in lineages])
        whole = pd.Series(["; ".join(parts[: depth + 1]) for parts in lineages])
        labels = names.where(whole.groupby(names).transform("nunique") == 1, whole)
        ranks[rank] = [label if name.strip("_") else None for label, name in zip(labels, names, strict=True)]
    return pd.DataFrame(ranks, taxonomy.index, dtype=object)


QIIME = Reader(
    read_qiime,
    endings=(),
    words="QIIME",
    options=FIXED_OPTIONS,
    handles_samples_in=True,
    format="qiime",
    title="QIIME's feature table",
    first_line=r'"?(# Constructed from biom file\s*$|# ?QIIME v.* OTU table\s*$|#OTU ID"?\t)',
)
