"""Judging a stream against its clock. It is fed a part at a time, and keeps its findings, which
do not depend on where the parts end."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from slicetime.arrays import Floats
from slicetime.live import pts
from slicetime.live.clock import Moments, earlier_pictures, open_until_us, timing_of
from slicetime.live.endings import death_of
from slicetime.live.playout import DRIFT, Playout, backlog, stretches
from slicetime.live.stalls import Stall, StallFinder, is_anothers_turn
from slicetime.live.start_up import RECENT_CALLS, START_UP_PAUSE_US
from slicetime.model.live import Timing
from slicetime.tracking.run import Run

# Falling behind is a backlog of this much.
BEHIND_US = 300_000
# Drops that are closer together than this are one incident.
DROPS_APART_US = 2_000_000
# Until more frames than this have come, or were long due, a run has no pace to judge.
TOO_FEW_FRAMES = 20
HELD_PICTURES = 1024
# The causes of a backlog that is no overload of its own.
AFTER_STALL, EARLIER = "stall", "earlier"


@dataclass
class Episode:
    start_us: int
    duration_us: int = 0
    cause: str = ""
    amount: int = 0
    """The pictures dropped, or the greatest backlog."""
    peak_us: int = 0
    """When that backlog was reached."""

    @property
    def end_us(self) -> int:
        return self.start_us + self.duration_us


class Stream:
    """A run that is not live has an `fps` of 0, and only stalls."""

    def __init__(
        self, timing: Timing, fps: float, start_us: int, earlier: Sequence[tuple[int, int]] = ()
    ) -> None:
        self.timing, self.fps, self.start_us = timing, fps, start_us
        self.stalls: list[Episode] = []
        self.overloads: list[Episode] = []
        self.drops: list[Episode] = []
        self.stall_count = self.dropped_count = self.latest_us = 0
        self.lag_us = self.start_up_us = 0.0
        """How late the latest picture was taken: since start-up, and because of it."""
        self.latencies_ms: Counter[int] = Counter()
        self.waits_us: Floats = np.empty(0)
        """The latency of each frame of the latest part."""
        self.pts_per_frame: float | None = None
        self.death = ""
        """How it ended, if nobody asked it to."""
        self.playout = Playout(1e6 / (fps or 1))
        self._finder = StallFinder(fps, [t_us for _, t_us in earlier])
        self._earlier, self._on_time_us, self._is_flushed = list(earlier), start_us, False
        self._stamps, self._times_us = np.array(earlier[-RECENT_CALLS:], float).reshape(-1, 2).T
        """Of the latest pictures. A stamp is NaN where the trace has no pts."""

    @staticmethod
    def begun(run: Run, fps: float | None, *, asked: bool) -> "Stream":
        """At the rate `fps`, or else its own. It is live if `asked`, or if its plugin says so."""
        first = next(run.parts())
        timing, earlier = timing_of(first, fps), earlier_pictures(run)
        rate = ((asked or timing.live) and (fps or timing.fps)) or 0
        lasted_us = max(run.wall_us, open_until_us(run) - run.start_us)
        were_due = rate * (lasted_us - START_UP_PAUSE_US) / 1e6 > TOO_FEW_FRAMES
        has_pace = (
            run.frame_count > TOO_FEW_FRAMES
            or bool(earlier)
            or (were_due and Moments(first).calls.height > 0)
        )
        return Stream(timing, rate if has_pace else 0, run.start_us, earlier)

    @staticmethod
    def over(run: Run, fps: float | None, *, asked: bool) -> "Stream":
        stream = Stream.begun(run, fps, asked=asked)
        for part in run.parts():
            stream.feed(moments := Moments(part))
        stream.end(open_until_us(run), moments)
        stream.death = death_of(run, paced=stream.timing.paced)
        if not stream.fps:
            stream.stalls = [
                s for s in stream.stalls if not is_anothers_turn(run, s.start_us, s.end_us)
            ]
        return stream

    @property
    def period_us(self) -> float:
        return 1e6 / self.fps

    @property
    def is_behind(self) -> bool:
        return self.lag_us > self._allowed_lag_us

    def feed(self, moments: Moments) -> None:
        self._note_stalls(self._finder.feed(moments), moments)
        self.latest_us = moments.part.start_us + moments.part.wall_us
        known = len(self._times_us)
        stamps, times_us = (
            moments.pictures[n].cast(pl.Float64).to_numpy() for n in ("pts", "t_us")
        )
        self._stamps, self._times_us = (
            np.append(self._stamps, stamps),
            np.append(self._times_us, times_us),
        )
        self.waits_us = moments.latencies_us(self._stamps, self._times_us)
        if moments.calls.height:
            self._is_flushed = not len(times_us) or times_us[-1] != moments.calls["t_us"][-1]
        if self.fps and len(self._times_us) > max(1, known):
            self._judge_pictures(known, moments)
        if self.fps and moments.outputs.height:
            self.playout.feed(moments.outputs, moments)
            waits_ms = np.ceil(self.waits_us[~np.isnan(self.waits_us)] / 1000)
            self.latencies_ms.update(waits_ms.astype(int).tolist())
        self._stamps, self._times_us = (
            self._stamps[-HELD_PICTURES:],
            self._times_us[-HELD_PICTURES:],
        )

    def end(self, open_until_us: int, moments: Moments) -> None:
        """An encoder that is still there, and was not flushed, is still owed its pictures."""
        if not (self.fps and len(self._times_us)):
            return
        self._note_drops(len(self._times_us), final=True)
        if not self._is_flushed:
            self._note_stalls(silence := self._finder.silence_until(open_until_us), moments)
            self.lag_us += sum(duration_us for *_, duration_us in silence)

    def forget(self, before_us: int) -> None:
        """The counts stay."""
        for episodes in (self.stalls, self.overloads, self.drops):
            episodes[:] = [
                each for each in episodes if each.end_us >= min(before_us, self._last_us)
            ]

    def latency_us(self, quantile: float) -> int | None:
        if not self.latencies_ms:
            return None
        values, counts = np.array(sorted(self.latencies_ms.items())).T
        return 1000 * int(values[np.searchsorted(counts.cumsum(), quantile * counts.sum())])

    @property
    def _allowed_lag_us(self) -> float:
        return max(BEHIND_US, self.period_us)

    @property
    def _last_us(self) -> float:
        return float(self._times_us[-1]) if len(self._times_us) else np.inf

    def _note_stalls(self, stalls: list[Stall], moments: Moments) -> None:
        self.stalls += (Episode(start, us, moments.cause(start, end)) for start, end, us in stalls)
        self.stall_count += len(stalls)

    def _judge_pictures(self, known: int, moments: Moments) -> None:
        if not np.isnan(self._stamps).any():
            found = pts.pts_per_frame(self._stamps, self.timing, self.fps)
            # A much longer step is a time of heavy drops.
            if found and found < 1.5 * (self.pts_per_frame or found):
                self.pts_per_frame = found
        if self._earlier:
            self._take_up_lag()
        self._note_drops(known)
        first = max(0, known - 1)
        times_us = self._times_us[first:]
        excess_us = np.diff(times_us) - self._steps(first) * self.period_us * (1 + DRIFT)
        self._judge_lag(times_us, excess_us, moments)

    def _steps(self, first: int) -> Floats:
        return pts.frame_steps(
            self._stamps[first:], self._times_us[first:], self.pts_per_frame, self.fps
        )

    def _take_up_lag(self) -> None:
        stamps, times_us = np.array(self._earlier, float).T
        due_us = (stamps[-1] - stamps) / (self.pts_per_frame or 1) * self.period_us * (1 + DRIFT)
        self._earlier, self.lag_us = [], float(np.max(times_us[-1] - times_us - due_us))
        if self.is_behind:
            self.overloads.append(Episode(self.start_us, cause=EARLIER, amount=round(self.lag_us)))

    def _note_drops(self, known: int, *, final: bool = False) -> None:
        """A gap in pts may be jitter, so it is judged only once the next picture has come."""
        first = max(0, known - 3)
        lost, times_us = pts.dropped(self._steps(first)), self._times_us[first:]
        for at in np.flatnonzero(lost[: None if final else -1]).tolist():
            since_us, until_us = map(int, times_us[at : at + 2])
            if first + at < known - 2 or until_us < self.start_us:
                continue
            if not self.drops or since_us > self.drops[-1].end_us + DROPS_APART_US:
                self.drops.append(Episode(since_us))
            self.drops[-1].duration_us = until_us - self.drops[-1].start_us
            self.drops[-1].amount += int(lost[at])
            self.dropped_count += int(lost[at])
            self.playout.dropped_before_us[until_us] = int(lost[at])

    def _judge_lag(self, times_us: Floats, excess_us: Floats, moments: Moments) -> None:
        starting, was_behind = self._finder.is_start_up(times_us), self.is_behind
        self.start_up_us = backlog(excess_us[starting], self.start_up_us)[-1]
        lags_us = backlog(np.where(starting, 0, excess_us), self.lag_us)[1:]
        self.lag_us = float(lags_us[-1])
        if (lags_us[~starting] == 0).any():
            self.start_up_us = 0
        # The lag begins to grow well before it passes the mark.
        on_time_us = np.where(lags_us <= self.period_us, times_us[1:], self._on_time_us)
        on_time_us = np.maximum.accumulate(on_time_us)
        self._on_time_us = int(on_time_us[-1])
        for first, end in stretches(lags_us > self._allowed_lag_us):
            began_us, passed_us = int(on_time_us[first]), times_us[first + 1]
            # A lag that hovers about the mark is one episode.
            goes_on = bool(self.overloads) and self.overloads[-1].start_us == began_us
            if (first or not was_behind) and not goes_on:
                is_stall = any(
                    began_us <= each.start_us < passed_us
                    for each in self.stalls[::-1][: len(times_us)]
                )
                cause = AFTER_STALL if is_stall else moments.cause(began_us, passed_us)
                self.overloads.append(Episode(began_us, cause=cause))
            episode, peak = self.overloads[-1], first + int(lags_us[first:end].argmax())
            episode.duration_us = int(times_us[end]) - episode.start_us
            if (amount := round(lags_us[peak] + self.start_up_us)) > episode.amount:
                episode.amount, episode.peak_us = amount, int(times_us[peak + 1])
