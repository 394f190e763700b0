"""A format code, cut into sections of tokens."""

from __future__ import annotations

import enum
import re
from functools import lru_cache

from formulacl.functions.core.locales import EN_US, Locale
from formulacl.records import NamedTuple
from formulacl.sheet.values import CellError

_LONGEST_CODE = 255
_CONDITION = r" *(<=|>=|<>|<|>|=) *([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?) *"
_DECORATION = r"(?i)black|blue|cyan|green|magenta|red|white|yellow|colou?r *\d\d?|dbnum\d"
_ANY_COLOUR = r"[^\W\d_]+ *\d{0,2}"
_LONG_DATE, _LONG_TIME = ("$-f800", "$-x-sysdate"), ("$-f400", "$-x-systime")


class TokenKind(enum.Enum):
    LITERAL = enum.auto()
    DIGIT = enum.auto()  # 0, # or ?
    SYMBOL = enum.auto()  # a character whose meaning depends on its place
    POINT = enum.auto()
    COMMA = enum.auto()  # whatever the locale groups digits with
    EXPONENT = enum.auto()
    GENERAL = enum.auto()
    DATE = enum.auto()  # a run of one English letter, in lower case; `n` is always a minute
    ELAPSED = enum.auto()
    HALF_DAY = enum.auto()
    CONDITION = enum.auto()
    LOCALE = enum.auto()
    CALENDAR = enum.auto()  # B1 or B2


class Token(NamedTuple):
    kind: TokenKind
    text: str


PERCENT, SLASH, AT, _SEMICOLON = (Token(TokenKind.SYMBOL, symbol) for symbol in "%/@;")


@lru_cache(maxsize=32)
def _date_letters(locale: Locale) -> dict[str, str]:
    """The English letter for each of the locale's, in either case."""
    own = locale.dialect.letters
    pairs = [*zip("ebg", "ebg", strict=True), *zip(own, "ymdhns", strict=True), (own[1], "m")]
    return {letter.swapcase(): english for letter, english in pairs} | dict(pairs)


@lru_cache(maxsize=32)
def _token_pattern(locale: Locale) -> re.Pattern[str]:
    letters = _date_letters(locale)
    runs = ("".join(own for own in letters if letters[own] == english) for english in "ymdhnsebg")
    dates = "|".join(f"[{run}]+" for run in runs if run)
    comma = re.escape(locale.group)
    if locale.group.isspace():  # a plain space groups only inside a number, and not before a fraction
        comma = r"[\xa0\u202f]|(?<=[0#?]) (?=[0#?]+(?![0#?]*/))"
    elif locale.group == "’":
        comma = "['’]"
    return re.compile(
        r'(?is)"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|(?P<space>_.)|(?P<fill>\*.)|\[(?P<bracket>[^\]]*)\]'
        rf"|(?P<GENERAL>{locale.dialect.general})|(?P<HALF_DAY>am/pm|a/p|上午/下午)|(?P<EXPONENT>e[-+])"
        rf"|(?P<CALENDAR>b[12])|(?P<DATE>(?-i:{dates})|a{{3,}})|(?P<DIGIT>[0#?])"
        rf"|(?P<POINT>{re.escape(locale.decimal)})|(?P<COMMA>{comma})|(?P<SYMBOL>[%/@;1-9])"
        r'|(?P<fault>["\\_*\[n])|(?P<plain>.)'
    )


def split_sections(code: str, locale: Locale) -> list[list[Token]]:
    """#VALUE! if Excel would refuse the code."""
    if len(code) > _LONGEST_CODE:
        raise CellError.VALUE
    sections: list[list[Token]] = [[]]
    for found in _token_pattern(locale).finditer(code):
        name = found.lastgroup or ""
        text = found[name]
        if name == "bracket" and text.lower() in _LONG_DATE + _LONG_TIME:
            system = locale.long_date if text.lower() in _LONG_DATE else locale.long_time
            return split_sections(f"[$-{locale.region}-x-genlower]{system}", EN_US)
        token = _token(name, text, locale)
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


def _token(name: str, text: str, locale: Locale) -> Token | None:
    match name:
        case "quoted" | "escaped" | "plain":
            return Token(TokenKind.LITERAL, text)
        case "space":
            return Token(TokenKind.LITERAL, " ")
        case "fill":  # text has no column to fill
            return None
        case "bracket":
            return _bracketed(text, locale)
        case "fault":
            raise CellError.VALUE
        case "DATE":
            return Token(TokenKind.DATE, _in_english(text, locale) or text.lower())
    return Token(TokenKind[name], text)


def _in_english(run: str, locale: Locale) -> str:
    return "".join(_date_letters(locale).get(letter, "") for letter in run)


def _bracketed(text: str, locale: Locale) -> Token | None:
    if text.startswith("$"):  # a currency symbol, then a locale
        symbol, _, tag = text[1:].partition("-")
        return Token(TokenKind.LITERAL, symbol) if symbol else Token(TokenKind.LOCALE, tag)
    run = _in_english(text, locale).replace("n", "m")
    if len(run) == len(text) and re.fullmatch("h+|m+|s+", run):
        return Token(TokenKind.ELAPSED, run)
    if read_condition(condition := text.replace(locale.decimal, ".")):
        return Token(TokenKind.CONDITION, condition)
    is_translated = not locale.name.startswith("en-") and re.fullmatch(_ANY_COLOUR, text)
    if not is_translated and not re.fullmatch(_DECORATION, text):
        raise CellError.VALUE
    return None
