"""Date functions, against Excel's documentation, `datetime` and NumPy's business days."""

import datetime

import numpy as np
import pytest
from support import NOW, calc

from formulacl.functions.core.serials import from_datetime, join_day, split_day, to_datetime
from formulacl.sheet.values import CellError

DAY_ZERO = datetime.date(1899, 12, 30)
HOLIDAYS = "{39778,39786,39834}"


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=DATE(2008,14,2)", 39846),
        ("=DATE(108,1,2)", 39449),
        ("=DATE(1900,2,29)", 60),
        ("=DATE(10000,1,1)", CellError.NUM),
        ("=HSTACK(YEAR(39634),MONTH(39634),DAY(39634))", [[2008, 7, 5]]),
        ("=HSTACK(YEAR(0),MONTH(0),DAY(0))", [[1900, 1, 0]]),
        ("=YEAR(-1)", CellError.NUM),
        ("=EDATE(DATE(2011,1,31),1)-DATE(2011,2,28)", 0),
        ("=EOMONTH(DATE(2011,1,1),-3)-DATE(2010,10,31)", 0),
        ("=WEEKDAY(DATE(2008,2,14),{1,2,3,16,4})", [[5, 4, 3, 6, CellError.NUM]]),
        ("=WEEKNUM(DATE(2012,3,9),{1,2})", [[10, 11]]),
        ("=ISOWEEKNUM(DATE(2012,3,9))", 10),
        ("=TIME(12,0,0)", 0.5),
        ("=TIME(27,0,0)", 0.125),
        ('=HSTACK(HOUR("4:48:18 PM"),MINUTE("4:48:18 PM"),SECOND("4:48:18 PM"))', [[16, 48, 18]]),
        ("=HSTACK(NOW(),TODAY())", [[NOW, int(NOW)]]),
        ('=DAYS("15-MAR-2021","1-FEB-2021")', 42),
        ("=DAYS360(DATE(2011,1,1),DATE(2011,12,31),{FALSE,TRUE})", [[360, 359]]),
        ("=YEARFRAC(40909,41120,{0,1,3})", [pytest.approx([0.58055556, 0.57650273, 0.57808219])]),
        ('=DATEDIF(DATE(2001,6,1),DATE(2002,8,15),{"Y","M","D","YD","MD"})', [[1, 14, 440, 75, 14]]),
        ('=DATEDIF(2,1,"D")', CellError.NUM),
        (
            '=DATEVALUE({"8/22/2011","22-MAY-2011","2011/02/23","x"})',
            [[40777, 40685, 40597, CellError.VALUE]],
        ),
        ('=DATEVALUE("5-JUL")-DATE(YEAR(NOW()),7,5)', 0),
        ('=TIMEVALUE("22-Aug-2011 6:35 AM")', pytest.approx(0.2743, abs=1e-4)),
        ("=NETWORKDAYS(DATE(2012,10,1),DATE(2013,3,1))", 110),
        ('=NETWORKDAYS.INTL(DATE(2006,1,1),DATE(2006,2,1),7,{"2006/1/2","2006/1/16"})', 22),
        ("=NETWORKDAYS.INTL(DATE(2006,2,28),DATE(2006,1,31))", -21),
        ('=NETWORKDAYS.INTL(1,9,{"1111111","01",8})', [[0, CellError.VALUE, CellError.NUM]]),
        ("=WORKDAY(DATE(2008,10,1),151)-DATE(2009,4,30)", 0),
        (f"=WORKDAY(DATE(2008,10,1),151,{HOLIDAYS})-DATE(2009,5,5)", 0),
        ("=WORKDAY.INTL(DATE(2012,1,1),90,11)", 41013),
        ('=WORKDAY.INTL(1,1,"1111111")', CellError.VALUE),
        ("=WORKDAY(5,-10)", CellError.NUM),
        ("=WORKDAY(5,1E+300)", CellError.NUM),
    ],
)
def test_documented_results(formula, expected):
    assert calc(formula) == expected


def test_the_1904_system_is_1462_days_behind():
    formula = '=HSTACK(DATE(2008,7,5),DATEVALUE("7/5/2008"),YEAR(0),WEEKDAY(0),WORKDAY(0,1))'
    assert calc(formula, date1904=True) == [[38172, 38172, 1904, 6, 3]]


def test_the_calendar_agrees_with_datetime():
    for day in [*range(61, 1500), *range(1500, 2_958_466, 397)]:
        date = DAY_ZERO + datetime.timedelta(day)
        assert split_day(day) == (date.year, date.month, date.day)
        assert join_day(date.year, date.month, date.day) == day


@pytest.mark.parametrize(
    ("moment", "serial"), [(datetime.datetime(1900, 1, 1), 1), (datetime.datetime(2008, 7, 5, 18), 39634.75)]
)
def test_conversions_to_and_from_datetime(moment, serial):
    assert from_datetime(moment, False) == serial
    assert to_datetime(serial, False) == moment


@pytest.mark.parametrize(
    ("weekend", "worked"), [("1", "1111100"), ("3", "0011111"), ("11", "1111110"), ('"1010110"', "0101001")]
)
def test_working_days_agree_with_numpy(weekend, worked):
    def dates(days):
        return np.datetime64(DAY_ZERO) + np.array(days)

    start, holidays = 45003, [45001, 45005, 45005, 45006, 45007, 45010, 44990, 44996]
    calendar = {"weekmask": worked, "holidays": dates(holidays)}
    steps = np.arange(1, 21)
    for sign, roll in ((1, "backward"), (-1, "forward")):
        found = calc(f"=WORKDAY.INTL({start},{sign}*SEQUENCE(1,20),{weekend},A:A)", A1=holidays)
        expected = np.busday_offset(dates(start), sign * steps, roll, **calendar)
        assert (dates([int(day) for day in found[0]]) == expected).all()
    counts = calc(f"=NETWORKDAYS.INTL({start},{start}+SEQUENCE(1,20),{weekend},A:A)", A1=holidays)
    assert counts == [np.busday_count(dates(start), dates(start + steps + 1), **calendar).tolist()]
