"""SUBTOTAL and AGGREGATE, which can leave out hidden rows, errors and each other."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from formulacl.functions.core.coercion import to_number
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import Matrix, function
from formulacl.functions.core.indexes import Positions
from formulacl.functions.core.pooled import Countable, Filled, Numbers
from formulacl.functions.core.ranges import BoxArray, Range, Reference
from formulacl.functions.maths import sums
from formulacl.functions.statistics import descriptive, frequencies, order
from formulacl.sheet.address import Rect
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK, ERROR, PENDING, CellError, Value

_POOLED: dict[int, Callable[[Numbers], float]] = {
    1: descriptive.average,
    2: len,
    3: len,
    4: descriptive.max_,
    5: descriptive.min_,
    6: sums.product,
    7: descriptive.stdev_s,
    8: descriptive.stdev_p,
    9: sums.sum_,
    10: descriptive.var_s,
    11: descriptive.var_p,
    12: order.median,
}
_POOLS = {2: Countable, 3: Filled}
_MODE = 13
_WITH_K: dict[int, Callable[[Range, float], float]] = {
    14: order.large,
    15: order.small,
    16: order.percentile_inc,
    17: order.quartile_inc,
    18: order.percentile_exc,
    19: order.quartile_exc,
}


class Skips(NamedTuple):
    """What to leave out."""

    nested: bool = True
    hidden: bool = False
    errors: bool = False
    filtered: bool = True


@functools.lru_cache(maxsize=4096)
def _is_subtotal(formula: str) -> bool:
    code = "".join(formula.split('"')[::2])
    return re.search(r"\b(?:SUBTOTAL|AGGREGATE)\s*\(", code, re.IGNORECASE) is not None


@functools.lru_cache(maxsize=16)
def _skipped_rows(hidden: frozenset[int], filters: tuple[Rect, ...] | None) -> Positions:
    rows = np.sort(np.fromiter(hidden, np.intp))
    if filters is None:
        return rows
    return np.concatenate([rows[:0], *(rows[(rows >= rect.top) & (rows < rect.bottom)] for rect in filters)])


def skipped_parts(sheet: Sheet, rect: Rect, skips: Skips) -> tuple[Positions, list[Rect]]:
    """The rows and the rectangles that are left out of these cells."""
    rows = _skipped_rows(sheet.hidden_rows, None if skips.hidden else sheet.filters if skips.filtered else ())
    groups = sheet.group_index.overlapping(rect) if skips.nested else []
    nested = [group.rect.overlap(rect) for group in groups if _is_subtotal(group.formula.text)]
    return rows[(rows >= rect.top) & (rows < rect.bottom)], [part for part in nested if part]


def _visible(context: Context, cells: Range, skips: Skips) -> Range:
    """The same cells, with those left out as blanks."""
    if isinstance(cells, Reference):
        top, left, _, _ = used = cells.sheet.used_part(cells.rect)
        rows, nested = skipped_parts(cells.sheet, used, skips)
        if not (len(rows) or nested or skips.errors):
            return cells
        # What is left out is never read, so it need not be calculated yet.
        boxes = cells.sheet.read(used).copy()
        boxes[rows - top] = BLANK
        for part in nested:
            boxes[part.top - top : part.bottom - top, part.left - left : part.right - left] = BLANK
        for row, column in np.argwhere(boxes == PENDING)[:1].tolist():
            cells[row, column]  # raises Pending
    elif skips.errors:
        boxes = cells.boxes(
            shape=None if cells.fill is None or isinstance(cells.fill, CellError) else cells.shape
        )
    else:
        return cells
    return BoxArray(np.where(boxes >= ERROR, BLANK, boxes) if skips.errors else boxes, context.book.strings)


def _reduce(context: Context, number: int, ranges: Sequence[Range], skips: Skips) -> float:
    parts = [_visible(context, area, skips) for cells in ranges for area in cells.areas]
    if number == _MODE:
        return frequencies.mode_sngl(*parts)
    return _POOLED[number](_POOLS.get(number, Numbers)(parts))


@function
def subtotal(context: Context, function_num: int, ref: Range, *refs: Range) -> float:
    """One of 11 aggregates, less filtered rows and other subtotals; from 101 on, less hidden rows too."""
    if not (1 <= function_num <= 11 or 101 <= function_num <= 111):
        raise CellError.VALUE
    return _reduce(context, function_num % 100, (ref, *refs), Skips(hidden=function_num > 100))


@function
def aggregate(
    context: Context, function_num: int, options: int, ref: Matrix, *refs_or_k: Matrix
) -> float | list[list[Value]]:
    """One of 19 aggregates, with options to leave out hidden rows, errors and other subtotals."""
    if not (1 <= function_num <= 19 and 0 <= options <= 7):
        raise CellError.VALUE
    skips = Skips(nested=options < 4, hidden=bool(options & 1), errors=bool(options & 2), filtered=False)
    if function_num not in _WITH_K:
        return _reduce(context, function_num, (ref, *refs_or_k), skips)
    if len(refs_or_k) != 1:
        raise CellError.VALUE
    cells = _visible(context, ref, skips)

    def one(k: Value) -> Value:
        try:
            return _WITH_K[function_num](cells, to_number(k, context.date1904))
        except CellError as error:
            return error

    return [[one(k) for k in row] for row in refs_or_k[0].rows()]
