"""Reading the `# slicetime enc=command` lines, in which the recorder tells of the processes."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter
from urllib.parse import unquote

import numpy as np

from slicetime.model.activity import Tick
from slicetime.model.command import STOPPED, Command, Ending, Failure
from slicetime.model.cpu_profile import Spent, Work, completed
from slicetime.model.failures import failure_of
from slicetime.reading.settings import Settings
from slicetime.tracking.run import Run
from slicetime.words import lasting

ENCODER = "command"
# The recorder's last samples may come this long after the command's exit.
SLACK_US = 1_000_000
NUMBERS = ("from_us", "to_us", "pid", "cpu_us", "samples")


class CommandLog:
    def __init__(self) -> None:
        self._ticks: list[Tick] = []
        self._spent: list[Spent] = []
        """Without their processes' names, which are known from the ticks."""
        self._starts_us: list[int] = []
        self._endings: list[tuple[int, int | None, bool]] = []
        self._failures: list[Failure] = []
        self._has_other_clock = False

    def add_settings(self, settings: Iterable[Settings]) -> None:
        for own in (each for each in settings if each.encoder == ENCODER):
            firsts = np.flatnonzero(np.diff(own.lines, prepend=-1)).tolist()
            for first, end in pairwise([*firsts, len(own.lines)]):
                self.add(dict(zip(own.keys[first:end], own.values[first:end], strict=True)))

    def add(self, line: Mapping[str, str]) -> None:
        """A line that is cut short is passed over."""
        with suppress(KeyError, ValueError):
            if "started_us" in line:
                self._starts_us.append(int(line["started_us"]))
            elif "other_clock" in line:
                self._has_other_clock = True
            elif "spent" in line:
                span = int(line["from_us"]), int(line["to_us"])
                pid = int(line["pid"])
                self._spent += [_spent(*span, pid, each) for each in line["spent"].split(",")]
            elif "failed_us" in line:
                self._failures.append(
                    Failure(int(line["failed_us"]), int(line["pid"]), int(line["status"]))
                )
            elif "ended_us" in line:
                status = int(line["status"]) if line.get("status") else None
                self._endings.append((int(line["ended_us"]), status, line["interrupted"] == "1"))
            else:
                from_us, to_us, pid, cpu_us, samples = (int(line[name]) for name in NUMBERS)
                pairs = (pair.split(":") for pair in line["doing"].split(",") if pair)
                doing = {label: int(count) for label, count in pairs}
                self._ticks.append(
                    Tick(from_us, to_us, pid, unquote(line["name"]), cpu_us, samples, doing)
                )

    def failed_starts(self, runs: Iterable[Run]) -> list[Failure]:
        with_a_run = {run.settings.get("pid") for run in runs}
        starts = (each for each in self._failures if str(each.pid) not in with_a_run)
        # Whoever stops the command also stops an encode that is just starting.
        was_stopped = self._worst_exit().was_stopped
        return [each for each in starts if not (was_stopped and each.status in STOPPED)]

    def ending(self, runs: Sequence[Run], *, is_cut: bool) -> Ending:
        failed = {run.settings.get("pid") for run in runs if failure_of(run.settings)}
        count = len(failed) + len(self.failed_starts(runs))
        return replace(self._worst_exit(), is_cut=is_cut, failed_encodes=count)

    def _worst_exit(self) -> Ending:
        """Of several recordings in one trace, the first that ended badly."""
        every = [Ending(status, interrupted) for _, status, interrupted in self._endings]
        return max(every, key=lambda each: bool(each.trouble), default=Ending())

    def without_encode(self) -> str | None:
        """What became of a command that left no record, if the recorder saw it end."""
        if not (self._starts_us and self._endings):
            return None
        took = lasting(self._endings[-1][0] - self._starts_us[-1])
        how = self.ending([], is_cut=False).trouble or "its exit status was not seen"
        return f"it ended after {took}, before x264 was seen to get a picture; {how}"

    def command(self, runs: Sequence[Run]) -> Command | None:
        """None unless the trace is of one recording, on the recorder's clock."""
        ticks = sorted(self._ticks, key=attrgetter("from_us"))
        if not ticks or self._has_other_clock or len(self._starts_us) > 1 or len(self._endings) > 1:
            return None
        # An encoder that the command only suggested did not exist before the real one opened.
        real = {run.settings.get("pid") for run in runs if "threads" in run.settings}
        runs = [
            r
            for r in runs
            if "pid" in r.settings and ("threads" in r.settings or r.settings["pid"] not in real)
        ] or runs
        first_us = min((run.start_us for run in runs), default=ticks[0].from_us)
        last_us = max((run.start_us + run.wall_us for run in runs), default=ticks[-1].to_us)
        start_us = self._starts_us[0] if self._starts_us else first_us
        end_us, status, interrupted = (
            *self._endings,
            (max(last_us, ticks[-1].to_us), None, False),
        )[0]
        if status is None and end_us < last_us + SLACK_US:
            end_us = last_us
        if first_us < start_us or last_us > end_us + SLACK_US:
            return None
        return Command(
            start_us=start_us,
            end_us=max(end_us, last_us),
            runs=runs,
            status=status,
            _interrupted=interrupted,
            failed_starts=self.failed_starts(runs),
            _ticks=ticks,
            _spent=self._named_spent(ticks),
        )

    def _named_spent(self, ticks: Sequence[Tick]) -> list[Spent]:
        names = {tick.pid: tick.name for tick in ticks}
        spent = [
            each._replace(process=names[each.pid]) for each in self._spent if each.pid in names
        ]
        return sorted(completed(spent, ticks), key=attrgetter("from_us")) if spent else []


def _spent(from_us: int, to_us: int, pid: int, entry: str) -> Spent:
    kind, name, nth, detail, cpu_us, samples = entry.split(":")
    work = Work(kind, unquote(name), int(nth), unquote(detail))
    count = abs(int(samples)) if samples else None
    return Spent(from_us, to_us, "", work, abs(int(cpu_us)), count, pid)
