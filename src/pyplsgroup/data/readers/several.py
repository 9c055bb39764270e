"""Several files that make one table."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from ...errors import PLSError
from ..join.ids import possible_ids, with_own_keys
from ..table import Table, stack


def matching(path: Path, folder: Path = Path()) -> list[Path]:
    """The files that a path means, which starts from `folder`. With * or ? in it, they come in order of name."""
    whole = folder / path
    if not {"*", "?"} & set(str(path)) or os.path.exists(whole):
        return [whole]
    found = sorted(glob.glob(os.path.expanduser(path), root_dir=folder))
    if not found:
        raise PLSError(f"No file matches {whole}.")
    return [folder / each for each in found]


def _by_number(name: str) -> list[str | int]:
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"([0-9]+)", name))]


def _with_order_checked(whole: Table, files: list[str]) -> Table:
    """Where part10 comes before part2, only IDs can tell which row is which sample."""
    pairs = [(a, b) for a, b in pairwise(files) if _by_number(a) > _by_number(b)]
    if not pairs or files != sorted(files) or whole.by_position:
        return whole
    earlier, later = (Path(file).name for file in pairs[0])
    fault = PLSError(
        f"{earlier} comes before {later} by name but after it by number, and the files have no sample IDs to settle "
        "the order. List them in order of number, or pad the numbers with zeros, or name the read option `id`."
    )
    if all(key.is_row_numbers for key in with_own_keys(whole).keys) and not possible_ids(whole):
        raise fault
    return replace(whole, unordered=fault)


def as_one(tables: Sequence[Table]) -> Table:
    """The tables one under another. What is noted of every one alike is noted once."""
    if len(tables) == 1:
        return tables[0]
    whole = _with_order_checked(stack(tables), [str(table.paths[0]) for table in tables if table.paths])
    endings = [{note.removeprefix(table.name) for note in table.notes} for table in tables]
    common = set.intersection(*endings)
    first = tables[0]
    of_all = [
        f"Each of {len(tables):,} files, from {first.name} on{',' * ending.startswith(' ')}{ending}"
        for ending in (note.removeprefix(first.name) for note in first.notes)
        if ending in common
    ]
    own = [note for table in tables for note in table.notes if note.removeprefix(table.name) not in common]
    return replace(whole, notes=(*of_all, *own))
