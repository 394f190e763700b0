"""A column of NumPy or Arrow, as boxes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formulacl import limits
from formulacl.access.dates import FIRST_OF_MARCH_1900
from formulacl.access.writing import to_value
from formulacl.errors import InputError
from formulacl.frames.extras import require
from formulacl.functions.core import serials
from formulacl.sheet.book import Book
from formulacl.sheet.values import BLANK, LOGICAL, SMALLEST_NORMAL, TEXT, Boxes, Floats, number_box

_BLOCK = 1 << 15  # numbers that stay in the processor's cache between passes
_UNIX_DAY = 25_569
_MAGNITUDE = 2**63 - 1


def column_boxes(column: Any, book: Book, name_at: Callable[[int], str]) -> Boxes:
    """From a flat NumPy or Arrow array. `name_at` names the place of a value that no cell can hold."""
    if isinstance(column, np.ndarray) and column.dtype == object:
        column = _typed(column)
    if not isinstance(column, np.ndarray):
        return _arrow_boxes(column, book, name_at)
    if column.dtype.kind == "b":
        return np.add(column, LOGICAL, dtype=np.int64)
    if column.dtype.kind in "iu":
        return column.astype(np.float64).view(np.int64)
    if column.dtype.kind == "f":
        return _number_boxes(np.ascontiguousarray(column, np.float64), name_at)
    return _each_box(column, book, name_at)


def _typed(objects: NDArray[Any]) -> Any:
    """As an Arrow array, if the objects are of one type. Arrow would make a number of TRUE in a mixture."""
    pa = require("pyarrow")
    if len(set(map(type, objects)) - {type(None)}) != 1 or any(map(np.ndim, objects[:1])):
        return objects
    try:
        typed = pa.array(objects, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return objects
    return objects if getattr(typed.type, "tz", None) else typed  # each may have a zone of its own


def _arrow_boxes(column: Any, book: Book, name_at: Callable[[int], str]) -> Boxes:
    pa = require("pyarrow")
    kind, types = column.type, pa.types
    if types.is_null(kind) or not len(column):
        return np.full(len(column), BLANK)
    if types.is_floating(kind) or types.is_integer(kind):
        return column_boxes(column.to_numpy(zero_copy_only=False), book, name_at)
    if types.is_decimal(kind):  # through text, since Arrow's direct cast can miss the nearest double
        return _arrow_boxes(column.cast(pa.string()).cast(pa.float64()), book, name_at)
    if types.is_date(kind) or types.is_timestamp(kind):
        if getattr(kind, "tz", None):
            column = require("pyarrow.compute").local_timestamp(column)
        return _date_boxes(column.to_numpy(zero_copy_only=False), book.settings.date1904, name_at)
    if types.is_duration(kind):
        return _number_boxes(column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D"), name_at)
    if types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        raise InputError(f"{name_at(0)}: a cell cannot hold a value of type {kind}")
    column = column if types.is_dictionary(kind) else column.dictionary_encode()
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    codes: Boxes = column.indices.cast(pa.int64()).fill_null(-1).to_numpy()
    distinct = column.dictionary.to_pylist()
    if set(map(type, distinct)) == {str} and max(map(len, distinct)) <= limits.TEXT_LENGTH:
        boxes = np.fromiter(map(book.strings.intern, distinct), np.int64) + TEXT
    else:
        boxes = _each_box(distinct, book, lambda code: name_at(int((codes == code).argmax())))
    return np.append(boxes, BLANK)[codes]


def _each_box(values: Any, book: Book, name_at: Callable[[int], str]) -> Boxes:
    boxes: list[int] = []
    box, date1904 = book.strings.box, book.settings.date1904
    try:
        boxes.extend(box(to_value(value, date1904)) for value in values)
    except InputError as error:
        raise InputError(f"{name_at(len(boxes))}: {error}") from None
    return np.array(boxes, np.int64)


def _number_boxes(numbers: Floats, name_at: Callable[[int], str]) -> Boxes:
    boxes = numbers.view(np.int64)
    if all(_are_boxes(boxes[start : start + _BLOCK]) for start in range(0, len(boxes), _BLOCK)):
        return boxes
    if (infinite := np.isinf(numbers)).any():
        raise InputError(f"{name_at(int(infinite.argmax()))}: a cell cannot hold an infinite number")
    boxes = np.where(np.isnan(numbers), BLANK, boxes)
    boxes[np.abs(numbers) < SMALLEST_NORMAL] = 0
    return boxes


def _are_boxes(bits: Boxes) -> bool:
    """Whether none is NaN, infinite, subnormal or a negative zero."""
    sizes = bits & _MAGNITUDE
    if sizes.max() >= number_box(np.inf):
        return False
    smallest = number_box(SMALLEST_NORMAL)
    return bool(sizes.min() >= smallest or not bits[sizes < smallest].any())


def _date_boxes(moments: NDArray[np.datetime64], date1904: bool, name_at: Callable[[int], str]) -> Boxes:
    dates = moments.astype("datetime64[D]")
    days = (dates - np.datetime64(0, "D")) / np.timedelta64(1, "D") + _UNIX_DAY
    days -= (days < FIRST_OF_MARCH_1900) & (not date1904)
    if (outside := (days < serials.epoch(date1904)) | (days > serials.LAST_DAY)).any():
        row = int(outside.argmax())
        raise InputError(f"{name_at(row)}: {dates[row]} is outside the workbook's calendar")
    seconds = (moments - dates) / np.timedelta64(1, "s")
    return _number_boxes(days - serials.epoch(date1904) + seconds / serials.SECONDS_PER_DAY, name_at)
