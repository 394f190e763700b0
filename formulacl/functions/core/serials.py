"""Excel's calendar, in which 1900 is a leap year.

A *serial* is a cell's number in the workbook's date system. A *day* is a whole serial in the 1900 system, so
that the arithmetic here is the same for both. All but the conversions to and from `datetime` compile.
"""

from __future__ import annotations

import datetime
import math

from formulacl.sheet.values import CellError

LAST_DAY = 2_958_465  # 31 December 9999
SECONDS_PER_DAY = 86_400

_FIRST_DAY_OF_1904 = 1462
_DAYS_FROM_YEAR_ZERO = 693_899  # from 1 March of the year 0 to day 0
_PHANTOM_DAY = 60  # 29 February 1900


def epoch(date1904: bool) -> int:
    """The day of serial 0."""
    return _FIRST_DAY_OF_1904 if date1904 else 0


def day_of(serial: float, date1904: bool) -> int:
    """The day in which a serial falls. #NUM! outside the calendar."""
    day = math.floor(serial) + epoch(date1904)
    if serial < 0 or day > LAST_DAY:
        raise CellError.NUM
    return day


def shown_day(serial: float, date1904: bool) -> int:
    """The day that a cell shows, which rounds the time to the nearest second first."""
    if serial < 0:
        raise CellError.NUM
    return day_of(serial + 0.5 / SECONDS_PER_DAY, date1904)


def serial_of(day: int, date1904: bool) -> int:
    """The serial at which a day begins. #NUM! outside the calendar."""
    serial = day - epoch(date1904)
    if serial < 0 or day > LAST_DAY:
        raise CellError.NUM
    return serial


def _skipped_leap_days(century: int) -> int:
    """How far the Julian calendar lags. Holding the lag constant before 1900 makes that a leap year."""
    century = max(century, 19)
    return century - century // 4


def split_day(day: int) -> tuple[int, int, int]:
    """Year, month and day of the month. Day 0 is 0 January 1900."""
    # Years that begin in March have their leap day last, and months of 153 days to every five.
    count = max(day, 1) + _DAYS_FROM_YEAR_ZERO
    count += _skipped_leap_days((4 * count + 3) // 146_097)
    year = (4 * count + 3) // 1461
    count -= 1461 * year // 4
    month = (5 * count + 2) // 153
    date = count - (153 * month + 2) // 5 + min(day, 1)
    return (year, month + 3, date) if month < 10 else (year + 1, month - 9, date)


def join_day(year: int, month: int, date: int) -> int:
    """The day of a date. Months and dates beyond their range carry over."""
    years = (month - 3) // 12
    month -= 3 + 12 * years
    year += years
    count = 1461 * year // 4 - _skipped_leap_days(year // 100) + (153 * month + 2) // 5
    return count + date - 1 - _DAYS_FROM_YEAR_ZERO


def is_leap(year: int) -> bool:
    """By the real calendar, which month ends follow even in 1900."""
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


def month_length(year: int, month: int) -> int:
    if month == 2:
        return 29 if is_leap(year) else 28
    return 30 if month in (4, 6, 9, 11) else 31


def months_later(year: int, month: int, date: int, months: int) -> tuple[int, int, int]:
    """The same date in another month, or that month's last."""
    years = (month + months - 1) // 12
    year, month = year + years, month + months - 12 * years
    return year, month, min(date, month_length(year, month))


def days_since_monday(day: int) -> int:
    return (day + 5) % 7


def from_datetime(value: datetime.date | datetime.time | datetime.timedelta, date1904: bool) -> float:
    """The serial of a date, a time of day or a duration. A time zone is ignored."""
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(days=1)
    seconds = 0.0
    if isinstance(value, datetime.datetime | datetime.time):
        seconds = value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    if isinstance(value, datetime.time):
        return seconds / SECONDS_PER_DAY
    day = value.toordinal() - datetime.date(1899, 12, 30).toordinal()
    if day <= _PHANTOM_DAY and not date1904:
        day -= 1
    return day - epoch(date1904) + seconds / SECONDS_PER_DAY


def to_datetime(serial: float, date1904: bool) -> datetime.datetime:
    """To the nearest millisecond, as Excel keeps times. 29 February 1900 becomes the 28th."""
    start = datetime.datetime(1899, 12, 31 if serial < _PHANTOM_DAY and not date1904 else 30)
    return start + datetime.timedelta(epoch(date1904), milliseconds=round(serial * SECONDS_PER_DAY * 1000))
