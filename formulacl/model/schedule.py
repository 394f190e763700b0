"""Joins the live steps into loops, so that values pass from formula to formula in registers."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np

from formulacl.formula.reads import covered, wraps
from formulacl.model.layout import Layout
from formulacl.plan.steps import Order, Step, extent, runs_down, with_extent
from formulacl.plan.units import Part

_MOST_FUSED = 24  # strips
_SHORTEST = 4  # cells that are worth a loop


def batched(steps: Iterable[Step], layout: Layout) -> Iterator[Step]:
    """Gathers single cells that have the same formula, and do not wait for each other, into CELLS steps."""

    def formula(cell: Part) -> Hashable:
        return cell.unit.sheet, cell.unit.group.kind, cell.unit.analysis.tree

    for is_single, run in itertools.groupby(steps, _is_single):
        if not is_single:
            yield from run
            continue
        cells, batches = [step.parts[0] for step in run], []
        for level in _levels(cells, layout) if len(cells) >= _SHORTEST else ():
            alike = defaultdict(list)
            for cell in level:
                alike[formula(cell)].append(cell)
            batches += [Step(parts, Order.CELLS) for parts in alike.values() if len(parts) >= _SHORTEST]
            batches += [Step([cell]) for parts in alike.values() if len(parts) < _SHORTEST for cell in parts]
        # If nothing was gathered, the plan's order keeps fewer values waiting.
        yield from batches if 0 < len(batches) < len(cells) else (Step([cell]) for cell in cells)


def _levels(cells: Sequence[Part], layout: Layout) -> list[list[Part]]:
    """The cells of each level read only those of earlier levels."""
    after = np.zeros(len(layout.numeric), np.int64)  # the first level that may read each live cell
    levels: defaultdict[int, list[Part]] = defaultdict(list)
    for cell in cells:
        unit, rect = cell
        read = [layout.numbers(area.sheet, covered(area.corners, rect)) for area in unit.analysis.reads]
        level = max((int(after[numbers].max(initial=0)) for numbers in read), default=0)
        after[layout.numbers(unit.sheet, rect)] = level + 1
        levels[level].append(cell)
    return list(levels.values())


def _is_single(step: Step) -> bool:
    return step.order is Order.PARALLEL and step.parts[0].rect.size == 1


def fused(steps: Iterable[Step]) -> Iterator[list[Step]]:
    """Runs of steps that one recurrence can calculate: a row of a plan seldom reads later months."""
    run: list[Step] = []
    for step in steps:
        if run and _joins(run, step):
            run.append(step)
        elif run and not _is_long(step) and not any(_reads(part, run) for part in step.parts):
            yield [step]
        else:
            if run:
                yield run
            run = [step]
            if not _is_long(step):
                yield run
                run = []
    if run:
        yield run


def as_recurrence(run: Sequence[Step]) -> Step:
    return Step([part for step in run for part in step.parts], Order.RECURRENCE, _runs_down(run[0]))


def segments(step: Step) -> Iterator[Step]:
    """A recurrence in pieces whose parts are equally long. A single line comes cell by cell."""
    if step.order is not Order.RECURRENCE:
        yield step
        return
    down = step.down
    pieces = [Part(part.unit, rect) for part in step.parts for rect in part.pieces()]
    ends = sorted({end for piece in pieces for end in extent(piece.rect, down)})
    for start, stop in list(itertools.pairwise(ends))[:: -1 if step.backward else 1]:
        cut = [(unit, rect.overlap(with_extent(rect, down, start, stop))) for unit, rect in pieces]
        parts = [Part(unit, rect) for unit, rect in cut if rect]
        if stop - start == 1:
            yield from (Step([part]) for part in parts)
        elif parts:
            yield step._replace(parts=parts)


def _runs_down(step: Step) -> bool:
    return step.down if step.order is Order.RECURRENCE else runs_down(step.parts[0].rect)


def _lies_along(step: Step, down: bool) -> bool:
    """Whether it is made of plain strips, which a recurrence in this direction can calculate."""
    if step.order in (Order.CYCLE, Order.CELLS) or step.backward:
        return False
    if step.order is Order.RECURRENCE and step.down != down:
        return False
    return all(
        unit.filled and not unit.holes and (rect.width if down else rect.height) == 1
        for unit, rect in step.parts
    )


def _is_long(step: Step) -> bool:
    return _lies_along(step, _runs_down(step)) and step.parts[0].rect.size >= _SHORTEST


def _joins(run: list[Step], step: Step) -> bool:
    down = _runs_down(run[0])
    parts = [part for each in run for part in each.parts]
    if len(parts) + len(step.parts) > _MOST_FUSED or not _lies_along(step, down):
        return False
    # Each line over which the strips differ repeats their code.
    lines = [extent(part.rect, down) for part in (*parts, *step.parts)]
    first, last = min(start for start, _ in lines), max(stop for _, stop in lines)
    if any(end not in (first, first + 1, last - 1, last) for ends in lines for end in ends):
        return False
    return not any(_looks_ahead(part, parts, down) for part in step.parts)


def _looks_ahead(part: Part, others: Sequence[Part], down: bool) -> bool:
    line = extent(part.rect, down)[0]  # a reference moves no faster than its cell, so it leads by most here
    for area in part.unit.analysis.reads:
        if wraps(area.corners, part.rect):
            return True
        whole = covered(area.corners, part.rect)
        reach = extent(covered(area.corners, with_extent(part.rect, down, line, line + 1)), down)[1]
        for unit, rect in others:
            if (
                unit.sheet == area.sheet
                and whole.overlap(rect)
                and min(reach, extent(rect, down)[1]) > line + 1
            ):
                return True
    return False


def _reads(part: Part, run: Sequence[Step]) -> bool:
    return any(
        area.sheet == unit.sheet and covered(area.corners, part.origin).overlap(rect)
        for step in run
        for unit, rect in step.parts
        for area in part.unit.analysis.reads
    )
