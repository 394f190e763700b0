DAY, LATER = 39634.4, 41120.8
HOLIDAYS = [[39640], [39645], [39640], [39700]]

SAMPLES = {
    **{name: [(DAY,)] for name in ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "ISOWEEKNUM")},
    "DATE": [(2008, 14, 2)],
    "TIME": [(16, 48, 10)],
    "NOW": [()],
    "TODAY": [()],
    "EDATE": [(DAY, 7), (DAY, -30)],
    "EOMONTH": [(DAY, 7)],
    "WEEKDAY": [(DAY,), (DAY, 3), (DAY, 14)],
    "WEEKNUM": [(DAY,), (DAY, 21), (DAY, 14)],
    "DAYS": [(LATER, DAY)],
    "DAYS360": [(DAY, LATER), (DAY, LATER, True)],
    "YEARFRAC": [(DAY, LATER), (DAY, LATER, 1), (DAY, LATER, 4)],
    "NETWORKDAYS": [(DAY, LATER), (DAY, LATER, HOLIDAYS)],
    "NETWORKDAYS.INTL": [(DAY, LATER), (LATER, DAY, 12, HOLIDAYS)],
    "WORKDAY": [(DAY, 40), (DAY, 40, HOLIDAYS)],
    "WORKDAY.INTL": [(DAY, 40), (39720, -70, 3, HOLIDAYS)],
}
