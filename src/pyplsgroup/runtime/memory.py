"""How much this process may still allocate."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from ..errors import PLSError

SMALL = 32 * 2**20  # requests below this are granted without asking the system
CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def _container_room() -> Iterator[int]:
    """The room under each control group that holds this process. File cache can be reclaimed."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers:
                root, limit, used = CGROUPS, "memory.max", "anon"
            elif "memory" in controllers.split(","):
                root, limit, used = CGROUPS / "memory", "memory.limit_in_bytes", "total_rss"
            else:
                continue
            inner = Path(group.lstrip("/"))
            for folder in (root / part for part in (inner, *inner.parents)):
                with suppress(OSError, ValueError, KeyError):  # absent, or "max"
                    stats = dict(row.split() for row in (folder / "memory.stat").read_text().splitlines())
                    yield int((folder / limit).read_text()) - int(stats[used])


def _process_room() -> Iterator[int]:
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit = process.rlimit(kind)[0]
            if limit != psutil.RLIM_INFINITY:
                yield limit - size


def available() -> int:
    """Bytes free on the machine, within container and process limits."""
    return max(0, min(psutil.virtual_memory().available, *_container_room(), *_process_room(), 2**62))


def fits(size: float, share: float = 1.0) -> bool:
    return size < SMALL or size <= share * available()


def describe(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def reserve(size: float, what: str, advice: str = "") -> None:
    """Refuse, before it starts, work that would run out of memory."""
    if not fits(size):
        message = f"{what} needs about {describe(size)} of memory, and {describe(available())} is available."
        raise PLSError(f"{message} {advice}".strip())
