"""Options on a stock with a continuous dividend yield. Rates and volatilities are yearly fractions.

Every body is plain Python in formulacl's compiled subset, so it runs in the kernel of its column.
"""

import math

import formulacl
from formulacl import CellError

_LEAST_VOLATILITY, _GREATEST_VOLATILITY = 1e-6, 20.0
_MOST_STEPS = 10_000


def _normal(x: float) -> float:
    return 0.5 * math.erfc(-x * math.sqrt(0.5))


def _density(x: float) -> float:
    return math.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


def _require_positive(*numbers: float) -> None:
    if min(numbers) <= 0:
        raise CellError.NUM


def _terms(spot, strike, years, rate, volatility, dividend):
    """The present values of the stock and the strike, and Black and Scholes's d1 and d2."""
    _require_positive(spot, strike, years, volatility)
    spread = volatility * math.sqrt(years)
    d1 = (math.log(spot / strike) + (rate - dividend) * years) / spread + spread / 2
    return spot * math.exp(-dividend * years), strike * math.exp(-rate * years), d1, d1 - spread


@formulacl.function(name="OPTION.PRICE")
def price(
    spot: float,
    strike: float,
    years: float,
    rate: float,
    volatility: float,
    call: bool = True,
    dividend: float = 0.0,
) -> float:
    """The Black-Scholes price of a European call, or put."""
    stock, bond, d1, d2 = _terms(spot, strike, years, rate, volatility, dividend)
    side = 1.0 if call else -1.0
    return side * (stock * _normal(side * d1) - bond * _normal(side * d2))


@formulacl.function(name="OPTION.DELTA")
def delta(
    spot: float,
    strike: float,
    years: float,
    rate: float,
    volatility: float,
    call: bool = True,
    dividend: float = 0.0,
) -> float:
    """The change in a European option's price for each unit of the spot."""
    stock, _, d1, _ = _terms(spot, strike, years, rate, volatility, dividend)
    side = 1.0 if call else -1.0
    return side * stock / spot * _normal(side * d1)


@formulacl.function(name="OPTION.GAMMA")
def gamma(
    spot: float,
    strike: float,
    years: float,
    rate: float,
    volatility: float,
    call: bool = True,
    dividend: float = 0.0,
) -> float:
    """The change in a European option's delta for each unit of the spot. Calls and puts have the same."""
    return vega(spot, strike, years, rate, volatility, call, dividend) / (spot * spot * volatility * years)


@formulacl.function(name="OPTION.VEGA")
def vega(
    spot: float,
    strike: float,
    years: float,
    rate: float,
    volatility: float,
    call: bool = True,
    dividend: float = 0.0,
) -> float:
    """The change in a European option's price for each unit of volatility. Calls and puts have the same."""
    stock, _, d1, _ = _terms(spot, strike, years, rate, volatility, dividend)
    return stock * _density(d1) * math.sqrt(years)


@formulacl.function(name="OPTION.THETA")
def theta(
    spot: float,
    strike: float,
    years: float,
    rate: float,
    volatility: float,
    call: bool = True,
    dividend: float = 0.0,
) -> float:
    """The change in a European option's price for each year that passes."""
    stock, bond, d1, d2 = _terms(spot, strike, years, rate, volatility, dividend)
    side = 1.0 if call else -1.0
    carry = dividend * stock * _normal(side * d1) - rate * bond * _normal(side * d2)
    return side * carry - stock * _density(d1) * volatility / (2 * math.sqrt(years))


@formulacl.function(name="OPTION.RHO")
def rho(
    spot: float,
    strike: float,
    years: float,
    rate: float,
    volatility: float,
    call: bool = True,
    dividend: float = 0.0,
) -> float:
    """The change in a European option's price for each unit of the interest rate."""
    _, bond, _, d2 = _terms(spot, strike, years, rate, volatility, dividend)
    side = 1.0 if call else -1.0
    return side * years * bond * _normal(side * d2)


@formulacl.function(name="OPTION.IMPLIED")
def implied_volatility(
    spot: float,
    strike: float,
    years: float,
    rate: float,
    premium: float,
    call: bool = True,
    dividend: float = 0.0,
) -> float:
    """The volatility at which a European option is worth the premium. #NUM! if there is none up to 2000%."""

    def excess(volatility: float) -> float:
        return price(spot, strike, years, rate, volatility, call, dividend) - premium

    low, high, guess = _LEAST_VOLATILITY, _GREATEST_VOLATILITY, 0.3
    if not excess(low) < 0 < excess(high):
        raise CellError.NUM
    for _ in range(1000):
        gap, slope = excess(guess), vega(spot, strike, years, rate, guess, call, dividend)
        low, high = (guess, high) if gap < 0 else (low, guess)
        if abs(gap) <= 1e-9 * guess * slope:
            return guess - gap / slope if gap else guess
        if high - low < 1e-13 * guess:
            return guess
        # Newton's step where it stays well within the bracket, and bisection where it does not.
        guess = guess - gap / slope if abs(gap) < slope * (high - low) / 2 else math.sqrt(low * high)
    raise CellError.NUM


@formulacl.function(name="OPTION.AMERICAN")
def american(
    spot: float,
    strike: float,
    years: float,
    rate: float,
    volatility: float,
    call: bool = True,
    dividend: float = 0.0,
    steps: int = 100,
) -> float:
    """The price of an American call, or put, on a Cox-Ross-Rubinstein binomial tree."""
    _require_positive(spot, strike, years, volatility, steps)
    period = years / steps
    up = math.exp(volatility * math.sqrt(period))
    chance = (math.exp((rate - dividend) * period) - 1 / up) / (up - 1 / up)
    if steps > _MOST_STEPS or not 0 <= chance <= 1:
        raise CellError.NUM
    discount = math.exp(-rate * period)
    on_rise, on_fall, stride = discount * chance, discount * (1 - chance), up * up
    side = 1.0 if call else -1.0
    # The level beyond expiry is worth nothing, so one rule fills the leaves too.
    values = [0.0] * (steps + 2)
    lowest = side * spot * up**-steps
    for nodes in range(steps + 1, 0, -1):
        stock = lowest
        for node in range(nodes):
            values[node] = max(on_fall * values[node] + on_rise * values[node + 1], stock - side * strike)
            stock *= stride
        lowest *= up
    return values[0]


@formulacl.hookimpl
def formulacl_functions():
    return [price, delta, gamma, vega, theta, rho, implied_volatility, american]
