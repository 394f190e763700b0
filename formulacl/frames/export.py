"""A sheet, a table or a range of a workbook as named columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from formulacl.access.dates import holds_dates
from formulacl.access.reading import Errors, check_errors
from formulacl.access.references import Computed, Place, choices, own_sheets
from formulacl.access.view import View
from formulacl.errors import UnknownReferenceError
from formulacl.formula.resolve import table_at
from formulacl.frames.outgoing import Library, Values, from_boxes, new_frame
from formulacl.functions.core.coercion import to_text
from formulacl.sheet.address import COLUMNS, ROWS, Rect, column_name
from formulacl.sheet.book import Book
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK, Boxes, CellError


def to_frame(library: Library, view: View, source: str, header: bool, errors: Errors, dates: bool) -> Any:
    view.settle()  # a sheet's filled part depends on its spills
    boxes, place = view.read(_locate_source(view, source))
    block = Block(view.book, np.atleast_2d(boxes), place, source)
    return new_frame(library, block.columns(header, errors, dates))


def filled_part(sheet: Sheet) -> Place:
    """The smallest range that holds all of a sheet's values."""
    top, left, bottom, right = ROWS, COLUMNS, 0, 0
    for number, column in sheet.columns.items():
        if len(rows := np.flatnonzero(column.current() != BLANK)):
            top, bottom = min(top, column.top + int(rows[0])), max(bottom, column.top + int(rows[-1]) + 1)
            left, right = min(left, number), max(right, number + 1)
    return Place(sheet, Rect(min(top, bottom), min(left, right), bottom, right))


def _locate_source(view: View, source: str) -> Place | Computed:
    """A table comes before a sheet of its name, and a sheet before any other reference."""
    book = view.book
    if (
        isinstance(source, str)
        and source.casefold() not in book.tables
        and (sheet := book.find_sheet(source))
    ):
        return filled_part(sheet)
    try:
        return view.locate(source)
    except UnknownReferenceError:
        if not isinstance(source, str) or set(source) & set("![:"):
            raise
        known = [table.name for table in book.tables.values()] + [sheet.name for sheet in own_sheets(book)]
        hint = choices(source, known)
        raise UnknownReferenceError(f"{source!r} is no sheet, table or defined name{hint}") from None


class Block(NamedTuple):
    """Values, and the cells that they are in. A name that holds a formula gives values with no `place`."""

    book: Book
    boxes: Boxes
    place: Place | None
    label: str

    @staticmethod
    def of(book: Book, sheet: Sheet, rect: Rect) -> Block:
        place = Place(sheet, rect).checked()
        return Block(book, sheet.read(rect), place, str(place))

    def columns(self, header: bool, errors: Errors, dates: bool) -> dict[str, Values]:
        """With `header`, the first row holds the names, unless the cells lie under a table's own."""
        check_errors(errors)
        height, width = self.boxes.shape
        headings, skipped = self._table_headings() if header else [""] * width, 0
        if headings is None:
            headings, skipped = [self.heading(0, offset) if height else "" for offset in range(width)], 1
        names = column_names(headings, self.place.rect.left if self.place else 0)
        return {name: self.values(skipped, offset, errors, dates) for offset, name in enumerate(names)}

    def _table_headings(self) -> Sequence[str] | None:
        if self.place is None:
            return None
        rect = self.place.rect
        table = table_at(self.book, self.place.sheet.index, rect)
        if table is None or table.body.overlap(rect) != rect:
            return None
        return table.columns[rect.left - table.rect.left : rect.right - table.rect.left]

    def heading(self, row: int, offset: int) -> str:
        value = self.book.strings.unbox(int(self.boxes[row, offset]))
        if isinstance(value, float):
            moment = self.values(row, offset, "keep", True, stop=row + 1).array
            if moment.dtype.kind == "M":
                return str(np.datetime_as_string(moment[0], "auto"))
        return str(value) if isinstance(value, CellError) else to_text(value)

    def values(self, start: int, offset: int, errors: Errors, dates: bool, stop: int | None = None) -> Values:
        boxes, place = self.boxes[start:stop, offset].copy(), self.place
        if place is None:
            return from_boxes(boxes, self.book.strings, errors, lambda _: self.label)
        top, left = place.rect.top + start, place.rect.left + offset
        cells = Place(place.sheet, Rect(top, left, top + len(boxes), left + 1))
        values = from_boxes(boxes, self.book.strings, errors, lambda row: cells.cell_name(row, 0))
        if (
            dates
            and values.array.dtype == np.float64
            and holds_dates(self.book, cells, values.array[:, None])
        ):
            return values.as_dates(self.book.settings.date1904)
        return values


def column_names(headings: Sequence[str], left: int) -> list[str]:
    """A column without a heading is named by its letter."""
    taken = {heading.casefold() for heading in headings}
    letters = (column_name(left + offset) for offset in range(len(headings)))
    return unique(
        heading or (f"column_{letter}" if letter.casefold() in taken else letter)
        for heading, letter in zip(headings, letters, strict=True)
    )


def unique(names: Iterable[str]) -> list[str]:
    """A name that was used already gets a number: `Net`, `Net_2`."""
    names = list(names)
    taken, kept = set(names), dict[str, None]()
    for name in names:
        fresh, count = name, 1
        while fresh in kept or (count > 1 and fresh in taken):
            count += 1
            fresh = f"{name}_{count}"
        kept[fresh] = None
    return list(kept)
