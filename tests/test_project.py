"""The direction of imports."""

import ast
from importlib.util import resolve_name

from .helpers import ROOT

ORDER = [
    "errors",
    "runtime",
    "data",
    "products",
    "solver",
    "trained",
    "estimators",
    "validation",
    "report",
    "plot",
    "spec",
    "r",
]
ORDER += ["plot", "spec", "r", "cli", "__init__", "__main__"]


def test_a_folder_imports_only_from_those_above_it():
    found = set()
    for path in (ROOT / "pyplsgroup").rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                targets = [f"{module}.{alias.name}" for alias in node.names]
            else:
                targets = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            found |= {(parts[1], name.split(".")[1]) for name in targets if name.startswith("pyplsgroup.")}
    assert ("solver", "products") in found
    assert [pair for pair in found if ORDER.index(pair[0]) < ORDER.index(pair[1])] == []
