import numpy as np
import pytest

from .cases import all_cases
from .checking import check
from .record import recorded
from .runners import in_r

each_case = pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.id)


@each_case
def test_recorded(case):
    check(case, recorded(case))


@each_case
def test_live(case, needs_r):
    needs_r(case.package)
    check(case, in_r(case))


def test_a_small_difference_is_caught():
    case = all_cases()[0]
    expected = recorded(case)
    expected["predict"]["B.hat"] = np.array(expected["predict"]["B.hat"]) * (1 + 1e-7)
    with pytest.raises(AssertionError, match=r"B\.hat"):
        check(case, expected)
