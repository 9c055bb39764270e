"""The gene counts of htseq-count and of STAR: a file for each sample, or those merged. Their counters show them."""

import re
from collections import deque
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from ...errors import PLSError, listing
from ..join.ids import with_ids
from ..read_options import ReadOptions
from ..stores import pick
from ..table import Table, check_distinct
from .cells import Row, is_number
from .delimited import DELIMITED, find_separator, read_delimited
from .fixed import FIXED_OPTIONS, cells_of, lines_of, next_line, read_body
from .reader import Reader
from .sample_names import name_forms, with_names

_KINDS = ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
COUNTERS = [prefix + kind for prefix in ("__", "X__", "") for kind in _KINDS]  # R adds the X; early versions had no __
COUNTERS += ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]  # STAR's
STRANDS = ["unstranded", "forward", "reverse"]  # STAR's three columns
_SURE = [counter for counter in COUNTERS if counter not in ("ambiguous", "not_aligned")]  # these could be anything
_COUNTER_IN_HEADER = re.compile(r".\W(X?__)?(no_feature|alignment_not_unique|N_noFeature)\b")
_ENDINGS = re.compile(
    r"((^|[._-])(htseq|counts?)|[._-]?ReadsPerGene|\.(txt|tsv|tab|csv|out|bam|sam|gz))+$", re.IGNORECASE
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
