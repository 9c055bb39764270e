"""Compiled kernels on disk: never stale, and never the cause of a failure."""

import errno
import importlib
import shutil
import sys

import numba
import platformdirs
import pytest
from numba.core.caching import IndexDataCacheFile

from ..helpers import PACKAGE

SOURCES = {
    "sizes.py": "OFFSET = 0",
    "deep.py": "from .jit import inner_kernel\n@inner_kernel()\ndef last(x): return x + 1",
    "middle.py": "from . import deep\nfrom .jit import inner_kernel\n@inner_kernel()\ndef via(x): return deep.last(x)",
    "top.py": "from .jit import kernel\nfrom .middle import via\nfrom .sizes import OFFSET\n"
    "@kernel\ndef entry(x): return via(x) + OFFSET",
    "unrelated.py": "",
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A package with a copy of the real compiler settings, and a kernel that draws on three other files."""
    folder = tmp_path / "toy"
    folder.mkdir()
    for name in ("jit.py", "kernel_cache.py"):
        shutil.copy(PACKAGE / "runtime" / name, folder)
    for name, text in SOURCES.items():
        (folder / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    yield folder
    forget()


def forget():
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]


def run():
    """The kernel's result after a fresh import, and where its code came from."""
    forget()
    entry = importlib.import_module("toy.top").entry
    return entry(10), "cached" if entry.stats.cache_hits else "compiled"


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("deep.py", "x + 1", "x + 2", (12, "compiled")),
        ("middle.py", "last(x)", "last(-x)", (-9, "compiled")),
        ("sizes.py", "0", "5", (16, "compiled")),
        ("jit.py", '"nogil": True', '"nogil": False', (11, "compiled")),
        ("unrelated.py", "", "A = 1", (11, "cached")),
    ],
)
def test_a_kernel_is_compiled_again_when_what_it_takes_in_changes(toy, name, old, new, expected):
    assert run() == (11, "compiled")
    edit(toy / name, old, new)
    assert run() == expected
    assert run() == (expected[0], "cached")


@pytest.mark.parametrize(("module", "name"), [("bytes", "_vnni_gram"), ("doubles", "_products")])
def test_the_gram_kernels_depend_on_the_tiles(toy, module, name):
    for part in ("runtime", "products"):
        shutil.copytree(PACKAGE / part, toy / part, ignore=shutil.ignore_patterns("__pycache__"))

    def stamp():
        forget()
        return getattr(importlib.import_module(f"toy.products.{module}"), name)._cache._cache_file._source_stamp  # noqa: SLF001

    before = stamp()
    assert stamp() == before
    edit(toy / "products/tiles.py", "builder.fadd", "builder.fsub")
    assert stamp() != before


def with_a_hole(content):
    middle = len(content) // 3
    return content[:middle] + b"\xcc" * 64 + content[middle + 64 :]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:-20], lambda _: b"text", with_a_hole])
def test_a_damaged_file_is_replaced(toy, suffix, damage):
    run()
    (path,) = toy.parent.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == [(11, "compiled"), (11, "cached")]


@pytest.mark.parametrize("failing", ["_save_index", "_save_data"])
@pytest.mark.parametrize("empty_index", [False, True])
def test_a_full_disk_neither_stops_the_work_nor_revives_old_code(toy, monkeypatch, failing, empty_index):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run()
    edit(toy / "deep.py", "x + 1", "x + 2")
    if empty_index:
        next(toy.parent.rglob("*.nbi")).write_bytes(b"")
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, failing, full)
        assert run() == (12, "compiled")
    assert [run(), run()] == [(12, "compiled"), (12, "cached")]


def test_kernels_are_kept_in_the_cache_folder_and_never_beside_the_source(toy):
    run()
    assert (len(list(toy.parent.glob("cache/*/*.nbc"))), list(toy.rglob("*.nb?"))) == (1, [])
    shutil.rmtree(toy.parent / "cache")
    (toy.parent / "cache").touch()  # a file in the way stops even root
    assert (run(), list(toy.rglob("*.nb?"))) == ((11, "compiled"), [])


@pytest.mark.parametrize("private", ["IndexDataCacheFile", "_load_overload", "_impl"])
def test_numbas_own_cache_serves_if_its_private_parts_change(toy, private):
    edit(toy / "kernel_cache.py", private, "renamed")
    assert [run(), run()] == [(11, "compiled"), (11, "cached")]
