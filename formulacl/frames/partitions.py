"""Dask dataframes: each partition is calculated as a pandas frame, when its result is asked for."""

from __future__ import annotations

import datetime
import functools
import secrets
from collections.abc import Mapping
from typing import Any

from formulacl.errors import InputError
from formulacl.frames.evaluation import evaluate
from formulacl.frames.extras import require
from formulacl.frames.formulas import bind_formulas
from formulacl.frames.models import run_on_frame
from formulacl.model.compiled import Compiled
from formulacl.plugin.registry import Registry
from formulacl.sheet.book import Book

Options = dict[str, Any]


def run_on_partitions(model: Compiled, frame: Any, seed: int | None, first: int, options: Options) -> Any:
    delayed = require("dask").delayed
    run_on_frame(model, frame._meta, seed=0, **options)  # columns that do not fit are refused at once
    run = functools.partial(run_on_frame, seed=_settled(seed), **options)
    partitions = frame.to_delayed()
    starts: Any = [first] * len(partitions)
    # Draws follow a row's number, so a partition must wait for those before it.
    if model.is_drawing and not options["trials"]:
        for number, partition in enumerate(partitions[:-1]):
            starts[number + 1] = starts[number] + delayed(len)(partition)
    shared = delayed(model, name=f"model-{secrets.token_hex()}", traverse=False)
    tasks = [delayed(run)(shared, part, first=start) for part, start in zip(partitions, starts, strict=True)]
    # The outputs' types are those that they have in the workbook.
    sample = run_on_frame(
        model,
        require("pandas").DataFrame(index=[0]),
        seed=0,
        errors="nan",
        dates=options["dates"],
        missing="blank",
        fixed={},
        trials=options["trials"] and 1,
    )
    return _joined(frame, tasks, sample, list(model.outputs))


def evaluate_partitions(
    frame: Any, formulas: Mapping[str, str], now: Any, seed: int | None, options: Options
) -> Any:
    functions = Registry(options["functions"]).functions
    bound = bind_formulas(formulas, list(map(str, frame.columns)), Book(), functions)
    for name, formula in zip(formulas, bound, strict=True):
        if frame.npartitions > 1 and formula.leaves_its_row(functions):
            raise InputError(
                f"the formula for {name!r} looks beyond its own row, and would see only one partition: "
                "use frame.repartition(npartitions=1), or add what it needs as a column"
            )
    run: Any = functools.partial(
        evaluate, formulas=dict(formulas), now=now or datetime.datetime.now(), **options
    )
    task, seed = require("dask").delayed(run), _settled(seed)
    tasks = [task(part, seed=seed + (number << 32)) for number, part in enumerate(frame.to_delayed())]
    made_up = require("dask.dataframe.utils").meta_nonempty(frame._meta)
    return _joined(frame, tasks, run(made_up, errors="nan", missing="blank", device="host"), list(formulas))


def _settled(seed: int | None) -> int:
    """A task that runs again after a failure must draw what it drew before."""
    return secrets.randbits(62) if seed is None else seed


def _joined(frame: Any, tasks: list[Any], sample: Any, added: list[str]) -> Any:
    meta = frame._meta.assign(**{name: sample[name].array[:0] for name in added})
    divisions = frame.divisions if frame.known_divisions else None
    # Text in a column of lists or of kept errors is not to be converted.
    with require("dask").config.set({"dataframe.convert-string": False}):
        return require("dask.dataframe").from_delayed(tasks, meta, divisions, verify_meta=False)
