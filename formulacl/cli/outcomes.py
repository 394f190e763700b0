"""The summary of a sweep, printed or as JSON."""

from __future__ import annotations

import math
from typing import Any

from formulacl.cli.display import clipped, print_table, printable, shown
from formulacl.frames.sweep.plot import as_date
from formulacl.frames.sweep.summary import PERCENTILES, Summary

_LISTED_TEXTS = 5


def _statistics(summary: Summary, name: str) -> dict[str, Any]:
    found = summary.statistics(name)
    if name in summary.dated:
        return {key: as_date(value) for key, value in found.items() if key != "sd"}
    return {key: value for key, value in found.items() if math.isfinite(value)}


def as_json(summary: Summary) -> dict[str, Any]:
    outputs: dict[str, Any] = {}
    for name, missing in summary.missing.items():
        if name in summary.counts:
            outputs[name] = {"values": dict(summary.counts[name].most_common()), "errors": missing}
        else:
            influence = {each.input: each.share for each in summary.influences(name)}
            outputs[name] = {**_statistics(summary, name), "errors": missing, "influence": influence}
    return {
        "scenarios": summary.scenarios,
        "errors": summary.failed,
        "sampled": summary.sampled,
        "outputs": outputs,
    }


def print_summary(summary: Summary) -> None:
    keys = ["mean", "sd", "min", *(f"p{rank}" for rank in PERCENTILES), "max"]
    rows = [["output", *keys, "errors"]]
    for name in summary.moments:
        found = _statistics(summary, name)
        rows.append([name, *(shown(found.get(key), digits=8) for key in keys), f"{summary.missing[name]:,}"])
    if summary.moments:
        print_table(rows, indent="")
    for name, counts in summary.counts.items():
        shares = (
            f"{clipped(text, 24)} {times / summary.scenarios:.1%}"
            for text, times in counts.most_common(_LISTED_TEXTS)
        )
        print(printable(f"{name}: {', '.join(shares)}{', ...' * (len(counts) > _LISTED_TEXTS)}"))
    if summary.sampled < summary.scenarios:
        print(f"The percentiles are those of a random sample of {summary.sampled:,} scenarios.")
