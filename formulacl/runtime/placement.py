"""Decides where each step runs."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from formulacl.errors import DeviceError
from formulacl.plan.steps import Order, Step
from formulacl.runtime import costs
from formulacl.sheet.book import Book

if TYPE_CHECKING:
    from formulacl.compiler.executor import Executor
    from formulacl.compiler.ir import Program
    from formulacl.runtime.opencl.environment import Environment


def warm_up(device: str, path: str) -> None:
    """Start loading the OpenCL driver while a file that will probably need it is being read."""
    from formulacl.runtime.opencl import choose
    from formulacl.xlsx.estimate import estimated_formulas

    if device != "host" and (device != "auto" or estimated_formulas(path) > costs.DRIVER_CELLS):
        Placement.has_loaded_a_driver = True
        choose.preload(device)


def gains_from_a_device(wide_cells: int, recurrent_cells: int) -> bool:
    """Of a workbook with so many cells in long groups, and so many of those in recurrences."""
    if wide_cells <= costs.DEVICE_CELLS:
        return False
    return Placement.has_loaded_a_driver or wide_cells + recurrent_cells > costs.DRIVER_CELLS


def suits_a_kernel(step: Step) -> bool:
    """Whether `auto` gives it to any device."""
    return step.order in (Order.PARALLEL, Order.RECURRENCE) and step.size >= costs.KERNEL_CELLS


class Placement:
    """`device` is as `formulacl.load` takes it. It is opened on first use."""

    has_loaded_a_driver = False  # in this process

    def __init__(self, device: Any) -> None:
        self.device = device
        self.forced = device not in ("auto", "host")
        self.environment: Environment | None = None
        self.note: str | None = None
        self._opened_by = 0

    def open(
        self, worth_it: bool, programs: Callable[[], Iterable[tuple[Program, int]]] | None = None
    ) -> None:
        """`programs` gives those that `auto` is about to run, with their lanes."""
        if self._opened_by not in (0, os.getpid()) and self.environment:
            self.environment, self._opened_by = None, 0  # a context does not survive a fork
        if self._opened_by or not (self.forced or (self.device == "auto" and worth_it)):
            return
        from formulacl.runtime.opencl import choose

        if programs and not self.forced:
            choose.build_ahead(programs)
        self.environment = choose.open_device(self.device) if self.forced else choose.automatic()
        self._opened_by, Placement.has_loaded_a_driver = os.getpid(), True
        if self.environment is None:
            self.note = choose.why_no_device()

    def give_up(self, error: DeviceError) -> None:
        """Under `auto`, a device that fails is left, and the host takes over."""
        if self.forced:
            raise error
        warnings.warn(f"calculating on the host instead: {error}", RuntimeWarning, stacklevel=2)
        self.note = str(error)
        self.environment = None

    def close(self) -> None:
        if self.environment and self._opened_by == os.getpid():
            self.environment.close()
        self.environment, self._opened_by = None, 0

    @property
    def prices(self) -> costs.Costs:
        return costs.FORCED if self.forced else costs.USUAL

    def executor(self, step: Step, book: Book) -> Executor | None:
        """What runs a wide stage's step as programs. None leaves it to the tape, cell by cell."""
        if self.forced:
            return self.environment
        if not costs.repays_a_launch(step, book):
            return self.environment if self._reads_resident(step, book) else None
        return self.environment if self.environment and suits_a_kernel(step) else self.lanes

    def why_host(self) -> str:
        """Of a step that could run in a kernel."""
        if self.device == "host":
            return "the host was asked for"
        if self.forced:
            return "a device gets only the largest of so many short groups"
        return (
            self.note
            or f"the {'step' if self.environment else 'workbook'} is too small to gain from a device"
        )

    def _reads_resident(self, step: Step, book: Book) -> bool:
        """Whether a cell sums up long columns, which are better left in a GPU's memory."""
        if not (self.environment and self.environment.is_gpu) or step.parts[0].rect.size > 1:
            return False
        return costs.cells_read(step.parts[0], book) >= costs.KERNEL_CELLS

    @functools.cached_property
    def lanes(self) -> Executor:
        from formulacl.runtime.tape.executor import TapeExecutor

        return TapeExecutor()
