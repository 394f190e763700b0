"""Chooses where a model's trace runs, and keeps a device that `auto` opens out of the callers' way."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from formulacl.errors import DeviceError
from formulacl.model.chunks import Chunk, as_word
from formulacl.model.workspace import Workspace
from formulacl.runtime.placement import Placement
from formulacl.xlsx.threads import usable_cores

if TYPE_CHECKING:
    from formulacl.compiler.render.flat import FlatCode
    from formulacl.runtime.opencl.environment import Environment
    from formulacl.runtime.opencl.flat import FlatRunner

# The host takes so many steps in about the time of a launch, and in a good part of a device's opening.
_WORTH_A_LAUNCH = 1_000_000
_WORTH_A_DEVICE = 2_000_000_000


class Devices:
    def __init__(self, device: Any) -> None:
        self.placement = Placement(device)
        self._work = 0
        # The processes in which `auto` has begun to open a device, and has finished. Neither survives a fork.
        self._opening_in = self._ready_in = 0
        self._callers: dict[object, Environment] = {}
        self._lock = threading.RLock()

    def run(self, space: Workspace, chunk: Chunk) -> None:
        """With its arrays on the host."""
        device = self._chosen(space, len(chunk.numbers))
        if device is None:
            return space.run(chunk)
        try:
            return self.run_on(device, space, chunk)
        except DeviceError as error:
            self.placement.give_up(error)
            return space.run(chunk)

    def run_on(self, device: Environment, space: Workspace, chunk: Chunk) -> None:
        """The host takes the scenarios that the device leaves."""
        numbers, seed = chunk.numbers, as_word(chunk.seed)
        if not len(numbers):
            return
        seeds = as_word(seed + numbers.start) if isinstance(numbers, range) else np.int64(seed) + numbers
        sizes = [rect.size for _, rect in space.usual.extract.inputs]
        runner = _runner(device, space)
        left = space.usual.in_batches(
            lambda: runner.run(chunk.inputs, sizes, chunk.outputs, seeds, len(numbers))
        )
        space.counts["on a device"] += len(numbers) - len(left)
        if len(left):
            space.run(few := chunk.picked(left))
            chunk.put_back(left, few)

    def _chosen(self, space: Workspace, scenarios: int) -> Environment | None:
        """Earlier calls count, so a model that is often given much work moves to a GPU."""
        if self.placement.device != "auto":
            return self.for_large_calls()
        if (work := space.usual.trace.work * scenarios) < _WORTH_A_LAUNCH:
            return None
        self._work += work
        if self._work >= _WORTH_A_DEVICE and self._opening_in != os.getpid():
            self._opening_in = os.getpid()
            threading.Thread(target=self._open, args=[_code(space)], name="formulacl-builder").start()
        if (device := self.for_large_calls()) is None:
            return None
        from formulacl.compiler.render.flat import repays

        return device if repays(_runner(device, space).code, scenarios, usable_cores()) else None

    def for_large_calls(self) -> Environment | None:
        if self.placement.device == "auto":
            return self.placement.environment if self._ready_in == os.getpid() else None
        with self._lock:
            self.placement.open(worth_it=True)
            return self.placement.environment

    def _open(self, code: FlatCode) -> None:
        """A processor's device is no quicker than the host's own code."""
        from formulacl.runtime.opencl import choose

        try:
            choose.require_pyopencl()
        except DeviceError:
            return
        from formulacl.runtime.opencl.flat import FlatRunner, has_a_gpu

        try:
            self.placement.open(has_a_gpu())
            # The process waits for this thread at its end, so it then starts nothing more.
            if (device := self.placement.environment) and threading.main_thread().is_alive():
                FlatRunner(device, code, lambda *_: None).prepare()
                self._ready_in = os.getpid()
        except DeviceError as error:
            self.placement.give_up(error)

    def holding(self, array: Any) -> Environment:
        """An environment in the context of a pyopencl array."""
        from formulacl.runtime.opencl.choose import open_device

        with self._lock:
            own = self.for_large_calls() if not isinstance(self.placement.device, str | int) else None
            if own and own.context == array.context:
                return own
            if array.context not in self._callers:
                self._callers[array.context] = open_device(array.queue or array.context)
            return self._callers[array.context]


def source_of(space: Workspace) -> str:
    """The kernel that a GPU comes to run."""
    from formulacl.compiler.render.flat import can_be_written_out, interpreting_kernel, written_kernel
    from formulacl.compiler.render.source import assemble

    code = _code(space)
    return assemble([written_kernel(code) if can_be_written_out(code) else interpreting_kernel(code, 1)])


def _code(space: Workspace) -> FlatCode:
    from formulacl.compiler.render.flat import FlatCode

    return FlatCode(*space.usual.trace.exported())


def _runner(device: Environment, space: Workspace) -> FlatRunner:
    from formulacl.runtime.opencl.flat import FlatRunner

    if device not in space.runners:
        space.runners[device] = FlatRunner(device, _code(space), space.usual.trace.run_errand)
    return space.runners[device]
