"""Calculating cell by cell over arrays: single rows and columns repeat, and what is missing is #N/A."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from formulacl import limits
from formulacl.functions.core.ranges import SHORT, Array, BoxArray, Range, lengthened
from formulacl.runtime.reference.operands import in_rows
from formulacl.sheet.distinct import distinct_rows
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import Boxes, CellError, error_box

Shape: TypeAlias = tuple[int, int]
# Takes the pool, and boxes that NumPy can broadcast together.
Vectorised: TypeAlias = Callable[..., Boxes]


def common_shape(operands: Sequence[Any]) -> Shape:
    height = width = 1
    for operand in operands:
        if isinstance(operand, Range):
            rows, columns = operand.shape
            height, width = max(height, rows), max(width, columns)
    return height, width


def stretched(rows: Sequence[Sequence[Any]], shape: Shape) -> list[Any]:
    """The items of `rows` over a shape that is at least as large, in row order."""
    height, width = shape
    if len(rows[0]) == 1:
        rows = [[row[0]] * width for row in rows]
    elif len(rows[0]) < width:
        rows = [[*row, *[CellError.NA] * (width - len(row))] for row in rows]
    items = list(itertools.chain.from_iterable(rows))
    return items * height if len(rows) == 1 else items + [CellError.NA] * (height * width - len(items))


def elementwise(
    scalar: Callable[..., Any],
    operands: Sequence[Any],
    strings: StringPool,
    vectorised: Vectorised | None = None,
) -> Range | CellError:
    """A pure function of values over operands, of which at least one is a Range."""
    shape = height, width = common_shape(operands)
    if height * width <= SHORT:
        columns = [
            _short_items(operand, shape) if isinstance(operand, Range) else itertools.repeat(operand)
            for operand in operands
        ]
        return Array(in_rows(list(map(scalar, *columns)), width))
    used = _used_shape(operands, shape)
    if used[0] * used[1] > limits.ARRAY_CELLS:
        return CellError.NUM
    if used == shape and (rows := _telling_rows(operands, height)) < height:
        tops = [
            each.part(0, 0, min(rows, each.shape[0]), each.shape[1]) if isinstance(each, Range) else each
            for each in operands
        ]
        top = elementwise(scalar, tops, strings, vectorised)
        return lengthened(top, height, strings) if isinstance(top, Range) else top
    boxes = [_aligned(operand, used, shape, strings) for operand in operands]
    result = vectorised(strings, *boxes) if vectorised else once_per_distinct(scalar, strings, boxes)
    fills = [operand.fill if isinstance(operand, Range) else operand for operand in operands]
    return BoxArray(result, strings, shape, None if used == shape else scalar(*fills))


def _telling_rows(operands: Sequence[Any], height: int) -> int:
    """How many rows there are up to the first after which no operand changes."""
    tall = [each for each in operands if isinstance(each, Range) and each.shape[0] > 1]
    return max(
        (each.used_shape[0] + 1 if each.shape[0] == height else height for each in tall), default=height
    )


def _short_items(array: Range, shape: Shape) -> list[Any]:
    return (array.shape == shape and array.short_values()) or stretched(array.rows(), shape)


def _used_shape(operands: Sequence[Any], shape: Shape) -> Shape:
    """The top left part outside which every operand is uniform."""
    height = width = 1
    for operand in operands:
        if isinstance(operand, Range):
            if operand.shape != shape:
                return shape
            used_height, used_width = operand.used_shape
            height, width = max(height, used_height), max(width, used_width)
    return height, width


def _aligned(operand: Any, used: Shape, shape: Shape, strings: StringPool) -> Boxes:
    if not isinstance(operand, Range):
        return np.array([[strings.box(operand)]], np.int64)
    height, width = operand.shape
    if (height, width) == shape:
        return operand.boxes(strings, used)
    boxes = operand.boxes(strings, (height, width))
    padding = (0, 0 if height == 1 else shape[0] - height), (0, 0 if width == 1 else shape[1] - width)
    return (
        np.pad(boxes, padding, constant_values=error_box(CellError.NA)) if any(map(any, padding)) else boxes
    )


def once_per_distinct(scalar: Callable[..., Any], strings: StringPool, operands: Sequence[Boxes]) -> Boxes:
    """Call `scalar` once for each distinct combination of boxes."""
    shape = np.broadcast_shapes(*(boxes.shape for boxes in operands))
    flat = [np.broadcast_to(boxes, shape).ravel() for boxes in operands]
    varying = [cells for cells, boxes in zip(flat, operands, strict=True) if boxes.size > 1] or flat[:1]
    examples, codes = distinct_rows(varying, len(flat[0]))
    results = strings.box_all(map(scalar, *(strings.unbox_all(cells[examples]) for cells in flat)))
    return results[codes].reshape(shape)
