"""The runs of a script or a service: how long each job took, and which to look at closely."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from slicetime.model.activity import Tick

if TYPE_CHECKING:
    from slicetime import Run

Span = tuple[int, int]

# Of very many runs, the longest are examined, and some of every length among the others.
LONGEST, OTHERS = 16, 16


def job_spans(runs: Sequence[Run], ticks: Iterable[Tick]) -> dict[Run, Span]:
    """Each run's time, and where its process did no other job, the rest of that one's life."""
    spans = {run: (run.start_us, run.start_us + run.wall_us) for run in runs}
    by_pid = defaultdict(list)
    for run in runs:
        by_pid[run.settings.get("pid")].append(run)
    for first, last in _lives(ticks):
        own = [
            run
            for run in by_pid[str(first.pid)]
            if first.from_us <= spans[run][1] and spans[run][0] <= last.to_us
        ]
        if own and max(spans[run][0] for run in own) <= min(spans[run][1] for run in own):
            # A process began within its first tick, and ended within its last.
            for run in own:
                spans[run] = min(spans[run][0], first.to_us), max(spans[run][1], last.from_us)
    return spans


def _lives(ticks: Iterable[Tick]) -> Iterator[tuple[Tick, Tick]]:
    """Each process's first and last tick. After a gap, a pid is taken for another process's."""
    lives: dict[int, tuple[Tick, Tick]] = {}
    for tick in ticks:
        first, last = lives.get(tick.pid, (tick, tick))
        if last.to_us < tick.from_us:
            yield first, last
            first = tick
        lives[tick.pid] = first, tick
    yield from lives.values()


def to_examine(spans: Mapping[Run, Span]) -> dict[Run, float]:
    """From the longest job down, each with how many times over it counts."""
    lengths_us = {run: end_us - start_us for run, (start_us, end_us) in spans.items()}
    runs = sorted(spans, key=lambda run: -lengths_us[run])
    rest = runs[LONGEST:]
    step = max(1, len(rest) // OTHERS)
    some = rest[step // 2 :: step]
    weight = sum(map(lengths_us.__getitem__, rest)) / max(1, sum(map(lengths_us.__getitem__, some)))
    return dict.fromkeys(runs[:LONGEST], 1.0) | dict.fromkeys(some, weight)
