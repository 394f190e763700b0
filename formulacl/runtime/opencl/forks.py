"""Tells whether this process inherited a driver that someone else had started before a fork."""

from __future__ import annotations

import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from formulacl.runtime.opencl.quirks import POCL

if TYPE_CHECKING:
    from types import ModuleType

_FORKED_WITHOUT_EXEC = 0x40  # among a Linux process's flags
_PATIENCE_SECONDS = 2.0
_abandoned: list[object] = []  # releasing them would wait for threads that do not exist


def is_forked_child() -> bool:
    try:
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
    except OSError:
        return False
    return bool(int(flags) & _FORKED_WITHOUT_EXEC)


def has_broken(cl: ModuleType, platforms: Iterable[tuple[Any, list[Any]]]) -> bool:
    """Whether the fork broke a driver. NVIDIA's then no longer tells its name."""
    try:
        pocl = [device for platform, devices in platforms if platform.name == POCL for device in devices]
    except cl.Error:
        return True
    try:
        return _lost_their_threads(cl, pocl)
    except cl.Error:  # a driver that fails outright says so again when it is used
        return False


def _lost_their_threads(cl: ModuleType, devices: Iterable[Any]) -> bool:
    """A fork leaves PoCL's workers behind, and it then accepts commands but never runs them."""
    for device in devices:
        context = cl.Context([device])
        queue, buffer = cl.CommandQueue(context), cl.Buffer(context, cl.mem_flags.READ_WRITE, 8)
        event = cl.enqueue_fill_buffer(queue, buffer, b"\0", 0, 8)
        queue.flush()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while event.command_execution_status > cl.command_execution_status.COMPLETE:
            if time.monotonic() > deadline:
                _abandoned.extend((context, queue, buffer, event))
                return True
            time.sleep(0.001)
    return False
