"""What every kind of range offers."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from formulacl import limits
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import (
    BLANK,
    Boxes,
    CellError,
    Floats,
    Value,
    raise_first_error,
)

T = TypeVar("T")
Position: TypeAlias = tuple[int, int] | int

# Up to this many cells, plain Python beats the overhead of NumPy calls.
SHORT = 24


def check_size(height: int, width: int) -> None:
    """Call before making an array, so that one past the limit is #NUM! at once."""
    if height * width > limits.ARRAY_CELLS:
        raise CellError.NUM


class Range:
    """A read-only rectangle of values.

    Plugins may rely on `shape`, `address`, `len`, `[row, column]` from 0, `[index]` along one row or column,
    iteration in row order, `numbers()` and `np.asarray`.
    The rest serves the built-in functions. `A:A` has a million rows and few values: outside the top left
    `used_shape` every cell holds `fill`, so work can stop there.
    """

    __slots__ = ()

    @property
    def shape(self) -> tuple[int, int]:
        raise NotImplementedError

    @property
    def address(self) -> str | None:
        """As `Sheet!A1:B9`, or None for an array that is on no sheet."""
        return None

    def __getitem__(self, position: Position) -> Value:
        raise NotImplementedError

    def _along(self, position: Any) -> Value:
        (height, width), index = self.shape, operator.index(position)
        if height > 1 and width > 1:
            raise IndexError(f"a range of shape {self.shape} needs [row, column]")
        index += height * width * (index < 0)
        return self[index, 0] if width == 1 else self[0, index]

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __bool__(self) -> bool:
        return True

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """1-D for one row or column. Numbers and blanks give floats and NaN, and any others objects."""
        check_size(*self.shape)
        boxes = self.boxes(shape=self.shape)
        raise_first_error(boxes.ravel())
        if (boxes <= BLANK).all():
            array = np.where(boxes == BLANK, np.nan, boxes.view(np.float64))
        else:
            array = np.array(self.rows(), object)
        return np.asarray(array.ravel() if 1 in array.shape else array, dtype)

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

    def number_boxes(self) -> Boxes:
        """Enough boxes to hold every number and every error."""
        return self.boxes() if isinstance(self.fill, str | bool) else self.dense_boxes()

    def number_array(self) -> Floats:
        boxes = self.number_boxes().ravel()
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
