"""What `perf stat`'s counts add up to."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from slicetime import Report, Track
from slicetime_plugins._reading import Number, bars, interval_track, measured, ratio, table

CPI, MISSES, STALLS = "cycles per instruction", "% of accesses", "% of cycles"
ALIASES = {"cpu-cycles": "cycles", "branch-instructions": "branches"}
CLOCKS = ("task-clock", "cpu-clock")
# `cpu_atom/cycles/u` and `cycles:u`: only events with the same PMU and modifiers are divided.
EVENT = re.compile(r"(?:(\w+)/)?([^/:]*)[/:]?(.*)")


@dataclass(frozen=True)
class Count:
    end_s: Number
    scope: str | None
    event: str
    count: Number
    unit: str | None
    running_percent: Number
    status: str | None
    """Why there is no count. That is not a count of zero."""


def counts_report(
    counts: list[Count], elapsed_s: Number, notes: list[str], warnings: list[str]
) -> Report:
    intervals = [(end or 0, list(group)) for end, group in itertools.groupby(counts, _end_of)]
    totals: dict[str, float] = defaultdict(int)
    for _, group in intervals:
        for event, count in _totals(group).items():
            totals[event] += count
    elapsed_s = elapsed_s or counts[-1].end_s
    derived = _derived(totals, elapsed_s)
    units = {count.event: "ms" if _is_clock(count.event) else count.unit or "" for count in counts}
    metrics = {"elapsed": (elapsed_s, "s"), **derived}
    metrics |= {event: (total, units[event]) for event, total in totals.items()}

    if missing := sorted({count.event for count in counts if count.status} - totals.keys()):
        notes = [*notes, f"Not measured, which is not zero: {', '.join(missing)}."]
    if any((count.running_percent or 100) < 100 for count in counts):
        notes = [*notes, "Counters took turns, so counts that ran under 100% are perf's estimates."]
    charts = [
        bars(title, unit, [(name, v) for name, (v, its) in derived.items() if its == unit])
        for title, unit in (("CPI", CPI), ("miss rates", MISSES), ("stalls", STALLS))
    ]
    events = [(event, total) for event, total in totals.items() if not units[event]]
    return Report(
        format="perf stat",
        tables={"counts": table([vars(count) for count in counts])},
        metrics=measured(metrics),
        tracks=list(_tracks(intervals)) if counts[0].end_s is not None else [],
        bars=[*charts, bars("counts", "events", sorted(events, key=lambda pair: -pair[1]))],
        notes=notes,
        warnings=warnings,
    )


def _end_of(count: Count) -> Number:
    return count.end_s


def _parts(event: str) -> tuple[str, str]:
    """An event's plain name, and the PMU and modifiers that qualify it."""
    found = EVENT.match(event)
    assert found, "every part of the pattern is optional"
    return ALIASES.get(found[2], found[2]), " ".join(filter(None, (found[1], found[3])))


def _is_clock(event: str) -> bool:
    return _parts(event)[0] in CLOCKS


def _totals(counts: Iterable[Count]) -> dict[str, float]:
    """Over the CPUs of one interval. An event that was asked for twice counts once."""
    first: dict[tuple[str | None, str], float] = {}
    for each in counts:
        if each.count is not None:
            in_ns = _is_clock(each.event) and each.unit != "msec" and isinstance(each.count, int)
            first.setdefault((each.scope, each.event), each.count / 1e6 if in_ns else each.count)
    totals: dict[str, float] = defaultdict(int)
    for (_, event), count in first.items():
        totals[event] += count
    return totals


def _derived(totals: dict[str, float], elapsed_s: Number) -> dict[str, tuple[Number, str]]:
    by_name = {_parts(event): total for event, total in totals.items()}
    derived: dict[str, tuple[Number, str]] = {}
    for (name, qualifier), total in by_name.items():
        label = f" ({qualifier})" if qualifier else ""
        if name in CLOCKS:
            derived.setdefault("cpus_used", (ratio(total / 1000, elapsed_s), "CPUs"))
        elif name == "cycles":
            derived[f"cpi{label}"] = ratio(total, by_name.get(("instructions", qualifier))), CPI
        elif name.startswith("stalled-cycles-"):
            share = ratio(total, by_name.get(("cycles", qualifier)), 100)
            derived[f"{name.removeprefix('stalled-cycles-')} stall share{label}"] = share, STALLS
        elif (kind := name.removesuffix("-misses")) != name:
            accesses = {"cache": "cache-references", "branch": "branches"}.get(kind, f"{kind}s")
            share = ratio(total, by_name.get((accesses, qualifier)), 100)
            # Some CPUs count only the hits as loads, and then the quotient is no rate.
            derived[f"{kind} miss rate{label}"] = share if (share or 0) <= 100 else None, MISSES
    return {name: figure for name, figure in derived.items() if figure[0] is not None}


def _tracks(intervals: list[tuple[float, list[Count]]]) -> Iterator[Track]:
    series: dict[tuple[str, str], list[tuple[float, float, Number]]] = defaultdict(list)
    start_s = 0.0
    for end_s, counts in intervals:
        # By the real length: intervals drift, and the last is short.
        totals, length_s = _totals(counts), end_s - start_s
        rates = {e: (ratio(n, length_s), "per s") for e, n in totals.items() if not _is_clock(e)}
        for name, (value, unit) in (_derived(totals, length_s) | rates).items():
            series[name, unit].append((start_s, end_s, value))
        start_s = end_s
    return (interval_track(*key, points) for key, points in series.items())
