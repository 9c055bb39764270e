"""Every public name has a numpydoc docstring that matches its signature, and its example runs."""

import doctest
import inspect
from dataclasses import fields, is_dataclass

import matplotlib.pyplot as plt
import pytest
from numpydoc.docscrape import NumpyDocString

import pyplsgroup as pls
from pyplsgroup.estimators.loading import ESTIMATORS
from pyplsgroup.r import bridge
from pyplsgroup.report.analysis import Analysis
from pyplsgroup.validation.bootstrap import Bootstrap
from pyplsgroup.validation.cross_validation import Validation
from pyplsgroup.validation.permutation import Permutation
from pyplsgroup.validation.stability import Stability
from pyplsgroup.validation.test_set import Evaluation
from pyplsgroup.validation.tuning import Tuning

NAMES = {
    f"{module.__name__}.{name}": getattr(module, name) for module in (pls, pls.plot, pls.r) for name in module.__all__
}
RESULTS = {
    kind.__name__: kind for kind in (Analysis, Bootstrap, Evaluation, Permutation, Stability, Tuning, Validation)
}


def own_methods():
    """Each once, under the name of the class that defines it. Those of scikit-learn are left out."""
    found = {}
    for kind in (ESTIMATORS | RESULTS).values():
        for name, member in inspect.getmembers(kind, inspect.isfunction):
            if not name.startswith("_") and member.__module__.startswith("pyplsgroup"):
                found[member.__qualname__] = member
    return found


METHODS = own_methods()
CALLABLES = NAMES | METHODS
EVERYTHING = CALLABLES | RESULTS


def parsed(thing):
    assert thing.__doc__, "it has no docstring of its own"
    return NumpyDocString(inspect.cleandoc(thing.__doc__))


def described(thing, section):
    """The names that have a description in the section. One entry may have several, as in `x, y : int`."""
    entries = [entry for entry in parsed(thing)[section] if entry.desc]
    return sorted(name.strip().lstrip("*") for entry in entries for name in entry.name.split(","))


@pytest.mark.parametrize("name", CALLABLES)
def test_the_parameters_and_the_result_are_described(name):
    thing = CALLABLES[name]
    assert parsed(thing)["Summary"]
    if thing in (pls.PLSError, pls.PLSWarning):  # they have no signature
        return
    signature = inspect.signature(thing)
    assert described(thing, "Parameters") == sorted(set(signature.parameters) - {"self"})
    if not inspect.isclass(thing) and signature.return_annotation is not None:
        assert parsed(thing)["Returns"]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_lists_its_attributes(name):
    listed = described(ESTIMATORS[name], "Attributes")
    assert {"x_weights_", "n_components_"} <= set(listed)
    assert ("coef_" in listed) == (name not in ("AttentionPLS", "PCA"))
    assert ("correlations_" in listed) == (name == "RCCA")


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_lists_its_attributes(name):
    kind = RESULTS[name]
    listed = described(kind, "Attributes")
    assert listed
    if is_dataclass(kind):
        assert {each.name for each in fields(kind) if not each.name.startswith("_")} <= set(listed)


@pytest.mark.parametrize("name", NAMES | RESULTS)
def test_there_is_an_example(name):
    assert any(line.startswith(">>>") for line in parsed(EVERYTHING[name])["Examples"])


@pytest.mark.parametrize("name", [name for name, thing in EVERYTHING.items() if ">>>" in (thing.__doc__ or "")])
def test_the_example_runs(name, tmp_path, monkeypatch):
    if name == "pyplsgroup.compare":
        try:
            bridge.version("stats")
        except pls.PLSError as error:
            pytest.skip(str(error))
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(EVERYTHING[name].__doc__, {}, name, None, None)
    report = []
    outcome = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    plt.close("all")
    assert outcome.failed == 0, "".join(report)
