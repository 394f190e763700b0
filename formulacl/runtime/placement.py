"""Decides where each step runs."""

from __future__ import annotations

import functools
import os
import time
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from formulacl.errors import DeviceError
from formulacl.plan.steps import Order, Step
from formulacl.runtime import costs
from formulacl.sheet.book import Book

if TYPE_CHECKING:
    from formulacl.compiler.executor import Executor
    from formulacl.compiler.ir import Program
    from formulacl.runtime.opencl import ahead
    from formulacl.runtime.opencl.environment import Environment

    Programs = Callable[[Sequence[Step]], Sequence[tuple[Program, int]]]  # of steps, with their lanes

_LOOK_SECONDS = 0.5  # between looks at whether a device is due, which take milliseconds


def suits_a_kernel(step: Step) -> bool:
    """Whether `auto` gives it to any device."""
    return step.order in (Order.PARALLEL, Order.RECURRENCE) and step.size >= costs.KERNEL_CELLS


class Placement:
    """`device` is as `formulacl.load` takes it. It is opened on first use."""

    has_loaded_a_driver = False  # in this process
    forgone = 0  # what kernels would have gained so far

    def __init__(self, device: Any) -> None:
        self.device = device
        self.forced = device not in ("auto", "host")
        self.environment: Environment | None = None
        self.note: str | None = None
        self._opened_by = 0
        self._delay: str | None = None  # why `auto` is still waiting for a device
        self._next_look = 0.0

    def open(self, worth_it: bool) -> None:
        """It waits for the self-test, and later for each build."""
        if not self._is_decided() and (self.forced or (self.device == "auto" and worth_it)):
            self._open()

    def open_for(self, steps: Sequence[Step], programs: Programs) -> None:
        """Under `auto`, once these long steps gain from a device, and their kernels have been built."""
        if self._is_decided() or time.monotonic() < self._next_look:
            return
        if sum(step.size for step in steps) <= costs.DEVICE_CELLS:
            return
        if not (wanted := programs(suited := list(filter(suits_a_kernel, steps)))):
            return
        from formulacl.runtime.opencl import ahead

        order, delay = ahead.Order(suited, wanted) if ahead.IS_POSSIBLE else None, None
        if Placement.has_loaded_a_driver or Placement.forgone + costs.gain(suited, wanted) >= costs.DRIVER:
            if not (delay := self._open_if_built(order)):
                return
        elif order:
            order.place_once()
        self.note = delay if delay != self._delay else None
        self._delay, self._next_look = delay, time.monotonic() + _LOOK_SECONDS

    def _is_decided(self) -> bool:
        if self._opened_by not in (0, os.getpid()) and self.environment:
            self.environment, self._opened_by = None, 0  # a context does not survive a fork
        return bool(self._opened_by)

    def _open(self) -> None:
        from formulacl.runtime.opencl import choose

        self.environment = choose.open_device(self.device) if self.forced else choose.automatic()
        self._opened_by, Placement.has_loaded_a_driver = os.getpid(), True
        self._delay = None
        if self.environment is None:
            self.note = choose.why_no_device()

    def _open_if_built(self, order: ahead.Order | None) -> str | None:
        """Or else places the order, and says so. Without one, builds are waited for."""
        if order and (delay := order.delay()):
            return delay
        self._open()
        try:
            if order and self.environment:
                from formulacl.runtime.opencl import opening

                if not opening.has_built(self.environment, order.programs):
                    self.close()
                    return order.place()
        except DeviceError as error:
            self.give_up(error)
        return None

    def count_run(self, step: Step, executor: Executor) -> None:
        if self.device == "auto" and executor is not self.environment and suits_a_kernel(step):
            Placement.forgone += costs.least_gain(step)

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
            return "a device gets only the longest of so many short groups"
        return (
            self.note
            or self._delay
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
