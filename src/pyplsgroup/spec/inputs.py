"""Where a spec's tables come from, and the options with which they are read."""

import codecs
from collections.abc import Callable, Iterable
from typing import cast

from ..data.read_options import ReadOptions, ReadValue
from ..data.readers import FORMATS
from ..data.readers.datasets import DATASETS
from ..errors import nearest
from .lists import flatten
from .nodes import Input
from .scalars import at_least, boolean, one_of, text
from .statements import Call, Keyword, Value
from .values import Reader, read_fields
from .words import Word, error_at, first_span

ONLY_TABLE = "data"  # the name of a table that was given without one

SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
DECIMAL_MARKS = {"comma": ",", "point": "."}


def _separator(value: object) -> str:
    given = text(value)
    separator = SEPARATORS.get(given, given)
    if len(separator) != 1 or separator == '"':
        raise error_at(value, f"sep must be one character, or one of {', '.join(SEPARATORS)}.")
    return str(separator)


def _decimal(value: object) -> str:
    given = text(value)
    mark = DECIMAL_MARKS.get(given, given)
    if mark not in (".", ","):
        raise error_at(value, 'decimal must be "." or ",".')
    return str(mark)


def _encoding(value: object) -> str:
    try:
        return codecs.lookup(text(value)).name
    except (LookupError, ValueError):
        raise error_at(value, f"{value!r:.60} is not a known encoding. Try cp1252 or utf-16.") from None


def _id_column(value: object) -> str | bool:
    """A header, or false. A column may well be called `no` or `F`, so only the whole word counts."""
    if value is False or text(value).lower() == "false":
        return False
    return text(value)


def _paths(value: object) -> tuple[str, ...]:
    return tuple(text(item) for item in flatten(value))


READ_FIELDS: dict[str, Callable[[object], ReadValue]] = {
    "id": _id_column,
    "samples_in": one_of(["rows", "columns"]),
    "sheet": text,
    "skip": at_least(0),
    "header": boolean,
    "sep": _separator,
    "decimal": _decimal,
    "fill": boolean,
    "encoding": _encoding,
    "format": one_of(FORMATS),
    "layer": text,
}
INPUT_FIELDS: dict[str, Reader] = {"path": _paths, "dataset": one_of(DATASETS), **READ_FIELDS}


def read_options(pairs: Iterable[tuple[str, object]]) -> ReadOptions:
    """Checked read options. They are saved with a model, so they hold plain strings rather than words."""
    values = read_fields(pairs, READ_FIELDS, "a read option").values
    plain = {name: str(value) if isinstance(value, Word) else value for name, value in values.items()}
    return ReadOptions.from_given(plain)


def _as_read_call(source: Value) -> Call:
    """Every spelling of a source, as a call of read()."""
    if not isinstance(source, Call) or source.name == "c":
        return Call("read", (source,))
    if source.name == "dataset" and len(source.positional) == 1:
        return Call("read", (), (Keyword(Word("dataset"), source.positional[0]), *source.keywords))
    if source.name != "read" or source.comparisons:
        advice = nearest(source.name, ["read", "dataset"])
        raise error_at(source, f"Data come from read(path, …) or dataset(name). {advice}")
    return source


def read_input(source: Value) -> Input:
    """A path, a list of paths, read(…) or dataset(…)."""
    call = _as_read_call(source)
    pairs: list[tuple[str, object]] = list(call.keywords)
    if call.positional:
        pairs.insert(0, ("path", list(call.positional)))
    fields = read_fields(pairs, INPUT_FIELDS, "a read option")
    values = fields.values
    paths = cast(tuple[str, ...], values.pop("path", ()))
    dataset = cast(str | None, values.pop("dataset", None))
    if paths and dataset is None:
        return Input(paths, read=read_options(values.items()))
    if dataset is not None and not paths and not values:
        return Input(dataset=dataset)
    where = first_span(call, *fields.places.values())
    raise error_at(where, "A block is either a `path`, with any read options, or a bundled `dataset`.")
