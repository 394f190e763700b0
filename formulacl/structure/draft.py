"""A change is made on a copy of the book, which takes the book's place only if all of it succeeds."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from formulacl.access.view import View
from formulacl.collector import collector_paused
from formulacl.errors import InputError
from formulacl.formula.following import Move
from formulacl.plugin.builtin import BUILTINS
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Formula, Group, Kind
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK


@contextmanager
def draft(view: View, action: str) -> Iterator[Book]:
    """A new engine takes the book's values for stored ones, so they must be those of its inputs."""
    if view.engine.has_pending_edits:
        view.engine.calculate()
    book = view.book.copy()
    try:
        with collector_paused():
            yield book
    except InputError as error:
        raise InputError(f"cannot {action}: {error}") from None
    view.engine, view.book = view.engine.restarted(book), book


def follow_formulas(book: Book, move: Move, but: Sheet | None = None) -> None:
    """The names, and the formulas of the sheets whose cells stay where they are."""
    book.names = move.names(book)
    for sheet in (sheet for sheet in book.sheets if sheet is not but):
        changes = [(group, move.rewritten(group, sheet.name)) for group in _with_text(sheet)]
        for group, pieces in changes:
            if pieces:
                sheet.remove_group(group)
                sheet.add_groups(pieces)
                sheet.edited.append(group.rect)


def void_results(
    book: Book, words: Iterable[str], loses: Callable[[Formula, Rect, str | None], bool] | None = None
) -> None:
    """Blanks the results that may not outlast a change, or a cell that cannot be computed would keep one.

    They are those of formulas that use one of these names or tables, or that `loses` picks.
    """
    finders = [name for name, each in BUILTINS.items() if each.dynamic and each.makes_reference]
    words = {word.casefold() for word in (*words, *(finders if loses else ()))}

    def is_hit(formula: Formula, rect: Rect, home: str | None) -> bool:
        named = not words.isdisjoint(re.findall(r"[\w.\\?]+", formula.text.casefold()))
        return named or bool(loses and loses(formula, rect, home))

    known = -1
    while known < len(words):
        known = len(words)
        for name, scope, text in book.names.values():
            if is_hit(
                Formula(text, 0, 0), Rect.cell(0, 0), None if scope is None else book.sheets[scope].name
            ):
                words.add(name.casefold())
    for sheet in book.sheets:
        for group in _with_text(sheet):
            cells = group.rect if group.kind.is_filled else Rect.cell(*group.rect.first)
            if is_hit(group.formula, cells, sheet.name):
                sheet.write(group.rect, BLANK)


def _with_text(sheet: Sheet) -> list[Group]:
    return [group for group in sheet.groups if group.kind is not Kind.DATA_TABLE]
