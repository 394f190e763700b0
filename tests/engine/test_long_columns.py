"""The tape's own index of a long column, against the closures."""

import random

import pytest
import tiers
from support import engine_of, values

from formulacl import CellError
from formulacl.sheet.address import Rect

PLACE = "C2100:C2700"
KEYS = [*range(-2, 150), 0.3, 0.1 + 0.2, "7", "", None, True, "ant", "ANT", "Straße", "STRASSE", "a*", "=7"]


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("=IF(COUNTIF(C$1:C2099,B2100+200)=0,B2100+200,0)", "COUNTIF"),
        ('=SUMIFS(B:B,A:A,A2100,B:B,">"&B2100)', "SUMIFS"),
        ("=MATCH(A2100,A$9:A2100,0)", "MATCH"),
        ("=XMATCH(A2100,A9:A$9999)", "XMATCH"),
    ],
)
def test_searches_stay_on_the_tape_and_follow_edits(formula, function):
    def outcomes(tier):
        rng = random.Random(1)
        keys, amounts = rng.choices([*KEYS, CellError.NA], k=2_700), rng.choices(range(99), k=2_700)
        with tiers.using(tier):
            engine = engine_of({"A1": keys, "B1": amounts, "C1": amounts[:2_099], PLACE: formula})
            calls, first = engine.calculate().python_calls, values(engine, PLACE)
            engine.set_values(0, Rect.parse("A5:C30"), engine.book.strings.box(207.0))
            engine.calculate()
        return calls, first, values(engine, PLACE)

    (calls, *found), (_, *expected) = outcomes(tiers.tape), outcomes(tiers.closures)
    assert found == expected
    assert calls.get(function, 0) < 300
