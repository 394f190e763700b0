"""The day count conventions that dates and securities share. Arguments are days (see `core.serials`)."""

from __future__ import annotations

from formulacl.functions.core.serials import is_leap, join_day, month_length, split_day
from formulacl.sheet.values import CellError

US_30_360, ACTUAL_ACTUAL, ACTUAL_360, ACTUAL_365, EUROPEAN_30_360 = range(5)


def check_basis(basis: int) -> None:
    if not US_30_360 <= basis <= EUROPEAN_30_360:
        raise CellError.NUM


def has_30_day_months(basis: int) -> bool:
    return basis in (US_30_360, EUROPEAN_30_360)


def ends_february(year: int, month: int, date: int) -> bool:
    return month == 2 and date >= month_length(year, 2)


def days_30_360(start: int, end: int, european: bool) -> int:
    start_year, start_month, start_date = split_day(start)
    end_year, end_month, end_date = split_day(end)
    if european or start_date >= 30:
        end_date = min(end_date, 30)
    if not european and ends_february(start_year, start_month, start_date):
        start_date = 30
        if ends_february(end_year, end_month, end_date):
            end_date = 30
    return 360 * (end_year - start_year) + 30 * (end_month - start_month) + end_date - min(start_date, 30)


def days_between(start: int, end: int, basis: int) -> int:
    return days_30_360(start, end, basis == EUROPEAN_30_360) if has_30_day_months(basis) else end - start


def year_length(start: int, end: int, basis: int) -> float:
    """The days in a year, for a span that runs forwards."""
    if basis != ACTUAL_ACTUAL:
        return 365 if basis == ACTUAL_365 else 360
    start_year, start_month, start_date = split_day(start)
    end_year, end_month, end_date = split_day(end)
    start_place, end_place = 100 * start_month + start_date, 100 * end_month + end_date
    if end_year == start_year + 1 and end_place <= start_place:
        has_leap_day = (is_leap(start_year) and start_place <= 229) or (
            is_leap(end_year) and end_place >= 229
        )
        return 366 if has_leap_day else 365
    # Here 1900 is no leap year.
    days = join_day(end_year + 1, 1, 1) - join_day(start_year, 1, 1) - (start_year == 1900)
    return days / (end_year + 1 - start_year)


def years_between(start: int, end: int, basis: int) -> float:
    return days_between(start, end, basis) / year_length(start, end, basis)


def days_360_to_month_ends(start: int, end: int) -> int:
    """US 30/360 for a whole coupon period, in which the end of February is a 30th at either end."""
    return _day_360(end) - _day_360(start)


def _day_360(day: int) -> int:
    year, month, date = split_day(day)
    return 360 * year + 30 * month + (30 if ends_february(year, month, date) else min(date, 30))
