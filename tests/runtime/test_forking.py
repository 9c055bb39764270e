"""A command draws its figures in several processes, which end with it."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from pyplsgroup.errors import PLSError
from pyplsgroup.runtime.forking import allowing_forks, forked

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
WAITING = """
import time
from pyplsgroup.runtime.forking import allowing_forks, forked
with allowing_forks(), forked([lambda: time.sleep(100)] * 2, 2) as results:
    print(flush=True)
    list(results)
"""


def test_the_library_does_not_fork():
    with forked([os.getpid] * 3, 2) as results:
        assert set(results) == {os.getpid()}


@on_linux
def test_results_and_errors_come_in_order():
    def fail():
        raise PLSError("the third")

    with allowing_forks(), forked([lambda: 1, os.getpid, fail], 2) as results:
        assert next(results) == 1 and next(results) != os.getpid()
        with pytest.raises(PLSError, match="the third"):
            next(results)


@on_linux
def test_the_workers_end_when_the_command_is_killed():
    with subprocess.Popen([sys.executable, "-c", WAITING], stdout=subprocess.PIPE) as command:
        command.stdout.readline()
        assert len(psutil.Process(command.pid).children()) == 2
        command.kill()
        assert command.communicate(timeout=30)[0] == b""  # the pipe closes only when they have all gone


@on_linux
def test_a_worker_that_dies_is_an_error():
    with pytest.raises(PLSError, match="was ended"), allowing_forks(), forked([lambda: os._exit(9)], 2) as results:
        next(results)


@on_linux
def test_an_interruption_ends_work_that_would_never_finish():
    with pytest.raises(KeyboardInterrupt), allowing_forks(), forked([os.getpid, signal.pause], 2) as results:
        next(results)
        raise KeyboardInterrupt
