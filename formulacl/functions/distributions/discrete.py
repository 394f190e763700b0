"""Distributions of counts."""

from __future__ import annotations

import math
from typing import Annotated

from formulacl.functions.core.declaration import WhenEmpty, function
from formulacl.functions.distributions.checks import require
from formulacl.functions.distributions.special import Tails, beta_slope, beta_tails, gamma_slope, gamma_tails
from formulacl.functions.maths.combinatorics import whole_count

# Past this, counting by ones stops working in a double.
_MOST_TRIALS = 2.0**53


def _binomial_mass(successes: float, trials: float, chance: float, against: float) -> float:
    failures = trials - successes
    if successes == 0 or failures == 0:
        each, other = (against, chance) if successes == 0 else (chance, against)
        return math.exp(trials * math.log1p(-other)) if other < 0.1 else math.pow(each, trials)
    return beta_slope(successes, failures, chance, against) * (trials / successes / failures)


def _binomial_tails(successes: float, trials: float, chance: float) -> Tails:
    """The chances of this many successes at most, and of more."""
    if successes < 0 or successes >= trials:
        return Tails(0.0, 1.0, 0.0) if successes < 0 else Tails(1.0, 0.0, 0.0)
    return beta_tails(trials - successes, successes + 1, 1 - chance, chance)


@function(name="BINOM.DIST", aliases=["BINOMDIST"])
def binom_dist(number_s: float, trials: float, probability_s: float, cumulative: bool) -> float:
    """The binomial distribution."""
    successes, trials = whole_count(number_s), whole_count(trials)
    require(successes <= trials and 0 <= probability_s <= 1)
    if cumulative:
        return _binomial_tails(successes, trials, probability_s).lower
    return _binomial_mass(successes, trials, probability_s, 1 - probability_s)


@function(name="BINOM.DIST.RANGE")
def binom_dist_range(
    trials: float,
    probability_s: float,
    number_s: float,
    number_s2: Annotated[float | None, WhenEmpty(0.0)] = None,
) -> float:
    """The chance that the number of successes lies between two counts, both included."""
    trials, first = whole_count(trials), whole_count(number_s)
    last = first if number_s2 is None else whole_count(number_s2)
    require(first <= last <= trials and 0 <= probability_s <= 1)
    if first == last:
        return _binomial_mass(first, trials, probability_s, 1 - probability_s)
    before = _binomial_tails(first - 1, trials, probability_s)
    through = _binomial_tails(last, trials, probability_s)
    return through.lower - before.lower if before.lower < 0.5 else before.upper - through.upper


@function(name="BINOM.INV", aliases=["CRITBINOM"])
def binom_inv(trials: float, probability_s: float, alpha: float) -> float:
    """The fewest successes at which the cumulative binomial distribution reaches alpha."""
    trials = whole_count(trials)
    require(0 < probability_s < 1 and 0 < alpha < 1 and trials < _MOST_TRIALS)
    low, high = 0.0, trials
    while low < high:
        middle = low + math.floor((high - low) / 2)
        # A sum that equals alpha must count as reaching it, whichever way it was rounded.
        if _binomial_tails(middle, trials, probability_s).lower >= alpha - 1e-13 * min(alpha, 1 - alpha):
            high = middle
        else:
            low = middle + 1
    return low


@function(name="NEGBINOM.DIST")
def negbinom_dist(number_f: float, number_s: float, probability_s: float, cumulative: bool) -> float:
    """The distribution of the failures that come before a number of successes."""
    failures, successes = whole_count(number_f), whole_count(number_s)
    require(successes >= 1 and 0 < probability_s < 1)
    if cumulative:
        return beta_tails(successes, failures + 1, probability_s, 1 - probability_s).lower
    trials = successes + failures
    return successes / trials * _binomial_mass(successes, trials, probability_s, 1 - probability_s)


@function
def negbinomdist(number_f: float, number_s: float, probability_s: float) -> float:
    """The chance of exactly this many failures before a number of successes."""
    return negbinom_dist(number_f, number_s, probability_s, False)


@function(name="POISSON.DIST", aliases=["POISSON"])
def poisson_dist(x: float, mean: float, cumulative: bool) -> float:
    """The Poisson distribution."""
    events = whole_count(x)
    require(mean >= 0)
    if events == 0:
        return math.exp(-mean)
    return gamma_tails(events + 1, mean).upper if cumulative else gamma_slope(events, mean) / events


def _hypergeometric_mass(hits: float, draws: float, marked: float, population: float) -> float:
    chance, against = draws / population, (population - draws) / population
    among_marked = _binomial_mass(hits, marked, chance, against)
    among_others = _binomial_mass(draws - hits, population - marked, chance, against)
    return among_marked * (among_others / _binomial_mass(draws, population, chance, against))


def _hypergeometric_tail(hits: float, draws: float, marked: float, population: float) -> float:
    """The chance of this many hits at most, as a multiple of the chance of exactly this many."""
    total = term = 1.0
    terms = 0
    while term > total * 1e-18:
        term *= hits * (population - marked - draws + hits) / ((marked - hits + 1) * (draws - hits + 1))
        total += term
        hits -= 1
        terms += 1
        require(terms < 1_000_000)
    return total


@function(name="HYPGEOM.DIST")
def hypgeom_dist(
    sample_s: float, number_sample: float, population_s: float, number_pop: float, cumulative: bool
) -> float:
    """The distribution of the successes in a sample drawn without replacement."""
    hits, draws = whole_count(sample_s), whole_count(number_sample)
    marked, population = whole_count(population_s), whole_count(number_pop)
    require(max(draws, marked) <= population < _MOST_TRIALS)
    # Excel's documentation has #NUM! for an impossible count, but since 2010 it gives the true chance.
    fewest, most = max(draws - (population - marked), 0.0), min(draws, marked)
    if not fewest <= hits <= most or fewest == most:
        return 1.0 if hits == most or (cumulative and hits > most) else 0.0
    mass = _hypergeometric_mass(hits, draws, marked, population)
    if not cumulative:
        return mass
    # Terms shrink away from the mean, so above it the misses are added up instead.
    above = hits * population > draws * marked
    if above:
        hits, marked = draws - hits, population - marked
    tail = _hypergeometric_tail(hits, draws, marked, population)
    return 1 - mass * (tail - 1) if above else min(mass * tail, 1.0)


@function
def hypgeomdist(sample_s: float, number_sample: float, population_s: float, number_pop: float) -> float:
    """The chance of exactly this many successes in a sample drawn without replacement."""
    return hypgeom_dist(sample_s, number_sample, population_s, number_pop, False)
