"""Imports pyopencl with the settings that must be in place before any driver starts."""

from __future__ import annotations

import ctypes
import inspect
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache

from formulacl.errors import DeviceError
from formulacl.runtime.opencl import forks
from formulacl.runtime.opencl.scratch import Scratch


@contextmanager
def _default(variable: str, value: str) -> Iterator[None]:
    """Sets a variable that the user has not set, and keeps it from child processes."""
    if variable in os.environ:
        yield
        return
    os.environ[variable] = value
    try:
        yield
    finally:
        del os.environ[variable]


# pyopencl would otherwise open a database in the home folder for the first kernel, which takes longer than
# loading the kernel, and fails where that folder is read-only.
with _default("PYOPENCL_NO_CACHE", "1"):
    import pyopencl as cl
    from pyopencl._cl import _Program

__all__ = ["AFTER_FORK", "_Program", "cl", "has_forked", "platforms", "reporting", "scratch"]

AFTER_FORK = (
    "OpenCL was started before this process forked, and does not survive that: "
    "fork before the first calculation, or use the 'spawn' start method"
)
Platforms = list[tuple[cl.Platform, list[cl.Device]]]

_starter: int | None = None  # the process that started the drivers; 0 for an unknown ancestor
_scratch: Scratch | None = None
_starting = threading.Lock()


def has_forked() -> bool:
    return _starter not in (None, os.getpid())


def scratch() -> Scratch | None:
    """PoCL's folder, unless the user has chosen another."""
    return _scratch


def platforms() -> Platforms:
    with _starting:  # PoCL's start is not thread-safe
        return _start_drivers()


@cache
def _start_drivers() -> Platforms:
    global _starter, _scratch
    _starter = os.getpid()
    # PoCL would compile each kernel once for its launch and again for the binary that we save.
    os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
    if "POCL_CACHE_DIR" not in os.environ:
        with suppress(OSError):
            _scratch = Scratch()
    with _default("POCL_CACHE_DIR", _scratch.path) if _scratch else nullcontext():
        found = _list_platforms()
    if _scratch:
        _scratch.remove_after_any_exit()
    if forks.is_forked_child() and forks.has_broken(cl, found):
        _starter = 0
        return []
    return found


def _list_platforms() -> Platforms:
    # The first call loads the drivers. Through ctypes it lets other threads run, which pyopencl does not.
    with suppress(OSError, AttributeError):  # Windows does not look in the libraries that one depends on
        ctypes.CDLL(inspect.getfile(cl.Platform)).clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))
    found: Platforms = []
    with suppress(cl.Error):  # there is no driver
        found = [(platform, []) for platform in cl.get_platforms()]
    for platform, devices in found:
        with suppress(cl.Error):  # the driver has no device
            devices += platform.get_devices()
    return found


@contextmanager
def reporting(device_name: str) -> Iterator[None]:
    """Turns a driver's failure into a DeviceError."""
    if has_forked():
        raise DeviceError(AFTER_FORK)
    try:
        yield
    except cl.MemoryError as error:
        raise DeviceError(f"{device_name} ran out of memory ({error})") from error
    except cl.Error as error:
        raise DeviceError(f"{device_name} failed: {error}") from error
