"""Sections that show a number as a date, a time of day or a duration."""

from __future__ import annotations

import math
from collections.abc import Sequence

from formulacl.functions.core.formats.languages import Language, name_at_width
from formulacl.functions.core.formats.tokens import AT, PERCENT, POINT, Kind, Token
from formulacl.functions.core.serials import LAST_DAY, SECONDS_PER_DAY, days_since_monday, epoch, split_day
from formulacl.sheet.values import CellError

_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}
_BUDDHIST_ERA = 543
_ZERO = Token(Kind.DIGIT, "0")

# Fields that have no letter of their own in a code.
_MINUTE, _DECIMALS, _ELAPSED, _HALF_DAY, _LITERAL = "minute", "decimals", "elapsed", "half day", "literal"


def _minute_places(tokens: Sequence[Token]) -> set[int]:
    """An `m` or `mm` is a minute after an hour, or beside a second that has no minute yet."""
    timed = [(index, text) for index, (kind, text) in enumerate(tokens) if kind in (Kind.DATE, Kind.ELAPSED)]
    letters = ["", *(text[0] for _, text in timed), ""]
    minutes: set[int] = set()
    for (index, text), before, after in zip(timed, letters, letters[2:], strict=False):
        if text in ("m", "mm") and (before == "h" or after == "s" or (before == "s" and not minutes)):
            minutes.add(index)
    return minutes


def _fields(tokens: Sequence[Token]) -> list[tuple[str, str]]:
    """What each token shows, and how it was written."""
    minutes = _minute_places(tokens)
    elapsed = {token.text[0] for token in tokens if token.kind is Kind.ELAPSED}
    fields: list[tuple[str, str]] = []
    for index, token in enumerate(tokens):
        kind, text = token
        if token == _ZERO and index and tokens[index - 1] == POINT:
            fields.append((_DECIMALS, text))
        elif token == _ZERO and fields and fields[-1][0] == _DECIMALS and len(fields[-1][1]) < 3:
            fields[-1] = (_DECIMALS, fields[-1][1] + text)
        elif kind in (Kind.DIGIT, Kind.EXPONENT, Kind.GENERAL) or token in (AT, PERCENT):
            raise CellError.VALUE
        elif kind is Kind.ELAPSED or (kind is Kind.DATE and text[0] in elapsed):
            fields.append((_ELAPSED, text))
        elif kind is Kind.DATE:
            fields.append((_MINUTE if index in minutes else text[0], text))
        else:
            fields.append((_HALF_DAY if kind is Kind.HALF_DAY else _LITERAL, text))
    return fields


def _date_field(letter: str, width: int, day: int, language: Language) -> str:
    year, month, date = split_day(day)
    match letter:
        case "d" | "m" if width <= 2:
            return str(date if letter == "d" else month).zfill(width)
        case "d" | "a":
            return name_at_width(language.weekdays[days_since_monday(day)], width)
        case "m":
            return name_at_width(language.months[month - 1], width)[: 1 if width == 5 else None]
        case "g":  # an era's name, which this calendar lacks
            return ""
    digits = str(year + _BUDDHIST_ERA if letter == "b" else year)
    return digits if width > 2 or letter == "e" else digits[-2:]


class Moment:
    def __init__(self, tokens: Sequence[Token], language: Language) -> None:
        self._language = language
        self._fields = _fields(tokens)
        self._decimals = max((len(text) for field, text in self._fields if field == _DECIMALS), default=0)
        self._twelve_hours = any(field == _HALF_DAY for field, _ in self._fields)

    def shown(self, size: float) -> float:
        return size

    def write(self, size: float, date1904: bool) -> str:
        days, time = divmod(size, 1)
        per_second = 10**self._decimals
        seconds, ticks = divmod(math.floor(time * SECONDS_PER_DAY * per_second + 0.5), per_second)
        seconds += int(days) * SECONDS_PER_DAY
        day = seconds // SECONDS_PER_DAY + epoch(date1904)
        if day > LAST_DAY:
            raise CellError.VALUE
        return "".join(self._field(field, text, day, seconds, ticks) for field, text in self._fields)

    def _field(self, field: str, text: str, day: int, seconds: int, ticks: int) -> str:
        if field == _LITERAL:
            return text
        if field == _DECIMALS:
            return str(ticks).zfill(self._decimals)[: len(text)]
        if field == _ELAPSED:
            return str(seconds // _SECONDS_IN[text[0]]).zfill(len(text))
        if field == _HALF_DAY:
            return (text.upper() if len(text) > 3 else text).split("/")[seconds // 43_200 % 2]
        if field not in ("h", _MINUTE, "s"):
            return _date_field(field, len(text), day, self._language)
        count = seconds // _SECONDS_IN[text[0]] % (24 if field == "h" else 60)
        if field == "h" and self._twelve_hours:
            count = count % 12 or 12
        return str(count).zfill(min(len(text), 2))
