import math
from pathlib import Path
from statistics import NormalDist

import formulacl_options as options
import pytest
from scipy import integrate

import formulacl
from formulacl.testing import check_function

TERMS = {"spot": 95.0, "strike": 100.0, "years": 0.75, "rate": 0.04, "volatility": 0.3, "dividend": 0.02}


def expected_payoff(spot, strike, years, rate, volatility, dividend, call):
    """By integrating over the lognormal distribution, with none of Black and Scholes's algebra."""
    drift, spread = (rate - dividend - volatility**2 / 2) * years, volatility * math.sqrt(years)
    even = (math.log(strike / spot) - drift) / spread
    gain, _ = integrate.quad(
        lambda z: abs(spot * math.exp(drift + spread * z) - strike) * NormalDist().pdf(z),
        *((even, 12) if call else (-12, even)),
        epsabs=0,
        epsrel=1e-13,
    )
    return gain * math.exp(-rate * years)


@pytest.mark.parametrize("call", [True, False])
@pytest.mark.parametrize(
    ("function", "by", "order", "sign"),
    [
        (options.price, "spot", 0, 1),
        (options.delta, "spot", 1, 1),
        (options.gamma, "spot", 2, 1),
        (options.vega, "volatility", 1, 1),
        (options.theta, "years", 1, -1),
        (options.rho, "rate", 1, 1),
    ],
)
def test_greeks_are_derivatives_of_the_expected_payoff(function, by, order, sign, call):
    step = TERMS[by] * 2e-4
    below, at, above = (expected_payoff(**{**TERMS, by: TERMS[by] + n * step}, call=call) for n in (-1, 0, 1))
    derivatives = at, (above - below) / (2 * step), (above - 2 * at + below) / step**2
    assert function(**TERMS, call=call) == pytest.approx(sign * derivatives[order], rel=1e-6)


@pytest.mark.parametrize("volatility", [0.02, 0.3, 1.5, 6.0])
@pytest.mark.parametrize("strike", [100, 130])
def test_implied_volatility_undoes_the_price(volatility, strike):
    premium = options.price(100, strike, 1, 0.03, volatility)
    assert options.implied_volatility(100, strike, 1, 0.03, premium) == pytest.approx(volatility, rel=1e-9)


def test_no_volatility_makes_a_call_dearer_than_its_stock():
    with pytest.raises(formulacl.CellError, match="#NUM!"):
        options.implied_volatility(100, 100, 1, 0.03, 101)


def test_a_tree_of_two_steps_by_hand():
    # The stock doubles or halves, money grows by a quarter, so each move has an even chance. The put pays
    # 4 at 1 and 1 at 4; at 2 exercise gives 3, at 8 waiting gives 0.4, and today waiting gives 1.36.
    assert options.american(4, 5, 2, math.log(1.25), math.log(2), False, steps=2) == pytest.approx(1.36)


def test_a_call_without_dividends_is_never_exercised_early():
    european = expected_payoff(**{**TERMS, "dividend": 0}, call=True)
    assert options.american(95, 100, 0.75, 0.04, 0.3, steps=400) == pytest.approx(european, rel=1e-3)


@pytest.mark.parametrize("function", options.formulacl_functions())
def test_kernels_agree_with_python(function):
    fifth = 14.0 if function is options.implied_volatility else 0.3
    steps = (20,) if function is options.american else ()
    edges = (0.0, -1.0, 2.0, None, "text", formulacl.CellError.NA)
    check_function(function, [(95.0, 100.0, 0.75, 0.04, fifth, False, 0.02, *steps)], edges=edges)


def test_the_sample():
    book = formulacl.load(Path(__file__).parents[1] / "sample.xlsx", functions=options.formulacl_functions())
    assert book.to_numpy("Puts!J2:J22") == pytest.approx([0.25] * 21)
    assert book["Puts!I22"] > 0
