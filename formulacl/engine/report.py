"""What a calculation tells its caller."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from formulacl.records import NamedTuple
from formulacl.sheet.values import CellError


@dataclass
class Unsupported:
    """Cells that cannot be computed."""

    range: str
    reason: str
    _count_dependents: Callable[[], int] = field(repr=False, compare=False)

    @cached_property
    def dependents(self) -> int:
        """How many other formula cells depend on these."""
        return self._count_dependents()

    def as_json(self) -> dict[str, Any]:
        return {"range": self.range, "reason": self.reason, "dependents": self.dependents}


class ErrorOrigin(NamedTuple):
    """Cells in which an error begins. If they are scattered, `range` runs from the first to the last."""

    range: str
    error: CellError
    formula: str | None  # of the first cell; None where the error was typed in
    label: str
    cells: int
    dependents: int  # the other cells that inherit it

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"error": str(self.error)}


class StepTime(NamedTuple):
    step: str  # the cells
    where: str  # a device's name, or "host"
    cells: int
    seconds: float


@dataclass
class Report:
    """`device_cells` and `host_cells` count what this calculation did. The rest are the workbook's."""

    formula_cells: int = 0
    groups: int = 0
    device: str | None = None
    locale: str = "en-US"
    device_cells: int = 0
    host_cells: int = 0
    python_cells: dict[str, int] = field(
        default_factory=dict
    )  # the host's that were not on the tape, by reason
    python_calls: dict[str, int] = field(default_factory=dict)  # that the tape made, by function
    kernels_built: int = 0
    kernels_cached: int = 0
    unsupported: list[Unsupported] = field(default_factory=list)
    unknown_cells: int = 0  # they cannot be computed and have no stored value that holds, or read such a cell
    unconverged: list[str] = field(default_factory=list)  # ranges that still moved in the last iteration
    seconds: dict[str, float] = field(default_factory=dict)
    note: str | None = None  # why `auto` kept a large workbook on the host
    steps: list[StepTime] = field(default_factory=list, repr=False)
    _count_errors: Callable[[], int] = field(default=int, repr=False, compare=False)
    _find_errors: Callable[[], list[ErrorOrigin]] = field(default=list, repr=False, compare=False)
    _find_intersected: Callable[[], list[str]] = field(default=list, repr=False, compare=False)
    _find_cached_links: Callable[[], list[str]] = field(default=list, repr=False, compare=False)

    @cached_property
    def cached_links(self) -> list[str]:
        """The other workbooks that formulas read, and whose values came from this file's cache."""
        return self._find_cached_links()

    @property
    def tape_cells(self) -> int:
        """The host's cells that ran compiled."""
        return max(0, self.host_cells - sum(self.python_cells.values()))

    @cached_property
    def error_cells(self) -> int:
        """Counted on demand, because results may still be in a device's memory."""
        return self._count_errors()

    def find_now(self) -> list[ErrorOrigin]:
        """Call before the cells change, so that it goes on describing them as they were."""
        return self.errors

    @cached_property
    def errors(self) -> list[ErrorOrigin]:
        """Where errors begin, in the order of sheets and rows."""
        return self._find_errors() if self.error_cells else []

    @cached_property
    def intersected(self) -> list[str]:
        """The plain formulas, without a stored result, that drop all but one value of a range or array."""
        return self._find_intersected()

    def as_json(self) -> dict[str, Any]:
        counts = (
            "formula_cells groups device device_cells host_cells error_cells kernels_built kernels_cached"
        )
        return {
            **{name: getattr(self, name) for name in counts.split()},
            "errors": [item.as_json() for item in self.errors],
            **{name: getattr(self, name) for name in ("tape_cells", "python_cells")},
            "unsupported": [item.as_json() for item in self.unsupported],
            "locale": self.locale,
            "unknown_cells": self.unknown_cells,
            "unconverged": self.unconverged,
            "intersected": self.intersected,
            "cached_links": self.cached_links,
            "seconds": self.seconds,
        }
