"""What work costs, and so where it runs. Every threshold of that kind stands here.

Work is counted in reads of one cell of a range on the tape, which take about a nanosecond each.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from formulacl.plan.steps import Order, Step, extent
from formulacl.plan.units import LONGEST_HOLE, ROWS_PER_HOLE, Part
from formulacl.records import NamedTuple
from formulacl.sheet.book import Book

if TYPE_CHECKING:
    from formulacl.compiler.ir import Expr, Program

# Calls in Python that cost as much as translating a function's body, and as loading the translator too.
CALLS_PER_TRANSLATION = 200
CALLS_PER_TRANSLATOR = 3_000
CELLS_FOR_TRANSLATOR = 10_000  # so many formulas will nearly always come to need it

# Under `auto`, a workbook with fewer cells in long groups never uses a device.
DEVICE_CELLS = 200_000
DRIVER = 100_000_000  # loading it
# What a kernel gains on the tape: for a cell, for a cell of a recurrence, and for one operation in one lane.
CELL_GAIN, RECURRENT_GAIN, OPERATION_GAIN = 15, 250, 0.15
LOOP_TURNS = 10  # as a guess
NATIVE_OPERATIONS = 20_000  # that a call of a plugin's OpenCL is worth, since the tape leaves it to Python
# A step with fewer cells is done on the host before a device has been told of it.
KERNEL_CELLS = 20_000
# A driver takes most of a second to build a kernel, so on a forced device smaller steps share one that
# interprets the IR, but for a few of the largest.
LARGEST_STEPS = 8
MOST_KERNELS = 12
# Launching a program that is lowered already.
LAUNCH = 400_000
FEWEST_LINES = 16


class Costs(NamedTuple):
    """As in native/costs.hpp, which picks the groups that are planned as kernels."""

    cell: float  # of a cell on the tape, less what lanes would save
    python_cell: float
    set_up: float  # of a strip: lowering it, and its first launch
    long_read: float  # a cell that reads this much is planned too, so that an edit can pass it by
    most_lesser: int  # of those
    small_cells: int = 0  # a workbook with no more formulas
    most_lesser_if_small: int = 0
    sampled_groups: int = 0  # where there are too many, the longest few
    sampled_strips: int = 0  # in all of them
    fewest_lines: int = FEWEST_LINES
    longest_hole: int = LONGEST_HOLE
    rows_per_hole: int = ROWS_PER_HOLE


USUAL = Costs(cell=400, python_cell=2_000, set_up=4_000_000, long_read=KERNEL_CELLS, most_lesser=256)
# Lowering a short group takes as long as the tape needs for a whole model, so a forced device gets all of
# them only if they are few, or if the workbook is small.
FORCED = USUAL._replace(
    cell=2_000,  # so that 2,000 lines make any group long
    long_read=0,
    most_lesser=200,
    small_cells=10_000,
    most_lesser_if_small=500,
    sampled_groups=4,
    sampled_strips=32,
)


def least_gain(step: Step) -> int:
    """From a kernel, in place of the tape."""
    return step.size * (RECURRENT_GAIN if step.order is Order.RECURRENCE else CELL_GAIN)


def gain(steps: Iterable[Step], programs: Iterable[tuple[Program, int]]) -> float:
    """As `least_gain`, or more if the steps' programs are long or have loops. Each comes with its lanes."""
    from formulacl.compiler.ir import Op

    def operations(body: list[Expr]) -> int:
        return sum(
            (NATIVE_OPERATIONS if node.op is Op.NATIVE else 1)
            + (operations(node.body) * (LOOP_TURNS if node.op is Op.LOOP else 1) if node.body else 0)
            for node in body
        )

    work = sum(operations(program.body) * lanes for program, lanes in programs if lanes > 1)
    return max(sum(map(least_gain, steps)), work * OPERATION_GAIN)


def repays_a_launch(step: Step, book: Book) -> bool:
    start, stop = extent(step.parts[0].rect, step.down)
    if stop - start < FEWEST_LINES:
        return False
    if step.size * USUAL.cell >= LAUNCH:
        return True
    return sum(part.size * (USUAL.cell + cells_read(part, book)) for part in step.parts) >= LAUNCH


def cells_read(part: Part, book: Book) -> int:
    """By its last cell."""
    row, column = (part.rect.bottom - 1, part.rect.right - 1) if part.unit.filled else part.rect.first
    return sum(
        book.sheets[area.sheet].used_part(area.corners.at(row, column)).size
        for area in part.unit.analysis.reads
        if not area.corners.is_cell
    )
