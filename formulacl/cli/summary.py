"""What `eval` prints."""

from __future__ import annotations

import itertools
from collections import Counter
from typing import TYPE_CHECKING, Any

from formulacl.access.references import own_sheets
from formulacl.cli.display import clipped, counted, duration, print_table, printable, shown

if TYPE_CHECKING:
    from formulacl.access.view import View
    from formulacl.engine.report import Report
    from formulacl.sheet.book import Book
    from formulacl.sheet.groups import Group
    from formulacl.sheet.sheet import Sheet

_PREVIEW_GROUPS = 12
_PREVIEW_VALUES = 3
_LISTED_ERRORS = 10
_PROFILED_STEPS = 20


def as_json(
    report: Report, values: dict[str, Any], seconds: dict[str, float], *, profile: bool
) -> dict[str, Any]:
    steps = (
        {"steps": [step._asdict() for step in report.steps], "python_calls": report.python_calls}
        if profile
        else {}
    )
    rounded = {name: round(taken, 6) for name, taken in seconds.items()}
    return {**report.as_json(), "values": values, "seconds": rounded, **steps}


def print_values(values: dict[str, Any]) -> None:
    for reference, value in values.items():
        if isinstance(value, list):
            print(f"{reference} =")
            print_table([[shown(cell) for cell in row] for row in value])
        else:
            print(f"{reference} = {shown(value)}")


def print_preview(book: Book, only: Sheet | None) -> None:
    """The first results of the first groups, with the sheets taking turns."""
    from formulacl.audit.captions import label

    sheets = [only] if only else own_sheets(book)
    queues = [[(sheet, group) for group in sheet.groups.first(_PREVIEW_GROUPS)] for sheet in sheets]
    turns = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*queues)))
    chosen = sorted(itertools.islice(turns, _PREVIEW_GROUPS), key=lambda pair: pair[0].index)
    print_table(
        [
            (
                sheet.label(group.rect),
                clipped(label(sheet, *group.rect[:2]), 24),
                _first_values(book, sheet, group),
            )
            for sheet, group in chosen
        ],
        indent="",
    )
    if rest := sum(len(sheet.groups) for sheet in sheets) - len(chosen):
        print(f"... and {counted(rest, 'more group')}; --get REF prints any cells")


def _first_values(book: Book, sheet: Sheet, group: Group) -> str:
    from formulacl.audit.captions import shown_value

    cells = itertools.islice(group.rect.cells(), _PREVIEW_VALUES)
    texts = [clipped(shown(shown_value(book, sheet, *cell), digits=10), 20) for cell in cells]
    return ", ".join([*texts, "..."] if group.rect.size > _PREVIEW_VALUES else texts)


def dated(view: View, reference: str, value: Any) -> Any:
    """The value of a reference, with the numbers that show as dates as those."""
    from formulacl.audit.captions import shown_value

    place = view.read(view.locate(reference)).place
    if place is None:
        return value
    book, sheet, (top, left, _, _) = view.book, place.sheet, place.rect
    if place.is_cell:
        return shown_value(book, sheet, top, left)
    return [
        [shown_value(book, sheet, row, column) for column in range(left, left + len(values))]
        for row, values in enumerate(value, top)
    ]


def print_errors(report: Report) -> None:
    """Those that reach the most cells come first."""
    origins = sorted(report.errors, key=lambda origin: -origin.cells - origin.dependents)
    if origins:
        print("Errors begin at")
    rows = [
        (
            origin.range,
            clipped(origin.label, 30),
            origin.error,
            clipped(origin.formula or "(typed in)", 80),
            f"in {counted(origin.cells, 'cell')}, " * (origin.cells > 1)
            + f"inherited by {counted(origin.dependents, 'cell')}",
        )
        for origin in origins[:_LISTED_ERRORS]
    ]
    print_table(rows)
    if rest := len(origins) - len(rows):
        print(f"  ... and {counted(rest, 'more range')}; --json lists all")


def print_outcome(report: Report, seconds: dict[str, float], saved: str | None) -> None:
    if not report.device_cells:
        where = "the host"
    elif report.host_cells:
        where = f"{report.device} ({report.device_cells:,}) and the host ({report.host_cells:,})"
    else:
        where = str(report.device)
    cells = f"{counted(report.formula_cells, 'formula cell')} in {counted(report.groups, 'group')}"
    errors = f"; {counted(report.error_cells, 'error')}" if report.error_cells else ""
    print(f"Calculated {cells} on {where}{errors}")
    times = ", ".join(f"{name} {duration(taken)}" for name, taken in seconds.items() if taken)
    built = f"; built {counted(report.kernels_built, 'kernel')}" if report.kernels_built else ""
    print(f"{f'Saved {printable(saved)}' if saved else 'Nothing saved (-o OUT saves)'}: {times}{built}")


def print_profile(report: Report) -> None:
    steps = sorted(report.steps, key=lambda step: -step.seconds)
    rows = [
        (duration(step.seconds), f"{step.cells:,}", clipped(step.where, 30), step.step)
        for step in steps[:_PROFILED_STEPS]
    ]
    if rest := steps[_PROFILED_STEPS:]:
        seconds, cells = sum(step.seconds for step in rest), sum(step.cells for step in rest)
        rows.append((duration(seconds), f"{cells:,}", "", counted(len(rest), "quicker step")))
    print()
    if rows:
        print_table([("time", "cells", "where", "step"), *rows], indent="")
    else:
        print("No step took long enough to list.")
    print(f"\n{counted(report.tape_cells, 'cell')} ran on the tape.")
    for reason, cells in Counter(report.python_cells).most_common(_PROFILED_STEPS):
        print(f"{counted(cells, 'cell')} ran in Python: {reason}")
    if calls := Counter(report.python_calls).most_common(_PROFILED_STEPS):
        print(f"Calls from the tape to Python: {', '.join(f'{name} {count:,}' for name, count in calls)}")
