"""Cutting runs into intervals, so that an endless trace can be watched in flat memory."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from slicetime.timeline import landmarks
from slicetime.timeline.collect import Census, Store
from slicetime.timeline.run import Run
from slicetime.timeline.tracker import RunState, Step, Tracker


def collect_intervals(
    tracker: Tracker, batches: Iterable[list[Step]], length_us: int
) -> Iterator[tuple[Run, int]]:
    """Each interval of the trace's clock as a run, with its distance from the real run's start."""
    intervals: dict[RunState, _Interval] = {}
    census = Census()
    for steps in batches:
        for step in steps:
            census.count(step.records)
            if step.run not in intervals:
                intervals[step.run] = _Interval(step.run, tracker, length_us)
            yield from intervals[step.run].add(step)
        census.held = sum(interval.held for interval in intervals.values())
        for interval in intervals.values():
            # No record comes to close the last interval of an encode that ended or stalled.
            if not steps and time.monotonic() - interval.heard_s > max(1, length_us / 1e6):
                yield from interval.close()
    for interval in intervals.values():
        yield from interval.close()


class _Interval:
    def __init__(self, state: RunState, tracker: Tracker, length_us: int) -> None:
        self._state, self._tracker, self._length_us = state, tracker, length_us
        self._origin_us = self._start_us = self._latest_us = state.start_us or 0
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
        run = self._store.build(self._state, self._tracker)
        # A sliced frame can finish slices on both sides of a boundary.
        finished = set(run.phase(landmarks.WORK_PHASE)["frame"])
        run = replace(
            run,
            start_us=self._start_us,
            wall_us=self._latest_us - self._start_us,
            frame_count=len(finished - self._counted),
        )
        self._store, self.held, self._counted = Store(), 0, finished or self._counted
        self._start_us = self._latest_us
        yield run, run.start_us - self._origin_us

    def _slot_start(self, t_us: int) -> int:
        return t_us - (t_us - self._origin_us) % self._length_us
