"""Arrays as two-dimensional boxes."""

from __future__ import annotations

import numpy as np

from formulacl.functions.core.coercion import to_logical, to_number
from formulacl.functions.core.context import Context
from formulacl.functions.core.indexes import BLANK_RANK, Index
from formulacl.functions.core.ranges import Array, BoxArray, Range, check_size
from formulacl.sheet.values import BLANK, LOGICAL, Boxes, CellError, Mask, is_logical


def unless_error(cells: Range) -> Range:
    """An error in place of an array is the result."""
    if type(cells) is Array and cells.shape == (1, 1) and isinstance(error := cells[0, 0], CellError):
        raise CellError(error.code)
    return cells


def grid(context: Context, cells: Range) -> Boxes:
    check_size(*cells.shape)
    return cells.boxes(context.book.strings, cells.shape)


def array_of(context: Context, boxes: Boxes) -> Range:
    if not boxes.size:
        raise CellError.CALC
    return BoxArray(boxes, context.book.strings)


def integers(context: Context, cells: Range) -> list[int]:
    check_size(*cells.shape)
    return [int(to_number(value, context.settings)) for value in cells]


def truths(context: Context, boxes: Boxes) -> Mask:
    """Each box as a logical. Raises for the first that is none."""
    true: Mask = np.where(boxes < BLANK, boxes.view(np.float64) != 0, boxes == LOGICAL + 1)
    for position in ((boxes > BLANK) & ~is_logical(boxes)).nonzero()[0]:
        true[position] = to_logical(context.book.strings.unbox(int(boxes[position])), context.settings)
    return true


def sort_words(context: Context, boxes: Boxes, descending: bool = False) -> Boxes:
    """Words that ascend as the boxes are to be sorted. Blanks come last either way."""
    ranks = Index(boxes, context.book).ranks.words[:-1]
    return np.where(ranks == BLANK_RANK, BLANK_RANK, -ranks) if descending else ranks
