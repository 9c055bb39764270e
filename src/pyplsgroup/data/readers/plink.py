"""The allele counts that PLINK writes with `--recode A` or `--export A`."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...errors import PLSError
from ..read_options import ReadOptions
from ..table import Table
from .annotated import Annotated
from .fixed import FIXED_OPTIONS, lines_of, next_line, read_body
from .reader import Reader

PLINK_HEADER = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]


def read_plink(path: Path, options: ReadOptions) -> Table:
    name = path.name
    rows = lines_of(path, replace(options, sep=options.sep or " "), always_ended=True)  # PLINK 2 has tabs
    header = next_line(rows, name, "its header")
    first = len(PLINK_HEADER)
    if header.cells[:first] != PLINK_HEADER:
        raise PLSError(f"{name}, line {header.line} should start with {' '.join(PLINK_HEADER)}, as PLINK's .raw does.")
    body = read_body(rows, header, name, options, range(first, len(header.cells)), (0, 2, 3, 4, 5), names_in=1)
    samples = body.about.mask(_unknown(body.about), None)
    with_family = pd.Index(body.about["FID"].fillna("0").astype(str).to_numpy() + "_" + body.names.to_numpy(object))
    notes = [f"{name}: {', '.join(samples.columns)} describe the samples, and are data only where they are named."]
    if not body.names.is_unique:
        samples = samples.set_axis(with_family)
        notes.append(f"{name}: IID repeats, so the samples are named FID_IID.")
    features = pd.DataFrame(index=header.cells[first:])
    return Annotated(body.numbers, samples, features, (with_family,), tuple(notes)).table(name, options)


def _unknown(samples: pd.DataFrame) -> pd.DataFrame:
    """PLINK's codes for what is not known. A phenotype of 0 is one only among cases (2) and controls (1)."""
    is_case_control = samples["PHENOTYPE"].dropna().isin(["-9", "0", "1", "2"]).all()
    phenotype = ["-9", "0"] if is_case_control else ["-9"]
    return samples.isin({"PAT": ["0"], "MAT": ["0"], "SEX": ["0"], "PHENOTYPE": phenotype})


PLINK = Reader(
    read_plink,
    endings=(".raw",),
    words="PLINK's .raw",
    options=FIXED_OPTIONS,
    gzipped=True,
    handles_samples_in=True,
    format="plink",
    title="PLINK's allele counts",
    first_line=r"[ \t]".join(PLINK_HEADER) + r"[ \t]",
)
