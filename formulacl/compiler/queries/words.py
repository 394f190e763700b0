"""Cells as words that are equal when a lookup or a criterion holds the cells equal.

A number becomes a word that is ordered as it is. A text becomes its entry in a table over the string pool.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from formulacl.compiler.formulas.feeds import Launch, OverPool
from formulacl.compiler.formulas.frame import Frame
from formulacl.compiler.ir import Expr, Op
from formulacl.compiler.queries.probes import FedTable
from formulacl.functions.core.collation import fold
from formulacl.functions.core.criteria import ORDERINGS, read_criterion
from formulacl.functions.core.indexes import MAGNITUDE, Index, number_ranks
from formulacl.functions.core.numerals import parse_number
from formulacl.functions.core.wildcards import fold_in_place, has_wildcards
from formulacl.sheet.book import Book
from formulacl.sheet.column import Span
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import BLANK, PENDING, TEXT, Boxes, Value, is_text

UNKNOWN = PENDING  # the entry of a text that only the host can answer for
NO_TEXTS = np.empty(0, np.int64)

_spans: WeakKeyDictionary[StringPool, dict[Hashable, Span]] = WeakKeyDictionary()


def _folded(book: Book, text: str) -> int:
    """Odd if the text has wildcards. The empty text is TEXT."""
    return TEXT + 2 * book.strings.intern(fold_in_place(text)) + has_wildcards(text)


def _collated(book: Book, text: str) -> int:
    return TEXT + 2 * book.strings.intern(fold(text))


def _loosened(book: Book, text: str) -> int:
    number = parse_number(text, book.settings)
    return word_of(book, text if number is None else number)


def word_of(book: Book, value: Value) -> int:
    """As `EXACT` has it."""
    return _folded(book, value) if isinstance(value, str) else book.strings.box(value)


def _operand(prefix: str, book: Book, text: str) -> int:
    criterion = read_criterion(prefix + text, book.settings)
    if criterion.operator != (prefix or "=") or criterion.is_pattern or criterion.operand is None:
        return UNKNOWN
    if prefix in ORDERINGS and not isinstance(criterion.operand, float):
        return TEXT if isinstance(criterion.operand, str) else UNKNOWN
    return word_of(book, criterion.operand)


class Reading(NamedTuple):
    """One way to turn boxes into words."""

    derive: Callable[[Book, str], int]
    blank: int = BLANK

    def span(self, book: Book) -> Span:
        """The same buffer for as long as the table is the same, so that it stays on a device."""
        table = book.strings.table(self, functools.partial(self.derive, book))
        spans = _spans.setdefault(book.strings, {})
        if self not in spans or spans[self].length != len(table):
            spans[self] = Span.of(table)
        return spans[self]

    def words(self, book: Book, boxes: Boxes) -> Boxes:
        words, texts = boxes.copy(), is_text(boxes).nonzero()[0]
        if len(texts) > 16:
            words[texts] = book.strings.entries(
                self, functools.partial(self.derive, book), boxes[texts] - TEXT
            )
        else:
            words[texts] = [
                self.derive(book, book.strings.texts[box - TEXT]) for box in boxes[texts].tolist()
            ]
        if self.blank != BLANK:
            words[boxes == BLANK] = self.blank
        return number_ranks(words) if words.min(initial=0) < 0 else words

    def word(self, frame: Frame, box: Expr) -> Expr:
        blank = None if self.blank == BLANK else frame.b.word(self.blank)
        return translated(frame, box, self, lambda launch: self.span(launch.book), blank)


EXACT = Reading(_folded)  # as MATCH and `<>` compare
COLLATED = Reading(_collated)  # as XMATCH compares
LOOSE = Reading(_loosened, TEXT)  # as a criterion of equality sees cells


@functools.cache
def after(prefix: str) -> Reading:
    """For what follows this operator in a criterion, or stands with none. Text to order by is TEXT."""
    return Reading(functools.partial(_operand, prefix), UNKNOWN if prefix else 0)


def text_ranks(index: Index) -> Span:
    """For each text of the pool, its rank among those of the index."""
    texts = index.strings.texts
    if not index.has_text or len(index.texts.texts) < 2:
        return Span.of(NO_TEXTS)
    return index.remember(
        (text_ranks, len(texts)), lambda: Span.of(np.fromiter(map(index.rank, texts), np.int64)), len(texts)
    )


def ordered(frame: Frame, box: Expr) -> Expr:
    """As `number_ranks`."""
    b = frame.b
    return b.select(b.lt(box, 0), b.sub(0, b.op(Op.AND, box, MAGNITUDE)), box)


def translated(
    frame: Frame, box: Expr, key: Hashable, supply: Callable[[Launch], Span], blank: Expr | None = None
) -> Expr:
    """A box as a word, with a table for text. A text that is not in the table gives BLANK."""
    b, word = frame.b, box
    if box.op is not Op.AS_WORD:
        text = frame.coerce.is_text(box)
        with b.when(text):
            entry = FedTable(frame, OverPool(key), supply).word(b.op(Op.TO_REAL, b.sub(box, TEXT)))
        word = b.select(text, entry, box)
        if blank is not None:
            word = b.select(b.eq(box, BLANK), blank, word)
    return ordered(frame, word)
