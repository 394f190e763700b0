"""Arrays that the host supplies at launch, and how a program reads them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formulacl.compiler.formulas.feeds import Launch, OverPool
from formulacl.compiler.formulas.frame import Frame
from formulacl.compiler.ir import Expr, Op
from formulacl.functions.core.context import draw
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, Boxes, Positions, number_box

_FREE = (1 << 63) - 1  # the key of an empty slot
_HEADER = 2  # the salt of the hash, and the number of slots
_ROUNDS = 200


def reals(numbers: NDArray[Any]) -> Boxes:
    return numbers.astype(np.float64).view(np.int64)


class FedTable:
    """Outside its bounds, a table holds BLANK."""

    def __init__(self, frame: Frame, key: Hashable, supply: Callable[[Launch], Span]) -> None:
        self._b, self._slot = (
            frame.b,
            frame.feeds.buffer(key if type(key) is OverPool else (FedTable, key), supply),
        )

    @property
    def length(self) -> Expr:
        return self._b.length(self._slot)

    def word(self, index: Expr) -> Expr:
        return self._b.gather(self._slot, index)

    def real(self, index: Expr) -> Expr:
        return self._b.op(Op.AS_REAL, self.word(index))

    def search(self, key: Expr, start: Expr, stop: Expr) -> Expr:
        return self._b.search(self._slot, key, start, stop)

    def probe(self, key: Expr) -> Expr:
        """The value of a key in a `hash_table`, or BLANK."""
        b = self._b
        zero = b.const(0.0)
        size = self.real(b.const(1.0))
        spread = b.mul(b.op(Op.DRAW, b.add(key, self.word(zero)), zero, zero), size)
        first = b.op(Op.FLOOR, spread)
        second = b.op(Op.FLOOR, b.mul(b.sub(spread, first), size))
        first, second = (b.add(b.mul(slot, 2.0), _HEADER) for slot in (first, second))
        place = b.select(b.eq(self.word(first), key), first, second)
        return b.select(b.eq(self.word(place), key), self.word(b.add(place, 1.0)), b.word(BLANK))


def _slots(keys: Boxes, salt: int, size: int) -> tuple[Positions, Positions]:
    words: Any = (keys + salt).view(np.uint64)
    spread = np.multiply(draw(words, 0, 0), size)
    first = spread.astype(np.intp)
    return first, ((spread - first) * size).astype(np.intp)


def _placed(keys: Boxes, salt: int, size: int) -> Positions | None:
    """The key in each slot, or -1. Every key that is left over moves to its other slot, all at once."""
    first, second = _slots(keys, salt, size)
    owners, waiting, targets = np.full(size, -1), np.arange(len(keys)), first
    for _ in range(_ROUNDS):
        evicted = owners[targets]
        owners[targets] = waiting
        won = owners[targets] == waiting
        waiting = np.where(won, evicted, waiting)
        left = waiting >= 0
        waiting, targets = waiting[left], targets[left]
        if not len(waiting):
            return owners
        targets = first[waiting] + second[waiting] - targets
    return None


def hash_table(keys: Boxes, values: Boxes) -> Span:
    """Cuckoo hashing: each of the distinct keys lies in one of two slots, so a probe needs no loop."""
    size, salt = 8 << (len(keys) * 5 // 16).bit_length(), 0
    while (owners := _placed(keys, salt, size)) is None:
        salt += 1
    table = np.empty(_HEADER + 2 * size, np.int64)
    table[:_HEADER] = salt, number_box(size)
    table[_HEADER::2] = np.append(keys, _FREE)[owners]
    table[_HEADER + 1 :: 2] = np.append(values, BLANK)[owners]
    return Span.of(table)
