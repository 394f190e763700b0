"""The kernel for growing ranges, which only a device with memory of its own uses."""

import numpy as np
import pytest
from kernel_programs import reals, variant

from formulacl.compiler.executor import SUMMARISED
from formulacl.functions.core.pooled import BLOCK
from formulacl.host.columns import NumpyExecutor
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, ERROR, LOGICAL, TEXT


@pytest.mark.parametrize("length", [BLOCK + 1, 2 * BLOCK, 30_001])
def test_each_running_value_is_the_hosts_summary_of_the_boxes_so_far(environment, length):
    generator = np.random.default_rng(length)
    boxes = (generator.normal(size=length + 5) * 10.0 ** generator.integers(0, 12, length + 5)).view(np.int64)
    for box in (BLANK, TEXT + 1, LOGICAL + 1):
        boxes[generator.random(len(boxes)) < 0.1] = box
    boxes[[2, 3, length // 2, length // 2 + 9, length]] = ERROR + 1, BLANK, ERROR + 7, ERROR + 2, ERROR + 3
    span, device = Span(Span.of(boxes).buffer, 3, length), variant(environment, in_place=False)
    columns = [device.running(span, measure).current() for measure in SUMMARISED]
    columns[:4] = [column.view(np.float64) for column in columns[:4]]
    for last in (0, 1, BLOCK - 1, BLOCK, length - 1, *generator.integers(0, length, 200)):
        expected = NumpyExecutor().summarise(span._replace(length=last + 1))
        assert tuple(column[last] for column in columns) == expected


def test_a_device_in_the_hosts_memory_builds_no_scan(environment):
    device = variant(environment, in_place=True)
    assert device.running(reals(range(3 * BLOCK)), "total") is None
    assert device.kernels_built == device.kernels_cached == 0
