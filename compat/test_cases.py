import numpy as np
import pytest

from .cases import all_cases
from .checking import check
from .record import recorded
from .runners import in_r
from .tolerances import difference, same_selection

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


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_never_agrees(value):
    assert difference(np.array([1.0, value]), np.array([1.0, value])) == np.inf


def test_a_faint_weight_is_forgiven_only_in_r_and_only_for_the_sparse_group_penalty_of_bigsgpls():
    dropped, faint = np.array([1.0, 0.0]), np.array([1.0, 1e-6])
    for case in all_cases():
        assert same_selection(dropped, faint, case) == (case.package == "bigsgPLS" and case.sparse_group)
        assert not same_selection(faint, dropped, case)
