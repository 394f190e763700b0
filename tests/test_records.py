"""The quick classes behave as the standard library's do."""

from __future__ import annotations

import copy
import pickle
import typing

import pytest

from formulacl import records
from formulacl.formula.nodes import BoundName, Name
from formulacl.functions.core.locales import Locale
from formulacl.sheet.address import Rect


@pytest.mark.parametrize("base", [typing.NamedTuple, records.NamedTuple])
def test_a_named_tuple(base):
    class Pair(base):
        count: int
        word: str = "none"

        @property
        def twice(self):
            return 2 * self.count

    pair = Pair(3)
    assert (pair, pair.count, pair.word, pair.twice) == ((3, "none"), 3, "none", 6)
    assert repr(Pair(word="a", count=1)._replace(word="b")) == "Pair(count=1, word='b')"
    assert Pair._make([1, "a"])._asdict() == {"count": 1, "word": "a"}
    assert Pair._fields == Pair.__match_args__ == ("count", "word")
    for wrong in (Pair, lambda: Pair(1, other=2), lambda: pair._replace(other=2), lambda: Pair._make([1])):
        with pytest.raises((TypeError, ValueError)):
            wrong()
    with pytest.raises(AttributeError):
        pair.other = 1


@pytest.mark.parametrize("record", [Rect(1, 2, 3, 4), Name("rate", sheet="Data")])
def test_copies_are_equal_and_of_the_same_class(record):
    for twin in (pickle.loads(pickle.dumps(record)), copy.deepcopy(record)):
        assert (twin, type(twin), hash(twin)) == (record, type(record), hash(record))


def test_slotted_classes_differ_by_their_fields_and_their_class():
    assert len({Name("a"), Name("a", None), Name("a", "Data"), Name("a", False), BoundName("a")}) == 4
    assert repr(Name("a")) == "Name(name='a', sheet=None)"
    assert not hasattr(Name("a"), "__dict__")


def test_options_have_defaults_and_refuse_unknown_names():
    assert (Locale(decimal=",").decimal, Locale().decimal) == (",", ".")
    with pytest.raises(TypeError, match="region"):
        Locale(region="x")
