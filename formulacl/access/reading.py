"""Boxes to NumPy arrays that suit what the cells hold."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from formulacl.access.references import Place
from formulacl.errors import InputError, ResultError
from formulacl.functions.core import serials
from formulacl.functions.core.formats import is_date_format
from formulacl.sheet.book import Book
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import BLANK, ERROR, LOGICAL, Boxes, Floats, is_logical

Errors: TypeAlias = Literal["raise", "nan", "keep"]

_FIRST_OF_MARCH_1900 = 61  # before it, Excel's calendar is a day off the real one


def check_errors(errors: Errors) -> None:
    if errors not in get_args(Errors):
        raise InputError(f"errors must be 'raise', 'nan' or 'keep', not {errors!r}")


def to_array(
    boxes: Boxes, strings: StringPool, errors: Errors, name_at: Callable[[tuple[int, ...]], str]
) -> NDArray[Any]:
    """Floats with NaN for blanks, or booleans, or else objects. `name_at` names the place of an error."""
    check_errors(errors)
    failed = boxes >= ERROR
    if errors == "raise" and failed.any():
        first = tuple(map(int, np.unravel_index(failed.argmax(), boxes.shape)))
        count = int(failed.sum())
        raise ResultError(
            f"{name_at(first)} is {strings.unbox(int(boxes[first]))}"
            + (f", the first of {count:,} errors" if count > 1 else "")
            + "; pass errors='nan' or errors='keep' to read past errors"
        )
    absent = (boxes == BLANK) | (failed & (errors == "nan"))
    if ((boxes < BLANK) | absent).all():
        return np.where(absent, np.nan, boxes.view(np.float64))
    if is_logical(boxes).all():
        return boxes > LOGICAL
    values = np.fromiter(strings.unbox_all(boxes.ravel()), object, boxes.size).reshape(boxes.shape)
    values[failed & absent] = np.nan
    return values


def holds_dates(book: Book, place: Place, numbers: Floats) -> bool:
    """Whether there are numbers in these cells, and all of them show as dates."""
    present = ~np.isnan(numbers)
    last = serials.LAST_DAY - serials.epoch(book.settings.date1904)
    for offset in np.flatnonzero(present.any(axis=0)).tolist():
        if place.rect.left + offset not in place.sheet.styles:
            return False
        starts, _ = place.sheet.styles[place.rect.left + offset]
        rows = place.rect.top + present[:, offset].nonzero()[0]
        _, firsts = np.unique(starts.searchsorted(rows, side="right"), return_index=True)
        formats = (book.number_format(place.sheet, row, place.rect.left + offset) for row in rows[firsts])
        if not all(map(is_date_format, formats)):
            return False
    # Times of day and durations stay numbers.
    return bool(present.any() and numbers[present].min() >= 1 and numbers[present].max() < last + 1)


def to_dates(numbers: Floats, date1904: bool) -> NDArray[np.datetime64]:
    """To the millisecond, as Excel keeps times. NaN becomes NaT."""
    days = numbers + serials.epoch(date1904)
    days += days < _FIRST_OF_MARCH_1900 - 1
    elapsed = np.rint(days * serials.SECONDS_PER_DAY * 1000).astype("timedelta64[ms]")
    dates: NDArray[np.datetime64] = np.datetime64("1899-12-30", "ms") + elapsed
    return dates
