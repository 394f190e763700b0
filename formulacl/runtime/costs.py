"""What work costs, and so where it runs. Every threshold of that kind stands here.

Work is counted in reads of one cell of a range on the tape, which take about a nanosecond each.
"""

from __future__ import annotations

from formulacl.plan.steps import Step, extent
from formulacl.plan.units import Part
from formulacl.records import NamedTuple
from formulacl.sheet.book import Book

# Calls in Python that cost as much as translating a function's body, and as loading the translator too.
CALLS_PER_TRANSLATION = 200
CALLS_PER_TRANSLATOR = 3_000
CELLS_FOR_TRANSLATOR = 10_000  # so many formulas will nearly always come to need it

# Under `auto`, a workbook with fewer cells in long groups never uses a device.
DEVICE_CELLS = 200_000
# Loading the driver takes as long as the host needs for this many. A recurrence's count double.
DRIVER_CELLS = 500_000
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


USUAL = Costs(cell=400, python_cell=2_000, set_up=4_000_000, long_read=KERNEL_CELLS, most_lesser=256)
# Each launch costs as much as thousands of cells on the tape, so a forced device gets only so many groups.
FORCED = USUAL._replace(long_read=0, most_lesser=500)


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
