KEYS = [[1], [2], [1], ["a"], [None]]
OTHERS = [[5], [5], [6], [5], [6]]
AMOUNTS = [[1.5], [-2], [4], [8], ["none"]]

SAMPLES = {
    "COUNTIF": [(KEYS, 1), (KEYS, "a")],
    "COUNTIFS": [(KEYS, 1, OTHERS, 5)],
    "COUNTBLANK": [(KEYS,)],
    "SUMIF": [(KEYS, 1), (KEYS, 1, AMOUNTS)],
    "AVERAGEIF": [(KEYS, 1, AMOUNTS)],
    **{name: [(AMOUNTS, KEYS, 1, OTHERS, 6)] for name in ("SUMIFS", "AVERAGEIFS", "MINIFS", "MAXIFS")},
    "SUBTOTAL": [(9, AMOUNTS), (104, AMOUNTS)],
}
