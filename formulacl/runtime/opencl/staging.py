"""Any number of spans, end to end in one buffer, since a kernel takes only so many arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from formulacl.runtime.opencl.driver import cl
from formulacl.runtime.opencl.launches import Launcher
from formulacl.sheet.column import Span

_SHORT = 8192  # words; so few travel sooner together than apart


class Staging:
    """`room` gives a buffer of at least so many bytes. A caller's own arrays never leave the device."""

    def __init__(self, launcher: Launcher, spans: Sequence[Span], room: Callable[[int], cl.Buffer]) -> None:
        self._launcher, self.starts = launcher, [0] * len(spans)
        self._short: list[tuple[Span, int]] = []
        self._long: list[tuple[Span, int]] = []
        is_long = [span.length > _SHORT or launcher.memory.is_borrowed(span.buffer) for span in spans]
        size = 0
        for number in sorted(range(len(spans)), key=is_long.__getitem__):
            (self._long if is_long[number] else self._short).append((spans[number], size))
            self.starts[number], size = size, size + spans[number].length
        self.handle = room(8 * max(size, 1))

    def fill(self) -> None:
        memory, queue = self._launcher.memory, self._launcher.queue.handle
        pieces = [
            (span.current(), start) for span, start in self._long if not memory.is_borrowed(span.buffer)
        ]
        if self._short:
            pieces.append((np.concatenate([span.current() for span, _ in self._short]), 0))
        with self._launcher.profile.timing("transfer", "to the device"):
            for words, start in pieces:
                cl.enqueue_copy(queue, self.handle, words, dst_offset=8 * start)
        self._copy_borrowed(outwards=False)

    def drain(self) -> None:
        memory, queue = self._launcher.memory, self._launcher.queue.handle
        owned = [(span, start) for span, start in self._long if not memory.is_borrowed(span.buffer)]
        short = np.empty(sum(span.length for span, _ in self._short), np.int64)
        with self._launcher.profile.timing("transfer", "to the host"):
            for span, start in owned:
                cl.enqueue_copy(queue, span.current(), self.handle, src_offset=8 * start)
            if len(short):
                cl.enqueue_copy(queue, short, self.handle)
        for span, start in self._short:
            span.current()[:] = short[start : start + span.length]
        for span, _ in (*owned, *self._short):
            span.buffer.version += 1
        self._copy_borrowed(outwards=True)

    def _copy_borrowed(self, outwards: bool) -> None:
        memory, queue = self._launcher.memory, self._launcher.queue
        for span, start in self._long:
            if not memory.is_borrowed(span.buffer):
                continue
            with memory.lock:
                handles, after = memory.bind([span.buffer], queue, {})
                ends = (handles[span.buffer], 8 * span.start), (self.handle, 8 * start)
                (target, to), (source, at) = ends if outwards else ends[::-1]
                event = cl.enqueue_copy(
                    queue.handle,
                    target,
                    source,
                    byte_count=8 * span.length,
                    src_offset=at,
                    dst_offset=to,
                    wait_for=after,
                )
                memory.record([span.buffer], [span.buffer] * outwards, queue, event)
            event.wait()
