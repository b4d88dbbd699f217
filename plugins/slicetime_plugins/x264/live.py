"""Judging a stream against its clock. It is fed a stretch at a time, and keeps its findings."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from slicetime import Run
from slicetime_plugins.x264 import media_clock
from slicetime_plugins.x264.caller import Caller
from slicetime_plugins.x264.media_clock import Floats
from slicetime_plugins.x264.model import ASLEEP, PACE_TOLERANCE
from slicetime_plugins.x264.setup import Setup

# A stall is a pause this far beyond a frame's time. Falling behind is a backlog of this much.
STALL_US, BEHIND_US = 250_000, 300_000
# Start-up lasts until this long after the first frame, and excuses a pause of up to the second.
START_UP_US, START_UP_PAUSE_US = 500_000, 1_000_000
# A source's clock may be this much slower than the trace's, as 29.97 fps is than 30.
DRIFT = 0.002
# Drops that are closer together than this are one incident.
DROPS_APART_US = 2_000_000
WORST_FRAMES = 5


@dataclass
class Episode:
    """Times count from the run's start."""

    t_us: int
    duration_us: int
    cause: str = ""
    amount: int = 0
    """The pictures dropped, or the greatest backlog."""


@dataclass
class Stream:
    fps: float
    start_us: int
    stalls: list[Episode] = field(default_factory=list)
    overloads: list[Episode] = field(default_factory=list)
    drops: list[Episode] = field(default_factory=list)
    frames: int = 0
    late_frames: int = 0
    longest_burst: int = 0
    max_backlog_us: float = 0
    worst: list[tuple[int, int, str]] = field(default_factory=list)
    """The frame, the gap and the cause of the longest gaps before a late frame."""
    behind_us: float = 0
    """At the latest picture, leaving out start-up."""
    start_up_us: float = 0
    latencies_ms: Counter[int] = field(default_factory=Counter)
    has_pts: bool = False
    latest_us: int = 0
    _pts_per_frame: float | None = None
    _settled_us: float = np.inf
    _pictures: pl.DataFrame | None = None
    _last_output: tuple[int, float, int] | None = None
    """Its time, its backlog, and how many in a row have been late."""
    _is_behind: bool = False
    _dropped_before_us: dict[int, int] = field(default_factory=dict)
    """How many pictures were dropped before each of those given since the last output."""

    def feed(self, run: Run, caller: Caller) -> None:
        """What it has seen already is passed over."""
        pts = pl.col("pts") if "pts" in run.fields else pl.lit(None, pl.Int64).alias("pts")
        events = caller.events.select(
            "event", "frame", pts, caller.is_picture, pl.col("t_us").cum_max()
        )
        if self.latest_us:
            events = events.filter(pl.col("t_us") > self.latest_us)
        if events.is_empty():
            return
        outputs = events.filter(pl.col("event") == "encode_stop")
        if outputs.height and self._settled_us == np.inf:
            self._settled_us = outputs["t_us"][0] + START_UP_US
        new = events.filter("picture").select("t_us", "pts")
        pictures = new if self._pictures is None else pl.concat([self._pictures, new])
        if new.height and pictures.height > 1:
            self._judge_pictures(pictures.tail(new.height + 1), run, caller)
        if outputs.height:
            self._judge_outputs(outputs, pictures, run, caller)
        self._pictures, self.latest_us = pictures.tail(1024).rechunk(), events["t_us"][-1]

    def latency_us(self, quantile: float) -> int | None:
        if not self.latencies_ms:
            return None
        values, counts = np.array(sorted(self.latencies_ms.items())).T
        return 1000 * int(values[np.searchsorted(counts.cumsum(), quantile * counts.sum())])

    def _judge_pictures(self, pictures: pl.DataFrame, run: Run, caller: Caller) -> None:
        times_us, pts = (pictures[name].cast(pl.Float64).to_numpy() for name in ("t_us", "pts"))
        if not pictures["pts"].has_nulls() and (self._pts_per_frame is None or len(pts) > 100):
            found = media_clock.pts_per_frame(pts, Setup(run.settings), self.fps)
            self._pts_per_frame = min(filter(None, (found, self._pts_per_frame)), default=None)
        self.has_pts = self._pts_per_frame is not None
        steps = media_clock.frame_steps(pts, times_us, self._pts_per_frame, self.fps)
        period_us, gaps_us = 1e6 / self.fps, np.diff(times_us)

        def cause(first: int, last: int) -> str:
            return _cause(run, caller, int(times_us[first]), int(times_us[last]))

        starting = (times_us[1:] <= self._settled_us) | (times_us[:-1] <= self._settled_us) & (
            gaps_us < START_UP_PAUSE_US
        )
        starting &= gaps_us < START_UP_PAUSE_US + period_us
        # Where every picture is slow, that is overload and not a row of stalls.
        usual_us = float(np.median(gaps_us))
        least_us = 4 * usual_us if usual_us > 1.5 * period_us and len(gaps_us) > 4 else 0
        stalled = (gaps_us > max(least_us, period_us + max(STALL_US, period_us / 2))) & ~starting
        for at in np.flatnonzero(stalled).tolist():
            self.stalls.append(
                Episode(
                    self._since(times_us[at]), round(gaps_us[at] - period_us), cause(at, at + 1)
                )
            )

        lost = media_clock.dropped(steps)
        for at in np.flatnonzero(lost).tolist():
            since_us, until_us = map(self._since, times_us[at : at + 2])
            if (
                not self.drops
                or since_us > self.drops[-1].t_us + self.drops[-1].duration_us + DROPS_APART_US
            ):
                self.drops.append(Episode(since_us, 0))
            self.drops[-1].duration_us = until_us - self.drops[-1].t_us
            self.drops[-1].amount += int(lost[at])
            self._dropped_before_us[int(times_us[at + 1])] = int(lost[at])

        excess_us = gaps_us - steps * period_us * (1 + DRIFT)
        self.start_up_us = _backlog(excess_us[starting], self.start_up_us)[-1]
        backlog_us = _backlog(np.where(starting, 0, excess_us), self.behind_us)[1:]
        self.behind_us = float(backlog_us[-1])
        if (backlog_us[~starting] == 0).any():
            self.start_up_us = 0
        for first, end in _stretches(backlog_us > max(BEHIND_US, period_us)):
            goes_on = first == 0 and self._is_behind
            # The backlog began to grow well before it passed the mark.
            began = int(np.flatnonzero(np.append(0, backlog_us[:first]) <= period_us)[-1])
            if not goes_on:
                after_stall = stalled[max(0, first - 1) : first + 1].any()
                self.overloads.append(
                    Episode(
                        self._since(times_us[began]),
                        0,
                        "stall" if after_stall else cause(began, first + 1),
                    )
                )
            episode = self.overloads[-1]
            episode.duration_us = self._since(times_us[end]) - episode.t_us
            episode.amount = max(
                episode.amount, round(backlog_us[first:end].max() + self.start_up_us)
            )
        self._is_behind = self.behind_us > max(BEHIND_US, period_us)

    def _judge_outputs(
        self, outputs: pl.DataFrame, pictures: pl.DataFrame, run: Run, caller: Caller
    ) -> None:
        """A frame is late if the output is over a frame behind. Time gained cannot be saved up."""
        times_us, period_us = outputs["t_us"].to_numpy(), 1e6 / self.fps
        last_us, backlog_us, burst = self._last_output or (times_us[0], 0.0, 0)
        gaps_us = np.diff(times_us, prepend=last_us)
        # Neither a slow clock nor a dropped picture is ever made up for, or makes a frame late.
        in_step = abs(gaps_us / period_us - 1) < 0.5
        excess_us = gaps_us - period_us * (1 + DRIFT * in_step)
        for given_us in [t_us for t_us in self._dropped_before_us if t_us <= times_us[-1]]:
            lost = self._dropped_before_us.pop(given_us)
            excess_us[np.searchsorted(times_us, given_us)] -= lost * period_us
        backlogs_us = _backlog(excess_us, backlog_us)[1:]
        late = backlogs_us > period_us
        bursts = [end - first + burst * (first == 0) for first, end in _stretches(late)]
        self._last_output = int(times_us[-1]), float(backlogs_us[-1]), bursts[-1] if late[-1] else 0
        self.frames, self.late_frames = self.frames + len(late), self.late_frames + int(late.sum())
        self.longest_burst = max([self.longest_burst, *bursts])
        self.max_backlog_us = max(self.max_backlog_us, float(backlogs_us.max()))
        for at in np.argsort(-gaps_us * late, kind="stable")[:WORST_FRAMES].tolist():
            if late[at] and gaps_us[at] > period_us:
                stage = _stage(run, caller, int(times_us[at] - gaps_us[at]), int(times_us[at]))
                self.worst.append((outputs["frame"][at], int(gaps_us[at]), stage))
        self.worst = sorted(self.worst, key=lambda each: -each[1])[:WORST_FRAMES]

        given = pictures.drop_nulls("pts").unique("pts", keep="none").select("pts", given_us="t_us")
        waits = outputs.join(given, "pts").select(
            ms=-((pl.col("given_us") - pl.col("t_us")) // 1000)
        )
        self.latencies_ms.update(dict(waits.filter(pl.col("ms") >= 0)["ms"].value_counts().rows()))

    def _since(self, t_us: float) -> int:
        return round(t_us) - self.start_us


def looks_paced(caller: Caller, fps: float) -> bool:
    """Whether it sleeps, and takes its pictures at this rate: in many seconds, or on the whole."""
    times_us, count = caller.pictures_us, len(caller.pictures_us) - 1
    for length in (min(count, max(5, round(fps))), count) if count > 0 else ():
        edges_us = times_us[::length]
        speeds = length * 1e6 / np.maximum(1, np.diff(edges_us))
        on_time = np.flatnonzero(abs(speeds / fps - 1) <= PACE_TOLERANCE)
        if len(on_time) >= len(speeds) / 3:
            stretches = [
                edges_us[at : at + 2].tolist() for at in on_time[:: 1 + len(on_time) // 20]
            ]
            asleep_us = sum(_asleep_us(caller, *each) for each in stretches)
            return asleep_us >= ASLEEP * sum(end - start for start, end in stretches)
    return False


def _asleep_us(caller: Caller, start_us: int, end_us: int) -> float:
    cpu_us = (caller.cpu_us(start_us, end_us) or {}).get("application", 0)
    return caller.elapsed_us(start_us, end_us)["application"] - cpu_us


def _backlog(excess_us: Floats, at_start_us: float) -> Floats:
    """A queue's length at the start and after each step, which never falls below nothing."""
    totals = np.cumsum(np.append(at_start_us, excess_us))
    backlog: Floats = totals - np.minimum.accumulate(np.minimum(totals, 0))
    return backlog


def _stretches(mask: "np.typing.NDArray[np.bool_]") -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _stage(run: Run, caller: Caller, start_us: int, end_us: int) -> str:
    elapsed_us = caller.elapsed_us(max(0, start_us - run.start_us), end_us - run.start_us)
    return max(elapsed_us, key=elapsed_us.__getitem__)


def _cause(run: Run, caller: Caller, start_us: int, end_us: int) -> str:
    """`stopped` if x264 had work to do, and yet the process hardly ran."""
    stage = _stage(run, caller, start_us, end_us)
    if stage == "application" or "process_cpu" not in run.fields:
        return stage
    first, end = np.searchsorted(caller.events["t_us"].to_numpy(), [start_us, end_us + 1])
    used = caller.events["process_cpu"][int(first) : int(end)].drop_nulls()
    return "stopped" if len(used) > 1 and used[-1] - used[0] < 0.05 * (end_us - start_us) else stage
