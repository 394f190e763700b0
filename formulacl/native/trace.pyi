from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from formulacl.native.machine import Machine
from formulacl.sheet.address import Rect
from formulacl.sheet.values import Boxes

_Places: TypeAlias = NDArray[np.int32]  # a row for each: a sheet, and a rectangle's edges
# A port's cells, scenario after scenario; their number, or 0 if all share them; and whether they are raw.
_Column: TypeAlias = tuple[Boxes, int, bool]

OPERATIONS: tuple[str, ...]  # of a flat program, in the order of their numbers

class Trace:
    """The cells between inputs and outputs as one flat program. Its machine then serves only traces."""

    steps: NDArray[np.int32]  # a row for each: the operation, its result, and a, b and c
    work: int  # steps for one scenario, roughly
    may_move: bool  # some scenarios may point a reference elsewhere
    iterates: bool
    answers_as_it_is: bool  # for the workbook's own inputs
    circles: _Places  # all that an input reaches, if the workbook iterates
    is_fixed: list[int]  # of each cell of the outputs: no input reaches it
    cells: _Places  # the live ones
    groups: list[int]  # of each of those
    seeing: set[int]  # those of the groups that look at the formulas of their cells
    reads: _Places
    drawing: _Places  # all the formulas that draw
    refused: _Places  # the cells that it cannot answer for
    # Of each: the callee, or -1 for a formula and -2 for a search; the group; and its cells.
    errands: list[tuple[int, int, int, tuple[int, int, int, int]]]
    def __init__(
        self,
        machine: Machine,
        guide: object,
        inputs: Sequence[tuple[int, Rect]],
        outputs: Sequence[tuple[int, Rect]],
        differentiating: bool,
    ) -> None: ...
    def exported(self) -> tuple[Any, ...]:
        """The fields of a `FlatCode`, for a device."""
    def run_errand(self, step: int, given: Boxes, found: Boxes) -> None:
        """For a device, with a row for each lane."""
    def run(
        self,
        inputs: Sequence[_Column],
        outputs: Sequence[_Column],
        seed: int,
        numbers: Boxes | None,
        left: NDArray[np.uint8],
        weights: Sequence[_Column | None],
        slopes: Sequence[_Column | None],
        begin: int,
        end: int,
    ) -> int:
        """Runs some of the scenarios, marks those that it has no answer for, and counts its steps.

        Given the weights of outputs, it puts the derivatives of their sum in the slopes. Both are doubles.
        """
