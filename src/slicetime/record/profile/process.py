"""One process's profile: each thread's CPU time, divided as its samples were."""

import os
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote

from slicetime import proc
from slicetime.command.programs import program_of
from slicetime.model.cpu_profile import UNKNOWN, X264, Work
from slicetime.record.lines import COMMAND, settings_line
from slicetime.record.names import UNNAMED, name_of
from slicetime.record.profile.naming import Namer
from slicetime.record.profile.permission import RESUME_WRITES, why_not_stop
from slicetime.record.profile.python_calls import Call, PythonCalls, with_python
from slicetime.record.profile.stacks import Stack, Stopper
from slicetime.record.thread_states import ThreadStates

# A process is left alone until it has used this much CPU time, and py-spy waits for the second.
BEGUN_US, BUSY_PYTHON_US = 20_000, 150_000
MOST_FIRST_LOOKS, MOST_NAMES = 2, 60
# New threads, a new program and the clocks of x264's threads are seen to in every so many rounds.
THOROUGH_EVERY = 4
SHORTEST_US, LONGEST_US, LONGEST_PYTHON_S = 200_000, 2_000_000, 20
NO_PERMISSION = "no permission to look"
# GStreamer names a thread after its element and pad. Any other name may be anybody's text.
PAD = re.compile(r"[a-z][a-z0-9]*\d:\w*")


@dataclass(frozen=True)
class Subject:
    """What the recorder knows of a process."""

    x264_threads: Set[int]
    runs_x264: bool
    is_older: bool
    """Whether it ran before the recording did."""


@dataclass
class _Thread:
    clock: int
    """A descriptor of its schedstat."""
    name: str = ""
    read_us: int = 0
    owed_us: int = 0
    """The CPU time that is not in the trace yet."""
    samples: list[tuple[Work, int]] = field(default_factory=list)
    """With their weights."""
    earlier: Mapping[Work, float] = field(default_factory=dict)
    """The latest samples that are, which stand in where it has no new ones."""

    @property
    def is_unseen(self) -> bool:
        return not (self.samples or self.earlier)

    def take_samples(self) -> dict[Work, float]:
        """Their number, divided as their weights are."""
        counts, total = defaultdict[Work, float](float), sum(weight for _, weight in self.samples)
        for work, weight in self.samples:
            counts[work] += weight * len(self.samples) / total
        self.samples = []
        return counts

    def has_run(self) -> bool:
        before_us = self.read_us
        with suppress(OSError, ValueError):
            self.read_us = int(os.pread(self.clock, 32, 0).partition(b" ")[0]) // 1000
        self.owed_us += max(0, self.read_us - before_us)
        return self.read_us > before_us


class ProcessProfile:
    def __init__(self, pid: int, subject: Subject, since_us: int, *, is_older: bool) -> None:
        """One that `is_older` than the recording has used CPU time that does not count."""
        self._pid, self.subject, self._born_us, self._since_us = pid, subject, since_us, since_us
        self._threads: dict[int, _Thread] = {}
        self._inner_pid = proc.inner_id(pid)
        self._rounds = self._cpu_us = 0
        self._at_work: list[int] = []
        self._python: PythonCalls | None = None
        self.is_refused = False
        self._begin_program()
        self._follow_threads()
        for thread in self._threads.values() if is_older else ():
            thread.has_run()
            thread.owed_us = 0

    def look(self, stopper: Stopper) -> None:
        """At once on waking: on full CPUs, any delay would favour the work that leaves one free."""
        running = [tid for tid in self._at_work if self._states.is_running(tid)]
        if running and self._may_stop():
            # For that reason too, one look stands for all that run at this moment.
            first, *others = random.sample(running, len(running))
            self._look_at(first, stopper, weight=len(running))
            for tid in [t for t in others if self._threads[t].is_unseen][:MOST_FIRST_LOOKS]:
                self._look_at(tid, stopper, weight=1)

    def read_clocks(self) -> int:
        """They tell which threads are worth the next look. It gives the CPU time since the last."""
        before_us, self._cpu_us, self._at_work = self._cpu_us, proc.cpu_us(self._pid), []
        if self._cpu_us <= before_us:
            return 0
        self._rounds += 1
        is_thorough = self._rounds <= THOROUGH_EVERY or not self._rounds % THOROUGH_EVERY
        if is_thorough and proc.executable_of(self._pid) not in (self._executable, ""):
            self._states.close()
            self._begin_program()
        if is_thorough and proc.thread_count(self._pid) != len(self._states.names):
            self._follow_threads()
        known = self.subject.x264_threads
        worked = [
            tid
            for tid, thread in self._threads.items()
            if (tid not in known or is_thorough) and thread.has_run()
        ]
        if self._cpu_us >= BEGUN_US:
            self._at_work = [tid for tid in worked if tid not in known]
        return self._cpu_us - before_us

    def lines(self, now_us: int) -> str:
        """Ever more seldom, and for Python when py-spy has finished a stretch."""
        if self._python:
            return self._flush(now_us) if self._python.is_over else ""
        age_us = now_us - self._born_us
        if self._wants_python():
            seconds = min(LONGEST_PYTHON_S, 1 + age_us // 2_000_000)
            with suppress(OSError):
                self._python = PythonCalls(self._pid, seconds, 50 if seconds < 4 else 20)
                return ""
        is_due = now_us - self._since_us >= min(LONGEST_US, max(SHORTEST_US, age_us // 25))
        return self._flush(now_us) if is_due else ""

    def close(self, now_us: int) -> str:
        lines = self._flush(now_us, final=True)
        for thread in self._threads.values():
            os.close(thread.clock)
        self._states.close()
        return lines

    def _begin_program(self) -> None:
        self._executable, self._states = proc.executable_of(self._pid), ThreadStates(self._pid)
        self._program = program_of([self._executable])
        self._name = name_of(self._pid, proc.thread_name(self._pid, self._pid)) or UNNAMED
        self._namer = Namer(self._pid, self._states.memory)
        self._why_unknown = NO_PERMISSION if self._states.is_refused else ""
        self._has_sample = self._has_python_failed = False

    def _follow_threads(self) -> None:
        self._states.refresh()
        for tid in self._states.names.keys() - self._threads.keys():
            with suppress(OSError):
                clock = os.open(f"/proc/{self._pid}/task/{tid}/schedstat", os.O_RDONLY)
                self._threads[tid] = _Thread(clock)

    def _may_stop(self) -> bool:
        """Asked anew each time, as a process may open a pipe."""
        is_settled = self._has_sample and self._program in RESUME_WRITES
        if self._why_unknown != NO_PERMISSION and not is_settled:
            self._why_unknown = why_not_stop(self._pid, runs_x264=self.subject.runs_x264)
        self.is_refused |= self._why_unknown == NO_PERMISSION
        return not self._why_unknown

    def _look_at(self, tid: int, stopper: Stopper, weight: int) -> None:
        try:
            stack = stopper.stack_of(tid)
        except PermissionError:
            # A thread that is exiting is refused too.
            if not self._has_sample and self._states.is_running(tid) and proc.has_memory(tid):
                self._why_unknown = NO_PERMISSION
            return
        if stack:
            self._has_sample = True
            work, thread = self._namer.work_of(stack), self._threads[tid]
            thread.samples.append((self._described(work, tid, stack), weight))

    def _described(self, work: Work, tid: int, stack: Stack) -> Work:
        if work.kind != "library":
            return work
        if not work.name and self._program in ("x264", "ffmpeg"):
            return X264 if self._program == "x264" else UNKNOWN
        if not work.name and self._program == "HandBrakeCLI":
            thread = self._threads[tid]
            thread.name = thread.name or self._namer.handbrake_thread(stack)
            return Work("library", thread.name or self._name)
        name = proc.thread_name(self._pid, tid) if self._program == "gstreamer" else ""
        return Work("library", work.name or self._name, 0, name if PAD.fullmatch(name) else "")

    def _wants_python(self) -> bool:
        known = self.subject.x264_threads
        owed_us = sum(each.owed_us for tid, each in self._threads.items() if tid not in known)
        is_busy = owed_us >= BEGUN_US and self._cpu_us >= BUSY_PYTHON_US
        return is_busy and self._namer.is_python and not self._has_python_failed

    def _flush(self, now_us: int, *, final: bool = False) -> str:
        calls: Mapping[int, Counter[Call]] = {}
        if self._python:
            calls, self._has_python_failed = self._python.finish(), self._python.has_failed
            self._python = None
        cpu_us, samples = Counter[Work](), defaultdict[Work, int | None](lambda: None)
        for tid, thread in list(self._threads.items()):
            thread.has_run()
            has_ended = tid not in self._states.names
            for work, us, count in self._divide(tid, calls.get(tid), last=final or has_ended):
                cpu_us[work] += round(us)
                if count is not None:
                    samples[work] = (samples[work] or 0) + count
            if has_ended:
                os.close(self._threads.pop(tid).clock)
        self._at_work = [tid for tid in self._at_work if tid in self._threads]
        since_us, self._since_us = self._since_us, now_us
        self._namer.forget()
        entries = [
            _entry(work, us, samples[work]) for work, us in cpu_us.most_common(MOST_NAMES) if us
        ]
        line = {"from_us": since_us, "to_us": now_us, "pid": self._inner_pid}
        return settings_line(COMMAND, line | {"spent": ",".join(entries)}) if entries else ""

    def _divide(
        self, tid: int, calls: Counter[Call] | None, *, last: bool
    ) -> Iterator[tuple[Work, float, int | None]]:
        """Each kind of work, with its CPU time and its new samples."""
        thread = self._threads[tid]
        new = with_python(thread.take_samples(), calls) if calls else thread.take_samples()
        if tid in self.subject.x264_threads:
            yield X264, thread.owed_us, None
        elif counts := new or thread.earlier:
            thread.earlier = counts
            for work, count in counts.items():
                yield (
                    work,
                    thread.owed_us * count / sum(counts.values()),
                    round(count) if new else 0,
                )
        elif last or self._why_unknown:
            yield UNKNOWN._replace(detail=self._why_unknown), thread.owed_us, None
        else:
            return
        thread.owed_us = 0


def _entry(work: Work, cpu_us: int, samples: int | None) -> str:
    counted = "" if samples is None else samples
    return f"{work.kind}:{_quoted(work.name)}:{work.nth}:{_quoted(work.detail)}:{cpu_us}:{counted}"


def _quoted(text: str) -> str:
    return quote(text, safe="", errors="replace")
