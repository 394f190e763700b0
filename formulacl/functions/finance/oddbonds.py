"""Bonds whose first or last coupon period is shorter or longer than the rest.

An odd period is measured in quasi-coupon periods: those that a regular bond would have had there.
"""

from __future__ import annotations

from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import StrictFloat, StrictInt, function
from formulacl.functions.core.serials import split_day
from formulacl.functions.daycount import (
    ACTUAL_360,
    ACTUAL_365,
    ACTUAL_ACTUAL,
    US_30_360,
    days_360_to_month_ends,
    days_between,
)
from formulacl.functions.finance.bonds import (
    Payments,
    compound_price,
    compound_yield,
    coupon_of,
    simple_price,
    simple_yield,
)
from formulacl.functions.finance.schedule import is_month_end, months_on, period_at, period_months, term
from formulacl.sheet.values import CellError


def _days(start: int, end: int, basis: int) -> int:
    return max(days_between(start, end, basis), 0)


def _whole_periods(settled: int, first: int, months: int) -> int:
    """Until the first coupon. For month-end coupons, Excel counts the rest of this month as one."""
    at_month_ends = is_month_end(first) or (split_day(first)[2] > 28 and is_month_end(settled))
    day = months_on(settled, 0, at_month_ends)
    count = int(settled < day)
    while True:
        day = months_on(day, months, at_month_ends)
        if day >= first:
            return count
        count += 1


def _odd_first(
    settlement: float,
    maturity: float,
    issue: float,
    first_coupon: float,
    rate: float,
    redemption: float,
    frequency: int,
    basis: int,
    date1904: bool,
) -> Payments:
    issued, settled = term(issue, settlement, basis, date1904)
    first, last = term(first_coupon, maturity, basis, date1904)
    regular = period_at(first, last, frequency, basis)
    if settled >= first or regular.start != first:
        raise CellError.NUM
    coupon, months = coupon_of(rate, redemption, frequency), period_months(frequency)
    current = period_at(settled, first, frequency, basis)
    odd_days = _days(issued, first, basis)
    if odd_days < current.length:
        wait = _days(settled, first, basis) / current.length
        paid, accrued = odd_days / current.length, _days(issued, settled, basis) / current.length
    else:
        paid, accrued, end = 0.0, 0.0, first
        for earlier in reversed(range(period_at(issued, first, frequency, basis).remaining)):
            start = months_on(end, -months, False)
            length = end - start if basis == ACTUAL_ACTUAL else current.length
            paid += 1.0 if earlier else _days(issued, end, basis) / length
            accrued += _days(max(issued, start), min(settled, end), basis) / length
            end = start
        to_go = (
            current.end - settled if basis in (ACTUAL_360, ACTUAL_365) else current.length - current.elapsed
        )
        wait = _whole_periods(settled, first, months) + to_go / current.length
    return Payments(wait, coupon * paid, coupon, regular.remaining, redemption, coupon * accrued)


def _period_days(start: int, end: int, basis: int) -> int:
    return max(days_360_to_month_ends(start, end), 0) if basis == US_30_360 else _days(start, end, basis)


def _odd_last(
    settlement: float,
    maturity: float,
    last_interest: float,
    rate: float,
    redemption: float,
    frequency: int,
    basis: int,
    date1904: bool,
) -> Payments:
    start, _ = term(last_interest, settlement, basis, date1904)
    settled, last = term(settlement, maturity, basis, date1904)
    paid, accrued, wait = 0.0, 0.0, 0.0
    for later in reversed(range(period_at(start, last, frequency, basis).remaining)):
        end = months_on(start, period_months(frequency), False)
        length = _period_days(start, end, basis)
        share = 1.0 if later else _period_days(start, last, basis) / length
        paid += share
        accrued += share if end < settled else _days(start, settled, basis) / length
        wait += _days(max(settled, start), min(last, end), basis) / length
        start = end
    coupon = coupon_of(rate, redemption, frequency)
    return Payments(wait, coupon * paid, coupon, 0, redemption, coupon * accrued)


@function
def oddfprice(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    issue: StrictFloat,
    first_coupon: StrictFloat,
    rate: StrictFloat,
    yld: StrictFloat,
    redemption: StrictFloat,
    frequency: StrictInt,
    basis: StrictInt = 0,
) -> float:
    """The price of a bond with an odd first period."""
    payments = _odd_first(
        settlement, maturity, issue, first_coupon, rate, redemption, frequency, basis, context.date1904
    )
    return compound_price(payments, yld, frequency)


@function
def oddfyield(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    issue: StrictFloat,
    first_coupon: StrictFloat,
    rate: StrictFloat,
    price: StrictFloat,
    redemption: StrictFloat,
    frequency: StrictInt,
    basis: StrictInt = 0,
) -> float:
    """The yield of a bond with an odd first period."""
    payments = _odd_first(
        settlement, maturity, issue, first_coupon, rate, redemption, frequency, basis, context.date1904
    )
    return compound_yield(payments, price, frequency)


@function
def oddlprice(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    last_interest: StrictFloat,
    rate: StrictFloat,
    yld: StrictFloat,
    redemption: StrictFloat,
    frequency: StrictInt,
    basis: StrictInt = 0,
) -> float:
    """The price of a bond with an odd last period."""
    payments = _odd_last(
        settlement, maturity, last_interest, rate, redemption, frequency, basis, context.date1904
    )
    return simple_price(payments, yld, frequency)


@function
def oddlyield(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    last_interest: StrictFloat,
    rate: StrictFloat,
    price: StrictFloat,
    redemption: StrictFloat,
    frequency: StrictInt,
    basis: StrictInt = 0,
) -> float:
    """The yield of a bond with an odd last period."""
    payments = _odd_last(
        settlement, maturity, last_interest, rate, redemption, frequency, basis, context.date1904
    )
    return simple_yield(payments, price, frequency)
