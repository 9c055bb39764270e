"""The keys of a YAML spec, as the statements that a .pls file would give."""

from dataclasses import replace

from ..errors import PLSError, nearest
from .inputs import ONLY_TABLE
from .options import option_readers
from .scalars import BOOLEANS
from .sections import SECTIONS
from .statements import Binding, Call, Comparison, Keyword, Statement, Value
from .syntax import parse
from .words import Word, error_at, plain_key
from .yamlvalues import as_mapping, read_yaml

KEYS = ("model", "data", *SECTIONS, "where")
EMPTY = ("", "~", "null")


def yaml_statements(text: str, origin: str) -> list[Statement]:
    document = as_mapping(read_yaml(text, origin))
    if document is None:
        raise PLSError(f"{origin} must be a YAML mapping with the keys `model` and `data`.")
    statements: list[Statement] = []
    for key, value in document.keywords:
        name = key.lower()
        if name not in KEYS:
            raise _unknown_key(key)
        if name == "model":
            model, first_line = _text_to_parse(value)
            statements.append(parse(model, "lone_formula", origin, first_line))
        elif name == "data":
            statements += _bindings(key, value)
        elif name == "where":
            statements.append(_where(key, value, origin))
        elif name == "test":
            statements.append(_test(key, value, origin))
        elif not _is_switched_off(value):
            statements.append(_section(key, value))
    return statements


def _unknown_key(key: Word) -> PLSError:
    is_option = plain_key(key) in [plain_key(option) for option in option_readers()]
    advice = f"Write it in the model, as {key}=…" if is_option else nearest(key, KEYS)
    return error_at(key, f"{str(key)!r} is not a key of a spec. {advice}")


def _text_to_parse(value: Value) -> tuple[Word, int]:
    """A scalar that is written in the formula language, and the line on which its text starts."""
    if not isinstance(value, Word) or value.span is None:
        raise error_at(value, "Expected one line of text here.")
    line = value.span.text.count("\n", 0, value.span.start) + 1
    if value.quoted:  # a block scalar starts on the line after its | or >
        line += 1
    return value, line


def _named_entries(value: Value) -> tuple[Keyword, ...] | None:
    """The entries of a mapping, or None for what describes one table: a path, a list, or {path: …}."""
    mapping = as_mapping(value)
    if mapping is None or any(keyword.key in ("path", "dataset") for keyword in mapping.keywords):
        return None
    return mapping.keywords


def _bindings(key: Word, value: Value) -> list[Binding]:
    entries = _named_entries(value)
    if entries is None:
        return [Binding(Word.at(ONLY_TABLE, key.span), value)]
    return [Binding(name, source) for name, source in entries]


def _test(key: Word, value: Value, origin: str) -> Call:
    entries = _named_entries(value)
    if entries is None:
        if not isinstance(value, Call):
            return Call(key, (value,))
        by = tuple(each for each in value.keywords if each.key == "by")
        return Call(key, (replace(value, keywords=tuple(each for each in value.keywords if each not in by)),), by)
    keywords = []
    for name, item in entries:
        is_where = name.lower() == "where"
        keywords.append(Keyword(name, _where(Word.at("where", name.span), item, origin) if is_where else item))
    return Call(key, (), tuple(keywords))


def _where(key: Word, value: Value, origin: str) -> Call:
    """One condition or a list of them, each a text or a mapping, gathered into one call."""
    items = value.positional if isinstance(value, Call) and value.name == "c" else (value,)
    positional: list[Value] = []
    keywords: list[Keyword] = []
    comparisons: list[Comparison] = []
    for item in items:
        call = as_mapping(item)
        if call is None:
            conditions, first_line = _text_to_parse(item)
            call = parse(conditions, "lone_arguments", origin, first_line)
        positional += call.positional
        keywords += call.keywords
        comparisons += call.comparisons
    return Call(key, tuple(positional), tuple(keywords), tuple(comparisons))


def _is_switched_off(value: Value) -> bool:
    """As in `stability: false`."""
    return isinstance(value, Word) and BOOLEANS.get(value.lower()) is False


def _section(key: Word, value: Value) -> Call:
    """A section with its settings. Nothing, or `true`, asks for the defaults."""
    mapping = as_mapping(value)
    if mapping is not None:
        return Call(key, (), mapping.keywords)
    if isinstance(value, Word) and (value.lower() in EMPTY or value.lower() in BOOLEANS):
        return Call(key, ())
    return Call(key, (value,))
