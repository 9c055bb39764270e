"""Several files that make one table."""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import PLSError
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


def as_one(tables: Sequence[Table]) -> Table:
    """The tables one under another. What is noted of every one alike is noted once."""
    if len(tables) == 1:
        return tables[0]
    whole = stack(tables)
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
