"""SUMIF and its kin read only the records that match. The others may be circular, or unknown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from formulacl.functions.core import criteria
from formulacl.functions.core.criteria import Criterion, aligned
from formulacl.functions.core.indexes import Window
from formulacl.functions.core.ranges import BoxArray, Range, Reference
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.sheet import NoValue
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import BLANK, UNKNOWN, Boxes, Mask, Positions


def record_windows(ranges: Sequence[Range], tests: Sequence[Criterion], book: Book) -> list[Window]:
    """As `aligned`, for ranges of which the first are tested. Cells that need not be read may be blank."""
    try:
        return aligned(ranges, book)
    except NoValue:
        pass
    readable, unreadable = list(ranges), {}
    for place, cells in enumerate(ranges):
        if isinstance(cells, Reference):
            boxes = cells.sheet.read(cells.sheet.used_part(cells.rect))
            if (boxes >= UNKNOWN).any():
                unreadable[place] = cells, boxes
                readable[place] = BoxArray(
                    np.where(boxes >= UNKNOWN, BLANK, boxes), book.strings, cells.shape
                )
    windows = aligned(readable, book)
    height, width = ranges[0].shape
    if height > 1 and width > 1:
        width = max(cells.used_shape[1] if cells.fill is None else width for cells in readable)
    conditions = list(zip(windows, tests, strict=False))
    for place, (cells, boxes) in unreadable.items():
        # The criteria that can be applied already say which records are still in question.
        known = [each for at, each in enumerate(conditions) if at < place or at not in unreadable]
        rows, columns = np.nonzero(boxes >= UNKNOWN)
        positions = rows * width + columns
        needed = np.isin(positions, criteria.select(known, int(positions[-1]) + 1))
        if needed.any():
            _refuse(cells, boxes, rows[needed], columns[needed])
    return windows


def picked_boxes(column: Range, picked: Mask, strings: StringPool) -> Boxes:
    """The cells that a mask over the top of a column picks."""
    if not isinstance(column, Reference):
        return column.boxes(strings, (len(picked), 1))[picked]
    boxes = column.sheet.read(column.part(0, 0, len(picked), 1).rect)
    rows, columns = np.nonzero(picked[:, None] & (boxes >= UNKNOWN))
    if len(rows):
        _refuse(column, boxes, rows, columns)
    return boxes[picked]


def _refuse(cells: Reference, boxes: Boxes, rows: Positions, columns: Positions) -> NoReturn:
    wanted = zip((rows + cells.rect.top).tolist(), (columns + cells.rect.left).tolist(), strict=True)
    cells.sheet.refuse_reading(boxes[rows, columns].max(), *(Rect.cell(*cell) for cell in wanted))
