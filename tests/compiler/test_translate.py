"""Each body runs as Python and as IR, on the same arguments. Python is the oracle."""

import bisect
import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
import pytest
from compiler.bodies import DEFERRED, insist, python_result, run_as_ir

from formulacl import CellError, Value, function

NUMBERS = [0.0, 1.0, -1.0, 2.0, 0.5, -2.5, 3.0, 7.0, -7.0, 12.25, 0.1, 1e-9, 100.0, 2.675, -1e15, 1e300]
VALUES = [0.0, 1.0, -3.5, None, True, False, "text", CellError.NA, CellError.DIV0]
CASES = []
PRIMES = (2, 3, 5, 7, 11, 13)
LONG_TABLE = tuple(n * n / 7 for n in range(50))
BRACKETS = [(0, 0.1), (5, 0.2), (50, 0.4)]
RATES = {1: 0.5, 2: 0.25, 7: 3}


def case(body=None, *, deferred=0.15):
    """`deferred` is the largest share of the lanes that may be left to the host."""
    if body is None:
        return functools.partial(case, deferred=deferred)
    CASES.append(pytest.param(function(body), deferred, id=body.__name__))
    return body


class Point(NamedTuple):
    x: float
    y: float = 2.0

    @property
    def norm(self):
        return math.hypot(self.x, self.y)

    def scaled(self, by):
        return Point(self.x * by, self.y * by)


def bisection(f, low, high, *, steps=30):
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if f(middle) < 0 else (low, middle)
    return low


def halvings(x):
    while x > 1:
        yield x
        if x == 3:
            return
        x /= 2
    yield -1.0


@case
def floored_division(x: float, y: float):
    return x // y + x % y


@case
def integer_division(m: int, n: int):
    quotient, rest = divmod(m, n)
    return 1000 * quotient + rest + m % 7 - m // -3


@case(deferred=0.3)
def bits(m: int, n: int):
    return (m & n) + 3 * (m | 5) + 7 * (m ^ n) + ~m + (m << 2) + (m >> n % 9)


@case(deferred=0.25)
def integers_keep_all_digits(m: int):
    return (m * 6364136223846793 + 12345 * abs(m) + 1) % 1000 if abs(m) < 2 or m == 7 else m % 10


@case
def powers(x: float, y: float):
    result = x**y
    return result if isinstance(result, float) else -1


@case
def known_powers(x: float, n: int):
    return x**2 + x**3 + abs(x) ** 0.5 + 10.0 ** min(n, 400) + 2 ** max(-9, min(n, 9))


@case
def chains(x: float, y: float):
    return (0 < x <= y < 1 / x) + 2 * (x != y) + 4 * (x in (1, 2, y)) + 8 * (y not in {3, 7})


@case
def operands_of_and_or(x: float, y: float):
    return (x and y / x) or (not y and 5) or y


@case
def early_returns(x: float, y: float):
    if x < 0:
        if y > 2:
            raise CellError.NUM
        return True
    elif y == 0:
        return None
    elif y == 1:
        return CellError.NA
    insist(x != 2)
    if x == 3:
        raise ValueError(f"not {x}")
    return x / (y - 2)


@case
def assigned_in_some_lanes(x: float):
    if x > 1:
        y = x
    return y


@case
def walrus(x: float, y: float):
    z = 1.0
    if x > 0 and (z := x * y) > 2:
        return -z
    return z


@case
def loop_jumps(n: int, x: float):
    total = 0
    for i in range(min(n, 20)):
        if i == x:
            break
        if i % 3 == 1:
            total -= 1
            continue
        if total > 40:
            return -i
        total += i / (x + 1)
    else:
        total += 0.5
    return total


@case
def nested_loops(m: int, n: int):
    count = 0
    for i in range(min(m, 9), 0, -2):
        j = 0
        while True:
            j += 1
            if i * j == n:
                return count
            if j > i:
                break
            count += j
    return -count


@case
def loop_variable_afterwards(n: int):
    for i in range(2, min(n, 30), 3):
        last = (i, i > 5)
    return i + last[0] + last[1]


@case
def swaps(n: int):
    a, b = 0, 1
    for _ in range(min(n, 40)):
        a, b = b, a + b
    return a


@case
def starts_as_none(x: float):
    best = None
    for prime in range(1, 12):
        if x > prime and (best is None or prime % 4 > best):
            best = prime % 4
    return best


@case
def unrolled_jumps(x: float):
    total = 0.0
    for prime in PRIMES:
        if x == prime:
            break
        if x > 2 * prime:
            continue
        total = total * x + prime
    else:
        return -total
    return total


@case
def tables(n: int, x: float):
    rate = 0
    for low, step in BRACKETS:
        rate = step if x > low else rate
    return PRIMES[n] + rate + BRACKETS[n % 3][1] + sum(v for v in LONG_TABLE if v < x) + (x, 1, -x)[n % 3]


@case
def dictionaries(n: int):
    return RATES.get(n + 1, -1) if n % 2 else RATES[n]


@case
def named_tuples(x: float, y: float):
    point = Point(x).scaled(2) if x < y else Point(y=x, x=y)._replace(x=3)
    first, *rest = (*point, 4)
    return point.norm + first + rest[-1]


@case
def closures(x: float):
    def gap(guess, power=2):
        return guess**power - target

    target = min(abs(x), 50)
    return bisection(gap, 0, 8) + bisection(functools.partial(gap, power=3), 0, 4, steps=9)


@case
def generators(x: float, y: float):
    total = 0
    for place, value in enumerate(halvings(min(x, 200)), 1):
        if value < y:
            break
        total += place * value
    a, b = (abs(v) for v in (x, y))
    return total + any(v == 7 for v in halvings(a)) + all(v > 0 for v in (a, b)) + max(halvings(b))


@case
def local_arrays(n: int, x: float):
    values = [1.0] * (min(n, 12) + 1)
    for i in range(1, len(values)):
        for j in reversed(range(1, i)):
            values[j] += values[j - 1] * min(x, 3)
    return values[2] + values[-1] + sum(values[1:-1])


@case
def growing_lists(n: int, x: float):
    items = [x, 2]
    for k in range(min(n, 9)):
        if k != x:
            items.append((k * 7) % 5)
    squares = [v * 2 for v in sorted(items, reverse=True)]
    return squares[len(squares) // 2] + sum(a - b for a, b in zip(items, PRIMES, strict=False))


@case
def a_list_that_grows_under_its_loop(n: int):
    queue = [n % 40]
    for item in queue:
        if item > 1:
            queue.append(item // 2)
    return len(queue)


@case
def matches(n: int):
    match n:
        case 0 | 1:
            return 10
        case 2 if n > 5:
            return 20
        case -1:
            pass
        case _:
            return n
    return 0.5


@case(deferred=0.3)
def rounding(x: float, n: int):
    return round(x) + int(x) + math.ceil(x) + round(x, 2) + round(x + 0.005, n % 4) + round(x * 3, -1)


@case(deferred=0.3)
def whole_number_maths(m: int, n: int):
    m, n = m % 23, n % 19 - 1
    return math.gcd(m, n) + math.lcm(m, n) + math.comb(m, n) + math.perm(m, n % 5) + math.isqrt(m)


@case
def other_maths(x: float, y: float):
    close = math.isclose(x, y, rel_tol=0.5) + math.isinf(x * y) + math.isnan(x * y - x * y)
    return close + bisect.bisect(PRIMES, x) + math.modf(y)[0] + math.ulp(x) + x.is_integer()


@case(deferred=0.5)
def exact_sums(x: float, y: float):
    return math.fsum((x, 0.1, y, -x)) + math.prod((2, 0.5))


@case(deferred=0)
def kinds_of_value(value: Value, other: Value):
    if isinstance(value, CellError):
        return other if value == CellError.NA else value.code
    if isinstance(value, str) or other is True:
        return value
    if isinstance(other, CellError):
        raise other
    return type(value) is float and isinstance(other, int | float) and value == other


@case(deferred=0.3)
def values_as_numbers(value: Value, other: Value):
    return value + 1 if other else value is None


@case
def text_is_left_to_the_host(value: Value):
    return len(value.upper()) if isinstance(value, str) else value


def assert_same(body, rows, deferred):
    found = run_as_ir(body, rows)
    for row, result in zip(rows, found, strict=True):
        expected = python_result(body, row)
        if result is not DEFERRED:
            assert type(result) is type(expected), row
            assert result == (
                pytest.approx(expected, rel=1e-13, abs=0) if type(result) is float else expected
            ), row
    assert sum(result is DEFERRED for result in found) <= deferred * len(rows)


@pytest.mark.parametrize(("body", "deferred"), CASES)
def test_a_body_does_what_python_does(body, deferred):
    choices = {float: NUMBERS, int: [int(number) for number in NUMBERS], Value: VALUES}
    rows = list(itertools.product(*(choices[kind] for kind in body.__annotations__.values())))
    assert_same(body, rows, deferred)
    for row in rows[:: 1 + len(rows) // 12]:  # alone, a lane skips the branches that it does not take
        assert_same(body, [row], 1)


UNARY = (
    "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh "
    "atanh erf erfc gamma lgamma floor ceil trunc fabs degrees radians"
)


@pytest.mark.parametrize("name", UNARY.split())
def test_maths_of_one_number_raises_where_python_does(name):
    apply = getattr(math, name)

    def body(x: float, y: float):
        return math.atan(apply(x * y))  # the product may be infinite, and so may the result

    assert_same(function(body), list(itertools.product(NUMBERS, [1.0, -1e300])), 0)


@pytest.mark.parametrize("name", ["pow", "log", "fmod", "atan2", "hypot", "copysign"])
def test_maths_of_two_numbers_raises_where_python_does(name):
    apply = getattr(math, name)

    def body(x: float, y: float):
        return math.atan(apply(x, y))

    assert_same(function(body), list(itertools.product(NUMBERS, NUMBERS)), 0)


def test_round_to_digits_sees_the_exact_value():
    def body(x: float, digits: int):
        return round(x, digits)

    rows = [(float(x), digits) for x in np.arange(-2000, 2000) / 1000 for digits in (1, 2)]
    assert run_as_ir(function(body), rows) == [round(*row) for row in rows]


def test_lanes_past_a_cap_are_deferred():
    def body(rounds: int, size: int):
        values = [1.0] * size
        while rounds:
            rounds -= 1
        return sum(values) + sum(range(size))

    assert run_as_ir(function(body), [(3, 4), (-1, 4), (3, 5000)]) == [10, DEFERRED, DEFERRED]
