"""A database function depends on whatever the formulas among its criteria read, for any record."""

import pytest
from model_checks import book_of

RECORDS = {"A1": ["n", 1, 2, 4, 8], "C2": [1, 0, 0, 0], "E1": "wanted", "H1": 0}


@pytest.mark.parametrize("call", ["DSUM(A1:A5,1,E1:E2)", "DSUM(A:A,1,INDEX(E1:F2,0,1))"])
@pytest.mark.parametrize("criterion", ["=C2>$H$1", '=INDIRECT("C"&ROW())>$H$1', "=D2>$H$1"])
def test_an_edit_beside_a_later_record(call, criterion):
    book = book_of(RECORDS | {"B1": f"={call}", "D2:D5": "=C2*1", "E2": criterion})
    assert book["Sheet!B1"] == 1
    book["Sheet!C4"] = 1
    assert book["Sheet!B1"] == 5
    book["Sheet!H1"] = -1  # which leaves the criterion's own cell TRUE
    assert book["Sheet!B1"] == 15


def test_a_criterion_that_is_typed_later():
    book = book_of(RECORDS | {"B1": "=DSUM(A1:A5,1,E1:E2)"})
    assert book["Sheet!B1"] == 15
    book["Sheet!E2"] = "=C2>0"
    assert book["Sheet!B1"] == 1
    book["Sheet!C5"] = 1
    assert book["Sheet!B1"] == 9


def test_a_result_below_the_input_of_its_criterion_is_no_cycle():
    book = book_of(RECORDS | {"G1": "n", "G2": "=H2", "H2": 4, "H3": "=DSUM(A1:A5,1,G1:G2)"})
    assert not book.calculate().unsupported
    assert book["Sheet!H3"] == 4


def test_a_model_follows_the_criterion():
    book = book_of(RECORDS | {"B1": "=DSUM(A1:A5,1,E1:E2)", "E2": "=C2>0"})
    model = book.compile({"flag": "Sheet!C4"}, {"total": "Sheet!B1"})
    assert model(flag=[0, 1])["total"].tolist() == [1, 5]
