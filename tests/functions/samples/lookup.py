KEYS = [[1], [3], [5], [8]]
RESULTS = [[10], [30], ["five"], [80]]

SAMPLES = {
    "VLOOKUP": [(3, [[1, 10], [3, 30], [5, 50]], 2)],
    "HLOOKUP": [(3, [[1, 3, 5], [10, 30, 50]], 2)],
    "LOOKUP": [(4, KEYS, RESULTS)],
    "MATCH": [(4, KEYS)],
    "XMATCH": [(5, KEYS)],
    "XLOOKUP": [(3, KEYS, RESULTS), (4, KEYS, RESULTS, -1)],
    "INDEX": [([[1, 2], [3, 4]], 2, 1), (RESULTS, 3)],
    "RANK.EQ": [(3, KEYS), (5, KEYS, 1)],
    "RANK.AVG": [(3, [[3], [3], [1], [7]], 0)],
}
