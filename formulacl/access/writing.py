"""Python and NumPy values to boxes."""

from __future__ import annotations

import datetime
import math
import numbers
import re
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formulacl import limits
from formulacl.access.references import Place
from formulacl.access.view import View
from formulacl.errors import InputError
from formulacl.functions.core import serials
from formulacl.sheet.address import COLUMNS, ROWS, Rect
from formulacl.sheet.book import Book
from formulacl.sheet.values import BLANK, LOGICAL, SMALLEST_NORMAL, Boxes, CellError, Value

_MOMENTS = (datetime.date, datetime.time, datetime.timedelta)
_NUMERIC = r"(?i)(float|double|u?int)(8|16|32|64)?"  # the types of Polars and Arrow that NumPy has too


@dataclass
class Convertible:
    """Values that turn themselves into a book's boxes, as a dataframe's column does."""

    boxes_in: Callable[[Book], Boxes]


def assign(view: View, reference: str, value: Any) -> tuple[int, Rect]:
    """Gives the sheet and the cells. Many values run on from one cell's address, but not from a name."""
    place = view.target(reference)
    try:
        if place.is_cell and type(value) in (float, int, str):
            box = view.book.strings.box(to_value(value, view.book.settings.date1904))
            view.engine.set_values(place.sheet.index, place.rect, box)
            return place.sheet.index, place.rect
        boxes = to_boxes(value, view.book)
        if boxes.ndim in (1, 2) and boxes.size > 1 and is_corner(place, reference):
            place = Place(place.sheet, from_corner(place, len(boxes), boxes.size // len(boxes)))
        rect, boxes = _fit(boxes, place)
    except InputError as error:
        raise InputError(f"{reference}: {error}") from None
    if rect.size:
        view.engine.set_values(place.sheet.index, rect, boxes)
    return place.sheet.index, rect


def is_corner(place: Place, reference: str) -> bool:
    return place.is_cell and bool(re.search(r"(^|!)\$?[A-Za-z]{1,3}\$?\d+\s*$", reference))


def from_corner(corner: Place, height: int, width: int) -> Rect:
    top, left = corner.rect.first
    if top + height > ROWS or left + width > COLUMNS:
        raise InputError(f"{height:,} by {width:,} values would run off the sheet")
    return Rect(top, left, top + height, left + width)


def to_value(value: Any, date1904: bool) -> Value:
    """What a cell holds once this is assigned to it."""
    if type(value) is float:
        return _to_number(value)
    if type(value) is np.ndarray and not value.ndim:
        value = value[()]
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
        if isinstance(value, int):
            raise InputError("a date is outside Excel's calendar")
    elif isinstance(value, np.bool_):
        value = bool(value)
    if value is None or isinstance(value, bool | CellError):
        return value
    if isinstance(value, str):
        if len(value) > limits.TEXT_LENGTH:
            raise InputError(
                f"a cell holds {limits.TEXT_LENGTH:,} characters, and this text has {len(value):,}"
            )
        return str.__str__(value)
    if type(value).__name__ in ("NAType", "NaTType") or value is np.ma.masked:
        return None
    if isinstance(value, _MOMENTS):
        serial = serials.from_datetime(value, date1904)
        if serial < 0 and isinstance(value, datetime.date):
            raise InputError(
                f"{value} is before {1904 if date1904 else 1900}, where this workbook's dates begin"
            )
        return float(serial)
    if isinstance(value, numbers.Real) or type(value).__name__ == "Decimal":
        return _to_number(value)
    raise InputError(f"a cell cannot hold a value of type {type(value).__name__}")


def _to_number(value: Any) -> float | None:
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    except ValueError:  # a signalling NaN
        return None
    if math.isinf(number):
        raise InputError("a cell cannot hold an infinite number")
    return None if math.isnan(number) else number if abs(number) >= SMALLEST_NORMAL else 0.0


def to_boxes(values: Any, book: Book) -> Boxes:
    """A value, a list, a list of rows or an array, as boxes of the same shape. Text stays text."""
    if isinstance(values, Convertible):
        return values.boxes_in(book)
    if type(values).__module__.startswith(("polars", "pyarrow")) and hasattr(values, "__array__"):
        # On the way to NumPy these lose time zones, and a frame's columns are forced to one type.
        if hasattr(values, "columns"):
            columns = values.get_columns() if hasattr(values, "get_columns") else values.columns
            return (
                np.column_stack([to_boxes(each, book) for each in columns])
                if columns
                else np.empty((0, 0), np.int64)
            )
        if not re.fullmatch(_NUMERIC, str(values.type if hasattr(values, "type") else values.dtype)):
            values = values.to_pylist() if hasattr(values, "to_pylist") else values.to_list()
    array = _as_array(values)
    if array.dtype.kind == "b":
        return np.asarray(array.astype(np.int64) + LOGICAL)
    if array.dtype.kind in "fiu":
        floats = array.astype(np.float64)
        if np.isinf(floats).any():
            raise InputError("a cell cannot hold an infinite number")
        floats[np.abs(floats) < SMALLEST_NORMAL] = 0.0
        return np.where(np.isnan(floats), BLANK, floats.view(np.int64))
    date1904 = book.settings.date1904
    return book.strings.box_all(to_value(value, date1904) for value in array.flat).reshape(array.shape)


def _as_array(values: Any) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray):
        objects = np.fromiter(values.data.flat, object).reshape(values.shape)
        return np.where(np.ma.getmaskarray(values), np.array(None), objects)
    if hasattr(values, "__array__"):
        values = np.asarray(values)
        if values.dtype != object or values.ndim != 1:
            return np.asarray(values)
    if not _is_series(values):
        lone = np.empty((), object)
        lone[()] = values
        return lone
    members = list(values)
    if set(map(type, members)) == {float}:
        return np.array(members)
    if not members or not _is_series(members[0]):
        return np.fromiter(members, object, len(members))
    rows = [list(row) if _is_series(row) else [] for row in members]
    if len(set(map(len, rows))) > 1:
        raise InputError("the rows differ in length")
    cells = _as_array([value for row in rows for value in row])
    return cells.reshape(len(rows), len(rows[0]), *cells.shape[1:])


def _is_series(value: object) -> bool:
    is_lone = isinstance(value, str | bytes | Mapping | Set) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_lone


def _fit(boxes: Boxes, place: Place) -> tuple[Rect, Boxes]:
    """The cells to write, and a box for each. One value fills a range, and a flat list a row or a column.

    Whole columns or rows take any number of values, and lose what they held beyond those.
    """
    rect = place.to_fill() if boxes.ndim == 0 else place.rect
    if boxes.ndim == 0:
        return rect, np.broadcast_to(boxes, (rect.height, rect.width))
    given = " by ".join(f"{size:,}" for size in boxes.shape)
    if boxes.ndim == 1 and 1 in (rect.height, rect.width):
        boxes = boxes[:, None] if rect.width == 1 else boxes[None, :]
    if boxes.ndim == 2:
        height, width = boxes.shape
        if (height, width) == (rect.height, rect.width):
            return rect, boxes
        rows_fit = height == rect.height or height < rect.height == ROWS
        if rows_fit and (width == rect.width or width < rect.width == COLUMNS):
            rect = place.bounded().rect.hull(Rect(rect.top, rect.left, rect.top + height, rect.left + width))
            return rect, np.pad(
                boxes, ((0, rect.height - height), (0, rect.width - width)), constant_values=BLANK
            )
    raise InputError(f"{given} values do not fit a range of {rect.height:,} by {rect.width:,} cells")
