"""Parts of text, by position. Outside East Asian locales the byte variants count characters too."""

from __future__ import annotations

from typing import Annotated

from formulacl.functions.core import wildcards
from formulacl.functions.core.coercion import nudged
from formulacl.functions.core.declaration import WhenEmpty, function
from formulacl.functions.text.units import check_length, from_units, to_units
from formulacl.sheet.values import CellError


def _count(count: float) -> int:
    if count < 0:
        raise CellError.VALUE
    return int(count)


def _offset(start: int) -> int:
    return _count(start - 1)


@function(aliases=["LENB"])
def len_(text: str) -> float:
    """The number of characters in a text."""
    return len(to_units(text))


@function(aliases=["LEFTB"])
def left(text: str, count: Annotated[float, WhenEmpty(0.0)] = 1) -> str:
    """The first characters of a text."""
    return text[: _count(nudged(count))]


@function(aliases=["RIGHTB"])
def right(text: str, count: Annotated[float, WhenEmpty(0.0)] = 1) -> str:
    """The last characters of a text."""
    return text[max(len(text) - _count(nudged(count)), 0) :]


@function(aliases=["MIDB"])
def mid(text: str, start: int, count: float) -> str:
    """Characters from the middle of a text."""
    offset = _offset(start)
    return from_units(to_units(text)[offset : offset + _count(count)])


@function(aliases=["REPLACEB"])
def replace(text: str, start: int, count: float, new_text: str) -> str:
    """The text with some of its characters, given by position, replaced."""
    units, offset = to_units(text), _offset(start)
    replaced = units[:offset] + new_text + units[offset + _count(count) :]
    check_length(len(replaced))
    return from_units(replaced)


def _position(offset: int) -> int:
    if offset < 0:
        raise CellError.VALUE
    return offset + 1


@function(aliases=["FINDB"])
def find(sought: str, text: str, start: Annotated[int, WhenEmpty(0)] = 1) -> float:
    """Where one text first occurs in another, in the same case."""
    return _position(to_units(text).find(to_units(sought), _offset(start)))


@function(aliases=["SEARCHB"])
def search(sought: str, text: str, start: Annotated[int, WhenEmpty(0)] = 1) -> float:
    """Where one text first occurs in another, in any case and with wildcards."""
    return _position(wildcards.search(to_units(sought), to_units(text), _offset(start)))
