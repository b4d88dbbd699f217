"""Judging a stream against its clock. It is fed a part at a time, and keeps its findings."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from slicetime.arrays import Floats, Mask
from slicetime.live import pts
from slicetime.live.clock import Moments, timing_of
from slicetime.live.stalls import StallFinder
from slicetime.model.live import Timing
from slicetime.tracking.run import Run

# Falling behind is a backlog of this much.
BEHIND_US = 300_000
# A source's clock may be this much slower than the trace's, as 29.97 fps is than 30.
DRIFT = 0.002
# Drops that are closer together than this are one incident.
DROPS_APART_US = 2_000_000
# With this many frames or fewer, a run has no pace to judge.
TOO_FEW_FRAMES = 20
WORST_FRAMES, HELD_PICTURES = 5, 1024
AFTER_STALL = "stall"


@dataclass
class Episode:
    start_us: int
    duration_us: int = 0
    cause: str = ""
    amount: int = 0
    """The pictures dropped, or the greatest backlog."""

    @property
    def end_us(self) -> int:
        return self.start_us + self.duration_us


class Stream:
    """A run that is not live has an `fps` of 0, and only stalls."""

    def __init__(self, timing: Timing, fps: float, start_us: int) -> None:
        self.timing, self.fps, self.start_us = timing, fps, start_us
        self.stalls: list[Episode] = []
        self.overloads: list[Episode] = []
        self.drops: list[Episode] = []
        self.frames = self.late_frames = self.longest_burst = self.latest_us = 0
        self.max_backlog_us = self.backlog_us = 0.0
        """Of the output."""
        self.worst: list[tuple[int, int, str]] = []
        """The frame, the gap and the cause of the longest gaps before a late frame."""
        self.lag_us = self.start_up_us = 0.0
        """How late the latest picture was taken: since start-up, and because of it."""
        self.latencies_ms: Counter[int] = Counter()
        self.pts_per_frame: float | None = None
        self._finder = StallFinder(fps)
        self._pictures = pl.DataFrame(schema={"t_us": pl.Int64, "pts": pl.Int64})
        self._last_output_us = self._burst = 0
        self._dropped_before_us: dict[int, int] = {}
        """How many pictures were dropped before each of those given since the last output."""

    @staticmethod
    def over(run: Run, fps: float | None, *, asked: bool) -> "Stream":
        """At the rate `fps`, or else its own. It is live if `asked`, or if its plugin says so."""
        timing = timing_of(next(run.parts()), fps)
        is_live = (asked or timing.live) and run.frame_count > TOO_FEW_FRAMES
        stream = Stream(timing, (is_live and (fps or timing.fps)) or 0, run.start_us)
        for part in run.parts():
            stream.feed(part)
        return stream

    @property
    def period_us(self) -> float:
        return 1e6 / self.fps

    @property
    def is_behind(self) -> bool:
        return self.lag_us > self._allowed_lag_us

    def feed(self, part: Run) -> None:
        """What it has seen already is passed over."""
        moments, is_new = Moments(part), pl.col("t_us") > self.latest_us
        stalls = self._finder.feed(moments)
        self.stalls += (Episode(start, us, moments.cause(start, end)) for start, end, us in stalls)
        self.latest_us = max(self.latest_us, part.start_us + part.wall_us)
        if not self.fps:
            return
        new = moments.pictures.filter(is_new)["t_us", "pts"]
        pictures = pl.concat([self._pictures, new])
        if new.height and pictures.height > 1:
            self._judge_pictures(pictures.tail(new.height + 1), moments)
        if (outputs := moments.outputs.filter(is_new)).height:
            self._judge_outputs(outputs, moments)
            self._count_latencies(outputs, pictures)
        self._pictures = pictures.tail(HELD_PICTURES).rechunk()

    def latency_us(self, quantile: float) -> int | None:
        if not self.latencies_ms:
            return None
        values, counts = np.array(sorted(self.latencies_ms.items())).T
        return 1000 * int(values[np.searchsorted(counts.cumsum(), quantile * counts.sum())])

    @property
    def _allowed_lag_us(self) -> float:
        return max(BEHIND_US, self.period_us)

    def _judge_pictures(self, pictures: pl.DataFrame, moments: Moments) -> None:
        times_us, stamps = (column.cast(pl.Float64).to_numpy() for column in pictures)
        if not pictures["pts"].has_nulls() and (self.pts_per_frame is None or len(stamps) > 100):
            found = pts.pts_per_frame(stamps, self.timing, self.fps)
            self.pts_per_frame = min(filter(None, (found, self.pts_per_frame)), default=None)
        steps = pts.frame_steps(stamps, times_us, self.pts_per_frame, self.fps)
        for at in np.flatnonzero(lost := pts.dropped(steps)):
            self._note_drop(int(times_us[at]), int(times_us[at + 1]), int(lost[at]))
        excess_us = np.diff(times_us) - steps * self.period_us * (1 + DRIFT)
        self._judge_lag(times_us, excess_us, moments)

    def _note_drop(self, since_us: int, until_us: int, count: int) -> None:
        if not self.drops or since_us > self.drops[-1].end_us + DROPS_APART_US:
            self.drops.append(Episode(since_us))
        self.drops[-1].duration_us = until_us - self.drops[-1].start_us
        self.drops[-1].amount += count
        self._dropped_before_us[until_us] = count

    def _judge_lag(self, times_us: Floats, excess_us: Floats, moments: Moments) -> None:
        starting, was_behind = self._finder.is_start_up(times_us), self.is_behind
        self.start_up_us = _backlog(excess_us[starting], self.start_up_us)[-1]
        lags_us = _backlog(np.where(starting, 0, excess_us), self.lag_us)[1:]
        self.lag_us = float(lags_us[-1])
        if (lags_us[~starting] == 0).any():
            self.start_up_us = 0
        stalled = np.isin(times_us, [each.start_us for each in self.stalls[-len(times_us) :]])
        for first, end in _stretches(lags_us > self._allowed_lag_us):
            if first or not was_behind:
                # The lag began to grow well before it passed the mark.
                began = np.flatnonzero(np.append(0, lags_us[:first]) <= self.period_us)[-1]
                cause = AFTER_STALL
                if not stalled[max(0, first - 1) : first + 1].any():
                    cause = moments.cause(times_us[began], times_us[first + 1])
                self.overloads.append(Episode(int(times_us[began]), cause=cause))
            episode = self.overloads[-1]
            episode.duration_us = int(times_us[end]) - episode.start_us
            episode.amount = max(episode.amount, round(lags_us[first:end].max() + self.start_up_us))

    def _judge_outputs(self, outputs: pl.DataFrame, moments: Moments) -> None:
        """A frame is late if the output is over a frame behind. An early one earns no credit."""
        times_us, period_us = outputs["t_us"].to_numpy(), self.period_us
        gaps_us = np.diff(times_us, prepend=self._last_output_us or times_us[0])
        # Neither a slow clock nor a dropped picture is ever made up for, or makes a frame late.
        in_step = abs(gaps_us / period_us - 1) < 0.5
        excess_us = gaps_us - period_us * (1 + DRIFT * in_step)
        for given_us in [t_us for t_us in self._dropped_before_us if t_us <= times_us[-1]]:
            lost = self._dropped_before_us.pop(given_us)
            excess_us[np.searchsorted(times_us, given_us)] -= lost * period_us
        backlogs_us = _backlog(excess_us, self.backlog_us)[1:]
        late = backlogs_us > period_us
        bursts = [end - first + self._burst * (first == 0) for first, end in _stretches(late)]
        self._last_output_us, self.backlog_us = int(times_us[-1]), float(backlogs_us[-1])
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

    def _count_latencies(self, outputs: pl.DataFrame, pictures: pl.DataFrame) -> None:
        given = pictures.drop_nulls("pts").unique("pts", keep="none").select("pts", given_us="t_us")
        rounded_up_ms = -((pl.col("given_us") - pl.col("t_us")) // 1000)
        waits = outputs.join(given, "pts").select(ms=rounded_up_ms).filter(pl.col("ms") >= 0)
        self.latencies_ms.update(dict(waits["ms"].value_counts().rows()))


def _backlog(excess_us: Floats, at_start_us: float) -> Floats:
    """A queue's length at the start and after each step, which never falls below nothing."""
    totals = np.cumsum(np.append(at_start_us, excess_us))
    backlog: Floats = totals - np.minimum.accumulate(np.minimum(totals, 0))
    return backlog


def _stretches(mask: Mask) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
