"""`formulacl diff`."""

from __future__ import annotations

import argparse
import datetime
import os
from typing import TYPE_CHECKING, Any

from formulacl.cli import FINDINGS, options, say
from formulacl.cli.display import (
    clipped,
    counted,
    print_json,
    print_table,
    printable,
    shown,
    unsupported_lines,
)

if TYPE_CHECKING:
    from formulacl.audit.changes import Change, Changes
    from formulacl.sheet.book import Book

LISTED = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="an .xlsx or .xlsm file")
    parser.add_argument("new", metavar="NEW", help="its next version")
    options.add_limit(parser, "lines of each kind", LISTED)
    options.add_calculation(parser)
    options.add_plugins(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    # Both versions see the same time and the same draws.
    arguments.now = arguments.now or datetime.datetime.now()
    arguments.seed = arguments.seed or 0
    old, new = _calculated(arguments.old, arguments), _calculated(arguments.new, arguments)
    from formulacl.audit.changes import changes

    found = changes(old, new)
    if arguments.json:
        print_json(as_json(found))
    else:
        print_changes(found, arguments.limit)
    return FINDINGS if found else 0


def _calculated(path: str, arguments: argparse.Namespace) -> Book:
    from formulacl.cli.loading import engine_for

    if path in (os.devnull, "/dev/null"):  # which git gives for a file that was added or removed
        from formulacl.sheet.book import Book

        return Book()
    engine = engine_for(path, arguments)
    for line in unsupported_lines(engine.calculate()):
        say(f"{printable(path)}: {line}")
    return engine.book


def as_json(found: Changes) -> dict[str, Any]:
    return {
        kind: [each if isinstance(each, str) else each._asdict() for each in listed]
        for kind, listed in vars(found).items()
    }


def print_changes(found: Changes, limit: int = LISTED) -> None:
    sections: dict[str, list[tuple[str, ...]]] = {
        "Structure": [(line,) for line in found.structure[:limit]],
        "Names": [
            (name, f"{old or '(none)'} -> {new or '(none)'}") for name, old, new in found.names[:limit]
        ],
        "Inputs": [_row(change, 15) for change in found.inputs[:limit]],
        "Formulas": [_row(change, 15, quoted=False) for change in found.formulas[:limit]],
        "Results": [_row(change, 10, with_size=True) for change in found.results[:limit]],
    }
    for (title, rows), listed in zip(sections.items(), vars(found).values(), strict=True):
        if rows:
            print(title)
            print_table(rows)
        if len(listed) > limit:
            print(f"  ... and {len(listed) - limit:,} more; --json lists all")
    if not found:
        print("No differences")


def _row(change: Change, digits: int, quoted: bool = True, with_size: bool = False) -> tuple[str, ...]:
    old, new = (
        clipped(shown(value, digits=digits, quoted=quoted), 80) or "(blank)"
        for value in (change.old, change.new)
    )
    notes = []
    if with_size and isinstance(change.old, float) and isinstance(change.new, float):
        moved = change.new - change.old
        notes.append(f"{moved:+.6g}" + (f" ({moved / abs(change.old):+.2%})" if change.old else ""))
    if change.cells > 1:
        notes.append(f"at {change.cell.rpartition('!')[2]}, of {counted(change.cells, 'cell')}")
    return change.range, clipped(change.label, 30), f"{old} -> {new}", " ".join(notes)
