"""`formulacl check`."""

from __future__ import annotations

import argparse
import math
from typing import TYPE_CHECKING, Any

from formulacl.cli import BAD_INPUT, FINDINGS, options, say
from formulacl.errors import FormulaclError, InputError

if TYPE_CHECKING:
    from formulacl.api.workbook import Workbook
    from formulacl.cli.comparison import Comparison, Difference


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("books", metavar="BOOK", nargs="+", help=".xlsx or .xlsm files")
    parser.add_argument(
        "--tolerance",
        metavar="X",
        type=float,
        default=1e-9,
        help="relative to the larger number (default: 1e-9)",
    )
    parser.add_argument(
        "--absolute", metavar="X", type=float, default=1e-10, help="numbers this close agree (default: 1e-10)"
    )
    parser.add_argument(
        "--limit", metavar="N", type=int, default=20, help="cells listed for each workbook (default: 20)"
    )
    options.add_calculation(parser)
    parser.add_argument(
        "--strict",
        action="store_true",
        help="also fail on cells that cannot be computed or have no stored value",
    )
    options.add_plugins(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from formulacl.api.workbook import Workbook
    from formulacl.cli import display
    from formulacl.cli.comparison import Tolerance, compare
    from formulacl.cli.loading import engine_for

    tolerance, limit = Tolerance(arguments.tolerance, arguments.absolute), arguments.limit
    if not all(0 <= bound < math.inf for bound in tolerance) or limit < 1:
        raise InputError("a tolerance must be a number from 0 up, and --limit at least 1")
    registry = options.registry_for(arguments)
    status = 0
    results: list[dict[str, Any]] = []
    for path in arguments.books:
        try:
            engine = engine_for(path, arguments, registry)
            with display.progress("Calculating") as advance:
                found = compare(
                    engine, tolerance, listed=limit, clock_is_set=bool(arguments.now), progress=advance
                )
        except FormulaclError as error:
            say(error if path in str(error) else f"{path}: {error}")
            results.append({"book": path, "ok": False, "error": str(error)})
            status = BAD_INPUT
            continue
        failed = bool(
            found.different
            or (arguments.strict and (found.unstored or found.report.unsupported or found.report.unconverged))
        )
        status = max(status, FINDINGS if failed else 0)
        if arguments.json:
            results.append({"book": path, "ok": not failed, **_as_json(found, Workbook(engine), limit)})
        else:
            _print(path, found, Workbook(engine), limit)
    if arguments.json:
        display.print_json(results)
    return status


def _as_json(found: Comparison, workbook: Workbook, limit: int) -> dict[str, Any]:
    def listed(differences: list[Difference]) -> list[dict[str, Any]]:
        return [{**each._asdict(), "formula": workbook.formula(each.cell)} for each in differences[:limit]]

    return {
        **{name: getattr(found, name) for name in ("compared", "different", "unstored", "volatile")},
        "locale": found.report.locale,
        "origins": listed(found.origins),
        "downstream": listed(found.downstream),
        "unsupported": [item.as_json() for item in found.report.unsupported],
        "unconverged": found.report.unconverged,
    }


def _print(path: str, found: Comparison, workbook: Workbook, limit: int) -> None:
    from formulacl.cli.display import clipped, counted, print_table, printable, shown, unsupported_lines

    compared = counted(found.compared, "stored value")
    if found.different:
        verdict = f"{found.different:,} of {compared} {'differs' if found.different == 1 else 'differ'}"
    else:
        verdict = f"no differences in {compared}" if found.compared else "no stored values to compare"
    print(f"{printable(path)}: {verdict}")
    if differences := found.origins or found.downstream:
        rows = [
            [
                cell,
                *(clipped(shown(value, quoted=True), 30) for value in values),
                clipped(workbook.formula(cell) or "", 60),
            ]
            for cell, *values in differences[:limit]
        ]
        print_table(
            [["begins at" if found.origins else "drifts at", "stored", "recalculated", "formula"], *rows]
        )
        if len(differences) > limit:
            print("  ... --limit lists more")
    notes = unsupported_lines(found.report)
    if found.volatile:
        notes.append(f"left out {counted(found.volatile, 'cell')} that RAND, NOW or their kin change")
    if found.unstored:
        notes.append(f"no value is stored for {counted(found.unstored, 'formula cell')}")
    for note in notes:
        print(f"  {note}")
