"""Building a Spec from statements. A .pls file and a YAML spec are both reduced to these."""

import codecs
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..data.readers.datasets import DATASETS
from ..data.readers.options import ReadOptions
from ..errors import PLSError, nearest
from .nodes import Condition, Formula, Input, Spec
from .values import Call, Reader, at_least, between, boolean, flatten, label, one_of, read_fields, text
from .words import error_at

ONLY_TABLE = "data"  # the name of a table that was given without one

SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _separator(value: Any) -> str:
    separator = SEPARATORS.get(text(value), value)
    if len(separator) != 1 or separator == '"':
        raise error_at(value, f"sep must be one character, or one of {', '.join(SEPARATORS)}.")
    return str(separator)


def _decimal(value: Any) -> str:
    if (mark := {"comma": ",", "point": "."}.get(text(value), value)) not in (".", ","):
        raise error_at(value, 'decimal must be "." or ",".')
    return str(mark)


def _encoding(value: Any) -> str:
    try:
        return codecs.lookup(text(value)).name
    except (LookupError, ValueError):
        raise error_at(value, f"{value!r:.60} is not a known encoding. Try cp1252 or utf-16.") from None


def _folds(value: Any) -> Any:
    return "loo" if str(value).lower() == "loo" else at_least(2)(value)


READ_FIELDS: dict[str, Reader] = {
    "id": text,
    "samples_in": one_of(["rows", "columns"]),
    "sheet": text,
    "skip": at_least(0),
    "header": boolean,
    "sep": _separator,
    "decimal": _decimal,
    "encoding": _encoding,
}
_drawn = {"by": text, "seed": at_least(0)}
_measure = one_of(["balanced_error", "error", "rmse", "r2", "correlation"], {"ber": "balanced_error"})
_folded = {"folds": _folds, "repeats": at_least(1), "measure": _measure} | _drawn
SECTIONS: dict[str, dict[str, Reader]] = {
    "test": {"fraction": between(0, 1)} | _drawn,
    "validate": _folded,
    "tuning": _folded | {"rule": one_of(["best", "1se"], {"min": "best", "onese": "1se"})},
    "stability": {"n": at_least(1), "fraction": between(0, 1)} | _drawn,
    "permutation": {"n": at_least(1)} | _folded,
    "bootstrap": {"n": at_least(2), "level": between(0.5, 1)} | _drawn,
}


def read_options(pairs: Iterable[tuple[str, Any]]) -> ReadOptions:
    values = read_fields(pairs, READ_FIELDS, "a read option")[0]
    plain: dict[str, Any] = {name: str(value) for name, value in values.items() if isinstance(value, str)}
    return ReadOptions(**values | plain)


def _input(node: Any) -> Input:
    """A path, a list of paths, read(…) or dataset(…)."""
    if not isinstance(node, Call) or node.name == "c":
        node = Call("read", (node,))
    if node.name == "dataset" and len(node.positional) == 1:
        node = Call("read", (), (("dataset", node.positional[0]), *node.keywords))
    if node.name != "read" or node.comparisons:
        raise error_at(
            node, f"Data come from read(path, …) or dataset(name). {nearest(node.name, ['read', 'dataset'])}"
        )
    pairs = [*([("path", list(node.positional))] if node.positional else []), *node.keywords]
    readers = {"path": lambda value: tuple(map(text, flatten(value))), "dataset": one_of(DATASETS)} | READ_FIELDS
    values, places = read_fields(pairs, readers, "a read option")
    paths, dataset = values.pop("path", ()), values.pop("dataset", None)
    if bool(paths) == bool(dataset) or (dataset and values):
        where = next((place for place in (node, *places.values()) if getattr(place, "span", None)), None)
        raise error_at(where, "A block is either a `path`, with any read options, or a bundled `dataset`.")
    return Input(paths, dataset, read_options(values.items()))


def _conditions(call: Call) -> tuple[Condition, ...]:
    if call.positional:
        raise error_at(call.positional[0], "`where` takes conditions, such as type != QC or batch == c(1, 2).")
    conditions = []
    for column, relation, value in [*((column, "==", value) for column, value in call.keywords), *call.comparisons]:
        values = tuple(map(label, flatten(value)))
        if not values or (len(values) > 1 and relation not in ("==", "!=")):
            raise error_at(column, f"{relation} needs one value to compare with.")
        conditions.append(Condition(text(column), str(relation), values))
    return tuple(conditions)


def build(statements: list[Any], origin: str, path: Path | None = None) -> Spec:
    """Statements are formulas, (name, source) bindings, and calls that are sections."""
    formulas = [item for item in statements if isinstance(item, Formula)]
    if not formulas:
        raise PLSError(f"{origin} has no model. Give a formula, such as `class ~ X, method=PLS-DA`.")
    if len(formulas) > 1:
        raise error_at(formulas[1].y.terms[0].name, "A spec has one formula, and this is a second.")
    data: dict[str, Input] = {}
    for name, node in (item for item in statements if isinstance(item, tuple)):
        if text(name) in data:
            raise error_at(name, f"{name} is bound twice.")
        data[name] = _input(node)
    calls = read_fields(
        ((item.name, item) for item in statements if isinstance(item, Call)),
        dict.fromkeys([*SECTIONS, "where"], lambda call: call),
        "a section",
    )[0]
    where = _conditions(calls.pop("where")) if "where" in calls else ()
    test: dict[str, Input] = {}
    if (call := calls.get("test")) and not any(key.lower() == "fraction" for key, _ in call.keywords):
        pairs = [*([(ONLY_TABLE, call.positional[0])] if call.positional else []), *call.keywords]
        test = {text(name): _input(node) for name, node in pairs}
        if not test or len(test) < len(pairs) or call.comparisons or len(call.positional) > 1:
            raise error_at(call, "`test` takes a file for each block, once, or a `fraction` of the rows to hold out.")
        del calls["test"]
    sections = {}
    for name, call in calls.items():
        if call.positional or call.comparisons:
            raise error_at(call, f"The settings of `{name}` need names: {', '.join(SECTIONS[name])}.")
        sections[name] = read_fields(call.keywords, SECTIONS[name], f"a setting of `{name}`")[0]
    return Spec(formulas[0], data, test, sections, where, path)
