"""Scenarios from a grid, from random draws, or from the same draws at each point of a grid."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from formulacl.errors import InputError
from formulacl.frames.extras import require

if TYPE_CHECKING:
    from formulacl.frames.sweep.sampling import Draws
    from formulacl.model.chunks import Numbers

_MOST_SCENARIOS = _LARGEST_EXACT = 2**53


class Batch(NamedTuple):
    """Arrow columns: all that the result shows, and those that the model's inputs take."""

    numbers: range | Numbers  # of each row's draws in the workbook
    shown: dict[str, Any]
    inputs: dict[str, Any]
    untyped: frozenset[str] = frozenset()  # columns that only pass through from a CSV, as text
    name_at: Callable[[str, int], str] | None = None  # of an input in a row, where they come from a file
    optional: frozenset[str] = frozenset()  # inputs of text from a CSV, which cannot tell empty from missing

    @property
    def rows(self) -> int:
        return len(self.numbers)


class Axis(NamedTuple):
    points: int
    at: Callable[[Numbers], Any]  # the values of these points

    @staticmethod
    def spaced(text: str) -> Axis:
        start, end, points = read_numbers(text.split(":"), "FIRST:LAST:POINTS")
        if points != int(points) or points < 1 + (start != end):
            raise InputError("the last number counts the points, both ends included")
        return Axis(int(points), lambda steps: _points(start, end, max(int(points) - 1, 1), steps))

    @staticmethod
    def listed(values: list[Any]) -> Axis:
        return Axis(len(values), require("pyarrow").array(values).take)


class Design:
    """Every combination of the axes' points, with the last changing fastest. Each meets the same trials."""

    def __init__(self, axes: Mapping[str, Axis], draws: Draws, trials: int) -> None:
        self.axes, self._draws, self.trials = axes, draws, trials
        self._points = math.prod(axis.points for axis in axes.values())
        self.total = self._points * trials
        if not 0 < self.total <= _MOST_SCENARIOS:
            raise InputError(f"a sweep has from 1 to {_MOST_SCENARIOS:,} scenarios, not {self.total:,}")

    def batches(self, size: int) -> Iterator[Batch]:
        if self.axes and self.trials <= size:
            pieces = [drawn for _, drawn in self._draws.pieces(self.trials, size)]
            drawn = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
            for first in range(0, self._points, size // self.trials):
                points = np.arange(first, min(first + size // self.trials, self._points))
                tiled = {name: np.tile(column, len(points)) for name, column in drawn.items()}
                numbers = np.tile(np.arange(self.trials), len(points))
                yield self._batch(points.repeat(self.trials), numbers, tiled)
            return
        for point in range(self._points):
            for trials, drawn in self._draws.pieces(self.trials, size):
                yield self._batch(np.broadcast_to(point, len(trials)), trials, drawn)

    def _batch(self, points: Numbers, numbers: range | Numbers, drawn: Mapping[str, Any]) -> Batch:
        stride, values = self._points, {}
        for name, axis in self.axes.items():
            stride //= axis.points
            values[name] = axis.at(points // stride % axis.points)
        columns = {name: require("pyarrow").array(column) for name, column in {**values, **drawn}.items()}
        return Batch(numbers, columns, columns)


def _points(start: float, end: float, intervals: int, steps: Any) -> Any:
    """Each is what typing it would give: a lookup of 0.3 does not find 0.1 + 0.1 + 0.1."""
    ends = Fraction(repr(start)), Fraction(repr(end))
    scale = math.lcm(*(each.denominator for each in ends))
    first, last = (int(each * scale) for each in ends)
    if max(abs(first), abs(last), scale) * intervals <= _LARGEST_EXACT:
        return (first * (intervals - steps) + last * steps) / (scale * intervals)
    return np.where(steps == intervals, end, start + steps * ((end - start) / intervals))


def read_numbers(words: list[str], form: str) -> list[float]:
    """A form that ends in `...` may be repeated, and a part in brackets left out."""
    numbers = []
    for word in words:
        try:
            number = float(Decimal(word.removesuffix("%")).scaleb(-2 * word.endswith("%")))
        except (ArithmeticError, ValueError):
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"{word!r} is not a number, in {form}")
        numbers.append(number)
    least, each = (part.count(":") + 1 if part else 0 for part in (form.partition("[")[0], form))
    if len(numbers) not in (least, each) and not (
        form.endswith("...") and numbers and len(numbers) % each == 0
    ):
        raise InputError(f"expected {form}")
    return numbers
