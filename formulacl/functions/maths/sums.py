"""Sums and products of many numbers."""

from __future__ import annotations

import numpy as np

from formulacl.functions.core.declaration import Matrix, function
from formulacl.functions.core.pooled import BLOCK, Numbers, blocked_total
from formulacl.functions.core.ranges import Range
from formulacl.functions.core.twins import compiled_as
from formulacl.sheet.values import BLANK, CellError, Value, raise_first_error


@function
def sum_(numbers: Numbers) -> float:
    """The sum of the numbers."""
    return numbers.total()


def _factor(value: Value) -> float:
    if isinstance(value, CellError):
        raise value
    return value if isinstance(value, float) else 0.0


def _products_by_cell(arrays: tuple[Range, ...]) -> float:
    height, width = arrays[0].shape
    total = block = 0.0
    for row in range(height):
        for column in range(width):
            term = 1.0
            for array in arrays:
                term *= _factor(array[row, column])
            block += term
            if (row * width + column + 1) % BLOCK == 0:
                total, block = total + block, 0.0
    return total + block


@compiled_as(_products_by_cell)
def _products(arrays: tuple[Range, ...]) -> float:
    used = [array.used_shape if array.fill in (None, 0) else array.shape for array in arrays]
    shape = max(rows for rows, _ in used), max(columns for _, columns in used)
    terms = np.ones(shape)
    with np.errstate(all="ignore"):
        for array in arrays:
            boxes = array.boxes(shape=shape)
            raise_first_error(boxes)
            terms *= np.where(boxes < BLANK, boxes.view(np.float64), 0.0)
    return blocked_total(terms.ravel())


@function
def sumproduct(array: Matrix, *others: Matrix) -> float:
    """The sum of the products of corresponding cells."""
    for other in others:
        if other.shape != array.shape:
            raise CellError.VALUE
    return _products((array, *others))
