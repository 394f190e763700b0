"""Runs programs on one device. Any number of threads may share an environment."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from formulacl.compiler.executor import MAX_BUFFERS, Summary
from formulacl.compiler.ir import Flag, Op, Program
from formulacl.compiler.render.bytecode import interpreter_kernel
from formulacl.compiler.render.source import Kernel, library_file, summarise_kernel
from formulacl.errors import DeviceError, InputError
from formulacl.functions.core.pooled import BLOCK
from formulacl.runtime.opencl import quirks
from formulacl.runtime.opencl.batches import in_batches
from formulacl.runtime.opencl.builds import Builds, Loaded, built_ahead
from formulacl.runtime.opencl.chunks import chunk_lanes, chunks
from formulacl.runtime.opencl.driver import cl, has_forked, reporting
from formulacl.runtime.opencl.launches import Launcher, never_empty
from formulacl.runtime.opencl.memory import Memory
from formulacl.runtime.opencl.prepared import prepared
from formulacl.runtime.opencl.profile import Profile
from formulacl.runtime.opencl.queues import Queue
from formulacl.sheet.column import Buffer, Span

if TYPE_CHECKING:
    from pyopencl.array import Array

_BATCH = 12  # each kernel's cache entry holds the binary of its whole batch


class Environment:
    """An `Executor`. `width` and `in_place` override what suits the device."""

    def __init__(
        self,
        builds: Builds,
        queue: cl.CommandQueue | None = None,
        *,
        width: int | None = None,
        in_place: bool | None = None,
    ) -> None:
        self._builds, self.device, self.context = builds, builds.device, builds.context
        self.name, self.is_gpu = self.device.name, self.device.type != "cpu"
        self.width = width or self.device.width
        self.kernels_built = self.kernels_cached = 0
        self.is_open = True
        self.profile = Profile()
        in_place = quirks.works_in_host_memory(self.device) if in_place is None else in_place
        self.memory = Memory(self.device, self.context, self.profile, in_place)
        self._callers_queue = queue
        self._idle = [Queue(self.context, queue, in_place)] if queue else []
        self._counted: set[tuple[str, int]] = set()

    @property
    def transfer_seconds(self) -> float:
        return self.profile.seconds("transfer")

    def prepare(self, programs: Iterable[Program | tuple[Program, int]]) -> None:
        """Loads or builds the kernels of programs, each alone or with its lanes. Together is quicker."""
        with reporting(self.name):
            for batch in in_batches(programs, self.width):
                self._obtain(batch)

    def run(
        self,
        program: Program,
        spans: Sequence[Span],
        scalars: Sequence[int],
        lanes: int,
        *,
        interpret: bool = False,
    ) -> Flag:
        assert len(spans) == program.buffers <= MAX_BUFFERS and len(scalars) >= program.scalars
        if lanes <= 0:
            return Flag(0)
        with reporting(self.name), self._queue() as queue:
            known = prepared(program)
            if interpret and Op.NATIVE not in known.operations:
                kernel = interpreter_kernel(self.width)
            else:
                kernel = known.kernel(1 if lanes == 1 or known.is_narrow else self.width)
            launcher, flags = self._launcher(queue, kernel), Flag(0)
            for first, stop, part in self._chunks(program, spans, lanes):
                flags |= launcher.run(known, part, scalars, range(first, stop))
            return flags

    def summarise(self, span: Span) -> Summary:
        if not span.length:
            return Summary(0.0, 0, np.inf, -np.inf, 0, 0.0)
        with reporting(self.name), self._queue() as queue:
            launcher = self._launcher(queue, summarise_kernel(self.width))
            parts: Iterable[Span] = [span]
            if not self.memory.fits([span.buffer.array.nbytes]):
                step = max(min(self.memory.largest, self.memory.budget) // (8 * BLOCK), 1) * BLOCK
                parts = (Span.of(span.current()[at : at + step]) for at in range(0, span.length, step))
            blocks = np.concatenate([launcher.summarise(part) for part in parts])
        reals, errors = blocks.view(np.float64), blocks[:, 4][blocks[:, 4] != 0]
        with np.errstate(all="ignore"):
            total = float(reals[:, 0].cumsum()[-1])
        least, greatest = float(reals[:, 2].min()), float(reals[:, 3].max())
        error, lasts = int(errors[0]) if len(errors) else 0, reals[blocks[:, 1] != 0, 5]
        last = float(lasts[-1]) if len(lasts) else 0.0
        return Summary(total, int(blocks[:, 1].sum()), least, greatest, error, last)

    def running(self, span: Span, measure: str) -> Span | None:
        """The kernel saves the copies to the host and back. Without those, NumPy is as quick, and unbuilt."""
        sizes = [span.buffer.array.nbytes, 8 * span.length]
        if self.memory.in_place or span.length <= BLOCK or not self.memory.fits(sizes):
            return None
        with reporting(self.name), self._queue() as queue:
            blocks = self._launcher(queue, summarise_kernel(self.width)).summarise(span)
            kernel = Kernel("scan", self.width, frozenset(), (library_file("scan"),))
            return self._launcher(queue, kernel).scan(span, blocks, measure)

    @contextmanager
    def launching(self, kernel: Kernel) -> Iterator[Launcher]:
        """For a kernel whose arguments the caller lays out. It is built if need be."""
        with reporting(self.name), self._queue() as queue:
            yield self._launcher(queue, kernel)

    def has_built(self, kernel: Kernel) -> bool:
        with reporting(self.name):
            return self._find(kernel) is not None

    def wrap(self, array: Array) -> Span:
        """A span over a `pyopencl.array` of doubles or boxes, which is not copied."""
        if array.context != self.context:
            raise InputError("the array belongs to another OpenCL context")
        if array.ndim != 1 or not array.flags.c_contiguous or array.dtype not in (np.float64, np.int64):
            raise InputError("a column must be a contiguous 1-D array of float64")
        if not array.size:
            return Span.of(np.empty(0, np.int64))
        memory = array.base_data
        if not isinstance(memory, cl.Buffer):
            raise InputError("a column must lie in a plain pyopencl Buffer, not in a pool or in SVM")
        with reporting(self.name), self._queue() as queue:
            array.finish()
            if array.queue:
                array.queue.finish()
            buffer = Buffer(np.empty(memory.size // 8, np.int64))
            self.memory.borrow(buffer, memory, queue)
        return Span(buffer, array.offset // 8, array.size)

    def empty(self, size: int) -> Span:
        """Room for results that stay on the device."""
        from pyopencl.array import Array

        with reporting(self.name):
            return self.wrap(Array(self.context, size, np.float64))

    def array(self, span: Span) -> Array:
        """The span on the device, as a `pyopencl.array` to read. What is no number shows as a NaN."""
        from pyopencl.array import Array

        with reporting(self.name), self._queue() as queue, self.memory.lock:
            buffer = never_empty(span).buffer
            handles, after = self.memory.bind([buffer], queue, {})
            for event in after:
                event.wait()
            queue.handle.finish()
            whole = Array(
                self._callers_queue or queue.handle, buffer.array.shape, np.float64, data=handles[buffer]
            )
            part: Array = whole[span.start : span.start + span.length]
            return part

    def finish(self) -> None:
        """Waits for the launches so far, which on a GPU may still be running."""
        with reporting(self.name):
            for queue in list(self._idle):
                queue.handle.finish()

    def close(self) -> None:
        """Brings results to the host and frees the device's memory. A later run opens it again."""
        if not has_forked():
            with reporting(self.name):
                self.memory.evict()
            self.finish()
            self._idle = [queue for queue in self._idle if queue.handle is self._callers_queue]
        self.is_open = False

    @contextmanager
    def _queue(self) -> Iterator[Queue]:
        """A lone thread always gets the same one, and so never waits across queues."""
        self.is_open = True
        try:
            queue = self._idle.pop()
        except IndexError:
            handle = cl.CommandQueue(self.context, properties=cl.command_queue_properties.PROFILING_ENABLE)
            queue = Queue(self.context, handle, self.memory.in_place)
        try:
            yield queue
        finally:
            self._idle.append(queue)

    def _find(self, kernel: Kernel) -> Loaded | None:
        start = time.perf_counter()
        loaded = self._builds.find(kernel)
        if loaded and (kernel.name, kernel.width) not in self._counted:
            self._counted.add((kernel.name, kernel.width))
            is_new = kernel in built_ahead
            built_ahead.discard(kernel)
            self.kernels_built += is_new
            self.kernels_cached += not is_new
            self.profile.add("load", "cached kernels", time.perf_counter() - start)
        return loaded

    def _obtain(self, kernels: list[Kernel]) -> list[Loaded]:
        found = {kernel: loaded for kernel in kernels if (loaded := self._find(kernel))}
        if len(found) < len(kernels):
            with self._builds.building:
                found |= {kernel: loaded for kernel in kernels if (loaded := self._find(kernel))}
                missing = [kernel for kernel in kernels if kernel not in found]
                for start in range(0, len(missing), _BATCH):
                    batch = missing[start : start + _BATCH]
                    with self.profile.timing("build", "new kernels"):
                        found.update(zip(batch, self._builds.build(batch), strict=True))
                    self._counted.update((kernel.name, kernel.width) for kernel in batch)
                    self.kernels_built += len(batch)
        return [found[kernel] for kernel in kernels]

    def _chunks(
        self, program: Program, spans: Sequence[Span], lanes: int
    ) -> Iterable[tuple[int, int, Sequence[Span]]]:
        if self.memory.fits([buffer.array.nbytes for buffer in {span.buffer for span in spans}]):
            return [(0, lanes, spans)]
        whole = prepared(program).indexed
        size = chunk_lanes(spans, whole, lanes, self.memory.fits)
        if not size:
            raise DeviceError(f"{self.name} ran out of memory: the ranges that one cell reads do not fit")
        return chunks(spans, whole, {spans[slot].buffer for slot in program.written}, lanes, size)

    def _launcher(self, queue: Queue, kernel: Kernel) -> Launcher:
        (loaded,) = self._obtain([kernel])
        return Launcher(self.device, self.memory, self.profile, queue, kernel, loaded)
