"""GMT files: on each line a set's name, a description and its members, separated by tabs."""

from pathlib import Path

from ...errors import PLSError, reading
from .splitting import open_text


def is_gmt(path: object) -> bool:
    """Whether this is the name of a GMT file, gzipped or not."""
    return isinstance(path, str | Path) and str(path).lower().removesuffix(".gz").endswith(".gmt")


def read_gmt(path: Path, encoding: str | None = None) -> dict[str, list[str]]:
    """The members of each set, by its name."""
    sets: dict[str, list[str]] = {}
    with reading(path, "GMT file"), open_text(path, encoding) as file:
        lines = list(file)
    for line, text in enumerate(lines, 1):
        cells = [cell.strip().strip('"') for cell in text.split("\t")]  # a description may hold a lone quote
        if not any(cells) or cells[0].startswith("#"):
            continue
        if not cells[0] or len(cells) < 2:
            raise PLSError(f"{path}, line {line} needs a set's name, a description and its members, separated by tabs.")
        if cells[0] in sets:
            raise PLSError(f"{path}, line {line} repeats the set {cells[0]!r}.")
        sets[cells[0]] = [cell for cell in cells[2:] if cell]
    if not any(sets.values()):
        raise PLSError(f"{path} holds no sets.")
    return sets
