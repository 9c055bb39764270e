"""Tables of counts: those of featureCounts, htseq-count, STAR and QIIME."""

import re
from collections import deque
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.join.ids import with_ids
from ...data.read_options import ReadOptions
from ...data.stores import pick
from ...data.table import Table, check_distinct
from ...errors import PLSError, listing
from ..reader import Reader
from ..text.cells import Row, is_number
from ..text.delimited import DELIMITED, find_separator, read_delimited
from ..text.feature_columns import name_forms, with_names
from ..text.fixed import FIXED_OPTIONS, cells_of, lines_of, next_line, read_body
from .annotated import Annotated

HEADER = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
_KINDS = ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
COUNTERS = [prefix + kind for prefix in ("__", "X__", "") for kind in _KINDS]  # R adds the X; early versions had no __
COUNTERS += ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]  # STAR's
STRANDS = ["unstranded", "forward", "reverse"]  # STAR's three columns
_SURE = [counter for counter in COUNTERS if counter not in ("ambiguous", "not_aligned")]  # these could be anything
_COUNTER_IN_HEADER = re.compile(r".\W(X?__)?(no_feature|alignment_not_unique|N_noFeature)\b")
_ENDINGS = re.compile(
    r"((^|[._-])(htseq|counts?)|[._-]?ReadsPerGene|\.(txt|tsv|tab|csv|out|bam|sam|gz))+$", re.IGNORECASE
)
TAXONOMY = re.compile(r"taxonomy|taxon|consensus ?lineage", re.IGNORECASE)
RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species")
_PREFIX = re.compile(r"^([a-z]|D_\d+)__")  # as in g__Blautia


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


def has_counters(table: Table) -> bool:
    """Whether a file that was read as a plain table is HTSeq's or STAR's."""
    if 0 in table.text and table.text[0].text in _SURE:  # the genes are numbered
        return True
    return any(names is not None and names.isin(_SURE).any() for names in (table.ids, table.columns))


def read_htseq(path: Path, options: ReadOptions) -> Table:
    rows = lines_of(path, options)
    first = next_line(rows, path.name, "its first line")
    last = deque(chain([first], rows), maxlen=1)[0].cells
    if last[0] in COUNTERS and last[1:2] == [""] and last[-1]:
        table = _with_attributes(path, options, first, last)
    else:
        table = _as_plain_table(path, options, first.cells)
    if table.columns is None:
        raise PLSError(f"{path.name} has no genes in its first column, as the output of htseq-count does.")
    if len(table) == 1 and table.ids is None:
        _refuse_cut_off(table.columns, path.name)
        table = with_names(table, [pd.Index([form]) for form in _names_of(path)])
    table = _without_counters(table, table.columns)
    return with_ids(table, False) if options.id is False else table


def read_star(path: Path, options: ReadOptions) -> Table:
    """One sample's ReadsPerGene.out.tab."""
    strand = options.layer or STRANDS[0]
    if strand not in STRANDS:
        raise PLSError(f"{path.name} has no counts {strand!r}. The read option `layer` is one of {listing(STRANDS)}.")
    rows = lines_of(path, replace(options, sep=options.sep or find_separator(path, options)), always_ended=True)
    body = read_body(rows, Row(0, ["gene", *STRANDS]), path.name, options, [1 + STRANDS.index(strand)])
    check_distinct(body.names, "feature names", path.name)
    note = f"{path.name}: took the {strand} counts. The read option `layer` chooses among {listing(STRANDS)}."
    genes = body.names.rename(None)
    table = _without_counters(Table(path.name, body.numbers.T, genes, notes=(note,)), genes)
    return table if options.id is False else with_names(table, [pd.Index([form]) for form in _names_of(path)])


def _as_plain_table(path: Path, options: ReadOptions, first: list[str]) -> Table:
    """Whoever merged the files chose the separator, and may have turned the table."""
    is_turned = _COUNTER_IN_HEADER.search("\t".join(first)) is not None
    is_one_sample = len(first) == 2 and first[0] != "" and is_number(first[1])
    header = False if is_one_sample and options.header is None else options.header
    samples_in = "rows" if is_turned else "columns"
    return read_delimited(path, replace(options, samples_in=samples_in, header=header, id=options.id or None))


def _with_attributes(path: Path, options: ReadOptions, first: Row, last: list[str]) -> Table:
    """The columns of --additional-attr may hold numbers. They are told from samples by having no counters."""
    start = next(j for j, cell in enumerate(last) if j and cell)
    has_header = not first.cells[0] or not is_number(first.cells[-1])
    given = cells_of(first, len(last), path.name) if has_header else [""] * len(last)
    header = Row(first.line, [cell or f"column{j + 1}" for j, cell in enumerate(given)])
    rows = islice(lines_of(path, options), int(has_header), None)
    body = read_body(rows, header, path.name, options, range(start, len(last)), range(1, start))
    check_distinct(body.names, "feature names", path.name)
    table = Table(path.name, body.numbers.T, body.names.rename(None), features=body.about)
    return with_names(table, name_forms(header.cells[start:])) if has_header else table


def _refuse_cut_off(names: pd.Index, name: str) -> None:
    if names[-1].startswith("_") and not names[-1].endswith(_KINDS[-1]):
        raise PLSError(f"{name} is cut off: it ends with {names[-1]!r}, and htseq-count ends with __{_KINDS[-1]}.")


def _names_of(path: Path) -> list[str]:
    """The sample's name, and then the others that a sample sheet may have. counts.txt is named after its folder."""
    short = _ENDINGS.sub("", path.name) or path.absolute().parent.name
    return [short, path.name, Path(path.name.removesuffix(".gz")).stem, path.name.split(".")[0]]


def _without_counters(table: Table, names: pd.Index) -> Table:
    is_counter = names.isin(COUNTERS)
    if is_counter.all():
        raise PLSError(f"{table.name} has counters, but no genes.")
    if not is_counter.any():
        return table
    kept = np.flatnonzero(~is_counter)
    text = {k: table.text[j] for k, j in enumerate(kept.tolist()) if j in table.text}
    return replace(
        table,
        values=pick(table.values, kept),
        columns=names[kept],
        text=text,
        cells=lambda j: table.labels(int(kept[j])),
        features=None if table.features is None else table.features[~is_counter],
        notes=(*table.notes, f"{table.name}: dropped {listing(names[is_counter], 5)}, which are not genes."),
    )


HTSEQ = Reader(
    read_htseq,
    endings=(),
    words="HTSeq",
    options=DELIMITED.options,
    handles_samples_in=True,
    format="htseq",
    title="gene counts of HTSeq or STAR",
)

STAR = Reader(
    read_star,
    endings=(),
    words="STAR",
    options=(*FIXED_OPTIONS, "layer"),
    handles_samples_in=True,
    format="star",
    title="STAR's gene counts",
    first_line=r'\s*"?N_unmapped"?\s*([\t,;])([^\t,;]*\1){2}[^\t,;]*[\t,;]*$',
)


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
