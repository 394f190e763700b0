"""The formulas of a workbook that a script wrote: which of them are taken as typed, and which intersect."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from formulacl.engine.labels import merged
from formulacl.engine.typed import survey, typed_group
from formulacl.errors import FormulaSyntaxError
from formulacl.formula.resolve import table_at
from formulacl.formula.unprefixed import called_names, unprefixed
from formulacl.formula.vocabulary import without_prefixes
from formulacl.functions.core.declaration import Function
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Formula, Group, Kind
from formulacl.sheet.sheet import Sheet
from formulacl.xlsx.kinds import has_macros

# What has no bearing on whether a formula intersects: a lone cell, the rows of a range, and most numbers.
_CELL = r"(?<![\w:$])(?:\w++!)?\$?[A-Z]{1,3}\$?\d++(?![\w:(])"
_DETAIL = rf"{_CELL}|(?<=[A-Z$])\d++\b|(?<![\w.])(?![01](?![\d.]))[\d.]++"


def take_as_typed(book: Book, functions: Mapping[str, Function], every: bool) -> None:
    """Before any calculation. With `every`, also each plain formula that has no stored result."""
    texts = [defined.text for defined in book.names.values()]
    short = unprefixed("\0".join(texts), lambda: texts)
    for key, defined in book.names.items():
        if defined.text in short and not has_macros(book.package):
            from formulacl.formula.text import to_stored

            with suppress(FormulaSyntaxError):
                book.names[key] = defined._replace(text=to_stored(defined.text, book=book))
    for sheet in book.sheets:
        if sheet.groups and (short := unprefixed(sheet.groups.joined_texts(), sheet.groups.texts)):
            # A macro may bear the name of a function that Excel added later.
            groups = _uncalculated(sheet) if has_macros(book.package) else sheet.groups
            for group in [group for group in groups if group.formula.text in short]:
                with suppress(FormulaSyntaxError):  # it is reported as it stands
                    _retype(book, sheet, group, _respelled(book, sheet, group), functions)
        for group in _uncalculated(sheet) if every else ():
            _retype(book, sheet, group, group, functions)


def _respelled(book: Book, sheet: Sheet, group: Group) -> Group:
    from formulacl.formula.text import to_stored

    table = table_at(book, sheet.index, group.rect)
    text = to_stored(group.formula.text, book=book, table=table.name if table else None)
    return group._replace(formula=group.formula._replace(text=text))


def _retype(book: Book, sheet: Sheet, old: Group, new: Group, functions: Mapping[str, Function]) -> None:
    if new.kind is Kind.FILLED:
        new = typed_group(new, sheet.index, book, functions)
    if new != old:
        sheet.remove_group(old)
        sheet.add_groups([new])
        sheet.edited.append(new.rect)


def _uncalculated(sheet: Sheet) -> list[Group]:
    found = (group for rect in sheet.uncalculated for group in sheet.groups.overlapping(rect))
    return list(dict.fromkeys(found))


def intersected(book: Book, functions: Mapping[str, Function]) -> list[str]:
    """The plain formulas without a stored result that give one value of a range, or of an array."""
    places = [
        (sheet.index, group.rect)
        for sheet in book.sheets
        if sheet.uncalculated
        for group in _dropping(book, sheet, functions)
    ]
    return [book.sheets[sheet].label(rect) for sheet, rect in merged(places)]


def _dropping(book: Book, sheet: Sheet, functions: Mapping[str, Function]) -> list[Group]:
    """Of texts that look alike, the first and the last speak for the rest, unless one of them is suspect."""
    alike: dict[str, list[str]] = {}
    for text in _with_ranges(book, sheet.groups.texts(), functions):
        alike.setdefault(re.sub(_DETAIL, "#", text), []).append(text)

    def drops(group: Group) -> bool:
        typed = survey(group, sheet.index, book, functions)
        return typed is not None and typed.drops_values

    def is_suspect(text: str) -> bool:
        # What a table's column means depends on the cell.
        return "[" in text or drops(Group(Rect.cell(0, 0), Formula(text, 0, 0)))

    suspects = {
        text for texts in alike.values() if any(map(is_suspect, {texts[0], texts[-1]})) for text in texts
    }
    groups = _uncalculated(sheet) if suspects else []
    return [
        each for each in groups if each.kind is Kind.FILLED and each.formula.text in suspects and drops(each)
    ]


def _with_ranges(book: Book, texts: list[str], functions: Mapping[str, Function]) -> Iterable[str]:
    """At least those in which more than one value can stand."""
    if book.tables or any(not name.startswith("_xlnm.") for _, name in book.names):
        return texts
    called = (functions.get(without_prefixes(name)) for name in called_names("\0".join(texts)))
    arrays = [re.escape(function.name) for function in called if function and not function.gives_one_value]
    return filter(re.compile("|".join(["[:{]", *arrays]), re.IGNORECASE if arrays else 0).search, texts)
