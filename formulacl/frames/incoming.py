"""A caller's dataframe: its columns as boxes, and the same frame with more columns."""

from __future__ import annotations

import datetime
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formulacl import limits
from formulacl.access.dates import FIRST_OF_MARCH_1900
from formulacl.access.writing import to_value
from formulacl.errors import InputError
from formulacl.frames import outgoing
from formulacl.frames.extras import require
from formulacl.functions.core import serials
from formulacl.sheet.book import Book
from formulacl.sheet.values import BLANK, LOGICAL, SMALLEST_NORMAL, TEXT, Boxes, Floats, number_box

_BLOCK = 1 << 15  # numbers that stay in the processor's cache between passes
_UNIX_DAY = 25_569
_MAGNITUDE = 2**63 - 1


def is_dask(frame: Any) -> bool:
    return hasattr(frame, "map_partitions") and hasattr(frame, "columns")


def loose(name: str) -> str:
    """Without letter case, the spaces around it, or the difference between the ways to encode an accent."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def find_column(names: Sequence[str], wanted: str) -> int | None:
    """By its exact name, or else loosely."""
    found = [place for place, name in enumerate(names) if name == wanted]
    found = found or [place for place, name in enumerate(names) if loose(name) == loose(wanted)]
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {wanted!r}")
    return found[0] if found else None


class Frame:
    def __init__(self, native: Any) -> None:
        nw, self._pa = require("narwhals.stable.v2"), require("pyarrow")
        known = nw.dependencies
        self.library: outgoing.Library
        if known.is_pandas_dataframe(native):
            self.library = "pandas"
        elif known.is_polars_dataframe(native):
            self.library = "polars"
        elif known.is_polars_lazyframe(native):
            raise InputError("a LazyFrame has no rows yet: pass frame.collect()")
        elif hasattr(native, "__arrow_c_stream__") and hasattr(native, "schema"):
            self.library, native = "pyarrow", self._pa.table(native)
        else:
            raise InputError(f"expected a pandas, Polars or Arrow dataframe, not {type(native).__name__}")
        try:
            self._frame = nw.from_native(native, eager_only=True)
        except nw.exceptions.DuplicateError:
            raise InputError("the frame has two columns of the same name") from None
        self._native, self._labels = native, self._frame.columns
        self.names = [str(label) for label in self._labels]
        self.index_names = list(native.index.names) if self.library == "pandas" else []

    def __len__(self) -> int:
        return len(self._native)

    def row_name(self, row: int) -> str:
        """By its label in pandas, and otherwise counted from 0."""
        if self.library == "pandas":
            return f"row {self._native.index[row : row + 1].tolist()[0]!r}"
        return f"row {row}"

    def cell_name(self, place: int, row: int) -> str:
        return f"column {self.names[place]!r}, {self.row_name(row)}"

    def column(self, place: int) -> Any:
        """An Arrow array, or a NumPy one where Arrow would cost a pass or has no type for the values."""
        series = self._frame.get_column(self._labels[place])
        dtype = getattr(series.to_native(), "dtype", None)
        if isinstance(dtype, np.dtype) and dtype.kind in "fiubO":
            return series.to_native().to_numpy()
        if str(dtype) == "Object":
            return np.fromiter(series.to_list(), object, len(self))
        try:
            return series.to_arrow()
        except self._pa.ArrowException:
            return np.fromiter(series.to_list(), object, len(self))

    def holds_dates(self, place: int) -> bool:
        column = self.column(place)
        if not isinstance(column, np.ndarray):
            return _is_date(column.type)
        sample = _present(column)
        return bool(sample) and all(isinstance(value, datetime.date | np.datetime64) for value in sample)

    def holds_text(self, place: int) -> bool:
        column = self.column(place)
        sample = (
            _present(column)
            if isinstance(column, np.ndarray)
            else column[:_BLOCK].drop_null()[:1].to_pylist()
        )
        return any(isinstance(value, str) for value in sample)

    def boxes(self, place: int, book: Book) -> Boxes:
        """It may be the frame's own memory: do not write to it."""
        return column_boxes(self.column(place), book, lambda row: self.cell_name(place, row))

    def with_columns(self, columns: Mapping[str, outgoing.Values]) -> Any:
        """The frame's own columns are shared, and never converted. One of the same name is replaced."""
        native = self._native
        if self.library == "polars":
            return native.with_columns([outgoing.to_polars(*column) for column in columns.items()])
        if self.library == "pandas":
            native = native.copy(deep=False)
            for name, values in columns.items():
                native[name] = outgoing.to_pandas(values, native.index)
            return native
        for name, values in columns.items():
            array = outgoing.to_arrow(values)
            if name in self.names:
                native = native.set_column(self.names.index(name), name, array)
            else:
                native = native.append_column(name, array)
        return native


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


def _present(column: NDArray[Any]) -> list[Any]:
    """The first of a column's objects, less those that stand for a missing one."""
    objects = column[:_BLOCK] if column.dtype == object else ()
    return [each for each in objects if each is not None and str(each) not in ("nan", "NaT", "<NA>")]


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


def _is_date(kind: Any) -> bool:
    types = require("pyarrow").types
    kind = kind.value_type if types.is_dictionary(kind) else kind
    return bool(types.is_date(kind) or types.is_timestamp(kind))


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
