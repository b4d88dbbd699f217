"""The state of each encoder of a growing trace, by the wall clock."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import polars as pl

from slicetime.analysis.diagnosis import Question, verdict_of
from slicetime.analysis.stats import Distribution, Tally, output_times
from slicetime.live import findings
from slicetime.live.clock import timing_of
from slicetime.live.stream import Stream
from slicetime.model.diagnosis import Incident
from slicetime.tracking.collect import Store
from slicetime.tracking.follower import Follower, Step
from slicetime.tracking.parts import RECORDS, Part, joined
from slicetime.tracking.run import Origin, Run, as_run, tables_of

# The bottleneck is judged on this much of the latest time, but on no fewer or more than these.
WINDOW_US, LEAST_FRAMES, MOST_RECORDS = 6_000_000, 40, 100_000
# Lines take up to this long to get here. A longer silence, beyond two frames, is a freeze.
DELIVERY_US = 600_000
# A silent encoder that a newer one has replaced is shown for this long.
FORGOTTEN_US = 30_000_000
HISTORY, INCIDENTS = 200, 50


@dataclass(frozen=True)
class Status:
    run: Run
    state: str
    """`running`, `frozen` or `ended`."""
    fps: float | None
    latency: Distribution
    behind_us: int | None
    bottleneck: str
    keeps_up: bool | None
    history: list[float | None]
    incidents: list[Incident]


def statuses(
    batches: Iterable[list[Step]], every_s: float, origin: Origin, question: Question
) -> Iterator[list[Status]]:
    """The batches must keep coming, empty, while the trace is quiet."""
    monitors: dict[Follower, _Monitor] = {}
    due_s = time.monotonic() + every_s

    def now(*, ended: bool) -> list[Status]:
        newest_us = max((each.run.start_us or 0 for each in monitors.values()), default=0)
        for run, each in list(monitors.items()):
            if each.silent_us > FORGOTTEN_US and run.end_us < newest_us:
                del monitors[run]
        return [each.status(round(every_s * 1e6), ended=ended) for each in monitors.values()]

    for steps in batches:
        for step in steps:
            if step.run not in monitors:
                monitors[step.run] = _Monitor(step.run, origin, question)
            monitors[step.run].add(step)
        if time.monotonic() >= due_s:
            due_s = max(due_s + every_s, time.monotonic())
            yield now(ended=False)
    yield now(ended=True)


class _Monitor:
    def __init__(self, run: Follower, origin: Origin, question: Question) -> None:
        self.run, self._origin = run, origin
        self._question = replace(question, brief=True, watching=True)
        self._stream: Stream | None = None
        self._store, self._parts = Store(run), deque[Part]()
        self._heard_s = time.monotonic()
        self._history: deque[float | None] = deque(maxlen=HISTORY)
        self._incidents: dict[int, Incident] = {}
        self._latest: Status | None = None
        self._period_us = 1e6

    @property
    def silent_us(self) -> int:
        return round((time.monotonic() - self._heard_s) * 1e6)

    def add(self, step: Step) -> None:
        self._store.add(step)
        self._heard_s = time.monotonic()
        if self._store.held > MOST_RECORDS:
            self._latest = self._measure(WINDOW_US)

    def status(self, every_us: int, *, ended: bool) -> Status:
        if self._store.held or self._latest is None:
            self._latest = self._measure(every_us)
        status, silent_us = self._latest, self.silent_us
        is_silent = silent_us > DELIVERY_US + 2 * self._period_us
        if ended or self.run.settings.get("whole") == "1":
            status = replace(status, state="ended")
        if is_silent:
            status = replace(status, fps=status.fps and 0, latency=Distribution())
        if is_silent and status.state != "ended":
            since_us = self.run.end_us - (self.run.start_us or 0)
            freeze = Incident(
                t_us=since_us,
                duration_us=silent_us,
                text=f"frozen for {silent_us / 1e6:.1f} s so far",
            )
            behind_us = None if status.behind_us is None else status.behind_us + silent_us
            status = replace(
                status,
                state="frozen",
                behind_us=behind_us,
                keeps_up=False,
                incidents=[*status.incidents, freeze],
            )
        self._history.append(status.fps)
        return replace(status, history=list(self._history))

    def _measure(self, every_us: int) -> Status:
        run, question = self._window(), self._question
        stream = self._fed(run)
        live = findings.live_of(stream, question.budget_us)
        diagnosis = verdict_of(run, question, live)
        found = (*diagnosis.incidents, *findings.incidents(stream)[-INCIDENTS:])
        self._incidents |= {each.t_us: each for each in found}
        incidents = sorted(self._incidents.values(), key=lambda each: each.t_us)[-INCIDENTS:]
        self._incidents = {each.t_us: each for each in incidents}
        is_slow = live and 0 < question.budget_us < (live.p95_latency_us or 0)
        fps, latency = None, Tally()
        if run.pipeline.work:
            outputs_us = output_times(run)
            self._period_us = outputs_us.diff().quantile(0.9) or 1e6
            since_us = self.run.end_us - max(every_us, 1e6, 3 * self._period_us)
            recent = outputs_us[max(0, outputs_us.search_sorted(since_us) - 1) :]
            fps = (
                (len(recent) - 1) * 1e6 / (recent[-1] - recent[0] or 1) if len(recent) > 1 else None
            )
            tables = tables_of(run)
            left = tables.occurrences(run.pipeline.leaves).filter(pl.col("t_us") >= since_us)
            latency.add(tables.pictures().join(left, "frame", "semi")["pts_latency_us"])
        return Status(
            run=run,
            state="running",
            fps=fps,
            latency=latency.distribution(),
            behind_us=findings.behind_us(stream) if live else None,
            bottleneck=diagnosis.bottleneck,
            keeps_up=findings.is_on_time_now(stream) and not is_slow if live else None,
            history=[],
            incidents=incidents,
        )

    def _fed(self, window: Run) -> Stream:
        """Once it proves to be live, one stream takes in every window."""
        question, stream = self._question, self._stream
        if stream and stream.fps:
            stream.timing = timing_of(window, question.fps)
            stream.latencies_ms.clear()
            stream.feed(window)
        else:
            stream = self._stream = Stream.over(window, question.fps, asked=question.is_about_live)
            stream.start_us = self.run.start_us or 0
        return stream

    def _window(self) -> Run:
        parts = self._parts
        parts.append(self._store.cut())
        while len(parts) > 2:
            rest = list(parts)[1:]
            frames = (
                sum(part.frame_count for part in rest) if self.run.pipeline.work else LEAST_FRAMES
            )
            is_enough = rest[-1].end_us - rest[0].start_us >= WINDOW_US and frames >= LEAST_FRAMES
            if not is_enough and sum(part.heights[RECORDS] for part in rest) < MOST_RECORDS:
                break
            parts.popleft()
        run = self._store.build(parts, self._origin)
        return as_run(run, joined(parts))
