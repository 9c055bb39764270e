"""Replacing only those files that pyplsgroup wrote, and that are unchanged since.

The proof is a checksum, in a record that lies in their folder.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..errors import PLSError, listing
from .files import check_targets, check_writable, files_under, followed, scratch_folder, swap, writing_in

CHECKSUMS = ".pyplsgroup.json"
RESULTS, SINGLE = "sha256", "single_files"  # the record's parts: the files of the last run, and all other outputs
LOCK = ".pyplsgroup.lock"
LOCK_SECONDS = 120  # the longest wait for another run to put its files in place

Checksums = dict[str, str]  # by the path from the folder


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_taken(path: Path) -> bool:
    """An empty file, as from mktemp, has nothing to lose."""
    return path.is_symlink() or (path.exists() and path.stat().st_size > 0)


def _present(folder: Path, checksums: Checksums) -> Checksums:
    """Those of a record's entries that name a file within the folder."""
    home, found = folder.resolve(), {}
    for name, checksum in checksums.items():
        parent = (home / name).parent
        if parent.resolve() == parent and parent.is_relative_to(home) and (home / name).is_file():
            found[name] = checksum
    return found


def _record(folder: Path) -> dict[str, Checksums]:
    """One that is absent or damaged proves nothing."""
    try:
        stored = json.loads((folder / CHECKSUMS).read_bytes())
        return {part: _present(folder, stored.get(part, {})) for part in (RESULTS, SINGLE)}
    except (FileNotFoundError, ValueError, AttributeError):
        return {RESULTS: {}, SINGLE: {}}


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Runs take turns. The lock is a file's existence, which works on a cluster's shared disks too.

    The file names its process, so that the lock of one that was killed is broken.
    """
    from filelock import SoftFileLock, Timeout

    try:
        with SoftFileLock(folder / LOCK, timeout=LOCK_SECONDS):
            yield
    except Timeout:
        raise PLSError(f"Another run is writing in {folder}. If none is, remove {folder / LOCK}.") from None


@dataclass(frozen=True)
class Outputs:
    """Files to be written in one folder."""

    folder: Path
    inputs: Sequence[Path] = ()  # these are never overwritten
    are_results: bool = False  # if so, they take the place of all the last run's, and not only of their namesakes

    @property
    def _part(self) -> str:
        return RESULTS if self.are_results else SINGLE

    def _making_way(self, written: Checksums, names: Iterable[str]) -> list[Path]:
        """The earlier outputs that give way to new ones with these names. Anything else in the way is an error."""
        folder, names = self.folder, set(names)
        earlier = sorted(written if self.are_results else names & written.keys())
        check_targets([folder / name for name in sorted({*names, *earlier})], self.inputs)
        if changed := [name for name in earlier if _checksum(folder / name) != written[name]]:
            raise PLSError(
                f"The earlier output in {folder} will not be overwritten, because of changes to {listing(changed)} "
                "since it was written. Rename or remove what was changed, or choose another output."
            )
        if foreign := [name for name in sorted(names - written.keys()) if _is_taken(folder / name)]:
            raise PLSError(
                f"There is {listing(foreign)} in {folder}, which no earlier run wrote as far as {CHECKSUMS} shows, "
                "so it will not be overwritten. Rename or remove what is in the way, or choose another output."
            )
        return [folder / name for name in earlier]

    def check(self, names: Iterable[str]) -> None:
        """Refuse now what `staged` would refuse after the work. Nothing is left on disk."""
        check_writable(self.folder)
        with writing_in(self.folder):
            if self.folder.exists():
                with alone_in(self.folder):
                    self._making_way(_record(self.folder)[self._part], names)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A scratch folder whose files are put in place and recorded, when the block succeeds."""
        with scratch_folder(self.folder) as stage:
            yield stage
            new = {name: _checksum(stage / name) for name in files_under(stage)}
            with alone_in(self.folder):
                record = _record(self.folder)
                earlier = self._making_way(record[self._part], new)
                record[self._part] = new if self.are_results else record[self._part] | new
                (stage / CHECKSUMS).write_text(json.dumps(record, indent=2) + "\n", "utf-8")
                if (self.folder / CHECKSUMS).is_symlink():  # nothing proves that its target is ours
                    (self.folder / CHECKSUMS).unlink()
                swap(stage, self.folder, earlier)


def check_output(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse now what `output` would refuse after the work."""
    with writing_in(path.parent):
        check_targets([path], inputs)
        path = followed(path)
    Outputs(path.parent, inputs).check([path.name])


@contextmanager
def output(path: Path, inputs: Sequence[Path]) -> Iterator[Path]:
    """A scratch path that becomes `path` when the block succeeds."""
    path = followed(path)
    with Outputs(path.parent, inputs).staged() as stage:
        yield stage / path.name
