"""Which numbers are dates, and those as NumPy's."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formulacl.access.references import Place
from formulacl.functions.core import serials
from formulacl.functions.core.formats import is_date_format
from formulacl.sheet.book import Book
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import Floats

FIRST_OF_MARCH_1900 = 61  # before it, Excel's calendar is a day off the real one


def date_styles(book: Book) -> list[int]:
    """Not those that count elapsed time, as `[h]:mm` does."""
    codes = {code for code in set(book.number_formats) if is_date_format(code)}
    codes = {code for code in codes if not re.search(r"\[(h+|m+|s+)]", code, re.IGNORECASE)}
    return [style for style, code in enumerate(book.number_formats) if code in codes]


def in_calendar(numbers: Floats, date1904: bool) -> NDArray[np.bool_]:
    """A number under 1 is a time of day."""
    return (numbers >= 1) & (numbers < serials.LAST_DAY + 1 - serials.epoch(date1904))


def shown_as_dates(book: Book, place: Place, chosen: NDArray[np.bool_]) -> bool:
    """Whether the chosen cells all have the format of a date."""
    used: set[int] = set()
    for offset in np.flatnonzero(chosen.any(axis=0)).tolist():
        rows = place.rect.top + np.flatnonzero(chosen[:, offset])
        used.update(np.unique(styles_at(place.sheet, place.rect.left + offset, rows)).tolist())
    return bool(used) and used <= set(date_styles(book))


def styles_at(sheet: Sheet, column: int, rows: NDArray[Any]) -> NDArray[np.int64]:
    starts, styles = sheet.styles.get(column, (rows[:0], rows[:0]))
    return np.append(0, styles)[starts.searchsorted(rows, side="right")]


def holds_dates(book: Book, place: Place, numbers: Floats) -> bool:
    """Whether there are numbers in these cells, and all of them show as dates."""
    present = ~np.isnan(numbers)
    possible = in_calendar(numbers, book.settings.date1904)[present].all()
    return bool(possible) and shown_as_dates(book, place, present)


def as_dates(array: NDArray[Any], date1904: bool) -> NDArray[Any]:
    """The same array, if it holds anything that is no date."""
    if array.dtype != np.float64 or not (in_calendar(array, date1904) | (array == 0) | np.isnan(array)).all():
        return array
    return to_dates(array, date1904)


def to_dates(numbers: Floats, date1904: bool) -> NDArray[np.datetime64]:
    """To the millisecond, as Excel keeps times. NaT for NaN, and for the 0 that a blank date gives."""
    days = np.where(numbers == 0, np.nan, numbers + serials.epoch(date1904))
    days += days < FIRST_OF_MARCH_1900 - 1
    elapsed = np.rint(days * serials.SECONDS_PER_DAY * 1000).astype("timedelta64[ms]")
    dates: NDArray[np.datetime64] = np.datetime64("1899-12-30", "ms") + elapsed
    return dates
