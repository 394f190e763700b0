"""Whole numbers in Roman numerals and in other bases."""

from __future__ import annotations

import functools

import numpy as np

from formulacl.functions.core.coercion import to_number
from formulacl.functions.core.declaration import function
from formulacl.sheet.values import CellError, Value

_NUMERALS = {"M": 1000, "D": 500, "C": 100, "L": 50, "X": 10, "V": 5, "I": 1}
_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_LONGEST = 255


@functools.cache
def _roman_parts(form: int) -> list[tuple[int, str]]:
    """Numerals and subtracting pairs, largest first. Each form lets one smaller numeral be subtracted."""
    letters = list(_NUMERALS)
    parts = [(value, letter) for letter, value in _NUMERALS.items()]
    for position, letter in enumerate(letters):
        classic = position + 2 - position % 2
        for smaller in letters[classic : classic + form + 1]:
            parts.append((_NUMERALS[letter] - _NUMERALS[smaller], smaller + letter))
    return sorted(parts, reverse=True)


@function
def roman(number: float, form: Value = None) -> str:
    """A number in Roman numerals, from the classic form 0 (or TRUE) to the shortest, 4 (or FALSE)."""
    brevity = 4 * (not form) if isinstance(form, bool) else to_number(form)
    if not (0 <= number < 4000 and 0 <= brevity < 5):
        raise CellError.VALUE
    text, rest = "", int(number)
    for value, letters in _roman_parts(int(brevity)):
        times, rest = divmod(rest, value)
        text += letters * times
    return text


@function
def arabic(text: str) -> float:
    """The number that Roman numerals stand for."""
    signed = text.strip(" ")
    letters = signed.removeprefix("-").upper()
    if len(text) > _LONGEST or not text.isascii() or not set(letters) <= _NUMERALS.keys() or signed == "-":
        raise CellError.VALUE
    total = largest = 0
    for letter in reversed(letters):
        value = _NUMERALS[letter]
        total += -value if value < largest else value
        largest = max(largest, value)
    return -total if signed.startswith("-") else total


@function
def base(number: float, radix: int, min_length: float = 0.0) -> str:
    """A whole number written in a base from 2 to 36."""
    if not (0 <= number <= 2**53 and 2 <= radix <= len(_DIGITS) and 0 <= min_length < _LONGEST + 1):
        raise CellError.NUM
    return np.base_repr(int(number), radix).zfill(int(min_length))


@function
def decimal(text: str, radix: int) -> float:
    """The number that digits in a base from 2 to 36 stand for."""
    if len(text) > _LONGEST:
        raise CellError.VALUE
    digits = text.lstrip(" ").upper()
    if radix == 16:
        digits = digits.removeprefix("0X")
    if not (2 <= radix <= len(_DIGITS) and text.isascii() and set(digits) <= set(_DIGITS[:radix])):
        raise CellError.NUM
    return float(int(digits or "0", radix))
