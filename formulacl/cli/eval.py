"""`formulacl eval`."""

from __future__ import annotations

import argparse
import os
import time
import warnings
from typing import TYPE_CHECKING

from formulacl.cli import FINDINGS, options, say
from formulacl.errors import InputError, UnsupportedWarning

if TYPE_CHECKING:
    from formulacl.sheet.book import Book
    from formulacl.sheet.sheet import Sheet

_SLOW_FILE_BYTES = 4 << 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("book", metavar="BOOK", help="an .xlsx or .xlsm file")
    saving = parser.add_mutually_exclusive_group()
    saving.add_argument(
        "-o", "--output", metavar="OUT", help="save as .xlsx or .xlsm, or a sheet as .csv or .parquet"
    )
    saving.add_argument("--in-place", action="store_true", help="save the result over BOOK")
    parser.add_argument("--decrypt", action="store_true", help="save an encrypted BOOK without its password")
    options.add_set(parser)
    parser.add_argument("--get", metavar="REF", action="append", default=[], help="print cells or a name")
    parser.add_argument("--sheet", metavar="NAME", help="the sheet to preview or export, and of a REF")
    options.add_calculation(parser)
    options.add_links(parser)
    parser.add_argument(
        "--strict",
        action="store_true",
        help="exit with 1 and save nothing if cells cannot be computed or do not converge",
    )
    parser.add_argument(
        "--fail-on-error",
        action="store_true",
        help="exit with 1, after saving, if any formula gives an error",
    )
    parser.add_argument("--diff", action="store_true", help="show what --set changed, before and after")
    parser.add_argument("--profile", action="store_true", help="show the slowest steps")
    options.add_plugins(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from formulacl.cli import display
    from formulacl.cli.loading import engine_for

    output = _output(arguments)
    is_large = os.path.isfile(arguments.book) and os.path.getsize(arguments.book) > _SLOW_FILE_BYTES
    started = time.perf_counter()
    with display.progress("Reading", at_once=is_large):
        engine = engine_for(arguments.book, arguments)
    loaded = time.perf_counter()
    # Only now, since a large file is read while they load.
    from formulacl.access.references import find_sheet, locate
    from formulacl.access.view import View
    from formulacl.api.workbook import Workbook
    from formulacl.cli import summary

    warnings.simplefilter("ignore", UnsupportedWarning)  # listed in full below
    sheet = None if arguments.sheet is None else find_sheet(engine.book, arguments.sheet)
    exported = sheet or _only_sheet(engine.book, output)
    if output and _is_table(output) and not arguments.decrypt:
        _refuse_encrypted(engine.book, output)
    workbook = Workbook(engine, sheet=sheet)
    for reference in arguments.get:
        locate(engine.book, reference, sheet)
    if arguments.diff:
        workbook.calculate()
    before = engine.book.copy() if arguments.diff else None
    if arguments.set:
        from formulacl.cli.typed import assign, idle_assignments

        for assignment in arguments.set:
            assign(workbook, assignment, engine.book, sheet)
        for line in idle_assignments(View(engine, sheet), arguments.set, arguments.get):
            say(line)
    with display.progress("Calculating", at_once=is_large) as advance:
        report = workbook.calculate(progress=advance)
    values = {reference: workbook[reference] for reference in arguments.get}
    calculated = time.perf_counter()
    if before:
        from formulacl.audit.changes import changes
        from formulacl.cli import diff

        changed = changes(before, engine.book, may_have_moved=False)

    refused = arguments.strict and bool(report.unsupported or report.unconverged)
    saved = None if refused else output
    if saved:
        with display.progress("Saving", at_once=is_large):
            if _is_table(saved):
                from formulacl.frames.files import write_sheet

                write_sheet(engine.book, exported, saved)
            else:
                workbook.save(saved, decrypt=arguments.decrypt)
    seconds = {
        "load": loaded - started,
        "calculate": calculated - loaded,
        "save": time.perf_counter() - calculated if saved else 0.0,
    }

    environment = engine.placement.environment if arguments.profile else None
    if arguments.json:
        timings = {"device_profile": environment.profile.as_json()} if environment else {}
        compared = {"diff": diff.as_json(changed)} if before else {}
        values = {name: summary.dated(View(engine, sheet), name, value) for name, value in values.items()}
        display.print_json(
            summary.as_json(report, values, seconds, profile=arguments.profile) | compared | timings
        )
    else:
        if values:
            summary.print_values(values)
        elif not output and not before:
            summary.print_preview(engine.book, sheet)
        if before:
            diff.print_changes(changed)
        summary.print_errors(report)
        summary.print_outcome(report, seconds, saved)
        if arguments.profile:
            summary.print_profile(report)
        if environment:
            print(f"\n{environment.profile}")
    for line in filter(
        None, [report.note, *display.unsupported_lines(report), display.intersected_line(report)]
    ):
        say(line)
    if report.cached_links:
        names = display.printable(", ".join(report.cached_links))
        say(f"cached values were used for {names}; --link NAME=PATH reads the current ones")
    if refused and output:
        say(f"{output} was not written, because of --strict")
    failed = refused or report.unknown_cells or (arguments.fail_on_error and report.error_cells)
    return FINDINGS if failed else 0


def _output(arguments: argparse.Namespace) -> str | None:
    """Checked before the work, which may be long."""
    from formulacl.xlsx.kinds import saved_extension

    output: str | None = arguments.book if arguments.in_place else arguments.output
    if output is None:
        return None
    if arguments.in_place or not _is_table(output):
        saved_extension(output, also=() if arguments.in_place else options.TABLE_FILES)
    options.check_folder(output)
    if not arguments.in_place and options.is_same_file(output, arguments.book):
        raise InputError(f"{output} is the input; --in-place saves over it")
    return output


def _is_table(output: str) -> bool:
    return output.lower().endswith(options.TABLE_FILES)


def _refuse_encrypted(book: Book, output: str) -> None:
    from formulacl.access.saving import encryption_of

    if encryption_of(book):
        raise InputError(f"{book.name} is encrypted, and {output} would not be; --decrypt allows that")


def _only_sheet(book: Book, output: str | None) -> Sheet:
    """The sheet to write as a table, where none was named."""
    filled = [sheet for sheet in book.sheets if sheet.columns and not sheet.external]
    if len(filled) > 1 and output and _is_table(output):
        names = ", ".join(repr(sheet.name) for sheet in filled)
        raise InputError(f"{output} holds one sheet: choose with --sheet from {names}")
    return (filled or book.sheets)[0]
