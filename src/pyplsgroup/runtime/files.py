"""Writing files: all or none of them, and only over those that are provably ours.

The proof is a checksum, in a record that lies in their folder.
"""

import hashlib
import json
import os
import re
import shutil
import signal
import socket
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from types import FrameType

from ..errors import PLSError, listing

PathLike = str | os.PathLike[str]
SCRATCH = ".pyplsgroup-"  # how the name of a scratch folder starts. The machine and the process follow.
CHECKSUMS = ".pyplsgroup.json"
RESULTS, SINGLE = "sha256", "single_files"  # the record's parts: the files of the last run, and all other outputs
LOCK = ".pyplsgroup.lock"
LOCK_SECONDS = 120  # the longest wait for another run to put its files in place
Checksums = dict[str, str]  # by the path from the folder


class Terminated(SystemExit):
    """SIGTERM, which unwinds the stack as Ctrl-C does."""


@contextmanager
def _handling(number: int, handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """Python can set a handler only on the main thread, and can put back only one of its own."""
    previous = signal.getsignal(number)
    if previous is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


@contextmanager
def terminable() -> Iterator[None]:
    """SIGTERM raises `Terminated`, unless the program has made its own arrangement for it."""

    def terminate(number: int, _: FrameType | None) -> None:
        raise Terminated(128 + number)

    with ExitStack() as stack:
        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            stack.enter_context(_handling(signal.SIGTERM, terminate))
        yield


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and SIGTERM until the block ends."""
    received = []

    def note(number: int, _: FrameType | None) -> None:
        received.append(number)

    try:
        with _handling(signal.SIGINT, note), _handling(signal.SIGTERM, note):
            yield
    finally:
        for number in received:
            signal.raise_signal(number)


def followed(path: Path) -> Path:
    """The file that is written in place of a symbolic link."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def check_targets(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse what is never replaced, whoever wrote it."""
    inputs = [path for path in inputs if path.exists()]
    for target in filter(Path.exists, targets):
        if any(target.samefile(path) for path in inputs):
            raise PLSError(f"{target} is an input, and will not be overwritten. Choose another output.")
        if not target.is_file():
            raise PLSError(f"{target} is not an ordinary file, so it cannot be replaced.")
        if not os.access(target, os.W_OK):
            raise PLSError(f"{target} is read-only, and will not be overwritten. Choose another output.")


def files_under(folder: Path) -> list[str]:
    """Their paths from the folder, in order."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _keep_access(old: Path, new: Path) -> None:
    """The same mode and group, as far as the file system and the user's rights allow."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
    with suppress(OSError):
        shutil.copymode(old, new)


def _move(moves: list[tuple[Path, Path]]) -> None:
    """All of them or, if one fails, none."""
    for done, (source, target) in enumerate(moves):
        try:
            target.parent.mkdir(exist_ok=True)
            os.replace(source, target)
        except OSError:
            for back, moved in reversed(moves[:done]):
                os.replace(moved, back)
            raise


def swap(stage: Path, folder: Path, stale: Iterable[Path] = ()) -> None:
    """Once the files of a `scratch_folder` are safely on disk, put them in the folder and remove the stale ones.

    Old files leave in the reverse of the order in which new ones arrive. So a dot file that lists them is true of
    those present at every moment, even if the process is killed.
    """
    names = files_under(stage)
    with ExitStack() as stack:
        arrivals = []
        for name in names:
            new, target = stage / name, followed(folder / name)
            if target != folder / name:  # it may be on another disk
                new = Path(shutil.move(new, stack.enter_context(scratch_folder(target.parent))))
            with new.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                _keep_access(target, new)
            arrivals.append((new, target))
        gone = {*stale} - {folder / name for name in names}
        departures = [(path, stage.with_name(f"stale {number}")) for number, path in enumerate(gone)]
        if len(arrivals) + len(departures) > 1:  # one file is replaced in one step
            departures += [(old, Path(f"{new}.old")) for new, old in reversed(arrivals) if old.is_file()]
        with _uninterrupted():
            _move(departures + arrivals)


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Report what the system refuses as a PLSError."""
    try:
        yield
    except OSError as error:
        shown = Path(*takewhile(lambda part: not part.startswith(SCRATCH), folder.parts))  # the user's own folder
        raise PLSError(f"Cannot write in {shown}: {error.strerror or error}. Nothing was replaced.") from error


def check_writable(folder: Path) -> None:
    """Try a write in the folder or, if it is yet to be made, in the nearest one above it."""
    with writing_in(folder):
        existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        with tempfile.TemporaryFile(dir=existing, buffering=0) as probe:
            probe.write(b"\0")


def _is_running(process: int) -> bool:
    import psutil

    try:
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


def _clear_abandoned(folder: Path, prefix: str) -> None:
    """Remove the scratch folders of this machine's processes that were killed."""
    for path in folder.glob(f"{prefix}*"):
        named = re.fullmatch(r"(\d{1,9})-\w+", path.name.removeprefix(prefix))
        if named and not _is_running(int(named[1])):
            shutil.rmtree(path, ignore_errors=True)


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """An empty folder inside this one, which is made if need be, and removed again if nothing comes of it."""
    prefix = f"{SCRATCH}{zlib.crc32(socket.gethostname().encode()):08x}-"
    with writing_in(folder), terminable():
        created = not folder.exists()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _clear_abandoned(folder, prefix)
            with tempfile.TemporaryDirectory(prefix=f"{prefix}{os.getpid()}-", dir=folder) as scratch:
                yield Path(tempfile.mkdtemp(dir=scratch))
        finally:
            if created:
                with suppress(OSError):  # it is not empty
                    folder.rmdir()


@contextmanager
def replacing(path: PathLike, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """A scratch path that becomes `path` when the block succeeds. The caller knows that it may be replaced."""
    with writing_in(Path(path).parent):
        check_targets([Path(path)], inputs)
        target = followed(Path(path))
    with scratch_folder(target.parent) as stage:
        yield stage / target.name
        swap(stage, target.parent)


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
