"""The calendars, besides the Gregorian one, in which a format may show a date."""

from __future__ import annotations

import enum

from formulacl.functions.core.serials import split_day
from formulacl.records import NamedTuple


class Calendar(enum.IntEnum):
    """Numbered as in a locale tag."""

    GREGORIAN = 1
    JAPANESE = 3
    TAIWANESE = 4
    KOREAN = 5
    HIJRI = 6
    THAI = 7


# Whose years the letter `e` counts.
ERA_CALENDARS = {"ja": Calendar.JAPANESE, "ja-jp": Calendar.JAPANESE, "zh-tw": Calendar.TAIWANESE}
HIJRI_MONTHS = (
    *("محرم", "صفر", "ربيع الأول", "ربيع الثاني", "جمادى الأولى", "جمادى الثانية"),
    *("رجب", "شعبان", "رمضان", "شوال", "ذو القعدة", "ذو الحجة"),
)

_YEARS_AHEAD: dict[int, int] = {Calendar.TAIWANESE: -1911, Calendar.KOREAN: 2333, Calendar.THAI: 543}
_JAPANESE_ERAS = (
    ((2019, 5, 1), ("R", "令", "令和")),
    ((1989, 1, 8), ("H", "平", "平成")),
    ((1926, 12, 25), ("S", "昭", "昭和")),
    ((1912, 7, 30), ("T", "大", "大正")),
    ((1868, 1, 1), ("M", "明", "明治")),
)
_HIJRI_DAYS_BEFORE_1900 = 466_580


class Date(NamedTuple):
    year: int
    month: int
    day: int
    era: tuple[str, str, str] = ("", "", "")  # for `g`, `gg` and `ggg`


def date_in(calendar: int, day: int) -> Date:
    if calendar == Calendar.HIJRI:
        return _hijri(day)
    year, month, date = split_day(day)
    if calendar == Calendar.JAPANESE:
        start, era = next(each for each in _JAPANESE_ERAS if (year, month, date) >= each[0])
        return Date(year - start[0] + 1, month, date, era)
    shown = Date(year + _YEARS_AHEAD.get(calendar, 0), month, date)
    return shown._replace(era=("民國", "民國", "中華民國")) if calendar == Calendar.TAIWANESE else shown


def _hijri(day: int) -> Date:
    """The tabular calendar, with 11 leap years in 30."""
    days = day + _HIJRI_DAYS_BEFORE_1900
    year = (30 * days + 10_646) // 10_631
    days -= 354 * (year - 1) + (3 + 11 * year) // 30
    month = min(2 * days // 59, 11)
    return Date(year, month + 1, days - (59 * month + 1) // 2 + 1)
