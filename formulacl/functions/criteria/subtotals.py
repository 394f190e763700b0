"""SUBTOTAL and AGGREGATE, which can leave out hidden rows, errors and each other."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from formulacl.functions.arrays.grids import unless_error
from formulacl.functions.core.coercion import to_number
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import Matrix, function
from formulacl.functions.core.operators import snap_all
from formulacl.functions.core.pooled import Countable, Filled, Numbers, running_lasts, running_totals
from formulacl.functions.core.ranges import BoxArray, Range, Reference, as_reference
from formulacl.functions.core.subtotalling import is_subtotal
from formulacl.functions.core.traits import Form
from formulacl.functions.maths import sums
from formulacl.functions.statistics import descriptive, frequencies, order
from formulacl.records import NamedTuple
from formulacl.sheet.address import Rect
from formulacl.sheet.column import Column
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK, ERROR, UNKNOWN, Boxes, CellError, Positions, Value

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
_RUNNING = (1, 2, 3, 4, 5, 9)
_LONG = 256  # cells in a range that is worth a running aggregate
_KEPT = 8  # running aggregates of one column, and the calls after which one is made
_runnings: WeakKeyDictionary[Column, tuple[int, dict[Hashable, _Running]]] = WeakKeyDictionary()
_MODE = 13
WITH_K: dict[int, Callable[[Range, float], float]] = {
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

    @staticmethod
    def of_options(options: int) -> Skips:
        """As AGGREGATE numbers them."""
        return Skips(nested=options < 4, hidden=bool(options & 1), errors=bool(options & 2), filtered=False)


@functools.lru_cache(maxsize=16)
def _skipped_rows(hidden: frozenset[int], filters: tuple[Rect, ...] | None) -> Positions:
    rows = np.sort(np.fromiter(hidden, np.intp))
    if filters is None:
        return rows
    return np.concatenate([rows[:0], *(rows[(rows >= rect.top) & (rows < rect.bottom)] for rect in filters)])


def skipped_parts(sheet: Sheet, rect: Rect, skips: Skips) -> tuple[Positions, list[Rect]]:
    """The rows and the rectangles that are left out of these cells."""
    rows = _skipped_rows(sheet.hidden_rows, None if skips.hidden else sheet.filters if skips.filtered else ())
    groups = sheet.groups.overlapping(rect) if skips.nested else []
    nested = [group.rect.overlap(rect) for group in groups if is_subtotal(group.formula.text)]
    return rows[(rows >= rect.top) & (rows < rect.bottom)], [part for part in nested if part]


def _blanked(sheet: Sheet, rect: Rect, skips: Skips) -> Boxes | None:
    """The boxes, with those that are left out as blanks; None if there can be none such."""
    rows, nested = skipped_parts(sheet, rect, skips)
    if not (len(rows) or nested or skips.errors):
        return None
    boxes = sheet.read(rect).copy()
    boxes[rows - rect.top] = BLANK
    for top, left, bottom, right in nested:
        boxes[top - rect.top : bottom - rect.top, left - rect.left : right - rect.left] = BLANK
    if skips.errors:
        boxes[(boxes >= ERROR) & (boxes < UNKNOWN)] = BLANK
    return boxes


def visible(context: Context, cells: Range, skips: Skips) -> Range:
    if isinstance(cells, Reference):
        boxes = _blanked(cells.sheet, cells.sheet.used_part(cells.rect), skips)
        if boxes is None:
            return cells
        # What is left out is never read, so it need not be calculated yet.
        if (greatest := boxes.max(initial=0)) >= UNKNOWN:
            row, column = np.argwhere(boxes == greatest)[0].tolist()
            cells.sheet.refuse_reading(greatest, cells.part(row, column, 1, 1).rect)
    elif skips.errors:
        boxes = cells.boxes(shape=None if isinstance(cells.fill, CellError | None) else cells.shape)
        boxes = np.where(boxes >= ERROR, BLANK, boxes)
    else:
        return cells
    return BoxArray(boxes, context.book.strings)


class _Running:
    """One aggregate of every range that starts at one cell, up to the first error or pending cell."""

    def __init__(self) -> None:
        self.asked = 0
        self.results = np.empty(0)

    def fill(self, boxes: Boxes, number: int) -> None:
        pool = _POOLS.get(number, Numbers)
        stops = np.flatnonzero(boxes >= (ERROR if pool is Numbers else UNKNOWN))
        numbers, counts = pool.select(boxes[: stops[0]] if len(stops) else boxes)
        if number in (4, 5):
            best = np.fmax if number == 4 else np.fmin
            self.results = np.nan_to_num(best.accumulate(np.where(counts, numbers, np.nan)))
        elif pool is not Numbers:
            self.results = counts.cumsum(dtype=np.float64)
        else:
            with np.errstate(all="ignore"):
                totals = running_totals(numbers)
                totals = snap_all(totals, totals - running_lasts(numbers, counts))
                self.results = totals / counts.cumsum() if number == 1 else totals


def _from_running(number: int, cells: Range, skips: Skips) -> float | None:
    """A range that grows from row to row is gone through once, if its column stands still meanwhile."""
    if not isinstance(cells, Reference) or cells.shape[1] > 1 or cells.shape[0] < _LONG:
        return None
    sheet, column = cells.sheet, cells.sheet.columns.get(cells.rect.left)
    if column is None or cells.rect.bottom > column.bottom:
        return None
    version, known = _runnings.get(column, (None, {}))
    if version != column.version or len(known) > _KEPT:
        _, known = _runnings[column] = column.version, {}
    running = known.setdefault((cells.rect.top, number, skips, sheet.hidden_rows, sheet.filters), _Running())
    running.asked += 1
    if running.asked == _KEPT:
        rest = cells.rect._replace(bottom=column.bottom)
        boxes = _blanked(sheet, rest, skips)
        running.fill((sheet.read(rest) if boxes is None else boxes).ravel(), number)
    result = (
        float(running.results[cells.shape[0] - 1]) if cells.shape[0] <= len(running.results) else math.nan
    )
    return result if math.isfinite(result) else None


def _reduce(context: Context, number: int, ranges: Sequence[Range], skips: Skips) -> float:
    if len(ranges) == 1 and number in _RUNNING:
        result = _from_running(number, ranges[0], skips)
        if result is not None:
            return result
    parts = [visible(context, area, skips) for cells in ranges for area in cells.areas]
    if number == _MODE:
        return frequencies.mode_sngl(*parts)
    return _POOLED[number](_POOLS.get(number, Numbers)(parts))


@function(form=Form.SUBTOTAL, positional=True, references_only=True)
def subtotal(context: Context, function_num: int, ref: Range, *refs: Range) -> float:
    """One of 11 aggregates, less filtered rows and other subtotals; from 101 on, less hidden rows too."""
    if not (1 <= function_num <= 11 or 101 <= function_num <= 111):
        raise CellError.VALUE
    return _reduce(context, function_num % 100, (ref, *refs), Skips(hidden=function_num > 100))


@function(form=Form.AGGREGATE, positional=True, spills="never")
def aggregate(
    context: Context, function_num: int, options: int, ref: Matrix, *refs_or_k: Matrix
) -> float | list[list[Value]]:
    """One of 19 aggregates, with options to leave out hidden rows, errors and other subtotals."""
    if not (1 <= function_num <= 19 and 0 <= options <= 7):
        raise CellError.VALUE
    skips = Skips.of_options(options)
    if function_num not in WITH_K:
        for cells in (ref, *refs_or_k):
            as_reference(unless_error(cells).areas[0])  # only the functions with a k take arrays
        return _reduce(context, function_num, (ref, *refs_or_k), skips)
    if len(refs_or_k) != 1:
        raise CellError.VALUE
    # An array that many formulas share is then sorted once.
    build = functools.partial(visible, context, ref, skips)
    cells = build() if isinstance(ref, Reference) else ref.derived(skips, build)

    def one(k: Value) -> Value:
        try:
            return WITH_K[function_num](cells, to_number(k, context.settings))
        except CellError as error:
            return error

    return [[one(k) for k in row] for row in refs_or_k[0].rows()]
