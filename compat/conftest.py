import os

import pytest

import pyplsgroup as pls
from pyplsgroup.r import bridge


@pytest.fixture
def needs_r():
    """Skips, with the reason, unless R has the package. Those named in PYPLSGROUP_REQUIRE_R fail instead."""

    def check(package):
        try:
            bridge.version(package)
        except pls.PLSError as error:
            if package in os.environ.get("PYPLSGROUP_REQUIRE_R", "").split(","):
                raise
            pytest.skip(str(error))

    return check
