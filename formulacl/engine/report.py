"""What a calculation tells its caller."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from formulacl.records import NamedTuple
from formulacl.sheet.values import CellError


class Unsupported:
    """Cells that cannot be computed."""

    def __init__(self, range: str, reason: str, count_dependents: Callable[[], int]) -> None:
        self.range, self.reason, self._count_dependents = range, reason, count_dependents

    def __repr__(self) -> str:
        return f"Unsupported(range={self.range!r}, reason={self.reason!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Unsupported) and (self.range, self.reason) == (other.range, other.reason)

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


class Report:
    """`device_cells` and `host_cells` count what this calculation did. The rest are the workbook's."""

    def __init__(self, locale: str = "en-US") -> None:
        self.formula_cells = self.groups = 0
        self.device: str | None = None
        self.locale = locale
        self.device_cells = self.host_cells = 0
        self.python_cells: dict[str, int] = {}  # the host's that were not on the tape, by reason
        self.python_calls: dict[str, int] = {}  # that the tape made, by function
        self.kernels_built = self.kernels_cached = 0
        self.unsupported: list[Unsupported] = []
        # They cannot be computed and have no stored value that holds, or read such a cell.
        self.unknown_cells = 0
        self.unconverged: list[str] = []  # ranges that still moved in the last iteration
        self.seconds: dict[str, float] = {}
        self.note: str | None = None  # why `auto` kept a large workbook on the host
        self.steps: list[StepTime] = []
        self._count_errors: Callable[[], int] = int
        self._find_errors: Callable[[], list[ErrorOrigin]] = list
        self._find_intersected: Callable[[], list[str]] = list
        self._find_cached_links: Callable[[], list[str]] = list

    def __repr__(self) -> str:
        shown = (
            f"{name}={value!r}" for name, value in vars(self).items() if name[0] != "_" and name != "steps"
        )
        return f"Report({', '.join(shown)})"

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
