"""Text as Excel measures it: in UTF-16 code units, so that an emoji has length 2."""

from __future__ import annotations

from formulacl import limits
from formulacl.sheet.values import CellError


def to_units(text: str) -> str:
    """The text with one character for each code unit."""
    if text.isascii() or max(text) <= "\uffff":
        return text
    return "".join(map(chr, memoryview(text.encode("utf-16", "surrogatepass")).cast("H")[1:]))


def from_units(units: str) -> str:
    """The text with its surrogate pairs joined again. Half a pair stays as it is."""
    if units.isascii():
        return units
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def check_length(length: int) -> None:
    """Call before building a text that may not fit in a cell."""
    if length > limits.TEXT_LENGTH:
        raise CellError.VALUE
