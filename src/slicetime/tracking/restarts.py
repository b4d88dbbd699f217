"""Finding where a program's frame numbers start over."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from slicetime.arrays import Ints
from slicetime.model.phase import spellings
from slicetime.model.pipeline import Pipeline
from slicetime.tracking.catalogue import Catalogue
from slicetime.tracking.search import positions_of


class RestartFinder:
    """Watches a run of a plugin's pipeline for its end."""

    def __init__(self, catalogue: Catalogue, pipeline: Pipeline) -> None:
        self._calls = catalogue.vocabulary.codes(spellings(pipeline.enters))
        self._starts = catalogue.work_codes(pipeline, "start")
        self._stops = catalogue.work_codes(pipeline, "stop")
        self._first: tuple[int, int] | None = None
        self._latest_us = self._last_call = self._last_finished = self._first_finished = -1

    def find(self, records: pl.DataFrame) -> int | None:
        """The position of the next run's first record, if it is among these."""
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
        return int(again[0]) if len(again) else None


class RepeatedOpeningFinder:
    """Watches a run in which no event is known to come in order of frames.

    It ends when its first record comes again, with later frames done and no span open.
    """

    def __init__(self, catalogue: Catalogue, phases: Sequence[str]) -> None:
        pipeline = Pipeline(name="", work=tuple(phases))
        self._starts = catalogue.work_codes(pipeline, "start")
        self._stops = catalogue.work_codes(pipeline, "stop")
        self._opening: tuple[int, int] | None = None
        self._open = self._highest = 0

    def find(self, records: pl.DataFrame) -> int | None:
        frame, code = records["frame"].to_numpy(), records["_code"].to_numpy()
        if self._opening is None and len(starts := positions_of(code, self._starts)):
            self._opening = int(frame[starts[0]]), int(code[starts[0]])
        if self._opening is None:
            return None
        # An event that only ends one phase and starts the next leaves the count as it is.
        change = np.isin(code, self._starts).astype(np.int64) - np.isin(code, self._stops)
        open_ = np.cumsum(np.append(self._open, change))
        highest = np.maximum.accumulate(np.append(self._highest, frame))
        self._open, self._highest = int(open_[-1]), int(highest[-1])
        opening = (frame == self._opening[0]) & (code == self._opening[1])
        again = np.flatnonzero(opening & (open_[:-1] == 0) & (highest[:-1] > self._opening[0] + 1))
        return int(again[0]) if len(again) else None
