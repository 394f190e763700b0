"""Dates and times read from text."""

from __future__ import annotations

import math

from formulacl.functions.core.context import Context
from formulacl.functions.core.datetext import parse_moment
from formulacl.functions.core.declaration import function
from formulacl.functions.core.serials import day_of, split_day
from formulacl.sheet.values import CellError


def _serial(context: Context, text: str) -> float:
    this_year = split_day(day_of(context.now, context.date1904))[0]
    serial = parse_moment(text, context.date1904, this_year)
    if serial is None:
        raise CellError.VALUE
    return serial


@function
def datevalue(context: Context, text: str) -> float:
    """The serial of a date written as text. Without a year, it falls in the current one."""
    return math.floor(_serial(context, text))


@function
def timevalue(context: Context, text: str) -> float:
    """The fraction of a day of a time written as text."""
    return _serial(context, text) % 1
