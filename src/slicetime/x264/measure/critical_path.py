"""The chain of work and waits that set a run's length.

It is walked backwards. Wherever a thread had waited, the walk crosses to the thread that woke it.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from slicetime.tracking.run import Run
from slicetime.x264.events import AFTER_HAND_OVER, EDGES, HAND_OVERS, caller_activities

# A long run's totals come from this many stretches of this many records.
STRETCHES, STRETCH_RECORDS = 12, 8000
SCHEMA = {"phase": pl.String, **dict.fromkeys(("frame", "tid", "start_us", "end_us"), pl.Int64)}


class Link(NamedTuple):
    phase: str
    frame: int
    tid: int | None
    start_us: int
    end_us: int


def critical_path(run: Run, start_us: int, end_us: int) -> pl.DataFrame:
    """The links between these times, in order."""
    # Chains from different ends soon meet, so the walk need not begin at the run's end.
    margin_us = end_us - start_us
    events = run.events.filter(pl.col("t_us").is_between(start_us - margin_us, end_us + margin_us))
    before = run.events.filter(
        pl.col("t_us") < start_us - margin_us, pl.col("event").is_in(EDGES["lookahead"])
    )
    events = pl.concat([before.tail(1), events])
    links = pl.DataFrame(list(_Walk(events).links(start_us))[::-1], SCHEMA, orient="row")
    # The time between two calls belongs to the later one's frame.
    frame, is_between = pl.col("frame"), pl.col("phase").is_in(["between_frames", "filling"])
    links = links.with_columns(
        pl.when(is_between).then(frame.shift(-1)).fill_null(frame),
        pl.col("start_us", "end_us").clip(start_us, end_us),
    )
    return links.filter(pl.col("end_us") > pl.col("start_us"))


def path_shares(run: Run) -> dict[str, float]:
    """By phase, from the greatest."""
    stretches: list[pl.DataFrame] = []
    for part in run.parts(STRETCHES // 3):
        times, count = part.events["t_us"], STRETCHES if part is run else 3
        firsts = np.linspace(0, len(times) - STRETCH_RECORDS - 1, count).astype(int).tolist()
        edges_us = [(part.start_us, part.start_us + part.wall_us)]
        if len(times) > count * STRETCH_RECORDS:
            edges_us = [(times[first], times[first + STRETCH_RECORDS]) for first in firsts]
        stretches += (critical_path(part, *edges) for edges in edges_us)
    links = pl.concat(stretches)
    totals = links.group_by("phase").agg(us=(pl.col("end_us") - pl.col("start_us")).sum())
    shares = totals.select("phase", share=pl.col("us") / pl.sum("us"))
    return dict(shares.sort("share", "phase", descending=True).rows())


class _Slice(NamedTuple):
    frame: int
    tid: int | None
    start_us: int
    end_us: int
    waits: list[tuple[int, int, int | None]]
    """The start, the end and the awaited frame of each wait for a reference."""


class _Walk:
    def __init__(self, events: pl.DataFrame) -> None:
        activities = caller_activities(has_workers=events["event"].is_in(HAND_OVERS).any())
        self._caller: list[Link] = []
        self._slices: dict[int, list[_Slice]] = defaultdict(list)
        self._lookahead: list[Link] = []
        self._dispatched_us: dict[int, int] = {}
        self._not_referenced: set[int] = set()
        self._read(events, {event: each.phase for event, each in activities.items()})
        self._caller_starts_us = [link.start_us for link in self._caller]
        self._lookahead_starts_us = [link.start_us for link in self._lookahead]

    def links(self, start_us: int) -> Iterator[Link]:
        now_us = self._caller[-1].start_us if self._caller else start_us
        while now_us > start_us and (at := bisect_left(self._caller_starts_us, now_us)):
            step = self._caller[at - 1]._replace(end_us=now_us)
            for link in self._behind(step) or [step]:
                yield link
                now_us = link.start_us

    def _read(self, events: pl.DataFrame, phase_after: dict[str, str]) -> None:
        more = (
            (pl.col(name) if name in events else pl.lit(None)).cast(kind, strict=False).alias(name)
            for name, kind in {"tid": pl.Int64, "awaited": pl.Int64, "type": pl.String}.items()
        )
        rows = events.select("event", "frame", pl.col("t_us").cum_max(), *more).iter_rows()
        working: dict[tuple[int, int | None], _Slice] = {}
        waiting_since_us: dict[int, int] = {}
        for event, frame, t_us, tid, awaited, kind in rows:
            if event in AFTER_HAND_OVER and self._caller and self._caller[-1].phase == "prolog_rc":
                # It had no frame to dispatch, and so no rate control either.
                self._caller[-1] = self._caller[-1]._replace(phase="before_join")
            if event in phase_after:
                self._caller.append(Link(phase_after[event], frame, tid, t_us, t_us))
            if kind == "B":
                self._not_referenced.add(frame)
            if event == "thread_create":
                self._dispatched_us[frame] = t_us
            elif event in ("slice_start", "start"):
                working[frame, tid] = _Slice(frame, tid, t_us, t_us, [])
            elif event in ("slice_stop", "stop") and (frame, tid) in working:
                self._slices[frame].append(working.pop((frame, tid))._replace(end_us=t_us))
            elif event == "ref_wait?":
                waiting_since_us[frame] = t_us
            elif event == "ref_wait." and (frame, tid) in working:
                working[frame, tid].waits.append((waiting_since_us.get(frame, t_us), t_us, awaited))
            elif event == "lookahead_start":
                self._lookahead.append(Link("lookahead", frame, tid, t_us, 1 << 62))
            elif event == "lookahead_stop" and self._lookahead:
                self._lookahead[-1] = self._lookahead[-1]._replace(end_us=t_us)

    def _behind(self, wait: Link) -> list[Link]:
        """What the caller waited for. Nothing if it was not waiting."""
        if wait.phase == "lookahead_wait" and (
            at := bisect_left(self._lookahead_starts_us, wait.end_us)
        ):
            busy = self._lookahead[at - 1]
            done_us = min(busy.end_us, wait.end_us)
            if done_us > wait.start_us:
                busy = busy._replace(frame=wait.frame, end_us=done_us)
                return [wait._replace(start_us=done_us), busy]
        frame = {"join_wait": wait.frame, "filter_wait": wait.frame - 1}.get(wait.phase)
        started = (
            [s for s in self._slices.get(frame, []) if s.start_us < wait.end_us]
            if frame is not None
            else []
        )
        if not started or (last := max(started, key=lambda s: s.end_us)).end_us <= wait.start_us:
            return []
        done_us = min(last.end_us, wait.end_us)
        return [wait._replace(phase="join_first", start_us=done_us), *self._work(last, done_us)]

    def _work(self, work: _Slice, now_us: int) -> Iterator[Link]:
        while at := bisect_right(work.waits, now_us, key=lambda wait: wait[1]):
            began_us, ended_us, awaited = work.waits[at - 1]
            yield Link("slice", work.frame, work.tid, ended_us, now_us)
            reference = self._reference(work.frame, awaited, began_us, ended_us)
            now_us = min(reference.end_us, ended_us) if reference else min(began_us, ended_us - 1)
            yield Link("ref_wait", work.frame, work.tid, now_us, ended_us)
            work = reference or work
        yield Link("slice", work.frame, work.tid, work.start_us, now_us)
        dispatched_us = min(work.start_us, self._dispatched_us.get(work.frame, work.start_us))
        yield Link("thread_create", work.frame, work.tid, dispatched_us, work.start_us)

    def _reference(
        self, frame: int, awaited: int | None, began_us: int, ended_us: int
    ) -> _Slice | None:
        """Where the trace does not name it, it is the latest reference that was then at work."""
        for earlier in (
            range(frame - 1, frame - 129, -1) if awaited is None else [min(awaited, frame - 1)]
        ):
            for work in (
                self._slices.get(earlier, []) if earlier not in self._not_referenced else []
            ):
                if work.start_us < ended_us and work.end_us > began_us:
                    return work
        return None
