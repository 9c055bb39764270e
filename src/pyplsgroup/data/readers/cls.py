"""CLS, the classes or numeric phenotypes that go with a GCT file. Its samples have no names."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...errors import PLSError, counted, listing, reading
from ..frames import from_frame
from ..read_options import ReadOptions
from ..table import Table
from .reader import Reader
from .splitting import open_text


def read_cls(path: Path, options: ReadOptions) -> Table:
    with reading(path, "table"), open_text(path, options.encoding) as file:
        lines = [line.strip() for line in file if line.strip()]
    if len(lines) < 3 or not lines[1].startswith("#"):
        raise PLSError(
            f"{path.name} is cut off, or is no CLS file: that has a line of sizes or #numeric, "
            "a line of names after a #, and then a label for each sample."
        )
    is_numeric = lines[0].lower() == "#numeric"
    columns = _profiles(lines[1:], path.name) if is_numeric else {"class": _classes(lines, path.name)}
    # With an index of its own, no column is taken for the IDs.
    frame = pd.DataFrame(columns).rename_axis("")
    table = replace(from_frame(frame, path.name), ids=None, id_name=None, keys=(), vector=len(columns) == 1)
    if is_numeric:
        table.refuse_text()
    return table


def _classes(lines: list[str], name: str) -> list[str]:
    sizes, names, labels = lines[0].split(), lines[1][1:].split(), " ".join(lines[2:]).split()
    if len(sizes) != 3 or not all(size.isdecimal() and len(size) < 19 for size in sizes):
        raise PLSError(f"{name}, line 1 should hold the number of samples, the number of classes, and 1.")
    if len(labels) != int(sizes[0]):
        raise PLSError(
            f"{name} promises {counted(int(sizes[0]), 'sample')}, but has {counted(len(labels), 'label')}. "
            "The file is cut off or damaged."
        )
    used = list(dict.fromkeys(labels))
    if not len(used) == len(names) == len(set(names)) == int(sizes[1]):
        raise PLSError(
            f"{name} promises {counted(int(sizes[1]), 'class')}, but names {listing(names) if names else 'none'} "
            f"and has the labels {listing(used)}."
        )
    if set(used) == set(names):
        return labels
    folded = {each.casefold(): each for each in names}
    if len(folded) == len(names) and folded.keys() == {label.casefold() for label in used}:
        return [folded[label.casefold()] for label in labels]
    if all(label.isdecimal() for label in used) and used != sorted(used, key=lambda label: (len(label), label)):
        raise PLSError(
            f"{name} is ambiguous: its labels first appear in the order {listing(used)}. GSEA gives the name "
            f"{names[0]!r} to the first of them, and GenePattern to the lowest. Write names in place of the numbers."
        )
    by_label = dict(zip(used, names, strict=True))
    for label, own in by_label.items():
        others = [each for each in names if _spells(label, each)]
        if others and own not in others:
            raise PLSError(
                f"{name} is ambiguous: by its place, the label {label!r} means the class {own!r}, but it reads like "
                f"{others[0]!r}. Spell the labels as line 2 spells the classes."
            )
    return [by_label[label] for label in labels]


def _spells(label: str, name: str) -> bool:
    """Whether one is the start of the other, as N is of normal. Numbers only count the classes."""
    first, second = label.casefold(), name.casefold()
    return not label.isdecimal() and (first.startswith(second) or second.startswith(first))


def _profiles(lines: list[str], name: str) -> dict[str, list[str]]:
    """Each is a name after a #, and then a number for each sample."""
    profiles: dict[str, list[str]] = {}
    values: list[str] = []
    for line in lines:
        if not line.startswith("#"):
            values += line.split()
        elif (title := line[1:].strip()) in profiles:
            raise PLSError(f"{name} has two phenotypes called {title!r}.")
        else:
            values = profiles[title] = []
    lengths = {len(each) for each in profiles.values()}
    if len(lengths) > 1 or 0 in lengths:
        raise PLSError(f"{name} is cut off or damaged: its phenotypes have {listing(sorted(lengths))} values.")
    return profiles


CLS = Reader(
    read_cls,
    endings=(".cls",),
    words=".cls",
    options=("encoding",),
    handles_samples_in=True,
    format="cls",
    title="a CLS file",
)
