"""Criteria as IR: an interval of words that a cell's word must lie in, or outside."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from formulacl.compiler.formulas.feeds import Launch
from formulacl.compiler.formulas.frame import Frame
from formulacl.compiler.ir import Expr, NotCompilable, Op
from formulacl.compiler.queries import words
from formulacl.compiler.queries.arguments import bare
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Literal, Operation
from formulacl.functions.core.criteria import ORDERINGS, Criterion, read_criterion
from formulacl.functions.core.indexes import ABSENT, Index, Window, number_ranks
from formulacl.functions.core.wildcards import has_wildcards
from formulacl.sheet.book import Book
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, LOGICAL, TEXT

if TYPE_CHECKING:
    from formulacl.compiler.formulas.expressions import Lowering

_PREFIXES = ("=", "<>", *ORDERINGS)
_PLAIN_DIGITS = 1e-98, 1e98  # `&` writes 15 digits of a number between these


class Condition(NamedTuple):
    """A criterion that differs between lanes. Its operator stands in the formula."""

    operator: str
    operand: Expr
    box: Expr  # of what follows the operator

    def interval(self, frame: Frame, text_rank: Expr | None = None) -> tuple[Expr, Expr]:
        """Of an ordering: from the first word to below the second. Text with no rank defers its lanes."""
        b, rank = frame.b, self.operand
        low, high = b.word(-BLANK), b.word(BLANK)
        if self.box.op is not Op.AS_WORD:
            text = b.eq(rank, TEXT)
            if text_rank is None:
                b.defer(text)
            else:
                b.defer(b.both(text, b.eq(text_rank, BLANK)))
                rank = b.select(text, text_rank, rank)
                low, high = b.select(text, b.word(TEXT), low), b.select(text, b.word(LOGICAL), high)
        edge = b.add(rank, 1) if self.operator in ("<=", ">") else rank
        return (low, edge) if self.operator[0] == "<" else (edge, high)

    def test(self, frame: Frame, box: Expr) -> Expr:
        b = frame.b
        if self.operator == "=":
            return b.eq(words.LOOSE.word(frame, box), self.operand)
        if self.operator == "<>":
            return b.ne(words.EXACT.word(frame, box), self.operand)
        (low, high), word = self.interval(frame), words.ordered(frame, box)
        return b.both(b.le(low, word), b.lt(word, high))


def rounded(frame: Frame, box: Expr) -> Expr:
    """Criteria see 15 digits of a number."""
    b, number = frame.b, frame.b.op(Op.AS_REAL, box)
    long = b.both(
        frame.coerce.is_number(box),
        b.either(b.ne(b.op(Op.TRUNC, number), number), b.lt(1e15, b.op(Op.FABS, number))),
    )
    with b.when(long):
        short = b.op(Op.ROUND15, number)
    if box.op is Op.AS_WORD:
        return b.op(Op.AS_WORD, b.select(long, short, number))
    return b.select(long, b.op(Op.AS_WORD, short), box)


def varies(lowering: Lowering, node: syntax.Node) -> bool:
    return lowering.element is not None or lowering.frame.varies(node)


def condition(lowering: Lowering, node: syntax.Node) -> Condition:
    """Lanes whose criterion has another operator, or is a pattern, are deferred."""
    b, frame, coerce = lowering.b, lowering.frame, lowering.coerce
    node, prefix = bare(node), ""
    if type(node) is Operation and node.operator == "&":
        first = bare(node.operands[0])
        if type(first) is Literal and first.value in _PREFIXES:
            prefix, node = str(first.value), bare(node.operands[1])
    if type(node) is Operation and node.operator == "&":
        texts = [str(each.value) for each in syntax.walk(node) if type(each) is Literal]
        if any(has_wildcards(text) or text.startswith(("<", ">")) for text in texts):
            raise NotCompilable("it puts a pattern or a comparison together")
    box = lowering.boxed(node)
    if prefix:
        size = b.op(Op.FABS, b.op(Op.AS_REAL, box))
        plain = b.either(b.eq(size, 0.0), b.both(b.lt(_PLAIN_DIGITS[0], size), b.lt(size, _PLAIN_DIGITS[1])))
        b.defer(b.negate(b.either(plain, coerce.is_text(box))))
    box = rounded(frame, box)
    operand = words.after(prefix).word(frame, box)
    b.defer(b.eq(operand, words.UNKNOWN))
    return Condition(prefix or "=", operand, box)


class _Fixed(NamedTuple):
    texts: Callable[[], Span]
    blank: int
    low: int
    high: int
    negated: bool


def fixed_criterion(launch: Launch, node: syntax.Node) -> Criterion:
    return read_criterion(launch.book.strings.unbox(launch.box(node)), launch.book.settings)


def _meeting(book: Book, criterion: Criterion) -> Span:
    """TEXT for each text of the pool that meets the criterion."""
    places = np.arange(len(book.strings))
    met = criterion.test(Window(Index(TEXT + places, book), 0, len(places)), places)
    return Span.of(np.where(met, TEXT, ABSENT))


def _as_interval(launch: Launch, criterion: Criterion) -> _Fixed:
    book, (operator, operand) = launch.book, criterion
    if criterion.is_pattern or (operator in ORDERINGS and isinstance(operand, str)):
        tested = criterion._replace(operator="=") if operator == "<>" else criterion
        return _Fixed(lambda: _meeting(book, tested), BLANK, TEXT, TEXT + 1, operator == "<>")
    if operator in ORDERINGS:
        low, high = criterion.interval(Index(words.NO_TEXTS, book))
        return _Fixed(lambda: Span.of(words.NO_TEXTS), BLANK, low, high, False)
    reading = words.LOOSE if criterion.is_key else words.EXACT
    word = int(number_ranks(np.array(words.word_of(book, operand))))
    return _Fixed(lambda: reading.span(book), reading.blank, word, word + 1, operator == "<>")


def fixed_test(lowering: Lowering, node: syntax.Node) -> Callable[[Expr], Expr]:
    """The test of a criterion that is the same in every lane. It may be anything, and is read at launch."""
    b, frame = lowering.b, lowering.frame
    frame.claim(node)

    def fixed(launch: Launch) -> _Fixed:
        return launch.remember((_Fixed, node), lambda: _as_interval(launch, fixed_criterion(launch, node)))

    def scalar(field: str) -> Expr:
        return frame.feeds.word((node, field), lambda launch: int(getattr(fixed(launch), field)))

    def test(box: Expr) -> Expr:
        word = words.translated(
            frame, box, (_Fixed, node), lambda launch: fixed(launch).texts(), scalar("blank")
        )
        inside = b.both(b.le(scalar("low"), word), b.lt(word, scalar("high")))
        return b.op(Op.XOR, inside, b.ne(scalar("negated"), 0))

    return test
