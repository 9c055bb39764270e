"""From the parser's tree to nodes and statements."""

from dataclasses import replace
from itertools import pairwise

from lark import Token, Transformer, v_args

from ..errors import nearest
from .lists import flatten
from .nodes import Bracket, Cuts, Formula, Side, Term
from .options import read_options
from .scalars import at_least
from .statements import SUM, Binding, Call, Comparison, Keyword, Statement, Value
from .values import number
from .words import Span, Word, error_at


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

    def formula(self, y: Side, x: Side, *keywords: Keyword) -> Formula:
        options, places = read_options(keywords)
        return Formula(y, x, options, places)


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
