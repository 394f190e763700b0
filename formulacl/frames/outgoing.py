"""Boxes to the columns of pandas, Polars and Arrow."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from formulacl.access.dates import as_dates
from formulacl.access.reading import Errors, to_array
from formulacl.frames.extras import require
from formulacl.functions.core.coercion import to_text
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import BLANK, ERROR, LOGICAL, TEXT, Boxes, CellError, Value, is_text

Library: TypeAlias = Literal["pandas", "polars", "pyarrow"]


class Values(NamedTuple):
    """A column as NumPy holds it. Floats are NaN where they are `blank`, and where an error was."""

    array: NDArray[Any]
    blank: NDArray[np.bool_] | None = None

    def as_dates(self, date1904: bool) -> Values:
        """Unchanged, unless all are numbers in Excel's calendar."""
        dates = as_dates(self.array, date1904)
        return self if dates is self.array else Values(dates)


def from_boxes(boxes: Boxes, strings: StringPool, errors: Errors, name_at: Callable[[int], str]) -> Values:
    """Numbers alone are a view of the boxes. `name_at` names the place of an error."""
    if not len(boxes) or boxes.max() < BLANK:
        return Values(boxes.view(np.float64))
    failed, texts = boxes >= ERROR, is_text(boxes)
    if (boxes < BLANK).any() and boxes.max(where=texts, initial=0) == TEXT:
        boxes = np.where(texts, BLANK, boxes)  # as in IF(A1>0,A1,""), where "" stands for no number
    elif texts.any() and (texts | (boxes == BLANK) | (failed & (errors == "nan"))).all():
        pool = np.array([*strings.texts, None], object)
        return Values(pool[np.where(texts, boxes - TEXT, -1)])
    elif (logicals := (boxes >= LOGICAL) & ~failed).any():
        absent = (boxes == BLANK) | (failed & (errors == "nan"))
        if (logicals | absent).all():
            return Values(boxes == LOGICAL + 1, absent if absent.any() else None)
    return Values(to_array(boxes, strings, errors, lambda index: name_at(index[0])), boxes == BLANK)


def to_arrow(values: Values) -> Any:
    """An Arrow column has one type, so a mixture becomes text."""
    pa, (array, blank) = require("pyarrow"), values
    if array.ndim > 1:
        flat = Values(array.reshape(-1, *array.shape[2:]), None if blank is None else blank.ravel())
        return pa.FixedSizeListArray.from_arrays(to_arrow(flat), array.shape[1])
    if array.dtype.kind == "M":
        days = array.astype("datetime64[D]")
        return pa.array(days if ((days == array) | np.isnat(array)).all() else array, from_pandas=True)
    if array.dtype != object:
        return pa.array(array, mask=blank if blank is not None and blank.any() else None)
    if not set(map(type, array)) <= {str, type(None)}:
        array = np.array(list(map(_as_text, array)), object)
    try:
        return pa.array(array, pa.string())
    except UnicodeEncodeError:  # a cell can hold half of an emoji, and UTF-8 cannot
        return pa.array([text and text.encode(errors="replace") for text in array], pa.string())


def _as_text(value: Value) -> str | None:
    if value is None or value != value:
        return None
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value) if isinstance(value, CellError) else to_text(value)


def to_polars(name: str, values: Values) -> Any:
    pl, array = require("polars"), values.array
    if array.dtype == object and array.ndim == 1 and CellError in set(map(type, array)):
        return pl.Series(name, array.tolist(), pl.Object)
    return pl.Series(name, to_arrow(values))


def to_pandas(values: Values, index: Any = None) -> Any:
    pd, (array, blank) = require("pandas"), values
    if array.ndim > 1:
        array = np.fromiter(array, object, len(array))
    elif array.dtype == bool and blank is not None:
        array = pd.arrays.BooleanArray(array, blank)
    try:
        return pd.Series(array, index=index, copy=False)
    except UnicodeEncodeError:
        return pd.Series(array, index=index, dtype=object)


def new_frame(library: Library, columns: Mapping[str, Values]) -> Any:
    module = require(library)
    if library == "pandas":
        return module.DataFrame({name: to_pandas(values) for name, values in columns.items()}, copy=False)
    if library == "polars":
        return module.DataFrame([to_polars(name, values) for name, values in columns.items()])
    return module.table({name: to_arrow(values) for name, values in columns.items()})
