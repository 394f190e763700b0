"""`Model.optimize`: the caller's words as a problem, and a problem solved."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from formulacl.api.gradient import single_output
from formulacl.decisions.problem import Limit, Optimum, Problem
from formulacl.decisions.search import search
from formulacl.decisions.surface import Surface, spread
from formulacl.errors import InputError, InputWarning
from formulacl.frames.extras import require
from formulacl.model.compiled import Compiled, mixed_seed
from formulacl.model.ports import check_names
from formulacl.model.rules import checked_trials


def problem_of(
    model: Compiled, maximize: str | None, minimize: str | None, vary: Any, constraints: Any, integers: Any
) -> Problem:
    if (maximize is None) == (minimize is None):
        raise InputError("give one of maximize and minimize")
    bounds, limits = _pairs("vary", vary), _pairs("constraints", constraints or {})
    if not bounds:
        raise InputError("vary names no input")
    check_names(bounds, model.inputs, "input")
    for name in limits.keys() & bounds.keys() - model.outputs.keys():
        ends = [
            [spread(each[name][end], model.inputs[name], end) for each in (bounds, limits)] for end in (0, 1)
        ]
        shape = model.inputs[name].shape
        bounds[name] = np.maximum(*ends[0]).reshape(shape), np.minimum(*ends[1]).reshape(shape)
        del limits[name]
    check_names(limits, model.outputs, "output")
    whole: Iterable[str] = [integers] if isinstance(integers, str) else integers or ()
    for name in set(whole) - bounds.keys():
        raise InputError(f"integers names {name!r}, which vary does not")
    listed = [Limit(name, *ends) for name, ends in limits.items()]
    return Problem(maximize or minimize, minimize is None, bounds, listed, dict.fromkeys(whole, True))


def _pairs(option: str, given: Any) -> dict[str, tuple[Any, Any]]:
    try:
        return {name: (low, high) for name, (low, high) in given.items()}
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            f"{option} maps names to pairs of a low and a high bound, and is {given!r}"
        ) from None


def solve_problem(
    model: Compiled,
    problem: Problem,
    inputs: Mapping[str, Any] | None,
    trials: int | None,
    statistic: Any,
    seed: int | None,
    advance: Callable[[int, int], None] | None = None,
) -> Optimum:
    require("scipy.optimize")
    if not isinstance(inputs, Mapping | None):
        raise InputError("optimize solves one scenario, so its inputs are a mapping, and not a frame")
    if problem.objective is not None:
        single_output(model, problem.objective)
    percentile, mixed, draws = _percentile(statistic), mixed_seed(seed), model.is_drawing
    if checked_trials(trials) is None and draws:
        message = "the model uses RAND, so without trials the answer holds for one draw only"
        warnings.warn(message, InputWarning, stacklevel=3)
    with model.workspace() as space:
        percentile = percentile if trials and draws and problem.objective else None
        surface = Surface(
            model, space, problem, inputs or {}, mixed, trials if trials and draws else 1, percentile
        )
        surface.progress = advance and (lambda done: advance(done, 0))
        with np.errstate(all="ignore"):  # a search may run off to infinity, which it reports
            return search(surface, problem, (seed or 0) % 2**64)


def _percentile(statistic: Any) -> float | None:
    if statistic in ("mean", "median"):
        return 50.0 if statistic == "median" else None
    found = re.fullmatch(r"p(\d+(\.\d+)?)", statistic) if isinstance(statistic, str) else None
    if not found or float(found[1]) > 100:
        raise InputError(f"the statistic is 'mean', 'median' or a percentile such as 'p5', not {statistic!r}")
    return float(found[1])
