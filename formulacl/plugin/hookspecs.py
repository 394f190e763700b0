"""The hooks that plugins implement."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("formulacl")
hookimpl = pluggy.HookimplMarker("formulacl")


@hookspec
def formulacl_functions() -> Iterable[Callable[..., Any]]:
    """Return functions declared with `formulacl.function`."""
    raise NotImplementedError
