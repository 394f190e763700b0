"""Orders a cycle of groups, which is rarely a cycle of cells."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from formulacl.formula.reads import covered, wraps
from formulacl.plan.graph import Graph, components
from formulacl.plan.steps import Order, Step, extent, runs_down, with_extent
from formulacl.plan.units import Part
from formulacl.sheet.address import Rect

_MOST_COMPARISONS = 50  # for each strip of a recurrence, on average


def untangle(parts: Sequence[Part], by_cell: bool) -> Iterator[Step]:
    """Take blocks apart into strips, and make recurrences of those that still feed each other.

    Where that cannot be done, their cells are ordered if `by_cell`, and otherwise left as one CYCLE.
    """
    down = sum(part.rect.height for part in parts) >= sum(part.rect.width for part in parts)
    graph = Graph([strip for part in parts for strip in part.strips(down)])
    for component in components(graph.precedents):
        strips = graph.members(component)
        if not graph.is_cyclic(component):
            yield from (Step([strip], down=runs_down(strip.rect)) for strip in strips)
        elif step := recurrence(strips, down):
            yield step
        else:
            yield from _cell_steps(strips) if by_cell else [Step(strips, Order.CYCLE)]


def recurrence(strips: list[Part], down: bool) -> Step | None:
    if not all(strip.unit.filled and not strip.unit.analysis.problem for strip in strips):
        return None
    if any(strip.unit.analysis.dynamic for strip in strips):
        return None
    graph = Graph(strips)
    for backward in (False, True):
        same_line = _same_line_precedents(graph, down, backward)
        if same_line is not None:
            order = components(same_line)
            if len(order) == len(strips):
                return Step([strips[vertex] for (vertex,) in order], Order.RECURRENCE, down, backward)
    return None


def _same_line_precedents(graph: Graph, down: bool, backward: bool) -> list[list[int]] | None:
    """For each strip, those whose cell on the same line it reads. None if one reads a later line."""
    vertices = {strip: vertex for vertex, strip in enumerate(graph.parts)}
    precedents: list[list[int]] = [[] for _ in graph.parts]
    budget = _MOST_COMPARISONS * len(vertices) + 10_000
    for strip, vertex in vertices.items():
        start, stop = extent(strip.rect, down)
        for area in strip.unit.analysis.reads:
            if wraps(area.corners, strip.rect):
                return None
            # A reference moves no faster than its cell, so it leads by most on the first line.
            line = stop - 1 if backward else start
            low, high = extent(covered(area.corners, with_extent(strip.rect, down, line, line + 1)), down)
            for other in graph.overlapping(area.sheet, covered(area.corners, strip.rect)):
                first, last = extent(other.rect, down)
                lead = line - max(low, first) if backward else min(high, last) - 1 - line
                budget -= 1
                if lead > 0 or budget < 0 or (lead == 0 and other == strip):
                    return None
                if lead == 0 and first < stop and start < last:
                    precedents[vertex].append(vertices[other])
    return precedents


def _cell_steps(strips: list[Part]) -> Iterator[Step]:
    cells = [
        Part(strip.unit, Rect.cell(*cell)) for strip in strips if strip.unit.filled for cell in strip.cells()
    ]
    cells += [strip for strip in strips if not strip.unit.filled]
    cells.sort(key=lambda cell: (cell.unit.sheet, cell.rect))
    graph = Graph(cells)
    for cyclic, run in itertools.groupby(components(graph.precedents), graph.is_cyclic):
        if cyclic:
            yield from (Step(graph.members(component), Order.CYCLE) for component in run)
        elif ordered := [cell for component in run for cell in graph.members(component)]:
            yield Step(ordered, Order.CELLS)
