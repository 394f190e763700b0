"""From a workbook's groups to ordered steps."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable

from formulacl.plan.analysis import Analysis
from formulacl.plan.cycles import untangle
from formulacl.plan.graph import Graph, components
from formulacl.plan.steps import Order, Step, extent, runs_down
from formulacl.plan.units import Part, Unit, find_units
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Group

_Band = tuple[int, ...]  # a sheet, a direction and an extent; empty for what joins no band
_Stage = tuple[bool, int, _Band]


class Plan:
    """`graph.parts` are the whole units. `components` and `steps` both put precedents first."""

    def __init__(self, book: Book, analysis_of: Callable[[int, Group], Analysis]) -> None:
        self.units = [unit for sheet in book.sheets for unit in find_units(sheet, analysis_of)]
        self.graph = Graph([Part(unit, unit.rect) for unit in self.units])
        self.formula_cells = sum(group.rect.size for sheet in book.sheets for group in sheet.groups)
        self.problems = [unit for unit in self.units if unit.analysis.problem]
        self.components = components(self.graph.precedents)
        self.steps: list[Step] = []
        staged = sorted(zip(self._stages(), self.components, strict=True), key=lambda pair: pair[0])
        for (_, _, band), run in itertools.groupby(staged, lambda pair: pair[0]):
            if band:
                if parts := [part for _, component in run for part in self.graph.members(component)]:
                    self.steps.append(Step(parts, down=bool(band[1])))
                continue
            for _, component in run:
                if self.graph.is_cyclic(component):
                    self.steps += untangle(self.graph.members(component))
                elif component[0] < len(self.units):
                    part = self.graph.parts[component[0]]
                    self.steps.append(Step([part], down=runs_down(part.rect)))

    @functools.cached_property
    def swept_cells(self) -> int:
        return sum(step.size for step in self.steps if step.order is Order.SWEEP)

    def feeding(self, units: Iterable[Unit]) -> set[Unit]:
        """These units, and all that their text makes them depend on."""
        wanted = set(units)
        work = [vertex for vertex, unit in enumerate(self.units) if unit in wanted]
        seen = set(work)
        for vertex in work:
            fresh = set(self.graph.precedents[vertex]) - seen
            seen |= fresh
            work += fresh
        return {self.units[vertex] for vertex in seen if vertex < len(self.units)}

    def _stages(self) -> list[_Stage]:
        """A sort key for each component that keeps precedents first, and brings each band together.

        What depends on a dynamic formula goes last, so that such a formula seldom meets a stale cell.
        """
        graph, count = self.graph, len(self.units)
        stages: list[_Stage] = [(False, 0, ())] * len(graph.precedents)
        for component in self.components:
            before = {stages[other] for vertex in component for other in graph.precedents[vertex]}
            late = any(stage[0] for stage in before) or any(
                vertex < count and self.units[vertex].analysis.dynamic for vertex in component
            )
            if graph.is_cyclic(component):
                band: _Band = ()
            elif component[0] < count:
                band = _band(graph.parts[component[0]])
            else:
                band = max(before)[2]  # a shared vertex goes with its last precedent
            depth = max((depth + (other not in ((), band)) for _, depth, other in before), default=0)
            for vertex in component:
                stages[vertex] = late, depth, band
        return [stages[component[0]] for component in self.components]


def _band(part: Part) -> _Band:
    unit, rect = part
    if rect.size == 1 or min(rect.height, rect.width) > 1:
        return ()
    if not unit.filled or unit.analysis.dynamic or unit.analysis.problem:
        return ()
    return unit.sheet, runs_down(rect), *extent(rect, runs_down(rect))
