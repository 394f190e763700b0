"""Sections that show a number as a date, a time of day or a duration."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

from formulacl.functions.core.formats.calendars import ERA_CALENDARS, HIJRI_MONTHS, Calendar, date_in
from formulacl.functions.core.formats.tags import Tag
from formulacl.functions.core.formats.tokens import AT, PERCENT, Token, TokenKind
from formulacl.functions.core.locales import DateNames, Locale
from formulacl.functions.core.locales.dialects import EAST_ASIAN
from formulacl.functions.core.serials import LAST_DAY, SECONDS_PER_DAY, days_since_monday, epoch
from formulacl.sheet.values import CellError

_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}
_ZERO = Token(TokenKind.DIGIT, "0")

# Fields that have no letter of their own in a code.
_MINUTE, _DECIMALS, _ELAPSED, _HALF_DAY, _LITERAL = "minute", "decimals", "elapsed", "half day", "literal"


def _minute_places(tokens: Sequence[Token]) -> set[int]:
    """An `m` or `mm` is a minute after an hour, or beside a second that has no minute yet."""
    timed = [
        (index, text)
        for index, (kind, text) in enumerate(tokens)
        if kind in (TokenKind.DATE, TokenKind.ELAPSED)
    ]
    letters = ["", *(text[0] for _, text in timed), ""]
    minutes: set[int] = set()
    for (index, text), before, after in zip(timed, letters, letters[2:], strict=False):
        beside = before == "h" or after == "s" or (before == "s" and not minutes)
        if text[0] == "n" or (text in ("m", "mm") and beside):
            minutes.add(index)
    return minutes


def _fields(tokens: Sequence[Token]) -> list[tuple[str, str]]:
    """What each token shows, and how it was written."""
    minutes = _minute_places(tokens)
    elapsed = {token.text[0] for token in tokens if token.kind is TokenKind.ELAPSED}
    fields: list[tuple[str, str]] = []
    for index, token in enumerate(tokens):
        kind, text = token
        if token == _ZERO and index and tokens[index - 1].kind is TokenKind.POINT:
            fields.append((_DECIMALS, text))
        elif token == _ZERO and fields and fields[-1][0] == _DECIMALS and len(fields[-1][1]) < 3:
            fields[-1] = (_DECIMALS, fields[-1][1] + text)
        elif kind in (TokenKind.DIGIT, TokenKind.EXPONENT, TokenKind.GENERAL) or token in (AT, PERCENT):
            raise CellError.VALUE
        elif kind is TokenKind.ELAPSED or (kind is TokenKind.DATE and text[0] in elapsed):
            fields.append((_ELAPSED, text))
        elif kind is TokenKind.DATE:
            fields.append((_MINUTE, "m" * len(text)) if index in minutes else (text[0], text))
        else:
            fields.append((_HALF_DAY if kind is TokenKind.HALF_DAY else _LITERAL, text))
    # A clock's hours cannot stand beside elapsed minutes.
    longest = max((_SECONDS_IN[letter] for letter in elapsed), default=math.inf)
    if any(field in ("h", _MINUTE) and _SECONDS_IN[text[0]] > longest for field, text in fields):
        raise CellError.VALUE
    return fields


class Moment:
    def __init__(self, tokens: Sequence[Token], locale: Locale, tag: Tag) -> None:
        self._locale, self._tag = locale, tag
        self._fields = _fields(tokens)
        self._decimals = max((len(text) for field, text in self._fields if field == _DECIMALS), default=0)
        self._twelve_hours = any(field == _HALF_DAY for field, _ in self._fields)
        kinds = {field for field, _ in self._fields}
        self.is_duration = _ELAPSED in kinds and kinds <= {_ELAPSED, _MINUTE, "s", _DECIMALS, _LITERAL}

    @cached_property
    def _names(self) -> DateNames:
        """Not before they are needed, since another language's take Babel."""
        return self._tag.names(self._locale)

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
            halves = self._names.half_days if text.upper() == "AM/PM" else text.split("/")
            return halves[seconds // 43_200 % 2]
        if field not in ("h", _MINUTE, "s"):
            return self._date_field(field, len(text), day)
        count = seconds // _SECONDS_IN[text[0]] % (24 if field == "h" else 60)
        if field == "h" and self._twelve_hours:
            count = count % 12 or 12
        return str(count).zfill(min(len(text), 2))

    def _date_field(self, letter: str, width: int, day: int) -> str:
        if letter == "a" or (letter == "d" and width > 2):
            return self._weekday(letter, width, days_since_monday(day))
        calendar = self._calendar(letter)
        date = date_in(calendar, day)
        match letter:
            case "d" | "m" if width <= 2:
                return str(date.day if letter == "d" else date.month).zfill(width)
            case "m":
                names = self._names.short_months if width == 3 else self._names.months
                name = (HIJRI_MONTHS if calendar == Calendar.HIJRI else names)[date.month - 1]
                return name[0] if width == 5 else name
            case "g":
                return date.era[min(width, 3) - 1]
        if any(date.era):
            return "元" if self._tag.gannen and date.year == 1 else str(date.year).zfill(min(width, 2))
        return str(date.year) if width > 2 or letter == "e" else str(date.year)[-2:]

    def _calendar(self, letter: str) -> int:
        if letter == "b":
            return Calendar.THAI
        region = self._tag.region or self._locale.region.lower()
        return ERA_CALENDARS.get(region, self._tag.calendar) if letter in "eg" else self._tag.calendar

    def _weekday(self, letter: str, width: int, number: int) -> str:
        region, names = self._tag.region or self._locale.region.lower(), self._names
        if letter == "a" and region.startswith(EAST_ASIAN):
            names = Tag(region).names(self._locale)
            return names.short_weekdays[number][-1] if width == 3 else names.weekdays[number]
        return (names.short_weekdays if width == 3 else names.weekdays)[number]
