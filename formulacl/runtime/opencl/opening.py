"""Ranks the devices, and opens environments on them."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable, Sequence

from formulacl.compiler.ir import Program
from formulacl.errors import DeviceError
from formulacl.runtime.opencl import quirks
from formulacl.runtime.opencl.admission import objection
from formulacl.runtime.opencl.batches import in_batches
from formulacl.runtime.opencl.builds import Builds
from formulacl.runtime.opencl.discovery import Device, describe, devices
from formulacl.runtime.opencl.driver import AFTER_FORK, cl, has_forked, platforms, reporting
from formulacl.runtime.opencl.environment import Environment
from formulacl.runtime.opencl.scores import stored_score

_TYPES = ("gpu", "cpu", "accelerator")

# A context takes a GPU half a second to make, so each device keeps one, with its kernels.
_builds: dict[tuple[Device, str], Builds] = {}
_opened: weakref.WeakSet[Environment] = weakref.WeakSet()
_lock = threading.Lock()


def matching(spec: str) -> list[Device]:
    """The devices that `opencl`, a type, an index or part of a name stands for. There is at least one."""
    known, wanted = [] if has_forked() else devices(), spec.strip().casefold()
    if has_forked():  # listing the devices may show it
        raise DeviceError(AFTER_FORK)
    if not known:
        raise DeviceError(f"no OpenCL device was found: {quirks.OTHER_POCL}")
    if wanted == "opencl":
        return known
    if wanted in _TYPES:
        found = [device for device in known if device.type == wanted]
    elif wanted.isdecimal() and len(wanted) < 3:  # a longer number is part of a name, such as 4090
        found = known[int(wanted) : int(wanted) + 1]
    else:
        found = [device for device in known if wanted and wanted in device.name.casefold()]
    if not found:
        listing = "; ".join(f"{index}: {device.name} ({device.type})" for index, device in enumerate(known))
        raise DeviceError(f"no OpenCL device matches {spec!r}. The devices are {listing}")
    return found


def by_kind(candidates: Sequence[Device]) -> list[Device]:
    return sorted(candidates, key=lambda device: (_TYPES.index(device.type), -device.compute_units))


def best(candidates: Sequence[Device]) -> Device:
    """By score if all that can be used have one, and otherwise a GPU before a CPU."""
    usable = [device for device in candidates if not quirks.obstacle(device)]
    ranked = by_kind(candidates)
    if len(usable) > 1 and any(map(stored_score, usable)):
        scores = {device: stored_score(device) or 0.0 for device in usable if not objection(device)}
        if all(scores.values()):
            ranked.sort(key=lambda device: -scores.get(device, 0.0))
    reasons = []
    for device in ranked:
        if not (reason := objection(device)):
            return device
        reasons.append(f"{device.name} cannot be used: {reason}")
    raise DeviceError("; ".join(reasons))


def open_least_loaded(device: Device, candidates: Sequence[Device]) -> Environment:
    """Among the candidates that are just like this device, opens the one with the fewest environments."""
    with reporting(device.name), _lock:
        busy = [environment.device for environment in _opened if environment.is_open]
        device = min((twin for twin in candidates if twin.identity == device.identity), key=busy.count)
        key = device, device.identity
        if key not in _builds:
            _builds[key] = Builds(device, cl.Context([device.handle]))
        environment = Environment(_builds[key])
        _opened.add(environment)
        return environment


def has_built(environment: Environment, programs: Iterable[tuple[Program, int]]) -> bool:
    """Whether their kernels are at hand, in memory or in the cache."""
    builds = _builds[environment.device, environment.device.identity]
    with reporting(environment.name):
        return all(all(map(builds.find, batch)) for batch in in_batches(programs, environment.width))


def open_callers(given: object) -> Environment:
    """In the caller's own context, or on the caller's queue."""
    if not isinstance(given, cl.Context | cl.CommandQueue):
        raise DeviceError(
            f"a device is a name, an index, or a pyopencl Context or CommandQueue, not {given!r}"
        )
    platforms()  # it notices a fork
    with reporting("the given OpenCL context"):
        context, queue = (given.context, given) if isinstance(given, cl.CommandQueue) else (given, None)
        if len(context.devices) != 1:
            raise DeviceError(f"the OpenCL context must have exactly one device, not {len(context.devices)}")
        if queue and queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
            raise DeviceError("the OpenCL queue must run in order")
        return Environment(Builds(best([describe(context.devices[0])]), context), queue)
