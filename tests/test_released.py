"""Programs written for the released version still run, and give the same results."""

import json
import lzma

import pytest

from .released import record
from .released.cases import all_cases
from .released.interface import breaks, interface, signature
from .released.quantities import NETWORK_TOLERANCE, TOLERANCE, TRAINED_TOLERANCE, disagreement, disagreements

pytestmark = pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")

RESULTS = json.loads(lzma.decompress(record.RESULTS.read_bytes()))


# scikit-learn's routing does not apply to a penalty, which is not fitted, and the last two only ever raise an error.
NEVER_USABLE = ("Lasso.get_metadata_routing", "AttentionPLS.selected", "AttentionPLS.vip")


def test_the_interface_is_compatible():
    today, faults = interface(), []
    for name, released in json.loads(record.INTERFACE.read_text()).items():
        if name.endswith(NEVER_USABLE):
            continue
        if name in today:
            faults += [f"{name}: {fault}" for fault in breaks(today[name], released)]
        else:
            faults.append(f"{name} is gone")
    faults = [fault for fault in faults if "ungrouped defaults to None" not in fault]  # see the changelog
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("name", RESULTS)
def test_results_are_the_released_ones(name):
    tolerance = NETWORK_TOLERANCE if "attnPLS" in name else TRAINED_TOLERANCE if "gradPLS" in name else TOLERANCE
    released = RESULTS[name]
    if name == "run" or "by=subject" in name:  # the changelog has the new shuffles of subjects
        released = {key: value for key, value in released.items() if not key.endswith(("/null", "/p_value"))}
    faults = disagreements(record.results(all_cases()[name]), released, tolerance)
    assert not faults, "\n".join(faults)


def test_every_case_is_recorded():
    assert list(RESULTS) == list(all_cases())


@pytest.mark.parametrize(
    ("today", "compatible"),
    [
        (lambda a, b=1, new=0, *, more=0, c=2: None, True),
        (lambda a, new=0, b=1, *, c=2: None, False),
        (lambda a, b=0, *, c=2: None, False),
        (lambda a, *, b=1, c=2: None, False),
        (lambda a, b=1: None, False),
        (lambda a, b=1, *, c=2, new: None, False),
    ],
)
def test_a_broken_signature_is_noticed(today, compatible):
    assert (breaks(signature(today), signature(lambda a, b=1, *, c=2: None)) == []) == compatible


@pytest.mark.parametrize("found", [[1.0, 2.0000001], [1.0, float("nan")], [[1.0, 2.0]], ["1.0", "2.0"], None])
def test_a_changed_result_is_noticed(found):
    assert disagreement(found, [1.0, 2.0], TOLERANCE)
