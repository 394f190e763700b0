"""Measures formulacl against its targets, beside IronCalc and formualizer at their best settings.

python benchmarks/targets.py [--models FOLDER] [--rounds 3] [--chart docs/speed.png] [PART or WORKBOOK ...]

Parts: irregular, models, tables, edits, million, everyday, long, start, forced. By default, all of them.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import everyday
import financing
import irregular
import workbooks
from contests import Contest, Outcome, agrees, sample
from engines import ENGINES
from processes import apart, evaluated, in_turns, measured, python

_SIZE = 100_000
_EVERYDAY_ROWS, _CHECKED_ROWS = 20_000, 300
_SCRIPT = "import formulacl, sys; formulacl.load(sys.argv[1]).save(sys.argv[2])"
_HEADINGS = "| Work | formulacl (ms) | IronCalc (ms) | formualizer (ms) | Result | Target | Met |"


def _line(work, figures, result, target, met):
    verdict = "" if met is None else "yes" if met else "no"
    print("|", " | ".join([work, *[*figures, "", "", ""][:3], result, target, verdict]), "|", flush=True)


def _lead(work, standing, least):
    figures = [standing[engine].shown(1000) for engine in ENGINES]
    met = (standing.lead or 0) >= least
    if not (met or standing["formulacl"].note) and (not standing.rival or standing.rival.note == "stopped"):
        met = None  # no peer got far enough to tell
    _line(work, figures, standing.shown_lead(), f"{least}x", met)


def _share(work, standing, whole, of):
    share = standing["formulacl"].seconds / whole["formulacl"].seconds
    figures = [standing[engine].shown(1000) for engine in ENGINES]
    _line(work, figures, f"{share:.2%} of {of}", "1%", share <= 0.01)


def _compiled_share(path):
    """In the first calculation. Each call of a function in Python counts as a cell."""
    import formulacl

    report = formulacl.load(path).calculate()
    return 1 - (sum(report.python_cells.values()) + sum(report.python_calls.values())) / report.formula_cells


class Table:
    """Each part prints its lines."""

    def __init__(self, arguments, folder):
        self._arguments, self._output = arguments, folder / "out.xlsx"
        self._warm_up = self._built("ledger", 2_000)
        self.charted = defaultdict(dict)

    def _chosen(self, part, names):
        asked = self._arguments.names
        return [name for name in names if not asked or part in asked or name in asked]

    def _built(self, name, size=_SIZE):
        return apart(workbooks.build, name, self._arguments.workbooks, size)

    def _contest(self, book, stored=False):
        """The expected values are Excel's where it stored some, and otherwise formulacl's."""
        if not stored:
            evaluated(book, self._output)
        expected = apart(sample, book if stored else self._output)
        return Contest(book, expected, self._arguments.patience, self._arguments.rounds)

    def _stages(self, book, stored=False, **task):
        return self._contest(book, stored).stages(warm_up=self._warm_up, **task)

    def irregular(self):
        for name in self._chosen("irregular", irregular.WORKBOOKS):
            edit = ("Page20", 100, 3), [f"=B99*0.{turn}+D98" for turn in range(1, 8)], ("Page20", 100, 3)
            found = self._stages(self._built(name), again=True, edit=edit if name == "oneoff" else None)
            _lead(f"load and calculate `{name}`", found["first"], 3)
            self.charted["irregular formulas: load and calculate"][name] = found["first"]
            _lead(f"calculate `{name}` again", found["second"], 10)
            if "edit" in found:
                _share(f"set a formula in `{name}` and read it", found["edit"], found["first"], "the first")

    def models(self):
        paths = self._models()
        leads = {"first": [], "second": []}
        for name in self._chosen("models", paths):
            contest, edit = self._contest(paths[name], stored=True), None
            if name == "uk_2050_calculator":
                result = next(iter(contest.expected))
                edit = (result[0], 5_000, 200), list(range(7)), result
            found = contest.stages(warm_up=self._warm_up, again=True, edit=edit)
            _lead(f"load and calculate `{name}`", found["first"], 1)
            self.charted["real models: load and calculate"][name] = found["first"]
            _lead(f"calculate `{name}` again", found["second"], 1)
            if edit:
                _share(
                    f"set an unused cell in `{name}` and read", found["edit"], found["second"], "a full one"
                )
            for stage, listed in leads.items():
                listed += filter(None, [found[stage].lead])
        if shares := [apart(_compiled_share, paths[name]) for name in self._chosen("models", paths)]:
            work = "cells that run compiled and call no Python, in the worst model"
            _line(work, [], f"{min(shares):.1%}", "90%", min(shares) >= 0.9)
        for stage, work, least in (("first", "load and calculate", 2), ("second", "calculate again", 5)):
            if len(leads[stage]) > 1:
                mean = statistics.geometric_mean(leads[stage])
                work = f"{work}: geometric mean of {len(leads[stage])} models"
                _line(work, [], f"{mean:.3g}x", f"{least}x", mean >= least)

    def tables(self):
        for _ in self._chosen("tables", ["tables"]):
            seconds, cells, agree = apart(financing.measure, self._output, self._arguments.rounds)
            work = f"load and calculate {cells:,} formulas with iteration and six data tables"
            _line(work, [f"{1000 * seconds:.0f}"], f"{'as' if agree else 'NOT as'} set and read", "", None)

    def edits(self):
        for name in self._chosen("edits", ["model"]):
            edit = ("Inputs", 2, 2), [0.02 + turn / 5000 for turn in range(200)], ("Inputs", 8, 2)
            found = self._stages(self._built(name), edit=edit)
            _lead(f"set a value in `{name}` and read the result", found["edit"], 3)

    def million(self):
        for _ in self._chosen("million", ["million"]):
            small, large = self._built("oneoff"), self._built("oneoff", 10 * _SIZE)
            tenth = min(evaluated(small, self._output).seconds for _ in range(self._arguments.rounds))
            found = self._contest(large)._replace(rounds=1).processes(partial(evaluated, large, self._output))
            ours, work = found["formulacl"], "`oneoff` at a million formulas, as a process"
            figures = [found[engine].shown(1000) for engine in ENGINES]
            _line(
                work, figures, f"{ours.seconds / tenth:.3g} times 100,000", "12", ours.seconds <= 12 * tenth
            )
            figures = [
                f"{found[engine].megabytes:.0f} MB{'+' * bool(found[engine].note)}" for engine in ENGINES
            ]
            _line("its memory", figures, f"{ours.megabytes:.0f} MB", "500 MB", ours.megabytes <= 500)

    def _alone(self, name):
        """formulacl's best time for an everyday case. The peers would take minutes over most."""
        book, patience, times = self._built(name, _EVERYDAY_ROWS), self._arguments.patience, []
        for _ in range(self._arguments.rounds):
            process, found = measured(
                patience, engine="formulacl", setting=0, book=book, warm_up=self._warm_up
            )
            if not found:
                return Outcome(process.seconds, "fails" if process.fault else "stopped")
            times.append(found["first"][0])
        return Outcome(min(times))

    def _confirmed(self, name):
        """Whether a peer gives formulacl's answers for a short copy of an everyday case."""
        book, cells = self._built(name, _CHECKED_ROWS), [("Payments", row, 6) for row in range(2, 200)]
        found = (measured(20, engine=engine, setting=0, book=book, cells=cells)[1] for engine in ENGINES)
        ours = next(found)["first"][1]
        return any(theirs and agrees(theirs["first"][1], ours) for theirs in found)

    def everyday(self):
        names = self._chosen("everyday", [name for name in everyday.CASES if name != "plain"])
        plain = names and self._alone("plain")
        for name in names:
            ours, most = self._alone(name), 20 if name == "joined" else 10
            times = ours.seconds / plain.seconds
            result = f"{times:.3g} times a plain column{'' if self._confirmed(name) else '; no peer agrees'}"
            _line(
                f"`{name}` at 20,000 rows",
                [ours.shown(1000)],
                result,
                str(most),
                not ours.note and times <= most,
            )

    def long(self):
        for name in self._chosen("long", workbooks.LONG):
            book = self._built(name)
            found = self._contest(book).processes(partial(evaluated, book, self._output))
            _lead(f"`{name}`, file to file, as a process", found, 5)
            self.charted["long columns: a whole process, in which formulacl also saves"][name] = found

    def start(self):
        for _ in self._chosen("start", ["small"]):
            self._small("of arithmetic, `IF` and `SUM`", plain=True)
            self._small("with lookups, dates and `TEXT` too", plain=False)
        for name in workbooks.LONG if self._chosen("start", ["cold"]) else ():
            book = self._built(name)
            self._cold(f"`{name}`", ["-m", "formulacl", "eval", book, "-o", self._output], book)
            self._cold(f"`{name}` in a script", ["-c", _SCRIPT, book, self._output], book)

    def forced(self):
        if "forced" not in (self._arguments.names or ["forced"]):
            return
        for name, book in (
            {name: self._built(name) for name in ("tangle", "oneoff")} | self._models()
        ).items():
            output = self._output.with_suffix(book.suffix)
            contenders = {
                device: partial(evaluated, book, output, "--device", device) for device in ("opencl", "auto")
            }
            command = [sys.executable, "-m", "formulacl", "eval", book, "--device", "opencl", "--json"]
            # This also fills the cache.
            report = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
            ours, auto = (run.seconds for run in in_turns(contenders, 2 * self._arguments.rounds).values())
            result = f"{ours / auto:.3g} times `auto`; {report['device_cells']:,} cells on it"
            _line(
                f"`{name}` on a forced device, as a process",
                [f"{ours * 1000:,.0f}"],
                result,
                "3",
                ours <= 3 * auto,
            )

    def _models(self):
        folder = self._arguments.models
        return {path.stem: path for path in sorted(folder.glob("*.xls[xm]"))} if folder else {}

    def _small(self, kinds, plain):
        book = self._output.with_name("small.xlsx")
        apart(workbooks.write_small, book, plain)
        contenders = {
            "ours": partial(evaluated, book, self._output),
            "numpy": partial(python, "-c", "import numpy"),
        }
        ours, numpy = (run.seconds for run in in_turns(contenders, 10 * self._arguments.rounds).values())
        result = f"{ours / numpy:.3g} times importing NumPy"
        _line(
            f"100 formulas {kinds}, file to file, as a process",
            [f"{ours * 1000:,.0f}"],
            result,
            "1.5",
            ours <= 1.5 * numpy,
        )

    def _cold(self, name, words, book):
        def cold():
            with tempfile.TemporaryDirectory() as empty:
                return python(*words, cache=empty)

        with tempfile.TemporaryDirectory() as full:
            python(*words, cache=full)
            command = [sys.executable, "-m", "formulacl", "eval", book, "--json"]
            second = json.loads(
                subprocess.check_output(command, env=os.environ | {"FORMULACL_CACHE_DIR": full})
            )
            contenders = {"cold": cold, "warm": partial(python, *words, cache=full)}
            first, later = (run.seconds for run in in_turns(contenders, self._arguments.rounds).values())
        where = "a device" if second["device"] else "the tape"
        result = f"{first / later:.3g} times a second run, on {where}"
        met = first <= 1.2 * later and not second["kernels_built"]
        _line(f"{name}, with an empty cache", [f"{first * 1000:,.0f}"], result, "1.2", met)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="a part, or a workbook of one")
    parser.add_argument("--models", type=Path, help="a folder of real models that Excel has saved")
    parser.add_argument("--rounds", type=int, default=3, help="each time is the median of so many")
    parser.add_argument("--patience", type=float, default=20, help="seconds after which a peer is stopped")
    parser.add_argument("--workbooks", type=Path, default=Path("build/workbooks"), help="where they are kept")
    parser.add_argument("--chart", type=Path, help="a PNG of the leads to draw")
    arguments = parser.parse_args()
    parts = ["irregular", "models", "tables", "edits", "million", "everyday", "long", "start", "forced"]
    models = [path.stem for path in arguments.models.glob("*.xls[xm]")] if arguments.models else []
    if unknown := set(arguments.names) - {*parts, "small", "cold", *workbooks.WORKBOOKS, *models}:
        parser.error(f"no part or workbook is called {', '.join(sorted(unknown))}")
    print(_HEADINGS, "| --- " * 7 + "|", sep="\n")
    with tempfile.TemporaryDirectory() as folder:
        table = Table(arguments, Path(folder))
        for part in parts:
            getattr(table, part)()
    if arguments.chart:
        from chart import draw

        draw(table.charted, arguments.chart)


if __name__ == "__main__":
    main()
