"""Lays out the arguments of each kind of kernel, and queues it."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from formulacl import deadlines
from formulacl.compiler.executor import MAX_BUFFERS, SUMMARISED
from formulacl.compiler.ir import Flag, Op
from formulacl.compiler.render.source import Kernel
from formulacl.functions.core.pooled import BLOCK
from formulacl.runtime.opencl.builds import Loaded
from formulacl.runtime.opencl.discovery import Device
from formulacl.runtime.opencl.driver import cl
from formulacl.runtime.opencl.memory import Memory
from formulacl.runtime.opencl.prepared import Prepared
from formulacl.runtime.opencl.profile import Profile
from formulacl.runtime.opencl.queues import Queue
from formulacl.sheet.column import Buffer, Span
from formulacl.sheet.values import Boxes

_ITEMS_PER_CORE = 16  # enough that a slow core or slow lanes hold nothing up
_LAUNCH_SECONDS = 0.25
_GREATEST_GROWTH = 32  # from one launch to the next
_INTERPRETER_BYTES = 256 << 20
_NOTHING = Span.of(np.zeros(1, np.int64))._replace(length=0)


def never_empty(span: Span) -> Span:
    """A lane that is out of bounds reads index 0, so even an empty span needs a cell behind it."""
    return span if span.length else _NOTHING


class Launcher(NamedTuple):
    device: Device
    memory: Memory
    profile: Profile
    queue: Queue
    kernel: Kernel
    loaded: Loaded

    def run(self, program: Prepared, spans: Sequence[Span], scalars: Sequence[int], lanes: range) -> Flag:
        """Nothing can interrupt a launch, so a kernel with loops gets as many lanes as it runs quickly."""
        fewest = _ITEMS_PER_CORE * self.device.compute_units * self.kernel.width
        if Op.LOOP not in program.operations or len(lanes) <= fewest:
            return self._launch(program, spans, scalars, lanes)
        flags, size = Flag(0), program.lanes_at_once.get(self.device.name, fewest)
        while len(lanes) > size:
            started = time.perf_counter()
            flags |= self._launch(program, spans, scalars, lanes[:size])
            self.queue.handle.finish()
            deadlines.check()
            growth = min(_LAUNCH_SECONDS / max(time.perf_counter() - started, 1e-6), _GREATEST_GROWTH)
            lanes, size = lanes[size:], max(int(size * growth) // fewest, 1) * fewest
            program.lanes_at_once[self.device.name] = size
        return flags | self._launch(program, spans, scalars, lanes)

    def _launch(self, program: Prepared, spans: Sequence[Span], scalars: Sequence[int], lanes: range) -> Flag:
        queue, kernel, spans = self.queue, self.kernel, [never_empty(span) for span in spans]
        items = vectors = -(-len(lanes) // kernel.width)
        if self.device.type == "cpu":
            items = min(vectors, _ITEMS_PER_CORE * self.device.compute_units)
        label, extra, padding = f"{kernel.name} {program.note}".rstrip(), [], []
        if kernel.name == "interpret":
            code = program.bytecode()
            item_bytes = 8 * kernel.width * code.registers
            items = min(items, max(min(_INTERPRETER_BYTES, self.memory.largest) // item_bytes, 1))
            extra = [queue.send("code", code.words), queue.scratch("registers", items * item_bytes)]
            label, padding = kernel.name, [None] * (MAX_BUFFERS - len(spans))
        tile = -(-vectors // items) * kernel.width
        launch = [lanes.start, lanes.stop, tile]
        for span in spans:
            launch += span.start, span.length
        launch += ((int(scalar) + 2**63) % 2**64 - 2**63 for scalar in scalars)
        flags = np.zeros(1, np.int32)
        reported = queue.send("flags", flags) if Op.FLAG in program.operations else None
        buffers = [span.buffer for span in spans]
        self.enqueue(
            label,
            [queue.send("launch", np.array(launch, np.int64)), reported, *extra, *buffers, *padding],
            -(-len(lanes) // tile),
            {buffers[slot] for slot in program.written if spans[slot].length},
            _overwritten(program, spans, lanes),
        )
        if reported:
            queue.receive(reported, flags)
        return Flag(int(flags[0]))

    def summarise(self, span: Span) -> Boxes:
        """A row for each block, as kernels/summarise.cl writes it."""
        blocks = np.zeros((-(-span.length // BLOCK), len(SUMMARISED)), np.int64)
        results = self.queue.send("blocks", blocks)
        launch = self.queue.send("launch", np.array([span.start, span.length], np.int64))
        self.enqueue(self.kernel.name, [launch, results, span.buffer], len(blocks), (), {})
        self.queue.receive(results, blocks)
        return blocks

    def scan(self, span: Span, blocks: Boxes, measure: str) -> Span:
        """As kernels/scan.cl writes it, from the span's summarised blocks."""
        running = Buffer(np.empty(span.length, np.int64))
        launch = np.array([span.start, span.length, SUMMARISED.index(measure)], np.int64)
        sent = self.queue.send("launch", launch), self.queue.send("blocks", blocks)
        whole = {running: range(span.length)}
        self.enqueue(self.kernel.name, [*sent, span.buffer, running], len(blocks), whole, whole)
        return Span(running, 0, span.length)

    def enqueue(
        self,
        label: str,
        arguments: Sequence[Buffer | cl.Buffer | None],
        items: int,
        written: Collection[Buffer],
        overwritten: Mapping[Buffer, range],
    ) -> None:
        buffers = {argument for argument in arguments if isinstance(argument, Buffer)}
        with self.memory.lock:
            handles, after = self.memory.bind(buffers, self.queue, overwritten)
            bound = [handles[each] if isinstance(each, Buffer) else each for each in arguments]
            event = self.queue.launch(self.loaded, bound, items, after)
            must_wait = self.memory.record(buffers, written, self.queue, event)
        if must_wait:
            event.wait()
        else:
            self.queue.handle.flush()
        if self.queue.is_timed:
            self.profile.launched(label, event)


def _overwritten(program: Prepared, spans: Sequence[Span], lanes: range) -> dict[Buffer, range]:
    """The cells that the launch is sure to write, and cannot read. They need not be copied to the device."""
    uses = Counter(span.buffer for span in spans)
    return {
        buffer: range(start + offset + lanes.start, start + offset + lanes.stop)
        for slot, offset in program.filled.items()
        for buffer, start, _ in [spans[slot]]
        if uses[buffer] == 1
    }
