"""Totals over the pairs of numbers in two ranges. A `term` is as in `totals`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from formulacl.functions.core.cells import cell_at, cell_count
from formulacl.functions.core.pooled import blocked_total
from formulacl.functions.core.ranges import Range
from formulacl.functions.core.twins import compiled_as
from formulacl.functions.maths.totals import total_in_blocks
from formulacl.sheet.values import BLANK, ERROR, Boxes, CellError, Floats, raise_first_error

Pairs: TypeAlias = tuple[Floats, Floats]


def _flat_boxes(cells: Range) -> Boxes:
    """In row order, without the blank rows at the end."""
    height, width = cells.shape
    return cells.boxes(shape=(cells.used_shape[0] if cells.fill is None else height, width)).ravel()


def _first_error(boxes: Boxes) -> Boxes:
    """Its position, if there is one."""
    return np.flatnonzero(boxes >= ERROR)[:1]


def _check_sizes(first: Range, second: Range) -> None:
    for cells in (first, second):
        # A lone error is raised before any complaint of size, and so is a lone blank.
        if cell_count(cells) == 1 and cell_at(cells, 0) is None:
            raise CellError.VALUE
    if cell_count(first) != cell_count(second):
        raise CellError.NA


def _checked_ranges(first: Range, second: Range) -> tuple[Range, Range]:
    _check_sizes(first, second)
    for index in range(cell_count(first)):
        cell_at(first, index)
        cell_at(second, index)
    return first, second


@compiled_as(_checked_ranges)
def paired(first: Range, second: Range) -> Pairs:
    """The positions at which both ranges hold a number, for `pair_count` and `pair_total`."""
    _check_sizes(first, second)
    left, right = _flat_boxes(first), _flat_boxes(second)
    # Errors are met pair by pair.
    faults = [(int(at), side) for side, boxes in enumerate((left, right)) for at in _first_error(boxes)]
    if faults:
        at, side = min(faults)
        raise_first_error((left, right)[side][at:])
    left, right = left[: len(right)], right[: len(left)]
    both = (left < BLANK) & (right < BLANK)
    return left[both].view(np.float64), right[both].view(np.float64)


def _each_pair(ranges: tuple[Range, Range]) -> Iterator[tuple[float, float]]:
    first, second = ranges
    for index in range(cell_count(first)):
        left, right = cell_at(first, index), cell_at(second, index)
        if isinstance(left, float) and isinstance(right, float):
            yield left, right


@compiled_as(lambda ranges: sum(1 for _ in _each_pair(ranges)))
def pair_count(pairs: Pairs) -> int:
    return len(pairs[0])


@compiled_as(lambda ranges, term: total_in_blocks(term(left, right) for left, right in _each_pair(ranges)))
def pair_total(pairs: Pairs, term: Callable[[Any, Any], Any]) -> float:
    with np.errstate(all="ignore"):
        return blocked_total(term(*pairs))
