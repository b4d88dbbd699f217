"""Following one encoder of a growing trace, in bounded memory."""

import os
import re
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import polars as pl

from slicetime import proc
from slicetime.analysis.diagnosis import Question, verdict_of
from slicetime.analysis.stats import Distribution, Tally
from slicetime.live import findings
from slicetime.live.clock import Moments, open_until_us, timing_of
from slicetime.live.stream import Stream
from slicetime.model.diagnosis import Diagnosis, Incident
from slicetime.model.failures import failure_of
from slicetime.tracking.collect import Store
from slicetime.tracking.follower import Follower, Step
from slicetime.tracking.parts import RECORDS, Part, joined
from slicetime.tracking.run import Origin, Run, as_run
from slicetime.tracking.wholeness import is_cut_short

# The bottleneck is judged on this much of the latest time, but on no fewer or more than these.
WINDOW_US, LEAST_FRAMES, MOST_RECORDS = 6_000_000, 40, 100_000
# Lines take up to this long to get here. A longer silence, beyond two frames, is a freeze.
DELIVERY_US = 600_000
# The speed is that of this much time. Samples place a frame less exactly, so they need more.
SPEED_US, SAMPLED_SPEED_US = 1_000_000, 3_000_000
HISTORY, INCIDENTS, OUTPUTS = 200, 50, 2000
UNJUDGED = Diagnosis(bottleneck="unknown", summary="")


@dataclass(frozen=True)
class Status:
    run: Run
    began_us: int
    """After the stream's first encoder. Its incidents count from then."""
    length_us: int
    state: str
    """`running`, `frozen` or `ended`."""
    fps: float | None
    latency: Distribution
    behind_us: int | None
    bottleneck: str
    application: Mapping[str, float] | None
    keeps_up: bool | None
    frames: int | None
    dropped_frames: int | None
    stalls: int | None
    """These three count from the start of the trace."""
    history: list[float | None]
    incidents: list[Incident]
    restarts: int = 0
    """Of the whole stream."""
    gone_us: int = 0
    """For how long its encoder is known to have been gone."""


class Monitor:
    def __init__(self, run: Follower, origin: Origin, question: Question) -> None:
        self.run, self._origin = run, origin
        self._question = replace(question, brief=True, watching=True)
        self._store, self._parts = Store(run), deque[tuple[Part, dict[str, str]]]()
        """Each with the settings at its end."""
        self._before: dict[str, str] | None = None
        self._stream: Stream | None = None
        self._heard_s, self._judged_us = time.monotonic(), 0
        self._diagnosis, self._was_failing = UNJUDGED, False
        self._history: deque[float | None] = deque(maxlen=HISTORY)
        self._incidents: dict[tuple[int, str], Incident] = {}
        self._outputs = np.empty((2, 0))
        """The latest frames' times and latencies."""
        self._last_call_us: int | None = None
        self._has_ended, self._was_alive = False, self._is_alive()
        self._lingered_us = 0
        """For how long an encoder that has ended was still there after its last record."""

    @property
    def urgency(self) -> tuple[bool, int]:
        """The lowest comes first: one that has begun to fail, and then the longest unjudged."""
        return self._was_failing or self._keeps_up() is not False, self._judged_us

    def silent_us(self, read_s: float) -> int:
        return max(0, round((read_s - self._heard_s) * 1e6))

    def add(self, step: Step) -> None:
        self._store.add(step)
        self._heard_s = time.monotonic()
        if self._store.held > MOST_RECORDS:
            self.take_in()

    def take_in(self, *, ended: bool = False) -> None:
        if self._store.held:
            self._parts.append((self._store.cut(), self.run.settings))
            self._latest = self._store.build([self._parts[-1][0]], self._origin)
            self._moments = Moments(self._latest, self._window)
            self._feed(self._moments)
            self._trim()
        if (ended or self.run.settings.get("whole") == "1") and not self._has_ended:
            self._has_ended = True
            if self._stream:
                until_us = open_until_us(self._window())
                self._stream.end(until_us, self._moments)
                self._lingered_us = max(0, until_us - self.run.end_us)

    def judge(self) -> None:
        if self._judged_us == self.run.end_us or not self._stream:
            return
        window, question = self._window(), self._question
        if self._stream.fps:
            self._stream.timing = timing_of(window, question.fps)
        self._diagnosis = verdict_of(
            window, question, findings.live_of(self._stream, question.budget_us)
        )
        self._judged_us, self._was_failing = self.run.end_us, self._keeps_up() is False

    def status(self, read_s: float, every_us: int, first_us: int) -> Status:
        stream, (fps, latency) = self._stream, self._speed(every_us)
        assert stream
        found = (*self._diagnosis.incidents, *findings.incidents(stream)[-INCIDENTS:])
        latest = sorted((self._incidents | {_identity(each): each for each in found}).items())
        self._incidents = dict(latest[-INCIDENTS:])
        sees_frames = bool(self.run.pipeline.work) or self._last_call_us is not None
        status = Status(
            run=self._latest,
            began_us=(self.run.start_us or 0) - first_us,
            length_us=self.run.wall_us + self._lingered_us,
            state="ended" if self._has_ended else "running",
            fps=fps,
            latency=latency,
            behind_us=findings.behind_us(stream) if stream.fps else None,
            bottleneck=self._diagnosis.bottleneck,
            application=cast(
                Mapping[str, float] | None, self._diagnosis.details.get("application")
            ),
            keeps_up=self._keeps_up(),
            frames=self.run.frame_count if sees_frames else None,
            dropped_frames=stream.dropped_count if stream.pts_per_frame else None,
            stalls=stream.stall_count if stream.fps else None,
            history=[],
            incidents=[*self._incidents.values(), *self._bad_ending()],
        )
        # Samples keep coming from an encoder that has stopped.
        sampled_us = (
            0
            if self.run.pipeline.work
            else self.run.end_us - (self._last_call_us or self.run.end_us)
        )
        if (idle_us := self.silent_us(read_s) + sampled_us) > DELIVERY_US + 2 * self._period_us():
            status = self._as_silent(
                replace(status, fps=0 if sees_frames else None), idle_us, sampled_us
            )
        stream.forget(self._parts[0][0].start_us)
        self._history.append(status.fps)
        return replace(status, history=list(self._history))

    @property
    def _is_cut(self) -> bool:
        return self._has_ended and is_cut_short(self.run.settings)

    def _bad_ending(self) -> list[Incident]:
        cut = "the trace stops before the encoder did" if self._is_cut else ""
        if not (text := failure_of(self.run.settings) or cut):
            return []
        return [Incident(t_us=self.run.wall_us + self._lingered_us, duration_us=0, text=text)]

    def _as_silent(self, status: Status, idle_us: int, sampled_us: int) -> Status:
        # A recorder that is killed with its command cannot say that it ended.
        if self._has_ended or (self._was_alive and not self._is_alive()):
            gone_us = 0 if self._is_cut else max(0, idle_us - sampled_us - self._lingered_us)
            return replace(status, state="ended", latency=Distribution(), gone_us=gone_us)
        since_us = self.run.end_us - sampled_us - (self.run.start_us or 0)
        text = f"frozen for {idle_us / 1e6:.1f} s so far"
        if self.run.pipeline.work:
            # The last verdict is of the time before. Only where the caller stopped is known.
            has_returned = (self._outputs[0, -1:] >= (self._last_call_us or 0)).any()
            bottleneck = "application" if has_returned else UNJUDGED.bottleneck
            status = replace(status, bottleneck=bottleneck, application=None)
        return replace(
            status,
            state="frozen",
            latency=Distribution(),
            behind_us=None if status.behind_us is None else status.behind_us + idle_us,
            keeps_up=False,
            incidents=[*status.incidents, Incident(t_us=since_us, duration_us=idle_us, text=text)],
        )

    def _feed(self, moments: Moments) -> None:
        """Once it proves to be live, one stream takes in every part."""
        question = self._question
        if self._stream and self._stream.fps:
            if moments.outputs.height:
                self._stream.latencies_ms.clear()
            self._stream.feed(moments)
        else:
            asked = question.is_about_live or not self.run.pipeline.work
            self._stream = Stream.begun(window := self._window(), question.fps, asked=asked)
            self._stream.feed(Moments(window))
            self._stream.start_us = self.run.start_us or 0
        if moments.calls.height:
            self._last_call_us = moments.calls["t_us"][-1]
        times_us = moments.outputs["t_us"].cast(pl.Float64).to_numpy()
        waits_us = self._stream.waits_us[len(self._stream.waits_us) - len(times_us) :]
        self._outputs = np.append(self._outputs, [times_us, waits_us], axis=1)[:, -OUTPUTS:]

    def _keeps_up(self) -> bool | None:
        stream, budget_us = self._stream, self._question.budget_us
        if not (stream and (live := findings.live_of(stream, budget_us))):
            return None
        if not findings.is_on_time_now(stream):
            return False
        if budget_us:
            return None if live.p95_latency_us is None else live.p95_latency_us <= budget_us
        return True

    def _period_us(self) -> float:
        gaps_us = np.diff(self._outputs[0, -4 * LEAST_FRAMES :])
        return float(np.quantile(gaps_us, 0.9)) if len(gaps_us) else 1e6

    def _speed(self, every_us: int) -> tuple[float | None, Distribution]:
        least_us = SPEED_US if self.run.pipeline.work else SAMPLED_SPEED_US
        since_us = self.run.end_us - max(every_us, least_us, 3 * self._period_us())
        first = int(np.searchsorted(self._outputs[0], since_us))
        times_us, waits_us = self._outputs[0, max(0, first - 1) :], self._outputs[1, first:]
        (latency := Tally()).add(pl.Series(waits_us[~np.isnan(waits_us)]).cast(pl.Int64))
        fps = (
            float((len(times_us) - 1) * 1e6 / (np.ptp(times_us) or 1))
            if len(times_us) > 1
            else None
        )
        return fps, latency.distribution()

    def _trim(self) -> None:
        while len(self._parts) > 2:
            rest = [part for part, _ in self._parts][1:]
            frames = (
                sum(part.frame_count for part in rest) if self.run.pipeline.work else LEAST_FRAMES
            )
            is_enough = rest[-1].end_us - rest[0].start_us >= WINDOW_US and frames >= LEAST_FRAMES
            if not is_enough and sum(part.heights[RECORDS] for part in rest) < MOST_RECORDS:
                break
            self._before = self._parts.popleft()[1]

    def _window(self) -> Run:
        """Like a kept trace, it knows the recorder's totals from before it."""
        parts = [part for part, _ in self._parts]
        window = as_run(self._store.build(parts, self._origin), joined(parts))
        if self._before is None:
            return window
        own, before = (
            {name: value for name, value in each.items() if not name.startswith("before_")}
            for each in (window.settings, self._before)
        )
        earlier = {f"before_{name}": value for name, value in before.items() if name != "pictures"}
        return replace(window, settings=own | earlier | {"before_totals": "1"})

    def _is_alive(self) -> bool:
        settings = self.run.settings
        pid, ours = settings.get("pid", ""), str(proc.pid_namespace(os.getpid()))
        is_here = pid.isdecimal() and settings.get("pid_namespace", ours) == ours
        return is_here and proc.is_running(int(pid))


def _identity(incident: Incident) -> tuple[int, str]:
    """Its time and its kind. Its figures change while it lasts."""
    return incident.t_us, re.split(r"\d", incident.text)[0]
