"""The IR on the host, in both of its forms: a few lanes run as plain Python, more over NumPy."""

import math
import re

import mpmath
import numpy as np
import pytest
from random_programs import random_program
from scipy import special

from formulacl.compiler import ir
from formulacl.compiler.ir import Flag, Local, Op, Type
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.render.bytecode import interpreter_kernel
from formulacl.functions.core.context import draw
from formulacl.native.tape import OPERATIONS
from formulacl.runtime.tape.executor import TapeExecutor
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, ERROR, TEXT

CHUNK = 8192  # several rounds of the interpreter's lanes
EDGES = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    1,
    -1,
    2.5,
    -3,
    20,
    171.5,
    800,
    -800,
    1e-310,
    1e300,
    math.inf,
    -math.inf,
    math.nan,
]


def on_reals(count):
    return {op.spelling for op in ir.PURE if op.gives is Type.REAL and op.takes == (Type.REAL,) * count}


@pytest.fixture(params=[1, 10 * CHUNK], ids=["one lane", "many"])
def run(request):
    def run(build, *columns, tables=()):
        """`build` gets the builder and a REAL for each column. The tables are the first buffers."""
        builder, first = Builder(), len(tables)
        zero = builder.const(0.0)
        words = [builder.load(first + n, zero) for n in range(len(columns))]
        result = build(builder, *(builder.op(Op.AS_REAL, word) for word in words))
        word = result if result.type is Type.WORD else builder.op(Op.AS_WORD, result)
        builder.store(first + len(columns), zero, word)
        program = builder.finish(first + len(columns) + 1, 0)
        out = np.zeros(len(columns[0]), np.int64)
        arrays = [*(np.array(column, float).view(np.int64) for column in columns), out]
        for start in range(0, len(out), request.param):
            parts = [array[start : start + request.param] for array in arrays]
            spans = [Span.of(np.array(table, np.int64)) for table in tables] + list(map(Span.of, parts))
            TapeExecutor().run(program, spans, [], len(parts[0]))
        return out if result.type is Type.WORD else out.view(float)

    return run


@pytest.mark.parametrize("op", sorted(on_reals(1) - {"round15"}))
def test_unary_operations_follow_c(run, op):
    renamed = {"neg": np.negative, "lgamma": lambda x: special.gammaln(np.where(x == -np.inf, np.inf, x))}
    others = {**renamed, "tgamma": special.gamma, "erf": special.erf, "erfc": special.erfc}
    numbers = [x for x in EDGES if not (op == "lgamma" and x == 1e-310)]  # SciPy overflows there
    with np.errstate(all="ignore"):
        expected = (others.get(op) or getattr(np, op))(np.array(numbers))
    np.testing.assert_allclose(
        run(lambda builder, x: builder.op(Op[op.upper()], x), numbers), expected, rtol=1e-13
    )


@pytest.mark.parametrize("op", sorted(on_reals(2) | {"add", "sub", "mul"}))
def test_binary_operations_follow_c(run, op):
    left, right = (grid.ravel() for grid in np.meshgrid(EDGES, EDGES))
    name = {"sub": "subtract", "mul": "multiply", "div": "divide", "floordiv": "floor_divide"}.get(op, op)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(left, right)
    np.testing.assert_allclose(
        run(lambda builder, x, y: builder.op(Op[op.upper()], x, y), left, right), expected, rtol=1e-14
    )


@pytest.mark.parametrize(
    ("op", "exact", "low", "high"),
    [
        ("erfc", mpmath.erfc, -6, 26),
        ("erf", mpmath.erf, -3, 3),
        ("lgamma", mpmath.loggamma, 3, 300),
        ("tgamma", mpmath.gamma, 0, 30),
        ("tgamma", mpmath.gamma, 30, 171),
    ],
)
def test_special_functions_are_accurate(run, op, exact, low, high):
    numbers = np.random.default_rng(1).uniform(low, high, 300)
    with mpmath.workdps(30):
        expected = [float(exact(x)) for x in numbers]
    np.testing.assert_allclose(
        run(lambda builder, x: builder.op(Op[op.upper()], x), numbers), expected, rtol=2e-15
    )


def test_round15_is_decimal_rounding(run):
    random = np.random.default_rng(2)
    numbers = random.normal(size=5000) * 10.0 ** random.integers(-12, 20, 5000)
    tens = 10.0 ** np.arange(-10, 17)
    numbers = np.concatenate([numbers, *(tens * (1 + step * 2.0**-52) for step in range(-9, 9)), [0]])
    assert run(lambda builder, x: builder.op(Op.ROUND15, x), numbers).tolist() == [
        float(f"{x:.15g}") for x in numbers
    ]


def test_gather_gives_blank_outside(run):
    found = run(
        lambda builder, x: builder.gather(0, x),
        [0, 2, 3, -1, math.nan, 1e300, 1, 1, 0],
        tables=[[7, TEXT + 1, 9]],
    )
    assert found.tolist() == [7, 9, BLANK, BLANK, BLANK, BLANK, TEXT + 1, TEXT + 1, 7]


def test_search_keeps_within_its_bounds(run):
    words = [1, 3, 3, 3, 8, 9, 20]
    cases = [(key, start, stop) for key in range(22) for start in (-1, 0, 2, 5) for stop in (5, 7, 99)]
    found = run(
        lambda builder, key, *bounds: builder.search(0, builder.op(Op.TO_WORD, key), *bounds),
        *zip(*cases, strict=True),
        tables=[words],
    )
    assert found.tolist() == [
        next((at for at in range(max(start, 0), min(stop, 7)) if words[at] >= key), min(stop, 7))
        for key, start, stop in cases
    ]


def test_draws_are_those_of_the_host(run):
    cells = [0, 1, 2**40 + 5, *range(10, 20)]
    found = run(lambda builder, cell: builder.op(Op.DRAW, builder.word(-5), cell, builder.const(2.0)), cells)
    assert found.tolist() == [draw(-5, cell, 2) for cell in cells]


def test_lanes_leave_a_loop_in_their_own_time(run):
    def last_square(builder, count):
        squares = Local(50)
        builder.repeat(
            lambda index: builder.le(index, count),
            lambda index: builder.set_element(squares, builder.active, index, builder.mul(index, index)),
        )
        return builder.element(squares, count)

    counts = np.arange(200) % 53
    assert run(last_square, counts).tolist() == np.where(counts < 50, counts**2, 0).tolist()


def test_a_run_reports_flags_and_raises_versions():
    builder = Builder()
    lane = builder.lane()
    builder.flag(builder.eq(lane, CHUNK + 3), Flag.DEFERRED)
    builder.flag(builder.lt(lane, 0), Flag.NEEDS_FOLDS)
    builder.scatter(0, builder.true, builder.sub(lane, 1), builder.op(Op.TO_WORD, lane))
    span = Span.of(np.zeros(CHUNK + 5, np.int64))
    assert TapeExecutor().run(builder.finish(1, 0), [span], [], CHUNK + 9) == Flag.DEFERRED
    assert span.current().tolist() == list(range(1, CHUNK + 6))
    assert span.buffer.version == 1


def test_summary_skips_other_cells_and_keeps_the_first_error():
    boxes = np.array([2.0, 0, -3.0, 0, 0, 5.0]).view(np.int64)
    boxes[[1, 3, 4]] = TEXT, ERROR + 7, ERROR + 2
    assert TapeExecutor().summarise(Span.of(boxes)) == (4.0, 3, -3.0, 5.0, ERROR + 7, 5.0)


def test_the_interpreters_have_the_operations_of_the_ir():
    derivatives = {"sloped", "unknown", "root"}  # no device runs these
    native = {name.removesuffix("_word") if name != "to_word" else name for name in OPERATIONS}
    assert native - {op.spelling for op in Op} == {"copy", "jump_unless", "repeat", "end"}
    cases = re.findall(r"\bOP_(\w+)(?=:|\))", "".join(interpreter_kernel(1).definitions))
    assert {name.lower() for name in cases} == set(OPERATIONS) - {"end", *derivatives}


@pytest.mark.parametrize("seed", range(10))
def test_nodes_keep_to_the_signatures_of_their_operations(seed):
    for node in ir.nodes(random_program(seed).body):
        declared = zip((node.op.gives, *node.op.takes), (node, *node.args), strict=True)
        open_types = {each.type for type, each in declared if each.type is not type}
        assert len(open_types) == (None in (node.op.gives, *node.op.takes)), node.op
        assert isinstance(node.attribute, node.op.holds)
