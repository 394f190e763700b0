SAMPLES = {
    "ROWS": [([[1], [2]],)],
    "COLUMNS": [([[1, 2]],)],
    "HYPERLINK": [("a", 2)],
}
