SAMPLES = {
    "ROW": [(), (1,)],
    "COLUMN": [(), (1,)],
    "ROWS": [([[1], [2]],)],
    "COLUMNS": [([[1, 2]],)],
    "HYPERLINK": [("a", 2)],
}
