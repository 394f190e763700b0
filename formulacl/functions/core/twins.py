"""Helpers whose best algorithm differs between the host and a kernel, such as sorting against counting."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Helper = TypeVar("Helper", bound=Callable[..., Any])


def compiled_as(twin: Callable[..., Any]) -> Callable[[Helper], Helper]:
    """Kernels inline `twin`, which is in the compiled subset and gives the same results."""

    def mark(helper: Helper) -> Helper:
        vars(helper)["_compiled_as"] = twin
        return helper

    return mark


def compiled_twin(helper: Callable[..., Any]) -> Callable[..., Any]:
    twin: Callable[..., Any] = getattr(helper, "_compiled_as", helper)
    return twin


def leave_to_host() -> None:
    """In a kernel, the lanes that get here are deferred."""
