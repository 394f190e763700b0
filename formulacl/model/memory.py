"""How a program reads and writes the cells of its scenario."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from formulacl.compiler.formulas.feeds import Feeds
from formulacl.compiler.ir import Local, Node, NotCompilable, Op, Type
from formulacl.model.layout import LIVE, Constants, Layout
from formulacl.model.speculation import SpeculativeBuilder
from formulacl.sheet.values import BLANK, Boxes, box_number


class Port(NamedTuple):
    """The key of a feed that the runner supplies for each chunk of scenarios."""

    name: str
    number: int = 0


def _from_runner(site: object) -> NoReturn:
    raise AssertionError("a port has no recipe")


class Memory:
    """Cells lie in a private array if one program does all the work, or else in a buffer, lane beside lane.

    An array of words, one for each round of the enclosing loop, names the cell to read in that round.
    """

    def __init__(
        self, b: SpeculativeBuilder, feeds: Feeds, layout: Layout, constants: Constants, private: bool
    ) -> None:
        self._b, self._feeds, self._layout, self._constants = b, feeds, layout, constants
        self._local = Local(layout.size) if private else None
        self.index: Node | None = b.const(0.0)  # of the loop; None just before one
        self.era = 0  # registers are forgotten when it rises

    @property
    def round(self) -> Node:
        if self.index is None:
            raise NotCompilable("it differs from cell to cell")
        return self.index

    def buffer(self, port: Port) -> int:
        return self._feeds.buffer(port, _from_runner)

    def scalar(self, port: Port) -> Node:
        return self._feeds.word(port, _from_runner)

    def real(self, port: Port) -> Node:
        return self._b.op(Op.AS_REAL, self.scalar(port))

    def table(self, words: Boxes, index: Node) -> Node:
        b, slot = self._b, self.buffer(Port("constants"))
        return b.gather(slot, b.add(index, self._constants.start_of(words)))

    def sequence(self, numbers: NDArray[np.int64], index: Node | None = None) -> Node:
        """The whole number for this round, or at this index."""
        b = self._b
        if len(numbers) == 1:
            return b.const(numbers[0])
        step = int(numbers[1] - numbers[0])
        if (np.diff(numbers) != step).any():
            return b.op(
                Op.AS_REAL, self.table(numbers.astype(np.float64).view(np.int64), index or self.round)
            )
        if not step:
            return b.const(numbers[0])
        index = index or self.round
        return b.add(b.mul(index, step), int(numbers[0])) if numbers[0] else b.mul(index, step)

    def _key(self, words: Boxes) -> Hashable:
        return Memory, self.era, words.tobytes()

    def read(self, words: Boxes) -> Node:
        """A REAL or a box."""
        if len(words) > 1 and (words == words[0]).all():
            words = words[:1]
        if len(words) == 1 and (word := int(words[0])) < LIVE:
            return self._b.const(box_number(word)) if word < BLANK else self._b.word(word)
        index = self.round if len(words) > 1 else self._b.const(0.0)
        return self._b.once(self._key(words), lambda: self.inside(words, index))

    def inside(self, words: Boxes, index: Node) -> Node:
        """The cell at an index that is in bounds, and the same in all lanes."""
        if (words < LIVE).any():
            return self.anywhere(words, index)
        self._layout.loaded[words - LIVE] = True
        place = self.sequence(self._layout.places[words - LIVE], index)
        value = self._typed(self._load(place), self._layout.all_numeric(words))
        return self._b.trust(value) if value.type is Type.REAL else value

    def anywhere(self, words: Boxes, index: Node) -> Node:
        b, layout, live = self._b, self._layout, words >= LIVE
        if not live.any():
            return self._typed(self.table(words, index), layout.all_numeric(words))
        layout.loaded[words[live] - LIVE] = True
        placed = words.copy()
        placed[live] = LIVE + layout.places[words[live] - LIVE]
        word = self.table(placed, index)
        is_live = b.le(LIVE, word)
        held = self._load(b.op(Op.TO_REAL, b.select(is_live, b.sub(word, LIVE), b.word(0))))
        return self._typed(b.select(is_live, self._typed(held, False), word), layout.all_numeric(words))

    def _typed(self, bits: Node, numeric: bool) -> Node:
        b = self._b
        if bits.type is Type.WORD:
            return b.op(Op.AS_REAL, bits) if numeric else bits
        # Lowering takes the bare bits of a REAL for a number, which these need not be.
        return bits if numeric else b.op(Op.OR, b.op(Op.AS_WORD, bits), 0)

    def _load(self, place: Node) -> Node:
        b = self._b
        if self._local:
            return b.element(self._local, place)
        slot, offset = self.buffer(Port("state")), b.mul(place, self.real(Port("stride")))
        if place.uniform:
            return b.load(slot, offset, fresh=True)
        return b.gather(slot, b.add(offset, b.lane()), fresh=True)

    def hold(self, words: Boxes, value: Node) -> None:
        """Keep the REAL or the box of live cells in a register."""
        self._b.once(self._key(words), lambda: self._b.trust(value) if value.type is Type.REAL else value)

    def write(self, words: Boxes, value: Node) -> None:
        b, places = self._b, self._layout.places[words - LIVE]
        self.hold(words, value)
        if places[0] < 0:
            return
        place = self.sequence(places)
        if self._local:
            bits = value if value.type is Type.REAL else b.op(Op.AS_REAL, value)
            b.set_element(self._local, b.true, place, bits)
        else:
            box = value if value.type is Type.WORD else b.op(Op.AS_WORD, value)
            offset = b.mul(place, self.real(Port("stride")))
            b.store(self.buffer(Port("state")), offset, box)
