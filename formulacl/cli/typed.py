"""`--set REF=VALUE`: the value is read as a typed cell is, unless countries would read it differently."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from formulacl.access.notation import Notation, iso_moment, readings, shows_percent
from formulacl.access.reach import may_reach
from formulacl.access.references import Place, locate
from formulacl.errors import InputError
from formulacl.functions.core.numerals import parse_amount, parse_number
from formulacl.sheet.values import ERROR_CODES, CellError, Value

if TYPE_CHECKING:
    from formulacl.access.view import View
    from formulacl.api.workbook import Workbook
    from formulacl.sheet.book import Book
    from formulacl.sheet.sheet import Sheet

_ASSIGNMENT = r"((?:'[^']*'(?=[!'])|\[(?:'.|[^\]])*\]|[^=])++)=(.*)"
_PART_OF_A_DATE = r"(\d{1,2}[-/]\d{1,2}|\d{1,2}[-/]\d{4})( .*:.*)?"
_WITH_COMMA = r"[-+($€£ ]*([\d. ]*,[\d.,]*\d)([eE][-+]?\d+)?[)€£% ]*"
_THOUSANDS = r"[1-9]\d{0,2}((,\d{3}){2,}|(,\d{3})+\.\d+)"
_SCIENTIFIC = r"[-+]?[\d.]+[eE][-+]?\d+"
_TIME = r"[\d:. ]+([AP]M?)?"


def assign(workbook: Workbook, assignment: str, book: Book, sheet: Sheet | None) -> None:
    reference, text = split_assignment(assignment)
    if text.startswith("="):
        workbook[reference] = text
        return
    place = locate(book, reference, sheet)
    shown_as = book.number_format(place.sheet, *place.rect.first) if isinstance(place, Place) else "General"
    try:
        value = read_typed(text, book.settings.date1904, as_text=shown_as == "@")
        if isinstance(value, float) and abs(value) >= 1 and shows_percent(shown_as):
            check_percent_sign(text, value)
    except InputError as error:
        raise InputError(f"{reference}: {error}") from None
    workbook.set(reference, value)


def check_percent_sign(text: str, number: float) -> None:
    """Excel reads a 5 that is typed into a percent cell as 5%, and a program means 500%."""
    if "%" not in text:
        raise InputError(
            f"{text!r} is ambiguous in a cell that shows percent: write {number:g}% or {100 * number:g}%"
        )


def split_assignment(assignment: str) -> tuple[str, str]:
    """At the first `=` that is not in the name of a sheet or a column."""
    found = re.fullmatch(_ASSIGNMENT, assignment, re.DOTALL)
    if not found:
        raise InputError(f"--set takes REF=VALUE, not {assignment!r}")
    return found[1].strip(), found[2]


def read_typed(text: str, date1904: bool, *, as_text: bool = False) -> Value | datetime.datetime:
    """A leading apostrophe makes text of anything, and so does a cell that is formatted `as_text`."""
    if text.startswith("'"):
        return text[1:]
    if as_text:
        return text or None
    word = text.strip().upper()
    if word in ("TRUE", "FALSE"):
        return word == "TRUE"
    if word in ERROR_CODES:
        return CellError(ERROR_CODES[word])
    try:
        found = iso_moment(word) or _number(text.strip(), date1904)
    except InputError as error:
        raise InputError(f"{error} (for text, put an apostrophe first)") from None
    return text or None if found is None else found


def _number(word: str, date1904: bool) -> float | None:
    """In a shell, the decimal mark is a point."""
    if re.fullmatch(_PART_OF_A_DATE, word):
        raise InputError(f"{word!r} is ambiguous: write a date as YYYY-MM-DD and a fraction as a decimal")
    commas, amounts = re.fullmatch(_WITH_COMMA, word), readings(word)
    if (commas and not re.fullmatch(_THOUSANDS, commas[1])) or list(amounts) == [","]:
        raise InputError(f"{word!r} is ambiguous: write a number with a decimal point and no commas")
    if (amount := parse_amount(word)) is not None or amounts:
        return amounts["."] if amount is None else amount
    if re.fullmatch(_SCIENTIFIC, word) and word.count(".") < 2:
        raise InputError(f"{word!r} is too large a number")
    if (serial := Notation(date1904).moment(word)) is not None:
        return serial
    if (serial := parse_number(word)) is not None and not re.fullmatch(_TIME, word.upper()):
        raise InputError(f"{word!r} is a date without its full year: write it as YYYY-MM-DD")
    return serial


def idle_assignments(view: View, assignments: Sequence[str], wanted: Sequence[str]) -> Iterator[str]:
    """A warning for each value that changes none of the `wanted` cells, or a number that nothing reads."""
    found = [view.locate(reference) for reference in wanted]
    outputs = [place for place in found if isinstance(place, Place)]
    for reference, text in map(split_assignment, assignments if len(outputs) == len(found) else ()):
        place = view.locate(reference)
        matters = bool(outputs or readings(text))
        if matters and isinstance(place, Place) and not may_reach(view.engine, place, outputs or None):
            yield f"warning: --set {reference} reaches no {'output' if outputs else 'formula'}"
