"""What a function may know beyond its arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from formulacl import deadlines
from formulacl.functions.core.ranges import Reference
from formulacl.records import NamedTuple
from formulacl.sheet.address import Rect, quote_sheet
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Group
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import Value

_MASK = (1 << 64) - 1
GOLDEN_GAMMA = 0x9E3779B97F4A7C15


def mix(word: int) -> int:
    """SplitMix64's output function."""
    word &= _MASK
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    word = (word ^ word >> 27) * 0x94D049BB133111EB & _MASK
    return word ^ word >> 31


def draw(seed: int, cell: int, index: int) -> float:
    """A number in [0, 1) that depends on nothing else, so that every executor draws the same."""
    return (mix(mix(seed + cell * GOLDEN_GAMMA) + (index + 1) * GOLDEN_GAMMA) >> 11) * 2.0**-53


def cell_key(sheet: int, row: int, column: int) -> int:
    """Below 2**53, so that a kernel can form it from doubles. A dataframe's rows count on as sheets."""
    return (sheet + (row >> 20)) << 34 | column << 20 | row & 0xFFFFF


class CallingCell(NamedTuple):
    """Rows and columns count from 1, as ROW and COLUMN do."""

    sheet: str
    row: int
    column: int

    @property
    def address(self) -> str:
        return f"{quote_sheet(self.sheet)}!{Rect.cell(self.row - 1, self.column - 1)}"


class Context:
    """The cell being calculated. Only `date1904`, `now`, `row`, `column` and `random()` compile."""

    __slots__ = (
        "book",
        "column",
        "compile",
        "date1904",
        "draws",
        "evaluate",
        "intersections",
        "now",
        "overflows",
        "row",
        "seed",
        "settings",
        "shape",
        "sheet",
        "timeouts",
    )

    def __init__(self, book: Book, now: float, seed: int, evaluate: Callable[[Context, str], Any]) -> None:
        self.book, self.settings = book, book.settings
        self.date1904 = book.settings.date1904
        self.now = now  # a serial in the workbook's date system
        self.seed = seed
        self.evaluate = evaluate  # A1 formula text to its operand, for INDIRECT
        # A group's formula to a call that calculates it for the current cell. The evaluator sets it.
        self.compile: Callable[[Sheet, Group], Callable[[], Value]]
        self.intersections = 0  # results that depended on where the cell is
        # How often, in this calculation, a recursion went too deep and a pattern was too slow.
        self.overflows = self.timeouts = 0
        self.move(book.sheets[0], 0, 0)

    @property
    def label(self) -> str:
        return self.sheet.label(Rect.cell(self.row, self.column))

    def move(self, sheet: Sheet, row: int, column: int, shape: tuple[int, int] = (1, 1)) -> None:
        """Begin a cell, or a legacy array formula of this shape."""
        if deadlines.in_force:
            deadlines.check()
        self.sheet, self.row, self.column, self.shape = sheet, row, column, shape
        self.draws = 0

    def intersect(self, reference: Reference) -> tuple[int, int] | None:
        """The reference's cell in line with this one."""
        self.intersections += reference.rect.size > 1
        return reference.in_line_with(self.row, self.column)

    def random(self) -> float:
        self.draws += 1
        return draw(self.seed, cell_key(self.sheet.index, self.row, self.column), self.draws - 1)
