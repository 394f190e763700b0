"""`formulacl.evaluate`: a frame's columns become a table in a workbook of one sheet, as tall as they are."""

from __future__ import annotations

import datetime
import functools
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np

from formulacl.access.reading import Errors, check_errors
from formulacl.access.sources import checked_seed, start_engine
from formulacl.engine.engine import Engine
from formulacl.errors import InputError, LimitError, UnsupportedError
from formulacl.frames.dates import Gives, gives
from formulacl.frames.formulas import TABLE, BoundFormula, bind_formulas
from formulacl.frames.incoming import GivenFrame, is_dask
from formulacl.frames.missing import counted_blindly
from formulacl.frames.outgoing import Values, from_boxes
from formulacl.plugin.registry import Registry
from formulacl.sheet.address import COLUMNS, Rect
from formulacl.sheet.book import Book, Table
from formulacl.sheet.groups import Formula, Group
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK


def evaluate(
    frame: Any,
    formulas: Mapping[str, str],
    *,
    errors: Errors = "raise",
    dates: bool = True,
    missing: Literal["raise", "blank"] = "raise",
    device: Any = None,
    now: datetime.date | str | None = None,
    seed: int | None = None,
    locale: str | None = None,
    functions: Iterable[Callable[..., Any]] = (),
) -> Any:
    """A pandas, Polars, Arrow or Dask dataframe, plus a column for each formula.

    As in an Excel table, `[@price]` is this row's price and `[price]` the whole column. Formulas may use
    each other's results. A cell error raises ResultError, unless `errors` is "nan" or "keep". Results that
    are dates come as dates, or without `dates` as serial numbers. A missing date that a formula would count
    as day 0 is refused, unless `missing` is "blank". The other options are those of `load`.
    """
    check_errors(errors)
    if missing not in ("raise", "blank"):
        raise InputError(f"missing must be 'raise' or 'blank', not {missing!r}")
    if is_dask(frame):
        from formulacl.frames.partitions import evaluate_partitions

        options = {
            "errors": errors,
            "dates": dates,
            "missing": missing,
            "device": device,
            "locale": locale,
            "functions": tuple(functions),
        }
        return evaluate_partitions(frame, formulas, now, checked_seed(seed), options)
    source, book, registry = GivenFrame(frame), Book(), Registry(functions)
    bound = bind_formulas(formulas, source.names, book, registry.functions)
    _lay_out(book, source, bound)
    sheet, first = book.sheets[0], len(source.names)
    if missing == "raise":
        _refuse_missing_dates(sheet, source, dict(zip(formulas, bound, strict=True)), registry)
    engine = start_engine(book, registry, device, now, seed, locale=locale or "en-US")
    try:
        _calculate(engine, dict(enumerate(formulas, first)))
        results = [sheet.columns[first + number].current()[: len(source)] for number in range(len(bound))]
    finally:
        engine.placement.close()

    @functools.cache
    def kind(place: int) -> Gives:
        if place >= first:
            return gives(bound[place - first].tree, kind, registry.functions)
        if source.holds_dates(place):
            return Gives.DATES
        return Gives.TEXT if source.holds_text(place) else Gives.NUMBERS

    def column(number: int, name: str) -> Values:
        values = from_boxes(
            results[number], book.strings, errors, lambda row: f"{name!r} in {source.row_name(row)}"
        )
        return values.as_dates(False) if dates and kind(first + number) is Gives.DATES else values

    return source.with_columns({name: column(number, name) for number, name in enumerate(formulas)})


def _lay_out(book: Book, source: GivenFrame, bound: list[BoundFormula]) -> None:
    """Only the columns that formulas read are converted. A frame without rows gets a blank one."""
    sheet, first, rows = book.add_sheet(TABLE), len(source.names), max(len(source), 1)
    width = first + len(bound)
    if width > COLUMNS:
        raise LimitError(f"the frame would have {width:,} columns, and {COLUMNS:,} is the most")
    sheet.most_spanned = sys.maxsize  # the limit is for files, in which a few bytes can span a column
    book.tables[TABLE] = Table(TABLE, 0, Rect(0, 0, rows, width), tuple(map(str, range(width))), 0)
    for place in sorted({place for formula in bound for place in formula.places() if place < first}):
        if len(source):
            sheet.set_column(place, 0, source.boxes(place, book))
    for place, formula in enumerate(bound, first):
        sheet.set_column(place, 0, np.zeros(rows, np.int64))
        sheet.add_groups([Group(Rect(0, place, rows, place + 1), Formula(formula.text, 0, place))])


def _refuse_missing_dates(
    sheet: Sheet, source: GivenFrame, bound: Mapping[str, BoundFormula], registry: Registry
) -> None:
    for name, formula in bound.items():
        for place in sorted(counted_blindly(formula.tree, registry.functions)):
            if place >= len(source.names) or not len(source) or not source.holds_dates(place):
                continue
            if (absent := sheet.read(Rect(0, place, len(source), place + 1)) == BLANK).any():
                raise InputError(
                    f"{source.cell_name(place, int(absent.argmax()))}: the date is missing, and {name!r} "
                    """would count it as day 0 (test for "" in the formula, or pass missing="blank")"""
                )


def _calculate(engine: Engine, names: Mapping[int, str]) -> None:
    """No stored value can stand in for a formula here, so one that cannot be computed is refused."""
    for unit in engine.plan.problems:
        raise UnsupportedError(f"cannot compute {names[unit.rect.left]!r}: {unit.analysis.problem}")
    graph = engine.plan.graph
    for component in filter(graph.is_cyclic, engine.plan.components):
        members = ", ".join(sorted(repr(names[part.rect.left]) for part in graph.members(component)))
        raise UnsupportedError(f"cannot compute {members}: circular reference")
    for item in engine.calculate().unsupported:
        raise UnsupportedError(f"cannot compute the formulas: {item.reason}")
