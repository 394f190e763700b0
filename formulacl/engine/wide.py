"""The wide stages of a schedule: long groups, planned as steps that run in many lanes."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING

from formulacl.engine.schedule import Schedule
from formulacl.native.machine import Round, is_wide
from formulacl.plan.staleness import cut_down
from formulacl.plan.steps import Order, Step
from formulacl.plan.units import Part, Unit, with_holes
from formulacl.sheet.address import Rect

if TYPE_CHECKING:
    from formulacl.engine.kernels import Kernels


class _Stage:
    def __init__(self, schedule: Schedule, numbers: Iterable[int]) -> None:
        from formulacl.plan.graph import Graph
        from formulacl.plan.planner import ordered_steps

        pieces = {number: schedule.new_unit(number) for number in numbers}
        units: list[Unit] = []
        for sheet, own in itertools.groupby(sorted(pieces.values(), key=_sheet), _sheet):
            units += with_holes(schedule.book.sheets[sheet], list(own))
        graph = Graph([Part(unit, unit.rect) for unit in units])
        self.steps = ordered_steps(graph, by_cell=False)
        self._units = {
            number: graph.overlapping(each.sheet, each.group.rect)[0].unit for number, each in pieces.items()
        }

    def stale_steps(self, parts: Iterable[tuple[int, ...]]) -> list[tuple[Step, Step]]:
        """Each as it was planned, and cut down to its stale cells."""
        stale: dict[Unit, Rect] = {}
        for number, *edges in parts:
            unit, rect = self._units[number], Rect._make(edges)
            stale[unit] = rect.hull(stale.get(unit, rect))
        pairs = [(step, cut_down(step, stale)) for step in self.steps]
        return [(step, step if cut == step else cut) for step, cut in pairs if cut]


def _sheet(unit: Unit) -> int:
    return unit.sheet


class WideStages:
    """They are planned when first needed. Their plans and programs outlive changes to other formulas."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._changes = -1
        self._by_number: dict[int, _Stage] = {}
        self._by_groups: dict[tuple[int, ...], _Stage] = {}
        self._kernels: Kernels | None = None

    def forget(self) -> None:
        """Call when the machine's costs have changed."""
        self._changes = -1

    def _stages(self) -> dict[int, _Stage]:
        schedule = self._schedule
        if self._changes != schedule.changes:
            whole = schedule.machine.everything()
            groups = {
                number: tuple(sorted(part[0] for part in whole.parts(index)))
                for index, (number, _) in enumerate(whole.stages())
                if is_wide(number)
            }
            if set(groups.values()) != set(self._by_groups):
                self._by_groups = {
                    each: self._by_groups.get(each) or _Stage(schedule, each) for each in groups.values()
                }
                self._kernels = None
            self._by_number = {number: self._by_groups[each] for number, each in groups.items()}
            self._changes = schedule.changes
        return self._by_number

    @property
    def steps(self) -> list[Step]:
        return [step for stage in self._stages().values() for step in stage.steps]

    @property
    def kernels(self) -> Kernels:
        from formulacl.engine.kernels import Kernels

        self._stages()
        if self._kernels is None:
            evaluator = self._schedule.cells.evaluator
            self._kernels = Kernels(self.steps, evaluator, evaluator.functions)
        return self._kernels

    def may_be_circular(self) -> bool:
        return any(step.order is Order.CYCLE for step in self.steps)

    def stale_steps(self, stale: Round) -> dict[int, list[tuple[Step, Step]]]:
        """By the stage's place in the round."""
        wide = [(index, number) for index, (number, _) in enumerate(stale.stages()) if is_wide(number)]
        return {index: self._stages()[number].stale_steps(stale.parts(index)) for index, number in wide}
