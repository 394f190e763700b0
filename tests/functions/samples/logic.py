SAMPLES = {
    "IF": [(True, 1, 2), (0, "a")],
    "IFERROR": [(1, 2)],
    "IFNA": [(1, 2)],
    "IFS": [(False, 1, True, 2)],
    "SWITCH": [(2, 1, 10, 2, 20, 30)],
    "CHOOSE": [(2, 10, 20, 30)],
    "AND": [(True, 2), ([[1], [0]],)],
    "OR": [(False, 0), ([[1], [0]],)],
    "XOR": [(True, 2, 1)],
    "NOT": [(0,)],
    "TRUE": [()],
    "FALSE": [()],
}
