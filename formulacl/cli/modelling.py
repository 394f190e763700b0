"""What the commands that compile a workbook share."""

from __future__ import annotations

import argparse
import math
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from formulacl.cli import options, say
from formulacl.errors import InputError, UnsupportedWarning

if TYPE_CHECKING:
    from formulacl.access.view import View
    from formulacl.api.workbook import Workbook


def add_list(parser: argparse.ArgumentParser, flag: str, form: str, words: str, **more: Any) -> None:
    parser.add_argument(flag, metavar=form, action="extend", nargs="+", default=[], help=words, **more)


def count(text: str) -> int:
    """It may be written as 1e6."""
    if not float(text).is_integer():
        raise ValueError(text)
    return int(float(text))


def add_saving(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", dest="output", metavar="OUT", help="save the workbook with the answer in it")


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    options.add_set(parser)
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a REF that names none")
    options.add_calculation(parser)
    options.add_links(parser)
    parser.add_argument(
        "--strict", action="store_true", help="exit with 1 if cells cannot be computed or do not converge"
    )
    options.add_plugins(parser)
    options.add_json(parser)


def add_workbook_arguments(parser: argparse.ArgumentParser) -> None:
    """For a plugin's command: BOOK, and the options with which `sweep` loads and edits it."""
    parser.add_argument("book", metavar="BOOK", help="a workbook")
    add_shared_options(parser)


def open_workbook(arguments: argparse.Namespace) -> Workbook:
    """The workbook that the arguments of `add_workbook_arguments` describe, with `--set` applied."""
    return _opened(arguments)[0]


def _opened(arguments: argparse.Namespace) -> tuple[Workbook, View]:
    from formulacl.access.references import find_sheet
    from formulacl.access.view import View
    from formulacl.api.workbook import Workbook
    from formulacl.cli.loading import engine_for
    from formulacl.cli.typed import assign

    engine = engine_for(arguments.book, arguments)
    sheet = None if arguments.sheet is None else find_sheet(engine.book, arguments.sheet)
    workbook = Workbook(engine, sheet=sheet, strict=arguments.strict)
    for assignment in arguments.set:
        assign(workbook, assignment, engine.book, sheet)
    return workbook, View(engine, sheet, arguments.strict)


def calculated(arguments: argparse.Namespace) -> View:
    from formulacl.cli.display import unsupported_lines

    with warnings.catch_warnings(action="ignore", category=UnsupportedWarning):  # listed in full below
        workbook, view = _opened(arguments)
        for line in unsupported_lines(workbook.calculate()):
            say(line)
    return view


def pairs(flag: str, words: Iterable[str]) -> dict[str, str]:
    """A word without `=` is its own name, as a defined name is."""
    found: dict[str, str] = {}
    for word in words:
        name, equals, rest = word.partition("=")
        if not name or name in found:
            raise InputError(f"{flag} {word}: each needs a name of its own")
        found[name] = rest if equals else name
    return found


def number_for(view: View, reference: str, text: str) -> float:
    """A number or a date that is meant for these cells, read as `--set` reads it."""
    from formulacl.access.notation import shows_percent
    from formulacl.access.writing import to_value
    from formulacl.cli.typed import check_percent_sign, read_typed

    place, date1904 = view.cells(reference), view.book.settings.date1904
    try:
        number = to_value(read_typed(text, date1904), date1904)
        if not isinstance(number, float):
            raise InputError(f"{text!r} is not a number")
        if abs(number) > 1 and shows_percent(view.book.number_format(place.sheet, *place.rect.first)):
            check_percent_sign(text, number)
    except InputError as error:
        raise InputError(f"{reference}: {error}") from None
    return number


def finite(number: float | None) -> float | None:
    """JSON has no NaN."""
    return number if number is not None and math.isfinite(number) else None


def as_rows(view: View, reference: str, value: Any) -> Any:
    """As `--get` gives a cell or a range."""
    return value if isinstance(value, float) else value.reshape(-1, view.cells(reference).rect.width).tolist()


def check_saving(arguments: argparse.Namespace) -> None:
    """Before the work, which may be long."""
    from formulacl.xlsx.kinds import saved_extension

    if arguments.output is not None:
        saved_extension(arguments.output)
        options.check_folder(arguments.output)
        if options.is_same_file(arguments.output, arguments.book):
            raise InputError(f"{arguments.output} is the input: save the answer under another name")


def save(arguments: argparse.Namespace, view: View, values: Mapping[str, Any]) -> str | None:
    """With these values typed in, if `-o` asks for it."""
    from formulacl.api.workbook import Workbook

    path: str | None = arguments.output
    if path is not None:
        workbook = Workbook(view.engine, sheet=view.sheet, strict=arguments.strict)
        for reference, value in values.items():
            workbook.set(reference, value)
        workbook.save(path)
    return path
