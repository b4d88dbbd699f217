"""A wrapper that its caller cannot tell from the command, as it becomes the command.

So the pid, the streams, the signals and the exit status are the command's own. The recording is
left to a process apart, whose faults cannot reach the job.
"""

import ctypes
import json
import os
import select
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from slicetime import proc
from slicetime.record import job_folder, launch
from slicetime.record.companion import accompany

# On a very busy machine the probe may come too late. That job is sampled.
LONGEST_WAIT_S = 0.1
# Where process 1 reaps no orphans, each recording leaves a zombie.
MOST_ZOMBIES = 200
NO_REAPER = "the job was not traced, as process 1 leaves zombies; run the container with --init"
NOT_FOUND, NOT_RUNNABLE = 127, 126


def become(
    command: Sequence[str], folder: Path, keep_s: float | None, *, profile: bool
) -> NoReturn:
    environment = launch.users_environment()
    with suppress(Exception):
        if _zombies() >= MOST_ZOMBIES:
            job_folder.note_trouble(folder, os.getpid(), NO_REAPER)
        elif "SLICETIME_PIPE" not in environment:
            environment |= _start_companion(command, folder, keep_s, profile=profile)
    # Python ignores these two for itself.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    if not launch.started_ignoring_sigpipe():
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), environment)
    except OSError as error:
        os.write(2, os.fsencode(f"{command[0]}: {error.strerror}\n"))
        os._exit(NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_RUNNABLE)


def _start_companion(
    command: Sequence[str], folder: Path, keep_s: float | None, *, profile: bool
) -> dict[str, str]:
    """Gives the probe's variables."""
    job, (ours, theirs) = os.getpid(), os.pipe()
    # Through a child that ends at once, or the command would find it among its own.
    if not (child := os.fork()):
        try:
            os.setsid()
            if not os.fork():
                _let_go_of_all_but(theirs)
                accompany(job, command, folder, keep_s, _answering(theirs), profile=profile)
        finally:
            os._exit(0)
    os.close(theirs)
    with suppress(ChildProcessError):
        os.waitpid(child, 0)
    if not select.select([ours], [], [], LONGEST_WAIT_S)[0]:
        return {}
    companion, variables = json.loads(os.read(ours, select.PIPE_BUF))
    if profile:
        ctypes.CDLL(None).prctl(launch.PR_SET_PTRACER, ctypes.c_ulong(companion), 0, 0, 0)
    return dict(variables)


def _answering(fd: int) -> Callable[[Mapping[str, str]], None]:
    def answer(variables: Mapping[str, str]) -> None:
        with suppress(BrokenPipeError):
            os.write(fd, json.dumps([os.getpid(), variables]).encode())

    return answer


def _let_go_of_all_but(kept: int) -> None:
    """A caller that reads the command's output to its end must not wait for us."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for fd in set(map(int, os.listdir("/proc/self/fd"))) - {kept, nothing}:  # noqa: PTH208
        with suppress(OSError):
            os.dup2(nothing, fd)
    # They would have us leave our files behind. We end with the job.
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def _zombies() -> int:
    """Of our name. Another program may leave a crowd of them for a moment."""
    orphans = proc.text_of("/proc/1/task/1/children").split()
    if len(orphans) < MOST_ZOMBIES:
        return 0
    name = proc.text_of("/proc/self/comm")
    ours = (pid for pid in orphans if proc.text_of(f"/proc/{pid}/comm") == name)
    return sum(not proc.is_running(int(pid)) for pid in ours)
