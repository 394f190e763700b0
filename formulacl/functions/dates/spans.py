"""The time between two dates."""

from __future__ import annotations

from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import StrictFloat, StrictInt, function
from formulacl.functions.core.serials import day_of, join_day, shown_day, split_day
from formulacl.functions.daycount import check_basis, ends_february, years_between
from formulacl.sheet.values import CellError


@function
def days(context: Context, end_date: float, start_date: float) -> float:
    """The number of days between two dates."""
    return day_of(end_date, context.date1904) - day_of(start_date, context.date1904)


@function
def days360(context: Context, start_date: float, end_date: float, european: bool = False) -> float:
    """The days between two dates in a year of twelve 30-day months."""
    start_year, start_month, start = split_day(shown_day(start_date, context.date1904))
    end_year, end_month, end = split_day(shown_day(end_date, context.date1904))
    # Unlike YEARFRAC's rule, this one never moves an end in February, and lets a start there move the 31st.
    if start == 31 or (not european and ends_february(start_year, start_month, start)):
        start = 30
    if european or start == 30:
        end = min(end, 30)
    return 360 * (end_year - start_year) + 30 * (end_month - start_month) + end - start


@function
def yearfrac(context: Context, start_date: StrictFloat, end_date: StrictFloat, basis: StrictInt = 0) -> float:
    """The years between two dates, by a day count convention."""
    check_basis(basis)
    start, end = day_of(start_date, context.date1904), day_of(end_date, context.date1904)
    return years_between(min(start, end), max(start, end), basis)


@function
def datedif(context: Context, start_date: float, end_date: float, unit: str) -> float:
    """Whole years (Y), months (M) or days (D) between two dates, or what is left over (YM, YD, MD)."""
    start, end = day_of(start_date, context.date1904), day_of(end_date, context.date1904)
    if start > end:
        raise CellError.NUM
    start_year, start_month, date = split_day(start)
    end_year, end_month, last_date = split_day(end)
    month_is_short = last_date < date
    months = 12 * (end_year - start_year) + end_month - start_month - month_is_short
    match unit.upper():
        case "Y":
            return months // 12
        case "M":
            return months
        case "D":
            return end - start
        case "YM":
            return months % 12
        case "MD":
            return end - join_day(end_year, end_month - month_is_short, date)
        case "YD":
            # Both dates move back until the start is a first, and the end then moves into the start's year.
            _, month, rest = split_day(end - date + 1)
            year = start_year + (month < start_month)
            return join_day(year, month, rest) - join_day(start_year, start_month, 1)
    raise CellError.NUM
