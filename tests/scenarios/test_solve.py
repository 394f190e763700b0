import datetime

import numpy as np
import pytest
from model_checks import book_of

from formulacl import InputError


def model_of(formula):
    return book_of({"A1": 1, "A2": 1, "A3": formula}).compile({"x": "A1", "k": "A2"}, {"y": "A3"})


def test_a_root_for_each_row():
    k = np.linspace(-5, 100, 43)
    found = model_of("=A1^2-A2").solve("y", vary="x", bracket=(0, 9), inputs={"k": k})
    assert found.converged.tolist() == ((k >= 0) & (k <= 81)).tolist()
    assert found.value[found.converged] == pytest.approx(np.sqrt(k[found.converged]), rel=1e-9)
    assert np.abs(found.achieved[found.converged]).max() <= 1e-9
    assert np.isnan([found.value[~found.converged], found.achieved[~found.converged]]).all()


def test_the_goal_and_the_bracket_broadcast():
    model = model_of("=A1^2")
    assert model.solve("y", equals=[4, 9], vary="x", bracket=([0, -9], [9, 0])).value == pytest.approx(
        [2, -3]
    )
    assert model.solve("y", equals=4, vary="x", bracket=(5, 0)) == pytest.approx((2, 4, True))
    assert model.solve("y", equals=[], vary="x", bracket=(0, 5)).value.shape == (0,)


@pytest.mark.parametrize(
    ("formula", "root"),
    [
        ("=(A1-1)*(A1-2)", 1),  # the ends have one sign
        ("=LN(A1)-1", np.e),  # an error at one end
        ("=1/(A1-0.7)-1", 1.7),  # a pole before the root
        ("=(A1-1.3)*1E-14", 1.3),  # everywhere within the tolerance
        ("=(A1-1.3)^3", 1.3),
        ("=EXP(A1)*1E13-2E13-0.0001", np.log(2)),  # no argument is within the tolerance
        ("=A1", 0),
        ("=A1-5", 5),
    ],
)
def test_awkward_roots(formula, root):
    found = model_of(formula).solve("y", vary="x", bracket=(0, 5))
    assert found.converged
    assert found.value == pytest.approx(root, abs=1e-7)


@pytest.mark.parametrize(
    "formula",
    [
        "=IF(A1<2.2,-1,1)",
        "=(A1-2.2)*1E6+IF(A1<2.2,-0.001,0.001)",
        "=ROUND(A1,2)-2.205",
        "=1/(A1-2.2)",
        "=IF(ABS(A1-2.2)<0.01,NA(),A1-2.2)",
        '="text"',
    ],
)
def test_a_jump_is_not_a_root(formula):
    found = model_of(formula).solve("y", vary="x", bracket=(0, 5))
    assert not found.converged
    assert np.isnan(found.value)


def test_each_row_keeps_its_draws():
    model = model_of("=A1-RAND()")
    found = model.solve("y", equals=np.zeros(30), vary="x", bracket=(0, 1), seed=3)
    assert found.value == pytest.approx(-model.run({"x": 0}, count=30, seed=3)["y"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": "z"}, "no input 'z'"),
        ({"bracket": 3}, "pair"),
        ({"bracket": (0, np.inf)}, "finite"),
        ({"equals": "zero"}, "must be a number"),
        ({"equals": [1, 2], "inputs": {"k": [1, 2, 3]}}, "k has 3, equals has 2"),
        ({"tolerance": -1}, "tolerance"),
    ],
)
def test_unusable_options(options, message):
    with pytest.raises(InputError, match=message):
        model_of("=A1").solve("y", **{"vary": "x", "bracket": (0, 1), **options})


@pytest.mark.parametrize("day", [datetime.date(2024, 1, 5), np.datetime64("2024-01-05")])
@pytest.mark.parametrize(("date1904", "new_year"), [(False, 45292), (True, 43830)])
def test_the_goal_may_be_a_date(day, date1904, new_year):
    model = book_of({"A1": 1, "A2": f"={new_year}+A1"}, date1904=date1904).compile(["A1"], ["A2"])
    assert model.solve("A2", equals=day, vary="A1", bracket=(0, 30)).value == pytest.approx(4)
