"""Which files in a results folder an earlier run wrote, and so a later one may replace."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import PLSError, listing

CHECKSUMS = ".pyplsgroup.json"
LOCK = ".pyplsgroup.lock"
LOCK_SECONDS = 120  # the longest wait for another run to put its files in place
COPY_SECONDS = 60  # how far apart the times of one run's files may be, once the folder has been copied


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_checksums(folder: Path) -> None:
    checksums = {path.name: _checksum(path) for path in sorted(folder.iterdir())}
    (folder / CHECKSUMS).write_text(json.dumps({"sha256": checksums}, indent=2) + "\n", "utf-8")


def _by_checksum(folder: Path, present: list[Path]) -> dict[str, bool]:
    checksums = json.loads((folder / CHECKSUMS).read_bytes())["sha256"]
    return {path.name: _checksum(path) == checksums[path.name] for path in present if path.name in checksums}


def _by_time(folder: Path, present: list[Path]) -> dict[str, bool]:
    """For a folder without checksums. metrics.json lists the files, and was written after them."""
    path = folder / "metrics.json"
    metrics, latest = json.loads(path.read_bytes()), path.stat().st_mtime + COPY_SECONDS
    if "pyplsgroup" not in metrics["versions"]:
        return {}
    names = {*metrics["files"], "report.html", "metrics.json"}
    return {path.name: path.stat().st_mtime <= latest for path in present if path.name in names}


def _written(folder: Path) -> dict[str, bool]:
    """The names of the last run's files, and whether each is as that run left it."""
    present = [path for path in folder.iterdir() if path.is_file() and not path.is_symlink()]
    for find in (_by_checksum, _by_time):
        with suppress(FileNotFoundError, IsADirectoryError, ValueError, KeyError, TypeError):  # absent, or not ours
            return find(folder, present)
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
