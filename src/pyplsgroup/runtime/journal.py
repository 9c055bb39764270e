"""The finished work of a long run, kept on disk so that the run can go on after it was killed.

A resumed run takes every step again, and finds the results that were kept. They are pickles, which could run code.
So each is signed with a key that only this user can read, and one that does not bear that signature is passed over.
"""

import hashlib
import hmac
import json
import os
import pickle
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from ..errors import PLSError, warn

R = TypeVar("R")
FOLDER = ".pyplsgroup.resume"
QUIET_SECONDS = 1.0  # a shorter run keeps nothing
BYTES_PER_SECOND = 10e6  # of the run. What would take more room than that is soon worked out again.
HASHED_BYTES = 2**26  # larger data are known by their sizes and times of change


def _stamp(path: Path) -> str:
    files = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    digest, is_large = hashlib.sha256(), sum(file.stat().st_size for file in files) > HASHED_BYTES
    for file in files:
        digest.update(f"{file.name} {file.stat().st_size} ".encode(errors="replace"))
        digest.update(str(file.stat().st_mtime_ns).encode() if is_large else file.read_bytes())
    return digest.hexdigest()


def fingerprint(spec: str, data: Iterable[Path]) -> dict[str, str]:
    """All that must be the same for a run to go on, each under the words for it."""
    found = {
        "the version of pyplsgroup": version("pyplsgroup"),
        "the spec": hashlib.sha256(ascii(spec).encode()).hexdigest(),
    }
    for path in dict.fromkeys(data):
        found[f"the data in {path.name}"] = found.get(f"the data in {path.name}", "") + _stamp(path)
    return found


def _key() -> bytes:
    path = platformdirs.user_state_path("pyplsgroup", appauthor=False) / "resume.key"
    with suppress(OSError):  # it exists, or cannot be made
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(secrets.token_bytes(32))
    with suppress(OSError):
        return path.read_bytes() or secrets.token_bytes(32)
    return secrets.token_bytes(32)


class Journal:
    """Each run appends to a file of its own: its fingerprint, and then a line and the bytes of each result."""

    def __init__(self, folder: Path, about: dict[str, str]) -> None:
        self.folder, self.header = folder, json.dumps(about).encode() + b"\n"
        self.path = folder / secrets.token_hex(8)
        self.section, self.calls = "", Counter[str]()
        self._found: dict[str, tuple[Path, int, int]] = {}
        self._start, self._written, self._key = time.monotonic(), 0, b""

    def _signature(self, name: str, contents: bytes) -> str:
        self._key = self._key or _key()
        return hmac.new(self._key, self.header + name.encode() + b"\n" + contents, "sha256").hexdigest()

    def append(self, contents: bytes) -> None:
        with suppress(OSError):  # a full disk is for the results to report
            self.folder.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.write(contents if file.tell() else self.header + contents)

    def read_earlier(self) -> None:
        headers = {}
        for path in sorted(self.folder.glob("*")):
            with suppress(OSError, ValueError, TypeError), path.open("rb") as file:
                headers[path] = dict(json.loads(file.readline()))
        own = json.loads(self.header)
        if headers and own not in headers.values():
            changed = next(
                words for theirs in headers.values() for words in [*own, *theirs] if own.get(words) != theirs.get(words)
            )
            raise PLSError(
                f"Cannot resume in {self.folder.parent}: there was a change to {changed} since that run began. "
                "Undo it, or run without --resume to start again."
            )
        if sum(self._index(path) for path, theirs in headers.items() if theirs == own):
            warn("Some of the work that was kept is damaged, or is another user's or machine's, so it is done again.")

    def _index(self, path: Path) -> int:
        """Gives the number of results that are whole, but lack the signature. The last may be cut off."""
        foreign = 0
        with suppress(ValueError, TypeError, OverflowError), path.open("rb") as file:
            for line in iter(file.readline, b""):
                if file.tell() > len(line):
                    name, size, signature = json.loads(line)
                    start, contents = file.tell(), file.read(min(size, path.stat().st_size))
                    if hmac.compare_digest(signature, self._signature(str(name), contents)):
                        self._found[name] = (path, start, size)
                    else:
                        foreign += len(contents) == size
        return foreign

    def place(self, label: str) -> str:
        """A name for the next piece of work with this label, which is the same in every run of the spec."""
        self.calls[label] += 1
        return f"{self.section}, {label} {self.calls[label]}"

    def __contains__(self, name: str) -> bool:
        return name in self._found

    def __getitem__(self, name: str) -> Any:
        path, start, size = self._found[name]
        with path.open("rb") as file:
            file.seek(start)
            return pickle.loads(file.read(size))

    def __setitem__(self, name: str, result: object) -> None:
        seconds = time.monotonic() - self._start
        if seconds >= QUIET_SECONDS and self._written <= BYTES_PER_SECOND * seconds:
            with suppress(pickle.PicklingError, AttributeError):  # a user's own step may not pickle
                contents = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
                line = json.dumps([name, len(contents), self._signature(name, contents)])
                self.append(line.encode() + b"\n" + contents)
                self._written += len(contents)

    def discard_if_empty(self) -> None:
        with suppress(OSError):
            if not self._written:
                self.path.unlink()
            self.folder.rmdir()


_current: ContextVar[Journal | None] = ContextVar("journal", default=None)


@contextmanager
def _using(journal: Journal | None) -> Iterator[None]:
    token = _current.set(journal)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def keeping_work(out: Path, about: dict[str, str], resume: bool) -> Iterator[None]:
    """What is kept goes only once the block has succeeded."""
    journal, is_new = Journal(out / FOLDER, about), not out.exists()
    if resume:
        journal.read_earlier()
    journal.append(b"")
    try:
        with _using(journal):
            yield
        shutil.rmtree(journal.folder, ignore_errors=True)
    finally:
        journal.discard_if_empty()
        if is_new:
            with suppress(OSError):  # it is not empty
                out.rmdir()


@contextmanager
def outermost_journal() -> Iterator[Journal | None]:
    """Work within the block gets none."""
    journal = _current.get()
    with _using(None):
        yield journal


def section(name: str, work: Callable[[], R], is_kept: bool = True) -> R:
    """Its batches are kept even if its result, which may hold the data, is not."""
    if (journal := _current.get()) is None:
        return work()
    if name in journal:
        return journal[name]
    journal.section, journal.calls = name, Counter()
    result = work()
    if is_kept:
        journal[name] = result
    return result
