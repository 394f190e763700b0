"""Scenarios from a grid, or from random draws."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from formulacl.errors import InputError
from formulacl.frames.extras import require

_MOST_SCENARIOS = _LARGEST_EXACT = 2**53
_DISTRIBUTIONS = {
    "normal": "MEAN:SD",
    "uniform": "LOW:HIGH",
    "triangular": "LOW:MODE:HIGH",
    "lognormal": "MU:SIGMA",
}


class Batch(NamedTuple):
    """Arrow columns: all that the result shows, and those that the model's inputs take."""

    rows: int
    shown: dict[str, Any]
    inputs: dict[str, Any]
    untyped: frozenset[str] = frozenset()  # columns that only pass through from a CSV, as text

    @staticmethod
    def of(rows: int, numbers: Mapping[str, Any]) -> Batch:
        columns = {name: require("pyarrow").array(column) for name, column in numbers.items()}
        return Batch(rows, columns, columns)


class Grid:
    """Every combination of the axes' points. The last axis changes fastest."""

    def __init__(self, axes: Mapping[str, str]) -> None:
        self._axes = {name: _axis(name, text) for name, text in axes.items()}
        self.total = _checked_total(math.prod(points for _, _, points in self._axes.values()))

    def batches(self, size: int) -> Iterator[Batch]:
        for first in range(0, self.total, size):
            numbers, stride, columns = np.arange(first, min(first + size, self.total)), self.total, {}
            for name, (start, end, points) in self._axes.items():
                stride //= points
                columns[name] = _points(start, end, max(points - 1, 1), numbers // stride % points)
            yield Batch.of(len(numbers), columns)


def _points(start: float, end: float, intervals: int, steps: Any) -> Any:
    """Each is what typing it would give: a lookup of 0.3 does not find 0.1 + 0.1 + 0.1."""
    ends = Fraction(repr(start)), Fraction(repr(end))
    scale = math.lcm(*(each.denominator for each in ends))
    first, last = (int(each * scale) for each in ends)
    if max(abs(first), abs(last), scale) * intervals <= _LARGEST_EXACT:
        return (first * (intervals - steps) + last * steps) / (scale * intervals)
    return np.where(steps == intervals, end, start + steps * ((end - start) / intervals))


class Draws:
    """Each input has a stream of its own, which depends on the seed and on the input's name alone."""

    def __init__(self, laws: Mapping[str, str], total: int, seed: int) -> None:
        self._laws = {name: _law(name, text) for name, text in laws.items()}
        self._seed, self.total = seed % 2**64, _checked_total(total)

    def batches(self, size: int) -> Iterator[Batch]:
        streams = {name: np.random.default_rng([self._seed, *map(ord, name)]) for name in self._laws}
        for first in range(0, self.total, size):
            rows = min(size, self.total - first)
            drawn = {
                name: getattr(streams[name], law)(*numbers, rows)
                for name, (law, numbers) in self._laws.items()
            }
            yield Batch.of(rows, drawn)


def _checked_total(total: int) -> int:
    if not 0 < total <= _MOST_SCENARIOS:
        raise InputError(f"a sweep has from 1 to {_MOST_SCENARIOS:,} scenarios, not {total:,}")
    return total


def _numbers(words: list[str], form: str, given: str) -> list[float]:
    numbers = []
    for word in words:
        try:
            number = float(Decimal(word.removesuffix("%")).scaleb(-2 * word.endswith("%")))
        except (ArithmeticError, ValueError):
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"{given}: {word!r} is not a number, in {form}")
        numbers.append(number)
    if len(numbers) != form.count(":") + 1:
        raise InputError(f"{given}: expected {form}")
    return numbers


def _axis(name: str, text: str) -> tuple[float, float, int]:
    given = f"--grid {name}={text}"
    start, end, points = _numbers(text.split(":"), "FIRST:LAST:POINTS", given)
    if points != int(points) or points < 1 + (start != end):
        raise InputError(f"{given}: the last number counts the points, both ends included")
    return start, end, int(points)


def _law(name: str, text: str) -> tuple[str, list[float]]:
    given, (law, *words) = f"--draw {name}={text}", text.lower().split(":")
    if law not in _DISTRIBUTIONS:
        known = ", ".join(map(":".join, _DISTRIBUTIONS.items()))
        raise InputError(f"{given}: the distribution must be one of {known}")
    form = _DISTRIBUTIONS[law]
    numbers = _numbers(words, form, given)
    if not form.startswith("LOW"):
        if numbers[1] < 0:
            raise InputError(f"{given}: {form.partition(':')[2]} cannot be negative")
    elif numbers != sorted(numbers) or not 0 < numbers[-1] - numbers[0] < math.inf:
        raise InputError(f"{given}: {form} must rise")
    return law, numbers
