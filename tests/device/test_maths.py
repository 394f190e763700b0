"""The real functions of kernels, against mpmath, C's library and Python."""

import math

import mpmath
import numpy as np
import pytest
from kernel_programs import load, numbers_in, reals, store, variant

from formulacl.compiler import ir
from formulacl.compiler.ir import Op
from formulacl.compiler.ir.builder import Builder
from formulacl.functions.core.context import draw
from formulacl.functions.core.operators import round15

OPERATIONS = {op.spelling: op for op in Op if op in ir.COSTLY}
COUNT = 300
EDGES = [0.0, 5e-324, 1e-310, 2.2250738585072014e-308, 1e-20, 0.5, 1.0, 2.0, 3.0, 27.0, 28.0, 709.7, 710.0]
EDGES += [745.0, 746.0, 2.0**53, 1e300, 1.7976931348623157e308, math.inf]
EDGES += [*(-edge for edge in EDGES), math.nan]


@pytest.fixture(scope="module")
def program():
    """Every function in one kernel. The scalar says which to apply."""
    b = Builder()
    x, y, which = load(b, 0), load(b, 1), b.scalar(0)
    result = b.variable(x)
    for index, op in enumerate(OPERATIONS.values()):
        with b.when(chosen := b.eq(which, index)):
            b.write(result, b.op(op, *(x, y)[: len(op.takes)]), chosen)
    store(b, 2, b.read(result))
    return b.finish(3, 1)


@pytest.fixture(params=["own width", "width 1"])
def apply(request, environment, program):
    executor = variant(environment, width=1 if request.param == "width 1" else None)

    def run(op, x, y=None):
        spans = [reals(x), reals(x if y is None else y), reals(np.zeros(len(x)))]
        executor.run(program, spans, [list(OPERATIONS).index(op)], len(x))
        return numbers_in(spans[2])

    return run


def between(low, high, seed=0, count=COUNT):
    return np.random.default_rng(seed).uniform(low, high, count)


def sizes(low, high, seed=1, count=COUNT):
    return 10.0 ** between(low, high, seed, count)


def signed(numbers):
    return np.concatenate([numbers, -numbers])


def worst_ulps(found, reference, *arguments):
    with mpmath.workprec(120):
        exact = [reference(*map(mpmath.mpf, row)) for row in zip(*arguments, strict=True)]
        errors = [abs(mpmath.mpf(a) - b) / math.ulp(float(b)) for a, b in zip(found, exact, strict=True)]
        return float(np.max(np.array(errors, np.float64)))


def assert_same_bits(found, expected, *arguments):
    expected = np.array(expected, np.float64)
    wrong = (found.view(np.int64) != expected.view(np.int64)) & ~(np.isnan(found) & np.isnan(expected))
    assert not np.column_stack([*arguments, found, expected])[wrong][:5].tolist()


POSITIVE = [sizes(-320, 308), between(0.5, 2), 1 + signed(sizes(-15, -1))]
SMALL = signed(sizes(-30, 0))
# Ours are within about one ulp. The driver's may be as far out as OpenCL allows.
ACCURACY = {
    "exp": (mpmath.exp, 0.56, [between(-708, 709.7), SMALL]),
    "expm1": (mpmath.expm1, 0.65, [between(-50, 709.7), between(-2, 2), SMALL]),
    "log": (mpmath.log, 0.56, POSITIVE),
    "log2": (lambda x: mpmath.log(x, 2), 0.51, POSITIVE),
    "log10": (mpmath.log10, 0.51, POSITIVE),
    "log1p": (mpmath.log1p, 0.75, [sizes(-300, 308), SMALL, between(-1, 2), signed(sizes(-17, -14))]),
    "erf": (mpmath.erf, 1.1, [between(-6, 6), between(-1, 1), SMALL]),
    "erfc": (mpmath.erfc, 1.3, [between(-6, 27.3), between(-1, 2), SMALL]),
    "sin": (mpmath.sin, 4, [between(-10, 10), sizes(0, 300)]),
    "cos": (mpmath.cos, 4, [between(-10, 10), sizes(0, 300)]),
    "tan": (mpmath.tan, 5, [between(-10, 10), sizes(0, 300)]),
    "asin": (mpmath.asin, 4, [between(-1, 1), SMALL]),
    "acos": (mpmath.acos, 4, [between(-1, 1), SMALL]),
    "atan": (mpmath.atan, 5, [signed(sizes(-300, 300)), between(-3, 3)]),
    "sinh": (mpmath.sinh, 4, [between(-710.4, 710.4), between(709.5, 710.4), SMALL]),
    "cosh": (mpmath.cosh, 4, [between(-710.4, 710.4), between(709.5, 710.4), SMALL]),
    "tanh": (mpmath.tanh, 5, [between(-30, 30), SMALL]),
    "asinh": (mpmath.asinh, 4, [signed(sizes(-300, 308)), between(-3, 3)]),
    "acosh": (mpmath.acosh, 4, [sizes(0, 308), 1 + sizes(-15, 0)]),
    "atanh": (mpmath.atanh, 5, [between(-1, 1), SMALL]),
    "cbrt": (mpmath.cbrt, 2, [sizes(-300, 300)]),
    "tgamma": (mpmath.gamma, 16, [between(-20, 171.6), SMALL]),
    "lgamma": (mpmath.loggamma, 16, [sizes(-300, -1), sizes(0.5, 300), between(2.5, 200), between(0.5, 2.5)]),
}


@pytest.mark.parametrize("op", ACCURACY)
def test_accuracy(apply, op):
    reference, allowed, samples = ACCURACY[op]
    x = np.concatenate(samples)
    assert worst_ulps(apply(op, x), reference, x) <= allowed


@pytest.mark.parametrize(
    ("x", "y", "allowed"),
    [
        (between(1, 1.2), np.round(between(-480, 480, 2)), 0.56),
        (sizes(-300, 300), between(-1, 1, 2), 0.56),
        (between(0.7, 1.42), between(-1950, 1950, 2), 1.2),
        (-between(0.1, 9), np.round(between(-99, 99, 2)), 0.6),
    ],
)
def test_accuracy_of_powers(apply, x, y, allowed):
    assert worst_ulps(apply("pow", x, y), mpmath.power, x, y) <= allowed


def test_results_that_a_double_can_hold_are_exact(apply):
    pairs = [(base, power) for base in range(-30, 31) for power in range(40) if abs(base**power) < 2**53]
    bases, powers = zip(*pairs, strict=True)
    assert apply("pow", bases, powers).tolist() == [base**power for base, power in pairs]
    roots = np.arange(1.0, 500)
    assert apply("pow", roots**2, np.full(len(roots), 0.5)).tolist() == roots.tolist()
    assert apply("log10", [float(f"1e{k}") for k in range(-300, 300)]).tolist() == list(range(-300, 300))
    assert apply("log2", [2.0**k for k in range(-1074, 1024)]).tolist() == list(range(-1074, 1024))
    assert apply("tgamma", range(1, 24)).tolist() == [math.factorial(k) for k in range(23)]
    assert apply("erfc", [0.0, -0.0]).tolist() == [1, 1]


@pytest.mark.parametrize("op", sorted(set(OPERATIONS) - {"round15"}))
def test_limits_are_as_in_c(apply, op):
    from scipy import special

    others = {
        "erf": special.erf,
        "erfc": np.vectorize(math.erfc),
        "lgamma": special.gammaln,
        "tgamma": special.gamma,
    }
    reference = {**others, "floordiv": np.floor_divide}.get(op) or getattr(np, op)
    x, y = (grid.ravel() for grid in np.meshgrid(EDGES, EDGES))
    if op.endswith("gamma"):  # SciPy departs from C at the poles and below the normal numbers
        x = y = np.array([edge for edge in EDGES if edge > 1e-300 or edge == -0.5])
    with np.errstate(all="ignore"):
        expected = reference(*(x, y)[: len(OPERATIONS[op].takes)])
    found = apply(op, x, y)
    close = np.isclose(found, expected, rtol=1e-13, atol=1e-322, equal_nan=True)
    right = close & (np.isnan(expected) | (np.signbit(found) == np.signbit(expected)))
    assert not np.column_stack([x, y, found, expected])[~right][:5].tolist()


@pytest.mark.parametrize(
    ("op", "reference"), [("fmod", math.fmod), ("mod", float.__mod__), ("floordiv", float.__floordiv__)]
)
def test_remainders_are_exact(apply, op, reference):
    x = signed(np.concatenate([sizes(-320, 308), np.round(between(0, 1e3), 1), sizes(10, 20)]))
    y = signed(np.concatenate([sizes(-320, 308, 2), np.round(between(0.1, 3, 2), 1), sizes(-2, 2, 2)]))
    x, y = np.concatenate([x, x]), np.concatenate([y, -y])
    assert_same_bits(apply(op, x, y), list(map(reference, x.tolist(), y.tolist())), x, y)


def test_round15_matches_printing_and_reading_back(apply):
    digits = np.random.default_rng(3).integers(10**14, 10**15, 3000).tolist()
    near_ties = [float(f"{whole}5e{index % 120 - 70}") for index, whole in enumerate(digits)]
    ties = [tie for whole in digits[:200] for tie in (whole + 0.5, whole * 10 + 5, whole // 10 + 0.25)]
    decades = np.array([float(f"1e{k}") for k in range(-307, 308)])
    near_decades = [decades * (1 + step * 2.0**-52) for step in (-20, -4, -2, -1, 0, 1, 4, 20, 30)]
    samples = [sizes(-307, 308, count=5000), sizes(-9, 17, count=5000), near_ties, ties, *near_decades, EDGES]
    x = signed(np.concatenate(samples))
    assert_same_bits(apply("round15", x), list(map(round15, x.tolist())), x)


@pytest.mark.parametrize("interpret", [True, False])
def test_draws_are_those_of_the_host(environment, interpret):
    b = Builder()
    store(b, 2, b.op(Op.DRAW, b.scalar(0), load(b, 0), load(b, 1)))
    cells, indexes, seed = np.floor(between(0, 2**53)), np.floor(between(0, 9)), 2**63 + 12345
    output = reals(np.zeros(COUNT))
    environment.run(
        b.finish(3, 1), [reals(cells), reals(indexes), output], [seed], COUNT, interpret=interpret
    )
    expected = [draw(seed, int(cell), int(index)) for cell, index in zip(cells, indexes, strict=True)]
    assert numbers_in(output).tolist() == expected
