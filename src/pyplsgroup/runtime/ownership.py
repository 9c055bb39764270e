"""Which files in a results folder an earlier run wrote, and so a later one may replace."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import PLSError, listing
from .files import files_under

CHECKSUMS = ".pyplsgroup.json"
LOCK = ".pyplsgroup.lock"
LOCK_SECONDS = 120  # the longest wait for another run to put its files in place
COPY_SECONDS = 60  # how far apart the times of one run's files may be, once the folder has been copied


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_checksums(folder: Path) -> None:
    checksums = {name: _checksum(folder / name) for name in files_under(folder)}
    (folder / CHECKSUMS).write_text(json.dumps({"sha256": checksums}, indent=2) + "\n", "utf-8")


def _present(folder: Path, names: Iterable[str]) -> list[str]:
    """Those of a record's names that are ordinary files within the folder, and not reached through a link."""
    home = folder.resolve()
    inside = [name for name in names if (home / name).resolve() == home / name and (home / name).is_relative_to(home)]
    return [name for name in inside if (home / name).is_file()]


def _by_checksum(folder: Path) -> dict[str, bool]:
    checksums = json.loads((folder / CHECKSUMS).read_bytes())["sha256"]
    return {name: _checksum(folder / name) == checksums[name] for name in _present(folder, checksums)}


def _by_time(folder: Path) -> dict[str, bool]:
    """For a folder without checksums. metrics.json lists the files, and was written after them."""
    path = folder / "metrics.json"
    metrics, latest = json.loads(path.read_bytes()), path.stat().st_mtime + COPY_SECONDS
    if "pyplsgroup" not in metrics["versions"]:
        return {}
    names = _present(folder, [*metrics["files"], "report.html", "metrics.json"])
    return {name: (folder / name).stat().st_mtime <= latest for name in names}


def _written(folder: Path) -> dict[str, bool]:
    """The names of the last run's files, and whether each is as that run left it."""
    for find in (_by_checksum, _by_time):
        with suppress(FileNotFoundError, IsADirectoryError, ValueError, KeyError, TypeError):  # absent, or not ours
            return find(folder)
    return {}


def replaceable(folder: Path, names: Iterable[str]) -> list[Path]:
    """The last run's files, which make way for new ones with these names. Anything else in the way is an error."""
    written = _written(folder)
    if changed := sorted(name for name, intact in written.items() if not intact):
        raise PLSError(
            f"The results in {folder} will not be replaced, because of changes to {listing(changed)} since they were "
            "written. Rename or remove what was changed, or choose another folder."
        )
    if foreign := sorted(name for name in set(names) - {*written, CHECKSUMS} if os.path.lexists(folder / name)):
        raise PLSError(
            f"The results would overwrite {listing(foreign)} in {folder}, which no earlier run wrote. "
            "Rename what is in the way, or choose another folder."
        )
    return [folder / name for name in written]


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Runs take turns. The lock is a file's existence, which works on a cluster's shared disks too."""
    from filelock import SoftFileLock, Timeout

    try:
        with SoftFileLock(folder / LOCK, timeout=LOCK_SECONDS):
            yield
    except Timeout:
        raise PLSError(f"Another run is writing in {folder}. If none is, remove {folder / LOCK}.") from None
