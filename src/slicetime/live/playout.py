"""How a stream's frames would fare in a player that shows each on time, and buffers only one."""

import numpy as np
import polars as pl

from slicetime.arrays import Floats, Mask
from slicetime.live.clock import Moments
from slicetime.live.start_up import START_UP_PAUSE_US

# A source's clock may be this much slower than the trace's, as 29.97 fps is than 30.
DRIFT = 0.002
FIRST_FRAMES, WORST_FRAMES = 4, 5


class Playout:
    def __init__(self, period_us: float) -> None:
        self._period_us = period_us
        self.frames = self.late_frames = self.longest_burst = 0
        self.max_backlog_us = self._backlog_us = 0.0
        self.worst: list[tuple[int, int, str]] = []
        """The frame, the gap and the cause of the longest gaps before a late frame."""
        self.dropped_before_us: dict[int, int] = {}
        """How many pictures were dropped before each of those given since the last output."""
        self._last_output_us = self._burst = 0

    def feed(self, outputs: pl.DataFrame, moments: Moments) -> None:
        """A frame is late if the output is over a frame behind. An early one earns no credit."""
        times_us, period_us = outputs["t_us"].to_numpy(), self._period_us
        gaps_us = np.diff(times_us, prepend=self._last_output_us or times_us[0])
        # Neither a slow clock nor a dropped picture is ever made up for, or makes a frame late.
        in_step = abs(gaps_us / period_us - 1) < 0.5
        excess_us = gaps_us - period_us * (1 + DRIFT * in_step)
        for given_us in [t_us for t_us in self.dropped_before_us if t_us <= times_us[-1]]:
            lost = self.dropped_before_us.pop(given_us)
            excess_us[np.searchsorted(times_us, given_us)] -= lost * period_us
        # A player begins once the first few frames are there.
        starting = slice(max(0, FIRST_FRAMES - self.frames))
        excess_us[starting] = np.where(gaps_us < START_UP_PAUSE_US, 0, excess_us)[starting]
        backlogs_us = backlog(excess_us, self._backlog_us)[1:]
        late = backlogs_us > period_us
        bursts = [end - first + (0 if first else self._burst) for first, end in stretches(late)]
        self._last_output_us, self._backlog_us = int(times_us[-1]), float(backlogs_us[-1])
        self._burst = bursts[-1] if late[-1] else 0
        self.frames, self.late_frames = self.frames + len(late), self.late_frames + int(late.sum())
        self.longest_burst = max([self.longest_burst, *bursts])
        self.max_backlog_us = max(self.max_backlog_us, float(backlogs_us.max()))
        least_us = self.worst[-1][1] if len(self.worst) == WORST_FRAMES else period_us
        for at in np.argsort(-gaps_us * late, kind="stable")[:WORST_FRAMES].tolist():
            if late[at] and gaps_us[at] > least_us:
                cause = moments.cause(times_us[at] - gaps_us[at], times_us[at])
                self.worst.append((outputs["frame"][at], int(gaps_us[at]), cause))
        self.worst = sorted(self.worst, key=lambda each: -each[1])[:WORST_FRAMES]


def backlog(excess_us: Floats, at_start_us: float) -> Floats:
    """A queue's length at the start and after each step, which never falls below nothing."""
    totals = np.cumsum(np.append(at_start_us, excess_us))
    lengths: Floats = totals - np.minimum.accumulate(np.minimum(totals, 0))
    return lengths


def stretches(mask: Mask) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
