"""Steps, cut down to their stale cells."""

from __future__ import annotations

from collections.abc import Mapping

from formulacl.plan.steps import Order, Step, extent, with_extent
from formulacl.plan.units import Part, Unit
from formulacl.sheet.address import Rect

Place = tuple[int, Rect]  # a sheet and cells on it


def cut_down(step: Step, stale: Mapping[Unit, Rect]) -> Step | None:
    """A recurrence is stale as a whole."""
    parts = [
        Part(unit, cells)
        for unit, rect in step.parts
        if unit in stale and (cells := rect.overlap(stale[unit]))
    ]
    return None if not parts else step if step.order is Order.RECURRENCE else step._replace(parts=parts)


def widened(planned: Step, stale: Step) -> Step:
    """A whole band over the stale lines, and over two at least. Any less would need another kernel."""
    if planned.order is not Order.PARALLEL or planned is stale:
        return stale
    ends = [end for part in stale.parts for end in extent(part.rect, stale.down)]
    first, last = extent(planned.parts[0].rect, stale.down)
    start = max(first, min(*ends, last - 2))
    stop = min(last, max(*ends, start + 2))
    whole = planned if len(planned.parts) > 1 else stale
    parts = [Part(unit, with_extent(rect, stale.down, start, stop)) for unit, rect in whole.parts]
    return planned._replace(parts=parts)
