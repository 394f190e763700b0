"""Boxes to NumPy arrays that suit what the cells hold."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from formulacl.access.dates import holds_dates, to_dates
from formulacl.access.references import Place
from formulacl.access.view import View
from formulacl.errors import InputError, ResultError
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import BLANK, ERROR, LOGICAL, Boxes, is_logical

Errors: TypeAlias = Literal["raise", "nan", "keep"]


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


def read_array(view: View, reference: str, errors: Errors, dates: bool) -> NDArray[Any]:
    book, found = view.book, view.locate(reference)
    boxes, place = view.read(found)
    array = to_array(
        np.atleast_2d(boxes), book.strings, errors, lambda at: place.cell_name(*at) if place else reference
    )
    if dates and place and array.dtype == np.float64 and holds_dates(book, place, array):
        array = to_dates(array, book.settings.date1904)
    shape = (found.rect.height, found.rect.width) if isinstance(found, Place) else array.shape
    return array.ravel() if 1 in shape else array
