"""Rectangles of cells and their A1 names. Rows and columns count from 0."""

from __future__ import annotations

import re
from collections.abc import Iterator

from formulacl.records import NamedTuple

ROWS = 1_048_576
COLUMNS = 16_384

_CELL = re.compile(r"\$?([A-Za-z]{1,3})\$?([0-9]{1,7})")
_PLAIN_SHEET = re.compile(r"(?![A-Za-z]{1,3}\d+$|[Rr]\d*(?:[Cc]\d*)?$|[Cc]\d*$)[^\W\d][\w.]*")


class Rect(NamedTuple):
    """`bottom` and `right` lie just outside, as the end of a slice does."""

    top: int
    left: int
    bottom: int
    right: int

    @staticmethod
    def cell(row: int, column: int) -> Rect:
        return Rect(row, column, row + 1, column + 1)

    @staticmethod
    def parse(text: str) -> Rect:
        """From `B2` or `B2:C9`. Raises ValueError for anything else."""
        first, _, last = text.partition(":")
        return Rect.cell(*parse_cell(first)).hull(Rect.cell(*parse_cell(last or first)))

    @property
    def first(self) -> tuple[int, int]:
        """The row and column of the top left cell."""
        return self[:2]

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def size(self) -> int:
        return (self.bottom - self.top) * (self.right - self.left)

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row < self.bottom and self.left <= column < self.right

    def overlap(self, other: Rect) -> Rect | None:
        top, bottom = max(self.top, other.top), min(self.bottom, other.bottom)
        left, right = max(self.left, other.left), min(self.right, other.right)
        return Rect(top, left, bottom, right) if top < bottom and left < right else None

    def hull(self, other: Rect) -> Rect:
        top, bottom = min(self.top, other.top), max(self.bottom, other.bottom)
        return Rect(top, min(self.left, other.left), bottom, max(self.right, other.right))

    def without(self, other: Rect) -> list[Rect]:
        """What is left, with columns kept as long as they can be."""
        cut = self.overlap(other)
        if cut is None:
            return [self]
        pieces = (
            self._replace(right=cut.left),
            Rect(self.top, cut.left, cut.top, cut.right),
            Rect(cut.bottom, cut.left, self.bottom, cut.right),
            self._replace(left=cut.right),
        )
        return [piece for piece in pieces if piece.size]

    def cells(self) -> Iterator[tuple[int, int]]:
        columns = range(self.left, self.right)
        return ((row, column) for row in range(self.top, self.bottom) for column in columns)

    def __str__(self) -> str:
        first = cell_name(self.top, self.left)
        return first if self.size == 1 else f"{first}:{cell_name(self.bottom - 1, self.right - 1)}"


def column_name(column: int) -> str:
    return (column_name(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def column_index(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def cell_name(row: int, column: int) -> str:
    return f"{column_name(column)}{row + 1}"


def parse_cell(text: str) -> tuple[int, int]:
    if match := _CELL.fullmatch(text):
        row, column = int(match[2]) - 1, column_index(match[1])
        if 0 <= row < ROWS and column < COLUMNS:
            return row, column
    raise ValueError(f"{text!r} is not a cell address")


def quote_sheet(name: str) -> str:
    return name if _PLAIN_SHEET.fullmatch(name) else "'" + name.replace("'", "''") + "'"
