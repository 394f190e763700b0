"""Runs formulacl beside formualizer, IronCalc and LibreOffice, checks the answers, and draws the chart.

python benchmarks/run.py [--rows 100000] [--chart docs/speed.png] [--sizes] [NAME ...]
"""

import argparse
import math
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import workbooks
from processes import PATIENCE, evaluated, in_turns, measured, run

NAMES = [name for name in workbooks.WORKBOOKS if name != "model"]
COLOURS = {"formulacl": "#0b6bcb", "formualizer": "#8a929b", "IronCalc": "#b4bac1", "LibreOffice": "#d5d9dd"}


def built(*arguments):
    """In another process, because a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(workbooks.build, *arguments).result()


def agrees(values, ours):
    def same(one, other):
        if isinstance(one, int | float) and isinstance(other, int | float):
            return math.isclose(one, other, rel_tol=1e-7, abs_tol=1e-8)
        return (one or None) == (other or None)

    return all(same(one, other) for one, other in zip(values, ours, strict=True))


def libreoffice(book, folder):
    command = ["soffice", f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
    if not (folder / "profile").exists():
        run([*command, "--terminate_after_init"])
    outcome = run([*command, "--convert-to", "xlsx", "--outdir", folder / "converted", book])
    return outcome._replace(
        found=measured("saved", folder / "converted" / book.name).found if outcome.finished else {}
    )


def compare(name, arguments, folder):
    """Gives every engine's run, and a row for each table."""
    book, script = (built(name, arguments.workbooks, arguments.rows, each) for each in ("excel", "script"))
    output, again = folder / "out.xlsx", folder / "again.xlsx"
    evaluated(book, output)  # fills the cache
    values = measured("saved", output).found["values"]
    contenders = {
        "formulacl": partial(evaluated, book, again),
        "formualizer": partial(measured, "formualizer", book),
        "IronCalc": partial(measured, "ironcalc", book),
        "script dialect": partial(evaluated, script, again),
        "stored values": partial(evaluated, output, again),
        "empty cache": partial(evaluated, book, again, cold=True),
        "host": partial(evaluated, book, again, "--device", "host"),
    }
    if shutil.which("soffice") and not arguments.no_libreoffice:
        contenders["LibreOffice"] = partial(libreoffice, book, folder)
    runs = in_turns(contenders, rounds=5)
    ours = runs.pop("formulacl")
    peers = {peer: runs.pop(peer) for peer in COLOURS if peer in runs}
    wrong = [
        peer for peer, each in peers.items() if each.finished and not agrees(each.found["values"], values)
    ]
    if len(wrong) == sum(each.finished for each in peers.values()) > 0:
        raise SystemExit(f"{name}: no peer agrees with formulacl")
    rivals = [each for peer, each in peers.items() if peer not in (*wrong, "LibreOffice")]
    fastest = min(rivals, key=lambda each: each.seconds)
    their_calculation = min(each.found.get("calculate", PATIENCE) for each in rivals)
    inside = measured("formulacl_calculation", book, patience=600).found

    def shown(peer):
        each = peers.get(peer)
        return (
            ""
            if each is None
            else f"{each.seconds:.1f}{'' if each.finished else '+'}{' (differs)' * (peer in wrong)}"
        )

    speed = {
        "formulacl (s)": f"{ours.seconds:.2f}",
        **{f"{peer} (s)": shown(peer) for peer in list(COLOURS)[1:]},
        "lead": f"{fastest.seconds / ours.seconds:.1f}x",
        "recalculation (ms)": f"{inside['calculate'] * 1000:.1f}",
        "peer's (ms)": f"{their_calculation * 1000:,.0f}",
        "its lead": f"{their_calculation / inside['calculate']:,.0f}x",
    }
    variants = {
        **{f"{variant} (s)": f"{each.seconds:.2f}" for variant, each in runs.items()},
        "memory (MB)": f"{ours.megabytes:.0f}",
        "peer's (MB)": f"{fastest.megabytes:.0f}",
        "one edit (ms)": f"{inside['edit'] * 1000:.1f}" if "edit" in inside else "",
    }
    return (
        {"formulacl": ours, **{peer: each for peer, each in peers.items() if peer not in wrong}},
        speed,
        variants,
    )


def sizes(name, arguments, folder):
    """Whether `auto` chooses well, and how time and memory grow."""
    row = {}
    for rows in (1_000, 30_000, 100_000, 1_000_000):
        book = built(name, arguments.workbooks, rows)
        contenders = {
            device: partial(evaluated, book, folder / "out.xlsx", "--device", device)
            for device in ("auto", "host", "opencl")
        }
        contenders["opencl"](), contenders["auto"]()  # to fill the cache
        runs = list(in_turns(contenders, rounds=3 if rows > 100_000 else 5).values())
        row[f"{rows:,} rows: auto / host / opencl (s)"] = " / ".join(f"{each.seconds:.2f}" for each in runs)
        if rows >= 100_000:
            row[f"{rows:,} (MB)"] = f"{runs[0].megabytes:.0f}"
    return row


def print_table(rows):
    headings = ["workbook", *next(iter(rows.values()))]
    for cells in (headings, ["---"] * len(headings), *([name, *row.values()] for name, row in rows.items())):
        print("|", " | ".join(cells), "|")
    print(flush=True)


def draw(runs, rows, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.85 * len(runs) + 1), layout="constrained")
    axes = figure.subplots()
    for place, (engine, colour) in enumerate(COLOURS.items()):
        found = {line + place / 5: each[engine] for line, each in enumerate(runs.values()) if engine in each}
        bars = axes.barh(
            list(found), [each.seconds for each in found.values()], 0.19, color=colour, label=engine
        )
        labels = [f"{each.seconds:.1f} s" if each.finished else "stopped" for each in found.values()]
        axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.set_yticks([line + 0.3 for line in range(len(runs))], list(runs))
    axes.set(
        xlim=(0, PATIENCE * 1.1), xlabel=f"seconds for the whole process at {rows:,} rows; shorter is better"
    )
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=NAMES, metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--workbooks", type=Path, default=Path("build/workbooks"), help="where they are kept")
    parser.add_argument("--chart", type=Path, help="a PNG to draw")
    parser.add_argument(
        "--sizes", action="store_true", help="time formulacl alone, from 1,000 to 1,000,000 rows"
    )
    parser.add_argument("--no-libreoffice", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.sizes:
            print_table({name: sizes(name, arguments, Path(folder)) for name in arguments.names})
            return
        results = {name: compare(name, arguments, Path(folder)) for name in arguments.names}
    for table in (1, 2):
        print_table({name: result[table] for name, result in results.items()})
    if arguments.chart:
        draw({name: result[0] for name, result in results.items()}, arguments.rows, arguments.chart)


if __name__ == "__main__":
    main()
