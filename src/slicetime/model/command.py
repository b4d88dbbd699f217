"""A recorded command from its start to its exit, and the known causes of its slowness."""

from __future__ import annotations

import signal
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Literal, NamedTuple

from slicetime.model.activity import (
    BUSY,
    Process,
    Tick,
    activity_of,
    demand_of,
    is_computing,
    main_wait,
    processes_in,
)
from slicetime.model.checks import check_text
from slicetime.model.cpu_profile import Names, Spent, Use, names_of, table_of, uses_in, within
from slicetime.model.diagnosis import Remedy
from slicetime.model.many_runs import Span, job_spans, to_examine
from slicetime.words import counted

if TYPE_CHECKING:
    import polars as pl

    from slicetime import Run

STRETCHES = {
    "before_first_picture": "before the first picture",
    "encoding": "encoding",
    "between_encodes": "between encodes",
    "after_last_frame": "after the last frame",
}
PAUSED = "paused"
# What a cause can explain. The last three are parts of the encoding: x264's wait for pictures, its
# own work, and its wait for a CPU.
TIMES = (*(kind for kind in STRETCHES if kind != "encoding"), "application", "encoder", "cpu")
# To be killed takes a process up to this much CPU time, which is no encoding.
EXIT_US = 50_000
# The status of `timeout`. From 129 on, a status is a signal's, or ffmpeg's after one.
TIMED_OUT = 124
STOPPED = (TIMED_OUT, 128 + signal.SIGINT, 128 + signal.SIGTERM, 255)
IDLE_READS = ("read/pipe", "read/device")


@dataclass(frozen=True)
class Ending:
    """How a recording ended. A trace that was not made by the recorder shows nothing of that."""

    status: int | None = None
    was_interrupted: bool = False
    is_cut: bool = False
    """Whether the trace stops before the command did."""
    failed_encodes: int = 0
    """A script's own status may hide these."""

    @property
    def was_stopped(self) -> bool:
        """On purpose, which is how a live stream ends."""
        return self.was_interrupted or self.status in STOPPED

    @property
    def trouble(self) -> str | None:
        if self.was_stopped:
            return "the command was stopped before its end"
        if self.status:
            return f"the command failed, with status {self.status}"
        if self.failed_encodes:
            return f"at least {counted(self.failed_encodes, 'encode')} failed"
        return "the trace stops before the command did" if self.is_cut else None


class Failure(NamedTuple):
    """Of a process that was asked for x264."""

    t_us: int
    pid: int
    status: int


class Stretch(NamedTuple):
    kind: str
    start_us: int
    end_us: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Command:
    """Times are on the trace's clock."""

    start_us: int
    end_us: int
    runs: Sequence[Run]
    status: int | None
    """None unless the recording saw the command exit."""
    failed_starts: Sequence[Failure] = ()
    """The encodes that were seen to fail before they had a run."""
    _interrupted: bool = False
    _ticks: Sequence[Tick] = field(repr=False)
    _spent: Sequence[Spent] = field(default=(), repr=False)

    @property
    def wall_us(self) -> int:
        return max(1, self.end_us - self.start_us)

    @property
    def cpu_us(self) -> int:
        return sum(tick.cpu_us for tick in self._ticks)

    @property
    def was_killed(self) -> bool:
        return self._interrupted or self.status in (TIMED_OUT, 255, *range(129, 160))

    @cached_property
    def stretches(self) -> list[Stretch]:
        """In order, and with no gap between them."""
        found, until_us = list[Stretch](), self.start_us
        for start_us, end_us in united(map(self.span_of, self.runs)):
            kind = "between_encodes" if found else "before_first_picture"
            found += Stretch(kind, until_us, start_us), Stretch("encoding", start_us, end_us)
            until_us = end_us
        return [
            *found,
            Stretch("after_last_frame" if found else "before_first_picture", until_us, self.end_us),
        ]

    @cached_property
    def _job_spans(self) -> dict[Run, Span]:
        return job_spans(self.runs, self._ticks)

    @cached_property
    def _examined(self) -> dict[Run, float]:
        return to_examine(self._job_spans)

    def span_of(self, run: Run) -> tuple[int, int]:
        """When it encoded. Samples begin a little late, and go on while an encoder hangs."""
        start_us, end_us = run.start_us, run.start_us + run.wall_us
        if not run.pipeline.work:
            if (opened_us := run.settings.get("opened_us", "")).isdecimal():
                start_us = max(self.start_us, min(start_us, int(opened_us)))
            own = [
                t for t in self._during(start_us, end_us) if str(t.pid) == run.settings.get("pid")
            ]
            if own[1:] and not own[-2].cpu_us and own[-1].cpu_us <= EXIT_US:
                own.pop()
            end_us = min(end_us, max((tick.to_us for tick in own if tick.cpu_us), default=end_us))
        return start_us, max(start_us, end_us)

    def pause_before(self, run: Run) -> tuple[int, int]:
        """The stretch without any encode before this run."""
        return self.stretches[self._place_of(run) - 1][1:]

    def pause_after(self, run: Run) -> tuple[int, int]:
        return self.stretches[self._place_of(run) + 1][1:]

    def processes(self, start_us: int, end_us: int) -> list[Process]:
        """Those that lived in this time, the busiest first."""
        if (start_us, end_us) == (self.start_us, self.end_us):
            return list(self._all_processes)
        return processes_in(self._during(start_us, end_us), start_us, end_us)

    @cached_property
    def _all_processes(self) -> list[Process]:
        return processes_in(self._ticks, self.start_us, self.end_us)

    def process_of(self, run: Run, start_us: int, end_us: int) -> Process | None:
        """The one that runs this encoder."""
        own = (p for p in self.processes(start_us, end_us) if str(p.pid) == run.settings.get("pid"))
        return next(own, None)

    def uses(self, start_us: int | None = None, end_us: int | None = None) -> list[Use]:
        """What its CPU time went to, the largest first. Without a profile there are none."""
        if start_us is None and end_us is None:
            return self._all_uses
        spent = self._spent_in(start_us or self.start_us, end_us or self.end_us)
        return uses_in(spent, self._names)

    def _spent_in(self, start_us: int, end_us: int) -> list[Spent]:
        first, last = (
            bisect_left(self._spent, t_us, key=attrgetter("from_us"))
            for t_us in (start_us - self._longest_spent_us, end_us)
        )
        return within(self._spent[first:last], start_us, end_us)

    def profile(self, start_us: int | None = None, end_us: int | None = None) -> pl.DataFrame:
        """The same as a table."""
        return table_of(self.uses(start_us, end_us))

    @cached_property
    def _all_uses(self) -> list[Use]:
        return uses_in(self._spent, self._names)

    @cached_property
    def _longest_spent_us(self) -> int:
        return max((each.to_us - each.from_us for each in self._spent), default=0)

    @cached_property
    def _names(self) -> Names:
        return names_of(self._spent)

    def describe(self, start_us: int, end_us: int) -> str | None:
        """What mattered most in this time, such as `ffmpeg is reading a pipe from curl`."""
        every = self.processes(start_us, end_us)
        by_pid = {each.pid: each for each in every}
        encoders = {run.settings.get("pid") for run in self.runs}
        workers = {each.pid for each in self._all_processes if each.cpus}

        def importance(process: Process) -> tuple[object, ...]:
            wait, is_encoder = main_wait(process), str(process.pid) in encoders
            # Many a process idles in a read from its child, or from the terminal.
            is_telling = wait is not None and (is_encoder or wait not in IDLE_READS)
            return (
                process.demand >= BUSY,
                process.demand >= BUSY and process.cpus,
                process.doing["alive"] > 0.5,
                is_telling,
                is_encoder,
                process.pid in workers and wait == "read/pipe",
                process.pid,
            )

        if not (first := max(every, key=importance, default=None)):
            return None
        if first.demand < BUSY and demand_of(every) >= 2 * BUSY:
            return "several processes each work a little"
        text = f"{first.name} is {activity_of(first, every)}"
        if is_computing(first) and (use := self.main_use(first, start_us, end_us)):
            return f"{first.name} is busy with {use.words}"
        peer = by_pid.get(first.peers.get(main_wait(first) or "", -1))
        return (
            f"{text}, which is {activity_of(peer, every)}" if peer and first.demand < BUSY else text
        )

    def main_use(self, process: Process, start_us: int, end_us: int) -> Use | None:
        """What most of this process's CPU time went to, if that has a name of its own."""
        own = [each for each in self.uses(start_us, end_us) if each.process == process.name]
        if not own or own[0].kind == "unknown" or own[0].name == process.name:
            return None
        return own[0] if 2 * own[0].share >= sum(each.share for each in own) else None

    def _place_of(self, run: Run) -> int:
        encoding = self.stretches[1::2]
        return 2 * max(0, bisect_right(encoding, run.start_us, key=attrgetter("start_us")) - 1) + 1

    def _during(self, start_us: int, end_us: int) -> Sequence[Tick]:
        first = bisect_right(self._ticks, start_us, key=attrgetter("to_us"))
        return self._ticks[first : bisect_left(self._ticks, end_us, key=attrgetter("from_us"))]


@dataclass(frozen=True, kw_only=True)
class Cause:
    """Work or a wait that was not needed."""

    name: str
    summary: str
    remedy: Remedy
    """Its gain is worked out from `time_us`."""
    time_us: float
    """Of the command's wall time, what it accounts for."""
    saves: Literal["about", "at_most", "nothing"] = "at_most"
    """How much of that time the remedy saves. With `nothing` it cures a delay or a fault."""
    explains: tuple[str, ...] = ()
    """Which of `TIMES` that is. The general advice on those then gives way to this remedy."""
    run: Run | None = None
    """The run that it was found in. Causes of one name, in several runs, are told as one."""

    def __post_init__(self) -> None:
        check_text(name=self.name, summary=self.summary)
        if not (isinstance(self.remedy, Remedy) and self.time_us >= 0):
            raise TypeError("a cause needs a Remedy, and a time_us that is not negative")
        if not set(self.explains) <= set(TIMES):
            raise ValueError(f"a cause explains a tuple of some of {', '.join(TIMES)}")


def examined_in(command: Command) -> dict[Run, float]:
    """The runs to look for causes in. Like the next three, it is no public name."""
    return command._examined


def own_uses(command: Command, run: Run) -> list[Use]:
    """Of its own process while it encoded, and of no other job with that name."""
    spent, pid = command._spent_in(*command.span_of(run)), run.settings.get("pid")
    return uses_in([each for each in spent if str(each.pid) == pid], command._names)


def job_span(command: Command | None, run: Run) -> Span:
    own = run.start_us, run.start_us + run.wall_us
    return command._job_spans.get(run, own) if command else own


def job_length_us(command: Command | None, run: Run) -> int:
    start_us, end_us = job_span(command, run)
    return end_us - start_us


def united(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start_us, end_us in sorted(spans):
        if merged and start_us <= merged[-1][1]:
            start_us, end_us = merged[-1][0], max(end_us, merged.pop()[1])
        merged.append((start_us, end_us))
    return merged
