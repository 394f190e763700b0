"""A problem as functions of one vector. Row 0 is the cost, which is to fall, and the others are limited."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from formulacl.decisions.problem import Limit, Problem
from formulacl.errors import InputError
from formulacl.model.chunks import Chunk, Column
from formulacl.model.compiled import Compiled
from formulacl.model.ports import Port, read_inputs
from formulacl.model.workspace import Workspace
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, LOGICAL, Floats, is_logical

_BATCH_CELLS = 1 << 22
_ENDLESS = 1e30  # Solver's infinity


class Surface:
    """With several trials, the cost is their mean or their `percentile`, and the other rows are means."""

    def __init__(
        self,
        model: Compiled,
        space: Workspace,
        problem: Problem,
        given: Mapping[str, Any],
        seed: int,
        trials: int = 1,
        percentile: float | None = None,
    ) -> None:
        self._model, self._space, self._problem = model, space, problem
        self._seed, self._trials, self._percentile = seed, trials, percentile
        self.progress: Callable[[int], None] | None = None
        self.evaluations = 0
        self._columns, counts, _ = read_inputs(model.inputs, given, space.book, model.book)
        for name in counts:
            raise InputError(f"optimize solves one scenario, and the input {name!r} has an axis of scenarios")
        self.varied = [model.inputs[name] for name in problem.bounds]
        self._numbers = [list(model.inputs).index(name) for name in problem.bounds]
        self._cuts = np.cumsum([cells.rect.size for cells in self.varied])[:-1]
        self.low, self.high = (
            np.concatenate([spread(problem.bounds[cells.name][end], cells, end) for cells in self.varied])
            for end in (0, 1)
        )
        wholes = [np.broadcast_to(problem.integers.get(each.name, False), each.shape) for each in self.varied]
        self.is_whole = np.concatenate(wholes, axis=None)
        self._lay_out_rows()
        if problem.non_negative:
            self.low[np.isinf(self.low)] = 0
        self.low = np.where(self.is_whole, np.ceil(self.low), self.low)
        self.high = np.where(self.is_whole, np.floor(self.high), self.high)
        usual = np.concatenate([self._columns[number].boxes(1)[0] for number in self._numbers])
        self.start = self.inside(np.nan_to_num(usual.view(np.float64)))

    def _lay_out_rows(self) -> None:
        """A row is one cell of the outputs less another. The last cell stands for 0."""
        model, problem = self._model, self._problem
        sizes = [cells.rect.size for cells in model.outputs.values()]
        firsts = dict(zip(model.outputs, np.cumsum([0, *sizes]).tolist(), strict=False))
        self._output_cuts, self._width = np.cumsum(sizes), sum(sizes) + 1
        goal = firsts[problem.objective] if problem.objective else -1
        rows = [(-1, goal, -np.inf, np.inf) if problem.maximizes else (goal, -1, -np.inf, np.inf)]
        self.names = [problem.objective or ""]
        cells = ((each.sheet, *cell) for each in self.varied for cell in each.rect.cells())
        variables = {cell: place for place, cell in enumerate(cells)}
        for limit in problem.limits:
            left = model.outputs[limit.output]
            ends = spread(limit.low, left, 0), spread(limit.high, left, 1)
            for offset, (cell, low, high) in enumerate(zip(left.rect.cells(), *ends, strict=True)):
                other, constant = self._other_side(limit, offset, firsts)
                if constant is not None and (place := variables.get((left.sheet, *cell))) is not None:
                    self.low[place] = max(self.low[place], low + constant)
                    self.high[place] = min(self.high[place], high + constant)
                elif low > -np.inf or high < np.inf:
                    less = firsts[limit.less] + other if limit.less else -1
                    rows.append((firsts[limit.output] + offset, less, low, high))
                    self.names.append(left.cell_name(model.book, offset))
        self._plus, self._minus, self.least, self.most = map(np.array, zip(*rows, strict=True))

    def _other_side(self, limit: Limit, offset: int, firsts: Mapping[str, int]) -> tuple[int, float | None]:
        """Its offset, and its value if no input reaches it."""
        if limit.less is None:
            return 0, 0.0
        model, right = self._model, self._model.outputs[limit.less]
        if right.rect.size not in (1, model.outputs[limit.output].rect.size):
            raise InputError(f"{limit.output} and {limit.less} differ in their numbers of cells")
        offset %= right.rect.size
        row, column = divmod(offset, right.rect.width)
        value = model.book.sheets[right.sheet].get(right.rect.top + row, right.rect.left + column) or 0.0
        return offset, value if isinstance(value, float) and model.is_fixed[
            firsts[limit.less] + offset
        ] else None

    def inside(self, points: Floats) -> Floats:
        return np.asarray(np.where(self.is_whole, np.rint(points), points).clip(self.low, self.high) + 0.0)

    def named(self, point: Floats) -> dict[str, Any]:
        parts = zip(self.varied, np.split(point, self._cuts), strict=True)
        return {
            cells.name: part.reshape(cells.shape) if cells.shape else float(part[0]) for cells, part in parts
        }

    def values(self, points: Floats) -> Floats:
        """The rows at each point. NaN stands for whatever is no number."""
        found = []
        for batch in self._batches(len(points)):
            outputs = self._outputs(points[batch])
            rows = outputs.mean(axis=1)
            rows = rows[:, self._plus] - rows[:, self._minus]
            if self._percentile is not None:
                goal = np.percentile(
                    outputs[:, :, max(self._plus[0], self._minus[0])], self._percentile, axis=1
                )
                rows[:, 0] = -goal if self._problem.maximizes else goal
            found.append(rows)
        return np.concatenate(found)

    def slopes(self, points: Floats, weights: Floats) -> Floats:
        """At each point, the gradient of a weighted sum of the rows."""
        return np.concatenate(
            [self._slopes(points[each], weights[each]) for each in self._batches(len(points))]
        )

    def jacobian(self, point: Floats) -> Floats:
        return self.slopes(
            np.broadcast_to(point, (len(self.least), len(point))), np.identity(len(self.least))
        )

    def _batches(self, points: int) -> list[slice]:
        size = max(_BATCH_CELLS // (self._trials * (self._width + len(self.low))), 1)
        return [slice(start, start + size) for start in range(0, points, size)]

    def _chunk(self, points: Floats) -> Chunk:
        self.evaluations += len(points)
        if self.progress:
            self.progress(self.evaluations)
        columns = list(self._columns)
        for number, part in zip(self._numbers, np.split(points, self._cuts, axis=1), strict=True):
            numbers = part.repeat(self._trials, axis=0).ravel()
            columns[number] = Column(Span.of(numbers.view(np.int64)), part.shape[1], raw=True)
        return Chunk(columns, [], self._seed, np.tile(np.arange(self._trials), len(points)))

    def _outputs(self, points: Floats) -> Floats:
        """By point, trial and cell. A blank counts as 0, and a logical as 0 or 1."""
        inputs, _, seed, numbers, *_ = self._chunk(points)
        found = self._model.calculate(self._space, list(inputs), seed, numbers)
        boxes = np.hstack([*found.values(), np.zeros((len(numbers), 1), np.int64)])
        outputs = boxes.view(np.float64)
        if boxes.max() >= BLANK:
            outputs = np.select(
                [boxes < BLANK, boxes == BLANK, is_logical(boxes)], [outputs, 0, boxes - LOGICAL], np.nan
            )
        return outputs.reshape(len(points), self._trials, -1)

    def _slopes(self, points: Floats, weights: Floats) -> Floats:
        shares = np.full((len(points), self._trials), 1 / self._trials)
        on_cells, own = np.zeros((len(points), self._width)), int(self._percentile is not None)
        np.add.at(on_cells.T, self._plus[own:], weights.T[own:])
        np.subtract.at(on_cells.T, self._minus[own:], weights.T[own:])
        on_lanes = shares[:, :, None] * on_cells[:, None, :]
        if self._percentile is not None:  # it lies between two trials
            goal = max(self._plus[0], self._minus[0])
            ranks = self._outputs(points)[:, :, goal].argsort(axis=1).argsort(axis=1)
            shares = np.maximum(1 - np.abs(ranks - self._percentile / 100 * (self._trials - 1)), 0)
            on_lanes[:, :, goal] += shares * weights[:, :1] * (-1 if self._problem.maximizes else 1)
        parts = np.split(on_lanes.reshape(-1, self._width), self._output_cuts, axis=1)[:-1]
        _, found = self._model.derivatives(
            self._space, self._chunk(points), dict(enumerate(parts)), self._numbers
        )
        slopes: Floats = np.hstack(found).reshape(len(points), self._trials, -1).sum(axis=1)
        return slopes


def spread(bound: Any, cells: Port, end: int) -> Floats:
    """A low (0) or a high (1) bound for each cell. None is no bound."""
    endless = np.inf if end else -np.inf
    try:
        each = np.array(bound, object)
        numbers = np.where(np.equal(each, np.array(None)), endless, each).astype(np.float64)
        numbers = np.broadcast_to(numbers, cells.shape).flatten()
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if np.isnan(numbers).any():
        raise InputError(f"a bound of {cells.name!r} is a number, None, or one for each cell, not {bound!r}")
    return np.where(numbers * np.sign(endless) >= _ENDLESS, endless, numbers)
