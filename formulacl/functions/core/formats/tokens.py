"""A format code, cut into sections of tokens."""

from __future__ import annotations

import enum
import re
from typing import NamedTuple

from formulacl.sheet.values import CellError

_LONGEST_CODE = 255
_TOKEN = (
    r'(?is)"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|(?P<space>_.)|(?P<fill>\*.)|\[(?P<bracket>[^\]]*)\]'
    r"|(?P<GENERAL>general)|(?P<HALF_DAY>am/pm|a/p)|(?P<EXPONENT>e[-+])|(?P<calendar>b[12])"
    r"|(?P<DATE>y+|m+|d+|h+|s+|e+|b+|g+|a{3,})|(?P<DIGIT>[0#?])|(?P<SYMBOL>[.,%/@;1-9])"
    r'|(?P<fault>["\\_*\[n])|(?P<plain>.)'
)
_CONDITION = r" *(<=|>=|<>|<|>|=) *([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?) *"
_DECORATION = r"(?i)black|blue|cyan|green|magenta|red|white|yellow|color *\d\d?|dbnum\d"
_SYSTEM_FORMATS = {
    **dict.fromkeys(("f800", "x-sysdate"), "dddd, mmmm d, yyyy"),
    **dict.fromkeys(("f400", "x-systime"), "h:mm:ss AM/PM"),
}


class Kind(enum.Enum):
    LITERAL = enum.auto()
    DIGIT = enum.auto()  # 0, # or ?
    SYMBOL = enum.auto()  # a character whose meaning depends on its place
    EXPONENT = enum.auto()
    GENERAL = enum.auto()
    DATE = enum.auto()  # a run of one letter, in lower case
    ELAPSED = enum.auto()
    HALF_DAY = enum.auto()
    CONDITION = enum.auto()
    LOCALE = enum.auto()


class Token(NamedTuple):
    kind: Kind
    text: str


POINT, COMMA, PERCENT, SLASH, AT, _SEMICOLON = (Token(Kind.SYMBOL, symbol) for symbol in ".,%/@;")


def split_sections(code: str) -> list[list[Token]]:
    """#VALUE! if Excel would refuse the code."""
    if len(code) > _LONGEST_CODE:
        raise CellError.VALUE
    sections: list[list[Token]] = [[]]
    for found in re.finditer(_TOKEN, code):
        name = found.lastgroup or ""
        text = found[name]
        if name == "bracket" and (system := _SYSTEM_FORMATS.get(text.lower().removeprefix("$-"))):
            return split_sections(system)
        token = _token(name, text)
        if token == _SEMICOLON:
            sections.append([])
        elif token:
            sections[-1].append(token)
    if len(sections) > 4:
        raise CellError.VALUE
    return sections


def read_condition(text: str) -> tuple[str, float] | None:
    """The operator and the bound of a condition such as `>=100`."""
    found = re.fullmatch(_CONDITION, text, re.ASCII)
    return (found[1], float(found[2])) if found else None


def _token(name: str, text: str) -> Token | None:
    match name:
        case "quoted" | "escaped" | "plain":
            return Token(Kind.LITERAL, text)
        case "space":
            return Token(Kind.LITERAL, " ")
        case "fill" | "calendar":  # text has no column to fill
            return None
        case "bracket":
            return _bracketed(text)
        case "fault":
            raise CellError.VALUE
    return Token(Kind[name], text.lower() if name == "DATE" else text)


def _bracketed(text: str) -> Token | None:
    if text.startswith("$"):  # a currency symbol, then a locale
        symbol, _, locale = text[1:].partition("-")
        return Token(Kind.LITERAL, symbol) if symbol else Token(Kind.LOCALE, locale)
    if re.fullmatch("h+|m+|s+", text.lower()):
        return Token(Kind.ELAPSED, text.lower())
    if read_condition(text):
        return Token(Kind.CONDITION, text)
    if not re.fullmatch(_DECORATION, text):
        raise CellError.VALUE
    return None
