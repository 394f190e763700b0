"""Kernels for one context: from memory, from the cache on disk, or built."""

from __future__ import annotations

import re
import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import cast

from formulacl.compiler.render.source import Kernel, assemble, digest
from formulacl.errors import DeviceError
from formulacl.runtime.opencl import cache, quirks
from formulacl.runtime.opencl.discovery import Device, build_options
from formulacl.runtime.opencl.driver import _Program, cl, scratch
from formulacl.runtime.opencl.retarget import retarget

_KEPT_KERNELS = 512
_GPU_GROUP = 128

built_ahead: set[Kernel] = set()  # by a child process for this one, and not yet counted as built


class Loaded:
    """A kernel object holds its arguments, so a launch takes `lock` from setting them until it is queued."""

    def __init__(self, program: _Program, name: str, device: Device) -> None:
        self.handle = cl.Kernel(program, name)
        self.lock = threading.Lock()
        # A CPU's work-item runs a long loop of vectors by itself.
        self.group = 1
        if device.type != "cpu":
            most = self.handle.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, device.handle)
            self.group = min(_GPU_GROUP, most)


class Builds:
    def __init__(self, device: Device, context: cl.Context) -> None:
        """Outside the self-test, the device must have passed it."""
        retarget(device)
        self.device, self.context = device, context
        self._scratch, self._generation = scratch() if quirks.is_pocl_cpu(device) else None, 0
        self._options, self._identity = build_options(), device.identity
        self._kernels: OrderedDict[Kernel, Loaded] = OrderedDict()
        self._load = lru_cache(8)(self._load_binary)  # kernels that were built together share a binary
        self._lock = threading.Lock()
        self.building = threading.Lock()  # so that threads that need one kernel build it once

    def find(self, kernel: Kernel) -> Loaded | None:
        with self._lock:
            self._follow_scratch()
            if kernel in self._kernels:
                self._kernels.move_to_end(kernel)
                return self._kernels[kernel]
            binary = cache.read(self._path(kernel, cache.KERNEL))
            if binary is None:
                return None
            try:
                return self._keep(kernel, self._load(binary))
            except cl.Error:  # the driver changed without saying so
                return None

    def build(self, kernels: Sequence[Kernel]) -> list[Loaded]:
        """In one go, since much of a build's cost is the same however little it holds."""
        source = assemble(kernels)
        if self._scratch:
            with self._lock:
                self._follow_scratch()
            self._scratch.require_room()
        # Program.build adds an include path that differs between installs, and warns of any log.
        program = _Program(self.context, source)
        try:
            program._build(options=self._options.encode(), devices=None)
        except cl.Error as error:
            raise DeviceError(self._failure(kernels[0], source, program) or str(error)) from error
        (binary,) = cast("list[bytes]", program.get_info(cl.program_info.BINARIES))
        if binary:
            for kernel in kernels:
                cache.write(self._path(kernel, cache.KERNEL), bytes(binary))
            cache.evict()
        with self._lock:
            return [self._keep(kernel, program) for kernel in kernels]

    def _follow_scratch(self) -> None:
        """PoCL opens a kernel's file only to run it, so those of a folder that is gone are loaded again."""
        if self._scratch and self._generation != (generation := self._scratch.generation()):
            self._generation = generation
            self._kernels.clear()
            self._load.cache_clear()

    def _path(self, kernel: Kernel, suffix: str) -> Path:
        return cache.folder_of(self.device.name) / (digest([self._identity, assemble([kernel])]) + suffix)

    def _load_binary(self, binary: bytes) -> _Program:
        if self._scratch:
            self._scratch.require_room()
        program = _Program(self.context, [self.device.handle], [binary])
        program._build(options=self._options.encode(), devices=None)
        return program

    def _keep(self, kernel: Kernel, program: _Program) -> Loaded:
        loaded = self._kernels[kernel] = Loaded(program, kernel.name, self.device)
        if len(self._kernels) > _KEPT_KERNELS:
            self._kernels.popitem(last=False)
        return loaded

    def _failure(self, kernel: Kernel, source: str, program: _Program) -> str:
        log = str(program.get_build_info(self.device.handle, cl.program_build_info.LOG)).strip()
        log = with_authors_lines(log, source)
        path = self._path(kernel, cache.FAILED_SOURCE)
        saved = (
            f"its source is in {path}" if cache.write_plain(path, source.encode()) else "no folder to save it"
        )
        return f"{self.device.name} could not build a kernel (options: {self._options}; {saved})\n{log}"


def with_authors_lines(log: str, source: str) -> str:
    """NVIDIA's compiler counts the lines of the whole source, whatever `#line` says."""

    def place(found: re.Match[str]) -> str:
        lines = source.split("\n")[: int(found[1]) - 1]
        for passed, line in enumerate(reversed(lines)):
            if marked := re.fullmatch(r'\s*#line (\d+) "(.*)"', line):
                return f"{marked[2]}:{int(marked[1]) + passed}:"
        return found[0]

    return re.sub(r"(?m)^<kernel>:(\d+):", place, log)
