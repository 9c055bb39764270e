"""PLINK's files: packed genotypes (.bed with .bim and .fam), allele counts as text (.raw), and BED files of ranges."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.genotypes import Genotypes
from ...data.read_options import ReadOptions
from ...data.stores import Store
from ...data.table import Table
from ...errors import PLSError, counted, listing, reading
from ..reader import Reader
from ..text.fixed import FIXED_OPTIONS, lines_of, next_line, read_body
from ..text.splitting import open_text
from .annotated import Annotated

OF_PEOPLE = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
OF_VARIANTS = ["chromosome", "variant", "centimorgans", "position", "allele1", "allele2"]
MAGIC = b"\x6c\x1b"
BY_VARIANT = b"\x01"
CHROMOSOMES = {"23": "X", "24": "Y", "25": "X", "XY": "X", "PAR1": "X", "PAR2": "X", "26": "MT", "M": "MT"}
POSITION = re.compile(r"\d+(\.\d*)?([eE]\+?\d+)?")  # R writes 100000 as 1e+05


def _table(name: str, values: Store, people: pd.DataFrame, variants: pd.DataFrame, options: ReadOptions) -> Table:
    """`people` is text, and has IID as its index. A phenotype of 0 is unknown only among cases (2) and controls (1)."""
    is_case_control = people["PHENOTYPE"].dropna().isin(["-9", "0", "1", "2"]).all()
    unknown = {"PAT": ["0"], "MAT": ["0"], "SEX": ["0"], "PHENOTYPE": ["-9", "0"] if is_case_control else ["-9"]}
    with_family = pd.Index(people["FID"].fillna("0").astype(str).to_numpy() + "_" + people.index.to_numpy(object))
    people = people.mask(people.isin(unknown), None)
    notes = [f"{name}: {', '.join(people.columns)} describe the samples, and are data only where they are named."]
    if not people.index.is_unique:
        people = people.set_axis(with_family)
        notes.append(f"{name}: IID repeats, so the samples are named FID_IID.")
    return Annotated(values, people, variants, (with_family,), tuple(notes)).table(name, options)


def read_raw(path: Path, options: ReadOptions) -> Table:
    name = path.name
    rows = lines_of(path, replace(options, sep=options.sep or " "), always_ended=True)  # PLINK 2 has tabs
    header = next_line(rows, name, "its header")
    first = len(OF_PEOPLE)
    if header.cells[:first] != OF_PEOPLE:
        raise PLSError(f"{name}, line {header.line} should start with {' '.join(OF_PEOPLE)}, as PLINK's .raw does.")
    body = read_body(rows, header, name, options, range(first, len(header.cells)), (0, 2, 3, 4, 5), names_in=1)
    return _table(name, body.numbers, body.about, pd.DataFrame(index=header.cells[first:]), options)


PLINK = Reader(
    read_raw,
    endings=(".raw",),
    words="PLINK's .raw",
    options=FIXED_OPTIONS,
    gzipped=True,
    handles_samples_in=True,
    format="plink",
    title="PLINK's allele counts",
    first_line=r"[ \t]".join(OF_PEOPLE) + r"[ \t]",
)


def _beside(bed: Path, ending: str, columns: list[str], options: ReadOptions) -> pd.DataFrame:
    """Its cells as text."""
    path = bed.with_suffix(ending)
    if not path.is_file():
        raise PLSError(f"{bed.name} needs {path.name} beside it, and there is none.")
    with reading(path, f"{ending} file"), open_text(path, options.encoding) as file:
        cells = pd.read_csv(file, sep=r"\s+", header=None, dtype=str, na_filter=False, quoting=csv.QUOTE_NONE)
    is_short = (cells.iloc[:, -1] == "").to_numpy() | (cells.shape[1] != len(columns))
    if is_short.any():
        raise PLSError(f"{path.name}, row {is_short.argmax() + 1} should have six cells: {', '.join(columns)}.")
    return cells.set_axis(columns, axis=1)


def _variants(bed: Path, options: ReadOptions) -> pd.DataFrame:
    cells = _beside(bed, ".bim", OF_VARIANTS, options)
    for name in ("centimorgans", "position"):
        numbers = pd.to_numeric(cells[name], errors="coerce")
        if (bad := numbers.isna().to_numpy()).any():
            raise PLSError(
                f"{bed.stem}.bim, row {bad.argmax() + 1} has {cells[name][bad].iloc[0]!r} for its {name}, "
                "which is not a number."
            )
        cells[name] = numbers
    for name in ("allele1", "allele2"):
        cells[name] = cells[name].str.upper().replace(".", "0")
    return cells


def _named(variants: pd.DataFrame) -> pd.DataFrame:
    """One whose ID is `.`, or is not its own, is named by its place and its alleles, whichever is counted."""
    names = variants["variant"].to_numpy(object, copy=True)
    unnamed = np.flatnonzero(variants["variant"].duplicated(keep=False) | (names == "."))
    for k, row in zip(unnamed, variants.iloc[unnamed].itertuples(), strict=True):
        names[k] = ":".join([row.chromosome, f"{row.position:.0f}", *sorted([row.allele1, row.allele2])])
    return variants.drop(columns="variant").set_axis(pd.Index(names))


def _calls(path: Path, people: int, variants: int) -> np.ndarray:
    with reading(path, ".bed file"), path.open("rb") as file:
        start, size, width = file.read(3), path.stat().st_size - 3, -(-people // 4)
        if start[:2] != MAGIC:
            raise PLSError(f"{path.name} does not start as PLINK's .bed does. A BED file of ranges goes after the `|`.")
        if start[2:] not in (BY_VARIANT, b""):
            raise PLSError(f"{path.name} is stored person by person. Rewrite it with plink --make-bed.")
        wanted = f"the {counted(people, 'sample')} of its .fam and the {counted(variants, 'variant')} of its .bim"
        if size != width * variants:
            raise PLSError(
                f"{path.name} has {max(size, 0):,} bytes of calls, but {wanted} need {width * variants:,}. "
                "One of the three is cut off, or they do not belong together."
            )
        calls = np.memmap(path, np.uint8, "r", 3, (variants, width))
    if people % 4 and (calls[:: -(-variants // 1000), -1] >> 2 * (people % 4)).any():  # PLINK leaves these bits 0
        raise PLSError(f"{path.name} has calls for more people than {wanted} account for. Is the .fam cut off?")
    return calls


def genotype_table(
    name: str, calls: Genotypes, people: pd.DataFrame, variants: pd.DataFrame, options: ReadOptions
) -> Table:
    table = _table(name, calls, people, variants, options)
    return replace(
        table, alleles=dict(zip(variants.index, variants["allele1"] + "/" + variants["allele2"], strict=True))
    )


def read_beds(paths: Sequence[Path], options: ReadOptions) -> Table:
    """Side by side, as chromosomes are."""
    if options.samples_in is not None:
        raise PLSError(f"{paths[0].name} says which are its samples, by its .fam. Leave out `samples_in`.")
    people, variants = _beside(paths[0], ".fam", OF_PEOPLE, options), []
    files: list[np.ndarray] = []
    for path in paths:
        own = _beside(path, ".fam", OF_PEOPLE, options) if files else people
        if not own[["FID", "IID"]].equals(people[["FID", "IID"]]):
            raise PLSError(f"{path.stem}.fam does not list the same people in the same order as {paths[0].stem}.fam.")
        variants.append(_variants(path, options))
        files.append(_calls(path, len(people), len(variants[-1])))
    name = paths[0].name if len(paths) == 1 else f"{paths[0].name} and the files after it"
    people = people.mask(people.isin({"PHENOTYPE": ["NA", "nan"], "SEX": ["NA"]}), None).set_index("IID")
    table = genotype_table(name, Genotypes(files, len(people)), people, _named(pd.concat(variants)), options)
    return replace(table, paths=tuple(path.with_suffix(end) for path in paths for end in (".bed", ".bim", ".fam"))[1:])


BED = Reader(
    lambda path, options: read_beds([path], options),
    endings=(".bed",),
    words="PLINK's .bed",
    options=("id", "encoding"),
    handles_samples_in=True,
    format="bed",
    title="PLINK's genotypes, counting the first allele",
    read_together=read_beds,
)


def is_ranges(path: Path) -> bool:
    """Whether this is a BED file as genome browsers mean it, which is text."""
    if not path.name.lower().removesuffix(".gz").endswith(".bed") or path.with_suffix(".bim").exists():
        return False
    with reading(path, "BED file"), path.open("rb") as file:
        return file.read(2) != MAGIC


def _chromosome(name: str) -> str:
    bare = name.upper().removeprefix("CHR").lstrip("0")
    return CHROMOSOMES.get(bare, bare)


def variants_in_ranges(path: Path, encoding: str | None, variants: pd.DataFrame) -> dict[str, list[str]]:
    """By each range's name. BED counts from 0 and leaves its end out, and PLINK counts from 1."""
    placed = variants.dropna(subset="position").sort_values("position", kind="stable")
    by_chromosome = {
        name: (own["position"].to_numpy(), own.index.to_numpy(object))
        for name, own in placed.groupby(placed["chromosome"].map(_chromosome))
    }
    members: dict[str, list[str]] = {}
    with reading(path, "BED file"), open_text(path, encoding) as file:
        lines = list(file)
    for line, text in enumerate(lines, 1):
        cells = [cell.strip().strip('"') for cell in text.split("\t" if "\t" in text else None)]
        if not any(cells) or cells[0].startswith(("#", "track", "browser")):
            continue
        ends = [float(cell) for cell in cells[1:3] if POSITION.fullmatch(cell)]
        if len(ends) < 2 or ends[0] > ends[1] or ends[0] % 1 or ends[1] % 1:
            raise PLSError(f"{path.name}, line {line} should have a chromosome, a start, a later end and a name.")
        positions, names = by_chromosome.get(_chromosome(cells[0]), (np.zeros(0), np.zeros(0, object)))
        first, last = np.searchsorted(positions, ends, side="right")
        name = cells[3] if cells[3:4] not in ([], [""], ["."]) else f"{cells[0]}:{cells[1]}-{cells[2]}"
        members.setdefault(name, []).extend(names[first:last])
    if not any(members.values()):
        raise PLSError(
            f"No range of {path.name} holds a variant. The variants lie on the chromosomes {listing(by_chromosome)}."
        )
    return {name: own for name, own in members.items() if own}
