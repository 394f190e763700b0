"""Dates and times written as text, read as Excel does in the en-US locale."""

from __future__ import annotations

import re
import time

from formulacl.functions.core.serials import SECONDS_PER_DAY, epoch, join_day, month_length

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

_TIME = (
    r"(?<![^ ])(?P<first>\d{1,4})(?: *: *(?:(?P<second>\d{1,4})(?: *: *(?P<third>\d{1,4})?)?"
    r"(?P<decimals>\.\d*)?)?|(?= +[ap]m?\b))(?: +(?P<half>[ap])m?)?(?![^ ])"
)
_GAP = r"( *[-/,] *| +|(?<=[a-z])\.? *|(?=[a-z]))"
_DATE = rf"(\d{{1,4}}|[a-z]{{3,9}}){_GAP}(\d{{1,4}}|[a-z]{{3,9}})(?:{_GAP}(\d{{1,4}}))?"


def parse_moment(text: str, date1904: bool, this_year: int | None = None) -> float | None:
    """The serial of a date, a time, or both. A date without a year falls in `this_year`, or the clock's."""
    text = text.strip(" ").lower()
    seconds: float | None = 0.0
    if clock := re.search(_TIME, text, re.ASCII):
        seconds = _seconds(clock)
        before, after = text[: clock.start()], text[clock.end() :]
        if seconds is None or (before and after):
            return None
        text = (before or after).strip(" ")
        if not text:
            return seconds / SECONDS_PER_DAY
    day = _day(text, this_year)
    if day is None or seconds is None or day < epoch(date1904):
        return None
    return day - epoch(date1904) + seconds / SECONDS_PER_DAY


def _seconds(clock: re.Match[str]) -> float | None:
    hours, minutes, seconds = (int(clock[field] or 0) for field in ("first", "second", "third"))
    if clock["decimals"] and not clock["third"]:
        hours, minutes, seconds = 0, hours, minutes
    # One field may run past its range, but not on a twelve-hour clock.
    overflows = (hours > 23) + (minutes > 59) + (seconds > 59)
    if overflows > 1 or (clock["half"] and (overflows or hours > 12)):
        return None
    if clock["half"]:
        hours = hours % 12 + (12 if clock["half"] == "p" else 0)
    return 3600 * hours + 60 * minutes + seconds + round(float("0" + (clock["decimals"] or "")), 3)


def _day(text: str, this_year: int | None) -> int | None:
    found = re.fullmatch(_DATE, text, re.ASCII)
    if not found:
        return None
    first, gap, second, last_gap, third = found.groups()
    if first.isdigit() and second.isdigit() and not all(mark.strip(" ,") for mark in (gap, last_gap or "/")):
        return None  # numbers alone need dashes or slashes
    if third:
        if first.isalpha():
            return _checked(third, first, second) if last_gap.strip(" ") else None
        if len(first) == 4:
            return _checked(first, second, third)
        return _checked(third, second, first) if second.isalpha() else _checked(third, first, second)
    # Two fields are a day of this year if they can be, and otherwise a month and its year.
    month, other = (
        (second, first) if second.isalpha() or (first.isdigit() and len(first) == 4) else (first, second)
    )
    return _checked(str(this_year or time.localtime().tm_year), month, other) or _checked(other, month, "1")


def _checked(year_text: str, month_text: str, date_text: str) -> int | None:
    if not (year_text.isdigit() and date_text.isdigit() and len(date_text) <= 2):
        return None
    year, month, date = int(year_text), _month(month_text), int(date_text)
    if len(year_text) <= 2:
        year += 2000 if year < 30 else 1900
    if year < 1900 or not 1 <= month <= 12:
        return None
    length = 29 if (year, month) == (1900, 2) else month_length(year, month)
    return join_day(year, month, date) if 1 <= date <= length else None


def _month(text: str) -> int:
    """0 if the text is no month."""
    if text.isdigit():
        return int(text) if len(text) <= 2 else 0
    return next((number for number, name in enumerate(MONTHS, 1) if name.lower().startswith(text)), 0)
