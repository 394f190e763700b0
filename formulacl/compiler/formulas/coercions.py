"""Excel's conversions and comparisons, as IR.

A value is a REAL if it is known to be a number, a MASK if a logical, and otherwise a WORD: a box, which may
hold an error.
"""

from __future__ import annotations

from collections.abc import Callable

from formulacl.compiler.formulas.feeds import Feeds
from formulacl.compiler.ir import Expr, Flag, Op, Type
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.python import inline_helper
from formulacl.functions.core.operators import compare_numbers
from formulacl.sheet.values import BLANK, ERROR, LOGICAL, TEXT, CellError, number_box


class Coercions:
    def __init__(self, builder: Builder, feeds: Feeds) -> None:
        self._b, self._feeds = builder, feeds

    def box(self, value: Expr) -> Expr:
        b = self._b
        if value.type is Type.MASK:
            return b.select(value, b.word(LOGICAL + 1), b.word(LOGICAL))
        return b.op(Op.AS_WORD, value) if value.type is Type.REAL else value

    def caught(self, build: Callable[[], Expr]) -> Expr:
        """The box of a value, or of the error that building it raised."""
        value, error = self._b.attempt(build)
        return self._b.select(self._b.ne(error, 0), error, self.box(value))

    def rethrow(self, error: Expr) -> None:
        """Fail the lanes in which an error box, as `attempt` gives it, is not 0."""
        self._b.fail(self._b.ne(error, 0), error)

    def checked(self, value: Expr) -> Expr:
        """The value, with the lanes failed in which it is an error."""
        if value.type is Type.WORD:
            self._b.fail(self._b.le(ERROR, value), value)
        return value

    def either(self, mask: Expr, chosen: Expr, otherwise: Expr) -> Expr:
        if chosen.type is not otherwise.type:
            chosen, otherwise = self.box(chosen), self.box(otherwise)
        return self._b.select(mask, chosen, otherwise)

    def is_number(self, box: Expr) -> Expr:
        return self._b.lt(box, BLANK)

    def is_text(self, box: Expr) -> Expr:
        return self._b.both(self._b.le(TEXT, box), self._b.lt(box, LOGICAL))

    def is_logical(self, box: Expr) -> Expr:
        return self._b.both(self._b.le(LOGICAL, box), self._b.lt(box, ERROR))

    def text_entry(self, box: Expr, needed: Expr, flag: Flag) -> Expr:
        """A text's word in one of the tables that the host derives from the string pool."""
        b = self._b
        slot = self._feeds.buffer(flag, lambda launch: launch.text_table(flag))
        entry = b.gather(slot, b.op(Op.TO_REAL, b.sub(box, TEXT)))
        b.flag(b.both(needed, b.eq(entry, BLANK)), flag)
        return entry

    def number(self, value: Expr, strict: bool = False) -> Expr:
        """If `strict`, a logical is #VALUE!."""
        b = self._b
        if value.type is Type.REAL:
            return value
        if strict:
            b.fail(b.true if value.type is Type.MASK else self.is_logical(value), CellError.VALUE)
        if value.type is Type.MASK:
            return b.select(value, 1.0, 0.0)
        return self._converted(value, Flag.NEEDS_NUMBERS)

    def logical(self, value: Expr) -> Expr:
        if value.type is Type.MASK:
            return value
        return self._b.ne(
            value if value.type is Type.REAL else self._converted(value, Flag.NEEDS_LOGICALS), 0.0
        )

    def _converted(self, box: Expr, table: Flag) -> Expr:
        b = self._b

        def convert() -> Expr:
            other = b.negate(self.is_number(box))
            if other is b.false:
                return box
            with b.when(other):
                text = self.is_text(box)
                plain = b.select(b.eq(box, LOGICAL + 1), b.word(number_box(1.0)), b.word(0))
                found = b.select(b.le(ERROR, box), box, plain)
                if text is not b.false:
                    found = b.select(text, self.text_entry(box, text, table), found)
            return b.select(other, found, box)

        converted = b.once((table, box), convert)
        b.fail(b.negate(self.is_number(converted)), converted)
        return b.op(Op.AS_REAL, converted)

    def compare(self, left: Expr, right: Expr, ordered: bool) -> Expr:
        """-1, 0 or 1, of values that are `checked`. Unless `ordered`, only whether it is 0 means anything."""
        b = self._b
        if left.type is right.type is Type.REAL:
            return inline_helper(b, compare_numbers, left, right)
        may_be_texts = left.type is right.type is Type.WORD
        left, right = self.box(left), self.box(right)
        left, right = self._for_blank(left, right), self._for_blank(right, left)
        numbers = b.both(self.is_number(left), self.is_number(right))
        with b.branch(numbers):
            by_number = inline_helper(b, compare_numbers, b.op(Op.AS_REAL, left), b.op(Op.AS_REAL, right))
        keys = [b.select(self.is_number(box), b.word(BLANK), box) for box in (left, right)]
        if may_be_texts:
            texts = b.both(b.active, self.is_text(left), self.is_text(right), b.ne(left, right))
            with b.when(texts):
                table = Flag.NEEDS_RANKS if ordered else Flag.NEEDS_FOLDS
                entries = [self.text_entry(box, texts, table) for box in (left, right)]
            keys = [b.select(texts, entry, key) for entry, key in zip(entries, keys, strict=True)]
        by_word = b.select(b.lt(keys[0], keys[1]), -1.0, b.select(b.eq(keys[0], keys[1]), 0.0, 1.0))
        return b.select(numbers, by_number, by_word)

    def _for_blank(self, box: Expr, other: Expr) -> Expr:
        """A blank takes on the other side's type: 0, "" or FALSE."""
        b = self._b
        if box.op is Op.AS_WORD:
            return box
        empty = b.word(0)
        if other.op is not Op.AS_WORD:
            empty = b.select(self.is_text(other), b.word(TEXT), empty)
            empty = b.select(self.is_logical(other), b.word(LOGICAL), empty)
        return b.select(b.eq(box, BLANK), empty, box)
