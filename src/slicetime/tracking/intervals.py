"""Cutting runs into intervals, so that an endless trace can be watched in flat memory."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from slicetime.tracking.collect import LimitCheck, Store
from slicetime.tracking.follower import Follower, Step
from slicetime.tracking.run import Origin, Run, as_run

MAX_EMPTY = 100


def collect_intervals(
    batches: Iterable[list[Step]], length_us: int, origin: Origin
) -> Iterator[tuple[Run, int]]:
    """Each interval of the trace's clock as a run, with its distance from the real run's start."""
    intervals: dict[Follower, _Interval] = {}
    check = LimitCheck()
    for steps in batches:
        for step in steps:
            check.count(step.records)
            if step.run not in intervals:
                intervals[step.run] = _Interval(step.run, origin, length_us)
            yield from intervals[step.run].add(step)
        check.held = sum(interval.held for interval in intervals.values())
        for interval in intervals.values():
            # No record comes to close the last interval of an encode that ended or stalled.
            if not steps and time.monotonic() - interval.heard_s > max(1, length_us / 1e6):
                yield from interval.close()
    for interval in intervals.values():
        yield from interval.close()


class _Interval:
    def __init__(self, run: Follower, origin: Origin, length_us: int) -> None:
        self._origin, self._length_us = origin, length_us
        self._zero_us = self._start_us = self._latest_us = run.start_us or 0
        self._store = Store(run)
        self._counted: set[int] = set()
        self.heard_s = time.monotonic()

    @property
    def held(self) -> int:
        return self._store.held

    def add(self, step: Step) -> Iterator[tuple[Run, int]]:
        self.heard_s = time.monotonic()
        clock = np.maximum.accumulate(np.maximum(step.records["t_us"].to_numpy(), self._latest_us))
        first = 0
        while first < len(clock):
            boundary = self._slot_start(self._start_us) + self._length_us
            end = int(np.searchsorted(clock, boundary))
            if end > first:
                self._store.add(step, first, end)
                self._latest_us = int(clock[end - 1])
            if end < len(clock):
                self._latest_us = boundary
                # A stall shows as intervals without frames, unless they would be very many.
                yield self._cut()
                if clock[end] - boundary > MAX_EMPTY * self._length_us:
                    self._start_us = self._latest_us = self._slot_start(int(clock[end]))
            first = end

    def close(self) -> Iterator[tuple[Run, int]]:
        if self.held:
            yield self._cut()

    def _cut(self) -> tuple[Run, int]:
        part = replace(self._store.cut(), start_us=self._start_us, end_us=self._latest_us)
        run = self._store.build([part], self._origin)
        # Several workers can finish parts of one frame on both sides of a boundary.
        finished = set(run.work["frame"])
        part = replace(part, frame_count=len(finished - self._counted))
        self._counted, self._start_us = finished or self._counted, self._latest_us
        return as_run(run, part), part.start_us - self._zero_us

    def _slot_start(self, t_us: int) -> int:
        return t_us - (t_us - self._zero_us) % self._length_us
