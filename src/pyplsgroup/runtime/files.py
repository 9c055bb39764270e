"""Writing files so that a failure, or a signal to stop, leaves what was there before."""

import os
import re
import shutil
import signal
import socket
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from types import FrameType

from ..errors import PLSError

PathLike = str | os.PathLike[str]

SCRATCH = ".pyplsgroup-"  # how the name of a scratch folder starts. The machine and the process follow.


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
