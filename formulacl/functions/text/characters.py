"""Characters and their codes. CHAR and CODE use Windows-1252, or Mac Roman in a file from a Mac."""

from __future__ import annotations

import sys
import unicodedata

from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import function
from formulacl.sheet.values import CellError

# Windows passes the five bytes that its code page leaves undefined straight through.
_UNDEFINED = (0x81, 0x8D, 0x8F, 0x90, 0x9D)
_FULL_WIDTH = 0xFEE0  # from an ASCII character to its wide form
_HALF_WIDTH_KANA = range(0xFF61, 0xFFA0)


@function
def char(context: Context, number: int) -> str:
    """The character with a code from 1 to 255."""
    if not 1 <= number <= 255:
        raise CellError.VALUE
    if context.book.settings.macintosh:
        return bytes([number]).decode("mac_roman")
    return chr(number) if number in _UNDEFINED else bytes([number]).decode("cp1252")


@function
def code(context: Context, text: str) -> float:
    """The code of the first character, or that of `?` (on a Mac, `_`) if it has none."""
    point = unicode(text)
    if context.book.settings.macintosh:
        return (text[0].encode("mac_roman", "ignore") or b"_")[0]
    return point if point in _UNDEFINED else text[0].encode("cp1252", "replace")[0]


@function
def unichar(number: int) -> str:
    """The character at a Unicode code point."""
    if not 1 <= number <= sys.maxunicode:
        raise CellError.VALUE
    if 0xD800 <= number <= 0xDFFF or number & 0xFFFE == 0xFFFE:
        raise CellError.NA
    return chr(number)


@function
def unicode(text: str) -> float:
    """The Unicode code point of the first character."""
    if not text:
        raise CellError.VALUE
    return ord(text[0])


def _kana_widths() -> dict[str, str]:
    """From each half-width katakana, with its voicing mark if it can take one, to the full-width one."""
    narrow = [chr(point) + mark for mark in ("ﾞ", "ﾟ", "") for point in _HALF_WIDTH_KANA]
    wide = {kana: unicodedata.normalize("NFKC", kana) for kana in narrow} | {"ﾞ": "゛", "ﾟ": "゜"}
    return {kana: full for kana, full in wide.items() if len(full) == 1}


@function
def asc(text: str) -> str:
    """The text with full-width letters and katakana made half-width."""
    if text.isascii():
        return text
    table = {point + _FULL_WIDTH: chr(point) for point in range(0x21, 0x7F)} | {0x3000: " "}
    return text.translate(table | {ord(full): kana for kana, full in _kana_widths().items()})


@function(aliases=["JIS"])
def dbcs(text: str) -> str:
    """The text with half-width letters and katakana made full-width."""
    for kana, full in () if text.isascii() else _kana_widths().items():
        text = text.replace(kana, full)
    return text.translate({point: point + _FULL_WIDTH for point in range(0x21, 0x7F)} | {0x20: 0x3000})
