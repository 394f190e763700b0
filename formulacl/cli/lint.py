"""`formulacl lint`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from formulacl.cli import FINDINGS, options, say
from formulacl.cli.display import clipped, counted, print_json, printable, shown, unsupported_lines

if TYPE_CHECKING:
    from formulacl.audit.lint.findings import Finding
    from formulacl.cli.comparison import Comparison

RULES = (
    "overwritten-formula",
    "inconsistent-formula",
    "short-total",
    "number-as-text",
    "dropped-values",
    "unsorted-lookup",
    "broken-name",
    "broken-reference",
    "stale-result",
)
_LISTED_STALE = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("book", metavar="BOOK", help="an .xlsx or .xlsm file")
    parser.add_argument(
        "--ignore", metavar="RULE", action="append", choices=RULES, default=[], help="leave out a rule"
    )
    options.add_limit(parser, "findings of each rule", 20)
    options.add_calculation(parser)
    options.add_plugins(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from formulacl.cli.loading import engine_for

    engine = engine_for(arguments.book, arguments)
    from formulacl.audit.lint import lint
    from formulacl.cli.comparison import Tolerance, compare

    compared = compare(engine, Tolerance(1e-9, 1e-10), listed=1, clock_is_set=bool(arguments.now))
    findings = [each for each in (*lint(engine), *_stale(compared)) if each.rule not in arguments.ignore]
    findings.sort(key=lambda each: RULES.index(each.rule))
    if arguments.json:
        print_json({"findings": [each._asdict() for each in findings]})
    else:
        _print(findings, arguments.limit)
    for line in unsupported_lines(compared.report):
        say(line)
    return FINDINGS if findings else 0


def _stale(compared: Comparison) -> Iterator[Finding]:
    """Where the differences begin. They have one cause, so a few will do."""
    from formulacl.audit.lint.findings import Finding

    for cell, stored, computed in (compared.origins or compared.downstream)[:_LISTED_STALE]:
        was, now = (shown(value, digits=10, quoted=True) for value in (stored, computed))
        message = f"stores {was}, but gives {now} ({counted(compared.different, 'stale result')} in all)"
        yield Finding(cell, "stale-result", message)


def _print(findings: list[Finding], limit: int) -> None:
    for rule in RULES:
        own = [each for each in findings if each.rule == rule]
        for cells, _, message, label in own[:limit]:
            caption = f" ({clipped(label, 30)})" if label else ""
            print(printable(f"{cells}{caption}: {clipped(message, 240)} [{rule}]"))
        if len(own) > limit:
            print(f"... and {len(own) - limit:,} more [{rule}]; --json lists all")
    print(counted(len(findings), "finding") if findings else "No findings")
