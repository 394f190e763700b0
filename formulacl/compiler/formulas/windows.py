"""The cells of a range as each lane of a strip sees them, to loop over or pick from."""

from __future__ import annotations

import functools
from collections.abc import Callable

from formulacl import limits
from formulacl.compiler.costs import LOOP_BUDGET, LOOPED_CELLS
from formulacl.compiler.formulas import recipes
from formulacl.compiler.formulas.feeds import Launch, Unsuitable
from formulacl.compiler.formulas.frame import Frame
from formulacl.compiler.formulas.grids import Grid
from formulacl.compiler.ir import Expr, NotCompilable
from formulacl.compiler.symbolic import SymbolicRange
from formulacl.formula.nodes import Area
from formulacl.formula.reads import covered
from formulacl.plan.steps import extent
from formulacl.sheet.address import ROWS
from formulacl.sheet.column import Span


def sliding(frame: Frame, area: Area) -> SymbolicRange:
    b, shape, down = frame.b, frame.shape(area), frame.down
    slot = frame.feeds.buffer(area, lambda launch: recipes.lines(launch, area))
    start = frame.feeds.real((area, "start"), lambda launch: extent(launch.covered(area)[1], down)[0])
    length = frame.feeds.real(
        (area, "length"), lambda launch: launch.covered(area)[1].size // recipes.breadth(launch, area)
    )

    def inside(row: Expr, column: Expr) -> Expr:
        along, across = (row, column) if down else (column, row)
        offset = b.add(b.add(b.mul(length, across), along), frame.offset)
        return b.load(slot, offset)

    frame.shapes.add("sliding window" if shape else "growing range")
    gather = functools.partial(b.gather, slot)
    return within_lines(frame, area, slot, start, length, gather, inside if shape else None)


def within_lines(
    frame: Frame,
    area: Area,
    slot: int,
    start: Expr,
    length: Expr,
    gather: Callable[[Expr], Expr],
    inside: Callable[[Expr, Expr], Expr] | None,
) -> SymbolicRange:
    """A range within a buffer of lines, each of this length, that begin at `start` on the sheet."""
    b, down, shape, sample = frame.b, frame.down, frame.shape(area), frame.first(area)
    first, last = frame.corners(area)[0 if down else 1 :: 2]
    breadth = sample.width if down else sample.height
    along = b.const(shape[not down]) if shape else b.sub(last, first)
    height, width = (along, b.const(breadth)) if down else (b.const(breadth), along)
    begin = b.sub(first, start)

    def read(row: Expr, column: Expr) -> Expr:
        line, place = (column, row) if down else (row, column)
        return gather(b.add(b.add(begin, place), b.mul(length, line)))

    flat = (lambda: (slot, begin, along)) if breadth == 1 else None
    if shape and breadth > 1 and shape[not down] == 1:
        flat = functools.partial(_crosswise, frame, area, breadth)
    if inside:
        frame.afford(sample.size)
    else:
        frame.afford(covered(area.corners, frame.member.rect).size // 2)
    return Grid(b, height, width, read, flat, read_inside=inside)


def _crosswise(frame: Frame, area: Area, breadth: int) -> tuple[int, Expr, Expr]:
    """A short range at right angles to the strip, with each lane's cells side by side."""

    def supply(launch: Launch) -> Span:
        sheet, rect = launch.covered(area)
        return Span.of(sheet.read(rect).ravel("C" if launch.down else "F"))

    return (
        frame.feeds.buffer((area, "crosswise"), supply),
        frame.b.mul(frame.position, breadth),
        frame.b.const(breadth),
    )


def fixed(frame: Frame, area: Area) -> SymbolicRange:
    b, first = frame.b, frame.first(area)
    if first.width > 256 and first.size > LOOP_BUDGET // 16:
        raise NotCompilable("its range is too large")
    if first.bottom == ROWS and first.height > LOOPED_CELLS:
        raise NotCompilable("only the host stops at the last used row of a whole column")
    frame.afford(first.size)
    short = first.size <= LOOPED_CELLS
    height = (
        b.const(first.height)
        if short
        else frame.feeds.real((area, "height"), lambda launch: launch.at(area).height)
    )
    width = b.const(first.width)
    slot = frame.feeds.buffer((area, "rows"), lambda launch: recipes.used_rows(launch, area))

    def read(row: Expr, column: Expr) -> Expr:
        return b.gather(slot, b.add(b.mul(row, width), column))

    def every_cell(launch: Launch) -> Span:
        sheet, rect = launch.covered(area)
        if rect.size > limits.ARRAY_CELLS:
            raise Unsuitable
        return Span.of(sheet.read(rect).ravel())

    def flat() -> tuple[int, Expr, Expr]:
        whole = frame.feeds.buffer((area, "every cell"), every_cell)
        return whole, b.const(0.0), b.length(whole)

    return Grid(b, height, width, read, flat)
