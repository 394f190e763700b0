"""Searches for the items that a growing range does not hold yet, as a list of distinct values does.

In `MATCH(0,COUNTIF(D$1:D1,items),0)` and its kin, each new cell changes only the counts of its own key.
"""

from __future__ import annotations

import itertools
from collections import Counter
from typing import Any, cast

import numpy as np

from formulacl.compiler.formulas.feeds import Unsuitable
from formulacl.compiler.formulas.movement import moves
from formulacl.compiler.formulas.rewriting import lifted_operands, replaced
from formulacl.compiler.queries import words
from formulacl.compiler.queries.covers import NotKeyed
from formulacl.compiler.queries.groups import cell_words, key_words
from formulacl.compiler.queries.keyed import peeled
from formulacl.compiler.queries.questions import PICKING, position_sought
from formulacl.formula.nodes import Area, BoundName, Call, Operation, walk
from formulacl.functions.core.ranges import BoxArray, Range
from formulacl.functions.core.traits import Form
from formulacl.functions.criteria.conditional import countif
from formulacl.runtime.reference.ahead import Ahead
from formulacl.runtime.reference.operands import Closure
from formulacl.sheet.distinct import distinct
from formulacl.sheet.sheet import NoValue
from formulacl.sheet.values import BLANK, TEXT, UNKNOWN, Mask, number_box

_COUNTS = BoundName("counts")
_KEPT_COUNTS = 8


def following(launch: Ahead, call: Call, read: bool) -> Closure | None:
    """It holds while the ranges that stand still stay the same, and may give NotImplemented.

    `read` says that a lookup may give a value in place of its cell.
    """
    if not read and launch.functions[call.name].form in PICKING:
        return None
    try:
        unseen = _Unseen(launch, call)
    except (NotKeyed, Unsuitable, NoValue):
        return None

    def answer() -> Any:
        try:
            return unseen.answer()
        except (Unsuitable, NoValue):
            return NotImplemented

    return answer


class _Unseen:
    def __init__(self, launch: Ahead, call: Call) -> None:
        self._launch, self._call, functions = launch, call, launch.functions
        if len(call.arguments) < 2:
            raise NotKeyed
        array, branches = peeled(
            Operation("{}", call.arguments[1:2]) if launch.arrays else call.arguments[1],
            functions[call.name].form is not Form.MATCH,
            functions,
        )
        counting = array
        while not (type(counting) is Call and functions[counting.name].body is countif):
            moving = [
                node for node in lifted_operands(counting, functions, branches) if moves(node, launch.down)
            ]
            if len(moving) != 1:
                raise NotKeyed
            (counting,) = moving
        rest = replaced(call, counting, _COUNTS)
        self._range, items = cast(Area, counting.arguments[0]), counting.arguments[1]
        if type(self._range) is not Area or moves(rest, launch.down) or moves(items, launch.down):
            raise NotKeyed
        self._position = position_sought(cast(Call, replaced(call, counting, items)), functions)
        if not branches and any(type(node) is Call and functions[node.name].branches for node in walk(array)):
            raise NotKeyed  # the body of a LAMBDA would take it for an array
        launch.cover_own_cell()
        if (
            type(items) is not Area
            or items.corners.is_cell
            or min((cells := launch.operand(items)).shape) > 1
        ):
            raise NotKeyed
        self._shape: tuple[int, int] = cells.shape
        self._function = launch.operand(Call("LAMBDA", (_COUNTS, replaced(array, counting, _COUNTS))))
        keys = key_words(launch.book, boxes := cells.boxes(launch.book.strings, cells.shape))
        if (keys == words.UNKNOWN).any():
            raise Unsuitable
        order = keys.argsort(kind="stable")
        edges = np.flatnonzero(np.diff(keys[order], prepend=words.UNKNOWN, append=words.UNKNOWN))
        self._items = {int(keys[order[a]]): order[a:b] for a, b in itertools.pairwise(edges.tolist())}
        likely = distinct(boxes)
        self._words = dict(zip(likely.tolist(), cell_words(launch.book, likely).tolist(), strict=True))
        self._by_count: dict[int, Mask] = {}
        self._start_over()

    def _start_over(self) -> None:
        self._seen, self._counts = b"", Counter[int]()
        self._met = self._met_at(0).copy()
        self._answer: Any = ...

    def _met_at(self, count: int) -> Mask:
        """The items that the search would stop at, if each had been counted so often."""
        if count not in self._by_count:
            strings = self._launch.book.strings
            found = self._function(BoxArray(np.full(self._shape, number_box(count)), strings))
            if not isinstance(found, Range) or found.shape != self._shape:
                raise Unsuitable
            if len(self._by_count) == _KEPT_COUNTS:
                self._by_count.popitem()
            terms = self._position.terms(self._launch, [found.boxes(strings, self._shape).ravel()])
            self._by_count[count] = terms != BLANK
        return self._by_count[count]

    def answer(self) -> Any:
        """For the current cell."""
        launch = self._launch
        launch.cover_own_cell()
        sheet, rect = launch.covered(self._range)
        if rect.width == 1 and TEXT not in self._items and (column := sheet.columns.get(rect.left)):
            rect = rect._replace(top=min(max(rect.top, column.top), rect.bottom))  # no item is met by a blank
        cells = sheet.read(rect).tobytes()
        if not cells.startswith(self._seen):
            self._start_over()
        fresh, self._seen = memoryview(cells)[len(self._seen) :].cast("q").tolist(), cells
        if unknown := [box for box in fresh if box not in self._words]:
            if max(unknown) >= UNKNOWN:
                raise Unsuitable
            self._words.update(zip(unknown, cell_words(launch.book, np.array(unknown)).tolist(), strict=True))
        keys = [key for box in fresh if (key := self._words[box]) in self._items]
        self._counts.update(keys)
        for key in set(keys):
            self._met[self._items[key]] = self._met_at(self._counts[key])[self._items[key]]
            self._answer = ...
        if self._answer is ...:
            self._answer = launch.result(self._call, self._position.among(self._met))
        return self._answer
