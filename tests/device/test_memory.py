"""Buffers that stay on a device, as they do on a GPU, and launches that do not fit."""

import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest
from kernel_programs import load, numbers_in, reals, scaling, store, variant

from formulacl.compiler.ir import Flag, Op
from formulacl.compiler.ir.builder import Builder
from formulacl.errors import DeviceError, InputError
from formulacl.runtime.opencl.choose import open_device
from formulacl.runtime.tape.executor import TapeExecutor
from formulacl.sheet.column import Column, Span

DOUBLE = scaling(2.0)
ROWS = np.arange(1000.0)


@pytest.fixture
def resident(environment):
    return variant(environment, in_place=False)


def transfers(environment):
    return {timing.name: timing.runs for timing in environment.profile.timings() if timing.kind == "transfer"}


def doubled(environment, source):
    target = reals(np.zeros(source.length))
    environment.run(DOUBLE, [source, target], [], source.length)
    return target


def test_results_stay_on_the_device_until_the_host_asks(resident):
    middle = doubled(resident, reals(ROWS))
    last = doubled(resident, middle)
    assert transfers(resident) == {"to the device": 1}
    assert (middle.buffer.version, middle.buffer.array.any()) == (1, False)
    assert (numbers_in(last) == 4 * ROWS).all() and last.buffer.fetch is None
    doubled(resident, last)
    assert transfers(resident) == {"to the device": 1, "to the host": 1}
    assert resident.transfer_seconds > 0


def test_a_write_on_the_host_reaches_the_device(resident):
    column = Column(0, ROWS.view(np.int64).copy())
    doubled(resident, Span(column, 0, 1000))
    column.numbers[5] = -1.0
    column.version += 1
    assert numbers_in(doubled(resident, Span(column, 0, 1000)))[4:7].tolist() == [8, -2, 12]
    column.cover(0, 2000)
    column.numbers[1999] = 21.0
    assert numbers_in(doubled(resident, Span(column, 1998, 2)))[1] == 42


def test_executors_take_turns_with_a_buffer(environment, resident):
    span = reals(ROWS)
    for executor in (
        resident,
        variant(environment, in_place=False),
        resident,
        TapeExecutor(),
        resident,
        environment,
    ):
        executor.run(DOUBLE, [span, span], [], 1000)
    assert (numbers_in(span) == 64 * ROWS).all()


def test_a_read_only_array_can_be_an_input(environment):
    source = reals(ROWS)
    source.buffer.array.flags.writeable = False
    assert (numbers_in(doubled(environment, source)) == 2 * ROWS).all()


def test_a_dropped_buffer_frees_its_memory_at_once(resident):
    target = weakref.ref(doubled(resident, reals(ROWS)).buffer)
    assert target() is None and not resident.memory._mirrors


def test_closing_brings_results_home(resident):
    target = doubled(resident, reals(ROWS))
    resident.close()
    assert (target.buffer.array.view(np.float64) == 2 * ROWS).all() and not resident.memory._mirrors
    assert (numbers_in(doubled(resident, target)) == 4 * ROWS).all()


def test_old_buffers_make_room_for_new_ones(resident):
    resident.memory.budget = 3 * ROWS.nbytes
    spans = [reals(ROWS)]
    for _ in range(6):
        spans.append(doubled(resident, spans[-1]))
        assert len(resident.memory._mirrors) <= 3
    assert [numbers_in(span)[1] for span in spans] == [1, 2, 4, 8, 16, 32, 64]


def difference_and_lookup():
    b = Builder()
    lane = b.lane()
    found = b.op(Op.AS_REAL, b.gather(1, b.op(Op.FMOD, lane, 10)))
    store(b, 2, b.add(b.sub(load(b, 0, 2), load(b, 0)), found), offset=1)
    b.flag(b.eq(lane, 17), Flag.DEFERRED)
    return b.finish(3, 0)


@pytest.mark.parametrize("limit", ["budget", "largest"])
@pytest.mark.parametrize("in_place", [None, False])
def test_columns_larger_than_the_device_run_in_chunks(environment, limit, in_place):
    executor = variant(environment, in_place=in_place)
    setattr(executor.memory, limit, 3000)
    target = Span(reals(np.zeros(1003)).buffer, 4, 999)
    flags = executor.run(difference_and_lookup(), [reals(ROWS**2), reals(range(10)), target], [], 998)
    assert numbers_in(target).tolist() == [0, *(4 * row + 4 + row % 10 for row in range(998))]
    assert flags == Flag.DEFERRED and target.buffer.version > 0
    assert max(timing.runs for timing in executor.profile.timings() if timing.kind == "kernel") > 2


def test_a_range_that_cannot_fit_is_an_error(resident):
    resident.memory.budget = 3000
    with pytest.raises(DeviceError, match="out of memory"):
        resident.run(difference_and_lookup(), [reals(ROWS), reals(ROWS), reals(ROWS)], [], 998)


def test_a_failed_allocation_is_retried_with_room_made_and_then_reported(resident, monkeypatch):
    kept, copy, failures = doubled(resident, reals(ROWS)), cl.enqueue_copy, [1]

    def scarce(queue, target, source, **options):
        if isinstance(source, np.ndarray) and np.shares_memory(source, upload.buffer.array) and failures:
            failures.pop()
            raise cl.MemoryError(cl._cl._ErrorRecord("clEnqueueWriteBuffer", -4, ""))
        return copy(queue, target, source, **options)

    monkeypatch.setattr(cl, "enqueue_copy", scarce)
    upload = reals(ROWS)
    assert numbers_in(doubled(resident, upload))[1] == 2 and kept.buffer not in resident.memory._mirrors
    upload, failures = reals(ROWS), [1, 1]
    with pytest.raises(DeviceError, match="out of memory"):
        doubled(resident, upload)
    assert numbers_in(kept)[1] == 2


@pytest.mark.parametrize("in_place", [None, False])
def test_threads_share_an_environment(environment, in_place):
    executor = variant(environment, in_place=in_place)
    shared = doubled(executor, reals(ROWS))

    def work(start):
        span = doubled(executor, Span(shared.buffer, start, 900))
        for _ in range(20):
            executor.run(DOUBLE, [span, span], [], 900)
        return executor.summarise(span).least, numbers_in(span)[1]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(24))) == [(k * 2**22, (k + 1) * 2**22) for k in range(24)]


def test_a_callers_arrays_are_used_with_no_copy_through_the_host(environment):
    context = cl.Context([environment.device.handle])
    queue = cl.CommandQueue(context)
    own = open_device(queue)
    source, target = pyopencl.array.to_device(queue, ROWS), pyopencl.array.to_device(queue, np.zeros(1000))
    written = own.wrap(target[10:])
    own.run(DOUBLE, [own.wrap(source[5:]), written], [], 990)
    result = own.array(written)
    assert transfers(own) == {} and result.base_data == target.base_data
    assert target.get().tolist() == [0] * 10 + (2 * ROWS[5:995]).tolist()
    assert (result.get() == numbers_in(written)).all()
    assert (own.array(doubled(own, written)).get() == 4 * ROWS[5:995]).all()
    with pytest.raises(InputError, match="another OpenCL context"):
        environment.wrap(source)
    with pytest.raises(InputError, match="float64"):
        own.wrap(pyopencl.array.to_device(queue, ROWS.astype(np.float32)))
