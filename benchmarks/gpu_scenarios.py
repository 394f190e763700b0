"""`tangle` as a function on a GPU, against its targets: `python benchmarks/gpu_scenarios.py [--device gpu]`.

The set-up is all from `compile` to the first answer, so it opens the device too. Run it twice: with an empty
cache, and with a full one.
"""

import argparse
import warnings

import numpy as np
import workbooks
from measure import timed
from models import choose_ports, name_of

import formulacl

CHECKED = 2_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--scenarios", type=int, default=500_000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", formulacl.InputWarning)
    book = formulacl.load(workbooks.build("tangle", "build/workbooks"), device="host")
    book.calculate()
    inputs, outputs = ([name_of(book, cell) for cell in each] for each in choose_ports(book))
    factors = np.random.default_rng(2).uniform(0.99, 1.01, (len(inputs), arguments.scenarios))
    given = {name: book[name] * row for name, row in zip(inputs, factors, strict=True)}

    def first(count):
        return {name: values[:count] for name, values in given.items()}

    def start():
        model = book.compile(inputs, outputs)
        model.run(first(1))
        return model

    on_host, book.device = start(), arguments.device
    set_up, model = timed(start)
    seconds, found = min((timed(lambda: model.run(given)) for _ in range(3)), key=lambda run: run[0])
    for name, values in on_host.run(first(CHECKED)).items():
        np.testing.assert_array_equal(found[name][:CHECKED], values)
    rate, where = arguments.scenarios / seconds, model.explain().device
    print("| Work | Result | Target | Met |\n| --- | --- | --- | --- |")
    print(f"| set up `tangle` on {where} | {set_up:.2f} s | 3 s | {'yes' if set_up <= 3 else 'no'} |")
    print(f"| scenarios a second | {rate:,.0f} | 100,000 | {'yes' if rate >= 100_000 else 'no'} |")


if __name__ == "__main__":
    main()
