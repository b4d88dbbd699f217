"""Finding where an encoder's frame numbers start over."""

import numpy as np
import polars as pl

from slicetime.reading.vocabulary import Vocabulary
from slicetime.timeline import landmarks
from slicetime.timeline.search import Ints, positions_of


class RestartFinder:
    """Watches one run for its end."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._calls = vocabulary.codes(landmarks.CALL)
        self._starts = vocabulary.codes(landmarks.WORK_START)
        self._stops = vocabulary.codes(landmarks.WORK_STOP)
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
