"""Cutting runs into intervals, so that an endless trace can be watched in flat memory."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from slicetime.tracking.collect import LimitCheck, Store
from slicetime.tracking.follower import Follower, Step
from slicetime.tracking.run import Origin, Run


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
    def __init__(self, state: Follower, origin: Origin, length_us: int) -> None:
        self._state, self._origin, self._length_us = state, origin, length_us
        self._zero_us = self._start_us = self._latest_us = state.start_us or 0
        self._store = Store()
        self._counted: set[int] = set()
        self.heard_s = time.monotonic()
        self.held = 0

    def add(self, step: Step) -> Iterator[tuple[Run, int]]:
        self.heard_s = time.monotonic()
        clock = np.maximum.accumulate(np.maximum(step.records["t_us"].to_numpy(), self._latest_us))
        first = 0
        while first < len(clock):
            boundary = self._slot_start(self._start_us) + self._length_us
            end = int(np.searchsorted(clock, boundary))
            if end > first:
                self._store.add(step, first, end)
                self.held += end - first
                self._latest_us = int(clock[end - 1])
            if end < len(clock):
                self._latest_us = boundary
                yield from self.close()
                self._start_us = self._slot_start(int(clock[end]))
            first = end

    def close(self) -> Iterator[tuple[Run, int]]:
        if not self.held:
            return
        run = self._store.build(self._state, self._origin)
        # Several workers can finish parts of one frame on both sides of a boundary.
        finished = set(run.work["frame"])
        run = replace(
            run,
            start_us=self._start_us,
            wall_us=self._latest_us - self._start_us,
            frame_count=len(finished - self._counted),
        )
        self._store, self.held, self._counted = Store(), 0, finished or self._counted
        self._start_us = self._latest_us
        yield run, run.start_us - self._zero_us

    def _slot_start(self, t_us: int) -> int:
        return t_us - (t_us - self._zero_us) % self._length_us
