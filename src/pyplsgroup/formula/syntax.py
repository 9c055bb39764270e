"""Parsing text into formulas, calls and words."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Literal, cast, overload

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args
from lark.exceptions import VisitError
from lark.lark import PostLex

from ..errors import PLSError, nearest
from .nodes import SUM, Binding, Bracket, Call, Comparison, Cuts, Formula, Keyword, Side, Statement, Term, Value
from .options import read_options
from .values import at_least, flatten, number
from .where import condition_of
from .words import Span, Word, error_at, not_a_term, syntax_hint

MAX_SIZE = 1_000_000  # characters
MAX_DEPTH = 32
STARTS = ["file", "lone_formula", "lone_arguments", "lone_sum"]
# How a message names the grammar's terminals that have no fixed text.
EXPECTED = {
    "NAME": "a name",
    "WORD": "a value",
    "SIGN": "'+' or '-'",
    "_NL": "the end of the line",
    "$END": "the end of the line",
}
# A statement goes on past a line break that follows one of these.
JOINING = {",", "~", "+", "-", "|", "/", "=", ":", "$", "\n", "==", "!=", "<", "<=", ">", ">="}


class _TooDeep(Exception):
    def __init__(self, position: int) -> None:
        self.position = position


class _Lines(PostLex):
    """Drops the line breaks that do not end a statement."""

    always_accept = ("_NL",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth = 0
        joined = True
        for token in stream:
            if token.type == "_NL" and (depth > 0 or joined):
                continue
            if token in ("(", "[", "{"):
                depth += 1
            elif token in (")", "]", "}"):
                depth -= 1
            if depth > MAX_DEPTH:
                raise _TooDeep(token.start_pos or 0)
            joined = token in JOINING
            yield token


@cache
def _parser() -> Lark:
    grammar = files("pyplsgroup.grammar").joinpath("spec.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", start=STARTS, postlex=_Lines())


def _expected(terminals: Iterable[str]) -> str:
    """In words, what could have come next."""
    words = {}
    for terminal in _parser().terminals:
        if terminal.pattern.type == "str":
            words[terminal.name] = repr(terminal.pattern.value)
    words.update(EXPECTED)
    terminals = set(terminals)
    if "NAME" in terminals:  # a bracket may stand for a name, but few formulas have one
        terminals.discard("OPEN")
    expected = sorted({words[name] for name in terminals if name in words})
    return " or ".join(expected) if expected else "something else"


def _bad_character(error: UnexpectedCharacters, whole: Span) -> PLSError:
    start = error.pos_in_stream or 0
    return _unexpected(replace(whole, start=start, end=start + 1), repr(error.char), error.allowed or ())


def _bad_token(error: UnexpectedToken, whole: Span) -> PLSError:
    token = error.token
    terminals = error.accepts or error.expected
    if token.type == "$END":
        end = replace(whole, start=len(whole.text.rstrip()), end=len(whole.text))
        return _unexpected(end, "the end", terminals)
    found = "the end of the line" if token.type == "_NL" else repr(str(token))
    return _unexpected(replace(whole, start=token.start_pos, end=token.end_pos), found, terminals)


def _unexpected(span: Span, found: str, terminals: Iterable[str]) -> PLSError:
    message = f"Expected {_expected(terminals)}, but found {found}."
    if found in (repr("`"), repr('"'), repr("'")):
        message += " That quote is not closed."
    return span.error(f"{message} {syntax_hint(span)}")


def check_size(text: str, origin: str) -> None:
    if len(text) > MAX_SIZE:
        raise PLSError(f"{origin} is longer than the limit of {MAX_SIZE:,} characters.")


@overload
def parse(text: str, start: Literal["file"], origin: str = ..., first_line: int = ...) -> list[Statement]: ...
@overload
def parse(text: str, start: Literal["lone_formula"], origin: str = ..., first_line: int = ...) -> Formula: ...
@overload
def parse(text: str, start: Literal["lone_arguments"], origin: str = ..., first_line: int = ...) -> Call: ...
@overload
def parse(text: str, start: Literal["lone_sum"], origin: str = ..., first_line: int = ...) -> Value: ...
def parse(text: str, start: str, origin: str = "formula", first_line: int = 1) -> list[Statement] | Formula | Value:
    """Parse by the grammar's rule `start`. Errors say that the text begins on `first_line` of `origin`."""
    check_size(text, origin)
    whole = Span(str(text), 0, 0, origin, first_line)
    try:
        tree = _parser().parse(whole.text, start=start)
        return NodeBuilder(whole).transform(tree)
    except UnexpectedCharacters as error:
        raise _bad_character(error, whole) from None
    except UnexpectedToken as error:
        raise _bad_token(error, whole) from None
    except _TooDeep as error:
        span = replace(whole, start=error.position)
        raise span.error(f"Brackets are nested deeper than the limit of {MAX_DEPTH}.") from None
    except VisitError as error:
        raise error.orig_exc from None


def _keyword_value(key: str, value: object) -> object:
    """Text that spells a call, a list or a sum is parsed. An address has a colon too, but stays as it is."""
    if isinstance(value, Mapping):
        return {block: _keyword_value(key, item) for block, item in value.items()}
    if key == "adjust" and isinstance(value, str) and re.search(r"\+\s*[\w`]", value):
        return parse(value, "lone_sum", key)
    if not isinstance(value, str) or not any(mark in value for mark in "([:"):
        return value
    if "//" in value or key == "scheduler":
        return value
    call = parse(value, "lone_arguments", key)
    return call.positional[0] if len(call.positional) == 1 else call


def with_keywords(formula: Formula, keywords: Mapping[str, object]) -> Formula:
    """Add options given as Python keywords. Text such as "tune(1:10)" is read as it would be in the formula."""
    given = ((key, _keyword_value(key, value)) for key, value in keywords.items() if value is not None)
    options, places = read_options(given)
    for name in options:
        if name in formula.options:
            raise error_at(formula.places[name], f"{name} is given twice: in the formula and as a keyword.")
    scheduler = cast("str | None", options.pop("scheduler", None))
    return replace(formula, options=formula.options | options, places=formula.places | places, scheduler=scheduler)


@v_args(inline=True)
class NodeBuilder(Transformer):
    """Has a method for each rule of grammar/spec.lark, which is given that rule's parts, already built."""

    def __init__(self, whole: Span) -> None:
        super().__init__()
        self.whole = whole

    def __default_token__(self, token: Token) -> Word:
        span = replace(self.whole, start=token.start_pos or 0, end=token.end_pos or 0)
        if token.type not in ("QUOTED", "STRING"):
            return Word.at(str(token), span)
        quote = token[0]
        return Word.at(token[1:-1].replace(quote + quote, quote), span, quoted=True)

    def file(self, *statements: Statement) -> list[Statement]:
        return list(statements)

    def lone_formula(self, formula: Formula) -> Formula:
        return formula

    def column(self, name: Word) -> Word:
        return name

    def binding(self, name: Word, source: Call) -> Binding:
        return Binding(name, source)

    def keyword(self, key: Word, value: Value | Comparison) -> Keyword:
        if isinstance(value, Comparison):  # as in where=batch == 3
            return Keyword(key, self.call(Word.at("c", value.column.span), value))
        return Keyword(key, value)

    option = entry = keyword

    def sum(self, *parts: Value) -> Call:
        """The parts are values, with a sign between each two."""
        signs = [sign for sign in parts[1::2] if isinstance(sign, Word)]
        for sign in signs:
            if sign != SUM:
                raise error_at(sign, "Nothing can be taken away in an option. Give only the values that you want.")
        return Call(signs[0], parts[::2])

    def lone_sum(self, value: Value) -> Value:
        return value

    def comparison(self, column: Word, relation: Word, value: Value) -> Comparison:
        return Comparison(column, relation, value)

    def call(self, name: Word, *arguments: Value | Keyword | Comparison) -> Call:
        return Call(
            name,
            positional=tuple(item for item in arguments if isinstance(item, Word | Call)),
            keywords=tuple(item for item in arguments if isinstance(item, Keyword)),
            comparisons=tuple(item for item in arguments if isinstance(item, Comparison)),
        )

    section = call

    def vector(self, *arguments: Value | Keyword | Comparison) -> Call:
        return self.call(Word("c"), *arguments)

    lone_arguments = vector

    def mapping(self, *entries: Keyword) -> Call:
        return Call(Word.at("list", entries[0].key.span if entries else None), (), entries)

    def range(self, first: Word, last: Word) -> Call:
        assert first.span is not None and last.span is not None
        span = replace(first.span, end=last.span.end)
        return Call(Word.at("seq", span), (first, last))

    def term(self, table: Word | None, name: Word, last: Word | None) -> Term:
        pattern = not name.quoted and (name == "." or "*" in name)
        if pattern and last:
            raise error_at(name, "A run of columns needs a plain name at each end.")
        return Term(name, table, last, pattern)

    def function(self, name: Word, *arguments: Value | Keyword | Comparison) -> Term:
        if name in ("factor", "as.factor"):
            if len(arguments) != 1 or not isinstance(arguments[0], Word):
                raise error_at(name, "factor() takes one column.")
            return replace(_column(arguments[0]), is_factor=True)
        if name.lower() != "surv":
            raise error_at(name, not_a_term(name))
        return _survival(name, arguments)

    def bracket(self, opening: Word, side: Side) -> Bracket:
        for part in side.terms:
            if isinstance(part, Bracket):
                raise error_at(part.opening, "Brackets make a block, and one block cannot be inside another.")
        return Bracket(side, opening)

    def terms(self, *parts: Term | Bracket | Word) -> tuple[Term | Bracket, ...]:
        """The parts are terms, with a sign between each two."""
        terms: list[Term | Bracket] = []
        minus = False
        for part in parts:
            if isinstance(part, Term):
                terms.append(replace(part, minus=minus))
            elif isinstance(part, Bracket):
                if minus:
                    raise error_at(part.opening, "Brackets make a block. Subtract columns one by one, as in X - a - b.")
                terms.append(part)
            else:
                minus = part == "-"
        return tuple(terms)

    def side(
        self, terms: tuple[Term | Bracket, ...], groups: Term | Call | None, subgroups: Term | Call | None
    ) -> Side:
        return Side(terms, _grouping(groups), _grouping(subgroups))

    def formula(self, y: Side | None, x: Side, *keywords: Keyword) -> Formula:
        y = y or Side(())
        for term in (*x.plain_terms, *(y.plain_terms if len(y.plain_terms) > 1 or y.groups else ())):
            if term.time is not None:
                raise error_at(term.name, "Surv() is the whole response, and stands alone before the `~`.")
        options, places = read_options(keywords)
        return Formula(y, x, options, places)


def _column(word: Word) -> Term:
    """An argument that names one, perhaps as table$column."""
    table, dollar, column = word.partition("$")
    return Term(Word.at(column, word.span), Word.at(table, word.span)) if dollar and not word.quoted else Term(word)


def _survival(name: Word, arguments: Sequence[Value | Keyword | Comparison]) -> Term:
    """R's names for the two arguments may be given."""
    given = {str(each.key): each.value for each in arguments if isinstance(each, Keyword)}
    unnamed = [each for each in arguments if not isinstance(each, Keyword)]
    time, event = (given.pop(key) if key in given else unnamed.pop(0) if unnamed else None for key in ("time", "event"))
    if isinstance(event, Call) and len(event.comparisons) == 1 and not event.positional:
        event = event.comparisons[0]
    if given or unnamed or not isinstance(time, Word) or not isinstance(event, Word | Comparison):
        raise error_at(
            name,
            "Surv() takes a column of times and one of events, as in Surv(days, died) or Surv(days, status == dead). "
            "There is only right censoring: no start times, intervals or competing risks.",
        )
    if isinstance(event, Word):
        return replace(_column(event), time=time)
    return replace(_column(event.column), time=time, condition=condition_of(event))


def _grouping(node: Term | Call | None) -> Term | Cuts | None:
    """What follows a `|` or a `/`, checked."""
    if isinstance(node, Call):
        return _cuts(node)
    if node is not None and (node.pattern or node.last):
        raise error_at(node.name, "Groups are given by one name, by blocks(size), by cuts(…) or by bands(…).")
    return node


def _cuts(call: Call) -> Cuts:
    kinds = ["blocks", "cuts", "bands"]
    if call.name not in kinds:
        raise error_at(call, f"{call.name}() does not make groups. {nearest(call.name, kinds)}")
    if call.name == "bands":
        return _bands(call)
    values = tuple(at_least(1)(item) for item in flatten(replace(call, name="c")))
    if not values or (call.name == "blocks" and len(values) > 1):
        raise error_at(call, "blocks() takes one size, and cuts() the last column of each group but the final one.")
    return Cuts(call.name, values)


def _bands(call: Call) -> Cuts:
    """The cuts may fall, as wavenumbers and chemical shifts do."""
    values = [number(item) for item in flatten(replace(call, name="c"))]
    if not values or (len(values) == 1 and values[0] <= 0):
        raise error_at(call, "bands() takes one width above 0, or two or more numbers to cut at.")
    steps = [after - before for before, after in pairwise(values)]
    if not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        raise error_at(call, "The cuts of bands() must be in order, each once.")
    return Cuts(
        call.name, tuple(int(value) if value.is_integer() and abs(value) < 2**53 else value for value in values)
    )
