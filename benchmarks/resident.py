"""Recalculates ten million formulas whose columns stay on a GPU, and times the transfers apart."""

import statistics

import numpy as np
import workbooks
from measure import timed

import formulacl

ROWS = 1_000_000
RESULTS = f"Book!F2:O{ROWS + 1}"


def main():
    path = workbooks.build("options", "build/workbooks", ROWS)
    book = formulacl.load(path, device="gpu")
    report = book.calculate()
    environment = book._engine.placement.environment
    upload = environment.transfer_seconds
    seconds = statistics.median(timed(lambda: book.calculate(full=True))[0] for _ in range(9))
    before = environment.transfer_seconds
    found = book.to_numpy(RESULTS)
    download = environment.transfer_seconds - before
    np.testing.assert_allclose(found, formulacl.load(path, device="host").to_numpy(RESULTS), 1e-10, 1e-10)
    print(f"{report.device_cells:,} cells on {report.device}: {seconds * 1e3:.1f} ms")
    print(f"inputs to the device {upload * 1e3:.1f} ms, results to the host {download * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
