"""Coupon dates, which step by whole months from one fixed date. Dates here are days (see `core.serials`)."""

from __future__ import annotations

from formulacl.functions.core.serials import day_of, join_day, month_length, months_later, split_day
from formulacl.functions.daycount import ACTUAL_365, ACTUAL_ACTUAL, check_basis, days_between
from formulacl.records import NamedTuple
from formulacl.sheet.values import CellError


def term(start: float, end: float, basis: int, date1904: bool) -> tuple[int, int]:
    """The days of two serials. #NUM! unless they are in order and the basis exists."""
    check_basis(basis)
    first, last = day_of(start, date1904), day_of(end, date1904)
    if first >= last:
        raise CellError.NUM
    return first, last


def is_month_end(day: int) -> bool:
    year, month, date = split_day(day)
    return date == month_length(year, month)


def months_on(day: int, months: int, to_month_end: bool) -> int:
    year, month, date = split_day(day)
    year, month, date = months_later(year, month, 31 if to_month_end else date, months)
    return join_day(year, month, date)


def period_months(frequency: int) -> int:
    if frequency not in (1, 2, 4):
        raise CellError.NUM
    return 12 // frequency


class Period(NamedTuple):
    """The coupon period in which a day falls."""

    start: int
    end: int
    remaining: int  # coupons after the day, up to and including the anchor
    length: float  # in days, by the basis
    elapsed: int


def period_at(day: int, anchor: int, frequency: int, basis: int) -> Period:
    """If the anchor is the last day of its month, so is every coupon date."""
    months = period_months(frequency)
    year, month, date = split_day(anchor)
    date = 31 if date == month_length(year, month) else date

    def coupon_before_anchor(count: int) -> int:
        coupon_year, coupon_month, coupon_date = months_later(year, month, date, -count * months)
        return join_day(coupon_year, coupon_month, coupon_date)

    day_year, day_month, _ = split_day(day)
    count = (12 * (year - day_year) + month - day_month) // months
    near = coupon_before_anchor(count)
    other = coupon_before_anchor(count + 1 if near > day else count - 1)
    start, end = min(near, other), max(near, other)
    length = end - start if basis == ACTUAL_ACTUAL else (365 if basis == ACTUAL_365 else 360) / frequency
    return Period(start, end, count + (near > day), length, days_between(start, day, basis))


def settlement_period(
    settlement: float, maturity: float, frequency: int, basis: int, date1904: bool
) -> Period:
    day, last = term(settlement, maturity, basis, date1904)
    return period_at(day, last, frequency, basis)
