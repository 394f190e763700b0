"""Single cells of a range, within the compiled subset."""

from __future__ import annotations

from formulacl.functions.core.ranges import Range
from formulacl.sheet.values import CellError, Value


def cell_count(cells: Range) -> int:
    height, width = cells.shape
    return height * width


def cell_at(cells: Range, index: int) -> Value:
    """The cell at a position in row order. An error there is raised."""
    width = cells.shape[1]
    value = cells[index // width, index % width]
    if isinstance(value, CellError):
        raise value
    return value


def raise_lone_error(cells: Range) -> None:
    """An error in place of a range, as a deleted reference leaves, comes before any complaint of its size."""
    if cell_count(cells) == 1:
        cell_at(cells, 0)
