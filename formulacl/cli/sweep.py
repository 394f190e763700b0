"""`formulacl sweep`."""

from __future__ import annotations

import argparse
import contextlib
import os
import time
from typing import TYPE_CHECKING

from formulacl.cli import FINDINGS, options, say
from formulacl.cli.modelling import add_list, add_shared_options, calculated, count, pairs
from formulacl.errors import InputError

if TYPE_CHECKING:
    from formulacl.frames.sweep.generated import Design
    from formulacl.frames.sweep.points import Point
    from formulacl.frames.sweep.summary import Statistics
    from formulacl.frames.sweep.tabular import Rows
    from formulacl.model.compiled import Compiled

_BATCH_ROWS = 1 << 18
_BATCH_CELLS = 1 << 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("book", metavar="BOOK", help="an .xlsx or .xlsm file")
    add_list(parser, "--input", "NAME=REF", "a cell or a range to vary")
    add_list(parser, "--output", "NAME=REF", "a cell or a range to record", required=True)
    parser.add_argument(
        "--from", dest="table", metavar="TABLE", help="a scenario for each row of a CSV, Parquet or xlsx file"
    )
    add_list(parser, "--grid", "NAME=A:B:N", "N points from A to B, in every combination with other grids")
    add_list(parser, "--values", "NAME=A,B,C", "a grid of these values")
    add_list(
        parser,
        "--draw",
        "NAME=LAW",
        "normal:MEAN:SD, uniform:LOW:HIGH, triangular:LOW:MODE:HIGH, pert:LOW:MODE:HIGH, lognormal:MU:SIGMA, "
        "beta:ALPHA:BETA[:LOW:HIGH], discrete:VALUE:WEIGHT... or truncated:LOW:HIGH:LAW",
    )
    add_list(parser, "--correlate", "A,B=RANK", "the rank correlation of two drawn inputs")
    parser.add_argument(
        "--sampling", choices=["random", "lhs", "sobol"], default="random", help="how draws are spread"
    )
    parser.add_argument("-n", metavar="N", type=count, help="the number of draws, at each point of a grid")
    parser.add_argument(
        "-o", dest="file", metavar="OUT", help="write every scenario to a .csv, .parquet or .xlsx file"
    )
    parser.add_argument("--plot", metavar="PNG", help="draw each output's histogram, and what influences it")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="calculate on a Dask cluster")
    parser.add_argument(
        "--decimal", metavar="MARK", choices=[".", ","], help="the table's decimal mark, . or ,"
    )
    parser.add_argument(
        "--date-order", choices=["dmy", "mdy"], help="that of the table's dates, as in 03/04/2025"
    )
    parser.add_argument(
        "--from-sheet", metavar="NAME", help="the sheet that holds the table, in an xlsx file"
    )
    parser.add_argument(
        "--missing",
        choices=["raise", "blank", "skip"],
        default="raise",
        help="for a value that the table lacks: stop, leave its cell blank, or leave the row's outputs empty",
    )
    add_shared_options(parser)
    parser.add_argument("--profile", action="store_true", help="show where each part of the model runs")


def run(arguments: argparse.Namespace) -> int:
    from formulacl.cli import display, outcomes
    from formulacl.frames.extras import require
    from formulacl.model.compiled import compile_model
    from formulacl.model.explain import explain

    _check(arguments)
    require("matplotlib" if arguments.plot else "pyarrow")
    started = time.perf_counter()
    seed = int.from_bytes(os.urandom(4)) if arguments.seed is None else arguments.seed
    arguments.seed = seed
    view = calculated(arguments)
    inputs, outputs = pairs("--input", arguments.input), pairs("--output", arguments.output)
    if shared := inputs.keys() & outputs.keys():
        raise InputError(f"{shared.pop()!r} names both an input and an output")
    model = compile_model(view, inputs, outputs)
    for name in model.idle_inputs:
        say(f"warning: the input {name!r} reaches no output")
    source = _source(arguments, model)
    compiled = time.perf_counter()
    summary, points = _sweep(arguments, model, source)
    seconds = {"compile": compiled - started, "sweep": time.perf_counter() - compiled}
    if arguments.plot:
        from formulacl.frames.sweep.plot import draw

        draw(summary, points, arguments.plot)
    if arguments.json:
        plan = {"plan": explain(model, False).as_json()} if arguments.profile else {}
        display.print_json({**outcomes.as_json(summary, points), "seed": seed, "seconds": seconds, **plan})
    else:
        outcomes.print_summary(summary, points)
        saved = " and ".join(display.printable(path) for path in (arguments.file, arguments.plot) if path)
        done = f"{display.counted(summary.scenarios, 'scenario')} in {display.duration(seconds['sweep'])}"
        print(
            done
            + (f", seed {seed}" if arguments.n or model.is_drawing else "")
            + (f"; saved {saved}" if saved else "")
        )
        if arguments.profile:
            print(f"\n{explain(model, False)}")
    if summary.failed:
        say(
            display.printable(
                f"errors in {display.counted(summary.failed, 'scenario')}, first in {summary.first_failure}"
            )
        )
    return FINDINGS if summary.has_unknown else 0


def _check(arguments: argparse.Namespace) -> None:
    """Before the work, which may be long."""
    from formulacl.frames.sweep.plot import FORMATS

    is_made = bool(arguments.grid or arguments.values or arguments.n is not None)
    if is_made == bool(arguments.table) or (arguments.draw and arguments.n is None):
        raise InputError(
            "give the scenarios with --from TABLE, or with any of --grid, --values, and --draw with -n N"
        )
    if not arguments.draw and (arguments.correlate or arguments.sampling != "random"):
        raise InputError("--correlate and --sampling apply to --draw")
    for path, endings in ((arguments.file, (*options.TABLE_FILES, ".xlsx")), (arguments.plot, FORMATS)):
        if path is not None:
            if not path.lower().endswith(endings):
                raise InputError(f"cannot write {path}: the name must end in {' or '.join(endings)}")
            options.check_folder(path)
            if options.is_same_file(path, arguments.book):
                raise InputError(f"{path} is the workbook, and would be overwritten")
            if arguments.table and options.is_same_file(path, arguments.table):
                raise InputError(f"{path} is the table of scenarios, and would be overwritten")


def _source(arguments: argparse.Namespace, model: Compiled) -> Rows | Design:
    from formulacl.frames.sweep.generated import Design
    from formulacl.frames.sweep.inputs import Variation
    from formulacl.frames.sweep.sampling import Draws
    from formulacl.frames.sweep.tabular import Rows

    if arguments.table:
        return Rows(arguments.table, model, arguments.from_sheet, arguments.decimal, arguments.date_order)
    varied, plugins = Variation(model), options.registry_for(arguments).plugins
    for name, text in pairs("--values", arguments.values).items():
        varied.add_values(name, text)
    for name, text in pairs("--grid", arguments.grid).items():
        varied.add_grid(name, text)
    for name, text in pairs("--draw", arguments.draw).items():
        varied.add_draw(name, text, plugins)
    for name, text in pairs("--correlate", arguments.correlate).items():
        varied.add_correlation(name, text)
    draws = Draws(varied.laws, varied.ranks, arguments.sampling, arguments.seed)
    design = Design(varied.axes, draws, 1 if arguments.n is None else arguments.n)
    if arguments.file and arguments.file.lower().endswith(".xlsx"):
        from formulacl.frames.sweep.workbooks import check_room

        check_room(design.total)
    return design


def _sweep(
    arguments: argparse.Namespace, model: Compiled, source: Rows | Design
) -> tuple[Statistics, list[Point]]:
    from formulacl.cli import display
    from formulacl.frames.sweep import running
    from formulacl.frames.sweep.generated import Design
    from formulacl.frames.sweep.points import Points
    from formulacl.frames.sweep.results import FileColumns, writing
    from formulacl.frames.sweep.summary import Statistics
    from formulacl.sheet.values import UNKNOWN

    width = sum(cells.rect.size for cells in (*model.inputs.values(), *model.outputs.values()))
    batches = source.batches(min(_BATCH_ROWS, _BATCH_CELLS // width + 1))
    seed, missing = arguments.seed, arguments.missing
    if arguments.scheduler:
        finished = running.run_on_cluster(model, batches, seed, missing, arguments.scheduler)
    else:
        finished = running.run_here(model, batches, seed, missing)
    axes = source.axes if isinstance(source, Design) else {}
    points = Points(axes, arguments.n) if axes and arguments.n else None
    layout, summary = FileColumns(model), Statistics(are_draws=bool(arguments.n and not axes))
    with (
        writing(arguments.file) if arguments.file else contextlib.nullcontext() as write,
        display.progress("Sweeping", unit="scenarios") as advance,
        contextlib.closing(finished),
    ):
        for batch, results in finished:
            outputs, table = layout.arrange(batch, results)
            errors = table.columns[-1].combine_chunks()
            summary.add(batch.inputs, outputs, errors)
            summary.has_unknown |= any((boxes == UNKNOWN).any() for boxes in results.boxes.values())
            if points:
                points.add(table, outputs, errors)
            if write:
                write(table, batch.untyped)
            if advance:
                advance(summary.scenarios, source.total or 0)
    return summary, points.finished if points else []
