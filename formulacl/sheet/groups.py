"""Groups: rectangles of cells that hold one formula."""

from __future__ import annotations

import enum
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import Generic, Protocol, TypeVar

from formulacl.records import NamedTuple
from formulacl.sheet.address import Rect


class Formula(NamedTuple):
    """A1 text as a file stores it, without `=`, and the cell for which it was written."""

    text: str
    row: int
    column: int


class Kind(enum.Enum):
    FILLED = enum.auto()  # each cell holds the formula, shifted to it
    ARRAY = enum.auto()  # a legacy array formula: one result over a fixed rectangle
    SPILL = enum.auto()  # a dynamic array: the rectangle is the latest extent of its result
    DATA_TABLE = enum.auto()
    EACH_ARRAY = enum.auto()  # as FILLED, but each cell is an array formula of its own

    @property
    def is_filled(self) -> bool:
        """Whether each cell has a formula of its own, and can be changed alone."""
        return self is Kind.FILLED or self is Kind.EACH_ARRAY


class DataTable(NamedTuple):
    """The cells, as (row, column), that a what-if table substitutes its top row and left column into."""

    row_input: tuple[int, int] | None
    column_input: tuple[int, int] | None


class Group(NamedTuple):
    rect: Rect
    formula: Formula
    kind: Kind = Kind.FILLED
    data_table: DataTable | None = None
    dynamic: bool = False  # of EACH_ARRAY: whether its cells are dynamic arrays, or legacy ones


class _Placed(Protocol):
    @property
    def rect(self) -> Rect: ...


Item = TypeVar("Item", bound=_Placed)


class RectIndex(Generic[Item]):
    """Finds items by position. Their rectangles must not overlap each other."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._columns: dict[int, tuple[list[int], list[int], list[Item]]] = {}
        for item in sorted(items, key=lambda item: item.rect.top):
            self.add(item)
        self._occupied: list[int] | None = None

    def add(self, item: Item) -> None:
        top, left, bottom, right = item.rect
        for column in range(left, right):
            if column not in self._columns:
                self._columns[column] = ([], [], [])
                self._occupied = None
            tops, bottoms, items = self._columns[column]
            place = bisect_right(tops, top)
            tops.insert(place, top)
            bottoms.insert(place, bottom)
            items.insert(place, item)

    def remove(self, item: Item) -> None:
        top, left, _, right = item.rect
        for column in range(left, right):
            tops, bottoms, items = self._columns[column]
            place = bisect_left(tops, top)
            del tops[place], bottoms[place], items[place]

    def at(self, row: int, column: int) -> Item | None:
        if entry := self._columns.get(column):
            tops, bottoms, items = entry
            place = bisect_right(bottoms, row)
            if place < len(tops) and tops[place] <= row:
                return items[place]
        return None

    def overlapping(self, rect: Rect) -> list[Item]:
        top, left, bottom, right = rect
        if self._occupied is None:
            self._occupied = sorted(self._columns)
        found: list[Item] = []
        for column in self._occupied[bisect_left(self._occupied, left) : bisect_left(self._occupied, right)]:
            tops, bottoms, items = self._columns[column]
            met = items[bisect_right(bottoms, top) : bisect_left(tops, bottom)]
            found += met if column == left else [item for item in met if item.rect.left == column]
        return found
