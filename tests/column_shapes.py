"""A sheet with a column of each shape that kernels run."""

import numpy as np
from support import engine_of, values

from formulacl.sheet.values import CellError


def shapes(rows):
    last = rows + 1
    formulas = {
        "C": "=IFERROR(ROUND(EXP(A2/50)*B2,2),-1)",
        "D": "=SUM(C$2:C2)",
        "E": "=MAX(C2:C5)",
        "F": "=F1*0.9+C2",
        "G": f"=VLOOKUP(B2,$B$2:$C${last},2,FALSE)",
        "H": f'=SUMIFS($C$2:$C${last},$B$2:$B${last},B2,$C$2:$C${last},">3")',
        "I": f"=C2/SUM($C$2:$C${last})",
        "J": f"=RANK(C2,$C$2:$C${last})",
        "L": "=MEDIAN(C$2:C2)+RANK(C2,C$2:C2)",
        "M": "=IFERROR(SLOPE(C$2:C3,B$2:B3),0)",
    }
    numbers = np.random.default_rng(rows).integers(1, 99, rows - 3).tolist()
    return {
        "A2": [CellError.NA, "12", None, *numbers],
        "B2": [row % 7 for row in range(rows)],
        **{f"{column}2:{column}{last}": formula for column, formula in formulas.items()},
        "K2": f"=SUMPRODUCT(B2:B{last},C2:C{last})",
    }


def assert_as_on_host(engine, cells, rows):
    host = engine_of(cells)
    host.calculate()
    found, expected = (np.array(values(each, f"C2:M{rows + 1}"), float) for each in (engine, host))
    np.testing.assert_allclose(found, expected, 1e-12)
