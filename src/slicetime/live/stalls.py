"""The one rule for a stall: a long pause between two calls to the encoder."""

import numpy as np
import polars as pl

from slicetime.arrays import Floats, Mask
from slicetime.live.clock import Moments, timing_of
from slicetime.tracking.run import Run, tables_of

# A stall is a pause this far beyond a frame's time.
STALL_US = 250_000
# Where pauses are long as a rule, a stall must be this many times as long as those.
STANDS_OUT = 4
# Start-up lasts until this long after the first frame, and excuses a pause of up to the second.
START_UP_US, START_UP_PAUSE_US = 500_000, 1_000_000
COLUMNS = ("start_us", "end_us", "duration_us")


class StallFinder:
    """It is fed a run's parts in order, which may overlap. Only a live stream has an `fps`."""

    def __init__(self, fps: float | None) -> None:
        self._period_us = 1e6 / fps if fps else None
        self._first_frame_us, self._last_call_us = np.inf, np.empty(0)

    def feed(self, moments: Moments) -> list[tuple[int, int, int]]:
        """The new stalls. A duration leaves out the frame's time that was due."""
        if self._first_frame_us == np.inf and moments.outputs.height:
            self._first_frame_us = moments.outputs["t_us"][0]
        last_us, calls_us = self._last_call_us, moments.calls["t_us"].to_numpy()
        times_us = np.sort(np.append(last_us, calls_us))
        self._last_call_us, gaps_us = times_us[-1:], np.diff(times_us)
        if not len(gaps_us):
            return []
        usual_us = float(np.median(gaps_us))
        period_us = self._period_us or usual_us
        least_us = period_us + max(STALL_US, period_us / 2)
        if not self._period_us:
            # A file's frames come in bursts, as the encoder decides a group at a time.
            least_us = max(least_us, STANDS_OUT * float(np.quantile(gaps_us, 0.95, method="lower")))
        elif usual_us > 1.5 * period_us and len(gaps_us) > 4:
            # Where every picture is late, that is overload and not a row of stalls.
            least_us = max(least_us, STANDS_OUT * usual_us)
        is_new = times_us[:-1] >= last_us.sum()
        found = np.flatnonzero((gaps_us > least_us) & is_new & ~self.is_start_up(times_us))
        return [
            (int(times_us[n]), int(times_us[n + 1]), round(gaps_us[n] - period_us)) for n in found
        ]

    def is_start_up(self, times_us: Floats) -> Mask:
        """For each gap between these times."""
        if not self._period_us:
            return times_us[:-1] < self._first_frame_us
        gaps_us, settled_us = np.diff(times_us), self._first_frame_us + START_UP_US
        early = (times_us[1:] <= settled_us) | (times_us[:-1] <= settled_us) & (
            gaps_us < START_UP_PAUSE_US
        )
        return early & (gaps_us < START_UP_PAUSE_US + self._period_us)


def stalls_of(run: Run) -> pl.DataFrame:
    known, key = tables_of(run).stalls, (run.start_us, run.wall_us)
    if key not in known:
        timing = timing_of(next(run.parts()))
        finder = StallFinder(timing.fps if timing.live else None)
        rows = [stall for part in run.parts() for stall in finder.feed(Moments(part))]
        known[key] = pl.DataFrame(rows, dict.fromkeys(COLUMNS, pl.Int64), orient="row")
    return known[key]
