"""Recording a job that is not our child, from beside it, into a folder of such traces."""

import os
import select
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path

from slicetime.command.programs import encoders_of, program_of, uses_x264
from slicetime.record import job_folder, launch
from slicetime.record.compiler import place_in_cache
from slicetime.record.exits import exit_status
from slicetime.record.lines import CUT, now_us
from slicetime.record.observer import Observer
from slicetime.record.profile.profiler import Profiler
from slicetime.record.relay import pause_after
from slicetime.record.sink import Sink

ASKS_FOR_HELP = frozenset(
    {"-h", "--help", "--fullhelp", "--longhelp", "-version", "--version", "-V"}
)


def accompany(
    job: int,
    command: Sequence[str],
    folder: Path,
    keep_s: float | None,
    answer: Callable[[Mapping[str, str]], None],
    *,
    profile: bool,
) -> None:
    """`answer` takes the probe's variables, once all is ready for the job to start."""

    def warn(message: str) -> None:
        job_folder.note_trouble(folder, job, message)

    try:
        with ExitStack() as stack:
            ended, started_us = os.pidfd_open(job), now_us()
            sink = Sink(job_folder.new_trace(folder, job), warn, keep_s or job_folder.KEPT_S)
            stack.callback(job_folder.prune, folder)
            stack.enter_context(closing(sink))
            probe = stack.enter_context(_ready_probe(command, profile=profile))
            observer = Observer(
                job,
                command,
                str(probe.library or ""),
                started_us=started_us,
                keep_s=sink.keep_s,
                profiler=stack.enter_context(closing(Profiler(started_us))) if profile else None,
                was_running=True,
            )
            answer(probe.environment())
            for text in _texts(job, command, ended, started_us, probe, observer):
                if not job_folder.has_room(folder):
                    sink.write(CUT if sink.started else b"")
                    warn("tracing stopped, as the disk is nearly full")
                    return
                sink.write(text)
    except Exception as error:
        warn("".join(traceback.format_exception_only(error)).strip())


@contextmanager
def _ready_probe(command: Sequence[str], *, profile: bool) -> Iterator[launch.Probe]:
    """No job waits for the compiler. The first ones are sampled while it works."""
    cached = place_in_cache()
    if cached and cached.exists():
        with launch.probe_for(command, lets_us_trace=profile) as probe:
            yield probe
        return

    def compile_for_later() -> None:
        with launch.probe_for(command) if cached else nullcontext():
            pass

    (compiling := threading.Thread(target=compile_for_later)).start()
    try:
        yield launch.Probe()
    finally:
        compiling.join()


def _texts(
    job: int,
    command: Sequence[str],
    ended: int,
    started_us: int,
    probe: launch.Probe,
    observer: Observer,
) -> Iterator[bytes]:
    pause_s = observer.pause_s / 2
    while not select.select([ended], [], [], pause_s)[0]:
        text = probe.read()
        yield observer.observe(text, whole=not probe.gave_up)
        pause_s = pause_after(text, observer)
    ended_us, status, text = now_us(), exit_status(job, ended), probe.read()
    yield observer.observe(text, last=True, whole=not probe.gave_up)
    ending = {"ended_us": ended_us, "status": "" if status is None else status, "interrupted": 0}
    yield observer.close(
        whole=not probe.gave_up, ending=ending | {"took_us": ended_us - started_us}
    )
    has_failed = observer.saw_failure or (status != 0 and _is_an_encode(command))
    if has_failed and not observer.encoder_count:
        # It has no record, but the table of jobs must not lack one that failed.
        yield "".join(observer.unwritten).encode()


def _is_an_encode(command: Sequence[str]) -> bool:
    is_the_default = program_of(command) == "ffmpeg" and bool(encoders_of(command, "ffmpeg"))
    return (uses_x264(command) or is_the_default) and not ASKS_FOR_HELP.intersection(command)
