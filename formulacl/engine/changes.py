"""The cells whose values really differ since the last calculation."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from formulacl.plan.staleness import Place
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.values import Boxes

_COMPARED = 4_096  # cells of a part, beyond which all count as changed
_LISTED = 64  # changes on a sheet, beyond which they count as one rectangle


class Alteration(NamedTuple):
    """One cell with the box that it held, or else a rectangle in which any cell may have changed."""

    rect: Rect
    before: int | None = None


class Alterations:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._sheets: dict[int, tuple[Alteration, ...]] = {}

    def copy(self) -> Alterations:
        twin = Alterations(self._book)
        twin._sheets = self._sheets.copy()
        return twin

    def add(self, sheet: int, *changes: Alteration) -> None:
        changes += self._sheets.get(sheet, ())
        if len(changes) > _LISTED:
            changes = (Alteration(functools.reduce(Rect.hull, (change.rect for change in changes))),)
        self._sheets[sheet] = changes

    def within(self, sheet: int, rect: Rect) -> list[Alteration]:
        return [change for change in self._sheets.get(sheet, ()) if change.rect.overlap(rect)]

    @contextmanager
    def watching(self, places: Sequence[Place]) -> Iterator[None]:
        """Take note of what calculating these cells changes."""
        befores = [self._before(*place) for place in places]
        yield
        for (sheet, rect), before in zip(places, befores, strict=True):
            self.add(sheet, *self._differences(sheet, rect, before))

    def _before(self, index: int, rect: Rect) -> Boxes | None:
        sheet = self._book.sheets[index]
        return None if rect.size > _COMPARED or sheet.columns[rect.left].fetch else sheet.read(rect).copy()

    def _differences(self, sheet: int, rect: Rect, before: Boxes | None) -> list[Alteration]:
        if before is None:
            return [Alteration(rect)]
        rows, columns = (self._book.sheets[sheet].read(rect) != before).nonzero()
        if len(rows) > _LISTED:
            return [
                Alteration(rect._replace(top=rect.top + rows.item(0), bottom=rect.top + rows.item(-1) + 1))
            ]
        return [
            Alteration(Rect.cell(rect.top + row, rect.left + column), before.item(row, column))
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
        ]
