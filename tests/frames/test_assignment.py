"""Columns and frames of each library, assigned to a range."""

import datetime
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from books import openpyxl_book

import formulacl

NEW_YEAR = 45292  # 1 January 2024
SIX_IN_TOKYO = datetime.datetime(2024, 1, 1, 6, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo"))


def assigned(reference, values):
    book = formulacl.load(openpyxl_book({"S": {}}))
    book[reference] = values
    return book[reference]


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array])
def test_a_timestamp_is_read_from_its_own_clock(make):
    assert assigned("A1:B1", make([SIX_IN_TOKYO, None])) == [[NEW_YEAR + 0.25, None]]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(("value", "held"), [(True, True), (datetime.date(2024, 1, 1), float(NEW_YEAR))])
def test_each_column_of_a_frame_keeps_its_type(make, value, held):
    ((first, second),) = assigned("A1:B1", make({"a": [2], "b": [value]}))
    assert (first, second, type(second)) == (2, held, type(held))


def test_missing_values_are_blank():
    categories = pa.chunked_array([pa.array(["a", None, "b"]).dictionary_encode()])
    assert assigned("A1:C1", categories) == [["a", None, "b"]]
    days = np.ma.array(np.array(["2024-01-01"] * 2, "datetime64[ns]"), mask=[False, True])
    assert assigned("A1:B1", days) == [[NEW_YEAR, None]]
    assert assigned("A1:B1", [np.array(2.0), np.ma.masked]) == [[2, None]]
