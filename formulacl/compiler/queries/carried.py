"""Searches of a recurrence's earlier lines: each key's result is kept up in a hash table as they come."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np

from formulacl.compiler.formulas.feeds import Launch
from formulacl.compiler.formulas.frame import Frame
from formulacl.compiler.ir import Expr, Op, Type, Variable
from formulacl.compiler.queries.records import EMPTY
from formulacl.compiler.queries.tallies import joined, result
from formulacl.compiler.symbolic import SymbolicRange
from formulacl.formula.nodes import Area
from formulacl.functions.core.indexes import ABSENT
from formulacl.functions.core.traits import Fold
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, ERROR, number_box

_MEASURES = {
    Fold.COUNT: ["count"],
    Fold.SUM: ["total"],
    Fold.AVERAGE: ["total", "count"],
    Fold.MIN: ["least"],
    Fold.MAX: ["greatest"],
}
_FREE = ABSENT + 1  # no word of a cell or a criterion


class Ledger:
    """Buffers with a place for each key of a line that grows, which the one lane of a recurrence writes."""

    def __init__(self, frame: Frame, area: Area) -> None:
        self._frame, self._b, self._area = frame, frame.b, area

    def _buffer(self, name: object, empty: int) -> int:
        def fresh(launch: Launch) -> Span:
            """Cells and criteria together fill at most half of it."""
            return Span.of(np.full(4 * launch.covered(self._area)[1].size, empty))

        return self._frame.feeds.buffer((self, name), fresh)

    def _entries(self, measure: str) -> int:
        return self._buffer(measure, BLANK if measure == "error" else number_box(EMPTY[measure]))

    def _probed(self, name: object, word: Expr) -> Expr:
        b, keys, zero = self._b, self._buffer(name, _FREE), self._b.const(0.0)
        size = b.length(keys)
        place = b.variable(b.op(Op.FLOOR, b.mul(b.op(Op.DRAW, word, zero, zero), size)))

        def is_taken(_: Expr) -> Expr:
            held = b.gather(keys, b.read(place), fresh=True)
            return b.both(b.ne(held, _FREE), b.ne(held, word))

        def move_on(_: Expr) -> None:
            following = b.add(b.read(place), 1.0)
            b.write(place, b.select(b.lt(following, size), following, 0.0), b.active)

        b.repeat(is_taken, move_on)
        b.scatter(keys, b.active, b.read(place), word)
        return b.read(place)

    def place(self, words: Sequence[Expr]) -> Expr:
        """Of a key, which is entered if it is new."""
        b, found = self._b, self._b.const(0.0)
        for number, word in enumerate(words):
            own = self._probed(number, word)
            found = (
                self._probed(-number, b.op(Op.AS_WORD, b.add(b.mul(found, 2.0**26), own))) if number else own
            )
        return found

    def read(self, measure: str, place: Expr) -> Expr:
        return self._b.gather(self._entries(measure), place, fresh=True)

    def enter(self, measure: str, place: Expr, item: Expr, counts: Expr) -> None:
        b, before = self._b, self.read(measure, place)
        if measure == "error":
            after = b.select(b.eq(before, BLANK), item, before)
        else:
            after = b.op(Op.AS_WORD, joined(b, measure, b.op(Op.AS_REAL, before), item))
        b.scatter(self._entries(measure), b.both(b.active, counts), place, after)

    def catch_up(self, lines: Sequence[SymbolicRange], take_in: Callable[[Expr, list[Expr]], None]) -> None:
        """Gives `take_in` each position that the lines have gained since the last round, and its boxes."""
        b, zero, counter = self._b, self._b.const(0.0), Variable(Type.REAL)
        length, *others = (b.mul(cells.height, cells.width) for cells in lines)
        seen = b.read(counter)
        b.write(counter, length)

        def visit(step: Expr) -> None:
            at = b.add(seen, step)
            take_in(
                at, [line.at(at, zero) if line.width.constant == 1 else line.at(zero, at) for line in lines]
            )

        active, b.active = b.active, b.true
        b.repeat(lambda step: b.lt(b.add(seen, step), length), visit)
        b.active = active
        b.defer(b.either(*(b.ne(other, length) for other in others)))


def carried_fold(
    frame: Frame,
    fold: Fold,
    areas: Sequence[Area],
    key: Sequence[Expr],
    record: Callable[[list[Expr]], tuple[list[Expr], Expr]],
) -> Expr:
    """`record` gives the key of a line's boxes, and whether it counts. The last box is its value."""
    b, ledger = frame.b, Ledger(frame, areas[0])

    def take_in(_: Expr, boxes: list[Expr]) -> None:
        (words, met), box = record(boxes), boxes[-1]
        place = ledger.place(words)
        if fold is not Fold.COUNT:
            ledger.enter("error", place, box, b.both(met, b.le(ERROR, box)))
            met = b.both(met, b.lt(box, BLANK))
        for name in _MEASURES[fold]:
            ledger.enter(name, place, b.const(1.0) if name == "count" else b.op(Op.AS_REAL, box), met)

    ledger.catch_up(list(map(frame.range, areas)), take_in)
    place = ledger.place(key)
    if fold is not Fold.COUNT:
        error = ledger.read("error", place)
        b.fail(b.ne(error, BLANK), error)
    return result(b, fold, lambda name: b.op(Op.AS_REAL, ledger.read(name, place)))


def carried_position(
    frame: Frame, area: Area, word: Expr, word_of: Callable[[Expr], Expr], last: bool
) -> Expr:
    """As `matches.position`."""
    b, ledger, measure = frame.b, Ledger(frame, area), "greatest" if last else "least"
    enter = functools.partial(ledger.enter, measure)
    ledger.catch_up([frame.range(area)], lambda at, boxes: enter(ledger.place([word_of(*boxes)]), at, b.true))
    found = ledger.read(measure, ledger.place([word]))
    return b.select(b.eq(found, number_box(EMPTY[measure])), b.word(BLANK), found)
