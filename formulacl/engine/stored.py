"""The values that the file held. A cell that cannot be computed keeps its own while its inputs stand."""

from __future__ import annotations

import numpy as np

from formulacl.formula.reads import covered, readers
from formulacl.plan.staleness import Place
from formulacl.plan.units import Part
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.sheet import Pending, Sheet
from formulacl.sheet.values import BLANK, PENDING, Boxes, Mask

# Recalculating a precedent may move its last digits, which is no change of input.
_TOLERANCE = 1e-9


class _Snapshot:
    """A sheet's values alone. Few are ever read."""

    def __init__(self, sheet: Sheet) -> None:
        self._columns = {number: (each.top, each.current().copy()) for number, each in sheet.columns.items()}

    def read(self, rect: Rect) -> Boxes:
        boxes = np.full((rect.height, rect.width), BLANK, np.int64, order="F")
        for number in filter(self._columns.__contains__, range(rect.left, rect.right)):
            top, cells = self._columns[number]
            first, last = max(rect.top, top), min(rect.bottom, top + len(cells))
            if first < last:
                boxes[first - rect.top : last - rect.top, number - rect.left] = cells[
                    first - top : last - top
                ]
        return boxes


class Stored:
    def __init__(self, book: Book | None) -> None:
        """Call before anything changes, or with None if no cell can need its stored value."""
        self._sheets = [_Snapshot(sheet) for sheet in book.sheets] if book else []
        self._placeholders = bool(book and book.settings.placeholders)
        self.edited = False
        self.retyped: list[Place] = []  # the stored values there are those of other formulas

    def values(self, book: Book, part: Part) -> Boxes:
        """The part's stored boxes, and BLANK where one is missing or no longer holds."""
        unit, rect = part
        if not self._sheets or (self.edited and unit.analysis.always_stale):
            return np.full((rect.height, rect.width), BLANK)
        boxes = self.own(part)
        outdated = [cells for sheet, cells in self.retyped if sheet == unit.sheet]
        for area in unit.analysis.reads:
            for changed in self._changes(book.sheets[area.sheet], covered(area.corners, part.origin)):
                if cells := readers(area.corners, part.origin, changed):
                    outdated.append(cells if unit.filled else rect)
                    if outdated[-1] == rect:
                        break
        for cells in outdated:
            if lost := cells.overlap(rect):
                top, left = lost.top - rect.top, lost.left - rect.left
                boxes[top : top + lost.height, left : left + lost.width] = BLANK
        return boxes

    def own(self, part: Part) -> Boxes:
        """The part's stored boxes, whatever has changed. A placeholder is BLANK."""
        if not self._sheets:
            return np.full((part.rect.height, part.rect.width), BLANK)
        boxes = self._sheets[part.unit.sheet].read(part.rect)
        return np.where(boxes == 0, BLANK, boxes) if self._placeholders else boxes

    def _changes(self, sheet: Sheet, rect: Rect) -> list[Rect]:
        """Runs of changed cells."""
        runs = []
        for number, column in sheet.columns_in(rect):
            if cells := rect.overlap(Rect(column.top, number, column.bottom, number + 1)):
                now = sheet.read(cells).ravel()
                if now.max() == PENDING:
                    raise Pending(sheet, cells)
                differs = _differ(now, self._sheets[sheet.index].read(cells).ravel())
                ends = (np.flatnonzero(np.diff(differs, prepend=False, append=False)) + cells.top).tolist()
                runs += [
                    Rect(top, number, end, number + 1) for top, end in zip(ends[::2], ends[1::2], strict=True)
                ]
        return runs


def _differ(now: Boxes, then: Boxes) -> Mask:
    with np.errstate(all="ignore"):
        numbers = now.view(np.float64)
        close = np.abs(numbers - then.view(np.float64)) <= _TOLERANCE * np.abs(numbers)
    differ: Mask = (now != then) & ~close
    return differ
