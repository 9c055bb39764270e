"""Writing files so that a failure leaves what was there before."""

import os
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import PLSError

PathLike = str | os.PathLike[str]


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


def _swap(stage: Path, attic: Path, folder: Path, stale: Iterable[Path]) -> None:
    """Move the staged files into the folder: all of them or, if one move fails, none."""
    names = sorted(path.name for path in stage.iterdir())
    if len(names) == 1 and not stale:
        os.replace(stage / names[0], folder / names[0])
        return
    old = {*stale, *(folder / name for name in names)}
    moves = [(path, attic / path.name) for path in old if path.is_file()]
    moves += [(stage / name, folder / name) for name in names]
    for done, (source, target) in enumerate(moves):
        try:
            os.replace(source, target)
        except OSError:
            for back, moved in reversed(moves[:done]):
                os.replace(moved, back)
            raise


@contextmanager
def staged(folder: Path, inputs: Iterable[Path] = (), stale: Iterable[Path] = ()) -> Iterator[Path]:
    """A scratch folder whose files replace those in `folder` once all are safely on disk."""
    created = not folder.exists()
    stale = list(stale)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".pyplsgroup-", dir=folder) as scratch:
            stage = Path(tempfile.mkdtemp(dir=scratch))
            yield stage
            refuse_inputs([*stale, *(folder / path.name for path in stage.iterdir())], inputs)
            for path in stage.iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            with _uninterrupted():
                _swap(stage, Path(scratch), folder, stale)
    except OSError as error:
        raise PLSError(f"Cannot write in {folder}: {error.strerror or error}. Nothing was replaced.") from error
    finally:
        if created and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


@contextmanager
def replacing(path: PathLike, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """A scratch path that becomes `path` when the block succeeds."""
    path, inputs = Path(path), list(inputs)
    refuse_inputs([path], inputs)
    if path.exists() and not path.is_file():
        raise PLSError(f"{path} is not an ordinary file, so it cannot be replaced.")
    with staged(path.parent) as stage:
        yield stage / path.name
