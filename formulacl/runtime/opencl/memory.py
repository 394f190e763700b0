"""Keeps buffers on a device between launches, and brings them back only when the host asks."""

from __future__ import annotations

import itertools
import os
import threading
import weakref
from collections.abc import Collection, Iterable, Mapping
from functools import partial

from formulacl.runtime.opencl.discovery import Device
from formulacl.runtime.opencl.driver import cl, has_forked, reporting
from formulacl.runtime.opencl.profile import Profile
from formulacl.runtime.opencl.queues import Queue, over_array
from formulacl.sheet.column import Buffer


class Mirror:
    """A buffer's copy on the device. It is current while its version is the buffer's."""

    __slots__ = ("borrowed", "event", "handle", "queue", "used", "version")

    def __init__(
        self, handle: cl.Buffer, queue: cl.CommandQueue, version: int, borrowed: bool = False
    ) -> None:
        self.handle, self.version = handle, version
        self.borrowed = borrowed  # the memory is the caller's
        self.queue = queue  # of its last use
        self.event: cl.Event | None = None
        self.used = 0


class Memory:
    """Hold `lock` from `bind` until `record`."""

    def __init__(self, device: Device, context: cl.Context, profile: Profile, in_place: bool) -> None:
        self._name, self._context, self._profile, self.in_place = device.name, context, profile, in_place
        self.largest = device.handle.max_mem_alloc_size
        self.budget = 2**63 if in_place else device.memory * 4 // 5
        self.lock = threading.RLock()
        self._mirrors: weakref.WeakKeyDictionary[Buffer, Mirror] = weakref.WeakKeyDictionary()
        self._clock = itertools.count(1)
        self._allocated = 0  # at least what the mirrors hold, since dead ones go unnoticed
        _memories.add(self)

    def fits(self, sizes: Collection[int]) -> bool:
        return max(sizes, default=0) <= self.largest and sum(sizes) <= self.budget

    def bind(
        self, buffers: Collection[Buffer], queue: Queue, overwritten: Mapping[Buffer, range]
    ) -> tuple[dict[Buffer, cl.Buffer], list[cl.Event]]:
        """Each buffer's memory on the device, and the events on other queues that a launch must follow."""
        handles, after = {}, []
        for buffer in buffers:
            if self.in_place and buffer not in self._mirrors:
                handles[buffer] = over_array(self._context, buffer.current())
                continue
            mirror = self._mirrors.get(buffer)
            if mirror is None or mirror.version != buffer.version:
                mirror = self._upload(buffer, mirror, queue, buffers, overwritten.get(buffer, range(0)))
            elif mirror.event and mirror.queue is not queue.handle:
                after.append(mirror.event)
            handles[buffer] = mirror.handle
        return handles, after

    def record(
        self, buffers: Iterable[Buffer], written: Collection[Buffer], queue: Queue, event: cl.Event
    ) -> bool:
        """Notes a launch. Gives whether it must be waited for, because others can see its memory."""
        exposed = self.in_place
        for buffer in buffers:
            mirror = self._mirrors.get(buffer)
            buffer.version += buffer in written
            if mirror:
                mirror.queue, mirror.event, mirror.used = queue.handle, event, next(self._clock)
                exposed = exposed or mirror.borrowed
                if buffer in written:
                    self._hold_results(buffer, mirror)
        return exposed

    def borrow(self, buffer: Buffer, handle: cl.Buffer, queue: Queue) -> None:
        """The caller's memory on the device holds the buffer's contents."""
        with self.lock:
            mirror = self._mirrors[buffer] = Mirror(handle, queue.handle, buffer.version, borrowed=True)
            self._hold_results(buffer, mirror)

    def is_borrowed(self, buffer: Buffer) -> bool:
        mirror = self._mirrors.get(buffer)
        return bool(mirror and mirror.borrowed)

    def _hold_results(self, buffer: Buffer, mirror: Mirror) -> None:
        mirror.version = buffer.version
        # A strong reference would make a cycle, and leave the device's memory to the garbage collector.
        buffer.fetch = partial(self._download, weakref.ref(buffer), mirror)

    def _download(self, reference: weakref.ref[Buffer], mirror: Mirror) -> None:
        buffer = reference()
        with reporting(self._name), self.lock:
            if buffer is None or not buffer.fetch:  # another thread came first
                return
            if mirror.event:
                mirror.event.wait()
            with self._profile.timing("transfer", "to the host"):
                cl.enqueue_copy(mirror.queue, buffer.array, mirror.handle)
            buffer.fetch = None

    def _upload(
        self, buffer: Buffer, mirror: Mirror | None, queue: Queue, needed: Collection[Buffer], skipped: range
    ) -> Mirror:
        array = buffer.current()
        if mirror is None or mirror.handle.size != array.nbytes:
            self._mirrors.pop(buffer, None)
            self._allocated += array.nbytes
            if self._allocated > self.budget:
                self.evict(keep=needed, room=array.nbytes)
            mirror = Mirror(cl.Buffer(self._context, cl.mem_flags.READ_WRITE, array.nbytes), queue.handle, -1)
        elif mirror.event:
            mirror.event.wait()
        for start, stop in ((0, skipped.start), (skipped.stop, len(array))):
            if start < stop:
                queue.handle.finish()  # the copy would wait anyway, and count that as its own time
                copy = partial(
                    cl.enqueue_copy, queue.handle, mirror.handle, array[start:stop], dst_offset=8 * start
                )
                with self._profile.timing("transfer", "to the device"):
                    try:
                        copy()
                    except (
                        cl.MemoryError
                    ):  # drivers allocate at first use, and other programs hold memory too
                        self.evict(keep=needed)
                        copy()
        # One with a gap is current only once its launch has been queued.
        mirror.version, mirror.queue, mirror.event = -1 if skipped else buffer.version, queue.handle, None
        self._mirrors[buffer] = mirror
        return mirror

    def fetch_all(self) -> None:
        with self.lock:
            for buffer in list(self._mirrors):
                buffer.current()

    def evict(self, keep: Collection[Buffer] = (), room: int | None = None) -> None:
        """Drops the least recently used mirrors until there is this much room, or else all that it may."""
        with self.lock:
            owned = [(buffer, mirror) for buffer, mirror in self._mirrors.items() if not mirror.borrowed]
            self._allocated = sum(mirror.handle.size for _, mirror in owned) + (room or 0)
            for buffer, mirror in sorted(owned, key=lambda item: item[1].used):
                if room is not None and self._allocated <= self.budget:
                    return
                if buffer not in keep:
                    if mirror.version == buffer.version:
                        buffer.current()
                    del self._mirrors[buffer]
                    self._allocated -= mirror.handle.size


_memories: weakref.WeakSet[Memory] = weakref.WeakSet()


def _fetch_before_fork() -> None:
    """A child cannot reach the device, so it needs every result on the host."""
    if not has_forked():
        for memory in list(_memories):
            memory.fetch_all()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_fetch_before_fork)
