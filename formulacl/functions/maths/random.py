"""Random numbers, which the seed and the cell decide."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from formulacl.functions.core.context import Context, cell_key, draw
from formulacl.functions.core.declaration import StrictFloat, function
from formulacl.functions.core.ranges import check_size
from formulacl.sheet.values import CellError, Floats


@function(volatile=True)
def rand(context: Context) -> float:
    """A random number from 0 up to, but not including, 1."""
    return context.random()


@function(volatile=True)
def randbetween(context: Context, bottom: StrictFloat, top: StrictFloat) -> float:
    """A random whole number between two numbers, both included."""
    if bottom > top:
        raise CellError.NUM
    low = float(math.ceil(bottom))
    return low + math.floor(context.random() * (math.floor(top) - low + 1))


@function(volatile=True)
def randarray(
    context: Context,
    rows: int = 1,
    columns: int = 1,
    minimum: float = 0.0,
    maximum: float = 1.0,
    whole_number: bool = False,
) -> Floats:
    """An array of random numbers."""
    if rows < 0 or columns < 0 or minimum > maximum:
        raise CellError.VALUE
    if whole_number and not (minimum.is_integer() and maximum.is_integer()):
        raise CellError.VALUE
    if rows == 0 or columns == 0:
        raise CellError.CALC
    check_size(rows, columns)
    indexes: Any = np.arange(context.draws, context.draws + rows * columns, dtype=np.uint64)
    context.draws += rows * columns
    cell = cell_key(context.sheet.index, context.row, context.column)
    draws = np.reshape(draw(context.seed, cell, indexes), (rows, columns))
    span = maximum - minimum
    numbers: Floats = minimum + (np.floor(draws * (span + 1)) if whole_number else draws * span)
    return numbers
