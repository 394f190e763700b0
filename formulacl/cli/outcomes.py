"""The summary of a sweep, printed or as JSON."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import Any

from formulacl.cli.display import clipped, print_table, printable, shown
from formulacl.frames.sweep.points import Point
from formulacl.frames.sweep.summary import PERCENTILES, Statistics

_LISTED_TEXTS = 5
_KEYS = ("mean", "se", "sd", "min", *(f"p{rank}" for rank in PERCENTILES), "max")


def _plain(inputs: dict[str, Any]) -> dict[str, Any]:
    return {
        name: str(value).removesuffix(" 00:00:00") if isinstance(value, datetime.date) else value
        for name, value in inputs.items()
    }


def as_json(summary: Statistics, points: Sequence[Point]) -> dict[str, Any]:
    outputs = {name: summary.described(name) for name in summary.missing}
    for name in summary.moments:
        outputs[name]["influence"] = {each.input: each.share for each in summary.influences(name)}
    listed = [{"inputs": _plain(point.inputs), "outputs": point.outputs} for point in points]
    return {
        "scenarios": summary.scenarios,
        "errors": summary.failed,
        "sampled": summary.sampled,
        "outputs": outputs,
        **({"points": listed} if points else {}),
    }


def print_summary(summary: Statistics, points: Sequence[Point]) -> None:
    """Of each point, if there are any."""
    whole = not points
    points = points or [Point({}, {name: summary.described(name) for name in summary.missing})]
    numeric = [(point, name) for name in summary.moments for point in points]
    keys = [
        key for key in _KEYS if key != "se" or any("se" in point.outputs[name] for point, name in numeric)
    ]
    rows = [["output", *points[0].inputs, *keys, "errors"]]
    for point, name in numeric:
        found = point.outputs[name]
        numbers = (shown(found.get(key), digits=3 if key == "se" else 8) for key in keys)
        rows.append([name, *map(shown, _plain(point.inputs).values()), *numbers, f"{found['errors']:,}"])
    if numeric:
        print_table(rows, indent="")
    for name in summary.counts:
        for point in points:
            counts, trials = list(point.outputs[name]["values"].items()), summary.scenarios // len(points)
            shares = (f"{clipped(text, 24)} {times / trials:.1%}" for text, times in counts[:_LISTED_TEXTS])
            place = "".join(f", {key}={shown(value)}" for key, value in _plain(point.inputs).items())
            print(printable(f"{name}{place}: {', '.join(shares)}{', ...' * (len(counts) > _LISTED_TEXTS)}"))
    if whole and summary.sampled < summary.scenarios:
        print(f"The percentiles are those of a random sample of {summary.sampled:,} scenarios.")
