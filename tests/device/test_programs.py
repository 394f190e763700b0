"""Rendered and interpreted programs, against the same programs over NumPy columns."""

import numpy as np
import pytest
from kernel_programs import load, numbers_in, reals, store, variant
from random_programs import outcome, random_program

from formulacl.compiler.ir import Native, Op
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.render import render
from formulacl.compiler.render.source import library_file
from formulacl.functions.core import pooled
from formulacl.runtime.opencl import quirks
from formulacl.runtime.tape.executor import TapeExecutor
from formulacl.sheet import values
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, ERROR, LOGICAL, TEXT


@pytest.mark.parametrize(
    ("width", "seeds"), [(1, range(6)), (2, [6]), (4, [7, 8]), (8, range(9, 15)), (16, [15])]
)
def test_random_programs_in_their_own_kernels(environment, width, seeds):
    if width > 4 and quirks.aborts_on_wide_vectors(environment.device):
        pytest.skip("this driver has no vectors so wide")
    executor = variant(environment, width=width)
    programs = list(map(random_program, seeds))
    executor.prepare(programs)
    for program in programs:
        for lanes in (2, 32, 203):
            assert outcome(executor, program, lanes) == outcome(TapeExecutor(), program, lanes)
    assert executor.kernels_built + executor.kernels_cached == len(programs)


@pytest.mark.parametrize("in_place", [None, False])
def test_random_programs_in_the_interpreter(environment, in_place):
    executor = variant(environment, in_place=in_place)
    for seed in range(100, 220):
        program, lanes = random_program(seed), [1, 9, 64, 203][seed % 4]
        assert outcome(executor, program, lanes, interpret=True) == outcome(TapeExecutor(), program, lanes), (
            seed
        )
    assert [timing.name for timing in executor.profile.timings() if timing.kind == "kernel"] == ["interpret"]


@pytest.mark.parametrize("interpret", [True, False])
def test_a_recurrence_reads_what_it_wrote_through_another_span(environment, interpret):
    b = Builder()
    with b.counted(b.length(1)) as row:
        above = b.op(Op.AS_REAL, b.gather(0, row, fresh=True))
        b.scatter(1, b.true, row, b.op(Op.AS_WORD, b.add(b.mul(above, 2), 1)))
    column = reals(np.zeros(20)).buffer
    environment.run(b.finish(2, 0), [Span(column, 0, 19), Span(column, 1, 19)], [], 1, interpret=interpret)
    assert column.current().view(np.float64).tolist() == [2**k - 1 for k in range(20)]


def test_a_hand_written_body_is_called_for_the_lanes_in_its_mask(environment):
    source = """
    long weigh(double x, int twice, long box, __global const double *cells, int count) {
        double total = 0;
        for (int k = 0; k < count; k++) total += cells[k];
        return x == 3 ? box : as_long((twice == 1 ? 2 : 1) * total);
    }"""
    b = Builder()
    x = load(b, 0)
    args = b.ne(x, 1), x, b.lt(x, 5), b.word(ERROR + 7), x, b.const(3)
    store(
        b,
        1,
        b.native(Native("weigh", source, ("real", "mask", "word", 0)), *args),
    )
    output = reals(np.ones(11))
    environment.run(b.finish(2, 0), [reals(range(11)), output], [], 11, interpret=True)
    assert output.current()[3] == ERROR + 7
    assert np.delete(numbers_in(output), 3).tolist() == [6, 0, 18, 30, 18, 21, 24, 27, 19, 10]


@pytest.mark.parametrize("length", [0, 1, 4096, 4097, 30_001])
@pytest.mark.parametrize("others", [[], [BLANK, TEXT + 1, LOGICAL + 1], [ERROR + 7, ERROR + 2]])
@pytest.mark.parametrize("memory", ["ample", "small"])
def test_summaries_add_in_the_order_of_the_host(environment, length, others, memory):
    generator = np.random.default_rng(length)
    boxes = (generator.normal(size=length + 5) * 10.0 ** generator.integers(0, 12, length + 5)).view(np.int64)
    for box in others:
        boxes[generator.random(len(boxes)) < 0.1] = box
    if memory == "small":
        environment.memory.largest = 70_000
    span = Span(Span.of(boxes).buffer, 3, length)
    assert environment.summarise(span) == TapeExecutor().summarise(span)


def test_the_kernels_constants_are_the_hosts():
    for name in ("BLANK", "TEXT", "LOGICAL", "ERROR", "PENDING"):
        assert f"#define {name} 0x{getattr(values, name):X}L" in library_file("values")
    assert f"block * {pooled.BLOCK}," in library_file("summarise")


def test_a_note_stays_a_comment():
    b = Builder()
    b.note("B2:B9 */\n#error ??/\\")
    (line,) = [line for line in render(b.finish(0, 0), 1).splitlines() if "error  " in line]
    assert line.split() == ["//", "B2:B9", "error"]


def test_what_all_lanes_share_is_worked_out_before_the_loop():
    b = Builder()
    rate = b.op(Op.AS_REAL, b.scalar(0))
    store(b, 1, b.mul(load(b, 0), b.op(Op.EXP, rate)))
    before, _, inside = render(b.finish(2, 1), 8).partition("FCL_BODY void k")[2].partition("for (")
    assert "fcl_exp" in before and "fcl_exp" not in inside
