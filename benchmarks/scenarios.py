"""Scenarios a second on the `model` workbook: compiled, by hand in NumPy, and in the peers' loops.

python benchmarks/scenarios.py [--device gpu] [--scenarios 200000]
"""

import argparse
import functools
import importlib.util
import tempfile
import time

import numpy as np
import workbooks

import formulacl

SECONDS = 2.0  # for each contender
BLOCK = 8192  # scenarios at a time, which keeps NumPy's columns in cache


def by_hand(growth):
    """The workbook's plan, as an analyst would rewrite it."""
    users, fee, loan, worth = np.full(len(growth), 2500.0), 28.0, 1_800_000.0, 0.0
    bands, overheads = np.array([0, 6000, 25000, 70000]), np.array([35000, 70000, 160000, 380000])
    for month in range(1, 121):
        if month > 1:
            users = users * (1 + growth - np.minimum(users / 40000, 2) * 0.025)
            fee *= 1.025 if month % 12 == 1 else 1
        sales = fee * users
        costs = overheads[bands.searchsorted(users, "right") - 1] + 0.4 * sales
        earnings = sales - costs - 0.07 * loan / 12
        flow = earnings - 0.22 * np.maximum(earnings, 0)
        loan = np.maximum(loan - flow, 0)
        worth = worth + flow / 1.009**month
    return worth - 1_800_000


def by_hand_in_blocks(growth):
    return np.concatenate([by_hand(growth[start : start + BLOCK]) for start in range(0, len(growth), BLOCK)])


def ironcalc(path):
    import ironcalc

    book = ironcalc.load_from_xlsx(str(path), "en", "UTC", "en")

    def one(growth):
        book.update_cell_with_number(0, 2, 2, growth)
        book.evaluate()
        return book.get_cell_value(0, 8, 2)

    return one


def formualizer(path):
    import formualizer

    book = formualizer.load_workbook(str(path))

    def one(growth):
        book.set_value("Inputs", 2, 2, growth)
        return book.evaluate_cell("Inputs", 8, 2)

    return one


def check(name, found, expected):
    # The result is a difference of sums in the millions, and passes through zero.
    if not np.allclose(found, expected, rtol=1e-9, atol=1e-6):
        raise SystemExit(f"{name} disagrees, by up to {np.abs(found - expected).max():g}")


def best_rate(run, count):
    """The first run is not timed: it opens the device."""
    result, taken = run(), []
    while sum(taken) < SECONDS:
        started = time.perf_counter()
        run()
        taken.append(time.perf_counter() - started)
    return count / min(taken), result


def looped_rate(one, growth):
    """With the scenarios that it got through, and their results."""
    order, results = np.random.default_rng(1).permutation(len(growth)), []
    one(0.05)
    started = time.perf_counter()
    while len(results) < len(order) and time.perf_counter() - started < SECONDS:
        results.append(one(float(growth[order[len(results)]])))
    return len(results) / (time.perf_counter() - started), order[: len(results)], np.array(results)


def gpu_rates(model, device, growth, expected):
    """With the kernel that a busy model comes to have, and with arrays that stay on the GPU and fill it."""
    import pyopencl
    import pyopencl.array

    from formulacl.runtime.opencl.choose import open_device

    environment = open_device(device)
    if not environment.is_gpu:
        return {}
    with model._compiled.workspace() as space:
        for runner in space.runners.values():
            runner.prepare(own=True)
    built, result = best_rate(lambda: model(growth=growth)["npv"], len(growth))
    check("its own kernel", result, expected)
    queue, copies = pyopencl.CommandQueue(environment.context), -(-20_000_000 // len(growth))
    held = pyopencl.array.to_device(queue, np.tile(growth, copies))
    resident, result = best_rate(lambda: model(growth=held)["npv"], held.size)
    check("the resident run", result.get(), np.tile(expected, copies))
    return {"formulacl, in its own kernel": built, "formulacl, arrays on the device": resident}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="host")
    parser.add_argument("--scenarios", type=int, default=200_000)
    arguments = parser.parse_args()
    growth = np.linspace(0.0, 0.1, arguments.scenarios)
    with tempfile.TemporaryDirectory() as folder:
        path = workbooks.build("model", folder)
        # IronCalc prints a line for each cell without a result.
        formulacl.load(path, device="host").save(path)
        book = formulacl.load(path, device=arguments.device)
        peers = {
            peer.__name__: peer(path)
            for peer in (ironcalc, formualizer)
            if importlib.util.find_spec(peer.__name__)
        }
    ports = {"growth": "Inputs!B2"}, {"npv": "Inputs!B8"}
    model = book.compile(*ports)
    book.device = "host"
    on_host = book.compile(*ports)
    ours, expected = best_rate(lambda: model(growth=growth)["npv"], len(growth))
    rates = {f"formulacl on {model.explain().device or 'the host'}": ours}
    whole_arrays = {"NumPy by hand": by_hand, "NumPy by hand, in blocks": by_hand_in_blocks}
    if arguments.device != "host":
        rates |= gpu_rates(model, arguments.device, growth, expected)
        whole_arrays["formulacl on the host"] = lambda growth: on_host(growth=growth)["npv"]
    for name, run in whole_arrays.items():
        rates[name], found = best_rate(functools.partial(run, growth), len(growth))
        check(name, found, expected)
    for name, one in peers.items():
        rates[name], chosen, found = looped_rate(one, growth)
        check(name, found, expected[chosen])
    print(f"{'':<60}{'scenarios a second':>20}{'formulacl is':>14}")
    for name, rate in rates.items():
        print(f"{name:<60}{rate:>20,.0f}{ours / rate:>13,.1f}x")


if __name__ == "__main__":
    main()
