"""Ranges as functions see them: references to cells, and arrays in memory."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from formulacl import limits
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.sheet import Pending, Sheet
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import (
    BLANK,
    PENDING,
    SMALLEST_NORMAL,
    Boxes,
    CellError,
    Floats,
    Value,
    error_box,
    raise_first_error,
)

T = TypeVar("T")

# Up to this many cells, plain Python beats the overhead of NumPy calls.
SHORT = 24


def check_size(height: int, width: int) -> None:
    """Call before making an array, so that one past the limit is #NUM! at once."""
    if height * width > limits.ARRAY_CELLS:
        raise CellError.NUM


def number_boxes(numbers: Floats) -> Boxes:
    """New boxes for results: #NUM! for what is not finite, and 0 for subnormals and negative zero."""
    sizes = np.abs(numbers)
    boxes = np.where(sizes < SMALLEST_NORMAL, 0.0, numbers).view(np.int64)
    np.putmask(boxes, ~np.isfinite(sizes), error_box(CellError.NUM))
    return boxes


class Range:
    """A read-only rectangle of values.

    Plugins may rely on `shape`, `[row, column]` from 0, iteration in row order and `numbers()`.
    The rest serves the built-in functions. `A:A` has a million rows and few values: outside the top left
    `used_shape` every cell holds `fill`, so work can stop there.
    """

    __slots__ = ()

    @property
    def shape(self) -> tuple[int, int]:
        raise NotImplementedError

    def __getitem__(self, position: tuple[int, int]) -> Value:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Value]:
        (height, width), (used_height, used_width) = self.shape, self.used_shape
        for row in self.used_rows():
            yield from row
            yield from itertools.repeat(self.fill, width - used_width)
        yield from itertools.repeat(self.fill, (height - used_height) * width)

    def numbers(self) -> list[float]:
        """The numbers in row order, without text, logicals and blanks. Raises the first error."""
        numbers: list[float] = self.number_array().tolist()
        return numbers

    @property
    def used_shape(self) -> tuple[int, int]:
        return self.shape

    @property
    def fill(self) -> Value:
        return None

    @property
    def areas(self) -> Sequence[Range]:
        return (self,)

    def used_rows(self) -> Sequence[Sequence[Value]]:
        raise NotImplementedError

    def rows(self) -> list[list[Value]]:
        """Every cell, in new lists."""
        height, width = self.shape
        check_size(height, width)
        rows = [[*row, *[self.fill] * (width - len(row))] for row in self.used_rows()]
        return rows + [[self.fill] * width for _ in range(height - len(rows))]

    def short_values(self) -> list[Value] | None:
        """Every cell in row order, if there are at most SHORT."""
        height, width = self.shape
        return list(self) if height * width <= SHORT else None

    def boxes(self, strings: StringPool | None = None, shape: tuple[int, int] | None = None) -> Boxes:
        """The top left `shape` (by default the used part) in two dimensions. Do not write to it.

        Text indexes `strings`, the workbook's pool. Without it, text is only good for telling it apart
        from other types.
        """
        raise NotImplementedError

    def dense_boxes(self) -> Boxes:
        """Enough boxes to hold every cell that is not blank."""
        return self.boxes(shape=None if self.fill is None else self.shape)

    def number_array(self) -> Floats:
        boxes = self.dense_boxes().ravel()
        raise_first_error(boxes)
        return boxes[boxes < BLANK].view(np.float64)

    def part(self, top: int, left: int, height: int, width: int) -> Range:
        """A rectangle inside this one. Part of a reference is a reference."""
        raise NotImplementedError

    def derived(self, key: Hashable, build: Callable[[], T]) -> T:
        """`build()`, kept under `key` while these cells stay the same: the place for an index."""
        return build()

    def _outside(self, row: int, column: int) -> IndexError:
        return IndexError(f"[{row}, {column}] is outside a range of shape {self.shape}")


class _InMemory(Range):
    """Keeps what is derived from it, so that a lookup lifted over many keys makes one index."""

    __slots__ = ("_derived",)
    _derived: dict[Hashable, Any]

    def derived(self, key: Hashable, build: Callable[[], T]) -> T:
        if not hasattr(self, "_derived"):
            self._derived = {}
        if key not in self._derived:
            self._derived[key] = build()
        found: T = self._derived[key]
        return found


class Array(_InMemory):
    """Rows of values, all of one length. Numbers must be finite `float`s."""

    __slots__ = ("_rows",)

    def __init__(self, rows: Sequence[Sequence[Value]]) -> None:
        self._rows = rows

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._rows), len(self._rows[0])

    def __getitem__(self, position: tuple[int, int]) -> Value:
        row, column = position
        if row < 0 or column < 0:
            raise self._outside(row, column)
        return self._rows[row][column]

    def __iter__(self) -> Iterator[Value]:
        return itertools.chain.from_iterable(self._rows)

    def used_rows(self) -> Sequence[Sequence[Value]]:
        return self._rows

    def boxes(self, strings: StringPool | None = None, shape: tuple[int, int] | None = None) -> Boxes:
        boxes = (strings or StringPool()).box_all(self).reshape(self.shape)
        return boxes if shape is None else boxes[: shape[0], : shape[1]]

    def part(self, top: int, left: int, height: int, width: int) -> Range:
        return Array([row[left : left + width] for row in self._rows[top : top + height]])


class BoxArray(_InMemory):
    """An array held as boxes: `used` in the top left of `shape`, and `fill` everywhere else."""

    __slots__ = ("_fill", "_shape", "_strings", "_used")

    def __init__(
        self, used: Boxes, strings: StringPool, shape: tuple[int, int] | None = None, fill: Value = None
    ) -> None:
        self._used, self._strings, self._fill = used, strings, fill
        self._shape = shape or self.used_shape

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    @property
    def used_shape(self) -> tuple[int, int]:
        return self._used.shape[0], self._used.shape[1]

    @property
    def fill(self) -> Value:
        return self._fill

    def __getitem__(self, position: tuple[int, int]) -> Value:
        row, column = position
        if not (0 <= row < self._shape[0] and 0 <= column < self._shape[1]):
            raise self._outside(row, column)
        if row < self._used.shape[0] and column < self._used.shape[1]:
            return self._strings.unbox(self._used.item(row, column))
        return self._fill

    def used_rows(self) -> Sequence[Sequence[Value]]:
        return self._strings.unbox_all(self._used)

    def boxes(self, strings: StringPool | None = None, shape: tuple[int, int] | None = None) -> Boxes:
        if shape is None:
            return self._used
        used = self._used[: shape[0], : shape[1]]
        if used.shape == shape:
            return used
        check_size(*shape)
        boxes = np.full(shape, self._strings.box(self._fill), np.int64)
        boxes[: used.shape[0], : used.shape[1]] = used
        return boxes

    def part(self, top: int, left: int, height: int, width: int) -> Range:
        used = self._used[top : top + height, left : left + width]
        return BoxArray(used, self._strings, (height, width), self._fill)


class Reference(Range):
    """Cells of a sheet. Nothing is read until it is asked for."""

    __slots__ = ("book", "rect", "sheet")

    def __init__(self, book: Book, sheet: Sheet, rect: Rect) -> None:
        self.book, self.sheet, self.rect = book, sheet, rect

    @property
    def shape(self) -> tuple[int, int]:
        top, left, bottom, right = self.rect
        return bottom - top, right - left

    @property
    def used_shape(self) -> tuple[int, int]:
        top, left, bottom, right = self.rect if self.rect.size <= SHORT else self.sheet.used_part(self.rect)
        return bottom - top, right - left

    def __getitem__(self, position: tuple[int, int]) -> Value:
        row, column = position
        top, left, bottom, right = self.rect
        if not (0 <= row < bottom - top and 0 <= column < right - left):
            raise self._outside(row, column)
        return self.sheet.get(top + row, left + column)

    def used_rows(self) -> Sequence[Sequence[Value]]:
        if self.rect.size > SHORT:
            return self.sheet.strings.unbox_all(self.boxes())
        top, left, bottom, right = self.rect
        get, columns = self.sheet.get, range(left, right)
        if right - left == 1:
            return [[get(row, left)] for row in range(top, bottom)]
        return [[get(row, column) for column in columns] for row in range(top, bottom)]

    def rows(self) -> list[list[Value]]:
        return self.used_rows() if self.rect.size <= SHORT else super().rows()  # type: ignore[return-value]

    def short_values(self) -> list[Value] | None:
        top, left, bottom, right = self.rect
        get = self.sheet.get
        if right - left == 1:
            if bottom - top == 1:
                return [get(top, left)]
            return [get(row, left) for row in range(top, bottom)] if bottom - top <= SHORT else None
        if (bottom - top) * (right - left) > SHORT:
            return None
        return [get(row, column) for row in range(top, bottom) for column in range(left, right)]

    def boxes(self, strings: StringPool | None = None, shape: tuple[int, int] | None = None) -> Boxes:
        height, width = shape or self.used_shape
        if height * width > limits.SPANNED_CELLS:
            raise CellError.NUM
        rect = Rect(self.rect.top, self.rect.left, self.rect.top + height, self.rect.left + width)
        boxes = self.sheet.read(rect)
        if boxes.size and boxes.max() == PENDING:
            raise Pending(self.sheet, rect)
        return boxes

    def dense_boxes(self) -> Boxes:
        height, width = self.used_shape
        if height * width <= limits.ARRAY_CELLS:
            return self.boxes(shape=(height, width))
        # A few far-flung cells: collect them in row order, and leave the blanks between them out.
        rows, found = [], []
        for number, column in self.sheet.columns_in(self.rect):
            if rect := self.rect.overlap(Rect(column.top, number, column.bottom, number + 1)):
                boxes = Reference(self.book, self.sheet, rect).boxes().ravel()
                filled = np.flatnonzero(boxes != BLANK)
                rows.append(filled + rect.top)
                found.append(boxes[filled])
        return np.concatenate(found)[np.concatenate(rows).argsort(kind="stable"), None]

    def part(self, top: int, left: int, height: int, width: int) -> Reference:
        top, left = self.rect.top + top, self.rect.left + left
        return Reference(self.book, self.sheet, Rect(top, left, top + height, left + width))

    def derived(self, key: Hashable, build: Callable[[], T]) -> T:
        return self.book.derived(self.sheet, self.rect, key, build)

    def copy(self) -> Range:
        """The values, as an array that is no reference."""
        return BoxArray(self.boxes(), self.sheet.strings, self.shape)

    def in_line_with(self, row: int, column: int) -> tuple[int, int] | None:
        """The cell that implicit intersection picks for a formula there."""
        top, left, bottom, right = self.rect
        row, column = top if bottom - top == 1 else row, left if right - left == 1 else column
        return (row, column) if top <= row < bottom and left <= column < right else None


class Union(Range):
    """Several references. Their values can be listed, but they have no shape: asking is #VALUE!."""

    __slots__ = ("_areas",)

    def __init__(self, areas: Sequence[Reference]) -> None:
        self._areas = areas

    @property
    def areas(self) -> Sequence[Reference]:
        return self._areas

    @property
    def shape(self) -> tuple[int, int]:
        raise CellError.VALUE

    def __getitem__(self, position: tuple[int, int]) -> Value:
        raise CellError.VALUE

    def __iter__(self) -> Iterator[Value]:
        return itertools.chain.from_iterable(self._areas)

    def used_rows(self) -> Sequence[Sequence[Value]]:
        raise CellError.VALUE

    def boxes(self, strings: StringPool | None = None, shape: tuple[int, int] | None = None) -> Boxes:
        raise CellError.VALUE

    def dense_boxes(self) -> Boxes:
        return np.concatenate([area.dense_boxes().ravel() for area in self._areas])[:, None]

    def part(self, top: int, left: int, height: int, width: int) -> Range:
        raise CellError.VALUE


def as_reference(cells: Range) -> Reference:
    """For a function that needs one rectangle of a sheet."""
    if not isinstance(cells, Reference):
        raise CellError.VALUE
    return cells
