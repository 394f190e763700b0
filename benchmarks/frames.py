"""Measures dataframes and sweeps. It needs the `all` extra and SciPy.

frames.py evaluate [--rows N] [--device D]     option prices and greeks, beside NumPy with SciPy
frames.py sweep [--scenarios N] [--device D]   the time and peak memory of a sweep to Parquet
"""

import argparse
import sys
import tempfile
from pathlib import Path

import processes
from measure import timed

RATE = 0.035
DISCOUNTED = f"[@strike]*EXP(-{RATE}*[@years])"
FORMULAS = {
    "d1": f"=(LN([@spot]/[@strike])+[@years]*({RATE}+0.5*[@volatility]^2))/[@volatility]/SQRT([@years])",
    "d2": "=[@d1]-SQRT([@years])*[@volatility]",
    "call": f"=NORMSDIST([@d1])*[@spot]-NORMSDIST([@d2])*{DISCOUNTED}",
    "put": f"={DISCOUNTED}+[@call]-[@spot]",
    "delta": "=NORMSDIST([@d1])",
    "gamma": "=EXP(-0.5*[@d1]*[@d1])/([@spot]*[@volatility]*SQRT(2*PI()*[@years]))",
    "vega": "=[@gamma]*[@spot]*[@spot]*[@volatility]*[@years]*0.01",
    "theta": f"=(-0.5*[@gamma]*([@spot]*[@volatility])^2-{RATE}*NORMSDIST([@d2])*{DISCOUNTED})/365",
    "position": "=ROUND([@call]*[@contracts],2)",
    "hedge": "=IF(AND([@years]<1,[@delta]>0.6),1,0)",
}


def by_hand(spot, strike, years, volatility, contracts):
    """The same columns as a careful NumPy user would write them, with nothing calculated twice."""
    import numpy as np
    from scipy.special import ndtr

    spread, discounted = volatility * np.sqrt(years), strike * np.exp(-RATE * years)
    d1 = (np.log(spot / strike) + years * (RATE + 0.5 * volatility**2)) / spread
    d2 = d1 - spread
    delta, exercised = ndtr(d1), ndtr(d2) * discounted
    call = delta * spot - exercised
    gamma = np.exp(-0.5 * d1 * d1) / (spot * spread * np.sqrt(2 * np.pi))
    vega = gamma * spot * spot * volatility * years * 0.01
    theta = (-0.5 * gamma * (spot * volatility) ** 2 - RATE * exercised) / 365
    position, hedge = np.round(call * contracts, 2), np.where((years < 1) & (delta > 0.6), 1.0, 0.0)
    return [d1, d2, call, discounted + call - spot, delta, gamma, vega, theta, position, hedge]


def evaluate(arguments):
    import numpy as np
    import pandas as pd
    import polars as pl
    import workbooks

    import formulacl

    book = workbooks.options(arguments.rows, np.random.default_rng(1))["Book"]
    columns = {name: column for name, column in book.items() if not isinstance(column, str)}
    frames = {"pandas": pd.DataFrame(columns), "Polars": pl.DataFrame(columns)}
    actions = {"NumPy with SciPy": lambda: by_hand(**columns)}
    for name, frame in frames.items():
        actions[f"evaluate, {name}"] = lambda f=frame: formulacl.evaluate(
            f, FORMULAS, device=arguments.device
        )
    rounds = [[timed(action)[0] for action in actions.values()] for _ in range(6)]
    for name, (first, *later) in zip(actions, zip(*rounds, strict=True), strict=True):
        print(f"{name:18} {np.median(later):.3f} s (first call {first:.3f} s)")
    result = actions["evaluate, pandas"]()
    for name, expected in zip(FORMULAS, by_hand(**columns), strict=True):
        cent = 0.011 if name == "position" else 1e-9  # NumPy rounds halves to even
        np.testing.assert_allclose(result[name], expected, rtol=1e-9, atol=cent, err_msg=name)


def sweep(arguments):
    """This process stays small, since a child's peak memory starts from its parent's."""
    with tempfile.TemporaryDirectory() as folder:
        build = (
            "import sys; sys.path[0] = sys.argv[1]; import workbooks; workbooks.build('model', sys.argv[2])"
        )
        processes.run([sys.executable, "-c", build, Path(__file__).parent, folder])
        command = [sys.executable, "-m", "formulacl", "sweep", *Path(folder).glob("*.xlsx")]
        command += [
            "--input",
            "growth=Inputs!B2",
            "--draw",
            "growth=normal:0.05:0.01",
            "--output",
            "npv=Inputs!B8",
        ]
        command += [
            "-n",
            arguments.scenarios,
            "--device",
            arguments.device,
            "-o",
            Path(folder, "out.parquet"),
        ]
        seconds, megabytes, _, _ = processes.run(command, patience=3600)
    print(
        f"{arguments.scenarios:,} scenarios to Parquet: {seconds:.1f} s, at most {megabytes:.0f} MB of memory"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["evaluate", "sweep"])
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--scenarios", type=int, default=100_000_000)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    {"evaluate": evaluate, "sweep": sweep}[options.what](options)
