"""Steps: what a plan is made of."""

from __future__ import annotations

import enum
from collections.abc import Sequence

from formulacl.plan.units import Part
from formulacl.records import NamedTuple
from formulacl.sheet.address import Rect


class Order(enum.Enum):
    """How the cells of a step's parts may be calculated."""

    PARALLEL = enum.auto()  # part after part, and the cells of each in any order
    RECURRENCE = enum.auto()  # line after line, and on each line part after part
    CELLS = enum.auto()  # as PARALLEL; groups that feed each other, taken apart into cells
    CYCLE = enum.auto()  # no order is known: the cells refer to each other


class Step(NamedTuple):
    """A PARALLEL step of several parts is a band: strips over the same rows, or the same columns."""

    parts: Sequence[Part]
    order: Order = Order.PARALLEL
    down: bool = True  # along the rows of a column, not the columns of a row
    backward: bool = False

    @property
    def size(self) -> int:
        parts = self.parts
        return parts[0].size if len(parts) == 1 else sum(part.size for part in parts)

    @property
    def may_prove_regular(self) -> bool:
        """Whether it is one filled formula, whose calculated references could all follow one rule."""
        unit, rect = self.parts[0]
        is_filled = self.order is Order.PARALLEL and unit.filled and rect.size > 1
        return is_filled and unit.analysis.dynamic and not unit.analysis.problem


def extent(rect: Rect, down: bool) -> tuple[int, int]:
    return (rect.top, rect.bottom) if down else (rect.left, rect.right)


def with_extent(rect: Rect, down: bool, start: int, stop: int) -> Rect:
    return Rect(start, rect.left, stop, rect.right) if down else Rect(rect.top, start, rect.bottom, stop)


def runs_down(rect: Rect) -> bool:
    return rect.bottom - rect.top >= rect.right - rect.left
