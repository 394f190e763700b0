"""An engine's cells by reference, calculated when they are asked for."""

from __future__ import annotations

import functools
import sys
import warnings
from typing import TYPE_CHECKING

from formulacl.access.references import Computed, Place, locate
from formulacl.access.scripted import intersected
from formulacl.errors import InputError, LimitError, UnsupportedError, UnsupportedWarning
from formulacl.records import NamedTuple

if TYPE_CHECKING:
    from formulacl.engine.calculation import Progress
    from formulacl.engine.engine import Engine
    from formulacl.engine.report import Report
    from formulacl.sheet.sheet import Sheet
    from formulacl.sheet.values import Boxes

_MOST_NAMED = 3


class Contents(NamedTuple):
    boxes: Boxes  # without dimensions for one cell
    place: Place | None  # None for a name that holds a constant or a formula


class View:
    def __init__(self, engine: Engine, sheet: Sheet | None = None, strict: bool = False) -> None:
        """`sheet` is that of addresses which name none."""
        self.engine, self.book, self.sheet, self.strict = engine, engine.book, sheet, strict
        self.unsupported = ""  # what the latest calculation could not do

    def calculate(self, full: bool = False, progress: Progress | None = None) -> Report:
        try:
            report = self.engine.calculate(full=full, progress=progress)
        except MemoryError:
            raise LimitError("the calculation ran out of memory") from None
        self.engine.tidy()
        report._find_intersected = functools.partial(intersected, self.book, self.engine.registry.functions)
        if self.book.failed_links or self.book.sheets[-1].external:
            from formulacl.access.links import cached_links

            report._find_cached_links = functools.partial(cached_links, self.book)
        known, self.unsupported = self.unsupported, _describe_unsupported(report)
        if self.unsupported and self.strict:
            raise UnsupportedError(self.unsupported)
        if self.unsupported and self.unsupported != known:
            warnings.warn(self.unsupported, UnsupportedWarning, _callers_level())
        return report

    def settle(self) -> None:
        if self.engine.stale:
            self.calculate()
        elif self.unsupported and self.strict:
            raise UnsupportedError(self.unsupported)

    def locate(self, reference: str) -> Place | Computed:
        return locate(self.book, reference, self.sheet)

    def read(self, found: Place | Computed, limit: int | None = None) -> Contents:
        if (
            self.strict
            or isinstance(found, Computed)
            or not self.engine.calculate_alone((found.sheet.index, found.rect))
        ):
            self.settle()
        if isinstance(found, Computed):
            from formulacl.access.computed import evaluate

            result = evaluate(self.engine, found)
            if not isinstance(result, Place):
                return Contents(result, None)
            found = result
        place = found.bounded().checked(limit)
        boxes = place.sheet.read(place.rect)
        return Contents(boxes.reshape(()) if place.is_cell else boxes, place)

    def cells(self, reference: str) -> Place:
        """Where a reference points, even if that is in another workbook."""
        found = self.locate(reference)
        place = found if isinstance(found, Place) else self.read(found).place
        if place is None:
            raise InputError(f"{reference} holds a constant or a formula, and names no cells")
        return place

    def target(self, reference: str) -> Place:
        """Cells that may be written to."""
        place = self.cells(reference)
        place.bounded().checked()
        if place.sheet.external:
            raise InputError(f"{reference} is in another workbook")
        return place


def _describe_unsupported(report: Report) -> str:
    named = [f"{item.range} ({item.reason})" for item in report.unsupported[:_MOST_NAMED]]
    if (rest := len(report.unsupported) - _MOST_NAMED) > 0:
        named.append(f"{rest:,} more, listed in calculate().unsupported")
    faults = [f"cannot compute {'; '.join(named)}"] if named else []
    if report.unconverged:
        more = ", ..." * (len(report.unconverged) > _MOST_NAMED)
        faults.append(f"iteration did not converge in {', '.join(report.unconverged[:_MOST_NAMED])}{more}")
    return "; ".join(faults)


def _callers_level() -> int:
    """The stack level of the first frame outside this package."""
    level = 1
    while sys._getframe(level).f_globals.get("__name__", "").startswith("formulacl."):
        level += 1
    return level
