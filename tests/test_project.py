"""The direction of imports, and the limits on loose types and private access."""

import ast
import importlib
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from .helpers import PACKAGE, ROOT, python

ORDER = [
    "errors",
    "parameters",
    "runtime",
    "data",
    "io",
    "products",
    "preprocessing",
    "solver",
    "responses",
    "model",
    "methods",
    "validation",
    "estimators",
    "plot",
    "report",
    "formula",
    "api",
    "r",
    "cli",
    "__init__",
    "__main__",
]
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path.read_text("utf-8")
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """Every name that a module imports anywhere: in a function, or for its types alone, too."""
    found = set()
    for node in ast.walk(ast.parse(SOURCES[module])):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for alias in node.names:
                whole = f"{source}.{alias.name}"
                found.add(whole if whole in SOURCES or f"{whole}.__init__" in SOURCES else source)
        elif isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
    return {f"{name}.__init__" if f"{name}.__init__" in SOURCES else name for name in found}


IMPORTS = {module: imports(module) for module in SOURCES}


def folder(module):
    return module.split(".")[1]


def test_a_folder_imports_only_from_those_above_it():
    pairs = {(folder(module), folder(name)) for module in SOURCES for name in IMPORTS[module] if name in SOURCES}
    assert ("solver", "products") in pairs
    assert [pair for pair in pairs if ORDER.index(pair[0]) < ORDER.index(pair[1])] == []


def test_there_is_no_circle_of_imports():
    order = list(TopologicalSorter(IMPORTS).static_order())
    assert order.index("pyplsgroup.solver.components") < order.index("pyplsgroup.methods.pls")


def test_the_engine_works_without_scikit_learn_and_matplotlib():
    program = """
import sys, numpy as np, pyplsgroup as pls
X = np.random.default_rng(0).normal(size=(30, 8))
result = pls.cross_validate("y ~ X, method=sPLS, keepX=tune(1:3)", {"X": X, "y": X[:, 0] + 0.1 * X[:, 1]})
print(result.nested, [name for name in ("sklearn", "matplotlib") if name in sys.modules])
"""
    assert python(program, cwd=ROOT).strip() == "True []"


def test_loose_types_and_private_accesses_are_few():
    annotations = []
    for source in SOURCES.values():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.arg | ast.FunctionDef):
                annotation = node.annotation if isinstance(node, ast.arg) else node.returns
                annotations += [] if annotation is None else [ast.unparse(annotation)]
    assert len(annotations) > 1000
    assert sum("Any" in text.replace("AnyProblem", "") for text in annotations) <= 150
    assert sum(source.count("noqa: SLF001") for source in SOURCES.values()) <= 10


def test_a_name_that_the_package_lacks_is_an_attribute_error():
    with pytest.raises(AttributeError, match="has no attribute 'nothing'"):
        importlib.import_module("pyplsgroup").nothing  # noqa: B018
