"""The way in to the devices. pyopencl is imported at the first call."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from formulacl.errors import DeviceError

if TYPE_CHECKING:
    from formulacl.runtime.opencl.environment import Environment

_last_objection: str | None = None
_importing = threading.Lock()


def require_pyopencl() -> None:
    try:
        with _importing:
            import formulacl.runtime.opencl.opening  # noqa: F401
    except ImportError as error:
        raise DeviceError(f"pyopencl cannot be imported: {error}") from error


def open_device(spec: object) -> Environment:
    """`spec` is `opencl`, `cpu`, `gpu`, an index, part of a name, or a pyopencl context or queue."""
    require_pyopencl()
    from formulacl.runtime.opencl import opening

    if not isinstance(spec, str | int):
        return opening.open_callers(spec)
    candidates = opening.matching(str(spec))
    return opening.open_least_loaded(opening.best(candidates), candidates)


def automatic() -> Environment | None:
    """The best device, or None if the host scored better or no device can be used."""
    global _last_objection
    try:
        environment = _open_if_better_than_host()
    except DeviceError as error:
        _last_objection = str(error)
        return None
    _last_objection = None
    return environment


def why_no_device() -> str | None:
    """Why the last call of `automatic` gave None."""
    return _last_objection


def preload(spec: str) -> None:
    """Starts the slow part of opening a device ahead of time. Faults show when it is opened."""

    def open_once() -> None:
        with suppress(DeviceError):
            open_device(spec).close()

    with suppress(DeviceError):
        require_pyopencl()  # here, as two threads that import take longer than one
        threading.Thread(target=open_once, name="formulacl-driver").start()


def _open_if_better_than_host() -> Environment:
    require_pyopencl()
    from formulacl.runtime.opencl import opening
    from formulacl.runtime.opencl.scores import stored_score

    candidates = opening.matching("opencl")
    device = opening.best(candidates)
    score = stored_score(device)
    if score and (host := stored_score(None)) and host > score:
        raise DeviceError(f"the host scored better than {device.name} ({host:g} against {score:g})")
    return opening.open_least_loaded(device, candidates)
