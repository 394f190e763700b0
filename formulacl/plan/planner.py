"""From a workbook's groups to ordered steps."""

from __future__ import annotations

import functools
from collections.abc import Callable

from formulacl.plan.analysis import Analysis
from formulacl.plan.cycles import untangle
from formulacl.plan.graph import Graph, components
from formulacl.plan.steps import Order, Step, extent, runs_down
from formulacl.plan.units import Part, find_units
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Group

_Band = tuple[int, ...]  # a sheet, a direction and an extent; empty for what joins no band
_Stage = tuple[bool, int, _Band]  # whether it is late, its depth and its band
_FIRST: _Stage = False, 0, ()


class Plan:
    """`graph.parts` are the whole units. `components` and `steps` both put precedents first."""

    def __init__(self, book: Book, analysis_of: Callable[[int, Group], Analysis]) -> None:
        self.units = [unit for sheet in book.sheets for unit in find_units(sheet, analysis_of)]
        self._order()
        while _split_circular_arrays(self.steps):
            self._order()
        self.formula_cells = sum(part.size for part in self.graph.parts)
        self.problems = [unit for unit in self.units if unit.analysis.problem]

    def _order(self) -> None:
        self.graph = Graph([Part(unit, unit.rect) for unit in self.units])
        self.steps = ordered_steps(self.graph, by_cell=True)

    @functools.cached_property
    def components(self) -> list[list[int]]:
        """Found again on demand, since most plans are run once and never need them."""
        return components(self.graph.precedents)


def _split_circular_arrays(steps: list[Step]) -> bool:
    """Make filled formulas of the array formulas on cycles, and say whether there were any."""
    units = [unit for step in steps if step.order is Order.CYCLE for unit, _ in step.parts]
    found = False
    for unit in units:
        if unit.analysis.by_element and (element := unit.analysis.by_element()):
            unit.analysis, unit.filled, found = element, True, True
    return found


def ordered_steps(graph: Graph, by_cell: bool) -> list[Step]:
    """Sorting by stage keeps precedents first, and brings each band together.

    What depends on a dynamic formula goes last, so that such a formula seldom meets a stale cell.
    """
    stages = [_FIRST] * len(graph.precedents)
    staged: dict[_Stage, tuple[_Stage, list[Step]]] = {}
    for component in components(graph.precedents):
        cyclic, parts = graph.is_cyclic(component), graph.members(component)
        before = {stages[other] for vertex in component for other in graph.precedents[vertex]}
        if cyclic:
            stage = _stage_after(before, any(part.unit.analysis.dynamic for part in parts), ())
        elif parts:
            stage = _stage_after(before, parts[0].unit.analysis.dynamic, _band(parts[0]))
        else:
            stage = _stage_after(before, False, max(before)[2])  # a shared vertex joins its last precedent
        stage, steps = staged.get(stage) or staged.setdefault(stage, (stage, []))
        for vertex in component:
            stages[vertex] = stage
        if cyclic:
            steps += untangle(parts, by_cell)
        elif parts:
            steps.append(Step((parts[0],), Order.PARALLEL, runs_down(parts[0].rect)))
    ordered: list[Step] = []
    for (_, _, band), steps in sorted(staged.values()):
        ordered += [Step([step.parts[0] for step in steps], down=bool(band[1]))] if band and steps else steps
    return ordered


def _stage_after(before: set[_Stage], late: bool, band: _Band) -> _Stage:
    deepest = 0
    for was_late, depth, other in before:
        late |= was_late
        deepest = max(deepest, depth + (other not in ((), band)))
    return late, deepest, band


def _band(part: Part) -> _Band:
    unit, rect = part
    if rect.size == 1 or min(rect.height, rect.width) > 1:
        return ()
    if not unit.filled or unit.analysis.dynamic or unit.analysis.problem:
        return ()
    return unit.sheet, runs_down(rect), *extent(rect, runs_down(rect))
