"""The sections of a spec, and building a Spec from its statements."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import cast

from numpy.typing import ArrayLike

from ..errors import PLSError
from ..model.model import GridValues
from ..validation.bootstrap import ALIGNMENTS
from ..validation.problem import Alternative, Search
from ..validation.splits import DEFAULT_FOLDS, FoldColumn, Folds, Scheme
from .inputs import ONLY_TABLE, READ_FIELDS, read_input, read_options
from .nodes import (
    Binding,
    Call,
    Comparison,
    Condition,
    Conditions,
    Formula,
    Input,
    Keyword,
    ReportSettings,
    Spec,
    Statement,
)
from .options import read_covariates
from .values import NUMBER, Reader, at_least, between, boolean, one_of, read_fields, text
from .where import condition_of
from .words import Word, error_at

__all__ = ["ONLY_TABLE", "READ_FIELDS", "SECTIONS", "build", "read_options"]
_DRAWING: dict[str, Reader] = {"by": text, "seed": at_least(0)}


def _folds(value: object) -> int | str:
    if str(value).lower() == "loo":
        return "loo"
    if isinstance(value, str) and value.lower() != "none" and not NUMBER.fullmatch(value):
        return text(value)  # a column
    return at_least(2)(value)


def _folds_or_none(value: object) -> int | str:
    return "none" if str(value).lower() == "none" else _folds(value)


def _test_conditions(value: object) -> Conditions:
    conditions = _conditions(value) if isinstance(value, Call) and value.name in ("c", "where") else ()
    if not conditions:
        raise error_at(value, "`where` takes conditions, such as batch == 3 or c(batch == 3, age > 60).")
    return Conditions(conditions)


_FOLDING: dict[str, Reader] = {
    "folds": _folds,
    "repeats": at_least(1),
    "measure": one_of(
        ["balanced_error", "error", "rmse", "r2", "correlation", "auc", "brier", "cindex"],
        {"ber": "balanced_error", "c": "cindex"},
    ),
    **_DRAWING,
}
# Each section's settings, with their readers.
SECTIONS: dict[str, dict[str, Reader]] = {
    "test": {"fraction": between(0, 1), "where": _test_conditions, **_DRAWING},
    "validate": _FOLDING,
    "tuning": {**_FOLDING, "rule": one_of(["best", "1se"], {"min": "best", "onese": "1se"})},
    "stability": {
        "n": at_least(1),
        "fraction": between(0, 1),
        "fdr": between(0, 1),
        "shuffles": at_least(1),
        **_DRAWING,
    },
    "permutation": {"n": at_least(1), **_FOLDING, "folds": _folds_or_none, "permutations": cast(Reader, read_input)},
    "bootstrap": {"n": at_least(2), "level": between(0.5, 1), "align": one_of(ALIGNMENTS), **_DRAWING},
    "report": {
        "colour": text,
        "color": text,
        "marker": text,
        "labels": text,
        "associate": read_covariates,
        "components": at_least(2),
        "pdf": boolean,
    },
}


def build(statements: Sequence[Statement], origin: str, path: Path | None = None) -> Spec:
    """Check and read the statements of the spec that errors call `origin`."""
    formula = _only_formula([item for item in statements if isinstance(item, Formula)], origin)
    data = _data([item for item in statements if isinstance(item, Binding)])
    calls = _by_section([item for item in statements if isinstance(item, Call)])
    where: tuple[Condition, ...] = ()
    if "where" in calls:
        where = _conditions(calls.pop("where"))
    test: dict[str, Input] = {}
    if "test" in calls:
        calls["test"] = _with_where_named(calls["test"])
    test_by = None
    if "test" in calls and not _holds_rows_out(calls["test"]):
        call = calls.pop("test")
        test_by = next((text(value) for key, value in call.keywords if key == "by"), None)
        test = _test_inputs(replace(call, keywords=tuple(each for each in call.keywords if each.key != "by")))
    report = _report(calls.pop("report")) if "report" in calls else ReportSettings()
    sections = {name: _settings(name, call) for name, call in calls.items()}
    return Spec(formula, data, test, sections, where, path, report, test_by)


def _only_formula(formulas: list[Formula], origin: str) -> Formula:
    if not formulas:
        raise PLSError(f"{origin} has no model. Give a formula, such as `class ~ X, method=PLS-DA`.")
    if len(formulas) > 1:
        raise error_at(formulas[1].y.place, "A spec has one formula, and this is a second.")
    return formulas[0]


def _data(bindings: list[Binding]) -> dict[str, Input]:
    data: dict[str, Input] = {}
    for binding in bindings:
        name = text(binding.name)
        if name in data:
            raise error_at(name, f"{name} is bound twice.")
        data[name] = read_input(binding.source)
    return data


def _by_section(calls: list[Call]) -> dict[str, Call]:
    """Each call, still unread, under its section's proper name."""

    def unread(call: Call) -> Call:
        return call

    readers = dict.fromkeys([*SECTIONS, "where"], unread)
    return read_fields([(call.name, call) for call in calls], readers, "a section").values


def _conditions(call: Call) -> tuple[Condition, ...]:
    """The conditions of `where`, in which `column=value` means `column == value`."""
    if call.positional:
        raise error_at(call.positional[0], "`where` takes conditions, such as type != QC or batch == c(1, 2).")
    comparisons = [Comparison(column, "==", value) for column, value in call.keywords]
    comparisons += call.comparisons
    return tuple(condition_of(comparison) for comparison in comparisons)


def _with_where_named(test: Call) -> Call:
    """test(where(batch == 3)) is test(where=c(batch == 3))."""
    wheres = [item for item in test.positional if isinstance(item, Call) and item.name == "where"]
    others = tuple(item for item in test.positional if item not in wheres)
    named = [Keyword(Word.at("where", item.span), item) for item in wheres]
    return Call(test.name, others, (*test.keywords, *named), test.comparisons)


def _holds_rows_out(test: Call) -> bool:
    ways = [keyword.key for keyword in test.keywords if keyword.key.lower() in ("fraction", "where")]
    if len({way.lower() for way in ways}) > 1:
        raise error_at(ways[-1], "`test` holds rows out by a `fraction` or by `where`, and not by both.")
    return bool(ways)


def _test_inputs(call: Call) -> dict[str, Input]:
    """The files of `test`, by the name of the table that each stands in for."""
    sources = list(call.keywords)
    if call.positional:
        sources.insert(0, Keyword(Word(ONLY_TABLE), call.positional[0]))
    inputs = {text(name): read_input(source) for name, source in sources}
    has_repeats = len(inputs) < len(sources)
    if not inputs or has_repeats or call.comparisons or len(call.positional) > 1:
        raise error_at(
            call,
            "`test` takes a file for each block, once, or a `fraction` of the rows to hold out, "
            "or the rows `where` a condition holds, as in test(where=batch == 3).",
        )
    return inputs


def _settings(name: str, call: Call) -> dict[str, object]:
    if call.positional or call.comparisons:
        raise error_at(call, f"The settings of `{name}` need names: {', '.join(SECTIONS[name])}.")
    return read_fields(call.keywords, SECTIONS[name], f"a setting of `{name}`").values


def _report(call: Call) -> ReportSettings:
    settings = _settings("report", call)
    if "color" in settings and "colour" in settings:
        raise error_at(call, "colour is given twice.")
    return cast(ReportSettings, {name.replace("color", "colour"): value for name, value in settings.items()})


@dataclass(frozen=True)
class Drawing:
    folds: Folds = DEFAULT_FOLDS
    repeats: int = 1
    seed: int = 0
    by: str | ArrayLike | None = None  # a column's name, or a value per row
    measure: str | None = None
    rule: str = "best"

    @classmethod
    def of(cls, settings: Mapping[str, object]) -> "Drawing":
        """From those of the settings that are its own and are not None."""
        given: dict = {}
        for each in fields(cls):
            value = settings.get(each.name)
            if value is not None:
                given[each.name] = list(value) if isinstance(value, Iterator) else value  # it is read many times
        if column := FoldColumn.of(given.get("folds")):
            given["folds"] = column
        return cls(**given)

    @property
    def fold_column(self) -> str | None:
        """The column that `folds` names, if it names one."""
        return self.folds if isinstance(self.folds, str) and self.folds.lower() not in ("loo", "none") else None

    @property
    def scheme(self) -> Scheme:
        return Scheme(self.folds, self.repeats, self.seed)

    def search(self, grid: Mapping[str, GridValues], alternatives: tuple[Alternative, ...] = ()) -> Search | None:
        scheme = Scheme(seed=self.seed) if self.scheme.is_none else self.scheme
        return Search(dict(grid), scheme, self.measure, self.rule, alternatives) if grid or alternatives else None
