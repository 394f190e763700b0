SETTLED, MATURES = 39493, 43054
FLOWS = [[-10000], [2750], [4250], [3250], [2750]]
DATES = [[39448], [39508], [39751], [39859], [39904]]
COUPON_FUNCTIONS = ("COUPDAYBS", "COUPDAYS", "COUPDAYSNC", "COUPNCD", "COUPNUM", "COUPPCD")


def on_bases(*arguments):
    return [arguments, (*arguments, 1), (*arguments, 3)]


SAMPLES = {
    **{name: on_bases(SETTLED, MATURES, 2) for name in COUPON_FUNCTIONS},
    **{name: on_bases(SETTLED, 39700, 97.5, 100) for name in ("DISC", "INTRATE", "YIELDDISC")},
    "ACCRINT": on_bases(39208, 39691, 39569, 0.1, 1000, 2),
    "ACCRINTM": on_bases(39539, 39614, 0.1, 1000),
    "AMORDEGRC": on_bases(2400, 39679, 39813, 300, 3, 0.15),
    "AMORLINC": on_bases(2400, 39679, 39813, 300, 3, 0.15),
    "CUMIPMT": [(0.0075, 360, 125000, 13, 24, 0), (0.0075, 360, 125000, 1, 24, 1)],
    "CUMPRINC": [(0.0075, 360, 125000, 13, 24, 0)],
    "DB": [(1000000, 100000, 6, 4, 7)],
    "DDB": [(2400, 300, 10, 2)],
    "DOLLARDE": [(1.02, 16)],
    "DOLLARFR": [(1.125, 32)],
    "DURATION": on_bases(SETTLED, MATURES, 0.08, 0.09, 2),
    "EFFECT": [(0.0525, 4)],
    "FV": [(0.005, 10, -200, -500, 1)],
    "FVSCHEDULE": [(100, [[0.09], [0.11]])],
    "IPMT": [(0.1, 3, 5, 8000)],
    "IRR": [(FLOWS,), ([[-400], [1], [1], [1], [1], [1]], 0.1)],
    "ISPMT": [(0.01, 1, 36, 8000)],
    "MDURATION": on_bases(SETTLED, MATURES, 0.08, 0.09, 2),
    "MIRR": [(FLOWS, 0.1, 0.12)],
    "NOMINAL": [(0.0535, 4)],
    "NPER": [(0.01, -100, -1000, 10000, 1)],
    "NPV": [(0.1, FLOWS, 500)],
    "ODDFPRICE": on_bases(39763, 44256, 39436, 39873, 0.0785, 0.0625, 100, 2),
    "ODDFYIELD": on_bases(39763, 44256, 39736, 39873, 0.0575, 84.5, 100, 2),
    "ODDLPRICE": on_bases(39485, 39614, 39370, 0.0375, 0.0405, 100, 2),
    "ODDLYIELD": on_bases(39558, 39614, 39440, 0.0375, 99.875, 100, 2),
    "PDURATION": [(0.025, 2000, 2200)],
    "PMT": [(0.005, 360, 10000), (0.005, 360, 10000, 500, 1)],
    "PPMT": [(0.08, 4, 10, 200000)],
    "PRICE": on_bases(SETTLED, MATURES, 0.0575, 0.065, 100, 2),
    "PRICEDISC": on_bases(SETTLED, 39700, 0.0525, 100),
    "PRICEMAT": on_bases(SETTLED, 39700, 39397, 0.061, 0.05),
    "PV": [(0.007, 240, 500)],
    "RATE": [(48, -200, 8000), (360, -100, 0, 150000, 1, 0.01)],
    "RECEIVED": on_bases(SETTLED, 39700, 1000, 0.0575),
    "RRI": [(96, 10000, 11000)],
    "SLN": [(30000, 7500, 10)],
    "SYD": [(30000, 7500, 10, 4)],
    "TBILLEQ": [(SETTLED, 39600, 0.09), (SETTLED, 39800, 0.09)],
    "TBILLPRICE": [(SETTLED, 39600, 0.09)],
    "TBILLYIELD": [(SETTLED, 39600, 98.45)],
    "VDB": [(2400, 300, 120, 6, 18), (2400, 100, 10, 3.5, 9, 1.5, False)],
    "XIRR": [(FLOWS, DATES)],
    "XNPV": [(0.09, FLOWS, DATES)],
    "YIELD": on_bases(SETTLED, MATURES, 0.0575, 95.04, 100, 2),
    "YIELDMAT": on_bases(SETTLED, 39700, 39397, 0.0625, 100.01),
}
