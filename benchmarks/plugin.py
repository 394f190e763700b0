"""The options plugin's binomial tree over 100,000 rows: in its kernel, and called from plain Python."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import workbooks
from measure import timed

import formulacl

ROWS, SAMPLE = 100_000, 1_000


def main():
    sys.path.insert(0, str(Path(__file__).parent.parent / "plugins" / "options"))
    from formulacl_options import american

    with tempfile.TemporaryDirectory() as folder:
        book = formulacl.load(workbooks.build("options", folder, ROWS), device="opencl", functions=[american])
    prices = f"Book!P2:P{ROWS + 1}"
    book[prices] = "=OPTION.AMERICAN(A2,B2,C2,0.035,D2,FALSE)"
    book.calculate()
    in_kernel, report = min(
        (timed(lambda: book.calculate(full=True)) for _ in range(3)), key=lambda run: run[0]
    )
    rows = book[f"Book!A2:D{SAMPLE + 1}"]
    in_python, expected = timed(lambda: [american(*row[:3], 0.035, row[3], False) for row in rows])
    np.testing.assert_allclose(book.to_numpy(prices)[:SAMPLE], expected, rtol=1e-9, atol=1e-12)
    if report.host_cells:
        raise SystemExit(f"{report.host_cells:,} cells fell back to the host")
    kernel, python = in_kernel / ROWS * 1e6, in_python / SAMPLE * 1e6
    print(f"kernel {kernel:.1f} µs a row, Python {python:.0f} µs a row: {python / kernel:.0f} times")


if __name__ == "__main__":
    main()
