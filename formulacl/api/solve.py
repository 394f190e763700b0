"""Goal seek for every scenario at once."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from formulacl.access.writing import to_boxes
from formulacl.api.gradient import on_the_host
from formulacl.errors import InputError
from formulacl.model.chunks import Column
from formulacl.model.compiled import Compiled, mixed_seed
from formulacl.model.ports import check_names, common_count, read_inputs
from formulacl.model.roots import Rows, find_roots
from formulacl.model.rules import check_indexes
from formulacl.sheet.book import Book, Settings
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, Floats


class Solution(NamedTuple):
    """An item for each scenario. Where there is no root, `value` and `achieved` are NaN."""

    value: Any  # of the input
    achieved: Any  # of the output, at that value
    converged: Any


def solve(
    model: Compiled,
    output: str,
    equals: Any,
    vary: str,
    bracket: Any,
    inputs: Any,
    tolerance: float,
    seed: int | None,
) -> Solution:
    for kind, name, known in (("output", output, model.outputs), ("input", vary, model.inputs)):
        check_names([name], known, kind)
        if known[name].rect.size > 1:
            raise InputError(
                f"solve needs single cells, and the {kind} {name!r} has {known[name].rect.size:,}"
            )
    if not (isinstance(tolerance, int | float | np.floating) and tolerance >= 0):
        raise InputError(f"tolerance must be a number from 0 up, not {tolerance!r}")
    goals = _goals(equals, bracket, model.book.settings)
    given, counts = on_the_host(model, inputs, [vary])
    given.pop(vary, None)
    varied, mixed = list(model.inputs).index(vary), mixed_seed(seed)
    with model.workspace() as space:
        columns, own, _ = read_inputs(model.inputs, given, space.book, model.book)
        count = common_count(counts | own | {name: len(each) for name, each in goals.items() if each.ndim})
        by_scenario = {repr(name): given[name] for name in own}
        check_indexes(by_scenario | dict(zip(goals, (equals, *bracket), strict=True)))
        goal, low, high = (np.broadcast_to(each, 1 if count is None else count) for each in goals.values())

        def achieved(values: Floats, rows: Rows) -> Floats:
            picked = [column.picked(rows) for column in columns]
            picked[varied] = Column(Span.of(values.view(np.int64)), 1, raw=True)
            # What is no number shows as a NaN.
            return model.calculate(space, picked, mixed, rows)[output][:, 0].view(np.float64)

        value, gap = find_roots(
            lambda values, rows: achieved(values, rows) - goal[rows], low, high, tolerance
        )
        converged = ~np.isnan(value)
        gap[converged] = achieved(value[converged], np.flatnonzero(converged))
    return Solution(*(each[0] if count is None else each for each in (value, gap, converged)))


def _goals(equals: Any, bracket: Any, settings: Settings) -> dict[str, Floats]:
    try:
        low, high = bracket
    except (TypeError, ValueError):
        raise InputError(f"bracket is a pair of a low and a high end, not {bracket!r}") from None
    goals, scratch = {}, Book()
    scratch.settings = settings  # whose calendar dates are read by
    for name, value in (("equals", equals), ("the bracket's low end", low), ("the bracket's high end", high)):
        try:
            boxes = to_boxes(value, scratch)
        except InputError as error:
            raise InputError(f"{name} must be finite: {error}") from None
        if boxes.ndim > 1 or (boxes > BLANK).any():
            raise InputError(f"{name} must be a number or a date: one, or one for each scenario")
        goals[name] = boxes.view(np.float64)
    return goals
