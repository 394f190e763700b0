"""Parameters that pool all remaining arguments into one run of numbers, as SUM's does."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal

import numpy as np

from formulacl.functions.core.coercion import to_logical, to_number
from formulacl.functions.core.ranges import SHORT, Range
from formulacl.sheet.values import BLANK, ERROR, LOGICAL, Boxes, CellError, Floats, Value, is_logical, is_text

# The order of addition is part of the result: left to right within a block, then the blocks in order.
BLOCK = 4096


def blocked_total(numbers: Floats) -> float:
    total = 0.0
    with np.errstate(all="ignore"):
        for start in range(0, len(numbers), BLOCK):
            total += float(numbers[start : start + BLOCK].cumsum()[-1])
    return total


class Numbers:
    """Numbers in ranges, and whatever a direct argument coerces to. The first error is raised.

    Prefer `total`, `len`, `least` and `greatest` to a loop: a kernel gets those from a reduction or a scan.
    """

    # What counts inside a range.
    takes_logicals: ClassVar[bool] = False
    takes_text: ClassVar[bool] = False  # as 0
    on_error: ClassVar[Literal["raise", "skip", "count"]] = "raise"

    def __init__(self, arguments: Sequence[Value | Range], date1904: bool = False) -> None:
        """A reference to one cell must come as a `Range`, since it follows the rules for ranges."""
        self._parts: list[list[float] | Floats] = []
        self._totals: list[float] = []
        for argument in arguments:
            if isinstance(argument, Range):
                for area in argument.areas:
                    self._add_range(area)
            else:
                self._add_list(self._direct(argument, date1904))

    @classmethod
    def select(cls, boxes: Boxes) -> tuple[Floats, np.typing.NDArray[np.bool_]]:
        """What each box counts as (0 if it does not count), and whether it counts."""
        counts = boxes < BLANK
        numbers = np.where(counts, boxes.view(np.float64), 0.0)
        if cls.takes_logicals:
            counts |= is_logical(boxes)
            numbers[boxes == LOGICAL + 1] = 1.0
        if cls.takes_text:
            counts |= is_text(boxes)
        if cls.on_error == "count":
            counts |= boxes >= ERROR
        return numbers, counts

    def _direct(self, value: Value, date1904: bool) -> list[float]:
        try:
            return [to_number(value, date1904)]
        except CellError:
            if self.on_error == "raise":
                raise
            return [0.0] if self.on_error == "count" else []

    def _add_list(self, numbers: list[float]) -> None:
        total = 0.0
        for number in numbers:  # sum() compensates from Python 3.12 on
            total += number
        self._parts.append(numbers)
        self._totals.append(total)

    def _add_range(self, cells: Range) -> None:
        height, width = cells.shape
        if height * width <= SHORT:
            values = [value for row in cells.rows() for value in row if value is not None]
            if all(type(value) is float for value in values):
                self._add_list(values)  # type: ignore[arg-type]
                return
        boxes = cells.dense_boxes().ravel()
        highest = int(boxes.max(initial=0))
        if highest < BLANK:
            numbers = kept = boxes.view(np.float64)
        elif highest >= ERROR and self.on_error == "raise":
            raise CellError(int(boxes[boxes >= ERROR][0]) - ERROR)
        else:
            numbers, counts = self.select(boxes)
            kept = numbers[counts]
        self._parts.append(kept)
        self._totals.append(blocked_total(numbers))

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def __iter__(self) -> Iterator[float]:
        for part in self._parts:
            yield from part if isinstance(part, list) else part.tolist()

    def total(self) -> float:
        """Each argument is added up on its own, and then the arguments in order."""
        total = 0.0
        for subtotal in self._totals:
            total += subtotal
        return total

    def least(self) -> float:
        """Infinite if there are no numbers."""
        lows = (
            min(part) if isinstance(part, list) else float(part.min()) for part in self._parts if len(part)
        )
        return min(lows, default=math.inf)

    def greatest(self) -> float:
        highs = (
            max(part) if isinstance(part, list) else float(part.max()) for part in self._parts if len(part)
        )
        return max(highs, default=-math.inf)

    def squared_deviations(self) -> float:
        """The sum of squared distances from the mean; 0 if there are no numbers."""
        with np.errstate(all="ignore"):
            deviations = self.array() - self.total() / max(len(self), 1)
            return blocked_total(deviations * deviations)

    def array(self) -> Floats:
        """For functions that stay on the host."""
        return np.concatenate([np.empty(0), *self._parts])


class NumbersA(Numbers):
    """As AVERAGEA takes them: in a range, TRUE is 1, and FALSE and text are 0."""

    takes_logicals = takes_text = True


class Countable(Numbers):
    """As COUNT takes them: errors, and direct arguments that are no numbers, are left out."""

    on_error = "skip"


class Filled(NumbersA):
    """As COUNTA takes them: everything but blank cells."""

    on_error = "count"


class Logicals(Numbers):
    """As AND takes them. Each is true if it is not 0. Direct text counts only if it reads TRUE or FALSE."""

    takes_logicals = True

    def _direct(self, value: Value, date1904: bool) -> list[float]:
        if isinstance(value, str) and value.upper() not in ("TRUE", "FALSE"):
            return []
        return [float(to_logical(value))]
