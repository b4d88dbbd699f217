"""Running a command with the probe loaded, and carrying its lines to the trace file."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from slicetime.errors import SlicetimeError
from slicetime.output.files import check_destination
from slicetime.record.compiler import probe_library
from slicetime.record.observer import Observer
from slicetime.record.signals import Signals
from slicetime.record.sink import Sink

PIPE_BYTES = 1 << 20
# Polling, not waiting on the pipe, which would cost the encoder a wake-up for every event.
POLL_S = 0.1
NO_ENCODER = (
    "no x264 encoder was seen; either the command uses another codec (ffmpeg needs -c:v libx264), "
    "or x264 is linked in statically, as in most downloaded ffmpeg builds: "
    "use one that needs libx264.so, such as your distribution's"
)


@dataclass(frozen=True)
class Recording:
    status: int
    """As a shell gives it: 128 plus the signal that ended the command, if one did."""
    saw_encoder: bool
    readable: bool
    """Whether the output is a file that holds the whole trace."""
    interrupted: bool


def check_recordable(command: Sequence[str]) -> None:
    if sys.platform != "linux":
        raise SlicetimeError("recording needs Linux; traces recorded there can be read anywhere")
    if not command:
        raise SlicetimeError("no command to record; put it after --")
    if not shutil.which(command[0]):
        fault = "is not a program" if os.access(command[0], os.F_OK) else "was not found"
        raise SlicetimeError(f"the command {command[0]!r} {fault}; check its name and your PATH")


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
    output: Path,
    warn: Callable[[str], None],
    transcript: IO[bytes] | None = None,
) -> Recording:
    """The command keeps this process's streams, unless its output is to go to `transcript`."""
    with tempfile.TemporaryDirectory(prefix="slicetime-") as folder:
        pipe_path = Path(folder, "trace")
        preload = " ".join([str(probe_library(Path(folder))), os.environ.get("LD_PRELOAD", "")])
        environment = os.environ | {"LD_PRELOAD": preload.strip(), "SLICETIME_PIPE": str(pipe_path)}
        with closing(Sink(output, warn)) as sink, _pipe(pipe_path) as pipe, Signals() as signals:
            try:
                process = subprocess.Popen(
                    command,
                    env=environment,
                    close_fds=False,
                    stdin=transcript and subprocess.DEVNULL,
                    stdout=transcript,
                    stderr=transcript,
                )
            except OSError as error:
                raise SlicetimeError(f"cannot run {command[0]!r}: {error.strerror}") from error
            _relay(process, pipe, sink, Observer(command), signals, warn)
    if sink.taken:
        message = f"the command wrote {output} itself, so no trace was kept; choose another name"
        if not process.returncode:
            raise SlicetimeError(message)
        warn(message)
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode
    readable = sink.started and sink.is_file and not sink.stopped
    return Recording(status, sink.started, readable, signals.received)


@contextmanager
def _pipe(path: Path) -> Iterator[int]:
    import fcntl

    os.mkfifo(path, 0o600)
    pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    with suppress(OSError):
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    try:
        yield pipe
    finally:
        os.close(pipe)


def _relay(
    process: subprocess.Popen[bytes],
    pipe: int,
    sink: Sink,
    observer: Observer,
    signals: Signals,
    warn: Callable[[str], None],
) -> None:
    while True:
        ended = process.poll() is not None
        text = b""
        with suppress(BlockingIOError):
            # One read empties the pipe, so it ends with a whole line.
            text = os.read(pipe, PIPE_BYTES)
        sink.write(text + observer.observe(text))
        if b" probe=calls " in text:
            warn("this x264's thread pool has an unknown layout; only its calls are recorded")
        if ended:
            return
        signals.pass_on(process)
        if len(text) < PIPE_BYTES // 32:
            time.sleep(POLL_S)
