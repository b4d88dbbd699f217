"""JMH's results with `-rf json`."""

import json
import re
from pathlib import Path
from typing import Any

from slicetime import Report, SlicetimeError, hookimpl, read_text
from slicetime_plugins._benchmarks import (
    MEASUREMENT,
    Benchmark,
    Iteration,
    benchmarks_report,
    seconds,
)
from slicetime_plugins._reading import CUT_SHORT, number

FIRST_ENTRY = re.compile(r"\[\s*+\{")
NEXT_ENTRY = re.compile(r"\s*+[\[,]\s*+(?=\{)")


@hookimpl
def slicetime_read_report(path: Path, head: str) -> Report | None:
    """JMH JSON"""
    if '"primaryMetric"' not in head or not (first := FIRST_ENTRY.search(head)):
        return None
    text, at, benchmarks = read_text(path), first.start(), []
    # One entry at a time, so that a file that is cut short still gives those before the cut.
    while start := NEXT_ENTRY.match(text, at):
        try:
            entry, end = json.JSONDecoder().raw_decode(text, start.end())
            benchmarks.append(_benchmark(entry))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            break
        at = end
    if not benchmarks:
        raise SlicetimeError("this JMH result has no whole entry; copy more of it")
    whole = text[at:].lstrip().startswith("]")
    return benchmarks_report("JMH JSON", benchmarks, [], [] if whole else [CUT_SHORT])


def _text(value: object) -> str:
    """JSON can spell half of a surrogate pair, which no table can hold."""
    return str(value).encode(errors="replace").decode()


def _benchmark(entry: Any) -> Benchmark:
    metric = entry["primaryMetric"]
    length_s = seconds(str(entry.get("measurementTime")))
    iterations = [
        Iteration(str(fork), MEASUREMENT, number(str(score)), length_s)
        for fork, scores in enumerate(metric.get("rawData", ()), 1)
        for score in scores
    ]
    histograms = (each for fork in metric.get("rawDataHistogram", ()) for each in fork)
    calls = sum(number(str(count)) or 0 for each in histograms for _, count in each)
    ranks = metric.get("scorePercentiles", {})
    return Benchmark(
        name=_text(entry["benchmark"]),
        mode=_text(entry["mode"]),
        params=_text(", ".join(f"{k} = {v}" for k, v in entry.get("params", {}).items())) or None,
        n=calls or len(iterations) or None,
        score=number(str(metric["score"])),
        error=number(str(metric.get("scoreError"))),
        unit=_text(metric["scoreUnit"]),
        percentiles={f"p{float(rank):g}": number(str(value)) for rank, value in ranks.items()},
        iterations=iterations,
    )
