"""Writing files so that a failure leaves what was there before."""

import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from ..errors import PLSError

PathLike = str | os.PathLike[str]

SCRATCH = ".pyplsgroup-"  # how the name of a scratch folder starts


def refuse_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    inputs = [path for path in inputs if path.exists()]
    for target in targets:
        if target.exists() and any(target.samefile(path) for path in inputs):
            raise PLSError(f"{target} is an input, and will not be overwritten. Choose another output.")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received = []
    previous = signal.signal(signal.SIGINT, lambda *_: received.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if received:
            signal.raise_signal(signal.SIGINT)


def files_under(folder: Path) -> list[str]:
    """Their paths from the folder, in order."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _move(stage: Path, attic: Path, folder: Path, stale: Iterable[Path]) -> None:
    """Move the staged files into the folder: all of them or, if one move fails, none."""
    names = files_under(stage)
    if len(names) == 1 and not stale:
        os.replace(stage / names[0], folder / names[0])
        return
    old = {*stale, *(folder / name for name in names)}
    moves = [(path, attic / f"old {number}") for number, path in enumerate(old) if path.is_file()]
    moves += [(stage / name, folder / name) for name in names]
    for done, (source, target) in enumerate(moves):
        try:
            target.parent.mkdir(exist_ok=True)
            os.replace(source, target)
        except OSError:
            for back, moved in reversed(moves[:done]):
                os.replace(moved, back)
            raise


def swap(stage: Path, folder: Path, stale: Iterable[Path] = ()) -> None:
    """Once the files of a `scratch_folder` are safely on disk, put them in the folder and remove the stale ones."""
    for name in files_under(stage):
        with (stage / name).open("rb+") as file:
            os.fsync(file.fileno())
    with _uninterrupted():
        _move(stage, stage.parent, folder, stale)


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


def check_file(path: Path, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    """Before the work starts: the file can be written, and is new, empty or an earlier output of the same kind."""
    check_writable(path.parent)
    with writing_in(path.parent):
        _refuse_special(path)
        if path.exists() and path.stat().st_size and not is_of_kind(path):
            raise PLSError(f"{path} is not {kind}, and will not be overwritten. Remove it, or choose another output.")


def _refuse_special(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise PLSError(f"{path} is not an ordinary file, so it cannot be replaced.")


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """An empty folder inside this one, which is made if need be, and removed again if nothing comes of it."""
    with writing_in(folder):
        created = not folder.exists()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=folder) as scratch:
                yield Path(tempfile.mkdtemp(dir=scratch))
        finally:
            if created:
                with suppress(OSError):  # it is not empty
                    folder.rmdir()


@contextmanager
def staged(folder: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """A scratch folder whose files replace those in `folder` once all are safely on disk."""
    with scratch_folder(folder) as stage:
        yield stage
        refuse_inputs([folder / path.name for path in stage.iterdir()], inputs)
        swap(stage, folder)


@contextmanager
def replacing(path: PathLike, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """A scratch path that becomes `path` when the block succeeds."""
    path = Path(path)
    refuse_inputs([path], inputs)
    _refuse_special(path)
    with staged(path.parent) as stage:
        yield stage / path.name
