"""What an input accepts. Its cell in the workbook decides, for arrays, dataframes and sweeps alike."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from formulacl.access.notation import AmbiguousError, Notation, logical
from formulacl.access.sources import whole_number
from formulacl.errors import InputError
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import BLANK, TEXT, Boxes, Mask, Value, is_text

Missing: TypeAlias = Literal["raise", "blank", "skip"]
NameAt: TypeAlias = Callable[[int, int], str]  # of a scenario, and an offset in the input's cells

MISSING = ("raise", "blank", "skip")


class Takes(enum.Enum):
    NUMBERS = enum.auto()  # and dates
    LOGICALS = enum.auto()
    TEXT = enum.auto()
    ANYTHING = enum.auto()  # the cell shows nothing of what it is for


def takes(book: Book, sheet: Sheet, row: int, column: int) -> Takes:
    usual = sheet.peek(row, column)
    if isinstance(usual, bool):
        return Takes.LOGICALS
    if isinstance(usual, float):
        return Takes.NUMBERS
    if isinstance(usual, str) and usual:
        return Takes.TEXT
    by_format = {"General": Takes.ANYTHING, "@": Takes.TEXT}
    return by_format.get(book.number_format(sheet, row, column), Takes.NUMBERS)


def check_missing(missing: object) -> None:
    if missing not in MISSING:
        raise InputError(f"missing must be 'raise', 'blank' or 'skip', not {missing!r}")


def checked_trials(trials: int | None) -> int | None:
    if trials is not None and not (trials := whole_number("trials", trials)):
        raise InputError("trials must be at least 1")
    return trials


def absent_rows(absent: Mask, usual: Boxes, missing: Missing, name_at: NameAt) -> Mask | None:
    """The scenarios to skip. `absent` has a row for each, and a cell that is blank anyway may stay so."""
    absent = absent & (usual != BLANK) & (usual != TEXT)
    if missing == "blank" or not absent.any():
        return None
    if missing == "skip":
        return np.asarray(absent.any(axis=1))
    raise InputError(
        f"{name_at(*np.argwhere(absent)[0].tolist())}: the value is missing "
        "(the option `missing` can be 'skip' or 'blank')"
    )


def with_text_read(
    boxes: Boxes, strings: StringPool, book: Book, sheet: Sheet, rect: Rect, name_at: NameAt
) -> Boxes:
    """`boxes` has a row for each scenario. Text becomes what its cell takes, or is refused."""
    texts, notation = is_text(boxes), Notation(book.settings.date1904)
    for number, offset in enumerate(np.flatnonzero(texts.any(axis=0)).tolist()):
        boxes = boxes if number else boxes.copy()
        row, column = divmod(offset, rect.width)
        wanted = takes(book, sheet, rect.top + row, rect.left + column)
        if wanted is Takes.TEXT:
            continue
        rows = np.flatnonzero(texts[:, offset])
        distinct, firsts, places = np.unique(boxes[rows, offset], return_index=True, return_inverse=True)
        for place in firsts.argsort().tolist():
            try:
                distinct[place] = strings.box(_read(strings.texts[distinct[place] - TEXT], wanted, notation))
            except InputError as error:
                where = name_at(int(rows[firsts[place]]), offset)
                raise InputError(f"{where}: {error} (for text, put an apostrophe first)") from None
        boxes[rows, offset] = distinct[places]
    return boxes


def _read(text: str, wanted: Takes, notation: Notation) -> Value:
    if text.startswith("'"):
        return text[1:]
    if wanted is Takes.ANYTHING:
        try:
            notation.number(text)
        except AmbiguousError:  # since arithmetic would read it in one country's way
            raise
        except InputError:
            pass
        return text
    if not text.strip():
        return None
    return logical(text) if wanted is Takes.LOGICALS else notation.number(text)


def index_of(value: Any) -> Any:
    """That of a pandas object or of its column, or None."""
    index = getattr(value, "index", None)
    return index if hasattr(index, "equals") else None


def check_indexes(by_scenario: Mapping[str, Any]) -> None:
    """Values pair by position, so pandas objects must agree on what each position is."""
    indexes = {name: index for name, value in by_scenario.items() if (index := index_of(value)) is not None}
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        if not index.equals(indexes[first]):
            raise InputError(
                f"{first} and {name} have different indexes: "
                "align them, or pair them by position with to_numpy()"
            )
