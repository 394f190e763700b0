"""Bonds with regular coupons. Prices are per 100 of face value, and leave accrued interest out."""

from __future__ import annotations

import math

from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import StrictFloat, StrictInt, function
from formulacl.functions.core.serials import day_of
from formulacl.functions.core.slopes import root_of
from formulacl.functions.daycount import ACTUAL_ACTUAL, days_between, has_30_day_months
from formulacl.functions.finance.schedule import settlement_period
from formulacl.functions.finance.solving import secant
from formulacl.records import NamedTuple
from formulacl.sheet.values import CellError


class Payments(NamedTuple):
    """What a buyer receives, and the interest that is owed to the seller. Times are in coupon periods."""

    wait: float  # until the first coupon
    first: float
    coupon: float
    later: int  # how many coupons follow the first
    redemption: float
    accrued: float


def coupon_of(rate: float, redemption: float, frequency: int) -> float:
    if rate < 0 or redemption <= 0:
        raise CellError.NUM
    return 100 * rate / frequency


def _worth(payments: Payments, force: float) -> float:
    """The present value at a continuous rate per period."""
    shrinkage = math.expm1(-force * payments.later)
    annuity = -shrinkage / math.expm1(force) if force != 0 else payments.later
    redeemed = payments.redemption * math.exp(-force * payments.later)
    return (payments.first + payments.coupon * annuity + redeemed) * math.exp(-force * payments.wait)


def compound_price(payments: Payments, yld: float, frequency: int) -> float:
    if yld < 0:
        raise CellError.NUM
    return _worth(payments, math.log1p(yld / frequency)) - payments.accrued


def compound_yield(payments: Payments, price: float, frequency: int) -> float:
    if price <= 0:
        raise CellError.NUM
    paid = price + payments.accrued

    def curve(force: float) -> float:
        """In logarithms it is nearly straight, so a few steps do from any start."""
        return math.log(_worth(payments, force) / paid)

    found, force = secant(curve, payments.coupon / 100, 0.001, 1e-11, -20.0)
    if not found:
        raise CellError.NUM
    return frequency * math.expm1(root_of(curve, force))


def simple_price(payments: Payments, yld: float, frequency: int) -> float:
    """In the last period, interest does not compound."""
    if yld < 0:
        raise CellError.NUM
    return (payments.first + payments.redemption) / (1 + payments.wait * yld / frequency) - payments.accrued


def simple_yield(payments: Payments, price: float, frequency: int) -> float:
    if price <= 0 or payments.wait == 0:
        raise CellError.NUM
    paid = price + payments.accrued
    return (payments.first + payments.redemption - paid) / paid * frequency / payments.wait


def _regular(
    settlement: float,
    maturity: float,
    rate: float,
    redemption: float,
    frequency: int,
    basis: int,
    date1904: bool,
) -> Payments:
    period = settlement_period(settlement, maturity, frequency, basis, date1904)
    coupon, gone = coupon_of(rate, redemption, frequency), period.elapsed / period.length
    return Payments(1 - gone, coupon, coupon, period.remaining - 1, redemption, coupon * gone)


@function
def price(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    rate: StrictFloat,
    yld: StrictFloat,
    redemption: StrictFloat,
    frequency: StrictInt,
    basis: StrictInt = 0,
) -> float:
    """The price of a bond with regular coupons."""
    payments = _regular(settlement, maturity, rate, redemption, frequency, basis, context.date1904)
    return (
        compound_price(payments, yld, frequency) if payments.later else simple_price(payments, yld, frequency)
    )


@function
def yield_(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    rate: StrictFloat,
    price: StrictFloat,
    redemption: StrictFloat,
    frequency: StrictInt,
    basis: StrictInt = 0,
) -> float:
    """The yield of a bond with regular coupons."""
    payments = _regular(settlement, maturity, rate, redemption, frequency, basis, context.date1904)
    if payments.later:
        return compound_yield(payments, price, frequency)
    # In the last period Excel counts the days to go directly, and by the calendar unless months have 30.
    basis = basis if has_30_day_months(basis) else ACTUAL_ACTUAL
    period = settlement_period(settlement, maturity, frequency, basis, context.date1904)
    wait = days_between(day_of(settlement, context.date1904), period.end, basis) / period.length
    coupon = payments.coupon
    payments = Payments(wait, coupon, coupon, 0, redemption, coupon * period.elapsed / period.length)
    return simple_yield(payments, price, frequency)


@function
def duration(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    coupon: StrictFloat,
    yld: StrictFloat,
    frequency: StrictInt,
    basis: StrictInt = 0,
) -> float:
    """The Macaulay duration of a bond, in years."""
    payments = _regular(settlement, maturity, coupon, 100.0, frequency, basis, context.date1904)
    if yld < 0:
        raise CellError.NUM
    # Backwards from maturity: the worth of what is still to come, and that worth weighted by its wait.
    worth, weighted, discount = payments.redemption + payments.coupon, 0.0, 1 / (1 + yld / frequency)
    for _ in range(payments.later):
        worth, weighted = worth * discount + payments.coupon, (weighted + worth) * discount
    return (weighted / worth + payments.wait) / frequency


@function
def mduration(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    coupon: StrictFloat,
    yld: StrictFloat,
    frequency: StrictInt,
    basis: StrictInt = 0,
) -> float:
    """The modified duration of a bond."""
    return duration(context, settlement, maturity, coupon, yld, frequency, basis) / (1 + yld / frequency)
