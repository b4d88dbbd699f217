"""Sampling one process: finding its encoders, and following what their threads do."""

import re
import secrets
from collections import Counter
from dataclasses import dataclass, field

from slicetime import proc
from slicetime.command.programs import graph_part, other_encoders, uses_x264
from slicetime.record.application import blame, parts_by_thread
from slicetime.record.names import name_of
from slicetime.record.thread_states import State, ThreadStates
from slicetime.record.x264_memory import X264, Finder

# Threads come and go most while a program starts.
FIRST_REFRESH_US, REFRESH_US = 100_000, 2_000_000
# Spans are cut this often, so that a trace that is read as it grows, or is cut off, has them.
SPAN_US = 1_000_000
# An encoder's thread that has used this much CPU time has got its first picture.
BEGUN_US = 1000
# Where only its command suggests an encoder, the CPU time from which a process may have one, and
# how much more it takes to rule out a start that failed.
STARTED_US, PROOF_US = 100_000, 400_000
# No encoder makes more between two samples.
MOST_FRAMES = 100_000
CALLER_NAME = re.compile(r"enc[\d:]+libx26")
IN_X264 = ("caller_waits_for_workers", "caller_waits_for_lookahead", "caller_in_x264")


@dataclass
class SampledEncoder:
    x264: X264 | None
    """None if no pool was seen: x264 has one thread, or the process's memory cannot be read."""
    proof_us: int = 0
    """The CPU time that its process has yet to reach, while the encoder is a mere guess."""
    caller: int | None = None
    id: str = field(default_factory=lambda: str(10**10 + secrets.randbelow(9 * 10**10)))
    lines: list[str] = field(default_factory=list)
    phases: dict[int, str] = field(default_factory=dict)
    cut_us: int = 0
    counted: tuple[int, int] | None = None
    """The latest frame, and when that was read."""

    def count_frames(self, now_us: int) -> None:
        """The frames since the last sample are taken to have come evenly."""
        if not (self.x264 and self.x264.counter) or (latest := self.x264.counter.latest()) < 0:
            return
        if self.counted is None:
            self.lines.append(f"f={latest} t={now_us} sampled_counting enc={self.id}\n")
        last, last_us = self.counted or (latest, now_us)
        self.lines += (
            f"f={frame} t={last_us + (now_us - last_us) * (frame - last) // (latest - last)} "
            f"sampled_frame enc={self.id}\n"
            for frame in range(last + 1, min(latest, last + MOST_FRAMES) + 1)
        )
        self.counted = latest, now_us

    def enter(self, phases: dict[int, str], now_us: int) -> None:
        """Write the spans that end and begin with this sample."""
        kept = {} if now_us >= self.cut_us else dict(self.phases.items() & phases.items())
        for changed, mark in ((self.phases, "."), (phases, "?")):
            self.lines += (
                f"f=0 t={now_us} sampled_{phase}{mark} tid={tid} enc={self.id}\n"
                for tid, phase in changed.items()
                if tid not in kept
            )
        self.phases = phases
        if now_us >= self.cut_us:
            self.cut_us = now_us + SPAN_US


class Sampler:
    def __init__(self, pid: int, now_us: int, *, may_encode: bool = True) -> None:
        self.pid, self.threads = pid, ThreadStates(pid)
        self.encoders: list[SampledEncoder] = []
        self.ended: list[SampledEncoder] = []
        self.application: Counter[str] = Counter()
        """The samples in which x264 waited for the application, by what that was doing."""
        self.states: dict[int, State] = {}
        self.writes_spans, self._may_encode = True, may_encode
        self.sampled_us = self._since_us = self._refresh_us = now_us
        self.command = proc.command_of(pid)
        self.other_encoders = _other_encoders(pid, self.command)
        self._parts: dict[int, str] = {}
        self._tid_of: dict[int, int] = {}
        self._not_pools: set[int] = set()
        self.x264_threads: frozenset[int] = frozenset()
        self._in_x264: Counter[bool] = Counter()

    @property
    def has_little_to_add(self) -> bool:
        """Beside the probe, samples only explain the application, which may hardly matter."""
        return not self.writes_spans and self._in_x264[True] >= 2 * max(3, self._in_x264[False])

    def sample(self, now_us: int) -> None:
        if not any(each.x264 for each in self.encoders) and proc.thread_count(self.pid) != len(
            self.threads.names
        ):
            self._since_us = self._refresh_us = now_us
        if now_us >= self._refresh_us:
            self._refresh(now_us)
        states = self.states = self.threads.read()
        if not (states and self._may_encode):
            return
        self.sampled_us = now_us
        self._discover(states, now_us)
        if not self.encoders:
            return
        for guess in self.encoders:
            if guess.proof_us and proc.cpu_us(self.pid) >= guess.proof_us:
                guess.proof_us = 0
        others = {tid: state for tid, state in states.items() if tid not in self.x264_threads}
        callers = [self._caller_phase(each, states, others) for each in self.encoders]
        in_x264 = any(phase in IN_X264 for _, phase in callers)
        self._in_x264[in_x264] += 1
        if not in_x264 and self.threads.permitted:
            only_x264 = (
                not any(map(CALLER_NAME.match, self.threads.names.values())) and len(others) <= 2
            )
            readers = others if only_x264 else [tid for tid, _ in callers]
            self.application.update(blame(others, self._parts, readers))
        for encoder, (caller, phase) in (
            zip(self.encoders, callers, strict=True) if self.writes_spans else ()
        ):
            running = (tid for tid, state in others.items() if state == "running")
            phases = {tid: self._parts.get(tid, "other") for tid in running}
            encoder.count_frames(now_us)
            encoder.enter(phases | _own_phases(encoder.x264, states) | {caller: phase}, now_us)

    def work_of(self, tid: int) -> list[str]:
        """The application's part that a thread does, if its name tells."""
        part = None if tid in self.x264_threads else self._parts.get(tid)
        return [part] if part in ("decode", "video_filters", "audio") else []

    def is_stage(self, tid: int) -> bool:
        """Decoders have many threads, but a filter graph or an audio encoder has one."""
        return self.work_of(tid) not in ([], ["decode"])

    def close(self, now_us: int) -> None:
        for encoder in self.encoders:
            encoder.enter({}, now_us)
        self.ended, self.encoders = self.ended + self.encoders, []
        self.threads.close()

    def _refresh(self, now_us: int) -> None:
        if (command := proc.command_of(self.pid)) not in (self.command, []):
            # It has become another program, whose memory the old handle does not show.
            self.close(now_us)
            self.command, self.threads = command, ThreadStates(self.pid)
            self.other_encoders, self.x264_threads = _other_encoders(self.pid, command), frozenset()
        self.threads.refresh()
        self._parts = parts_by_thread(self.threads.names, graph_part(self.command))
        self._not_pools.clear()
        self._refresh_us = now_us + min(
            REFRESH_US, max(FIRST_REFRESH_US, (now_us - self._since_us) // 2)
        )
        known = {tid: inner for inner, tid in self._tid_of.items()}
        self._tid_of = {known.get(tid) or proc.inner_id(tid): tid for tid in self.threads.names}
        # When its pool has ended, the command that asked for it is no sign of another.
        is_unseen = not (self.encoders or self.x264_threads)
        if is_unseen and self._may_encode and (encoder := self._apparent_encoder()):
            self.encoders.append(encoder)

    def _apparent_encoder(self) -> SampledEncoder | None:
        """For an x264 whose pool is not found. A thread's name is the same for x265."""
        if callers := [tid for tid, name in self.threads.names.items() if CALLER_NAME.match(name)]:
            times = proc.thread_times(self.pid)
            has_worked = any(times[tid].running_us > BEGUN_US for tid in times.keys() & callers)
            is_x264 = uses_x264(self.command) or not other_encoders(self.command)
            return SampledEncoder(None) if has_worked and is_x264 else None
        if any(name.startswith(("vf#", "fc")) for name in self.threads.names.values()):
            return None  # It names its threads, and has not yet named one for an encoder.
        if uses_x264(self.command) and (used_us := proc.cpu_us(self.pid)) > STARTED_US:
            return SampledEncoder(None, proof_us=used_us + PROOF_US)
        return None

    def _discover(self, states: dict[int, State], now_us: int) -> None:
        for encoder in list(self.encoders):
            if encoder.x264 and encoder.x264.workers.threads[0] not in states:
                encoder.enter({}, now_us)
                self.encoders.remove(encoder)
                self.ended.append(encoder)
                self._since_us = self._refresh_us = now_us
        known = [each.x264.workers.lists for each in self.encoders if each.x264]
        asleep = {
            s for tid, s in states.items() if isinstance(s, int) and tid not in self.x264_threads
        }
        finder = Finder(self.threads.memory, self._tid_of)
        for address in asleep - self._not_pools:
            if any(address in lists for lists in known):
                continue
            if not (pool := finder.pool_around(address)):
                self._not_pools.add(address)
            elif x264 := finder.encoder_of(pool):
                if not any(each.x264 for each in self.encoders):
                    self.application.clear()
                self.encoders = [
                    *(each for each in self.encoders if each.x264),
                    SampledEncoder(x264),
                ]
                x264.settings["opened_us"] = proc.started_us(pool.threads[0]) or now_us
                known.append(pool.lists)
                helpers = x264.helpers.threads if x264.helpers else ()
                self.x264_threads |= {*pool.threads, *helpers, x264.lookahead_thread or 0}

    def _caller_phase(
        self, encoder: SampledEncoder, states: dict[int, State], others: dict[int, State]
    ) -> tuple[int, str]:
        if x264 := encoder.x264:
            helpers = x264.helpers.lists if x264.helpers else range(0)
            for tid, state in others.items():
                for lists in (
                    (x264.workers.lists, x264.lookahead_lists, helpers)
                    if isinstance(state, int)
                    else ()
                ):
                    if state in lists:
                        encoder.caller = tid
                        return tid, IN_X264[lists is not x264.workers.lists]
        # A caller that the application keeps waiting is never seen asleep in x264.
        taken = {each.caller for each in self.encoders}
        named = (
            t
            for t, name in self.threads.names.items()
            if CALLER_NAME.match(name) and t not in taken
        )
        caller = encoder.caller or next((tid for tid in named if tid in others), self.pid)
        state = others.get(caller, "asleep")
        if x264 and x264.settings["sliced_threads"] and isinstance(state, int):
            # It joins each slice on a condition of that worker's own.
            workers = (states.get(tid) for tid in x264.workers.threads)
            if "running" in workers:
                return caller, "caller_waits_for_workers"
        if state != "running":
            return caller, "caller_asleep"
        only_encodes = (
            CALLER_NAME.match(self.threads.names.get(caller, ""))
            or self.threads.names.get(caller) == "x264"
        )
        return caller, "caller_in_x264" if only_encodes else "caller_running"


def _other_encoders(pid: int, command: list[str]) -> set[str]:
    """Messages quote these, so they do not go by the first word, which may be a title."""
    if not other_encoders(command):
        return set()
    return other_encoders([name_of(pid, proc.thread_name(pid, pid)) or "", *command[1:]])


def _own_phases(x264: X264 | None, states: dict[int, State]) -> dict[int, str]:
    """A thread that is idle has no phase."""
    if not x264:
        return {}
    phases = {}
    blocked = (
        "worker_waits_for_peer" if x264.settings["sliced_threads"] else "worker_waits_for_reference"
    )
    for tid in x264.workers.threads:
        if (state := states.get(tid)) is not None and not (
            isinstance(state, int) and state in x264.workers.lists
        ):
            phases[tid] = blocked if isinstance(state, int) else "worker"
    for tid in x264.helpers.threads if x264.helpers else ():
        if states.get(tid) == "running":
            phases[tid] = "helper"
    state = states.get(x264.lookahead_thread or 0)
    if (
        x264.lookahead_thread
        and state is not None
        and not (isinstance(state, int) and state in x264.lookahead_lists)
    ):
        phases[x264.lookahead_thread] = "lookahead"
    return phases
