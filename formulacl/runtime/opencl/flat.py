"""Runs a model's flat program on a device, with a lane for each scenario."""

from __future__ import annotations

import functools
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from formulacl import deadlines
from formulacl.compiler.render.flat import FlatCode, can_be_written_out, interpreting_kernel, written_kernel
from formulacl.compiler.render.source import Kernel
from formulacl.errors import DeviceError
from formulacl.runtime import costs
from formulacl.runtime.opencl import quirks
from formulacl.runtime.opencl.discovery import devices
from formulacl.runtime.opencl.driver import cl
from formulacl.runtime.opencl.environment import Environment
from formulacl.runtime.opencl.launches import Launcher
from formulacl.runtime.opencl.staging import Staging
from formulacl.sheet.column import Buffer, Span
from formulacl.sheet.values import Boxes

# A span, its cells for each scenario or 0 if all share them, and whether it holds the caller's doubles.
Column = tuple[Span, int, bool]

_CPU_BYTES = 32 << 20  # of the lanes that run together
_KEPT_BYTES = 256 << 20  # a larger buffer is freed at the end of a call
_LAUNCH_WORK = 1 << 26  # steps of a lane for each compute unit, since nothing can interrupt a launch
_LAUNCH_STEPS = 1 << 18
# A program earns a kernel of its own once it has been interpreted for as long as NVIDIA's driver takes to
# build one. So a process that ends during that build waits no longer than it has worked.
_BUILD_SECONDS_PER_STEP = 0.005


def has_a_gpu() -> bool:
    return any(device.type != "cpu" and not quirks.obstacle(device) for device in devices())


class FlatRunner:
    """Any number of threads may share one. `run_errand` fills an errand's results from its values."""

    def __init__(
        self, environment: Environment, code: FlatCode, run_errand: Callable[[int, Boxes, Boxes], None]
    ) -> None:
        self.environment, self.code, self.run_errand = environment, code, run_errand
        self.answered = 0  # scenarios
        steps = np.zeros((len(code.steps) + 1, 4), np.uint32)
        steps[:-1] = code.steps[:, 1:]
        steps[:-1, 0] = steps[:-1, 0] << 8 | code.steps[:, 0].view(np.uint32)
        self.steps = Buffer(steps.view(np.int64).ravel())
        self.lists = _end_to_end(code.list_starts, code.list_items)
        self.tables = _end_to_end(code.table_starts, code.table_items)
        self.output_cells = len(code.places_of("OUTPUT"))
        # A launch may stop before any step but those of a loop.
        self.may_stop = np.ones(len(code.steps) + 1, bool)
        for place, target in code.jumps():
            self.may_stop[min(place, target) + 1 : max(place + 1, target)] = False
        self.longest_loop = int(np.diff(np.flatnonzero(self.may_stop)).max())
        self._interpreter = interpreting_kernel(code, environment.width)
        self._own: Kernel | None = None
        self._seconds, self._may_earn_a_kernel = 0.0, environment.is_gpu and can_be_written_out(code)

    @functools.cached_property
    def _written(self) -> Kernel:
        return written_kernel(self.code)

    def prepare(self, own: bool = False) -> None:
        """Builds the interpreter, or the program's `own` kernel. One that is in the cache is always used."""
        if not self._own and (own or (self._may_earn_a_kernel and self.environment.has_built(self._written))):
            with self.environment.launching(self._written):
                self._own = self._written
        with self.environment.launching(self._own or self._interpreter):
            pass

    def run(
        self,
        inputs: Sequence[Column],
        sizes: Sequence[int],
        outputs: Sequence[Column],
        seeds: int | Boxes,
        count: int,
    ) -> Boxes:
        """Gives the lanes that have no answer. `sizes` are the inputs', and one seed is the first lane's."""
        if not self.answered:
            self.prepare()
        with self.environment.launching(self._own or self._interpreter) as launcher:
            started = time.perf_counter()
            left = _Call(self, launcher, inputs, sizes, outputs, seeds).run(count)
        self.answered += count - len(left)
        self._seconds += time.perf_counter() - started
        price = _BUILD_SECONDS_PER_STEP * len(self.code.steps)
        if self._may_earn_a_kernel and not self._own and self._seconds >= price:
            self._may_earn_a_kernel = False
            threading.Thread(target=self._build_own, name="formulacl-builder").start()
        return left

    def _build_own(self) -> None:
        try:
            self.prepare(own=True)
        except DeviceError as error:
            warnings.warn(
                f"the model stays in the interpreting kernel: {error}", RuntimeWarning, stacklevel=1
            )


def _end_to_end(starts: NDArray[np.integer], items: NDArray[np.integer]) -> Buffer:
    """As `flat_part_of` reads it, with a word for an empty last part to point at."""
    return Buffer(np.concatenate([starts + len(starts), items, [0]], dtype=np.int64))


class _Call:
    """It runs in waves of as many lanes as fit, and each wave in launches of a few steps."""

    def __init__(
        self,
        runner: FlatRunner,
        launcher: Launcher,
        inputs: Sequence[Column],
        sizes: Sequence[int],
        outputs: Sequence[Column],
        seeds: int | Boxes,
    ) -> None:
        self._runner, self._code, self._launcher = runner, runner.code, launcher
        self._inputs, self._sizes, self._outputs, self._seeds = inputs, sizes, outputs, seeds
        self._is_interpreted = launcher.kernel.name == "flat_interpret"
        self._group = launcher.loaded.group * launcher.kernel.width
        self._large: dict[str, cl.Buffer] = {}

    def run(self, count: int) -> Boxes:
        code, device, memory = self._code, self._launcher.device, self._launcher.memory
        words = 1 + sum(step for _, step, _ in (*self._inputs, *self._outputs))
        words += code.registers * self._is_interpreted + int(code.errands[:, 1::2].sum(axis=1).max(initial=0))
        most = min(_CPU_BYTES if device.type == "cpu" else device.memory // 16, memory.largest) // (8 * words)
        unbroken = costs.LOOP_TURNS * self._runner.longest_loop + len(code.steps) * (not self._is_interpreted)
        most = min(most, _LAUNCH_WORK * device.compute_units // unbroken)
        waves = -(-count // max(most, self._group * (device.compute_units if device.type == "cpu" else 1)))
        size = -(-count // max(waves * self._group, 1)) * self._group
        left = [first + self._wave(first, min(size, count - first)) for first in range(0, count, size or 1)]
        return np.concatenate([np.empty(0, np.int64), *left])

    def _room(self, purpose: str, size: int) -> cl.Buffer:
        if size <= _KEPT_BYTES:
            return self._launcher.queue.scratch(purpose, size)
        if purpose not in self._large or self._large[purpose].size < size:
            self._large[purpose] = cl.Buffer(self._runner.environment.context, cl.mem_flags.READ_WRITE, size)
        return self._large[purpose]

    def _staged(self, purpose: str, columns: Sequence[Column], first: int, lanes: int) -> Staging:
        spans = [
            Span(span.buffer, span.start + first * step, lanes * step) if step else span
            for span, step, _ in columns
        ]
        return Staging(self._launcher, spans, functools.partial(self._room, purpose))

    def _layout(self, given: Staging, found: Staging, first: int, lanes: int) -> Boxes:
        """A `flat_launch` from `lanes` on, and the columns that follow it."""
        if isinstance(self._seeds, np.ndarray):
            seeds = [0, given.starts[-1], 1, 0]
        else:
            seeds = [(self._seeds + first + 2**63) % 2**64 - 2**63, 0, 0, 0]
        sizes = [step for _, step, _ in self._outputs]
        spare = np.zeros(3 * (self._runner.output_cells - sum(sizes)), np.int64)
        columns = _cells(self._inputs, self._sizes, given), _cells(self._outputs, sizes, found), spare
        return np.concatenate([[lanes, self._code.registers, sum(self._sizes)], seeds, *columns])

    def _wave(self, first: int, lanes: int) -> Boxes:
        runner, launcher = self._runner, self._launcher
        seeds = [(Span.of(self._seeds), 1, False)] if isinstance(self._seeds, np.ndarray) else []
        given = self._staged("given", [*self._inputs, *seeds], first, lanes)
        found = self._staged("found", self._outputs, first, lanes)
        given.fill()
        fixed = self._layout(given, found, first, lanes)
        marks = np.zeros(1, np.uint8)
        unanswered = self._room("unanswered", 1 + lanes)
        cl.enqueue_fill_buffer(launcher.queue.handle, unanswered, marks, 0, 1 + lanes)
        arguments: list[Buffer | cl.Buffer] = [runner.tables, given.handle, found.handle, unanswered]
        if self._is_interpreted:
            self._interpret(fixed, arguments, lanes)
        else:
            self._launch([0, 0, 0, 0], fixed, arguments, lanes)
        found.drain()
        cl.enqueue_copy(launcher.queue.handle, marks, unanswered)
        if marks[0]:
            marks = np.empty(lanes, np.uint8)
            cl.enqueue_copy(launcher.queue.handle, marks, unanswered, src_offset=1)
        return np.flatnonzero(marks)

    def _interpret(self, fixed: Boxes, arguments: list[Buffer | cl.Buffer], lanes: int) -> None:
        runner, errands, queue = self._runner, self._code.errands, self._launcher.queue.handle
        passed = self._room("passed", 8 * lanes * int(errands[:, 1].max(initial=1)))
        results = self._room("results", 8 * lanes * int(errands[:, 3].max(initial=1)))
        files = self._room("registers", 8 * self._code.registers * self._group * -(-lanes // self._group))
        arguments = [*arguments, runner.steps, runner.lists, results, passed, files]
        start, answered = 0, [0, 0]
        for stop, errand in self._stops(lanes):
            self._launch([start, stop, *answered], fixed, arguments, lanes)
            start = stop
            if errand:
                step, taken, *answered = errand
                values, answers = np.empty((lanes, taken), np.int64), np.empty((lanes, answered[1]), np.int64)
                if taken:
                    cl.enqueue_copy(queue, values, passed)
                runner.run_errand(step, values, answers)
                cl.enqueue_copy(queue, results, answers)

    def _stops(self, lanes: int) -> Iterator[tuple[int, list[int] | None]]:
        """Where each launch ends, and the errand that it ends with."""
        may_stop, end = self._runner.may_stop, len(self._code.steps)
        most = min(max(_LAUNCH_WORK * self._launcher.device.compute_units // lanes, 1), _LAUNCH_STEPS)
        errands = {each[0] + 1: each for each in self._code.errands.tolist()}
        for stop in sorted({*errands, *range(most, end, most), end}):
            if may_stop[stop]:
                yield stop, errands.get(stop)

    def _launch(self, head: list[int], fixed: Boxes, arguments: list[Buffer | cl.Buffer], lanes: int) -> None:
        launcher, words = self._launcher, np.concatenate([head, fixed])
        deadlines.check()
        items = -(-lanes // launcher.kernel.width)
        launcher.enqueue(
            launcher.kernel.name, [launcher.queue.send("launch", words), *arguments], items, (), {}
        )
        launcher.queue.handle.finish()


def _cells(columns: Sequence[Column], sizes: Sequence[int], staging: Staging) -> Boxes:
    """A `flat_column` for each cell."""
    rows = [(start, step, raw) for start, (_, step, raw) in zip(staging.starts, columns, strict=False)]
    cells = np.repeat(np.array(rows, np.int64).reshape(-1, 3), sizes, axis=0)
    cells[:, 0] += np.arange(len(cells)) - np.repeat(np.cumsum([0, *sizes])[:-1], sizes)
    return cells.ravel()
