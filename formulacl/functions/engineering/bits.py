"""Bitwise operations on whole numbers of up to 48 bits."""

from __future__ import annotations

from formulacl.functions.core.declaration import function
from formulacl.sheet.values import CellError

_LIMIT = 1 << 48


def _word(number: float) -> int:
    if not 0 <= number < _LIMIT or number != int(number):
        raise CellError.NUM
    return int(number)


@function
def bitand(first: float, second: float) -> float:
    """The bits that are set in both numbers."""
    return _word(first) & _word(second)


@function
def bitor(first: float, second: float) -> float:
    """The bits that are set in either number."""
    return _word(first) | _word(second)


@function
def bitxor(first: float, second: float) -> float:
    """The bits that are set in just one of the numbers."""
    return _word(first) ^ _word(second)


@function
def bitlshift(number: float, places: int) -> float:
    """The number with its bits moved left, or right for negative places."""
    word = _word(number)
    if abs(places) > 53:
        raise CellError.NUM
    return word >> -places if places < 0 else _word(word * float(1 << places))


@function
def bitrshift(number: float, places: int) -> float:
    """The number with its bits moved right, or left for negative places."""
    return bitlshift(number, -places)
