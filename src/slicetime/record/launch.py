"""Starting a command as its user would have, but for the probe."""

import mmap
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from slicetime.errors import SlicetimeError
from slicetime.record import proc
from slicetime.record.compiler import probe_library

PIPE_BYTES = 1 << 20


class Probe:
    """The library to preload, and the pipe that it writes to."""

    def __init__(self, folder: Path, command: Sequence[str]) -> None:
        import fcntl

        # A command that root starts may change its user. Others may then enter, but cannot list.
        shared, private = os.geteuid() == 0, folder / secrets.token_hex(16)
        private.mkdir()
        self._path = private / "trace"
        os.mkfifo(self._path, 0o600)
        self.fd = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)
        with suppress(OSError):
            fcntl.fcntl(self.fd, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        self.library: Path | None = None
        self.why_not = "the program uses a sanitizer that a preloaded library would disturb"
        if _can_preload(command[0]):
            try:
                self.library = probe_library(private)
            except SlicetimeError as error:
                self.why_not = str(error)
        if shared and self.library and not os.statvfs(folder).f_flag & os.ST_NOEXEC:
            self.library = Path(shutil.copy(self.library, private / "probe.so"))
            for path, mode in {
                folder: 0o711,
                private: 0o711,
                self._path: 0o666,
                self.library: 0o555,
            }.items():
                path.chmod(mode)

    @property
    def gave_up(self) -> bool:
        return self._path.with_suffix(".lost").exists()

    def read(self) -> bytes:
        """One read empties the pipe, so it ends with a whole line."""
        with suppress(BlockingIOError):
            return os.read(self.fd, PIPE_BYTES)
        return b""

    def environment(self) -> dict[str, str]:
        if not self.library:
            return {}
        preload = f"{self.library} {os.environ.get('LD_PRELOAD', '')}".strip()
        return {"LD_PRELOAD": preload, "SLICETIME_PIPE": str(self._path)}


@contextmanager
def probe_for(command: Sequence[str]) -> Iterator[Probe]:
    with tempfile.TemporaryDirectory(prefix="slicetime-") as folder:
        probe = Probe(Path(folder), command)
        try:
            yield probe
        finally:
            os.close(probe.fd)


@contextmanager
def inherited_signals() -> Iterator[list[int]]:
    """Gives the signals that the command should find ignored, though we cannot leave them so."""
    ignored: list[int] = [signal.SIGPIPE] if _started_ignoring_sigpipe() else []
    if signal.getsignal(signal.SIGCHLD) != signal.SIG_IGN:
        yield ignored
        return
    # The kernel would discard the command's exit status.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        yield [*ignored, signal.SIGCHLD]
    finally:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)


def start(
    command: Sequence[str], probe: Probe, ignored: Sequence[int], transcript: IO[bytes] | None
) -> subprocess.Popen[bytes]:
    def ignore() -> None:
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)

    try:
        return subprocess.Popen(
            command,
            env=_users_environment() | probe.environment(),
            close_fds=False,
            stdin=transcript and subprocess.DEVNULL,
            stdout=transcript,
            stderr=transcript,
            preexec_fn=ignore if ignored else None,
        )
    except OSError as error:
        raise SlicetimeError(f"cannot run {command[0]!r}: {error.strerror}") from error


def _users_environment() -> dict[str, str]:
    """In the C locale, Python sets LC_CTYPE for itself."""
    pairs = (text.partition("=") for text in proc.text_of("/proc/self/environ").split("\0"))
    at_start = {name: value for name, _, value in pairs if name == "LC_CTYPE"}
    return {name: value for name, value in os.environ.items() if name != "LC_CTYPE"} | at_start


def _started_ignoring_sigpipe() -> bool:
    """Python ignores it as it starts, and forgets how it was, so only the parent can tell.

    A parent that ignores SIGXFSZ too is a runtime like Python, which resets both for its children.
    """
    mask = int(proc.status_of(os.getppid()).get("SigIgn", "0"), 16)
    return bool(mask >> signal.SIGPIPE - 1 & 1 and not mask >> signal.SIGXFSZ - 1 & 1)


def _can_preload(program: str) -> bool:
    """ThreadSanitizer must see every lock itself, and a program's own ASan options hide ours."""
    with suppress(OSError, ValueError), Path(shutil.which(program) or program).open("rb") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
            # The names that a program imports and exports come early in its file.
            has = {
                name
                for name in (b"__tsan_init", b"__asan_default_options")
                if image.find(name, 0, 1 << 22) >= 0
            }
        return not has
    return True
