"""Parts of text."""

from __future__ import annotations

from formulacl.functions.core.declaration import function
from formulacl.sheet.values import CellError


@function
def left(text: str, count: int = 1) -> str:
    """The first characters of a text."""
    if count < 0:
        raise CellError.VALUE
    return text[:count]


@function
def right(text: str, count: int = 1) -> str:
    """The last characters of a text."""
    if count < 0:
        raise CellError.VALUE
    return text[max(len(text) - count, 0) :]


@function
def upper(text: str) -> str:
    """The text in capitals."""
    return text.upper()
