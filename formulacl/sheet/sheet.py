"""One worksheet: its values in columns, and its formulas in groups."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, MutableMapping
from typing import NoReturn

import numpy as np

from formulacl import limits
from formulacl.native.storage import gather
from formulacl.sheet.address import ROWS, Rect, quote_sheet
from formulacl.sheet.column import Column, Span
from formulacl.sheet.groups import Group
from formulacl.sheet.groupset import GroupSet
from formulacl.sheet.strings import StringPool
from formulacl.sheet.styles import Runs
from formulacl.sheet.values import BLANK, PENDING, UNKNOWN, Boxes, Value

WIDTH_PADDING = 5 / 7  # the characters that a column's stored width adds to the one shown


class NoValue(BaseException):
    """Ends a formula without a result. It is no `Exception`, so that a plugin's own handlers let it pass."""


class Pending(NoValue):
    """A formula read cells that await calculation. The scheduler calculates them and tries again."""

    def __init__(self, sheet: Sheet, *rects: Rect) -> None:
        self.sheet, self.rects = sheet, rects


class Unknown(NoValue):
    """A formula read an unknown cell, which makes its own cell unknown."""


class CannotCompute(NoValue):
    """A function declared `uncertain` raises it, with the reason why it has no result for these arguments.

    The cell is reported. It keeps its stored value while its inputs stand, and is otherwise unknown.
    """


class Sheet:
    def __init__(self, name: str, index: int, strings: StringPool, *, external: bool = False) -> None:
        self.name = name
        self.index = index
        self.strings = strings
        self.external = external  # the cached values of another workbook, named as `[1]Sheet1`
        self.hidden = False
        self.lotus_rules = False  # "transition formula evaluation"
        self.columns: dict[int, Column] = {}
        self.groups = GroupSet()
        # By its first cell, the formula of a table's column that has shrunk to an opening row.
        self.spare_formulas: Mapping[tuple[int, int], Group] = {}
        self.uncalculated: tuple[Rect, ...] = ()  # the plain formulas for which the file held no result
        self.hidden_rows: frozenset[int] = frozenset()
        self.filters: tuple[Rect, ...] = ()  # ranges under an active filter
        self.widths: Iterable[tuple[range, float]] = ()  # of runs of columns, as the file gives them
        self.usual_width = 8 + WIDTH_PADDING
        self.merged: tuple[Rect, ...] = ()
        self.styles: MutableMapping[int, Runs] = {}  # by column
        # Where the saved file must follow the sheet in full: constants, formulas and blanks.
        self.edited: list[Rect] = []
        self.may_hold_unknown = False
        self.used_rows = self.used_columns = 0  # every cell beyond is blank
        self.most_spanned = limits.SPANNED_CELLS
        self._spanned = 0
        # If someone follows the groups: each that has come (True) or gone since they last looked.
        self.journal: list[tuple[Sheet, Group, bool]] | None = None

    def copy(self, strings: StringPool) -> Sheet:
        twin = copy.copy(self)
        twin.strings, twin.groups, twin.edited = strings, self.groups.copy(), self.edited.copy()
        twin.columns = {number: copy.copy(column) for number, column in self.columns.items()}
        twin.styles, twin.journal = copy.copy(self.styles), None
        return twin

    @property
    def height(self) -> int:
        """Excel's number of rows, unless the sheet holds a taller dataframe."""
        return max(ROWS, self.used_rows)

    def label(self, rect: Rect) -> str:
        return f"{quote_sheet(self.name)}!{rect}"

    def get(self, row: int, column: int) -> Value:
        """As a formula reads it: may raise `Pending` or `Unknown`."""
        cells = self.columns.get(column)
        if cells is None or not cells.top <= row < cells.bottom:
            return None
        if cells.fetch:
            cells.fetch()
        number: float = cells.numbers[row - cells.top]
        if number == number:
            return number
        box = cells.words[row - cells.top]
        if box >= UNKNOWN:
            self.refuse_reading(box, Rect.cell(row, column))
        return self.strings.unbox(box)

    def peek(self, row: int, column: int) -> Value:
        """As a caller reads it: an unknown cell is #NAME?."""
        return self.strings.unbox(self.read(Rect.cell(row, column)).item())

    def refuse_reading(self, greatest: int, *rects: Rect) -> NoReturn:
        """For cells whose greatest box is UNKNOWN or PENDING."""
        raise Pending(self, *rects) if greatest == PENDING else Unknown

    def count_unknown(self, rect: Rect) -> int:
        if not self.may_hold_unknown:
            return 0
        counts = (
            np.count_nonzero(
                cells.current()[max(rect.top - cells.top, 0) : rect.bottom - cells.top] == UNKNOWN
            )
            for _, cells in self.columns_in(rect)
            if cells.top < rect.bottom
        )
        return sum(map(int, counts))

    def write_results(self, rect: Rect, boxes: Boxes | int) -> None:
        """As `write`, for boxes that may be UNKNOWN."""
        self.may_hold_unknown |= bool(np.any(boxes == UNKNOWN))
        self.write(rect, boxes)

    def put(self, row: int, column: int, value: Value) -> None:
        cells = self.columns.get(column)
        if cells is None or not cells.top <= row < cells.bottom:
            self.reserve(Rect.cell(row, column))
            cells = self.columns[column]
        if cells.fetch:
            cells.fetch()
        if type(value) is float:
            cells.numbers[row - cells.top] = value
        else:
            cells.words[row - cells.top] = self.strings.box(value)
        cells.version += 1

    def read(self, rect: Rect) -> Boxes:
        """The boxes of a rectangle, PENDING ones included. It may be a view: do not write to it."""
        top, left, bottom, right = rect
        if (
            right - left == 1
            and (cells := self.columns.get(left))
            and cells.top <= top <= bottom <= cells.bottom
        ):
            return cells.current()[top - cells.top : bottom - cells.top, None]
        boxes = np.full((bottom - top, right - left), BLANK, np.int64, order="F")
        gather(self.columns, top, left, min(right, self.used_columns), boxes)
        return boxes

    def write(self, rect: Rect, boxes: Boxes | int) -> None:
        """Store an array of the rectangle's shape, or one box everywhere."""
        self.reserve(rect)
        for number in range(rect.left, rect.right):
            cells = self.columns[number]
            values = boxes if isinstance(boxes, int) else boxes[:, number - rect.left]
            cells.current()[rect.top - cells.top : rect.bottom - cells.top] = values
            cells.version += 1

    def span(self, rect: Rect) -> Span:
        """A rectangle, column after column. Within one stored column, nothing is copied or fetched."""
        cells = self.columns.get(rect.left)
        if rect.width == 1 and cells and cells.top <= rect.top and rect.bottom <= cells.bottom:
            return Span(cells, rect.top - cells.top, rect.height)
        return Span.of(self.read(rect).ravel(order="F"))

    def columns_in(self, rect: Rect) -> list[tuple[int, Column]]:
        numbers = range(rect.left, min(rect.right, self.used_columns))
        if len(numbers) > len(self.columns):
            return sorted(item for item in self.columns.items() if item[0] in numbers)
        return [(number, self.columns[number]) for number in numbers if number in self.columns]

    def used_part(self, rect: Rect) -> Rect:
        """The top left part of a rectangle, outside which it is blank. It may have no cells."""
        bottom = right = 0
        for number, cells in self.columns_in(rect):
            if cells.top < rect.bottom and cells.bottom > rect.top:
                bottom, right = max(bottom, cells.bottom), number + 1
        return Rect(rect.top, rect.left, max(rect.top, min(rect.bottom, bottom)), max(rect.left, right))

    def set_column(self, number: int, top: int, boxes: Boxes) -> None:
        """Take an array as the whole of a column that has no cells yet."""
        self._account(Rect(top, number, top + len(boxes), number + 1), len(boxes))
        self.columns[number] = Column(top, boxes)

    def set_columns(self, columns: list[tuple[int, int, Boxes]]) -> None:
        """As `set_column` for each, from the left."""
        if columns:
            bottom = max(top + len(boxes) for _, top, boxes in columns)
            self._account(Rect(0, 0, bottom, columns[-1][0] + 1), sum(len(boxes) for _, _, boxes in columns))
            self.columns.update({number: Column(top, boxes) for number, top, boxes in columns})

    def take_columns(self) -> dict[int, Column]:
        """Leaves the sheet without values, so that they can be put back elsewhere."""
        columns, self.columns = self.columns, {}
        self.used_rows = self.used_columns = self._spanned = 0
        return columns

    def reserve(self, rect: Rect) -> None:
        """Make room for these cells."""
        top, left, bottom, right = rect
        for number in range(left, right):
            cells = self.columns.get(number)
            if cells is None:
                self.set_column(number, top, np.full(bottom - top, BLANK, np.int64))
            elif top < cells.top or bottom > cells.bottom:
                self._account(rect, max(0, cells.top - top) + max(0, bottom - cells.bottom))
                cells.cover(top, bottom)

    def _account(self, rect: Rect, cells: int) -> None:
        if self._spanned + cells > self.most_spanned:
            fault = f"the sheet's columns span more than {limits.SPANNED_CELLS:,} cells"
            raise limits.passed("SPANNED_CELLS", f"{self.label(rect)}: {fault}")
        self._spanned += cells
        self.used_rows, self.used_columns = (
            max(self.used_rows, rect.bottom),
            max(self.used_columns, rect.right),
        )

    def add_groups(self, groups: Iterable[Group]) -> None:
        """The cells must belong to no group yet."""
        for group in groups:
            self.reserve(group.rect)
            self.groups.add(group)
            if self.journal is not None:
                self.journal.append((self, group, True))

    def remove_group(self, group: Group) -> None:
        self.groups.remove(group)
        if self.journal is not None:
            self.journal.append((self, group, False))

    def style_at(self, row: int, column: int) -> int:
        if column not in self.styles:
            return 0
        starts, styles = self.styles[column]
        run = int(starts.searchsorted(row, side="right")) - 1
        return int(styles[run]) if run >= 0 else 0
