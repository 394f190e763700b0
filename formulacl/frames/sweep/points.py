"""A summary for each point of a grid, of the trials that all of them share."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from formulacl.frames.sweep.summary import Statistics


class Point(NamedTuple):
    inputs: dict[str, Any]
    outputs: dict[str, dict[str, Any]]  # as `Statistics.described`


class Points:
    """Rows come point after point, so only one point's are held at a time."""

    def __init__(self, axes: Collection[str], trials: int) -> None:
        self._axes, self._trials, self._open = axes, trials, Statistics(are_draws=True)
        self.finished: list[Point] = []

    def add(self, table: Any, outputs: Mapping[str, Any], errors: Any) -> None:
        start = 0
        while start < len(errors):
            rows = slice(start, start + self._trials - self._open.scenarios)
            self._open.add({}, {name: column[rows] for name, column in outputs.items()}, errors[rows])
            if self._open.scenarios == self._trials:
                inputs = {name: table[name][start].as_py() for name in self._axes}
                self.finished.append(Point(inputs, {name: self._open.described(name) for name in outputs}))
                self._open = Statistics(are_draws=True)
            start = rows.stop
