import numpy as np
import pytest

from formulacl.compiler.queries.probes import reals
from formulacl.compiler.queries.records import Codes, Runs
from formulacl.sheet.distinct import coded


@pytest.mark.parametrize("kinds", [1, 12, 256, 3000])
def test_distinct_agrees_with_numpy(kinds):
    words = reals(np.random.default_rng(kinds).integers(-kinds, 0, 5000))
    for ours, theirs in zip(coded(words), np.unique(words, return_inverse=True), strict=True):
        assert ours.tolist() == theirs.tolist()


def test_running_totals_add_each_group_in_the_order_of_its_rows():
    rng = np.random.default_rng(1)
    groups, amounts = rng.geometric(0.05, 3000), rng.normal(size=3000) * 10.0 ** rng.integers(0, 12, 3000)
    totals = Runs.of(Codes.of(groups), None, None).running_totals(reals(amounts)).current().view(np.float64)
    expected = np.concatenate([amounts[groups == group].cumsum() for group in np.unique(groups)])
    assert totals.tolist() == expected.tolist()
