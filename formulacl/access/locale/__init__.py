"""Chooses a workbook's locale. A file does not record it, but its stored results may show it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from formulacl.errors import InputError
from formulacl.functions.core.locales import locale_named

if TYPE_CHECKING:
    from formulacl.plugin.registry import Registry
    from formulacl.sheet.book import Book


def set_locale(book: Book, registry: Registry, name: str | None) -> Registry:
    """Call while the book holds its stored values. Gives the functions to calculate it with."""
    if name is not None:
        if not isinstance(name, str):
            raise InputError(f"locale must be a name such as 'de-DE', not {name!r}")
        book.settings = book.settings._replace(locale=locale_named(name).name)
    elif book.came_with_results:
        from formulacl.access.locale.suspects import suspects

        if cells := suspects(book):
            from formulacl.access.locale.choice import reproducing_settings

            book.settings = reproducing_settings(book, registry.functions, cells)
    doubted = {function for function, _ in book.settings.unreproduced}
    return registry.with_uncertain(doubted) if doubted else registry
