"""Securities that pay once, at maturity. Prices are per 100 of face value."""

from __future__ import annotations

import math

from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import StrictFloat, StrictInt, function
from formulacl.functions.core.serials import join_day, split_day
from formulacl.functions.daycount import ACTUAL_360, days_between, year_length, years_between
from formulacl.functions.finance.schedule import term
from formulacl.sheet.values import CellError


def _years(start: float, end: float, basis: int, smallest_amount: float, date1904: bool) -> float:
    if smallest_amount <= 0:
        raise CellError.NUM
    first, last = term(start, end, basis, date1904)
    return years_between(first, last, basis)


@function
def accrintm(
    context: Context,
    issue: StrictFloat,
    settlement: StrictFloat,
    rate: StrictFloat,
    par: StrictFloat = 1000.0,
    basis: StrictInt = 0,
) -> float:
    """The interest accrued on a security that pays it at maturity."""
    return par * rate * _years(issue, settlement, basis, min(rate, par), context.date1904)


@function
def disc(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    price: StrictFloat,
    redemption: StrictFloat,
    basis: StrictInt = 0,
) -> float:
    """The discount rate of a security."""
    years = _years(settlement, maturity, basis, min(price, redemption), context.date1904)
    return (1 - price / redemption) / years


@function
def intrate(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    investment: StrictFloat,
    redemption: StrictFloat,
    basis: StrictInt = 0,
) -> float:
    """The interest rate of a fully invested security."""
    years = _years(settlement, maturity, basis, min(investment, redemption), context.date1904)
    return (redemption - investment) / investment / years


@function
def yielddisc(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    price: StrictFloat,
    redemption: StrictFloat,
    basis: StrictInt = 0,
) -> float:
    """The annual yield of a discounted security."""
    return intrate(context, settlement, maturity, price, redemption, basis)


@function
def pricedisc(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    discount: StrictFloat,
    redemption: StrictFloat,
    basis: StrictInt = 0,
) -> float:
    """The price of a discounted security."""
    years = _years(settlement, maturity, basis, min(discount, redemption), context.date1904)
    return redemption * (1 - discount * years)


@function
def received(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    investment: StrictFloat,
    discount: StrictFloat,
    basis: StrictInt = 0,
) -> float:
    """What a fully invested security pays at maturity."""
    share = 1 - discount * _years(settlement, maturity, basis, min(investment, discount), context.date1904)
    if share <= 0:
        raise CellError.NUM
    return investment / share


def _with_interest(
    settlement: float, maturity: float, issue: float, rate: float, basis: int, date1904: bool
) -> tuple[float, float, float]:
    """The final payment, the interest accrued, and the years to wait."""
    issued, _ = term(issue, maturity, basis, date1904)
    settled, last = term(settlement, maturity, basis, date1904)
    if rate < 0 or issued >= settled:
        raise CellError.NUM
    year = year_length(issued, settled, basis)
    whole, gone = days_between(issued, last, basis) / year, days_between(issued, settled, basis) / year
    return 100 + 100 * rate * whole, 100 * rate * gone, whole - gone


@function
def pricemat(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    issue: StrictFloat,
    rate: StrictFloat,
    yld: StrictFloat,
    basis: StrictInt = 0,
) -> float:
    """The price of a security that pays its interest at maturity."""
    payment, accrued, years = _with_interest(settlement, maturity, issue, rate, basis, context.date1904)
    if yld < 0:
        raise CellError.NUM
    return payment / (1 + years * yld) - accrued


@function
def yieldmat(
    context: Context,
    settlement: StrictFloat,
    maturity: StrictFloat,
    issue: StrictFloat,
    rate: StrictFloat,
    price: StrictFloat,
    basis: StrictInt = 0,
) -> float:
    """The annual yield of a security that pays its interest at maturity."""
    payment, accrued, years = _with_interest(settlement, maturity, issue, rate, basis, context.date1904)
    if price <= 0:
        raise CellError.NUM
    return (payment / (price + accrued) - 1) / years


def _bill_days(settlement: float, maturity: float, amount: float, date1904: bool) -> int:
    """A Treasury bill runs for a year at most."""
    settled, last = term(settlement, maturity, ACTUAL_360, date1904)
    year, month, date = split_day(settled)
    if amount <= 0 or last > join_day(year + 1, month, date):
        raise CellError.NUM
    return last - settled


def _bill_price(days: int, discount: float) -> float:
    price = 1 - discount * days / 360
    if price <= 0:
        raise CellError.NUM
    return price


@function
def tbillprice(
    context: Context, settlement: StrictFloat, maturity: StrictFloat, discount: StrictFloat
) -> float:
    """The price of a Treasury bill."""
    return 100 * _bill_price(_bill_days(settlement, maturity, discount, context.date1904), discount)


@function
def tbillyield(context: Context, settlement: StrictFloat, maturity: StrictFloat, price: StrictFloat) -> float:
    """The yield of a Treasury bill."""
    days = _bill_days(settlement, maturity, price, context.date1904)
    return (100 - price) / price * 360 / days


@function
def tbilleq(context: Context, settlement: StrictFloat, maturity: StrictFloat, discount: StrictFloat) -> float:
    """The bond-equivalent yield of a Treasury bill."""
    days = _bill_days(settlement, maturity, discount, context.date1904)
    price = _bill_price(days, discount)
    if days <= 182:
        return 365 * discount / (360 * price)
    # Past half a year the bond has paid a coupon, which earns interest too.
    years, gain = days / max(days, 365), 1 / price - 1
    return 2 * gain / (years + math.sqrt(years * years + (2 * years - 1) * gain))
