"""Finding where a program's frame numbers start over."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from slicetime.arrays import Ints, Mask
from slicetime.model.phase import spellings
from slicetime.model.pipeline import Pipeline
from slicetime.tracking.catalogue import Catalogue
from slicetime.tracking.search import positions_of


class Restarts:
    """Watches a run for its end. Once a pipeline is under way, no later one has a say."""

    def __init__(self, catalogue: Catalogue, pipelines: Sequence[Pipeline]) -> None:
        self._watchers = [
            (
                _RenumberedCalls(catalogue, each)
                if each.enters
                else _RepeatedOpening(catalogue, catalogue.phases_in(each)),
                _Activity(catalogue, each),
            )
            for each in pipelines
        ]

    def find(self, records: pl.DataFrame) -> int | None:
        """The position of the next run's first record, if it is among these."""
        code, found = records["_code"].to_numpy(), list[int]()
        overruled = np.zeros(len(code), bool)
        for finder, activity in self._watchers:
            positions = finder.find(records)
            found += positions[~overruled[positions]][:1].tolist()
            overruled |= activity.is_under_way(code)
        return min(found, default=None)


class _Activity:
    def __init__(self, catalogue: Catalogue, pipeline: Pipeline) -> None:
        self._starts = catalogue.codes(spellings(pipeline.work), "start")
        self._enters, self._leaves = (
            catalogue.vocabulary.codes(spellings(e)) for e in (pipeline.enters, pipeline.leaves)
        )
        self._has_worked, self._held = False, 0

    def is_under_way(self, code: Ints) -> Mask | bool:
        """Before each record: whether it has begun any work, or holds a frame."""
        if self._has_worked:
            return True
        worked = np.cumsum(np.append(0, np.isin(code, self._starts))) > 0
        change = np.isin(code, self._enters).astype(np.int64) - np.isin(code, self._leaves)
        held = np.cumsum(np.append(self._held, change))
        self._has_worked, self._held = bool(worked[-1]), int(held[-1])
        return np.asarray(worked | (held > 0))[:-1]


class _RenumberedCalls:
    """For a pipeline whose frames go in by number."""

    def __init__(self, catalogue: Catalogue, pipeline: Pipeline) -> None:
        self._calls = catalogue.vocabulary.codes(spellings(pipeline.enters))
        self._starts = catalogue.codes(spellings(pipeline.work), "start")
        self._stops = catalogue.codes(spellings(pipeline.work), "stop")
        self._first: tuple[int, int] | None = None
        self._latest_us = self._last_call = self._last_finished = self._first_finished = -1

    def find(self, records: pl.DataFrame) -> Ints:
        frame, time, code = (records[name].to_numpy() for name in ("frame", "t_us", "_code"))
        first_frame, first_us = self._first = self._first or (int(frame[0]), int(time[0]))
        calls, stops = positions_of(code, self._calls), positions_of(code, self._stops)
        finished = np.append(self._last_finished, frame[stops])
        previous_call = np.append(self._last_call, frame[calls])
        if self._first_finished < 0 and len(stops):
            self._first_finished = int(frame[stops[0]])

        def finished_before(positions: Ints) -> Ints:
            return finished[np.searchsorted(stops, positions)]

        # An encoder repeats a number while it fills its buffers, so only a finished frame counts.
        again = calls[frame[calls] <= previous_call[:-1]]
        again = again[frame[again] <= finished_before(again)]
        # A rotated log may repeat its last lines: old frames at old times are no new run.
        if len(again):
            latest_us = np.maximum.accumulate(np.append(self._latest_us, time))[again]
            replayed = (first_us < time[again]) & (time[again] <= latest_us)
            again = again[~(replayed & (frame[again] > first_frame))]

        if self._last_call < 0:
            # Without calls, the sign is that the first finished frame is worked on again.
            starts = positions_of(code[: calls[0] if len(calls) else None], self._starts)
            starts = starts[frame[starts] == self._first_finished]
            again = np.append(starts[finished_before(starts) > self._first_finished], again)

        self._latest_us = max(self._latest_us, int(time.max()))
        self._last_call, self._last_finished = int(previous_call[-1]), int(finished[-1])
        return again


class _RepeatedOpening:
    """For any other: its first record comes again, with later frames done and no span open."""

    def __init__(self, catalogue: Catalogue, phases: Sequence[str]) -> None:
        self._starts, self._stops = (catalogue.codes(phases, edge) for edge in ("start", "stop"))
        self._opening: tuple[int, int] | None = None
        self._open = self._highest = 0

    def find(self, records: pl.DataFrame) -> Ints:
        frame, code = records["frame"].to_numpy(), records["_code"].to_numpy()
        starts = np.isin(code, self._starts)
        if self._opening is None and not starts.any():
            return np.empty(0, np.int64)
        self._opening = self._opening or (int(frame[starts][0]), int(code[starts][0]))
        # An event that only ends one phase and starts the next leaves the count as it is.
        change = starts.astype(np.int64) - np.isin(code, self._stops)
        open_ = np.cumsum(np.append(self._open, change))
        highest = np.maximum.accumulate(np.append(self._highest, frame * starts))
        self._open, self._highest = int(open_[-1]), int(highest[-1])
        opening = (frame == self._opening[0]) & (code == self._opening[1])
        return np.flatnonzero(opening & (open_[:-1] == 0) & (highest[:-1] > self._opening[0] + 1))
