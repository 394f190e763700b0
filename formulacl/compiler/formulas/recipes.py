"""What a launch reads from its sheets to feed a program's references."""

from __future__ import annotations

from typing import cast

from formulacl.compiler.formulas.feeds import Launch
from formulacl.formula.nodes import Area
from formulacl.plan.steps import with_extent
from formulacl.sheet.column import Span


def coordinate(area: Area, side: int, mixed: bool, launch: Launch) -> float:
    """Of a reference in the first lane. Where only one end moves, the ends keep their written order."""
    rect, axis = launch.at(area), side % 2
    ends = [rect[axis], rect[axis + 2] - 1]
    if mixed and axis != launch.down:
        first, last, first_fixed, _ = cast(Area, launch.node(area)).corners.along(launch.down)
        if (ends[0] != first) if first_fixed else (ends[1] != last):
            ends.reverse()
    return float(ends[side // 2])


def breadth(launch: Launch, area: Area) -> int:
    return launch.at(area).width if launch.down else launch.at(area).height


def box_of(launch: Launch, area: Area) -> int:
    sheet, rect = launch.covered(area)
    return int(sheet.read(rect)[0, 0])


def lines(launch: Launch, area: Area) -> Span:
    """All that a reference meets, in lines that run along the strip."""
    sheet, rect = launch.covered(area)
    return sheet.span(rect) if launch.down else Span.of(sheet.read(rect).ravel())


def used_rows(launch: Launch, area: Area) -> Span:
    """In row order, without the blank rows at the end."""
    sheet, rect = launch.covered(area)
    rect = with_extent(rect, True, rect.top, max(sheet.used_part(rect).bottom, rect.top + 1))
    return sheet.span(rect) if rect.width == 1 else Span.of(sheet.read(rect).ravel())
