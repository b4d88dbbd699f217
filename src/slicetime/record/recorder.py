"""Recording a command, or a process that is running already."""

import math
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from slicetime import proc
from slicetime.errors import SlicetimeError
from slicetime.files import check_destination
from slicetime.reading.source import Feed
from slicetime.record import launch
from slicetime.record.lines import CUT, now_us
from slicetime.record.observer import Observer
from slicetime.record.profile.profiler import Profiler
from slicetime.record.relay import Faults, Relay
from slicetime.record.signals import Signals
from slicetime.record.sink import Sink

_NO_ENCODER = (
    "no x264 encoder was seen; the command uses another codec (ffmpeg needs -c:v libx264), "
    "runs outside it (as with docker), or has a static x264 and ended too soon to be sampled"
)
HOW_TO_BE_PERMITTED = (
    "run slicetime as root, or start the encode with 'slicetime record -- COMMAND'"
)
NO_PROFILE = (
    "no permission to stop a thread, so filters and codecs are not named; that needs ptrace, which "
    "a debugger, another user or the system's rules can deny"
)
UNSEEN_S = 5
METHODS = {
    "threads": "the full probe",
    "calls": "the probe, of calls only",
    "pthread": "the pthread-only probe",
    "samples": "sampling",
    "states": "sampling of thread states only",
}


@dataclass(frozen=True)
class Recording:
    status: int
    """As a shell gives it: 128 plus the signal that ended the command, if one did."""
    no_encoder: str | None
    """If none was seen, why."""
    readable: bool
    """Whether the output is a file that holds the whole trace."""
    interrupted: bool
    method: str
    activity: str = ""
    """The lines about the command, if there was no trace to take them."""
    encoder_count: int = 0


def check_linux() -> None:
    if sys.platform != "linux":
        raise SlicetimeError("recording needs Linux; traces recorded there can be read anywhere")


def check_recordable(command: Sequence[str]) -> None:
    check_linux()
    if not command:
        raise SlicetimeError("no command to record; put it after --")
    if not shutil.which(command[0]):
        fault = "is not a program" if os.access(command[0], os.F_OK) else "was not found"
        cure = (
            "leave out the quotes around it"
            if " -" in command[0]
            else "check its name and your PATH"
        )
        raise SlicetimeError(f"the command {command[0]!r} {fault}; {cure}")


def check_output(output: Path, command: Sequence[str]) -> None:
    """What can be told from the arguments is refused before the command starts."""
    if str(output) == "-":
        raise SlicetimeError("stdout belongs to the command; name a file or a pipe with -o")
    if not output.is_char_device():
        words = [*command, *(re.split("[=:]", word, maxsplit=1)[-1] for word in command)]
        if os.path.realpath(output) in map(os.path.realpath, words):
            raise SlicetimeError(f"cannot write {output}: the command uses it; choose another name")
        check_destination(output, (), ["-", *command])


def record(
    command: Sequence[str],
    sink: Sink,
    warn: Callable[[str], None],
    start: Callable[[Mapping[str, str]], subprocess.Popen[bytes]] | None = None,
    *,
    profile: bool = False,
) -> Recording:
    """`start` starts the command with the probe's variables, if not as its user would have."""
    faults = Faults(warn)
    with ExitStack() as stack:
        stack.callback(_close, sink, faults)
        ignored = stack.enter_context(launch.inherited_signals())
        probe = stack.enter_context(launch.probe_for(command, lets_us_trace=profile))
        signals = stack.enter_context(Signals(warn))
        if not probe.library:
            warn(f"sampling instead of probing: {probe.why_not}")
        library, started_us = str(probe.library or ""), now_us()
        start = start or partial(launch.start_as_typed, command, ignored=ignored, traced=profile)
        process = start(probe.environment())

        def observe() -> Observer:
            return Observer(
                process.pid,
                command,
                library,
                started_us=started_us,
                keep_s=sink.keep_s,
                profiler=stack.enter_context(_profiler(started_us, warn)) if profile else None,
            )

        relay = Relay(process, probe, signals)
        observer = relay.run(observe, sink, faults)
        if lost := probe.gave_up:
            warn("tracing stopped early, as the recorder fell behind; the trace is not whole")
    if sink.taken:
        message = f"the command wrote {sink.path} itself, so it holds no trace; choose another name"
        if not relay.status:
            raise SlicetimeError(message)
        warn(message)
    if not observer:
        return Recording(relay.status, None, False, signals.received, "")
    if "calls" in observer.methods:
        warn("this x264's thread pool has an unknown layout; only its calls are recorded")
    return Recording(
        status=relay.status,
        no_encoder=None if sink.started else _no_encoder(observer) or _NO_ENCODER,
        readable=sink.is_readable and not (lost or faults.occurred),
        interrupted=signals.received,
        method=_method(observer),
        activity="".join(observer.unwritten),
        encoder_count=observer.encoder_count,
    )


def attach(
    pid: int, seconds: float, sink: Sink, warn: Callable[[str], None], *, profile: bool = False
) -> Recording:
    start_s = time.monotonic()
    with closing(sink), _profiler(now_us(), warn) if profile else nullcontext() as profiler:
        observer = Observer(pid, keep_s=sink.keep_s, profiler=profiler)
        try:
            for text in samples(observer, seconds):
                sink.write(text)
        except KeyboardInterrupt:
            pass
        except Exception:
            sink.write(CUT)
            raise
        sink.write(observer.close(whole=True))
    if not proc.is_running(pid):
        ended = f"process {pid} ended after {time.monotonic() - start_s:.1f} s"
        if not sink.started:
            raise SlicetimeError(f"{ended}, before an x264 encoder was seen")
        warn(ended)
    if not sink.started:
        raise SlicetimeError(why_unseen(pid, observer))
    if "states" in observer.methods:
        warn(f"no permission to see x264's waits in process {pid}; {HOW_TO_BE_PERMITTED}")
    return Recording(0, None, sink.is_readable, False, _method(observer))


def sampled(pid: int) -> Feed:
    """A running process's samples, for as long as it lives."""

    def blocks() -> Iterator[bytes]:
        observer, start_s = Observer(pid, patient=False), time.monotonic()
        for text in samples(observer, math.inf):
            yield text
            if not observer.methods and time.monotonic() > start_s + UNSEEN_S:
                break
        yield observer.close(whole=True)
        if not observer.methods:
            raise SlicetimeError(why_unseen(pid, observer))

    check_process(pid)
    return Feed(f"process {pid}", blocks())


def check_process(pid: int) -> None:
    check_linux()
    if not proc.is_running(pid):
        raise SlicetimeError(
            f"there is no process {pid}; find the encoder's id with 'pgrep -a ffmpeg'"
        )
    if (owner := proc.status_of(pid).get("Tgid")) != str(pid):
        raise SlicetimeError(f"{pid} is a thread; give its process, {owner}")


def samples(observer: Observer, seconds: float) -> Iterator[bytes]:
    end_s = time.monotonic() + seconds
    while time.monotonic() < end_s and observer.has_processes:
        yield observer.observe()
        time.sleep(observer.pause_s)


def why_unseen(pid: int, observer: Observer) -> str:
    if other := _no_encoder(observer):
        return other
    if observer.was_refused:
        return f"no permission to look for x264 in process {pid}; {HOW_TO_BE_PERMITTED}"
    return (
        f"process {pid} and its children run no x264 encoder; check the id, and that it is encoding"
    )


@contextmanager
def _profiler(since_us: int, warn: Callable[[str], None]) -> Iterator[Profiler]:
    with closing(Profiler(since_us)) as profiler:
        yield profiler
    if profiler.was_refused:
        warn(NO_PROFILE)


def _close(sink: Sink, faults: Faults) -> None:
    with faults.contained():
        sink.close()


def _no_encoder(observer: Observer) -> str | None:
    if observer.saw_failure:
        return "an encode failed before its first picture; read the command's log"
    names = " and ".join(sorted(observer.other_encoders))
    return f"it encodes with {names}, and slicetime explains only x264" if names else None


def _method(observer: Observer) -> str:
    return " and ".join(words for method, words in METHODS.items() if method in observer.methods)
