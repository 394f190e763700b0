"""Some scenarios, as the columns of their inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from formulacl.sheet.column import Span
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import BLANK, LARGEST, SMALLEST_NORMAL, Boxes, CellError, Floats, error_box

Numbers: TypeAlias = NDArray[np.int64]


class Column(NamedTuple):
    """The cells of an input or an output, scenario after scenario."""

    span: Span
    step: int  # cells for each scenario, or 0 if all share them
    raw: bool = False  # doubles as the caller gave them, where a NaN is a blank

    @staticmethod
    def of(rows: Boxes | Floats) -> Column:
        """From a row for each scenario."""
        return Column(Span.of(rows.ravel().view(np.int64)), rows.shape[1])

    @property
    def rows(self) -> Boxes:
        return self.span.current().reshape(-1, self.step or self.span.length)

    def picked(self, lanes: Numbers) -> Column:
        return self._replace(span=Span.of(self.rows[lanes].ravel())) if self.step else self

    def boxes(self, count: int) -> Boxes:
        """A row for each scenario, read as a program would."""
        boxes = self.rows
        if self.raw:
            size = np.abs(boxes.view(np.float64))
            odd = [size < SMALLEST_NORMAL, size <= LARGEST, size > LARGEST]
            boxes = np.select(odd, [0, boxes, error_box(CellError.NUM)], BLANK)
        return np.broadcast_to(boxes, (count, boxes.shape[1]))

    def adopted(self, strings: StringPool, source: StringPool) -> Column:
        return self if self.raw else self._replace(span=Span.of(strings.adopted(self.span.current(), source)))


class Chunk(NamedTuple):
    """With `weights` for outputs, it asks for the derivatives of their sum: the `slopes` in inputs.

    Both hold doubles, and have None for a port that takes no part.
    """

    inputs: Sequence[Column]
    outputs: Sequence[Column]
    seed: int
    numbers: range | Numbers  # of the scenarios
    weights: Sequence[Column | None] = ()
    slopes: Sequence[Column | None] = ()

    @property
    def seeds(self) -> list[int]:
        return [self.seed + int(number) for number in self.numbers]

    def picked(self, lanes: Numbers) -> Chunk:
        """Some of the scenarios, with room of their own for their results."""

        def room(column: Column) -> Column:
            return Column.of(np.zeros((len(lanes), column.step), np.int64))

        return Chunk(
            [column.picked(lanes) for column in self.inputs],
            [room(column) for column in self.outputs],
            self.seed,
            self.numbers.start + lanes if isinstance(self.numbers, range) else self.numbers[lanes],
            [column and column.picked(lanes) for column in self.weights],
            [column and room(column) for column in self.slopes],
        )

    def put_back(self, lanes: Numbers, picked: Chunk) -> None:
        for whole, part in zip((*self.outputs, *self.slopes), (*picked.outputs, *picked.slopes), strict=True):
            if whole and part:
                whole.rows[lanes] = part.rows
                whole.span.buffer.version += 1


def as_word(seed: int) -> int:
    return (seed + 2**63) % 2**64 - 2**63
