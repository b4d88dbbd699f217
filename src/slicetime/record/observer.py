"""Watching the recorded processes from outside: the lines to add to the probe's, or to stand in."""

import math
import os
import random
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from slicetime import proc
from slicetime.command.programs import other_encoders
from slicetime.record import pipes
from slicetime.record.activity import Activity
from slicetime.record.exits import Exit
from slicetime.record.facts import command_settings
from slicetime.record.lines import COMMAND, CUT, now_us, settings_line
from slicetime.record.load import Load
from slicetime.record.observed import GRACE_S, Observed, Terms
from slicetime.record.profile.process import Subject
from slicetime.record.profile.profiler import Profiler
from slicetime.record.roster import Roster
from slicetime.record.topology import core_settings

OPENED = re.compile(rb"(?m)^# slicetime (enc=\d+ build=\d+ pid=\d+ pid_namespace=\d+ .*probe=.*)")
SIZED = re.compile(rb"(?m)^# slicetime enc=(\d+) resolution=(\d+x\d+)")
CLOSED = re.compile(rb"(?m)^# slicetime enc=(\d+) closed=1")
CALLED = re.compile(rb" encode_start tid=\d+ enc=(\d+)")
FAILED = re.compile(rb"(?m)^# slicetime enc=command failed_us=.*\n")
# Processes are looked for, and totals written, often at first and then seldom.
FIRST_S, EARLY_S, LONGEST_S = 0.1, 1.5, 2.0
# A sample takes some microseconds for each thread, so they get fewer as the threads get more.
SAMPLE_S, SAMPLE_S_PER_THREAD = 0.04, 0.0008
# How often to look at all, where samples have little to add.
CALM_S = 0.5


class Observer:
    def __init__(
        self,
        root: int,
        command: Sequence[str] = (),
        library: str = "",
        *,
        patient: bool = True,
        started_us: int | None = None,
        keep_s: float | None = None,
        profiler: Profiler | None = None,
        was_running: bool = False,
    ) -> None:
        """`started_us` is when the command was started, if that was by us. A process that
        `was_running` has used CPU time before it becomes the command."""
        self._command, self._profiler = command, profiler
        self._terms = Terms(library, not command, patient, _command_settings)
        self._processes: dict[int, Observed] = {}
        self._exits: dict[int, Exit] = {}
        """Of the processes that have had an encoder. A script hides their statuses."""
        self._calling: set[str] = set()
        self._closed: set[str] = set()
        self._unsized: dict[str, tuple[int, Mapping[str, str]]] = {}
        """The pids and settings of static encoders, which show their size only later."""
        # A kept stretch needs a few totals of its own.
        self._longest_s = min(LONGEST_S, max(FIRST_S, (keep_s or math.inf) / 6))
        # In this order, as the command's own children hold its pipes too.
        pipeline = pipes.pipeline_around(root)
        self._roster = Roster(root)
        self._neighbours = pipeline - self._roster.members
        is_new = started_us and not was_running
        self._older = self._neighbours | (set() if is_new else self._roster.members)
        self._activity = Activity(started_us or now_us(), self._older)
        beginning = {"started_us": started_us} if started_us else {"attached_us": now_us()}
        self.unwritten = [settings_line(COMMAND, beginning)]
        """The lines about the command, which wait until there is an encoder."""
        self.other_encoders = other_encoders(command)
        self._ids: set[str] = set()
        self._since_s = self._due_s = time.monotonic()
        self.methods: set[str] = set()
        """The `probe` settings of the encoders seen."""
        self.was_refused = self.saw_failure = False

    @property
    def encoder_count(self) -> int:
        return len(self._ids)

    @property
    def has_processes(self) -> bool:
        return bool(self._roster.attended) or any(map(proc.is_running, self._roster.resting))

    @property
    def pause_s(self) -> float:
        """Uneven, so that the samples do not keep step with the frames."""
        if self._is_calm:
            return CALM_S / 2
        threads = sum(len(each.sampler.threads.names) for each in self._processes.values())
        # A short encode needs all the samples that it can get, and a long one beside the probe few.
        age_s = time.monotonic() - self._since_s
        is_probed = any(each.probed for each in self._processes.values())
        least_s = SAMPLE_S * (1 if age_s < LONGEST_S else 1.8)
        if is_probed and age_s > EARLY_S:
            least_s = 4 * SAMPLE_S if age_s < GRACE_S else CALM_S / 2
        return min(CALM_S / 2, max(least_s, SAMPLE_S_PER_THREAD * threads)) * random.uniform(
            0.7, 1.3
        )

    @property
    def _is_calm(self) -> bool:
        encoding = [each.sampler for each in self._processes.values() if each.sampler.encoders]
        return bool(encoding) and all(each.has_little_to_add for each in encoding)

    def observe(self, text: bytes = b"", *, last: bool = False, whole: bool = True) -> bytes:
        """What to write for these lines of the probe's, which is `whole` until it gives up."""
        failures = FAILED.findall(text)
        self.unwritten += map(bytes.decode, failures)
        self.saw_failure |= bool(failures)
        return FAILED.sub(b"", text) + self._additions(text, last=last, whole=whole)

    def _additions(self, text: bytes, *, last: bool, whole: bool) -> bytes:
        now_s, closed = time.monotonic(), set(map(bytes.decode, CLOSED.findall(text)))
        opened = [dict(re.findall(r"(\w+)=(\S*)", line.decode())) for line in OPENED.findall(text)]
        # These had left before `text` was read, so the probe has no more to say of them.
        left = self._processes.keys() - self._attended
        if is_due := now_s >= self._due_s or bool(opened or closed) or last:
            self._refresh(opened)
        self._roster.poll()
        self._calling.update(map(bytes.decode, CALLED.findall(text)))
        if self._is_calm and text and not is_due:
            return b""
        attended = self._attended
        self._sample(attended)
        if is_due:
            self.unwritten.append(self._activity_lines())
        lines = list(map(self._opened, opened))
        lines += (self._sized(*map(bytes.decode, each)) for each in SIZED.findall(text))
        self._closed |= closed
        for pid, process in list(self._processes.items()):
            if pid in attended:
                lines += self._sampled_lines(process, final=False)
                lines += self._totals(process, final=False) if is_due else ()
            elif pid in left or last:
                lines += self._finish(self._processes.pop(pid))
                if whole and not (process.is_static or proc.is_running(pid)):
                    left_open = sorted(set(process.probed) - self._closed)
                    lines += (settings_line(each, {"left_open": 1}) for each in left_open)
                closed |= {*process.probed, *process.announced} if whole else set()
        lines += (settings_line(encoder, {"whole": 1}) for encoder in sorted(closed))
        if is_due:
            least_s = CALM_S if self._is_calm else FIRST_S
            self._due_s = now_s + min(self._longest_s, max(least_s, (now_s - self._since_s) / 5))
            self._calling.clear()
        return self._with_activity(lines)

    def note_suspension(self, label: str) -> None:
        """The whole job has been stopped, and so nobody could look at it."""
        self._activity.suspension, self._due_s = label, 0

    def close(self, *, whole: bool, ending: Mapping[str, object] | None = None) -> bytes:
        """`ending` has the settings that say how the command ended."""
        if self._profiler:
            self._profiler.close()
        self.unwritten += (
            self._activity_lines(),
            settings_line(COMMAND, ending or {"detached_us": now_us()}),
            "" if whole else CUT.decode(),
        )
        lines = [line for each in self._processes.values() for line in self._finish(each)]
        lines += (settings_line(encoder, {"whole": 1}) for encoder in sorted(self._ids) if whole)
        return self._with_activity(lines)

    @property
    def _attended(self) -> set[int]:
        return (self._roster.attended | self._neighbours) - {os.getpid()}

    def _refresh(self, opened: Sequence[Mapping[str, str]]) -> None:
        self._roster.refresh(
            [pid for pid, each in self._processes.items() if each.has_encoder(self._closed)]
        )
        for shown in opened:
            self._roster.wake(*_identity(shown))
        self._neighbours = set(filter(proc.is_running, self._neighbours))

    def _sample(self, attended: set[int]) -> None:
        for pid in attended - self._processes.keys():
            may_encode = pid not in self._neighbours
            self._processes[pid] = Observed(pid, self._terms, may_encode=may_encode)
        for pid in attended:
            self._processes[pid].sampler.sample(now_us())
            self._activity.note(self._processes[pid].sampler)
        if self._profiler:
            self._profiler.follow({pid: self._subject(pid) for pid in attended})

    def _subject(self, pid: int) -> Subject:
        process = self._processes[pid]
        return Subject(
            x264_threads=process.sampler.x264_threads,
            runs_x264=bool(process.probed or process.sampler.encoders),
            is_older=pid in self._older,
        )

    def _activity_lines(self) -> str:
        alive = self._roster.members | self._neighbours
        profile = self._profiler.lines() if self._profiler else ""
        return self._activity.lines(now_us(), alive, self._roster.resting) + profile

    def _with_activity(self, lines: list[str]) -> bytes:
        if self._ids:
            lines, self.unwritten = lines + self.unwritten, []
        return "".join(lines).encode()

    def _opened(self, shown: Mapping[str, str]) -> str:
        encoder = shown["enc"]
        self.methods.add(shown["probe"])
        self._ids.add(encoder)
        # One that has ended already was most likely the command itself, and in our own cgroup.
        load, settings = Load(os.getpid()), command_settings(self._command, "", shown)
        for pid, process in self._processes.items():
            if process.is_known_as(*_identity(shown)):
                own = (process.probed and process.load) or Load(pid, self._activity.cpu_us)
                process.probed.append(encoder)
                self._exits[pid] = self._exits.get(pid) or Exit(pid)
                process.is_static = shown["probe"] == "pthread"
                process.sampler.writes_spans = False
                if not proc.has_memory(pid):
                    # Its encode was over in a moment, but its command may have been seen before.
                    if (seen := process.sampler.command) != list(self._command):
                        settings = (
                            command_settings(seen, "", shown, Path(f"/proc/{pid}/cwd")) or settings
                        )
                    continue
                load = own
                # Under an emulator, the process sees other CPUs and clocks than the kernel does.
                process.load = load if len(load.cpus) == int(shown.get("cpus", 0)) else None
                if not process.load:
                    self.unwritten.append(settings_line(COMMAND, {"other_clock": 1}))
                settings = _command_settings(pid, shown) or settings
                if process.is_static:
                    self._unsized[encoder] = pid, shown
                self._since_s = time.monotonic()
        cores = core_settings(load.cpus) if len(load.cpus) == int(shown.get("cpus", 0)) else {}
        return settings_line(encoder, {"cpu_quota": load.quota, **cores, **settings, "whole": 0})

    def _sized(self, encoder: str, size: str) -> str:
        """The size may tell a rung from its look-alikes."""
        if encoder not in self._unsized:
            return ""
        pid, shown = self._unsized.pop(encoder)
        old, new = (_command_settings(pid, s) for s in (shown, {**shown, "resolution": size}))
        if not (old and new):
            return ""
        return settings_line(
            encoder, {k: new.get(k, "") for k in old | new if old.get(k) != new.get(k)}
        )

    def _sampled_lines(self, process: Observed, *, final: bool) -> list[str]:
        seen_s = process.first_seen_s
        lines = list(process.sampled_lines(self._activity.cpu_us, final=final))
        if process.first_seen_s != seen_s:
            self._since_s = self._due_s = time.monotonic()
        if process.announced:
            self._ids |= process.announced
            self.methods.add(str(process.settings["probe"]))
        return lines

    def _totals(self, process: Observed, *, final: bool) -> Iterator[str]:
        return process.totals(self._activity.cpu_us, self._calling, self._closed, final=final)

    def _finish(self, process: Observed) -> Iterator[str]:
        self.other_encoders |= process.sampler.other_encoders
        if process.probed or process.announced:
            # What follows an encode may be short.
            self._since_s = time.monotonic()
        self.was_refused |= process.sampler.threads.is_refused
        process.sampler.close(process.sampler.sampled_us)
        yield from self._sampled_lines(process, final=True)
        yield from self._totals(process, final=True)
        if (ending := self._exits.pop(process.sampler.pid, None)) and (status := ending.close()):
            yield from (settings_line(each, {"exit_status": status}) for each in process.probed)


def _identity(shown: Mapping[str, str]) -> tuple[int, int]:
    return int(shown["pid"]), int(shown["pid_namespace"])


def _command_settings(pid: int, shown: Mapping[str, str] | None = None) -> dict[str, str]:
    command, libraries = proc.command_of(pid), proc.text_of(f"/proc/{pid}/maps")
    return command_settings(command, libraries, shown, Path(f"/proc/{pid}/cwd"))
